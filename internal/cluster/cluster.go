// Package cluster indexes what exists: nodes as bitsets by label and taint,
// pods by label, owner, claim and port, and every other object by name.
//
// A Cluster holds no what-if. It changes only through Put and Delete, which
// must not run beside any other call; all else may run in parallel.
package cluster

import (
	"cmp"
	"runtime"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
)

// Cluster is the indexed form of an inventory.
type Cluster struct {
	// Cluster's Objects are not kept.
	inventory.Cluster
	Nodes []*Node

	byName map[string]*Node
	vacant []NodeID
	pods   *podIndex
	// promised is nil, or holds the pods that spare nodes will have.
	promised *podIndex
	objects  shelf
	// records lists ReplicaSets, ControllerRevisions and Jobs by their controller.
	records map[manifest.Ref][]*manifest.Object
	storage *storageIndex

	ofNodes *nodeCache
	ofPods  *podCache
}

// nodeCache holds what is derived from the nodes alone, and columns that refresh keeps current.
type nodeCache struct {
	free       Memo[corev1.ResourceName, []int64]
	slots      Memo[string, []int64]
	lowest     Memo[struct{}, []int32]
	topologies Memo[string, *Topology]
	taints     Memo[struct{}, []Taint]
	sets       Memo[Digest, NodeSet]
	names      Memo[string, [][]string]
	// byNamespace holds the answers to each NamespaceQuestion.
	byNamespace Memo[Digest, forgetter]
}

// podCache holds what is also derived from pods and volumes.
type podCache struct {
	sets   Memo[Digest, NodeSet]
	bounds Memo[Digest, bool]
	slots  Memo[struct{}, []int64]
}

func (c *Cluster) forgetNodes() { c.ofNodes, c.ofPods = &nodeCache{}, &podCache{} }
func (c *Cluster) forgetPods()  { c.ofPods = &podCache{} }

// refresh brings a node's entry in every column up to date.
func (c *Cluster) refresh(node *Node) {
	for name, free := range c.ofNodes.free.values {
		free[node.ID] = node.free(name)
	}
	for _, lowest := range c.ofNodes.lowest.values {
		lowest[node.ID] = node.lowest()
	}
	for driver, free := range c.ofNodes.slots.values {
		free[node.ID] = c.freeSlots(node, driver)
	}
}

// New indexes an inventory. The order of its objects makes no difference.
func New(source inventory.Cluster) *Cluster {
	var nodes, pods, others []*manifest.Object
	for _, object := range source.Objects {
		switch object.Value.(type) {
		case *corev1.Node:
			nodes = append(nodes, object)
		case *corev1.Pod:
			pods = append(pods, object)
		default:
			others = append(others, object)
		}
	}
	source.Objects = nil
	c := &Cluster{
		Cluster: source, byName: map[string]*Node{}, pods: newPodIndex(len(pods)), objects: shelf{},
		records: map[manifest.Ref][]*manifest.Object{}, storage: newStorageIndex(),
	}
	c.forgetNodes()
	for _, objects := range [][]*manifest.Object{nodes, pods, others} {
		slices.SortStableFunc(objects, func(a, b *manifest.Object) int { return CompareRefs(a.Ref, b.Ref) })
	}
	for _, object := range slices.Concat(nodes, others) {
		c.Put(object)
	}
	for _, pod := range c.readPods(pods) {
		c.removePod(pod.Namespace, pod.Name)
		c.addPod(pod)
	}
	c.forgetNodes()
	return c
}

// readPods does the costly part of indexing on all cores.
func (c *Cluster) readPods(objects []*manifest.Object) []*Pod {
	pods := make([]*Pod, len(objects))
	share := len(objects)/runtime.GOMAXPROCS(0) + 1
	var workers sync.WaitGroup
	for start := 0; start < len(objects); start += share {
		workers.Go(func() {
			var last *Pod
			for i := start; i < min(start+share, len(objects)); i++ {
				last = c.NewPod(objects[i], objects[i].Value.(*corev1.Pod), last)
				pods[i] = last
			}
		})
	}
	workers.Wait()
	return pods
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// CompareRefs orders objects by namespace, name and kind.
func CompareRefs(a, b manifest.Ref) int {
	if a.Namespace != b.Namespace {
		return cmp.Compare(a.Namespace, b.Namespace)
	}
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
}

// Put adds or replaces one object.
func (c *Cluster) Put(object *manifest.Object) {
	c.forgetNamespaceOf(object.Ref)
	switch value := object.Value.(type) {
	case *corev1.Pod:
		c.removePod(object.Namespace, object.Name)
		c.addPod(c.NewPod(object, value, nil))
		c.forgetPods()
	case *corev1.Node:
		node := c.slot(object.Name)
		if !node.looksLike(value) {
			c.forgetNodes()
		}
		node.describe(object, value)
		c.refresh(node)
		c.forgetPods()
	case *storagev1.CSINode:
		node := c.slot(object.Name)
		node.CSINode, node.CSIObject = value, object
		node.volumes.Store(nil)
		c.forgetNodes()
	default:
		c.unshelve(object.Ref)
		c.objects.put(object)
		if owner, ok := recordOwner(object); ok {
			file(c.records, owner, object)
		}
		c.indexStorage(object, file)
	}
}

// Delete removes one object, if it is there.
func (c *Cluster) Delete(ref manifest.Ref) {
	c.forgetNamespaceOf(ref)
	switch node := c.byName[ref.Name]; {
	case ref.Kind == "Pod":
		c.removePod(ref.Namespace, ref.Name)
		c.forgetPods()
	case ref.Kind == "Node" && node != nil:
		node.Object = nil
		c.release(node)
		c.forgetNodes()
	case ref.Kind == "CSINode" && node != nil:
		node.CSINode, node.CSIObject = nil, nil
		c.release(node)
		c.forgetNodes()
	default:
		c.unshelve(ref)
	}
}

func (c *Cluster) unshelve(ref manifest.Ref) {
	object := c.objects.get(ref)
	if object == nil {
		return
	}
	c.objects.delete(ref)
	if owner, ok := recordOwner(object); ok {
		unfile(c.records, owner, object)
	}
	c.indexStorage(object, unfile)
}

func recordOwner(object *manifest.Object) (manifest.Ref, bool) {
	if set, ok := object.Value.(metav1.Object); ok && kinds.Named(object.Kind).IsRecord() {
		if owner := metav1.GetControllerOfNoCopy(set); owner != nil {
			return manifest.Ref{Kind: owner.Kind, Namespace: object.Namespace, Name: owner.Name}, true
		}
	}
	return manifest.Ref{}, false
}

// Existing returns an object of the cluster other than a pod, node or CSINode, or nil.
func (c *Cluster) Existing(ref manifest.Ref) *manifest.Object { return c.objects.get(ref) }

// RecordsOf lists the objects that hold a controller's templates: its ReplicaSets, ControllerRevisions or Jobs.
func (c *Cluster) RecordsOf(owner manifest.Ref) []*manifest.Object { return c.records[owner] }

// CouldNotRead reports whether a kind is missing because it could not be read.
func (c *Cluster) CouldNotRead(kind string) bool { return slices.Contains(c.Unread, kind) }
