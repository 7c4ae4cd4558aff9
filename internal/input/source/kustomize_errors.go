package source

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/berth/berth/internal/input/manifest"
)

const kustomizeFailed = "kustomize failed: "

var unknownField = regexp.MustCompile(`unknown field "([^"]*)"`)

// explain finds the file and line of Kustomize's error. It stops at the first, so that is in the last file read.
func (b *build) explain(err error) error {
	message := innermost(err.Error())
	if len(b.files) == 0 {
		return errors.New(kustomizeFailed + message)
	}
	last := b.files[len(b.files)-1]
	name := b.repo.shown(last.real)
	invalid := strings.Contains(message, "invalid Kustomization") && isKustomization(filepath.Base(last.path))
	if !invalid && !strings.Contains(message, filepath.Base(last.path)) {
		return errors.New(kustomizeFailed + message)
	}
	switch field, malformed := unknownField.FindStringSubmatch(message), syntaxError(name, last.text); {
	case malformed != nil:
		return malformed
	case invalid && field != nil:
		return &manifest.Error{File: name, Line: lineWith(last.text, field[1]), Cause: kustomizeFailed + field[0]}
	case invalid:
		return &manifest.Error{File: name, Cause: kustomizeFailed + message}
	case strings.Contains(message, "missing Resource metadata"):
		const cause = "it is listed as a resource, and holds something that is no Kubernetes object"
		return &manifest.Error{File: name, Cause: kustomizeFailed + cause}
	}
	return errors.New(kustomizeFailed + message)
}

// innermost drops the account of how Kustomize came to the folder at fault.
func innermost(message string) string {
	const step = "recursed accumulation of path "
	if at := strings.LastIndex(message, step); at >= 0 {
		return "in " + message[at+len(step):]
	}
	return message
}

func syntaxError(name string, text []byte) error {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		if err := decoder.Decode(new(yaml.Node)); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return notYAML(name, err)
		}
	}
}

// missingResource names the line of a kustomization that lists what is not there.
func (b *build) missingResource(path string, text []byte, k *types.Kustomization) error {
	for _, listed := range slices.Concat(k.Resources, k.Components) {
		at := filepath.Join(filepath.Dir(path), listed)
		if isRemote(listed) || filepath.IsAbs(listed) || b.Virtual[at] != nil || b.Exists(at) {
			continue
		}
		missing := &manifest.Error{
			File: b.repo.shown(b.tree.real(path)), Line: lineWith(text, listed),
			Cause: "it lists " + listed + ", which is not there",
		}
		return cmp.Or(b.tree.within(at), error(missing))
	}
	return nil
}

// lineWith is the number of the first line that has a key or a value outside a comment, or 0.
func lineWith(text []byte, word string) int {
	has := regexp.MustCompile(`^([^#]*[\s{\[,"'])?` + regexp.QuoteMeta(word) + `($|[\s:,\]"'])`).MatchString
	return 1 + slices.IndexFunc(strings.Split(string(text), "\n"), has)
}
