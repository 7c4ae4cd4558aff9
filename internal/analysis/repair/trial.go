package repair

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/control"
)

// trial is the manifests and the cluster with some steps taken.
type trial struct {
	site *Site
	// loaded is nil until a shape has been built for the manifests.
	loaded *loadedCluster
	// manifests also holds the cluster's objects that a step has patched, as
	// kubectl would apply them: a running workload then takes its edit as an update.
	manifests []*manifest.Object
	// from is the release that the manifests update.
	from []*manifest.Object
	// changes are nodes and volumes, which no manifest can change, and all that is added.
	changes []*manifest.Object
	plan    plan
}

// after takes one more step, or returns nil if the API server would refuse it.
func (t *trial) after(next step) *trial {
	taken := *t
	taken.plan = append(slices.Clip(t.plan), next)
	if next.object == nil {
		taken.changes = slices.Concat(t.changes, next.adds)
		return &taken
	}
	if next.creates != nil {
		taken.manifests = replacing(t.manifests, next.creates)
		return &taken
	}
	patched, err := next.object.Patched(next.patch)
	if err != nil {
		return nil
	}
	if next.made != nil {
		return taken.remade(next.made, patched)
	}
	if next.changesCluster() {
		taken.changes = replacing(t.changes, patched)
		return &taken
	}
	if taken.manifests = replacing(t.manifests, patched); t.site.isShape() {
		taken.loaded = nil
	}
	return &taken
}

// on gives the same manifests on another cluster, without what the steps have done to this one.
func (t *trial) on(other *trial) *trial {
	moved := &trial{site: other.site, from: t.from, plan: t.plan}
	moved.manifests = slices.DeleteFunc(slices.Clone(t.manifests), func(o *manifest.Object) bool {
		return slices.ContainsFunc(t.plan, func(s step) bool { return s.inCluster && s.object.Ref == o.Ref })
	})
	if !other.site.isShape() {
		moved.loaded = other.loaded
	}
	return moved
}

func replacing(objects []*manifest.Object, object *manifest.Object) []*manifest.Object {
	i := indexOf(objects, object.Ref)
	if i < 0 {
		return append(slices.Clip(objects), object)
	}
	objects = slices.Clone(objects)
	objects[i] = object
	return objects
}

func indexOf(objects []*manifest.Object, ref manifest.Ref) int {
	return slices.IndexFunc(objects, func(o *manifest.Object) bool { return o.Ref == ref })
}

// clusterOf returns a trial's cluster.
func (f *finder) clusterOf(t *trial) *loadedCluster {
	if t.loaded == nil {
		t.loaded = t.site.clusterFor(slices.Concat(f.request.From, t.manifests))
		f.meter.Add(len(t.manifests) * effortPerManifest)
	}
	return t.loaded
}

// object finds an object as the trial has it. The trial's cluster must be loaded.
func (t *trial) object(ref manifest.Ref) *manifest.Object {
	for _, objects := range [][]*manifest.Object{t.changes, t.manifests} {
		if i := indexOf(objects, ref); i >= 0 {
			return objects[i]
		}
	}
	return t.loaded.object(ref)
}

// catalog lays the manifests over the trial's cluster, which must be loaded.
func (t *trial) catalog() *control.Catalog {
	return t.loaded.model.Catalog(engine.Request{From: t.from, Apply: t.manifests})
}

// sized is asWorkload with the replicas that the workload will have, which a manifest need not state.
func (t *trial) sized(o *manifest.Object) *workload {
	w := asWorkload(o)
	if w == nil || !w.Controller.Scales() {
		return w
	}
	if known := t.catalog().Workload(o.Ref); known != nil {
		w.Replicas, w.autoscaler = int(known.Latest().Replicas), known.Autoscaler
	}
	return w
}

// valueOf returns the value of an object, or nil.
func valueOf[T runtime.Object](t *trial, kind, namespace, name string) (value T) {
	if o := t.object(manifest.Ref{Kind: kind, Namespace: namespace, Name: name}); o != nil {
		value, _ = o.Value.(T)
	}
	return value
}

// all lists the values of one kind, in order of namespace and name.
func all[T runtime.Object](t *trial, kind string) []T {
	objects := slices.DeleteFunc(
		slices.Concat(t.changes, t.manifests),
		func(o *manifest.Object) bool { return o.Kind != kind },
	)
	objects = append(objects, t.loaded.ofKind(kind)...)
	inventory.Sort(objects)
	var values []T
	for _, o := range slices.CompactFunc(objects, func(a, b *manifest.Object) bool { return a.Ref == b.Ref }) {
		if value, ok := o.Value.(T); ok {
			values = append(values, value)
		}
	}
	return values
}
