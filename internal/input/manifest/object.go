package manifest

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

// Ref names an object. Namespace is empty for a cluster-scoped kind.
type Ref struct {
	Kind      string
	Namespace string
	Name      string
}

// String gives Kind/namespace/name, or Kind/name where there is no namespace.
func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Kind + "/" + r.Name
	}
	return r.Kind + "/" + r.Namespace + "/" + r.Name
}

// ParseRef is the inverse of Ref.String.
func ParseRef(text string) Ref {
	kind, rest, _ := strings.Cut(text, "/")
	if namespace, name, ok := strings.Cut(rest, "/"); ok {
		return Ref{Kind: kind, Namespace: namespace, Name: name}
	}
	return Ref{Kind: kind, Name: rest}
}

// Object is one Kubernetes object, with the API's defaults applied. It is
// never changed once made, so that many checks can share it.
type Object struct {
	Ref
	// Value is a pointer to the k8s.io/api type of a kind that bears on
	// placement, and *unstructured.Unstructured for any other kind.
	Value runtime.Object
	// Source is nil for an object that came from no file.
	Source Source
	// Unknown lists the paths of fields in the pod spec that berth does not know.
	Unknown []string
	// Unmodelled says what was lost in reading another kind as a Deployment.
	Unmodelled []string
	// Made is set for an object that an operator makes, as its profile says.
	Made *Made
	// Tracks is set for a Rollout that labels its stable and its new pods.
	Tracks *Tracks
	// Editable is true when Source names an uncompressed file that holds the
	// object as Written gives it, so that a patch can be written there.
	Editable bool
	// MakesPods is true for a custom resource that probably makes pods.
	MakesPods bool

	role Role
	// merged is true for a manifest that has taken fields from the object that it was applied over.
	merged bool
	// whole is true for one that takes the place of the live object, and keeps nothing of it.
	whole  bool
	origin written
	// borrows is set for a Rollout whose template is another workload's.
	borrows *workloadRef
}

// InCluster reports whether the object was read from a cluster, or from a dump of one.
func (o *Object) InCluster() bool { return o.role == Cluster }

// As returns an object's value as T, or nil if the object is missing or of another type.
func As[T any](o *Object) *T {
	if o == nil {
		return nil
	}
	value, _ := any(o.Value).(*T)
	return value
}

// Source finds an object's fields in the file that it was read from.
type Source interface {
	// Locate takes a path such as spec.template.spec.tolerations[0].key, in
	// which a map key with other than letters, digits, - and _ is written
	// nodeSelector[kubernetes.io/os].
	Locate(field string) Position
}

// Position is a place in a file.
type Position struct {
	File string
	Line int
	// Text is that line, trimmed.
	Text string
	// Absent is true when the field is not written; the position is then its nearest parent's.
	Absent bool
}

// Locate finds a field of the object, or returns the zero Position.
func (o *Object) Locate(field string) Position {
	if o == nil || o.Source == nil {
		return Position{}
	}
	return o.Source.Locate(field)
}
