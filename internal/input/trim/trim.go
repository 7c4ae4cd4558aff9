// Package trim drops from a cluster's objects all that placement does not need, and with it all
// that may be secret. What placement needs to know of the dropped parts stays as evidence.
package trim

import (
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/internal/input/spelling"
	"github.com/berth/berth/internal/kinds"
)

// Object trims in place. Trimming twice changes nothing more.
func Object(value runtime.Object) {
	if u, ok := value.(*unstructured.Unstructured); ok {
		trimUnstructured(u)
		return
	}
	object, ok := value.(kinds.Object)
	if !ok {
		return
	}
	defer statementOf(object).note(object)
	if workload, ok := kinds.Read(value); ok {
		trimWorkload(object, &workload)
	}
	_, isVolume := value.(*corev1.PersistentVolume)
	trimMeta(object, isVolume)
	trimConditions(value)
	switch v := value.(type) {
	case *corev1.Pod:
		trimPodStatus(v)
	case *corev1.Node:
		trimNode(v)
	case *policyv1.PodDisruptionBudget:
		trimBudget(v)
	case *appsv1.ControllerRevision:
		trimRevision(v)
	case *autoscalingv2.HorizontalPodAutoscaler:
		trimAutoscaler(v)
	case *corev1.Service:
		v.Spec, v.Status = corev1.ServiceSpec{Selector: v.Spec.Selector}, corev1.ServiceStatus{}
	case *corev1.Secret:
		v.Data, v.StringData = nil, nil
	case *corev1.ConfigMap:
		_, stamped := v.Annotations[AutoscalerStamp]
		isStatus := IsAutoscalerStatus(v.Name, stamped)
		v.BinaryData, v.Data = nil, kept(v.Data, func(key string) bool { return isStatus && key == "status" })
	default:
		trimStorage(value)
		trimDevices(value)
	}
}

// trimWorkload notes the evidence first, as that needs the object whole.
func trimWorkload(object kinds.Object, workload *kinds.Workload) {
	noteQuorum(object, workload)
	if workload.Template == nil {
		noteResize(object)
		trimPodSpec(workload.Spec)
		return
	}
	noteWorkload(object, workload.Template)
	noteClaims(object, workload)
	trimTemplate(workload.Template)
	for i := range workload.Claims {
		trimMeta(&workload.Claims[i], false)
	}
	if workload.RunMeta != nil {
		trimMeta(workload.RunMeta, false)
	}
}

// AutoscalerStamp marks the cluster-autoscaler's status under whatever name it was given.
const AutoscalerStamp = "cluster-autoscaler.kubernetes.io/last-updated"

// IsAutoscalerStatus tells the one ConfigMap whose data is kept.
func IsAutoscalerStatus(name string, stamped bool) bool {
	return stamped || name == "cluster-autoscaler-status"
}

func trimStorage(value runtime.Object) {
	switch v := value.(type) {
	case *corev1.PersistentVolume:
		v.Spec.MountOptions, v.Status.Message = nil, ""
		if csi := v.Spec.CSI; csi != nil {
			v.Spec.CSI = &corev1.CSIPersistentVolumeSource{
				Driver: csi.Driver, VolumeHandle: csi.VolumeHandle, ReadOnly: csi.ReadOnly,
				VolumeAttributes: kept(csi.VolumeAttributes, isNoCredential),
			}
		}
		if v.Spec.FlexVolume != nil {
			v.Spec.FlexVolume.Options = nil
		}
	case *corev1.PersistentVolumeClaim:
		v.Status.Conditions = nil
	case *storagev1.StorageClass:
		v.MountOptions, v.Parameters = nil, kept(v.Parameters, isNoCredential)
	case *storagev1.VolumeAttachment:
		v.Status = storagev1.VolumeAttachmentStatus{Attached: v.Status.Attached}
		v.Spec.Source.InlineVolumeSpec = nil
	}
}

// trimDevices drops the drivers' own parameters and reports, which may hold anything.
func trimDevices(value runtime.Object) {
	switch v := value.(type) {
	case *resourcev1.DeviceClass:
		v.Spec.Config = nil
	case *resourcev1.DeviceTaintRule:
		v.Status = resourcev1.DeviceTaintRuleStatus{}
	case *resourcev1.ResourceClaimTemplate:
		trimMeta(&v.Spec, false)
		v.Spec.Spec.Devices.Config = nil
	case *resourcev1.ResourceClaim:
		v.Spec.Devices.Config, v.Status.Devices = nil, nil
		if allocation := v.Status.Allocation; allocation != nil {
			allocation.Devices.Config = nil
		}
	}
}

func isNoCredential(key string) bool {
	key = spelling.Fold(key)
	return !slices.ContainsFunc(
		[]string{
			"secret", "password", "passwd", "passphrase", "token", "userkey", "accesskey", "accountkey", "apikey",
			"privatekey", "credential",
		},
		func(word string) bool { return strings.Contains(key, word) },
	)
}

// kept filters a map without changing it, as other objects may share it.
func kept(m map[string]string, keep func(key string) bool) map[string]string {
	count := 0
	for key := range m {
		if keep(key) {
			count++
		}
	}
	switch count {
	case 0:
		return nil
	case len(m):
		return m
	}
	filtered := maps.Clone(m)
	maps.DeleteFunc(filtered, func(key, _ string) bool { return !keep(key) })
	return filtered
}

// trimMeta keeps the annotations of a volume, as a locality driver may name any of them.
func trimMeta(object metav1.Object, isVolume bool) {
	object.SetManagedFields(nil)
	object.SetFinalizers(nil)
	object.SetSelfLink("")
	object.SetAnnotations(kept(object.GetAnnotations(), func(key string) bool {
		return isVolume && key != corev1.LastAppliedConfigAnnotation && key != "kapp.k14s.io/original" ||
			isPlacementAnnotation(key)
	}))
}

const berthGroup = "berth.dev"

func isPlacementAnnotation(key string) bool {
	switch key {
	case corev1.MirrorPodAnnotationKey, corev1.PodDeletionCost, "helm.sh/hook", "kubectl.kubernetes.io/restartedAt",
		"openshift.io/node-selector", "openshift.io/deployment-config.name", "openshift.io/deployment-config.latest-version",
		"rollout.argoproj.io/revision", "alpha.kubernetes.io/provided-node-ip",
		LimitRangerAnnotation, appsv1.DeprecatedTemplateGeneration, resourcev1.ExtendedResourceClaimAnnotation:
		return true
	}
	domain, _, _ := strings.Cut(key, "/")
	switch domain {
	case berthGroup, "container.apparmor.security.beta.kubernetes.io", "karpenter.sh",
		"cluster-autoscaler.kubernetes.io", "deployment.kubernetes.io", "scheduler.alpha.kubernetes.io",
		"storageclass.kubernetes.io", "storageclass.beta.kubernetes.io", "storage.alpha.kubernetes.io",
		"pv.kubernetes.io", "volume.kubernetes.io", "volume.beta.kubernetes.io", "volumes.kubernetes.io",
		"csi.volume.kubernetes.io", "autoscaling.keda.sh", "cluster.x-k8s.io", "machine.openshift.io",
		"capacity.cluster-autoscaler.kubernetes.io":
		return true
	}
	return strings.HasSuffix(domain, "."+berthGroup)
}

func trimNode(node *corev1.Node) {
	status := &node.Status
	for i, c := range status.Conditions {
		status.Conditions[i] = corev1.NodeCondition{Type: c.Type, Status: c.Status}
	}
	info := status.NodeInfo
	*status = corev1.NodeStatus{
		Capacity:         status.Capacity,
		Allocatable:      status.Allocatable,
		Conditions:       status.Conditions,
		Addresses:        status.Addresses,
		VolumesAttached:  status.VolumesAttached,
		VolumesInUse:     status.VolumesInUse,
		DeclaredFeatures: status.DeclaredFeatures,
		NodeInfo: corev1.NodeSystemInfo{
			KubeletVersion:  info.KubeletVersion,
			OperatingSystem: info.OperatingSystem,
			Architecture:    info.Architecture,
		},
	}
}
