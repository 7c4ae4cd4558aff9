package admit

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
)

const countPrefix = "count/"

// Count is an entry of a quota that limits how many objects of a kind a namespace has.
type Count struct {
	Quota *manifest.Object
	Name  corev1.ResourceName
	Hard  int
	// Used is what the cluster's own quota reports.
	Used int
}

// Counts lists the limits on the number of objects of a kind. A quota with scopes counts only pods or claims.
func Counts(view *cluster.View, namespace string, kind schema.GroupKind) []Count {
	var counts []Count
	for quota, object := range cluster.Each[*corev1.ResourceQuota](view, "ResourceQuota", namespace) {
		if !inAllScopes(quota, func(scope) bool { return false }) {
			continue
		}
		plural, _ := meta.UnsafeGuessKindToResource(kind.WithVersion(""))
		resource := corev1.ResourceName(plural.GroupResource().String())
		for _, name := range []corev1.ResourceName{countPrefix + resource, resource} {
			counts = appendCount(counts, view, object, name)
		}
	}
	return counts
}

// CountsNamed lists the limits that have this name in spec.hard.
func CountsNamed(view *cluster.View, namespace string, name corev1.ResourceName) (counts []Count) {
	for _, object := range cluster.Each[*corev1.ResourceQuota](view, "ResourceQuota", namespace) {
		counts = appendCount(counts, view, object, name)
	}
	return counts
}

func appendCount(counts []Count, view *cluster.View, quota *manifest.Object, name corev1.ResourceName) []Count {
	hard, limited := quota.Value.(*corev1.ResourceQuota).Spec.Hard[name]
	if !limited {
		return counts
	}
	used := reportedUse(view, quota.Ref)[name]
	return append(counts, Count{Quota: quota, Name: name, Hard: int(hard.Value()), Used: int(used.Value())})
}

// reportedUse is the status of a quota of the cluster.
func reportedUse(view *cluster.View, quota manifest.Ref) corev1.ResourceList {
	if existing := manifest.As[corev1.ResourceQuota](view.Existing(quota)); existing != nil {
		return existing.Status.Used
	}
	return nil
}

// Refusal returns why an object of a kind cannot be created, where the namespace has so many and
// wants so many more, that one among them. It returns nil if all fit.
func (c Count) Refusal(kind string, has, wants int) *Refusal {
	if has+wants <= c.Hard {
		return nil
	}
	says := fmt.Sprintf("the namespace may have %s; it has %d, and needs %d more", fact.Count(c.Hard, kind), has, wants)
	return &Refusal{
		Reason:    fmt.Sprintf("its %s cannot be created: it would exceed the %s of quota %s", kind, c.Name, c.Quota.Name),
		Causes:    []fact.Fact{{Object: c.Quota, Field: fact.Entry("spec.hard", string(c.Name)), Says: fact.Saying(says)}},
		Contested: has < c.Hard,
	}
}

// ServiceCharge is what a Service takes of a quota, beside its place in their number.
func ServiceCharge(service *corev1.Service) Charge {
	balanced, c := service.Spec.Type == corev1.ServiceTypeLoadBalancer, Charge{}
	if balanced {
		c[corev1.ResourceServicesLoadBalancers] = 1
	}
	allPorts := service.Spec.Type == corev1.ServiceTypeNodePort ||
		balanced && ptr.Deref(service.Spec.AllocateLoadBalancerNodePorts, true)
	for _, port := range service.Spec.Ports {
		if allPorts || port.NodePort != 0 {
			c[corev1.ResourceServicesNodePorts]++
		}
	}
	return c
}
