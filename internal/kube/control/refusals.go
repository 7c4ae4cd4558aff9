package control

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/kube/admit"
	"github.com/berth/berth/internal/kube/schedule"
)

// Refusals finds what the API server refuses before any pod is made: a manifest, such as the update of
// an immutable field, and an object for which a quota on their number has no room.
type Refusals struct {
	catalog *Catalog
	applied []*manifest.Object
	updates map[manifest.Ref]*admit.Refusal
	// contests is by namespace.
	contests map[string][]admit.Contest
	crowded  cluster.Memo[string, []string]
	tallies  cluster.Memo[tallyKey, tally]
}

// Refusals takes the objects that the catalog was made with.
func (c *Catalog) Refusals(previous, applied []*manifest.Object) *Refusals {
	r := &Refusals{catalog: c, applied: applied, updates: map[manifest.Ref]*admit.Refusal{}}
	before := map[manifest.Ref]*manifest.Object{}
	for _, object := range previous {
		before[object.Ref] = object
	}
	oldOf := func(ref manifest.Ref) *manifest.Object {
		old := cmp.Or(before[ref], c.View.Existing(ref), c.finishedPod(ref))
		if pods := c.View.PodsOf(ref); old == nil && ref.Kind == "Pod" && len(pods) > 0 {
			return pods[0].Object
		}
		return old
	}
	for _, object := range applied {
		// A fix for an object of the cluster says itself when that must be created anew.
		// An operator does that by itself.
		if object.InCluster() || object.Made != nil {
			continue
		}
		if refusal := admit.ObjectRefusal(c.View, object, oldOf, c.held); refusal != nil {
			r.updates[object.Ref] = refusal
		}
	}
	r.findContests(previous, oldOf)
	return r
}

// OfDeploy returns what keeps a workload from being deployed, or nil.
func (r *Refusals) OfDeploy(w *Workload) *admit.Refusal {
	if len(r.updates) > 0 && w.Latest().Stage == Applied {
		refs := r.reliedOn(w)
		for _, ref := range refs {
			if refusal := r.updates[ref]; refusal != nil {
				return r.asCertain(refusal, w.Namespace, refs)
			}
		}
	}
	for _, kind := range []schema.GroupKind{kinds.Named(w.Kind).GroupKind(), kinds.Named(w.Kind).Makes} {
		for _, count := range admit.Counts(r.catalog.View, w.Namespace, kind) {
			if r.catalog.makes(w, kind, Applied) || w.Dormant && kind == kinds.Named(w.Kind).Makes {
				t := r.tally(w.Namespace, kind, count)
				if refusal := count.Refusal(kind.Kind, t.has, max(t.wants, 1)); refusal != nil {
					return refusal
				}
			}
		}
	}
	return nil
}

// OfRollout returns what keeps the controller from recording one more revision, or nil.
func (r *Refusals) OfRollout(w *Workload) *admit.Refusal {
	kind := kinds.Named(w.Kind).Makes
	for _, count := range admit.Counts(r.catalog.View, w.Namespace, kind) {
		t := r.tally(w.Namespace, kind, count)
		if refusal := count.Refusal(kind.Kind, t.has+t.lasting, 1); refusal != nil && w.RollsOut() {
			return refusal
		}
	}
	return nil
}

// Unclaimed lists the refused updates on which no workload of the manifests relies.
func (r *Refusals) Unclaimed() map[manifest.Ref]*admit.Refusal {
	rest := maps.Clone(r.updates)
	for _, ref := range r.catalog.Applied() {
		if w := r.catalog.Workload(ref); w != nil && len(rest) > 0 {
			for _, ref := range r.reliedOn(w) {
				delete(rest, ref)
			}
		}
	}
	return rest
}

// reliedOn lists a workload's own object, its claims and its classes.
func (r *Refusals) reliedOn(w *Workload) []manifest.Ref {
	view, spec := r.catalog.View, w.Latest().Revision.Spec
	refs := []manifest.Ref{
		w.Ref,
		{Kind: "PriorityClass", Name: spec.PriorityClassName},
		{Kind: "RuntimeClass", Name: ptr.Deref(spec.RuntimeClassName, "")},
	}
	for _, name := range w.ClaimNames() {
		refs = append(refs, manifest.Ref{Kind: "PersistentVolumeClaim", Namespace: w.Namespace, Name: name})
	}
	refs = append(refs, deviceRefs(w.Namespace, spec)...)
	for _, claim := range w.claimTemplates() {
		class, _ := schedule.ClassOf(view, &claim)
		refs = append(refs, manifest.Ref{Kind: "StorageClass", Name: class})
	}
	return refs
}

// makes reports whether a stage of a workload adds an object of a kind.
func (c *Catalog) makes(w *Workload, kind schema.GroupKind, stage Stage) bool {
	i := slices.IndexFunc(w.Releases, func(release *Release) bool { return release.Stage == stage })
	switch {
	case i < 0 || w.Manager == Bare:
		return false
	case kind.Kind == w.Kind:
		return i == 0
	case kind != kinds.Named(w.Kind).Makes:
		return false
	case kinds.Named(w.Kind).Scheduled:
		return stage == Applied && w.Releases[i].Replicas > 0
	}
	// A rollback finds its revision there already.
	revision := w.Releases[i].Revision
	hash := strings.TrimPrefix(revision.Labels[kinds.Named(w.Kind).HashLabel], w.Name+"-")
	recorded := c.View.Existing(manifest.Ref{Kind: kind.Kind, Namespace: w.Namespace, Name: w.Name + "-" + hash})
	return i == 0 || revision != w.Releases[i-1].Revision && recorded == nil
}

type tallyKey struct {
	namespace string
	kind      schema.GroupKind
}

// tally counts a namespace's objects of one kind.
type tally struct {
	// has is their number before the manifests, wants how many those add, and lasting how many of these stay.
	has, wants, lasting int
}

func (r *Refusals) tally(namespace string, kind schema.GroupKind, count admit.Count) tally {
	view := r.catalog.View
	existing := func(kind string) int { return view.CountExisting(kind, namespace) }
	// A dump may leave out what controllers make, but each has made one at least.
	owners := 0
	for _, owner := range kinds.Workloads() {
		if owner.Makes == kind && !owner.Scheduled {
			owners += existing(owner.Kind)
		}
	}
	t := r.tallies.Get(tallyKey{namespace, kind}, func() (t tally) {
		for _, ref := range r.catalog.Released() {
			w := r.catalog.Workload(ref)
			if w == nil || w.Namespace != namespace {
				continue
			}
			if r.catalog.makes(w, kind, Previous) {
				t.has++
			}
			if r.catalog.makes(w, kind, Applied) {
				if t.wants++; len(w.Releases) == 1 || !r.prunes(w) {
					t.lasting++
				}
			}
		}
		return t
	})
	t.has += max(count.Used-int(r.catalog.useOf(count.Quota).discount[count.Name]), existing(kind.Kind), owners)
	return t
}

// prunes reports whether a controller deletes an old revision for each that it adds.
func (r *Refusals) prunes(w *Workload) bool {
	const usualHistory = 10
	workload, _ := kinds.Read(w.Latest().Object.Value)
	return int(ptr.Deref(workload.HistoryLimit, usualHistory)) < max(len(r.catalog.View.RecordsOf(w.Ref)), 1)
}

// Unmodelled lists what admission may do to a workload and berth cannot tell.
func (r *Refusals) Unmodelled(w *Workload, deploys bool) []string {
	notes := slices.Clone(r.catalog.admit(w.Latest().Revision, nil).Unmodelled)
	notes = append(notes, r.catalog.discounts(w.Namespace)...)
	if !deploys || !r.catalog.View.HasIn("ResourceQuota", w.Namespace) {
		return slices.Compact(notes)
	}
	if job, ok := w.Latest().Object.Value.(*batchv1.CronJob); ok &&
		job.Spec.JobTemplate.Spec.TTLSecondsAfterFinished == nil {
		kept := int(ptr.Deref(job.Spec.SuccessfulJobsHistoryLimit, 3))
		for _, count := range admit.Counts(r.catalog.View, w.Namespace, kinds.Named(w.Kind).Makes) {
			if t := r.tally(w.Namespace, kinds.Named(w.Kind).Makes, count); t.has+t.wants*(kept+1) > count.Hard {
				notes = append(
					notes,
					fmt.Sprintf("its later runs: finished Jobs may fill the %s of quota %s", count.Name, count.Quota.Name),
				)
			}
		}
	}
	if w.Latest().Stage == Applied {
		notes = append(notes, r.crowded.Get(w.Namespace, func() []string { return r.otherCounts(w.Namespace) })...)
	}
	return slices.Compact(notes)
}

// otherCounts names the quotas that may refuse objects which make no pods, such as a ConfigMap that one needs.
// berth does not read all such kinds from a cluster, so it cannot tell which of the manifests' are new.
func (r *Refusals) otherCounts(namespace string) (notes []string) {
	added, exposed := map[schema.GroupKind]int{}, admit.Charge{}
	var played []manifest.Ref
	for _, ref := range r.catalog.Applied() {
		if w := r.catalog.Workload(ref); w != nil && ref.Namespace == namespace {
			played = append(played, deviceRefs(namespace, w.Latest().Revision.Spec)...)
		}
	}
	for _, object := range r.applied {
		_, isClaim := object.Value.(*corev1.PersistentVolumeClaim)
		isClaim = isClaim || slices.Contains(played, object.Ref)
		if object.Namespace == namespace && !IsWorkload(object) && !isClaim && r.catalog.View.Existing(object.Ref) == nil {
			added[object.Value.GetObjectKind().GroupVersionKind().GroupKind()]++
			if service, ok := object.Value.(*corev1.Service); ok {
				exposed.Add(admit.ServiceCharge(service), 1)
			}
		}
	}
	for name, number := range exposed {
		for _, count := range admit.CountsNamed(r.catalog.View, namespace, name) {
			if count.Used+int(number) > count.Hard {
				notes = append(
					notes,
					fmt.Sprintf("the limit on %s in quota %s, which may refuse a Service", name, count.Quota.Name),
				)
			}
		}
	}
	for kind, number := range added {
		for _, count := range admit.Counts(r.catalog.View, namespace, kind) {
			if count.Used+number > count.Hard {
				notes = append(notes, fmt.Sprintf("the limit on %s in quota %s, which may refuse some of the manifests' %s",
					count.Name, count.Quota.Name, fact.Count(number, kind.Kind)))
			}
		}
	}
	slices.Sort(notes)
	return notes
}
