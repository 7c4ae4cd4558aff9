// Package admit does to a pod or a claim what the API server's admission does:
// it fills in defaults, and refuses what a policy or a quota forbids.
package admit

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/schedule"
)

// Origin is where a pod's spec is written.
type Origin struct {
	Object *manifest.Object
	// Path leads from Object to the spec, and ends in a dot.
	Path    string
	Written *corev1.PodSpec
}

// Template is the pod that a controller sends to the API server.
type Template struct {
	Origin
	Namespace string
	Labels    map[string]string
	// Spec has what webhooks added to the running pods.
	Spec *corev1.PodSpec
	// Siblings is the selector by which the scheduler spreads the pods by default, or nil.
	Siblings *cluster.Selector
	// Daemon is true for a DaemonSet's.
	Daemon bool
	// Sample is a running pod that Spec has inherited from, or nil.
	Sample *cluster.Pod
	// Exists is true for one that only describes Sample, which admission does not see again.
	Exists bool
}

// Pod is a template after the admission plugins that look at one pod alone.
type Pod struct {
	schedule.AdmittedPod
	// Refusal says why every such pod is refused, and is empty if none is.
	Refusal string
	// Unmodelled lists what admission may do to it and berth cannot tell.
	Unmodelled []string
	containers []container
}

// admission is one template on its way through them.
type admission struct {
	view     *cluster.View
	facts    *fact.Set
	template Template
	eligible func() cluster.NodeSet

	labels  map[string]string
	spec    *corev1.PodSpec
	assumed map[string]string
	// added is AdmittedPod.AddedSelector.
	added      map[string]string
	containers []container
	// whole stands for the pod's own resources, and is nil where it has none.
	whole      *container
	refusal    string
	unmodelled []string
}

// Run takes a template through admission.
func Run(view *cluster.View, template Template) *Pod { return RunRelaxed(view, template, nil, nil) }

// RunRelaxed is Run without the rules whose facts do not hold. Eligible returns
// a new set of the nodes that suit the template with nothing relaxed.
func RunRelaxed(view *cluster.View, template Template, facts *fact.Set, eligible func() cluster.NodeSet) *Pod {
	a := &admission{
		view: view, facts: facts, template: template, eligible: eligible,
		labels: template.Labels, spec: copyForPlacement(template.Spec), assumed: view.Assumed(template.Spec),
	}
	a.applyDefaults()
	a.addTolerations()
	a.listContainers()
	if facts != nil {
		a.relaxContainers()
		a.relaxRules()
	}
	pod := &corev1.Pod{}
	if template.Exists {
		a.spec.Priority, pod.Status = ptr.To(a.view.PriorityOf(template.Sample)), template.Sample.Status
	} else {
		a.create()
	}
	pod.Spec = *a.spec
	requests, weight := cluster.Requests(pod)
	return &Pod{
		AdmittedPod: schedule.AdmittedPod{
			Namespace: template.Namespace, Labels: a.labels, Spec: a.spec, Requests: requests, Weight: weight,
			Ports: view.Ports(a.spec), Terms: view.Terms(template.Namespace, a.labels, a.spec.Affinity),
			Assumed: a.assumed, Siblings: template.Siblings, Daemon: template.Daemon, AddedSelector: a.added,
		},
		Refusal: a.refusal, Unmodelled: a.unmodelled, containers: a.containers,
	}
}

// create runs the plugins in the API server's order: those that change the pod, its validation, and
// those that judge it.
func (a *admission) create() {
	sent := len(a.spec.Tolerations)
	a.applyLimitDefaults()
	a.checkAccount()
	a.applyNamespaceSelector()
	a.applyPriority()
	a.applyNamespaceTolerations()
	a.tolerateExtendedResources()
	a.applyRuntimeClass()

	a.checkContainers()
	a.checkPodResources()
	a.checkRevisionLabel()

	a.checkNamespacePhase()
	a.checkLimitRanges()
	a.checkPodSecurity()
	a.checkTolerationWhitelist()
	a.noteTopologyLabels()
	a.noteDeviceQuotas()

	// A DaemonSet picks its nodes by its template, whatever admission then does to the pods.
	if a.template.Daemon {
		a.spec.Tolerations = a.spec.Tolerations[:sent]
		maps.DeleteFunc(a.spec.NodeSelector, func(key, _ string) bool { _, added := a.added[key]; return added })
	}
}

// copyForPlacement copies the parts of a spec that admission may change.
func copyForPlacement(spec *corev1.PodSpec) *corev1.PodSpec {
	copied := *spec
	for _, containers := range []*[]corev1.Container{&copied.InitContainers, &copied.Containers} {
		*containers = slices.Clone(*containers)
		for i := range *containers {
			c := &(*containers)[i]
			c.Resources, c.Ports = *c.Resources.DeepCopy(), slices.Clone(c.Ports)
		}
	}
	copied.Affinity, copied.Resources = spec.Affinity.DeepCopy(), spec.Resources.DeepCopy()
	copied.NodeSelector = maps.Clone(spec.NodeSelector)
	copied.Tolerations, copied.Volumes = slices.Clone(spec.Tolerations), slices.Clone(spec.Volumes)
	return &copied
}

func (a *admission) refuse(format string, args ...any) {
	if a.refusal == "" {
		a.refusal = fmt.Sprintf(format, args...)
	}
}

func (a *admission) note(format string, args ...any) {
	a.unmodelled = append(a.unmodelled, fmt.Sprintf(format, args...))
}

// fromRunningPod reports whether the template is a copy of a pod that has been through admission once.
func (a *admission) fromRunningPod() bool {
	return a.template.Sample != nil && a.template.Sample.Object == a.template.Object
}

// addTolerations adds those that every pod gets, and those of a DaemonSet's.
func (a *admission) addTolerations() {
	add := func(effect corev1.TaintEffect, keys ...string) {
		for _, key := range keys {
			toleration := corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect}
			a.spec.Tolerations = append(a.spec.Tolerations, toleration)
		}
	}
	add(corev1.TaintEffectNoExecute, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable)
	if !a.template.Daemon {
		return
	}
	add(
		corev1.TaintEffectNoSchedule,
		corev1.TaintNodeDiskPressure,
		corev1.TaintNodeMemoryPressure,
		corev1.TaintNodePIDPressure,
		corev1.TaintNodeUnschedulable,
	)
	if a.spec.HostNetwork {
		add(corev1.TaintEffectNoSchedule, corev1.TaintNodeNetworkUnavailable)
	}
}

func (a *admission) mergeSelector(selector map[string]string, source string) {
	if a.spec.NodeSelector == nil {
		a.spec.NodeSelector = map[string]string{}
	}
	for key, value := range selector {
		if own, ok := a.spec.NodeSelector[key]; ok && own != value {
			a.refuse("its node selector conflicts with that of %s", source)
		}
		a.spec.NodeSelector[key] = value
		if _, written := a.template.Written.NodeSelector[key]; a.template.Daemon && a.spec.NodeName == "" && !written {
			a.added = labels.Merge(a.added, labels.Set{key: value})
		}
	}
	if a.view.AssumedLabels != nil {
		a.assumed = a.view.Assumed(a.spec)
	}
}
