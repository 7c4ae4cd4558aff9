package search

import (
	"slices"

	"github.com/berth/berth/internal/kube/control"
)

// A workload's scenarios are asked one after another, and several can be counted on the same simulation.

// idleSimulations are those that proofs have used for one workload.
type idleSimulations struct {
	subject *control.Workload
	list    []*control.Simulation
}

// withUnstarted returns a simulation for proofs only, and a way to give it back. Whether it is new changes nothing.
func (p *play) withUnstarted() (sim *control.Simulation, release func()) {
	idle, _ := p.idle.Get().(*idleSimulations)
	if idle == nil || idle.subject != p.Workload {
		idle = &idleSimulations{subject: p.Workload}
	}
	options := p.options(nil, false)
	// A proof may have added to the guesses.
	suits := func(sim *control.Simulation) bool { return sim.CompiledAs(options) && len(sim.Unmodelled()) == 0 }
	if i := slices.IndexFunc(idle.list, suits); i >= 0 {
		sim = idle.list[i]
		p.chargeSimulation()
	} else {
		sim = p.simulation(nil, false)
		idle.list = append(idle.list, sim)
	}
	return sim, func() { p.idle.Put(idle) }
}
