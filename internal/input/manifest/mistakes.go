package manifest

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/berth/berth/internal/input/spelling"
	"github.com/berth/berth/internal/kinds"
)

// reportClashes returns false when a repeated key makes the document unusable.
func (d *decoder) reportClashes(parsed tree, file string) bool {
	root := parsed.root
	for _, c := range parsed.clashes {
		key, line := shorten(c.second.key), c.second.line
		same := bytes.Equal(c.first.value.json(), c.second.value.json())
		words := fmt.Sprintf("%q is given twice, first on line %d", key, c.first.line)
		switch {
		case c.second.merged && same:
			continue
		case c.second.merged:
			const advice = "kubectl replaces %q with the value that << merges in after it; put << first to keep this one"
			line, words = c.first.line, fmt.Sprintf(advice, key)
		case c.joinsObjects(root):
			d.errors = append(d.errors, errorAt(line, "%s; is a line of --- missing between two objects?", words))
			return false
		case !same:
			if words += ", and only the last counts; merge the two"; d.opts.Role == Manifests && !isInert(typeOf(root)) {
				foreign := root.get("kind") == nil && root.get("metadata") == nil
				d.errors = append(d.errors, &Error{Line: line, Cause: words, foreign: foreign})
				return false
			}
		}
		d.Warnings = append(d.Warnings, Warning{File: file, Line: line, Message: words})
	}
	return true
}

// joinsObjects reports whether the repeated key is of the object's own type, not one deeper down.
func (c clash) joinsObjects(root *node) bool {
	m := root.member(c.second.key)
	isType := m != nil && (m.key == "kind" || m.key == "apiVersion")
	return isType && (m.line == c.second.line || m.line > c.second.line && c.first.line == root.line)
}

// checkEmptyList refuses a list whose objects would be lost.
func (d *decoder) checkEmptyList(root, items *node) {
	if !items.isEmpty() {
		d.errors = append(d.errors, errorAt(items.line, "items must be a list, and this is %s", items.describe()))
	}
	for _, m := range root.members {
		if m.value.kind == listNode && spelling.Resembles(m.key, "items") {
			d.errors = append(d.errors, errorAt(m.line, "a list has no field %q; did you mean \"items\"?", shorten(m.key)))
		}
	}
}

// untypedError explains a document that lacks apiVersion or kind.
func untypedError(root *node) *Error {
	typeKeys, bodyKeys := 0, 0
	for _, m := range root.members {
		switch spelling.Fold(m.key) {
		case "apiversion", "kind":
			typeKeys++
		case "metadata", "spec":
			bodyKeys++
		}
	}
	if typeKeys+bodyKeys < 2 || typeKeys == 0 && root.get("metadata", "name") == nil {
		return &Error{Line: root.line, Cause: "not a Kubernetes object: it needs apiVersion and kind", foreign: true}
	}
	missing := "kind"
	if root.stringAt("apiVersion") == "" {
		missing = "apiVersion"
	}
	for _, m := range root.members {
		if m.key == missing {
			return errorAt(m.line, "%s must be a name, and this is %s", missing, m.value.describe())
		} else if spelling.Resembles(m.key, missing) {
			return errorAt(m.line, "unknown field %q; did you mean %q?", shorten(m.key), missing)
		}
	}
	return errorAt(root.line, "this object has no %s", missing)
}

// kindName is what the API server lets a kind be called: a DNS label, in any case.
var kindName = regexp.MustCompile(`^[A-Za-z]([-A-Za-z0-9]*[A-Za-z0-9])?$`)

// checkType catches a mistyped kind or version, which would pass as a custom resource and go unchecked.
func (d *decoder) checkType(dr *draft) bool {
	kind, group := kinds.Named(dr.meta.Kind), kinds.GroupOf(dr.meta.APIVersion)
	isName := kindName.MatchString(dr.meta.Kind)
	// The early versions of the kinds for devices have other fields. Whoever needs such an object says so.
	if isName && !isBuiltIn(dr.meta) || group == kind.Group && kinds.IsForDevices(kind.Kind) {
		return true
	}
	if kind.BuiltIn() {
		const words = "there is no such kind in %q; did you mean %q?"
		d.complain(dr, "apiVersion", words, shorten(dr.meta.APIVersion), kind.GroupVersion())
		if d.opts.Role == Cluster {
			d.buildTyped(dr, kind)
		}
		return false
	}
	var known []string
	for _, kind := range kinds.All() {
		if kind.BuiltIn() && isBuiltIn(dr.meta) || kind.Group == group {
			known = append(known, kind.Kind)
		}
	}
	if meant := spelling.Closest(dr.meta.Kind, slices.Sorted(slices.Values(known))); meant != "" {
		d.fail(dr, "kind", "there is no such kind; did you mean %q?", meant)
		return false
	}
	// With neither a group nor metadata, it is probably another tool's file.
	if !isName && (group != "" || dr.root.get("metadata") != nil) {
		d.complain(dr, "kind", "there is no such kind; the name of one has only ASCII letters, digits and inner hyphens")
		return false
	}
	// All the kinds of these groups that people write are typed or inert.
	if !strings.Contains(group, ".") {
		d.warn(dr, "kind", "berth knows no such kind in %q, and does not check it", shorten(dr.meta.APIVersion))
	}
	return true
}
