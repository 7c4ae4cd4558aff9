package prove

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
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

	// residents is nil unless the trial is settled. Actor is then the pod's own.
	residents []residents
	actor     *control.Actor

	plan schedule.Plan
	bounds
	scratch cluster.NodeSet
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

// open returns those of the nodes that the pods which never move have not closed. They must not be changed.
func (q *query) open(nodes cluster.NodeSet) cluster.NodeSet {
	if len(q.standing) == 0 {
		return nodes
	}
	pod, nodes := &schedule.Pod{Plan: q.plan, PodState: schedule.Waiting}, nodes.Clone()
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

// closedByEach returns how many nodes one pod of a set can close, where these counters close the domains
// that it is in, and whether its own node is among them.
func (q *query) closedByEach(podSet schedule.PodSet, closing []*schedule.Counter) (closed int, closesNode bool) {
	closesNode = q.clashesWith(podSet)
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
	}
	return closed, closesNode
}

// leavesOpen reports whether one of the nodes has room for the pod, and no rival in a domain that a counter closes.
func (q *query) leavesOpen(nodes cluster.NodeSet, closing []*schedule.Counter) bool {
	enough := 1 + q.Lost
	var crowding []schedule.PodSet
	for _, podSet := range q.rivals {
		closed, closesNode := q.closedByEach(podSet, closing)
		if enough += closed * podSet.Peak; !closesNode {
			crowding = append(crowding, podSet)
		}
	}
	stocked, emptied := q.stockedWithAll(nodes)
	if q.Keeps(stocked, q.Usage.Demand(q.plan), crowding, q.Load.Onto(stocked), enough+emptied) {
		return true
	}
	// Among many nodes it hardly matters which of them the rivals are on.
	few := nodes.Len() < manyNodes
	return few && q.residents != nil && len(q.rivals) > 0 && q.leavesOpenBesideResidents(nodes, closing)
}
