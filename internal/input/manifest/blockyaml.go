package manifest

import (
	"bytes"
	"slices"
)

// blockConverter turns YAML as kubectl prints it into JSON, many times faster than the parser can. It follows
// only indentation and one-line values. It hands any other value to the parser, and gives up on any other layout.
type blockConverter struct {
	text, out []byte
	// line is what is left of the current line, at this indentation, which is -1 past the last one.
	line   []byte
	indent int
	// start is where the current line begins in text, and end where the next does.
	start, end int
}

// convert returns nil where it gives up. The result is good until the next call.
func (c *blockConverter) convert(text []byte) []byte {
	*c = blockConverter{text: text, out: c.out[:0]}
	if c.advance(); c.indent < 0 || !c.mapping() || c.indent >= 0 {
		return nil
	}
	return c.out
}

func (c *blockConverter) advance() {
	for c.start = c.end; c.end < len(c.text); c.start = c.end {
		whole, _, _ := bytes.Cut(c.text[c.start:], []byte{'\n'})
		c.line, c.end = bytes.TrimLeft(whole, " "), min(c.start+len(whole)+1, len(c.text))
		if c.indent = len(whole) - len(c.line); len(c.line) > 0 {
			return
		}
	}
	c.line, c.indent = nil, -1
}

func (c *blockConverter) atItem() bool {
	return len(c.line) > 2 && c.line[0] == '-' && c.line[1] == ' '
}

func (c *blockConverter) mapping() bool {
	for indent, mark := c.indent, byte('{'); c.indent == indent; mark = ',' {
		length, quotable := plainLength(c.line)
		key, rest := c.line[:length], c.line[length:]
		const longestKey = 1000 // YAML allows a little more
		isText := length > 0 && length < longestKey && kindOfPlain(key) == stringNode && string(key) != "<<"
		if !isText || len(rest) == 0 || rest[0] != ':' || indent > maxDepth {
			return false
		}
		c.out = append(appendText(append(c.out, mark), key, quotable), ':')
		if c.line = rest[min(2, len(rest)):]; len(rest) > 1 && !c.scalar(indent) || len(rest) == 1 && !c.nested(indent) {
			return false
		}
	}
	c.out = append(c.out, '}')
	return true
}

// nested reads the value of a key that ends its line.
func (c *blockConverter) nested(parent int) bool {
	switch c.advance(); {
	case c.indent >= parent && c.atItem():
		return c.sequence()
	case c.indent > parent:
		return c.mapping()
	}
	c.out = append(c.out, "null"...)
	return true
}

func (c *blockConverter) sequence() bool {
	for indent, mark := c.indent, byte('['); c.indent == indent && c.atItem(); mark = ',' {
		c.out, c.line, c.indent = append(c.out, mark), c.line[2:], indent+2
		length, _ := plainLength(c.line)
		if isKey := length > 0 && length < len(c.line) && c.line[length] == ':'; isKey && !c.mapping() ||
			!isKey && !c.scalar(indent) {
			return false
		}
	}
	c.out = append(c.out, ']')
	return true
}

// scalar reads a value that starts on the current line, and goes on over those that are indented more than its parent.
func (c *blockConverter) scalar(parent int) bool {
	value, after := c.line, c.end
	if c.advance(); c.indent <= parent && c.oneLine(value) {
		return true
	}
	for c.indent > parent {
		c.advance()
	}
	entry := slices.Concat(bytes.Repeat([]byte{' '}, parent), []byte("k: "), value, []byte{'\n'}, c.text[after:c.start])
	parsed, err := parse(piece{text: entry})
	if err != nil || len(parsed.clashes) > 0 || len(parsed.root.members) != 1 || parsed.added > 0 {
		return false
	}
	c.out = parsed.root.members[0].value.appendJSON(c.out)
	return true
}

func (c *blockConverter) oneLine(value []byte) bool {
	length, quotable := plainLength(value)
	switch last := len(value) - 1; {
	case string(value) == "{}" || string(value) == "[]",
		last > 0 && value[0] == '"' && value[last] == '"' && !slices.ContainsFunc(value[1:last], needsEscape):
		c.out = append(c.out, value...)
	case length == 0 || length < len(value):
		return false
	case kindOfPlain(value) == stringNode:
		c.out = appendText(c.out, value, quotable)
	default:
		_, literal := plainScalar(string(value))
		c.out = append(c.out, literal...)
	}
	return true
}

// plainLength measures the unquoted ASCII text that starts a line, up to the colon of a key or a comment.
// It is quotable if JSON needs no escape for it.
func plainLength(line []byte) (length int, quotable bool) {
	if len(line) == 0 || line[0] < 'a' && bytes.IndexByte([]byte("?:,[]#&*!>'\"%@` "), line[0]) >= 0 || line[0] > 'z' ||
		line[0] == '-' && (len(line) == 1 || line[1] == ' ') {
		return 0, false
	}
	quotable = true
	for i, b := range line {
		switch {
		case b > ':' && b != '\\' && b <= '~':
		case b < ' ' || b > '~', b == ' ' && (i+1 == len(line) || line[i+1] == '#' || line[i+1] == ':'):
			return 0, false
		case b == ':' && (i+1 == len(line) || line[i+1] == ' '):
			return i, quotable
		case b == '"' || b == '\\':
			quotable = false
		}
	}
	return len(line), quotable
}

// kindOfPlain spares a copy of most text: only a short word can be a boolean or null.
func kindOfPlain(text []byte) nodeKind {
	if text[0] >= 'A' && len(text) > len("false") {
		return stringNode
	}
	kind, _ := plainScalar(string(text))
	return kind
}

func needsEscape(b byte) bool { return b < ' ' || b > '~' || b == '"' || b == '\\' }

func appendText(out, text []byte, quotable bool) []byte {
	if quotable {
		return append(append(append(out, '"'), text...), '"')
	}
	return appendQuoted(out, string(text))
}
