package search

import (
	"math/rand/v2"

	"github.com/berth/berth/internal/analysis/need"
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/analysis/symmetry"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
)

// stage is how far a history has come. An upgrade counts on from inTrial.
type stage int

const (
	inPrevious stage = iota
	inDeploy
	inTrial
)

// goal is what a search has to find out.
type goal struct {
	// can asks for a history with each of these effects, and avoid for one without.
	can, avoid effects
	// refute stops at the first history without the effects of avoid.
	refute bool
	// survey also wants the witnesses, every target, and signs that too few take part.
	survey bool
	// bound makes it an open search.
	bound bool
}

// search walks the histories of one simulation, depth first.
type search struct {
	*play
	goal
	sim      *control.Simulation
	symmetry *symmetry.Symmetry
	policy   control.Policy
	// random is set while single histories are sampled.
	random *rand.Rand
	temper temper
	// at is the stage whose moves are being listed.
	at stage
	// members gives the actors of each quorum.
	members map[*need.Quorum][]*control.Actor

	memo map[cluster.Digest]reach
	// work counts states, weighted by their size, up to limit.
	work, limit int
	// cut is true once the walk has given up on some history.
	cut bool
	// startNodes is by pod, for those that the cluster has.
	startNodes []cluster.NodeID
	// outsides and shutOut remember what the outsiders can do.
	outsides map[string]*outside
	shutOut  map[cluster.Digest]bool
	// current is the target that is being played.
	current target
	// tally is set where pods are counted.
	tally *tally
	// rivalry is set where several workloads are judged as one.
	rivalry *rivalry
	// route has the target, if any, of each phase that has ended.
	route []string
	findings
}

// findings is what a search has learnt. It only grows.
type findings struct {
	seen, avoided effects
	// started is true once some deploy has ended with the workload running.
	started bool
	// shortcut is true if some history was skipped because it could add nothing to the goal.
	shortcut  bool
	histories int
	witnesses map[effects]Witness
	// firm holds the effects whose witness is from a target at which they always occur.
	firm effects
	// hit gives, for each effect, the nodes of the targets at which it can occur.
	hit map[effects]cluster.NodeSet
	pressure
}

// pressure is the signs that outsiders could change the outcome.
type pressure struct {
	// touchy: they could close some node that a pod may take.
	touchy bool
	// forestalled: they may have taken the room that a history uses, in a phase before.
	// relieved: they could give room to the replacement that a quorum waits for.
	forestalled, relieved bool
	// disturbed: they could close all or open one, or a pod could preempt some, which outranked then lists.
	disturbed bool
	outranked []*cluster.Pod
}

func (p *play) newSearch(sim *control.Simulation, g goal) *search {
	s := &search{play: p, goal: g, sim: sim, members: map[*need.Quorum][]*control.Actor{}}
	s.witnesses, s.hit = map[effects]Witness{}, map[effects]cluster.NodeSet{}
	sim.Start()
	outlook := symmetry.Outlook{Outlook: sim.Outlook()}
	outlook.Distinct = p.Unreduced || p.Scenario.Upgrades()
	// Where pods have yet to be placed, it matters whether they go to a target.
	unplaced := !p.fixed() || p.outageOnly
	for i, phase := range p.Scenario.Phases {
		targets := p.targetsInPhase(i)
		outlook.LosesAny = outlook.LosesAny || unplaced && phase.Means == scenario.Killing && len(targets) == 0
		for _, t := range targets {
			if unplaced {
				outlook.Apart = append(outlook.Apart, t.nodes)
			} else if t.nodes.Len() > 1 {
				outlook.Out = append(outlook.Out, t.nodes)
			}
		}
	}
	if (g.survey || g.bound) && !sim.Scored {
		s.outsides, s.shutOut = map[string]*outside{}, map[cluster.Digest]bool{}
		for _, pod := range sim.Pods {
			s.startNodes = append(s.startNodes, pod.Node)
		}
		outlook.Loads = p.possibleLoads()
		if vacated := p.vacatedByOutsiders(); !vacated.Empty() {
			outlook.Apart = append(outlook.Apart, vacated)
		}
	}
	s.symmetry = symmetry.Classify(sim.State, outlook)
	return s
}

// run searches until the goal is met or the allowance is spent, and reports whether its findings are proven.
// With samples, single histories are followed once a brief walk has not got through, as they often decide it.
func (s *search) run(samples bool) bool {
	if s.quorums != nil && !s.Unreduced {
		if s.tryExtremes(); s.done() {
			return true
		}
	}
	if !samples {
		return s.walkAll(s.allowance) || s.decided()
	}
	brief := s.allowance
	if !s.Unreduced {
		brief = min(brief, DefaultMaxStates/firstShare)
	}
	if s.walkAll(brief) {
		return true
	}
	if !s.disturbed {
		s.sample()
	}
	if s.decided() || s.disturbed || brief == s.allowance {
		return s.decided()
	}
	return s.walkAll(s.allowance) || s.decided()
}

// walkAll reports whether it got through every history that the goal needs.
func (s *search) walkAll(allowance int) bool {
	if s.Scenario.Upgrades() && len(s.view.Nodes) > mostNodesUpgradedFully {
		return false
	}
	s.limit, s.cut, s.random = s.work+allowance, false, nil
	// Histories in which the controllers are prompt make the more natural witnesses.
	if s.sim.Deletes() && !s.Unreduced {
		s.pass(control.Policy{Nodes: s.everyChoice, Prompt: true})
	}
	if !s.cut && !s.done() {
		s.pass(control.Policy{Nodes: s.everyChoice})
	}
	return !s.cut && !s.sim.TooManyTies
}

// An upgrade takes the nodes in order, so no two are alike. Beyond this many it is only sampled.
const mostNodesUpgradedFully = 64

func (s *search) pass(policy control.Policy) {
	s.policy, s.memo = policy, map[cluster.Digest]reach{}
	defer s.sim.Rollback(s.sim.Mark())
	defer func(before int) { s.Meter.Add(s.work - before) }(s.work)
	if s.sim.Releases(control.Previous) {
		s.sim.Release(control.Previous)
		s.walk(inPrevious)
	} else {
		s.sim.Release(control.Applied)
		s.walk(inDeploy)
	}
}

// decided reports whether no further history could change a verdict.
func (s *search) decided() bool {
	if s.refute && s.avoid&s.avoided != 0 {
		return true
	}
	return s.can&^s.seen == 0 && s.avoid&^s.avoided == 0
}

// The most states spent on finding more targets for an effect that is already decided.
const targetAllowance = 2_000

// done reports whether to stop: once decided, a survey goes on a little to find more targets.
func (s *search) done() bool {
	if !s.decided() {
		return false
	}
	if !s.survey || !s.listsTargets() || s.allTargetsHit() {
		return true
	}
	s.limit = min(s.limit, s.work+targetAllowance)
	return false
}

// listsTargets reports whether an outcome names every target that has it, or only that of its history.
func (p *play) listsTargets() bool { return !p.Scenario.IsChain() && p.Scenario.Last().TakesTarget() }

func (s *search) allTargetsHit() bool {
	for _, e := range reported {
		if s.can&e.Bit() != 0 && !s.targeted.Within(s.hit[e.Bit()]) {
			return false
		}
	}
	return true
}

// merges reports whether it cannot matter from here on which pods share a node.
func (s *search) merges(at stage) bool {
	anyNode := s.targeted.Exists() && len(s.targets) == 0
	return !s.sim.Ranks() && (!anyNode || at >= inTrial && s.inLastPhase())
}

func (s *search) walk(at stage) reach {
	sim := s.sim
	s.work += 1 + len(sim.Pods)/32
	if sim.Scored {
		s.work += len(s.view.Nodes) / 256
	}
	if s.work > s.limit || s.disturbed || s.ctx.Err() != nil {
		s.cut = true
		return nowhere
	}
	if s.harmless(at) {
		return reach{}
	}
	var key cluster.Digest
	remembers := s.random == nil && s.temper == thorough
	if remembers {
		key = s.symmetry.Survey(s.merges(at)).And(sim.Digest()).Int(int(at)).Int(len(s.route))
		if known, ok := s.memo[key]; ok {
			return known
		}
		// A state that leads back to itself adds no ending.
		s.memo[key] = nowhere
	}
	s.at = at
	preempting := sim.Work
	moves := sim.Moves(s.policy)
	s.work += len(moves)/16 + sim.Work - preempting
	result := nowhere
	hurries := len(moves) > 0 && s.mayHurry(at) && s.temper != gentle && (s.random == nil || s.random.IntN(2) == 0)
	if len(moves) == 0 || hurries || s.bound && s.mayEndHere(moves) {
		result = s.rest(at)
	}
	switch {
	case len(moves) == 0 || remembers:
	case hurries:
		moves = nil
	case s.random != nil:
		moves = []control.Move{moves[s.random.IntN(len(moves))]}
	default:
		moves = s.extremeMove(moves)
	}
	for i := range moves {
		mark := sim.Mark()
		result = result.or(s.take(at, cluster.NodeSet{}, func() { sim.Apply(&moves[i]) }))
		sim.Rollback(mark)
		if s.cut {
			break
		}
		if s.enough(at, result) {
			s.shortcut = s.shortcut || i < len(moves)-1
			break
		}
	}
	if remembers {
		s.memo[key] = result
	}
	return result
}

// harmless reports whether no history from this state has the effect at a step that is asked about.
func (s *search) harmless(at stage) bool {
	switch {
	case s.quorums == nil:
		return s.outageOnly && at == inDeploy && s.apartForGood()
	case at == inDeploy:
		return s.spreadForGood()
	case s.watching(at) && s.outOfDanger():
		s.histories++
		return true
	}
	return false
}

// enough reports whether the other moves from a state can be skipped.
func (s *search) enough(at stage, result reach) bool {
	if at < inTrial {
		return s.done()
	}
	missing := s.can &^ s.seen
	if s.survey && s.current.nodes.Exists() && s.listsTargets() {
		for _, e := range reported {
			if hit := s.hit[e.Bit()]; s.can&e.Bit() != 0 && (!hit.Exists() || !s.current.nodes.Within(hit)) {
				missing |= e.Bit()
			}
		}
	}
	if s.refute && s.avoid&^result.must != 0 {
		return true
	}
	return missing&^result.can == 0 && s.avoid&^s.avoided&result.must == 0
}

// everyChoice tries one feasible node of each sort, or of the best if the simulation is scored.
func (s *search) everyChoice(p *control.Pod, feasible cluster.NodeSet) []cluster.NodeID {
	if s.observe(p, feasible); feasible.Empty() {
		return nil
	}
	if s.sim.Scored {
		feasible = s.sim.Scorer.Best(p.Pod, feasible)
	}
	return s.symmetry.Choices(feasible)
}
