package control

import (
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
)

// Lacking lists the workloads that have fewer pods than they ask for, as when a quota refuses some. No pod
// shows that they are under way. It looks only at those that pass a test, in the namespaces given for their kind.
func (c *Catalog) Lacking(namespaces func(kind string) []string, test func(manifest.Ref) bool) []*Workload {
	if c.View.CouldNotRead("Pod") {
		return nil
	}
	var found []*Workload
	for _, kind := range kinds.Workloads() {
		if kind.Scheduled || kind.Controller == Bare {
			continue
		}
		for _, namespace := range namespaces(kind.Kind) {
			for _, object := range cluster.Each[runtime.Object](c.View, kind.Kind, namespace) {
				if !test(object.Ref) || !c.mayLack(object) {
					continue
				}
				if w := c.Workload(object.Ref); w != nil && len(w.Running) < int(w.Latest().Replicas) {
					found = append(found, w)
				}
			}
		}
	}
	return found
}

func (c *Catalog) mayLack(object *manifest.Object) bool {
	if c.top(object.Ref, "") != object.Ref {
		return false
	}
	if set, ok := object.Value.(*appsv1.DaemonSet); ok {
		wanted := int(set.Status.DesiredNumberScheduled)
		return wanted == 0 || len(c.View.PodsOf(object.Ref)) < wanted
	}
	defined, _ := kinds.Read(object.Value)
	return len(c.podsOf(object.Ref)) < defined.Wanted
}
