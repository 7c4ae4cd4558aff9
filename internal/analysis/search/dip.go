package search

import (
	"slices"

	"github.com/berth/berth/internal/analysis/effect"
	"github.com/berth/berth/internal/analysis/need"
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/report"
)

// watching reports whether the steps of this stage are judged.
func (s *search) watching(at stage) bool { return s.quorums != nil && at >= inTrial && s.inLastPhase() }

// actorsOf lists the actors that play a quorum's members.
func (s *search) actorsOf(q *need.Quorum) []*control.Actor {
	actors, known := s.members[q]
	if !known {
		actors = slices.DeleteFunc(slices.Clone(s.sim.Actors), func(a *control.Actor) bool {
			return !slices.Contains(q.Members, a.Workload)
		})
		s.members[q] = actors
	}
	return actors
}

// podsIn counts the pods of a quorum that pass a test.
func (s *search) podsIn(q *need.Quorum, test func(*control.Pod) bool) int {
	pods := 0
	for _, a := range s.actorsOf(q) {
		pods += count(a.Pods(), test)
	}
	return pods
}

func holdsNode(p *control.Pod) bool { return p.Placed() && p.Active() }

// take makes one step, and walks on unless that breaks a quorum. Lost is zero, or holds the nodes that it kills.
func (s *search) take(at stage, lost cluster.NodeSet, step func()) reach {
	if !s.watching(at) {
		step()
		return s.walk(at)
	}
	steps := make([]effect.Step, len(s.quorums))
	for i, q := range s.quorums {
		steps[i] = effect.Step{Before: s.podsIn(q, (*control.Pod).Serves), Need: q.Pods}
		if own := s.sim.Subject.Pods(); lost.Exists() && s.Workload.Latest().Replicas > 1 {
			steps[i].Placed = count(own, holdsNode)
			steps[i].Lost = count(own, func(p *control.Pod) bool { return holdsNode(p) && lost.Has(p.Node) })
		}
	}
	var before map[*need.Quorum][]report.Placement
	if lost.Exists() && s.wantsWitness(unavailable) {
		before = s.placementsAtLoss(lost)
	}
	step()
	for i, q := range s.quorums {
		if steps[i].After = s.podsIn(q, (*control.Pod).Serves); effect.Unavailable.AtStep(steps[i]) > 0 {
			return s.dip(q, before[q])
		}
	}
	if s.outageOnly {
		s.histories++
		return reach{}
	}
	return s.walk(at)
}

// dip ends a history in which a quorum has just fallen below its need.
func (s *search) dip(q *need.Quorum, atLoss []report.Placement) reach {
	s.histories++
	if s.seen |= unavailable; s.wantsWitness(unavailable) {
		if atLoss == nil {
			s.deepen(q)
		}
		witness := s.witness()
		witness.Dip = &effect.Dip{Quorum: q, Left: s.podsIn(q, (*control.Pod).Serves)}
		if witness.Placement = atLoss; atLoss == nil {
			witness.Placement = s.placementOf(q)
		}
		s.witnesses[unavailable] = witness
	}
	return reach{unavailable, unavailable}
}

// deepen takes all of a quorum's pods that may go now, so that a finding tells how low it gets.
func (s *search) deepen(q *need.Quorum) {
	noBinds := control.Policy{Nodes: func(*control.Pod, cluster.NodeSet) []cluster.NodeID { return nil }}
	for lowered := true; lowered; {
		lowered = false
		serving, moves := s.podsIn(q, (*control.Pod).Serves), s.sim.Moves(noBinds)
		for i := 0; i < len(moves) && !lowered; i++ {
			if mark := s.sim.Mark(); moves[i].Stops() {
				s.sim.Apply(&moves[i])
				if lowered = s.podsIn(q, (*control.Pod).Serves) < serving; !lowered {
					s.sim.Rollback(mark)
				}
			}
		}
	}
}

func (s *search) placementOf(q *need.Quorum) []report.Placement {
	var placements []report.Placement
	for _, a := range s.actorsOf(q) {
		placements = append(placements, s.sim.PlacementOf(a, s.ZoneLabel)...)
	}
	for i := range placements {
		// A pod that a drain has yet to take is not stuck.
		if placements[i].State == report.PodBlocked {
			placements[i].State = report.PodRunning
		}
	}
	return placements
}

func (s *search) placementsAtLoss(lost cluster.NodeSet) map[*need.Quorum][]report.Placement {
	placements := map[*need.Quorum][]report.Placement{}
	for _, q := range s.quorums {
		placements[q] = s.placementOf(q)
		for i, pod := range placements[q] {
			if pod.Node != "" && lost.Has(s.view.NodeNamed(pod.Node)) {
				placements[q][i].State = report.PodLost
			}
		}
	}
	return placements
}

// outOfDanger reports whether no later step of a drain or a loss can break a quorum.
func (s *search) outOfDanger() bool {
	if s.Unreduced || s.sim.Preempting() || !s.phase().TakesTarget() {
		return false
	}
	return !slices.ContainsFunc(s.quorums, func(q *need.Quorum) bool {
		staying := s.podsIn(q, func(p *control.Pod) bool { return p.Serves() && !p.Marked })
		leaving := s.podsIn(q, func(p *control.Pod) bool { return p.Marked })
		updating := slices.ContainsFunc(s.actorsOf(q), func(a *control.Actor) bool { return !a.Steady() })
		return updating || leaving > 0 && staying < q.Pods
	})
}

// mayHurry reports whether an upgrade may go on now, though pods are still under way: it waits only for its nodes.
func (s *search) mayHurry(at stage) bool {
	if !s.watching(at) || s.phase().Unit != scenario.EachNode {
		return false
	}
	return at < drainStage(len(s.Waves)-1) && s.sim.Emptied()
}

// temper is how a single history picks its moves.
type temper uint8

const (
	// thorough takes them all.
	thorough temper = iota
	// hasty packs pods together, and stops each as soon as it may.
	hasty
	// gentle keeps pods apart, and stops one only when nothing else can happen.
	gentle
)

// The two extreme histories get this share of the allowance each.
const extremesShare = 8

// tryExtremes follows the history most likely to break a quorum and the one least likely to. Often that decides it.
func (s *search) tryExtremes() {
	for _, s.temper = range []temper{hasty, gentle} {
		if s.limit = s.work + s.allowance/extremesShare; !s.decided() {
			s.pass(control.Policy{Nodes: s.extremeChoice})
		}
		s.cut = false
	}
	s.temper = thorough
}

func (s *search) extremeChoice(p *control.Pod, feasible cluster.NodeSet) []cluster.NodeID {
	if s.observe(p, feasible); feasible.Empty() {
		return nil
	}
	if s.sim.Scored {
		feasible = s.sim.Scorer.Best(p.Pod, feasible)
	}
	preferred := feasible.Clone().Drop(s.sim.Occupied())
	if s.temper == hasty {
		preferred = feasible.Clone().Drop(preferred)
	}
	if preferred.Empty() {
		preferred = feasible
	}
	return []cluster.NodeID{preferred.First()}
}

// extremeMove picks one of the moves.
func (s *search) extremeMove(moves []control.Move) []control.Move {
	i := max(slices.IndexFunc(moves, func(m control.Move) bool { return m.Stops() == (s.temper == hasty) }), 0)
	return moves[i : i+1]
}
