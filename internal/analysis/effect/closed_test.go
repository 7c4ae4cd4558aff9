package effect_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/analysis/effect"
	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/report"
)

const (
	node = `---
{apiVersion: v1, kind: Node, status: {allocatable: {cpu: 8, pods: 20}},
  metadata: {name: n%d, labels: {kubernetes.io/hostname: n%[1]d, topology.kubernetes.io/zone: z%[1]d}}}
`
	deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: %d,
  selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, image: a}]}}}}`
)

func objects(t *testing.T, role manifest.Role, text string) []*manifest.Object {
	t.Helper()
	set, err := manifest.Read("test.yaml", strings.NewReader(text), manifest.Options{Role: role})
	if err != nil {
		t.Fatal(err)
	}
	return set.Objects
}

// The pods have room everywhere, so every proof that overlooked the effect would call them fine.
func TestAnEffectThatNoProofKnowsIsSearched(t *testing.T) {
	nodes := objects(t, manifest.Cluster, fmt.Sprintf(node, 1)+fmt.Sprintf(node, 2)+fmt.Sprintf(node, 3))
	model := engine.Load(inventory.Cluster{Objects: nodes, Complete: true})
	for _, name := range append(scenario.Names(), "drain+restart") {
		for replicas, want := range map[int]bool{1: true, 2: false} {
			r, err := model.Check(t.Context(), engine.Request{
				Apply:     objects(t, manifest.Manifests, fmt.Sprintf(deployment, replicas)),
				Scenarios: []engine.Selection{{Scenario: name}},
			})
			if err != nil {
				t.Fatal(err)
			}
			result := r.Results[len(r.Results)-1]
			i := slices.IndexFunc(result.Findings, func(f report.Finding) bool { return f.Effect == effect.Alone.Name })
			if result.Scenario != name || !result.Exhaustive || (i >= 0) != want {
				t.Errorf("%s of %d replicas gives %+v", name, replicas, result)
			} else if want && result.Findings[i].Causes[0].Message != "this happens whatever its rules are" {
				t.Errorf("%s blames %+v", name, result.Findings[i].Causes)
			}
		}
	}
}
