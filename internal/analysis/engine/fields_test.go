package engine_test

import (
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
)

// decision sorts the fields of one API type. See testdata/fields.yaml.
type decision struct {
	Modelled, Whole, NoBearing string
	Unmodelled                 map[string]struct{ Cluster, From, Apply []string }
}

func decisions(t *testing.T) map[string]decision {
	t.Helper()
	text, err := os.ReadFile("testdata/fields.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var byType map[string]decision
	if err := yaml.UnmarshalStrict(text, &byType); err != nil {
		t.Fatal(err)
	}
	return byType
}

// A field that a new k8s.io/api brings fails this test until someone decides what it means.
func TestEveryFieldOfTheAPIHasBeenDecidedOn(t *testing.T) {
	t.Parallel()
	byType, walked := decisions(t), map[string]bool{}
	var walk func(reflect.Type)
	walk = func(typ reflect.Type) {
		for typ.Kind() == reflect.Pointer || typ.Kind() == reflect.Slice {
			typ = typ.Elem()
		}
		if typ.Kind() != reflect.Struct || !strings.HasPrefix(typ.PkgPath(), "k8s.io/api/") || walked[typ.Name()] {
			return
		}
		walked[typ.Name()] = true
		d := byType[typ.Name()]
		listed := strings.Fields(d.Modelled + " " + d.Whole + " " + d.NoBearing)
		for name := range d.Unmodelled {
			listed = append(listed, name)
		}
		for field := range typ.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if name == "" || name == "spec" || slices.Contains(strings.Fields(d.Modelled), name) {
				walk(field.Type)
			}
			if i := slices.Index(listed, name); i >= 0 {
				listed = slices.Delete(listed, i, i+1)
			} else if name != "" && name != "metadata" && name != "spec" {
				t.Errorf("%s.%s is not in testdata/fields.yaml", typ.Name(), name)
			}
		}
		if len(listed) > 0 {
			t.Errorf("%s lists %v twice, or has no such fields", typ.Name(), listed)
		}
	}
	walk(reflect.TypeFor[corev1.Node]())
	for _, kind := range kinds.Workloads() {
		if kind.BuiltIn() {
			walk(reflect.TypeOf(kind.Empty()))
		}
	}
	for name := range byType {
		if !walked[name] {
			t.Errorf("no modelled field has the type %s", name)
		}
	}
}

func TestEveryUnmodelledFieldIsReported(t *testing.T) {
	t.Parallel()
	for typ, d := range decisions(t) {
		for field, example := range d.Unmodelled {
			model := load(parse(t, manifest.Cluster, slices.Concat(nodes(4, "a1"), example.Cluster)...))
			r := check(t, model, engine.Request{
				Apply: parse(t, manifest.Manifests, example.Apply...), From: parse(t, manifest.Manifests, example.From...),
				Scenarios: []engine.Selection{selection("deploy")},
			})
			if listed := r.Results[0].Unmodelled; !strings.Contains(strings.Join(listed, "\n"), field) {
				t.Errorf("%s.%s: the report lists %q", typ, field, listed)
			}
		}
	}
}
