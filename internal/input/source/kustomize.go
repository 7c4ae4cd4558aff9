package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/yaml"

	"github.com/berth/berth/internal/input/manifest"
)

func isKustomization(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), name)
}

// kustomizationIn is the path of a folder's kustomization, or empty.
func kustomizationIn(files filesys.FileSystem, folder string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if path := filepath.Join(folder, name); files.Exists(path) && !files.IsDir(path) {
			return path
		}
	}
	return ""
}

func (s *seed) renderKustomize(ctx context.Context, read *reach) (*part, error) {
	name := s.repo.shown(s.path)
	request := buildRequest{tree: &tree{root: s.repo.top}, Folder: s.path, Destination: s.repo.destination(name)}
	if s.named {
		request.tree.root, request.Remote = "", s.repo.Fetch == FetchNamedBases
	}
	b := s.repo.kustomize(ctx, request, read)
	if b.err != nil {
		return nil, b.err
	}
	r := &rendering{
		name:      name,
		namespace: s.repo.Namespace,
		release:   Release{Name: name},
		tracer:    newOverlayTracer(b, nil, ""),
	}
	p, err := s.repo.readRendered(r, s.repo.fillGivenVariables(b.text))
	if err == nil && len(b.fetched) > 0 && s.repo.Fetch != FetchAll {
		message := "fetched " + strings.Join(b.fetched, ", ") + ", as `kustomize build` does; --fetch=false forbids that"
		p.Warnings = append(p.Warnings, manifest.Warning{File: name, Message: message})
	}
	return p, err
}

// buildRequest is all that a build depends on, beside the files.
type buildRequest struct {
	tree   *tree
	Folder string
	// Settings are laid over the folder's kustomization, as Flux and Argo CD do before they build it.
	Settings types.Kustomization
	// Metadata goes on all that is built.
	Metadata commonMetadata
	// Virtual holds files that are on no disk.
	Virtual map[string][]byte
	// Unrestricted lets a kustomization load files from outside its folder, within the tree.
	Unrestricted bool
	// Remote allows remote bases without --fetch.
	Remote      bool
	Destination Destination
}

// build is one run of Kustomize. As its file system it notes what is read, and refuses what may not be.
type build struct {
	filesys.FileSystem
	buildRequest
	ctx  context.Context
	repo *repository

	files   []buildFile
	charts  reach
	fetched []string
	// namespaces gives the one that each folder has from the kustomizations that include it.
	namespaces map[string]string
	text       []byte
	err        error
	// refusal is why a file was kept from Kustomize, whose own error buries it.
	refusal error
	// hasPlugins is true once a file may configure a built-in plugin.
	hasPlugins bool
	alone      bool
}

type buildFile struct {
	// path is in the tree, and real on disk.
	path, real string
	text       []byte
}

// kustomize builds a folder, unless it has been built from the same files.
func (r *repository) kustomize(ctx context.Context, request buildRequest, read *reach) *build {
	key := string(jsonOf([]any{request, request.tree.root, request.tree.copies, r.named}))
	earlier, _ := r.builds.Load(key)
	b, _ := earlier.(*build)
	isEdited := func(f buildFile) bool { return r.edited[f.real] != nil }
	if b == nil || slices.ContainsFunc(b.files, isEdited) {
		if b = r.newBuild(ctx, request, false); errors.Is(b.err, errOwnSchema) {
			b = r.newBuild(ctx, request, true)
		}
		if len(r.edited) == 0 {
			r.builds.Store(key, b)
		}
	}
	for _, f := range b.files {
		read.read(f.real)
	}
	read.add(&b.charts)
	return b
}

// Kustomize keeps one schema for the whole process, and reads it with no lock. So it is loaded
// before any build, and a build that brings its own runs alone.
var (
	schemaLock   sync.RWMutex
	loadSchema   = sync.OnceFunc(func() { openapi.Schema() })
	errOwnSchema = errors.New("the kustomization has a schema of its own")
	building     = make(chan struct{}, runtime.GOMAXPROCS(0))
)

func (r *repository) newBuild(ctx context.Context, request buildRequest, alone bool) *build {
	b := &build{FileSystem: request.tree.fileSystem(), buildRequest: request, ctx: ctx, repo: r, alone: alone}
	b.Virtual, b.namespaces = map[string][]byte{}, map[string]string{}
	for path, text := range request.Virtual {
		b.Virtual[path] = text
	}
	building <- struct{}{}
	defer func() { <-building }()
	loadSchema()
	if alone {
		schemaLock.Lock()
		defer func() {
			openapi.ResetOpenAPI()
			openapi.Schema()
			schemaLock.Unlock()
		}()
	} else {
		schemaLock.RLock()
		defer schemaLock.RUnlock()
	}
	b.text, b.err = b.run()
	switch {
	case ctx.Err() != nil || b.refusal != nil:
		b.err = cmp.Or(ctx.Err(), b.refusal)
	case b.err != nil && strings.Contains(b.err.Error(), "plugins disabled"):
		b.err = errors.New(
			"it needs a Kustomize plugin, and berth runs none; pipe the output of `kustomize build` to `berth check -`",
		)
	case b.err != nil:
		b.err = b.explain(b.err)
	}
	return b
}

func (b *build) run() (text []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil { // Kustomize panics on some malformed input
			err = fmt.Errorf("%v", cause)
		}
	}()
	options := krusty.MakeDefaultOptions()
	if b.Unrestricted {
		options.LoadRestrictions = types.LoadRestrictionsNone
	}
	resources, err := krusty.MakeKustomizer(options).Run(b, b.Folder)
	if err != nil {
		return nil, err
	}
	if b.repo.verbatim {
		return resources.AsYaml()
	}
	for _, resource := range resources.Resources() {
		file := ""
		if origin, err := resource.GetOrigin(); err == nil && origin != nil && origin.Repo == "" {
			file = origin.Path
		}
		if err := cmp.Or(resource.SetOrigin(nil), b.Metadata.applyTo(&resource.RNode)); err != nil {
			return nil, err
		}
		body, err := resource.AsYAML()
		if err != nil {
			return nil, err
		}
		text = appendSection(text, file, string(body))
	}
	return text, nil
}

// CleanedAbs is how Kustomize asks whether a file exists.
func (b *build) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	if _, virtual := b.Virtual[path]; virtual {
		return filesys.ConfirmedDir(filepath.Dir(path)), filepath.Base(path), nil
	}
	return b.FileSystem.CleanedAbs(path)
}

// ReadFile is Kustomize's only way to a file.
func (b *build) ReadFile(path string) ([]byte, error) {
	text, err := b.read(path)
	if err != nil {
		return nil, err
	}
	if isKustomization(filepath.Base(path)) {
		text, err = b.prepare(path, text)
	} else if b.hasPlugins {
		err = b.allow(path, pluginReferences(text))
	}
	b.refusal = cmp.Or(b.refusal, err)
	return text, err
}

func (b *build) read(path string) ([]byte, error) {
	if text, virtual := b.Virtual[path]; virtual {
		return text, nil
	}
	onDisk := b.tree.real(path)
	if !b.Exists(path) || !isRegular(onDisk) {
		return nil, &os.PathError{Op: "read", Path: path, Err: os.ErrNotExist}
	}
	isClone := len(b.fetched) > 0 && strings.HasPrefix(path, filepath.Join(realPath(os.TempDir()), "kustomize-"))
	refusal := b.ctx.Err()
	if !isClone {
		refusal = cmp.Or(refusal, b.tree.within(path))
	}
	var text []byte
	if refusal == nil {
		text, refusal = b.repo.readFile(onDisk)
		refusal = cmp.Or(refusal, manifest.CheckAliases(b.repo.shown(onDisk), text))
	}
	if refusal != nil {
		b.refusal = cmp.Or(b.refusal, refusal)
		return nil, refusal
	}
	b.files = append(b.files, buildFile{path, onDisk, text})
	return text, nil
}

// prepare gives a kustomization as it is to be built. One that cannot be read is left for Kustomize to refuse.
func (b *build) prepare(path string, text []byte) ([]byte, error) {
	var k types.Kustomization
	if readable := k.Unmarshal(text) == nil; !readable {
		return text, nil
	}
	k.FixKustomization()
	if len(k.OpenAPI) > 0 && !b.alone {
		return nil, errOwnSchema
	}
	if err := b.missingResource(path, text, &k); err != nil {
		return nil, err
	}
	if filepath.Dir(path) == b.Folder {
		layOver(&k, b.Settings)
		if !b.repo.verbatim && !slices.Contains(k.BuildMetadata, types.OriginAnnotations) {
			k.BuildMetadata = append(k.BuildMetadata, types.OriginAnnotations)
		}
	}
	b.hasPlugins = b.hasPlugins || len(k.Generators)+len(k.Transformers)+len(k.Validators) > 0
	if err := b.allow(path, references(&k)); err != nil {
		return nil, err
	}
	if err := b.inflateCharts(path, &k); err != nil {
		return nil, err
	}
	b.modernize(filepath.Dir(path), &k)
	return yaml.Marshal(k)
}

// modernize rewrites the two commonest deprecated fields, for each of which
// Kustomize would print a line at every build. They keep their order of effect.
//
//nolint:staticcheck // repositories still use them
func (b *build) modernize(folder string, k *types.Kustomization) {
	if k.CommonLabels != nil {
		k.Labels, k.CommonLabels = append(k.Labels, types.Label{Pairs: k.CommonLabels, IncludeSelectors: true}), nil
	}
	var patches []types.Patch
	for _, written := range k.PatchesStrategicMerge {
		if strings.Contains(string(written), "\n") {
			patches = append(patches, types.Patch{Patch: string(written)})
			continue
		}
		// Only the old field takes a file with nothing in it.
		if text, err := b.read(filepath.Join(folder, string(written))); err != nil || len(documents("", text)) == 0 {
			return
		}
		patches = append(patches, types.Patch{Path: string(written)})
	}
	k.Patches, k.PatchesStrategicMerge = append(patches, k.Patches...), nil
}

func (b *build) allow(path string, references []string) error {
	for _, reference := range references {
		switch shown := withoutPassword(reference); {
		case !isRemote(reference):
		case b.Remote || b.repo.Fetch == FetchAll:
			b.fetched = append(b.fetched, shown)
		default:
			return &manifest.Error{
				File:  b.repo.shown(b.tree.real(path)),
				Cause: "it needs " + shown + " from the network; pass --fetch",
			}
		}
	}
	return nil
}

// layOver is what Flux's generator and Argo CD's `kustomize edit` make of a kustomization.
func layOver(k *types.Kustomization, settings types.Kustomization) {
	k.Namespace = cmp.Or(settings.Namespace, k.Namespace)
	k.NamePrefix, k.NameSuffix = cmp.Or(settings.NamePrefix, k.NamePrefix), cmp.Or(settings.NameSuffix, k.NameSuffix)
	k.Patches, k.Components = append(k.Patches, settings.Patches...), append(k.Components, settings.Components...)
	k.Labels = append(k.Labels, settings.Labels...)
	for _, replica := range settings.Replicas {
		k.Replicas = append(
			slices.DeleteFunc(k.Replicas, func(r types.Replica) bool { return r.Name == replica.Name }),
			replica,
		)
	}
	for _, image := range settings.Images {
		k.Images = append(slices.DeleteFunc(k.Images, func(i types.Image) bool { return i.Name == image.Name }), image)
	}
	for key, value := range settings.CommonAnnotations {
		if k.CommonAnnotations == nil {
			k.CommonAnnotations = map[string]string{}
		}
		k.CommonAnnotations[key] = value
	}
}
