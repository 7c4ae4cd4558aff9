package control

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/kube/admit"
)

// Where a dump has only a quota's status, the release that runs is part of that status. A simulation
// makes the release anew, so its share is taken out.

// quotaUse is what is taken of a quota, beside what the releases make.
type quotaUse struct {
	admit.Charge
	// discount is what was taken out of the quota's status.
	discount admit.Charge
}

func (c *Catalog) used(quota *manifest.Object) admit.Charge { return c.useOf(quota).Charge }

func (c *Catalog) useOf(object *manifest.Object) quotaUse {
	return c.quotaUse.Get(object, func() quotaUse {
		quota := object.Value.(*corev1.ResourceQuota)
		use, reported := quotaUse{admit.Used(c.View, quota), admit.Charge{}}, admit.Reported(c.View, quota)
		if admit.CountsDevices(c.View, quota) {
			if use.Add(c.deviceUse(quota.Namespace).Total, 1); len(reported) == 0 {
				use.Raise(admit.ReportedDevices(c.View, quota))
			}
		}
		if len(reported) > 0 && len(c.Running) > 0 {
			running := c.releaseAlone(c.Running, quota.Namespace)
			share := running.claimsCharge(quota)
			share.Add(running.podsCharge(quota), 1)
			share.Add(running.deviceObjectsCharge(quota), 1)
			share.Add(running.objectsCharge(object), 1)
			for name, amount := range share {
				// A status that has no room for the release is not of a time when that ran.
				if amount > 0 && reported[name] >= use.Charge[name]+amount {
					reported[name], use.discount[name] = reported[name]-amount, amount
				}
			}
		}
		use.Raise(reported)
		return use
	})
}

// held returns what is taken of a quota once the previous release has made its claims.
func (c *Catalog) held(quota *manifest.Object) admit.Charge {
	return c.quotaHeld.Get(quota, func() admit.Charge {
		held := maps.Clone(c.used(quota))
		held.Add(c.releaseAlone(c.earlier, quota.Namespace).claimsCharge(quota.Value.(*corev1.ResourceQuota)), 1)
		return held
	})
}

// releaseAlone lays over the cluster what a release has for one namespace, or for all.
func (c *Catalog) releaseAlone(release []*manifest.Object, namespace string) *Catalog {
	elsewhere := func(o *manifest.Object) bool { return o.Namespace != "" && o.Namespace != namespace }
	return NewCatalog(c.View.Cluster, nil, slices.DeleteFunc(slices.Clone(release), elsewhere))
}

// claimsCharge adds up the lasting claims that the manifests make, and the cluster does not list.
func (c *Catalog) claimsCharge(quota *corev1.ResourceQuota) admit.Charge {
	total, stated := admit.Charge{}, map[manifest.Ref]bool{}
	claims := cluster.Each[*corev1.PersistentVolumeClaim](c.View, "PersistentVolumeClaim", quota.Namespace)
	for claim, object := range claims {
		if stated[object.Ref] = true; c.View.Applied(object) {
			total.Add(admit.ChargeOf(c.View, quota, claim), 1)
		}
	}
	for _, change := range c.templateClaims(quota.Namespace, stated) {
		total.Add(admit.ChargeOf(c.View, quota, change.Claim), 1)
	}
	return total
}

// podsCharge adds up the manifests' pods with their ephemeral claims, but for those that may have finished.
func (c *Catalog) podsCharge(quota *corev1.ResourceQuota) admit.Charge {
	total := admit.Charge{}
	for _, ref := range c.Applied() {
		latest := c.Workload(ref).Latest()
		pod, replicas := c.AdmittedPod(latest.Revision), int64(latest.Replicas)
		if policy := pod.Spec.RestartPolicy; policy == corev1.RestartPolicyNever || policy == corev1.RestartPolicyOnFailure {
			continue
		}
		total.Add(admit.ChargeWithClaims(c.View, quota, pod.Spec, pod.Requests), replicas)
		for _, volume := range pod.Spec.Volumes {
			if source := volume.Ephemeral; source != nil && source.VolumeClaimTemplate != nil {
				claim := &corev1.PersistentVolumeClaim{Spec: source.VolumeClaimTemplate.Spec}
				total.Add(admit.ChargeOf(c.View, quota, claim), replicas)
			}
		}
	}
	return total
}

// objectsCharge counts the manifests' workloads, and the first revision of each.
func (c *Catalog) objectsCharge(quota *manifest.Object) admit.Charge {
	total := admit.Charge{}
	for _, ref := range c.Applied() {
		own := kinds.Named(ref.Kind)
		made := []schema.GroupKind{own.GroupKind()}
		if !own.Scheduled {
			made = append(made, own.Makes)
		}
		for _, kind := range made {
			for _, count := range admit.Counts(c.View, ref.Namespace, kind) {
				if count.Quota.Ref == quota.Ref && c.makes(c.Workload(ref), kind, Applied) {
					total[count.Name]++
				}
			}
		}
	}
	return total
}

// discounts names the quotas of a namespace whose status is taken to include the release that runs.
func (c *Catalog) discounts(namespace string) (notes []string) {
	if len(c.Running) == 0 {
		return nil
	}
	for _, quota := range cluster.Each[*corev1.ResourceQuota](c.View, "ResourceQuota", namespace) {
		if len(c.useOf(quota).discount) > 0 {
			notes = append(notes, "whether the status of quota "+quota.Name+" counts the previous release: it is taken to")
		}
	}
	return notes
}
