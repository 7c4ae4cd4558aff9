package search

import (
	"fmt"
	"math"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/analysis/effect"
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/kube/schedule"
	"github.com/berth/berth/report"
)

// Shortage is a lack of room that many workloads share.
type Shortage struct {
	Resource corev1.ResourceName
	// Node is one of the nodes that run short.
	Node  *cluster.Node
	Words string
}

// A crowd's findings get whole histories while those have no more steps than this together.
// Beyond that each keeps its workload's own steps, so that the report stays small.
const mostStepsInAll = 400_000

// judge tells the watchers how a history has ended, as far as these effects go.
func (v *visit) judge(watchers []watcher, plan *plan, judged effects) {
	scored := plan.scored && v.scored
	history := sync.OnceValue(func() *control.History { return v.sim.Log.History() })
	v.steps += len(watchers) / 8
	for _, w := range watchers {
		verdict := v.sim.VerdictOf(w.actor)
		found := effect.Of(verdict) & judged
		w.orders++
		if w.part.nodes.Exists() || !v.target.nodes.Exists() {
			w.avoid(w.part.target, ^found)
		}
		for _, e := range effect.All() {
			bit := e.Bit()
			if found&bit == 0 {
				continue
			}
			w.part.possible |= bit
			outcome := Outcome{Effect: e.Name, When: report.Sometimes, Likely: scored, Sampled: true, Fixed: w.core.fixed()}
			outcome.Starves = scored && found&starved != 0 && bit&(pending|rejected) != 0
			if v.target.nodes.Exists() {
				outcome.Targets = []string{v.target.name}
			}
			if w.needsWitness(v.target, bit, &outcome) {
				v.describe(w, &outcome, verdict, history())
			}
			w.sight(v.target, outcome)
		}
	}
}

// needsWitness reports whether an outcome could be the one that the finding shows.
func (d *openQuestion) needsWitness(t target, bit effects, outcome *Outcome) bool {
	certain := d.stranded || d.certainAt(t.name)&bit != 0
	return !slices.ContainsFunc(d.sightings, func(s sighting) bool {
		return s.bit == bit && s.rank() >= outcome.rank() && (s.target == t.name || !certain)
	})
}

// describe gives an outcome its history and the means to find its causes.
func (v *visit) describe(w watcher, outcome *Outcome, verdict control.Verdict, history *control.History) {
	outcome.Witness = Witness{
		Target: v.target.name, Verdict: verdict,
		Placement: v.sim.PlacementOf(w.actor, v.ZoneLabel), Volumes: w.actor.StuckVolumes(),
	}

	var own []*control.Actor
	for _, member := range w.core.participants {
		own = append(own, v.actors[member.Ref])
	}
	ownSteps := history.Of(own)
	if outcome.Steps = ownSteps; history.Len()*len(v.unsettled) <= mostStepsInAll {
		outcome.Steps = history.All()
	}
	outcome.Omitted = history.Len() - len(outcome.Steps)
	if v.Scenario.Last().Unit == scenario.EachNode {
		outcome.Target = stoppedAt(Witness{Steps: ownSteps, Placement: outcome.Placement}, outcome.Effect)
		outcome.Targets = []string{outcome.Target}
	}

	full, plain := v.view.NoNodes(), false
	for _, a := range own {
		if i := slices.IndexFunc(a.Pods(), func(p *control.Pod) bool { return p.Phase == schedule.Pending }); i >= 0 {
			pod := a.Pods()[i]
			if outcome.Effect != report.Rejected && outcome.Shortage == nil {
				outcome.Shortage = v.shortageOf(pod)
				full, plain = v.nodesWithoutRoom(pod), pod.Plain() && v.Scenario.Last().TakesTarget()
			}
		}
	}
	v.steps += len(ownSteps) + len(v.view.Nodes)/nodesPerStep
	if outcome.Shortage == nil || !plain || outcome.Effect != report.Pending {
		w.core.offerReplay(outcome, ownSteps, full)
	}
}

// nodesWithoutRoom returns a new set of the nodes that would not take a pod even if it had no rules about other pods.
func (v *visit) nodesWithoutRoom(p *control.Pod) cluster.NodeSet {
	full := v.view.AllNodes().Clone()
	for n := range p.Template.Allowed().All() {
		if v.lacking(p, n) == nil {
			full.Remove(n)
		}
	}
	return full
}

// lacking returns a resource of which a node has too little for a pod, even by preemption, or nil.
func (v *visit) lacking(p *control.Pod, n cluster.NodeID) *schedule.Dimension {
	priority := int32(math.MinInt32)
	if p.Template.Preempts() {
		priority = p.Template.Priority
	}
	for _, d := range v.sim.Usage.Dimensions() {
		if want := p.Template.Requests.Of(d.Resource); want > 0 && v.sim.Usage.RoomAt(n, d, priority) < want {
			return d
		}
	}
	return nil
}

// shortageOf names the resource that most of a pod's nodes have run out of. It returns nil if its rules leave it none.
func (v *visit) shortageOf(p *control.Pod) *Shortage {
	nodes := v.sim.PassingRules(p.Pod)
	short, example := make([]int, len(v.sim.Usage.Dimensions())), make([]cluster.NodeID, len(v.sim.Usage.Dimensions()))
	for n := range nodes.All() {
		if d := v.lacking(p, n); d != nil {
			if short[d.Index]++; short[d.Index] == 1 {
				example[d.Index] = n
			}
		}
	}
	if len(short) == 0 || slices.Max(short) == 0 {
		return nil
	}
	worst := slices.Index(short, slices.Max(short))
	words := fmt.Sprintf("other pods can fill all %s that it may use", fact.Count(nodes.Len(), "node"))
	if nodes.Len() == 1 {
		words = "other pods can fill the only node that it may use"
	}
	return &Shortage{Resource: v.sim.Usage.Dimensions()[worst].Resource, Node: v.view.Nodes[example[worst]], Words: words}
}

// offerReplay lets a crowd's outcome be played again with fewer facts. The participants take
// their own steps once more, and the nodes that the crowd has filled stay closed to them.
func (p *play) offerReplay(outcome *Outcome, steps []report.Step, full cluster.NodeSet) {
	again := *p
	again.everyone = true
	if p.listsTargets() {
		again = *again.on(p.targetsIn(p.Scenario.Last(), []string{outcome.Target})[0])
	}
	bit := effect.Named(outcome.Effect).Bit()
	outcome.Facts = again.facts
	outcome.Recurs = func(facts *fact.Set) bool {
		s := again.newSearch(again.simulation(facts, false), goal{can: bit})
		s.follow(steps, full)
		return s.seen&bit != 0
	}
}
