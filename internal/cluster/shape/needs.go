package shape

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	resourceapi "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/cluster/scheduler"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/match"
)

// needs is what the manifests bring and ask for. Every list is in order of
// name, so that the order of documents means nothing.
type needs struct {
	objects   map[manifest.Ref]*manifest.Object
	workloads []*workload
	claims    []claim
	classes   []*storagev1.StorageClass
	volumes   []*corev1.PersistentVolume
	// selectors holds the node selectors of all workloads, classes and volumes.
	selectors []*selector
	// adminAccess holds the namespaces in which a claim asks for that.
	adminAccess map[string]bool
}

type workload struct {
	manifest.Ref
	*kinds.Workload
	selector *selector
}

func gather(manifests []*manifest.Object, config *scheduler.Config) *needs {
	n := &needs{objects: map[manifest.Ref]*manifest.Object{}, adminAccess: map[string]bool{}}
	for _, o := range manifests {
		n.objects[o.Ref] = o
	}
	sorted := slices.Clone(manifests)
	inventory.Sort(sorted)
	for _, o := range sorted {
		switch value := o.Value.(type) {
		case *corev1.PersistentVolumeClaim:
			n.claims = append(n.claims, newClaim(o.Namespace, value.Annotations, &value.Spec, []string{o.Name}))
		case *storagev1.StorageClass:
			n.classes = append(n.classes, value)
			n.selectors = append(n.selectors, classSelector(value))
		case *corev1.PersistentVolume:
			n.volumes = append(n.volumes, value)
			n.selectors = append(n.selectors, volumeSelectors(value)...)
		case *resourceapi.ResourceClaim:
			n.noteAdminAccess(o.Namespace, &value.Spec.Devices)
		case *resourceapi.ResourceClaimTemplate:
			n.noteAdminAccess(o.Namespace, &value.Spec.Spec.Devices)
		default:
			if pods := kinds.Of(o.Value); pods != nil {
				pods.Spec = asScheduled(pods.Spec, config)
				w := &workload{o.Ref, pods, podSelector(n.admitted(o.Namespace, pods.Spec))}
				n.workloads = append(n.workloads, w)
				n.selectors = append(n.selectors, w.selector)
				n.claims = append(n.claims, claimsOf(w)...)
			}
		}
	}
	return n
}

func (n *needs) has(kind, namespace, name string) bool {
	return n.objects[manifest.Ref{Kind: kind, Namespace: namespace, Name: name}] != nil
}

// brought finds a cluster-scoped object of the manifests, or returns nil.
func brought[T metav1.Object](n *needs, kind, name string) (value T) {
	if o := n.objects[manifest.Ref{Kind: kind, Name: name}]; o != nil {
		value, _ = o.Value.(T)
	}
	return value
}

// admitted adds what a pod's RuntimeClass and namespace add at admission.
func (n *needs) admitted(namespace string, spec *corev1.PodSpec) *corev1.PodSpec {
	out := *spec
	out.NodeSelector = map[string]string{}
	maps.Copy(out.NodeSelector, spec.NodeSelector)
	if spec.RuntimeClassName != nil {
		class := brought[*nodev1.RuntimeClass](n, "RuntimeClass", *spec.RuntimeClassName)
		if class != nil && class.Scheduling != nil {
			maps.Copy(out.NodeSelector, class.Scheduling.NodeSelector)
			out.Tolerations = slices.Concat(spec.Tolerations, class.Scheduling.Tolerations)
		}
	}
	if ns := brought[*corev1.Namespace](n, "Namespace", namespace); ns != nil {
		for _, key := range []string{"openshift.io/node-selector", "scheduler.alpha.kubernetes.io/node-selector"} {
			if set, err := labels.ConvertSelectorToLabelsMap(ns.Annotations[key]); err == nil {
				maps.Copy(out.NodeSelector, set)
			}
		}
	}
	return &out
}

// topologyUse says how the manifests use a topology key.
type topologyUse struct {
	together, apart bool
	users           []*workload
}

func (n *needs) topologyUses() map[string]*topologyUse {
	uses := map[string]*topologyUse{}
	for _, w := range n.workloads {
		match.EachTopologyKey(w.Spec, func(key string, together bool) {
			if uses[key] == nil {
				uses[key] = &topologyUse{}
			}
			use := uses[key]
			use.together = use.together || together
			use.apart = use.apart || !together
			use.users = append(use.users, w)
		})
	}
	return uses
}

// nodeKeys lists every node label that the manifests mention.
func (n *needs) nodeKeys() []string {
	keys := map[string]bool{}
	for key := range n.topologyUses() {
		keys[key] = true
	}
	for _, s := range n.selectors {
		for _, t := range slices.Concat(s.terms, s.preferred) {
			for _, r := range t {
				keys[r.Key] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(keys))
}

func (n *needs) volumesSelect(key string) bool {
	return slices.ContainsFunc(n.selectors, func(s *selector) bool { return !s.ofPod && s.mentions(key) })
}

// extendedResources lists the devices and huge pages that pods ask for.
func (n *needs) extendedResources() []corev1.ResourceName {
	names := map[corev1.ResourceName]bool{}
	note := func(lists ...corev1.ResourceList) {
		for _, list := range lists {
			for name := range list {
				if isExtended(name) {
					names[name] = true
				}
			}
		}
	}
	for _, w := range n.workloads {
		for _, c := range slices.Concat(w.Spec.InitContainers, w.Spec.Containers) {
			note(c.Resources.Requests, c.Resources.Limits)
		}
		if r := w.Spec.Resources; r != nil {
			note(r.Requests, r.Limits)
		}
		note(w.Spec.Overhead)
	}
	for _, o := range n.objects {
		switch value := o.Value.(type) {
		case *nodev1.RuntimeClass:
			if value.Overhead != nil {
				note(value.Overhead.PodFixed)
			}
		case *corev1.LimitRange:
			for _, limit := range value.Spec.Limits {
				note(limit.Default, limit.DefaultRequest)
			}
		}
	}
	return slices.Sorted(maps.Keys(names))
}

func isExtended(name corev1.ResourceName) bool {
	return strings.Contains(string(name), "/") || strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}
