package capacity

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/berth/berth/internal/analysis/symmetry"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/kube/schedule"
	"github.com/berth/berth/report"
)

// mostHeadroom is where the count of further replicas stops.
const mostHeadroom = 10_000

var errNoTemplate = errors.New("there is no pod to make more like")

// Headroom counts the further replicas of each workload that was asked about, the
// tightest first. Running pods stay where they are; the rest are placed first.
func (s *Study) Headroom() (all []report.Headroom, incomplete []string) {
	deploying := s.deploying()
	all = s.headroomAmong(deploying, slices.DeleteFunc(slices.Clone(deploying), s.skips))
	asked := 0
	for _, w := range s.workloads {
		if s.skips(w) {
			continue
		}
		if asked++; !w.Deploying() {
			all = append(all, s.headroomAmong(append([]*control.Workload{w}, deploying...), []*control.Workload{w})...)
		}
	}
	if len(all) < asked {
		why := cmp.Or(context.Cause(s.ctx), errNoTemplate)
		incomplete = []string{fmt.Sprintf("the headroom of %s: %v", fact.Count(asked-len(all), "workload"), why)}
	}
	slices.SortFunc(all, func(a, b report.Headroom) int {
		return cmp.Or(
			cmp.Compare(a.Certain, b.Certain),
			cmp.Compare(a.Possible, b.Possible),
			cmp.Compare(a.Workload, b.Workload),
		)
	})
	return all, incomplete
}

// skips reports whether a workload has no replicas to count, or was not asked about.
func (s *Study) skips(w *control.Workload) bool {
	if s.request.Apply != nil {
		return !w.Manager.Scales() || w.Latest().Stage == control.Live
	}
	return !w.Manager.Scales() || s.request.Namespace != "" && w.Namespace != s.request.Namespace
}

// tally gathers one actor's headroom over the ways in which the deploy can end.
type tally struct {
	actor *control.Actor
	// most is of the ends that leave the fewest actors stuck, and least of all.
	most        filling
	fewestStuck int
	least       int
	// settled is true while each end's figures are exact.
	settled bool
}

func (t *tally) add(f filling, stuck int) {
	if stuck < t.fewestStuck || stuck == t.fewestStuck && f.most > t.most.most {
		t.most, t.fewestStuck = f, stuck
	}
	t.least, t.settled = min(t.least, f.least), t.settled && f.exact
}

func (s *Study) headroomAmong(workloads, subjects []*control.Workload) []report.Headroom {
	if len(subjects) == 0 || s.ctx.Err() != nil {
		return nil
	}
	b := s.newBoard(s.catalog, control.Options{Workloads: workloads, Scales: true})
	var tallies []*tally
	for _, a := range b.sim.Actors {
		if a.Scaling != nil && slices.Contains(subjects, a.Workload) {
			tallies = append(tallies, &tally{actor: a, fewestStuck: math.MaxInt, least: mostHeadroom, settled: true})
		}
	}
	complete := b.fillEveryEnd(tallies)
	b.without(cluster.NodeSet{})
	var all []report.Headroom
	for _, t := range tallies {
		h := report.Headroom{
			Cluster: s.source.Name, Workload: t.actor.String(), Replicas: int(t.actor.Latest().Replicas),
			Possible: t.most.most, Certain: t.least, Exact: complete && t.settled, LimitedBy: t.most.limit,
		}
		if !h.Exact {
			h.Certain = b.provedHeadroom(t.actor, t.most.most)
		}
		if complete {
			h.Certain = max(h.Certain, t.least)
		}
		h.Exact = h.Exact && h.Possible < mostHeadroom
		all = append(all, h)
	}
	if s.ctx.Err() != nil {
		return nil
	}
	return all
}

// fillEveryEnd fills from ends of the deploy, and reports whether they stand for all.
func (b *board) fillEveryEnd(tallies []*tally) (complete bool) {
	work, stuck := b.allowance(), 0
	fill := func() bool {
		stuck = 0
		for _, a := range b.sim.Actors {
			if stuckPod(a) != nil {
				stuck++
			}
		}
		for _, t := range tallies {
			t.add(b.fill(t.actor, work), stuck)
		}
		return true
	}
	moving := slices.DeleteFunc(slices.Clone(b.sim.Actors), func(a *control.Actor) bool { return !a.Deploying() })
	for _, how := range []packing{{tight: true}, {}} {
		b.without(cluster.NodeSet{})
		b.deploy(how)
		fill()
		// Where a workload's own pods are all that move, they are like so many further ones.
		alone := len(moving) == 1 && len(tallies) == 1 && moving[0] == tallies[0].actor && len(moving[0].Running) == 0
		if len(moving) == 0 || alone && tallies[0].most.anyOrder && stuck == 0 {
			return true
		}
	}
	endless := !slices.ContainsFunc(tallies, func(t *tally) bool { return t.least < mostHeadroom })
	if endless || !b.searchable() && b.placesAny() {
		return false
	}
	b.without(cluster.NodeSet{})
	w := b.newWalker(every, work, func(outlook *symmetry.Outlook) {
		// All the room that a node has counts, not only what the deploy could use.
		for i := range outlook.PodSets {
			outlook.PodSets[i].Peak += mostHeadroom
		}
		outlook.Sticky = true
	})
	w.walk(0, fill)
	return !w.cut && !b.sim.TooManyTies
}

// placesAny reports whether anything can move at all once the manifests are applied.
func (b *board) placesAny() bool {
	b.without(cluster.NodeSet{})
	b.apply()
	return len(b.sim.Moves(control.Policy{Nodes: func(_ *control.Pod, feasible cluster.NodeSet) []cluster.NodeID {
		return feasible.AppendTo(nil)
	}})) > 0
}

// provedHeadroom returns the most further replicas, up to some that are possible, that a bound shows to run.
func (b *board) provedHeadroom(a *control.Actor, possible int) int {
	var plans []schedule.Plan
	for i := range a.Scaling.Kept() + 1 {
		plans = append(plans, a.Scaling.Plan(i))
	}
	fails := func(before int) bool {
		pods := func(other *control.Actor) int {
			return other.PodSet().Peak + map[bool]int{true: before + 1}[other == a]
		}
		return !b.sim.Admits(a, pods) || !b.crowd.SureOfMore(a, plans, before+1)
	}
	if possible > 0 && !fails(possible-1) {
		return possible
	}
	return sort.Search(possible, fails)
}
