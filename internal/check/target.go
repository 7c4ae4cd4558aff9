package check

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/cluster/autoscale"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/cluster/scheduler"
	"github.com/berth/berth/internal/cluster/shape"
	"github.com/berth/berth/internal/input/manifest"
)

// Target is a cluster to check against. A shape becomes a cluster only once
// the manifests are known, since it is assumed to suit them.
type Target struct {
	Name string
	// Minor is the minor version of Kubernetes 1.x, or 0 where it is not known.
	Minor int
	// Scheduler is nil for the default configuration.
	Scheduler *scheduler.Config
	// KubectlFlags make kubectl reach the same live cluster, such as --context and its name.
	KubectlFlags []string

	shape   *shape.Shape
	cluster inventory.Cluster
	// built is true for a cluster that has been through Build already.
	built bool
}

// Shape makes a target of a shape.
func Shape(s *shape.Shape) Target { return Target{Name: s.Name, Minor: s.Minor(), shape: s} }

// Cluster makes a target of a live cluster's objects, or of a snapshot's.
func Cluster(c inventory.Cluster) Target { return Target{Name: c.Name, Minor: c.Minor, cluster: c} }

// Build gives the cluster as it is before the manifests are applied.
func (t Target) Build(manifests []*manifest.Object) inventory.Cluster {
	c := t.cluster
	if t.built {
		return c
	}
	if t.shape != nil {
		c = shape.BuildUnder(t.Scheduler, t.shape, manifests)
	}
	c.Name, c.Scheduler = t.Name, t.Scheduler
	c.Pools = slices.Concat(c.Pools, autoscale.Pools(c.Objects, manifests))
	if t.Minor != 0 {
		c.Minor = t.Minor
	}
	return c
}

// ForCharts picks the cluster that charts are rendered for: a real one if there is one, as a shape serves nothing.
func ForCharts(targets []Target) Target {
	return targets[max(slices.IndexFunc(targets, func(t Target) bool { return t.shape == nil }), 0)]
}

// APIVersions lists what a cluster says that it serves, and the custom kinds among its objects.
func (t Target) APIVersions() []string {
	served := slices.Clone(t.cluster.APIVersions)
	for _, o := range t.cluster.Objects {
		if custom, ok := o.Value.(*unstructured.Unstructured); ok {
			served = append(served, custom.GetAPIVersion(), custom.GetAPIVersion()+"/"+custom.GetKind())
		}
	}
	slices.Sort(served)
	return slices.Compact(served)
}

// Objects counts those of the cluster. A shape has none yet.
func (t Target) Objects() int { return len(t.cluster.Objects) }
