package search_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/analysis/search"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/report"
)

func read(t *testing.T, role manifest.Role, text string) []*manifest.Object {
	t.Helper()
	set, err := manifest.Read("test.yaml", strings.NewReader(text), manifest.Options{Role: role})
	if err != nil {
		t.Fatal(err)
	}
	return set.Objects
}

// catalogOf has a Deployment web on nodes of 4 CPUs, each in the zone that its name begins with.
func catalogOf(t *testing.T, nodes string, replicas, cpus int, podSpec string) (*control.Catalog, *control.Workload) {
	t.Helper()
	var text strings.Builder
	for name := range strings.FieldsSeq(nodes) {
		fmt.Fprintf(&text, `---
{apiVersion: v1, kind: Node, status: {allocatable: {cpu: 4, pods: 110}},
 metadata: {name: %s, labels: {kubernetes.io/hostname: %[1]s, topology.kubernetes.io/zone: %c}}}
`, name, name[0])
	}
	web := read(t, manifest.Manifests, fmt.Sprintf(`---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: %d, selector: {matchLabels: {app: web}},
 template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: i, resources: {requests: {cpu: %d}}}], %s}}}}
`, replicas, cpus, podSpec))
	c := cluster.New(inventory.Cluster{Objects: read(t, manifest.Cluster, text.String())})
	catalog := control.NewCatalog(c, nil, web)
	return catalog, catalog.Workload(web[0].Ref)
}

func apartBy(key string) string {
	return "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " +
		"[{topologyKey: " + key + ", labelSelector: {matchLabels: {app: web}}}]}}"
}

func describe(answer search.Answer) string {
	var outcomes []string
	for _, o := range answer.Outcomes {
		// It is asked of every workload, and has tests of its own in package engine.
		if o.Effect != report.Unavailable {
			outcomes = append(outcomes, fmt.Sprint(o.Effect, " ", o.When))
		}
	}
	return strings.Join(outcomes, ", ")
}

func TestWhatCanHappen(t *testing.T) {
	byNode, byZone := apartBy(corev1.LabelHostname), apartBy(corev1.LabelTopologyZone)
	for _, c := range []struct {
		name           string
		scenario       report.Scenario
		replicas, cpus int
		podSpec, want  string
	}{
		{"the pods fit", report.Deploy, 3, 4, "", ""},
		{"one more does not", report.Deploy, 4, 4, "", "pending always"},
		{"a rollout needs a node for its surge", report.Rollout, 3, 1, byNode, "pending always"},
		{"a restart does not", report.Restart, 3, 1, byNode, ""},
		{"a spare node takes the pod of a drain", report.Drain, 2, 1, byNode, ""},
		{"but not of the only node in a zone", report.Drain, 2, 1, byZone, "pending always"},
		{"pods may share a node", report.NodeLoss, 2, 1, "", "outage sometimes"},
		{"or a zone", report.ZoneLoss, 2, 1, byNode, "pending always, outage sometimes"},
		{"a second drain finds no spare node", "drain+drain", 2, 1, byNode, "pending always"},
	} {
		for _, unreduced := range []bool{false, true} {
			catalog, web := catalogOf(t, "a1 a2 b1", c.replicas, c.cpus, c.podSpec)
			explorer := search.New(catalog, nil, search.Options{ZoneLabel: corev1.LabelTopologyZone, Unreduced: unreduced})
			answer := explorer.Ask(t.Context(), search.Question{Workload: web, Scenario: scenario.Named(c.scenario)})
			if got := describe(answer); got != c.want || !answer.Exhaustive {
				t.Errorf("%s (unreduced: %v): got %q, want %q; exhaustive is %v", c.name, unreduced, got, c.want, answer.Exhaustive)
			}
		}
	}
}
