package source

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/internal/input/edit"
	"github.com/berth/berth/internal/input/manifest"
)

// propose tries a variable, the overlay's own files, a patch in its kustomization, and one in the deployer.
func (t *overlayTracer) propose(e *editor, s *section, rendered *manifest.Object, patch []operation, try attempt) bool {
	target := map[string]any{"kind": rendered.Kind, "name": rendered.Name}
	base := t.ancestorIn(t.originOf(s), rendered)
	if base != nil && !strings.Contains(base.ref().Name, "${") {
		target["name"] = base.ref().Name
	}
	if change := t.variableFor(base, patch); change != nil && e.propose(t.deployer, change, try) {
		return true
	}
	var kustomization *buildFile
	for _, file := range slices.Backward(t.files) {
		if !isUnder(file.path, t.Folder) || e.isShared(file.real, t) {
			continue
		}
		if filepath.Dir(file.path) == t.Folder && isKustomization(filepath.Base(file.path)) {
			kustomization = &file
		}
		written, name := t.ancestorIn(file.path, rendered), t.repo.shown(file.real)
		apply := func(text []byte) ([]byte, error) {
			return edit.Apply(name, text, edit.Change{Object: written.ref(), Patch: patch})
		}
		// A variable that is written over would no longer count.
		if written != nil && !hitsVariable(written, patch) && e.editFile(file.real, name, try, apply) {
			return true
		}
	}
	if kustomization != nil && len(t.written()[kustomization.path]) > 0 {
		name, written := t.repo.shown(kustomization.real), t.written()[kustomization.path][0].mapping()
		for _, change := range settingsPatches(written, nil, rendered, target, patch) {
			apply := func(text []byte) ([]byte, error) { return edit.Document(name, text, change) }
			if e.editFile(kustomization.real, name, try, apply) {
				return true
			}
		}
	}
	if t.deployer == nil {
		return false
	}
	changes := settingsPatches(writtenOf(t.deployer), manifest.Steps(t.settings), rendered, target, patch)
	return slices.ContainsFunc(changes, func(change []operation) bool { return e.propose(t.deployer, change, try) })
}

// isShared reports whether another build than this one reads a file too.
func (e *editor) isShared(file string, own *overlayTracer) bool {
	return slices.ContainsFunc(e.Objects(), func(o *manifest.Object) bool {
		traced, isRendered := o.Source.(tracedSource)
		if !isRendered {
			return false
		}
		other, isBuilt := traced.tracer.(*overlayTracer)
		return isBuilt && other != own && slices.ContainsFunc(other.files, func(f buildFile) bool { return f.real == file })
	})
}

func hitsVariable(written *document, patch []operation) bool {
	return slices.ContainsFunc(patch, func(op operation) bool {
		return strings.Contains(written.text(stepsOfPointer(op.Path)...), "${")
	})
}

// variableFor gives a Flux Kustomization the value of the variable that the one patched field is, or is nil.
func (t *overlayTracer) variableFor(base *document, patch []operation) []operation {
	if base == nil || t.deployer == nil || len(patch) != 1 || patch[0].Op == "remove" {
		return nil
	}
	written, use := writtenOf(t.deployer), variableUse.FindStringSubmatch(base.text(stepsOfPointer(patch[0].Path)...))
	if use == nil || valueAt(written, "spec", "postBuild") == nil {
		return nil
	}
	value := strings.Trim(string(patch[0].Value), `"`)
	return []operation{setIn(written, []string{"spec", "postBuild", "substitute", use[1]}, value)}
}

// settingsPatches lists the ways to have the Kustomize settings at a path of a
// document make a patch: by changing an inline patch that is there, or by adding one.
func settingsPatches(
	written map[string]any, at []string, rendered *manifest.Object, target map[string]any, patch []operation,
) (ways [][]operation) {
	settings, _ := valueAt(written, at...).(map[string]any)
	replace := func(value json.RawMessage, steps ...string) operation {
		return operation{Op: "replace", Path: pointerOf(slices.Concat(at, steps)), Value: value}
	}
	// A count under replicas would win over any patch.
	var counts, rest []operation
	for _, op := range patch {
		if entry := replicasEntry(settings, rendered); entry != "" && op.Path == "/spec/replicas" && op.Op != "remove" {
			counts = append(counts, replace(op.Value, "replicas", entry, "count"))
		} else {
			rest = append(rest, op)
		}
	}
	if len(rest) == 0 {
		return [][]operation{counts}
	}
	changed := ""
	i := lastPatch(settings["patches"], rendered, func(text string) bool {
		changed = withValue(text, rest[0])
		return changed != ""
	})
	if i != "" && len(rest) == 1 {
		ways = append(ways, append(slices.Clip(counts), replace(jsonOf(changed), "patches", i, "patch")))
	}
	return append(ways, append(counts, appendTo(written, append(slices.Clip(at), "patches"), inlinePatch(target, rest))))
}

// withValue changes the plain scalar that an inline patch, of either sort, gives a field. It is empty if there is none.
func withValue(text string, op operation) string {
	for _, d := range documents("", []byte(text)) {
		steps := stepsOfPointer(op.Path)
		for i := range d.root.Content {
			if d.text(index(i), "path") == op.Path {
				steps = []string{index(i), "value"}
			}
		}
		old, _, whole := d.follow(steps)
		if !whole || op.Op == "remove" || old.Value == "" || old.Style != 0 {
			continue
		}
		line := []rune(d.lines[old.Line-1])
		if rest, found := strings.CutPrefix(string(line[min(old.Column-1, len(line)):]), old.Value); found {
			d.lines[old.Line-1] = string(line[:old.Column-1]) + string(op.Value) + rest
			return strings.Join(d.lines, "\n")
		}
	}
	return ""
}
