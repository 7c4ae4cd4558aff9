package manifest

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/internal/input/trim"
	"github.com/berth/berth/internal/kinds"
)

// AppliedOver returns a workload as kubectl apply leaves it: a field that the manifest omits keeps its
// value, unless the apply before stated it. Where it is not known what that stated, only the replicas
// and a pause are kept. The result has the manifest's name and lines, and is the manifest if nothing is kept.
func (o *Object) AppliedOver(current *Object) *Object {
	if o.role == Cluster || o.whole || reflect.TypeOf(o.Value) != reflect.TypeOf(current.Value) {
		return o
	}
	value := o.Value
	if current.merged || trim.LastApplied(current.Value) != "" {
		if merged, ok := o.mergedWith(current); ok {
			value = merged
		}
	}
	keep := func() runtime.Object {
		if value == o.Value {
			value = o.Value.DeepCopyObject()
		}
		return value
	}
	if live := replicasIn(current.Value); live != nil && *live != 1 && o.OmitsReplicas() {
		if *replicasIn(keep()) = *live; current.stated("replicas") || trim.AppliesReplicas(current.Value) {
			*replicasIn(value) = 1
		}
	}
	if live, ok := current.Value.(*appsv1.Deployment); ok && live.Spec.Paused && !o.stated("paused") {
		if !current.stated("paused") {
			keep().(*appsv1.Deployment).Spec.Paused = true
		}
	}
	// A Job that has done its work does not run again, unless it is about to be collected.
	if live, ok := current.Value.(*batchv1.Job); ok && current.InCluster() {
		job := keep().(*batchv1.Job)
		if live.Spec.TTLSecondsAfterFinished == nil || kinds.Of(live).Wanted > 0 {
			job.Status = live.Status
		}
		if !o.stated("suspend") && !current.stated("suspend") {
			job.Spec.Suspend = live.Spec.Suspend
		}
		if !o.stated("parallelism") && !current.stated("parallelism") {
			job.Spec.Parallelism, job.Spec.Completions = live.Spec.Parallelism, live.Spec.Completions
		}
	}
	if value == o.Value {
		return o
	}
	applied := *o
	applied.Value, applied.merged = value, current.merged || trim.LastApplied(current.Value) != ""
	return &applied
}

// Whole returns the object as one that the API server is about to store: any merge has been done.
func (o *Object) Whole() *Object {
	whole := *o
	whole.whole = true
	return &whole
}

// IsWhole reports whether the object comes from Whole.
func (o *Object) IsWhole() bool { return o.whole }

// OmitsReplicas reports whether a manifest leaves its number of replicas to the cluster.
func (o *Object) OmitsReplicas() bool {
	replicas := replicasIn(o.Value)
	// What another object embeds has no spec of its own, and is not applied by kubectl.
	return replicas != nil && *replicas == 1 && !o.whole && o.Kind != serviceVersionKind && !o.stated("replicas")
}

func replicasIn(value runtime.Object) *int32 {
	workload, _ := kinds.Read(value)
	return workload.Scale
}

// statedFields gives the fields of the spec that a manifest states, or that the last apply of a live object did.
func (o *Object) statedFields() map[string]json.RawMessage {
	var fields map[string]json.RawMessage
	if o.role == Cluster {
		_ = json.Unmarshal([]byte(trim.LastApplied(o.Value)), &fields) // Without evidence, none is known.
	} else if root, meta, err := o.asWritten(); err == nil && root.get("spec").isMap() {
		_ = json.Unmarshal(root.get("spec").json(), &fields)
		fields = trim.MergedFields(meta.APIVersion, fields)
	}
	return fields
}

func (o *Object) stated(field string) bool { return o.statedFields()[field] != nil }

// mergedWith is kubectl's three-way merge, of the fields that bear on placement.
func (o *Object) mergedWith(current *Object) (runtime.Object, bool) {
	stated := o.statedFields()
	live, err := json.Marshal(current.Value)
	if err != nil || stated["template"] == nil && stated["jobTemplate"] == nil || kinds.Of(o.Value) == nil {
		return nil, false
	}
	asObject := func(spec map[string]json.RawMessage) []byte {
		text, _ := json.Marshal(map[string]map[string]json.RawMessage{"spec": spec}) // It was just read from JSON.
		return text
	}
	last, live := asObject(current.statedFields()), asObject(trim.SpecFields(live))
	text, ok := trim.ThreeWayMerge(last, asObject(stated), live, o.Value)
	if !ok {
		return nil, false
	}
	merged := o.Value.DeepCopyObject()
	template := kinds.Of(merged).Template
	own := template.Spec
	// Decoding over lists would mix their items.
	if *template = (corev1.PodTemplateSpec{}); json.Unmarshal(text, merged) != nil {
		return nil, false
	}
	if cron, ok := merged.(*batchv1.CronJob); ok {
		// The live one has berth's defaults for a run, which the API server does not store.
		run := As[batchv1.CronJob](o).Spec.JobTemplate.Spec.DeepCopy()
		run.Template = *template
		cron.Spec.JobTemplate.Spec = *run
	}
	kinds.Default(merged, "")
	ownFirst(template.Spec.Containers, own.Containers, func(c corev1.Container) string { return c.Name })
	ownFirst(template.Spec.Volumes, own.Volumes, func(v corev1.Volume) string { return v.Name })
	return merged, true
}

// ownFirst puts the manifest's items at the indexes that they have there, so that causes find their lines.
func ownFirst[T any](merged, own []T, name func(T) string) {
	index := func(item T) uint {
		return uint(slices.IndexFunc(own, func(other T) bool { return name(other) == name(item) }))
	}
	slices.SortStableFunc(merged, func(a, b T) int { return cmp.Compare(index(a), index(b)) })
}
