package admit

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	podresource "k8s.io/component-helpers/resource"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/kube/schedule"
)

// Charge is what counts against a quota, by the names in its spec.hard.
type Charge map[corev1.ResourceName]int64

// Raise lifts each entry to the other's, where that is larger.
func (c Charge) Raise(other Charge) {
	for name, amount := range other {
		c[name] = max(c[name], amount)
	}
}

// Add adds another charge some number of times, which may be negative.
func (c Charge) Add(other Charge, times int64) {
	for name, amount := range other {
		c[name] += amount * times
	}
}

const classQuotaInfix = ".storageclass.storage.k8s.io/"

// quotaResource returns the resource that an entry of spec.hard is about.
func quotaResource(name corev1.ResourceName) (resource corev1.ResourceName, ofLimits bool) {
	if rest, ok := strings.CutPrefix(string(name), "limits."); ok {
		return corev1.ResourceName(rest), true
	}
	return corev1.ResourceName(strings.TrimPrefix(string(name), corev1.DefaultResourceRequestsPrefix)), false
}

// PodCharge returns nil for a pod outside the quota's scopes.
func PodCharge(quota *corev1.ResourceQuota, spec *corev1.PodSpec, requests cluster.Resources) Charge {
	if c := (Charge{}); c.AddPod(quota, spec, requests) {
		return c
	}
	return nil
}

// AddPod adds a pod's charge, and reports whether the pod is within the quota's scopes.
func (c Charge) AddPod(quota *corev1.ResourceQuota, spec *corev1.PodSpec, requests cluster.Resources) bool {
	if !inScope(quota, spec) {
		return false
	}
	var limits cluster.Resources
	for name := range quota.Spec.Hard {
		switch resource, ofLimits := quotaResource(name); {
		case name == corev1.ResourcePods || name == "count/pods":
			c[name]++
		case ofLimits && !strings.Contains(string(resource), "/"):
			if limits == nil {
				limits = cluster.ResourcesOf(podresource.PodLimits(&corev1.Pod{Spec: *spec}, podresource.PodResourcesOptions{}))
			}
			c[name] += limits.Of(resource)
		case !ofLimits && (resource != name || !strings.Contains(string(name), "/")):
			c[name] += requests.Of(resource)
		}
	}
	return true
}

// ClaimCharge returns nil for a claim outside the quota's scopes.
func ClaimCharge(quota *corev1.ResourceQuota, claim *schedule.Request) Charge {
	if !claimInScope(quota, claim.Source.Claim) {
		return nil
	}
	c := Charge{}
	for name := range quota.Spec.Hard {
		switch corev1.ResourceName(strings.TrimPrefix(string(name), claim.Class+classQuotaInfix)) {
		case corev1.ResourcePersistentVolumeClaims, "count/persistentvolumeclaims":
			c[name] = 1
		case corev1.ResourceRequestsStorage:
			c[name] = claim.Size
		}
	}
	return c
}

// ChargeOf is ClaimCharge for a claim as it is written.
func ChargeOf(view *cluster.View, quota *corev1.ResourceQuota, claim *corev1.PersistentVolumeClaim) Charge {
	return chargeAt(view, quota, claim, sizeOf(claim))
}

func chargeAt(view *cluster.View, quota *corev1.ResourceQuota, claim *corev1.PersistentVolumeClaim, size int64) Charge {
	class, _ := schedule.ClassOf(view, claim)
	return ClaimCharge(quota, &schedule.Request{Source: schedule.ClaimSource{Claim: claim}, Class: class, Size: size})
}

// Used returns what the cluster's pods and claims take of a quota, as far as they are at hand.
func Used(view *cluster.View, quota *corev1.ResourceQuota) Charge {
	used := Charge{}
	for _, pod := range view.PodsIn(quota.Namespace) {
		used.AddPod(quota, &pod.Spec, pod.Requests)
	}
	for _, pod := range view.FinishedIn(quota.Namespace) {
		// A finished pod holds nothing, but is still an object.
		if count := PodCharge(quota, &pod.Spec, nil)["count/pods"]; count > 0 {
			used["count/pods"] += count
		}
	}
	claims := cluster.Each[*corev1.PersistentVolumeClaim](view, "PersistentVolumeClaim", quota.Namespace)
	for claim, object := range claims {
		if !view.Applied(object) {
			// An expansion that was taken back still counts.
			size := max(sizeOf(claim), cluster.ValueOf(corev1.ResourceStorage, *claim.Status.AllocatedResources.Storage()))
			used.Add(chargeAt(view, quota, claim, size), 1)
		}
	}
	return used
}

// Reported returns a quota's status, where only that tells of the namespace's pods. It is empty otherwise.
func Reported(view *cluster.View, quota *corev1.ResourceQuota) Charge {
	reported := Charge{}
	if !view.Complete && !showsUsers(view, quota.Namespace) {
		ref := manifest.Ref{Kind: "ResourceQuota", Namespace: quota.Namespace, Name: quota.Name}
		for name, amount := range reportedUse(view, ref) {
			resource, _ := quotaResource(name)
			reported[name] = cluster.ValueOf(resource, amount)
		}
	}
	return reported
}

// showsUsers reports whether a dump has any pod or workload of a namespace.
// If not, only a quota's status tells of them.
func showsUsers(view *cluster.View, namespace string) bool {
	return len(view.PodsIn(namespace))+len(view.FinishedIn(namespace)) > 0 ||
		slices.ContainsFunc(kinds.Workloads(), func(k *kinds.Kind) bool { return view.CountExisting(k.Kind, namespace) > 0 })
}

// CountsClaims reports whether a quota has an entry that a claim may be charged to.
func CountsClaims(quota *corev1.ResourceQuota) bool {
	for name := range quota.Spec.Hard {
		if strings.Contains(string(name), classQuotaInfix) || name == corev1.ResourceRequestsStorage ||
			strings.TrimPrefix(string(name), countPrefix) == string(corev1.ResourcePersistentVolumeClaims) {
			return true
		}
	}
	return false
}

// Exceeds reports whether the charge is more than a quota allows in all.
func (c Charge) Exceeds(quota *corev1.ResourceQuota) bool {
	for name, hard := range quota.Spec.Hard {
		if resource, _ := quotaResource(name); c[name] > cluster.ValueOf(resource, hard) {
			return true
		}
	}
	return false
}
