package cluster

import (
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	podresource "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"
)

// Unlimited is more than any node has, and small enough to add up without overflow.
const Unlimited = math.MaxInt64 >> 10

// Amount is a quantity of one resource: millicores of CPU, units of any other.
type Amount struct {
	Name  corev1.ResourceName
	Value int64
}

// Resources lists amounts in order of name. A resource that is absent is zero.
type Resources []Amount

// ResourcesOf converts from the API's form.
func ResourcesOf(list corev1.ResourceList) Resources {
	resources := make(Resources, 0, len(list)+1)
	for name, quantity := range list {
		if value := ValueOf(name, quantity); value > 0 {
			resources = append(resources, Amount{name, value})
		}
	}
	slices.SortFunc(resources, func(a, b Amount) int { return strings.Compare(string(a.Name), string(b.Name)) })
	return resources
}

// ValueOf converts a quantity to the unit of Amount.
func ValueOf(name corev1.ResourceName, quantity resource.Quantity) int64 {
	scale := 1.0
	if name == corev1.ResourceCPU {
		scale = 1000
	}
	switch {
	case quantity.AsApproximateFloat64()*scale >= Unlimited:
		return Unlimited
	case name == corev1.ResourceCPU:
		return quantity.MilliValue()
	}
	return quantity.Value()
}

// String prints an amount as a user would write it.
func (a Amount) String() string {
	switch {
	case a.Name == corev1.ResourceCPU:
		return resource.NewMilliQuantity(a.Value, resource.DecimalSI).String()
	case a.Value >= 1<<20 && a.Value%(1<<20) != 0 && a.Value%1e6 != 0:
		return resource.NewQuantity(a.Value>>20<<20, resource.BinarySI).String()
	case a.Value%1024 == 0:
		return resource.NewQuantity(a.Value, resource.BinarySI).String()
	}
	return resource.NewQuantity(a.Value, resource.DecimalSI).String()
}

// Of returns the amount of one resource.
func (r Resources) Of(name corev1.ResourceName) int64 {
	for _, amount := range r {
		if amount.Name == name {
			return amount.Value
		}
	}
	return 0
}

// Add adds other, times over, and returns the result. Like append, it may write to r.
func (r Resources) Add(other Resources, times int64) Resources {
	for _, amount := range other {
		r = r.merge(amount.Name, func(have int64) int64 {
			if times > 0 && amount.Value > (Unlimited-have)/times {
				return Unlimited
			}
			return have + amount.Value*times
		})
	}
	return r
}

// Raise lifts each amount to at least other's. Like append, it may write to r.
func (r Resources) Raise(other Resources) Resources {
	for _, amount := range other {
		r = r.merge(amount.Name, func(have int64) int64 { return max(have, amount.Value) })
	}
	return r
}

func (r Resources) merge(name corev1.ResourceName, change func(int64) int64) Resources {
	i := 0
	for i < len(r) && r[i].Name < name {
		i++
	}
	if i == len(r) || r[i].Name != name {
		r = slices.Insert(r, i, Amount{Name: name})
	}
	r[i].Value = change(r[i].Value)
	return r
}

// Digest is equal for equal resources.
func (r Resources) Digest() Digest {
	var digest Digest
	for _, amount := range r {
		digest = digest.Text(string(amount.Name)).With(uint64(amount.Value))
	}
	return digest
}

// Weight is the CPU and memory by which the scheduler scores a pod.
type Weight struct{ CPU, Memory int64 }

// What the scheduler takes a container to use where it names no request.
var scoredByDefault = corev1.ResourceList{
	corev1.ResourceCPU:    resource.MustParse("100m"),
	corev1.ResourceMemory: resource.MustParse("200Mi"),
}

var onePod = Resources{{corev1.ResourcePods, 1}}

// Requests returns what a pod takes of its node, its place among the node's pods included.
func Requests(pod *corev1.Pod) (Resources, Weight) {
	// Most pods have one container and nothing to add up.
	if spec := &pod.Spec; asksByContainers(pod) && len(spec.Containers) == 1 && len(spec.InitContainers) == 0 &&
		!leavesRequestsOut(spec) {
		requests := ResourcesOf(spec.Containers[0].Resources.Requests).Add(onePod, 1)
		return requests, Weight{requests.Of(corev1.ResourceCPU), requests.Of(corev1.ResourceMemory)}
	}
	options := podresource.PodResourcesOptions{
		// Only a version that resizes a whole pod in place writes the status that this reads.
		UseStatusResources: true, InPlacePodLevelResourcesVerticalScalingEnabled: pod.Spec.Resources != nil,
	}
	requests := ResourcesOf(podresource.PodRequests(pod, options)).Add(onePod, 1)
	scored := requests
	if leavesRequestsOut(&pod.Spec) {
		options.NonMissingContainerRequests = scoredByDefault
		if podresource.IsPodLevelRequestsSet(pod) {
			// Beside pod-level requests, only a resource that nothing asks for gets the default.
			options.NonMissingContainerRequests = corev1.ResourceList{}
			for name, quantity := range scoredByDefault {
				if requests.Of(name) == 0 {
					options.NonMissingContainerRequests[name] = quantity
				}
			}
		}
		scored = ResourcesOf(podresource.PodRequests(pod, options))
	}
	return requests, Weight{scored.Of(corev1.ResourceCPU), scored.Of(corev1.ResourceMemory)}
}

// asksByContainers reports whether a pod's requests follow from its containers' specs alone.
func asksByContainers(pod *corev1.Pod) bool {
	return pod.Spec.Resources == nil && len(pod.Spec.Overhead) == 0 && len(pod.Status.ContainerStatuses) == 0 &&
		len(pod.Status.InitContainerStatuses) == 0
}

// asksAlike reports whether Requests is sure to give the same for two pods. It is much the cheaper.
func asksAlike(a, b *corev1.Pod) bool {
	same := func(a, b []corev1.Container) bool {
		if len(a) != len(b) {
			return false
		}
		for i := range a {
			if x, y := &a[i], &b[i]; x != y &&
				(!ptr.Equal(x.RestartPolicy, y.RestartPolicy) ||
					!maps.EqualFunc(x.Resources.Requests, y.Resources.Requests, resource.Quantity.Equal)) {
				return false
			}
		}
		return true
	}
	return asksByContainers(a) && asksByContainers(b) && same(a.Spec.Containers, b.Spec.Containers) &&
		same(a.Spec.InitContainers, b.Spec.InitContainers)
}

func leavesRequestsOut(spec *corev1.PodSpec) bool {
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			_, hasCPU := containers[i].Resources.Requests[corev1.ResourceCPU]
			_, hasMemory := containers[i].Resources.Requests[corev1.ResourceMemory]
			if !hasCPU || !hasMemory {
				return true
			}
		}
	}
	return false
}

// weightWithoutSidecars takes every init container for one that ends before the pod starts.
func weightWithoutSidecars(pod *corev1.Pod) Weight {
	plain := &corev1.Pod{Spec: pod.Spec}
	plain.Spec.InitContainers = slices.Clone(pod.Spec.InitContainers)
	for i := range plain.Spec.InitContainers {
		plain.Spec.InitContainers[i].RestartPolicy = nil
	}
	_, weight := Requests(plain)
	return weight
}
