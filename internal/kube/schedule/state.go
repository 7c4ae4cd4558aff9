// Package schedule answers where a pod may go, as kube-scheduler's default
// profile does, with a file to each rule.
//
// A State is one what-if on a cluster. A few pods are lifted out of the
// cluster and may move; all the others are folded into constants. Every change
// updates the counts that the rules read by +1 or -1, and can be rolled back.
package schedule

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/locality"
)

// Setup is what a State and each of its parts are built on.
type Setup struct {
	View *cluster.View
	// Facts is nil where nothing is relaxed.
	Facts *fact.Set
	// Lifted holds the cluster's pods that the state takes over.
	Lifted  map[*cluster.Pod]bool
	Drivers locality.Drivers
	// Floor, if it is set, is a priority below which the pods that are not lifted hold no resources.
	Floor *int32
	// Scored also compiles the preferences, which Scores needs.
	Scored bool

	unmodelled []string
}

// State is a what-if. Add templates and claims, call Seal, and then add and move pods.
type State struct {
	Setup
	// Pods holds every pod that was added, the gone ones too.
	Pods []*Pod
	// Work counts the steps of preemptions, in the unit of work.Meter. A rollback leaves it.
	Work int
	// sums is what has yet to add up to a step.
	sums int

	Usage     Usage
	Storage   Storage
	Scorer    Scorer
	templates templateSet
	counts    counterSet
	// devices is nil unless some template claims any.
	devices *deviceUse

	status *Status
	// nominees are the pods that have a nominated node, in no order.
	nominees []*Pod
	trail    trail
	// These are scratch space.
	nodeSet  cluster.NodeSet
	nodeList []cluster.NodeID
}

// NewState starts a state in which the nodes are as the cluster has them.
func NewState(setup Setup) *State {
	s := &State{Setup: setup}
	s.Usage = Usage{Setup: &s.Setup, slots: attachSlots{&s.Setup, &s.Usage}}
	s.Storage.init(&s.Setup, &s.Usage.slots)
	s.templates = templateSet{Setup: &s.Setup}
	s.counts = counterSet{Setup: &s.Setup, templates: &s.templates}
	s.Scorer = Scorer{Setup: &s.Setup, usage: &s.Usage, counts: &s.counts}
	return s
}

// Seal links the templates with each other and with the pods that stay put.
func (s *State) Seal() {
	s.templates.index()
	for _, t := range s.templates.all {
		s.compile(t, Claims, Pods)
		if s.Scored {
			s.Scorer.compile(t)
		}
	}
	s.status = &Status{}
	if all := s.View.AllNodes(); !all.Within(s.View.Registered()) {
		s.status.Absent = all.Clone().Drop(s.View.Registered())
	}
	s.refresh()
}

// Unmodelled lists what the state's volumes rest on and berth had to guess.
func (s *Setup) Unmodelled() []string { return s.unmodelled }

// Guess notes something that the state rests on and cannot know.
func (s *Setup) Guess(what string) {
	if !slices.Contains(s.unmodelled, what) {
		s.unmodelled = append(s.unmodelled, what)
	}
}

// standing returns those of the cluster's pods that are on a node, and that no history moves.
func (s *Setup) standing(pods []*cluster.Pod) []*cluster.Pod {
	var kept []*cluster.Pod
	for _, pod := range pods {
		if pod.Node() != cluster.NoNode && !s.Lifted[pod] {
			kept = append(kept, pod)
		}
	}
	return kept
}
