// Package inventory describes a cluster as plain objects, whichever source it
// came from: files, a shape or a live API server.
package inventory

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/berth/berth/internal/cluster/scheduler"
	"github.com/berth/berth/internal/input/manifest"
)

// Cluster is what exists before any manifest is applied.
type Cluster struct {
	Name    string
	Objects []*manifest.Object
	// Minor is the minor version of Kubernetes 1.x, or 0 where it is not known.
	Minor int
	// APIVersions lists what the API server serves, as group/version and group/version/Kind. A dump does not tell.
	APIVersions []string
	// Scheduler is nil where the scheduler has its default configuration.
	Scheduler *scheduler.Config
	// Unread lists the kinds that could not be read, such as PodDisruptionBudget.
	Unread []string
	// Complete is true where every other kind was listed, so that a kind with no object has none.
	// A dump may leave out any kind.
	Complete bool
	// LacksEvidence is true for a snapshot from before trim.Object derived evidence from what it drops.
	LacksEvidence bool
	// Pools are the places where an autoscaler may add nodes.
	Pools []Pool

	// Assumptions lists what a shape took to suit the manifests.
	Assumptions []string
	// AssumedLabels gives the labels that every node of a shape is taken to
	// carry when this pod's selector and node affinity are matched. It is per
	// pod because two workloads may want different values of one key. It is nil
	// for a real cluster.
	AssumedLabels func(*corev1.PodSpec) map[string]string
}

// IsShape reports whether the cluster is made to suit the manifests.
func (c *Cluster) IsShape() bool { return c.AssumedLabels != nil }

// Pool is a group of nodes that can grow.
type Pool struct {
	Name string
	// Room is how many nodes may still be added, over all of Kinds.
	Room int
	// Kinds are the nodes that the pool can add, such as one for each zone.
	Kinds []NewNode
	// Limits is what the new nodes' capacities may add up to, in the resources that it names.
	Limits corev1.ResourceList
	// AnyPriority is true for a pool that also grows for pods which the cluster-autoscaler holds expendable.
	AnyPriority bool
	// Unknown may be nil. For a pod that finds no node even so, it says why the
	// pool might add one that is not among Kinds, or returns "".
	Unknown func(*corev1.PodSpec) string
	// Origin is the object that defines the pool, if there is one.
	Origin *manifest.Object
}

// The cluster-autoscaler adds no node for a pod below this priority, by default.
const expendableBelow = -10

// GrowsFor reports whether the pool adds nodes for pods of a priority.
func (p *Pool) GrowsFor(priority int32) bool { return p.AnyPriority || priority >= expendableBelow }

// Affords reports whether the pool may have all these new nodes at once.
func (p *Pool) Affords(nodes []*corev1.Node) bool {
	for name, limit := range p.Limits {
		left := limit.DeepCopy()
		for _, n := range nodes {
			left.Sub(n.Status.Capacity[name])
		}
		if left.Sign() < 0 {
			return false
		}
	}
	return len(nodes) <= p.Room
}

// CopyOfAnnotation names, on a node that berth has made up, the node of the cluster that it is modelled on.
const CopyOfAnnotation = "berth.dev/copy-of"

// NewNode is a node that does not exist yet. Its name, and every label whose
// value equals its name, are replaced for each copy that is added.
type NewNode struct {
	Node *corev1.Node
	// CSINode is nil where the node's drivers are not known.
	CSINode *storagev1.CSINode
}
