package search

import (
	"slices"

	"github.com/berth/berth/internal/kube/control"
)

// A pod keeps the priority that it was made with. Once its class is raised, or a default class is added,
// it can still be preempted, and its replacement no longer can.

// promotedTo lists the workloads with a pod below a priority whose replacement is not.
func (e *Explorer) promotedTo(priority int32) []*control.Workload {
	if e.large() {
		return nil
	}
	return e.promoted.Get(priority, func() []*control.Workload {
		var found workloadSet
		reaches := map[string]bool{}
		for n := range e.view.NodesBelow(priority).All() {
			for _, pod := range e.view.Nodes[n].Pods {
				name := pod.Spec.PriorityClassName
				if _, known := reaches[name]; !known {
					class, _ := e.view.PriorityNamed(name)
					reaches[name] = class.Value >= priority
				}
				if reaches[name] && e.view.Yields(pod, priority) && (pod.Displaced() || pod.Stays()) {
					found.add(e.Catalog.Of(pod))
				}
			}
		}
		return found.sorted()
	})
}

// victimsStayBelow reports whether the outsiders below a priority get replacements that are below it too.
func (p *play) victimsStayBelow(priority int32) bool {
	return !slices.ContainsFunc(p.promotedTo(priority), func(w *control.Workload) bool { return !p.takesPart(w) })
}

// promotedVictims lists the workloads that a rollout or a restart may preempt, and then lose its room to.
func (p *play) promotedVictims() []*control.Workload {
	if !p.ownPhase() {
		return nil
	}
	own := p.groupOf(p.Workload)
	promoted := p.promotedTo(own.Priority)
	if len(promoted) == 0 || !p.subjectMayPreempt() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(promoted), func(w *control.Workload) bool { return !p.nodesOf(w).Meets(own.On) })
}
