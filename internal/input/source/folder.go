package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/internal/input/helm"
	"github.com/berth/berth/internal/input/manifest"
)

type seedKind int

const (
	plainSeed seedKind = iota
	kustomizeSeed
	chartSeed
	// foreignSeed is for a tool that berth does not run.
	foreignSeed
)

// seed is something that can be rendered with no other knowledge: the plain
// files of one folder, a Kustomize root, or a chart.
type seed struct {
	repo *repository
	kind seedKind
	// path is its folder, or the file that the user named.
	path string
	// files are its plain files, or the one that makes the folder what it is.
	files []string
	// named is true for what is itself a PATH.
	named bool
	// unlisted is true for plain files below a Kustomize folder, which may be patches that are out of use.
	unlisted bool
	// tool names what renders a foreign seed.
	tool string
}

func (s *seed) isNamedFile() bool { return s.named && s.kind == plainSeed }

// seeds searches the paths, in order.
func (l *loader) seeds(ctx context.Context, paths []string) (all []*seed, warnings []manifest.Warning, _ error) {
	visited := map[string]bool{}
	for _, path := range slices.Concat(l.Exclude, l.ChartDirs) {
		holds := func(named string) bool { return isUnder(realPath(named), realPath(path)) }
		if !slices.ContainsFunc(paths, holds) {
			visited[l.relocate(realPath(path))] = true
		}
	}
	for i, path := range paths {
		w := &walk{ctx: ctx, visited: visited}
		if err := w.start(l, path); err != nil {
			return nil, nil, err
		} else if w.repo != nil {
			w.repo.position = i
		}
		all, warnings = append(all, w.seeds...), append(warnings, w.warnings...)
	}
	return all, warnings, ctx.Err()
}

// inReadingOrder compares files by the order of their PATHs, and then by name, folder by folder.
func inReadingOrder(aIn, bIn *repository, a, b string) int {
	steps := func(path string) []string { return strings.Split(path, string(filepath.Separator)) }
	return cmp.Or(aIn.position-bIn.position, slices.Compare(steps(a), steps(b)))
}

// walk is the search of one PATH.
type walk struct {
	ctx  context.Context
	repo *repository
	// visited holds real paths, so that nothing is read twice and links cannot loop.
	visited  map[string]bool
	seeds    []*seed
	warnings []manifest.Warning
	// marker is the kustomization or the Chart.yaml that the user named.
	marker string
}

func (w *walk) start(l *loader, path string) error {
	if path == "-" {
		w.repo = newRepository(l, ".")
		w.add(&seed{path: stdinName, files: []string{stdinName}, named: true})
		return nil
	}
	info, err := os.Stat(path)
	if err == nil && (info.IsDir() || info.Mode().IsRegular()) {
		if !exists(l.relocate(realPath(path))) {
			return nil // it is newer than the commit
		}
	}
	switch name := filepath.Base(path); {
	case err != nil && strings.Contains(path, "://"):
		return &manifest.Error{File: path, Cause: "berth reads no URLs; download the file, or pipe it in as -"}
	case err != nil:
		return fileError(path, err)
	case name == helm.ChartFile || isKustomization(name):
		path, w.marker = filepath.Dir(path), name
	case !info.IsDir():
		w.repo = newRepository(l, filepath.Dir(path))
		file := filepath.Join(w.repo.folder, name)
		w.repo.file, w.repo.namedFile = file, path
		s := &seed{path: file, files: []string{file}, named: true}
		if strings.HasSuffix(name, ".tgz") {
			s.kind = chartSeed
		}
		if w.firstVisit(file) {
			w.add(s)
		}
		return nil
	}
	w.repo = newRepository(l, path)
	if err := w.folder(w.repo.folder, inPlainFolder); err != nil {
		return err
	}
	w.keepKustomizeRoots()
	return nil
}

func (w *walk) add(s *seed) {
	s.repo = w.repo
	w.seeds = append(w.seeds, s)
}

func (w *walk) warn(path, message string) {
	w.warnings = append(w.warnings, manifest.Warning{File: w.repo.shown(path), Message: message})
}

func (w *walk) firstVisit(path string) bool {
	path = realPath(path)
	first := !w.visited[path]
	w.visited[path] = true
	return first
}

// surroundings say what the plain files of a folder are.
type surroundings int

const (
	inPlainFolder surroundings = iota
	belowKustomization
	inChart
)

func (w *walk) folder(dir string, around surroundings) error {
	if !w.firstVisit(dir) || w.ctx.Err() != nil {
		return w.ctx.Err()
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return fileError(w.repo.shown(dir), err)
	}
	own := w.seedOf(dir, entries, around)
	w.add(own)
	switch own.kind {
	case foreignSeed:
		return nil
	case chartSeed:
		around = inChart
	case kustomizeSeed:
		around = belowKustomization
	}
	var folders []string
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		partOfChart := own.kind == chartSeed && slices.Contains([]string{"charts", "templates", "crds"}, name)
		if strings.HasPrefix(name, ".") || partOfChart {
			continue
		}
		switch info, err := os.Stat(path); {
		case err != nil && isDataFile(name) && around == inPlainFolder:
			return fileError(w.repo.shown(path), err)
		case err != nil: // a broken link to something else
		case info.IsDir():
			folders = append(folders, path)
		case !info.Mode().IsRegular() || around == inChart:
		case w.toolOf(name) != "":
			w.addForeign(dir, path)
		case own.kind == kustomizeSeed:
			if isDataFile(name) && !isKustomization(name) {
				w.repo.beside = append(w.repo.beside, path)
			}
		case isDataFile(name):
			if w.firstVisit(path) {
				own.files = append(own.files, path)
			}
		case isDataFile(strings.TrimSuffix(name, filepath.Ext(name))) && around == inPlainFolder:
			w.warn(path, "passed over for its extension; name the file to have it read")
		}
	}
	for _, folder := range folders {
		if err := w.folder(folder, around); err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) seedOf(dir string, entries []os.DirEntry, around surroundings) *seed {
	named := dir == w.repo.folder
	for _, entry := range entries {
		marker := []string{filepath.Join(dir, entry.Name())}
		switch {
		case named && w.marker != "" && entry.Name() != w.marker:
		case entry.Name() == helm.ChartFile:
			return &seed{kind: chartSeed, path: dir, files: marker, named: named}
		case isKustomization(entry.Name()):
			return &seed{kind: kustomizeSeed, path: dir, files: marker, named: named}
		}
	}
	name := filepath.Base(dir)
	if (name == "helmfile" || name == "helmfile.d") && !named && w.toolOf("helmfile.yaml") != "" {
		return &seed{kind: foreignSeed, path: dir, files: []string{dir}, tool: "Helmfile"}
	}
	return &seed{path: dir, unlisted: around != inPlainFolder}
}

// foreignTools gives the patterns of the files that only another tool can render.
var foreignTools = []struct{ pattern, tool string }{
	{"helmfile*.y*ml", "Helmfile"}, {"helmfile*.gotmpl", "Helmfile"}, {"*.jsonnet", "jsonnet"},
	{"fleet.y*ml", "Fleet"}, {"kcl.mod", "KCL"}, {"timoni.cue", "Timoni"}, {"cdk8s.yaml", "cdk8s"},
}

func (w *walk) toolOf(name string) string {
	for _, foreign := range foreignTools {
		if matches, _ := filepath.Match(foreign.pattern, name); matches && w.repo.role == manifest.Manifests {
			return foreign.tool
		}
	}
	return ""
}

// addForeign gathers the files of one tool that lie in a folder or below it.
func (w *walk) addForeign(dir, file string) {
	tool := w.toolOf(filepath.Base(file))
	for _, s := range w.seeds {
		if s.tool == tool && isUnder(dir, s.path) {
			s.files = append(s.files, file)
			return
		}
	}
	w.add(&seed{kind: foreignSeed, path: dir, files: []string{file}, tool: tool})
}

func isDataFile(name string) bool {
	extension := filepath.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))
	return slices.Contains([]string{".yaml", ".yml", ".json", ".jsonl", ".ndjson"}, extension)
}

// fileSource is the Source of an object in a plain file that a tool deploys.
type fileSource struct {
	manifest.Source
	path    string
	release Release
}

func (f fileSource) Release() Release { return f.release }

// readPlain reads one file of manifests.
func (r *repository) readPlain(ctx context.Context, path string, opts manifest.Options) (*part, error) {
	if piped, ok := r.pipes.Load(r.shown(path)); ok {
		return piped.(*part), nil
	}
	name, in, regular := r.shown(path), r.Stdin, false
	switch text, edited := r.edited[path]; {
	case path == stdinName && in == nil:
		return nil, &manifest.Error{File: stdinName, Cause: "there is no standard input to read"}
	case edited:
		in, regular = bytes.NewReader(text), true
	case path != stdinName:
		f, err := os.Open(path)
		if err != nil {
			return nil, fileError(name, err)
		}
		defer f.Close()
		info, err := f.Stat()
		if err != nil {
			return nil, fileError(name, err)
		}
		in, regular = f, info.Mode().IsRegular()
	}
	opts.Role, opts.Editable = r.role, opts.Editable && regular
	p := &part{name: name, file: path, text: func() []byte { text, _ := r.readFile(path); return text }}
	if !regular && r.role == manifest.Manifests {
		// Its ConfigMaps may be needed later.
		var kept bytes.Buffer
		in, p.text = io.TeeReader(in, &kept), kept.Bytes
	}
	var err error
	if p.Set, err = manifest.ReadPart(name, interruptible{ctx, in}, opts); ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		return nil, err
	}
	if !regular {
		r.pipes.Store(name, p)
	}
	return p, nil
}

// renderPlain reads the files of a seed. One that is broken does not stop the others.
func (u *unit) renderPlain(ctx context.Context, s *seed) {
	for _, file := range s.files {
		p, err := s.repo.readPlain(ctx, file, manifest.Options{Namespace: s.repo.Namespace, Editable: true})
		if err != nil && len(s.repo.Vars) > 0 {
			p, err = s.repo.readWithVars(file, err)
		}
		switch name := s.repo.shown(file); {
		case err == nil:
			u.parts = append(u.parts, p)
		case !s.named && (errors.Is(err, manifest.ErrNotManifest) || s.unlisted && ctx.Err() == nil):
			message := "passed over: " + manifest.Errors(err)[0].Cause
			u.passedOver = append(u.passedOver, manifest.Warning{File: name, Message: message})
		default:
			u.failures = append(u.failures, failure{file: name, err: withVariableHint(err), inputs: []string{file}})
		}
	}
}
