package admit

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/device"
)

const (
	claimCount    = countPrefix + "resourceclaims.resource.k8s.io"
	templateCount = countPrefix + "resourceclaimtemplates.resource.k8s.io"
)

// DeviceKinds are those whose objects DeviceCharge knows.
var DeviceKinds = []string{"ResourceClaim", "ResourceClaimTemplate"}

// CountsDevices reports whether a quota has an entry that a ResourceClaim or its template may be charged to.
func CountsDevices(view *cluster.View, quota *corev1.ResourceQuota) bool {
	return len(deviceEntries(view, quota)) > 0
}

func deviceEntries(view *cluster.View, quota *corev1.ResourceQuota) (names []corev1.ResourceName) {
	for name := range quota.Spec.Hard {
		resource, ofRequests := strings.CutPrefix(string(name), corev1.DefaultResourceRequestsPrefix)
		if name == claimCount || name == templateCount || strings.HasSuffix(string(name), corev1.ResourceClaimsPerClass) ||
			ofRequests && device.ClassBehind(view, corev1.ResourceName(resource)) != nil {
			names = append(names, name)
		}
	}
	// No scope selects a ResourceClaim.
	if !inAllScopes(quota, func(scope) bool { return false }) {
		return nil
	}
	slices.Sort(names)
	return names
}

// DeviceCharge is what a ResourceClaim or a template itself takes of any quota that CountsDevices.
// It is nil for any other object.
func DeviceCharge(view *cluster.View, object *manifest.Object) Charge {
	switch value := object.Value.(type) {
	case *resourceapi.ResourceClaim:
		return chargeForDevices(view, device.MostByClass(&value.Spec.Devices))
	case *resourceapi.ResourceClaimTemplate:
		return Charge{templateCount: 1}
	}
	return nil
}

// chargeForDevices counts a device for its class, and for both extended resources that the class stands behind.
func chargeForDevices(view *cluster.View, byClass map[string]int64) Charge {
	c := Charge{claimCount: 1}
	for name, count := range byClass {
		c[corev1.ResourceName(name+corev1.ResourceClaimsPerClass)] = count
		class, _ := cluster.Get[*resourceapi.DeviceClass](view, "DeviceClass", "", name)
		if class == nil || !view.Has(cluster.DevicesAsResources) {
			continue
		}
		c[corev1.ResourceName(corev1.ResourceImplicitExtendedClaimsPerClass+name)] = count
		if extended := class.Spec.ExtendedResourceName; extended != nil {
			c[corev1.ResourceName(corev1.DefaultResourceRequestsPrefix+*extended)] += count
		}
	}
	return c
}

// OwnClaim is a ResourceClaim that a pod has for itself.
type OwnClaim struct {
	Charge
	// Template names what it is made from. It is empty for one that exists.
	Template string
}

// OwnClaims lists the claims that are made for a pod, in the order of their making.
func OwnClaims(view *cluster.View, namespace string, spec *corev1.PodSpec) (claims []OwnClaim) {
	for _, reference := range spec.ResourceClaims {
		if name := reference.ResourceClaimTemplateName; name != nil {
			claims = append(claims, OwnClaim{chargeForDevices(view, askedByTemplate(view, namespace, *name)), *name})
		}
	}
	return claims
}

// askedByTemplate returns nil for a template that the view lacks.
func askedByTemplate(view *cluster.View, namespace, name string) map[string]int64 {
	template, _ := cluster.Get[*resourceapi.ResourceClaimTemplate](view, "ResourceClaimTemplate", namespace, name)
	if template == nil {
		return nil
	}
	return device.MostByClass(&template.Spec.Spec.Devices)
}

// ChargeWithClaims is PodCharge together with that of the pod's own ResourceClaims.
func ChargeWithClaims(
	view *cluster.View, quota *corev1.ResourceQuota, spec *corev1.PodSpec, requests cluster.Resources,
) Charge {
	charge := PodCharge(quota, spec, requests)
	if len(spec.ResourceClaims) > 0 && CountsDevices(view, quota) {
		charge.Add(Sum(OwnClaims(view, quota.Namespace, spec)), 1)
	}
	return charge
}

// Sum adds up the charges of some claims.
func Sum(claims []OwnClaim) Charge {
	total := Charge{}
	for _, claim := range claims {
		total.Add(claim.Charge, 1)
	}
	return total
}

// DeviceUse is what a namespace's ResourceClaims and templates take of a quota.
type DeviceUse struct {
	Total Charge
	// ByPod holds the claims that go when a pod does.
	ByPod map[*cluster.Pod][]OwnClaim
}

// DeviceUseIn counts what the cluster has, allocated or not.
func DeviceUseIn(view *cluster.View, namespace string) DeviceUse {
	use := DeviceUse{Charge{}, map[*cluster.Pod][]OwnClaim{}}
	for _, kind := range DeviceKinds {
		for _, object := range cluster.Each[runtime.Object](view, kind, namespace) {
			if existing := view.Existing(object.Ref); existing != nil {
				use.add(view, existing)
			}
		}
	}
	for _, pod := range view.PodsIn(namespace) {
		// A pod with a node has its claims, though the files may leave them out.
		if len(pod.Spec.ResourceClaims) > 0 && use.ByPod[pod] == nil && pod.Node() != cluster.NoNode {
			use.ByPod[pod] = OwnClaims(view, namespace, &pod.Spec)
		}
		if own := use.ByPod[pod]; own != nil {
			use.Total.Add(Sum(own), 1)
		}
	}
	return use
}

func (use DeviceUse) add(view *cluster.View, object *manifest.Object) {
	charge, claim := DeviceCharge(view, object), manifest.As[resourceapi.ResourceClaim](object)
	var owner metav1.OwnerReference
	if claim != nil {
		owner = ptr.Deref(metav1.GetControllerOfNoCopy(claim), owner)
	}
	if owner.Kind != "Pod" {
		use.Total.Add(charge, 1)
		return
	}
	pod := view.Pod(object.Namespace, owner.Name)
	if pod == nil {
		// Its pod has gone or finished, and it is about to be deleted.
		return
	}
	if claim.Annotations[resourceapi.ExtendedResourceClaimAnnotation] == "true" {
		// The pod has paid for the name by which it asks.
		for _, amount := range pod.Requests {
			name := corev1.DefaultResourceRequestsPrefix + amount.Name
			charge[name] = max(charge[name]-amount.Value, 0)
		}
	}
	use.ByPod[pod] = append(use.ByPod[pod], OwnClaim{Charge: charge})
}

// ReportedDevices returns a quota's status for its entries on devices, where the view may leave out claims.
func ReportedDevices(view *cluster.View, quota *corev1.ResourceQuota) Charge {
	reported := Charge{}
	if !view.Complete || view.LacksEvidence || slices.ContainsFunc(DeviceKinds, view.CouldNotRead) {
		status := reportedUse(view, manifest.Ref{Kind: "ResourceQuota", Namespace: quota.Namespace, Name: quota.Name})
		for _, name := range deviceEntries(view, quota) {
			reported[name] = new(status[name]).Value()
		}
	}
	return reported
}

// noteDeviceQuotas names the limits that a claim counts against which no simulation makes: one from a template that
// the view lacks, and the scheduler's for an extended resource, which depends on the node.
func (a *admission) noteDeviceQuotas() {
	if !a.view.HasIn("ResourceQuota", a.template.Namespace) {
		return
	}
	unknown := slices.ContainsFunc(a.spec.ResourceClaims, func(reference corev1.PodResourceClaim) bool {
		name := reference.ResourceClaimTemplateName
		return name != nil && askedByTemplate(a.view, a.template.Namespace, *name) == nil
	})
	uncharged := Charge{}
	for _, c := range a.containers {
		for name := range c.Resources.Requests {
			if class := device.ClassBehind(a.view, name); class != nil {
				charge := chargeForDevices(a.view, map[string]int64{class.Name: 1})
				delete(charge, corev1.DefaultResourceRequestsPrefix+name)
				uncharged.Raise(charge)
			}
		}
	}
	for quota := range cluster.Each[*corev1.ResourceQuota](a.view, "ResourceQuota", a.template.Namespace) {
		for _, name := range deviceEntries(a.view, quota) {
			if uncharged[name] > 0 || unknown && name != claimCount && name != templateCount {
				a.note("the limit on %s in quota %s", name, quota.Name)
			}
		}
	}
}
