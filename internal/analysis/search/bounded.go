package search

import (
	"slices"

	"github.com/berth/berth/internal/analysis/prove"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/kube/schedule"
)

// An open search plays the participants alone, and bounds what the outsiders can do. They take room,
// which only takes choices away, until some pod has none. So wherever they could close every node to
// the pods that wait, the state also counts as an ending. All true endings are then among those found.

// narrowed tightens bounds by an open search. It abstains where outsiders can do more than take room.
func (p *play) narrowed(b bounds, x examination) bounds {
	priority := p.Catalog.Priority(p.Workload)
	mixed := slices.ContainsFunc(p.participants, func(w *control.Workload) bool {
		return p.lowestPriorityOf(w) != priority || p.groupOf(w).Priority != priority
	})
	if mixed || p.Grows || p.played().Upgrades() || p.mayBePreempted() {
		return b
	}
	open := *p
	open.allowance = x.allowance
	if p.yieldsRoom(priority) {
		open.floor = &priority
	}
	s := open.newSearch(open.simulation(nil, false), goal{can: b.possible, avoid: b.possible &^ b.certain, bound: true})
	if !s.run(false) || s.disturbed {
		x.cut = x.cut || !s.disturbed && podsOf(p.participants) <= fewBystanderPods
		return b
	}
	b.possible &= s.seen
	b.certain |= b.possible &^ s.avoided
	return b
}

// yieldsRoom reports whether the participants' pods get the room of those below a priority for the asking.
func (p *play) yieldsRoom(priority int32) bool {
	for _, w := range p.participants {
		for _, footprint := range p.footprintsOf(w) {
			// Preemption does not go through with a victim that the pod is affine to.
			if !footprint.Pod.MayPreempt(p.view) || len(footprint.Anchors) > 0 {
				return false
			}
		}
	}
	return p.outranksAny(priority) && p.victimsStayBelow(priority)
}

// observe notes where outsiders could make a difference.
func (s *search) observe(p *control.Pod, feasible cluster.NodeSet) {
	if !s.survey && !s.bound || s.sim.Scored || s.Unreduced {
		return
	}
	// For a quorum, a replacement that finds no room is no worse than a slow one.
	if s.watching(s.at) && (s.undisturbed || !s.sim.Preempting()) {
		if feasible.Empty() {
			s.observeStuck(p)
		}
		s.observeReplacement(p, feasible)
		return
	}
	if vacated := s.outside().vacated; !vacated.Empty() && s.sim.PassingRules(p.Pod).Drop(feasible).Meets(vacated) {
		s.disturbed = true
	}
	if feasible.Empty() {
		s.observeStuck(p)
		return
	}
	if !feasible.Within(s.symmetry.Robust) {
		s.touchy, s.forestalled = true, s.forestalled || s.afterOutsiders()
	}
	if !s.bound && !s.disturbed && s.mayBeShutOut(p, feasible) {
		s.disturbed = true
	}
}

// observeReplacement notes where outsiders decide whether a dip can be avoided. In the last phase they can wait
// until the replacement has its node. But they may have taken its room before, or give it room that it lacks.
func (s *search) observeReplacement(p *control.Pod, feasible cluster.NodeSet) {
	switch {
	case s.everyone:
	case feasible.Empty():
		vacated := s.outside().vacated
		s.relieved = s.relieved || !vacated.Empty() && s.sim.PassingRules(p.Pod).Meets(vacated)
	case s.forestalled:
	case s.Scenario.Before().Displaces():
		s.forestalled = s.mayBeShutOut(p, feasible)
	default:
		s.forestalled = s.mayBeShutOutBy(s.outsideAt(inDeploy).load, p, feasible)
	}
}

// afterOutsiders reports whether, in a chain, outsiders have had their turn before a choice that still matters.
func (s *search) afterOutsiders() bool {
	if s.everyone || s.at < inTrial || !s.Scenario.IsChain() {
		return false
	}
	if s.inLastPhase() {
		return s.Scenario.Before().Displaces()
	}
	return !s.holdsAllUnderWay()
}

func (p *play) holdsAllUnderWay() bool {
	return !slices.ContainsFunc(p.deploying, func(w *control.Workload) bool { return !p.takesPart(w) })
}

// The most victims that one search lists.
const mostVictimsListed = mostOtherPods

// observeStuck looks for outsiders that the scheduler would consider as victims.
func (s *search) observeStuck(p *control.Pod) {
	s.disturbed = s.disturbed || s.Grows && s.mayUseUpPool()
	// One that may not preempt gets them too, since that can be the cause.
	if p.Template.SkipsScheduler() || s.bound && !p.Template.Preempts() {
		return
	}
	readsLower := slices.ContainsFunc(s.relationsOf(p.Actor.Workload), func(r relation) bool {
		return r.kind != sharesBudget && s.lowestPriorityOf(r.other) < p.Template.Priority
	})
	if s.floor != nil && !readsLower && len(p.Claims) == 0 {
		return
	}
	for pod := range s.sim.Outranked(p.Pod, !readsLower) {
		// Under a floor, a victim can still free an attach slot.
		if s.floor != nil && !readsLower && pod.Volumes == 0 {
			continue
		}
		if s.disturbed = true; len(s.outranked) > mostVictimsListed {
			return
		}
		s.outranked = append(s.outranked, pod)
	}
}

// mayUseUpPool reports whether the load could bring a pool to its limit with nodes of
// another kind than a pod needs. What it takes of the same kind counts as room.
func (s *search) mayUseUpPool() bool {
	load := s.outside().load
	if load == nil {
		return false
	}
	groups := load.Groups
	if load.Preemptions != nil {
		groups = slices.Concat(groups, load.Preemptions.Victims.Groups)
	}
	return slices.ContainsFunc(s.mixedPools(), func(pool mixedPool) bool {
		others := 0
		for _, g := range groups {
			if !g.Daemon && (!g.On.Exists() || g.On.Meets(pool.spares)) {
				others += int(g.Pods)
			}
		}
		return others > 0 && others+len(s.sim.Pods) > pool.sure
	})
}

// mayBeShutOut reports whether the load could close every node that would take a pod now.
func (s *search) mayBeShutOut(p *control.Pod, feasible cluster.NodeSet) bool {
	return s.mayBeShutOutBy(s.outside().load, p, feasible)
}

func (s *search) mayBeShutOutBy(load *prove.Load, p *control.Pod, feasible cluster.NodeSet) bool {
	if load == nil || feasible.Meets(s.symmetry.Spacious) {
		return false
	}
	// The state stands for all in which the pods that have moved are on other nodes like theirs. So their
	// nodes are taken as unknown: each closes one if a rule goes node by node, and else only takes room.
	layout, _ := p.Layout()
	perNode := layout.PerNode ||
		slices.ContainsFunc(layout.Counters, func(c *schedule.Counter) bool { return c.Topology.PerNode() })
	key, enough := cluster.Digest(0), 1
	// So is a target that stands for all nodes like it.
	if s.at >= inTrial && s.targeted.Exists() && len(s.targets) == 0 && !s.fixed() && !s.Scenario.Upgrades() {
		enough += s.atOnce()
	}
	if perNode {
		enough += s.swapsAmongRunning()
	}
	var moved []schedule.PodSet
	for _, other := range s.sim.Pods {
		switch {
		case !other.Placed() || other.Index < len(s.startNodes) && s.startNodes[other.Index] != cluster.NoNode:
		case perNode:
			enough++
		default:
			moved = append(moved, schedule.PodSet{Plans: []schedule.Plan{other.Plan}, Peak: 1})
			key += cluster.Digest(0).Int(other.Template.Index).Int(len(other.Claims))
		}
	}
	if feasible.Among(s.symmetry.Robust).Len() >= enough {
		return false
	}
	if s.floor != nil {
		load = load.Above(*s.floor)
	} else if !s.bound {
		load = load.InTransit()
	}
	nodes := s.sim.PassingRules(p.Pod)
	key = key.And(nodes.Digest()).Int(p.Template.Index).Int(len(p.Claims)).And(load.Identity).Int(enough)
	shutOut, known := s.shutOut[key]
	if !known {
		s.work += stepsToCover
		room, want := prove.Room{State: s.sim.State}, s.sim.Usage.Demand(p.Plan)
		shutOut = !room.KeepsBeside(nodes, want, moved, load.Onto(nodes), enough)
		s.shutOut[key] = shutOut
	}
	return shutOut
}

// swapsAmongRunning bounds the nodes that the cluster's own pods leave open now, and
// hold in a state that this one stands for: there, others of them have gone instead.
func (s *search) swapsAmongRunning() int {
	stayed, gone := 0, 0
	for i, start := range s.startNodes {
		switch {
		case start == cluster.NoNode:
		case s.sim.Pods[i].Placed():
			stayed++
		case !s.sim.Out(start):
			gone++
		}
	}
	// An endless restart does not even tell them from their replacements.
	if s.endless && gone > 0 {
		return stayed
	}
	return min(stayed, gone)
}

// stepsToCover is what one bin-covering bound costs.
const stepsToCover = 8

// outside is what the outsiders do in one part of a history.
type outside struct {
	load *prove.Load
	// vacated holds the nodes on which they may give room back.
	vacated cluster.NodeSet
}

// outside returns that of the present point.
func (s *search) outside() *outside { return s.outsideAt(s.at) }

func (s *search) outsideAt(at stage) *outside {
	p, t, key := s.play, target{}, ""
	if at >= inTrial {
		if len(s.targets) > 0 {
			if t = s.current; !t.nodes.Exists() {
				t = s.lastTarget()
			}
		}
		key = "=" + t.name
	}
	if s.outsides[key] == nil {
		switch {
		case t.nodes.Exists():
			p = p.on(t)
		case at < inTrial || len(s.targets) > 0:
			p = p.deployOnly()
		}
		s.outsides[key] = &outside{p.loadOn(t), p.vacatedByOutsiders()}
	}
	return s.outsides[key]
}

// lastTarget returns the target of a chain's phase that has ended, or the zero target.
func (s *search) lastTarget() target {
	for _, t := range s.targets {
		if slices.Contains(s.route, t.name) {
			return t
		}
	}
	return target{}
}

// mayEndHere reports whether only pods wait for the scheduler, and the load could leave each without a node.
func (s *search) mayEndHere(moves []control.Move) bool {
	if s.watching(s.at) {
		return false
	}
	var last *control.Pod
	for i := range moves {
		pod, _ := moves[i].Binds()
		if pod == nil || pod != last && !s.mayBeShutOut(pod, s.sim.Feasible(pod.Pod)) {
			return false
		}
		last = pod
	}
	return true
}

func hasPrevious(w *control.Workload) bool {
	return slices.ContainsFunc(w.Releases, func(r *control.Release) bool { return r.Stage == control.Previous })
}

// mayGainRoom reports whether outsiders may give room back on a node that a participant can use.
func (p *play) mayGainRoom() bool {
	vacated := p.vacatedByOutsiders()
	return slices.ContainsFunc(p.participants, func(w *control.Workload) bool { return p.groupOf(w).On.Meets(vacated) })
}

// goFirst learns from the histories in which the participants' pods are placed before all
// others. They are true ones as long as no pod of the participants preempts or is preempted.
func (x examination) goFirst(p *play, open *part) {
	exposed := p.mayBePreempted()
	sure := open.certain
	if x.stranded {
		sure |= pending
	}
	alone := p.holdsAllUnderWay()
	// Between two phases the others have their turn.
	onePhase := p.played().OnlyDeploys() || (alone || p.undisturbed) && !p.Scenario.IsChain()
	onePhase = onePhase && (alone || !slices.ContainsFunc(p.deploying, hasPrevious))
	if p.played().Upgrades() || sure == 0 && (exposed || !onePhase) {
		return
	}
	first := *p
	first.everyone, first.allowance, first.ungraded = true, max(x.allowance, p.MaxStates/firstShare), true
	wanted := open.possible
	if exposed || !onePhase {
		wanted = sure
	}
	r := first.searchWithin(first.simulation(nil, false), bounds{wanted, wanted & open.certain}, x.allowance, false)
	if r.disturbed || r.seen&wanted == 0 && r.avoided == 0 {
		return
	}
	if x.stranded && r.proven && r.always(pending) {
		open.certain |= pending
	}
	if !exposed && onePhase {
		x.avoid(open.target, r.avoided)
	}
	// A pod that is stuck at the end of such a history may yet get the room that an outsider gives back.
	if exposed || !onePhase || wanted&pending != 0 && p.mayGainRoom() {
		r.seen &= open.certain | starved
	}
	first.allowance = p.MaxStates / widenedShare
	x.orders += r.histories
	for _, outcome := range first.answer(r).Outcomes {
		x.sight(open.target, outcome)
	}
}
