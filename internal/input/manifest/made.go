package manifest

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/kinds/profile"
)

// Made ties an object that an operator makes to the custom resource that asks for it.
type Made struct {
	// By is the resource. It is nil where only the operator's pods are known.
	By *Object
	// Resources holds By and the resources that it joins, by the names that origins give.
	Resources map[string]*Object
	// Content is the object, with the origin of each part.
	Content *profile.Value
	// Remedies are the changes to the resources that the profile suggests.
	Remedies []profile.Remedy
	// Again makes all of By's objects anew, with one of Resources changed.
	Again func(changed *Object) ([]*Object, error)

	// Pods lists, in order, those that run where the operator names its pods and their claims itself.
	Pods []MadePod
	// Running stands for those pods as they are before this object is applied, or is nil.
	Running *Object
}

// MadePod is a pod that takes the place of one of a StatefulSet.
type MadePod struct {
	Name string
	// Labels are those that not all the pods have.
	Labels map[string]string
	// Claims gives the claim of each volume.
	Claims map[string]string
}

// Resource returns the custom resource that the object is made of, or nil.
func (o *Object) Resource() *Object {
	if o == nil || o.Made == nil {
		return nil
	}
	return o.Made.By
}

// WrittenAs returns the object and field in which a user states a field of this object.
func (o *Object) WrittenAs(field string) (*Object, string) {
	if o.Resource() == nil {
		return o, field
	}
	return o.Made.origin(field)
}

func (m *Made) origin(field string) (*Object, string) {
	origin := m.Content.OriginOf(Steps(field))
	if resource := m.Resources[origin.Resource]; resource != nil {
		return resource, origin.Field
	}
	return m.By, "spec"
}

// Locate finds the line of the resource that a field of the object follows from.
func (m *Made) Locate(field string) Position {
	resource, field := m.origin(field)
	return resource.Locate(field)
}

// Make reads made.Content as an object of a built-in kind, which goes by the name of another kind
// where the operator has one of its own. In the role Manifests it is validated, and errors name the resource.
func Make(made *Made, builtIn, kind string, role Role) (*Object, []Warning, error) {
	root, err := treeOf(made.Content.Content())
	if err != nil {
		return nil, nil, err
	}
	typed := kinds.Named(builtIn)
	meta := metav1.TypeMeta{APIVersion: typed.GroupVersion().String(), Kind: kind}
	d := &decoder{opts: Options{Role: role}, keepAll: true}
	dr := &draft{root: root, meta: meta, source: made, origin: heldTree{root, meta}, translated: true}
	if value := typed.Empty(); d.decodeChecked(dr, root, "", value) {
		d.finish(dr, typed, value)
	}
	if len(d.errors) > 0 {
		return nil, nil, joinErrors(d.errors)
	}
	d.Objects[0].Made = made
	return d.Objects[0], d.Warnings, nil
}
