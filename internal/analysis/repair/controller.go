package repair

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster/autoscale"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/report"
)

const doNotDisrupt = "karpenter.sh/do-not-disrupt"

// forControllerField takes a field of a workload that is outside its pod's spec.
func (s *situation) forControllerField(w *workload, field path) {
	switch {
	case field.under("spec", "strategy"):
		s.forStrategy(w)
	case field.under("spec", "updateStrategy", "rollingUpdate", "maxSurge"):
		s.edit(w.Object, costPace, func(d *draft) wording {
			d.set(field, asJSON(0))
			d.set(field.parent().to("maxUnavailable"), asJSON(1))
			return wording{"set maxSurge to 0 and maxUnavailable to 1", "each node is without the pod while it is replaced"}
		})
	case field.under("spec", "podManagementPolicy"):
		s.edit(w.Object, costLeeway, func(d *draft) wording {
			d.set(field, asJSON(appsv1.ParallelPodManagement))
			return wording{"set podManagementPolicy to Parallel", "the pods start and stop in any order"}
		})
	case len(field) > 0 && field.last() == doNotDisrupt:
		s.allowDisruption(w.Object, field, "Karpenter may evict the pods whenever it replaces or removes a node")
	}
}

func (s *situation) allowDisruption(o *manifest.Object, annotation path, givesUp string) {
	s.edit(o, costLastResort, func(d *draft) wording {
		keep := annotation.parent().parent()
		if o.InCluster() {
			// Of a cluster's annotations berth has only a few.
			keep = annotation.parent()
		}
		d.prune(annotation, keep)
		return wording{"drop the annotation " + doNotDisrupt, givesUp}
	})
}

// forStrategy lets an old pod stop before a new one runs.
func (s *situation) forStrategy(w *workload) {
	deployment, ok := w.Value.(*appsv1.Deployment)
	if !ok || deployment.Spec.Strategy.RollingUpdate == nil {
		return
	}
	strategy := path{"spec", "strategy"}
	rolling := strategy.to("rollingUpdate")
	switch w.Kind {
	case "DeploymentConfig":
		rolling = strategy.to("rollingParams")
	case "Rollout":
		if rolling = strategy.to("canary"); w.WrittenAt("spec.strategy.blueGreen") != "" {
			return
		}
	}
	allowed := max(kinds.Scaled(deployment.Spec.Strategy.RollingUpdate.MaxUnavailable, w.Replicas, false), 1)
	s.editBy(w.Object, costPace, 2, func(d *draft, strength int) wording {
		words := wording{
			"set maxUnavailable to 1",
			fmt.Sprintf("a rollout may leave only %d of %d pods running", w.Replicas-1, w.Replicas),
		}
		if w.Replicas <= 1 {
			words.givesUp = "no pod runs for a moment in each rollout"
		}
		if allowed > 1 {
			d.set(rolling.to("maxSurge"), asJSON(0))
			return wording{"set maxSurge to 0", "a new pod starts only when an old one has stopped"}
		}
		if d.set(rolling.to("maxUnavailable"), asJSON(1)); strength > 0 {
			d.set(rolling.to("maxSurge"), asJSON(0))
			words.summary += " and maxSurge to 0"
		}
		return words
	})
	// A DeploymentConfig's hooks would go with its rollingParams.
	if w.Kind == "Rollout" || w.WrittenAt("spec.strategy.rollingParams.pre") != "" ||
		w.WrittenAt("spec.strategy.rollingParams.post") != "" {
		return
	}
	price := costPlace
	// Two versions at once on one volume are seldom meant, even where they could run.
	if s.blames("", "accessModes") {
		price = costSlip
	}
	s.edit(w.Object, price, func(d *draft) wording {
		d.set(strategy.to("type"), asJSON(appsv1.RecreateDeploymentStrategyType))
		d.remove(rolling)
		return wording{
			"set the strategy to Recreate",
			"all old pods stop before a new one starts, so each rollout has downtime",
		}
	})
}

// changeReplicas never goes below one, and adds a pod only where a second copy can share nothing with the first.
func (s *situation) changeReplicas(w *workload) {
	switch {
	case w.selector() == nil:
	case s.Effect == report.Blocked && w.Kind != "StatefulSet" && len(s.claimsOf(w)) == 0 &&
		s.blames("PodDisruptionBudget", "minAvailable"):
		price := costLeeway + 1
		// With one replica, a budget that allows an eviction protects nothing.
		if w.Replicas == 1 {
			price = costPace
		}
		s.raiseReplicas(w, price, w.Replicas+1, "one more pod")
	// A single pod has no outage, and survives nothing either.
	case takesDown(*s.goal.Finding):
	case s.scenario == report.Deploy || s.blames("", "accessModes"):
		price := costReplicas
		// A member that holds data is worth more than a node or a disk, where one can be added.
		if w.Kind == "StatefulSet" && !s.site.isShape() {
			price = costGrowth + 1
		}
		o, field := w.Object, path{"spec", "replicas"}
		if w.fewest() == w.Replicas {
			o, field = w.floor()
		}
		s.editBy(o, price, w.Replicas-s.fewestReplicas(w.Replicas), func(d *draft, strength int) wording {
			left := w.Replicas - 1 - strength
			d.set(field, asJSON(left))
			words := wording{
				fmt.Sprintf("lower %s to %d", field.last(), left),
				fmt.Sprintf("%d of %d pods", w.Replicas-left, w.Replicas),
			}
			if left == 1 {
				words.givesUp += ", and with that all redundancy"
			} else if w.Kind == "StatefulSet" {
				words.givesUp += ", which may change the quorum"
			}
			return words
		})
	}
}

// floor gives the field below which the replicas do not fall. An autoscaler would undo an edit to the workload's own.
func (w *workload) floor() (*manifest.Object, path) {
	if w.autoscaler == nil {
		return w.Object, manifest.Steps(w.ReplicasField)
	}
	bounds, _ := autoscale.BoundsOf(w.autoscaler)
	return w.autoscaler, manifest.Steps(bounds.MinField)
}

// raiseReplicas takes the words for the pods that it adds.
func (s *situation) raiseReplicas(w *workload, price cost, replicas int, more string) {
	o, field := w.floor()
	if bounds, ok := autoscale.BoundsOf(o); ok && replicas > int(bounds.Max) {
		return
	}
	s.edit(o, price, func(d *draft) wording {
		d.set(field, asJSON(replicas))
		return wording{
			fmt.Sprintf("raise %s to %d", field.last(), replicas),
			"room for " + more + ", which the application must be able to run beside the others",
		}
	})
}

// letDaemonPreempt helps a pod that has only its own node to go to.
func (s *situation) letDaemonPreempt(w *workload) {
	if !w.Controller.PerNode() || w.Spec.PriorityClassName != "" || !s.blames("Node", "allocatable") {
		return
	}
	s.edit(w.Object, costLastResort, func(d *draft) wording {
		d.set(w.spec.to("priorityClassName"), asJSON("system-node-critical"))
		return wording{
			"set priorityClassName to system-node-critical",
			"the pod preempts others on a full node, and outranks all that is not critical",
		}
	})
}

// revisionLabel is the label that tells a workload's old pods from its new ones, where both run at once.
func (w *workload) revisionLabel() string {
	switch w.Kind {
	case "Deployment", "Rollout":
		return kinds.Named(w.Kind).HashLabel
	}
	return ""
}

// claimsOf returns the claims that one pod needs. That of a claim which does not exist has only its name.
func (s *situation) claimsOf(w *workload) []corev1.PersistentVolumeClaim {
	claims := append([]corev1.PersistentVolumeClaim{}, w.Claims...)
	for _, volume := range w.Spec.Volumes {
		if source := volume.PersistentVolumeClaim; source != nil {
			claim := valueOf[*corev1.PersistentVolumeClaim](s.trial, "PersistentVolumeClaim", w.Namespace, source.ClaimName)
			if claim == nil {
				claim = &corev1.PersistentVolumeClaim{}
				claim.Name = source.ClaimName
			}
			claims = append(claims, *claim)
		} else if volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil {
			claims = append(claims, corev1.PersistentVolumeClaim{Spec: volume.Ephemeral.VolumeClaimTemplate.Spec})
		}
	}
	return claims
}
