package shape

import (
	"slices"

	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"
)

// assumeDevices lists the claims that a shape's nodes are taken to have devices for.
func (b *builder) assumeDevices() {
	for _, w := range b.needs.workloads {
		for _, claim := range w.Spec.ResourceClaims {
			if name := claim.ResourceClaimTemplateName; name != nil {
				b.assume("every node has enough devices for ResourceClaimTemplate %s/%s", w.Namespace, *name)
			} else {
				b.assume("every node has enough devices for ResourceClaim %s/%s, and pods on different nodes can share them",
					w.Namespace, ptr.Deref(claim.ResourceClaimName, ""))
			}
		}
	}
}

// assumeAdminAccess labels a namespace that the manifests leave out, if one of their claims needs that.
func (b *builder) assumeAdminAccess(namespace string, labels map[string]string) {
	if b.needs.adminAccess[namespace] {
		labels[resourceapi.DRAAdminNamespaceLabelKey] = "true"
		b.assume("namespace %s has the label %s=true", namespace, resourceapi.DRAAdminNamespaceLabelKey)
	}
}

func (n *needs) noteAdminAccess(namespace string, claim *resourceapi.DeviceClaim) {
	if slices.ContainsFunc(claim.Requests, func(request resourceapi.DeviceRequest) bool {
		return request.Exactly != nil && ptr.Deref(request.Exactly.AdminAccess, false)
	}) {
		n.adminAccess[namespace] = true
	}
}
