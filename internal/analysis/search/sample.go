package search

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/report"
)

// mostSamples is how many single histories are followed where the search ran out of its allowance.
const mostSamples = 32

// The first samples may take this many times the allowance, so that even a very
// large workload gets one history of each kind.
const (
	sampleOverrun    = 20
	leastSampleSteps = 10_000
)

// strategy picks one of a pod's feasible nodes.
type strategy func(s *search, nodes []cluster.NodeID) cluster.NodeID

// strategies are tried in turn: pods kept apart, packed onto few nodes, onto
// the first nodes (which starves the last zone), and at random.
var strategies = []strategy{
	func(s *search, nodes []cluster.NodeID) cluster.NodeID {
		start := s.random.IntN(len(nodes))
		if i := slices.IndexFunc(nodes[start:], func(n cluster.NodeID) bool { return len(s.sim.PodsOn(n)) == 0 }); i >= 0 {
			return nodes[start+i]
		}
		return slices.MinFunc(nodes, s.byPods)
	},
	func(s *search, nodes []cluster.NodeID) cluster.NodeID { return slices.MaxFunc(nodes, s.byPods) },
	func(_ *search, nodes []cluster.NodeID) cluster.NodeID { return nodes[0] },
	func(s *search, nodes []cluster.NodeID) cluster.NodeID { return nodes[s.random.IntN(len(nodes))] },
}

func (s *search) byPods(a, b cluster.NodeID) int {
	return cmp.Compare(len(s.sim.PodsOn(a)), len(s.sim.PodsOn(b)))
}

// sample follows single histories. The seeds are fixed, so the report is the same in every run.
func (s *search) sample() {
	start := s.work
	for i := 0; i < mostSamples && !s.decided() && s.ctx.Err() == nil; i++ {
		if s.limit = start + s.allowance/2; i < len(strategies) {
			s.limit = start + max(s.MaxStates*sampleOverrun, leastSampleSteps)
		}
		if s.cut = s.work > s.limit; s.cut {
			break
		}
		s.random = rand.New(rand.NewPCG(uint64(i), 0))
		pick := strategies[min(i%(2*len(strategies)), len(strategies)-1)]
		var nodes []cluster.NodeID
		s.pass(control.Policy{
			Sample: func(nodes []cluster.NodeID) cluster.NodeID { return nodes[s.random.IntN(len(nodes))] },
			Prompt: i < 2*len(strategies),
			Pick:   func(pending []*control.Pod) { s.order(pending, i%2 == 0) },
			Nodes: func(p *control.Pod, feasible cluster.NodeSet) []cluster.NodeID {
				if s.observe(p, feasible); feasible.Empty() {
					return nil
				}
				if s.sim.Scored {
					feasible = s.sim.Scorer.Best(p.Pod, feasible)
				}
				nodes = feasible.AppendTo(nodes[:0])
				s.work += len(nodes) / 256
				return []cluster.NodeID{pick(s, nodes)}
			},
		})
	}
	s.cut = true
}

// follow takes one history, which binds pods in the order and to the nodes of these steps as far as it can.
// Any other pod keeps off the closed nodes, if that set exists.
func (s *search) follow(steps []report.Step, closed cluster.NodeSet) {
	binds := map[string][]int{}
	for i, step := range steps {
		if step.Action == report.Bind {
			binds[step.Workload] = append(binds[step.Workload], i)
		}
	}
	next := func(p *control.Pod) int {
		left := binds[p.Actor.String()]
		left = left[min(s.sim.Log.Binds(p.Actor), len(left)):]
		if i := slices.IndexFunc(left, func(i int) bool { return steps[i].Pod == p.Name }); i >= 0 {
			return left[i]
		}
		if len(left) > 0 && p.Actor.Manager != control.StatefulSet {
			return left[len(left)-1]
		}
		return len(steps)
	}
	s.random, s.limit = rand.New(rand.NewPCG(0, 0)), s.work+DefaultMaxStates
	s.pass(control.Policy{
		Prompt: true,
		Sample: func(nodes []cluster.NodeID) cluster.NodeID { return nodes[0] },
		Pick: func(pending []*control.Pod) {
			slices.SortStableFunc(pending, func(a, b *control.Pod) int { return next(a) - next(b) })
		},
		Nodes: func(p *control.Pod, feasible cluster.NodeSet) []cluster.NodeID {
			if i := next(p); i < len(steps) && feasible.Has(s.view.NodeNamed(steps[i].Node)) {
				return []cluster.NodeID{s.view.NodeNamed(steps[i].Node)}
			}
			return feasible.Drop(closed).AppendTo(nil)[:min(feasible.Len(), 1)]
		},
	})
}

// order shuffles the pending pods. With focusLast, all others get their pick first.
func (s *search) order(pending []*control.Pod, focusLast bool) {
	s.random.Shuffle(len(pending), func(i, j int) { pending[i], pending[j] = pending[j], pending[i] })
	if focusLast {
		rank := map[bool]int{true: 1}
		slices.SortStableFunc(
			pending,
			func(a, b *control.Pod) int { return rank[a.Actor == s.sim.Subject] - rank[b.Actor == s.sim.Subject] },
		)
	}
}
