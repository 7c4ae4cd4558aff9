package manifest

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// piece is the text of one document, or of one item of a list that is streamed.
type piece struct {
	text []byte
	line int
	json bool
	// itemType is set for an item. It has the type that the list implies only once all
	// the input is split, as the list's kind may come after its items.
	itemType *metav1.TypeMeta
}

// splitter cuts its input into pieces. A document that is a JSON value ends with that
// value. Any other is YAML, and ends at a line of ---, as it does for kubectl.
type splitter struct {
	in      *window
	emit    func(piece) error
	decoder jsontext.Decoder
	section section
	document
}

// document is the one that is being read.
type document struct {
	piece
	// started is true once it has more than comments.
	started bool
	// notJSON is set for one that started as JSON does. It is the error, unless the document is YAML.
	notJSON *Error
	// taken is how many of the JSON decoder's bytes have been passed.
	taken int64

	// listStart is where its items start in text, or 0. items are those that are not emitted yet.
	listStart int
	items     []item
	// streamed is the items' itemType, once they are emitted apart.
	streamed *metav1.TypeMeta
	// In YAML, open is the item that is being read, and indent that of its dash.
	open              item
	indent            int
	inItems, anchored bool
}

type item struct{ start, end, line int }

func split(in *window, emit func(piece) error) error {
	s := &splitter{in: in, emit: emit, section: plainText}
	s.begin()
	for in.held.Len() > 0 || in.more() {
		take := s.takeLine
		if !s.started && s.section&prose == 0 && s.atBracket() {
			take = s.takeJSON
		}
		if err := take(); err != nil {
			return err
		}
	}
	if err := in.failure(); err != nil {
		return err
	}
	return s.end()
}

func (s *splitter) begin() { s.document = document{piece: piece{text: s.text[:0], line: s.in.line}} }

func (s *splitter) end() error {
	if err := s.endItem(); err != nil {
		return err
	}
	if s.streamed != nil || s.notJSON != nil {
		rest, err := parse(s.piece)
		if s.streamed != nil {
			*s.streamed = itemType(typeOf(rest.root))
		} else if err != nil {
			return s.notJSON
		}
	}
	defer s.begin()
	if len(bytes.TrimSpace(s.text)) == 0 {
		return nil
	}
	return s.emit(s.piece)
}

// streamListBytes is the size from which a list is no longer held whole.
const streamListBytes = 256 << 10

var anchor = regexp.MustCompile(`(?m)[:-] &[\w-]+( |$)`)

// endItem closes the open item, if there is one. A list with anchors stays whole, as its items may refer to each other.
func (s *splitter) endItem() error {
	if s.open.line == 0 {
		return nil
	}
	s.open.end = len(s.text)
	s.items, s.open = append(s.items, s.open), item{}
	if s.streamed == nil && len(s.text) < streamListBytes {
		return nil
	}
	if s.anchored = s.anchored || s.streamed == nil && !s.json && anchor.Match(s.text); s.anchored {
		return nil
	}
	return s.emitItems()
}

// emitItems takes the finished items out of the document.
func (s *splitter) emitItems() error {
	if len(s.items) == 0 {
		return nil
	}
	if s.streamed == nil {
		s.streamed = &metav1.TypeMeta{}
	}
	for _, item := range s.items {
		if !s.json {
			s.text[item.start+s.indent] = ' '
		}
		if err := s.emit(piece{s.text[item.start:item.end], item.line, s.json, s.streamed}); err != nil {
			return err
		}
	}
	s.text, s.items = slices.Delete(s.text, s.listStart, s.items[len(s.items)-1].end), s.items[:0]
	return nil
}

const byteOrderMark = "\ufeff" // Files that were joined with cat keep theirs.

func (s *splitter) takeLine() error {
	number := s.in.line
	line := bytes.TrimPrefix(s.in.passLine(), []byte(byteOrderMark))
	if s.section.advance(line) || s.section&prose != 0 {
		if !mentionsManifest(s.text) { // It was the start of what the tool has to say.
			s.begin()
		}
		return s.end()
	}
	isMarker := bytes.HasPrefix(line, []byte("---")) || bytes.HasPrefix(line, []byte("..."))
	if isMarker && (isBlank(line[3:]) || line[3] == ' ') {
		if err := s.end(); err != nil || isBlank(line[3:]) {
			return err
		}
		s.line, line = number, line[3:]
	}
	if bytes.HasPrefix(line, []byte("%YAML ")) {
		line = nil
	}
	if !isBlank(line) {
		s.started = true
		if err := s.followItems(line, number); err != nil {
			return err
		}
	}
	if s.text = append(append(s.text, line...), '\n'); len(s.text) > maxObjectBytes {
		return cmp.Or(s.notJSON, objectTooLarge(s.line))
	}
	return nil
}

// followItems finds the items of a list in block style by their indentation.
func (s *splitter) followItems(line []byte, number int) (err error) {
	content := bytes.TrimLeft(line, " ")
	indent, first := len(line)-len(content), s.listStart == 0
	switch isDash := string(content) == "-" || bytes.HasPrefix(content, []byte("- ")); {
	case !s.inItems:
		rest, isKey := bytes.CutPrefix(line, []byte("items:"))
		s.inItems = isKey && isBlank(rest) && first
	case isDash && (first || indent == s.indent):
		err = s.endItem()
		s.listStart, s.indent, s.open = cmp.Or(s.listStart, len(s.text)), indent, item{start: len(s.text), line: number}
	case indent == 0 || first:
		s.inItems, err = false, s.endItem()
	}
	return err
}

// isBlank reports whether a line holds at most a comment.
func isBlank(line []byte) bool {
	line = bytes.TrimSpace(line)
	return len(line) == 0 || line[0] == '#'
}
