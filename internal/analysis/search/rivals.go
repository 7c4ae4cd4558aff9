package search

import (
	"context"
	"slices"

	"github.com/bits-and-blooms/bitset"

	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
)

// rivalry makes a search of a deploy ask whether any of several workloads is stuck, in place of its subject.
type rivalry struct {
	counts func(*control.Workload) bool
	// endings has each different set of actors that some history leaves stuck.
	endings []*bitset.BitSet
}

// Rivals returns workloads of which every deploy leaves one stuck, though none is so in all. Only a search of
// every history gives any. It begins with w, and judges the workloads that count and those that they displace.
// Played lists the workloads for which another search would tell no more.
func (e *Explorer) Rivals(
	ctx context.Context,
	w *control.Workload,
	counts func(*control.Workload) bool,
) (rivals, played []*control.Workload) {
	p := e.newPlay(ctx, Question{Workload: w, Scenario: scenario.Deploy}, nil)
	p.allowance = e.MaxStates / widenedShare
	if w.Dormant || !p.takeInRelated(p.participants) {
		return nil, nil
	}
	ok := true
	if e.Unreduced {
		p.takeInEveryone()
		p.allowance = e.MaxStates
	} else if p.mayBePreempted() {
		p, ok = p.withOutsiders(nil)
	}
	for ok && (!p.inCrowd() || !p.hopeless()) && !slices.ContainsFunc(p.participants, makesWay) {
		s := p.newSearch(p.simulation(nil, false), goal{can: pending, avoid: pending, refute: true, survey: true})
		s.rivalry = &rivalry{counts: counts}
		if whole := s.run(false); s.avoided&pending != 0 {
			// Outsiders may still rule that history out.
			if !s.touchy || p.everyone {
				return nil, p.participants
			}
		} else if !s.disturbed && !whole {
			return nil, p.participants
		} else if !s.disturbed {
			return s.rivalry.losers(s.sim.Actors), p.participants
		}
		if p, ok = p.widerThan(s.outranked); !ok {
			return nil, s.participants
		}
	}
	return nil, nil
}

// makesWay reports whether a workload's pods end by themselves, so that a pod which waits for them runs later.
func makesWay(w *control.Workload) bool { return w.Manager == control.Job && !w.Dormant }

// widerThan is withOutsiders, unless that would only play the same again.
func (p *play) widerThan(victims []*cluster.Pod) (*play, bool) {
	wider, ok := p.withOutsiders(victims)
	return wider, ok && (!p.everyone || len(wider.participants) > len(p.participants))
}

// judgeRivals ends a history, which counts as pending if it leaves any rival stuck.
func (s *search) judgeRivals() reach {
	s.histories++
	stuck := bitset.New(uint(len(s.sim.Actors)))
	for i, a := range s.sim.Actors {
		if judged := s.rivalry.counts(a.Workload) || !a.Deploying(); judged && !s.sim.VerdictOf(a).Runs() {
			stuck.Set(uint(i))
		}
	}
	if stuck.None() {
		return reach{}
	}
	if s.seen |= pending; !slices.ContainsFunc(s.rivalry.endings, stuck.Equal) {
		s.rivalry.endings = append(s.rivalry.endings, stuck)
	}
	return reach{pending, pending}
}

// losers leaves out the actors that are always stuck, which have their own finding,
// and those that are only ever stuck on top of others, for a reason of their own.
func (r *rivalry) losers(actors []*control.Actor) (losers []*control.Workload) {
	if len(r.endings) == 0 {
		return nil
	}
	always, some := r.endings[0].Clone(), bitset.New(uint(len(actors)))
	for _, stuck := range r.endings {
		if always.InPlaceIntersection(stuck); !slices.ContainsFunc(r.endings, stuck.IsStrictSuperSet) {
			some.InPlaceUnion(stuck)
		}
	}
	for i := range some.Difference(always).EachSet() {
		losers = append(losers, actors[i].Workload)
	}
	slices.SortFunc(losers, byName)
	return losers
}
