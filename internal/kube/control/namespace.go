package control

import (
	"slices"

	"github.com/berth/berth/internal/kube/schedule"
)

// namespace holds what a simulation has of one namespace. Budgets, quotas and claims tie
// workloads together only within one, so a step costs little however many others there are.
type namespace struct {
	name         string
	actors       []*Actor
	podTemplates []*podTemplate
	quotas       []*quota
	// deviceObjects is empty unless a quota counts them.
	deviceObjects []*deviceObject
	// coupled is true if one actor's step can let another create or start a pod.
	coupled bool
}

func (ns *namespace) findCoupling() {
	ns.coupled = len(ns.quotas) > 0
	for _, a := range ns.actors {
		for _, plan := range a.podSet.Plans {
			ns.coupled = ns.coupled || slices.ContainsFunc(plan.Claims, func(c *schedule.Claim) bool { return c.Shared })
		}
	}
}

// Touched lists the actors that may have something new to do after a move, scheduling and evictions aside.
func (sim *Simulation) Touched(m *Move) []*Actor {
	var touched []*Actor
	add := func(a *Actor) {
		switch {
		case slices.Contains(touched, a):
		case a.namespace.coupled:
			touched = append(touched, a.namespace.actors...)
		default:
			touched = append(touched, a)
		}
	}
	if m.actor != nil {
		add(m.actor)
	}
	if m.creation != nil {
		add(m.creation.actor)
	}
	if m.pod != nil {
		add(m.pod.Actor)
	}
	for _, p := range m.pods {
		add(p.Actor)
	}
	if touched == nil {
		return sim.Actors
	}
	return touched
}
