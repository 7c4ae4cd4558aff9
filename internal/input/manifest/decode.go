package manifest

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/input/spelling"
	"github.com/berth/berth/internal/input/trim"
	"github.com/berth/berth/internal/kinds"
)

// decoder turns pieces into objects, on one goroutine.
type decoder struct {
	opts Options
	// hasty decodes with no tree, and so with no search for misspellings.
	hasty bool
	// keepAll keeps test hooks, and the inert objects of a cluster.
	keepAll    bool
	json       json.Options
	typeReader jsontext.Decoder
	// trimmer is set for a dump of a cluster.
	trimmer *trim.Decoder
	block   blockConverter
	// expansion counts the bytes that aliases add to all of the input.
	expansion *atomic.Int64
	outcome
}

func (r *reading) newDecoder() *decoder {
	d := &decoder{opts: r.opts, hasty: r.hasty, json: fullOptions(), expansion: &r.expansion}
	if r.opts.Role == Cluster {
		d.trimmer = trim.NewDecoder(json.UnmarshalFunc(decodeQuantity))
		d.json = d.trimmer.Options
	}
	return d
}

// decodeBatch gives up at an item whose list has not told its kind, unless all the input is split.
func (d *decoder) decodeBatch(b *batch, split bool) {
	d.outcome, b.waiting = outcome{}, false
	text := b.text.text()
	for _, e := range b.pieces {
		p := piece{text: text[e.start:e.end], line: e.line, json: e.json}
		var list metav1.TypeMeta
		if e.list != nil && split {
			list = e.list.final
		} else if e.list != nil {
			list = e.list.early
		}
		settled := split || e.list == nil || list.Kind != "" && list.APIVersion != ""
		errorsBefore := len(d.errors)
		if !d.decodePiece(p, e, itemType(list), settled) {
			d.outcome, b.waiting = outcome{}, true
			break
		}
		for _, err := range d.errors[errorsBefore:] {
			blameTemplate(err, p.text, p.line)
		}
	}
	b.outcome = d.outcome
	b.text.pack()
}

// itemType gives Pod for PodList.
func itemType(list metav1.TypeMeta) metav1.TypeMeta {
	if kind, ok := strings.CutSuffix(list.Kind, "List"); ok && kind != "" {
		return metav1.TypeMeta{APIVersion: list.APIVersion, Kind: kind}
	}
	return metav1.TypeMeta{}
}

func orInherited(own, inherited metav1.TypeMeta) metav1.TypeMeta {
	if own.APIVersion == "" && (own.Kind == "" || own.Kind == inherited.Kind) {
		return inherited
	}
	return own
}

// decodePiece returns false when the piece needs a type that is not settled yet.
func (d *decoder) decodePiece(p piece, e *excerpt, inherited metav1.TypeMeta, settled bool) bool {
	if d.hasty && d.decodeHastily(p, e, inherited) {
		return true
	}
	root, clashes, err := parseWhatMatters(p)
	switch {
	case err != nil:
		err.foreign = !mentionsManifest(p.text)
		d.errors = append(d.errors, err)
	case root.isEmpty():
	case !settled && root.get("apiVersion") == nil:
		return false
	case d.expansion.Add(int64(root.added)) > maxAliasBytes:
	default:
		if d.reportClashes(clashes, e.archive.file, root) {
			d.decodeNode(root, e, inherited, true)
		}
	}
	return true
}

// decodeHastily leaves all that is unusual, errors included, to the careful path.
func (d *decoder) decodeHastily(p piece, e *excerpt, inherited metav1.TypeMeta) bool {
	if !p.json {
		if p.text = d.block.convert(p.text); p.text == nil {
			return false
		}
	}
	d.typeReader.Reset(bytes.NewBuffer(p.text), tolerantJSON)
	meta := orInherited(readJSONType(&d.typeReader), inherited)
	if isInert(meta) {
		return !bytes.Contains(p.text, []byte("cluster-autoscaler"))
	}
	kind := kinds.ForType(meta)
	if !kind.BuiltIn() || !kind.IsCurrent(meta.APIVersion) {
		return false
	}
	value := kind.Empty()
	if json.Unmarshal(p.text, value, d.json) != nil || value.GetName() == "" {
		return false
	}
	d.finish(&draft{meta: meta, source: e, origin: e}, kind, value)
	return true
}

// parseWhatMatters passes over the body of a large inert document. Those are
// most of the bytes of a typical release.
func parseWhatMatters(p piece) (*node, []clash, *Error) {
	const large = 4 << 10
	if !p.json && len(p.text) > large && !bytes.Contains(p.text, []byte("cluster-autoscaler")) {
		if root, clashes := parseHeader(p); isInert(typeOf(root)) {
			return root, clashes, nil
		}
	}
	return parse(p)
}

func typeOf(root *node) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: root.stringAt("apiVersion"), Kind: root.stringAt("kind")}
}

// reportClashes returns false when a repeated key makes the document unusable.
func (d *decoder) reportClashes(clashes []clash, file string, root *node) bool {
	for _, c := range clashes {
		warning := Warning{File: file, Line: c.line}
		key := shorten(c.key)
		switch {
		case c.merged && c.same:
			continue
		case c.merged:
			warning.Line = c.first
			warning.Message = fmt.Sprintf(
				"kubectl replaces %q with the value that << merges in after it; put << first to keep this one",
				key,
			)
		case c.key == "kind" || c.key == "apiVersion":
			if runTogether(root, c) {
				const words = "%q is given twice, first on line %d; is a line of --- missing between two objects?"
				d.errors = append(d.errors, errorAt(c.line, words, key, c.first))
				return false
			}
			fallthrough
		default:
			warning.Message = fmt.Sprintf("%q is given twice, first on line %d", key, c.first)
			if !c.same {
				warning.Message += ", and only the last counts; merge the two"
			}
			if !c.same && d.opts.Role == Manifests && !isInert(typeOf(root)) {
				foreign := root.get("kind") == nil && root.get("metadata") == nil
				d.errors = append(d.errors, &Error{Line: c.line, Cause: warning.Message, foreign: foreign})
				return false
			}
		}
		d.Warnings = append(d.Warnings, warning)
	}
	return true
}

// runTogether reports whether a repeated key is the object's own, not one deeper down.
func runTogether(root *node, c clash) bool {
	m := root.member(c.key)
	return m != nil && (m.line == c.line || m.line > c.line && c.first == root.line)
}

// decodeNode reads an object or a list. It is whole when it is all of the excerpt.
func (d *decoder) decodeNode(root *node, e *excerpt, inherited metav1.TypeMeta, whole bool) {
	meta := orInherited(typeOf(root), inherited)
	items := root
	if root.kind == mapNode {
		items = root.get("items")
	}
	isList := strings.HasSuffix(meta.Kind, "List") && (items != nil || root.get("metadata", "name") == nil)
	if items != nil && items.kind == listNode {
		errorsBefore := len(d.errors)
		for _, item := range items.items {
			if !item.isEmpty() && len(d.errors)-errorsBefore < mostErrors {
				d.decodeNode(item, e, itemType(meta), false)
			}
		}
		// A list of another name, such as a snapshot, is an object too.
		if isList || meta.Kind == "" {
			return
		}
		root = root.without("items")
	} else if isList {
		d.checkEmptyList(root, items)
		return
	}
	if meta.Kind == "" || meta.APIVersion == "" {
		d.errors = append(d.errors, untypedError(root))
		return
	}
	own := *e
	own.root = root
	d.build(&draft{root: root, meta: meta, source: &own, origin: &own})
	if whole && e.archive.packs {
		own.root = nil
	}
}

func (n *node) without(key string) *node {
	rest := *n
	rest.members = nil
	for _, m := range n.members {
		if m.key != key {
			rest.members = append(rest.members, m)
		}
	}
	return &rest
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

var fullOptions = sync.OnceValue(func() json.Options {
	return json.JoinOptions(jsontext.AllowInvalidUTF8(true), json.WithUnmarshalers(json.UnmarshalFunc(decodeQuantity)))
})
