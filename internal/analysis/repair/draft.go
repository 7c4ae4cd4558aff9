package repair

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/report"
)

// path leads to a field, by keys and indexes.
type path []string

func (p path) to(keys ...string) path { return slices.Concat(p, path(keys)) }

func (p path) at(index int) path { return p.to(strconv.Itoa(index)) }

func (p path) parent() path { return p[:len(p)-1] }

func (p path) last() string { return p[len(p)-1] }

// under reports whether p is these keys, or lies below them. "*" stands for any key.
func (p path) under(keys ...string) bool {
	return len(p) >= len(keys) &&
		slices.EqualFunc(keys, p[:len(keys)], func(want, key string) bool { return want == "*" || want == key })
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

func (p path) pointer() string {
	var text strings.Builder
	for _, key := range p {
		text.WriteString("/" + pointerEscapes.Replace(key))
	}
	return text.String()
}

// item returns the element that a key of a path names, or nil.
func item[T any](list []T, key string) *T {
	if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(list) {
		return &list[i]
	}
	return nil
}

// draft builds a JSON Patch that applies to an object as it is written, without defaults.
type draft struct {
	text json.RawMessage
	// root leads to the object inside text, and document names text.
	root     path
	document manifest.Ref
	patch    []report.PatchOperation
	// fields lists what was asked to change. An operation may be on a parent.
	fields []path
}

func newDraft(o *manifest.Object) *draft {
	d := &draft{document: o.Ref}
	// Without a text no operation applies, and the step is dropped.
	d.text, _ = o.Written()
	if kind := d.stringAt(path{"kind"}); kind == "ClusterServiceVersion" && kind != o.Kind {
		d.document = manifest.Ref{
			Kind:      kind,
			Namespace: d.stringAt(path{"metadata", "namespace"}),
			Name:      d.stringAt(path{"metadata", "name"}),
		}
		deployments := path{"spec", "install", "spec", "deployments"}
		for i := range d.length(deployments) {
			if entry := deployments.at(i); d.stringAt(entry.to("name")) == o.Name {
				d.root = entry
				break
			}
		}
	}
	return d
}

// members returns the keys of a map or the indexes of a list, with their values.
func members(value json.RawMessage) map[string]json.RawMessage {
	byKey := map[string]json.RawMessage{}
	var list []json.RawMessage
	if json.Unmarshal(value, &list) != nil && json.Unmarshal(value, &byKey) != nil {
		return nil
	}
	for i, element := range list {
		byKey[strconv.Itoa(i)] = element
	}
	return byKey
}

// follow goes along a path as far as it is written.
func (d *draft) follow(p path) (value json.RawMessage, depth int) {
	value = d.text
	for i, key := range d.root.to(p...) {
		next, ok := members(value)[key]
		if !ok {
			return value, max(i-len(d.root), 0)
		}
		value = next
	}
	return value, len(p)
}

// at returns nil for a field that is absent or null.
func (d *draft) at(p path) json.RawMessage {
	if value, depth := d.follow(p); depth == len(p) && string(value) != "null" {
		return value
	}
	return nil
}

func (d *draft) stringAt(p path) (text string) {
	if json.Unmarshal(d.at(p), &text) != nil {
		return ""
	}
	return text
}

func (d *draft) length(p path) int { return len(members(d.at(p))) }

// asJSON is for the API's types and plain values, which always encode.
func asJSON[T any](value T) json.RawMessage {
	encoded, _ := json.Marshal(value)
	return encoded
}

func (d *draft) do(op string, p path, value json.RawMessage) {
	operation := report.PatchOperation{Op: op, Path: d.root.to(p...).pointer(), Value: value}
	if patch, err := jsonpatch.DecodePatch(asJSON([]report.PatchOperation{operation})); err == nil {
		if text, err := patch.Apply(d.text); err == nil {
			d.text, d.patch = text, append(d.patch, operation)
		}
	}
}

// set writes a field, and the maps that lead to it.
func (d *draft) set(p path, value json.RawMessage) {
	d.fields = append(d.fields, p)
	old, depth := d.follow(p)
	op := "replace"
	switch {
	case depth == len(p) && string(old) == string(value):
		return
	case depth < len(p) && string(old) != "null":
		op, depth = "add", depth+1
	}
	for _, key := range slices.Backward(p[depth:]) {
		value = asJSON(map[string]json.RawMessage{key: value})
	}
	d.do(op, p[:depth], value)
}

// push adds an element at the end of a list, which need not be written.
func (d *draft) push(list path, value json.RawMessage) {
	if d.at(list) == nil {
		d.set(list, asJSON([]json.RawMessage{value}))
		return
	}
	d.fields = append(d.fields, list)
	d.do("add", list.at(d.length(list)), value)
}

// remove takes a field out, if it is written.
func (d *draft) remove(p path) { d.prune(p, p.parent()) }

// prune removes a field, and the parents below keep that hold nothing else.
func (d *draft) prune(p, keep path) {
	if _, depth := d.follow(p); depth < len(p) {
		return
	}
	d.fields = append(d.fields, p)
	for len(p) > len(keep)+1 && d.length(p.parent()) == 1 {
		p = p.parent()
	}
	d.do("remove", p, nil)
}

// name tells apart changes that begin with the same field, such as two elements for one list.
func (d *draft) name(p path) { d.fields = append(d.fields, p) }

// subject names the change by the first field that it concerns.
func (d *draft) subject() string {
	if len(d.fields) == 0 {
		return ""
	}
	return d.fields[0].pointer()
}

// touchesImmutable reports whether the API server would refuse the patch for an object that exists.
func (d *draft) touchesImmutable(kind string) bool {
	return slices.ContainsFunc(d.fields, func(field path) bool {
		switch kind {
		case "Pod":
			return field.under("spec") && !field.under("spec", "tolerations")
		case "Job":
			return field.under("spec", "template")
		case "StatefulSet":
			return field.under("spec", "volumeClaimTemplates") || field.under("spec", "podManagementPolicy")
		case "PersistentVolumeClaim":
			return field.under("spec")
		case "PersistentVolume":
			return field.under("spec", "nodeAffinity")
		case "StorageClass":
			return field.under("volumeBindingMode")
		}
		return false
	})
}
