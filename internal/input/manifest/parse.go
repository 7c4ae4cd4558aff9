package manifest

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// tree is a parsed piece.
type tree struct {
	// root is nil for a document that holds only comments.
	root    *node
	clashes []clash
	// added is about how many bytes its aliases add to it.
	added int
}

// clash is a key of a map that takes the place of an earlier one.
type clash struct{ first, second member }

func parse(p piece) (tree, *Error) {
	if err := checkSize(p); err != nil {
		return tree{}, err
	}
	top, err := p.syntax()
	if top == nil {
		return tree{}, err
	}
	aliases := newExpansion(p.text)
	if aliases.measure(top); aliases.err != nil {
		aliases.err.Line += p.line - 1
		return tree{}, aliases.err
	}
	b := &treeBuilder{before: p.line - 1, anchors: map[*yaml.Node]*node{}}
	if root := b.value(top, 0); b.err == nil {
		return tree{root, b.clashes, aliases.added}, nil
	}
	return tree{}, b.err
}

func (p piece) syntax() (*yaml.Node, *Error) {
	if p.json {
		top, err := ParseJSON(p.text)
		if err != nil {
			return nil, errorAt(p.line, "not valid JSON: %v", err)
		}
		return top, nil
	}
	top, err := parseYAML(p.text)
	if err != nil {
		return nil, yamlSyntaxError(err, p.text, p.line)
	}
	return top, nil
}

// parseYAML returns nil for a text that holds only comments.
func parseYAML(text []byte) (*yaml.Node, error) {
	var document yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(&document)
	if err == nil { // The parser stops at the end of the first value, whatever follows it.
		err = cmp.Or(decoder.Decode(new(yaml.Node)), errors.New("documents must be parted by a line of ---"))
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return append(document.Content, nil)[0], nil
}

// tolerantJSON leaves a key that is given twice to the tree, which can name both lines.
var tolerantJSON = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// ParseJSON reads a value as the YAML parser would, if that did not refuse some of JSON.
func ParseJSON(text []byte) (*yaml.Node, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), tolerantJSON)
	open, line := []*yaml.Node{{}}, 1
	for {
		start := decoder.InputOffset()
		token, err := decoder.ReadToken()
		if err != nil {
			return nil, err
		}
		line += bytes.Count(text[start:decoder.InputOffset()], []byte("\n"))
		parent := open[len(open)-1]
		if kind := token.Kind(); kind != '}' && kind != ']' {
			y := jsonNodes[kind]
			if y.Line = line; y.Kind == yaml.ScalarNode {
				y.Value = token.String()
			}
			parent.Content, open = append(parent.Content, &y), append(open, &y)
		}
		if open = open[:decoder.StackDepth()+1]; len(open) == 1 {
			return open[0].Content[0], nil
		}
	}
}

// jsonNodes gives the node that each kind of token starts.
var jsonNodes = [...]yaml.Node{
	'{': {Kind: yaml.MappingNode, Style: yaml.FlowStyle},
	'[': {Kind: yaml.SequenceNode, Style: yaml.FlowStyle},
	'"': {Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle},
	'n': {Kind: yaml.ScalarNode, Tag: "!!null"},
	'0': {Kind: yaml.ScalarNode}, 't': {Kind: yaml.ScalarNode}, 'f': {Kind: yaml.ScalarNode},
}

// treeBuilder gives the parser's nodes the meaning that kubectl gives them.
type treeBuilder struct {
	// before counts the lines of the file that precede the piece.
	before  int
	anchors map[*yaml.Node]*node
	clashes []clash
	err     *Error
}

func (b *treeBuilder) fail(line int, format string, args ...any) {
	if b.err == nil {
		b.err = errorAt(line, format, args...)
	}
}

func (b *treeBuilder) value(y *yaml.Node, depth int) *node {
	n := &node{line: b.before + y.Line}
	switch {
	case depth > maxDepth || b.err != nil:
		b.fail(n.line, "nested more than %d levels deep, which is the limit", maxDepth)
	case y.Kind == yaml.AliasNode:
		n = b.anchors[y.Alias]
	case y.Kind == yaml.MappingNode:
		n.kind, n.members = mapNode, b.members(y, depth)
	case y.Kind == yaml.SequenceNode:
		n.kind = listNode
		for _, item := range y.Content {
			n.items = append(n.items, b.value(item, depth+1))
		}
	default:
		n.kind, n.text = yamlScalar(y)
	}
	if y.Anchor != "" {
		b.anchors[y] = n
	}
	return n
}

// members lets the last value of a key win, even one that << merges in.
func (b *treeBuilder) members(y *yaml.Node, depth int) []member {
	members, index := make([]member, 0, len(y.Content)/2), map[string]int{}
	set := func(m member) {
		i, repeated := index[m.key]
		if !repeated {
			index[m.key], members = len(members), append(members, m)
			return
		}
		if !members[i].merged {
			b.clashes = append(b.clashes, clash{members[i], m})
		}
		members[i] = m
	}
	for pair := range slices.Chunk(y.Content, 2) {
		key, line := b.value(pair[0], depth+1), b.before+pair[0].Line
		isComment := strings.HasPrefix(key.text, "//") || strings.HasPrefix(key.text, "/*")
		if key.kind >= listNode {
			b.fail(line, "a key must be text, and this one is %s", key.describe())
		} else if isComment && pair[0].Style == 0 && y.Style == yaml.FlowStyle {
			b.fail(line, slashComment) // It would become part of the next key, which is then lost.
		}
		value := b.value(pair[1], depth+1)
		if pair[0].Tag != "!!merge" {
			set(member{key: key.text, line: line, value: value})
			continue
		}
		sources := []*node{value}
		if value.kind == listNode {
			sources = value.items
		}
		for _, source := range slices.Backward(sources) { // Of several maps, the first wins.
			if source.kind != mapNode {
				b.fail(line, "<< merges maps, and this is %s", source.describe())
			}
			for _, m := range source.members {
				m.merged = true
				set(m)
			}
		}
	}
	return members
}

func yamlScalar(y *yaml.Node) (nodeKind, string) {
	tagged := y.Style&yaml.TaggedStyle != 0
	if y.Style == 0 || tagged && slices.Contains([]string{"!!int", "!!float", "!!bool", "!!null"}, y.Tag) {
		return plainScalar(y.Value)
	}
	if y.Tag == "!!binary" {
		if data, err := base64.StdEncoding.DecodeString(y.Value); err == nil {
			return stringNode, string(data)
		}
	}
	return stringNode, y.Value
}

// plainScalar reads an unquoted value by YAML 1.1, as kubectl does: yes and
// off are booleans, 010 is octal, and a date is text. A number in JSON is read so too: 3.0 is 3.
func plainScalar(text string) (nodeKind, string) {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nullNode, "null"
	case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE":
		return boolNode, "true"
	case "n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE":
		return boolNode, "false"
	}
	if strings.IndexByte("0123456789+-.", text[0]) >= 0 {
		if number, ok := plainNumber(strings.ReplaceAll(text, "_", "")); ok {
			return numberNode, number
		}
	}
	return stringNode, text
}

func plainNumber(text string) (string, bool) {
	if i, err := strconv.ParseInt(text, 0, 64); err == nil {
		return strconv.FormatInt(i, 10), true
	}
	if strings.Trim(text, "0123456789+-.eE") != "" {
		return "", false
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return "", false
	}
	return jsontext.Float(f).String(), true
}
