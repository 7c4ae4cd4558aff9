// Package search plays a scenario over all the scheduler's choices.
//
// For one workload it finds the few others that can bear on it, tries to
// settle the question by counting, and otherwise searches their histories,
// one of each kind. On a full cluster all pods bear on each other through room.
// There it bounds what the crowd can do, and plays single histories of the
// whole crowd to meet those bounds. What is left open, it says.
package search

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/berth/berth/internal/analysis/effect"
	"github.com/berth/berth/internal/analysis/need"
	"github.com/berth/berth/internal/analysis/prove"
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/kube/schedule"
	"github.com/berth/berth/internal/work"
	"github.com/berth/berth/locality"
	"github.com/berth/berth/report"
)

// DefaultMaxStates is the most states that a search visits, unless told otherwise.
const DefaultMaxStates = 150_000

// Options is what all questions to an Explorer share.
type Options struct {
	Drivers   locality.Drivers
	ZoneLabel string
	MaxStates int
	Meter     *work.Meter
	// Grows lets an autoscaler add the cluster's spare nodes.
	Grows bool
	// Waves is the plan of the scenario upgrade.
	Waves []Wave
	// Statements add to the annotations that state a need, and Judges says which needs count.
	Statements []need.Statement
	Judges     need.Level
	// Unreduced turns off every proof and reduction. It is the yardstick for them.
	Unreduced bool
	// Crowded answers as if no search could hold all that matters, so that a tiny cluster can test that way.
	Crowded bool
}

// Explorer answers questions about one catalog. It may be used from many goroutines.
type Explorer struct {
	Options
	Catalog *control.Catalog
	Needs   *need.Index
	view    *cluster.View
	// deploying holds the workloads that have pods to place before any scenario begins.
	deploying []*control.Workload

	deploys cluster.Memo[*control.Workload, bool]
	// leaving are those of them that give up pods.
	leaving []*control.Workload

	// idle holds the simulations that were last used for proofs.
	idle idleShelf

	// What all questions share is worked out at first use.
	deployingFootprints func() [][]*schedule.Footprint
	lowestDeploying     func() int32
	heaviest            func() []prove.Group
	sorts               func() [][]*cluster.Pod
	displaceable        func() []mover
	slotsLeft           func() []int64
	mixedPools          func() []mixedPool
	withEphemerals      func() []*control.Workload
	footprints          cluster.Memo[*control.Workload, []*schedule.Footprint]
	groups              cluster.Memo[*control.Workload, prove.Group]
	relations           cluster.Memo[*control.Workload, []relation]
	movements           cluster.Memo[movementKey, func() *movement]
	subjects            int
	replacements        cluster.Memo[*cluster.Pod, mover]
	promotions          func() promotions
	promoted            cluster.Memo[int32, []*control.Workload]
	promotedNear        cluster.Memo[cluster.Digest, []*control.Workload]
	thinning            cluster.Memo[cluster.Digest, bool]
	rulesRead           cluster.Memo[moverKey, *rules]
	victimSorts         cluster.Memo[cluster.Digest, *prove.Victims]
	pools               cluster.Memo[cluster.Digest, cluster.Digest]
	usedBelow           cluster.Memo[int32, cluster.NodeSet]
	threatening         cluster.Memo[report.Scenario, cluster.NodeSet]
	prepared            cluster.Memo[report.Scenario, bool]
	contenders          cluster.Memo[string, []*control.Workload]
}

// New returns an Explorer. Of the cluster's own workloads it takes those named
// to be under way if they are, and also those that lack a pod, or have one that has no node or terminates.
func New(catalog *control.Catalog, named []manifest.Ref, options Options) *Explorer {
	e := &Explorer{
		Options:  options,
		Catalog:  catalog,
		Needs:    need.NewIndex(catalog, options.Statements),
		view:     catalog.View,
		subjects: len(named),
	}
	if e.MaxStates <= 0 {
		e.MaxStates = DefaultMaxStates
	}
	for _, w := range e.mayBeUnderWay(named) {
		if w.Deploying() && !w.Dormant {
			e.deploying = append(e.deploying, w)
		}
	}
	e.leaving = slices.DeleteFunc(slices.Clone(e.deploying), func(w *control.Workload) bool {
		return !w.Updates() && !slices.ContainsFunc(w.Running, (*cluster.Pod).Terminating)
	})
	e.heaviest, e.slotsLeft = sync.OnceValue(e.heaviestNodes), sync.OnceValue(e.findSlotsLeft)
	e.sorts, e.withEphemerals = sync.OnceValue(e.view.Displaceable), sync.OnceValue(e.findEphemerals)
	e.mixedPools, e.promotions = sync.OnceValue(e.findMixedPools), sync.OnceValue(e.findPromotions)
	e.displaceable = sync.OnceValue(e.findDisplaceable)
	e.deployingFootprints = sync.OnceValue(func() (footprints [][]*schedule.Footprint) {
		for _, w := range e.deploying {
			footprints = append(footprints, e.footprintsOf(w))
		}
		return footprints
	})
	e.lowestDeploying = sync.OnceValue(func() int32 {
		lowest := int32(math.MaxInt32)
		for _, w := range e.deploying {
			lowest = min(lowest, e.lowestPriorityOf(w))
		}
		return lowest
	})
	return e
}

// In a cluster with more pods than this, only the namespaces in question are searched for what no index holds.
const mostPodsSearchedWhole = 5_000

func (e *Explorer) mayBeUnderWay(named []manifest.Ref) []*control.Workload {
	var found workloadSet
	refs, namespaces := map[manifest.Ref]bool{}, map[string]bool{}
	for _, ref := range slices.Concat(e.Catalog.Released(), named) {
		found.add(e.Catalog.Workload(ref))
		refs[ref], namespaces[ref.Namespace] = true, true
	}
	for _, pod := range e.Catalog.Unsettled() {
		found.add(e.Catalog.Of(pod))
	}
	near := e.view.NamespacesWith
	if e.view.PodCount() > mostPodsSearchedWhole {
		asked := slices.Sorted(maps.Keys(namespaces))
		near = func(string) []string { return asked }
	}
	for _, w := range e.Catalog.Lacking(near, func(ref manifest.Ref) bool { return !refs[ref] }) {
		found.add(w)
	}
	return found.sorted()
}

// Question is one workload in one scenario.
type Question struct {
	Workload *control.Workload
	Scenario *scenario.Scenario
	// Targets names nodes or zones, each to be tried by itself. None means all.
	Targets []string
	// Routes does the same for a chain.
	Routes []Route

	// quorums is nil, or makes it a question about the effect unavailable.
	quorums []*need.Quorum
}

// Answer is what can happen.
type Answer struct {
	Outcomes   []Outcome
	Exhaustive bool
	// Assumes lists what the answer takes for granted of the whole cluster.
	Assumes []string
	// Orders counts the histories that were followed to their end.
	Orders int
	// NeverRuns is true if no deploy ends with all the workload's pods running.
	NeverRuns bool
	// Guesses lists what the verdict rests on and berth could not know.
	Guesses []string
	// Participants are the workloads that were played.
	Participants []*control.Workload

	open openSides
	// unsettled are the plays whose outcomes are yet to be added.
	unsettled []*openQuestion
}

// Outcome is one effect that can occur.
type Outcome struct {
	Effect report.Effect
	When   report.When
	Likely bool
	// Starves is true if default scoring can leave no pod running, or a budget unmet.
	Starves bool
	Targets []string
	// Fixed is true if the scenario starts from one known placement.
	Fixed bool
	// Sampled is true if Likely and Starves come from single histories, so that false proves nothing.
	Sampled bool
	Witness
	// Shortage is set for a lack of room that many workloads share.
	Shortage *Shortage
	// count, if it is set, plays the scenario again for Range.
	count func() (fewest, most int)
	// Recurs plays the scenario again with only some facts, and reports whether the effect keeps its When.
	Recurs func(*fact.Set) bool
	// RecursAtAll is nil, or a cheaper Recurs that does not ask for as many pods.
	RecursAtAll func(*fact.Set) bool
	// Facts lists the facts that are in play.
	Facts func() []fact.Fact
}

// Witness is one history that ends in an effect.
type Witness struct {
	// Target is the node or zone that the history plays.
	Target string
	// Earlier has an entry for each phase before the last: its target, if it takes one.
	Earlier []string
	Steps   []report.Step
	// Omitted counts the steps of other workloads that Steps leaves out.
	Omitted   int
	Placement []report.Placement
	Verdict   control.Verdict
	// Volumes names the PersistentVolumes of the pods that are stuck.
	Volumes []string
	// Dip is set for the effect unavailable.
	Dip *effect.Dip
}

// firstAnswer takes the cheap steps. If ctx ends, the answer is not to be used.
func (e *Explorer) firstAnswer(ctx context.Context, question Question) Answer {
	if !question.applies() {
		return Answer{Exhaustive: true}
	}
	if !question.Scenario.IsChain() {
		return e.answerPlay(e.newPlay(ctx, question, e.targetsOf(question)))
	}
	answer := Answer{Exhaustive: true}
	for _, p := range e.chainPlays(ctx, question) {
		answer.add(e.answerPlay(p))
	}
	return answer
}

// applies reports whether the scenario is judged for the workload.
func (q Question) applies() bool {
	w, last := q.Workload, q.Scenario.Last()
	switch {
	case w.Dormant && !q.Scenario.OnlyDeploys():
		return false
	case last.Means == scenario.Updating:
		return w.RollsOut()
	}
	return !last.Displaces() || w.Manager != control.DaemonSet && w.Manager != control.Job
}

// answerPlay asks about the effects at rest together, and about each of the others by itself.
func (e *Explorer) answerPlay(p *play) Answer {
	if e.large() && len(p.targets) > 1 && p.Scenario.Last().Unit == scenario.Zone {
		// Every question waits for these, so they are worked out side by side.
		e.prepared.Get(p.Scenario.Name, func() bool {
			work.InParallel(len(p.targets), func(i int) { p.movementOn(p.targets[i]) })
			return true
		})
	}
	answer := e.settle(p)
	e.addEffectsAtSteps(&answer, p)
	return answer
}

// addEffectsAtSteps completes an answer that has the effects at rest.
func (e *Explorer) addEffectsAtSteps(answer *Answer, p *play) {
	last := p.Scenario.Last()
	if effect.Outage.In(last) {
		answer.add(e.outage(p))
	}
	if effect.Unavailable.In(last) {
		answer.add(e.unavailable(p))
	}
}

// add takes in the answer for another effect, or for another target.
func (a *Answer) add(other Answer) {
	a.Exhaustive, a.Orders = a.Exhaustive && other.Exhaustive, a.Orders+other.Orders
	a.Guesses, a.Participants = union(a.Guesses, other.Guesses), union(a.Participants, other.Participants)
	a.open, a.Assumes = a.open.or(other.open), union(a.Assumes, other.Assumes)
	a.unsettled = append(slices.Clip(a.unsettled), other.unsettled...)
	for _, outcome := range other.Outcomes {
		a.merge(outcome)
	}
}

// merge joins like outcomes. The stronger gives the history, and its target comes first.
func (a *Answer) merge(outcome Outcome) {
	for i, known := range a.Outcomes {
		if known.Effect != outcome.Effect {
			continue
		}
		if outcome.rank() > known.rank() {
			known, outcome = outcome, known
		}
		known.Targets = union(known.Targets, outcome.Targets)
		known.Likely, known.Starves = known.Likely || outcome.Likely, known.Starves || outcome.Starves
		a.Outcomes[i] = known
		return
	}
	a.Outcomes = append(a.Outcomes, outcome)
}

func (o *Outcome) rank() int {
	rank := 0
	for _, worse := range []bool{o.When == report.Always, o.Starves, o.Likely} {
		if rank <<= 1; worse {
			rank++
		}
	}
	return rank
}
