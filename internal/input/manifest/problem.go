package manifest

import (
	"errors"
	"fmt"
)

// ErrNotManifest matches the error for input that holds YAML or JSON of
// another sort, such as a values file, and no Kubernetes object.
var ErrNotManifest = errors.New("not a Kubernetes manifest")

// Error is input that cannot be read. File is empty for an object that came
// from no file, and Line is 0 where the whole file is at fault.
type Error struct {
	File  string
	Line  int
	Cause string

	foreign bool
}

func (e *Error) Error() string { return located(e.File, e.Line, e.Cause) }

// Is matches ErrNotManifest.
func (e *Error) Is(target error) bool { return e.foreign && target == ErrNotManifest }

// Warning is something in the input that the user should know of.
type Warning struct {
	File    string
	Line    int
	Message string
}

func (w Warning) String() string { return located(w.File, w.Line, w.Message) }

func located(file string, line int, text string) string {
	switch file = oneLine(file); {
	case file == "":
		return text
	case line == 0:
		return file + ": " + text
	}
	return fmt.Sprintf("%s:%d: %s", file, line, text)
}

// Errors lists every *Error that err holds.
func Errors(err error) []*Error {
	var all []*Error
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, part := range joined.Unwrap() {
			all = append(all, Errors(part)...)
		}
	} else if one := (*Error)(nil); errors.As(err, &one) {
		all = append(all, one)
	}
	return all
}

// mostErrors is how many errors are told: the rest are usually more of the same.
const mostErrors = 10

func joinErrors(all []*Error) error {
	if len(all) == 1 {
		return all[0]
	}
	var parts []error
	for _, e := range all[:min(len(all), mostErrors)] {
		parts = append(parts, e)
	}
	return errors.Join(parts...)
}

func errorAt(line int, format string, args ...any) *Error {
	return &Error{Line: line, Cause: fmt.Sprintf(format, args...)}
}

// shorten cuts a user's text to a length that fits in a message.
func shorten(text string) string {
	const most = 160
	text = oneLine(text)
	count := 0
	for i := range text {
		if count++; count > most {
			return text[:i] + "..."
		}
	}
	return text
}
