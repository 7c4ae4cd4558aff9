package source

import (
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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/berth/berth/internal/input/manifest"
)

// generator is one item of an ApplicationSet's generators.
type generator struct {
	List *struct {
		Elements     []map[string]any
		ElementsYaml string
	}
	Git           *gitGenerator
	Clusters      *clusterGenerator
	Matrix, Merge *struct {
		Generators []map[string]any
		MergeKeys  []string
	}
	Selector *metav1.LabelSelector
}

type gitGenerator struct {
	RepoURL, Revision, PathParamPrefix string
	Directories, Files                 []struct {
		Path    string
		Exclude bool
	}
	Values map[string]string
}

// generate may return parameters beside an error, where some are missing.
func (s *applicationSet) generate(ctx context.Context, written map[string]any) (all []parameters, err error) {
	var g generator
	if err := decodeJSON(written, &g); err != nil {
		return nil, err
	}
	switch {
	case g.List != nil:
		var more []map[string]any
		if err = manifest.CheckAliases("elementsYaml", []byte(g.List.ElementsYaml)); err == nil {
			err = yaml.Unmarshal([]byte(g.List.ElementsYaml), &more)
		}
		for _, element := range append(g.List.Elements, more...) {
			all = append(all, s.shaped(element))
		}
	case g.Git != nil:
		all, err = s.fromGit(ctx, g.Git)
	case g.Clusters != nil:
		all, err = s.fromClusters(g.Clusters)
	case g.Matrix != nil:
		all, err = s.product(ctx, g.Matrix.Generators)
	case g.Merge != nil:
		all, err = s.merge(ctx, g.Merge.Generators, g.Merge.MergeKeys)
	default:
		kind := slices.DeleteFunc(sortedKeys(written), func(key string) bool { return key == "selector" })
		return nil, fmt.Errorf("its %s generator asks a service that berth does not; "+
			"pipe the output of `argocd appset generate -o yaml` to `berth check -`", strings.Join(kind, " "))
	}
	if g.Selector == nil {
		return all, err
	}
	all, badSelector := selected(all, g.Selector)
	return all, cmp.Or(badSelector, err)
}

// selected is not Kubernetes' own selector, which would refuse a value such as a URL.
func selected(all []parameters, selector *metav1.LabelSelector) ([]parameters, error) {
	rules := slices.Clone(selector.MatchExpressions)
	for key, value := range selector.MatchLabels {
		rules = append(rules, metav1.LabelSelectorRequirement{Key: key, Operator: "In", Values: []string{value}})
	}
	for _, rule := range rules {
		wanted := rule.Operator == "In" || rule.Operator == "Exists"
		byValue := rule.Operator == "In" || rule.Operator == "NotIn"
		if !wanted && !byValue && rule.Operator != "DoesNotExist" {
			return nil, fmt.Errorf("%q is no operator of a selector", rule.Operator)
		}
		all = slices.DeleteFunc(all, func(p parameters) bool {
			value, found := flattened("", p)[rule.Key]
			return wanted != (found && (!byValue || slices.Contains(rule.Values, value)))
		})
	}
	return all, nil
}

func sortedKeys[Value any](values map[string]Value) []string { return slices.Sorted(maps.Keys(values)) }

func flattened(prefix string, value any) map[string]string {
	flat := map[string]string{}
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			maps.Copy(flat, flattened(prefix+"."+key, inner))
		}
	case []any:
		for i, inner := range value {
			maps.Copy(flat, flattened(prefix+"."+index(i), inner))
		}
	default:
		flat[strings.TrimPrefix(prefix, ".")] = fmt.Sprint(value)
	}
	return flat
}

// shaped gives parameters in the form that the set's templates take.
func (s *applicationSet) shaped(nested map[string]any) parameters {
	if s.GoTemplate {
		return merged(nil, nested)
	}
	p := parameters{}
	for key, value := range flattened("", nested) {
		p[key] = value
	}
	return p
}

func (s *applicationSet) withValues(p parameters, values map[string]string) (parameters, error) {
	filled := map[string]any{}
	for _, key := range sortedKeys(values) {
		var err error
		if filled[key], err = s.fillText(values[key], p); err != nil {
			return nil, err
		}
	}
	if len(filled) == 0 {
		return p, nil
	}
	return merged(p, s.shaped(map[string]any{"values": filled})), nil
}

func (s *applicationSet) product(ctx context.Context, generators []map[string]any) (all []parameters, _ error) {
	if len(generators) != 2 {
		return nil, errors.New("a matrix takes two generators")
	}
	firsts, failure := s.generate(ctx, generators[0])
	for _, first := range firsts {
		second, err := s.fill(withoutValues(generators[1]), first)
		if err != nil {
			return nil, err
		}
		seconds, err := s.generate(ctx, merged(s.withKnownValues(generators[1], first), second.(map[string]any)))
		failure = cmp.Or(failure, err)
		for _, p := range seconds {
			if all = append(all, merged(p, first)); len(all) > maxDeployers {
				return nil, fmt.Errorf("its matrix gives more than %d Applications, which is the limit", maxDeployers)
			}
		}
	}
	return all, failure
}

// withKnownValues fills those of a generator's values that need no parameters but these. Its own fill the rest.
func (s *applicationSet) withKnownValues(written map[string]any, p parameters) map[string]any {
	strict := applicationSet{GoTemplate: s.GoTemplate, GoTemplateOptions: []string{"missingkey=error"}}
	for _, kind := range sortedKeys(written) {
		values, _ := valueAt(written, kind, "values").(map[string]any)
		for key, value := range values {
			if filled, err := strict.fill(value, p); err == nil {
				written = merged(written, nested([]string{kind, "values", key}, filled))
			}
		}
	}
	return written
}

func withoutValues(written map[string]any) map[string]any {
	kept := map[string]any{}
	for kind, settings := range written {
		if fields, isMap := settings.(map[string]any); isMap {
			fields = maps.Clone(fields)
			delete(fields, "values")
			delete(fields, "template")
			kept[kind] = fields
		}
	}
	return kept
}

func (s *applicationSet) merge(
	ctx context.Context,
	generators []map[string]any,
	keys []string,
) (all []parameters, failure error) {
	identity := func(p parameters) (id string) {
		flat := flattened("", p)
		for _, key := range keys {
			id += flat[key] + "\n"
		}
		return id
	}
	for i, written := range generators {
		more, err := s.generate(ctx, written)
		if failure = cmp.Or(failure, err); i == 0 {
			all = more
			continue
		}
		for _, p := range more {
			if at := slices.IndexFunc(all, func(base parameters) bool { return identity(base) == identity(p) }); at >= 0 {
				all[at] = merged(all[at], p)
			}
		}
	}
	return all, failure
}

func (s *applicationSet) fromGit(ctx context.Context, g *gitGenerator) (all []parameters, _ error) {
	patterns, byFolder := slices.Concat(g.Directories, g.Files), len(g.Directories) > 0
	if len(patterns) == 0 {
		return nil, errors.New("its git generator has neither directories nor files")
	}
	base, _ := doublestar.SplitPattern(patterns[0].Path)
	t, err := s.deployer.repo.gitTree(ctx, g.RepoURL, g.Revision, base)
	if err != nil {
		return nil, err
	}
	err = fs.WalkDir(os.DirFS(t.root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if entry.IsDir() && (entry.Name() == ".git" || byFolder && strings.HasPrefix(entry.Name(), ".")) {
			return fs.SkipDir
		}
		included, excluded := false, false
		for _, pattern := range patterns {
			// Files are matched as by `git ls-files`, where * also takes a slash.
			matches, _ := path.Match(pattern.Path, name)
			matches = matches ||
				!byFolder && (globMatches(pattern.Path, name) || doublestar.MatchUnvalidated(pattern.Path, name))
			included, excluded = included || matches && !pattern.Exclude, excluded || matches && pattern.Exclude
		}
		if !included || excluded || entry.IsDir() != byFolder {
			return nil
		}
		contents := []map[string]any{nil}
		if !byFolder {
			if contents, err = s.parameterFile(t, name); err != nil {
				return err
			}
		}
		for _, content := range contents {
			p, err := s.withValues(merged(s.shaped(content), s.pathParameters(name, byFolder, g.PathParamPrefix)), g.Values)
			if all = append(all, p); err != nil {
				return err
			}
		}
		return nil
	})
	if len(all) == 0 && err == nil {
		s.deployer.warn("spec.generators", "its git generator matches nothing in the repository")
	}
	return all, err
}

// parameterFile holds one set of parameters, or a list of them.
func (s *applicationSet) parameterFile(t *tree, name string) (list []map[string]any, _ error) {
	file, repo := filepath.Join(t.root, name), s.deployer.repo
	if err := t.within(file); err != nil {
		return nil, err
	}
	s.deployer.reach.read(file)
	text, err := repo.readFile(file)
	if err = cmp.Or(err, manifest.CheckAliases(repo.shown(file), text)); err != nil {
		return nil, fileError(repo.shown(file), err)
	}
	if yaml.Unmarshal(text, &list) == nil && list != nil {
		return list, nil
	}
	one, err := parseFirst(repo.shown(file), text)
	s.files = append(s.files, parameterSource{file: file, values: one})
	return []map[string]any{one}, err
}

func (s *applicationSet) pathParameters(name string, isFolder bool, prefix string) parameters {
	about := map[string]any{}
	if !isFolder {
		about["filename"], about["filenameNormalized"], name = path.Base(name), normalized(path.Base(name)), path.Dir(name)
	}
	about["basename"], about["basenameNormalized"] = path.Base(name), normalized(path.Base(name))
	key, segments := strings.TrimPrefix(prefix+".path", "."), strings.Split(name, "/")
	if s.GoTemplate {
		about["path"], about["segments"] = name, segments
		return nested(slices.DeleteFunc([]string{prefix, "path"}, func(step string) bool { return step == "" }), about)
	}
	p := s.shaped(map[string]any{key: about})
	p[key] = name
	for i, segment := range segments {
		p[key+"["+index(i)+"]"] = segment
	}
	return p
}
