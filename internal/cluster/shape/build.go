package shape

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/cluster/scheduler"
	"github.com/berth/berth/internal/input/manifest"
)

// Build makes the cluster that a shape describes. What the shape cannot know is
// taken to suit the manifests and listed in Assumptions. The manifests are not
// changed, and their order means nothing.
func Build(s *Shape, manifests []*manifest.Object) inventory.Cluster {
	return BuildUnder(nil, s, manifests)
}

// BuildUnder is Build for a cluster whose scheduler has a configuration.
func BuildUnder(config *scheduler.Config, s *Shape, manifests []*manifest.Object) inventory.Cluster {
	b := &builder{
		shape:       s,
		needs:       gather(slices.Concat(s.extra, manifests), config),
		assumptions: map[string]bool{},
		drivers:     map[string]*driver{},
		volumes:     map[string]bool{},
	}
	b.layOutNodes()
	b.nameZones()
	b.nameHosts()
	b.resolveConflicts()
	b.labelDomains()
	labels := b.assumeLabels()
	b.addClasses()
	b.addVolumes()
	b.addAdmissionClasses()
	b.addNeighbours()
	b.addInfrastructure()
	b.addDrivers()
	b.assumeDevices()
	pools := b.addNodes()
	return inventory.Cluster{
		Name:          s.Name,
		Minor:         s.minor,
		Objects:       append(b.objects, s.extra...),
		Pools:         pools,
		Assumptions:   slices.Sorted(maps.Keys(b.assumptions)),
		AssumedLabels: func(spec *corev1.PodSpec) map[string]string { return labels.forPod(asScheduled(spec, config)) },
	}
}

// builder holds a cluster while it is being fitted to the manifests.
type builder struct {
	shape *Shape
	needs *needs

	nodes []*node
	// settled holds the label keys whose values on the nodes are final and may
	// not be assumed otherwise for any pod.
	settled   map[string]bool
	conflicts conflicts
	drivers   map[string]*driver
	// volumes holds the names of the volumes that were supplied.
	volumes map[string]bool

	objects     []*manifest.Object
	assumptions map[string]bool
}

func (b *builder) assume(format string, args ...any) {
	b.assumptions[fmt.Sprintf(format, args...)] = true
}

func (b *builder) add(ref manifest.Ref, value runtime.Object, source manifest.Source) {
	b.objects = append(b.objects, &manifest.Object{Ref: ref, Value: value, Source: source})
}

func (b *builder) addInfrastructure() {
	topology := b.shape.openShift
	if topology == nil {
		return
	}
	b.add(manifest.Ref{Kind: "Infrastructure", Name: "cluster"}, &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "config.openshift.io/v1",
		"kind":       "Infrastructure",
		"metadata":   map[string]any{"name": "cluster"},
		"status": map[string]any{
			"controlPlaneTopology":   topology.controlPlane,
			"infrastructureTopology": topology.infrastructure,
		},
	}}, b.shape.sourceAt("openShift", nil))
}
