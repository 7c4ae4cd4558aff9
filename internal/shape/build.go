package shape

import (
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/inventory"
	"github.com/berth/berth/internal/manifest"
)

// Build makes the cluster that a shape describes. What the shape cannot know is
// taken to suit the manifests and listed in Assumptions. The manifests are not
// changed, and their order means nothing.
func Build(s *Shape, _ []*manifest.Object) inventory.Cluster {
	c := inventory.Cluster{Name: s.Name, Minor: s.minor}
	for _, p := range s.pools {
		for i := range p.count {
			name := fmt.Sprintf("%s-%d", p.name, i+1)
			n := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
				corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64"}}}
			maps.Copy(n.Labels, p.labels)
			if len(p.zones) > 0 {
				n.Labels[corev1.LabelTopologyZone] = s.zones[p.zones[i%len(p.zones)]]
			}
			n.Spec.Taints = p.taints
			n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
			n.Status.Allocatable = corev1.ResourceList{}
			for _, r := range []corev1.ResourceName{"cpu", "memory", "ephemeral-storage", "pods"} {
				n.Status.Allocatable[r] = plenty(r)
			}
			maps.Copy(n.Status.Allocatable, p.size)
			c.Objects = append(c.Objects, &manifest.Object{Ref: manifest.Ref{Kind: "Node", Name: name}, Value: n})
		}
	}
	return c
}

func plenty(name corev1.ResourceName) resource.Quantity {
	if name == corev1.ResourceCPU {
		return *resource.NewQuantity(1<<40, resource.DecimalSI)
	}
	return *resource.NewQuantity(1<<40, resource.BinarySI)
}

func isExtended(name corev1.ResourceName) bool {
	return strings.Contains(string(name), "/") || strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

func letters(i int) string {
	if i < 26 {
		return string(rune('a' + i))
	}
	return letters(i/26-1) + letters(i%26)
}
