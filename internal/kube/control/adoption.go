package control

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
)

// kubectl delete --cascade=orphan leaves a workload's pods and records. The next one that selects them takes them over.

// adoptions holds the orphans of a namespace that new workloads of the manifests take.
type adoptions struct {
	adopter map[manifest.Ref]manifest.Ref
	orphans map[manifest.Ref][]*manifest.Object
}

func (c *Catalog) adoptionsIn(namespace string) adoptions {
	return c.adoptions.Get(namespace, func() adoptions {
		found := adoptions{map[manifest.Ref]manifest.Ref{}, map[manifest.Ref][]*manifest.Object{}}
		orphans := c.orphansIn(namespace)
		if len(orphans) == 0 {
			return found
		}
		for _, ref := range c.Released() {
			if ref.Namespace != namespace || c.View.Existing(ref) != nil {
				continue
			}
			for _, orphan := range orphans {
				if _, taken := found.adopter[orphan.Ref]; !taken && adopts(c.firstManifest(ref), orphan) {
					found.adopter[orphan.Ref], found.orphans[ref] = ref, append(found.orphans[ref], orphan)
				}
			}
		}
		return found
	})
}

func (c *Catalog) firstManifest(ref manifest.Ref) *manifest.Object {
	return cmp.Or(c.previous[ref], c.applied[ref])
}

func (c *Catalog) orphansIn(namespace string) []*manifest.Object {
	if len(c.previous)+len(c.applied) == 0 {
		return nil
	}
	var objects []*manifest.Object
	for _, controller := range c.View.ControllersIn(namespace) {
		if pod := c.View.PodsOf(controller)[0]; controller == pod.Object.Ref && !pod.Mirror() {
			objects = append(objects, pod.Object)
		}
	}
	for _, kind := range []string{"ReplicaSet", "ControllerRevision"} {
		for _, object := range cluster.Each[runtime.Object](c.View, kind, namespace) {
			objects = append(objects, object)
		}
	}
	return slices.DeleteFunc(objects, func(object *manifest.Object) bool {
		meta := object.Value.(metav1.Object)
		return metav1.GetControllerOfNoCopy(meta) != nil || c.firstManifest(object.Ref) != nil
	})
}

// adopts reports whether a workload's controller takes an orphan as its own.
func adopts(workload, orphan *manifest.Object) bool {
	kind, labels := kinds.Named(workload.Kind), orphan.Value.(metav1.Object).GetLabels()
	if !kind.BuiltIn() || kind.HashLabel == "" || !cluster.NewSelector(kinds.Of(workload.Value).Selector).Matches(labels) {
		return false
	}
	if orphan.Kind != "Pod" {
		return orphan.Kind == kind.Makes.Kind
	}
	suffix, named := strings.CutPrefix(orphan.Name, workload.Name+"-")
	_, err := strconv.Atoi(suffix)
	member := kind.Controller.KeepsIdentity() && named && err == nil
	return labels[kind.HashLabel] != "" && (member || kind.Controller.PerNode())
}

// adopter returns the workload that takes an object over, or else the object itself.
func (c *Catalog) adopter(ref manifest.Ref) manifest.Ref {
	return cmp.Or(c.adoptionsIn(ref.Namespace).adopter[ref], ref)
}

// ownedBy lists a workload's records, and the orphans that it adopts.
func (c *Catalog) ownedBy(ref manifest.Ref) []*manifest.Object {
	if c.firstManifest(ref) == nil || c.View.Existing(ref) != nil {
		return c.View.RecordsOf(ref)
	}
	return slices.Concat(c.View.RecordsOf(ref), c.adoptionsIn(ref.Namespace).orphans[ref])
}

// heir returns the manifest that stands for the controller of pods which have none in the cluster; or nil.
// That is one that adopts them, one whose kind could not be read, or a StatefulSet that the cluster's files leave out.
func (c *Catalog) heir(w *Workload) *manifest.Object {
	object := c.firstManifest(w.Ref)
	if object == nil || len(w.Running) == 0 {
		return nil
	}
	kind := kinds.Named(w.Kind)
	unread := kind.BuiltIn() && kind.HashLabel != "" && c.View.CouldNotRead(w.Kind)
	if kind.Controller.KeepsIdentity() || unread || len(c.adoptionsIn(w.Namespace).orphans[w.Ref]) > 0 {
		return object
	}
	return nil
}

// inheritedHash is currentHash for an heir.
func (c *Catalog) inheritedHash(w *Workload, defined definition, records records) string {
	if hash := c.hashOf(defined, records); hash != "" {
		return hash
	}
	for _, pod := range w.Running {
		if hash := pod.Labels[w.hashLabel()]; records.withHash(hash) == nil && couldHaveMade(defined, revisionLike(w, pod)) {
			w.noteTakenForManifest(pod)
			return hash
		}
	}
	return ""
}
