package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"sigs.k8s.io/yaml"

	"github.com/berth/berth/internal/input/helm"
	"github.com/berth/berth/internal/input/manifest"
)

// layer is one place in which the user gives a chart values. Later layers win.
type layer struct {
	values map[string]any
	// Helm gets either text, as a values file, or flag.
	text []byte
	flag string
	// isDefault is true for the chart's own values, which Helm reads by itself.
	isDefault bool

	// The values are written in a file, which the user knows as shown and berth may edit if file is set,
	file, shown string
	// or in a field of an object: as a map, as YAML in a string, or as the value of their one key.
	object          *manifest.Object
	field           []string
	isString, isOne bool
}

// parseFirst reads the first document, as Argo CD does with what is not for Helm.
func parseFirst(name string, text []byte) (values map[string]any, _ error) {
	if isEncrypted(string(text)) {
		return nil, fmt.Errorf("the values in %s are encrypted; check a decrypted copy of the repository", name)
	}
	if err := manifest.CheckAliases(name, text); err != nil {
		return nil, err
	}
	if err := yaml.Unmarshal(text, &values); err != nil {
		if lineInMessage.MatchString(err.Error()) {
			return nil, notYAML(name, err)
		}
		return nil, &manifest.Error{File: name, Cause: "not a map of values: " + err.Error()}
	}
	return values, nil
}

// parseValues lays each document over those before it, as Helm does.
func parseValues(name string, text []byte) (map[string]any, error) {
	values, err := parseFirst(name, text)
	if err == nil && documentStart.Match(bytes.TrimPrefix(text, []byte("---"))) {
		for _, d := range documents(name, text) {
			values = merged(values, d.mapping())
		}
	}
	return values, err
}

func notYAML(name string, err error) error {
	line, cause := 0, strings.TrimPrefix(err.Error(), "yaml: ")
	if found := lineInMessage.FindStringSubmatch(err.Error()); found != nil {
		line, _ = strconv.Atoi(found[1])
		cause = found[2]
	}
	return &manifest.Error{File: name, Line: line, Cause: "not valid YAML: " + cause}
}

var lineInMessage = regexp.MustCompile(`yaml: line (\d+): (.*)`)

func (r *repository) fileLayer(file, shown string) (*layer, error) {
	text, err := r.readFile(file)
	if err != nil {
		return nil, fileError(shown, err)
	}
	values, err := parseValues(shown, text)
	return &layer{values: values, text: text, file: file, shown: shown}, err
}

// givenValues reads a file of --values. One that is a pipe is read once, however many charts get it.
func (r *repository) givenValues(ctx context.Context, name string) (*layer, error) {
	if name != "-" && (isRegular(name) || !exists(name)) {
		file := r.relocate(realPath(name))
		if !exists(file) && exists(name) {
			return &layer{}, nil // it is newer than the commit
		}
		return r.fileLayer(file, name)
	}
	once, _ := r.pipes.LoadOrStore("--values="+name, sync.OnceValues(func() (*layer, error) {
		if name == "-" {
			name = stdinName
		}
		text, err := r.bytesOf(ctx, name)
		values, parseErr := parseValues(name, text)
		return &layer{values: values, text: text}, errors.Join(err, parseErr)
	}))
	return once.(func() (*layer, error))()
}

// mapLayer is the values in a field of an object, which need not be written yet.
func mapLayer(o *manifest.Object, values map[string]any, field ...string) *layer {
	return &layer{values: values, text: jsonOf(values), object: o, field: field}
}

// stringLayer is the values in a string of an object.
func stringLayer(o *manifest.Object, text string, field ...string) (*layer, error) {
	values, err := parseValues(strings.Join(field, ".")+" of "+strings.Replace(o.String(), "/", " ", 1), []byte(text))
	l := &layer{values: values, text: []byte(text), object: o, field: field, isString: true}
	// Kustomize may have made the string of a file.
	if traced, ok := o.Source.(tracedSource); ok {
		if overlay, ok := traced.tracer.(*overlayTracer); ok {
			for _, file := range overlay.files {
				if string(file.text) == text {
					l.object, l.file, l.shown = nil, file.real, overlay.repo.shown(file.real)
				}
			}
		}
	}
	return l, err
}

// flagLayer is one KEY=VALUE of --set or the like. A key that indexes a list is left to Helm alone.
func flagLayer(flag, assignment string) *layer {
	l := &layer{flag: flag + "=" + assignment}
	if key, value, _ := strings.Cut(assignment, "="); !strings.Contains(key, "[") {
		l.values = nested(splitKey(key), typed(value, flag != "--set"))
	}
	return l
}

// typed reads a value as --set does.
func typed(value string, asString bool) any {
	number, err := strconv.ParseInt(value, 10, 64)
	switch lower := strings.ToLower(value); {
	case asString:
	case lower == "true" || lower == "false":
		return lower == "true"
	case lower == "null":
		return nil
	case err == nil && (value == "0" || value[0] != '0'):
		return float64(number)
	}
	return value
}

var (
	keyStep        = regexp.MustCompile(`(?:\\.|[^.\\])+`)
	assignmentText = regexp.MustCompile(`(?:\\.|=\{[^}]*\}|[^,\\])+`)
)

func splitKey(key string) (steps []string) {
	for _, step := range keyStep.FindAllString(key, -1) {
		steps = append(steps, strings.ReplaceAll(step, `\.`, "."))
	}
	return steps
}

// keyName writes a key as --set takes it.
func keyName(key []string) string {
	steps := slices.Clone(key)
	for i := range steps {
		steps[i] = strings.ReplaceAll(steps[i], ".", `\.`)
	}
	return strings.Join(steps, ".")
}

func splitAssignments(set string) []string { return assignmentText.FindAllString(set, -1) }

func nested(key []string, value any) map[string]any {
	for _, step := range slices.Backward(key) {
		value = map[string]any{step: value}
	}
	top, _ := value.(map[string]any)
	return top
}

// merged lays values over others as Helm does: maps are merged, and all else is replaced.
func merged(below, above map[string]any) map[string]any {
	all := map[string]any{}
	maps.Copy(all, below)
	for key, value := range above {
		under, wasMap := all[key].(map[string]any)
		if over, isMap := value.(map[string]any); wasMap && isMap {
			value = merged(under, over)
		}
		all[key] = value
	}
	return all
}

func mergeLayers(layers []*layer) (values map[string]any) {
	for _, l := range layers {
		values = merged(values, l.values)
	}
	return values
}

func (r *release) userValues() map[string]any { return mergeLayers(r.layers) }

// defaults are the chart's own values, with those of its unpacked subcharts.
func (r *release) defaults() (values map[string]any) {
	chart := r.base.Chart
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(chart.Files))) {
		if steps := strings.Split(name, "/"); len(steps) == 3 && steps[0] == "charts" && steps[2] == helm.ValuesFile {
			inner, _ := parseValues(name, chart.Files[name]) // Helm has taken it
			values = merged(values, map[string]any{steps[1]: inner})
		}
	}
	own, _ := parseValues(helm.ValuesFile, chart.Files[helm.ValuesFile])
	return merged(values, own)
}

func (l *layer) has(key []string) bool {
	_, found := lookUp(l.values, key...)
	return found
}

// locate finds a key that the layer has. The position is zero where it is in no file.
func (l *layer) locate(key []string) manifest.Position {
	switch written := documents(l.shown, l.text); {
	case l.object != nil && l.isOne:
		return l.object.Locate(fieldOf(l.field...))
	case l.object != nil && !l.isString:
		return l.object.Locate(fieldOf(slices.Concat(l.field, key)...))
	case len(written) == 0 || l.object == nil && l.shown == "":
		return manifest.Position{}
	case l.object == nil:
		return written[0].locate(key...)
	default:
		at, inner := l.object.Locate(fieldOf(l.field...)), written[0].locate(key...)
		if opensBlock(at.Text) {
			at.Line += inner.Line
		}
		at.Text, at.Absent = inner.Text, false
		return at
	}
}
