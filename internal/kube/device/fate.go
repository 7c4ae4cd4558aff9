package device

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
)

// UnknownFate words what a pod's devices or claims will do to it and berth does not play, or returns "".
func UnknownFate(view *cluster.View, pod *cluster.Pod) string {
	switch {
	case pod.Node() == cluster.NoNode:
		if name := outdatedClaim(view, pod); name != "" {
			return "waits with ResourceClaim " + name + ", made from an earlier template: it is taken to ask as today's does"
		}
	case view.Has(cluster.DeviceTaints) && len(pod.Spec.ResourceClaims)+len(extended(view, pod.Requests)) > 0:
		if key := Of(view).evictingTaint(pod); key != "" {
			return "the taint " + key + " of a device is about to evict: it is taken to stay"
		}
	}
	return ""
}

// outdatedClaim names a claim that was made for a pod, and is like none of the templates that it names.
func outdatedClaim(view *cluster.View, pod *cluster.Pod) string {
	if len(pod.Spec.ResourceClaims) == 0 {
		return ""
	}
	for claim := range cluster.Each[*resourceapi.ResourceClaim](view, claimKind, pod.Namespace) {
		madeIt := func(reference corev1.PodResourceClaim) bool {
			name := ptr.Deref(reference.ResourceClaimTemplateName, "")
			object := view.Existing(manifest.Ref{Kind: templateKind, Namespace: pod.Namespace, Name: name})
			if object == nil {
				return false
			}
			template, ok := object.Value.(*resourceapi.ResourceClaimTemplate)
			return ok && equality.Semantic.DeepEqual(template.Spec.Spec, claim.Spec)
		}
		owner := metav1.GetControllerOfNoCopy(claim)
		if owner != nil && owner.Kind == "Pod" && owner.Name == pod.Name &&
			!slices.ContainsFunc(pod.Spec.ResourceClaims, madeIt) {
			return claim.Name
		}
	}
	return ""
}

// evictingTaint returns the key of a NoExecute taint on a pod's devices that its claim does not tolerate for good.
func (inv *Inventory) evictingTaint(pod *cluster.Pod) string {
	for _, h := range inv.HeldBy(pod) {
		for i, d := range h.taken {
			for _, taint := range d.Taints {
				outlasts := func(toleration resourceapi.DeviceToleration) bool {
					return toleration.TolerationSeconds == nil && resourceclaim.ToleratesTaint(toleration, taint)
				}
				if taint.Effect == resourceapi.DeviceTaintEffectNoExecute &&
					!slices.ContainsFunc(h.results[i].Tolerations, outlasts) {
					return taint.Key
				}
			}
		}
	}
	return ""
}
