package manifest

import (
	stdjson "encoding/json"
	"fmt"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/input/trim"
	"github.com/berth/berth/report"
)

// written gives an object as it was before defaults, with its type where the
// tree may lack one.
type written interface {
	asWritten() (*node, metav1.TypeMeta)
}

func (e *excerpt) asWritten() (*node, metav1.TypeMeta) {
	root := e.reread().root
	return root, typeOf(root)
}

func (o *Object) asWritten() (*node, metav1.TypeMeta, error) {
	origin := o.origin
	if origin == nil {
		origin = heldObject{o.Value}
	}
	root, meta := origin.asWritten()
	if root == nil {
		return nil, meta, &Error{Cause: o.String() + " cannot be written as JSON"}
	}
	if meta.Kind == "" || meta.APIVersion == "" {
		meta.APIVersion, meta.Kind = o.Value.GetObjectKind().GroupVersionKind().ToAPIVersionAndKind()
	}
	return root, meta, nil
}

// Written returns the object as the user wrote it, before defaults, as JSON.
// It is what Patched applies a patch to.
func (o *Object) Written() ([]byte, error) {
	root, _, err := o.asWritten()
	if err != nil {
		return nil, err
	}
	return root.json(), nil
}

// WrittenAt returns one field of Written, with its keys in order, or "" where it is absent.
func (o *Object) WrittenAt(field string) string {
	root, _, err := o.asWritten()
	if err != nil {
		return ""
	}
	if found, whole := root.follow(field); whole {
		text := jsontext.Value(found.value.json())
		_ = text.Format(jsontext.ReorderRawObjects(true)) // It was just written as JSON.
		return string(text)
	}
	return ""
}

// Patched applies a JSON Patch to the object as the user wrote it, and
// defaults and validates the result, which keeps the object's Ref and Source.
// For a Rollout or the like the patch is to that kind, not to the Deployment
// that stands for it.
func (o *Object) Patched(operations []report.PatchOperation) (*Object, error) {
	root, meta, err := o.asWritten()
	if err != nil {
		return nil, err
	}
	if root, err = patchTree(root, operations); err != nil {
		at := o.Locate("")
		return nil, &Error{File: at.File, Line: at.Line, Cause: fmt.Sprintf("%s: the patch does not apply: %v", o, err)}
	}
	d := &decoder{opts: Options{Namespace: o.Namespace}, keepAll: true}
	dr := &draft{root: root, meta: meta, source: o.Source, origin: heldTree{root, meta}}
	if d.build(dr); len(d.errors) > 0 {
		return nil, joinErrors(d.errors)
	}
	for _, patched := range d.Objects {
		if patched.Name != o.Name && (len(d.Objects) > 1 || root.stringAt("metadata", "name") != "") {
			continue
		}
		patched.Value.(metav1.Object).SetName(o.Name)
		if patched.borrows != nil {
			patched = patched.withTemplateOf(o)
		}
		patched.Ref, patched.Source, patched.Editable, patched.role = o.Ref, o.Source, o.Editable, o.role
		if o.role == Cluster {
			trim.Object(patched.Value)
		}
		return patched, nil
	}
	return nil, &Error{Cause: o.String() + ": the patch renames the object"}
}

func patchTree(root *node, operations []report.PatchOperation) (*node, error) {
	text, err := PatchJSON(root.json(), operations)
	if err != nil {
		return nil, err
	}
	parsed, parseErr := parse(piece{text: text, json: true})
	if parseErr != nil {
		return nil, parseErr
	}
	return parsed.root, nil
}

// PatchJSON applies a JSON Patch, which may be empty.
func PatchJSON(text []byte, operations []report.PatchOperation) ([]byte, error) {
	if len(operations) == 0 {
		return text, nil
	}
	encoded, err := stdjson.Marshal(operations)
	if err != nil {
		return nil, err
	}
	patch, err := jsonpatch.DecodePatch(encoded)
	if err != nil {
		return nil, err
	}
	return patch.Apply(text)
}
