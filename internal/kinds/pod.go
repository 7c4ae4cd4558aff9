package kinds

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
)

var podKind = &Kind{
	GroupVersionKind: core.WithKind("Pod"), Resource: "pods", Short: "po",
	Controller: Bare,
	code: code[corev1.Pod]{
		read: func(pod *corev1.Pod) Workload {
			return Workload{Labels: pod.Labels, Annotations: pod.Annotations, Spec: &pod.Spec, Replicas: 1, Wanted: 1}
		},
		defaults: func(pod *corev1.Pod) { DefaultPod(&pod.Spec) },
	},
}

// DefaultTemplate applies the defaults that pods and templates share.
func DefaultTemplate(spec *corev1.PodSpec) {
	spec.RestartPolicy = cmp.Or(spec.RestartPolicy, corev1.RestartPolicyAlways)
	spec.SchedulerName = cmp.Or(spec.SchedulerName, corev1.DefaultSchedulerName)
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			c := &containers[i]
			if slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.Protocol == "" }) {
				c.Ports = slices.Clone(c.Ports)
				for j := range c.Ports {
					c.Ports[j].Protocol = cmp.Or(c.Ports[j].Protocol, corev1.ProtocolTCP)
				}
			}
		}
	}
	for _, volume := range spec.Volumes {
		if volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil {
			orDefault(&volume.Ephemeral.VolumeClaimTemplate.Spec.VolumeMode, corev1.PersistentVolumeFilesystem)
		}
	}
}

// DefaultPod applies the defaults that Kubernetes gives to a pod and not to a
// template: limits stand in for missing requests, for containers and for the
// pod, and on the host's network every port is a host port. It replaces what
// it changes, so spec may be a shallow copy of a template's.
func DefaultPod(spec *corev1.PodSpec) {
	spec.InitContainers = defaultContainers(spec.InitContainers, spec.HostNetwork)
	spec.Containers = defaultContainers(spec.Containers, spec.HostNetwork)
	if spec.Resources != nil && len(spec.Resources.Limits)+len(spec.Resources.Requests) > 0 {
		spec.Resources = defaultPodResources(spec)
	}
}

func defaultContainers(containers []corev1.Container, hostNetwork bool) []corev1.Container {
	lacksHostPort := func(p corev1.ContainerPort) bool { return hostNetwork && p.HostPort == 0 }
	cloned := false
	for i := range containers {
		resources, ports := containers[i].Resources, containers[i].Ports
		requests := filledFrom(resources.Requests, resources.Limits)
		if len(requests) == len(resources.Requests) && !slices.ContainsFunc(ports, lacksHostPort) {
			continue
		}
		if !cloned {
			containers, cloned = slices.Clone(containers), true
		}
		ports = slices.Clone(ports)
		for j, port := range ports {
			if lacksHostPort(port) {
				ports[j].HostPort = port.ContainerPort
			}
		}
		containers[i].Resources.Requests, containers[i].Ports = requests, ports
	}
	return containers
}

// defaultPodResources takes a missing request from the containers' sum where
// they ask for the resource, and otherwise from the pod's limit.
func defaultPodResources(spec *corev1.PodSpec) *corev1.ResourceRequirements {
	pod, resources := &corev1.Pod{Spec: *spec}, *spec.Resources

	hugePages := resourcehelper.AggregateContainerLimits(pod, resourcehelper.PodResourcesOptions{})
	maps.DeleteFunc(hugePages, func(name corev1.ResourceName, _ resource.Quantity) bool {
		_, requested := resources.Requests[name]
		return requested || !isHugePages(name)
	})
	if resources.Limits = filledFrom(resources.Limits, hugePages); len(resources.Limits) == 0 {
		return spec.Resources
	}
	summed := resourcehelper.AggregateContainerRequests(pod, resourcehelper.PodResourcesOptions{})
	maps.DeleteFunc(summed, func(name corev1.ResourceName, _ resource.Quantity) bool {
		return name != corev1.ResourceCPU && name != corev1.ResourceMemory
	})
	resources.Requests = filledFrom(filledFrom(resources.Requests, summed), resources.Limits)
	return &resources
}

func isHugePages(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

// filledFrom returns list, or a copy of it with the entries of more that it lacks.
func filledFrom(list, more corev1.ResourceList) corev1.ResourceList {
	for name := range more {
		if _, ok := list[name]; !ok {
			filled := maps.Clone(more)
			maps.Copy(filled, list)
			return filled
		}
	}
	return list
}
