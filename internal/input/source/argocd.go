package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/berth/berth/internal/input/helm"
	"github.com/berth/berth/internal/input/manifest"
)

// application is what berth reads of the spec of an Argo CD Application.
type application struct {
	Destination    struct{ Server, Name, Namespace string }
	Source         map[string]any
	Sources        []map[string]any
	SourceHydrator struct{ DrySource map[string]any }
	SyncPolicy     struct {
		SyncOptions              []string
		ManagedNamespaceMetadata *commonMetadata
	}
}

// applicationSource is one source of an Application.
type applicationSource struct {
	RepoURL, Path, Chart, TargetRevision, Ref string

	Helm      *argoHelm
	Kustomize *argoKustomize
	Directory *argoDirectory
	Plugin    *struct{ Name string }

	// field is where the Application has it.
	field []string
}

type argoKustomize struct {
	Namespace, NamePrefix, NameSuffix           string
	CommonLabels, CommonAnnotations             map[string]string
	LabelWithoutSelector, LabelIncludeTemplates bool
	Replicas                                    []struct {
		Name  string
		Count intstr.IntOrString
	}
	Patches                 []types.Patch
	Components              []string
	IgnoreMissingComponents bool
}

type argoDirectory struct {
	Recurse, DisableExtensionFilter bool
	Include, Exclude                string
}

// argoSync is an Application while its sources are rendered.
type argoSync struct {
	*deployer
	namespace string
	sources   []applicationSource
}

func (d *deployer) renderApplication(ctx context.Context) error {
	var spec application
	if err := d.decode(&spec); err != nil {
		return err
	}
	d.cluster = clusterAt(cmp.Or(spec.Destination.Name, spec.Destination.Server), d.host)
	s := &argoSync{deployer: d, namespace: spec.Destination.Namespace}
	written, fieldOf := spec.Sources, func(i int) []string { return []string{"spec", "sources", index(i)} }
	if len(written) == 0 && spec.Source != nil {
		written, fieldOf = []map[string]any{spec.Source}, func(int) []string { return []string{"spec", "source"} }
	} else if dry := spec.SourceHydrator.DrySource; len(written) == 0 && dry != nil {
		written, fieldOf = []map[string]any{
			dry,
		}, func(int) []string { return []string{"spec", "sourceHydrator", "drySource"} }
	} else if len(written) == 0 {
		return errors.New("it has no source")
	}
	for i := range written {
		written[i] = withoutIdleTools(written[i])
		source := applicationSource{field: fieldOf(i)}
		if err := decodeJSON(written[i], &source); err != nil {
			return err
		}
		s.sources = append(s.sources, source)
	}
	// A source that fails does not keep the others from being checked.
	var failures []error
	for i, source := range s.sources {
		if source.Ref == "" || source.Path != "" || source.Chart != "" {
			failures = append(failures, s.render(ctx, source, written[i]))
		}
	}
	s.keepLast()
	if policy := spec.SyncPolicy; slices.Contains(policy.SyncOptions, "CreateNamespace=true") {
		failures = append(failures, s.manageNamespace(policy.ManagedNamespaceMetadata))
	}
	return errors.Join(failures...)
}

// withoutIdleTools drops the settings of a tool that say nothing. Argo CD then goes by the folder's files.
func withoutIdleTools(source map[string]any) map[string]any {
	source = maps.Clone(source)
	for _, tool := range []string{"helm", "kustomize", "directory"} {
		if settings, ok := source[tool].(map[string]any); ok && sayNothing(settings) {
			delete(source, tool)
		}
	}
	return source
}

func sayNothing(settings map[string]any) bool {
	for key, value := range settings {
		inner, isMap := value.(map[string]any)
		idle := key == "jsonnet" && isMap && sayNothing(inner)
		if !idle && !slices.Contains([]string{"null", "false", `""`, "[]", "{}"}, string(jsonOf(value))) {
			return false
		}
	}
	return true
}

// tools names those that a source has settings for.
func (source applicationSource) tools() (names []string) {
	for name, set := range map[string]bool{
		"helm": source.Helm != nil, "kustomize": source.Kustomize != nil,
		"directory": source.Directory != nil, "plugin": source.Plugin != nil,
	} {
		if set {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// manageNamespace makes the Namespace that Argo CD does, whose labels may enforce Pod Security or be selected.
func (s *argoSync) manageNamespace(managed *commonMetadata) error {
	if managed == nil || s.namespace == "" {
		return nil
	}
	metadata := map[string]any{"name": s.namespace, "labels": managed.Labels, "annotations": managed.Annotations}
	object := map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}
	return s.addMade(object, managedSource{s.Object})
}

// managedSource leads from a Namespace to the Application that asks for it.
type managedSource struct{ application *manifest.Object }

func (m managedSource) Locate(field string) manifest.Position {
	steps := manifest.Steps(field)
	if len(steps) < 2 || steps[1] == "name" {
		return m.application.Locate("spec.destination.namespace")
	}
	return m.application.Locate("spec.syncPolicy.managedNamespaceMetadata" + fieldOf(steps[1:]...))
}

// keepLast lets a later source replace an object of an earlier one, as Argo CD does.
func (s *argoSync) keepLast() {
	later := map[manifest.Ref]bool{}
	for _, p := range slices.Backward(s.parts) {
		p.Objects = slices.DeleteFunc(p.Objects, func(o *manifest.Object) bool { return later[o.Ref] && !isGenerated(o) })
		for _, o := range p.Objects {
			later[o.Ref] = true
		}
	}
}

func (s *argoSync) release() Release { return Release{Name: s.String(), Tool: manifest.ArgoCD} }

func (s *argoSync) render(ctx context.Context, source applicationSource, written map[string]any) (err error) {
	if source.Chart != "" || strings.HasPrefix(source.RepoURL, "oci://") {
		return s.renderHelm(ctx, source, nil, "")
	}
	t, err := s.repo.gitTree(ctx, source.RepoURL, source.TargetRevision, source.Path)
	if err != nil {
		if _, lacking := s.repo.helm.Find(ctx, helm.Ref{Name: path.Base(source.Path)}); lacking == nil {
			source.Chart, source.RepoURL, source.TargetRevision = path.Base(source.Path), "", ""
			return s.renderHelm(ctx, source, nil, "")
		}
		return err
	}
	folder, err := t.find(source.Path)
	if err != nil {
		return err
	}
	if !t.fetched {
		s.warnOfRevision(fieldOf(source.field...)+".targetRevision", source.TargetRevision)
	}
	defer func() {
		if err != nil && !isTop(source.Path) {
			s.claim(t, folder)
		}
	}()
	if err := s.override(&source, written, folder); err != nil {
		return err
	}
	tools := source.tools()
	switch byFiles := len(tools) == 0; {
	case len(tools) > 1:
		return fmt.Errorf("its source has settings for %s, and Argo CD takes only one", strings.Join(tools, " and "))
	case source.Plugin != nil:
		return fmt.Errorf("it needs the plugin %s, and berth runs none; pipe its output to `berth check -`",
			cmp.Or(source.Plugin.Name, "that Argo CD finds for "+source.Path))
	case source.Kustomize != nil || byFiles && kustomizationIn(t.fileSystem(), folder) != "":
		return s.renderKustomize(ctx, source, t, folder)
	case source.Helm != nil || byFiles && exists(filepath.Join(folder, helm.ChartFile)):
		return s.renderHelm(ctx, source, t, folder)
	}
	return s.renderDirectory(ctx, *cmp.Or(source.Directory, &argoDirectory{}), t, folder)
}

// override lays over a source the files in which Argo CD lets a folder change its own settings.
func (s *argoSync) override(source *applicationSource, written map[string]any, folder string) error {
	settings := jsonOf(written)
	for _, name := range []string{".argocd-source.yaml", ".argocd-source-" + s.Name + ".yaml"} {
		file := filepath.Join(folder, name)
		if !isRegular(file) {
			continue
		}
		patch, err := s.repo.readFile(file)
		if err = cmp.Or(err, manifest.CheckAliases(name, patch)); err == nil {
			patch, err = yaml.YAMLToJSON(patch)
		}
		if err == nil {
			settings, err = jsonpatch.MergePatch(settings, patch)
		}
		if err != nil {
			return fileError(s.repo.shown(file), err)
		}
	}
	var changed applicationSource
	err := yaml.Unmarshal(settings, &changed)
	source.Helm, source.Kustomize = changed.Helm, changed.Kustomize
	source.Directory, source.Plugin = changed.Directory, changed.Plugin
	return err
}

func (s *argoSync) renderKustomize(ctx context.Context, source applicationSource, t *tree, folder string) error {
	k := cmp.Or(source.Kustomize, &argoKustomize{})
	request := buildRequest{tree: t, Folder: folder, Unrestricted: true, Destination: s.destination()}
	request.Settings = types.Kustomization{
		Namespace: k.Namespace, NamePrefix: k.NamePrefix, NameSuffix: k.NameSuffix, CommonAnnotations: k.CommonAnnotations,
		Patches: k.Patches, Components: componentsOf(t, folder, k.Components, k.IgnoreMissingComponents),
	}
	if len(k.CommonLabels) > 0 {
		labels := types.Label{
			Pairs:            map[string]string{},
			IncludeSelectors: !k.LabelWithoutSelector,
			IncludeTemplates: k.LabelIncludeTemplates,
		}
		for key, value := range k.CommonLabels {
			labels.Pairs[key] = s.expand(value, source)
		}
		request.Settings.Labels = []types.Label{labels}
	}
	for _, replica := range k.Replicas {
		request.Settings.Replicas = append(
			request.Settings.Replicas,
			types.Replica{Name: replica.Name, Count: int64(replica.Count.IntValue())},
		)
	}
	b := s.repo.kustomize(ctx, request, &s.reach)
	if b.err != nil {
		return b.err
	}
	tracer := newOverlayTracer(b, s.Object, fieldOf(source.field...)+".kustomize")
	p, err := s.repo.readRendered(
		&rendering{name: s.String(), namespace: s.namespace, release: s.release(), tracer: tracer},
		b.text,
	)
	if err == nil {
		s.parts = append(s.parts, p)
	}
	return err
}

// expand fills in Argo CD's build environment. $$ is a dollar.
func (s *argoSync) expand(text string, source applicationSource) string {
	return os.Expand(text, func(name string) string {
		return map[string]string{
			"$": "$", "ARGOCD_APP_NAME": s.Name, "ARGOCD_APP_NAMESPACE": s.namespace, "ARGOCD_APP_SOURCE_PATH": source.Path,
			"ARGOCD_APP_SOURCE_REPO_URL": source.RepoURL, "ARGOCD_APP_SOURCE_TARGET_REVISION": source.TargetRevision,
			"ARGOCD_APP_REVISION": "revision", "ARGOCD_APP_REVISION_SHORT": "revision",
			"ARGOCD_APP_REVISION_SHORT_8": "revision",
			"ARGOCD_APP_PROJECT_NAME":     textAt(s.unstructured().Object, "spec", "project"),
		}[name]
	})
}

func (s *argoSync) renderDirectory(ctx context.Context, options argoDirectory, t *tree, folder string) error {
	var failures []error
	err := filepath.WalkDir(folder, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || file == folder && entry.IsDir() {
			return err
		}
		if entry.IsDir() && (!options.Recurse || entry.Name() == ".git") {
			return filepath.SkipDir
		}
		relative, _ := filepath.Rel(folder, file)
		wanted := (options.Include == "" || globMatches(options.Include, relative)) && !globMatches(options.Exclude, relative)
		switch extension := filepath.Ext(file); {
		case entry.IsDir() || !wanted:
		case extension == ".jsonnet":
			s.reach.read(file)
			failures = append(
				failures,
				fileError(s.repo.shown(file), errors.New("berth does not run jsonnet; pipe its output to `berth check -`")),
			)
		case extension == ".yaml" || extension == ".yml" || extension == ".json" || options.DisableExtensionFilter:
			s.reach.read(file)
			failures = append(failures, s.readManifests(ctx, t, file))
		}
		return nil
	})
	return errors.Join(append(failures, err)...)
}

func (s *argoSync) readManifests(ctx context.Context, t *tree, file string) error {
	if err := t.within(file); err != nil || !isRegular(file) {
		return err
	}
	if text, _ := s.repo.readFile(file); bytes.Contains(text, []byte("+argocd:skip-file-rendering")) {
		return nil
	}
	p, err := s.repo.readPlain(ctx, file, manifest.Options{Namespace: s.namespace})
	if errors.Is(err, manifest.ErrNotManifest) {
		return nil // Argo CD passes over it too
	} else if err != nil {
		return err
	}
	for i, o := range p.Objects {
		synced := *o
		synced.Source = fileSource{o.Source, file, s.release()}
		p.Objects[i] = &synced
	}
	s.parts = append(s.parts, p)
	return nil
}

// globMatches is Argo CD's match, in which * also takes a slash.
func globMatches(pattern, name string) bool {
	flat := strings.NewReplacer("/", "\x00", "**", "*").Replace
	return pattern != "" && doublestar.MatchUnvalidated(flat(pattern), flat(filepath.ToSlash(name)))
}
