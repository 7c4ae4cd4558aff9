package cluster

import (
	"maps"
	"math"
	"slices"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
)

// Node is a node with the sums of its pods.
type Node struct {
	ID   NodeID
	Name string
	// Object is nil for a name that only pods or a CSINode mention.
	Object      *manifest.Object
	Labels      map[string]string
	Annotations map[string]string
	Taints      []corev1.Taint
	Cordoned    bool
	Allocatable Resources
	// Features are those that its kubelet declares.
	Features []string

	Used Resources
	// Movable is the part of Used that looks for another node when this one goes.
	Movable Resources
	Weight  Weight
	Pods    []*Pod

	CSINode   *storagev1.CSINode
	CSIObject *manifest.Object
	// Spare is true for a node that may be added. Pool is then set if an autoscaler would add it.
	Spare bool
	Pool  *inventory.Pool
	// Like is what a spare node is a copy of.
	Like *corev1.Node

	volumes atomic.Pointer[nodeVolumes]
}

func (n *Node) describe(object *manifest.Object, source *corev1.Node) {
	n.Object, n.Labels, n.Annotations = object, source.Labels, source.Annotations
	n.Taints, n.Cordoned = source.Spec.Taints, source.Spec.Unschedulable
	n.Allocatable, n.Features = ResourcesOf(source.Status.Allocatable), source.Status.DeclaredFeatures
}

// looksLike reports whether the rules cannot tell the node from source.
func (n *Node) looksLike(source *corev1.Node) bool {
	return n.Object != nil && n.Cordoned == source.Spec.Unschedulable && maps.Equal(n.Labels, source.Labels) &&
		slices.Equal(n.Features, source.Status.DeclaredFeatures) &&
		slices.EqualFunc(
			n.Taints,
			source.Spec.Taints,
			func(a, b corev1.Taint) bool { return a.MatchTaint(&b) && a.Value == b.Value },
		)
}

func (n *Node) count(pod *Pod, sign int64) {
	n.Used = n.Used.Add(pod.Requests, sign)
	if pod.Displaced() {
		n.Movable = n.Movable.Add(pod.Requests, sign)
	}
	n.Weight.CPU += sign * pod.Weight.CPU
	n.Weight.Memory += sign * pod.Weight.Memory
	if len(pod.Claims) > 0 || len(pod.Spec.Volumes) > 0 {
		n.volumes.Store(nil)
	}
}

// lowest is the least priority at which one of its pods may be preempted.
func (n *Node) lowest() int32 {
	lowest := int32(math.MaxInt32)
	for i := 0; i < len(n.Pods) && n.Object != nil && !n.Spare; i++ {
		lowest = min(lowest, n.Pods[i].leastPriority())
	}
	return lowest
}

func (n *Node) free(name corev1.ResourceName) int64 { return n.Allocatable.Of(name) - n.Used.Of(name) }

// Driver returns the node's entry for a CSI driver and its index, or nil.
func (n *Node) Driver(name string) (*storagev1.CSINodeDriver, int) {
	if n.CSINode != nil {
		for i := range n.CSINode.Spec.Drivers {
			if n.CSINode.Spec.Drivers[i].Name == name {
				return &n.CSINode.Spec.Drivers[i], i
			}
		}
	}
	return nil, -1
}

// slot returns the node of this name, making a place for it if need be.
func (c *Cluster) slot(name string) *Node {
	if node := c.byName[name]; node != nil {
		return node
	}
	node := &Node{ID: NodeID(len(c.Nodes)), Name: name}
	if last := len(c.vacant) - 1; last >= 0 {
		node.ID, c.vacant = c.vacant[last], c.vacant[:last]
		c.Nodes[node.ID] = node
	} else {
		c.Nodes = append(c.Nodes, node)
		c.forgetNodes()
	}
	c.byName[name] = node
	return node
}

// release frees the place of a node that nothing mentions any more, so that a
// long-lived cluster whose nodes come and go does not grow.
func (c *Cluster) release(node *Node) {
	if node.Object == nil && node.CSINode == nil && len(node.Pods) == 0 {
		delete(c.byName, node.Name)
		c.vacant = append(c.vacant, node.ID)
	}
}

// NodeNamed returns the node of this name, or NoNode.
func (c *Cluster) NodeNamed(name string) NodeID {
	if node := c.byName[name]; node != nil && node.Object != nil {
		return node.ID
	}
	return NoNode
}

// AllNodes returns the registered nodes and the spares.
func (c *Cluster) AllNodes() NodeSet {
	return c.CachedNodes(Digest(0).Text("all"), func() NodeSet { return c.NodesWhere(func(*Node) bool { return true }) })
}

// Registered returns the nodes that exist now.
func (c *Cluster) Registered() NodeSet {
	return c.CachedNodes(
		Digest(0).Text("registered"),
		func() NodeSet { return c.NodesWhere(func(n *Node) bool { return !n.Spare }) },
	)
}

// CachedNodes remembers a set that depends only on the nodes' labels, taints and drivers.
func (c *Cluster) CachedNodes(key Digest, compute func() NodeSet) NodeSet {
	return c.ofNodes.sets.Get(key, compute)
}

// Free returns, by node, how much of a resource no pod has asked for.
func (c *Cluster) Free(name corev1.ResourceName) []int64 {
	return c.ofNodes.free.Get(name, func() []int64 {
		free := make([]int64, len(c.Nodes))
		for i, node := range c.Nodes {
			free[i] = node.free(name)
		}
		return free
	})
}

// CachedRoom remembers a set that depends on the nodes and the pods on them.
func (c *Cluster) CachedRoom(key Digest, compute func() NodeSet) NodeSet {
	return c.ofPods.sets.Get(key, compute)
}

// CachedBound remembers a truth that depends on the nodes and the pods on them.
func (c *Cluster) CachedBound(key Digest, compute func() bool) bool {
	return c.ofPods.bounds.Get(key, compute)
}

// RoomWhenEmpty is what the node has of a resource beside the pods that come with it.
func (n *Node) RoomWhenEmpty(name corev1.ResourceName) int64 {
	room := n.Allocatable.Of(name)
	for _, pod := range n.Pods {
		if pod.Stays() {
			room -= pod.Requests.Of(name)
		}
	}
	return room
}
