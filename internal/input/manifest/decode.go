package manifest

import (
	"bytes"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/input/trim"
	"github.com/berth/berth/internal/kinds"
)

// decoder turns pieces into objects, on one goroutine.
type decoder struct {
	opts Options
	// trusting is true for a program's dump, which gets no tree, and so no search for misspellings, unless it must.
	trusting bool
	// keepAll keeps test hooks, and the inert objects of a cluster.
	keepAll bool
	// trimmer is set for the text of a cluster.
	trimmer *trim.Decoder
	peeker  jsontext.Decoder
	block   blockConverter
	// expansion counts the bytes that aliases add to all of the input.
	expansion *atomic.Int64
	outcome
}

func newDecoder(opts Options, expansion *atomic.Int64) *decoder {
	d := &decoder{opts: opts, expansion: expansion}
	if opts.Role == Cluster {
		d.trimmer = trim.NewDecoder(quantities)
	}
	return d
}

// decodeBatch gives up at an item that has no type of its own, unless all lists have ended.
func (d *decoder) decodeBatch(b *batch, listsEnded bool) {
	d.outcome, b.waiting = outcome{}, false
	text := b.archive.part(0, b.pieces[len(b.pieces)-1].end)
	for _, e := range b.pieces {
		p, implied := piece{text: text[e.start:e.end], line: e.line, json: e.json}, metav1.TypeMeta{}
		if e.itemType != nil && listsEnded {
			implied = *e.itemType
		}
		if d.trusting && d.decodeWithoutTree(p, e, implied) {
			continue
		}
		errorsBefore := len(d.errors)
		parsed, err := parse(p)
		switch {
		case err != nil:
			err.foreign = !mentionsManifest(p.text)
			d.errors = append(d.errors, err)
		case parsed.root.isEmpty():
		case e.itemType != nil && !listsEnded && parsed.root.get("apiVersion") == nil:
			b.waiting = true
		case d.expansion.Add(int64(parsed.added)) <= maxAliasBytes && d.reportClashes(parsed, b.archive.file):
			d.decodeNode(parsed.root, e, implied, !b.packs)
		}
		if b.waiting {
			d.outcome = outcome{}
			break
		}
		for _, err := range d.errors[errorsBefore:] {
			blameTemplate(err, p.text, p.line)
		}
	}
	if b.outcome = d.outcome; b.packs && !listsEnded {
		b.archive.pack()
	}
}

// itemType gives Pod for PodList.
func itemType(list metav1.TypeMeta) metav1.TypeMeta {
	if kind, ok := strings.CutSuffix(list.Kind, "List"); ok && kind != "" {
		return metav1.TypeMeta{APIVersion: list.APIVersion, Kind: kind}
	}
	return metav1.TypeMeta{}
}

func orImplied(own, implied metav1.TypeMeta) metav1.TypeMeta {
	if own.APIVersion == "" && (own.Kind == "" || own.Kind == implied.Kind) {
		return implied
	}
	return own
}

// decodeWithoutTree reports false, and leaves nothing behind, for all but a good object of a kind that berth knows.
func (d *decoder) decodeWithoutTree(p piece, e *excerpt, implied metav1.TypeMeta) bool {
	if !p.json {
		p.text = d.block.convert(p.text)
	}
	meta := orImplied(d.peekType(p.text), implied)
	if isInert(meta) {
		return !bytes.Contains(p.text, []byte("cluster-autoscaler")) // whose status is a ConfigMap
	}
	kind, before := kinds.ForType(meta), d.outcome
	if kind.BuiltIn() {
		d.buildTyped(&draft{text: p.text, meta: meta, source: e, origin: e}, kind)
	}
	if len(d.Objects) == len(before.Objects) {
		d.outcome = before
	}
	return len(d.Objects) > len(before.Objects)
}

// peekType reads JSON only as far as its type.
func (d *decoder) peekType(text []byte) (meta metav1.TypeMeta) {
	d.peeker.Reset(bytes.NewBuffer(text), tolerantJSON)
	open, err := d.peeker.ReadToken()
	for isMap := open.Kind() == '{'; isMap && err == nil && (meta.Kind == "" || meta.APIVersion == ""); {
		switch key, _ := d.peeker.ReadValue(); string(key) {
		case `"kind"`:
			err = json.UnmarshalDecode(&d.peeker, &meta.Kind)
		case `"apiVersion"`:
			err = json.UnmarshalDecode(&d.peeker, &meta.APIVersion)
		default:
			_, err = d.peeker.ReadValue()
		}
	}
	return meta
}

func typeOf(root *node) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: root.stringAt("apiVersion"), Kind: root.stringAt("kind")}
}

// decodeNode reads an object or a list. The tree need not be kept where it is all of the excerpt.
func (d *decoder) decodeNode(root *node, e *excerpt, implied metav1.TypeMeta, keepTree bool) {
	meta := orImplied(typeOf(root), implied)
	items := root
	if root.kind == mapNode {
		items = root.get("items")
	}
	isList := strings.HasSuffix(meta.Kind, "List") && (items != nil || root.get("metadata", "name") == nil)
	if items != nil && items.kind == listNode {
		errorsBefore := len(d.errors)
		for _, item := range items.items {
			if !item.isEmpty() && len(d.errors)-errorsBefore < mostErrors {
				d.decodeNode(item, e, itemType(meta), true)
			}
		}
		// A list of another name, such as a snapshot, is an object too.
		if isList || meta.Kind == "" {
			return
		}
		root = root.with(func(key string) bool { return key != "items" })
	} else if isList {
		d.checkEmptyList(root, items)
		return
	}
	if meta.Kind == "" || meta.APIVersion == "" {
		d.errors = append(d.errors, untypedError(root))
		return
	}
	if meta.Kind == "CustomResourceDefinition" { // Their schemas are most of the bytes of a typical release.
		root, keepTree = root.with(func(key string) bool { return key != "spec" }), true
	}
	own := *e
	own.root = root
	d.build(&draft{root: root, meta: meta, source: &own, origin: &own})
	if !keepTree {
		own.root = nil
	}
}
