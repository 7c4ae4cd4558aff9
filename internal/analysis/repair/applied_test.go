package repair_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/analysis/whatif"
	"github.com/berth/berth/internal/check"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/report"
)

// fixesFor lists the fixes of one workload's findings in a scenario.
func fixesFor(r *report.Report, name string, scenario report.Scenario) (summaries []string) {
	for _, result := range r.Results {
		for _, f := range result.Findings {
			for _, fix := range f.Fixes {
				if strings.HasSuffix(result.Workload, "/"+name) && result.Scenario == scenario {
					summaries = append(summaries, fix.Summary)
				}
			}
		}
	}
	return summaries
}

func autoscalerOf(name string, least, most int) string {
	return fmt.Sprintf(`---
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: %s},
 spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: %[1]s}, minReplicas: %d, maxReplicas: %d}}
`, name, least, most)
}

func poolOf(nodes string) *running {
	c := &running{}
	for _, node := range strings.Fields(nodes) {
		c.node(node)
	}
	return c
}

const onePerNode = `affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
 {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: a}}}]}}`

func TestAFixHoldsForTheReplicasThatWillRun(t *testing.T) {
	const unstated = "minReadySeconds: 0"
	for name, c := range map[string]struct {
		running         []string
		more, manifests string
		scenario        report.Scenario
		want            []string
	}{
		"an autoscaler would take a further replica away": {
			[]string{"p-a1"}, autoscalerOf("a", 1, 5) + budgetOver("a", "minAvailable: 1"), "", report.Drain,
			[]string{
				"raise minReplicas to 2 in HorizontalPodAutoscaler a",
				"replace minAvailable by maxUnavailable: 1 in PodDisruptionBudget a",
			},
		},
		"and a lower minAvailable would block again at its minimum": {
			[]string{"p-a1", "p-b1", "p-c1"}, autoscalerOf("a", 2, 3) + budgetOver("a", "minAvailable: 3"), "", report.Drain,
			[]string{"replace minAvailable by maxUnavailable: 1 in PodDisruptionBudget a"},
		},
		"a manifest that leaves the count to an autoscaler gets a budget": {
			nil, "", needing("Deployment", "a", "berth.dev/needs: '2'", unstated, "") + autoscalerOf("a", 3, 5), report.Drain,
			[]string{"add a PodDisruptionBudget with maxUnavailable: 1"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := poolOf("p-a1 p-b1 p-c1")
			if c.running != nil {
				cluster.workload("Deployment", "a", "1", c.running...)
			}
			r := run(t, onCluster(t, cluster.String()+c.more), c.manifests)
			if diff := cmp.Diff(c.want, fixesFor(r, "a", c.scenario)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestNoFixIsAtTheExpenseOfANeighbour(t *testing.T) {
	t.Run("that lacks a pod already", func(t *testing.T) {
		c := poolOf("p-a1 p-b1")
		c.workload("Deployment", "old", "3", "p-a1", "p-b1")
		c.add("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 9}")
		job := onCluster(t, strings.Replace(c.String(), "replicas: 2", "replicas: 3", 1))
		app := needing("Deployment", "a", "", "replicas: 2, strategy: {type: Recreate}",
			"priorityClassName: high, nodeSelector: {pool: gone}, resources: {requests: {cpu: 3}}")
		r := run(t, job, app)
		if got := fixesFor(
			r,
			"a",
			report.Deploy,
		); len(r.Results[0].Findings) == 0 ||
			slices.Contains(got, "drop the nodeSelector pool") {
			t.Errorf("got %q", got)
		}
	})
	t.Run("whose budget has the name that a new one would get", func(t *testing.T) {
		app := needing("StatefulSet", "a", majority, "replicas: 3", "") + needing("Deployment", "b", "", "replicas: 2", "") +
			budgetOver("b", "maxUnavailable: 1")
		got := fixesFor(run(t, onCluster(t, zonalNodes("a", "b", "c")), app), "a", report.Drain)
		if diff := cmp.Diff([]string{"add a PodDisruptionBudget with maxUnavailable: 1"}, got); diff != "" {
			t.Error(diff)
		}
	})
	for _, others := range []int{1, 201} {
		t.Run(fmt.Sprintf("whose next pod could leave its disk for an added node, among %d", others), func(t *testing.T) {
			c := poolOf("p-a1 p-b1 idle-c1 idle-c2")
			for i := range others {
				c.add(
					"{apiVersion: v1, kind: Pod, metadata: {name: p%d}, spec: {nodeName: idle-c%d, containers: [{name: c, image: i}]}}",
					i,
					1+i%2,
				)
			}
			var files running
			files.workload("Deployment", "files", "1", "p-a1")
			c.WriteString(
				strings.ReplaceAll(
					files.String(),
					"containers:",
					"volumes: [{name: v, persistentVolumeClaim: {claimName: d}}], containers:",
				),
			)
			c.add(
				`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: d, annotations: {pv.kubernetes.io/bind-completed: "yes"}},
 spec: {volumeName: d, accessModes: [ReadWriteOnce]}, status: {phase: Bound}}`,
			)
			c.add(
				`{apiVersion: v1, kind: PersistentVolume, metadata: {name: d}, spec: {accessModes: [ReadWriteOnce], csi: {driver: disk, volumeHandle: d},
 nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [a]}]}]}}}}`,
			)
			job := onCluster(t, c.String())
			job.Request.Scenarios = []engine.Selection{{Scenario: report.Deploy}}
			app := needing("StatefulSet", "a", "", "replicas: 5", onePerNode)
			if got := fixesFor(
				run(t, job, app),
				"a",
				report.Deploy,
			); len(got) == 0 ||
				got[0] != "add 1 node like p-b1 in zone b" {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestASpreadMendsACrowdedClusterOnlyIfItsUpdateEnds(t *testing.T) {
	const full = "---\n{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {pods: 53}}}"
	for name, c := range map[string]struct {
		kind, spec, more string
		want             bool
	}{
		"a rolling update":     {"Deployment", "", "", true},
		"a pause":              {"Deployment", "paused: true, ", "", false},
		"no quota for a surge": {"Deployment", "", full, false},
		"a StatefulSet's":      {"StatefulSet", "", "", true},
		"OnDelete":             {"StatefulSet", "updateStrategy: {type: OnDelete}, ", "", false},
		"a partition":          {"StatefulSet", "updateStrategy: {rollingUpdate: {partition: 2}}, ", "", false},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := poolOf("p-a1 p-b1 p-c1")
			cluster.workload("Deployment", "filler", "1m", slices.Repeat([]string{"p-a1", "p-b1", "p-c1"}, 17)...)
			var pair running
			pair.workload("Deployment", "pair", "100m", "p-a1", "p-a1")
			edits := []string{"replicas: 2", c.spec + "replicas: 2"}
			if c.kind == "StatefulSet" {
				edits = append(
					edits,
					"kind: Deployment",
					"kind: StatefulSet",
					"ReplicaSet, name: pair-h",
					"StatefulSet, name: pair",
				)
			}
			job := onCluster(t, cluster.String()+strings.NewReplacer(edits...).Replace(pair.String())+c.more)
			job.Brief, job.Request.Scenarios = true, []engine.Selection{{Scenario: report.ZoneLoss}}
			got := fixesFor(run(t, job, ""), "pair", report.ZoneLoss)
			if slices.Contains(got, "add a required spread over zones") != c.want {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestNodesAreAddedBesideThoseOfAWhatIf(t *testing.T) {
	change, err := whatif.Parse("add=1@p-a1")
	must(t, err)
	job := onCluster(t, poolOf("p-a1").String())
	job.WhatIf, job.Request.Scenarios = []whatif.Change{change}, []engine.Selection{{Scenario: report.Deploy}}
	got := fixesFor(run(t, job, needing("StatefulSet", "a", "", "replicas: 3", onePerNode)), "a", report.Deploy)
	if len(got) == 0 || got[0] != "add 1 node like p-a1 in zone a" {
		t.Errorf("got %q", got)
	}
}

func TestKubectlIsToldTheGroupOfACustomKind(t *testing.T) {
	const owner = "ownerReferences: [{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, name: pg, uid: u, controller: true}]"
	c := poolOf("p-a1 p-b1 p-c1")
	c.add(
		"{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: pg, uid: u}, spec: {instances: 1, storage: {size: 1Gi}}}",
	)
	c.add(
		`{apiVersion: v1, kind: Pod, metadata: {name: pg-1, labels: {cnpg.io/cluster: pg, cnpg.io/podRole: instance}, %s},
 spec: {nodeName: p-a1, containers: [{name: postgres, image: i}]}, status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}`,
		owner,
	)
	c.add(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: pg-primary, %s},
 spec: {minAvailable: 1, selector: {matchLabels: {cnpg.io/cluster: pg}}}}`, owner)
	fixes := allFixes(run(t, onCluster(t, c.String()), ""))
	if !slices.ContainsFunc(fixes, func(f report.Fix) bool {
		return strings.HasPrefix(strings.Join(f.Commands, ""), "kubectl patch cluster.postgresql.cnpg.io/pg -n default ")
	}) {
		t.Errorf("got %+v", fixes)
	}
}

func TestAnEditBesideAddedNodesIsCheckedOnEveryCluster(t *testing.T) {
	app := needing("StatefulSet", "a", "", "replicas: 3", "nodeSelector: {pool: p}, "+onePerNode)
	offered := func(job check.Job) bool {
		job.Request.Scenarios = []engine.Selection{{Scenario: report.Deploy}}
		return slices.ContainsFunc(fixesFor(run(t, job, app), "a", report.Deploy), func(summary string) bool {
			return strings.HasPrefix(summary, "drop the nodeSelector pool, and add 1 node")
		})
	}
	job := onCluster(t, poolOf("q-a1 q-b1").String())
	if !offered(job) {
		t.Error("alone, the small cluster has no such fix")
	}
	// Here all the pods could then run in one zone.
	large := parse(t, manifest.Cluster, poolOf("p-a1 p-b1 p-c1 q-a1 q-a2").String())
	job.Targets = append(job.Targets, check.Cluster(inventory.Cluster{Name: "large", Objects: large}))
	if offered(job) {
		t.Error("the fix is offered beside a cluster that it harms")
	}
}

func TestAFixSaysWhenANeighbourIsInDoubt(t *testing.T) {
	c := poolOf("p-a1 p-a2 p-b1 p-c1")
	c.workload("Deployment", "x", "1100m", "p-a1", "p-b1", "p-c1")
	var apart running
	apart.workload("Deployment", "z", "700m", "p-a1", "p-a2", "p-b1", "p-c1")
	job := onCluster(
		t,
		c.String()+strings.ReplaceAll(apart.String(), "containers:", `topologySpreadConstraints: [{maxSkew: 1,
 topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, nodeTaintsPolicy: Honor, labelSelector: {matchLabels: {app: z}}}], containers:`),
	)
	job.Request.MaxStates = 20
	fixes := allFixes(
		run(
			t,
			job,
			needing("Deployment", "a", "", "replicas: 1", "nodeSelector: {pool: gone}, resources: {requests: {cpu: 900m}}"),
		),
	)
	if len(fixes) == 0 || !strings.HasSuffix(fixes[0].GivesUp, "1 other workload was not exhaustive") {
		t.Errorf("got %+v", fixes)
	}
}

func TestUnstatedReplicasExcuseNoOutage(t *testing.T) {
	c := poolOf("p-a1 p-b1 p-c1")
	c.workload("Deployment", "a", "1", "p-a1", "p-b1", "p-c1")
	cluster := strings.ReplaceAll(c.String(), "containers:", onePerNode+", containers:")
	app := needing("Deployment", "a", "", "minReadySeconds: 0", "nodeSelector: {pool: p}, "+onePerNode)
	app = strings.Replace(
		app,
		"image: i",
		"image: i, resources: {requests: {cpu: 1}}",
		1,
	) + budgetOver(
		"a",
		"minAvailable: 3",
	)
	fixes := allFixes(run(t, onCluster(t, cluster), app))
	if len(fixes) == 0 ||
		slices.ContainsFunc(fixes, func(f report.Fix) bool { return strings.Contains(f.GivesUp, "(outage)") }) {
		t.Errorf("got %+v", fixes)
	}
}
