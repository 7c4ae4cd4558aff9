package control

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/trim"
)

// A running pod's requests and limits come from its template, a LimitRange, a webhook
// or a resize. Only a webhook's carry over to its replacement.

// webhookSpec returns a pod's spec with the amounts that its template and webhooks gave it.
func (c *Catalog) webhookSpec(w *Workload, pod *cluster.Pod, template *corev1.PodSpec) *corev1.PodSpec {
	spec := pod.Spec
	c.forgetLimitRange(&spec, pod)
	if sameAmounts(&spec, template) {
		return &spec
	}
	switch {
	case wasResized(pod):
	case c.mayBeResized(pod):
		w.noteUnknown(
			ofNewPods,
			"whether pod "+pod.Name+" was resized in place: its replacement is taken to ask as its template does",
		)
	default:
		if c.View.LacksEvidence && c.defaultsDiffer(pod, template) {
			w.noteUnknown(ofNewPods, "whether a LimitRange gave pod "+pod.Name+" its requests: "+oldSnapshot)
		}
		return &spec
	}
	editContainers(&spec, func(container *corev1.Container) {
		if written := containerIn(template, container.Name); written != nil {
			container.Resources = written.Resources
		}
	})
	return &spec
}

const oldSnapshot = "the snapshot is from an older berth, which did not keep that"

func containerIn(spec *corev1.PodSpec, name string) *corev1.Container {
	if found := containerNamed(spec.Containers, name); found != nil {
		return found
	}
	return containerNamed(spec.InitContainers, name)
}

// editContainers gives the spec its own copies of the containers, edited.
func editContainers(spec *corev1.PodSpec, edit func(*corev1.Container)) {
	for _, list := range []*[]corev1.Container{&spec.InitContainers, &spec.Containers} {
		*list = slices.Clone(*list)
		for i := range *list {
			edit(&(*list)[i])
		}
	}
}

// sameAmounts reports whether a pod's containers ask for what the template says, where a limit stands for its request.
func sameAmounts(pod, template *corev1.PodSpec) bool {
	differs := func(written corev1.Container) bool {
		found := containerIn(pod, written.Name)
		if found == nil {
			return false
		}
		own, wanted := &found.Resources, &written.Resources
		for name := range own.Requests {
			_, requested := wanted.Requests[name]
			if !sameEntry(own.Requests, wanted.Requests, name) && (requested || !sameEntry(own.Requests, wanted.Limits, name)) {
				return true
			}
		}
		return !equality.Semantic.DeepEqual(own.Limits, wanted.Limits)
	}
	return !slices.ContainsFunc(template.Containers, differs) && !slices.ContainsFunc(template.InitContainers, differs)
}

// wasResized is also true while a resize is under way, when a container holds other amounts than it asks for.
func wasResized(pod *cluster.Pod) bool {
	pending := func(c corev1.PodCondition) bool { return c.Type == corev1.PodResizePending }
	return trim.Resized(pod.Pod) || len(pod.Status.ContainerStatuses) > 0 ||
		slices.ContainsFunc(pod.Status.Conditions, pending)
}

// mayBeResized reports whether a pod's spec has changed, and nothing tells how. kubectl get leaves out who changed it.
func (c *Catalog) mayBeResized(pod *cluster.Pod) bool {
	return wasChanged(pod) && (!c.View.Complete || c.View.LacksEvidence)
}

// wasChanged reports whether a pod's spec is known to have changed since it was made.
func wasChanged(pod *cluster.Pod) bool {
	unchanged := int64(1)
	if pod.Terminating() {
		unchanged++
	}
	return pod.Generation > unchanged
}

// defaulted matches one item of the LimitRanger's annotation, such as "cpu, memory request for container main".
var defaulted = regexp.MustCompile(`([^:;]+) (request|limit) for (?:init )?container ([^\s;]+)`)

// forgetLimitRange takes out the defaults that a LimitRange gave a pod, unless today's are not known.
func (c *Catalog) forgetLimitRange(spec *corev1.PodSpec, pod *cluster.Pod) {
	said := pod.Annotations[trim.LimitRangerAnnotation]
	if said == "" || !c.View.Lists("LimitRange") {
		return
	}
	items := defaulted.FindAllStringSubmatch(said, -1)
	editContainers(spec, func(container *corev1.Container) {
		for _, item := range items {
			list := &container.Resources.Requests
			if item[2] == "limit" {
				list = &container.Resources.Limits
			}
			if item[3] != container.Name {
				continue
			}
			*list = maps.Clone(*list)
			for name := range strings.SplitSeq(item[1], ",") {
				delete(*list, corev1.ResourceName(strings.TrimSpace(name)))
			}
		}
	})
}

// defaultsDiffer reports whether a pod has a request that its template omits,
// and that a LimitRange would now set otherwise.
func (c *Catalog) defaultsDiffer(pod *cluster.Pod, template *corev1.PodSpec) bool {
	for limits := range cluster.Each[*corev1.LimitRange](c.View, "LimitRange", pod.Namespace) {
		for _, item := range limits.Spec.Limits {
			for name := range item.DefaultRequest {
				if slices.ContainsFunc(template.Containers, func(written corev1.Container) bool {
					_, requested := written.Resources.Requests[name]
					_, limited := written.Resources.Limits[name]
					own := containerIn(&pod.Spec, written.Name)
					if requested || limited || own == nil {
						return false
					}
					_, has := own.Resources.Requests[name]
					return has && !sameEntry(own.Resources.Requests, item.DefaultRequest, name)
				}) {
					return true
				}
			}
		}
	}
	return false
}
