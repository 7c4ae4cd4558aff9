package control

import (
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/kube/admit"
)

// Catalog finds the workloads of a cluster and of the manifests laid over it.
// It builds each at first use, so that one question costs little on a large cluster.
type Catalog struct {
	View *cluster.View
	// Running is the release that a quota's status may count. It is the previous one, unless set before the first use.
	Running []*manifest.Object
	// earlier holds all of the previous release.
	earlier []*manifest.Object
	// before is nil, or has the policies of the previous release.
	before *cluster.View

	previous, applied map[manifest.Ref]*manifest.Object
	workloads         cluster.Memo[manifest.Ref, *Workload]
	storage           cluster.Memo[*Workload, StorageUse]
	quotaUse          cluster.Memo[*manifest.Object, quotaUse]
	devicesUsed       cluster.Memo[string, admit.DeviceUse]
	quotaHeld         cluster.Memo[*manifest.Object, admit.Charge]
	unexplained       cluster.Memo[*Workload, string]
	ordinalTerms      cluster.Memo[struct{}, []*cluster.Term]
	ordinalsRead      cluster.Memo[struct{}, bool]
	budgets           cluster.Memo[string, []budgetRule]
	autoscalers       cluster.Memo[string, map[manifest.Ref]*manifest.Object]
	adoptions         cluster.Memo[string, adoptions]
	listings          cluster.Memo[string, []listing]
	holdingDaemons    cluster.Memo[struct{}, []*Workload]

	// A catalog made by Scaled has the workloads of unscaled, but for one.
	unscaled *Catalog
	scaled   *Workload
}

// NewCatalog lays a previous release, which may be empty, and then the manifests over a cluster.
func NewCatalog(c *cluster.Cluster, previous, applied []*manifest.Object) *Catalog {
	byRef := func(objects []*manifest.Object) map[manifest.Ref]*manifest.Object {
		workloads := map[manifest.Ref]*manifest.Object{}
		for _, object := range objects {
			if IsWorkload(object) {
				workloads[object.Ref] = object
			}
		}
		return workloads
	}
	return &Catalog{
		View: c.Applying(slices.Concat(previous, applied)), before: viewBefore(c, previous, applied),
		previous: byRef(previous), applied: byRef(applied), Running: previous, earlier: previous,
	}
}

func sorted(refs []manifest.Ref) []manifest.Ref {
	slices.SortFunc(refs, cluster.CompareRefs)
	return slices.Compact(refs)
}

// Applied lists the workloads of the manifests.
func (c *Catalog) Applied() []manifest.Ref { return sorted(slices.Collect(maps.Keys(c.applied))) }

// Released lists the workloads of the manifests and of the previous release.
func (c *Catalog) Released() []manifest.Ref {
	return sorted(slices.AppendSeq(c.Applied(), maps.Keys(c.previous)))
}

// Existing lists the workloads that the cluster has.
func (c *Catalog) Existing() []manifest.Ref {
	var refs []manifest.Ref
	for _, object := range c.View.ExistingObjects() {
		defined, ok := kinds.Read(object.Value)
		done := defined.Controller.Finishes() && defined.Wanted == 0
		if ok && !done && c.top(object.Ref, "") == object.Ref {
			refs = append(refs, object.Ref)
		}
	}
	return sorted(c.appendOwners(refs, c.View.Controllers()))
}

// appendOwners adds the workloads above some controllers of pods, which the cluster's files may leave out.
func (c *Catalog) appendOwners(refs, controllers []manifest.Ref) []manifest.Ref {
	for _, controller := range controllers {
		if pod := c.View.PodsOf(controller)[0]; !pod.Mirror() {
			refs = append(refs, c.ownerOf(pod))
		}
	}
	return refs
}

// top follows a ReplicaSet or ReplicationController up to what rolls it out.
// One that the cluster's files leave out is known by its name's hash.
func (c *Catalog) top(ref manifest.Ref, hash string) manifest.Ref {
	if ref.Kind == "Pod" {
		return c.adopter(ref)
	}
	if kinds.Named(ref.Kind).Controller != kinds.ReplicaSet {
		return ref
	}
	object := c.View.Existing(ref)
	if object == nil {
		if name, ok := strings.CutSuffix(ref.Name, "-"+hash); ok && hash != "" {
			return manifest.Ref{Kind: "Deployment", Namespace: ref.Namespace, Name: name}
		}
		return ref
	}
	if meta, ok := object.Value.(metav1.Object); ok {
		if owner := metav1.GetControllerOfNoCopy(meta); owner != nil {
			above := manifest.Ref{Kind: owner.Kind, Namespace: ref.Namespace, Name: owner.Name}
			if found := c.View.Existing(above); found != nil && IsWorkload(found) || owner.Kind == "Deployment" {
				return above
			}
		} else {
			return c.adopter(ref)
		}
	}
	return ref
}

func (c *Catalog) ownerOf(pod *cluster.Pod) manifest.Ref {
	return c.top(pod.Controller, pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
}

// Of returns the workload that a pod of the cluster belongs to.
func (c *Catalog) Of(pod *cluster.Pod) *Workload { return c.Workload(c.ownerOf(pod)) }

// Workload returns nil where there is none of this name.
func (c *Catalog) Workload(ref manifest.Ref) *Workload {
	if c.scaled != nil && c.scaled.Ref == ref {
		return c.scaled
	} else if c.unscaled != nil {
		return c.unscaled.Workload(ref)
	}
	return c.workloads.Get(ref, func() *Workload {
		w := &Workload{Ref: ref, Running: c.podsOf(ref), Autoscaler: c.AutoscalerOf(ref)}
		slices.SortFunc(w.Running, func(a, b *cluster.Pod) int { return strings.Compare(a.Name, b.Name) })
		c.addLive(w)
		c.addRelease(w, Previous, c.previous[ref])
		c.addEarlierRevisions(w)
		c.addRelease(w, Applied, c.applied[ref])
		if len(w.Releases) == 0 {
			return nil
		}
		w.restart, w.extraOrdinals, w.misplaced = c.restartOf(w, w.Latest()), w.countExtraOrdinals(), c.misplaced(w)
		return w
	})
}

// misplaced reports whether a DaemonSet's pods may be as many as its nodes, and yet not on them.
func (c *Catalog) misplaced(w *Workload) bool {
	if !w.Manager.PerNode() || len(w.Running) == 0 {
		return false
	}
	eligible := c.Eligible(w.Latest().Revision)
	return slices.ContainsFunc(w.Running, func(pod *cluster.Pod) bool {
		return pod.Node() != cluster.NoNode && !eligible.Has(pod.Node())
	})
}

// Unsettled lists the cluster's pods that show their workload to be under way: they lack a node, or terminate.
func (c *Catalog) Unsettled() []*cluster.Pod {
	return slices.Concat(c.View.Unscheduled(), c.View.Terminating())
}

// podsOf returns a new list of the pods that a workload has, in no order.
func (c *Catalog) podsOf(ref manifest.Ref) []*cluster.Pod {
	pods := slices.Clone(c.View.PodsOf(ref))
	sets := c.ownedBy(ref)
	for _, set := range sets {
		if set.Kind != "Job" {
			pods = append(pods, c.View.PodsOf(set.Ref)...)
		}
	}
	if len(sets) == 0 && ref.Kind == "Deployment" {
		for _, pod := range c.View.PodsIn(ref.Namespace) {
			if pod.Controller != ref && strings.HasPrefix(pod.Controller.Name, ref.Name) && c.ownerOf(pod) == ref {
				pods = append(pods, pod)
			}
		}
	}
	// A pod on a node that is gone is about to be collected.
	return slices.DeleteFunc(pods, func(pod *cluster.Pod) bool { return unscheduled(pod) && pod.Spec.NodeName != "" })
}
