package edit_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/internal/input/edit"
)

func TestDiff(t *testing.T) {
	const want = "--- app.yaml\n+++ app.yaml\n@@ -1,2 +1,2 @@\n a: 1\n-b: 2\n+b: 3\n"
	if got := edit.Diff("app.yaml", []byte("a: 1\nb: 2\n"), []byte("a: 1\nb: 3\n")); string(got) != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	const unended = "--- app.yaml\n+++ app.yaml\n@@ -1 +1 @@\n-a: 1\n\\ No newline at end of file\n+a: 1\n"
	if got := edit.Diff("app.yaml", []byte("a: 1"), []byte("a: 1\n")); string(got) != unended {
		t.Errorf("got:\n%s\nwant:\n%s", got, unended)
	}
	const spaced = "--- my app.yaml\t\n+++ my app.yaml\t\n"
	if got := edit.Diff("my app.yaml", []byte("a: 1\n"), []byte("a: 2\n")); !strings.HasPrefix(string(got), spaced) {
		t.Errorf("got:\n%s\nwant first:\n%s", got, spaced)
	}
	if got := edit.Diff("app.yaml", []byte("a: 1\n"), []byte("a: 1\n")); len(got) > 0 {
		t.Errorf("equal files differ:\n%s", got)
	}
}

func TestDiffShowsOnlyWhatChangedAmongRepeatedLines(t *testing.T) {
	file := func(first, second string) []byte {
		same := strings.Repeat("- a\n- b\n", 6)
		return []byte(same + first + same + second + same)
	}
	got := string(edit.Diff("app.yaml", file("x: 1\n", "z: 1\n"), file("x: 2\n", "z: 2\n")))
	if strings.Count(got, "\n-") != 2 || strings.Count(got, "\n@@") != 2 {
		t.Errorf("want two hunks of one line each, got:\n%s", got)
	}
}

func TestWriteFileKeepsModeAndLink(t *testing.T) {
	dir := t.TempDir()
	file, link := filepath.Join(dir, "app.yaml"), filepath.Join(dir, "link.yaml")
	if err := errors.Join(
		os.WriteFile(file, []byte("old"), 0o600),
		os.Chmod(file, 0o640),
		os.Symlink("app.yaml", link),
		edit.WriteFile(link, []byte("new")),
	); err != nil {
		t.Fatal(err)
	}
	if data, _ := os.ReadFile(file); string(data) != "new" {
		t.Errorf("the file holds %q", data)
	}
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o640 {
		t.Errorf("the mode changed: %v, %v", info, err)
	}
	if target, _ := os.Readlink(link); target != "app.yaml" {
		t.Errorf("the link leads to %q", target)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 2 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestWriteFileRefuses(t *testing.T) {
	file := filepath.Join(t.TempDir(), "app.yaml")
	if err := edit.WriteFile(file, nil); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file: %v", err)
	}
	if err := os.WriteFile(file, []byte("old"), 0o444); err != nil {
		t.Fatal(err)
	}
	if err := edit.WriteFile(file, nil); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("a read-only file: %v", err)
	}
}
