package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/cluster/shape"
	"github.com/berth/berth/internal/input/manifest"
)

// The release fills the six nodes, and keeps the hook's pod off each.
const releaseWithHook = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 6
  strategy: {type: Recreate}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: web}]
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: hook, annotations: {%s}}
spec:
  template:
    metadata: {labels: {app: web}}
    spec: {restartPolicy: Never, containers: [{name: hook, image: hook}]}
`

type released struct {
	manifest.Source
	release manifest.Release
}

func (r released) Release() manifest.Release { return r.release }

func TestHooksRunInTheirPhases(t *testing.T) {
	shapes, err := shape.Select([]string{shape.Default})
	if err != nil {
		t.Fatal(err)
	}
	const both = "helm.sh/hook: 'post-install, pre-upgrade'"
	var plain manifest.Release
	noInstall := manifest.Release{Tool: manifest.Helm, NoInstallHooks: true}
	noUpgrade := manifest.Release{Tool: manifest.Helm, NoUpgradeHooks: true}
	for _, tc := range []struct {
		annotation string
		release    manifest.Release
		upgrade    bool
		want       string
	}{
		{"helm.sh/hook: pre-install", plain, false, "deploy"},
		{"helm.sh/hook: pre-install", plain, true, ""},
		{"helm.sh/hook: post-install", plain, false, "deploy pending always"},
		{"helm.sh/hook: pre-upgrade", plain, true, "deploy pending always"},
		{"helm.sh/hook: 'pre-install, pre-upgrade'", plain, false, "deploy rollout pending always"},
		{"helm.sh/hook: pre-delete", plain, false, ""},
		{"argocd.argoproj.io/hook: PostSync", plain, true, "deploy pending always"},
		{"helm.sh/hook: post-install", noInstall, false, ""},
		{both, noInstall, false, "rollout pending always"},
		{both, noInstall, true, "deploy pending always"},
		{both, noUpgrade, false, "deploy pending always"},
		{both, noUpgrade, true, ""},
	} {
		set, err := manifest.Read(
			"release.yaml",
			strings.NewReader(fmt.Sprintf(releaseWithHook, tc.annotation)),
			manifest.Options{},
		)
		if err != nil {
			t.Fatal(err)
		}
		for _, o := range set.Objects {
			o.Source = released{o.Source, tc.release}
		}
		request := engine.Request{
			Apply:     set.Objects,
			Scenarios: []engine.Selection{{Scenario: "deploy"}, {Scenario: "rollout"}},
		}
		if tc.upgrade {
			request.From = set.Objects
		}
		r, err := engine.Load(shape.Build(shapes[0], set.Objects)).Check(t.Context(), request)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, result := range r.Results {
			if result.Workload == "Job/default/hook" {
				got = append(got, string(result.Scenario))
			}
			for _, f := range result.Findings {
				got = append(got, string(f.Effect), string(f.When))
			}
		}
		if strings.Join(got, " ") != tc.want {
			t.Errorf("%+v gives %q", tc, got)
		}
	}
}
