package manifest

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadBytes returns a file of manifests unzipped, and otherwise as it is.
func ReadBytes(name string, r io.Reader) ([]byte, error) {
	w := openBytes(r, maxManifestBytes)
	if w.load(maxManifestBytes + 1); w.failure() != nil {
		return nil, &Error{File: name, Cause: w.err.Error()}
	}
	return w.held.Bytes(), nil
}

// window holds the part of an input that is read and not yet passed.
type window struct {
	in   io.Reader
	held bytes.Buffer
	// line is the one on which held starts, and lent how much of held Read has given out.
	line, lent  int
	size, limit int64
	zipped      bool
	// err is why there is no more to read.
	err error
}

func openBytes(r io.Reader, limit int64) *window {
	in := bufio.NewReader(r)
	w := &window{in: in, line: 1, limit: limit}
	if magic, _ := in.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(in)
		w.in, w.zipped, w.err = unzipped, true, readFailure(err)
	}
	return w
}

func openText(r io.Reader, limit int64) *window {
	w := openBytes(r, limit)
	w.in = transform.NewReader(w.in, unicode.BOMOverride(transform.Nop))
	return w
}

func readFailure(err error) error {
	switch {
	case err == nil, errors.Is(err, io.EOF):
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errorAt(0, "the file is cut short")
	}
	return errorAt(0, "cannot be read: %v", err)
}

// failure is nil unless the input has ended before its end.
func (w *window) failure() error {
	if errors.Is(w.err, io.EOF) {
		return nil
	}
	return w.err
}

// load holds up to n bytes more, and reports whether there were any.
func (w *window) load(n int) bool {
	if w.err != nil {
		return false
	}
	read, err := io.CopyN(&w.held, w.in, int64(n))
	if w.size, w.err = w.size+read, readFailure(err); w.size > w.limit {
		w.err = errorAt(0, "larger than %d MiB, which is the limit for this input", w.limit/mebibyte)
	}
	return read > 0
}

const chunkBytes = 32 << 10

// more is load for a line or a value that goes on past what is held.
func (w *window) more() bool {
	if w.held.Len() > 2*maxObjectBytes {
		w.err = objectTooLarge(w.line)
	}
	return w.load(max(chunkBytes, w.held.Len()))
}

// Read lends the text to a decoder, and keeps it. It gives little at a time, as the decoder may need little.
func (w *window) Read(p []byte) (int, error) {
	if w.lent == w.held.Len() && !w.more() {
		return 0, w.err
	}
	n := copy(p[:min(len(p), chunkBytes/4)], w.held.Bytes()[w.lent:])
	w.lent += n
	return n, nil
}

// pass returns the first n bytes, which are good until more is loaded.
func (w *window) pass(n int) []byte {
	text := w.held.Next(n)
	w.line, w.lent = w.line+bytes.Count(text, []byte("\n")), max(w.lent-n, 0)
	return text
}

// passLine returns a line without its end, which in YAML is LF, CR LF or CR.
func (w *window) passLine() []byte {
	end := bytes.IndexAny(w.held.Bytes(), "\r\n")
	for (end < 0 || end == w.held.Len()-1) && w.more() {
		end = bytes.IndexAny(w.held.Bytes(), "\r\n")
	}
	if end < 0 {
		return w.held.Next(w.held.Len())
	}
	line := w.held.Next(end)
	if w.line++; w.held.Next(1)[0] == '\r' && bytes.HasPrefix(w.held.Bytes(), []byte("\n")) {
		w.held.Next(1)
	}
	return line
}
