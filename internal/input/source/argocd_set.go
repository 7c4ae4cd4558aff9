package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"

	"github.com/berth/berth/internal/input/manifest"
)

// applicationSet is what berth reads of the spec of an ApplicationSet.
type applicationSet struct {
	GoTemplate        bool
	GoTemplateOptions []string
	Generators        []map[string]any
	Template          map[string]any
	TemplatePatch     string

	deployer *deployer
	// files are those from which its git generators took one set of parameters each.
	files []parameterSource
}

// parameters fill a template. Without goTemplate they are flat, and all are strings.
type parameters = map[string]any

func (d *deployer) renderApplicationSet(ctx context.Context) error {
	set := &applicationSet{deployer: d}
	if err := d.decode(set); err != nil {
		return err
	}
	var failures []error
	for _, generator := range set.Generators {
		all, err := set.generate(ctx, generator)
		// A generator's own template wins over the set's.
		pattern := set.Template
		for _, settings := range generator {
			own, _ := valueAt(settings, "template").(map[string]any)
			pattern = merged(pattern, withoutEmpty(own))
		}
		for _, p := range all {
			if failure := set.add(pattern, p); failure != nil {
				err = failure
				break
			}
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

func withoutEmpty(values map[string]any) map[string]any {
	kept := map[string]any{}
	for key, value := range values {
		if inner, isMap := value.(map[string]any); isMap {
			kept[key] = withoutEmpty(inner)
		} else if value != "" && value != nil {
			kept[key] = value
		}
	}
	return kept
}

// add makes one Application.
func (s *applicationSet) add(pattern map[string]any, p parameters) error {
	filled, err := s.fill(pattern, p)
	if err != nil {
		return err
	}
	object, _ := filled.(map[string]any)
	if s.TemplatePatch != "" {
		text, err := s.fillText(s.TemplatePatch, p)
		patch, parseErr := parseFirst("templatePatch", []byte(text))
		if err = cmp.Or(err, parseErr); err != nil {
			return err
		}
		object = merged(object, patch)
	}
	d := s.deployer
	if name := textAt(object, "metadata", "name"); name == "" || strings.Contains(name, "{{") {
		return fmt.Errorf("its template gives an Application the name %q", name)
	}
	object = merged(object, map[string]any{
		"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": map[string]any{"namespace": d.Namespace},
	})
	return d.addMade(object, generatedSource{s, p})
}

// addMade adds an object that the tool makes, and that no file holds.
func (d *deployer) addMade(object map[string]any, source manifest.Source) error {
	set, err := manifest.ReadPart(d.String(), bytes.NewReader(jsonOf(object)), manifest.Options{})
	if err != nil {
		return err
	}
	for _, o := range set.Objects {
		o.Source = source
	}
	d.parts = append(d.parts, &part{Set: set, name: d.String()})
	return nil
}

// generatedSource leads from a generated Application to the template.
type generatedSource struct {
	set        *applicationSet
	parameters parameters
}

func (g generatedSource) Locate(field string) manifest.Position {
	return g.set.deployer.Locate(fieldOf(append([]string{"spec", "template"}, manifest.Steps(field)...)...))
}

// fill fills every string, keys too.
func (s *applicationSet) fill(value any, p parameters) (_ any, err error) {
	switch value := value.(type) {
	case string:
		return s.fillText(value, p)
	case []any:
		items := make([]any, len(value))
		for i := range value {
			if items[i], err = s.fill(value[i], p); err != nil {
				return nil, err
			}
		}
		return items, nil
	case map[string]any:
		fields := map[string]any{}
		for _, key := range sortedKeys(value) {
			name, err := s.fillText(key, p)
			if err == nil {
				fields[name], err = s.fill(value[key], p)
			}
			if err != nil {
				return nil, err
			}
		}
		return fields, nil
	}
	return value, nil
}

var simpleTag = regexp.MustCompile(`\{\{([^{}]*)\}\}`)

func (s *applicationSet) fillText(text string, p parameters) (_ string, err error) {
	if !strings.Contains(text, "{{") {
		return text, nil
	}
	if !s.GoTemplate {
		return simpleTag.ReplaceAllStringFunc(text, func(tag string) string {
			if value, ok := p[strings.TrimSpace(tag[2:len(tag)-2])].(string); ok {
				return value
			}
			return tag
		}), nil
	}
	defer func() {
		if cause := recover(); cause != nil { // an option that the package does not know
			err = fmt.Errorf("goTemplateOptions: %v", cause)
		}
	}()
	parsed, err := template.New("template").Funcs(templateFunctions()).Option(s.GoTemplateOptions...).Parse(text)
	if err != nil {
		return "", err
	}
	var out limitedText
	err = parsed.Execute(&out, p)
	return out.String(), err
}

// limitedText stops a template that would print without end.
type limitedText struct{ strings.Builder }

func (l *limitedText) Write(p []byte) (int, error) {
	const most = 1 << 20
	if l.Len()+len(p) > most {
		return 0, errors.New("a template prints more than 1 MiB, which is the limit")
	}
	return l.Builder.Write(p)
}

// templateFunctions are Argo CD's: Sprig's, less those that read the machine, and a few more.
var templateFunctions = sync.OnceValue(func() template.FuncMap {
	functions := sprig.TxtFuncMap()
	for _, name := range []string{"env", "expandenv", "getHostByName"} {
		delete(functions, name)
	}
	functions["normalize"], functions["slugify"] = normalized, slug
	functions["toYaml"] = func(value any) (string, error) {
		text, err := yaml.Marshal(value)
		return strings.TrimSuffix(string(text), "\n"), err
	}
	functions["fromYaml"] = func(text string) (map[string]any, error) { return parseFirst("fromYaml", []byte(text)) }
	functions["fromYamlArray"] = func(text string) (list []any, err error) {
		err = yaml.Unmarshal([]byte(text), &list)
		return list, err
	}
	return functions
})

var notInName = regexp.MustCompile(`[^-a-z0-9.]`)

func normalized(name string) string {
	const longestName = 253
	name = notInName.ReplaceAllString(strings.ToLower(name), "-")
	return strings.Trim(name[:min(len(name), longestName)], "-.")
}

// slug takes a name, and before it perhaps the most characters and whether to cut only between words.
func slug(args ...any) string {
	most, betweenWords := 50, true
	if len(args) > 1 {
		most = args[0].(int) // the template reports a panic as its error
	}
	if len(args) > 2 {
		betweenWords = args[1].(bool)
	}
	words := strings.FieldsFunc(normalized(args[len(args)-1].(string)), func(c rune) bool { return c == '-' || c == '.' })
	text := strings.Join(words, "-")
	if most <= 0 || len(text) <= most {
		return text
	}
	if at := strings.LastIndex(text[:most+1], "-"); betweenWords && at >= 0 {
		return text[:at]
	}
	return text[:most]
}
