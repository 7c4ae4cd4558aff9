package cluster_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	podresource "k8s.io/component-helpers/resource"

	"github.com/berth/berth/internal/cluster"
)

func TestRequests(t *testing.T) {
	t.Parallel()
	one := "containers: [" + container("a", "1") + "]"
	sidecar := "{name: side, restartPolicy: Always, resources: {requests: {cpu: 2}}}"
	for _, c := range []struct {
		name, spec, status string
		// Both are in millicores.
		takes, weighs int64
	}{
		{"containers add up", "containers: [" + container("a", "1") + ", " + container("b", "500m") + "]", "", 1500, 1500},
		{"an init container counts by itself", one + ", initContainers: [" + container("i", "3") + "]", "", 3000, 3000},
		{"a sidecar adds to the containers", one + ", initContainers: [" + sidecar + "]", "", 3000, 3000},
		{
			"and to the init containers after it",
			one + ", initContainers: [" + sidecar + ", " + container("i", "3") + "]", "", 5000, 5000,
		},
		{"overhead comes on top", one + ", overhead: {cpu: 250m}", "", 1250, 1250},
		{"the pod's own requests stand for its containers'", one + ", resources: {requests: {cpu: 2}}", "", 2000, 2000},
		{"no request takes nothing, and weighs a default in a score", "containers: [{name: a}]", "", 0, 100},
		{
			"a container that has yet to shrink holds the larger amount",
			one, "containerStatuses: [{name: a, resources: {requests: {cpu: 2}}}]", 2000, 2000,
		},
		{
			"and so does a whole pod",
			one + ", resources: {requests: {cpu: 2}}", "resources: {requests: {cpu: 3}}", 3000, 3000,
		},
		{"an absurd amount does not overflow", "containers: [" + container("a", "9E") + "]", "", -1, -1},
	} {
		requests, weight := cluster.Requests(read(t, pod("name: p", c.spec, c.status))[0].Value.(*corev1.Pod))
		if c.takes < 0 {
			c.takes, c.weighs = cluster.Unlimited, cluster.Unlimited
		}
		if got := requests.Of(corev1.ResourceCPU); got != c.takes || weight.CPU != c.weighs {
			t.Errorf("%s: it takes %d and weighs %d, want %d and %d", c.name, got, weight.CPU, c.takes, c.weighs)
		}
		if places := requests.Of(corev1.ResourcePods); places != 1 {
			t.Errorf("%s: it takes %d places on its node", c.name, places)
		}
	}
}

// Requests adds nothing up for a plain pod with one container. Each case is such a pod, or one field away from it.
func TestOneContainerAsksWhatTheLibrarySays(t *testing.T) {
	t.Parallel()
	const resized = "[{name: a, resources: {requests: {cpu: 7, memory: 7Gi}}}]"
	const second = "{name: b, resources: {requests: {cpu: 5, memory: 5Gi}}}"
	for _, requests := range []string{
		"cpu: 250m, memory: 64Mi", "cpu: 0, memory: 0", "cpu: 100u, memory: 1500m", "cpu: 9E, memory: 9E",
		"cpu: 1, memory: 1G, ephemeral-storage: 1Gi, hugepages-2Mi: 4Mi, example.com/gpu: 2",
	} {
		own := "{name: a, resources: {requests: {" + requests + "}, limits: {cpu: 9E}}}"
		one := "containers: [" + own + "]"
		for _, c := range []struct{ spec, status string }{
			{one, ""},
			{"containers: [" + own + ", " + second + "]", ""},
			{one + ", initContainers: [" + second + "]", ""},
			{one + ", overhead: {cpu: 1}", ""},
			{one + ", resources: {requests: {memory: 6Gi}}", ""},
			{one, "containerStatuses: " + resized},
		} {
			p := read(t, pod("name: p", c.spec, c.status))[0].Value.(*corev1.Pod)
			sum := podresource.PodRequests(p, podresource.PodResourcesOptions{UseStatusResources: true})
			want := cluster.ResourcesOf(sum).Add(cluster.Resources{{Name: corev1.ResourcePods, Value: 1}}, 1)
			weighs := cluster.Weight{CPU: want.Of(corev1.ResourceCPU), Memory: want.Of(corev1.ResourceMemory)}
			if got, weight := cluster.Requests(p); !slices.Equal(got, want) || weight != weighs {
				t.Errorf("%+v: it takes %v and weighs %v, want %v and %v", c, got, weight, want, weighs)
			}
		}
	}
}
