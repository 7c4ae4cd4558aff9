package edit

import (
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/berth/berth/internal/input/manifest"
)

// document is one piece of a file. The pieces add up to the file.
type document struct {
	text string
	// line is the line of the file on which text starts.
	line int
	// inStream is true in a file of nothing but JSON values.
	inStream bool
}

func split(text string) []*document {
	cuts, inStream := jsonCuts(text)
	if !inStream {
		cuts = yamlCuts(text)
	}
	var documents []*document
	start, line := 0, 1
	for _, end := range append(cuts, len(text)) {
		if end > start {
			documents = append(documents, &document{text: text[start:end], line: line, inStream: inStream})
			start, line = end, line+strings.Count(text[start:end], "\n")
		}
	}
	return documents
}

func jsonCuts(text string) (cuts []int, ok bool) {
	if !strings.HasPrefix(strings.TrimSpace(text), "{") {
		return nil, false
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	for {
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return cuts, errors.Is(err, io.EOF)
		}
		end := int(decoder.InputOffset())
		if strings.TrimSpace(text[end:lineEnd(text, end)]) == "" {
			end = nextLine(text, end)
		}
		cuts = append(cuts, end)
	}
}

// yamlCuts relies on YAML's rule that a marker at the start of a line is one, even inside a scalar.
func yamlCuts(text string) []int {
	var cuts []int
	// The headings of `helm install --dry-run` end a document too.
	dryRun := strings.Contains(text, "\nMANIFEST:")
	for at := 0; at < len(text); at = nextLine(text, at) {
		if startsWithMarker(text[at:], "---") ||
			dryRun && (startsWithMarker(text[at:], "MANIFEST:") || startsWithMarker(text[at:], "NOTES:")) {
			cuts = append(cuts, at)
		} else if startsWithMarker(
			text[at:],
			"...",
		) {
			cuts = append(cuts, nextLine(text, at))
		}
	}
	return cuts
}

func startsWithMarker(text, marker string) bool {
	rest, ok := strings.CutPrefix(text, marker)
	return ok && (rest == "" || isSpace(rest[0]))
}

// body is where the content of a document starts, after any marker.
func body(text string) int {
	if startsWithMarker(text, "---") {
		return len("---")
	}
	return 0
}

// parse reads a document. JSON has a parser of its own, since the YAML parser refuses some of it.
func parse(text string) (root *yaml.Node, isJSON bool, err error) {
	if content := []byte(text[body(text):]); json.Valid(content) {
		root, err = manifest.ParseJSON(content)
		return root, true, err
	}
	var top yaml.Node
	if err := yaml.Unmarshal([]byte(text), &top); err != nil {
		return nil, false, err
	}
	if len(top.Content) == 0 {
		return &yaml.Node{Kind: yaml.ScalarNode}, false, nil
	}
	return top.Content[0], false, nil
}

func stringNode(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: value}
}

// place is where an object is written: path leads from the document's root through its Lists.
type place struct {
	document *document
	path     []string
}

type places map[manifest.Ref][]place

// index leaves out a document that does not parse: it is passed through, and holds nothing to edit.
func index(documents []*document) places {
	found := places{}
	for _, document := range documents {
		if root, _, err := parse(document.text); err == nil {
			found.add(root, "", place{document: document})
		}
	}
	return found
}

func (p places) add(object *yaml.Node, impliedKind string, at place) {
	kind := member(object, "kind").Value
	if kind == "" {
		kind = impliedKind
	}
	items := member(object, "items")
	if itemKind, isList := strings.CutSuffix(kind, "List"); isList && items.Kind == yaml.SequenceNode {
		for i, item := range items.Content {
			if item.Kind != yaml.AliasNode {
				p.add(item, itemKind, place{at.document, append(slices.Clip(at.path), "items", strconv.Itoa(i))})
			}
		}
		return
	}
	metadata := member(object, "metadata")
	namespace := member(metadata, "namespace")
	if namespace.Tag == "!!null" {
		namespace = &yaml.Node{}
	}
	ref := manifest.Ref{Kind: kind, Namespace: namespace.Value, Name: member(metadata, "name").Value}
	p[ref] = append(p[ref], at)
}

func (p places) find(object manifest.Ref) []place {
	if copies, ok := p[object]; ok {
		return copies
	}
	if object.Namespace != "" {
		object.Namespace = ""
		return p[object]
	}
	// Charts often give a namespace to a cluster-scoped kind, and the API server ignores it.
	var copies []place
	for written, at := range p {
		if written.Kind == object.Kind && written.Name == object.Name {
			copies = append(copies, at...)
		}
	}
	return copies
}

// member looks up a key, through aliases and merges. It gives a zero node if there is none.
func member(mapping *yaml.Node, key string) *yaml.Node {
	return memberWithin(mapping, key, map[*yaml.Node]bool{})
}

func memberWithin(mapping *yaml.Node, key string, visited map[*yaml.Node]bool) *yaml.Node {
	mapping = resolved(mapping)
	if mapping.Kind != yaml.MappingNode || visited[mapping] {
		return &yaml.Node{}
	}
	visited[mapping] = true
	var merged []*yaml.Node
	for i := len(mapping.Content) - 2; i >= 0; i -= 2 {
		name, value := mapping.Content[i], resolved(mapping.Content[i+1])
		switch {
		case name.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case name.Tag == "!!merge":
			merged = append(merged, value)
		case resolved(name).Value == key:
			return value
		}
	}
	for _, source := range merged {
		if value := memberWithin(source, key, visited); value.Kind != 0 {
			return value
		}
	}
	return &yaml.Node{}
}

func resolved(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}
