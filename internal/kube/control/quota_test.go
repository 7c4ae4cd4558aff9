package control_test

import "testing"

func TestQuota(t *testing.T) {
	small := runs("v1", "1")
	pair := deployment(small, "replicas: 2")
	check(t, "Deployment/web", []situation{
		{name: "it lets in what fits", cluster: all(quota("requests.cpu: 2")), apply: all(pair), ends: "v1 v1"},
		{name: "and refuses the rest", cluster: all(quota("pods: 1")), apply: all(pair), ends: "v1 +1 rejected"},
		{
			name:    "other pods of the namespace count",
			cluster: all(quota("requests.cpu: 2"), neighbour("1", "a")), apply: all(pair), ends: "v1 +1 rejected",
		},
		{
			name:    "a pod must state what it limits",
			cluster: all(quota("requests.cpu: 2")), apply: all(deployment(v1)), ends: "+1 rejected",
		},
		{
			name:    "a LimitRange may do that for it",
			cluster: all(quota("requests.cpu: 2"), defaultRequest("1")), apply: all(deployment(v1)), ends: "v1",
		},
		{
			name:    "a rollout needs quota for its surge",
			cluster: all(quota("pods: 2")), apply: all(pair), then: "rollout", ends: "v1 v1 +1 rejected",
		},
		{name: "a drain needs none", cluster: all(quota("pods: 2")), apply: all(pair), then: "drain=a", ends: "v1 v1"},
	})
}
