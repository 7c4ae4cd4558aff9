package trim

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
)

// An apply leaves what others have added to an object. These facts tell that from what the last apply stated.
const (
	// reappliedDigest is hiddenDigest for the template of the last apply, where others have only added to it since.
	reappliedDigest evidence = "evidence.berth.dev/reapplied-template"
	// appliedKeys lists the keys of Entries that the last apply stated, or is allKeys.
	appliedKeys evidence = "evidence.berth.dev/applied-keys"
)

const (
	allKeys = "*"
	noKeys  = "-"
)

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
	// The replicas have their own evidence.
	owned.Spec.Replicas = nil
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

// The fields of a spec that count among Entries.
const (
	MinAvailable    = "minAvailable"
	MaxUnavailable  = "maxUnavailable"
	UnhealthyPolicy = "unhealthyPodEvictionPolicy"
	MinReplicas     = "minReplicas"
)

// HasEntries reports whether an object is a policy that an apply merges entry by entry.
func HasEntries(value runtime.Object) bool {
	switch v := value.(type) {
	case *corev1.Namespace, *corev1.ResourceQuota, *storagev1.StorageClass,
		*policyv1.PodDisruptionBudget, *autoscalingv2.HorizontalPodAutoscaler:
		return true
	case *unstructured.Unstructured:
		return v.GetKind() == "ScaledObject"
	}
	return false
}

// Entries lists the keys by which a policy bears on placement: a namespace's labels and annotations,
// a StorageClass's annotations, the limits of a quota, and what is optional in a budget or an autoscaler.
func Entries(value runtime.Object) []string {
	var keys []string
	add := func(key string, set bool) {
		if set {
			keys = append(keys, key)
		}
	}
	switch v := value.(type) {
	case *policyv1.PodDisruptionBudget:
		add(MinAvailable, v.Spec.MinAvailable != nil)
		add(MaxUnavailable, v.Spec.MaxUnavailable != nil)
		add(UnhealthyPolicy, v.Spec.UnhealthyPodEvictionPolicy != nil)
	case *autoscalingv2.HorizontalPodAutoscaler:
		add(MinReplicas, v.Spec.MinReplicas != nil)
	case *unstructured.Unstructured:
		keys = placementKeys(v.GetAnnotations())
		spec, _ := v.Object["spec"].(map[string]any)
		for _, key := range []string{"minReplicaCount", "maxReplicaCount"} {
			add(key, spec[key] != nil)
		}
	case *corev1.Namespace:
		keys = slices.AppendSeq(placementKeys(v.Annotations), maps.Keys(v.Labels))
	case *storagev1.StorageClass:
		keys = placementKeys(v.Annotations)
	case *corev1.ResourceQuota:
		for name := range v.Spec.Hard {
			keys = append(keys, string(name))
		}
	}
	slices.Sort(keys)
	return keys
}

func placementKeys(annotations map[string]string) []string {
	return slices.DeleteFunc(slices.Collect(maps.Keys(annotations)), func(key string) bool {
		return !isPlacementAnnotation(key) || strings.HasPrefix(key, "evidence.")
	})
}

// ForeignEntries lists those of a trimmed object's Entries that an apply leaves, if it omits them.
func ForeignEntries(live runtime.Object) []string {
	noted := appliedKeys.of(live)
	// A namespace or a class is often labelled by hand. The limits of a quota or a budget are taken to be as stated.
	if _, isQuota := live.(*corev1.ResourceQuota); noted == allKeys || noted == "" && isQuota {
		return nil
	}
	stated := strings.Split(noted, ",")
	if noted == "" {
		stated = []string{MinAvailable, MaxUnavailable}
	}
	return slices.DeleteFunc(Entries(live), func(key string) bool { return slices.Contains(stated, key) })
}

// noteEntries reads the last apply into sent, which is empty and of the object's type.
func noteEntries(object metav1.Object, sent runtime.Object) {
	written := object.GetAnnotations()[corev1.LastAppliedConfigAnnotation]
	// kubectl get leaves out the managed fields, but not Helm's label.
	byHelm := object.GetLabels()["app.kubernetes.io/managed-by"] == "Helm"
	if json.Unmarshal([]byte(written), sent) == nil {
		appliedKeys.note(object, cmp.Or(strings.Join(Entries(sent), ","), noKeys))
	} else if byHelm || slices.ContainsFunc(object.GetManagedFields(), deploys) {
		appliedKeys.note(object, allKeys)
	}
}
