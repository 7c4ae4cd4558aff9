package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/berth/berth/internal/input/manifest"
)

const (
	fluxSourceGroup = "source.toolkit.fluxcd.io"
	// bootstrapName is what Flux calls the repository that it was installed from, and its folder there.
	bootstrapName = "flux-system"
)

// fluxSource finds a source among what the unit deploys or, if they agree, among all that are written.
func (d *deployer) fluxSource(ref manifest.Ref) map[string]any {
	if known := d.lookUp(ref); known != nil {
		if source, ok := known.Value.(*unstructured.Unstructured); ok {
			return source.Object
		}
	}
	var found map[string]any
	for _, source := range d.repo.sources {
		if source.GetKind() != ref.Kind || source.GetName() != ref.Name ||
			cmp.Or(source.GetNamespace(), ref.Namespace) != ref.Namespace {
			continue
		}
		if found != nil && string(jsonOf(found["spec"])) != string(jsonOf(source.Object["spec"])) {
			return nil
		}
		found = source.Object
	}
	return found
}

func missingSource(ref manifest.Ref) error {
	return fmt.Errorf("its source, %s %s/%s, is not in the repository; name a file that holds it as another PATH",
		ref.Kind, ref.Namespace, ref.Name)
}

func sourceFlag(ref manifest.Ref) string {
	return "pass --source " + ref.Name + "=DIR with a folder that holds its files"
}

// fluxTree gives the files of a source in which a path is wanted.
func (d *deployer) fluxTree(ctx context.Context, ref manifest.Ref, wanted string) (t *tree, _ error) {
	source := d.fluxSource(ref)
	defer func() {
		if t != nil {
			t.ignore = textAt(source, "spec", "ignore")
		}
	}()
	leaves := !filepath.IsLocal(cmp.Or(strings.TrimLeft(wanted, "/"), "."))
	switch {
	case ref.Name == "":
		return nil, errors.New("it has no sourceRef")
	case d.repo.Sources[ref.Name] != "":
		return &tree{root: d.repo.relocate(realPath(d.repo.Sources[ref.Name]))}, nil
	case ref.Kind == "ExternalArtifact" && source != nil:
		return d.artifactTree(ctx, source, ref)
	case ref.Name == bootstrapName, source == nil && ref.Kind == "GitRepository" && (d.repo.has(wanted) || leaves):
		return d.repo.treeWith(wanted), nil
	case source == nil:
		return nil, fmt.Errorf("%w, or %s", missingSource(ref), sourceFlag(ref))
	case ref.Kind != "GitRepository":
		return nil, fmt.Errorf("its files are in %s %s/%s, which berth does not fetch; %s",
			ref.Kind, ref.Namespace, ref.Name, sourceFlag(ref))
	}
	address, at := textAt(source, "spec", "url"), valueAt(source, "spec", "ref")
	pinned := cmp.Or(textAt(at, "commit"), textAt(at, "name"), textAt(at, "semver"), textAt(at, "tag"))
	revision := cmp.Or(pinned, textAt(at, "branch"), "master")
	switch {
	case d.repo.isHere(address, revision, wanted):
		d.warnOfRevision("spec.sourceRef", revision)
		return d.repo.treeWith(wanted), nil
	case pinned != "" && pinned == textAt(at, "semver"):
		return nil, fmt.Errorf(
			"its files are in %s at a range of tags, which berth does not resolve; %s",
			withoutPassword(address), sourceFlag(ref),
		)
	}
	return d.repo.otherTree(ctx, address, revision)
}

// warnOfRevision says that the working tree stands in for a revision that may differ from it.
func (d *deployer) warnOfRevision(field, revision string) {
	if !isMainBranch(revision) {
		d.warn(field, "it deploys this repository at "+revision+"; the files are checked as they are now")
	}
}

// artifactGenerator is the spec of the object that copies parts of sources into artifacts.
type artifactGenerator struct {
	Sources []struct {
		Alias string
		fluxReference
	}
	Artifacts []struct {
		Name string
		Copy []struct {
			From, To, Strategy string
			Exclude            []string
		}
	}
}

// artifactsOf names the sources that an object makes.
func artifactsOf(o *manifest.Object) (refs []manifest.Ref) {
	var spec artifactGenerator
	if generator, ok := o.Value.(*unstructured.Unstructured); ok && o.Kind == "ArtifactGenerator" {
		_ = decodeJSON(generator.Object["spec"], &spec) // what refers to it then lacks its source
	}
	for _, artifact := range spec.Artifacts {
		refs = append(refs, manifest.Ref{Kind: "ExternalArtifact", Namespace: o.Namespace, Name: artifact.Name})
	}
	return refs
}

// virtualRoot is the root of files that are on no disk.
const virtualRoot = string(filepath.Separator) + "artifact"

// artifactTree lays out an artifact as Flux's source-watcher copies it.
func (d *deployer) artifactTree(ctx context.Context, generator map[string]any, ref manifest.Ref) (*tree, error) {
	var spec artifactGenerator
	if err := decodeJSON(generator["spec"], &spec); err != nil || len(spec.Artifacts) == 0 {
		return nil, cmp.Or(err, fmt.Errorf("no ArtifactGenerator of the repository makes the artifact %s", ref.Name))
	}
	sources := map[string]manifest.Ref{}
	for _, source := range spec.Sources {
		sources["@"+source.Alias] = manifest.Ref{
			Kind:      source.Kind,
			Namespace: cmp.Or(source.Namespace, ref.Namespace),
			Name:      source.Name,
		}
	}
	t := &tree{root: virtualRoot, copies: map[string]string{}, layout: filesys.MakeFsInMemory()}
	for _, artifact := range spec.Artifacts {
		for _, c := range artifact.Copy {
			if artifact.Name != ref.Name {
				continue
			}
			alias, pattern, _ := strings.Cut(c.From, "/")
			if c.Strategy != "" && c.Strategy != "Overwrite" || sources[alias].Kind == "ExternalArtifact" {
				return nil, fmt.Errorf(
					"berth cannot make the artifact %s, as it only copies files; check its folders by themselves",
					ref.Name,
				)
			}
			base, _ := doublestar.SplitPattern(pattern)
			from, err := d.fluxTree(ctx, sources[alias], base)
			if err == nil {
				err = t.copy(from, path.Clean(pattern), strings.TrimPrefix(c.To, "@artifact"), c.Exclude)
			}
			if err != nil {
				return nil, fmt.Errorf("the artifact %s: %w", ref.Name, err)
			}
		}
	}
	return t, nil
}

func (t *tree) copy(from *tree, pattern, to string, exclude []string) error {
	base, _ := doublestar.SplitPattern(pattern)
	if _, err := from.find(base); err != nil {
		return err
	}
	// strip is what a file's path loses on the way.
	strip, isGlob := "", strings.ContainsAny(pattern, "*?[]")
	single := !isGlob && isRegular(filepath.Join(from.root, pattern))
	if prefix, whole := strings.CutSuffix(pattern, "/**"); whole {
		strip = prefix + "/"
	} else if !isGlob {
		strip = path.Dir(pattern) + "/"
	}
	if !single {
		pattern = strings.TrimSuffix(pattern, "/**") + "/**"
	}
	return doublestar.GlobWalk(os.DirFS(from.root), pattern, func(name string, _ fs.DirEntry) error {
		if strings.HasPrefix(name, ".git/") || slices.ContainsFunc(exclude, func(unwanted string) bool {
			return doublestar.MatchUnvalidated("**/"+unwanted, name) || doublestar.MatchUnvalidated("**/"+unwanted+"/**", name)
		}) {
			return nil
		}
		at := filepath.Join(t.root, to, strings.TrimPrefix(name, strip))
		if named := filepath.Join(t.root, to); single && !strings.HasSuffix(to, "/") && !t.layout.IsDir(named) {
			at = named
		}
		t.copies[at] = filepath.Join(from.root, name)
		return cmp.Or(from.within(t.copies[at]), t.layout.MkdirAll(filepath.Dir(at)), t.layout.WriteFile(at, nil))
	}, doublestar.WithFilesOnly(), doublestar.WithNoFollow())
}
