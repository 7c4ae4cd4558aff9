package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// atBracket reports whether this line starts with a mark of JSON, and if so goes to it.
func (s *splitter) atBracket() bool {
	s.in.load(max(chunkBytes-s.in.held.Len(), 0))
	content := bytes.TrimLeft(s.in.held.Bytes(), " \t"+byteOrderMark)
	found := len(content) > 0 && strings.IndexByte("{[]},", content[0]) >= 0
	if found {
		s.in.pass(s.in.held.Len() - len(content))
	}
	return found
}

// takeJSON reads a value. Where that turns out to be no JSON, the document goes on as YAML in flow style.
func (s *splitter) takeJSON() error {
	s.begin()
	s.started, s.json, s.in.lent = true, true, 0
	s.decoder.Reset(s.in, tolerantJSON)
	err := s.walkJSON()
	var syntax *jsontext.SyntacticError
	switch {
	case err == nil:
		s.takeUpTo(s.decoder.InputOffset())
		if err := s.emitItems(); err != nil {
			return err
		}
		return s.end()
	case !errors.As(err, &syntax) || s.in.failure() != nil:
		return cmp.Or(s.in.failure(), err)
	}
	held := s.in.held.Bytes()
	good := held[:min(max(int(syntax.ByteOffset-s.taken), 0), len(held))]
	line := s.in.line + bytes.Count(good, []byte("\n"))
	e := errorAt(line, "not valid JSON: %s", strings.TrimPrefix(syntax.Err.Error(), "jsontext: "))
	if errors.Is(err, io.ErrUnexpectedEOF) {
		e.Cause = "the JSON ends too early: the file is cut short"
	}
	e.foreign = !mentionsManifest(s.text) && !mentionsManifest(held)
	if blameTemplate(e, held[:s.in.lent], s.in.line); s.streamed != nil {
		return e
	}
	// Flow style shows at its first key.
	isFlow := len(good) > 0 && !bytes.ContainsRune(good, '"') && !bytes.ContainsRune(s.text, '"')
	if s.json, s.items = false, nil; !isFlow {
		s.notJSON = e
	}
	return nil
}

func (s *splitter) takeUpTo(offset int64) {
	s.text, s.taken = append(s.text, s.in.pass(int(offset-s.taken))...), offset
}

func (s *splitter) walkJSON() error {
	if s.decoder.PeekKind() == '[' {
		return s.walkItems()
	}
	_, err := s.decoder.ReadToken()
	for err == nil && s.decoder.PeekKind() != '}' {
		var key jsontext.Value
		switch key, err = s.decoder.ReadValue(); {
		case err != nil:
		case string(key) == `"items"` && s.listStart == 0 && s.decoder.PeekKind() == '[':
			err = s.walkItems()
		default:
			_, err = s.decoder.ReadValue()
		}
	}
	if err == nil {
		_, err = s.decoder.ReadToken()
	}
	return err
}

func (s *splitter) walkItems() error {
	_, err := s.decoder.ReadToken()
	s.takeUpTo(s.decoder.InputOffset())
	s.listStart = len(s.text)
	for err == nil && s.decoder.PeekKind() != ']' {
		var value jsontext.Value
		if value, err = s.decoder.ReadValue(); err == nil {
			s.takeUpTo(s.decoder.InputOffset() - int64(len(value)))
			s.open = item{start: len(s.text), line: s.in.line}
			s.takeUpTo(s.decoder.InputOffset())
			err = s.endItem()
		}
	}
	if err == nil {
		_, err = s.decoder.ReadToken()
	}
	return err
}
