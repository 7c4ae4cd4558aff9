package control

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/kube/admit"
)

// hashLabel returns the label by which a controller tells its revisions apart, if it has one.
func (w *Workload) hashLabel() string {
	if w.Manager == Custom || w.Manager == Bare {
		return ""
	}
	if kind := kinds.Named(w.Kind); kind.Controller == w.Manager {
		return kind.HashLabel
	}
	// An operator's own kind is played as a StatefulSet.
	return appsv1.ControllerRevisionHashLabelKey
}

// newRevision adds a template, with the labels that its controller gives the pods.
func (c *Catalog) newRevision(w *Workload, defined definition, number int, hash string) *Revision {
	revision := &Revision{
		Number: number, Origin: defined.origin, Namespace: w.Namespace, Labels: map[string]string{},
		Spec: defined.origin.Written, Siblings: defined.siblings, daemon: w.Manager.PerNode(), template: &defined,
	}
	maps.Copy(revision.Labels, defined.Labels)
	if key := w.hashLabel(); key != "" {
		revision.Labels[key] = cmp.Or(hash, w.Name+"-revision-"+strconv.Itoa(number))
		if w.Manager == Deployment {
			revision.Siblings = revision.Siblings.And(cluster.SelectorOf(map[string]string{key: revision.Labels[key]}))
		}
	}
	if w.Manager == Job {
		for _, key := range []string{"job-name", batchv1.JobNameLabel, "controller-uid", batchv1.ControllerUidLabel} {
			revision.Labels[key] = cmp.Or(revision.Labels[key], w.Name)
		}
	}
	w.Revisions = append(w.Revisions, revision)
	return revision
}

func (c *Catalog) replicasOf(w *Workload, defined definition, revision *Revision) int32 {
	if c.staysFinished(defined.origin.Object) {
		return 0
	}
	if !w.Manager.PerNode() {
		return int32(defined.Wanted)
	}
	return int32(c.Eligible(revision).Keep(c.View.Registered()).Len())
}

// newRelease leaves the revision and the replicas to the caller.
func (c *Catalog) newRelease(stage Stage, object, applied *manifest.Object) *Release {
	release := &Release{Stage: stage, Object: object, applied: applied}
	switch value := applied.Value.(type) {
	case *appsv1.Deployment:
		// Other kinds that are read as Deployments pause in ways of their own.
		release.paused = value.Spec.Paused && kinds.Named(object.Kind).BuiltIn()
	case *appsv1.StatefulSet:
		rolling := value.Spec.UpdateStrategy.RollingUpdate
		if rolling != nil && c.View.Has(cluster.StatefulSetMaxUnavailable) {
			release.maxUnavailable = rolling.MaxUnavailable
		}
	}
	return release
}

// addRelease adds an object of the manifests, as an update of what came before.
func (c *Catalog) addRelease(w *Workload, stage Stage, object *manifest.Object) {
	if object == nil {
		return
	}
	if w.Dormant = false; len(w.Releases) == 0 {
		c.addFirstRelease(w, stage, object)
		return
	}
	before := w.Latest()
	applied := object
	if w.Manager != Job || !admit.IsReplaced(before.Object, object) {
		applied = object.AppliedOver(before.merged())
	}
	release := c.newRelease(stage, object, applied)
	defined, _ := define(release.applied)
	// Its causes are to name the new file.
	defined.origin.Object = object
	revision := c.revisionWith(w, defined)
	switch {
	case revision != nil:
		revision.Origin = defined.origin
	case release.paused:
		revision, release.unrolled = before.Revision, true
	default:
		revision = c.newRevision(w, defined, w.Revisions[len(w.Revisions)-1].Number+1, "")
		if c.inherit(w, revision); c.staysInPlace(w, object, revision) {
			w.keepOnly(revision)
		}
	}
	release.Revision, release.Replicas = revision, c.replicasOf(w, defined, revision)
	if _, _, ok := w.Scale(); ok && (release.Replicas > 0 || c.wakes(w)) {
		// The load that has made a running workload as large as it is will do so again.
		release.Replicas = w.autoscaled(max(release.Replicas, 1), before.Replicas)
	}
	if neverRan := before.paused && before.Replicas == 0 && before.Definition().Wanted > 0; neverRan && release.paused {
		release.Replicas = 0
	}
	w.Releases = append(w.Releases, release)
	c.noteUnknownsOfUpdate(w, before, release)
}

func (c *Catalog) addFirstRelease(w *Workload, stage Stage, object *manifest.Object) {
	defined, _ := define(object)
	w.Manager = defined.Controller
	release := c.newRelease(stage, object, object)
	release.Revision = c.newRevision(w, defined, 0, "")
	release.Replicas = c.replicasOf(w, defined, release.Revision)
	if _, _, ok := w.Scale(); ok && (release.Replicas > 0 || c.wakes(w)) {
		// With no load it settles at its minimum. Advice tells of trouble up to its maximum.
		release.Replicas = w.autoscaled(1, 0)
	}
	if release.paused {
		// It gets no ReplicaSet.
		release.Replicas = 0
	}
	w.Releases = []*Release{release}
}

// autoscaled holds the larger of two counts within the autoscaler's bounds. An autoscaler leaves zero replicas alone.
func (w *Workload) autoscaled(stated, before int32) int32 {
	least, most, ok := w.Scale()
	if !ok || stated == 0 {
		return stated
	}
	return min(max(stated, before, least), most)
}

// revisionWith finds the revision that has this template already, as after a rollback; or nil.
func (c *Catalog) revisionWith(w *Workload, defined definition) *Revision {
	same := func(r *Revision) bool {
		return r.template != nil && c.sameTemplate(*r.template, defined, r.Number <= 0 && w.Releases[0].Stage == Live)
	}
	if latest := w.Latest().Revision; same(latest) {
		return latest
	}
	if w.hashLabel() == "" {
		return nil
	}
	for _, r := range slices.Backward(w.Revisions) {
		if same(r) {
			return r
		}
		if r.template == nil && r.Number < 0 && couldHaveMade(defined, r) {
			w.noteTakenForManifest(r.sample)
			return r
		}
	}
	return nil
}

func (w *Workload) noteTakenForManifest(pod *cluster.Pod) {
	const guess = ", which is not on record: it is taken to be the manifest's"
	w.noteUnknown(ofDeploy, "the template of pod "+pod.Name+guess)
}

// couldHaveMade reports whether a revision that is known only by its pod looks like one of this template.
func couldHaveMade(defined definition, r *Revision) bool {
	template := defined.origin.Written
	return hasImagesOf(r.Spec, template) && sameAmounts(r.Spec, template) &&
		maps.Equal(r.Spec.NodeSelector, template.NodeSelector) &&
		(r.daemon || equality.Semantic.DeepEqual(r.Spec.Affinity, template.Affinity))
}

// noteUnknownsOfUpdate notes what the outcome of an apply depends on, and the cluster's objects do not tell.
func (c *Catalog) noteUnknownsOfUpdate(w *Workload, before, release *Release) {
	if f := before.Revision.failure; f != nil && release.Revision.failure == nil &&
		c.admit(release.Revision, nil).Refusal == "" {
		w.noteUnknown(always, f.String()+"; the pods of the new template are taken to be let in")
	}
	if before.Stage == Live && before.Object.Kind == w.Kind && beingDeleted(before.Object) {
		w.noteUnknown(always, "its deletion, which is under way: the manifest is taken to update it, but would go with it")
	}
	if before.Stage != Live || !c.View.LacksEvidence {
		return
	}
	if w.Autoscaler == nil && before.Replicas != 1 && release.Object.OmitsReplicas() {
		w.noteUnknown(always, "whether the last apply stated the replicas, which are taken to stay: "+oldSnapshot)
	}
	if release.Revision == before.Revision && w.hashLabel() != "" && release.Object.HiddenDigest() != "" {
		w.noteUnknown(ofDeploy, "whether the pods' environment or arguments change, and start a rollout: "+oldSnapshot)
	}
}

func (w *Workload) podsOf(revision *Revision) []*cluster.Pod {
	var pods []*cluster.Pod
	for i, pod := range w.Running {
		if w.revisionOf[i] == revision {
			pods = append(pods, pod)
		}
	}
	return pods
}

// restartOf returns the release that kubectl rollout restart would make after this one. It is nil
// for a kind that has none, and for a paused Deployment, which kubectl refuses to restart.
func (c *Catalog) restartOf(w *Workload, latest *Release) *Release {
	defined, _ := define(latest.merged())
	if w.hashLabel() == "" || defined.Controller != w.Manager || latest.paused {
		return nil
	}
	// The workload itself does not get the revision.
	scratch, from := *w, latest.Revision
	scratch.Revisions = nil
	revision := c.newRevision(&scratch, defined, max(from.Number, w.Revisions[len(w.Revisions)-1].Number)+1, "")
	hash := revision.Labels[w.hashLabel()]
	revision.Origin, revision.Spec, revision.sample, revision.failure = from.Origin, from.Spec, from.sample, from.failure
	revision.Labels = latest.Object.Tracks.AsCanary(from.Labels)
	revision.Labels[w.hashLabel()] = hash
	restart := *latest
	restart.Stage, restart.Revision = Restarted, revision
	return &restart
}
