package repair_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/analysis/repair"
	"github.com/berth/berth/report"
)

// running writes a cluster of three zones, node by node and workload by workload.
type running struct{ strings.Builder }

func (c *running) add(format string, args ...any) { fmt.Fprintf(c, "---\n"+format+"\n", args...) }

// node takes a name such as web-a1, which is in the pool web and the zone a.
func (c *running) node(name string) {
	pool, place, _ := strings.Cut(name, "-")
	c.add(`{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {kubernetes.io/hostname: %[1]s, pool: %s,
 topology.kubernetes.io/zone: %c}}, status: {allocatable: {cpu: 4, pods: 110}, conditions: [{type: Ready, status: "True"}]}}`,
		name, pool, place[0])
}

// workload runs a pod on each of the nodes. Those of a StatefulSet have a volume in the node's zone.
func (c *running) workload(kind, name, cpu string, nodes ...string) {
	pool, _, _ := strings.Cut(nodes[0], "-")
	spec := fmt.Sprintf(
		`nodeSelector: {pool: %s}, containers: [{name: c, image: i, resources: {requests: {cpu: %s}}}]`,
		pool,
		cpu,
	)
	claims, owner := "", "kind: ReplicaSet, name: "+name+"-h"
	if kind == "StatefulSet" {
		claims = `, podManagementPolicy: Parallel, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce]}}]`
		owner = "kind: StatefulSet, name: " + name
	}
	c.add(
		`{apiVersion: apps/v1, kind: %s, metadata: {name: %s}, spec: {replicas: %d, selector: {matchLabels: {app: %[2]s}},
 template: {metadata: {labels: {app: %[2]s}}, spec: {%[4]s}}%s}}`,
		kind,
		name,
		len(nodes),
		spec,
		claims,
	)
	for i, node := range nodes {
		pod, volumes := fmt.Sprint(name, "-", i), ""
		if kind == "StatefulSet" {
			volumes = ", volumes: [{name: data, persistentVolumeClaim: {claimName: data-" + pod + "}}]"
			c.add(
				`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-%s, annotations: {pv.kubernetes.io/bind-completed: "yes"}},
 spec: {volumeName: %[1]s, accessModes: [ReadWriteOnce]}, status: {phase: Bound}}`,
				pod,
			)
			c.add(
				`{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s}, spec: {accessModes: [ReadWriteOnce], nodeAffinity:
 {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [%c]}]}]}}}}`,
				pod,
				node[len(pool)+1],
			)
		}
		c.add(`{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {app: %s, pod-template-hash: h},
 ownerReferences: [{apiVersion: apps/v1, %s, uid: u, controller: true}]},
 spec: {nodeName: %s, %s%s}, status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}`,
			pod, name, owner, node, spec, volumes)
	}
}

// troubled has a pool that is too full, a pool with one node in each zone, replicas that share a
// zone with and without volumes, and enough small pods elsewhere to be mended root by root.
func troubled() *running {
	c := &running{}
	for _, node := range strings.Fields("web-a1 web-b1 web-c1 db-a1 db-b1 db-c1 idle-a1 idle-a2 idle-b1 idle-b2 idle-c1 idle-c2") {
		c.node(node)
	}
	for _, zone := range []string{"a", "b", "c"} {
		c.workload("Deployment", "web-"+zone, "2500m", "web-"+zone+"1")
		c.workload("StatefulSet", "db-"+zone, "1", "db-"+zone+"1")
	}
	c.workload("Deployment", "pair", "100m", "idle-a1", "idle-a1")
	c.workload("StatefulSet", "store", "100m", "idle-b1", "idle-b2")
	c.workload("Deployment", "filler", "1m", slices.Repeat([]string{"idle-a2", "idle-b2", "idle-c2"}, 17)...)
	return c
}

func losses() []engine.Selection {
	return []engine.Selection{{Scenario: report.Drain}, {Scenario: report.NodeLoss}, {Scenario: report.ZoneLoss}}
}

func TestEachRootIsToldOnceWithARemedyThatHolds(t *testing.T) {
	c := troubled()
	job := onCluster(t, c.String())
	job.Brief, job.Request.Scenarios = true, losses()
	r := run(t, job, "")
	var got []string
	for _, root := range r.Roots {
		got = append(
			got,
			fmt.Sprintf("%s | %d | %s | %d of %d", root.Message, len(root.Workloads), root.Remedy, root.Clears, root.Findings),
		)
	}
	want := []string{
		"the web pool has one node in each zone, so pods find no place after a drain, a node's loss or a zone's loss | 3 | add 2 nodes like web-a1: 1 in a, 1 in b | 9 of 9",
		"the db pool has one node in each zone, so pods find no place after a drain or a node's loss | 3 | add 3 nodes like db-a1, one in each zone | 6 of 6",
		"all the replicas of a workload run on one node or in one zone, as no rule keeps them apart | 1 | add a required spread over zones | 2 of 2",
		"too many of a workload's volumes are in one zone, and their pods cannot follow when it is lost | 1 | move pods with their data to the zones that have fewest | 2 of 2",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatal(diff)
	}
	const patch = `kubectl patch deployment/pair -n default --type=json -p '[{"op":"add","path":"/spec/template/spec/topologySpreadConstraints"`
	if !slices.ContainsFunc(
		allFixes(r),
		func(f report.Fix) bool { return strings.HasPrefix(strings.Join(f.Commands, ""), patch) },
	) {
		t.Error("no fix has the kubectl line for pair")
	}

	for _, node := range strings.Fields("web-a2 web-b2 db-a2 db-b2 db-c2") {
		c.node(node)
	}
	job.Targets = onCluster(t, c.String()).Targets
	for _, root := range run(t, job, "").Roots {
		if strings.Contains(root.Message, "pool") {
			t.Errorf("with the nodes added: %s", root.Message)
		}
	}
}

func TestMendingLeavesTheModelAsItWas(t *testing.T) {
	c := onCluster(t, troubled().String()).Targets[0].Build(nil)
	model, request := engine.Load(c), engine.Request{Scenarios: losses(), VerdictsOnly: true}
	want, err := model.Check(t.Context(), request)
	must(t, err)
	explained := engine.Request{Scenarios: losses()}
	sites := sitesFor(&explained, c, model)
	r, err := model.Check(t.Context(), explained)
	must(t, err)
	repair.Add(t.Context(), r, explained, sites, true)
	got, err := model.Check(t.Context(), request)
	must(t, err)
	if diff := cmp.Diff(want, got); diff != "" || len(r.Roots) == 0 {
		t.Errorf("%d roots, and the verdicts changed:\n%s", len(r.Roots), diff)
	}
}

func TestAStoppedSearchKeepsTheRootsAndSaysSo(t *testing.T) {
	c := onCluster(t, troubled().String()).Targets[0].Build(nil)
	model, request := engine.Load(c), engine.Request{Scenarios: losses()}
	sites := sitesFor(&request, c, model)
	r, err := model.Check(t.Context(), request)
	must(t, err)
	stopped, stop := context.WithCancel(t.Context())
	stop()
	unsearched := repair.Add(stopped, r, request, sites, true)
	marked := 0
	for _, result := range r.Results {
		for _, f := range result.Findings {
			if f.FixesCutShort && f.Root != "" {
				marked++
			}
		}
	}
	if unsearched != 19 || marked != 19 || len(allFixes(r)) > 0 {
		t.Errorf("%d unsearched, %d marked, %d fixes", unsearched, marked, len(allFixes(r)))
	}
}
