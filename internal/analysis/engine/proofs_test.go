package engine_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/input/manifest"
)

// newDefault is a default class that came after the pods which are beforeDefault.
var newDefault = priorityClass("usual", 7, "globalDefault: true")

func beforeDefault(objects []string) []string { return madeAs("priority: 0", objects) }

// madeAs gives a workload's pods a field that its template lacks.
func madeAs(field string, objects []string) []string {
	for i := 1; i < len(objects); i++ {
		objects[i] = strings.Replace(objects[i], "nodeName:", field+", nodeName:", 1)
	}
	return objects
}

func needing(pods int, objects []string) []string {
	annotated := fmt.Sprintf("metadata: {annotations: {berth.dev/needs: '%d'}, ", pods)
	objects[0] = strings.Replace(objects[0], "metadata: {", annotated, 1)
	return objects
}

func withoutZone(name string, cpus int) string {
	return strings.Replace(node(name, cpus), ", "+zoneKey+": "+name[:1], "", 1)
}

// In each of these, a step of some other pod breaks what a count would like to take for granted.
func TestCountsAssumeNoMoreThanHolds(t *testing.T) {
	t.Parallel()
	padding := idleNodes(t)
	stateful := app{kind: "StatefulSet", name: "web", replicas: 1, cpu: 2, spec: claimTemplate}
	even := app{
		kind: "StatefulSet", name: "web", replicas: 3, cpu: 1, spec: claimTemplate, pod: spreadOver("web", zoneKey),
	}
	regional := app{
		kind: "StatefulSet", name: "db", replicas: 3, cpu: 2, spec: "podManagementPolicy: Parallel, " + claimTemplate,
		pod: spreadOver("db", zoneKey),
	}
	single := app{kind: "StatefulSet", name: "web", replicas: 1, cpu: 2}
	honoring := even
	honoring.pod = spreadOver("web", zoneKey, "nodeTaintsPolicy: Honor")
	urgent := app{kind: "Deployment", name: "urgent", replicas: 1, cpu: 2, pod: inZones("high", "a")}
	apart := app{kind: "Deployment", name: "web", replicas: 2, cpu: 1, pod: apartFrom("web", hostKey)}
	spreading := strings.Replace(inZones("high", "s"), "operator: In", "operator: NotIn", 1) + ", " +
		spreadOver("urgent", zoneKey)
	for _, c := range []struct {
		name, kind, scenario, want string
		cluster, apply             []string
	}{
		{
			name: "a pod is preempted once its new volume holds it to a zone", kind: "StatefulSet", scenario: "deploy",
			cluster: join(nodes(2, "a1", "b1"), list(zonalClass, csiNode("a1", 8), csiNode("b1", 8))),
			apply:   list(stateful.String(), urgent.String()),
			want:    "pending sometimes",
		},
		{
			name: "a preemption takes a second pod of an ordered set", kind: "StatefulSet", scenario: "drain=a1",
			cluster: join(
				nodes(8, "a1", "a2"), nodes(4, "b1"), nodes(3, "b2", "b3", "b4"), even.running("a1", "b1", "a2"),
				deployed("urgent", 4, inZones("high", "b"), "a1"),
			),
			want: "pending sometimes",
		},
		{
			name: "a pod that tolerates everything cannot use the room of a dead node", scenario: "node-loss=t1",
			cluster: join(
				nodes(8, "a1", "s1", "t1"), deployed("batch", 8, "", "a1"),
				deployed("urgent", 1, inZones("high", "a", "t")+", tolerations: [{operator: Exists}]", "t1"),
				deployed("web", 1, inZones("", "s", "t"), "t1"),
			),
			want: "pending sometimes",
		},
		{
			name: "a pod that spreads cannot use the room of nodes without the label", scenario: "node-loss=t1",
			cluster: join(
				nodes(8, "a1", "s1", "t1"), list(withoutZone("u1", 4), withoutZone("u2", 4)), deployed("batch", 8, "", "a1"),
				deployed("urgent", 1, spreading, "t1"), deployed("web", 1, inZones("", "s", "t"), "t1"),
			),
			want: "pending sometimes",
		},
		{
			name: "either of two pods may take the last place of their spread", scenario: "zone-loss=t",
			cluster: join(
				nodes(8, "b1", "t1", "t2"), nodes(2, "s1"),
				list(regional.String(), regional.podOn(0, "t1"), regional.podOn(1, "t2"), regional.podOn(2, "b1")),
				zonalClaim("data-db-0", "t, b"), zonalClaim("data-db-1", "t, s"), zonalClaim("data-db-2", "b"),
				deployed("web", 1, inZones("", "s", "t"), "t1"),
			),
			want: "pending sometimes",
		},
		{
			name: "a restart takes the room that spared a preemption", scenario: "restart+drain=t1",
			cluster: join(
				nodes(7, "a1"), nodes(4, "s1"), nodes(6, "t1"), deployed("batch", 3, "", "a1"),
				deployed("urgent", 4, inZones("high", "a"), "t1"), deployed("web", 2, "", "s1", "s1"),
			),
			want: "pending sometimes, unavailable sometimes",
		},
		{
			name: "a deploy preempts the pod that would block a drain", scenario: "drain=t1",
			cluster: join(
				nodes(2, "a1", "t1"), deployed("web", 2, "", "t1"), list(budget("web", "maxUnavailable: 0")),
				deployed("urgent", 2, inZones("high", "t"), ""),
			),
		},
		{
			name: "a pod that is preempted elsewhere uses up the budget", scenario: "drain=t1",
			cluster: join(
				nodes(2, "a1"), nodes(4, "t1"), deployed("web", 2, "", "a1", "t1"), list(budget("web", "maxUnavailable: 1")),
				deployed("urgent", 2, inZones("high", "a", "t"), "t1"),
			),
			want: "blocked sometimes, pending always, unavailable sometimes",
		},
		{
			name: "one target has two nodes", scenario: "node-loss=a1,a2",
			cluster: nodes(2, "a1", "a2", "b1", "b2"), apply: list(apart.String()),
			want: "outage sometimes",
		},
		{
			name: "a new default class lets a deploy push the pods together", scenario: "node-loss=b1",
			cluster: join(
				list(newDefault), nodes(2, "a1"), nodes(4, "b1", "c1"), beforeDefault(deployed("web", 2, "", "a1", "b1")),
				deployed("usual", 2, inZones("", "a"), ""),
			),
			want: "outage sometimes",
		},
		{
			name: "a new default class lets a rollout preempt its own pods", scenario: "rollout",
			cluster: join(list(newDefault), nodes(2, "a1"), needing(2, beforeDefault(deployed("web", 1, "", "a1", "a1")))),
			want:    "pending sometimes, unavailable always",
		},
		{
			name: "a new default class makes a victim the equal of its preemptor", scenario: "rollout",
			cluster: join(
				list(newDefault), nodes(3, "a1"), nodes(6, "a2"), beforeDefault(deployed("batch", 3, "", "a1")),
				deployed("web", 3, "", "a2", "a2"),
			),
			want: "pending sometimes",
		},
		{
			name: "the same, where the preemptor only waits for a pod to terminate", scenario: "restart",
			cluster: join(
				list(newDefault), nodes(4, "a1"), nodes(6, "a2"), beforeDefault(deployed("batch", 2, "", "a1", "a1")),
				deployed("web", 3, "", "a2", "a2"),
			),
			want: "pending sometimes",
		},
		{
			name: "the same in a loss", scenario: "node-loss=t1",
			cluster: join(
				list(newDefault), nodes(6, "a1", "a2"), nodes(8, "t1"), beforeDefault(deployed("batch", 6, "", "a1")),
				deployed("queue", 6, inZones("middle", "a"), "a2"), deployed("web", 2, "", "t1", "t1", "t1", "t1"),
			),
			want: "outage always, pending sometimes",
		},
		{
			name: "a displaced pod's class has been raised", scenario: "node-loss=t1",
			cluster: join(
				nodes(2, "a1", "t1"), deployed("web", 2, "priorityClassName: middle", "a1"),
				beforeDefault(deployed("db", 2, "priorityClassName: high", "t1")),
			),
			want: "pending always",
		},
		{
			name: "the same at any node", scenario: "drain",
			cluster: join(
				nodes(2, "a1", "t1"), nodes(1, "b1"), deployed("web", 2, "", "a1"),
				beforeDefault(deployed("db", 1, inZones("high", "a"), "b1")), deployed("queue", 1, inZone("t"), "t1"),
				list(budget("web", "minAvailable: 1")),
			),
			want: "blocked always, pending always",
		},
		{
			name: "another class has become the default", scenario: "node-loss=t1",
			cluster: join(
				list(newDefault), nodes(2, "a1", "t1"), deployed("web", 2, "priorityClassName: middle", "a1"),
				madeAs("priorityClassName: middle", app{kind: "StatefulSet", name: "db", replicas: 1, cpu: 2}.running("t1")),
			),
			want: "pending always",
		},
		{
			name: "a drain that hangs leaves a pod that the spread does not count", kind: "StatefulSet",
			scenario: "drain+restart",
			cluster: join(
				nodes(8, "a1", "a2", "b1", "b2"), honoring.running("a1", "b1", "b2"), list(budget("web", "maxUnavailable: 0")),
			),
			want: "pending sometimes",
		},
		{
			name: "a replacement preempts in time to keep its workload up", scenario: "drain=t1",
			cluster: join(
				nodes(2, "a1", "t1"), deployed("batch", 2, "", "a1"), deployed("web", 1, inZones("high", "a"), "t1", "t1"),
			),
			want: "unavailable sometimes",
		},
		{
			name: "a deploy takes the room that a replacement needs", scenario: "drain=t1",
			cluster: join(nodes(2, "a1", "t1"), deployed("web", 1, "", "t1", "t1")),
			apply:   list(app{kind: "Deployment", name: "db", replicas: 1, cpu: 2}.String()),
			want:    "pending always, unavailable always",
		},
		{
			name: "a deploy frees it", scenario: "drain=t1",
			cluster: join(nodes(2, "a1", "t1"), deployed("web", 1, "", "t1", "t1"), deployed("db", 2, inZone("a"), "a1")),
			apply:   list(app{kind: "Deployment", name: "db", cpu: 2, pod: inZone("a")}.String()),
			want:    "unavailable sometimes",
		},
		{
			name: "a loss preempts the pod that a rollout would stop", kind: "StatefulSet", scenario: "zone-loss+rollout",
			cluster: join(
				nodes(2, "a1", "t1"), needing(1, single.running("a1")), deployed("urgent", 2, inZones("high", "a"), "t1"),
			),
			want: "pending always",
		},
		{
			name: "a drain frees room for a pod that passes the cordon", scenario: "node-loss+drain=a1",
			cluster: join(
				nodes(2, "a1", "t1"), deployed("batch", 2, "", "a1"),
				deployed("web", 2, "tolerations: [{operator: Exists}]", "t1"),
			),
		},
		{
			name: "a pod preempts its way to a sibling while the old one terminates", scenario: "restart+node-loss=b1",
			cluster: join(
				nodes(1, "a1"), nodes(2, "b1"), deployed("web", 1, "priorityClassName: high", "a1", "b1"),
				deployed("batch", 1, "", "b1"),
			),
			want: "outage sometimes, pending always",
		},
		{
			name: "a waiting pod takes the room that a restart frees on the target", kind: "StatefulSet",
			scenario: "restart+drain=a1",
			cluster: join(
				nodes(2, "a1"), single.running("a1"), list(budget("web", "minAvailable: 1")), deployed("queue", 2, "", ""),
			),
			want: "blocked sometimes, pending sometimes",
		},
		{
			name: "a claim that no pod uses takes the last of a quota", kind: "StatefulSet", scenario: "deploy",
			cluster: join(nodes(2, "a1"), list(
				zonalClass, csiNode("a1", 8),
				object("v1", "ResourceQuota", "name: claims", "spec: {hard: {persistentvolumeclaims: 1}}"),
			)),
			apply: list(stateful.String(), object("v1", "PersistentVolumeClaim", "name: spare", "spec: "+flow(claimSpec))),
			want:  "rejected sometimes",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			model := load(parse(t, manifest.Cluster, join(classes, c.cluster)...))
			for _, unreduced := range []bool{true, false} {
				request := engine.Request{
					Apply: parse(t, manifest.Manifests, c.apply...), Scenarios: list(selection(c.scenario)), Unreduced: unreduced,
				}
				if got := effectsOn(t, model, cmp.Or(c.kind, "Deployment"), request); got != c.want {
					t.Errorf("with unreduced %v, web has %q, want %q", unreduced, got, c.want)
				}
			}
			// A chain could aim at the idle nodes.
			if !strings.Contains(c.scenario, "+") {
				large := load(append(parse(t, manifest.Cluster, join(classes, c.cluster)...), padding...))
				request := engine.Request{Apply: parse(t, manifest.Manifests, c.apply...), Scenarios: list(selection(c.scenario))}
				if got := effectsOn(t, large, cmp.Or(c.kind, "Deployment"), request); got != c.want {
					t.Errorf("on a large cluster, web has %q, want %q", got, c.want)
				}
			}
		})
	}
}

// Neither node's pod alone takes the room that the surge needs.
func TestALargeDaemonSetMeetsTheLoadOfAWholeZone(t *testing.T) {
	t.Parallel()
	cluster, names := nodes(4, "a1", "t1", "t2"), list("a1")
	for i := range 24 {
		names = append(names, fmt.Sprint("z", i))
	}
	web := app{
		kind: "DaemonSet", name: "web", cpu: 1, pod: inZones("", "a", "z"),
		spec: "updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}",
	}
	cluster = join(cluster, nodes(4, names[1:]...), web.running(names...))
	cluster = join(cluster, deployed("batch", 1, inZones("", "a", "t"), "t1", "t1", "t2"))
	request := engine.Request{Scenarios: list(engine.Selection{Scenario: "zone-loss+rollout", FirstTarget: "t"})}
	if got := effectsOn(t, load(parse(t, manifest.Cluster, cluster...)), "DaemonSet", request); got != "pending always" {
		t.Errorf("web has %q", got)
	}
}

func TestCountsAllowForNodesThatAreReplaced(t *testing.T) {
	t.Parallel()
	const either = "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" +
		"{matchExpressions: [{key: " + hostKey + ", operator: In, values: [a1, a2]}]}, " +
		"{matchExpressions: [{key: " + zoneKey + ", operator: In, values: [b]}]}]}}}"
	for _, c := range []struct {
		name, want string
		cluster    []string
	}{
		{
			name: "pods that pass a cordon go back to the node, and are deleted with it", want: "unavailable sometimes",
			cluster: join(nodes(8, "a1", "a2"), deployed("web", 1, "tolerations: [{operator: Exists}]", "a1", "a2")),
		},
		{
			name: "the old nodes that take a pod go before the new ones come", want: "blocked always",
			cluster: join(
				nodes(8, "a1", "a2"), list(node("b1", 8, "unschedulable: true"), node("b2", 8, "unschedulable: true")),
				deployed("web", 1, either, "a1", "a2"),
			),
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			model := load(parse(t, manifest.Cluster, append(c.cluster, budget("web", "minAvailable: 1"))...))
			for _, unreduced := range []bool{true, false} {
				request := engine.Request{
					Scenarios: list(selection("upgrade")), Upgrade: engine.UpgradePlan{Replace: true}, Unreduced: unreduced,
				}
				if got := effectsOn(t, model, "Deployment", request); got != c.want {
					t.Errorf("with unreduced %v, web has %q, want %q", unreduced, got, c.want)
				}
			}
		})
	}
}
