package schedule

import (
	"math"
	"slices"

	"github.com/berth/berth/internal/cluster"
)

// Party is the pods of one workload of the scene.
type Party struct {
	Plans []Plan
	// Peak is the most of them that are on nodes at once.
	Peak int
	// PerNode is the most on one node for a DaemonSet, and 0 for any other workload.
	PerNode int
}

// Load is pods outside the scene that look for nodes at the same time. All
// that they can do to the scene's pods is take their room.
type Load struct {
	// Identity is equal for equal loads on one cluster.
	Identity cluster.Digest
	Groups   []Group
	// Spared, if it exists, holds nodes that the load never goes to.
	Spared cluster.NodeSet
}

// Group is some of the pods of a Load.
type Group struct {
	Pods int64
	// Each bounds what one pod asks for, and Volumes how many it brings.
	Each    cluster.Resources
	Volumes int64
	// Total, if it is not nil, bounds what they ask for together.
	Total cluster.Resources
	// On, if it exists, holds the only nodes that they may take.
	On cluster.NodeSet
	// Daemon is true if every node gets Pods of them.
	Daemon bool
}

// vector holds an amount for each dimension of a scene.
type vector []int64

// crowd is a Group or a Party in the scene's dimensions.
type crowd struct {
	pods        int64
	each, total vector
}

func times(amount, count int64) int64 {
	if count > 0 && amount > cluster.Unlimited/count {
		return cluster.Unlimited
	}
	return amount * count
}

// demand is the most that any of the plans takes of each dimension.
func (s *Scene) demand(plans ...Plan) vector {
	most := make(vector, len(s.dimensions))
	slots := make(vector, len(s.dimensions))
	for _, plan := range plans {
		for _, need := range plan.Template.needs {
			most[need.index] = max(most[need.index], need.amount)
		}
		clear(slots)
		for _, c := range plan.Claims {
			for _, d := range s.dimensions {
				if c.slot().dimension == d || c.Volume == nil && slices.ContainsFunc(c.candidates, func(v *Volume) bool { return v.slot.dimension == d }) {
					slots[d.index]++
					most[d.index] = max(most[d.index], slots[d.index])
				}
			}
		}
	}
	return most
}

// pressure is all that competes with a pod for room.
type pressure struct {
	// everywhere is taken from every node.
	everywhere vector
	crowds     []crowd
}

func (s *Scene) newPressure() *pressure {
	return &pressure{everywhere: make(vector, len(s.dimensions))}
}

func (p *pressure) add(pods int64, each, total vector, daemon bool) {
	for d := range each {
		if daemon {
			p.everywhere[d] += times(each[d], pods)
		} else {
			total[d] = min(total[d], times(each[d], pods))
		}
	}
	if !daemon && pods > 0 {
		p.crowds = append(p.crowds, crowd{pods, each, total})
	}
}

func (s *Scene) unlimited() vector {
	return slices.Repeat(vector{cluster.Unlimited}, len(s.dimensions))
}

func (s *Scene) addParty(p *pressure, party Party) {
	if party.PerNode > 0 {
		p.add(int64(party.PerNode), s.demand(party.Plans...), nil, true)
	} else {
		p.add(int64(party.Peak), s.demand(party.Plans...), s.unlimited(), false)
	}
}

// addLoad adds the groups that can reach some of the nodes.
func (s *Scene) addLoad(p *pressure, load *Load, nodes cluster.NodeSet) {
	if load == nil || load.Spared.Exists() && nodes.Within(load.Spared) {
		return
	}
	for _, group := range load.Groups {
		if group.On.Exists() && !group.On.Meets(nodes) {
			continue
		}
		each, total := make(vector, len(s.dimensions)), s.unlimited()
		for _, d := range s.dimensions {
			if d.resource == "" {
				each[d.index] = group.Volumes
			} else if each[d.index] = group.Each.Of(d.resource); group.Total != nil {
				total[d.index] = group.Total.Of(d.resource)
			}
		}
		p.add(group.Pods, each, total, group.Daemon)
	}
}

// totals returns what all the crowds take together, the most that one of their pods takes, and their pods.
func (p *pressure) totals() (total, largest vector, pods int64) {
	total, largest = make(vector, len(p.everywhere)), make(vector, len(p.everywhere))
	for _, c := range p.crowds {
		pods += c.pods
		for d := range total {
			total[d], largest[d] = min(total[d]+c.total[d], cluster.Unlimited), max(largest[d], c.each[d])
		}
	}
	return total, largest, pods
}

// keepers returns a lower bound on how many of the nodes still have room for
// a pod, wherever the pressure goes. It stops counting at enough.
//
// To close a node, the crowds must take more than its slack in some dimension.
// That has a price in pods, and another in a weighted sum of resources; neither
// can be paid for more nodes than the crowds' budget covers.
func (s *Scene) keepers(nodes cluster.NodeSet, want vector, p *pressure, enough int, capacity func(cluster.NodeID, *dimension) int64) int {
	total, largest, pods := p.totals()
	dimensions := len(want)
	var slacks vector
	safe, weights := 0, make([]float64, dimensions)
	for n := range nodes.All() {
		start, fits, closable := len(slacks), true, false
		for _, d := range s.dimensions {
			// The slack is what it takes to close the node, and 0 where the crowds cannot.
			slack := capacity(n, d) - p.everywhere[d.index] - want[d.index] + 1
			fits = fits && (slack > 0 || want[d.index] == 0)
			if want[d.index] == 0 || slack > total[d.index] {
				slack = 0
			}
			slacks, closable = append(slacks, slack), closable || slack > 0
		}
		if !fits || !closable {
			slacks = slacks[:start]
		}
		if fits && !closable {
			safe++
		}
		// Each of the crowds' pods closes one node at most.
		if sure := safe + max(len(slacks)/max(dimensions, 1)-int(pods), 0); sure >= enough {
			return sure
		}
	}
	for i, slack := range slacks {
		weights[i%dimensions] += float64(slack)
	}
	var inPods, inWeight []float64
	for node := range slices.Chunk(slacks, max(dimensions, 1)) {
		byPods, byWeight := math.Inf(1), math.Inf(1)
		for d, slack := range node {
			if slack > 0 {
				byPods = min(byPods, float64((slack+largest[d]-1)/largest[d]))
				byWeight = min(byWeight, float64(slack)/weights[d])
			}
		}
		inPods, inWeight = append(inPods, byPods), append(inWeight, byWeight)
	}
	return safe + max(unaffordable(inPods, float64(pods)), unaffordable(inWeight, p.weighed(weights)))
}

// weighed is the crowds' budget when each dimension is worth 1/weights of it.
func (p *pressure) weighed(weights []float64) float64 {
	var budget float64
	for _, c := range p.crowds {
		var dominant, summed float64
		for d, weight := range weights {
			if weight > 0 {
				dominant = max(dominant, float64(c.each[d])/weight)
				summed += float64(c.total[d]) / weight
			}
		}
		budget += min(dominant*float64(c.pods), summed)
	}
	// The margin is for rounding.
	return budget * (1 + 1e-9)
}

// unaffordable counts the prices that are left when the cheapest are paid first.
func unaffordable(prices []float64, budget float64) int {
	slices.Sort(prices)
	for i, price := range prices {
		if budget -= price; budget < 0 {
			return len(prices) - i
		}
	}
	return 0
}

// Below this many nodes, a bound is cheaper to work out than to remember.
const manyNodes = 128

// keeps reports whether at least enough of the nodes have room for a pod, whatever the parties and the load do.
func (s *Scene) keeps(nodes cluster.NodeSet, want vector, parties []Party, load *Load, enough int) bool {
	size := nodes.Len()
	if size < enough {
		return false
	}
	rivals := 0
	p := s.newPressure()
	for _, party := range parties {
		if party.PerNode > 0 {
			s.addParty(p, party)
		} else {
			rivals += party.Peak
		}
	}
	// Many workloads ask this about the same nodes, pod size and load. The shared
	// answer leaves the lifted pods in place, which can only lower it.
	if load != nil && size >= manyNodes {
		key := nodes.Digest().And(load.Identity)
		for _, d := range s.dimensions {
			key = key.Text(string(d.resource)).Text(d.driver).With(uint64(want[d.index])).With(uint64(p.everywhere[d.index]))
		}
		if s.View.CachedCount(key, func() int {
			alone := &pressure{everywhere: slices.Clone(p.everywhere)}
			s.addLoad(alone, load, nodes)
			return s.keepers(nodes, want, alone, size, func(n cluster.NodeID, d *dimension) int64 { return d.free[n] })
		})-rivals >= enough {
			return true
		}
		if rivals < size/16 {
			return false
		}
	}
	s.addLoad(p, load, nodes)
	for _, party := range parties {
		if party.PerNode == 0 {
			s.addParty(p, party)
		}
	}
	return s.keepers(nodes, want, p, enough, s.capacity) >= enough
}

// spacious returns a new set of the nodes that have room for the pod even if all the pressure goes to them.
func (s *Scene) spacious(nodes cluster.NodeSet, want vector, p *pressure) cluster.NodeSet {
	total, _, _ := p.totals()
	kept := nodes.Clone()
	for n := range nodes.All() {
		for _, d := range s.dimensions {
			if want[d.index] > 0 && s.capacity(n, d) < want[d.index]+total[d.index]+p.everywhere[d.index] {
				kept.Remove(n)
				break
			}
		}
	}
	return kept
}
