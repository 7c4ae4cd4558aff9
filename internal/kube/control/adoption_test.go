package control_test

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/cluster/inventory"
)

// orphaned takes the owner away, and gives records the labels by which they are selected.
func orphaned(objects, kind string) string {
	objects = strings.Replace(objects, "name: web-h1, creation", "name: web-h1, labels: {app: web}, creation", 1)
	objects = strings.Replace(objects, "labels: {controller-", "labels: {app: web, controller-", 1)
	return strings.ReplaceAll(objects, ", "+ownedBy(kind, "web"), "")
}

func TestOrphansAreAdopted(t *testing.T) {
	large, next := runs("v1", "3"), runs("v2", "3")
	set := orphaned(replicas(1, large, "a", "b"), "Deployment")
	pods := orphaned(members(large, "a", "b"), "StatefulSet")
	record := orphaned(controllerRevision("StatefulSet", 1, large), "StatefulSet")
	daemons := several(controllerRevision("DaemonSet", 1, large), daemon(1, large, "a"), daemon(1, large, "b"))
	check(t, "Deployment/web", []situation{
		{name: "a ReplicaSet", cluster: all(set), apply: all(deployment(large, "replicas: 2")), ends: "v1 v1"},
		{
			name: "which is then rolled out", cluster: all(set),
			apply: all(deployment(next, "replicas: 2")), ends: "v1 v1 v2(pending)",
		},
		{
			name: "not one that the selector misses", cluster: all(strings.ReplaceAll(set, "app: web", "app: other")),
			apply: all(deployment(large)), ends: "v1(pending)",
		},
		{
			name: "the pods of a DaemonSet", judged: "DaemonSet/web", cluster: all(orphaned(daemons, "DaemonSet")),
			apply: all(daemonSet(large)), ends: "a=v1 b=v1", passes: "at most 2, at least 2 ready",
		},
	})
	check(t, "StatefulSet/web", []situation{
		{
			name: "the pods of a StatefulSet", cluster: all(pods, record),
			apply: all(statefulSet(large, "replicas: 2")), ends: "0=v1 1=v1", passes: "at most 2, at least 2 ready",
		},
		{
			name:    "which are updated",
			cluster: all(pods, record),
			apply:   all(statefulSet(next, "replicas: 2")),
			ends:    "0=v2 1=v2",
		},
		{
			name: "without their record", cluster: all(pods),
			apply: all(statefulSet(large, "replicas: 2")), ends: "0=v1 1=v1", unmodelled: "not on record",
		},
		{
			name: "or whose owner a dump leaves out", cluster: all(members(large, "a", "b")),
			apply: all(statefulSet(runs("v2", "9"), "replicas: 2")), ends: "0=v1 1=v2(pending)",
		},
	})
}

func TestADeploymentThatCouldNotBeReadIsKnownByItsReplicaSets(t *testing.T) {
	unread := func(c *inventory.Cluster) { c.Complete, c.Unread = true, []string{"Deployment"} }
	full := all(quota("pods: 2"), replicas(1, v1, "a", "b"))
	check(t, "Deployment/web", []situation{
		{name: "the same template", about: unread, cluster: full, apply: all(deployment(v1, "replicas: 2")), ends: "v1 v1"},
		{name: "another", about: unread, cluster: full, apply: all(deployment(v2, "replicas: 2")), ends: "v1 v1 +1 rejected"},
	})
}
