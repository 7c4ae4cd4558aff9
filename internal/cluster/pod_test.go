package cluster_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
)

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomPod(random *rand.Rand, name string) string {
	owner := "{apiVersion: apps/v1, kind: ReplicaSet, controller: true, name: " + oneOf(random, "web", "db") + "}"
	return pod(
		fmt.Sprintf("name: %s, labels: {%s}, ownerReferences: [%s]",
			name, oneOf(random, "", "app: a", "app: b", "app: a, tier: x"), oneOf(random, "", owner)),
		fmt.Sprintf("nodeName: '%s', volumes: [%s], containers: [{name: c, ports: [{containerPort: 1, hostPort: %d}]}]",
			oneOf(random, "", "n1", "gone"), oneOf(random, "", "{name: v, persistentVolumeClaim: {claimName: data}}"),
			oneOf(random, 0, 80, 443)),
		"phase: "+oneOf(random, "Running", "Running", "Pending", "Succeeded"),
	)
}

// Each index must give what a scan of the pods gives, whatever has come and gone.
func TestIndexesOfPodsAgreeWithAScan(t *testing.T) {
	t.Parallel()
	c := cluster.New(inventory.Cluster{Objects: read(t, node("n1", ""))})
	selecting := func(selector string) (func() []*cluster.Pod, func(*corev1.Pod) bool) {
		written, _ := metav1.ParseToLabelSelector(selector)
		judge, _ := labels.Parse(selector)
		return func() []*cluster.Pod { return c.PodsMatching("default", cluster.NewSelector(written)) },
			func(p *corev1.Pod) bool { return judge.Matches(labels.Set(p.Labels)) }
	}
	type index struct {
		name   string
		lookUp func() []*cluster.Pod
		holds  func(*corev1.Pod) bool
	}
	web := manifest.Ref{Kind: "ReplicaSet", Namespace: "default", Name: "web"}
	http := []cluster.Port{{Socket: cluster.Socket{Number: 80, Protocol: "TCP"}}}
	indexes := []index{
		{"unscheduled", c.Unscheduled, func(p *corev1.Pod) bool { return p.Spec.NodeName == "" }},
		{
			"on a node",
			func() []*cluster.Pod { return c.Nodes[c.NodeNamed("n1")].Pods },
			func(p *corev1.Pod) bool { return p.Spec.NodeName == "n1" },
		},
		{
			"by owner",
			func() []*cluster.Pod { return c.PodsOf(web) },
			func(p *corev1.Pod) bool { return len(p.OwnerReferences) > 0 && p.OwnerReferences[0].Name == "web" },
		},
		{
			"by claim",
			func() []*cluster.Pod { return c.PodsUsing("default", "data") },
			func(p *corev1.Pod) bool { return len(p.Spec.Volumes) > 0 },
		},
		{
			"by port",
			func() []*cluster.Pod { return c.PodsClashing(http) },
			func(p *corev1.Pod) bool { return p.Spec.Containers[0].Ports[0].HostPort == 80 },
		},
	}
	for _, selector := range []string{"", "app=a", "app=a,tier=x", "app in (a,b),!tier", "app notin (a)", "tier"} {
		lookUp, holds := selecting(selector)
		indexes = append(indexes, index{"selected by " + selector, lookUp, holds})
	}

	random, pods := rand.New(rand.NewPCG(1, 0)), map[string]*corev1.Pod{}
	for step := range 300 {
		name := fmt.Sprint("p", random.IntN(12))
		if delete(pods, name); random.IntN(4) == 0 {
			c.Delete(manifest.Ref{Kind: "Pod", Namespace: "default", Name: name})
		} else {
			object := read(t, randomPod(random, name))[0]
			if c.Put(object); manifest.As[corev1.Pod](object).Status.Phase != corev1.PodSucceeded {
				pods[name] = manifest.As[corev1.Pod](object)
			}
		}
		for _, x := range indexes {
			var want []*cluster.Pod
			for _, p := range slices.Collect(maps.Values(pods)) {
				if x.holds(p) {
					want = append(want, &cluster.Pod{Pod: p})
				}
			}
			if got, want := podNames(x.lookUp()), podNames(want); got != want {
				t.Fatalf("step %d, %s: got %q, want %q", step, x.name, got, want)
			}
		}
	}
}

func TestPriorities(t *testing.T) {
	t.Parallel()
	class := func(name, fields string) string {
		return "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: " + name + "}, " + fields + "}"
	}
	view := cluster.New(inventory.Cluster{Objects: read(t,
		class("a", "value: 20, globalDefault: true"), class("b", "value: 10, globalDefault: true"), class("c", "value: 5"),
		pod("name: lowest-default", "", ""), pod("name: by-class", "priorityClassName: c", ""),
		pod("name: as-admitted", "priorityClassName: c, priority: 7", ""),
		pod("name: built-in", "priorityClassName: system-node-critical", ""),
	)}).Applying(nil)
	for name, want := range map[string]int32{"lowest-default": 10, "by-class": 5, "as-admitted": 7, "built-in": 2000001000} {
		if got := view.PriorityOf(view.Pod("default", name)); got != want {
			t.Errorf("%s has the priority %d, want %d", name, got, want)
		}
	}
	if _, exists := view.PriorityNamed("deleted"); exists {
		t.Error("a class that is not there exists")
	}
}
