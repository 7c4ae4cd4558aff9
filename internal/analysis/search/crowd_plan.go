package search

import (
	"math"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/kube/schedule"
)

// plan says in which order the pods of one history are scheduled, and where to.
type plan struct {
	// scored sends each pod to a top-scoring node.
	scored bool
	// round varies the order of the other pods: the large ones first, the small ones first, and then at random.
	round int
	// The pods of these actors go before, and after, all others.
	first, last map[*control.Actor]bool
	// aim is nil, or the room that the other pods are to take.
	aim *aim
	// gather, in a deploy, sends the pods of first to the nodes whose loss displaces the most.
	gather bool
	// packedOnly gives the history up if no packing takes all of that room.
	packedOnly bool

	// above, if it is set, is a priority up to which pods do not get their turn, so that other plans can go on from there.
	above *int32

	// held lists the actors of last that have a pod waiting.
	held map[*control.Actor]bool
	// tight packs each node before the next is begun.
	tight bool
}

// The pods of a history go in these bands, and by size within one.
const (
	bandFirst = iota
	bandLoad
	// bandUseless holds the pods that cannot take the room that is aimed at, for now or for good.
	bandUseless
	bandLast
)

// queued is a pending pod with its place in the queue.
type queued struct {
	*control.Pod
	band int
	key  float64
	// index repeats the pod's, which is slow to reach.
	index int
}

func (c *crowd) rank(plan *plan, p *control.Pod) queued {
	q := queued{Pod: p, band: bandLoad, key: -c.sizeOf(p.Actor), index: p.Index}
	switch {
	case plan.first[p.Actor]:
		q.band = bandFirst
	// One pod that is held back shows the effect. Under the scores all are, to see whether none is left.
	case plan.last[p.Actor] && (plan.scored || !plan.held[p.Actor] || c.evicts()):
		q.band, plan.held[p.Actor] = bandLast, true
		return q
	// Its siblings go first, as their rules then leave it the fewest nodes.
	case plan.last[p.Actor] && !p.Plain():
		q.band = bandFirst
	case plan.aim != nil && p.Template.Priority < plan.aim.priority:
		q.band = bandUseless
	}
	switch plan.round % 6 {
	case 0:
	case 1:
		q.key = -q.key
	case 2, 4:
		q.key *= 0.5 + c.random.Float64()
	default:
		q.key = c.random.Float64()
	}
	// Pods that find free room preempt no one, so the highest go first where nobody is to be hurt.
	if plan.first != nil && plan.round%2 == 0 {
		q.key -= float64(p.Template.Priority)
	}
	return q
}

// sizeOf is the largest share of a node that an actor's pod takes.
func (c *crowd) sizeOf(a *control.Actor) float64 {
	size, known := c.sizes[a]
	if !known {
		group := c.groupOf(a.Workload)
		if n := group.On.First(); n != cluster.NoNode {
			for _, amount := range group.Each {
				if has := c.view.Nodes[n].Allocatable.Of(amount.Name); has > 0 && amount.Name != corev1.ResourcePods {
					size = max(size, float64(amount.Value)/float64(has))
				}
			}
		}
		c.sizes[a] = size
	}
	return size
}

// aim is the room that some pods need: so much on any of these nodes, not counting the pods that they outrank.
type aim struct {
	sim      *control.Simulation
	actors   []*control.Actor
	nodes    cluster.NodeSet
	priority int32
	// want and prices are by the state's dimensions. Prices make amounts of different dimensions comparable.
	// They are nil until the first pod of the load has its turn.
	want   []int64
	prices []float64
}

// aimAt takes the smallest of the actors' pods, since nodes that have no room for it have none for the others.
func (c *crowd) aimAt(actors []*control.Actor) *aim {
	a := &aim{sim: c.sim, actors: actors, nodes: c.view.NoNodes(), priority: math.MinInt32}
	for _, actor := range actors {
		plans := actor.PodSet().Plans
		if len(plans) == 0 {
			continue
		}
		demand := c.sim.Usage.Demand(plans...)
		if a.want == nil {
			a.want = demand
		}
		for d := range demand {
			a.want[d] = min(a.want[d], demand[d])
		}
		if t := plans[0].Template; t.Preempts() {
			a.priority = max(a.priority, t.Priority)
		}
		a.nodes.Join(c.nodesLeftTo(actor))
	}
	if a.want == nil {
		return nil
	}
	c.steps += len(actors) + a.nodes.Len()/16
	return a
}

// nodesLeftTo returns the nodes that would take the actor's next pod if they had room.
func (c *crowd) nodesLeftTo(a *control.Actor) cluster.NodeSet {
	for _, p := range a.Pods() {
		if p.Phase == schedule.Pending {
			return c.sim.PassingRules(p.Pod)
		}
	}
	for _, p := range a.Pods() {
		if p.Marked {
			defer c.sim.Rollback(c.sim.Mark())
			c.sim.Set(p.Pod, schedule.Waiting)
			return c.sim.PassingRules(p.Pod)
		}
	}
	return a.PodSet().Plans[0].Template.Allowed()
}

func (a *aim) slack(n cluster.NodeID, d *schedule.Dimension) int64 {
	return a.sim.Usage.RoomAt(n, d, a.priority) - a.want[d.Index] + 1
}

// cost is what it takes to close a node, before and after it gets a pod.
func (a *aim) cost(n cluster.NodeID, pod []int64) (before, after float64) {
	before, after = math.Inf(1), math.Inf(1)
	for _, d := range a.sim.Usage.Dimensions() {
		if a.want[d.Index] > 0 {
			slack, price := a.slack(n, d), a.prices[d.Index]
			before = min(before, float64(max(slack, 0))*price)
			after = min(after, float64(max(slack-pod[d.Index], 0))*price)
		}
	}
	return before, after
}

// Of more nodes than this, a pod looks at only some.
const mostNodesCompared = 96

// pick chooses among the nodes that take a pod. It reports false if none brings the aim any nearer.
func (c *crowd) pick(plan *plan, p *control.Pod, nodes []cluster.NodeID) (best cluster.NodeID, useful bool) {
	start := c.random.IntN(len(nodes))
	if plan.gather && plan.first[p.Actor] {
		return c.pickHeaviest(plan, nodes), true
	}
	a := plan.aim
	if a == nil || a.prices == nil || p.Template.Priority < a.priority {
		return c.pickGently(plan, p, nodes, start), true
	}
	size, bestProgress, bestRest, compared := c.sim.Usage.Demand(p.Plan), 0.0, 0.0, 0
	best = nodes[start]
	for i := 0; i < len(nodes) && compared < mostNodesCompared; i++ {
		n := nodes[(start+i)%len(nodes)]
		if !a.nodes.Has(n) {
			continue
		}
		before, after := a.cost(n, size)
		if before == 0 {
			continue
		}
		compared++
		// Of nodes on which nothing of the pod is wasted, one that it closes is the best.
		progress, rest := before-after, after
		if !plan.tight && after > 0 {
			rest = 1 / after
		}
		const alike = 1e-6
		if progress > bestProgress*(1+alike) || progress > 0 && progress >= bestProgress*(1-alike) && rest < bestRest {
			best, bestProgress, bestRest = n, progress, rest
		}
	}
	c.steps += compared / 32
	return best, bestProgress > 0
}

// pickHeaviest takes the first of the nodes, in an order by weight that varies a little from round to round.
func (c *crowd) pickHeaviest(plan *plan, nodes []cluster.NodeID) cluster.NodeID {
	best, most := nodes[0], int64(math.MinInt64)
	for _, n := range nodes {
		percent := 100 + rand.New(rand.NewPCG(uint64(plan.round), uint64(n))).Int64N(int64(plan.round)*5)
		if weight := percent * c.view.Nodes[n].Movable.Of(corev1.ResourceCPU); weight > most {
			best, most = n, weight
		}
	}
	return best
}

// pickGently leaves room for the pods to come: it takes the node that the pod fits best. Without
// favourites, and in some rounds, it takes any.
func (c *crowd) pickGently(plan *plan, p *control.Pod, nodes []cluster.NodeID, start int) cluster.NodeID {
	best, least := nodes[start], math.Inf(1)
	if plan.first == nil || plan.scored || !plan.tight {
		return best
	}
	size := c.sim.Usage.Demand(p.Plan)
	for i := range min(len(nodes), mostNodesCompared) {
		n, copies := nodes[(start+i)%len(nodes)], math.Inf(1)
		for _, d := range c.sim.Usage.Dimensions() {
			if size[d.Index] > 0 {
				// A favourite is safest where little is left to gain by preempting it.
				priority := int32(math.MinInt32)
				if plan.first[p.Actor] {
					priority = p.Template.Priority + 1
				}
				copies = min(copies, float64(c.sim.Usage.RoomAt(n, d, priority))/float64(size[d.Index]))
			}
		}
		if copies < least {
			best, least = n, copies
		}
	}
	return best
}
