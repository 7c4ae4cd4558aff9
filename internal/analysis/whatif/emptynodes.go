package whatif

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/cluster/pool"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/control"
)

// NodeCopy is a node to be made like one that exists.
type NodeCopy struct {
	Like *cluster.Node
	Name string
	// AsItIs keeps the node's cordon and passing taints.
	AsItIs bool
	// Edit, if it is set, changes the new node before it gets its pods.
	Edit func(*corev1.Node)
}

// EmptyNodes returns the objects of nodes that run only their DaemonSet and static pods.
func EmptyNodes(catalog *control.Catalog, copies []NodeCopy) []*manifest.Object {
	var objects []*manifest.Object
	spares := make([]cluster.Spare, len(copies))
	for i, c := range copies {
		like := c.Like.Object.Value.(*corev1.Node)
		made := pool.Another(like, c.Like.CSINode, c.Name)
		if c.Name == like.Name {
			made.Node.Labels = like.Labels
		}
		if c.AsItIs {
			made.Node.Spec = like.Spec
		}
		if c.Edit != nil {
			c.Edit(made.Node)
		}
		spares[i] = cluster.Spare{Name: c.Name, Like: made, Origin: c.Like.Object, Replaces: c.Like}
		objects = append(objects, nodeObjects(made, c.Like)...)
	}
	grown := catalog.WithNewNodes(spares)
	for _, node := range grown.Nodes[len(catalog.View.Nodes):] {
		for _, promised := range node.Pods {
			pod := *promised.Pod
			if promised.Mirror() && pod.Spec.NodeName != node.Name {
				pod.Name += "-" + node.Name
			}
			pod.Spec.NodeName, pod.DeletionTimestamp = node.Name, nil
			pod.Status = corev1.PodStatus{
				Phase:      corev1.PodRunning,
				Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
			}
			ref := manifest.Ref{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}
			objects = append(objects, &manifest.Object{Ref: ref, Value: &pod})
		}
	}
	return objects
}

// nodeObjects points causes at the node that was copied.
func nodeObjects(made inventory.NewNode, like *cluster.Node) []*manifest.Object {
	ref := manifest.Ref{Kind: "Node", Name: made.Node.Name}
	objects := []*manifest.Object{{Ref: ref, Value: made.Node, Source: like.Object.Source}}
	if made.CSINode != nil {
		ref.Kind = "CSINode"
		objects = append(objects, &manifest.Object{Ref: ref, Value: made.CSINode, Source: like.CSIObject.Source})
	}
	return objects
}
