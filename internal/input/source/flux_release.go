package source

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/berth/berth/internal/input/helm"
	"github.com/berth/berth/internal/input/manifest"
)

// helmRelease is what berth reads of the spec of a HelmRelease.
type helmRelease struct {
	Chart                        struct{ Spec fluxChart }
	ChartRef                     *fluxReference
	ReleaseName, TargetNamespace string
	Values                       map[string]any
	ValuesFrom                   []valuesReference
	Install, Upgrade             struct{ DisableHooks, DisableSchemaValidation bool }
	PostRenderers                []struct{ Kustomize fluxPatches }
	PostRenderStrategy           string
	CommonMetadata               commonMetadata
	KubeConfig                   kubeConfig
}

// fluxChart is the spec of a HelmChart, which a HelmRelease may hold in place.
type fluxChart struct {
	Chart, Version string
	SourceRef      fluxReference
	// ValuesFile is in Flux's beta versions, where it comes before the others.
	ValuesFile               string
	ValuesFiles              []string
	IgnoreMissingValuesFiles bool
}

type valuesReference struct {
	fluxReference
	ValuesKey, TargetPath string
	Literal               bool
}

func (d *deployer) helmReleaseNeeds() []manifest.Ref {
	var spec helmRelease
	_ = d.decode(&spec) // rendering says what is wrong
	needs := []manifest.Ref{d.refOf(*cmp.Or(spec.ChartRef, &spec.Chart.Spec.SourceRef))}
	for _, from := range spec.ValuesFrom {
		needs = append(needs, d.refOf(from.fluxReference))
	}
	return needs
}

func (d *deployer) renderHelmRelease(ctx context.Context) error {
	var spec helmRelease
	if err := d.decode(&spec); err != nil {
		return err
	}
	d.cluster = spec.KubeConfig.cluster(d.host)
	layers, valuesErr := d.releaseValues(spec)
	d.inputs = string(jsonOf(mergeLayers(layers)))
	r := d.repo.newRelease(nil, releaseName(d.Name, spec), cmp.Or(spec.TargetNamespace, d.Namespace), d.destination())
	if err := cmp.Or(d.releaseChart(ctx, spec, r), valuesErr); err != nil {
		return err
	}
	r.layers = append(r.layers, layers...)
	if spec.Install.DisableHooks && spec.Upgrade.DisableHooks {
		r.base.Flags = append(r.base.Flags, "--no-hooks")
	}
	if spec.Install.DisableSchemaValidation || placeholderText.MatchString(d.inputs) {
		r.base.Flags = append(r.base.Flags, "--skip-schema-validation")
	}
	var steps []postRenderer
	for _, renderer := range spec.PostRenderers {
		steps = append(steps, postRenderer{fluxPatches: renderer.Kustomize})
	}
	if common := spec.CommonMetadata; len(common.Labels)+len(common.Annotations) > 0 {
		steps = append(steps, postRenderer{metadata: common})
	}
	r.after = func(ctx context.Context, text []byte) (_ []byte, err error) {
		for _, step := range steps {
			if text, err = d.repo.postRender(ctx, text, step, spec.PostRenderStrategy != "nohooks"); err != nil {
				return nil, fmt.Errorf("its postRenderers: %w", err)
			}
		}
		return text, nil
	}
	of := Release{
		Name: d.String(), Tool: manifest.Helm,
		NoInstallHooks: spec.Install.DisableHooks, NoUpgradeHooks: spec.Upgrade.DisableHooks,
	}
	return cmp.Or(d.install(ctx, r, of), d.dependencyCycle())
}

// releaseName is [targetNamespace-]name, cut to the 53 characters that Helm allows as Flux cuts it.
func releaseName(name string, spec helmRelease) string {
	const most, hashed = 53, 12
	if spec.TargetNamespace != "" {
		name = spec.TargetNamespace + "-" + name
	}
	if name = cmp.Or(spec.ReleaseName, name); len(name) <= most {
		return name
	}
	return name[:most-hashed-1] + "-" + fmt.Sprintf("%x", sha256.Sum256([]byte(name)))[:hashed]
}

func (d *deployer) releaseValues(spec helmRelease) (layers []*layer, _ error) {
	var aboveInline []*layer
	for i, from := range spec.ValuesFrom {
		ref, key := d.refOf(from.fluxReference), cmp.Or(from.ValuesKey, helm.ValuesFile)
		known, text, found := d.lookUp(ref), "", false
		if known != nil {
			text, found = known.data()[key]
		}
		switch readable := found && !isEncrypted(text); {
		case !found && from.Optional:
			d.goWithout(fmt.Sprintf("spec.valuesFrom[%d]", i), ref)
		case from.TargetPath != "":
			if !readable {
				given, isGiven := d.repo.Vars[key]
				text = given
				if !isGiven {
					text = d.repo.placeholder(key)
				}
			}
			l := targetLayer(from, text)
			if readable && ref.Kind == "ConfigMap" {
				l.object, l.field, l.isOne = known.Object, []string{"data", key}, true
			}
			// Flux sets the key in a copy of the values so far. Only a map that it took over whole is the inline one.
			steps := splitKey(from.TargetPath)
			if len(steps) > 1 && valueAt(mergeLayers(layers), steps[:len(steps)-1]...) == nil {
				aboveInline = append(aboveInline, l)
			} else {
				layers = append(layers, l)
			}
		case !readable:
			return layers, unreadableValues(ref, key, found)
		default:
			l, err := stringLayer(known.Object, text, "data", key)
			if err != nil {
				return layers, err
			}
			if ref.Kind == "Secret" && l.file == "" {
				l.object = nil // its text is not to be shown or edited
			}
			layers = append(layers, l)
		}
	}
	return slices.Concat(layers, []*layer{mapLayer(d.Object, spec.Values, "spec", "values")}, aboveInline), nil
}

func unreadableValues(ref manifest.Ref, key string, encrypted bool) error {
	why := "is not in the repository"
	if encrypted {
		why = "is encrypted"
	}
	return fmt.Errorf("it takes values from %s of %s %s/%s, which %s; name a file that holds that %[2]s as another PATH",
		key, ref.Kind, ref.Namespace, ref.Name, why)
}

// targetLayer is one value, which Flux reads as --set does.
func targetLayer(from valuesReference, text string) *layer {
	quoted := len(text) > 1 && strings.ContainsAny(text[:1], `'"`) && text[0] == text[len(text)-1]
	if quoted && !from.Literal {
		text = strings.Trim(text, `'"`)
	}
	isList := strings.HasPrefix(text, "{") && !from.Literal
	if strings.Contains(from.TargetPath, "[") || isList {
		return flagLayer("--set", from.TargetPath+"="+text)
	}
	values := nested(splitKey(from.TargetPath), typed(text, quoted || from.Literal))
	return &layer{values: values, text: jsonOf(values)}
}

// releaseChart gives a release its chart, and the values files that go with it.
func (d *deployer) releaseChart(ctx context.Context, spec helmRelease, r *release) (err error) {
	wanted, ref := spec.Chart.Spec, d.refOf(*cmp.Or(spec.ChartRef, &spec.Chart.Spec.SourceRef))
	source := d.fluxSource(ref)
	if ref.Kind == "HelmChart" && source != nil {
		if err := decodeJSON(source["spec"], &wanted); err != nil {
			return err
		}
		ref = manifest.Ref{Kind: wanted.SourceRef.Kind, Namespace: ref.Namespace, Name: wanted.SourceRef.Name}
		source = d.fluxSource(ref)
	}
	address := textAt(source, "spec", "url")
	remote := helm.Ref{Name: wanted.Chart, Version: wanted.Version, Repository: address}
	remote.PlainHTTP, _ = valueAt(source, "spec", "insecure").(bool)
	switch ref.Kind {
	case "":
		return errors.New("it names no chart")
	case "OCIRepository":
		at := valueAt(source, "spec", "ref")
		remote.Repository, remote.Name = path.Split(strings.TrimSuffix(address, "/"))
		remote.Repository = strings.TrimSuffix(remote.Repository, "/")
		remote.Version, remote.Digest = cmp.Or(textAt(at, "semver"), textAt(at, "tag")), textAt(at, "digest")
		if remote.Version == "latest" {
			remote.Version = ""
		}
	case "HelmRepository", "HelmChart":
	default:
		t, err := d.fluxTree(ctx, ref, wanted.Chart)
		if err == nil {
			return d.chartOfTree(ctx, t, wanted, r)
		}
		if r.base.Chart, _ = d.findChart(ctx, helm.Ref{Name: path.Base(wanted.Chart)}); r.base.Chart == nil {
			return fmt.Errorf("%w, or --chart-dir with a folder that holds %s/", err, path.Base(wanted.Chart))
		}
		return useValuesFiles(r, wanted, nil)
	}
	if r.base.Chart, err = d.findChart(ctx, remote); err != nil && source == nil {
		return missingSource(ref)
	} else if err != nil {
		return err
	}
	return useValuesFiles(r, wanted, nil)
}

func (d *deployer) chartOfTree(ctx context.Context, t *tree, wanted fluxChart, r *release) error {
	at, err := t.find(wanted.Chart)
	if err != nil {
		return err
	}
	d.claim(t, at)
	if r.base.Chart, err = d.repo.openChart(ctx, t, at, &d.reach); err != nil {
		return err
	}
	r.isLocal = !t.fetched
	return useValuesFiles(r, wanted, func(name string) (*layer, error) { return d.valuesFile(t, name) })
}

func (d *deployer) valuesFile(t *tree, name string) (*layer, error) {
	at, err := t.find(name)
	if err != nil {
		return nil, err
	}
	d.reach.read(t.real(at))
	return d.repo.fileLayer(t.real(at), d.repo.shown(t.real(at)))
}

// useValuesFiles puts files in the place of the chart's values.yaml. They are in the chart, unless read finds them.
func useValuesFiles(r *release, wanted fluxChart, read func(string) (*layer, error)) error {
	if read == nil {
		read = func(name string) (*layer, error) {
			text, found := r.base.Chart.Files[strings.TrimPrefix(path.Clean(name), path.Clean(wanted.Chart)+"/")]
			if !found {
				return nil, fmt.Errorf("the chart has no values file %s: %w", name, os.ErrNotExist)
			}
			values, err := parseValues(name, text)
			return &layer{values: values, text: text}, err
		}
	}
	if wanted.ValuesFile != "" {
		wanted.ValuesFiles = slices.Concat([]string{wanted.ValuesFile}, wanted.ValuesFiles)
	}
	for _, name := range wanted.ValuesFiles {
		if l, err := read(name); err == nil {
			r.layers = append(r.layers, l)
		} else if !wanted.IgnoreMissingValuesFiles || !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	if len(r.layers) > 0 {
		r.base.Chart = r.base.Chart.WithoutDefaults()
	}
	return nil
}

type postRenderer struct {
	fluxPatches
	metadata commonMetadata
}

// postRender patches what Helm printed. Each object keeps the name of its template.
func (r *repository) postRender(ctx context.Context, text []byte, step postRenderer, withHooks bool) ([]byte, error) {
	t := &tree{root: virtualRoot, layout: filesys.MakeFsInMemory()}
	request := buildRequest{tree: t, Folder: virtualRoot, Virtual: map[string][]byte{}, Metadata: step.metadata}
	k := types.Kustomization{Patches: step.inOrder(), Images: step.Images}
	k.BuildMetadata = []string{types.OriginAnnotations}
	templates, seen := map[string]string{}, map[manifest.Ref]bool{}
	var untouched []byte
	for i, s := range sectionsOf(text) {
		written := documents("", []byte(s.text()))
		if len(written) == 0 {
			continue
		}
		// A hook may have the name of another object, which Kustomize would refuse.
		isHook := written[0].text("metadata", "annotations", "helm.sh/hook") != ""
		if isHook && (!withHooks || seen[written[0].ref()]) {
			untouched = appendSection(untouched, s.origin, s.text())
			continue
		}
		name := index(i) + ".yaml"
		seen[written[0].ref()], templates[name] = true, s.origin
		request.Virtual[filepath.Join(virtualRoot, name)], k.Resources = []byte(s.text()), append(k.Resources, name)
	}
	request.Virtual[filepath.Join(virtualRoot, konfig.DefaultKustomizationFileName())] = jsonOf(k)
	if err := t.layout.MkdirAll(virtualRoot); err != nil {
		return nil, err
	}
	b := r.newBuild(ctx, request, false)
	var patched []byte
	for _, s := range sectionsOf(b.text) {
		patched = appendSection(patched, templates[s.origin], s.text())
	}
	return append(patched, untouched...), b.err
}
