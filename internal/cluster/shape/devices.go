package shape

import "k8s.io/utils/ptr"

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
