package control_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/control"
)

func TestASketchLeavesOutOnlyAWorkloadThatNeitherSpreadsNorSleeps(t *testing.T) {
	spread := runs("v1", "",
		"topologySpreadConstraints: [{maxSkew: 1, topologyKey: rack, whenUnsatisfiable: DoNotSchedule}]")
	cronJob := object("batch/v1", "CronJob", "name: web",
		"spec: {schedule: '@daily', jobTemplate: {spec: {"+template(v1+", restartPolicy: Never")+"}}}")
	for _, c := range []struct {
		name           string
		cluster, apply []string
		listed         bool
	}{
		{name: "a plain Deployment", cluster: all(deployment(v1), replicas(1, v1, "a"))},
		{name: "a plain StatefulSet", cluster: all(statefulSet(v1), members(v1, "a"))},
		{name: "a template spreads", cluster: all(deployment(spread), replicas(1, v1, "a")), listed: true},
		{
			name:    "admission has added a spread",
			cluster: all(deployment(v1), replicaSet(1, 1, v1), replica(1, 0, spread, "a")), listed: true,
		},
		{name: "to a member", cluster: all(statefulSet(v1), member(0, v1, "a"), member(1, spread, "a")), listed: true},
		{
			name:    "a paused Deployment keeps an older template",
			cluster: all(deployment(v2, "paused: true"), replicaSet(1, 1, spread)), listed: true,
		},
		{name: "the ReplicaSets were not read", cluster: all(deployment(v1), replica(1, 0, spread, "a")), listed: true},
		{name: "nor was the controller", cluster: all(member(0, spread, "a")), listed: true},
		{
			name: "the manifests change it", cluster: all(deployment(v1), replicas(1, v1, "a")),
			apply: all(deployment(spread)), listed: true,
		},
		{name: "a CronJob", cluster: all(cronJob), listed: true},
		{name: "no replicas", cluster: all(statefulSet(v1, "replicas: 0")), listed: true},
	} {
		source := inventory.Cluster{Objects: read(t, manifest.Cluster, slices.Concat(c.cluster, all(node("a"))))}
		catalog := control.NewCatalog(cluster.New(source), nil, read(t, manifest.Manifests, c.apply))
		listed := catalog.WorkloadsIn("default", func(s control.Sketch) bool {
			return s.MayBeDormant() || s.MaySpread(func(corev1.TopologySpreadConstraint) bool { return true })
		})
		if whole := catalog.WorkloadsIn("default", func(control.Sketch) bool { return true }); len(whole) != 1 {
			t.Errorf("%s: the namespace has %v", c.name, whole)
		}
		if len(listed) == 1 != c.listed {
			t.Errorf("%s: %v are listed", c.name, listed)
		}
	}
}
