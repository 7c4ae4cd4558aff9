package control

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
)

// Sketch is a workload of the cluster that has not been worked out. A webhook has no time for all of a namespace.
type Sketch struct {
	Object *manifest.Object
	view   *cluster.View
}

// MayBeDormant is false only for a workload that is not Dormant.
func (s Sketch) MayBeDormant() bool {
	defined, _ := kinds.Read(s.Object.Value)
	return kinds.Named(s.Object.Kind).Scheduled || defined.Wanted == 0
}

// MaySpread reports whether a constraint passes a test, in any template or pod of the workload.
func (s Sketch) MaySpread(test func(corev1.TopologySpreadConstraint) bool) bool {
	has := func(spec *corev1.PodSpec) bool { return slices.ContainsFunc(spec.TopologySpreadConstraints, test) }
	var last *cluster.Pod
	inPod := func(pod *cluster.Pod) bool {
		// The pods of one revision have the same constraints.
		repeats := last != nil && pod.Twin(last)
		if !pod.Spreads() || repeats {
			return false
		}
		last = pod
		return has(&pod.Spec)
	}
	in := func(object *manifest.Object) bool {
		// A ControllerRevision has no pods, and is never a workload's latest template.
		defined, isWorkload := kinds.Read(object.Value)
		return isWorkload && has(defined.Spec) || slices.ContainsFunc(s.view.PodsOf(object.Ref), inPod)
	}
	return in(s.Object) || slices.ContainsFunc(s.view.RecordsOf(s.Object.Ref), in)
}

// WorkloadsIn lists a namespace's workloads in order of name. It may leave out those whose sketch fails a test.
func (c *Catalog) WorkloadsIn(namespace string, test func(Sketch) bool) (workloads []*Workload) {
	for _, one := range c.listings.Get(namespace, func() []listing { return c.list(namespace) }) {
		if one.object != nil && !test(Sketch{one.object, c.View}) {
			continue
		}
		if w := c.Workload(one.ref); w != nil {
			workloads = append(workloads, w)
		}
	}
	return workloads
}

// listing names a workload. Its object is nil where it is more than that, its records and their pods.
type listing struct {
	ref    manifest.Ref
	object *manifest.Object
}

func (c *Catalog) list(namespace string) (listings []listing) {
	refs := slices.DeleteFunc(c.Applied(), func(ref manifest.Ref) bool { return ref.Namespace != namespace })
	for _, kind := range kinds.Workloads() {
		for value, object := range cluster.Each[runtime.Object](c.View, kind.Kind, namespace) {
			// A Deployment's ReplicaSets have its annotations too.
			meta, ok := value.(metav1.Object)
			if ok && (kind.Controller != kinds.ReplicaSet || metav1.GetControllerOfNoCopy(meta) == nil) {
				refs = append(refs, object.Ref)
			}
		}
	}
	for _, ref := range sorted(c.appendOwners(refs, c.View.ControllersIn(namespace))) {
		object := c.View.Existing(ref)
		whole := object != nil && kinds.Named(ref.Kind).BuiltIn() && IsWorkload(object) && c.firstManifest(ref) == nil &&
			(ref.Kind != "Deployment" || len(c.View.RecordsOf(ref)) > 0)
		if !whole {
			object = nil
		}
		listings = append(listings, listing{ref, object})
	}
	return listings
}
