package edit

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	"golang.org/x/text/encoding/unicode"
)

// Diff returns a unified diff of two versions of a file, or nothing if they are
// equal. A file in UTF-16 is shown in UTF-8.
func Diff(name string, before, after []byte) []byte {
	name = headerName(name)
	var unified bytes.Buffer
	// Only the writer can fail, and a buffer does not.
	_ = difflib.WriteUnifiedDiff(
		&unified,
		difflib.UnifiedDiff{FromFile: name, ToFile: name, A: diffLines(before), B: diffLines(after), Context: 3},
	)
	return unified.Bytes()
}

// headerName quotes a name that cannot be printed, as git does and as patch reads it.
func headerName(name string) string {
	if !strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsGraphic(r) || r == '"' }) {
		if strings.Contains(name, " ") {
			// Without a tab, patch ends the name at the first space.
			name += "\t"
		}
		return name
	}
	var quoted []byte
	for _, c := range []byte(name) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			quoted = fmt.Appendf(quoted, `\%03o`, c)
		} else {
			quoted = append(quoted, c)
		}
	}
	return `"` + string(quoted) + `"`
}

func diffLines(data []byte) []string {
	text, form, err := decode(data)
	if err != nil || form == unicode.UTF8BOM {
		text = string(data)
	}
	lines := slices.Collect(strings.Lines(text))
	if text != "" && !strings.HasSuffix(text, "\n") {
		lines[len(lines)-1] += "\n\\ No newline at end of file\n"
	}
	return lines
}

// WriteFile replaces the contents of an existing file, so that a reader or a
// crash sees either the old or the new. It keeps the file's mode, and through a
// symbolic link it replaces the file, not the link. A read-only file is refused.
func WriteFile(path string, data []byte) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(target)
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file", path)
	case IsReadOnly(target):
		return &fs.PathError{Op: "write", Path: path, Err: fs.ErrPermission}
	}
	temporary, err := os.CreateTemp(filepath.Dir(target), ".berth-*")
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	_, err = temporary.Write(data)
	keepOwner(temporary, info)
	if err = errors.Join(err, temporary.Chmod(info.Mode()), temporary.Sync(), temporary.Close()); err == nil {
		err = os.Rename(temporary.Name(), target)
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", path, errors.Join(err, os.Remove(temporary.Name())))
	}
	return nil
}

// IsReadOnly reports whether a file may not be changed. One that is marked so in
// a folder that is not was meant to be kept, even from root. Of any other, as in
// a tree that was copied from an image, the system is asked, as an editor asks it.
func IsReadOnly(path string) bool {
	marked := func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.Mode().Perm()&0o222 == 0
	}
	if marked(path) && !marked(filepath.Dir(path)) {
		return true
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err == nil {
		err = file.Close()
	}
	return errors.Is(err, fs.ErrPermission)
}
