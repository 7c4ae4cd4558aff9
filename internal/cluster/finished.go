package cluster

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth/berth/internal/kinds"
)

func (x *podIndex) addFinished(pod *Pod) {
	if x.finished[pod.Namespace] == nil {
		x.finished[pod.Namespace] = map[string]*Pod{}
	}
	x.finished[pod.Namespace][pod.Name] = pod
}

func (x *podIndex) removeFinished(namespace, name string) {
	if delete(x.finished[namespace], name); len(x.finished[namespace]) == 0 {
		delete(x.finished, namespace)
	}
}

// HasFinished reports whether a pod is known to have finished.
func (c *Cluster) HasFinished(namespace, name string) bool {
	return c.pods.finished[namespace][name] != nil
}

// FinishedIn lists, in order, the pods of a namespace that have finished and stay. They hold nothing
// of a node, but budgets and quotas on count/pods count them. A StatefulSet or DaemonSet deletes its own.
func (v *View) FinishedIn(namespace string) []*Pod {
	return v.finished.Get(namespace, func() []*Pod {
		return slices.DeleteFunc(slices.SortedFunc(maps.Values(v.pods.finished[namespace]), byName), func(p *Pod) bool {
			controller := kinds.Named(p.Controller.Kind).Controller
			return p.Terminating() || controller.KeepsIdentity() || controller.PerNode()
		})
	})
}

// Terminating lists, in order, the pods that have been told to stop and still hold their room.
func (c *Cluster) Terminating() []*Pod {
	return slices.SortedFunc(maps.Keys(c.pods.terminating), byName)
}

func byName(a, b *Pod) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}
