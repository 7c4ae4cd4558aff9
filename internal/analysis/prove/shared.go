package prove

import (
	"math/bits"
	"slices"
)

// Most pods need no more than this many nodes with room.
const plenty = 32

// leavesUnder is leaves for a demand that has no supplies and lifts no pod. Many workloads ask
// that of the same nodes and load, so the answers are kept with the cluster. They differ in their size and
// in how many nodes they need, so on many nodes the extreme sizes go first, and only round numbers are tried.
func (q *demand) leavesUnder(load *Load, enough int) bool {
	key := q.nodes.Digest()
	if load != nil {
		key = key.And(load.Identity)
	}
	for i, d := range q.dimensions {
		key = key.Text(string(d.Resource)).Text(d.Driver).With(uint64(q.everywhere[i]))
	}
	holds := func(want vector, enough int) bool {
		key := key.Int(enough)
		for _, amount := range want {
			key = key.With(uint64(amount))
		}
		return q.view.CachedBound(key, func() bool {
			sized := *q
			sized.want, sized.everywhere = want, slices.Clone(q.everywhere)
			return sized.under(load).leaves(enough)
		})
	}
	switch nodes := len(q.view.Nodes); {
	case nodes < manyNodes:
		return holds(q.want, enough)
	case nodes < 4*manyNodes:
		return enough <= plenty && holds(q.want, plenty) || holds(q.want, 1) && holds(q.want, enough)
	}
	rounded := 1 << bits.Len(uint(max(enough, 1)-1))
	switch smallest := slices.Repeat(vector{1}, len(q.want)); {
	case load == nil || load.Preemptions == nil:
		// Without victims, each bound is cheap.
	case enough <= plenty && holds(q.largest(), plenty):
		return true
	case !holds(smallest, 1) || enough > plenty && !holds(smallest, rounded):
		return false
	}
	return enough <= plenty && holds(q.want, plenty) || holds(q.want, 1) && holds(q.want, rounded)
}

// largest returns a size that is no smaller than the pod, nor than any that a node's loss displaces.
func (q *demand) largest() vector {
	_, each, _ := q.view.Heaviest()
	want := slices.Clone(q.want)
	for i, d := range q.dimensions {
		want[i] = max(want[i], each.Of(d.Resource))
	}
	return want
}
