package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/berth/berth/internal/input/git"
)

// repository is one PATH, and what lies around it.
type repository struct {
	*loader
	// folder is the real path of the folder that the user wrote as named.
	folder, named string
	// file is the real path of the file that the user wrote as namedFile, if the PATH is one.
	file, namedFile string
	// position is its place among the PATHs.
	position int
	// top is the git working tree, if there is one.
	top     string
	remotes func() []string

	// lists gives the files and folders that each Kustomize folder names.
	lists map[string][]string
	// beside holds the files that lie in a Kustomize folder.
	beside []string
	survey
}

func newRepository(l *loader, folder string) *repository {
	resolved := realPath(folder)
	r := &repository{loader: l, folder: l.relocate(resolved), named: folder, lists: map[string][]string{}}
	top := git.Top(resolved)
	if top != "" {
		r.top = l.relocate(top)
	}
	r.remotes = sync.OnceValue(func() []string {
		if top == "" {
			return nil
		}
		return git.Remotes(context.Background(), top)
	})
	return r
}

// shown gives a real path as the user would write it.
func (r *repository) shown(path string) string {
	relative, err := filepath.Rel(r.folder, path)
	switch {
	case path == r.file:
		return r.namedFile
	case path == r.folder:
		return filepath.Clean(r.named)
	case err != nil:
		return path
	}
	return filepath.Join(r.named, relative)
}

// shownIn rewrites the real paths in another tool's message.
func (r *repository) shownIn(message string) string {
	base := cmp.Or(r.top, r.folder)
	inside := strings.TrimPrefix(r.shown(base)+string(filepath.Separator), "."+string(filepath.Separator))
	return strings.NewReplacer(base+string(filepath.Separator), inside, base, r.shown(base)).Replace(message)
}

// roots lists the folders that may be the repository's root, the likeliest first.
func (r *repository) roots(wanted string) []string {
	roots := []string{cmp.Or(r.top, r.inferredRoot, r.folder), r.folder}
	limit := cmp.Or(r.top, r.relocate(realPath(".")))
	for above := r.folder; above != filepath.Dir(above); {
		// Without git, a folder above the working folder counts only if the repository names the PATH from there.
		if above = filepath.Dir(above); isUnder(above, limit) || r.top == "" && filepath.Join(above, wanted) == r.folder {
			roots = append(roots, above)
		}
	}
	return roots
}

// treeWith is this repository, rooted where it has a path.
func (r *repository) treeWith(wanted string) *tree {
	roots := r.roots(wanted)
	found := slices.IndexFunc(roots, func(root string) bool { return exists(filepath.Join(root, wanted)) })
	return &tree{root: roots[max(found, 0)]}
}

func (r *repository) has(wanted string) bool {
	return exists(filepath.Join(r.treeWith(wanted).root, wanted))
}

func isTop(wanted string) bool { return path.Clean("/"+wanted) == "/" }

// isOwn reports whether a git URL, in which a path is wanted, means this repository. A fork has the same name.
func (r *repository) isOwn(address, wanted string) bool {
	sameName := func(other string) bool { return repositoryName(other) == repositoryName(address) }
	switch {
	case slices.ContainsFunc(r.ownURLs, sameName), slices.ContainsFunc(r.remotes(), sameName):
		return true
	case len(r.ownURLs) > 0:
		return false
	case isTop(wanted):
		return len(r.remotes()) == 0
	}
	return r.has(wanted) || !filepath.IsLocal(strings.TrimLeft(wanted, "/"))
}

// isHere reports whether the working tree can stand in for a revision. Another branch may hold other folders.
func (r *repository) isHere(address, revision, wanted string) bool {
	return r.isOwn(address, wanted) && (isMainBranch(revision) || r.has(wanted))
}

func isMainBranch(revision string) bool {
	return slices.Contains([]string{"", "HEAD", "main", "master"}, strings.TrimPrefix(revision, "refs/heads/"))
}

func repositoryName(address string) string {
	address = strings.TrimSuffix(strings.TrimRight(strings.ToLower(address), "/"), ".git")
	return address[strings.LastIndexAny(address, `/:\`)+1:]
}

// withoutPassword is a URL as a report may show it.
func withoutPassword(address string) string {
	if parsed, err := url.Parse(address); err == nil && parsed.User != nil {
		parsed.User = nil
		return parsed.String()
	}
	return address
}

// gitTree gives the files of this repository or of another.
func (r *repository) gitTree(ctx context.Context, address, revision, wanted string) (*tree, error) {
	if r.isHere(address, revision, wanted) {
		return r.treeWith(wanted), nil
	}
	return r.otherTree(ctx, address, revision)
}

func (r *repository) otherTree(ctx context.Context, address, revision string) (*tree, error) {
	once, _ := r.checkouts.LoadOrStore(address+" "+revision, sync.OnceValues(func() (string, error) {
		return git.Checkout(ctx, address, revision, r.Fetch == FetchAll)
	}))
	folder, err := once.(func() (string, error))()
	name := strings.TrimSpace(withoutPassword(address) + " " + revision)
	if errors.Is(err, git.ErrNotFetched) && r.Fetch != FetchAll {
		return nil, fmt.Errorf("its files are in another repository, %s; pass --fetch", name)
	} else if err != nil {
		return nil, fmt.Errorf("fetching %s: %w", name, err)
	}
	return &tree{root: realPath(folder), fetched: true}, nil
}

// tree is the files to which the paths of a Flux or Argo CD object lead, and which they may not leave.
type tree struct {
	// root is empty where there is no limit.
	root string
	// fetched is true for another repository.
	fetched bool
	// ignore holds the patterns of the files that a source of Flux leaves out.
	ignore string
	// copies gives the real file behind each path of an artifact, whose root is on no disk; layout has its folders.
	copies map[string]string
	layout filesys.FileSystem
}

func (t *tree) fileSystem() filesys.FileSystem {
	if t.layout != nil {
		return t.layout
	}
	return filesys.MakeFsOnDisk()
}

// real gives the file on disk behind a path.
func (t *tree) real(path string) string { return cmp.Or(t.copies[path], path) }

func (t *tree) within(path string) error {
	if t.root == "" || t.layout != nil || isUnder(realPath(path), t.root) {
		return nil
	}
	relative, _ := filepath.Rel(t.root, path)
	return fmt.Errorf("the path %s leaves the repository", filepath.ToSlash(relative))
}

// find resolves a path that is written relative to the root.
func (t *tree) find(written string) (string, error) {
	at := filepath.Join(t.root, filepath.FromSlash(written))
	switch {
	case !isUnder(at, t.root) || t.within(at) != nil:
		return "", fmt.Errorf("the path %s leaves the repository", written)
	case !t.fileSystem().Exists(at):
		return "", missingPath(written)
	case t.layout != nil:
		return at, nil
	}
	return realPath(at), nil
}

type missingPath string

func (m missingPath) Error() string { return "the path " + string(m) + " is not in the repository" }

func (missingPath) Is(target error) bool { return target == os.ErrNotExist }
