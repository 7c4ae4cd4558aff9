package source

import (
	"bytes"
	"encoding/json"
	"os"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/berth/berth/internal/input/manifest"
)

// document is YAML that need not be a whole object: a patch, a base, a kustomization or values.
type document struct {
	// file is as the user would write it.
	file  string
	root  *yaml.Node
	lines []string
}

// documents reads as far as the text is YAML. What is wrong with it is for its own tool to say.
func documents(file string, text []byte) (all []*document) {
	if manifest.CheckAliases(file, text) != nil {
		return nil
	}
	lines := strings.Split(string(text), "\n")
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var top yaml.Node
		if decoder.Decode(&top) != nil {
			return all
		}
		if len(top.Content) == 1 && top.Content[0].Kind != yaml.ScalarNode {
			all = append(all, &document{file, top.Content[0], lines})
		}
	}
}

// follow goes along a path as far as it is written, and gives the line of the last key.
func (d *document) follow(steps []string) (at *yaml.Node, line int, whole bool) {
	at, line = d.root, d.root.Line
	for _, step := range steps {
		if at.Kind == yaml.AliasNode {
			at = at.Alias
		}
		var next *yaml.Node
		for i := 0; at.Kind == yaml.MappingNode && i+1 < len(at.Content); i += 2 {
			if at.Content[i].Value == step {
				next, line = at.Content[i+1], at.Content[i].Line
			}
		}
		if i, err := strconv.Atoi(step); err == nil && at.Kind == yaml.SequenceNode && i >= 0 && i < len(at.Content) {
			next, line = at.Content[i], at.Content[i].Line
		}
		if next == nil {
			return at, line, false
		}
		at = next
	}
	return at, line, true
}

func (d *document) locate(steps ...string) manifest.Position {
	_, line, whole := d.follow(steps)
	at := manifest.Position{File: d.file, Line: line, Absent: !whole}
	if line >= 1 && line <= len(d.lines) {
		at.Text = strings.TrimSpace(d.lines[line-1])
	}
	return at
}

func (d *document) text(steps ...string) string {
	if at, _, whole := d.follow(steps); whole && at.Kind == yaml.AliasNode {
		return at.Alias.Value
	} else if whole {
		return at.Value
	}
	return ""
}

func (d *document) ref() manifest.Ref {
	return manifest.Ref{Kind: d.text("kind"), Namespace: d.text("metadata", "namespace"), Name: d.text("metadata", "name")}
}

// mapping is the document as JSON would have it, or nil.
func (d *document) mapping() (plain map[string]any) {
	if text, err := yaml.Marshal(d.root); err == nil {
		_ = kubeyaml.Unmarshal(text, &plain) // a list has no keys
	}
	return plain
}

// fieldOf is a field with these steps.
func fieldOf(steps ...string) string { return "[" + strings.Join(steps, "][") + "]" }

// lookUp finds a path in what was decoded from JSON.
func lookUp(value any, steps ...string) (any, bool) {
	for _, step := range steps {
		found := false
		switch holder := value.(type) {
		case map[string]any:
			value, found = holder[step]
		case []any:
			if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(holder) {
				value, found = holder[i], true
			}
		}
		if !found {
			return nil, false
		}
	}
	return value, true
}

func valueAt(value any, steps ...string) any {
	found, _ := lookUp(value, steps...)
	return found
}

func textAt(value any, steps ...string) string {
	text, _ := valueAt(value, steps...).(string)
	return text
}

// jsonOf has the keys in order, so that equal values give equal text.
func jsonOf(value any) []byte {
	text, _ := json.Marshal(value) // it came from JSON
	return text
}

// writtenOf is an object as it was written or rendered.
func writtenOf(o *manifest.Object) (plain map[string]any) {
	if text, err := o.Written(); err == nil {
		_ = json.Unmarshal(text, &plain)
	}
	return plain
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
