package manifest

import (
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/input/trim"
)

// KeepingEntriesOf returns a policy as kubectl apply leaves it: with the labels, annotations and limits
// that others have given the live one. Earlier may be nil, or a manifest of it that was applied before.
func (o *Object) KeepingEntriesOf(live, earlier *Object) *Object {
	if live == nil || o.role == Cluster || o.whole || reflect.TypeOf(o.Value) != reflect.TypeOf(live.Value) {
		return o
	}
	stated := trim.Entries(o.Value)
	if earlier != nil {
		stated = append(stated, trim.Entries(earlier.Value)...)
	}
	keys := slices.DeleteFunc(
		trim.ForeignEntries(live.Value),
		func(key string) bool { return slices.Contains(stated, key) },
	)
	if len(keys) == 0 {
		return o
	}
	applied := *o
	applied.Value = o.Value.DeepCopyObject()
	if quota, ok := applied.Value.(*corev1.ResourceQuota); ok {
		quota.Spec.Hard = withEntries(quota.Spec.Hard, As[corev1.ResourceQuota](live).Spec.Hard, keys)
		return &applied
	}
	own, other := applied.Value.(metav1.Object), live.Value.(metav1.Object)
	own.SetLabels(withEntries(own.GetLabels(), other.GetLabels(), keys))
	own.SetAnnotations(withEntries(own.GetAnnotations(), other.GetAnnotations(), keys))
	return &applied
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
