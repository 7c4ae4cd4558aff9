package source

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// sourceIgnore holds the patterns of the files that Flux leaves out of a source. The last that matches decides.
type sourceIgnore struct {
	root string
	// inFiles are Flux's own and those of each .sourceignore; inSource come after them.
	inFiles, inSource []ignorePattern
	hasExceptions     bool
}

type ignorePattern struct {
	// glob leads from the root.
	glob                   string
	exception, onlyFolders bool
}

// ignoredByDefault are those of Flux's own patterns that can match a YAML file, and berth's configuration.
const ignoredByDefault = ".git/ .github/ .circleci/ .travis.yml .gitlab-ci.yml appveyor.yml .drone.yml " +
	"cloudbuild.yaml codeship-services.yml codeship-steps.yml .goreleaser.yml .sops.yaml .flux.yaml .berth.yaml"

// newSourceIgnore has the patterns that hold in a folder. Those below it are added by read.
func newSourceIgnore(r *repository, t *tree, folder string) *sourceIgnore {
	s := &sourceIgnore{root: t.root}
	s.inFiles, s.inSource = s.parse(strings.ReplaceAll(ignoredByDefault, " ", "\n"), "."), s.parse(t.ignore, ".")
	var above []string
	for at := folder; isUnder(at, t.root) && !slices.Contains(above, at); at = filepath.Dir(at) {
		above = append(above, at)
	}
	for _, at := range slices.Backward(above) {
		s.read(r, at)
	}
	return s
}

func (s *sourceIgnore) read(r *repository, folder string) {
	if file := filepath.Join(folder, ".sourceignore"); isRegular(file) {
		text, _ := r.readFile(file) // the build then names a file that should have been left out
		s.inFiles = append(s.inFiles, s.parse(string(text), s.relative(folder))...)
	}
}

func (s *sourceIgnore) relative(file string) string {
	relative, _ := filepath.Rel(s.root, file)
	return filepath.ToSlash(relative)
}

func (s *sourceIgnore) parse(text, folder string) (patterns []ignorePattern) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		glob, exception := strings.CutPrefix(line, "!")
		glob, onlyFolders := strings.CutSuffix(glob, "/")
		if !strings.Contains(glob, "/") {
			glob = "**/" + glob
		}
		patterns = append(patterns, ignorePattern{path.Join(folder, glob), exception, onlyFolders})
		s.hasExceptions = s.hasExceptions || exception
	}
	return patterns
}

func (s *sourceIgnore) matches(file string, isFolder bool) (ignored bool) {
	name := s.relative(file)
	for _, p := range slices.Concat(s.inFiles, s.inSource) {
		if doublestar.MatchUnvalidated(p.glob, name) && (isFolder || !p.onlyFolders) ||
			doublestar.MatchUnvalidated(p.glob+"/*/**", name) {
			ignored = !p.exception
		}
	}
	return ignored
}
