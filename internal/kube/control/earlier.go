package control

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/schedule"
)

// A previous release is deployed under its own policies: those of the manifests come only with them.

var policyKinds = []string{"ResourceQuota", "LimitRange", "Namespace", "PriorityClass", "RuntimeClass"}

// viewBefore returns the cluster as the previous release finds it, or nil if the manifests change no policy.
func viewBefore(c *cluster.Cluster, previous, applied []*manifest.Object) *cluster.View {
	if len(previous) == 0 {
		return nil
	}
	changed, objects := false, slices.Clip(previous)
	for _, object := range applied {
		if !slices.Contains(policyKinds, object.Kind) {
			continue
		}
		before := c.Existing(object.Ref)
		if i := slices.IndexFunc(previous, func(o *manifest.Object) bool { return o.Ref == object.Ref }); i >= 0 {
			before = previous[i]
		}
		if isClass := object.Kind == "PriorityClass" || object.Kind == "RuntimeClass"; before == nil && isClass {
			// A previous release that names the class has run, so it had it from somewhere.
			objects = append(objects, object)
		} else if before == nil || !equality.Semantic.DeepEqual(before.Value, object.Value) {
			changed = true
		}
	}
	if !changed {
		return nil
	}
	return c.Applying(objects)
}

// addEarlierRevisions gives each revision that may make pods before the manifests are applied a twin for that time.
func (c *Catalog) addEarlierRevisions(w *Workload) {
	if c.before == nil {
		return
	}
	for _, r := range w.Revisions {
		r.earlier = &Revision{
			Number: r.Number, Origin: r.Origin, Namespace: r.Namespace, Labels: r.Labels, Spec: r.Spec, Siblings: r.Siblings,
			daemon: r.daemon, sample: r.sample, failure: r.failure, underPrevious: true,
		}
	}
}

// viewFor returns the cluster with the policies under which a revision's pods are admitted.
func (c *Catalog) viewFor(revision *Revision) *cluster.View {
	if revision.underPrevious {
		return c.before
	}
	return c.View
}

// EveryRevision lists the workload's revisions, and again those whose pods a previous release's policies may admit.
func (w *Workload) EveryRevision() []*Revision {
	revisions := slices.Clip(w.Revisions)
	for _, r := range w.Revisions {
		if r.earlier != nil {
			revisions = append(revisions, r.earlier)
		}
	}
	return revisions
}

// earlierPlans lists these plans as a previous release's policies leave them.
func (ts *podTemplateSet) earlierPlans(plans []schedule.Plan) []schedule.Plan {
	var earlier []schedule.Plan
	for _, plan := range plans {
		if m := ts.all[plan.Template.Index].earlier; m != nil {
			plan.Template = m.Template
			earlier = append(earlier, plan)
		}
	}
	return earlier
}
