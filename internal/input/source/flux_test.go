package source_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/input/source"
)

func TestFluxKustomizations(t *testing.T) {
	const fromSecret = "postBuild: {substituteFrom: [{kind: Secret, name: vars}]}"
	secret := object("v1", "Secret", "name: vars, namespace: flux-system",
		"data: {PLAIN: NQ==}\nstringData: {HIDDEN: 'ENC[AES256_GCM,data:x,type:str]'}")
	fromArtifact := files{
		"c/a.yaml": object("source.toolkit.fluxcd.io/v1", "OCIRepository", "name: fleet, namespace: flux-system", "") +
			strings.Replace(flux("web", "./web", "targetNamespace: shop"),
				"GitRepository, name: flux-system", "OCIRepository, name: fleet", 1),
		"pushed/web/web.yaml": workload("web", "2"),
	}
	play(t, []situation{
		{
			name: "the patches of a beta version", groups: []string{"c: default/a=4 default/b=5"},
			tree: files{"web/web.yaml": workload("a", "2") + workload("b", "2"), "c/web.yaml": flux("web", "./web",
				"patchesStrategicMerge: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {replicas: 4}}]",
				"patchesJson6902: [{target: {name: b}, patch: [{op: replace, path: /spec/replicas, value: 5}]}]")},
		},
		{name: "an artifact", tree: fromArtifact, paths: []string{"c"}, leftOut: []string{"--source fleet=DIR"}},
		{
			name: "an artifact whose files are given", tree: fromArtifact, groups: []string{"c: shop/web=2"},
			opts: source.Options{Sources: map[string]string{"fleet": "pushed"}},
		},
		{
			name: "the bootstrap folder leads to the cluster's, which patches its own objects",
			tree: files{
				"c/prod/flux-system/kustomization.yaml": "resources: [sync.yaml]",
				"c/prod/flux-system/sync.yaml": flux("flux-system", "./c/prod",
					"patches: [{target: {name: web}, patch: '- {op: add, path: /spec/targetNamespace, value: shop}'}]"),
				"c/prod/web.yaml": flux("web", "./web"), "web/web.yaml": workload("web", "2"),
			},
			groups: []string{"c/prod: shop/web=2"},
		},
		{
			name:  "a cluster's folder may be the PATH",
			tree:  files{"c/prod/web.yaml": flux("web", "./web"), "web/web.yaml": workload("web", "2")},
			paths: []string{"c/prod"}, groups: []string{"c/prod: default/web=2"},
		},
		{
			name: "with no bootstrap object the folders below a cluster's still go with it",
			tree: files{
				"c/prod/web.yaml": flux(
					"web",
					"./web",
				),
				"c/prod/more/keep.yaml": budget("keep"),
				"web/web.yaml":          workload("web", "2"),
			},
			groups: []string{"c/prod: default/web=2 keep"},
		},
		{
			name: "variables wait for the Kustomization that deploys them",
			tree: files{
				"c/all.yaml": flux(
					"web",
					"./web",
					"postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}",
				) + flux(
					"vars",
					"./vars",
				),
				"vars/vars.yaml": configMap("vars", "  COUNT: '4'\n  PAD: "+strings.Repeat("x", 4000)),
				"web/web.yaml":   workload("web", "${COUNT:=1}"),
			},
			groups: []string{"c: default/web=4"},
		},
		{
			name: "an encrypted variable counts only where it bears on placement",
			tree: files{
				"c/all.yaml":   flux("web", "./web", fromSecret) + secret,
				"web/web.yaml": workload("a", "${PLAIN}") + "        args: ['${HIDDEN}']\n" + workload("b", "${HIDDEN:=2}"),
			},
			groups: []string{
				"c: default/a=5",
			},
			leftOut: []string{"Deployment b: the repository has no readable value for ${HIDDEN}; pass --var"},
		},
		{
			name: "--var fills what is open, and changes nothing else",
			tree: files{
				"c/all.yaml": flux(
					"web",
					"./web",
					fromSecret,
				) + secret,
				"web/web.yaml": workload("a", "${PLAIN}") + workload("b", "${HIDDEN}"),
			},
			opts:   source.Options{Vars: map[string]string{"PLAIN": "9", "HIDDEN": "7"}},
			groups: []string{"c: default/a=5 default/b=7"},
		},
		{
			name: "an artifact has only what is copied",
			tree: files{
				"c/all.yaml": strings.Replace(
					flux("web", "./prod"),
					"GitRepository, name: flux-system",
					"ExternalArtifact, name: apps",
					1,
				) +
					object(
						"source.extensions.fluxcd.io/v1beta1",
						"ArtifactGenerator",
						"name: g, namespace: flux-system",
						`spec:
  sources: [{alias: git, kind: GitRepository, name: flux-system}]
  artifacts: [{name: apps, copy: [{from: "@git/a/**", to: "@artifact/base/"}, {from: "@git/b/prod", to: "@artifact/"}]}]`,
					),
				"a/kustomization.yaml":      "resources: [web.yaml]",
				"a/web.yaml":                workload("web", "2"),
				"b/prod/kustomization.yaml": "resources: [../base]\nnamespace: shop",
			},
			groups: []string{"c: shop/web=2"},
		},
		{
			name: "another repository is not this one, though the path is here",
			tree: files{
				"c/all.yaml": strings.Replace(flux("web", "./web"), "name: flux-system}", "name: other}", 1) +
					object(
						"source.toolkit.fluxcd.io/v1",
						"GitRepository",
						"name: flux-system, namespace: flux-system",
						"spec: {url: "+ownURL+"}",
					) +
					object("source.toolkit.fluxcd.io/v1", "GitRepository", "name: other, namespace: flux-system",
						"spec: {url: 'https://me:secret@git.example.invalid/other.git'}"),
				"web/web.yaml": workload("web", "2"),
			},
			groups: []string{
				"web: default/web=2",
			},
			leftOut: []string{"another repository, https://git.example.invalid/other.git master; pass --fetch"},
		},
		{
			name: "paths may not leave the repository",
			tree: files{
				"repo/c/all.yaml": flux(
					"a",
					"../outside",
				) + flux(
					"b",
					"./b",
				) + flux(
					"c",
					"./gone",
				),
				"outside/web.yaml":          workload("web", "2"),
				"repo/b/kustomization.yaml": "resources: [../../outside/web.yaml]",
			},
			paths: []string{
				"repo",
			},
			leftOut: []string{"../outside leaves the repository", "web.yaml leaves the repository", "./gone is not in"},
		},
		{
			name:   "a cycle is named, and what it deploys is checked",
			tree:   files{"a/b.yaml": flux("b", "./b"), "b/a.yaml": flux("a", "./a") + workload("web", "2")},
			groups: []string{"a: default/web=2"}, leftOut: []string{"in a cycle"},
		},
		{
			name:    "a cycle that renames has an end",
			tree:    files{"a/all.yaml": flux("'a${MORE:=}'", "./a", "postBuild: {substitute: {MORE: 'x${MORE:=}'}}")},
			leftOut: []string{"is there a cycle?"},
		},
		{
			name: "a cycle of dependsOn is never applied",
			tree: files{
				"c/all.yaml": flux(
					"a",
					"./a",
					"dependsOn: [{name: b}]",
				) + flux(
					"b",
					"./a",
					"dependsOn: [{name: a}]",
				),
				"a/web.yaml": workload("web", "1"),
			},
			groups: []string{"c: default/web=1"}, leftOut: []string{"a -> b -> a", "b -> a -> b"},
		},
		{
			name: "a kubeConfig leads to another cluster",
			tree: files{
				"c/all.yaml": flux(
					"a",
					"./a",
				) + flux(
					"b",
					"./a",
					"kubeConfig: {secretRef: {name: edge}}",
				),
				"a/web.yaml": workload("web", "1"),
			},
			groups: []string{"c: default/web=1", "c#edge: default/web=1"},
		},
		{
			name: "optional variables that come from further down",
			tree: files{
				"c/all.yaml": flux("web", "./web", "postBuild: {substituteFrom: [{kind: ConfigMap, name: v, optional: true}]}") +
					flux("infra", "./infra", fromSecret),
				"infra/vars.yaml": flux("vars", "./vars"), "vars/v.yaml": configMap("v", "  COUNT: '4'"),
				"web/web.yaml": workload("web", "${COUNT:=1}"),
			},
			groups: []string{"c: default/web=4"},
		},
		{
			name: "with no variables at all not even a default is filled in",
			tree: files{
				"c/all.yaml": flux("a", "./a", "postBuild: {}") + flux("b", "./b", "postBuild: {substituteStrategy: Always}"),
				"a/web.yaml": workload("a", "${COUNT:=2}"), "b/web.yaml": workload("b", "${COUNT:=2}"),
			},
			groups: []string{"c: default/b=2"}, leftOut: []string{"${COUNT:=2}"},
		},
		{
			name:    "a kind in the wrong case is not taken to deploy nothing",
			tree:    files{"c/all.yaml": strings.Replace(flux("a", "./a"), "Kustomization", "kustomization", 1)},
			leftOut: []string{"(c/all.yaml:4): its kind must be written Kustomization"},
		},
		{
			name:    "a mistyped field is named as it is written",
			tree:    files{"c/all.yaml": flux("a", "./a", "patches: [{target: {name: 3}}]"), "a/keep.yaml": ""},
			leftOut: []string{"its field patches.target.name cannot be a number"},
		},
		{
			name: "a source's own patterns, and those of a folder, keep files from the build",
			tree: files{
				"c/all.yaml": flux("a", "./a/b") + object("source.toolkit.fluxcd.io/v1", "GitRepository",
					"name: flux-system, namespace: flux-system", "spec: {url: "+ownURL+", ignore: docs/}"),
				"a/.sourceignore": "/b/one.yaml", "a/b/c/.sourceignore": "two.yaml", "a/b/two.yaml": workload("web", "1"),
				"a/b/docs/site.yaml": "a: b", "a/b/one.yaml": "a: b", "a/b/c/d/two.yaml": "a: b",
			},
			groups: []string{"c: default/web=1"},
		},
		{
			name: ".sourceignore keeps a file from the build",
			tree: files{
				".sourceignore": "/*\n!/a/\nnotes.yaml\n",
				"c/all.yaml":    flux("a", "./a"),
				"a/web.yaml":    workload("web", "1"),
				"a/notes.yaml":  "a: b",
			},
			groups: []string{"c: default/web=1"},
		},
	})
}

func TestHelmReleases(t *testing.T) {
	useHelm(t)
	play(t, []situation{
		{
			name: "targetPath wins over the inline values",
			tree: withChart(files{"c/all.yaml": configMap("v", "  count: '6'") + helmRelease(
				"a",
				"values: {web: {count: 2}}",
				"valuesFrom: [{kind: ConfigMap, name: v, valuesKey: count, targetPath: web.count}, {kind: Secret, name: gone, optional: true}]",
			)}),
			groups: []string{": flux-system/a=6"},
		},
		{
			name: "values that are not in the repository are not guessed",
			tree: withChart(files{"c/all.yaml": helmRelease("a", "valuesFrom: [{kind: Secret, name: gone}]")}),
			leftOut: []string{
				"HelmRelease flux-system/a (c/all.yaml:4): it takes values from values.yaml of Secret flux-system/gone",
			},
		},
		{
			name: "a misspelt kind is named",
			tree: files{
				"c/all.yaml": strings.Replace(helmRelease("a"), "HelmRelease", "HelmRelase", 1) + workload("web", "1"),
			},
			groups:  []string{": default/web=1"},
			leftOut: []string{"its kind must be written HelmRelease"},
		},
		{
			name: "a named file supplies them",
			tree: withChart(files{
				"c/all.yaml": helmRelease(
					"a",
					"valuesFrom: [{kind: ConfigMap, name: v}]",
				),
				".v.yaml": configMap("v", "  values.yaml: 'web: {count: 4}'"),
			}),
			paths: []string{".", ".v.yaml"}, groups: []string{": flux-system/a=4"},
		},
		{
			name: "an open variable that the chart would turn into a number",
			tree: withChart(files{
				"c/all.yaml": flux(
					"a",
					"./a",
					"postBuild: {substitute: {A: b}}",
				),
				"a/a.yaml": helmRelease("a", "values: {replicas: '${COUNT}'}"),
			}),
			leftOut: []string{"--var COUNT="},
		},
		{
			name: "a long name is cut as Flux cuts it",
			tree: withChart(
				files{"c/all.yaml": helmRelease("with-a-nice-object-name", "targetNamespace: a-very-lengthy-target-namespace")},
			),
			// The hash is that of the example in Flux's documentation.
			groups: []string{": a-very-lengthy-target-namespace/a-very-lengthy-target-namespace-with-a-n-97af5d7f41f3=1"},
		},
		{
			name: "a file:// dependency is found, and is no unit",
			tree: withChart(files{
				"top/Chart.yaml":  "apiVersion: v2\nname: top\nversion: 1.0.0\ndependencies: [{name: shop, version: 1.x, repository: 'file://../chart'}]",
				"top/values.yaml": "shop: {web: {count: 5}}",
			}),
			groups: []string{"top: default/release-name=5"},
		},
		{
			name: "a kustomization's helmCharts",
			tree: withChart(files{
				"k/kustomization.yaml": "helmCharts: [{name: chart, releaseName: a, valuesInline: {web: {count: 8}}}]\nhelmGlobals: {chartHome: ..}",
			}),
			groups: []string{"k: default/a=8"},
		},
		{
			name: "they see the namespace of the nearest kustomization that has one",
			tree: withChart(files{
				"chart/templates/web.yaml": workload("in-{{ .Release.Namespace }}", "1"),
				"k/kustomization.yaml":     "helmCharts: [{name: chart}]\nhelmGlobals: {chartHome: ..}",
				"prod/kustomization.yaml":  "resources: [../k]\nnamespace: shop",
			}),
			groups: []string{"prod: shop/in-shop=1"},
		},
		{
			name: "their inline values may yield to the chart's, and they may state the version",
			tree: withChart(files{
				"chart/templates/web.yaml": workload("v{{ .Capabilities.KubeVersion.Minor }}", "{{ .Values.web.count }}"),
				"k/kustomization.yaml": "helmGlobals: {chartHome: ..}\n" +
					"helmCharts: [{name: chart, kubeVersion: v1.30.2, valuesMerge: merge, valuesInline: {web: {count: 8}}}]",
			}),
			groups: []string{"k: default/v30=1"},
		},
		{
			name: "commonMetadata leaves an empty value, which takes a default away",
			tree: withChart(files{
				"chart/templates/web.yaml": workload("a", "{{ if .Values.web }}1{{ else }}7{{ end }}"),
				"c/all.yaml":               flux("a", "./a", "commonMetadata: {labels: {team: red}}"),
				"a/a.yaml":                 helmRelease("a", "values:", "  web:"),
			}),
			groups: []string{"c: flux-system/a=7"},
		},
		{
			name: "a key of commonMetadata may look like a number",
			tree: files{
				"c/all.yaml": flux("a", "./a", `commonMetadata: {labels: {"2024": a}, annotations: {"true": b}}`),
				"a/a.yaml":   workload("a", "2"),
			},
			groups: []string{"c: default/a=2"},
		},
		{
			name:   "a kustomization beside a chart is named",
			tree:   withChart(files{"chart/kustomization.yaml": "resources: [k.yaml]", "chart/k.yaml": workload("k", "2")}),
			groups: []string{"chart: default/release-name=1"}, warning: "the folder is a chart too",
		},
		{
			name:  "and is built when it is the PATH",
			tree:  withChart(files{"chart/kustomization.yaml": "resources: [k.yaml]", "chart/k.yaml": workload("k", "2")}),
			paths: []string{"chart/kustomization.yaml"}, groups: []string{": default/k=2"},
		},
	})
}

func TestAFailedBuildNamesItsFileAndLine(t *testing.T) {
	build := func(kustomization, web string) files {
		return files{"c/a.yaml": flux("a", "./a"), "a/kustomization.yaml": kustomization, "a/web.yaml": web}
	}
	const lists = "resources:\n- web.yaml\n"
	web := workload("web", "2")
	play(t, []situation{
		{
			name: "a field that Kustomize does not know", tree: build(lists+"replica: []", web),
			leftOut: []string{`a/kustomization.yaml:3: kustomize failed: unknown field "replica"`},
		},
		{
			name: "a kustomization that is no YAML", tree: build(lists+"a: b: c", web),
			leftOut: []string{"a/kustomization.yaml:3: not valid YAML"},
		},
		{
			name: "a resource that is not there", tree: build(lists+"- gone.yaml", web),
			leftOut: []string{"a/kustomization.yaml:3: it lists gone.yaml, which is not there"},
		},
		{
			name: "a resource that is no YAML", tree: build(lists, configMap("v", "  a: b")+"---\na: b: c"),
			leftOut: []string{"a/web.yaml:8: not valid YAML"},
		},
		{
			name: "a resource that is no object", tree: build(lists, "a: b"),
			leftOut: []string{"a/web.yaml: kustomize failed: it is listed as a resource"},
		},
	})
}

func TestAHelmReleaseSaysWhichHooksAreDisabled(t *testing.T) {
	useHelm(t)
	for _, action := range []string{"install", "upgrade"} {
		tree := withChart(files{"c/all.yaml": helmRelease("a", action+": {disableHooks: true}")})
		objects := find(t, situation{tree: tree}).Groups[0].Objects
		got := objects[slices.IndexFunc(objects, func(o *manifest.Object) bool { return o.Kind == "Deployment" })].Release()
		if got.NoInstallHooks != (action == "install") || got.NoUpgradeHooks != (action == "upgrade") {
			t.Errorf("%s.disableHooks gives %+v", action, got)
		}
	}
}
