package trim

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/internal/kinds"
)

// statedKeys lists what the last apply stated of a policy's Entries, and of the immutable fields that
// an object may do without. The next apply removes those that it leaves out, and keeps all else.
const statedKeys evidence = "evidence.berth.dev/applied-keys"

const noKeys = "-"

// Older snapshots list the immutable fields apart.
const olderPaths evidence = "evidence.berth.dev/stated"

// They may have this one mark for all of the Entries.
const olderAll = "*"

// keysStated reads the evidence of a trimmed object. It reports false if there is none.
func keysStated(live runtime.Object) (keys []string, known bool) {
	noted := statedKeys.of(live)
	if keys = strings.Split(noted, ","); noted == olderAll {
		keys = Entries(live)
	}
	return append(keys, strings.Fields(olderPaths.of(live))...), noted != ""
}

// WasStated reports whether the last apply of a trimmed object stated a field, or one below it.
// The path joins the names of fields and the keys of maps with dots.
func WasStated(live runtime.Object, path string) bool {
	keys, _ := keysStated(live)
	return slices.ContainsFunc(keys, func(key string) bool { return key == path || strings.HasPrefix(key, path+".") })
}

// ForeignEntries lists those of a trimmed object's Entries that an apply leaves, if it omits them.
func ForeignEntries(live runtime.Object) []string {
	keys, known := keysStated(live)
	// A namespace or a class is often labelled by hand. The limits of a quota or a budget are taken to be as stated.
	if _, isQuota := live.(*corev1.ResourceQuota); !known && isQuota {
		return nil
	} else if !known {
		keys = []string{MinAvailable, MaxUnavailable}
	}
	return slices.DeleteFunc(Entries(live), func(key string) bool { return slices.Contains(keys, key) })
}

// statement is what an object tells of its last apply, until it is trimmed.
type statement struct {
	// written is kubectl's copy of the manifest.
	written string
	// managed is true for a policy whose tool removes the entries that it no longer states.
	managed bool
}

func statementOf(object kinds.Object) statement {
	s := statement{written: object.GetAnnotations()[corev1.LastAppliedConfigAnnotation]}
	if HasEntries(object) {
		// kubectl get leaves out the managed fields, but not Helm's label.
		byHelm := object.GetLabels()["app.kubernetes.io/managed-by"] == "Helm"
		s.managed = byHelm || slices.ContainsFunc(object.GetManagedFields(), deploys)
	}
	return s
}

// note takes the object once it is trimmed, so that no key of what was dropped is kept.
func (s statement) note(object kinds.Object) {
	entries, known := s.entries(object)
	if keys := slices.Concat(entries, s.paths(object)); known || len(keys) > 0 {
		statedKeys.note(object, cmp.Or(strings.Join(keys, ","), noKeys))
	}
}

func (s statement) entries(object kinds.Object) (keys []string, known bool) {
	if !HasEntries(object) {
		return nil, false
	}
	var sent runtime.Object = &unstructured.Unstructured{}
	if kind := kinds.ForValue(object); kind.BuiltIn() {
		sent = kind.Empty()
	}
	switch {
	case json.Unmarshal([]byte(s.written), sent) == nil:
		return Entries(sent), true
	case s.managed:
		return Entries(object), true
	}
	return nil, false
}

func (s statement) paths(object kinds.Object) []string {
	var written, trimmed map[string]any
	root := optionalPart(object)
	if root == "" || s.written == "" || json.Unmarshal([]byte(s.written), &written) != nil || !recode(object, &trimmed) {
		return nil
	}
	keepFields(written, root)
	return slices.Sorted(slices.Values(sharedLeaves("", written, trimmed)))
}

// optionalPart names the immutable field that an object may do without, or without parts of.
func optionalPart(object kinds.Object) string {
	switch object.(type) {
	case *storagev1.StorageClass:
		return "parameters"
	case *appsv1.StatefulSet:
		return "spec.serviceName"
	case *batchv1.Job:
		return "spec.template"
	}
	return ""
}

func sharedLeaves(prefix string, a, b map[string]any) (paths []string) {
	for key, value := range a {
		if below, isMap := value.(map[string]any); isMap {
			other, _ := b[key].(map[string]any)
			paths = append(paths, sharedLeaves(prefix+key+".", below, other)...)
		} else if value != nil && b[key] != nil {
			paths = append(paths, prefix+key)
		}
	}
	return paths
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
