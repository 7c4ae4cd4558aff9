package topology

import (
	"errors"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// Every error of this package wraps one of these; match them with [errors.Is].
var (
	// ErrInvalid means that the options or the Deployment cannot be used.
	ErrInvalid = errors.New("invalid input")
	// ErrLookup means that the cluster's topology could not be learned.
	ErrLookup = errors.New("cannot learn the cluster's topology")
)

// Mode is the layout of a control plane. The strings are those of OpenShift's
// status.controlPlaneTopology; any other string is an unknown mode, not an error.
type Mode string

// The known modes.
const (
	// SingleReplica has one control-plane node.
	SingleReplica Mode = "SingleReplica"
	// DualReplica has two.
	DualReplica Mode = "DualReplica"
	// HighlyAvailableArbiter has two, and a small arbiter that only votes.
	HighlyAvailableArbiter Mode = "HighlyAvailableArbiter"
	// HighlyAvailable has three or more.
	HighlyAvailable Mode = "HighlyAvailable"
	// External has none: the control plane runs outside the cluster.
	External Mode = "External"
)

const (
	controlPlaneRole = "node-role.kubernetes.io/control-plane"
	masterRole       = "node-role.kubernetes.io/master"
	arbiterRole      = "node-role.kubernetes.io/arbiter"
)

// Cluster is what the package needs to know of a cluster. Modes and nodes
// change, so make a new one for each reconciliation.
type Cluster struct {
	Mode Mode
	// Infrastructure is the layout of the nodes outside the control plane, as in OpenShift's
	// status.infrastructureTopology: SingleReplica, HighlyAvailable, or empty where it is not known.
	Infrastructure Mode
	// Nodes holds all nodes, Ready or not.
	Nodes []*corev1.Node
}

// NewCluster describes a cluster. infrastructure is OpenShift's Infrastructure
// named cluster, typed or unstructured. Pass nil where the cluster has no such
// object, and the mode is detected from the nodes; do not pass nil because
// reading it failed. With neither, the error is [ErrLookup].
func NewCluster(infrastructure runtime.Object, nodes []*corev1.Node) (Cluster, error) {
	value := reflect.ValueOf(infrastructure)
	if infrastructure == nil || value.Kind() == reflect.Pointer && value.IsNil() {
		if len(nodes) == 0 {
			return Cluster{}, fmt.Errorf("%w: there is no Infrastructure object and no node", ErrLookup)
		}
		return Cluster{Mode: detect(nodes), Nodes: nodes}, nil
	}
	// A typed object from a lister has no kind.
	if kind := infrastructure.GetObjectKind().GroupVersionKind().Kind; kind != "" && kind != "Infrastructure" {
		return Cluster{}, fmt.Errorf("%w: the object is a %s, not an Infrastructure", ErrLookup, kind)
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(infrastructure)
	if err != nil {
		return Cluster{}, fmt.Errorf("%w: %w", ErrLookup, err)
	}
	mode, _, err := unstructured.NestedString(fields, "status", "controlPlaneTopology")
	if err != nil {
		return Cluster{}, fmt.Errorf("%w: %w", ErrLookup, err)
	}
	workers, _, err := unstructured.NestedString(fields, "status", "infrastructureTopology")
	if err != nil {
		return Cluster{}, fmt.Errorf("%w: %w", ErrLookup, err)
	}
	return Cluster{Mode: Mode(mode), Infrastructure: Mode(workers), Nodes: nodes}, nil
}

func detect(nodes []*corev1.Node) Mode {
	count := controlPlaneNodes(nodes)
	switch {
	case count == 0:
		return External
	case count == 1:
		return SingleReplica
	case count > 2:
		return HighlyAvailable
	}
	for _, node := range nodes {
		if hasRole(node, arbiterRole) {
			return HighlyAvailableArbiter
		}
	}
	return DualReplica
}

func controlPlaneNodes(nodes []*corev1.Node) int {
	count := 0
	for _, node := range nodes {
		if hasRole(node, controlPlaneRole) || hasRole(node, masterRole) && !hasRole(node, arbiterRole) {
			count++
		}
	}
	return count
}

func hasRole(node *corev1.Node, role string) bool {
	_, ok := node.Labels[role]
	return ok
}

// Replicas returns how many replicas suit the mode, and never more than maxReplicas:
//
//	SingleReplica                                   1
//	DualReplica, HighlyAvailableArbiter, External   2
//	HighlyAvailable                                 maxReplicas
//	any other                                       one for each control-plane node, at least 1
//
// On External every pod runs on the workers, so it is 1 there if Infrastructure is SingleReplica
// and Nodes shows no second one.
func (c Cluster) Replicas(maxReplicas int32) int32 {
	var replicas int32
	switch c.Mode {
	case SingleReplica:
		replicas = 1
	case DualReplica, HighlyAvailableArbiter, External:
		replicas = 2
	case HighlyAvailable:
		replicas = maxReplicas
	default:
		replicas = int32(max(controlPlaneNodes(c.Nodes), 1))
	}
	if c.Mode == External && c.Infrastructure == SingleReplica && len(c.Nodes) < 2 {
		replicas = 1
	}
	return max(min(replicas, maxReplicas), 0)
}
