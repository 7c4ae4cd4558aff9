package engine

import (
	"slices"

	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/kube/schedule"
	"github.com/berth/berth/report"
)

// unmodelled lists what bears on a workload's placement and berth leaves out.
func (r *run) unmodelled(w *control.Workload, s *scenario.Scenario) []string {
	latest := w.Latest()
	found := append([]string{}, latest.Object.Unmodelled...)
	for _, field := range latest.Object.Unknown {
		found = append(found, "the field "+field+", which berth does not know")
	}
	note := func(applies bool, what string) {
		if applies {
			found = append(found, what)
		}
	}
	note(
		latest.Object.Tracks != nil && w.Replaces(),
		"the canary's labels: the pods of this update have the stable ones at once",
	)
	found = append(found, schedule.Unmodelled(r.now.Catalog.View, r.now.Catalog.AdmittedPod(latest.Revision))...)
	found = append(found, unmodelledFields(w)...)
	found = append(found, r.now.Catalog.Unmodelled(w, s.OnlyDeploys(), s.RollsOut())...)
	found = append(found, r.refusals.Unmodelled(w, s.OnlyDeploys())...)
	for _, kind := range r.unread() {
		note(needs(w, s, kind), "objects of kind "+kind+", which could not be read")
	}
	return found
}

// unread lists the kinds that could not be read. Those of devices are named only for a pod that claims some.
func (r *run) unread() []string {
	return slices.DeleteFunc(slices.Clone(r.model.cluster.Unread), kinds.IsForDevices)
}

// needs reports whether a verdict could depend on a kind.
func needs(w *control.Workload, s *scenario.Scenario, kind string) bool {
	switch kind {
	case "PersistentVolume",
		"PersistentVolumeClaim",
		"StorageClass",
		"CSINode",
		"CSIDriver",
		"CSIStorageCapacity",
		"VolumeAttachment":
		return w.UsesClaims()
	case "PodDisruptionBudget":
		return s.Displaces()
	case "RuntimeClass":
		return w.Latest().Revision.Spec.RuntimeClassName != nil
	}
	return true
}

// customResources returns a result for each custom resource of the manifests that probably makes pods.
func (r *run) customResources() []report.Result {
	objects := slices.DeleteFunc(
		slices.Clone(r.Apply),
		func(object *manifest.Object) bool { return !object.MakesPods || len(r.Only) > 0 },
	)
	slices.SortFunc(objects, func(a, b *manifest.Object) int { return cluster.CompareRefs(a.Ref, b.Ref) })
	var results []report.Result
	for _, object := range objects {
		results = append(results, report.Result{
			Cluster:    r.model.cluster.Name,
			Workload:   object.String(),
			Scenario:   report.Deploy,
			Exhaustive: true,
			Findings:   []report.Finding{},
			Unmodelled: append([]string{"the pods that the operator of " + object.Kind + " makes"}, object.Unmodelled...),
		})
	}
	return results
}
