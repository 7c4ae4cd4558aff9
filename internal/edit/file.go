package edit

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/diff"
)

// Diff returns a unified diff of two versions of a file, or nothing if they are
// equal. A file in UTF-16 is shown in UTF-8.
func Diff(name string, before, after []byte) []byte {
	readable := func(data []byte) []byte {
		if text, encoding, err := decode(data); err == nil && encoding.order != nil {
			return []byte(text)
		}
		return data
	}
	// The library starts with a line for the diff command, which patch does not need.
	_, unified, _ := bytes.Cut(diff.Diff(name, readable(before), name, readable(after)), []byte("\n"))
	return unified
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
	case info.Mode().Perm()&0o222 == 0:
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
