package prove

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/schedule"
)

// demand is one pod's question for room: what it wants, and all that competes with it.
type demand struct {
	view *cluster.View
	// dimensions are those that the pod wants any of. Every vector goes by their order.
	dimensions []*schedule.Dimension
	want       vector
	nodes      cluster.NodeSet
	// lifted, if it is set, gives what a node has once the state's own pods are off it.
	lifted func(cluster.NodeID, *schedule.Dimension) int64
	load   *Load

	// everywhere is taken from every node.
	everywhere vector
	supplies   []supply
}

func newDemand(view *cluster.View, dimensions []*schedule.Dimension, want vector, nodes cluster.NodeSet) *demand {
	q := &demand{view: view, nodes: nodes}
	for i, d := range dimensions {
		if want[i] > 0 {
			q.dimensions, q.want = append(q.dimensions, d), append(q.want, want[i])
		}
	}
	q.everywhere = make(vector, len(q.want))
	return q
}

func (q *demand) add(pods int64, each, total vector, daemon bool) {
	if daemon {
		for d := range total {
			q.everywhere[d] += total[d]
		}
		return
	}
	// The exact search takes steps for each size.
	if len(q.supplies) <= mostPodsSearched {
		for i := range q.supplies {
			if s := &q.supplies[i]; slices.Equal(s.each, each) {
				s.pods += pods
				for d := range total {
					s.total[d] = min(s.total[d]+total[d], cluster.Unlimited)
				}
				return
			}
		}
	}
	q.supplies = append(q.supplies, supply{pods, each, total})
}

// under adds the groups of a load, which may be nil, and returns q.
func (q *demand) under(load *Load) *demand {
	if q.load = load; load == nil {
		return q
	}
	if load.inTransit {
		q.nodes = q.nodes.Without(load.Preemptions.Unlimited)
	}
	q.addGroups(load.Groups)
	return q
}

func (q *demand) addGroups(groups []Group) {
	for i := range groups {
		if each, total, ok := q.load.amounts(&groups[i], q.dimensions, q.nodes); ok {
			q.add(groups[i].Pods, each, total, groups[i].Daemon)
		}
	}
}

// addVictims gives the cover its losses, if preemptions bear on the nodes.
// Whether a volume frees a slot of the same driver is not known, so none is taken to.
func (q *demand) addVictims(c *cover) {
	if q.load == nil || q.load.Preemptions == nil {
		return
	}
	groups, from := q.load.Preemptions.Victims.Groups, q.view.NoNodes()
	l := &c.spare
	l.Preemptions, l.sizes, l.inTransit = q.load.Preemptions, zeroed(l.sizes, len(groups)), q.load.inTransit
	for i := range groups {
		each, total, ok := q.load.amounts(&groups[i], q.dimensions, q.nodes)
		if !ok {
			continue
		}
		freed := make(vector, len(each))
		for d, dimension := range q.dimensions {
			if !l.inTransit {
				freed[d] = min(groups[i].Freed.Of(dimension.Resource), each[d])
			}
			c.total[d] = min(c.total[d]+total[d], cluster.Unlimited)
		}
		l.sizes[i] = victimSize{each, freed}
		from.Join(groups[i].From)
	}
	comes := !from.Empty()
	if l.inTransit {
		from.Join(q.nodes)
	}
	if l.times = l.timesOn(from); l.times > 0 || comes {
		c.losses, l.donors = l, from.Drop(q.nodes).Drop(q.load.Spared).AppendTo(q.nodes.AppendTo(l.donors[:0]))
	}
}

// capacity gives what a node has for the pod and its competitors.
func (q *demand) capacity() func(n cluster.NodeID, d int) int64 {
	var held []cluster.Resources
	if q.load != nil && q.load.floor != nil {
		held = q.view.HeldBelow(*q.load.floor)
	}
	// A state's own columns may have a floor in them.
	columns := make([][]int64, len(q.dimensions))
	for d, dimension := range q.dimensions {
		if columns[d] = dimension.Free; dimension.Resource != "" {
			columns[d] = q.view.Free(dimension.Resource)
		}
	}
	return func(n cluster.NodeID, d int) int64 {
		dimension, free := q.dimensions[d], columns[d][n]
		if q.lifted != nil {
			free = q.lifted(n, dimension)
		}
		if held != nil {
			free += held[n].Of(dimension.Resource)
		}
		return free - q.everywhere[d]
	}
}

// outnumbers reports whether so many nodes have room now. Each pod closes one at most.
func (q *demand) outnumbers(capacity func(cluster.NodeID, int) int64, wanted int) bool {
	if q.nodes.Len() < wanted {
		return false
	}
	for n := range q.nodes.All() {
		roomy := true
		for d := 0; d < len(q.want) && roomy; d++ {
			roomy = capacity(n, d) >= q.want[d]
		}
		if roomy {
			wanted--
		}
		if wanted <= 0 {
			return true
		}
	}
	return false
}

// keepsSlots reports whether a dimension is of attach slots, and a node cannot run out of them.
func (q *demand) keepsSlots(n cluster.NodeID, d int) bool {
	left := q.load.Preemptions.Victims.SlotsLeft
	return q.dimensions[d].Resource == "" && left != nil && left[n] >= q.want[d]
}

// leaves reports whether at least enough of the nodes keep room for the pod, wherever the others go.
func (q *demand) leaves(enough int) bool {
	if len(q.want) == 0 {
		return q.nodes.Len() >= enough
	}
	c := newCover(len(q.want))
	defer covers.Put(c)
	q.addVictims(c)
	hasVictims := c.losses != nil
	var pods int64
	for _, s := range q.supplies {
		pods += s.pods
		for d, amount := range s.total {
			c.total[d] = min(c.total[d]+amount, cluster.Unlimited)
		}
	}
	c.supplies = q.supplies
	capacity, slack, safe := q.capacity(), make(vector, len(q.want)), -c.losses.closedAnyhow()
	if !hasVictims && q.outnumbers(capacity, enough+int(pods)) {
		return true
	}
	for n := range q.nodes.All() {
		closable := false
		for d := range slack {
			if slack[d] = capacity(n, d) - q.want[d] + 1; hasVictims && q.keepsSlots(n, d) {
				slack[d] = cluster.Unlimited + 1
			}
			closable = closable || slack[d] <= c.total[d]
		}
		switch {
		case hasVictims:
			c.slacks = append(c.slacks, slack...)
			if !closable {
				safe++
			}
		case !closable:
			safe++
		case slices.Min(slack) > 0:
			c.slacks = append(c.slacks, slack...)
		}
		if safe >= enough {
			return true
		}
	}
	if !hasVictims {
		return c.leaves(enough - safe)
	}
	return c.leaves(enough)
}

// Leaves reports whether at least enough of the nodes have room for a pod with these
// requests and this many volumes, at any moment, whatever the load does.
func (l *Load) Leaves(view *cluster.View, nodes cluster.NodeSet, pod Group, enough int) bool {
	if nodes.Len() < enough {
		return false
	}
	l = l.InTransit().Onto(nodes)
	var dimensions []*schedule.Dimension
	var want vector
	for _, amount := range pod.Each {
		dimensions = append(dimensions, &schedule.Dimension{Resource: amount.Name})
		want = append(want, amount.Value)
	}
	if pod.Volumes > 0 {
		dimensions, want = append(dimensions, &schedule.Dimension{Free: view.FewestFreeSlots()}), append(want, pod.Volumes)
	}
	return newDemand(view, dimensions, want, nodes).leavesUnder(l, enough)
}
