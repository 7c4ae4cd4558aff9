package control_test

import "testing"

func TestDaemonSet(t *testing.T) {
	const onDelete = "updateStrategy: {type: OnDelete}"
	large, huge := runs("v1", "3"), runs("v2", "9")
	running := func(podSpec string) []string {
		return all(daemonSet(podSpec), daemon(1, podSpec, "a"), daemon(1, podSpec, "b"))
	}
	generation := func(set, number string) string {
		return withMetadata(set, "annotations: {deprecated.daemonset.template.generation: '"+number+"'}")
	}
	oldPods := several(daemon(1, v1, "a"), daemon(1, v1, "b"))
	surge := updates("maxSurge: 1, maxUnavailable: 0")
	check(t, "DaemonSet/web", []situation{
		{name: "each node that it selects gets a pod", apply: all(daemonSet(runs("v1", "", only("b")))), ends: "b=v1"},
		{
			name: "a taint keeps it off, and a cordon does not", apply: all(daemonSet(v1)), ends: "a=v1 b=v1 d=v1",
			cluster: all(node("c", "taints: [{key: mine, effect: NoSchedule}]"), node("d", "unschedulable: true")),
		},
		{
			name:    "a full node leaves its pod pending",
			cluster: all(neighbour("2", "a")),
			apply:   all(daemonSet(large)),
			ends:    "a=v1(pending) b=v1",
		},
		{
			name: "an update takes one node at a time", cluster: running(v1), apply: all(daemonSet(v2)),
			ends: "a=v2 b=v2", passes: "at most 2, at least 1 ready",
		},
		{
			name:    "in any order",
			cluster: running(v1),
			apply:   all(daemonSet(huge)),
			ends:    "a=v1 b=v2(pending) | a=v2(pending) b=v1",
		},
		{
			name: "a surge starts the new pod beside the old", cluster: running(v1), apply: all(daemonSet(v2, surge)),
			ends: "a=v2 b=v2", passes: "at most 4, at least 2 ready",
		},
		{
			name: "and needs room for both", cluster: running(large), apply: all(daemonSet(runs("v2", "3"), surge)),
			ends: "a=v1 a=v2(pending) b=v1 | a=v1 b=v1 b=v2(pending)",
		},
		{
			name:    "a pod goes from a node that is no longer selected",
			cluster: running(v1),
			apply:   all(daemonSet(runs("v2", "", only("b")))),
			ends:    "b=v2",
		},
		{
			name: "an old pod that is not ready goes once its successor exists", apply: all(daemonSet(huge, surge)),
			cluster: all(daemonSet(v1), daemon(1, v1, "a:Running"), daemon(1, v1, "b:Running")),
			ends:    "a=v2(pending) b=v2(pending)",
		},
		{
			name: "its successor is made first, and does not use up the surge", apply: all(daemonSet(huge, surge)),
			cluster: all(daemonSet(v1), daemon(1, v1, "a"), daemon(1, v1, "b:Running")),
			ends:    "a=v1 a=v2(pending) b=v2(pending)",
		},
		{
			name:    "a stuck successor uses up its part of the surge",
			cluster: all(node("c"), quota("pods: 4"), daemonSet(v1), daemon(1, v1, "a"), daemon(1, v1, "b"), daemon(1, v1, "c")),
			apply:   all(daemonSet(huge, updates("maxSurge: 2, maxUnavailable: 0"))),
			ends: "a=v1 a=v2(pending) b=v1 c=v1 +1 rejected | a=v1 b=v1 b=v2(pending) c=v1 +1 rejected | " +
				"a=v1 b=v1 c=v1 c=v2(pending) +1 rejected",
		},
		{
			name: "of two old pods on a node the stuck one goes", from: all(daemonSet(huge, surge)), cluster: running(v1),
			apply: all(daemonSet(v3, surge)), ends: "a=v3 b=v3",
		},
		{
			name: "without a surge a node keeps its first pod", from: all(daemonSet(huge, surge)), cluster: running(v1),
			apply: all(daemonSet(huge, onDelete)), ends: "a=v1 b=v1",
		},
		{name: "a drain leaves its pods", cluster: running(v1), then: "drain=a", ends: "a=v1 b=v1"},
		{name: "a dead node gets none", cluster: running(v1), then: "lose=a", ends: "b=v1"},
		{
			name:    "OnDelete leaves old pods",
			cluster: all(generation(daemonSet(v2, onDelete), "2"), oldPods),
			ends:    "a=v1 b=v1",
		},
		{
			name: "their generation tells that they are old", then: "restart", ends: "a=v1 b=v2(pending) | a=v2(pending) b=v1",
			cluster: all(generation(daemonSet(huge, onDelete), "2"), oldPods),
		},
		{
			name: "so does the newest ControllerRevision", ends: "a=v2 b=v2",
			cluster: all(daemonSet(v2), oldPods, controllerRevision("DaemonSet", 1, v1), controllerRevision("DaemonSet", 2, v2)),
		},
		{
			name:   "after a rollback pods of an earlier generation are current",
			ends:   "a=v1 b=v1",
			passes: "at most 2, at least 2 ready",
			cluster: all(
				generation(daemonSet(v1), "3"),
				oldPods,
				controllerRevision("DaemonSet", 3, v1),
				controllerRevision("DaemonSet", 2, v2),
			),
		},
	})
}

func TestDaemonPodsOnNodesThatWereTaintedLater(t *testing.T) {
	tainted := node("c", "taints: [{key: mine, effect: NoSchedule}]")
	running := all(tainted, daemonSet(v1), daemon(1, v1, "a"), daemon(1, v1, "b"), daemon(1, v1, "c"))
	unready := all(tainted, daemonSet(v1), daemon(1, v1, "a"), daemon(1, v1, "b"), daemon(1, v1, "c:Running"))
	surge, huge := updates("maxSurge: 1, maxUnavailable: 0"), runs("v2", "9")
	check(t, "DaemonSet/web", []situation{
		{name: "they stay", cluster: running, ends: "a=v1 b=v1 c=v1"},
		{name: "until an update", cluster: running, apply: all(daemonSet(v2)), ends: "a=v2 b=v2"},
		{name: "also one with a surge", cluster: running, apply: all(daemonSet(v2, surge)), ends: "a=v2 b=v2"},
		{
			name: "which waits until enough pods run elsewhere", apply: all(daemonSet(huge, surge)),
			cluster: all(tainted, daemonSet(v1), daemon(1, v1, "c")), ends: "a=v2(pending) b=v2(pending) c=v1",
		},
		{name: "but not for one that is unready", cluster: unready, apply: all(daemonSet(v2, surge)), ends: "a=v2 b=v2"},
		{
			name: "OnDelete leaves them", cluster: running, apply: all(daemonSet(v2, "updateStrategy: {type: OnDelete}")),
			ends: "a=v1 b=v1 c=v1",
		},
		{
			name: "a new one that is unready holds the update up", ends: "a=v1 b=v1 c=v2(unready)",
			cluster: all(tainted, daemonSet(v2), daemon(1, v1, "a"), daemon(1, v1, "b"), daemon(2, v2, "c:Running"),
				controllerRevision("DaemonSet", 1, v1), controllerRevision("DaemonSet", 2, v2)),
		},
	})
}

func TestADaemonSetBesideADeadNode(t *testing.T) {
	const key = "key: node.kubernetes.io/unreachable"
	dead := node("c", "taints: [{"+key+", effect: NoSchedule}, {"+key+", effect: NoExecute}]")
	made := v1 + ", tolerations: [{" + key + ", operator: Exists, effect: NoExecute}]"
	running := all(dead, daemonSet(v1), daemon(1, made, "a"), daemon(1, made, "b"), daemon(1, made, "c:Running"))
	check(t, "DaemonSet/web", []situation{
		{name: "its pod stays there", cluster: running, ends: "a=v1 b=v1 c=v1(unready)"},
		{
			name: "and may never end in an update", cluster: running, apply: all(daemonSet(v2)),
			ends: "a=v2 b=v2", unmodelled: "holds the update up",
		},
		{name: "a new one keeps off it", cluster: all(dead), apply: all(daemonSet(v1)), ends: "a=v1 b=v1"},
		{
			name:       "unless it tolerates all",
			cluster:    all(dead),
			apply:      all(daemonSet(v1 + ", tolerations: [{operator: Exists}]")),
			ends:       "a=v1 b=v1 c=v1",
			unmodelled: "node c, which is not ready",
		},
	})
}
