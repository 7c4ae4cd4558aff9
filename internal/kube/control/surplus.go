package control

import (
	"cmp"
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/schedule"
)

// deletionRank orders a ReplicaSet's pods, the first to go first: one without a
// node, one not started, one not ready, the lower deletion cost, the one on the
// node with more pods of its Deployment. Age comes next, and counts as a tie.
type deletionRank [3]int32

// This many ways to break a tie cover any choice of 3 among 12 pods.
const mostTieBreaks = 256

// offerSurplus offers each set of pods that the ReplicaSet controller may delete at once. A nil set stands for all.
func (d *deployment) offerSurplus(set *replicaSet, surplus int, add func(Move)) {
	company := map[cluster.NodeID]int32{}
	var pods []*Pod
	for _, p := range d.a.Pods() {
		if !p.Active() {
			continue
		}
		if d.a.Manager == Deployment {
			company[p.Node]++
		}
		if set == nil || p.podTemplate.revision.Number == set.podTemplate.revision.Number {
			pods = append(pods, p)
		}
	}
	rank := func(p *Pod) deletionRank {
		progress := map[schedule.Phase]int32{schedule.Bound: 1, schedule.Unready: 2, schedule.Ready: 3}[p.Phase]
		if p.neverStarted {
			progress = 1
		}
		return deletionRank{progress, p.cost, -company[p.Node]}
	}
	slices.SortStableFunc(pods, func(a, b *Pod) int {
		first, second := rank(a), rank(b)
		return cmp.Or(slices.Compare(first[:], second[:]), cmp.Compare(a.Node, b.Node))
	})
	last := rank(pods[surplus-1])
	start := slices.IndexFunc(pods, func(p *Pod) bool { return rank(p) == last })
	end := surplus
	for end < len(pods) && rank(pods[end]) == last {
		end++
	}
	offered := 0
	eachChoice(pods[start:end], slices.Clone(pods[:start]), surplus, func(victims []*Pod) bool {
		add(Move{kind: remove, pods: slices.Clone(victims)})
		offered++
		return offered < mostTieBreaks
	})
	if offered == mostTieBreaks {
		d.sim.TooManyTies = true
	}
}

// eachChoice extends chosen to size with tied pods in every way that differs by more than names,
// while visit returns true.
func eachChoice(tied, chosen []*Pod, size int, visit func([]*Pod) bool) bool {
	if len(chosen) == size {
		return visit(chosen)
	}
	for i, p := range tied[:len(tied)-(size-len(chosen))+1] {
		if i > 0 && p.Node == tied[i-1].Node && p.Alike(tied[i-1].Pod) {
			continue
		}
		if !eachChoice(tied[i+1:], append(chosen, p), size, visit) {
			return false
		}
	}
	return true
}
