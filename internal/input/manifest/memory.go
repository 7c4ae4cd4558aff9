package manifest

import (
	"cmp"
	stdjson "encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/internal/kinds"
)

// FromObject makes an Object of a copy of value, which may be typed or
// unstructured and need not carry its kind. Unlike FromObjects it drops
// nothing: a Secret or a test hook gives an Object too.
func FromObject(value runtime.Object, opts Options) (*Object, error) {
	d := &decoder{opts: opts, keepAll: true}
	d.adopt(value)
	if len(d.errors) > 0 {
		return nil, joinErrors(d.errors)
	}
	if len(d.Objects) != 1 {
		return nil, &Error{Cause: fmt.Sprintf("a %T holds %d objects, where one is expected", value, len(d.Objects))}
	}
	return d.Objects[0], nil
}

// FromObjects is Read for objects and lists in memory.
func FromObjects(values []runtime.Object, opts Options) (*Set, error) {
	d := &decoder{opts: opts}
	for _, value := range values {
		d.adopt(value)
	}
	if len(d.errors) > 0 {
		return nil, joinErrors(d.errors)
	}
	return Join(opts.Role, &d.Set)
}

func (d *decoder) adopt(value runtime.Object) {
	pointer := reflect.ValueOf(value)
	if pointer.Kind() != reflect.Pointer || pointer.IsNil() {
		d.errors = append(d.errors, errorAt(0, "expected a pointer to an object, and got %#v", value))
		return
	}
	if kind := kinds.ForValue(value); kind.BuiltIn() && !d.mayDrop(value) {
		dr := &draft{meta: kind.TypeMeta()}
		if d.opts.Role == Manifests {
			dr.origin = heldObject{value.DeepCopyObject()}
		}
		d.finish(dr, kind, value.DeepCopyObject().(kinds.Object))
		return
	}
	if meta.IsListType(value) {
		if err := meta.EachListItem(value, func(item runtime.Object) error { d.adopt(item); return nil }); err != nil {
			d.errors = append(d.errors, errorAt(0, "cannot read a %T: %v", value, err))
		}
		return
	}
	root, err := treeOf(value)
	if err != nil {
		d.errors = append(d.errors, err)
		return
	}
	dr := &draft{root: root, meta: typeOf(root)}
	if _, isUntyped := value.(*unstructured.Unstructured); !isUntyped {
		dr.meta = metav1.TypeMeta{
			APIVersion: cmp.Or(dr.meta.APIVersion, apiVersionOf(value)),
			Kind:       cmp.Or(dr.meta.Kind, pointer.Type().Elem().Name()),
		}
	}
	if dr.meta.Kind == "" || dr.meta.APIVersion == "" {
		d.errors = append(d.errors, errorAt(0, "the object %q needs apiVersion and kind", root.stringAt("metadata", "name")))
		return
	}
	if d.opts.Role == Manifests {
		dr.origin = heldTree{root, dr.meta}
	}
	d.build(dr)
}

// mayDrop picks the typed objects that build must judge.
func (d *decoder) mayDrop(value runtime.Object) bool {
	_, isConfigMap := value.(*corev1.ConfigMap)
	return isConfigMap || !d.keepAll && isTestHook(value.(kinds.Object).GetAnnotations()[helmHook])
}

// apiVersionOf knows the types of k8s.io/api. Another is a custom resource whose group cannot be known.
func apiVersionOf(value runtime.Object) string {
	// client-go's scheme would tell, but the Go API links no client.
	path, builtIn := strings.CutPrefix(reflect.Indirect(reflect.ValueOf(value)).Type().PkgPath(), "k8s.io/api/")
	folder, version, _ := strings.Cut(path, "/")
	switch {
	case !builtIn:
		return "unknown.invalid/v1"
	case folder == "core":
		return version
	case slices.Contains([]string{"apps", "autoscaling", "batch", "extensions", "policy"}, folder):
		return path
	}
	longer := map[string]string{"rbac": "rbac.authorization", "flowcontrol": "flowcontrol.apiserver"}
	return cmp.Or(longer[folder], folder) + ".k8s.io/" + version
}

// heldObject is the written form of a typed object that came from no file.
type heldObject struct{ value runtime.Object }

func treeOf(value any) (*node, *Error) {
	text, err := stdjson.Marshal(value)
	if err != nil {
		return nil, errorAt(0, "cannot read a %T: %v", value, err)
	}
	parsed, parseErr := parse(piece{text: text, json: true})
	return parsed.root, parseErr
}

func (h heldObject) asWritten() (*node, metav1.TypeMeta) {
	root, _ := treeOf(h.value)
	return root, metav1.TypeMeta{}
}

// heldTree is the written form of any other object that came from no file, or from a patch.
type heldTree struct {
	root *node
	meta metav1.TypeMeta
}

func (h heldTree) asWritten() (*node, metav1.TypeMeta) { return h.root, h.meta }
