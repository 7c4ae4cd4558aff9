package source

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/berth/berth/internal/input/manifest"
)

// fluxKustomization is what berth reads of the spec of a Flux Kustomization.
type fluxKustomization struct {
	Path                   string
	SourceRef              fluxReference
	TargetNamespace        string
	NamePrefix, NameSuffix string
	fluxPatches
	Components              []string
	IgnoreMissingComponents bool
	CommonMetadata          commonMetadata
	KubeConfig              kubeConfig
	PostBuild               *struct {
		Substitute         map[string]string
		SubstituteFrom     []fluxReference
		SubstituteStrategy string
	}
}

// substitutes is false where there can be no variable, for Flux then fills in no default either.
func (k fluxKustomization) substitutes() bool {
	p := k.PostBuild
	return p != nil && (len(p.Substitute)+len(p.SubstituteFrom) > 0 || p.SubstituteStrategy == "Always")
}

// fluxPatches are those of a Kustomization or a post-renderer. The last two fields are in Flux's beta versions.
type fluxPatches struct {
	Images                []types.Image
	Patches               []types.Patch
	PatchesStrategicMerge []json.RawMessage
	PatchesJSON6902       []struct {
		Target *types.Selector
		Patch  json.RawMessage
	}
}

// inOrder lists the patches as Kustomize applies them.
func (f fluxPatches) inOrder() (all []types.Patch) {
	for _, patch := range f.PatchesStrategicMerge {
		all = append(all, types.Patch{Patch: string(patch)})
	}
	all = append(all, f.Patches...)
	for _, patch := range f.PatchesJSON6902 {
		all = append(all, types.Patch{Patch: string(patch.Patch), Target: patch.Target})
	}
	return all
}

// fluxReference names a source, a ConfigMap or a Secret.
type fluxReference struct {
	Kind, Name, Namespace string
	Optional              bool
}

func (d *deployer) refOf(r fluxReference) manifest.Ref {
	return manifest.Ref{Kind: r.Kind, Namespace: cmp.Or(r.Namespace, d.Namespace), Name: r.Name}
}

// kubeConfig sends a Flux object's work to another cluster.
type kubeConfig struct{ SecretRef, ConfigMapRef struct{ Name string } }

func (k kubeConfig) cluster(otherwise string) string {
	return cmp.Or(k.SecretRef.Name, k.ConfigMapRef.Name, otherwise)
}

// commonMetadata goes on each object's own metadata, and not on its pods.
type commonMetadata struct{ Labels, Annotations map[string]string }

// applyTo is no patch, as one would drop each key without a value, such as those that take a chart's default away.
func (c commonMetadata) applyTo(object *kyaml.RNode) (err error) {
	for key, value := range c.Labels {
		err = cmp.Or(err, object.PipeE(kyaml.SetLabel(key, value)))
	}
	for key, value := range c.Annotations {
		err = cmp.Or(err, object.PipeE(kyaml.SetAnnotation(key, value)))
	}
	// Those leave it to YAML what a key is, and it may look like a number.
	for field, entries := range map[string]map[string]string{"labels": c.Labels, "annotations": c.Annotations} {
		all, _ := object.Pipe(kyaml.Lookup("metadata", field))
		for key := range entries {
			if entry := all.Field(key); entry != nil {
				entry.Key.YNode().Tag = kyaml.NodeTagString
			}
		}
	}
	return err
}

func (d *deployer) kustomizationNeeds() []manifest.Ref {
	var spec fluxKustomization
	_ = d.decode(&spec) // rendering says what is wrong
	var needs []manifest.Ref
	if spec.SourceRef.Name != bootstrapName {
		needs = append(needs, d.refOf(spec.SourceRef))
	}
	if spec.PostBuild != nil {
		for _, from := range spec.PostBuild.SubstituteFrom {
			needs = append(needs, d.refOf(from))
		}
	}
	return needs
}

func (d *deployer) renderKustomization(ctx context.Context) error {
	var spec fluxKustomization
	if err := d.decode(&spec); err != nil {
		return err
	}
	d.cluster = spec.KubeConfig.cluster(d.host)
	t, err := d.fluxTree(ctx, d.refOf(spec.SourceRef), spec.Path)
	if err != nil {
		return err
	}
	return cmp.Or(d.buildFor(ctx, t, spec), d.dependencyCycle())
}

// renderFluxInstance follows the Kustomization that the Flux Operator makes of spec.sync.
func (d *deployer) renderFluxInstance(ctx context.Context) error {
	sync := valueAt(d.unstructured().Object, "spec", "sync")
	if sync == nil {
		return nil
	}
	path := textAt(sync, "path")
	return d.buildFor(ctx, d.repo.treeWith(path), fluxKustomization{Path: path})
}

func (d *deployer) buildFor(ctx context.Context, t *tree, spec fluxKustomization) (err error) {
	folder, err := t.find(spec.Path)
	if err != nil {
		return err
	}
	request := buildRequest{tree: t, Folder: folder, Unrestricted: true, Destination: d.destination()}
	request.Metadata = spec.CommonMetadata
	request.Settings = types.Kustomization{
		Namespace: spec.TargetNamespace, NamePrefix: spec.NamePrefix, NameSuffix: spec.NameSuffix, Images: spec.Images,
		Patches:    spec.inOrder(),
		Components: componentsOf(t, folder, spec.Components, spec.IgnoreMissingComponents),
	}
	var p *part
	defer func() {
		if p == nil {
			d.claim(t, folder)
		}
	}()
	if kustomizationIn(t.fileSystem(), folder) == "" {
		resources, err := d.repo.scanAsFlux(t, folder)
		if err != nil {
			return err
		}
		generated := jsonOf(types.Kustomization{Resources: resources, BuildMetadata: []string{types.OriginAnnotations}})
		request.Virtual = map[string][]byte{filepath.Join(folder, konfig.DefaultKustomizationFileName()): generated}
	}
	b := d.repo.kustomize(ctx, request, &d.reach)
	if b.err != nil {
		return b.err
	}
	r := &rendering{
		name:    d.String(),
		release: Release{Name: d.String(), Tool: manifest.Flux},
		tracer:  newOverlayTracer(b, d.Object, "spec"),
	}
	text := d.repo.fillGivenVariables(b.text)
	if spec.substitutes() {
		if text, err = d.repo.substitute(b.text, d.variables(spec, b.text)); err != nil {
			return err
		}
	}
	if p, err = d.repo.readRendered(r, d.withoutOpenVariables(text)); err != nil {
		return err
	}
	d.parts = append(d.parts, p)
	return d.err
}

func componentsOf(t *tree, folder string, components []string, mayBeMissing bool) []string {
	return slices.DeleteFunc(slices.Clone(components), func(component string) bool {
		return mayBeMissing && !t.fileSystem().Exists(filepath.Join(folder, component))
	})
}

// variables gathers the values of postBuild. Those written in place win, and of the others the later.
func (d *deployer) variables(spec fluxKustomization, built []byte) map[string]string {
	values := map[string]string{}
	for i, from := range spec.PostBuild.SubstituteFrom {
		ref := d.refOf(from)
		var data map[string]string
		if known := d.lookUp(ref); known != nil {
			data = known.data()
		} else if data = dataIn(documents("", built), ref); len(data) == 0 && from.Optional {
			d.goWithout(fmt.Sprintf("spec.postBuild.substituteFrom[%d]", i), ref)
		} else if len(data) == 0 {
			message := fmt.Sprintf("%s %s/%s is not in the repository; "+
				"a variable that it would set has its default, unless --var gives it", ref.Kind, ref.Namespace, ref.Name)
			d.parts = append(d.parts, &part{Set: &manifest.Set{Warnings: []manifest.Warning{{Message: message}}}})
		}
		for name, value := range data {
			if values[name] = value; isEncrypted(value) {
				values[name] = d.repo.placeholder(name)
			}
		}
	}
	maps.Copy(values, spec.PostBuild.Substitute)
	for name, value := range values {
		values[name] = strings.ReplaceAll(value, "\n", "")
	}
	return values
}

// dependencyCycle finds a chain of dependsOn that leads back to the deployer, which Flux then never applies.
func (d *deployer) dependencyCycle() error {
	seen := map[deployerKey]bool{}
	var chainFrom func(*deployer) []string
	chainFrom = func(from *deployer) []string {
		for _, key := range from.dependencies() {
			if key == d.key() {
				return []string{from.Name, d.Name}
			}
			if known := d.lookUp(key.Ref); known != nil && !seen[key] {
				seen[key] = true
				if chain := chainFrom(&deployer{Object: known.Object, host: d.host}); chain != nil {
					return append([]string{from.Name}, chain...)
				}
			}
		}
		return nil
	}
	if chain := chainFrom(d); chain != nil {
		return errors.New("it is never applied, as dependsOn forms a cycle: " + strings.Join(chain, " -> "))
	}
	return nil
}

// scanAsFlux lists the resources of a folder without a kustomization: each YAML file, and each Kustomize folder whole.
func (r *repository) scanAsFlux(t *tree, folder string) (resources []string, _ error) {
	files, ignored := t.fileSystem(), newSourceIgnore(r, t, folder)
	if !files.IsDir(folder) {
		return nil, errors.New("its path is a file, and Flux needs a folder")
	}
	err := files.Walk(folder, func(path string, info os.FileInfo, err error) error {
		if err != nil || path == folder {
			return err
		}
		relative, _ := filepath.Rel(folder, path)
		switch extension := filepath.Ext(path); {
		case info.IsDir() && ignored.matches(path, true) && !ignored.hasExceptions:
			return filepath.SkipDir
		case info.IsDir() && kustomizationIn(files, path) != "":
			if !ignored.matches(kustomizationIn(files, path), false) {
				resources = append(resources, "./"+filepath.ToSlash(relative))
			}
			return filepath.SkipDir
		case info.IsDir():
			ignored.read(r, path)
		case (extension == ".yaml" || extension == ".yml") && !ignored.matches(path, false):
			resources = append(resources, "./"+filepath.ToSlash(relative))
		}
		return nil
	})
	return resources, err
}
