package schedule

import (
	"cmp"
	"iter"
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/scheduler"
)

// Rules lists what a node must pass to take a pod, in the order in which refusals are told.
var Rules = []*Rule{
	NodeName,
	NodeUnschedulable,
	NodeAffinity,
	AddedSelector,
	AddedAffinity,
	TaintToleration,
	DeclaredFeatures,
	HostPorts,
	NodeResources,
	AttachLimits,
	TopologySpread,
	PodAffinity,
	PodAntiAffinity,
	VolumeBinding,
	SinglePodClaims,
	RationedClaims,
	Devices,
}

// Rule is one reason for which the scheduler refuses nodes.
type Rule struct {
	// Plugin is the plugin of kube-scheduler that holds the rule, or else a name of its own.
	Plugin string
	// Words names it as what limits a number of pods. If it is empty, Plugin does.
	Words string
	Stage Stage
	// Kubelet is true if the rule also holds for a pod that names its node.
	Kubelet bool
	// Elective is true if only the scheduler enforces the rule, so that a profile can do without it.
	Elective bool
	// Local is true if it closes only the nodes or domains of the pods that it reads, or those that
	// a volume does not reach. Proofs then count on the other nodes, so it must be left out where in doubt.
	Local bool
	// Footprint says what the rule reads, beside the node, for a pod. If it is nil,
	// the rule is taken to read every pod. A rule of the stage Nodes needs none.
	Footprint func(view *cluster.View, pod *AdmittedPod) Footprint
	// Compile returns nil where the rule lets the template's pods onto any node.
	Compile func(s *State, t *Template) *Filter
	// Unmodelled, if it is set, lists what the rule would have to read for a pod and cannot.
	Unmodelled func(view *cluster.View, pod *AdmittedPod) []string
}

// Stage says what a rule's verdict depends on.
type Stage uint8

// The stages. The first assumes the least.
const (
	// Pods is where other pods are.
	Pods Stage = iota
	// Room is how much of the node other pods have taken.
	Room
	// Claims is the pod's own claims, so that no preemption helps.
	Claims
	// Nodes is the node alone, so that the verdict is a set which never changes.
	Nodes
	stages
)

// Filter is a rule compiled for one template.
type Filter struct {
	// Rule is set by the state.
	Rule *Rule
	// Only and Except are the verdict of a rule of the stage Nodes. Either may be zero.
	Only, Except cluster.NodeSet
	// Keep is the verdict of any other: it takes out of nodes those that refuse the pod now.
	Keep func(p *Pod, nodes cluster.NodeSet)
	// Passes, if it is set, is Keep for one node at less cost.
	Passes func(p *Pod, n cluster.NodeID) bool
	// Refusals says why a node refuses the pod now, and is empty if it does not.
	Refusals func(p *Pod, n cluster.NodeID) []Refusal
	// ByClaims is true if a pod without claims passes everywhere.
	ByClaims bool

	// Layout says what Keep tells nodes apart by. If it is nil, no two nodes are alike.
	Layout func(plan Plan) Layout
	// Bound says how far other pods can sway Keep. If it is nil, nothing is proved without a search.
	Bound Guarantee
}

// compile adds a template's filters of some stages.
func (s *State) compile(t *Template, wanted ...Stage) {
	for _, rule := range Rules {
		if !slices.Contains(wanted, rule.Stage) || !rule.holdsFor(&t.AdmittedPod, t.profile) {
			continue
		}
		filter := rule.Compile(s, t)
		if filter == nil {
			continue
		}
		if rule.Stage == Nodes && !rule.Kubelet && t.Daemon {
			// A DaemonSet makes its pods without regard to such a rule, so their nodes stay eligible.
			filter.Rule, t.filters[Claims] = rule, append(t.filters[Claims], filter.unfolded())
			continue
		}
		filter.Rule, t.filters[rule.Stage] = rule, append(t.filters[rule.Stage], filter)
		if filter.Only.Exists() {
			t.eligible = filter.Only.Among(t.eligible)
		}
		t.eligible = t.eligible.Without(filter.Except)
	}
}

// unfolded completes a filter of the stage Nodes so that it can stand among the others, and returns it.
func (f *Filter) unfolded() *Filter {
	f.Keep = func(_ *Pod, nodes cluster.NodeSet) { nodes.Keep(f.Only).Drop(f.Except) }
	f.Layout = func(Plan) Layout { return Layout{Sets: []cluster.NodeSet{f.Only, f.Except}} }
	f.Bound = Exclusion{}
	return f
}

func (r *Rule) String() string { return cmp.Or(r.Words, r.Plugin) }

func (r *Rule) holdsFor(pod *AdmittedPod, profile *scheduler.Profile) bool {
	return (r.Kubelet || !pod.SkipsScheduler()) && (!r.Elective || profile.Runs(r.Plugin))
}

// Filters yields what the plan's pod must pass, beside the rules that are summed up in Template.Eligible.
func (p Plan) Filters() iter.Seq[*Filter] {
	return func(yield func(*Filter) bool) {
		for _, filters := range p.Template.filters[:Nodes] {
			for _, filter := range filters {
				if (!filter.ByClaims || len(p.Claims) > 0) && !yield(filter) {
					return
				}
			}
		}
	}
}

// Plain reports whether any eligible node with enough resources free takes the plan's pod.
func (p Plan) Plain() bool {
	for filter := range p.Filters() {
		if filter.Rule != NodeResources {
			return false
		}
	}
	return true
}

// Bounded reports whether each of the plan's filters has a bound.
func (p Plan) Bounded() bool {
	for filter := range p.Filters() {
		if filter.Bound == nil {
			return false
		}
	}
	return true
}
