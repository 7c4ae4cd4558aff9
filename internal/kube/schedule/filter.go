package schedule

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
)

// Feasible returns a new set of the nodes that pass every filter for a pending pod.
func (s *State) Feasible(p *Pod) cluster.NodeSet { return s.FeasibleInto(p, new(cluster.NodeSet)) }

// FeasibleInto is Feasible with a set to reuse, which may be zero.
func (s *State) FeasibleInto(p *Pod, into *cluster.NodeSet) cluster.NodeSet {
	nodes := p.passing(Room, p.passing(Pods, p.reachable(into)))
	// fitsBesideNominees reorders the nominees.
	for _, nominee := range slices.Clone(s.nominees) {
		if n := nominee.Nominated; nodes.Has(n) && !s.fitsBesideNominees(p, n) {
			nodes.Remove(n)
		}
	}
	return nodes
}

// Fits is Feasible for one node.
func (s *State) Fits(p *Pod, n cluster.NodeID) bool {
	return s.passes(p, n) && s.fitsBesideNominees(p, n)
}

func (s *State) passes(p *Pod, n cluster.NodeID) bool {
	if !p.Template.allowed.Has(n) || p.Pin != cluster.NoNode && p.Pin != n {
		return false
	}
	for filter := range p.Filters() {
		if !filter.passes(s.View, p, n) {
			return false
		}
	}
	return true
}

func (f *Filter) passes(view *cluster.View, p *Pod, n cluster.NodeID) bool {
	if f.Passes != nil {
		return f.Passes(p, n)
	}
	node := view.NodesOf(n)
	f.Keep(p, node)
	return !node.Empty()
}

// PassingRules returns a new set of the nodes that would take the pod if they had room.
func (s *State) PassingRules(p *Pod) cluster.NodeSet {
	return p.passing(Pods, p.reachable(new(cluster.NodeSet)))
}

// reachable applies the rules that no other pod bears on.
func (p *Pod) reachable(into *cluster.NodeSet) cluster.NodeSet {
	nodes := p.Template.allowed.CopyTo(into)
	if p.Pin != cluster.NoNode {
		pinned := nodes.Has(p.Pin)
		if nodes.Clear(); pinned {
			nodes.Add(p.Pin)
		}
	}
	return p.passing(Claims, nodes)
}

// passing narrows nodes by the filters of one stage.
func (p *Pod) passing(stage Stage, nodes cluster.NodeSet) cluster.NodeSet {
	for _, filter := range p.Template.filters[stage] {
		if !filter.ByClaims || len(p.Claims) > 0 {
			filter.Keep(p, nodes)
		}
	}
	return nodes
}

// fitsBesideNominees keeps the room that pods of no lower priority have
// preempted for: their node must also pass with them on it.
func (s *State) fitsBesideNominees(p *Pod, n cluster.NodeID) bool {
	var ahead []*Pod
	for _, other := range s.nominees {
		if other != p && other.Nominated == n && other.Template.Priority >= p.Template.Priority {
			ahead = append(ahead, other)
		}
	}
	if len(ahead) == 0 {
		return true
	}
	defer s.Rollback(s.Mark())
	for _, other := range ahead {
		s.Set(other, On(n, Bound))
	}
	return s.passes(p, n)
}
