package cluster_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
)

func randomNodeTerm(random *rand.Rand) string {
	var expressions []string
	for range random.IntN(3) {
		expressions = append(expressions, "{key: "+oneOf(random, "zone", "size", "unused")+", operator: "+oneOf(random,
			"In, values: [a]", "In, values: [b, '8']", "NotIn, values: [a, '2']", "Exists", "DoesNotExist",
			"Gt, values: ['2']", "Lt, values: ['8']", "Gt, values: [many]")+"}")
	}
	byName := fmt.Sprintf("{key: metadata.name, operator: %s, values: [%s]}",
		oneOf(random, "In", "NotIn"), oneOf(random, "n3", "n69", "gone"))
	fields := oneOf(random, "", "", byName)
	return fmt.Sprintf("{matchExpressions: [%s], matchFields: [%s]}", strings.Join(expressions, ", "), fields)
}

// The judge is the scheduler's own matching. There are more nodes than one word of a set holds.
func TestNodeSelectionAgreesWithTheScheduler(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 0))
	var documents []string
	for i := range 70 {
		labels := oneOf(random, "", "zone: a,", "zone: b,") + oneOf(random, "", "size: '2'", "size: '8'", "size: large")
		documents = append(documents, node(fmt.Sprint("n", i), labels))
	}
	nodes := read(t, documents...)
	c := cluster.New(inventory.Cluster{Objects: nodes})
	for range 300 {
		terms := randomNodeTerm(random) + oneOf(random, "", ", "+randomNodeTerm(random))
		spec := "nodeSelector: {" + oneOf(random, "", "", "zone: a") + "}, " +
			"affinity: {nodeAffinity: {" + cluster.RequiredDuringScheduling + ": {nodeSelectorTerms: [" + terms + "]}}}"
		p := manifest.As[corev1.Pod](read(t, pod("name: p", spec, ""))[0])
		selected, judge := c.NodesSelectedBy(&p.Spec, nil), nodeaffinity.GetRequiredNodeAffinity(p)
		for _, n := range nodes {
			value := manifest.As[corev1.Node](n)
			if want, _ := judge.Match(value); selected.Has(c.NodeNamed(n.Name)) != want {
				t.Fatalf("%s\non %s with %v: want %v", spec, n.Name, value.Labels, want)
			}
		}
	}
}
