package manifest_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/testing/fixture"
)

func zipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func utf16(text string, order unicode.Endianness) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func webJSON() string {
	text, _ := yaml.YAMLToJSON([]byte(web))
	return string(text)
}

func indented(text string) string {
	var out bytes.Buffer
	_ = json.Indent(&out, []byte(text), "", "\t")
	return out.String()
}

func item(text string) string {
	return "- " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n  ") + "\n"
}

type form struct {
	name, text string
	// line is that of the toleration's key.
	line int
}

func forms() []form {
	crlf := strings.ReplaceAll(web, "\n", "\r\n")
	untyped := strings.Replace(webJSON(), `"apiVersion":"apps/v1","kind":"Deployment",`, "", 1)
	return []form{
		{"CRLF", crlf, 16},
		{"CR", strings.ReplaceAll(web, "\n", "\r"), 16},
		{"a byte-order mark", "\ufeff" + web, 16},
		{"UTF-16 from PowerShell", utf16(crlf, unicode.LittleEndian), 16},
		{"big-endian UTF-16 JSON", utf16(webJSON(), unicode.BigEndian), 1},
		{"no final newline", strings.TrimSpace(web), 16},
		{"gzip", zipped(web), 16},
		{"empty documents", "---\n# nothing\n--- # more\n\n---\n{}\n---\n" + web + "...\n---\nnull\n", 23},
		{"a directive", "%YAML 1.2\n---\n" + web, 18},
		{
			"anchors and merge keys",
			edited("matchLabels: {", "matchLabels: &l {", "labels: {app: web}", "labels: {<<: [*l, {app: other}]}"),
			16,
		},
		{"null maps", web + "      affinity:\n      securityContext: ~\n", 16},
		{"a quantity as a number", edited("500m", "0.5"), 16},
		{"replicas as a float", edited("replicas: 3", "replicas: 3.0"), 16},
		{"flow style", strings.Replace(webJSON(), `"kind":"Deployment"`, "kind: Deployment", 1), 1},
		{"flow style after the marker", "--- " + webJSON(), 1},
		{"JSON with tabs and escapes", indented(strings.Replace(webJSON(), "io/os", `io\/os`, 1)), 37},
		{"JSON between markers", webJSON() + "\n---\n", 1},
		{"JSON, and then much YAML", "{\"kind\":\"List\",\"items\":[]}\n---\n" + web + "#" + strings.Repeat(" ", 1<<20), 18},
		{"JSON Lines", "{\"kind\":\"List\",\"items\":[]}\n" + webJSON() + "\n", 2},
		{"concatenated JSON", `{"kind":"List","items":null}` + webJSON(), 1},
		{"a JSON array", "[\n" + webJSON() + "]", 2},
		{"a List", "apiVersion: v1\nitems:\n" + item(web) + "kind: List\n", 18},
		{"a List in a List", "kind: List\nitems:\n" + item("kind: List\nitems:\n"+item(web)), 20},
		{"a typed list", `{"kind":"DeploymentList","apiVersion":"apps/v1","items":[` + untyped + `]}`, 1},
		{
			"a typed list whose kind comes last",
			`{"apiVersion":"apps/v1","items":[` + untyped + `],"kind":"DeploymentList"}`,
			1,
		},
		{
			"cluster-info dump",
			`{"kind":"NodeList","apiVersion":"v1","items":[]}` + "\n==== START logs for container c of pod a/b ====\n{\"half\n---\nno newline==== END logs for container c of pod a/b ====\n" + webJSON(),
			6,
		},
		{
			"helm install --dry-run",
			"Release \"r\" does not exist. Installing it now.\nNAME: r\nLAST DEPLOYED: Mon\nSTATUS: pending-install\nHOOKS:\nMANIFEST:\n---\n# Source: c/templates/web.yaml\n" + web + "\nNOTES:\n1. Run: {{ this\n---\nor: [that\n",
			24,
		},
		{"a trailing comma in a list", `{"kind":"List","items":[` + webJSON() + "],\n}", 1},
		{"JSON after a comment", "# exported\n" + strings.Replace(webJSON(), "io/os", `io\/os`, 1), 2},
		{"JSON files joined with their marks", `{"kind":"List"}` + "\n\ufeff" + webJSON(), 2},
		{"two dry runs", "LAST DEPLOYED: Mon\nMANIFEST:\n" + web + "LAST DEPLOYED: Tue\nMANIFEST:\n", 18},
		{
			"cluster-info dump in YAML",
			web + "==== START logs for container c ====\n[a\n==== END logs for container c ====\n",
			16,
		},
		{"a chart from a registry", "Pulled: example.com/c:1\nDigest: sha256:00\n---\n" + web, 19},
	}
}

func TestFormsGiveTheSameObject(t *testing.T) {
	want := readOne(t, web)
	for _, tc := range forms() {
		t.Run(tc.name, func(t *testing.T) {
			got := readOne(t, tc.text)
			if diff := cmp.Diff(want.Value, got.Value); diff != "" {
				t.Error(diff)
			}
			at := got.Locate("spec.template.spec.tolerations[0].key")
			if at.Line != tc.line || at.Absent || !strings.Contains(at.Text, "dedicated") {
				t.Errorf("got %+v, want line %d", at, tc.line)
			}
		})
	}
}

func TestScalarsAsKubectlReadsThem(t *testing.T) {
	for _, value := range []string{
		"yes", "Off", "n", "'yes'", "~", "010", "0o10", "0x1F", "0b11", "1_000", "+1", "08", "1e3", "1.50", ".5", "1.", "-x", "1:30", "2025-01-02",
		"1.2.3", "1e", "100m", "!!str 1", `!!int "1"`, "!!binary aGk=", "!Ref x", "{yes: 1, 010: 2}", "{<<: {a: 1}, a: 2}", "{a: 2, <<: {a: 1}}",
	} {
		t.Run(value, func(t *testing.T) {
			text := "apiVersion: example.com/v1\nkind: Thing\nmetadata: {name: x, namespace: default}\nvalue: " + value
			want := &unstructured.Unstructured{}
			if err := yaml.Unmarshal([]byte(text), want); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want, readOne(t, text).Value); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func aliasBomb() string {
	text := "apiVersion: example.com/v1\nkind: Thing\na0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 30; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	return text
}

func TestRefusals(t *testing.T) {
	for _, tc := range []struct{ name, text, line, cause string }{
		{"a tab", edited("  replicas", "\treplicas"), "6", "tab"},
		{"a line out of step", "# one\n---\n" + edited("      containers:", "     containers:"), "20", "indentation"},
		{"a Markdown fence", "```yaml\n" + web + "```\n", "1", "Markdown fence"},
		{"a no-break space", edited("kind: ", "kind:\u00a0"), "2", "no-break space"},
		{"a comment in JSON", "{\n// why\n" + webJSON()[1:], "2", "starts no comment"},
		{"Latin-1", edited("dedicated", "d\xe9di\xe9"), "16", "not UTF-8"},
		{"Latin-1 at the end of a line", "# caf\xe9\n" + web, "1", "not UTF-8"},
		{"a comment before JSON", "// exported\n" + indented(webJSON()), "1", "starts no comment"},
		{"a mistake in YAML after JSON", webJSON() + "\n---\n" + edited("  replicas", "\treplicas"), "8", "tab"},
		{"an unknown alias", edited("dedicated", "*key"), "16", "unknown anchor"},
		{"an alias in its anchor", edited("{cpu: 500m}", "&r {cpu: *r}"), "22", "own anchor"},
		{"JSON cut short", indented(webJSON())[:100], "8", "cut short"},
		{"JSON without a comma", strings.Replace(indented(webJSON()), `"Deployment",`, `"Deployment"`, 1), "4", "not valid JSON"},
		{"a brace too many", webJSON() + "\n}", "2", "not valid JSON"},
		{"a mistake in a large inert object", "apiVersion: v1\nkind: ConfigMap\ndata:\n  a: " + strings.Repeat("a", 5000) + "\n\tb: c\n", "5", "tab"},
		{"text after a flow document", pod("") + "more: text\n", "2", "not valid YAML"},
		{"a template's value", edited("replicas: 3", "replicas: {{ .Values.replicas }}"), "6", "render it first, or pass the chart's folder"},
		{"a template's condition", "{{- if .Values.on }}\n" + web + "{{- end }}\n", "1", "render it first"},
		{"a template's name", edited("  name: web", `  name: "{{ .Release.Name }}"`), "4", "render it first"},
		{"a key twice", web + "      tolerations: []\n", "23", `"tolerations" is given twice, first on line 15`},
		{"a key twice in JSON", strings.Replace(webJSON(), `"replicas":3`, "\"replicas\":3,\n\"replicas\":1", 1), "2", "given twice"},
		{"no marker between objects", web + edited("name: web", "name: api"), "23", "--- missing"},
		{"no marker after a large inert object", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata: {a: " + strings.Repeat("a", 2000) + "}\n" + web, "5", "--- missing"},
		{"an object twice", web + "---\n" + edited("replicas: 3", "replicas: 4"), "27", "defined twice, first at in.yaml:4"},
		{"a misspelt field", edited("tolerations", "tolerances"), "15", `did you mean "tolerations"`},
		{"a letter left out", edited("tolerations", "toleratons"), "15", `did you mean "tolerations"`},
		{"a field in another case", edited("nodeSelector", "nodeselector"), "13", `did you mean "nodeSelector"`},
		{"a misspelt field in a rule", edited("operator", "operater"), "17", `did you mean "operator"`},
		{"a field too far in", web + "        tolerations: [{operator: Exists}]\n", "23", "belongs at spec.template.spec.tolerations"},
		{"a field too far out", web + "  affinity: {nodeAffinity: {}}\n", "23", "belongs at spec.template.spec.affinity"},
		{"a field inside a map", edited("      tolerations:\n      - key: dedicated\n        op", "        tolerations:\n        - key: dedicated\n          op"), "15", "belongs at spec.template.spec.tolerations"},
		{"a level left out", web + "      podAntiAffinity: {a: b}\n", "23", "belongs at spec.template.spec.affinity.podAntiAffinity"},
		{"another kind's word", web + "  updateStrategy: {type: Recreate}\n", "23", `did you mean "strategy"`},
		{"a boolean for text", edited("linux", "yes"), "14", "put it in quotes"},
		{"a bad quantity", edited("500m", "1GB"), "22", "must be a quantity"},
		{"a misspelt kind", edited("Deployment", "Deploymnet"), "2", `did you mean "Deployment"`},
		{"a short kind with a full stop", edited("Deployment", "Job."), "2", `did you mean "Job"`},
		{"a kind in full-width letters", edited("Deployment", "Ｄｅｐｌｏｙｍｅｎｔ"), "2", `did you mean "Deployment"`},
		{"a kind with its group", edited("Deployment", "Deployment.apps"), "2", "no such kind"},
		{"a custom kind with a full stop", "apiVersion: example.com/v1\nkind: Thing.\n", "2", "no such kind"},
		{"a known one", "apiVersion: argoproj.io/v1alpha1\nkind: Rollout。\n", "2", `did you mean "Rollout"`},
		{"a wrong version", edited("apps/v1", "app/v1"), "1", `did you mean "apps/v1"`},
		{"kind in another case", edited("kind", "Kind"), "2", `did you mean "kind"`},
		{"no name", edited("  name: web", "  labels: {}"), "3", "metadata.name is missing"},
		{"a stray document", web + "---\nreplicas: 3\n", "24", "needs apiVersion and kind"},
		{"misspelt items", "apiVersion: v1\nkind: List\nItems:\n" + item(web), "3", `did you mean "items"`},
		{"an alias bomb", aliasBomb(), "7", "aliases expand"},
		{"deep nesting", web + "x: " + strings.Repeat("[", 500) + strings.Repeat("]", 500), "23", "levels deep"},
		{"two billion replicas", edited("replicas: 3", "replicas: 2000000000"), "6", "limit of 150000 pods"},
		{"a huge exponent", edited("500m", "'1e-2000000000'"), "22", "must be a quantity"},
		{"a huge selector", nodeTerm("{matchExpressions: [{key: a, operator: In, values: [" + strings.Repeat("a, ", 10_001) + "]}]}"), "1", "limit of 10000"},
		{"a huge object", web + strings.Repeat("#"+strings.Repeat(" ", 1023)+"\n", 9<<10), "1", "larger than 8 MiB"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			_, err := read(tc.text, manifest.Manifests)
			wantText(t, err, "in.yaml:"+tc.line+": ", tc.cause)
			if len(manifest.Errors(err)) == 0 || errors.Is(err, manifest.ErrNotManifest) {
				t.Errorf("got %#v, want an *Error that no folder passes over", err)
			}
		})
	}
}

func TestUnreadableFiles(t *testing.T) {
	_, err := read(zipped(web)[:60], manifest.Manifests)
	wantText(t, err, "in.yaml: the file is cut short")
	_, err = read(zipped(strings.Repeat("---"+strings.Repeat(" ", 1020)+"\n", 65<<10)), manifest.Manifests)
	wantText(t, err, "larger than 64 MiB")
	small := "---\napiVersion: example.com/v1\nkind: Thing\na: &a " + strings.Repeat(
		"a",
		1000,
	) + "\nb: [" + strings.Repeat(
		"*a, ",
		200,
	) + "]\n"
	_, err = read(strings.Repeat(small, 100), manifest.Manifests)
	wantText(t, err, "aliases add more than 16 MiB")
}

func TestOtherFilesAreNoManifests(t *testing.T) {
	for _, text := range []string{
		"replicaCount: 3\nkind: Deployment\n", "apiVersion: v2\nname: chart\n", "- op: add\n  path: /spec\n", "just text", `{"name": "x", // why` + "\n}", "a: {{ b }}\n",
	} {
		if _, err := read(text, manifest.Manifests); !errors.Is(err, manifest.ErrNotManifest) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestWarnings(t *testing.T) {
	for _, tc := range []struct {
		name, text string
		role       manifest.Role
		warning    string
		unknown    []string
	}{
		{"a newer field in a pod", web + "      gang: {size: 3}\n", manifest.Manifests, "in.yaml:23: Deployment web: spec.template.spec.gang is not a field that berth knows", []string{"spec.template.spec.gang"}},
		{"a newer field elsewhere", web + "  future: 1\n", manifest.Manifests, "spec.future", nil},
		{"a slip beside placement", web + "        comand: [a]\n", manifest.Manifests, `did you mean "command"`, nil},
		{"an empty field out of place", web + "        tolerations: []\n", manifest.Manifests, "belongs at", nil},
		{"a key twice with one value", web + "  replicas: 3\n", manifest.Manifests, "given twice", nil},
		{"an object twice the same", web + "---\n" + web, manifest.Manifests, "defined twice", nil},
		{"no such kind", edited("Deployment", "Workload"), manifest.Manifests, `no such kind in "apps/v1"`, nil},
		{"another tool's kind", "apiVersion: '2019-12-01'\nkind: app,linux\n", manifest.Manifests, "no such kind", nil},
		{"a slip in a cluster file", object("v1", "Node", "spec: {taint: [{key: a}]}"), manifest.Cluster, `did you mean "taints"`, nil},
	} {
		t.Run(tc.name, func(t *testing.T) {
			set := mustRead(t, tc.text, tc.role)
			wantText(t, set.Warnings, tc.warning)
			if diff := cmp.Diff(tc.unknown, set.Objects[0].Unknown); diff != "" || len(set.Objects) != 1 {
				t.Errorf("%d objects; %s", len(set.Objects), diff)
			}
		})
	}
}

func TestLargeLists(t *testing.T) {
	const count, last = 700, 699
	list := podList(count)
	typed := strings.NewReplacer(`"apiVersion":"v1","kind":"Pod",`, "", `"List"`, `"PodList"`).Replace(list)
	want := mustRead(t, fmt.Sprintf(runningPod, last, last/15), manifest.Cluster).Objects[0]
	for _, tc := range []struct{ name, text string }{
		{"JSON", list}, {"indented JSON", indented(list)}, {"typed JSON", typed}, {"YAML", asYAML(t, list)}, {"typed YAML", asYAML(t, typed)},
	} {
		t.Run(tc.name, func(t *testing.T) {
			set := mustRead(t, zipped(tc.text), manifest.Cluster)
			if len(set.Objects) != count {
				t.Fatalf("got %d objects", len(set.Objects))
			}
			if diff := cmp.Diff(want.Value, set.Objects[last].Value); diff != "" {
				t.Error(diff)
			}
			before, _, _ := strings.Cut(tc.text, "node-699")
			line := 1 + strings.Count(before, "\n")
			if at := set.Objects[last].Locate("spec.nodeName"); at.Line != line || !strings.Contains(at.Text, "node-699") {
				t.Errorf("got %+v, want line %d", at, line)
			}
		})
	}
	_, err := read(list[:len(list)-100], manifest.Cluster)
	wantText(t, err, "in.yaml:701: ", "cut short")
	twice := mustRead(
		t,
		strings.Replace(list, `"nodeName":"node-650"`, `"nodeName":"a","nodeName":"b"`, 1),
		manifest.Cluster,
	)
	wantText(t, twice.Warnings, `in.yaml:652: "nodeName" is given twice`)
	fixture.WantFields(t, twice.Objects[650].Value, "spec: {nodeName: b}")
	_, err = read(strings.Replace(list, `"node-650"`, "650", 1), manifest.Cluster)
	wantText(t, err, "in.yaml:652: Pod app43-650: spec.nodeName must be text")
}

// The input comes in chunks, and a line's end or a value may lie across two.
func TestEveryAlignmentGivesTheSameLines(t *testing.T) {
	for _, text := range []string{strings.ReplaceAll(web, "\n", "\r\n"), indented(webJSON())} {
		want := readOne(t, text).Locate("spec.replicas")
		for into := range 24 {
			padding := strings.Repeat(" ", 1<<20-5-into) + "\n---\n"
			if got := readOne(t, padding+text).Locate("spec.replicas"); got.Line != want.Line+2 || got.Text != want.Text {
				t.Fatalf("cut after %d bytes: got %+v, want two lines after %+v", into, got, want)
			}
		}
	}
}

func TestLocate(t *testing.T) {
	o := readOne(t, web)
	for field, want := range map[string]manifest.Position{
		"": {File: "in.yaml", Line: 1, Text: "apiVersion: apps/v1"},
		"spec.template.spec.nodeSelector[kubernetes.io/os]": {File: "in.yaml", Line: 14, Text: "kubernetes.io/os: linux"},
		"spec.template.spec.tolerations[1].key":             {File: "in.yaml", Line: 15, Text: "tolerations:", Absent: true},
		"spec.strategy.rollingUpdate":                       {File: "in.yaml", Line: 5, Text: "spec:", Absent: true},
	} {
		if got := o.Locate(field); got != want {
			t.Errorf("%s: got %+v", field, got)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, tc := range forms() {
		if len(tc.text) < 1<<16 { // a large seed slows every mutation of it
			f.Add(tc.text)
		}
	}
	for _, tc := range validity {
		f.Add(tc.text)
	}
	for _, tc := range translations {
		f.Add(tc.text)
	}
	f.Add(aliasBomb())
	f.Add(podList(2))
	f.Fuzz(func(t *testing.T, text string) {
		if err := manifest.CheckAliases("in.yaml", []byte(text)); err != nil && !strings.Contains(text, "*") {
			t.Fatalf("there is no alias: %v", err)
		}
		for _, role := range []manifest.Role{manifest.Manifests, manifest.Cluster} {
			set, err := read(text, role)
			if err != nil {
				if all := manifest.Errors(err); len(all) == 0 || all[0].File != "in.yaml" || all[0].Cause == "" {
					t.Fatalf("the error does not say where and why: %#v", err)
				}
				continue
			}
			for _, o := range set.Objects {
				if at := o.Locate("spec.template.spec.containers[0]"); at.Line < 1 {
					t.Fatalf("%s is at %+v", o, at)
				}
				if _, err := o.Patched(nil); err != nil && role == manifest.Manifests {
					t.Fatalf("%s does not take an empty patch: %v", o, err)
				}
			}
		}
	})
}
