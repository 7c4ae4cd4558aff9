package control

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/autoscale"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/schedule"
)

// Serves reports whether the pod is running and ready. One that is being evicted or deleted is not.
func (p *Pod) Serves() bool { return p.Phase == schedule.Ready }

// Stops reports whether the move tells some pod to terminate.
func (m *Move) Stops() bool {
	return m.kind == remove || m.kind == evict || m.kind == restart || m.kind == preempt
}

// Steady reports whether the actor's own controller has no pod left to delete.
func (a *Actor) Steady() bool {
	if a.released == 0 {
		return true
	}
	var active int32
	for _, p := range a.Pods() {
		if !p.Active() {
			continue
		}
		if active++; a.Manager != Custom && p.podTemplate.revision.Number != a.release().Revision.Number {
			return false
		}
	}
	return active <= a.replicas()
}

// Emptied reports whether a drain has ended: all pods that it is to evict are gone from their nodes.
func (sim *Simulation) Emptied() bool {
	cordoned := sim.Status().Cordoned
	return !slices.ContainsFunc(sim.Pods, func(p *schedule.Pod) bool {
		return p.Marked || p.Phase == schedule.Terminating && cordoned.Exists() && cordoned.Has(p.Node)
	})
}

// Guard is a PodDisruptionBudget over the pods of some workloads.
type Guard struct {
	Object   *manifest.Object
	Selector *cluster.Selector
	// Field is the one that holds its limit.
	Field string
	// Covers lists those of the workloads that it selects. Whole is true if it selects every pod of them all.
	Covers []*Workload
	Whole  bool
	// Keeps is how many healthy pods it wants, were it over those that it covers and no other.
	Keeps int
	// Scaled is true if that number is worked out from the replicas of the workloads that have a pod.
	Scaled bool
}

// Guards lists the budgets that select some pod of these workloads, which share a namespace.
func (c *Catalog) Guards(workloads ...*Workload) []Guard {
	var guards []Guard
	for _, rule := range c.budgetsIn(workloads[0].Namespace) {
		if !slices.ContainsFunc(workloads, func(w *Workload) bool { return w.Matches(rule.selector) }) {
			continue
		}
		b := budget{budgetRule: rule, strict: true}
		g := Guard{Object: rule.object, Selector: rule.selector, Field: "spec.minAvailable", Scaled: b.needsScale()}
		if rule.Spec.MaxUnavailable != nil {
			g.Field = "spec.maxUnavailable"
		}
		var full census
		g.Whole = true
		for _, w := range workloads {
			if g.Whole = g.Whole && w.alwaysMatches(rule.selector); w.Matches(rule.selector) {
				g.Covers, full.pods = append(g.Covers, w), full.pods+w.Latest().Replicas
				full.addController(w, w.Latest().Replicas)
			}
		}
		keeps, allowsAny := b.desired(full)
		if g.Keeps = int(keeps); !allowsAny {
			g.Keeps = int(full.pods)
		}
		guards = append(guards, g)
	}
	return guards
}

// UpgradeOverridesBudgets reports whether Karpenter may delete a pod that its budget will not let go.
func (c *Catalog) UpgradeOverridesBudgets() bool {
	for _, pool := range cluster.Each[*unstructured.Unstructured](c.View, "NodePool", "") {
		if autoscale.DisruptionOf(pool).HasDeadline {
			return true
		}
	}
	return false
}

// alwaysMatches reports whether a selector matches every pod that the workload has or will have.
func (w *Workload) alwaysMatches(selector *cluster.Selector) bool {
	return !slices.ContainsFunc(w.Revisions, func(r *Revision) bool { return !selector.Matches(r.Labels) }) &&
		!slices.ContainsFunc(w.Running, func(pod *cluster.Pod) bool { return !selector.Matches(pod.Labels) }) &&
		!selector.Mentions(appsv1.StatefulSetPodNameLabel) && !selector.Mentions(appsv1.PodIndexLabel)
}
