package cluster

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	resourcehelpers "k8s.io/component-helpers/resource"

	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/match"
)

// Workload is an object that makes pods, as it is written: before admission, and without its history.
type Workload struct {
	*manifest.Object
	kinds.Workload
}

// WorkloadOf reports false for an object that makes no pods.
func WorkloadOf(o *manifest.Object) (Workload, bool) {
	workload, ok := kinds.Read(o.Value)
	return Workload{o, workload}, ok
}

// Find returns an object of the manifests or the cluster, or nil. It does not know pods, nodes and CSINodes.
func (v *View) Find(ref manifest.Ref) *manifest.Object {
	_, object := Get[runtime.Object](v, ref.Kind, ref.Namespace, ref.Name)
	return object
}

// All lists the objects of one kind in every namespace, in order.
func (v *View) All(kind string) []*manifest.Object {
	var objects []*manifest.Object
	for _, namespace := range v.NamespacesWith(kind) {
		for _, object := range Each[runtime.Object](v, kind, namespace) {
			objects = append(objects, object)
		}
	}
	return objects
}

// WorkloadsIn lists the workloads of a namespace, without those that stand for part of another.
func (v *View) WorkloadsIn(namespace string) []Workload {
	return v.workloads.Get(namespace, func() []Workload {
		var objects []*manifest.Object
		for _, kind := range v.kindsIn(namespace) {
			for _, object := range Each[runtime.Object](v, kind, namespace) {
				objects = append(objects, object)
			}
		}
		for _, pod := range v.PodsIn(namespace) {
			if pod.Controller == pod.Object.Ref && v.applied.get(pod.Controller) == nil {
				objects = append(objects, pod.Object)
			}
		}
		var workloads []Workload
		for _, object := range objects {
			if w, ok := WorkloadOf(object); ok && !w.isPart() {
				workloads = append(workloads, w)
			}
		}
		return workloads
	})
}

func (w Workload) isPart() bool {
	inner := w.Controller == kinds.Bare || w.Controller == kinds.ReplicaSet || w.Controller == kinds.Job
	return inner && metav1.GetControllerOfNoCopy(w.Value.(metav1.Object)) != nil
}

func (v *View) kindsIn(namespace string) []string { return v.kindsByNamespace()[namespace] }

func (v *View) kindsByNamespace() map[string][]string {
	return v.kinds.Get(struct{}{}, func() map[string][]string {
		byNamespace := map[string][]string{}
		for _, objects := range []shelf{v.applied, v.objects} {
			for key := range objects {
				byNamespace[key.namespace] = append(byNamespace[key.namespace], key.kind)
			}
		}
		for namespace, names := range byNamespace {
			slices.Sort(names)
			byNamespace[namespace] = slices.Compact(names)
		}
		return byNamespace
	})
}

// Workloads is WorkloadsIn for every namespace, in order.
func (v *View) Workloads() []Workload {
	namespaces := slices.AppendSeq(slices.Collect(maps.Keys(v.kindsByNamespace())), maps.Keys(v.pods.byNamespace))
	slices.Sort(namespaces)
	var all []Workload
	for _, namespace := range slices.Compact(namespaces) {
		all = append(all, v.WorkloadsIn(namespace)...)
	}
	return all
}

// Neighbours lists the other workloads of a workload's namespace.
func (v *View) Neighbours(w Workload) []Workload {
	isSame := func(other Workload) bool { return other.Ref == w.Ref }
	return slices.DeleteFunc(slices.Clone(v.WorkloadsIn(w.Namespace)), isSame)
}

// Under reports whether a selector of its namespace matches the workload's pods.
func (w Workload) Under(selector *metav1.LabelSelector) bool {
	return NewSelector(selector).Matches(w.Labels)
}

// TermsOver lists the pod affinity terms of one workload that select the pods of another, or its own.
func (v *View) TermsOver(from, to Workload, pull Pull) []Term {
	return slices.DeleteFunc(v.Terms(from.Namespace, from.Labels, from.Spec.Affinity), func(term Term) bool {
		return term.Pull != pull || !v.Covers(&term, to.Namespace) || !term.Selector.Matches(to.Labels)
	})
}

// BudgetsOver lists the budgets that select a workload's pods.
func (v *View) BudgetsOver(w Workload) []*manifest.Object {
	var found []*manifest.Object
	for budget, object := range Each[*policyv1.PodDisruptionBudget](v, "PodDisruptionBudget", w.Namespace) {
		if w.Under(budget.Spec.Selector) {
			found = append(found, object)
		}
	}
	return found
}

// MustStay returns how many of so many pods a budget keeps from eviction, and the field that says so.
// The disruption controller rounds both percentages up.
func MustStay(budget *policyv1.PodDisruptionBudget, pods int) (stay int, field string) {
	if budget.Spec.MaxUnavailable != nil {
		return max(pods-kinds.Scaled(budget.Spec.MaxUnavailable, pods, true), 0), "spec.maxUnavailable"
	}
	return kinds.Scaled(budget.Spec.MinAvailable, pods, true), "spec.minAvailable"
}

// ClaimOf returns the claim that a volume names. Both are nil if it names none, or the claim is not known.
func (v *View) ClaimOf(w Workload, volume corev1.Volume) (*corev1.PersistentVolumeClaim, *manifest.Object) {
	if volume.PersistentVolumeClaim == nil {
		return nil, nil
	}
	name := volume.PersistentVolumeClaim.ClaimName
	return Get[*corev1.PersistentVolumeClaim](v, "PersistentVolumeClaim", w.Namespace, name)
}

// NodesFor returns the nodes as API objects, with the labels that a shape assumes for this pod.
func (c *Cluster) NodesFor(pod *corev1.PodSpec) []*corev1.Node {
	var nodes []*corev1.Node
	assumed := c.Assumed(pod)
	for _, n := range c.Nodes {
		switch {
		case n.Spare:
			meta := metav1.ObjectMeta{Name: n.Name, Labels: n.Labels}
			spare := &corev1.Node{ObjectMeta: meta, Spec: n.Like.Spec, Status: n.Like.Status}
			nodes = append(nodes, match.WithLabels(spare, assumed))
		case n.Object != nil:
			nodes = append(nodes, match.WithLabels(n.Object.Value.(*corev1.Node), assumed))
		}
	}
	return nodes
}

// GrownFor is NodesFor once every pool has added as many nodes as it may, up to enough of each kind.
func (c *Cluster) GrownFor(pod *corev1.PodSpec, enough int) []*corev1.Node {
	var spares []Spare
	for _, pool := range c.Pools {
		for i := range min(pool.Room, enough*len(pool.Kinds)) {
			like := pool.Kinds[i%len(pool.Kinds)]
			spares = append(spares, Spare{Name: fmt.Sprintf("%s-%d", like.Node.Name, i), Like: like})
		}
	}
	if len(spares) > 0 {
		c = c.WithSpares(spares)
	}
	return c.NodesFor(pod)
}

// Eligible picks the nodes that the pod may use and that are large enough for it.
func Eligible(pod *corev1.PodSpec, nodes []*corev1.Node) []*corev1.Node {
	fit, created := match.For(pod), corev1.Pod{Spec: *pod}
	kinds.DefaultPod(&created.Spec)
	requests := resourcehelpers.PodRequests(&created, resourcehelpers.PodResourcesOptions{})
	return slices.DeleteFunc(slices.Clone(nodes), func(node *corev1.Node) bool {
		for name, request := range requests {
			if request.Cmp(node.Status.Allocatable[name]) > 0 {
				return true
			}
		}
		return !fit.Fits(node)
	})
}
