package search

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/kube/control"
)

// A pod keeps the priority that it was made with. Once its class is raised, or a default class is added,
// it can still be preempted, and its replacement no longer can.

// promotion is a running pod whose replacement gets a higher priority.
type promotion struct {
	pod *cluster.Pod
	to  int32
}

// promotions are those of a whole cluster. Most have none.
type promotions struct {
	all []promotion
	// bySort gives the highest for each sort of pod.
	bySort map[cluster.Digest]int32
}

func (e *Explorer) findPromotions() promotions {
	question := cluster.NamespaceQuestion[[]promotion]{
		Identity: cluster.Digest(0).Text("promotions"),
		Answer:   func(namespace string) ([]promotion, bool) { return e.promotionsIn(namespace), true },
	}
	found := promotions{all: slices.Concat(question.In(e.view)...), bySort: map[cluster.Digest]int32{}}
	for _, p := range found.all {
		if highest, known := found.bySort[p.pod.Sort()]; !known || p.to > highest {
			found.bySort[p.pod.Sort()] = p.to
		}
	}
	return found
}

func (e *Explorer) promotionsIn(namespace string) (found []promotion) {
	var like *cluster.Pod
	var next int32
	for _, pod := range e.view.PodsIn(namespace) {
		if !pod.Displaced() && !pod.Stays() {
			continue
		}
		if like == nil || pod.Family() != like.Family() || !pod.SharesClass(like) {
			like, next = pod, e.priorityToday(pod)
		}
		if next > e.view.PriorityOf(pod) && pod.Node() != cluster.NoNode {
			found = append(found, promotion{pod, next})
		}
	}
	return found
}

// priorityToday bounds what admission would give a pod now. Its class may be an earlier default, or a webhook's choice.
func (e *Explorer) priorityToday(pod *cluster.Pod) int32 {
	own, _ := e.view.PriorityNamed(pod.Spec.PriorityClassName)
	if owner := e.view.Existing(pod.Controller); owner != nil {
		if workload, ok := kinds.Read(owner.Value); ok && workload.Spec.PriorityClassName != pod.Spec.PriorityClassName {
			stated, _ := e.view.PriorityNamed(workload.Spec.PriorityClassName)
			return max(own.Value, stated.Value)
		}
	}
	return own.Value
}

// nextPriorityOf bounds the priority of a running pod's replacement. It is the same for all pods of a sort.
func (e *Explorer) nextPriorityOf(pod *cluster.Pod) int32 {
	if to, promoted := e.promotions().bySort[pod.Sort()]; promoted {
		return to
	}
	return e.view.PriorityOf(pod)
}

// promotedTo lists the workloads with a pod below a priority whose replacement is not.
func (e *Explorer) promotedTo(priority int32) []*control.Workload {
	return e.promoted.Get(priority, func() []*control.Workload {
		var found workloadSet
		for _, p := range e.promotions().all {
			if p.to >= priority && e.view.Yields(p.pod, priority) {
				found.add(e.Catalog.Of(p.pod))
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
// It stops at more than can take part.
func (p *play) promotedVictims() []*control.Workload {
	if !p.ownPhase() {
		return nil
	}
	own := p.groupOf(p.Workload)
	promoted := p.promotedTo(own.Priority)
	if len(promoted) == 0 || !p.subjectMayPreempt() {
		return nil
	}
	return p.promotedNear.Get(own.On.Digest().Int(int(own.Priority)), func() (near []*control.Workload) {
		for i := 0; i < len(promoted) && len(near) <= mostActors; i++ {
			if p.nodesOf(promoted[i]).Meets(own.On) {
				near = append(near, promoted[i])
			}
		}
		return near
	})
}
