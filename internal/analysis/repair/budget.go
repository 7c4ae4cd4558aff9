package repair

import (
	"fmt"
	"maps"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
)

func (s *situation) forBudget(o *manifest.Object, budget *policyv1.PodDisruptionBudget, field path) {
	switch {
	case field.under("spec", "unhealthyPodEvictionPolicy"):
		s.edit(o, costSlip, func(d *draft) wording {
			d.set(field, asJSON(policyv1.AlwaysAllow))
			return wording{
				"set unhealthyPodEvictionPolicy to AlwaysAllow",
				"a pod that is not ready yet may be evicted while the budget is unmet",
			}
		})
	case field.under("spec", "selector"):
		if s.own != nil && budget.Spec.Selector != nil {
			s.narrowBudget(o, budget, s.own)
		}
	default:
		s.loosenBudget(o, &budget.Spec)
	}
}

func (s *situation) loosenBudget(o *manifest.Object, spec *policyv1.PodDisruptionBudgetSpec) {
	const protectsNothing = "the budget's protection: a drain may evict all the pods at once"
	minAvailable, maxUnavailable := path{"spec", "minAvailable"}, path{"spec", "maxUnavailable"}
	pods := max(len(s.Placement), 1)
	if s.own != nil {
		pods = max(s.own.Replicas, 1)
	}
	// A number is also the only form that works for pods whose owner has no scale. It would
	// block again once an autoscaler has scaled down.
	shrinks := s.own != nil && s.own.fewest() < s.own.Replicas
	if least := spec.MinAvailable; least != nil && least.Type == intstr.Int && least.IntVal > 1 && !shrinks {
		s.editBy(o, costLeeway, int(least.IntVal)-1, func(d *draft, strength int) wording {
			left := int(least.IntVal) - 1 - strength
			d.set(minAvailable, asJSON(left))
			return wording{
				fmt.Sprintf("lower minAvailable to %d", left),
				"a drain may leave only " + fact.Count(left, "pod") + " running",
			}
		})
	}
	allow := func(d *draft, count int) wording {
		d.name(minAvailable)
		d.set(maxUnavailable, asJSON(count))
		d.remove(minAvailable)
		words := wording{
			fmt.Sprintf("set maxUnavailable to %d", count),
			fmt.Sprintf("a drain may leave only %d of %d pods running", pods-count, pods),
		}
		if spec.MinAvailable != nil {
			words.summary = fmt.Sprintf("replace minAvailable by maxUnavailable: %d", count)
		}
		if pods == 1 {
			words.givesUp = "a drain stops the only pod until its replacement runs"
		} else if count >= pods {
			words.givesUp = protectsNothing
		}
		return words
	}
	stay, _ := cluster.MustStay(&policyv1.PodDisruptionBudget{Spec: *spec}, pods)
	allowed := max(pods-stay, 0)
	s.editBy(
		o,
		costLeeway,
		max(pods-1, 1)-allowed,
		func(d *draft, strength int) wording { return allow(d, allowed+1+strength) },
	)
	if pods > 1 {
		s.edit(o, costLastResort, func(d *draft) wording { return allow(d, pods) })
	}
}

// narrowBudget keeps a budget off the pods of a Job, or off those that another budget guards.
func (s *situation) narrowBudget(o *manifest.Object, budget *policyv1.PodDisruptionBudget, w *workload) {
	selector, at := budget.Spec.Selector, path{"spec", "selector"}
	exclude := func(d *draft, requirement metav1.LabelSelectorRequirement) {
		d.name(at)
		d.push(at.to("matchExpressions"), asJSON(requirement))
	}
	overlaps := slices.ContainsFunc(
		all[*policyv1.PodDisruptionBudget](s.trial, o.Kind),
		func(other *policyv1.PodDisruptionBudget) bool {
			return other.Namespace == budget.Namespace && other.Name != budget.Name && selects(other.Spec.Selector, w.Labels)
		},
	)
	for _, key := range slices.Sorted(maps.Keys(w.Labels)) {
		// A label outside the workload's selector, such as a version, may change with any release.
		if _, used := selector.MatchLabels[key]; used || w.selector() == nil || w.selector().MatchLabels[key] == "" {
			continue
		}
		label := key + "=" + w.Labels[key]
		s.edit(o, costSlip, func(d *draft) wording {
			if overlaps {
				exclude(
					d,
					metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpNotIn, Values: []string{w.Labels[key]}},
				)
				return wording{"leave pods with " + label + " out of the selector", "only the other budget guards those pods"}
			}
			d.name(at)
			d.set(at.to("matchLabels", key), asJSON(w.Labels[key]))
			return wording{"add " + label + " to the selector", "the budget no longer guards pods without that label"}
		})
	}
	if overlaps {
		return
	}
	s.edit(o, costSlip+1, func(d *draft) wording {
		exclude(d, metav1.LabelSelectorRequirement{Key: batchv1.JobNameLabel, Operator: metav1.LabelSelectorOpDoesNotExist})
		return wording{"leave the pods of Jobs out of the selector", "a drain may evict a Job's pod at any time"}
	})
	if stay := w.fewest() - 1; stay > 0 {
		s.edit(o, costLeeway, func(d *draft) wording {
			d.set(path{"spec", "minAvailable"}, asJSON(stay))
			d.remove(path{"spec", "maxUnavailable"})
			return wording{
				fmt.Sprintf("use minAvailable: %d", stay),
				"the number does not follow the replicas, and the other selected pods count towards it",
			}
		})
	}
}
