package cluster

import (
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/input/trim"
)

// shelf holds objects by kind and namespace, and then by name.
type shelf map[scope]map[string]*manifest.Object

type scope struct{ kind, namespace string }

func (s shelf) get(ref manifest.Ref) *manifest.Object {
	return s[scope{ref.Kind, ref.Namespace}][ref.Name]
}

func (s shelf) put(object *manifest.Object) {
	key := scope{object.Kind, object.Namespace}
	if s[key] == nil {
		s[key] = map[string]*manifest.Object{}
	}
	s[key][object.Name] = object
}

func (s shelf) delete(ref manifest.Ref) {
	key := scope{ref.Kind, ref.Namespace}
	if delete(s[key], ref.Name); len(s[key]) == 0 {
		delete(s, key)
	}
}

// View is a cluster with manifests laid over it. It is good until the cluster changes.
type View struct {
	*Cluster
	// Observed remembers what admission has read from all the running pods, by question.
	Observed Memo[string, bool]

	applied shelf

	lists      Memo[scope, []*manifest.Object]
	scopes     Memo[string, []string]
	namespaces Memo[string, map[string]string]
	volumes    Memo[struct{}, *storageIndex]
	workloads  Memo[string, []Workload]
	kinds      Memo[struct{}, map[string][]string]
	derived    Memo[reflect.Type, any]
	heldBelow  Memo[int32, []Resources]
	finished   Memo[string, []*Pod]
}

// Applying returns the cluster as it is once these objects are applied, in
// order. A claim or volume that exists keeps its binding, and a policy what others have added to it.
func (c *Cluster) Applying(objects []*manifest.Object) *View {
	view := &View{Cluster: c, applied: shelf{}}
	stated := shelf{}
	for _, object := range objects {
		if trim.HasEntries(object.Value) {
			earlier := stated.get(object.Ref)
			stated.put(object)
			object = object.KeepingEntriesOf(c.objects.get(object.Ref), earlier)
		}
		switch object.Value.(type) {
		case *corev1.PersistentVolumeClaim, *corev1.PersistentVolume:
			if c.objects.get(object.Ref) != nil {
				continue
			}
		}
		view.applied.put(object)
	}
	return view
}

// Derived remembers, for a later layer, one value of each type that depends only on the view.
func Derived[T any](v *View, compute func() T) T {
	return v.derived.Get(reflect.TypeFor[T](), func() any { return compute() }).(T)
}

// Applied reports whether an object comes from the manifests.
func (v *View) Applied(object *manifest.Object) bool { return v.applied.get(object.Ref) == object }

// Get finds an object and its value. Both are nil if there is none of that type.
func Get[T runtime.Object](v *View, kind, namespace, name string) (T, *manifest.Object) {
	ref := manifest.Ref{Kind: kind, Namespace: namespace, Name: name}
	object := v.applied.get(ref)
	if object == nil {
		object = v.objects.get(ref)
	}
	if object != nil {
		if value, ok := object.Value.(T); ok {
			return value, object
		}
	}
	var none T
	return none, nil
}

// Each yields the objects of one kind and namespace with their values, in order of name.
func Each[T runtime.Object](v *View, kind, namespace string) func(yield func(T, *manifest.Object) bool) {
	key := scope{kind, namespace}
	objects := v.lists.Get(key, func() []*manifest.Object {
		objects := slices.Collect(maps.Values(v.applied[key]))
		for name, object := range v.objects[key] {
			if v.applied[key][name] == nil {
				objects = append(objects, object)
			}
		}
		slices.SortFunc(objects, func(a, b *manifest.Object) int { return CompareRefs(a.Ref, b.Ref) })
		return objects
	})
	return func(yield func(T, *manifest.Object) bool) {
		for _, object := range objects {
			if value, ok := object.Value.(T); ok && !yield(value, object) {
				return
			}
		}
	}
}

// NamespacesWith lists, in order, the namespaces that have an object of a kind.
func (v *View) NamespacesWith(kind string) []string {
	return v.scopes.Get(kind, func() []string {
		var namespaces []string
		for _, objects := range []shelf{v.applied, v.objects} {
			for key := range objects {
				if key.kind == kind {
					namespaces = append(namespaces, key.namespace)
				}
			}
		}
		slices.Sort(namespaces)
		return slices.Compact(namespaces)
	})
}

// HasIn reports whether a namespace has an object of a kind.
func (v *View) HasIn(kind, namespace string) bool {
	return len(v.applied[scope{kind, namespace}])+len(v.objects[scope{kind, namespace}]) > 0
}

// Lists reports whether the objects at hand are all that there are of a kind.
// A dump that has none may have left it out.
func (v *View) Lists(kind string) bool {
	return v.Complete && !v.CouldNotRead(kind) || v.HasIn(kind, "") || len(v.NamespacesWith(kind)) > 0
}

// EachApplied yields the manifests' objects, in no order.
func (v *View) EachApplied(yield func(*manifest.Object) bool) {
	for _, named := range v.applied {
		for _, object := range named {
			if !yield(object) {
				return
			}
		}
	}
}

// AppliedOfKind lists the manifests' objects of one kind, in order.
func (v *View) AppliedOfKind(kind string) []*manifest.Object {
	var objects []*manifest.Object
	for key, named := range v.applied {
		if key.kind == kind {
			objects = slices.AppendSeq(objects, maps.Values(named))
		}
	}
	slices.SortFunc(objects, func(a, b *manifest.Object) int { return CompareRefs(a.Ref, b.Ref) })
	return objects
}

// ExistingObjects lists the cluster's own objects but pods, nodes and CSINodes, in no order.
func (c *Cluster) ExistingObjects() []*manifest.Object {
	var objects []*manifest.Object
	for _, named := range c.objects {
		objects = slices.AppendSeq(objects, maps.Values(named))
	}
	return objects
}

// CountExisting counts the cluster's own objects of one kind and namespace.
func (c *Cluster) CountExisting(kind, namespace string) int {
	return len(c.objects[scope{kind, namespace}])
}

// Controllers lists the direct owners of all pods, in no order.
func (c *Cluster) Controllers() []manifest.Ref {
	return slices.Collect(maps.Keys(c.pods.byController))
}

func (v *View) namespaceLabels(name string) map[string]string {
	return v.namespaces.Get(name, func() map[string]string {
		labels := map[string]string{}
		if namespace, object := Get[*corev1.Namespace](v, "Namespace", "", name); object != nil {
			maps.Copy(labels, namespace.Labels)
		}
		labels[corev1.LabelMetadataName] = name
		return labels
	})
}
