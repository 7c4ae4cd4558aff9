package prove

import (
	"cmp"
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/schedule"
)

// Room bounds how many nodes other pods can close to a pod, by taking their room.
// Amounts are by the dimensions of its state.
type Room struct{ *schedule.State }

// Below this many nodes, a bound is worked out for each state, where it can be tighter.
const manyNodes = 128

func (r Room) addPodSet(q *demand, podSet schedule.PodSet) {
	pods := int64(cmp.Or(podSet.PerNode, podSet.Peak))
	all, each, total := r.Usage.Demand(podSet.Plans...), make(vector, len(q.want)), make(vector, len(q.want))
	for i, d := range q.dimensions {
		each[i], total[i] = all[d.Index], times(all[d.Index], pods)
	}
	if pods > 0 {
		q.add(pods, each, total, podSet.PerNode > 0)
	}
}

// Keeps reports whether at least enough of the nodes have room for a pod, whatever the pod sets and the load do.
func (r Room) Keeps(nodes cluster.NodeSet, want vector, podSets []schedule.PodSet, load *Load, enough int) bool {
	return r.keeps(nodes, want, podSets, load, enough, r.Floor == nil && !r.liftsBelow(load))
}

// KeepsBeside is Keeps with the cluster's pods left where they are, those that the state has lifted too.
func (r Room) KeepsBeside(nodes cluster.NodeSet, want vector, podSets []schedule.PodSet, load *Load, enough int) bool {
	return r.keeps(nodes, want, podSets, load, enough, false)
}

func (r Room) keeps(
	nodes cluster.NodeSet, want vector, podSets []schedule.PodSet, load *Load, enough int, lift bool,
) bool {
	if r.keepsAmong(nodes, want, podSets, load, enough, lift) {
		return true
	}
	// Prices take any pod to go anywhere, so it can pay to give up the nodes that many are held to.
	rest := load.withoutCrowded(nodes)
	return rest.Exists() && r.keepsAmong(rest, want, podSets, load, enough, lift)
}

func (r Room) keepsAmong(
	nodes cluster.NodeSet, want vector, podSets []schedule.PodSet, load *Load, enough int, lift bool,
) bool {
	size, rivals := nodes.Len(), 0
	if size < enough {
		return false
	}
	begin := func(withRivals bool) *demand {
		q := newDemand(r.View, r.Usage.Dimensions(), want, nodes)
		for _, podSet := range podSets {
			if podSet.PerNode > 0 || withRivals {
				r.addPodSet(q, podSet)
			}
		}
		return q
	}
	// The shared answer leaves the lifted pods in place and lets each rival close a node, which can only lower it.
	if load != nil && size >= manyNodes {
		for _, podSet := range podSets {
			if podSet.PerNode == 0 {
				rivals += podSet.Peak
			}
		}
		if begin(false).leavesUnder(load, enough+rivals) {
			return true
		}
		if rivals < size/16 {
			return false
		}
	}
	// On many nodes, the room of the lifted pods is seldom needed.
	if lift && load == nil && size >= manyNodes && begin(true).leaves(enough) {
		return true
	}
	q := begin(true).under(load)
	if lift {
		q.lifted = r.Usage.Capacity
	}
	return q.leaves(enough)
}

// liftsBelow reports whether the room of some lifted pod is given back by the load's floor already.
func (r Room) liftsBelow(load *Load) bool {
	if load == nil || load.floor == nil {
		return false
	}
	for pod := range r.Lifted {
		if r.View.PriorityOf(pod) < *load.floor {
			return true
		}
	}
	return false
}

// Total is what the pod sets take of a node if all that can go there do.
func (r Room) Total(podSets []schedule.PodSet) []int64 {
	return r.most(podSets, nil, cluster.NodeSet{})
}

func (r Room) most(podSets []schedule.PodSet, load *Load, nodes cluster.NodeSet) vector {
	q := newDemand(r.View, r.Usage.Dimensions(), slices.Repeat(vector{1}, len(r.Usage.Dimensions())), nodes)
	for _, podSet := range podSets {
		r.addPodSet(q, podSet)
	}
	if load != nil && (!load.Spared.Exists() || !nodes.Within(load.Spared)) {
		if q.under(load); load.Preemptions != nil {
			q.addGroups(load.Preemptions.Victims.Groups)
		}
	}
	for _, s := range q.supplies {
		for d, amount := range s.total {
			q.everywhere[d] = min(q.everywhere[d]+amount, cluster.Unlimited)
		}
	}
	return q.everywhere
}

// Spacious returns a new set of those nodes that have room for a pod even if all the other pods go to them.
func (r Room) Spacious(nodes cluster.NodeSet, want vector, podSets []schedule.PodSet, load *Load) cluster.NodeSet {
	total := r.most(podSets, load, nodes)
	held := func(cluster.NodeID, *schedule.Dimension) int64 { return 0 }
	if load != nil && load.floor != nil && r.Floor == nil && !r.liftsBelow(load) {
		below := r.View.HeldBelow(*load.floor)
		held = func(n cluster.NodeID, d *schedule.Dimension) int64 { return below[n].Of(d.Resource) }
	}
	kept := nodes.Clone()
	for n := range nodes.All() {
		for _, d := range r.Usage.Dimensions() {
			if want[d.Index] > 0 && r.Usage.Capacity(n, d)+held(n, d) < want[d.Index]+total[d.Index] {
				kept.Remove(n)
				break
			}
		}
	}
	return kept
}
