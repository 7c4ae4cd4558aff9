package control_test

import (
	"strings"
	"testing"
)

func rolling(surge, unavailable string) string {
	return "strategy: {rollingUpdate: {maxSurge: " + surge + ", maxUnavailable: " + unavailable + "}}"
}

func TestDeploymentRollsOut(t *testing.T) {
	v1Apart, v2Apart, v3Apart := runs("v1", "", apart), runs("v2", "", apart), runs("v3", "", apart)
	twoOfV1 := all(deployment(v1, "replicas: 2"), replicas(1, v1, "a", "b"))
	twoApart := all(deployment(v1Apart, "replicas: 2"), replicas(1, v1Apart, "a", "b"))
	stuck := all(deployment(v2Apart, "replicas: 2"), replicas(1, v1Apart, "a", "b"), replicas(2, v2Apart, ""))
	check(t, "Deployment/web", []situation{
		{
			name:  "a first deploy makes all pods at once",
			apply: all(deployment(v1Apart, "replicas: 3")),
			ends:  "v1 v1 v1(pending)",
		},
		{
			name: "by default the surge rounds up and the unavailable down", cluster: twoOfV1,
			apply: all(deployment(v2, "replicas: 2")), ends: "v2 v2", passes: "at most 4, at least 2 ready",
		},
		{
			name:    "with no surge an old pod goes first",
			cluster: twoApart,
			apply: all(
				deployment(v2Apart, "replicas: 2", rolling("0", "1")),
			),
			ends:   "v2 v2",
			passes: "at most 3, at least 1 ready",
		},
		{
			name: "where both round to zero one pod may be unavailable", cluster: twoApart,
			apply: all(deployment(v2Apart, "replicas: 2", rolling("0", "10%"))), ends: "v2 v2",
		},
		{
			name: "no old pod goes for a surge pod that has no node", cluster: twoApart,
			apply: all(deployment(v2Apart, "replicas: 2")), ends: "v1 v1 v2(pending)",
		},
		{
			name: "Recreate stops all old pods first", cluster: twoApart,
			apply: all(deployment(v2Apart, "replicas: 2", "strategy: {type: Recreate}")),
			ends:  "v2 v2", passes: "at most 2, at least 0 ready",
		},
		{
			name:    "an old pod that is not ready goes without waiting",
			cluster: all(deployment(v1Apart, "replicas: 2"), replicas(1, v1Apart, "a", "b:Running")),
			apply:   all(deployment(v2Apart, "replicas: 2", rolling("1", "1"))), ends: "v2 v2",
		},
		{name: "a restart is a rollout of the same template", cluster: twoApart, then: "rollout", ends: "v1 v1 v1(pending)"},
		{name: "a rollout under way stays where it is stuck", cluster: stuck, ends: "v1 v1 v2(pending)"},
		{
			name: "a rollback takes up the old ReplicaSet", cluster: stuck,
			apply: all(deployment(v1Apart, "replicas: 2")), ends: "v1 v1", passes: "at most 3, at least 2 ready",
		},
		{
			name: "a third template takes the place of the stuck one", cluster: stuck,
			apply: all(deployment(v3Apart, "replicas: 2")), ends: "v1 v1 v3(pending)",
		},
		{
			name: "an old ReplicaSet replaces its own pods",
			cluster: all(
				deployment(runs("v2", "9"), "replicas: 2"),
				replicas(1, v1, "a", "b"),
				replicas(2, runs("v2", "9"), ""),
			),
			then: "lose=a",
			ends: "v1 v1 v2(pending)",
		},
		{
			name:    "an old ReplicaSet that lacks its pod makes it",
			cluster: all(deployment(runs("v2", "9")), replicaSet(1, 1, v1), replicas(2, runs("v2", "9"), "")),
			ends:    "v1 v2(pending)",
		},
	})
}

func TestDeploymentScales(t *testing.T) {
	huge := runs("v2", "9")
	check(t, "Deployment/web", []situation{
		{
			name:    "a pod that is not ready goes first",
			cluster: all(deployment(v1, "replicas: 2"), replicas(1, v1, "a", "b:Running")),
			apply:   all(deployment(v1, "replicas: 1")), ends: "v1",
		},
		{
			name:    "the one ReplicaSet is scaled before the template is looked at",
			cluster: all(deployment(v1), replicas(1, v1, "a")),
			apply:   all(deployment(huge, "replicas: 3")), ends: "v1 v1 v1 v2(pending)",
		},
		{
			name:    "two ReplicaSets are scaled in proportion",
			cluster: all(deployment(huge, "replicas: 2"), replicas(1, v1, "a", "b"), replicas(2, huge, "")),
			apply:   all(deployment(huge, "replicas: 4", rolling("2", "0"))), ends: "v1 v1 v1 v1 v2(pending) v2(pending)",
		},
		{
			name:  "a new workload starts at its autoscaler's minimum",
			apply: all(deployment(v1), autoscaler(2, 5)),
			ends:  "v1 v1",
		},
		{
			name:  "an autoscaler leaves zero alone",
			apply: all(deployment(v1, "replicas: 0"), autoscaler(2, 5)),
			ends:  "no pod",
		},
		{
			name:  "it settles at its minimum, whatever replicas it states",
			apply: all(deployment(v1, "replicas: 3"), autoscaler(2, 5)),
			ends:  "v1 v1",
		},
		{name: "with a minimum of zero it starts with a pod", apply: all(deployment(v1), autoscaler(0, 5)), ends: "v1"},
		{
			name:    "a raised minimum scales a workload that is not in the manifests",
			cluster: all(deployment(v1), replicas(1, v1, "a"), autoscaler(1, 5)), apply: all(autoscaler(3, 5)), ends: "v1 v1 v1",
		},
		{
			name:    "an autoscaled workload keeps its count",
			cluster: all(deployment(v1, "replicas: 2"), replicas(1, v1, "a", "b"), autoscaler(1, 5)),
			apply:   all(deployment(v1, "replicas: 1")), ends: "v1 v1",
		},
		{
			name:    "unless the manifest asks for more",
			cluster: all(deployment(v1), replicas(1, v1, "a"), autoscaler(1, 3)),
			apply:   all(deployment(v1, "replicas: 4")), ends: "v1 v1 v1",
		},
	})
}

func TestPausedDeployment(t *testing.T) {
	onA, huge := runs("v1", "", only("a")), runs("v2", "9")
	paused := all(deployment(v2, "paused: true"), replicas(1, onA, "a"))
	check(t, "Deployment/web", []situation{
		{name: "a new one gets no pod", apply: all(deployment(v1, "paused: true")), ends: "no pod"},
		{name: "it replaces a pod from the old template", cluster: paused, then: "drain=a", ends: "v1(pending)"},
		{name: "it scales the old ReplicaSet", cluster: paused, apply: all(deployment(v3, "replicas: 2")), ends: "v1 v1"},
		{name: "resuming rolls out", cluster: paused, apply: all(deployment(v2, "paused: false")), ends: "v2"},
		{name: "it cannot be restarted", cluster: paused, then: "rollout", ends: "v1", unmodelled: "spec.paused"},
		{
			name:    "a rollout stands still",
			cluster: all(deployment(v2, "replicas: 2", "paused: true"), replicas(1, v1, "a", "b"), replicas(2, v2, "a")),
			ends:    "v1 v1 v2",
		},
		{
			name:    "old pods go once the new ReplicaSet has all the replicas",
			cluster: all(deployment(v2, "paused: true"), replicas(1, v1, "a"), replicas(2, v2, "")), ends: "v2",
		},
		{
			name:    "a manifest that pauses changes no pod",
			cluster: all(deployment(v1), replicas(1, v1, "a")), apply: all(deployment(huge, "paused: true")), ends: "v1",
		},
	})
}

func TestAHalfDoneRolloutGetsAnotherStrategy(t *testing.T) {
	huge := runs("v2", "9")
	const recreate = "strategy: {type: Recreate}"
	surge := func(pods string) string {
		return "strategy: {rollingUpdate: {maxUnavailable: 1, maxSurge: " + pods + "}}"
	}
	halfDone := func(spec ...string) []string {
		return all(deployment(huge, spec...), replicas(1, v1, "a", "b"), replicas(2, huge, "", ""))
	}
	rolling, stalled := halfDone("replicas: 3", surge("1")), halfDone("replicas: 2", recreate)
	stalled[1] = strings.Replace(
		stalled[1],
		"annotations: {",
		"annotations: {deployment.kubernetes.io/desired-replicas: '3', ",
		1,
	)
	const unchanged = "v1 v1 v2(pending) v2(pending)"
	check(t, "Deployment/web", []situation{
		{name: "Recreate ends it", cluster: rolling, apply: all(deployment(v3, "replicas: 3", recreate)), ends: "v3 v3 v3"},
		{
			name:    "but not with other replicas",
			cluster: rolling,
			apply:   all(deployment(v3, "replicas: 2", recreate)),
			ends:    unchanged,
		},
		{name: "it stays stuck", cluster: stalled, apply: all(deployment(v3, "replicas: 2", recreate)), ends: unchanged},
		{
			name:    "until they are as before",
			cluster: stalled,
			apply:   all(deployment(v3, "replicas: 3", recreate)),
			ends:    "v3 v3 v3",
		},
		{
			name: "a pause shares a larger surge out", cluster: halfDone("replicas: 3", surge("1"), "paused: true"),
			apply: all(deployment(huge, "replicas: 3", surge("3"))), ends: "v1 v1 v1 v2(pending) v2(pending) v2(pending)",
		},
	})
}
