package control_test

import (
	"strings"
	"testing"
)

const syncFailed = "conditions: [{type: DisruptionAllowed, status: 'False', reason: SyncFailed}]"

func TestBudgetsCount(t *testing.T) {
	// The pod on a has nowhere to go, so its eviction shows as a pending replacement.
	big := runs("v1", "2")
	three := func(more ...string) []string {
		return append(more, deployment(big, "replicas: 3"), replicas(1, big, "a", "b", "b"))
	}
	const evicted, blocked = "v1 v1 v1(pending)", "v1 v1 v1 +1 blocked"
	situations := []situation{
		{name: "minAvailable leaves room for one", cluster: three(budget("minAvailable: 2")), ends: evicted},
		{name: "or for none", cluster: three(budget("minAvailable: 3")), ends: blocked},
		{name: "its share rounds up", cluster: three(budget("minAvailable: 67%")), ends: blocked},
		{name: "so does that of maxUnavailable", cluster: three(budget("maxUnavailable: 1%")), ends: evicted},
		{name: "maxUnavailable may be zero", cluster: three(budget("maxUnavailable: 0")), ends: blocked},
		{name: "a running Job has no scale", cluster: three(budget("maxUnavailable: 1"), jobPod("b")), ends: blocked},
		{name: "nor has a finished one", cluster: three(budget("maxUnavailable: 1"), jobPod("b:Succeeded")), ends: blocked},
		{
			name:    "the drain removes its own node's",
			cluster: three(budget("maxUnavailable: 1"), jobPod("a:Failed")),
			ends:    evicted,
		},
		{
			name: "but no other's", ends: blocked,
			cluster: three(budget("maxUnavailable: 1"), jobPod("a:Succeeded"), jobPod("b:Succeeded")),
		},
		{
			name:    "a plain count needs no scale",
			cluster: three(budget("minAvailable: 2"), jobPod("b:Succeeded")),
			ends:    evicted,
		},
		{
			name:    "its own failed pod adds nothing",
			cluster: three(budget("maxUnavailable: 1"), replica(1, 9, big, "b:Failed")),
			ends:    evicted,
		},
		{name: "SyncFailed is believed", cluster: three(withStatus(budget("maxUnavailable: 1"), syncFailed)), ends: blocked},
		{
			name: "until the budget needs no scale", cluster: three(withStatus(budget("maxUnavailable: 1"), syncFailed)),
			apply: all(budget("minAvailable: 2")), ends: evicted,
		},
	}
	for i := range situations {
		situations[i].then = "drain=a"
	}
	check(t, "Deployment/web", situations)
}

func TestBudgetsOverACustomOwner(t *testing.T) {
	two := func(more ...string) []string {
		for _, place := range []string{"a", "b"} {
			more = append(more, pod("name: web-"+place+", labels: {app: web}, "+ownedBy("Broker", "web"), v1, place))
		}
		return more
	}
	one := budget("maxUnavailable: 1")
	const evicted, blocked = "v1 v1", "v1 v1 +1 blocked"
	situations := []situation{
		{name: "its status shows a scale", cluster: two(withStatus(one, "expectedPods: 2")), ends: evicted},
		{name: "that may be more than its pods", cluster: two(withStatus(one, "expectedPods: 3")), ends: blocked},
		{name: "or shows that there is none", cluster: two(withStatus(one, syncFailed)), ends: blocked},
		{
			name: "which holds for the budget that replaces it", cluster: two(withStatus(one, syncFailed)),
			apply: all(budget("minAvailable: 10%")), ends: blocked,
		},
		{name: "a new budget shows neither", cluster: two(), apply: all(one), ends: evicted, unmodelled: "serves a scale"},
		{
			name:       "nor does an old snapshot",
			about:      oldSnapshot,
			cluster:    two(one),
			ends:       evicted,
			unmodelled: "serves a scale",
		},
	}
	for i := range situations {
		situations[i].then = "drain=a"
	}
	check(t, "Broker/web", situations)
}

func TestEviction(t *testing.T) {
	two := func(first, second string, budgets ...string) []string {
		return append(budgets, deployment(v1, "replicas: 2"), replicas(1, v1, first, second))
	}
	second := strings.Replace(budget("minAvailable: 0"), "name: web", "name: other", 1)
	situations := []situation{
		{
			name:    "with no budget all pods go at once",
			cluster: two("a", "a"),
			ends:    "v1 v1",
			passes:  "at most 2, at least 0 ready",
		},
		{
			name: "with one, each waits for the replacement of the last", cluster: two("a", "a", budget("maxUnavailable: 1")),
			ends: "v1 v1", passes: "at most 2, at least 1 ready",
		},
		{name: "two budgets forbid it", cluster: two("a", "b", budget("minAvailable: 0"), second), ends: "v1 v1 +1 blocked"},
		{
			name:    "an unready pod goes while the budget is met",
			cluster: two("a:Running", "b", budget("minAvailable: 1")),
			ends:    "v1 v1",
		},
		{
			name: "and stays while it is not", cluster: two("a:Running", "b", budget("minAvailable: 2")),
			ends: "v1 v1(unready) +1 blocked",
		},
		{
			name: "unless the budget always allows it", ends: "v1 v1",
			cluster: two("a:Running", "b", budget("minAvailable: 2", "unhealthyPodEvictionPolicy: AlwaysAllow")),
		},
		{
			name:    "a pod that never started always goes",
			cluster: two("a:Pending", "b", budget("minAvailable: 2"), second),
			ends:    "v1 v1",
		},
		{
			name: "an unready pod elsewhere uses up the budget", cluster: two("a", "b:Running", budget("maxUnavailable: 1")),
			ends: "v1 v1(unready) +1 blocked",
		},
	}
	for i := range situations {
		situations[i].then = "drain=a"
	}
	check(t, "Deployment/web", situations)
}

func TestFinishedAndTerminatingPods(t *testing.T) {
	large := all(deployment(runs("v1", "3", only("a"))))
	check(t, "Deployment/web", []situation{
		{name: "a running pod holds its room", cluster: all(neighbour("2", "a")), apply: large, ends: "v1(pending)"},
		{name: "a terminating one gives it back", cluster: all(neighbour("2", "a:Terminating")), apply: large, ends: "v1"},
		{
			name:    "a finished one holds none",
			cluster: all(neighbour("2", "a:Succeeded"), quota("pods: 1")),
			apply:   large,
			ends:    "v1",
		},
		{
			name:    "but is an object",
			cluster: all(neighbour("2", "a:Failed"), quota("count/pods: 1")),
			apply:   large,
			ends:    "+1 rejected",
		},
	})
}

func TestAFailedBudgetKeepsItsCounts(t *testing.T) {
	failed := func(counts string) []string {
		status := counts + ", conditions: [{type: DisruptionAllowed, status: 'False', reason: SyncFailed}]"
		return all(
			deployment(v1, "replicas: 2"), replicas(1, v1, "a:Running", "b"), jobPod("b:Succeeded"),
			withStatus(budget("maxUnavailable: 1"), status),
		)
	}
	check(t, "Deployment/web", []situation{
		{
			name:    "met: an unready pod may go",
			cluster: failed("currentHealthy: 2, desiredHealthy: 1"),
			then:    "drain=a",
			ends:    "v1 v1",
		},
		{name: "never counted", cluster: failed("currentHealthy: 0"), then: "drain=a", ends: "v1 v1(unready) +1 blocked"},
	})
}
