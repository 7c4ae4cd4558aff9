package control

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/kube/admit"
)

// addLive describes what the cluster runs.
func (c *Catalog) addLive(w *Workload) {
	object := c.existing(w.Ref)
	if object == nil {
		object = c.heir(w)
	}
	defined, known := definition{}, false
	if object != nil {
		defined, known = define(object)
	}
	w.revisionOf = make([]*Revision, len(w.Running))
	switch {
	case known:
		w.Manager, w.Dormant = defined.Controller, kinds.Named(w.Kind).Scheduled
		c.addLiveRelease(w, object, defined)
	case len(w.Running) > 0:
		c.addOrphans(w)
	}
}

func (c *Catalog) addLiveRelease(w *Workload, object *manifest.Object, defined definition) {
	release := c.newRelease(Live, object, object)
	records := c.recordsOf(w, defined)
	var hash string
	inherits := c.existing(w.Ref) == nil
	if inherits {
		hash = c.inheritedHash(w, defined, records)
	} else {
		hash = c.currentHash(w, release, defined, records)
	}
	partitioned := c.belowPartition(object)
	if newest := records.newest(); release.paused && hash == "" && newest != nil {
		// The template has no ReplicaSet, and gets none until the Deployment is resumed.
		hash, defined, release.unrolled = newest.hash, newest.definition, true
	}
	c.addOlderRevisions(w, defined, records, hash, partitioned)
	revision := c.newRevision(w, defined, 0, hash)
	revision.recorded(records.withHash(hash))
	for i := range w.revisionOf {
		w.revisionOf[i] = cmp.Or(w.revisionOf[i], revision)
	}
	c.inherit(w, revision)
	c.believeFailure(w, revision, object)
	release.Revision, release.Replicas = revision, w.autoscaled(c.replicasOf(w, defined, revision), 0)
	if release.paused && len(records) == 0 && len(w.Running) == 0 || w.goesWith(object) {
		release.Replicas = 0
	} else if release.Replicas == 0 && len(w.Running) == 0 && c.wakes(w) {
		release.Replicas, w.Dormant = w.autoscaled(1, 0), true
	}
	w.Releases = append(w.Releases, release)
	if w.findCurrentRevision(object, partitioned); inherits {
		w.settled = revision
	}
}

func beingDeleted(object *manifest.Object) bool {
	return object.Value.(metav1.Object).GetDeletionTimestamp() != nil
}

// goesWith reports whether the workload's object is being deleted, and all its pods with it.
func (w *Workload) goesWith(object *manifest.Object) bool {
	return beingDeleted(object) &&
		!slices.ContainsFunc(w.Running, func(pod *cluster.Pod) bool { return !pod.Terminating() })
}

// addOlderRevisions adds those that have pods or are to get some, the oldest first.
func (c *Catalog) addOlderRevisions(w *Workload, defined definition, records records, current, partitioned string) {
	older, created := map[string]*Revision{}, map[*Revision]metav1.Time{}
	addRecorded := func(r *record) {
		older[r.hash] = c.newRevision(w, r.definition, 0, r.hash)
		older[r.hash].recorded(r)
		created[older[r.hash]] = r.origin.Object.Value.(metav1.Object).GetCreationTimestamp()
	}
	for i, pod := range w.Running {
		hash := pod.Labels[w.hashLabel()]
		if c.madeBeforeEdit(w, pod, defined) {
			hash = earlierTemplate
		}
		if hash == current || hash == "" {
			continue
		}
		switch r := records.withHash(hash); {
		case older[hash] != nil:
		case r != nil:
			addRecorded(r)
		default:
			older[hash] = c.replacementOf(w, pod)
			w.Revisions, created[older[hash]] = append(w.Revisions, older[hash]), pod.CreationTimestamp
		}
		w.revisionOf[i] = older[hash]
	}
	for i := range records {
		r := &records[i]
		makesPods := r.size != nil && *r.size > 0 || r.hash == partitioned
		if makesPods && r.hash != current && older[r.hash] == nil {
			addRecorded(r)
		}
	}
	slices.SortStableFunc(w.Revisions, func(a, b *Revision) int { return created[a].Compare(created[b].Time) })
	for i, revision := range w.Revisions {
		revision.Number = i - len(w.Revisions)
	}
	for _, revision := range w.Revisions {
		if revision.template != nil {
			c.inherit(w, revision)
			c.believeFailure(w, revision, nil)
		}
	}
}

func (r *Revision) recorded(in *record) {
	if in != nil {
		r.record, r.size = in.origin.Object, in.size
	}
}

// belowPartition returns the hash of the revision from which a StatefulSet makes the pods that it does not update.
// Under OnDelete that matters only to a manifest that brings a partition.
func (c *Catalog) belowPartition(object *manifest.Object) string {
	partitions := func(next *manifest.Object) bool { return next != nil && kinds.Of(next.Value).Update.Partition > 0 }
	set, ok := object.Value.(*appsv1.StatefulSet)
	if ok && (set.Spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType ||
		partitions(c.previous[object.Ref]) || partitions(c.applied[object.Ref])) {
		return set.Status.CurrentRevision
	}
	return ""
}

func (w *Workload) findCurrentRevision(object *manifest.Object, hash string) {
	if hash == "" {
		return
	}
	if i := slices.IndexFunc(w.Revisions, func(r *Revision) bool { return r.Labels[w.hashLabel()] == hash }); i >= 0 {
		w.settled = w.Revisions[i]
	} else if w.Latest().Definition().Update.Partition > 0 && progressOf(object).seen {
		w.noteUnknown(ofNewPods, "the template of revision "+hash+", for the pods below the partition: "+noRecord)
	}
}

const noRecord = "its ControllerRevision was not read"

// currentHash returns the hash of the pods that have the object's present template, or "" if none has.
func (c *Catalog) currentHash(w *Workload, release *Release, defined definition, records records) string {
	status := progressOf(release.Object)
	if len(records) > 0 && (release.paused || status.unseen) {
		return c.hashOf(defined, records)
	}
	switch value := release.Object.Value.(type) {
	case *appsv1.StatefulSet:
		if value.Status.UpdateRevision != "" {
			return value.Status.UpdateRevision
		}
	case *appsv1.DaemonSet:
		generation := value.Annotations[appsv1.DeprecatedTemplateGeneration]
		for _, pod := range w.Running {
			if generation != "" && pod.Labels[daemonGenerationLabel] == generation {
				return pod.Labels[w.hashLabel()]
			}
		}
		// A pod of an earlier generation is current all the same if the template has been changed back.
		allEarlier := generation != "" && len(w.Running) > 0 && w.Running[0].Labels[daemonGenerationLabel] != ""
		status.noneUpdated = status.noneUpdated || allEarlier && (status.unseen || value.Status.UpdatedNumberScheduled == 0)
	}
	if newest := records.newest(); newest != nil {
		return newest.hash
	}
	if len(w.Running) == 0 || status.noneUpdated {
		return ""
	}
	return newestLike(w.Running, defined.origin.Written).Labels[w.hashLabel()]
}

const daemonGenerationLabel = "pod-template-generation"

// newestLike picks the newest pod; one with the template's images comes first.
func newestLike(pods []*cluster.Pod, template *corev1.PodSpec) *cluster.Pod {
	return preferring(pods, func(pod *cluster.Pod) bool { return hasImagesOf(&pod.Spec, template) })
}

// preferring picks the newest of the pods that pass a test, or of all if none does.
func preferring(pods []*cluster.Pod, test func(*cluster.Pod) bool) *cluster.Pod {
	best, passes := pods[0], test(pods[0])
	for _, pod := range pods[1:] {
		if newer := best.CreationTimestamp.Before(&pod.CreationTimestamp); (newer || !passes) && test(pod) {
			best, passes = pod, true
		} else if newer && !passes {
			best = pod
		}
	}
	return best
}

func hasImagesOf(pod, template *corev1.PodSpec) bool {
	return !slices.ContainsFunc(template.Containers, func(wanted corev1.Container) bool {
		found := containerNamed(pod.Containers, wanted.Name)
		return found == nil || found.Image != wanted.Image
	})
}

// addOrphans describes pods whose controller is custom, or left out of the cluster's files.
func (c *Catalog) addOrphans(w *Workload) {
	// Pods alone do not say how a StatefulSet or a custom kind would make more.
	kind := kinds.Named(w.Kind)
	if w.Manager = kind.Controller; !kind.BuiltIn() || w.Manager.KeepsIdentity() {
		w.Manager = Custom
	}
	var active int32
	for i, pod := range w.Running {
		if i == 0 || w.Manager == Custom {
			w.Revisions = append(w.Revisions, c.replacementOf(w, pod))
		}
		w.revisionOf[i] = w.Revisions[len(w.Revisions)-1]
		if !pod.Terminating() || w.Manager == Custom {
			active++
		}
	}
	first, _ := define(w.Running[0].Object)
	if w.Manager == Bare {
		w.Revisions[0].template = &first
	}
	w.Releases = []*Release{{Stage: Live, Object: w.Running[0].Object, Revision: w.Revisions[0], Replicas: active}}
}

// replacementOf makes a template of a running pod whose own is not known.
func (c *Catalog) replacementOf(w *Workload, pod *cluster.Pod) *Revision {
	revision := revisionLike(w, pod)
	c.forgetLimitRange(revision.Spec, pod)
	c.forgetRuntimeClass(revision.Spec)
	if wasResized(pod) && w.Manager != Bare {
		w.noteUnknown(
			ofNewPods,
			"what pod "+pod.Name+" asked for before it was resized: its replacement is taken to ask as it does now",
		)
	}
	return revision
}

// revisionLike describes a running pod as a template. Its node was the scheduler's pick, as far as one can tell.
func revisionLike(w *Workload, pod *cluster.Pod) *Revision {
	spec := pod.Spec
	spec.NodeName = ""
	if w.Manager.PerNode() {
		spec.Affinity = withoutNodeAffinity(spec.Affinity)
	}
	return &Revision{
		Origin:    admit.Origin{Object: pod.Object, Path: "spec.", Written: &pod.Spec},
		Namespace: w.Namespace, Labels: pod.Labels, Spec: &spec,
		daemon: w.Manager.PerNode(), sample: pod,
	}
}

func withoutNodeAffinity(affinity *corev1.Affinity) *corev1.Affinity {
	if affinity == nil {
		return nil
	}
	return &corev1.Affinity{PodAffinity: affinity.PodAffinity, PodAntiAffinity: affinity.PodAntiAffinity}
}
