package engine_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/input/manifest"
)

var classes = list(priorityClass("middle", 5), priorityClass("high", 10))

// inZones holds a pod of a priority class to some zones.
func inZones(class string, zones ...string) string {
	return fmt.Sprintf("priorityClassName: %q, affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "+
		"{nodeSelectorTerms: [{matchExpressions: [{key: %s, operator: In, values: [%s]}]}]}}}",
		class, zoneKey, strings.Join(zones, ", "))
}

// deployed makes a Deployment with a pod on each of these nodes.
func deployed(name string, cpu int, pod string, nodes ...string) []string {
	return app{kind: "Deployment", name: name, replicas: len(nodes), cpu: cpu, pod: pod}.running(nodes...)
}

// since gives the pod of a single replica a start time.
func since(day int, objects []string) []string {
	objects[1] += fmt.Sprintf("\nstatus: {phase: Running, startTime: '2026-01-%02dT00:00:00Z'}", day)
	return objects
}

// effectsOn returns what can happen to the workload web.
func effectsOn(t *testing.T, model *engine.Model, kind string, request engine.Request) string {
	t.Helper()
	request.VerdictsOnly, request.Only = true, list(manifest.Ref{Kind: kind, Namespace: "default", Name: "web"})
	return effects(check(t, model, request).Results[0])
}

// In each of these, what leaves web pending is easy for a bound to overlook.
func TestBoundsAllowForAllThatOthersCanDo(t *testing.T) {
	t.Parallel()
	regional := app{
		kind: "StatefulSet", name: "db", replicas: 2, cpu: 8, spec: "podManagementPolicy: Parallel, " + claimTemplate,
		pod: inZones("high", "a", "b") + ", " + spreadOver("db", zoneKey),
	}
	byNode := inZones("high", "a") + ", " + strings.Replace(spreadOver("db", hostKey), "maxSkew: 1", "maxSkew: 2", 1)
	agent := app{kind: "DaemonSet", name: "agent", cpu: 2, pod: inZones("middle", "a")}
	peers := app{
		kind: "StatefulSet", name: "db", replicas: 2, cpu: 1, spec: "podManagementPolicy: Parallel",
		pod: inZones("high", "a"),
	}
	const podName = "statefulset.kubernetes.io/pod-name: db-1"
	shy := app{
		kind: "StatefulSet", name: "web", replicas: 1, cpu: 1, spec: claimTemplate,
		pod: strings.Replace(apartFrom("db", hostKey), "app: db", podName, 1),
	}
	chosen := list(peers.String(), peers.podOn(0, "t1"),
		strings.Replace(peers.podOn(1, "t1"), "app: db", "app: db, "+podName, 1))
	var many []string
	for i := range 500 {
		many = append(many, node(fmt.Sprint("z", i), 1))
	}
	ebs := func(id string) string { return "volumes: [{name: v, awsElasticBlockStore: {volumeID: " + id + "}}]" }
	nightly := object("batch/v1", "CronJob", "name: web",
		"spec: {schedule: '@daily', jobTemplate: {spec: {parallelism: 2, completions: 2, template: {spec: "+flow(
			"restartPolicy: Never", inZones("", "s"), app{}.containers(),
			"volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: {"+claimSpec+"}}}}]")+"}}}}")
	for _, c := range []struct {
		name, kind, scenario string
		cluster              []string
	}{
		{
			name: "a small pod preempts a large one, which takes the only room", scenario: "node-loss=t1",
			cluster: join(
				nodes(8, "a1", "s1", "t1"), deployed("batch", 8, "", "a1"),
				deployed("urgent", 1, inZones("high", "a", "t"), "t1"), deployed("web", 1, inZones("", "s", "t"), "t1"),
			),
		},
		{
			name: "a sibling with a volume of its own takes the zone that a pod has preempted in", scenario: "drain=a0",
			cluster: join(
				nodes(17, "a0"), nodes(8, "a1", "a2", "b1", "s1", "s2", "s3"),
				list(regional.String(), regional.podOn(0, "a0"), regional.podOn(1, "a0")),
				zonalClaim("data-db-0", "a, b"), zonalClaim("data-db-1", "a, b"),
				deployed("batch", 8, inZones("", "s"), "a1", "a2", "b1"), deployed("web", 1, inZones("", "s"), "a0"),
			),
		},
		{
			name: "the eviction of a sibling makes the node that a pod has preempted on too full", scenario: "drain=a0",
			cluster: join(
				nodes(24, "a0", "a1"), nodes(16, "a2", "a3"), nodes(8, "s1", "s2", "s3"),
				deployed("db", 8, byNode, "a0", "a0", "a1", "a1", "a2", "a3"),
				deployed("batch", 8, inZones("", "s"), "a1", "a2", "a3"), deployed("web", 1, inZones("", "s"), "a0"),
			),
		},
		{
			name: "a DaemonSet's pod is preempted, and preempts in turn", scenario: "node-loss=t1",
			cluster: join(
				nodes(4, "a1", "t1"), nodes(2, "s1"), agent.running("a1"),
				deployed("batch", 1, inZones("", "a", "s"), "a1", "a1"), list(budget("batch", "maxUnavailable: 0")),
				deployed("urgent", 1, inZones("high", "a"), "t1"), deployed("queue", 1, inZones("", "a"), "t1"),
				list(budget("queue", "maxUnavailable: 0")), deployed("web", 1, inZones("", "s"), "t1"),
			),
		},
		{
			name: "a rule selects just one pod of a StatefulSet", kind: "StatefulSet", scenario: "node-loss=t1",
			cluster: join(nodes(8, "a1", "t1"), shy.running("a1"), chosen),
		},
		{
			name: "the same on many nodes", kind: "StatefulSet", scenario: "node-loss=t1",
			cluster: join(many, nodes(8, "a1", "t1"), shy.running("a1"), chosen),
		},
		{
			name: "a volume without a claim takes the last attach slot", scenario: "node-loss=t1",
			cluster: join(
				nodes(8, "a1", "t1"), list(strings.ReplaceAll(csiNode("a1", 1), driver, "ebs.csi.aws.com")),
				deployed("db", 1, ebs("vol-1"), "t1"), deployed("web", 1, ebs("vol-2"), "t1"),
			),
		},
		{
			name: "a CronJob's own pods use up the attach slots", kind: "CronJob", scenario: "deploy",
			cluster: join(
				nodes(2, "a1"), nodes(8, "s1"), list(zonalClass, csiNode("s1", 1), nightly),
				deployed("batch", 2, "", "a1"), deployed("urgent", 2, inZones("high", "a"), ""),
			),
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			model := load(parse(t, manifest.Cluster, join(classes, c.cluster)...))
			for _, unreduced := range []bool{true, false} {
				request := engine.Request{Scenarios: list(selection(c.scenario)), Unreduced: unreduced}
				if got := effectsOn(t, model, cmp.Or(c.kind, "Deployment"), request); !strings.HasPrefix(got, "pending") {
					t.Errorf("with unreduced %v, web has %q", unreduced, got)
				}
			}
		})
	}
}

// Urgent preempts young, or the two old pods once a budget covers young. Only those make queue preempt web.
func TestABoundIsNotKeptOnceABudgetChangesTheVictims(t *testing.T) {
	t.Parallel()
	model := load(parse(t, manifest.Cluster, join(
		classes, nodes(10, "a1", "t1"), nodes(6, "b1"), nodes(4, "b2"),
		since(3, deployed("young", 4, inZones("", "a"), "a1")),
		since(2, deployed("old", 3, "", "a1")), since(1, deployed("older", 3, "", "a1")),
		deployed("urgent", 4, inZones("high", "a"), "t1"), deployed("queue", 2, inZones("middle", "b"), "t1"),
		deployed("web", 2, inZones("", "b"), "b1"),
	)...))
	request := engine.Request{Scenarios: list(selection("node-loss=t1"))}
	if got := effectsOn(t, model, "Deployment", request); got != "" {
		t.Errorf("with no budget, web has %q", got)
	}
	model.Put(parse(t, manifest.Cluster, budget("young", "maxUnavailable: 0"))[0])
	if got := effectsOn(t, model, "Deployment", request); got != "pending sometimes" {
		t.Errorf("with the budget, web has %q", got)
	}
}
