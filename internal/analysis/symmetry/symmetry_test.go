package symmetry_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/analysis/symmetry"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/kube/schedule"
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

// classify starts a simulation with no pods. place adds one to each of some nodes.
func classify(
	t *testing.T,
	nodes, podSpec string,
	distinct bool,
) (_ *control.Simulation, _ *symmetry.Symmetry, place func(string)) {
	catalog, web := catalogOf(t, nodes, 3, 1, podSpec)
	sim := catalog.NewSimulation(control.Options{Workloads: []*control.Workload{web}})
	sim.Start()
	return sim, symmetry.Classify(
			sim.State,
			symmetry.Outlook{Outlook: sim.Outlook(), Distinct: distinct},
		), func(names string) {
			for name := range strings.FieldsSeq(names) {
				sim.AddPod(sim.Subject.PodSet().Plans[0], 0, schedule.On(sim.View.NodeNamed(name), schedule.Ready))
			}
		}
}

const spread = "topologySpreadConstraints: [{maxSkew: 1, topologyKey: " + corev1.LabelTopologyZone +
	", whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]"

func TestOneNodeOfEachSortIsTried(t *testing.T) {
	for _, c := range []struct {
		name, podSpec, placed string
		distinct              bool
		want                  string
	}{
		{name: "no rule tells nodes apart", want: "a1"},
		{name: "a pod does", placed: "a1", want: "a2 a1"},
		{name: "and so does a rule about zones", podSpec: spread, want: "a1 b1"},
		{name: "none are alike if the caller says so", distinct: true, want: "a1 a2 a3 b1 b2 b3"},
	} {
		sim, classes, place := classify(t, "a1 a2 a3 b1 b2 b3", c.podSpec, c.distinct)
		place(c.placed)
		classes.Survey(false)
		var got []string
		for _, n := range classes.Choices(sim.View.AllNodes().Clone()) {
			got = append(got, sim.View.Nodes[n].Name)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", c.name, got, c.want)
		}
	}
}

func TestStatesThatDifferOnlyInNames(t *testing.T) {
	for _, c := range []struct {
		podSpec, first, second string
		merge, alike           bool
	}{
		{first: "a1 a2", second: "a3 b1", alike: true},
		{first: "a1 a1", second: "a1 a2"},
		{first: "a1 a1", second: "a1 a2", merge: true, alike: true},
		{podSpec: spread, first: "a1 b1", second: "a2 b3", alike: true},
		{podSpec: spread, first: "a1 b1", second: "a1 a2", merge: true},
		{podSpec: apartBy(corev1.LabelHostname), first: "a1", second: "b2", alike: true},
	} {
		sim, classes, place := classify(t, "a1 a2 a3 b1 b2 b3", c.podSpec, false)
		digestWith := func(nodes string) cluster.Digest {
			defer sim.Rollback(sim.Mark())
			place(nodes)
			return classes.Survey(c.merge)
		}
		if alike := digestWith(c.first) == digestWith(c.second); alike != c.alike {
			t.Errorf("%+v: alike is %v", c, alike)
		}
	}
}
