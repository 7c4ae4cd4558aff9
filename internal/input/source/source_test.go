package source_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/input/source"
	"github.com/berth/berth/test/controlplane"
)

func deployment(name string) string {
	return `apiVersion: apps/v1
kind: Deployment
metadata:
  name: ` + name + `
spec:
  replicas: 3
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      priorityClassName: high
      containers:
      - name: web
        image: web:1
`
}

type files map[string]string

// enter makes the files in a new working directory.
func enter(t *testing.T, tree files) {
	t.Chdir(t.TempDir())
	for path, text := range tree {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
}

func load(t *testing.T, opts source.Options, paths ...string) *manifest.Set {
	t.Helper()
	set, err := source.Find(t.Context(), paths, opts)
	if err != nil {
		t.Fatal(err)
	}
	return &manifest.Set{Objects: set.Groups[0].Objects, Warnings: set.Warnings}
}

func wantText(t *testing.T, got any, part string) {
	t.Helper()
	if !strings.Contains(filepath.ToSlash(fmt.Sprint(got)), part) {
		t.Errorf("got %v\nwant it to hold %q", got, part)
	}
}

func wantPositions(t *testing.T, o *manifest.Object, want map[string]string) {
	t.Helper()
	for field, position := range want {
		at := o.Locate(field)
		if got := fmt.Sprintf("%s:%d %s", filepath.ToSlash(at.File), at.Line, at.Text); got != position {
			t.Errorf("%s is at %q, want %q", field, got, position)
		}
	}
}

func TestFolder(t *testing.T) {
	enter(t, files{
		"app/b.YML": deployment("b"), "app/a/deep.yaml": deployment("a"), "app/values.yaml": "replicas: 3\n",
		"app/.github/ci.yaml": deployment("hidden"), "app/README.md": "# App", "app/c.yaml.j2": deployment("c"),
	})
	_ = os.Symlink("..", "app/a/loop") // not every system lets a test make links
	set := load(
		t,
		source.Options{Namespace: "shop", Stdin: strings.NewReader(deployment("piped"))},
		"app",
		"app/b.YML",
		"-",
	)
	var got []string
	for _, o := range set.Objects {
		got = append(got, fmt.Sprintf("%s/%s %s %v", o.Namespace, o.Name, filepath.ToSlash(o.Locate("").File), o.Editable))
	}
	if diff := cmp.Diff(
		[]string{"shop/a app/a/deep.yaml true", "shop/b app/b.YML true", "shop/piped <stdin> false"},
		got,
	); diff != "" {
		t.Error(diff)
	}
	wantText(t, set.Warnings, "app/values.yaml: passed over")
	wantText(t, set.Warnings, "app/c.yaml.j2: passed over")
}

func aliasBomb(indent string) string {
	text := indent + "a0: &a0 x\n"
	for i := range 12 {
		text += fmt.Sprintf("%sa%d: &a%[2]d [%s]\n", indent, i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	return text
}

func TestRefusals(t *testing.T) {
	for _, tc := range []struct {
		name, path string
		tree       files
		want       string
	}{
		{"no such file", "gone.yaml", nil, "gone.yaml: "},
		{"a values file by name", "values.yaml", files{"values.yaml": "a: 1"}, "values.yaml:1: not a Kubernetes object"},
		{"a broken manifest in a folder", ".", files{"a.yaml": deployment("a") + " stray: 1\n"}, "a.yaml:17: not valid YAML"},
		{"one object in two files", ".", files{"a.yaml": deployment("a"), "b.yaml": deployment("a") + "  paused: true\n"}, "b.yaml:4: Deployment/default/a is defined twice, first at a.yaml:4"},
		{"a missing base", "k", files{"k/kustomization.yaml": "resources: [gone.yaml]"}, "kustomization.yaml:1: it lists"},
		{"an alias bomb in a base", "k", files{"k/kustomization.yaml": "resources: [a.yaml]", "k/a.yaml": deployment("a") + aliasBomb("")}, "k/a.yaml:22: aliases expand"},
		{"an alias bomb in a patch", "k", files{"k/kustomization.yaml": "patches:\n- patch: |\n" + aliasBomb("    ")}, "k/kustomization.yaml:2: aliases expand"},
		{"an alias in its own anchor", "k", files{"k/kustomization.yaml": "resources: [a.yaml]", "k/a.yaml": deployment("a") + "x: &x [*x]"}, "k/a.yaml:17: the alias *x is inside its own anchor"},
		{"a slip in a base", "k", files{"k/kustomization.yaml": "resources: [a.yaml]", "k/a.yaml": deployment("a") + "      nodeselector:\n        a: b\n"}, "k/a.yaml:17: Deployment a"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			enter(t, tc.tree)
			_, err := source.Find(t.Context(), []string{tc.path}, source.Options{})
			if wantText(t, err, tc.want); len(manifest.Errors(err)) == 0 {
				t.Errorf("%#v holds no *manifest.Error", err)
			}
		})
	}
}

func TestCancelled(t *testing.T) {
	enter(t, files{"a.yaml": deployment("a")})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := source.Find(ctx, []string{"a.yaml"}, source.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestKustomize(t *testing.T) {
	enter(t, files{
		"app/base/kustomization.yaml": "resources: [web.yaml]\n",
		"app/base/web.yaml": strings.NewReplacer("matchLabels: {", "matchLabels: &l {", "labels: {app: web}", "labels: *l").
			Replace(deployment("web")),
		"app/prod/kustomization.yaml": "resources: [../base]\nnamePrefix: prod-\nnamespace: shop\npatches:\n- path: more.yaml\n" +
			"- target: {kind: Deployment}\n  patch: |\n    - op: add\n      path: /spec/strategy\n      value:\n        type: Recreate\n",
		"app/prod/more.yaml": "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  replicas: 5\n",
	})
	// The whole tree gives the same, as the overlay includes the base.
	for _, path := range []string{"app/prod", "app/prod/kustomization.yaml", "app"} {
		set := load(t, source.Options{}, path)
		if len(set.Objects) != 1 || set.Objects[0].Editable ||
			len(set.Objects[0].Value.(*appsv1.Deployment).Annotations) > 0 {
			t.Fatalf("%s gives %+v", path, set.Objects)
		}
		wantText(t, set.Objects[0].Ref, "Deployment/shop/prod-web")
		wantPositions(t, set.Objects[0], map[string]string{
			"spec.template.spec.priorityClassName": "app/base/web.yaml:13 priorityClassName: high",
			"spec.template.spec.tolerations":       "app/base/web.yaml:12 spec:",
			"spec.replicas":                        "app/prod/more.yaml:5 replicas: 5",
			"spec.strategy.type":                   "app/prod/kustomization.yaml:11 type: Recreate",
		})
	}
}

func chart() files {
	template := strings.NewReplacer("replicas: 3", "replicas: {{ .Values.replicas }}", "high", "v{{ .Capabilities.KubeVersion.Minor }}").
		Replace(deployment("web"))
	return files{
		"c/Chart.yaml":  "apiVersion: v2\nname: shop\nversion: 1.0.0\n",
		"c/values.yaml": "replicas: 1\n",
		"c/templates/web.yaml": "{{- /* The web server. */}}\n" + template +
			"      {{- with .Values.tolerations }}\n      tolerations:\n        {{- toYaml . | nindent 8 }}\n      {{- end }}\n",
		"prod.yaml": "replicas: 2\ntolerations: [{key: a, operator: Exists}]\n",
	}
}

func TestChart(t *testing.T) {
	t.Setenv("PATH", filepath.Dir(controlplane.Program(t, "helm")))
	enter(t, chart())
	o := load(t, source.Options{Namespace: "shop", Values: []string{"prod.yaml"}, Set: []string{"replicas=7"}, Minor: 31}, "c").Objects[0]
	wantText(t, fmt.Sprint(o.Ref, o.Editable), "Deployment/shop/web false")
	wantPositions(t, o, map[string]string{
		"spec.replicas":                              "c/templates/web.yaml:7 replicas: 7",
		"spec.template.spec.priorityClassName":       "c/templates/web.yaml:14 priorityClassName: v31",
		"spec.template.spec.tolerations[0].operator": "c/templates/web.yaml:19 operator: Exists",
	})

	_, err := source.Find(t.Context(), []string{"c"}, source.Options{Set: []string{"replicas=-1"}})
	wantText(t, err, "c/templates/web.yaml:7: Deployment web: spec.replicas")
	_, err = source.Find(t.Context(), []string{"c"}, source.Options{Values: []string{"gone.yaml"}})
	wantText(t, err, "gone.yaml: ")
}

func TestChartWithoutHelm(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	enter(t, chart())
	_, err := source.Find(t.Context(), []string{"c"}, source.Options{})
	wantText(t, err, "helm is not on PATH")
}

func TestMissing(t *testing.T) {
	const (
		node  = `{"kind":"NodeList","apiVersion":"v1","items":[{"metadata":{"name":"n"}}]}`
		pod   = `{"kind":"PodList","apiVersion":"v1","items":[{"metadata":{"name":"p"},"spec":{"nodeName":"n"}}]}`
		owned = `{"kind":"Pod","apiVersion":"v1","metadata":{"name":"p","ownerReferences":[{"apiVersion":"apps/v1","kind":"StatefulSet","controller":true}]}}`
		claim = `{"kind":"PersistentVolumeClaim","apiVersion":"v1","metadata":{"name":"c"},"spec":{"volumeName":"v"}}`
	)
	for _, tc := range []struct {
		name string
		dump files
		want string
	}{
		{"cluster-info dump", files{"nodes.json": node, "default/pods.json": pod, "default/p/logs.txt": "started"}, "[]"},
		{"pods but no nodes", files{"a.json": pod}, "no Node, though Pod/default/p runs on one; get them with `kubectl get nodes -o json > nodes.json`"},
		{"claims but no volumes", files{"a.json": node + claim}, "kubectl get persistentvolumes"},
		{"pods but not their owners", files{"a.json": node + owned}, "kubectl get statefulsets -A"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			enter(t, tc.dump)
			set, err := source.Cluster(t.Context(), []string{"."}, source.Options{})
			if err != nil {
				t.Fatal(err)
			}
			wantText(t, inventory.Missing(set.Objects), tc.want)
		})
	}
}

// The published cases and, where they are at hand, real releases must all be read.
func TestNothingValidIsRefused(t *testing.T) {
	paths, _ := filepath.Glob("../../../testdata/cases/*/*.yaml")
	if dir := os.Getenv("BERTH_REAL_MANIFESTS"); dir != "" {
		releases, _ := filepath.Glob(filepath.Join(dir, "*.yaml"))
		paths = append(paths, releases...)
	}
	if len(paths) == 0 {
		t.Fatal("found no files")
	}
	for _, path := range paths {
		if name := filepath.Base(path); name == "case.yaml" || name == "expected.yaml" {
			continue
		}
		for _, o := range load(t, source.Options{}, path).Objects {
			if len(o.Unknown) > 0 {
				t.Errorf("%s: %s has unknown fields %v", path, o, o.Unknown)
			}
		}
	}
}
