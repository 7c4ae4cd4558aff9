package prove

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/schedule"
)

// With more domains than this, a spread constraint is not argued domain by domain.
const mostDomainsArgued = 256

// sureToRun reports whether the pod gets a node and starts there, wherever the other pods are.
func (q *query) sureToRun() bool {
	t := q.plan.Template
	if t.SkipsScheduler() || !q.anchored() {
		return false
	}
	regions, ok := q.regions(q.open(t.Allowed()))
	if !ok {
		return false
	}
	uneven := slices.DeleteFunc(slices.Clone(q.spreads), q.staysEven)
	for _, region := range regions {
		byPivot := func(c *schedule.Spread) bool { return q.sureIn(region, uneven, c) }
		if !q.sureIn(region, uneven, nil) && !slices.ContainsFunc(uneven, byPivot) {
			return false
		}
	}
	return true
}

// sureIn argues that some of the nodes must be open. Each rival closes the
// domain that it is in under any rule that counts it. The pivot, if there is
// one, is argued otherwise: its emptiest domain is always open, so it is enough
// that the other rules leave a node in whichever domains are.
func (q *query) sureIn(region cluster.NodeSet, uneven []*schedule.Spread, pivot *schedule.Spread) bool {
	nodes, closing := region, slices.Clone(q.repellers)
	if len(q.spreads) > 0 {
		nodes = region.CopyTo(&q.scratch)
	}
	for _, c := range q.spreads {
		if nodes.Keep(c.Topology.Labelled); c != pivot && slices.Contains(uneven, c) {
			c.DropAbove(nodes, 0)
			closing = append(closing, c.Counter)
		}
	}
	if pivot == nil {
		return q.leavesOpen(nodes, closing)
	}
	if !settled(pivot) || len(pivot.Topology.Values) > mostDomainsArgued {
		return false
	}
	for open := range q.openUnder(pivot) {
		if !q.leavesOpen(open.Keep(nodes), closing) {
			return false
		}
	}
	return true
}

// sureNodes returns a new set of the nodes on which a DaemonSet's pod is sure to
// run. A rival that is a DaemonSet stands for its pods on the same node.
func (q *query) sureNodes() cluster.NodeSet {
	t := q.plan.Template
	excludes := func(podSet schedule.PodSet) bool {
		return q.clashesWith(podSet) ||
			slices.ContainsFunc(q.repellers, func(c *schedule.Counter) bool { return counts(c, podSet) })
	}
	excludesItself := func(c *schedule.Counter) bool { return !c.Topology.PerNode() && c.Counts(t) }
	if len(q.plan.Claims)+len(q.spreads)+len(q.anchors)+len(q.stocks) > 0 ||
		slices.ContainsFunc(q.rivals, excludes) || slices.ContainsFunc(q.repellers, excludesItself) {
		return q.View.NoNodes()
	}
	nodes := q.open(t.Allowed())
	return q.Spacious(nodes, q.Usage.Demand(q.plan), q.rivals, q.Load.Onto(nodes))
}

// Separated reports whether the scheduler never puts two of a set's pods in one domain of a topology.
// No other filter can undo an exclusion, so it need not understand them.
func Separated(podSet schedule.PodSet, topology *cluster.Topology) bool {
	var argued []*schedule.Template
	for _, plan := range podSet.Plans {
		if slices.Contains(argued, plan.Template) {
			continue
		}
		argued = append(argued, plan.Template)
		b, _ := boundsOf(plan)
		separating := slices.DeleteFunc(b.repellers, func(c *schedule.Counter) bool {
			return !plan.Template.Eligible().Within(c.Topology.Labelled) || c.Topology != topology && !topology.PerNode()
		})
		for _, other := range podSet.Plans {
			if !slices.ContainsFunc(separating, func(c *schedule.Counter) bool { return c.Counts(other.Template) }) {
				return false
			}
		}
	}
	return true
}
