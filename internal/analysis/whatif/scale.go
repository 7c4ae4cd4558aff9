package whatif

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/internal/cluster/autoscale"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/report"
)

// scale sets a workload's replicas, in the manifests or else in the cluster, and sets its autoscaler aside.
func (w *Changed) scale(c Change) error {
	named := func(o *manifest.Object) bool {
		return strings.EqualFold(o.Kind, c.workload.Kind) && o.Namespace == c.workload.Namespace &&
			o.Name == c.workload.Name && kinds.Of(o.Value) != nil
	}
	objects := w.Cluster.Objects
	inManifests := slices.ContainsFunc(w.Manifests, named)
	if inManifests {
		objects = w.Manifests
	}
	i := slices.IndexFunc(objects, named)
	if i < 0 {
		return &NoWorkloadError{c.workload.String() + nearMiss(c.workload.String(), w.workloads())}
	}
	scaled, err := Rescaled(objects[i], c.count)
	if err != nil {
		return err
	}
	if objects[i] = scaled; inManifests {
		w.Scaled = append(w.Scaled, scaled.Ref)
	}
	scalesIt := func(o *manifest.Object) bool {
		bounds, ok := autoscale.BoundsOf(o)
		return ok && bounds.Target == scaled.Ref
	}
	w.Cluster.Objects = slices.DeleteFunc(w.Cluster.Objects, scalesIt)
	w.Manifests = slices.DeleteFunc(w.Manifests, scalesIt)
	return nil
}

// NoWorkloadError says that a change scales a workload which is not there.
type NoWorkloadError struct{ name string }

func (e *NoWorkloadError) Error() string { return "there is no workload " + e.name }

func (w *Changed) workloads() []string {
	var names []string
	for _, o := range slices.Concat(w.Manifests, w.Cluster.Objects) {
		if o.Kind != "Pod" && kinds.Of(o.Value) != nil {
			names = append(names, o.String())
		}
	}
	slices.Sort(names)
	return names
}

// Rescaled returns a workload with another number of replicas.
func Rescaled(o *manifest.Object, replicas int) (*manifest.Object, error) {
	field := kinds.Of(o.Value).ReplicasField
	if field == "" {
		return nil, fmt.Errorf("%s has no number of replicas", o)
	}
	return o.Patched([]report.PatchOperation{{
		Op: "add", Path: "/" + strings.ReplaceAll(field, ".", "/"), Value: []byte(strconv.Itoa(replicas)),
	}})
}
