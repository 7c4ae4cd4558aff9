// Package kinds is the table of the kinds of object that bear on placement. A row says what
// the kind is called and which defaults it gets. That of a workload also says which controller
// runs it and how to read it, so that no other package has to tell the kinds apart.
package kinds

import (
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// workloads has the most numerous first, as a live cluster is read in this order.
var workloads = []*Kind{
	podKind,
	replicaSetKind,
	deploymentKind,
	statefulSetKind,
	daemonSetKind,
	replicationControllerKind,
	jobKind,
	cronJobKind,
	deploymentConfigKind,
	rolloutKind,
}

// Kind is one kind of object.
type Kind struct {
	schema.GroupVersionKind
	// Resource is its plural in the API, and Short what kubectl also takes.
	Resource, Short string
	ClusterWide     bool
	// Older lists the other API versions that are read as this one.
	Older []string

	// Controller is Custom for a kind that is no workload.
	Controller Controller
	// HashLabel tells the pods of its revisions apart. A kind without one has no rollouts.
	HashLabel string
	// Makes is the kind of object that its controller makes for each revision, or for each run.
	Makes schema.GroupKind
	// Scheduled is true for a kind that has pods only from time to time.
	Scheduled bool
	// FixedSelector is true where the selector is the one field that an update may not change.
	FixedSelector bool

	// code is nil for a custom resource, which manifest/translate.go must read as a Deployment.
	code anyCode
}

// Object is a pointer to a type of k8s.io/api.
type Object interface {
	runtime.Object
	metav1.Object
}

// code is the part of a row that needs the kind's Go type. Only a workload has read, and the others may be nil.
type code[T any] struct {
	read     func(*T) Workload
	defaults func(*T)
	// olderDefaults applies those in which one of the older versions differs.
	olderDefaults func(value *T, apiVersion string)
}

type anyCode interface {
	empty() Object
	workload(value any) Workload
	applyDefaults(value any, olderVersion string)
}

func (code[T]) empty() Object { return any(new(T)).(Object) }

func (c code[T]) workload(value any) Workload { return c.read(value.(*T)) }

func (c code[T]) applyDefaults(value any, olderVersion string) {
	if c.olderDefaults != nil && olderVersion != "" {
		c.olderDefaults(value.(*T), olderVersion)
	}
	if c.defaults != nil {
		c.defaults(value.(*T))
	}
}

var byName, byType = index()

func index() (map[string]*Kind, map[reflect.Type]*Kind) {
	names, types := map[string]*Kind{}, map[reflect.Type]*Kind{}
	for _, kind := range All() {
		if names[kind.Kind] = kind; kind.BuiltIn() {
			types[reflect.TypeOf(kind.Empty())] = kind
		}
	}
	return names, types
}

// All lists the workloads, and then what surrounds them. The caller must not change the rows.
func All() []*Kind { return slices.Concat(workloads, surroundings) }

// Workloads lists the kinds that make pods, or are one.
func Workloads() []*Kind { return workloads }

// unknown is the row of every kind that the table lacks.
var unknown = &Kind{Controller: Custom}

func orUnknown(kind *Kind) *Kind {
	if kind == nil {
		return unknown
	}
	return kind
}

// Named returns the row of a kind. That of an unknown kind has no name, and its controller is Custom.
func Named(name string) *Kind { return orUnknown(byName[name]) }

// ForValue is Named for a pointer to a type of k8s.io/api.
func ForValue(value runtime.Object) *Kind { return orUnknown(byType[reflect.TypeOf(value)]) }

// ForType is Named that is not misled by a custom resource of the same name.
func ForType(meta metav1.TypeMeta) *Kind {
	kind := Named(meta.Kind)
	inAnyVersion := !kind.BuiltIn() && GroupOf(meta.APIVersion) == kind.Group
	if inAnyVersion || kind.IsCurrent(meta.APIVersion) || slices.Contains(kind.Older, meta.APIVersion) {
		return kind
	}
	return unknown
}

// GroupOf returns the group of an API version.
func GroupOf(apiVersion string) string {
	if group, _, ok := strings.Cut(apiVersion, "/"); ok {
		return group
	}
	return ""
}

// IsCurrent reports whether an API version is the one that the kind is read as.
func (k *Kind) IsCurrent(apiVersion string) bool {
	if k.Group == "" {
		return apiVersion == k.Version
	}
	group, version, _ := strings.Cut(apiVersion, "/")
	return group == k.Group && version == k.Version
}

// TypeMeta gives the kind as an object states it.
func (k *Kind) TypeMeta() metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: k.GroupVersion().String(), Kind: k.Kind}
}

// BuiltIn reports whether the kind is Kubernetes' own.
func (k *Kind) BuiltIn() bool { return k.code != nil }

// Translated reports whether the kind is a custom resource that is read as a Deployment.
func (k *Kind) Translated() bool { return !k.BuiltIn() && k != unknown }

// HasTemplate reports whether the kind makes pods from a template.
func (k *Kind) HasTemplate() bool { return k.Controller != Custom && k.Controller != Bare }

// IsRecord reports whether a controller makes objects of this kind for its revisions or runs.
func (k *Kind) IsRecord() bool {
	return k != unknown && slices.ContainsFunc(workloads, func(owner *Kind) bool { return owner.Makes == k.GroupKind() })
}

// Empty returns a new object of a built-in kind.
func (k *Kind) Empty() Object { return k.code.empty() }

// Default gives the fields that bear on placement the API server's defaults.
// olderVersion is empty, or the one of Kind.Older in which the object was written.
func Default(value runtime.Object, olderVersion string) {
	if workload, ok := Read(value); ok {
		DefaultTemplate(workload.Spec)
	}
	if kind := ForValue(value); kind.BuiltIn() {
		kind.code.applyDefaults(value, olderVersion)
	}
}

// Read reports false for an object that makes no pods. The result points into the object.
func Read(value runtime.Object) (Workload, bool) {
	kind := ForValue(value)
	if kind.Controller == Custom {
		return Workload{}, false
	}
	workload := kind.code.workload(value)
	workload.Controller = kind.Controller
	return workload, workload.Spec != nil
}

// Of is Read for a caller that keeps the result. It returns nil for an object that makes no pods.
func Of(value runtime.Object) *Workload {
	if workload, ok := Read(value); ok {
		return new(workload)
	}
	return nil
}
