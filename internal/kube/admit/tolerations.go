package admit

import (
	"cmp"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/validate"
	"github.com/berth/berth/internal/kube/schedule"
)

// tolerationOf is what the plugins add for a taint's key.
func tolerationOf(key string) corev1.Toleration {
	return corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}
}

func extendedResources(spec *corev1.PodSpec) []string {
	var names []string
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			for name := range containers[i].Resources.Requests {
				if validate.IsExtended(name) {
					names = append(names, string(name))
				}
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

var extendedResourceToleration = plugin{
	"ExtendedResourceToleration",
	func(_ *cluster.View, pod *cluster.Pod) func(*corev1.PodSpec) bool {
		names := extendedResources(&pod.Spec)
		if len(names) == 0 {
			return nil
		}
		return func(spec *corev1.PodSpec) bool { return slices.Contains(spec.Tolerations, tolerationOf(names[0])) }
	},
}

func (a *admission) tolerateExtendedResources() {
	for _, name := range extendedResources(a.spec) {
		sign := extendedResourceToleration.signIn(a.view)
		if sign != added && sign != untold {
			return
		}
		keepsOff := func(taint cluster.Taint) bool {
			return taint.Key == name && taint.Effect == corev1.TaintEffectNoSchedule && !schedule.Tolerates(a.spec, &taint.Taint)
		}
		if sign == untold && !a.template.Daemon && slices.ContainsFunc(a.view.Taints(), keepsOff) {
			a.note("whether admission adds a toleration of %s: it is taken to, as pods whose templates are not known have one",
				name)
		}
		a.spec.Tolerations = append(a.spec.Tolerations, tolerationOf(name))
	}
}

const (
	defaultTolerations  = "scheduler.alpha.kubernetes.io/defaultTolerations"
	tolerationWhitelist = "scheduler.alpha.kubernetes.io/tolerationsWhitelist"
)

// podTolerationRestriction shows in any namespace: it lets every pod that has requests tolerate memory pressure.
var podTolerationRestriction = plugin{
	"PodTolerationRestriction",
	func(_ *cluster.View, pod *cluster.Pod) func(*corev1.PodSpec) bool {
		if pod.Stays() || bestEffort(&pod.Spec) {
			return nil
		}
		return func(spec *corev1.PodSpec) bool {
			return covered(tolerationOf(corev1.TaintNodeMemoryPressure), spec.Tolerations)
		}
	},
}

// namespaceTolerations returns the list in an annotation of the namespace, if the plugin that reads it is on.
func (a *admission) namespaceTolerations(key string) (list []corev1.Toleration, holds func(says string) bool) {
	namespace, object := a.namespace()
	if namespace == nil || namespace.Annotations[key] == "" {
		return nil, nil
	}
	if sign := podTolerationRestriction.signIn(a.view); sign != added {
		if sign != missing {
			a.note("the annotation %s of its namespace: no running pod shows whether the plugin %s is on",
				key, podTolerationRestriction.name)
		}
		return nil, nil
	}
	holds = func(says string) bool {
		return a.facts.Holds(
			fact.Fact{Object: object, Field: fact.Entry("metadata.annotations", key), Says: fact.Saying(says)},
		)
	}
	if json.Unmarshal([]byte(namespace.Annotations[key]), &list) != nil {
		if holds("is not a list of tolerations") {
			a.refuse("the annotation %s of namespace %s cannot be read", key, namespace.Name)
		}
		return nil, nil
	}
	return list, holds
}

func (a *admission) applyNamespaceTolerations() {
	defaults, _ := a.namespaceTolerations(defaultTolerations)
	a.spec.Tolerations = append(a.spec.Tolerations, defaults...)
	pressed := func(taint cluster.Taint) bool { return taint.Key == corev1.TaintNodeMemoryPressure }
	if slices.ContainsFunc(a.view.Taints(), pressed) && !bestEffort(a.template.Spec) &&
		podTolerationRestriction.signIn(a.view) == added {
		a.spec.Tolerations = append(a.spec.Tolerations, tolerationOf(corev1.TaintNodeMemoryPressure))
	}
}

func (a *admission) checkTolerationWhitelist() {
	whitelist, holds := a.namespaceTolerations(tolerationWhitelist)
	if len(whitelist) == 0 {
		return
	}
	// Those that relaxation has added are no one's.
	defaults, _ := a.namespaceTolerations(defaultTolerations)
	tolerations := slices.Concat(a.template.Spec.Tolerations, defaults)
	if !bestEffort(a.spec) {
		tolerations = append(tolerations, tolerationOf(corev1.TaintNodeMemoryPressure))
	}
	for _, t := range a.spec.Tolerations {
		if t.Effect == "" || slices.Contains(tolerations, t) {
			continue
		}
		if t.Effect == corev1.TaintEffectNoExecute && !a.template.Daemon {
			t.TolerationSeconds = new(int64(300)) // from the plugin DefaultTolerationSeconds
		}
		tolerations = append(tolerations, t)
	}
	for _, t := range tolerations {
		if key := cmp.Or(t.Key, "every taint"); !covered(t, whitelist) && holds("does not allow a toleration of "+key) {
			a.refuse("its namespace does not allow its toleration of %s", key)
		}
	}
}

// covered reports whether one of a list tolerates all that t does.
func covered(t corev1.Toleration, list []corev1.Toleration) bool {
	return slices.ContainsFunc(list, func(wide corev1.Toleration) bool {
		anyValue := wide.Operator == corev1.TolerationOpExists
		key := wide.Key == t.Key || wide.Key == "" && anyValue
		value := anyValue || t.Operator != corev1.TolerationOpExists && t.Value == wide.Value
		lasts := wide.TolerationSeconds == nil ||
			ptr.Deref(t.TolerationSeconds, *wide.TolerationSeconds+1) <= *wide.TolerationSeconds
		return key && value && lasts && (wide.Effect == "" || wide.Effect == t.Effect)
	})
}
