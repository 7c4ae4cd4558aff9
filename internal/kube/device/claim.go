package device

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
)

const (
	claimKind    = "ResourceClaim"
	templateKind = "ResourceClaimTemplate"
)

// MostUsers is how many pods may share one claim.
const MostUsers = resourceapi.ResourceClaimReservedForMaxSize

// Claim is what a pod asks for through one ResourceClaim.
type Claim struct {
	// Ref names the claim, its template, or the class behind an extended resource.
	manifest.Ref
	// Shared is true for a claim that pods name, and several may use.
	Shared bool
	// Problem says why no pod with this claim is ever scheduled, and is empty if one can be.
	Problem string
	// Resource is the extended resource that it stands for, on the nodes that list none.
	Resource corev1.ResourceName

	devices resourceapi.DeviceClaim
	digest  cluster.Digest
}

// HasOptions reports whether some request can be met in several ways.
func (c *Claim) HasOptions() bool {
	return slices.ContainsFunc(c.devices.Requests, func(r resourceapi.DeviceRequest) bool { return r.Exactly == nil })
}

// Rank gives an allocation 8 for each request that it meets with the first option, 7 for the second, and so on.
func (c *Claim) Rank(a *Allocation) (rank int32) {
	for _, request := range c.devices.Requests {
		for i, option := range request.FirstAvailable {
			if slices.Contains(a.options, request.Name+"/"+option.Name) {
				rank += int32(resourceapi.FirstAvailableDeviceRequestMaxSize - i)
			}
		}
	}
	return rank
}

// ClaimsOf compiles the claims of a pod, without the parts whose facts do not hold. It leaves
// out a claim whose devices cannot be known from the view, and says so in unknown.
func ClaimsOf(
	view *cluster.View,
	namespace string,
	spec *corev1.PodSpec,
	requests cluster.Resources,
	facts *fact.Set,
) (claims []*Claim, unknown []string) {
	backed := slices.DeleteFunc(
		extended(view, requests),
		func(a cluster.Amount) bool { return ClassBehind(view, a.Name) == nil },
	)
	if len(spec.ResourceClaims)+len(backed) == 0 {
		return nil, nil
	}
	r := &reader{Inventory: Of(view), facts: facts}
	if view.IsShape() {
		return r.forbidden(namespace, spec), nil
	}
	if why := r.whyUnknown(); why != "" {
		unknown = []string{"resourceClaims: devices are taken to be there on every node, as " + why}
		return r.forbidden(namespace, spec), unknown
	}
	for _, reference := range spec.ResourceClaims {
		r.addReferenced(namespace, reference)
	}
	for _, amount := range backed {
		r.addExtended(amount)
	}
	if r.early != "" {
		r.note("the field %s, which Kubernetes %s heeds only behind a feature gate", r.early, view.Version())
	}
	return r.claims, r.unknown
}

func extended(view *cluster.View, requests cluster.Resources) (amounts cluster.Resources) {
	for _, amount := range requests {
		if view.Has(cluster.DevicesAsResources) && strings.Contains(string(amount.Name), "/") {
			amounts = append(amounts, amount)
		}
	}
	return amounts
}

// ClassBehind returns the DeviceClass whose devices stand for an extended resource, or nil.
// Of several the newest counts.
func ClassBehind(view *cluster.View, name corev1.ResourceName) *manifest.Object {
	if !view.Has(cluster.DevicesAsResources) || !strings.Contains(string(name), "/") {
		return nil
	}
	if className, implicit := strings.CutPrefix(string(name), resourceapi.ResourceDeviceClassPrefix); implicit {
		_, object := classNamed(view, className)
		return object
	}
	var newest *resourceapi.DeviceClass
	var found *manifest.Object
	for class, object := range cluster.Each[*resourceapi.DeviceClass](view, "DeviceClass", "") {
		if ptr.Deref(class.Spec.ExtendedResourceName, "") != string(name) {
			continue
		}
		if found == nil || !view.Applied(found) &&
			(view.Applied(object) || class.CreationTimestamp.After(newest.CreationTimestamp.Time)) {
			newest, found = class, object
		}
	}
	return found
}

// whyUnknown says why the view does not tell which devices there are, or returns "".
func (inv *Inventory) whyUnknown() string {
	view := inv.view
	if !view.Has(cluster.DeviceClaims) {
		return "before 1.34 they are behind a feature gate"
	}
	if i := slices.IndexFunc(view.Unread, kinds.IsForDevices); i >= 0 {
		return "objects of kind " + view.Unread[i] + " could not be read"
	}
	for _, kind := range []string{"ResourceSlice", "DeviceClass"} {
		switch scopes := view.NamespacesWith(kind); {
		case len(scopes) == 0 && !inv.listsAll():
			return "the cluster's files have no " + kind
		case slices.ContainsFunc(scopes, func(namespace string) bool { return namespace != "" }):
			// Only an object that could not be read as its type is given a namespace.
			return "some " + kind + " has an API version before v1beta2"
		}
	}
	return ""
}

// listsAll reports whether an object that the view lacks does not exist.
func (inv *Inventory) listsAll() bool { return inv.view.Complete && !inv.view.LacksEvidence }

// reader gathers the claims of one pod.
type reader struct {
	*Inventory
	facts   *fact.Set
	claims  []*Claim
	unknown []string
}

func (r *reader) note(format string, args ...any) {
	if words := fmt.Sprintf(format, args...); !slices.Contains(r.unknown, words) {
		r.unknown = append(r.unknown, words)
	}
}

func (r *reader) add(c *Claim) {
	c.digest = digestOf(c.devices).Text(string(c.Resource))
	if c.Shared {
		c.digest = c.digest.Text(c.String())
	}
	r.claims = append(r.claims, c)
}

// find returns the claim that a pod names, not yet compiled, and what it asks for. That is nil if the view lacks it.
func (r *reader) find(
	namespace string,
	reference corev1.PodResourceClaim,
) (c *Claim, at source, written *resourceapi.DeviceClaim) {
	c = &Claim{Ref: manifest.Ref{Kind: templateKind, Namespace: namespace}}
	if reference.ResourceClaimName != nil {
		c.Kind, c.Name, c.Shared = claimKind, *reference.ResourceClaimName, true
		if claim, found := cluster.Get[*resourceapi.ResourceClaim](r.view, c.Kind, namespace, c.Name); found != nil {
			at, written = source{found, "spec.devices."}, &claim.Spec.Devices
			if claim.DeletionTimestamp != nil {
				c.Problem = "is being deleted"
			}
		}
		return c, at, written
	}
	c.Name = ptr.Deref(reference.ResourceClaimTemplateName, "")
	template, found := cluster.Get[*resourceapi.ResourceClaimTemplate](r.view, c.Kind, namespace, c.Name)
	if found != nil {
		at, written = source{found, "spec.spec.devices."}, &template.Spec.Spec.Devices
	}
	return c, at, written
}

// forbidden returns the claims that no pod gets, whatever devices there are.
func (r *reader) forbidden(namespace string, spec *corev1.PodSpec) []*Claim {
	for _, reference := range spec.ResourceClaims {
		if c, at, written := r.find(namespace, reference); written != nil {
			if r.checkAdminAccess(c, at, written); c.Problem != "" {
				r.add(c)
			}
		}
	}
	return r.claims
}

func (r *reader) addReferenced(namespace string, reference corev1.PodResourceClaim) {
	c, at, written := r.find(namespace, reference)
	switch {
	case slices.ContainsFunc(r.claims, func(other *Claim) bool { return c.Shared && other.Ref == c.Ref }):
		return
	case written != nil:
		r.compile(c, at, written.DeepCopy())
		r.checkAdminAccess(c, at, written)
		if r.unreserved(c.Ref) {
			r.note("ResourceClaim %s, which has devices and no pod: it is taken to keep them", c.Name)
		}
	case r.leftOut(c.Ref, reference):
		r.note(
			"the devices of %s %s, which is left out of the cluster's files or has an API version before v1beta2",
			c.Kind,
			c.Name,
		)
		return
	default:
		c.Problem = "does not exist"
	}
	r.add(c)
}

// checkAdminAccess finds a claim that cannot be created, as its namespace does not allow what it asks for.
func (r *reader) checkAdminAccess(c *Claim, at source, written *resourceapi.DeviceClaim) {
	const label = resourceapi.DRAAdminNamespaceLabelKey
	i := slices.IndexFunc(written.Requests, func(request resourceapi.DeviceRequest) bool {
		return request.Exactly != nil && ptr.Deref(request.Exactly.AdminAccess, false)
	})
	if i < 0 || c.Shared && r.view.Existing(c.Ref) != nil {
		return
	}
	says := fact.Saying("needs the label " + label + "=true on namespace " + c.Namespace)
	switch namespace, _ := cluster.Get[*corev1.Namespace](r.view, "Namespace", "", c.Namespace); {
	case namespace == nil:
		r.note("adminAccess in %s %s: its namespace is taken to have the label %s", c.Kind, c.Name, label)
	case namespace.Labels[label] != "true" && r.holds(at, fmt.Sprintf("requests[%d].exactly.adminAccess", i), says):
		c.Problem = "asks for admin access, which its namespace does not allow"
	}
}

// leftOut reports whether a claim or template that the view lacks may exist all the same.
func (r *reader) leftOut(ref manifest.Ref, reference corev1.PodResourceClaim) bool {
	if _, untyped := cluster.Get[*unstructured.Unstructured](r.view, ref.Kind, ref.Namespace, ref.Name); untyped != nil {
		return true
	}
	same := func(other corev1.PodResourceClaim) bool {
		return ptr.Equal(other.ResourceClaimName, reference.ResourceClaimName) &&
			ptr.Equal(other.ResourceClaimTemplateName, reference.ResourceClaimTemplateName)
	}
	return !r.listsAll() && slices.ContainsFunc(r.view.PodsIn(ref.Namespace), func(pod *cluster.Pod) bool {
		return pod.Node() != cluster.NoNode && slices.ContainsFunc(pod.Spec.ResourceClaims, same)
	})
}

func (r *reader) addExtended(amount cluster.Amount) {
	class := ClassBehind(r.view, amount.Name)
	c := &Claim{Ref: class.Ref, Resource: amount.Name}
	if r.supplied(class.Name) {
		c.devices.Requests = []resourceapi.DeviceRequest{{Name: "extended", Exactly: &resourceapi.ExactDeviceRequest{
			DeviceClassName: class.Name, AllocationMode: resourceapi.DeviceAllocationModeExactCount, Count: amount.Value,
		}}}
	}
	r.add(c)
}
