package trim

import (
	"encoding/json"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
)

// reappliedDigest is hiddenDigest for the template of the last apply, where others have only added to it since.
const reappliedDigest evidence = "evidence.berth.dev/reapplied-template"

// lastSent returns a workload as its last apply stated it, in JSON, or nil if that is not known.
func lastSent(object metav1.Object) []byte {
	if written := object.GetAnnotations()[corev1.LastAppliedConfigAnnotation]; written != "" {
		return []byte(written)
	}
	switch object.(type) {
	case *appsv1.Deployment, *appsv1.StatefulSet, *appsv1.DaemonSet:
		return sentByManager(object)
	}
	return nil
}

// deploys reports whether a manager removes the fields that it no longer states.
func deploys(entry metav1.ManagedFieldsEntry) bool {
	return entry.Subresource == "" && (entry.Operation == metav1.ManagedFieldsOperationApply || entry.Manager == "helm")
}

// sentByManager is lastSent from the managed fields. It is nil where the manifest may as well replace the object.
func sentByManager(object metav1.Object) []byte {
	var owned ownedFields
	senders, others := 0, 0
	for _, entry := range object.GetManagedFields() {
		var fields ownedFields
		switch {
		case entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil || !fields.merged():
		case entry.Manager == "kustomize-controller": // Flux undoes what kubectl has changed.
			return nil
		case deploys(entry):
			owned, senders = fields, senders+1
		case entry.Manager == "kubectl-create": // It has stated nothing that an apply would remove.
			senders, others = senders+1, others+1
		default:
			others++
		}
	}
	if senders != 1 || others == 0 && owned.Spec.Paused == nil {
		return nil
	}
	// The replicas have their own evidence, and the selector never changes.
	owned.Spec.Replicas, owned.Spec.Selector = nil, nil
	var whole, set map[string]any
	if !recode(object, &whole) || !recode(owned.Spec, &set) {
		return nil
	}
	sent := map[string]any{"apiVersion": appsv1.SchemeGroupVersion.String(), "spec": ownedPart(whole["spec"], set)}
	text, _ := json.Marshal(sent) // It was just read from JSON.
	return text
}

// IsReapplied reports whether a template with this HiddenDigest leaves those parts of a trimmed object as they are.
func IsReapplied(digest string, live runtime.Object) bool {
	noted := reappliedDigest.of(live)
	return noted != "" && (noted == digest || noted == nothingHidden && digest == "")
}

// reapplied returns the value of reappliedDigest, or "" where the live template's own digest serves.
func reapplied(sent []byte, live *corev1.PodTemplateSpec, liveDigest string) string {
	written := SpecFields(sent)["template"]
	var template, merged corev1.PodTemplateSpec
	if json.Unmarshal(written, &template) != nil {
		return ""
	}
	digest := digestOfHidden(&template)
	if digest == liveDigest {
		return ""
	}
	text, _ := json.Marshal(live) // It is a type of the API.
	text, ok := ThreeWayMerge(written, written, text, live)
	if !ok || json.Unmarshal(text, &merged) != nil || digestOfHidden(&merged) != liveDigest {
		return ""
	}
	if digest == "" {
		return nothingHidden
	}
	return digest
}

// ThreeWayMerge is what kubectl apply makes of a live value, given the last that it applied and the next.
// All three are JSON of the type of like.
func ThreeWayMerge(last, next, live []byte, like any) ([]byte, bool) {
	schema, err := strategicpatch.NewPatchMetaFromStruct(like)
	if err != nil {
		return nil, false
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(last, next, live, schema, true)
	if err != nil {
		return nil, false
	}
	merged, err := strategicpatch.StrategicMergePatchUsingLookupPatchMeta(live, patch, schema)
	return merged, err == nil
}
