package source

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/berth/berth/internal/input/manifest"
)

// overlayTracer traces Kustomize's output to the bases and patches that it read.
type overlayTracer struct {
	*build
	// deployer is the Flux or Argo CD object that the build is for, and settings its field that holds patches.
	deployer *manifest.Object
	settings string
	// written gives the documents of each file, patches included.
	written func() map[string][]*document
}

func newOverlayTracer(b *build, deployer *manifest.Object, settings string) *overlayTracer {
	return &overlayTracer{b, deployer, settings, sync.OnceValue(func() map[string][]*document {
		all := map[string][]*document{}
		for _, file := range b.files {
			all[file.path] = documents(b.repo.shown(file.real), file.text)
		}
		return all
	})}
}

func (t *overlayTracer) originOf(s *section) string {
	return filepath.Join(t.Folder, filepath.FromSlash(s.origin))
}

// ancestorIn finds the object that a rendered one came from, whose name may since have got a prefix or suffix.
func (t *overlayTracer) ancestorIn(path string, rendered *manifest.Object) (best *document) {
	length := -1
	for _, d := range t.written()[path] {
		ref := d.ref()
		if strings.Contains(ref.Name, "${") {
			ref.Name = ""
		}
		if ref.Kind == rendered.Kind && strings.Contains(rendered.Name, ref.Name) && len(ref.Name) > length {
			best, length = d, len(ref.Name)
		}
	}
	return best
}

// traceField looks for the rendered value in the base, then in the patches.
func (t *overlayTracer) traceField(s *section, rendered *manifest.Object, field string) (manifest.Position, bool) {
	at, steps := rendered.Locate(field), manifest.Steps(field)
	if kustomization, index, inflated := strings.Cut(t.originOf(s), chartSuffix); inflated {
		for _, d := range t.written()[kustomization] {
			at.File, at.Line = d.file, d.locate("helmCharts", index).Line
			return at, true
		}
	}
	base := t.ancestorIn(t.originOf(s), rendered)
	if base == nil {
		return manifest.Position{}, false
	}
	value := valueAt(writtenOf(rendered), steps...)
	holds := func(d *document) bool { return bytes.Equal(jsonOf(valueAt(d.mapping(), steps...)), jsonOf(value)) }
	inBase := base.locate(steps...)
	if at.Absent || holds(base) {
		return inBase, true
	}
	for _, file := range t.files {
		if patch := t.ancestorIn(file.path, rendered); patch != nil && field != "" && holds(patch) {
			return patch.locate(steps...), true
		}
	}
	if _, isMap := value.(map[string]any); isMap && !inBase.Absent {
		return inBase, true
	}
	if set, ok := t.inSettings(rendered, steps, at.Text, value); ok {
		return set, true
	}
	return manifest.Position{File: inBase.File, Line: inBase.Line, Text: at.Text}, true
}

// inSettings looks in the inline patches and the replicas of the deployer and the kustomizations, the outermost first.
func (t *overlayTracer) inSettings(
	rendered *manifest.Object,
	steps []string,
	line string,
	value any,
) (manifest.Position, bool) {
	sets := func(text string) bool {
		return findLine([]byte(text), line) > 0 ||
			strings.Contains(text, pointerOf(steps)) && strings.Contains(text, string(jsonOf(value)))
	}
	if t.deployer != nil {
		patches := valueAt(writtenOf(t.deployer), manifest.Steps(t.settings+".patches")...)
		if i := lastPatch(patches, rendered, sets); i != "" {
			at := t.deployer.Locate(t.settings + ".patches[" + i + "].patch")
			return lineInBlock(at, textAt(patches, i, "patch"), line, pointerOf(steps)), true
		}
	}
	for _, file := range t.files {
		for _, d := range t.written()[file.path] {
			if !isKustomization(filepath.Base(file.path)) {
				continue
			}
			k := d.mapping()
			if i := replicasEntry(k, rendered); i != "" && slices.Equal(steps, []string{"spec", "replicas"}) {
				return d.locate("replicas", i, "count"), true
			}
			for _, list := range []string{"patches", "patchesJson6902"} {
				if i := lastPatch(k[list], rendered, sets); i != "" {
					return lineInBlock(d.locate(list, i, "patch"), textAt(k, list, i, "patch"), line, pointerOf(steps)), true
				}
			}
			if number := findLine(file.text, line); number > 0 {
				return manifest.Position{File: d.file, Line: number, Text: line}, true
			}
		}
	}
	return manifest.Position{}, false
}

// lastPatch is the index of the last inline patch that may be for an object and that sets a field.
func lastPatch(patches any, rendered *manifest.Object, sets func(string) bool) string {
	list, _ := patches.([]any)
	for i, patch := range slices.Backward(list) {
		kind, name := textAt(patch, "target", "kind"), textAt(patch, "target", "name")
		aimed := (kind == "" || kind == rendered.Kind) &&
			(strings.Contains(rendered.Name, name) || strings.ContainsAny(name, "*(|"))
		if aimed && sets(textAt(patch, "patch")) {
			return index(i)
		}
	}
	return ""
}

// replicasEntry is the index of an object under a kustomization's replicas, or empty.
func replicasEntry(kustomization map[string]any, rendered *manifest.Object) (best string) {
	entries, _ := kustomization["replicas"].([]any)
	length := 0
	for i, entry := range entries {
		if name := textAt(entry, "name"); strings.Contains(rendered.Name, name) && len(name) > length {
			best, length = index(i), len(name)
		}
	}
	return best
}

// lineInBlock moves from the key of a string to the line in it that has a rendered line, or its path.
func lineInBlock(key manifest.Position, block, line, path string) manifest.Position {
	number := findLine([]byte(block), line)
	if number == 0 {
		number = 1 + slices.IndexFunc(strings.Split(block, "\n"), func(l string) bool { return strings.Contains(l, path) })
	}
	if opensBlock(key.Text) {
		key.Line += number
	}
	key.Text = line
	return key
}

func opensBlock(line string) bool { return strings.HasSuffix(strings.TrimRight(line, "+-"), "|") }

// traceLine looks for the line's text, first in the object's own file.
func (t *overlayTracer) traceLine(s *section, index int) (string, int) {
	origin, _, _ := strings.Cut(t.originOf(s), chartSuffix)
	own := slices.DeleteFunc(slices.Clone(t.files), func(f buildFile) bool { return f.path != origin })
	for _, file := range append(own, t.files...) {
		if line := findLine(file.text, s.lines[index]); line > 0 {
			return t.repo.shown(file.real), line
		}
	}
	return t.repo.shown(t.tree.real(origin)), 0
}

// findLine returns the number of the first line with this content, or 0.
func findLine(text []byte, want string) int {
	content := func(line string) string {
		line, _, _ = strings.Cut(line, " #")
		return strings.TrimSpace(strings.TrimLeft(line, " -"))
	}
	want = content(want)
	return 1 + slices.IndexFunc(
		strings.Split(string(text), "\n"),
		func(line string) bool { return want != "" && content(line) == want },
	)
}
