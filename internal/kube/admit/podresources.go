package admit

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	podresource "k8s.io/component-helpers/resource"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kinds"
)

// applyDefaults gives the pod what the API server fills in before admission.
func (a *admission) applyDefaults() {
	own := a.spec.Resources
	if !a.view.Has(cluster.PodLevelResources) {
		own, a.spec.Resources = nil, nil
	}
	if kinds.DefaultPod(a.spec); a.defaultsLate() {
		a.spec.Resources = own
	}
	if a.spec.Resources == nil {
		return
	}
	a.whole = &container{
		Container: &corev1.Container{Resources: *a.spec.Resources.DeepCopy()},
		object:    a.template.Object, path: a.template.Path, written: &corev1.Container{},
	}
	if written := a.template.Written.Resources; written != nil {
		a.whole.written.Resources = *written
	}
}

func (a *admission) defaultsLate() bool {
	return a.view.Has(cluster.LatePodResourceDefaults) && !a.template.Exists
}

// relaxPodResources zeroes the pod's own amounts whose fact does not hold.
func (a *admission) relaxPodResources() {
	if a.whole == nil {
		return
	}
	relaxed := *a.whole
	relaxed.Container = &corev1.Container{Resources: *a.spec.Resources}
	// A request that is only the containers' sum goes with theirs.
	maps.DeleteFunc(relaxed.Resources.Requests, func(name corev1.ResourceName, _ resource.Quantity) bool {
		_, requested := relaxed.written.Resources.Requests[name]
		return !requested && slices.ContainsFunc(a.containers, func(c container) bool {
			return entry(c.Resources.Requests, name) != nil
		})
	})
	a.relaxAmounts(&relaxed)
	*a.spec.Resources, a.whole.waived = relaxed.Resources, relaxed.waived
}

// checkPodResources validates the pod's own amounts against containers that have their LimitRange's defaults.
func (a *admission) checkPodResources() {
	if a.whole == nil {
		return
	}
	pod, own := &corev1.Pod{Spec: *a.spec}, a.whole.Resources
	sums := podresource.AggregateContainerRequests(pod, podresource.PodResourcesOptions{})
	for list, amounts := range []corev1.ResourceList{own.Requests, own.Limits} {
		for _, name := range namesIn(amounts) {
			if amount, sum := amounts[name], sums[name]; !a.whole.waived[name] && amount.Cmp(sum) < 0 {
				a.refuse("its containers ask for %s %s with their defaults, above the pod's %s of %s",
					&sum, name, []string{"request", "limit"}[list], &amount)
			}
		}
	}
	for _, c := range a.spec.Containers {
		for _, name := range namesIn(own.Limits) {
			if limit, whole := c.Resources.Limits[name], own.Limits[name]; !a.whole.waived[name] && limit.Cmp(whole) > 0 {
				a.refuse("container %s gets a default limit of %s %s, above the pod's of %s", c.Name, &limit, name, &whole)
			}
		}
	}
	if a.defaultsLate() && len(own.Requests)+len(own.Limits) > 0 {
		a.spec.Resources = lateDefaults(pod, sums)
	}
}

// lateDefaults takes a missing request from the containers' sum, and a missing limit from theirs if all have one.
func lateDefaults(pod *corev1.Pod, sums corev1.ResourceList) *corev1.ResourceRequirements {
	containers := slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
	limits := podresource.AggregateContainerLimits(pod, podresource.PodResourcesOptions{})
	kinds.DefaultPod(&pod.Spec)
	resources := pod.Spec.Resources.DeepCopy()
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		if sum, asked := sums[name]; asked && entry(resources.Requests, name) == nil {
			setAmount(&resources.Requests, name, sum)
		}
		unlimited := func(c corev1.Container) bool { return entry(c.Resources.Limits, name) == nil }
		if entry(resources.Limits, name) == nil && !slices.ContainsFunc(containers, unlimited) {
			larger := slices.MaxFunc([]resource.Quantity{limits[name], resources.Requests[name]},
				func(a, b resource.Quantity) int { return a.Cmp(b) })
			setAmount(&resources.Limits, name, larger)
		}
	}
	return resources
}
