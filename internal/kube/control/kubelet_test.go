package control_test

import "testing"

func TestAttachingAVolume(t *testing.T) {
	disk := func(mode string) []string {
		common := "accessModes: [" + mode + "], storageClassName: ''"
		return all(
			object(
				"v1",
				"PersistentVolume",
				"name: data",
				"spec: "+flow(
					common,
					"capacity: {storage: 1Gi}, iscsi: {targetPortal: t, iqn: 'iqn.2001-04.com.example:d', lun: 0}",
				),
			),
			object("v1", "PersistentVolumeClaim", "name: data", "spec: "+flow(common, "resources: {requests: {storage: 1Gi}}")),
		)
	}
	const mounts = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]"
	single, pair := all(deployment(runs("v1", "", mounts))), all(deployment(runs("v1", "", mounts, apart), "replicas: 2"))
	check(t, "Deployment/web", []situation{
		{name: "ReadWriteMany goes to two nodes", cluster: disk("ReadWriteMany"), apply: pair, ends: "v1 v1"},
		{name: "ReadWriteOnce to one", cluster: disk("ReadWriteOnce"), apply: pair, ends: "v1 v1(not started)"},
		{name: "it follows its pod in a drain", cluster: disk("ReadWriteOnce"), apply: single, then: "drain=a", ends: "v1"},
		{name: "and after a loss", cluster: disk("ReadWriteOnce"), apply: single, then: "lose=a", ends: "v1"},
		{
			name:    "a rollout hangs if the new pod is on another node",
			cluster: disk("ReadWriteOnce"), apply: single, then: "rollout", ends: "v1 | v1 v1(not started)",
		},
	})
}
