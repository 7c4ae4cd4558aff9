package control_test

import "testing"

func TestPreemption(t *testing.T) {
	class := func(more ...string) string {
		return object("scheduling.k8s.io/v1", "PriorityClass", "name: high", append(more, "value: 100")...)
	}
	urgent := func(cpus string) []string { return all(deployment(runs("v1", cpus, "priorityClassName: high"))) }
	full := func(more ...string) []string { return append(more, neighbour("3", "a"), neighbour("3", "b")) }
	check(t, "Deployment/web", []situation{
		{
			name:    "a pod waits behind its equals",
			cluster: full(),
			apply:   all(deployment(runs("v1", "2"))),
			ends:    "v1(pending)",
		},
		{name: "and pushes out a lower one", cluster: full(class()), apply: urgent("2"), ends: "v1"},
		{
			name:    "unless its class forbids that",
			cluster: full(class("preemptionPolicy: Never")),
			apply:   urgent("2"),
			ends:    "v1(pending)",
		},
		{
			name:    "either node may be picked",
			cluster: full(class()),
			apply:   urgent("2"),
			judged:  "Pod/neighbour-a",
			ends:    "no pod | other",
		},
		{
			name:    "none is where that would not help",
			cluster: full(class()),
			apply:   urgent("5"),
			judged:  "Pod/neighbour-a",
			ends:    "other",
		},
	})
}

func TestAPodWhoseVolumeIsNeverMadeGivesItsRoomUp(t *testing.T) {
	const storage = "storage.k8s.io/v1"
	const mounts = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]"
	driverOnB := all(
		object(storage, "CSIDriver", "name: disk.example.com", "spec: {}"),
		object(storage, "CSINode", "name: a", "spec: {drivers: []}"),
		object(storage, "CSINode", "name: b",
			"spec: {drivers: [{name: disk.example.com, nodeID: b, topologyKeys: [kubernetes.io/hostname]}]}"),
		object(storage, "StorageClass", "name: disk",
			"provisioner: disk.example.com", "volumeBindingMode: WaitForFirstConsumer"),
		object("v1", "PersistentVolumeClaim", "name: data",
			"spec: {accessModes: [ReadWriteOnce], storageClassName: disk, resources: {requests: {storage: 1Gi}}}"),
	)
	rivalsOn := func(node string) []string {
		return all(statefulSet(runs("v1", "3", only(node), mounts)), deployment(runs("v1", "3", only(node))))
	}
	check(t, "Deployment/web", []situation{
		{name: "its rival runs in every order", cluster: driverOnB, apply: rivalsOn("a"), ends: "v1"},
		{
			name: "it never runs itself", cluster: driverOnB, apply: rivalsOn("a"), judged: "StatefulSet/web",
			ends: "0=v1(pending)",
		},
		{name: "one that gets its volume keeps the room", cluster: driverOnB, apply: rivalsOn("b"), ends: "v1 | v1(pending)"},
	})
}
