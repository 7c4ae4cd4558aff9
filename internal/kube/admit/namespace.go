package admit

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
)

func (a *admission) namespace() (*corev1.Namespace, *manifest.Object) {
	return cluster.Get[*corev1.Namespace](a.view, "Namespace", "", a.template.Namespace)
}

// existingNamespace is the one under which the running pods were admitted, whatever the manifests make of it.
func existingNamespace(view *cluster.View, name string) (*corev1.Namespace, *manifest.Object) {
	if object := view.Existing(manifest.Ref{Kind: "Namespace", Name: name}); object != nil {
		if namespace, ok := object.Value.(*corev1.Namespace); ok {
			return namespace, object
		}
	}
	return &corev1.Namespace{}, nil
}

func (a *admission) checkNamespacePhase() {
	namespace, object := existingNamespace(a.view, a.template.Namespace)
	says := fact.Saying("the namespace is being deleted, and takes nothing new")
	if namespace.Status.Phase == corev1.NamespaceTerminating &&
		a.facts.Holds(fact.Fact{Object: object, Field: "status.phase", Says: says}) {
		a.refuse("namespace %s is being deleted", namespace.Name)
	}
}

const (
	nodeSelectorAnnotation = "scheduler.alpha.kubernetes.io/node-selector"
	// OpenShift always reads its own.
	openShiftSelectorAnnotation = "openshift.io/node-selector"
)

var podNodeSelector = plugin{"PodNodeSelector", func(view *cluster.View, pod *cluster.Pod) func(*corev1.PodSpec) bool {
	namespace, _ := existingNamespace(view, pod.Namespace)
	selector, err := labels.ConvertSelectorToLabelsMap(namespace.Annotations[nodeSelectorAnnotation])
	if err != nil || len(selector) == 0 {
		return nil
	}
	return func(spec *corev1.PodSpec) bool { return cluster.SelectorOf(selector).Matches(spec.NodeSelector) }
}}

// SelectedByNamespace lists the node labels that the cluster's namespace has its pods select.
func SelectedByNamespace(view *cluster.View, name string) []string {
	namespace, _ := existingNamespace(view, name)
	var keys []string
	for _, annotation := range []string{nodeSelectorAnnotation, openShiftSelectorAnnotation} {
		selector, _ := labels.ConvertSelectorToLabelsMap(namespace.Annotations[annotation]) // A bad one selects nothing.
		keys = slices.AppendSeq(keys, maps.Keys(selector))
	}
	return keys
}

// applyNamespaceSelector takes the annotation to be in force unless the running pods speak against it.
func (a *admission) applyNamespaceSelector() {
	namespace, object := a.namespace()
	if namespace == nil {
		return
	}
	for _, key := range []string{nodeSelectorAnnotation, openShiftSelectorAnnotation} {
		text := namespace.Annotations[key]
		if text == "" {
			continue
		}
		if key == nodeSelectorAnnotation && podNodeSelector.signIn(a.view) == missing {
			a.note(
				"the node selector of its namespace: the running pods lack it, so the plugin PodNodeSelector is taken to be off",
			)
			continue
		}
		if !a.facts.Holds(fact.Fact{
			Object: object,
			Field:  fact.Entry("metadata.annotations", key),
			Says:   fact.Saying("every pod of the namespace selects " + text),
		}) {
			continue
		}
		selector, err := labels.ConvertSelectorToLabelsMap(text)
		if err != nil {
			a.refuse("the node selector of namespace %s cannot be read", namespace.Name)
		}
		a.mergeSelector(selector, "namespace "+namespace.Name)
	}
}
