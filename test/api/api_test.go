package api

import (
	"flag"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const (
	module   = "github.com/berth/berth"
	promises = "testdata/api.txt"
)

var (
	update  = flag.Bool("update", false, "add what is new to "+promises)
	private = regexp.MustCompile(`^` + regexp.QuoteMeta(module) + `/(internal|cmd|hack|test)(/|$)`)
)

func TestTheAPIOnlyGrows(t *testing.T) {
	var current []string
	for _, pkg := range publicPackages(t) {
		current = append(current, features(pkg)...)
	}
	for _, line := range current {
		if strings.Contains(line, "berth/internal/") {
			t.Errorf("exposes an internal type: %s", line)
		}
	}
	text, err := os.ReadFile(promises)
	if err != nil {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, line := range without(promised, current) {
		t.Errorf("removed or changed, which breaks importers: %s", line)
	}
	added := without(current, promised)
	if len(added) == 0 {
		return
	}
	if !*update || t.Failed() {
		t.Fatalf("new, and to be kept for ever once `go test ./test/api -update` records it:\n%s", strings.Join(added, "\n"))
	}
	slices.Sort(current)
	if err := os.WriteFile(promises, []byte(strings.Join(current, "\n")+"\n"), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestWhatBreaksImporters(t *testing.T) {
	for name, tc := range map[string]struct {
		before, after string
		breaks        bool
	}{
		"a removed function":          {"func F() {}", "", true},
		"another parameter":           {"func F() {}", "func F(...int) {}", true},
		"a slice for a variadic":      {"func F(...int) {}", "func F([]int) {}", true},
		"another result":              {"var F func() int", "var F func() (int, error)", true},
		"a narrower constraint":       {"func F[T any](T) {}", "func F[T comparable](T) {}", true},
		"a constant's value":          {`const C = "a"`, `const C = "b"`, true},
		"a field's type":              {"type T struct{ A int }", "type T struct{ A int64 }", true},
		"a field's name in JSON":      {"type T struct{ A int `json:\"a\"` }", "type T struct{ A int `json:\"b\"` }", true},
		"a lost promoted field":       {"type t struct{ A int }; type T struct{ t }", "type t struct{}; type T struct{ t }", true},
		"no longer embedded":          {"type E struct{}; type T struct{ E }", "type E struct{}; type T struct{ E E }", true},
		"no longer comparable":        {"type T struct{}", "type T struct{ a []int }", true},
		"a method moved to a pointer": {"type T int; func (T) M() {}", "type T int; func (*T) M() {}", true},
		"a larger interface":          {"type I interface{ A() }", "type I interface{ A(); B() }", true},
		"a new function":              {"func F() {}", "func F() {}; func G() {}", false},
		"a new field and method":      {"type T struct{}", "type T struct{ A int }; func (T) M() {}", false},
		"a renamed parameter":         {"func F(a int) {}", "func F(b int) {}", false},
		"a method moved to a value":   {"type T int; func (*T) M() {}", "type T int; func (T) M() {}", false},
		"what is not exported":        {"type T struct{ a int }; func f() {}", "type T struct{ b string }", false},
	} {
		t.Run(name, func(t *testing.T) {
			lost := without(features(packageOf(t, tc.before)), features(packageOf(t, tc.after)))
			if len(lost) > 0 != tc.breaks {
				t.Errorf("lost %q", lost)
			}
		})
	}
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}

func packageOf(t *testing.T, source string) *types.Package {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "p.go", "package p\n"+source, 0)
	if err != nil {
		t.Fatal(err)
	}
	pkg, err := new(types.Config).Check("p", files, []*ast.File{file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return pkg
}

// publicPackages reads the compiler's export data, which is in the build cache already.
func publicPackages(t *testing.T) []*types.Package {
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(goList(t, "-export", "-f", "{{.Export}}", path))
	})
	var all []*types.Package
	for line := range strings.SplitSeq(goList(t, "-f", "{{.ImportPath}} {{.Dir}}", "./..."), "\n") {
		path, dir, _ := strings.Cut(line, " ")
		if private.MatchString(path) {
			continue
		}
		// go test keeps a result until something that the test itself opened changes.
		if _, err := os.ReadDir(dir); err != nil {
			t.Fatal(err)
		}
		pkg, err := compiled.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, pkg)
	}
	return all
}

func goList(t *testing.T, args ...string) string {
	var stderr strings.Builder
	cmd := exec.Command("go", append([]string{"list"}, args...)...)
	cmd.Dir, cmd.Stderr = "../..", &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}
