package admit

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
)

// ObjectRefusal returns why the API server refuses a manifest, or nil. Before gives an object as
// it is until the manifests are applied, or nil.
func ObjectRefusal(
	view *cluster.View, next *manifest.Object, before func(manifest.Ref) *manifest.Object, held Held,
) *Refusal {
	old := before(next.Ref)
	if old != nil {
		if refusal := UpdateRefusal(view, old, next); refusal != nil {
			return refusal
		}
	}
	switch value := next.Value.(type) {
	case *schedulingv1.PriorityClass:
		if was := manifest.As[schedulingv1.PriorityClass](old); value.GlobalDefault && (was == nil || !was.GlobalDefault) {
			return secondDefault(view, next, before)
		}
	case *corev1.PersistentVolumeClaim:
		if was := manifest.As[corev1.PersistentVolumeClaim](old); was != nil && sizeOf(value) > sizeOf(was) {
			return growthRefusal(view, was, next, held)
		}
	}
	return nil
}

func secondDefault(view *cluster.View, next *manifest.Object, before func(manifest.Ref) *manifest.Object) *Refusal {
	for class, other := range cluster.Each[*schedulingv1.PriorityClass](view, "PriorityClass", "") {
		if !class.GlobalDefault || class.Name == next.Name {
			continue
		}
		const field = "globalDefault"
		return &Refusal{
			Reason: fmt.Sprintf("the API server refuses PriorityClass %s: %s is the default already", next.Name, class.Name),
			Causes: []fact.Fact{
				{Object: next, Field: field, Says: fact.Saying("only one class may be the default")},
				{Object: other, Field: field, Says: fact.Saying("this one is the default too")},
			},
			Contested: before(other.Ref) == nil,
		}
	}
	return nil
}

func sizeOf(claim *corev1.PersistentVolumeClaim) int64 {
	return cluster.ValueOf(corev1.ResourceStorage, *claim.Spec.Resources.Requests.Storage())
}

// growthRefusal holds a claim's new size to the LimitRanges, and what it adds to the quotas.
func growthRefusal(view *cluster.View, old *corev1.PersistentVolumeClaim, next *manifest.Object, held Held) *Refusal {
	claim := next.Value.(*corev1.PersistentVolumeClaim)
	size := sizeOf(claim)
	refuse := func(why string, causes ...fact.Fact) *Refusal {
		says := fact.Saying("grows to " + cluster.Amount{Name: corev1.ResourceStorage, Value: size}.String())
		return &Refusal{
			Reason: fmt.Sprintf("the API server refuses the update of %s %s: it %s", next.Kind, next.Name, why),
			Causes: append([]fact.Fact{{Object: next, Field: claimSizeField, Says: says}}, causes...),
		}
	}
	facts := fact.Recorder()
	if problem := ClaimRefusal(view, facts, next.Namespace, size); problem != "" {
		return refuse(problem, facts.Seen()...)
	}
	// The quotas hold the cluster's claim, whatever size a previous release states.
	listed := manifest.As[corev1.PersistentVolumeClaim](view.Existing(next.Ref))
	growth := ClaimChange{Claim: claim, Old: cmp.Or(listed, old)}
	for _, limit := range storageLimits(view, next.Namespace, held) {
		if growth.added(view, limit.quota)[limit.name] > max(limit.room, 0) {
			return refuse(fmt.Sprintf("would exceed the %s of quota %s", limit.name, limit.quota.Name), limit.Fact)
		}
	}
	return nil
}
