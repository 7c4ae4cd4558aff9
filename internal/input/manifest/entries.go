package manifest

import (
	"maps"
	"reflect"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/input/trim"
)

// KeepingEntriesOf returns a policy as kubectl apply leaves it: with the labels, annotations, limits and bounds
// that others have given the live one. Earlier may be nil, or a manifest of it that was applied before.
func (o *Object) KeepingEntriesOf(live, earlier *Object) *Object {
	keys := o.KeptEntries(live, earlier)
	if len(keys) == 0 {
		return o
	}
	applied := *o
	applied.Value = o.Value.DeepCopyObject()
	switch value := applied.Value.(type) {
	case *corev1.ResourceQuota:
		value.Spec.Hard = withEntries(value.Spec.Hard, As[corev1.ResourceQuota](live).Spec.Hard, keys)
	case *autoscalingv2.HorizontalPodAutoscaler:
		// The API server refuses a maximum below it.
		least := As[autoscalingv2.HorizontalPodAutoscaler](live).Spec.MinReplicas
		value.Spec.MinReplicas = new(min(*least, value.Spec.MaxReplicas))
	case *policyv1.PodDisruptionBudget:
		keepOfBudget(&value.Spec, &As[policyv1.PodDisruptionBudget](live).Spec, keys)
	case *unstructured.Unstructured:
		other := live.Value.(*unstructured.Unstructured)
		own, _ := value.Object["spec"].(map[string]any)
		kept, _ := other.Object["spec"].(map[string]any)
		value.Object["spec"] = withEntries(own, kept, keys)
		value.SetAnnotations(withEntries(value.GetAnnotations(), other.GetAnnotations(), keys))
	case metav1.Object:
		other := live.Value.(metav1.Object)
		value.SetLabels(withEntries(value.GetLabels(), other.GetLabels(), keys))
		value.SetAnnotations(withEntries(value.GetAnnotations(), other.GetAnnotations(), keys))
	}
	return &applied
}

// KeptEntries lists those of a live policy's trim.Entries that the manifest omits, and its apply leaves.
func (o *Object) KeptEntries(live, earlier *Object) []string {
	if live == nil || !live.InCluster() || o.role == Cluster || o.whole || !trim.HasEntries(o.Value) ||
		reflect.TypeOf(o.Value) != reflect.TypeOf(live.Value) {
		return nil
	}
	stated := o.statedEntries()
	if earlier != nil {
		stated = append(stated, earlier.statedEntries()...)
	}
	isStated := func(key string) bool { return slices.Contains(stated, key) }
	return slices.DeleteFunc(trim.ForeignEntries(live.Value), isStated)
}

func (o *Object) statedEntries() []string {
	// The value has the default.
	if As[autoscalingv2.HorizontalPodAutoscaler](o) != nil && o.WrittenAt("spec."+trim.MinReplicas) == "" {
		return nil
	}
	return trim.Entries(o.Value)
}

// keepOfBudget never adds a second limit, which the API server refuses.
func keepOfBudget(own, live *policyv1.PodDisruptionBudgetSpec, keys []string) {
	if slices.Contains(keys, trim.UnhealthyPolicy) {
		own.UnhealthyPodEvictionPolicy = live.UnhealthyPodEvictionPolicy
	}
	kept := slices.Contains(keys, trim.MinAvailable) || slices.Contains(keys, trim.MaxUnavailable)
	if kept && own.MinAvailable == nil && own.MaxUnavailable == nil {
		own.MinAvailable, own.MaxUnavailable = live.MinAvailable, live.MaxUnavailable
	}
}

func withEntries[M ~map[K]V, K ~string, V any](own, other M, keys []string) M {
	merged := M{}
	maps.Copy(merged, own)
	for _, key := range keys {
		if value, ok := other[K(key)]; ok {
			merged[K(key)] = value
		}
	}
	return merged
}
