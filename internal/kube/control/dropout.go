package control

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/schedule"
)

// A budget counts the replicas only of the controllers that have a pod. Between the end of a workload's last pod
// and the making of the next, one that it shares with others therefore misses no pod, and allows a further eviction.

// findDropouts marks the actors that a drain may leave with no pod in a budget.
func (b *budget) findDropouts() {
	if len(b.actors) < 2 || !b.needsScale() {
		return
	}
	full := b.censusAtFull()
	desired, _ := b.desired(full)
	for _, a := range b.actors {
		whole := !slices.ContainsFunc(a.Running, func(pod *cluster.Pod) bool { return !pod.Ready() }) &&
			a.alwaysMatches(b.selector)
		if a.Manager.Scales() && (!whole || a.Latest().Replicas <= max(full.pods, full.scale)-desired) {
			a.dropsOut = true
		}
	}
}

// createsLazily reports whether the making of an actor's pods is a move of its own now.
func (sim *Simulation) createsLazily(a *Actor) bool {
	return sim.lazyCreate || a.dropsOut && sim.draining == 1 && !sim.Scored
}

// outrunsController reports whether a budget over a pod lacks a workload whose next pod is about to be made.
// An eviction at that moment takes a race, so no scored history has one.
func (sim *Simulation) outrunsController(p *Pod) bool {
	return slices.ContainsFunc(p.podTemplate.budgets, func(b *budget) bool {
		counted := func(other *Pod) bool { return other.Phase != schedule.Gone && b.covers(other.podTemplate) }
		due := func(c creation) bool { return sim.admission.refusal(c) == "" }
		return b.needsScale() && slices.ContainsFunc(b.actors, func(a *Actor) bool {
			return a.dropsOut && a.released > 0 && !slices.ContainsFunc(a.Pods(), counted) &&
				slices.ContainsFunc(a.creations(), due)
		})
	})
}

// Raced reports whether some eviction so far has outrun a controller.
func (sim *Simulation) Raced() bool { return sim.raced == 1 }
