package trim

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/internal/kinds"
)

// evidence names a fact that is derived from what is dropped. It is kept as an
// annotation, so that it goes wherever the object goes.
type evidence string

const (
	// hiddenDigest stands for the parts of a pod template that are dropped.
	hiddenDigest evidence = "evidence.berth.dev/template"
	// lastApplied holds the fields of the spec that the last apply stated, trimmed.
	lastApplied evidence = "evidence.berth.dev/last-applied"
	// appliedReplicas is set where a server-side apply, and nothing else, holds the replicas.
	appliedReplicas evidence = "evidence.berth.dev/applied-replicas"
	// unappliedPace is set where a server-side apply sends the workload, and does not hold the live rollingUpdate.
	unappliedPace evidence = "evidence.berth.dev/unapplied-rolling-update"
	// resized is set on a pod that has been resized in place.
	resized evidence = "evidence.berth.dev/resized"
)

// LimitRangerAnnotation lists the requests and limits that a LimitRange gave a pod.
const LimitRangerAnnotation = "kubernetes.io/limit-ranger"

func (e evidence) of(value runtime.Object) string {
	if object, ok := value.(metav1.Object); ok {
		return object.GetAnnotations()[string(e)]
	}
	return ""
}

// note keeps a value that is there already, since an object may be trimmed twice.
func (e evidence) note(object metav1.Object, value string) {
	if value == "" || object.GetAnnotations()[string(e)] != "" {
		return
	}
	// Other objects may share the map.
	annotations := map[string]string{string(e): value}
	maps.Copy(annotations, object.GetAnnotations())
	object.SetAnnotations(annotations)
}

// Resized reports whether a pod of the cluster is known to have been resized in place.
func Resized(pod *corev1.Pod) bool { return resized.of(pod) != "" }

func noteResize(pod metav1.Object) {
	byResize := func(entry metav1.ManagedFieldsEntry) bool { return entry.Subresource == resizeSubresource }
	if slices.ContainsFunc(pod.GetManagedFields(), byResize) {
		resized.note(pod, "true")
	}
}

const resizeSubresource = "resize"

// LastApplied gives the fields of the spec that the last apply of a trimmed object stated, as JSON, or "".
func LastApplied(live runtime.Object) string { return lastApplied.of(live) }

// AppliesReplicas reports whether a server-side apply, and nothing else, holds a trimmed object's replicas.
func AppliesReplicas(live runtime.Object) bool { return appliedReplicas.of(live) != "" }

// KeepsRollingUpdate reports whether a trimmed object has a rollingUpdate that its server-side apply cannot remove.
func KeepsRollingUpdate(live runtime.Object) bool { return unappliedPace.of(live) != "" }

func noteUnappliedPace(object metav1.Object) {
	var rolls, applies bool
	switch value := object.(type) {
	case *appsv1.Deployment:
		rolls = value.Spec.Strategy.RollingUpdate != nil
	case *appsv1.StatefulSet:
		rolls = value.Spec.UpdateStrategy.RollingUpdate != nil
	}
	for _, entry := range object.GetManagedFields() {
		var fields ownedFields
		if !rolls || entry.Operation != metav1.ManagedFieldsOperationApply || entry.FieldsV1 == nil ||
			json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil {
			continue
		}
		if bytes.Contains(slices.Concat(fields.Spec.Strategy, fields.Spec.UpdateStrategy), []byte(`"f:rollingUpdate"`)) {
			return
		}
		// A whole manifest states the selector. A tool that applies only an image does not send the next strategy.
		applies = applies || fields.Spec.Selector != nil
	}
	if applies {
		unappliedPace.note(object, "true")
	}
}

// noteWorkload derives what decides the outcome of the next apply.
func noteWorkload(object metav1.Object, template *corev1.PodTemplateSpec) {
	digest := digestOfHidden(template)
	hiddenDigest.note(object, digest)
	noteUnappliedPace(object)
	if job, isJob := object.(*batchv1.Job); isJob {
		noteSentJob(job)
	}
	if sent := lastSent(object); sent != nil {
		lastApplied.note(object, trimmedSpec(sent))
		reappliedDigest.note(object, reapplied(sent, template, digest))
	}
	owners := slices.DeleteFunc(slices.Clone(object.GetManagedFields()), func(entry metav1.ManagedFieldsEntry) bool {
		var fields ownedFields
		return entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil || !fields.replicas()
	})
	if len(owners) == 1 && owners[0].Operation == metav1.ManagedFieldsOperationApply {
		appliedReplicas.note(object, "true")
	}
}

// ownedFields is the part of a manager's fields that berth reads.
type ownedFields struct {
	Spec struct {
		Replicas       *struct{}       `json:"f:replicas,omitempty"`
		Selector       *struct{}       `json:"f:selector,omitempty"`
		Template       json.RawMessage `json:"f:template,omitempty"`
		Paused         *struct{}       `json:"f:paused,omitempty"`
		Strategy       json.RawMessage `json:"f:strategy,omitempty"`
		UpdateStrategy json.RawMessage `json:"f:updateStrategy,omitempty"`
		Ordinals       json.RawMessage `json:"f:ordinals,omitempty"`
	} `json:"f:spec"`
}

func (f ownedFields) replicas() bool { return f.Spec.Replicas != nil }

// merged reports whether it has any of the other fields that an apply can change.
func (f ownedFields) merged() bool {
	s := &f.Spec
	return s.Paused != nil || len(s.Template)+len(s.Strategy)+len(s.UpdateStrategy)+len(s.Ordinals) > 0
}

// trimmedSpec returns the merged fields of an object's spec as JSON, or "" if the text is no object.
func trimmedSpec(object []byte) string {
	spec := SpecFields(object)
	if spec == nil {
		return ""
	}
	if !trimField(spec, "template", trimTemplate) || !trimField(spec, "jobTemplate", trimJobTemplate) {
		return ""
	}
	text, _ := json.Marshal(spec)
	return string(text)
}

// trimField reports false if the field is there and cannot be read.
func trimField[T any](spec map[string]json.RawMessage, name string, trim func(*T)) bool {
	if written, ok := spec[name]; ok {
		var value T
		if json.Unmarshal(written, &value) != nil {
			return false
		}
		trim(&value)
		spec[name], _ = json.Marshal(&value) // It was just read from JSON.
	}
	return true
}

func trimJobTemplate(job *batchv1.JobTemplateSpec) {
	trimMeta(job, false)
	trimTemplate(&job.Spec.Template)
}

// SpecFields picks from an object's spec the fields whose merge bears on placement.
func SpecFields(object []byte) map[string]json.RawMessage {
	var parsed struct {
		APIVersion string                     `json:"apiVersion"`
		Spec       map[string]json.RawMessage `json:"spec"`
	}
	if json.Unmarshal(object, &parsed) != nil {
		return nil
	}
	return MergedFields(parsed.APIVersion, parsed.Spec)
}

// MergedFields is SpecFields for a spec that has been taken out of its object.
func MergedFields(apiVersion string, spec map[string]json.RawMessage) map[string]json.RawMessage {
	keys := []string{"replicas", "paused", "parallelism", "suspend"}
	// The strategy of a custom kind may hold commands.
	switch kinds.GroupOf(apiVersion) {
	case appsv1.GroupName:
		keys = append(keys, "template", "strategy", "updateStrategy", "ordinals")
	case batchv1.GroupName:
		keys = append(keys, "jobTemplate", "concurrencyPolicy")
	}
	maps.DeleteFunc(spec, func(key string, _ json.RawMessage) bool { return !slices.Contains(keys, key) })
	return spec
}

// RecordedTemplate returns the pod template that a ControllerRevision holds, or nil.
func RecordedTemplate(revision *appsv1.ControllerRevision) *corev1.PodTemplateSpec {
	var data recordedData
	if json.Unmarshal(revision.Data.Raw, &data) != nil || data.Spec.Template == nil {
		return nil
	}
	kinds.DefaultTemplate(&data.Spec.Template.Spec)
	return data.Spec.Template
}

type recordedData struct {
	Spec struct {
		Template *corev1.PodTemplateSpec `json:"template"`
	} `json:"spec"`
}

// trimRevision keeps the pod template of a StatefulSet or DaemonSet, or of an orphan that one may adopt.
// Other controllers record anything.
func trimRevision(revision *appsv1.ControllerRevision) {
	var data recordedData
	data.Spec.Template = RecordedTemplate(revision)
	revision.Data = runtime.RawExtension{}
	owner := metav1.GetControllerOfNoCopy(revision)
	if data.Spec.Template == nil || owner != nil && kinds.GroupOf(owner.APIVersion) != appsv1.GroupName {
		return
	}
	hiddenDigest.note(revision, digestOfHidden(data.Spec.Template))
	trimTemplate(data.Spec.Template)
	revision.Data.Raw, _ = json.Marshal(&data) // It was just read from JSON.
}
