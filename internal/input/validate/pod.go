package validate

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	resourcehelper "k8s.io/component-helpers/resource"
)

func (v *validator) podSpec(spec *corev1.PodSpec, labels map[string]string, path *field.Path) {
	v.require(len(spec.Containers) > 0, path.Child("containers"))
	names, ports := sets.New[string](), sets.New[corev1.ContainerPort]()
	for i := range spec.InitContainers {
		c, at := &spec.InitContainers[i], path.Child("initContainers").Index(i)
		// Init containers take turns, so they may use one port. The host's network does not bind their numbers.
		v.container(c, false, names, sets.New[corev1.ContainerPort](), at)
		oneOf(
			v,
			c.RestartPolicy,
			at.Child("restartPolicy"),
			corev1.ContainerRestartPolicyAlways,
			corev1.ContainerRestartPolicyOnFailure,
			corev1.ContainerRestartPolicyNever,
		)
	}
	for i := range spec.Containers {
		v.container(&spec.Containers[i], spec.HostNetwork, names, ports, path.Child("containers").Index(i))
	}
	v.podResources(spec, path.Child("resources"))
	v.resources(corev1.ResourceRequirements{Limits: spec.Overhead}, path.Child("overhead"))
	v.podVolumes(spec.Volumes, path.Child("volumes"))
	v.labels(spec.NodeSelector, path.Child("nodeSelector"))
	v.affinity(spec.Affinity, labels, path.Child("affinity"))
	v.spread(spec.TopologySpreadConstraints, labels, path.Child("topologySpreadConstraints"))
	v.tolerations(spec.Tolerations, path.Child("tolerations"))
	oneOf(v, spec.PreemptionPolicy, path.Child("preemptionPolicy"), corev1.PreemptLowerPriority, corev1.PreemptNever)
}

func (v *validator) uniqueName(name string, taken sets.Set[string], parent *field.Path) {
	if v.require(name != "", parent.Child("name")) && taken.Has(name) {
		v.invalid(parent.Child("name"), name, "is used twice")
	}
	taken.Insert(name)
}

func (v *validator) container(
	c *corev1.Container,
	hostNetwork bool,
	names sets.Set[string],
	hostPorts sets.Set[corev1.ContainerPort],
	path *field.Path,
) {
	v.uniqueName(c.Name, names, path)
	v.resources(c.Resources, path.Child("resources"))
	const lastPort = 65535
	for i, port := range c.Ports {
		at := path.Child("ports").Index(i)
		if v.require(port.ContainerPort != 0, at.Child("containerPort")) &&
			(port.ContainerPort < 0 || port.ContainerPort > lastPort) {
			v.invalid(at.Child("containerPort"), port.ContainerPort, "must be from 1 to %d", lastPort)
		}
		oneOf(v, &port.Protocol, at.Child("protocol"), corev1.ProtocolTCP, corev1.ProtocolUDP, corev1.ProtocolSCTP)
		held := corev1.ContainerPort{HostIP: port.HostIP, HostPort: port.HostPort, Protocol: port.Protocol}
		switch at = at.Child("hostPort"); {
		case port.HostPort == 0:
		case port.HostPort < 0 || port.HostPort > lastPort:
			v.invalid(at, port.HostPort, "must be from 1 to %d", lastPort)
		case hostNetwork && port.HostPort != port.ContainerPort:
			v.invalid(at, port.HostPort, "must equal containerPort on the host's network")
		case hostPorts.Has(held):
			v.invalid(at, port.HostPort, "is used twice")
		}
		hostPorts.Insert(held)
	}
}

func sortedNames(list corev1.ResourceList) []corev1.ResourceName {
	return slices.Sorted(maps.Keys(list))
}

func (v *validator) amounts(list corev1.ResourceList, path *field.Path) {
	for _, name := range sortedNames(list) {
		if amount := list[name]; amount.Sign() < 0 {
			v.invalid(path.Key(string(name)), amount.String(), "must not be negative")
		}
	}
}

func isHugePages(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

// IsExtended reports whether a resource is one that a device plugin or an operator adds.
func IsExtended(name corev1.ResourceName) bool {
	return strings.Contains(string(name), "/") && !strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
}

// IsExact reports whether a resource cannot be overcommitted, so that a request needs an equal limit.
func IsExact(name corev1.ResourceName) bool { return IsExtended(name) || isHugePages(name) }

func (v *validator) resourceList(list corev1.ResourceList, path *field.Path) {
	v.amounts(list, path)
	for _, name := range sortedNames(list) {
		switch amount, at := list[name], path.Key(string(name)); {
		case IsExtended(name) && amount.MilliValue()%1000 != 0:
			v.invalid(at, amount.String(), "must be a whole number")
		case IsExtended(name) && strings.HasPrefix(string(name), corev1.DefaultResourceRequestsPrefix):
			v.forbid(at, "is a name for a quota; leave out %s", corev1.DefaultResourceRequestsPrefix)
		case strings.Contains(string(name), "/"):
			v.labelName(string(name), at)
		case isHugePages(name):
			size, err := resource.ParseQuantity(strings.TrimPrefix(string(name), corev1.ResourceHugePagesPrefix))
			if err != nil || size.Sign() <= 0 || amount.Value()%size.Value() != 0 {
				v.invalid(at, amount.String(), "must be a whole number of pages of this size")
			}
		default:
			oneOf(
				v,
				&name,
				at,
				corev1.ResourceCPU,
				corev1.ResourceMemory,
				corev1.ResourceEphemeralStorage,
				"hugepages-SIZE",
				"DOMAIN/NAME",
			)
		}
	}
}

func (v *validator) resources(r corev1.ResourceRequirements, path *field.Path) {
	before := len(v.errs)
	v.resourceList(r.Limits, path.Child("limits"))
	// A pod's requests hold copies of its limits, which are to be blamed once.
	if len(v.errs) == before {
		v.resourceList(r.Requests, path.Child("requests"))
	}
	names := slices.Concat(sortedNames(r.Requests), sortedNames(r.Limits))
	hasCompute := slices.Contains(names, corev1.ResourceCPU) || slices.Contains(names, corev1.ResourceMemory)
	if slices.ContainsFunc(names, isHugePages) && !hasCompute {
		v.forbid(path, "has huge pages, which need cpu or memory beside them")
	}
	for _, name := range sortedNames(r.Requests) {
		request, at := r.Requests[name], path.Child("requests").Key(string(name))
		limit, limited := r.Limits[name]
		if IsExact(name) && (!limited || limit.Cmp(request) != 0) {
			v.invalid(at, request.String(), "needs an equal limit, as this resource cannot be overcommitted")
		} else if limited && request.Cmp(limit) > 0 {
			v.invalid(at, request.String(), "is above its limit of %s", limit.String())
		}
	}
}

func (v *validator) podResources(spec *corev1.PodSpec, path *field.Path) {
	if spec.Resources == nil {
		return
	}
	v.resources(*spec.Resources, path)
	if len(spec.Resources.Claims) > 0 {
		v.forbid(path.Child("claims"), "is only for containers")
	}
	for _, name := range slices.Concat(sortedNames(spec.Resources.Requests), sortedNames(spec.Resources.Limits)) {
		if !resourcehelper.IsSupportedPodLevelResource(name) {
			v.invalid(path, name, "cannot be set for a whole pod")
		}
	}
	for i := range spec.Containers {
		for _, name := range sortedNames(spec.Containers[i].Resources.Limits) {
			own := spec.Containers[i].Resources.Limits[name]
			if limit, ok := spec.Resources.Limits[name]; ok && own.Cmp(limit) > 0 {
				v.invalid(path.Child("limits").Key(string(name)), limit.String(), "is below the limit of a container, %s", &own)
			}
		}
	}
	summed := resourcehelper.AggregateContainerRequests(&corev1.Pod{Spec: *spec}, resourcehelper.PodResourcesOptions{})
	for _, name := range sortedNames(spec.Resources.Requests) {
		if request, sum := spec.Resources.Requests[name], summed[name]; request.Cmp(sum) < 0 {
			v.invalid(
				path.Child("requests").Key(string(name)),
				request.String(),
				"is below the %s that the containers ask for",
				sum.String(),
			)
		}
	}
}
