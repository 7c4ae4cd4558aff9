package schedule_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/kube/schedule"
)

func TestADaemonSetPicksItsNodesBeforeAdmission(t *testing.T) {
	t.Parallel()
	const inB = "nodeSelector: {topology.kubernetes.io/zone: b}"
	class := func(scheduling string) string {
		return object("node.k8s.io/v1", "RuntimeClass", "vm", "handler: vm", "scheduling: {"+scheduling+"}")
	}
	for _, tc := range []struct {
		name, policy, spec string
		nodes              []node
		// made are the nodes that get a pod, and takes those that take theirs.
		made, takes string
	}{
		{name: "its class selects a zone", policy: class(inB), spec: "runtimeClassName: vm", made: "a1 a2 b1", takes: "b1"},
		{name: "and so does its template", policy: class(inB), spec: "runtimeClassName: vm, " + inB, made: "b1", takes: "b1"},
		{
			name: "its namespace selects a zone", made: "a1 a2 b1", takes: "b1",
			policy: object("v1", "Namespace", "default, annotations: {openshift.io/node-selector: topology.kubernetes.io/zone=b}"),
		},
		{
			name: "its class tolerates a taint", policy: class("tolerations: [{key: vm, operator: Exists}]"),
			spec: "runtimeClassName: vm", nodes: []node{tainted("b1", "key: vm, effect: NoSchedule")},
			made: "a1 a2", takes: "a1 a2",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			objects := read(t, manifest.Cluster, situation{nodes: tc.nodes, objects: []string{tc.policy}}.documents()...)
			set := read(
				t,
				manifest.Manifests,
				object("apps/v1", "DaemonSet", "agent", "spec: {selector: {matchLabels: {a: b}}, "+
					"template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}], "+tc.spec+"}}}"),
			)
			catalog := control.NewCatalog(cluster.New(inventory.Cluster{Objects: objects}), nil, set)
			sim := catalog.NewSimulation(control.Options{Workloads: []*control.Workload{catalog.Workload(set[0].Ref)}})
			sim.Start()
			plan := sim.Subject.PodSet().Plans[0]
			plan.Pin = cluster.NoNode
			feasible := sim.Feasible(sim.AddPod(plan, 0, schedule.Waiting))
			got := []string{names(sim.State, plan.Template.Eligible()), names(sim.State, feasible)}
			if !slices.Equal(got, []string{tc.made, tc.takes}) {
				t.Errorf("pods are made for %s", strings.Join(got, ", and taken by "))
			}
		})
	}
}
