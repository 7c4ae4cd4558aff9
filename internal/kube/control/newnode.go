package control

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/kube/schedule"
)

// WithNewNodes returns the cluster with nodes that may join it. Each has the pod of every DaemonSet,
// in the cluster or the manifests, that selects it, and the static pods of the node that it replaces.
func (c *Catalog) WithNewNodes(spares []cluster.Spare) *cluster.Cluster {
	grown := c.View.WithSpares(spares)
	view, first := grown.Applying(nil), len(c.View.Nodes)
	for _, daemon := range c.daemons() {
		admitted := c.AdmittedPod(daemon.Latest().Revision)
		eligible := schedule.EligibleFor(view, *admitted)
		// Without the DaemonSet's object its node affinity is not known, but its pods show where it runs.
		known := daemon.Latest().Object.Kind != "Pod"
		for i, spare := range spares {
			n := cluster.NodeID(first + i)
			if eligible.Has(n) && (known || spare.Replaces == nil || daemon.runsOn(spare.Replaces.ID)) {
				grown.Promise(n, daemon.Latest().Object, daemonPod(daemon, admitted, spare.Name))
			}
		}
	}
	for i, spare := range spares {
		if spare.Replaces == nil {
			continue
		}
		for _, pod := range spare.Replaces.Pods {
			if pod.Mirror() {
				grown.Promise(cluster.NodeID(first+i), pod.Object, pod.Pod)
			}
		}
	}
	return grown
}

func (w *Workload) runsOn(n cluster.NodeID) bool {
	return slices.ContainsFunc(w.Running, func(pod *cluster.Pod) bool { return pod.Node() == n })
}

func daemonPod(daemon *Workload, admitted *schedule.AdmittedPod, node string) *corev1.Pod {
	pod := &corev1.Pod{Spec: *admitted.Spec}
	pod.Name, pod.Namespace, pod.Labels = daemon.Name+"-"+node, daemon.Namespace, admitted.Labels
	pod.OwnerReferences = []metav1.OwnerReference{{Kind: daemon.Kind, Name: daemon.Name, Controller: new(true)}}
	pod.Spec.NodeName = node
	return pod
}

// Spares lists the nodes that the cluster's pools could add, up to most of each kind.
func (c *Catalog) Spares(most int) []cluster.Spare {
	var spares []cluster.Spare
	for i := range c.View.Pools {
		pool := &c.View.Pools[i]
		for _, kind := range pool.Kinds {
			for range min(pool.Room, most) {
				name := pool.Name + "-new-" + strconv.Itoa(len(spares)+1)
				spares = append(spares, cluster.Spare{Name: name, Like: kind, Pool: pool, Origin: pool.Origin})
			}
		}
	}
	return spares
}

func (c *Catalog) daemons() []*Workload {
	refs := c.Released()
	for _, object := range c.View.ExistingObjects() {
		if kinds.Named(object.Kind).Controller.PerNode() {
			refs = append(refs, object.Ref)
		}
	}
	for _, controller := range c.View.Controllers() {
		if kinds.Named(controller.Kind).Controller.PerNode() {
			refs = append(refs, controller)
		}
	}
	var daemons []*Workload
	for _, ref := range sorted(refs) {
		daemons = append(daemons, c.Workload(ref))
	}
	return slices.DeleteFunc(daemons, func(w *Workload) bool { return w == nil || !w.Manager.PerNode() })
}
