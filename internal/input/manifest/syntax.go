package manifest

import (
	"bytes"
	"slices"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"
)

// SyntaxError explains the error of go.yaml.in/yaml/v3 for a whole file in UTF-8.
func SyntaxError(name string, text []byte, err error) error {
	e := yamlSyntaxError(err, text, 1)
	e.File = name
	return e
}

// yamlSyntaxError rewords the parser's error, and finds the line at fault.
func yamlSyntaxError(err error, text []byte, first int) *Error {
	reported, cause := splitYAMLError(err)
	lines := slices.Collect(bytes.Lines(text))
	at := faultyLine(lines, reported, cause)
	if bytes.HasPrefix(text, []byte("//")) {
		at = 0
	}
	// The parser reads ahead, so it does not fail on the line of a bad byte.
	if bad := slices.IndexFunc(lines, func(line []byte) bool { return !utf8.Valid(line) }); bad >= 0 {
		at = bad
	}
	// A line that is no key and value runs on, and fails at the next.
	line, nearby := lines[at], bytes.Join(lines[max(at-1, 0):at+1], nil)
	switch indent := line[:len(line)-len(bytes.TrimLeft(line, " \t"))]; {
	case bytes.IndexByte(line, 0) >= 0:
		cause = "it holds NUL bytes: it is binary, or UTF-16 without a byte-order mark; save it as UTF-8"
	case !utf8.Valid(line):
		cause = "this line is not UTF-8; save the file as UTF-8"
	case bytes.IndexByte(indent, '\t') >= 0:
		cause = "this line is indented with a tab; use spaces"
	case bytes.HasPrefix(line, []byte("```")):
		cause = "this line is a Markdown fence; remove it"
	case bytes.Contains(nearby, []byte("\u00a0")):
		cause = "this line or the one before has a no-break space, as text from a web page may; use plain spaces"
	case bytes.HasPrefix(bytes.TrimSpace(line), []byte("//")), bytes.HasPrefix(bytes.TrimSpace(nearby), []byte("//")):
		cause = slashComment
	case bytes.HasPrefix(line, []byte("<<<<<<< ")), bytes.HasPrefix(nearby, []byte("<<<<<<< ")):
		cause = "a merge conflict is marked here"
	case strings.HasPrefix(cause, "did not find expected key"),
		strings.HasPrefix(cause, "did not find expected '-'"),
		strings.HasPrefix(cause, "mapping values"):
		cause += "; check the indentation"
	}
	return errorAt(first+at, "not valid YAML: %s", cause)
}

func splitYAMLError(err error) (line int, cause string) {
	cause = strings.TrimPrefix(err.Error(), "yaml: ")
	if rest, ok := strings.CutPrefix(cause, "line "); ok {
		number, rest, _ := strings.Cut(rest, ": ")
		line, _ = strconv.Atoi(number)
		cause = rest
	}
	return line, shorten(cause)
}

// faultyLine returns an index into lines. The parser names no line at all, or
// the start of the enclosing block, so this looks for the shortest beginning
// of the document that fails in the same way.
func faultyLine(lines [][]byte, reported int, cause string) int {
	from := min(max(reported-1, 0), len(lines)-1)
	const mostLines = 20_000
	if len(lines) > mostLines {
		return from
	}
	more := sort.Search(len(lines)-from-1, func(i int) bool {
		_, err := parseYAML(bytes.Join(lines[:from+i+1], nil))
		if err == nil {
			return false
		}
		line, again := splitYAMLError(err)
		return again == cause && line == reported
	})
	return from + more
}

const (
	slashComment = "a slash starts no comment in JSON or YAML; remove the comment"
	unrendered   = "this is an unrendered template: render it first, or pass the chart's folder"
)

// blameTemplate rewords an error that a template action has caused: one on the
// error's line or beside it, or one that starts a line of its own.
func blameTemplate(e *Error, text []byte, first int) {
	number := first
	for line := range bytes.Lines(text) {
		content := bytes.TrimSpace(line)
		opens := bytes.HasPrefix(content, []byte("{{")) || bytes.HasPrefix(content, []byte("{%"))
		near := number >= e.Line-1 && number <= e.Line+1
		if number == e.Line && bytes.Contains(line, []byte("{{")) && bytes.Contains(line, []byte("}}")) ||
			opens && (near || line[0] == '{') {
			e.Line, e.Cause = number, unrendered
			break
		}
		number++
	}
}

// mentionsManifest tells a broken manifest from a broken file of another sort.
func mentionsManifest(text []byte) bool {
	return bytes.Contains(text, []byte("apiVersion")) ||
		bytes.Contains(text, []byte("kind")) && bytes.Contains(text, []byte("metadata"))
}
