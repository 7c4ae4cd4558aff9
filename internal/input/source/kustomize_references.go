package source

import (
	"bytes"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/berth/berth/internal/input/manifest"
)

// remoteReference matches all that Kustomize downloads or clones: a URL, scp's user@host:, or github.com with neither.
var remoteReference = regexp.MustCompile(
	`(?i)^(git::|[a-z][a-z0-9+.-]*://|[a-z][a-z0-9-]*@[^/:]+[:/]|github\.com[/:]|https?:)`,
)

func isRemote(reference string) bool { return remoteReference.MatchString(reference) }

// references lists the files, folders and URLs that a kustomization has Kustomize load.
func references(k *types.Kustomization) []string {
	found := slices.Concat(k.Resources, k.Components, k.Crds, k.Configurations, []string{k.OpenAPI["path"]})
	for _, plugin := range slices.Concat(k.Generators, k.Transformers, k.Validators) {
		found = append(append(found, plugin), pluginReferences([]byte(plugin))...)
	}
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // repositories still use it
		found = append(found, patch.Path)
	}
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // repositories still use it
		found = append(found, string(patch))
	}
	for _, replacement := range k.Replacements {
		found = append(found, replacement.Path)
	}
	var generators []types.GeneratorArgs
	for _, g := range k.ConfigMapGenerator {
		generators = append(generators, g.GeneratorArgs)
	}
	for _, g := range k.SecretGenerator {
		generators = append(generators, g.GeneratorArgs)
	}
	for _, g := range generators {
		found = append(found, g.EnvSources...)
		for _, file := range g.FileSources {
			found = append(found, file[strings.Index(file, "=")+1:])
		}
	}
	for _, chart := range k.HelmCharts {
		found = append(append(found, chart.ValuesFile), chart.AdditionalValuesFiles...)
	}
	return slices.DeleteFunc(
		found,
		func(reference string) bool { return reference == "" || strings.Contains(reference, "\n") },
	)
}

// pluginReferences lists what the configurations of built-in plugins load.
func pluginReferences(text []byte) (found []string) {
	var gather func(key string, value any)
	gather = func(key string, value any) {
		switch value := value.(type) {
		case string:
			if slices.Contains([]string{"path", "paths", "files", "env", "envs", "targetfilepath"}, strings.ToLower(key)) {
				found = append(found, value, value[strings.Index(value, "=")+1:])
			}
		case []any:
			for _, item := range value {
				gather(key, item)
			}
		case map[string]any:
			for key, item := range value {
				gather(key, item)
			}
		}
	}
	for _, d := range documents("", text) {
		if d.text("apiVersion") == "builtin" {
			gather("", d.mapping())
		}
	}
	slices.Sort(found)
	return found
}

// keepKustomizeRoots drops the folders and files that a Kustomize folder includes.
func (w *walk) keepKustomizeRoots() {
	listed, components := map[string]bool{}, map[*seed]bool{}
	for _, s := range w.seeds {
		var k types.Kustomization
		if s.kind != kustomizeSeed {
			continue
		}
		text, err := w.repo.readFile(s.files[0])
		if err != nil || manifest.CheckAliases("", text) != nil || k.Unmarshal(text) != nil {
			continue
		}
		k.FixKustomization()
		components[s] = k.Kind == types.ComponentKind
		for _, reference := range references(&k) {
			if path := filepath.Join(s.path, reference); !isRemote(reference) {
				w.repo.lists[s.path], listed[path] = append(w.repo.lists[s.path], path), true
			}
		}
	}
	// Folders that include each other have no root. The first stands for one, and Kustomize names the cycle.
	roots, covered := map[*seed]bool{}, map[string]bool{}
	for _, onlyUnlisted := range []bool{true, false} {
		for _, s := range w.seeds {
			isRoot := s.named || !onlyUnlisted && !covered[s.path] || onlyUnlisted && !listed[s.path]
			if s.kind != kustomizeSeed || !isRoot {
				continue
			}
			roots[s], covered[s.path] = s.named || !components[s], true
			for _, path := range w.repo.included(s.path) {
				covered[path] = true
			}
		}
	}
	for _, s := range w.seeds {
		if s.kind == plainSeed {
			s.files = slices.DeleteFunc(s.files, func(file string) bool { return listed[file] })
		}
	}
	w.repo.beside = slices.DeleteFunc(w.repo.beside, func(file string) bool { return listed[file] })
	w.seeds = slices.DeleteFunc(
		w.seeds,
		func(s *seed) bool { return s.kind == kustomizeSeed && !roots[s] || len(s.files) == 0 },
	)
}

// unlistedWorkloads names the workloads that lie in a Kustomize folder and that nothing deploys.
func (r *repository) unlistedWorkloads(all *reach) (warnings []manifest.Warning) {
	for _, file := range r.beside {
		if all.covers(file) {
			continue
		}
		text, _ := r.readFile(file)
		set, err := manifest.ReadPart(file, bytes.NewReader(text), manifest.Options{})
		deploys := func(o *manifest.Object) bool { return makesPods(o) || toolOf(o).render != nil }
		if err == nil && slices.ContainsFunc(set.Objects, deploys) {
			warnings = append(warnings, manifest.Warning{File: r.shown(file), Message: "passed over: no kustomization lists it"})
		}
	}
	return warnings
}
