package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/berth/berth/internal/input/helm"
)

type argoHelm struct {
	ReleaseName, Namespace, KubeVersion           string
	ValueFiles                                    []string
	Values                                        string
	ValuesObject                                  map[string]any
	IgnoreMissingValueFiles, SkipSchemaValidation bool
	APIVersions                                   []string
	Parameters                                    []struct {
		Name, Value string
		ForceString bool
	}
	FileParameters []struct{ Name, Path string }
}

var bareComma = regexp.MustCompile(`(^|[^\\]),`)

// renderHelm renders the chart in a folder of a tree or, with no tree, the one that the source names.
func (s *argoSync) renderHelm(ctx context.Context, source applicationSource, t *tree, folder string) error {
	options, field := cmp.Or(source.Helm, &argoHelm{}), append(slices.Clip(source.field), "helm")
	r := s.repo.newRelease(
		nil,
		cmp.Or(options.ReleaseName, s.Name),
		cmp.Or(options.Namespace, s.namespace),
		s.destination(),
	)
	r.namespace = s.namespace
	r.base.APIVersions = slices.Concat(r.base.APIVersions, options.APIVersions)
	r.base.Minor = minorOf(options.KubeVersion, r.base.Minor)
	var chartErr error
	if t == nil {
		r.base.Chart, chartErr = s.findChart(ctx, chartOf(source))
	} else {
		r.base.Chart, chartErr = s.repo.openChart(ctx, t, folder, &s.reach)
		r.isLocal = !t.fetched
	}
	// The files are read even if the chart is lacking, so that they count as part of this Application.
	files := valueFiles{s, source, t, folder, r.base.Chart}
	var valuesErr error
	r.layers, valuesErr = files.all(ctx, options)
	if err := cmp.Or(chartErr, valuesErr); err != nil {
		return err
	}
	// valuesObject replaces values; they are not merged.
	inline := mapLayer(s.Object, options.ValuesObject, append(slices.Clip(field), "valuesObject")...)
	if options.ValuesObject == nil && options.Values != "" {
		if inline, valuesErr = stringLayer(
			s.Object,
			options.Values,
			append(slices.Clip(field), "values")...); valuesErr != nil {
			return valuesErr
		}
	}
	r.layers = append(r.layers, inline)
	for i, parameter := range options.Parameters {
		flag, value := "--set", s.expand(parameter.Value, source)
		if parameter.ForceString {
			flag = "--set-string"
		}
		isList := strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}")
		for !isList && bareComma.MatchString(value) {
			value = bareComma.ReplaceAllString(value, `$1\,`)
		}
		l := flagLayer(flag, parameter.Name+"="+value)
		l.object, l.field, l.isOne = s.Object, slices.Concat(field, []string{"parameters", index(i), "value"}), true
		r.layers = append(r.layers, l)
	}
	for _, parameter := range options.FileParameters {
		_, text, err := files.read(ctx, parameter.Path)
		if err != nil {
			return err
		}
		values := nested(splitKey(parameter.Name), string(text))
		r.layers = append(r.layers, &layer{values: values, text: jsonOf(values)})
	}
	if options.SkipSchemaValidation {
		r.base.Flags = append(r.base.Flags, "--skip-schema-validation")
	}
	return s.install(ctx, r, s.release())
}

// chartOf reads a source's chart. A URL with no scheme is a registry's.
func chartOf(source applicationSource) helm.Ref {
	ref := helm.Ref{
		Name:       source.Chart,
		Version:    source.TargetRevision,
		Repository: strings.TrimSuffix(source.RepoURL, "/"),
	}
	if ref.Repository != "" && !strings.Contains(ref.Repository, "://") {
		ref.Repository = "oci://" + ref.Repository
	}
	if at := strings.LastIndex(ref.Repository, "/"); ref.Name == "" {
		ref.Repository, ref.Name = ref.Repository[:at], ref.Repository[at+1:]
	}
	if strings.HasPrefix(ref.Version, "sha256:") {
		ref.Version, ref.Digest = "", ref.Version
	} else if ref.Version == "HEAD" || ref.Version == "latest" {
		ref.Version = ""
	}
	return ref
}

// valueFiles finds the files that a source names: beside its chart, from the root with /,
// or in another source with $ref/.
type valueFiles struct {
	*argoSync
	source applicationSource
	tree   *tree
	folder string
	chart  *helm.Chart
}

// place gives the tree of a file and its path from the root. With no tree it is inside the chart.
func (v valueFiles) place(ctx context.Context, name string) (*tree, string, error) {
	first, rest, _ := strings.Cut(name, "/")
	for _, other := range v.sources {
		if other.Ref != "" && first == "$"+other.Ref {
			rest = v.expand(rest, v.source)
			// The folder says where the root is, even if the file is missing.
			base, _ := doublestar.SplitPattern(rest)
			if isTop(base) {
				base = rest
			}
			t, err := v.repo.gitTree(ctx, other.RepoURL, other.TargetRevision, base)
			return t, rest, err
		}
	}
	if strings.HasPrefix(first, "$") && !strings.Contains(first, "ARGOCD_") {
		return nil, "", fmt.Errorf("no source has the ref of %s", name)
	}
	switch name = v.expand(name, v.source); {
	case strings.Contains(name, "://"):
		return nil, "", fmt.Errorf(
			"its values are at %s, which berth does not read; keep them in the repository",
			withoutPassword(name),
		)
	case v.tree == nil || strings.HasPrefix(name, "/"):
		return v.tree, strings.TrimPrefix(path.Clean(name), "/"), nil
	}
	folder, err := filepath.Rel(v.tree.root, v.folder)
	return v.tree, path.Join(filepath.ToSlash(folder), name), err
}

func (v valueFiles) read(ctx context.Context, name string) (file string, text []byte, err error) {
	t, name, err := v.place(ctx, name)
	switch {
	case err != nil:
		return "", nil, err
	case t == nil && (v.chart == nil || v.chart.Files[name] == nil):
		return "", nil, fmt.Errorf("the chart has no file %s: %w", name, os.ErrNotExist)
	case t == nil:
		return "", v.chart.Files[name], nil
	}
	if file, err = t.find(name); err == nil {
		v.reach.read(file)
		text, err = v.repo.readFile(file)
	}
	return file, text, err
}

// all reads the values files in order. A pattern does not take one that is named, or that another has taken.
func (v valueFiles) all(ctx context.Context, options *argoHelm) (all []*layer, failure error) {
	matched, taken := map[*layer]bool{}, map[string]bool{}
	for _, name := range options.ValueFiles {
		layers, err := v.layers(ctx, name)
		if all = append(all, layers...); !options.IgnoreMissingValueFiles || !errors.Is(err, os.ErrNotExist) {
			failure = cmp.Or(failure, err)
		}
		for _, l := range layers {
			matched[l] = l.file != "" && isPattern(name)
			taken[l.file] = taken[l.file] || !matched[l]
		}
	}
	return slices.DeleteFunc(all, func(l *layer) bool {
		again := matched[l] && taken[l.file]
		taken[l.file] = true
		return again
	}), failure
}

func isPattern(name string) bool { return strings.ContainsAny(name, "*?[") }

func (v valueFiles) layers(ctx context.Context, name string) (layers []*layer, _ error) {
	t, relative, err := v.place(ctx, name)
	if err != nil {
		return nil, err
	}
	if t == nil {
		_, text, err := v.read(ctx, name)
		values, parseErr := parseValues(name, text)
		return []*layer{{values: values, text: text}}, cmp.Or(err, parseErr)
	}
	names := []string{relative}
	if isPattern(relative) {
		if names, _ = doublestar.Glob(os.DirFS(t.root), relative, doublestar.WithFilesOnly()); len(names) == 0 {
			return nil, missingPath(relative)
		}
	}
	for _, name := range names {
		l, err := v.valuesFile(t, name)
		if err != nil {
			return nil, err
		}
		layers = append(layers, l)
	}
	return layers, nil
}
