package manifest

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// node is a JSON value that knows its line. Aliases and merge keys are
// resolved, so several parents may share one node.
type node struct {
	kind nodeKind
	line int
	// text is a string's content, or the JSON literal of another scalar.
	text    string
	members []member
	items   []*node
}

type member struct {
	key   string
	line  int
	value *node
	// merged is true for one that came from <<, and may be overridden.
	merged bool
}

type nodeKind uint8

const (
	nullNode nodeKind = iota
	boolNode
	numberNode
	stringNode
	listNode
	mapNode
)

func (n *node) member(key string) *member {
	if n != nil {
		for i := range n.members {
			if n.members[i].key == key {
				return &n.members[i]
			}
		}
	}
	return nil
}

// get follows keys, and returns nil where one is missing.
func (n *node) get(keys ...string) *node {
	for _, key := range keys {
		m := n.member(key)
		if m == nil {
			return nil
		}
		n = m.value
	}
	return n
}

func (n *node) stringAt(keys ...string) string {
	if n = n.get(keys...); n != nil && n.kind == stringNode {
		return n.text
	}
	return ""
}

func (n *node) isMap() bool { return n != nil && n.kind == mapNode }

// with returns a map of the members that pass.
func (n *node) with(keep func(key string) bool) *node {
	members := slices.DeleteFunc(slices.Clone(n.members), func(m member) bool { return !keep(m.key) })
	return &node{kind: mapNode, line: n.line, members: members}
}

func (n *node) isEmpty() bool {
	return n == nil || n.kind == nullNode || n.kind >= listNode && len(n.members)+len(n.items) == 0
}

func (n *node) describe() string {
	switch n.kind {
	case mapNode:
		return "a map"
	case listNode:
		return "a list"
	case stringNode:
		return fmt.Sprintf("the text %q", shorten(n.text))
	case numberNode:
		return "the number " + n.text
	case boolNode:
		return "the boolean " + n.text
	default:
		return "null"
	}
}

func (n *node) json() []byte { return n.appendJSON(nil) }

func (n *node) appendJSON(out []byte) []byte {
	switch n.kind {
	case mapNode:
		out = append(out, '{')
		for i, m := range n.members {
			if i > 0 {
				out = append(out, ',')
			}
			out = m.value.appendJSON(append(appendQuoted(out, m.key), ':'))
		}
		return append(out, '}')
	case listNode:
		out = append(out, '[')
		for i, item := range n.items {
			if i > 0 {
				out = append(out, ',')
			}
			out = item.appendJSON(out)
		}
		return append(out, ']')
	case stringNode:
		return appendQuoted(out, n.text)
	default:
		return append(out, n.text...)
	}
}

func appendQuoted(out []byte, s string) []byte {
	out, _ = jsontext.AppendQuote(out, s) // the only error is invalid UTF-8, which it replaces
	return out
}
