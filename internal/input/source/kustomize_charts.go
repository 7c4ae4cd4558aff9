package source

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/berth/berth/internal/input/helm"
	"github.com/berth/berth/internal/input/manifest"
)

// inflateCharts does what `kustomize build --enable-helm` does, which would download the charts into the user's folder.
func (b *build) inflateCharts(path string, k *types.Kustomization) error {
	home := types.HelmDefaultHome
	if k.HelmGlobals != nil {
		home = cmp.Or(k.HelmGlobals.ChartHome, home)
	}
	namespace := cmp.Or(k.Namespace, b.namespaces[filepath.Dir(path)])
	for _, included := range slices.Concat(k.Resources, k.Components) {
		b.namespaces[filepath.Join(filepath.Dir(path), included)] = namespace
	}
	for i, wanted := range k.HelmCharts {
		wanted.Namespace = cmp.Or(wanted.Namespace, namespace)
		text, err := b.inflate(filepath.Dir(path), home, wanted)
		if err != nil {
			return &manifest.Error{File: b.repo.shown(b.tree.real(path)), Cause: fmt.Sprintf("helmCharts[%d]: %v", i, err)}
		}
		// The name leads a finding back to the kustomization.
		name := fmt.Sprintf("%s%s%d", filepath.Base(path), chartSuffix, i)
		b.Virtual[filepath.Join(filepath.Dir(path), name)], k.Resources = text, append(k.Resources, name)
	}
	k.HelmCharts, k.HelmGlobals = nil, nil
	return nil
}

const chartSuffix = ".helmCharts."

func (b *build) inflate(folder, home string, wanted types.HelmChart) ([]byte, error) {
	release := helm.Release{
		Name: wanted.ReleaseName, Namespace: wanted.Namespace, Minor: minorOf(wanted.KubeVersion, b.Destination.Minor),
		APIVersions: slices.Concat(b.Destination.APIVersions, wanted.ApiVersions),
	}
	if wanted.SkipHooks {
		release.Flags = []string{"--no-hooks"}
	}
	for _, file := range append([]string{wanted.ValuesFile}, wanted.AdditionalValuesFiles...) {
		var text []byte
		var err error
		if isRemote(file) {
			return nil, fmt.Errorf(
				"its values are at %s, and berth reads no URLs; keep them in the repository",
				withoutPassword(file),
			)
		} else if file != "" {
			text, err = b.read(filepath.Join(folder, file))
		}
		if err != nil {
			return nil, err
		}
		release.Values = append(release.Values, text)
	}
	switch inline := jsonOf(wanted.ValuesInline); {
	case wanted.ValuesInline == nil:
	case wanted.ValuesMerge == "replace":
		release.Values[0] = inline
	case wanted.ValuesMerge == "merge":
		release.Values = slices.Insert(release.Values, 0, inline)
	default:
		release.Values = slices.Insert(release.Values, 1, inline)
	}
	var err error
	for _, local := range []string{filepath.Join(wanted.Name+"-"+wanted.Version, wanted.Name), wanted.Name} {
		if at := filepath.Join(folder, home, local); release.Chart == nil && b.Exists(filepath.Join(at, helm.ChartFile)) {
			if release.Chart, err = b.repo.openChart(b.ctx, b.tree, at, &b.charts); err != nil {
				return nil, err
			}
		}
	}
	if release.Chart == nil {
		ref := helm.Ref{Name: wanted.Name, Version: wanted.Version, Repository: wanted.Repo}
		if release.Chart, err = b.repo.helm.Find(b.ctx, ref); err != nil {
			return nil, err
		}
	}
	// The chart's own values stand in for a file, and so win too.
	if wanted.ValuesInline != nil && wanted.ValuesMerge == "merge" && wanted.ValuesFile == "" {
		release.Values[1] = release.Chart.Files[helm.ValuesFile]
	}
	output, err := b.repo.helm.Template(b.ctx, release)
	return output.Text, err
}
