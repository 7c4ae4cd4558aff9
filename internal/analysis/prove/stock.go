package prove

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/schedule"
)

// stockedWithAll is stocked, for all of the plan's stocks. With none it returns the same set.
func (q *query) stockedWithAll(nodes cluster.NodeSet) (kept cluster.NodeSet, emptied int) {
	for _, stock := range q.stocks {
		var more int
		nodes, more = q.stocked(nodes, stock)
		emptied += more
	}
	return nodes, emptied
}

// sharesStockWith reports whether some pods take of a stock that the plan needs.
func (q *query) sharesStockWith(podSet schedule.PodSet) bool {
	return slices.ContainsFunc(q.stocks, func(stock schedule.Stock) bool {
		return slices.ContainsFunc(podSet.Plans, func(plan schedule.Plan) bool { return stock.Takes(plan.Template) > 0 })
	})
}

// stocked returns a new set of the nodes that have enough of a stock for the pod, and how many of
// them the rivals can empty. Pods outside the state take none, or they would be in its footprint.
func (q *query) stocked(nodes cluster.NodeSet, stock schedule.Stock) (kept cluster.NodeSet, emptied int) {
	var everywhere, anywhere int64
	for _, podSet := range q.rivals {
		var each int64
		for _, plan := range podSet.Plans {
			each = max(each, stock.Takes(plan.Template))
		}
		if podSet.PerNode > 0 {
			everywhere += times(each, int64(podSet.PerNode))
		} else {
			anywhere += times(each, int64(podSet.Peak))
		}
	}
	kept = nodes.Clone()
	var costs []int64
	for n := range nodes.All() {
		if left := stock.Left(n) - everywhere; left > 0 {
			costs = append(costs, left)
		} else {
			kept.Remove(n)
		}
	}
	slices.Sort(costs)
	for _, cost := range costs {
		if anywhere -= cost; anywhere < 0 {
			break
		}
		emptied++
	}
	return kept, emptied
}
