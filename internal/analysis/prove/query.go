package prove

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/schedule"
)

// query asks whether a pod could be left without a node when nothing moves any more.
type query struct {
	Room
	Trial
	// everyone holds the state's pods, and rivals those that can be on nodes while this one waits.
	everyone, rivals []schedule.PodSet
	// returning, if it has plans, is the pod's own set. All its pods run at
	// first, and only one is missing at a time, or those of one target.
	returning schedule.PodSet

	plan schedule.Plan
	bounds
}

// bounds is a plan's filters, by what they promise.
type bounds struct {
	// standing holds the filters of the exclusions and attractions, which the pods that never move have a say in.
	standing  []*schedule.Filter
	repellers []*schedule.Counter
	clashes   []func(*schedule.Template) bool
	anchors   []*schedule.Counter
	spreads   []*schedule.Spread
	stocks    []schedule.Stock
}

// boundsOf reports false if a filter has no bound that this package understands.
func boundsOf(plan schedule.Plan) (b bounds, understood bool) {
	understood = true
	for filter := range plan.Filters() {
		switch bound := filter.Bound.(type) {
		case schedule.Exclusion:
			b.standing, b.repellers = append(b.standing, filter), append(b.repellers, bound.Counters...)
			if bound.Clashes != nil {
				b.clashes = append(b.clashes, bound.Clashes)
			}
		case schedule.Attraction:
			b.standing, b.anchors = append(b.standing, filter), append(b.anchors, bound.Counters...)
		case schedule.Skew:
			b.spreads = append(b.spreads, bound.Spreads...)
		case schedule.Stock:
			b.stocks = append(b.stocks, bound)
		case schedule.Amounts, schedule.Confinement:
			// Every argument reads the plan's demand and its claims.
		default:
			understood = false
		}
	}
	return b, understood
}

// about turns the query to a plan, and reports whether anything can be proved of it.
func (q *query) about(plan schedule.Plan) (understood bool) {
	q.plan = plan
	q.bounds, understood = boundsOf(plan)
	return understood && len(q.Pods) == 0
}

// open takes out of nodes those that the pods which never move have closed, and returns it.
func (q *query) open(nodes cluster.NodeSet) cluster.NodeSet {
	pod := &schedule.Pod{Plan: q.plan, PodState: schedule.Waiting}
	for _, filter := range q.standing {
		filter.Keep(pod, nodes)
	}
	return nodes
}

// anchored reports whether each pod affinity term is met by a pod that stays.
func (q *query) anchored() bool {
	return !slices.ContainsFunc(q.anchors, func(c *schedule.Counter) bool {
		return q.Lost > 0 || !c.Occupied() || slices.ContainsFunc(c.Standing, (*cluster.Pod).Terminating)
	})
}

func (q *query) clashesWith(podSet schedule.PodSet) bool {
	return slices.ContainsFunc(q.clashes, func(clashes func(*schedule.Template) bool) bool {
		return slices.ContainsFunc(podSet.Plans, func(plan schedule.Plan) bool { return clashes(plan.Template) })
	})
}

func counts(c *schedule.Counter, podSet schedule.PodSet) bool {
	return slices.ContainsFunc(podSet.Plans, func(plan schedule.Plan) bool { return c.Counts(plan.Template) })
}

// closedBy returns how many nodes with room it takes for one to be open, where
// these counters close the domains that rivals are in, and the rivals that only take room.
func (q *query) closedBy(closing []*schedule.Counter) (enough int, crowding []schedule.PodSet) {
	enough = 1 + q.Lost
	for _, podSet := range q.rivals {
		closesNode, closed := q.clashesWith(podSet), 0
		for _, c := range closing {
			switch {
			case !counts(c, podSet):
			case c.Topology.PerNode():
				closesNode = true
			default:
				closed += c.Topology.Largest
			}
		}
		if closesNode {
			closed = max(closed, 1)
		} else {
			crowding = append(crowding, podSet)
		}
		enough += closed * podSet.Peak
	}
	return enough, crowding
}

// keeps reports whether enough of the nodes keep room for the pod.
func (q *query) keeps(nodes cluster.NodeSet, crowding []schedule.PodSet, enough int) bool {
	for _, stock := range q.stocks {
		var emptied int
		nodes, emptied = q.stocked(nodes, stock)
		enough += emptied
	}
	return q.Keeps(nodes, q.Usage.Demand(q.plan), crowding, q.Load.Onto(nodes), enough)
}
