package trim

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/kinds/profile"
)

// keptFields lists, by API group and kind, the fields that say what a cluster is like, and how far it
// or a workload can grow. The rest may be secret, as a node's user data is.
var keptFields = map[string][]string{
	"karpenter.sh/*":                     {"spec", "status"},
	"config.openshift.io/Infrastructure": {"spec", "status"},
	"config.openshift.io/Scheduler":      {"spec", "status"},
	"karpenter.k8s.aws/EC2NodeClass": {
		"spec.amiFamily", "spec.amiSelectorTerms[].alias", "spec.instanceStorePolicy",
		"spec.blockDeviceMappings[].deviceName", "spec.blockDeviceMappings[].rootVolume",
		"spec.blockDeviceMappings[].ebs.volumeSize", "spec.kubelet.maxPods", "spec.kubelet.podsPerCore",
		"spec.kubelet.kubeReserved", "spec.kubelet.systemReserved", "spec.kubelet.evictionHard", "status.subnets[].zone",
	},
	"keda.sh/ScaledObject": {
		"spec.scaleTargetRef.kind", "spec.scaleTargetRef.name", "spec.minReplicaCount", "spec.maxReplicaCount",
	},
	"cluster.x-k8s.io/MachineDeployment": machineGroupFields,
	"cluster.x-k8s.io/MachineSet":        machineGroupFields,
	"cluster.x-k8s.io/MachinePool":       machineGroupFields,
	"machine.openshift.io/MachineSet":    machineGroupFields,
}

var machineGroupFields = []string{"spec.replicas", "spec.template.spec.taints"}

func trimUnstructured(u *unstructured.Unstructured) {
	meta := metav1.TypeMeta{APIVersion: u.GetAPIVersion(), Kind: u.GetKind()}
	group, kind := kinds.GroupOf(meta.APIVersion), kinds.ForType(meta)
	if group == berthGroup || u.Object == nil || trimProfiled(u) {
		return
	}
	if kind.BuiltIn() {
		if content, ok := trimmedAs[runtime.Object](u.Object, kind.Empty(), Object); ok {
			u.Object = content
			return
		}
	}
	defer statementOf(u).note(u)
	fields := slices.Concat(keptFields[group+"/*"], keptFields[group+"/"+meta.Kind])
	switch spec, _ := u.Object["spec"].(map[string]any); {
	case fields != nil:
	case kind.Translated() && spec != nil:
		fields = []string{"spec"}
		trimTranslated(u, spec)
	case meta.Kind == "VolumeSnapshot" && spec["source"] != nil:
		fields = []string{"spec.source"}
	case spec["replicas"] != nil: // a budget counts from it
		fields = []string{"spec.replicas"}
	}
	trimMeta(u, false)
	keepFields(u.Object, append(fields, "apiVersion", "kind", "metadata")...)
}

// trimProfiled keeps what a built-in profile reads of a custom resource. It reports false if there is none.
func trimProfiled(u *unstructured.Unstructured) bool {
	p := profile.BuiltIn().Reading(u.GroupVersionKind().GroupKind())
	if p == nil {
		return false
	}
	read := kept(u.GetAnnotations(), p.Mentions)
	if trimMeta(u, false); len(read) > 0 {
		maps.Copy(read, u.GetAnnotations())
		u.SetAnnotations(read)
	}
	p.Trim(u.Object["spec"])
	keepFields(u.Object, "apiVersion", "kind", "metadata", "spec")
	return true
}

// trimTranslated keeps what is read as a Deployment. Hooks and analysis steps hold commands and arguments.
func trimTranslated(u *unstructured.Unstructured, spec map[string]any) {
	keepFields(spec, "replicas", "selector", "template", "workloadRef", "strategy", "paused", "minReadySeconds", "test")
	if template, ok := spec["template"].(map[string]any); ok {
		spec["template"], _ = trimmedAs(template, &corev1.PodTemplateSpec{}, func(typed *corev1.PodTemplateSpec) {
			noteWorkload(u, typed)
			trimTemplate(typed)
		})
	}
	strategy, _ := spec["strategy"].(map[string]any)
	keepFields(strategy, "type", "canary", "blueGreen", "rollingParams", "recreateParams")
	for _, value := range strategy {
		params, _ := value.(map[string]any)
		for key, value := range params {
			if _, isList := value.([]any); isList {
				params[key] = []any{map[string]any{}}
			} else if part, isMap := value.(map[string]any); isMap {
				keepFields(part, "labels")
			}
		}
	}
}

// trimmedAs trims content by way of the type that it has.
func trimmedAs[T any](content map[string]any, typed T, trim func(T)) (map[string]any, bool) {
	if runtime.DefaultUnstructuredConverter.FromUnstructured(content, typed) != nil {
		return nil, false
	}
	trim(typed)
	trimmed, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	return trimmed, err == nil
}

// keepFields drops all but these dotted paths, in which [] stands for every item of a list.
func keepFields(object map[string]any, paths ...string) {
	for key, value := range object {
		whole, below := false, []string(nil)
		for _, path := range paths {
			first, rest, deeper := strings.Cut(path, ".")
			if strings.TrimSuffix(first, "[]") == key {
				whole, below = whole || !deeper, append(below, rest)
			}
		}
		items, isList := value.([]any)
		if !isList {
			items = []any{value}
		}
		if below == nil {
			delete(object, key)
			continue
		}
		for _, item := range items {
			if fields, ok := item.(map[string]any); ok && !whole {
				keepFields(fields, below...)
			}
		}
	}
}
