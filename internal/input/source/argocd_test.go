package source_test

import (
	"fmt"
	"testing"
)

func applicationSet(settings, name, destination, path string) string {
	return object("argoproj.io/v1alpha1", "ApplicationSet", "name: set, namespace: argocd", "spec:\n  "+settings+`
  template:
    metadata: {name: '`+name+`'}
    spec: {destination: {`+destination+`}, source: {repoURL: `+ownURL+`, path: '`+path+`'}}`)
}

func TestApplications(t *testing.T) {
	web := workload("web", "2")
	play(t, []situation{
		{
			name: "an app of apps, which also deploys itself",
			tree: files{
				"apps/root.yaml": application(
					"root",
					"",
					"apps",
				),
				"apps/web.yaml": application("web", "namespace: shop", "web"),
				"web/web.yaml":  web,
			},
			groups: []string{"apps: shop/web=2"},
		},
		{
			name: "destinations are apart",
			tree: files{
				"argo/all.yaml": application(
					"a",
					"name: east",
					"web",
				) + application(
					"b",
					"name: west",
					"web",
				) + application(
					"c",
					"name: west",
					"keep",
				),
				"web/web.yaml":   web,
				"keep/keep.yaml": budget("keep"),
			},
			groups: []string{"argo#east: default/web=2", "argo#west: default/web=2 keep"},
		},
		{
			name: "a directory is not searched below, unless it says so",
			tree: files{
				"argo/all.yaml": application("a", "namespace: a", "web") +
					application("b", "namespace: b", "web", "directory: {recurse: true, exclude: '{web.yaml,*.json}'}"),
				"web/web.yaml": web, "web/more/deep.yaml": workload("deep", "1"),
			},
			groups: []string{"argo: a/web=2 b/deep=1"},
		},
		{
			name: "Kustomize settings, and the folder's own over them",
			tree: files{
				"argo/all.yaml": application(
					"a",
					"namespace: a",
					"web",
					"kustomize: {namePrefix: x-, replicas: [{name: web, count: '5'}]}",
				),
				"web/kustomization.yaml":    "resources: [web.yaml]",
				"web/web.yaml":              web,
				"web/.argocd-source-a.yaml": "kustomize: {namePrefix: y-}",
			},
			groups: []string{"argo: a/y-web=5"},
		},
		{
			name:    "a plugin's folder is not checked as plain files",
			tree:    files{"argo/all.yaml": application("a", "", "web", "plugin: {name: vault}"), "web/web.yaml": web},
			leftOut: []string{"the plugin vault"},
		},
		{
			name: "a matrix of files and the directories that each names",
			tree: files{
				"argo/set.yaml": applicationSet(`goTemplate: true
  generators:
  - matrix:
      generators:
      - git: {repoURL: `+ownURL+`, files: [{path: 'teams/*.json'}], pathParamPrefix: team}
      - git: {repoURL: `+ownURL+`, directories: [{path: '{{ .apps }}/*'}]}`,
					"{{ .name | lower }}-{{ .path.basename }}", "namespace: '{{ .team.path.basename }}'", "{{ .path.path }}"),
				"teams/red/config.json": `{"name": "Red", "apps": "shop"}`, "shop/web/web.yaml": web,
			},
			groups: []string{"argo: red/web=2"},
		},
		{
			name: "only the first document of a generator's file counts",
			tree: files{
				"argo/set.yaml": applicationSet("generators: [{git: {repoURL: "+ownURL+", files: [{path: teams/red}]}}]",
					"a", "namespace: '{{team}}'", "web"),
				"teams/red": "team: red\n---\nteam: blue", "web/web.yaml": web,
			},
			groups: []string{"argo: red/web=2"},
		},
		{
			name: "a merge with a selector, without goTemplate",
			tree: files{"web/web.yaml": web, "argo/set.yaml": applicationSet(`generators:
  - selector: {matchExpressions: [{key: id, operator: NotIn, values: [c]}]}
    merge:
      mergeKeys: [id]
      generators:
      - list: {elements: [{id: a, values: {to: one}}, {id: b, values: {to: two}}, {id: c, values: {to: three}}]}
      - list: {elements: [{id: b, values: {to: other}}]}`, "{{id}}", "namespace: '{{ values.to }}'", "web")},
			groups: []string{"argo: one/web=2 other/web=2"},
		},
		{
			name: "clusters that are declared",
			tree: files{
				"web/web.yaml": web,
				"argo/set.yaml": applicationSet(
					"generators: [{clusters: {selector: {matchLabels: {env: prod}}}}]",
					"{{name}}",
					"name: '{{name}}'",
					"web",
				),
				"argo/east.yaml": object("v1", "Secret", "name: e, labels: {argocd.argoproj.io/secret-type: cluster, env: prod}",
					"stringData: {name: east, server: 'https://east.example.invalid'}"),
			},
			groups: []string{"argo#east: default/web=2"},
		},
		{
			name: "clusters that are not",
			tree: files{
				"web/web.yaml":  web,
				"argo/set.yaml": applicationSet("generators: [{clusters: {}}]", "{{name}}", "name: '{{name}}'", "web"),
			},
			groups:  []string{"argo: default/web=2"},
			leftOut: []string{"their Secrets"},
		},
		{
			name:    "a generator that asks a service",
			tree:    files{"argo/set.yaml": applicationSet("generators: [{pullRequest: {github: {}}}]", "a", "", "web")},
			leftOut: []string{"its pullRequest generator"},
		},
		{
			name: "a template cannot read the environment",
			tree: files{
				"argo/set.yaml": applicationSet(
					"goTemplate: true\n  generators: [{list: {elements: [{}]}}]",
					`{{ env "HOME" }}`,
					"",
					"web",
				),
			},
			leftOut: []string{`"env" not defined`},
		},
	})
}

func TestApplicationCharts(t *testing.T) {
	useHelm(t)
	play(t, []situation{{
		name: "valuesObject replaces values, and a file may be missing or given from the root",
		tree: withChart(files{"env/a.yaml": "web: {count: 4}", "argo/all.yaml": application(
			"a",
			"namespace: shop",
			"chart",
			"helm: {valueFiles: [gone.yaml, /env/$ARGOCD_APP_NAME.yaml], ignoreMissingValueFiles: true, values: 'web: {count: 9}', valuesObject: {a: b}}",
		)}),
		groups: []string{"argo: shop/a=4"},
	}, {
		name: "the Application may state the version",
		tree: withChart(files{
			"argo/all.yaml":            application("a", "", "chart", "helm: {kubeVersion: 1.29.4}"),
			"chart/templates/web.yaml": workload("a", "{{ .Capabilities.KubeVersion.Minor }}"),
		}),
		groups: []string{"argo: default/a=29"},
	}, {
		name: "a pattern does not take again a file that is named",
		tree: withChart(files{
			"argo/all.yaml": application("a", "", "chart", "helm: {valueFiles: [/env/base.yaml, /env/*.yaml]}"),
			"env/a.yaml":    "web: {count: 4}", "env/base.yaml": "web: {count: 2}",
		}),
		groups: []string{"argo: default/a=4"},
	}, {
		name:   "the namespace that templates see is not where their objects go",
		tree:   withChart(files{"argo/all.yaml": application("a", "namespace: shop", "chart", "helm: {namespace: seen}")}),
		groups: []string{"argo: shop/a=1"},
	}, {
		name: "a values file whose first document is empty",
		tree: withChart(files{
			"argo/all.yaml": application("a", "", "chart", "helm: {valueFiles: [a.yaml]}"),
			"chart/a.yaml":  "---\n# Production\n---\nweb: {count: 4}",
		}),
		groups: []string{"argo: default/a=4"},
	}, {
		name:    "a values file may not leave the repository",
		tree:    withChart(files{"argo/all.yaml": application("a", "", "chart", "helm: {valueFiles: [../../values.yaml]}")}),
		leftOut: []string{"leaves the repository"},
	}})
}

func clusterSecret(name, server string) string {
	return object("v1", "Secret", "name: "+name+", namespace: argocd, labels: {argocd.argoproj.io/secret-type: cluster}",
		"stringData: {name: "+name+", server: '"+server+"'}")
}

func TestApplicationsAsArgoCDReadsThem(t *testing.T) {
	const east, own = "https://east.example.invalid", "https://kubernetes.default.svc"
	web := workload("web", "2")
	overlay := func(app string) files {
		return files{
			"argo/a.yaml": app, "web/web.yaml": web,
			"web/kustomization.yaml": "resources: [web.yaml]\nreplicas: [{name: web, count: 5}]",
		}
	}
	set := func(settings, name, namespace string) files {
		destination := "namespace: '" + namespace + "'"
		return files{"web/web.yaml": web, "argo/set.yaml": applicationSet(settings, name, destination, "web")}
	}
	twoNames := func(name, server string) files {
		return files{
			"web/web.yaml": web, "keep/keep.yaml": budget("keep"),
			"argo/all.yaml": clusterSecret(name, server) + application("a", "name: "+name, "web") +
				application("b", "server: '"+server+"'", "keep"),
		}
	}
	play(t, []situation{
		{
			name:   "settings that say nothing do not choose the tool",
			tree:   overlay(application("a", "", "web", "directory: {recurse: false, jsonnet: {}}", "helm: {valueFiles: []}")),
			groups: []string{"argo: default/web=5"},
		},
		{
			name: "nor do empty lists for jsonnet",
			tree: overlay(
				application("a", "", "web", "directory: {jsonnet: {extVars: [], tlas: []}}", "kustomize: {namePrefix: a-}"),
			),
			groups: []string{"argo: default/a-web=5"},
		},
		{
			name:    "the settings of two tools are refused",
			tree:    overlay(application("a", "", "web", "kustomize: {namePrefix: a-}", "helm: {releaseName: a}")),
			leftOut: []string{"settings for helm and kustomize"},
		},
		{
			name: "a directory may take files of any extension",
			tree: files{
				"argo/a.yaml":  application("a", "", "web", "directory: {disableExtensionFilter: true, include: '*.tmpl'}"),
				"web/web.tmpl": web,
			},
			groups: []string{"argo: default/web=2"},
		},
		{
			name: "a second Application of the same name is not dropped in silence",
			tree: files{
				"argo/dev.yaml":          application("a", "", "web"),
				"argo/prod.yaml":         application("a", "", "web", "kustomize: {replicas: [{name: web, count: 9}]}"),
				"web/kustomization.yaml": "resources: [web.yaml]", "web/web.yaml": web,
			},
			groups:  []string{"argo: default/web=2"},
			leftOut: []string{"(argo/prod.yaml:4): another with this name and a different spec is at argo/dev.yaml:4"},
		},
		{
			name:    "nor is one that a set makes",
			tree:    set("generators: [{list: {elements: [{to: a}, {to: b}]}}]", "same", "{{to}}"),
			groups:  []string{"argo: a/web=2"},
			leftOut: []string{"another with this name"},
		},
		{name: "a cluster's name and server are one place", tree: twoNames("east", east), groups: []string{
			"argo#east: default/web=2 keep",
		}},
		{name: "so are those of Argo CD's own", tree: twoNames("hub", own), groups: []string{
			"argo#hub: default/web=2 keep",
		}},
		{
			name: "clusters that an Application declares",
			tree: files{
				"web/web.yaml": web, "clusters/east.yaml": clusterSecret("east", east),
				"argo/all.yaml": clusterSecret("hub", own) + application("clusters", "", "clusters") +
					applicationSet("generators: [{clusters: {}}]", "{{name}}", "name: '{{name}}'", "web"),
			},
			groups: []string{"argo#east: default/web=2", "argo#hub: default/web=2"},
		},
		{
			name: "clusters as one list",
			tree: files{
				"web/web.yaml": web,
				"argo/all.yaml": clusterSecret("east", east) + applicationSet(
					"goTemplate: true\n  generators: [{clusters: {flatList: true}}]",
					"all", "namespace: 'n{{ len .clusters }}'", "web"),
			},
			groups: []string{"argo: n2/web=2"},
		},
		{
			name: "a selector takes values that no label could have",
			tree: set(`generators:
  - list: {elements: [{id: a, url: '`+east+`'}, {id: b, url: '`+own+`'}]}
    selector: {matchExpressions: [{key: url, operator: In, values: ['`+own+`']}]}`, "{{id}}", "{{id}}"),
			groups: []string{"argo: b/web=2"},
		},
		{
			name: "the values of a matrix's second generator use the parameters of either",
			tree: set(`goTemplate: true
  generators:
  - matrix:
      generators:
      - list: {elements: [{team: red}]}
      - git: {repoURL: `+ownURL+`, directories: [{path: web}], values: {a: '{{ .team }}', b: '{{ .path.basename }}'}}`,
				"a", "{{ .values.a }}-{{ .values.b }}"),
			groups: []string{"argo: red-web/web=2"},
		},
		{
			name: "slugify",
			tree: set("goTemplate: true\n  generators: [{list: {elements: [{branch: 'Feat/v1.2__new cart'}]}}]",
				"{{ slugify .branch }}", "{{ slugify 12 .branch }}x{{ slugify 12 false .branch }}"),
			groups: []string{"argo: feat-v1-2xfeat-v1-2-ne/web=2"},
		},
	})
}

func TestAManagedNamespaceHasItsLabels(t *testing.T) {
	managed := func(option string) string {
		return application("web", "namespace: shop", "web") +
			"  syncPolicy:\n    syncOptions: [" + option + "]\n    managedNamespaceMetadata:\n      labels: {tier: gold}\n"
	}
	written := object("v1", "Namespace", "name: shop, labels: {tier: tin}", "")
	for name, s := range map[string]struct{ apps, want string }{
		"that Argo CD creates":  {managed("CreateNamespace=true"), "argo/all.yaml:13: labels: {tier: gold}"},
		"but not one it leaves": {managed("Prune=false"), ""},
		"and a manifest wins": {
			written + managed("CreateNamespace=true"), "argo/all.yaml:4: metadata: {name: shop, labels: {tier: tin}}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var got string
			tree := files{"argo/all.yaml": s.apps, "web/web.yaml": workload("web", "2")}
			for _, o := range find(t, situation{tree: tree}).Objects() {
				if at := o.Locate("metadata.labels.tier"); o.Kind == "Namespace" {
					got += fmt.Sprintf("%s:%d: %s", at.File, at.Line, at.Text)
				}
			}
			if got != s.want {
				t.Errorf("got %q, want %q", got, s.want)
			}
		})
	}
}
