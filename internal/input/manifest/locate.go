package manifest

import (
	"bytes"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/s2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// archive keeps the text of a batch, so that a field can be found when a
// report needs it, even if the input was a pipe. A large input is kept
// compressed: it is repetitive and seldom asked for.
type archive struct {
	file   string
	text   []byte
	packed bool
	// last is nil, or the piece that was last parsed again. A report asks for several fields of one object.
	last atomic.Pointer[reread]
}

var archiveBuffers = sync.Pool{New: func() any { return new(make([]byte, 0, 2*batchBytes)) }}

// pack must be called before the archive is shared.
func (a *archive) pack() {
	scratch := archiveBuffers.Get().(*[]byte)
	defer archiveBuffers.Put(scratch)
	defer archiveBuffers.Put(new(a.text))
	a.text, a.packed = bytes.Clone(s2.Encode((*scratch)[:cap(*scratch)], a.text)), true
}

// part spares the memory of the whole text, since a report asks for thousands.
func (a *archive) part(start, end int32) []byte {
	if !a.packed {
		return a.text[start:end]
	}
	scratch := archiveBuffers.Get().(*[]byte)
	defer archiveBuffers.Put(scratch)
	text, _ := s2.Decode((*scratch)[:cap(*scratch)], a.text) // pack wrote it
	return bytes.Clone(text[start:end])
}

// excerpt is the Source of an object: a piece in an archive.
type excerpt struct {
	archive    *archive
	start, end int32
	line       int
	json       bool
	itemType   *metav1.TypeMeta
	// root is nil where the piece is to be parsed again on demand.
	root *node
}

// reread is a piece with its tree. That is nil for one that was decoded without a tree and is past a limit.
type reread struct {
	piece
	start int32
	root  *node
}

func (e *excerpt) reread() *reread {
	if last := e.archive.last.Load(); last != nil && last.start == e.start && e.root == nil {
		return last
	}
	r := &reread{piece{e.archive.part(e.start, e.end), e.line, e.json, e.itemType}, e.start, e.root}
	if r.root == nil {
		parsed, _ := parse(r.piece)
		r.root = parsed.root
		e.archive.last.Store(r)
	}
	return r
}

func (e *excerpt) Locate(field string) Position {
	position, r := Position{File: e.archive.file, Line: e.line}, e.reread()
	if r.root == nil {
		return position
	}
	found, whole := r.root.follow(field)
	position.Line, position.Absent = found.line, !whole
	position.Text = lineText(r.piece, found.line, found.key, found.value)
	return position
}

// follow goes along a field's path as far as it is written. An item of a list has no key.
func (n *node) follow(field string) (found member, whole bool) {
	found = member{line: n.line, value: n}
	for _, step := range Steps(field) {
		items := found.value.items
		if m := found.value.member(step); m != nil {
			found = *m
		} else if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(items) {
			found = member{line: items[i].line, value: items[i]}
		} else {
			return found, false
		}
	}
	return found, true
}

// lineText returns a line, or only the field where the line holds a whole object.
func lineText(p piece, number int, key string, value *node) string {
	const longLine = 240
	at := p.line
	for line := range bytes.Lines(p.text) {
		if at++; at <= number {
			continue
		}
		if line = bytes.TrimSpace(line); len(line) <= longLine {
			return string(line)
		}
		break
	}
	if key != "" {
		key = strconv.Quote(key) + ": "
	}
	return shorten(key + string(value.json()))
}
