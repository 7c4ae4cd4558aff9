package prove_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/report"
)

const zone = "topology.kubernetes.io/zone"

// node is in the zone of its first letter.
func node(name string, cpus int) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Node,
  metadata: {name: %s, labels: {kubernetes.io/hostname: %[1]s, %s: %s}}, status: {allocatable: {cpu: %d, pods: 20}}}`,
		name, zone, name[:1], cpus)
}

// workload has further fields of its own spec, and of its pods'. Each ends in a comma.
type workload struct {
	kind, name    string
	replicas, cpu int
	own, pod      string
}

func (w workload) String() string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: %s}, spec: {%s replicas: %d,
  selector: {matchLabels: {app: %[2]s}}, template: {metadata: {labels: {app: %[2]s}},
    spec: {%[5]s containers: [{name: main, image: main, resources: {requests: {cpu: %d}}}]}}}}`,
		w.kind, w.name, w.own, w.replicas, w.pod, w.cpu)
}

func parse(t *testing.T, role manifest.Role, documents []string) []*manifest.Object {
	t.Helper()
	if len(documents) == 0 {
		return nil
	}
	text := "---\n" + strings.Join(documents, "\n---\n")
	set, err := manifest.Read("test.yaml", strings.NewReader(text), manifest.Options{Role: role})
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return set.Objects
}

// question is a cluster, what is applied to it, and a scenario.
type question struct {
	cluster, from, apply []string
	minor                int
	scenario             report.Scenario
}

// ask gives the effects of each workload in the scenario, such as "pending sometimes", and whether all are proved.
func (q question) ask(t *testing.T, unreduced bool) (effects map[string]string, exhaustive bool) {
	t.Helper()
	model := engine.Load(inventory.Cluster{Objects: parse(t, manifest.Cluster, q.cluster), Minor: q.minor, Complete: true})
	r, err := model.Check(t.Context(), engine.Request{
		Apply: parse(t, manifest.Manifests, q.apply), From: parse(t, manifest.Manifests, q.from),
		Scenarios: []engine.Selection{{Scenario: q.scenario}}, VerdictsOnly: true, Unreduced: unreduced, MaxStates: 20_000,
	})
	if err != nil {
		t.Fatal(err)
	}
	effects, exhaustive = map[string]string{}, true
	for _, result := range r.Results {
		if exhaustive = exhaustive && result.Exhaustive; result.Scenario != q.scenario {
			continue
		}
		var found []string
		for _, f := range result.Findings {
			found = append(found, fmt.Sprintf("%s %s", f.Effect, f.When))
		}
		slices.Sort(found)
		effects[result.Workload[strings.LastIndex(result.Workload, "/")+1:]] = strings.Join(found, ", ")
	}
	return effects, exhaustive
}

// expect holds both the reduced search and brute force to a verdict.
func (q question) expect(t *testing.T, name, want string) {
	t.Helper()
	for _, unreduced := range []bool{false, true} {
		if effects, exhaustive := q.ask(t, unreduced); effects[name] != want || !exhaustive {
			t.Errorf("with unreduced %v, %s has %q (exhaustive: %v), want %q", unreduced, name, effects[name], exhaustive, want)
		}
	}
}
