package control_test

import "testing"

const parallel = "podManagementPolicy: Parallel"

func updates(parameters string) string {
	return "updateStrategy: {type: RollingUpdate, rollingUpdate: {" + parameters + "}}"
}

func revisions(set, current, update string) string {
	return withStatus(set, "currentRevision: web-"+current+", updateRevision: web-"+update)
}

func TestStatefulSetMakesAndRemovesPods(t *testing.T) {
	v1Apart, three := runs("v1", "", apart), statefulSet(v1, "replicas: 3")
	check(t, "StatefulSet/web", []situation{
		{
			name: "in order, each pod waits for the one before", apply: all(statefulSet(v1Apart, "replicas: 4")),
			ends: "0=v1 1=v1 2=v1(pending)",
		},
		{
			name:  "in parallel, any may be the one left over",
			apply: all(statefulSet(runs("v1", "3", only("a")), "replicas: 2", parallel)),
			ends:  "0=v1 1=v1(pending) | 0=v1(pending) 1=v1",
		},
		{
			name: "an unready pod holds back the next", cluster: all(three, members(v1, "a", "a:Running")),
			ends: "0=v1 1=v1(unready) +1 held back",
		},
		{
			name: "and a replacement", cluster: all(three, members(v1, "a:Running", "a", "b")),
			then: "drain=b", ends: "0=v1(unready) 1=v1 +1 held back",
		},
		{
			name: "a pod that was never made is no drain's doing", cluster: all(three, members(v1, "a", "a:Running")),
			then: "drain=b", ends: "0=v1 1=v1(unready)",
		},
		{
			name: "in parallel nothing is held back", then: "drain=b", ends: "0=v1(unready) 1=v1",
			cluster: all(statefulSet(v1, "replicas: 2", parallel), members(v1, "a:Running", "b")),
		},
		{
			name: "a terminating pod is made again once it is gone", cluster: all(statefulSet(v1), members(v1, "a:Terminating")),
			ends: "0=v1", passes: "at most 1, at least 0 ready",
		},
		{
			name: "on a dead node it may never go",
			cluster: all(
				node("c", "taints: [{key: node.kubernetes.io/unreachable, effect: NoExecute}]"),
				statefulSet(v1),
				members(v1, "c:Terminating"),
			),
			ends:       "0=v1",
			unmodelled: "terminates on a node that is not ready",
		},
		{
			name: "a scale-down removes the first unready pod", cluster: all(three, members(v1, "a", "a", "a:Running")),
			apply: all(statefulSet(v1, "replicas: 1")), ends: "0=v1",
		},
		{
			name: "but not the second", cluster: all(three, members(v1, "a", "a:Running", "a:Running")),
			apply: all(statefulSet(v1, "replicas: 1")), ends: "0=v1 1=v1(unready) 2=v1(unready)",
		},
		{
			name: "and none while a pod that stays is unready", cluster: all(three, members(v1, "a:Running", "a", "a")),
			apply: all(statefulSet(v1, "replicas: 2")), ends: "0=v1(unready) 1=v1 2=v1",
		},
		{
			name:    "a new ordinal runs before an old one goes",
			cluster: all(statefulSet(v1Apart, "replicas: 2"), members(v1Apart, "a", "b")),
			apply:   all(statefulSet(v1Apart, "replicas: 2", "ordinals: {start: 1}")), ends: "0=v1 1=v1 2=v1(pending)",
		},
		{
			name:    "in parallel the old one goes at once",
			cluster: all(statefulSet(v1Apart, "replicas: 2", parallel), members(v1Apart, "a", "b")),
			apply:   all(statefulSet(v1Apart, "replicas: 2", parallel, "ordinals: {start: 1}")), ends: "1=v1 2=v1",
		},
		{
			name:    "but not while the new one is refused",
			cluster: all(quota("pods: 2"), statefulSet(v1, "replicas: 2", parallel), members(v1, "a", "b")),
			apply:   all(statefulSet(v1, "replicas: 2", parallel, "ordinals: {start: 1}")), ends: "0=v1 1=v1 +1 rejected",
		},
		{
			name:    "as many pods as replicas may be the wrong ones",
			cluster: all(statefulSet(v1, "replicas: 2"), member(0, v1, "a"), member(7, v1, "a")), ends: "0=v1 1=v1",
		},
	})
}

func TestStatefulSetUpdates(t *testing.T) {
	huge := runs("v2", "9")
	three := func(spec ...string) []string {
		return all(statefulSet(v1, append(spec, "replicas: 3")...), members(v1, "a", "a", "b"))
	}
	stuck := func(spec ...string) []string {
		set := revisions(statefulSet(huge, append(spec, "replicas: 2")...), "v1", "v2")
		return all(set, member(0, v1, "a"), member(1, huge, ""), controllerRevision("StatefulSet", 1, v1))
	}
	partitioned := revisions(statefulSet(v2, "replicas: 2", updates("partition: 1")), "v1", "v2")
	check(t, "StatefulSet/web", []situation{
		{
			name: "one pod at a time", cluster: three(), apply: all(statefulSet(v2, "replicas: 3")),
			ends: "0=v2 1=v2 2=v2", passes: "at most 3, at least 2 ready",
		},
		{
			name:    "from the highest down",
			cluster: three(),
			apply:   all(statefulSet(huge, "replicas: 3")),
			ends:    "0=v1 1=v1 2=v2(pending)",
		},
		{
			name: "down to the partition", cluster: three(), apply: all(statefulSet(v2, "replicas: 3", updates("partition: 2"))),
			ends: "0=v1 1=v1 2=v2",
		},
		{
			name: "OnDelete only as pods go", cluster: three(), then: "drain=b", ends: "0=v1 1=v1 2=v2",
			apply: all(statefulSet(v2, "replicas: 3", "updateStrategy: {type: OnDelete}")),
		},
		{
			name:    "a pod below the partition comes from the current revision, though none runs",
			cluster: all(partitioned, member(1, v2, "b"), controllerRevision("StatefulSet", 1, v1)), ends: "0=v1 1=v2",
		},
		{
			name: "which must be on record",
			cluster: all(
				withStatus(
					statefulSet(v2, "replicas: 2", updates("partition: 1")),
					"observedGeneration: 1, currentRevision: web-v1, updateRevision: web-v2",
				),
				member(1, v2, "b"),
			),
			ends:       "0=v2 1=v2",
			unmodelled: "ControllerRevision",
		},
		{
			name: "a mended template does not reach a stuck pod", cluster: stuck(), apply: all(statefulSet(v3, "replicas: 2")),
			ends: "0=v1 1=v2(pending) delete web-1",
		},
		{
			name: "in parallel it does", cluster: stuck(parallel), apply: all(statefulSet(v3, "replicas: 2", parallel)),
			ends: "0=v3 1=v3",
		},
		{
			name: "a rollback leaves the pods that have that template", cluster: stuck(parallel),
			apply: all(statefulSet(v1, "replicas: 2", parallel)), ends: "0=v1 1=v1", passes: "at most 2, at least 1 ready",
		},
		{
			name: "an update waits for an unready pod", cluster: all(statefulSet(v1), members(v1, "a:Running")),
			apply: all(statefulSet(v2)), ends: "0=v1(unready)", unmodelled: "waits until pod web-0 is ready",
		},
		{
			name:    "maxUnavailable is dropped up to 1.36",
			about:   version(36),
			cluster: three(parallel),
			apply: all(
				statefulSet(huge, "replicas: 3", parallel, updates("maxUnavailable: 2")),
			),
			ends: "0=v1 1=v1 2=v2(pending)",
		},
		{
			name: "and heeded from 1.37, rounded down", about: version(37), cluster: three(parallel),
			apply: all(statefulSet(huge, "replicas: 3", parallel, updates("maxUnavailable: 90%"))),
			ends:  "0=v1 1=v2(pending) 2=v2(pending)",
		},
		{
			name: "from 1.37 an unready pod is updated first", about: version(37),
			cluster: all(statefulSet(v1, "replicas: 2", parallel), members(v1, "a:Running", "b")),
			apply:   all(statefulSet(huge, "replicas: 2", parallel)), ends: "0=v2(pending) 1=v1",
		},
	})
}

func TestWhetherOnDeleteEndsAnUpdate(t *testing.T) {
	live := withStatus(statefulSet(v2, "replicas: 2", "updateStrategy: {type: OnDelete}"),
		"currentRevision: web-v1, updateRevision: web-v2")
	check(t, "StatefulSet/web", []situation{{
		name: "up to 1.36 it does not, so a later partition brings the first template back",
		cluster: all(
			live, members(v2, "a", "b"), controllerRevision("StatefulSet", 1, v1), controllerRevision("StatefulSet", 2, v2),
		),
		apply: all(statefulSet(v3, "replicas: 2", "updateStrategy: {rollingUpdate: {partition: 1}}")),
		then:  "restart", ends: "0=v1 1=v3",
	}, {
		name: "from 1.37 it does", about: version(37),
		cluster: all(
			live, members(v2, "a", "b"), controllerRevision("StatefulSet", 1, v1), controllerRevision("StatefulSet", 2, v2),
		),
		apply: all(statefulSet(v3, "replicas: 2", "updateStrategy: {rollingUpdate: {partition: 1}}")),
		from:  all(statefulSet(v2, "replicas: 2", "updateStrategy: {type: OnDelete}")),
		then:  "restart", ends: "0=v2 1=v3",
	}})
}

func TestADeletedClaimIsMadeAnew(t *testing.T) {
	const size = "accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}"
	volume := func(name, more string) string {
		return object("v1", "PersistentVolume", "name: "+name,
			"spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, nfs: {server: s, path: /}"+more+"}")
	}
	running := func(more ...string) []string {
		return append(more,
			statefulSet(v1, "volumeClaimTemplates: [{metadata: {name: data}, spec: {"+size+"}}]"),
			members(v1+", volumes: [{name: data, persistentVolumeClaim: {claimName: data-web-0}}]", "a"),
			object("v1", "PersistentVolumeClaim", "name: data-web-0, deletionTimestamp: '2026-01-01T00:00:00Z'",
				"spec: {volumeName: old, "+size+"}"),
			volume("old", ", claimRef: {namespace: default, name: data-web-0, uid: gone}"),
		)
	}
	check(t, "StatefulSet/web", []situation{
		{name: "its pod runs on", cluster: running(), ends: "0=v1"},
		{name: "the next pod gets another volume", cluster: running(volume("spare", "")), then: "restart", ends: "0=v1"},
		{name: "if there is one", cluster: running(), then: "restart", ends: "0=v1(pending)"},
	})
}
