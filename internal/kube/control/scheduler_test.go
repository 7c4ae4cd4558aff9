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
