package search

import (
	"runtime"
	"slices"
	"sync"

	"github.com/berth/berth/internal/kube/control"
)

// A workload's scenarios are asked one after another, and several can be counted on the same simulation.

// idleSimulations are those that proofs have used for one workload.
type idleSimulations struct {
	subject *control.Workload
	list    []*control.Simulation
}

// idleShelf holds them for the workloads that were asked last. With a sync.Pool,
// each explorer would outlive the next collection, and its whole cluster with it.
type idleShelf struct {
	mu   sync.Mutex
	list []*idleSimulations
}

func (s *idleShelf) take(subject *control.Workload) *idleSimulations {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, idle := range s.list {
		if idle.subject == subject {
			s.list = slices.Delete(s.list, i, i+1)
			return idle
		}
	}
	return &idleSimulations{subject: subject}
}

func (s *idleShelf) put(idle *idleSimulations) {
	most := 2 * runtime.NumCPU()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.list = append(s.list, idle)
	s.list = slices.Delete(s.list, 0, max(len(s.list)-most, 0))
}

// withUnstarted returns a simulation for proofs only, and a way to give it back. Whether it is new changes nothing.
func (p *play) withUnstarted() (sim *control.Simulation, release func()) {
	idle, options := p.idle.take(p.Workload), p.options(nil, false)
	// A proof may have added to the guesses.
	suits := func(sim *control.Simulation) bool { return sim.CompiledAs(options) && len(sim.Unmodelled()) == 0 }
	if i := slices.IndexFunc(idle.list, suits); i >= 0 {
		sim = idle.list[i]
		p.chargeSimulation()
	} else {
		sim = p.simulation(nil, false)
		idle.list = append(idle.list, sim)
	}
	return sim, func() { p.idle.put(idle) }
}
