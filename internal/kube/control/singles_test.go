package control_test

import "testing"

func TestABarePod(t *testing.T) {
	written := func(podSpec string) string { return object("v1", "Pod", "name: web", "spec: "+flow(podSpec)) }
	running := all(pod("name: web", v1, "a"))
	check(t, "Pod/web", []situation{
		{name: "it is made once", apply: all(written(v1)), ends: "v1"},
		{name: "a new one takes the old one's place", from: all(written(v1)), apply: all(written(v2)), ends: "v2"},
		{name: "nothing makes it again after a drain", cluster: running, then: "drain=a", ends: "no pod"},
		{name: "nor after a loss", cluster: running, then: "lose=a", ends: "no pod"},
		{name: "a restart does", cluster: running, then: "restart", ends: "v1"},
	})
}

func TestPodsOfACustomOwner(t *testing.T) {
	owned := func(name, podSpec, place string) string {
		return pod("name: "+name+", "+ownedBy("Database", "web"), podSpec, place)
	}
	pair := all(owned("first", v1, "a"), owned("second", runs("v2", "3"), "b"))
	check(t, "Database/web", []situation{
		{name: "each is made again as it was", cluster: pair, then: "lose=b", ends: "v1 v2"},
		{
			name:    "and may find no room",
			cluster: append(all(neighbour("2", "a")), pair...),
			then:    "drain=b",
			ends:    "v1 v2(pending)",
		},
		{
			name:    "a restart takes one at a time",
			cluster: pair,
			then:    "restart",
			ends:    "v1 v2",
			passes:  "at most 2, at least 1 ready",
		},
	})
}

func TestABarePodIsAppliedAgain(t *testing.T) {
	written := func(podSpec string) string { return object("v1", "Pod", "name: web", "spec: "+flow(podSpec)) }
	hook := withMetadata(written(v1), "annotations: {argocd.argoproj.io/hook: Sync}")
	done := all(pod("name: web", v1, "a:Succeeded"))
	// Its node has been cordoned since, so a pod that was made anew would wait.
	closed := func(podSpec string) []string {
		return all(node("c", "unschedulable: true"), pod("name: web", podSpec, "c"))
	}
	first, second := runs("v1", "", only("c")), runs("v2", "", only("c"))
	check(t, "Pod/web", []situation{
		{name: "one that has finished does not run", cluster: done, apply: all(written(v1)), ends: "no pod"},
		{name: "a hook does", cluster: done, apply: all(hook), ends: "v1"},
		{name: "one that runs stays where it is", cluster: closed(first), apply: all(written(first)), ends: "v1"},
		{name: "also for another image", cluster: closed(first), apply: all(written(second)), ends: "v2"},
		{
			name: "a restart makes it from the manifest", cluster: closed(first), apply: all(written(second)),
			then: "restart", ends: "v2(pending)",
		},
	})
}
