package control

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/input/trim"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/kube/admit"
)

// record is what a controller keeps of one revision: a ReplicaSet or a ControllerRevision.
type record struct {
	definition
	// hash is the value of the workload's hash label on its pods.
	hash string
	// number rises each time that a revision becomes the newest.
	number int64
	// size is the number of pods that a ReplicaSet asks for, and nil for a ControllerRevision.
	size *int32
}

type records []record

// recordsOf lists a workload's records, the newest last. Live is the workload's own definition.
func (c *Catalog) recordsOf(w *Workload, live definition) records {
	var found records
	for _, object := range c.ownedBy(w.Ref) {
		if r := readRecord(w, object, live); r.hash != "" {
			found = append(found, r)
		}
	}
	slices.SortStableFunc(found, func(a, b record) int { return cmp.Compare(a.number, b.number) })
	return found
}

func readRecord(w *Workload, object *manifest.Object, live definition) record {
	r := record{definition: live}
	switch value := object.Value.(type) {
	case *appsv1.ReplicaSet:
		r.Template, r.size = &value.Spec.Template, value.Spec.Replicas
		r.origin, r.hash = admit.Origin{Path: "spec.template.spec."}, r.Template.Labels[w.hashLabel()]
		number := cmp.Or(
			value.Annotations["deployment.kubernetes.io/revision"], value.Annotations["rollout.argoproj.io/revision"],
		)
		r.number, _ = strconv.ParseInt(number, 10, 64) // Zero stands for a number that is not known.
	case *appsv1.ControllerRevision:
		r.Template, r.number = trim.RecordedTemplate(value), value.Revision
		r.origin, r.hash = admit.Origin{Path: "data.spec.template.spec."}, value.Name
		if w.Manager.PerNode() {
			r.hash = value.Labels[w.hashLabel()]
		}
	}
	if r.hash == "" || r.Template == nil {
		return record{}
	}
	r.Labels, r.Annotations, r.Spec = maps.Clone(r.Template.Labels), r.Template.Annotations, &r.Template.Spec
	delete(r.Labels, w.hashLabel())
	r.origin.Object, r.origin.Written = object, r.Spec
	return r
}

func (rs records) withHash(hash string) *record {
	if i := slices.IndexFunc(rs, func(r record) bool { return r.hash == hash }); i >= 0 {
		return &rs[i]
	}
	return nil
}

// hashOf returns that of the newest record of a template, or "".
func (c *Catalog) hashOf(defined definition, rs records) string {
	for _, r := range slices.Backward(rs) {
		if c.sameTemplate(r.definition, defined, true) {
			return r.hash
		}
	}
	return ""
}

// newest returns nil unless the records are numbered.
func (rs records) newest() *record {
	if len(rs) == 0 || rs[len(rs)-1].number == 0 {
		return nil
	}
	return &rs[len(rs)-1]
}

// progress is what a controller's status says of its object.
type progress struct {
	// seen is true if the status is about the present spec, and unseen if it is known to be about an older one.
	seen, unseen bool
	// noneUpdated is true if it says that no pod has the present template.
	noneUpdated bool
}

func progressOf(object *manifest.Object) progress {
	workload, _ := kinds.Read(object.Value)
	generation, observed := object.Value.(metav1.Object).GetGeneration(), workload.ObservedGeneration
	p := progress{seen: observed > 0 && observed >= generation, unseen: observed > 0 && observed < generation}
	p.noneUpdated = p.seen && generation > 1 && workload.Updated == 0
	return p
}

// lacksDaemons reports whether a DaemonSet's own status counts more nodes than pods.
func lacksDaemons(live *Release) bool {
	set, ok := live.Object.Value.(*appsv1.DaemonSet)
	return ok && set.Status.DesiredNumberScheduled > set.Status.CurrentNumberScheduled
}
