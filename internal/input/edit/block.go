package edit

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// The edits of a collection in block style. A comment on a line that goes away
// is kept on a line of its own: only its author knows whether it still matters.

func (d *draft) insertBlock(parent *node, at int, items []item) []splice {
	indent := strings.Repeat(" ", column(d.text, parent.entries[0].start))
	written := d.style.blockItems(items, indent)
	if at == 0 {
		first := parent.entries[0].start
		return []splice{{first, first, written + "\n" + indent}}
	}
	end := lineEnd(d.text, parent.entries[at-1].value.end)
	// Comments that are indented further still belong to the entry before.
	for next := nextLine(d.text, end); next < len(d.text); next = nextLine(d.text, end) {
		own := indentation(d.text, next)
		if len(own) <= len(indent) || !strings.HasPrefix(d.text[next+len(own):], "#") {
			break
		}
		end = lineEnd(d.text, next)
	}
	return []splice{{end, end, "\n" + indent + written}}
}

func (d *draft) replaceBlock(parent *node, at int, value *yaml.Node) []splice {
	e := parent.entries[at]
	old := e.value
	oneToken := old.start < old.end && len(old.entries) == 0 && !old.isBlockScalar() &&
		len(comments(d.text, old, old.start, old.end)) == 0
	switch {
	case oneToken && value.Kind == yaml.ScalarNode:
		return []splice{{old.start, old.end, d.style.scalar(value, old.Style)}}
	case old.isFlow() && (len(old.entries) > 0 || len(value.Content) == 0):
		return append(d.keepComments(parent, e, old.start, old.end), splice{old.start, old.end, d.style.flow(value, "")})
	}
	end := lineEnd(d.text, old.end)
	written := d.style.afterIndicator(value, e.key != nil, strings.Repeat(" ", column(d.text, e.start)))
	from := e.indicatorEnd
	// A comment beside the key stays beside it.
	if rest := d.text[from:lineEnd(d.text, from)]; e.key != nil {
		beside := comments(d.text, parent, from, from+len(rest))
		if len(beside) == 1 && (oneToken || skipBlank(rest, 0) == len(rest)) && strings.HasSuffix(rest, beside[0]) {
			head, tail, more := strings.Cut(written, "\n")
			if written = head + " " + beside[0]; more {
				written += "\n" + tail
			}
			from += len(rest)
		}
	}
	return append(d.keepComments(parent, e, from, end), splice{e.indicatorEnd, end, written})
}

// removeBlock removes one of two or more entries.
func (d *draft) removeBlock(parent *node, at int) []splice {
	e := parent.entries[at]
	if !startsLine(d.text, e.start) {
		// The first entry after a dash: the next one moves up into its place.
		end := parent.entries[min(at+1, len(parent.entries)-1)].start
		return append(d.keepComments(parent, e, e.start, end), splice{e.start, end, ""})
	}
	start, end := lineStart(d.text, e.start), nextLine(d.text, e.value.end)
	return append(d.keepComments(parent, e, e.start, end), splice{start, end, ""})
}

// keepComments copies the comments of text[start:end] to the lines above an entry.
func (d *draft) keepComments(parent *node, e entry, start, end int) []splice {
	var kept strings.Builder
	for _, comment := range comments(d.text, parent, start, end) {
		kept.WriteString(indentation(d.text, e.start) + comment + "\n")
	}
	above := lineStart(d.text, e.start)
	return []splice{{above, above, kept.String()}}
}
