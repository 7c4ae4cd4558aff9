package control_test

import "testing"

func TestAReplicaSetKeepsItsPods(t *testing.T) {
	small, huge := runs("v1", "1"), runs("v2", "9")
	set := func(podSpec, replicas string) string { return workload("ReplicaSet", podSpec, "replicas: "+replicas) }
	own := func(place string) string {
		return pod("name: web-"+place+", labels: {app: web}, "+ownedBy("ReplicaSet", "web"), small, place)
	}
	running := all(set(small, "2"), own("a"), own("b"))
	edited := func(podSpec string) []string {
		return all(withMetadata(set(podSpec, "2"), "generation: 2"), own("a"), own("b"))
	}
	check(t, "ReplicaSet/web", []situation{
		{name: "a new template replaces none", cluster: running, apply: all(set(huge, "2")), ends: "v1 v1"},
		{name: "it makes the further ones", cluster: running, apply: all(set(huge, "3")), ends: "v1 v1 v2(pending)"},
		{name: "old ones go in a scale-down", cluster: running, apply: all(set(huge, "1")), ends: "v1"},
		{name: "a replacement has the present template", cluster: edited(huge), then: "drain=a", ends: "v1 v2(pending)"},
		{
			name: "also where a webhook may have changed it", cluster: edited(runs("v1", "9")), then: "drain=a",
			ends: "v1 v1(pending)", unmodelled: "earlier template",
		},
		{name: "one that was only scaled", cluster: edited(small), then: "drain=a", ends: "v1 v1"},
	})
}
