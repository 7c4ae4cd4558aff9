package kinds

import (
	"cmp"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Objects of a cluster share their maps and some lists, so a default replaces such a value and never changes it.

// orDefault sets a pointer that is nil.
func orDefault[T any](field **T, value T) {
	if *field == nil {
		*field = new(value)
	}
}

// inferSelector takes a missing selector from the template, as the versions before apps/v1beta2 did.
func inferSelector(selector **metav1.LabelSelector, template *corev1.PodTemplateSpec, apiVersion string) {
	if apiVersion != appsBeta2 && len(template.Labels) > 0 {
		orDefault(selector, metav1.LabelSelector{MatchLabels: template.Labels})
	}
}

func defaultNode(node *corev1.Node) {
	if node.Status.Allocatable == nil {
		node.Status.Allocatable = node.Status.Capacity
	}
}

func defaultNamespace(namespace *corev1.Namespace) {
	namespace.Labels = labels.Merge(namespace.Labels, labels.Set{corev1.LabelMetadataName: namespace.Name})
}

func defaultLimitRange(limits *corev1.LimitRange) {
	for i := range limits.Spec.Limits {
		if item := &limits.Spec.Limits[i]; item.Type == corev1.LimitTypeContainer {
			item.Default = filledFrom(item.Default, item.Max)
			item.DefaultRequest = filledFrom(filledFrom(item.DefaultRequest, item.Default), item.Min)
		}
	}
}

// defaultOlderBudget keeps the meaning of an empty selector, which chose no pod and in policy/v1 chooses all.
func defaultOlderBudget(budget *policyv1.PodDisruptionBudget, _ string) {
	if s := budget.Spec.Selector; s != nil && len(s.MatchLabels)+len(s.MatchExpressions) == 0 {
		budget.Spec.Selector = nil
	}
}

func defaultAutoscaler(autoscaler *autoscalingv2.HorizontalPodAutoscaler) {
	orDefault(&autoscaler.Spec.MinReplicas, 1)
}

func defaultPriorityClass(class *schedulingv1.PriorityClass) {
	orDefault(&class.PreemptionPolicy, corev1.PreemptLowerPriority)
}

func defaultVolume(volume *corev1.PersistentVolume) {
	spec := &volume.Spec
	orDefault(&spec.VolumeMode, corev1.PersistentVolumeFilesystem)
	spec.PersistentVolumeReclaimPolicy = cmp.Or(spec.PersistentVolumeReclaimPolicy, corev1.PersistentVolumeReclaimRetain)
}

func defaultClaim(claim *corev1.PersistentVolumeClaim) {
	orDefault(&claim.Spec.VolumeMode, corev1.PersistentVolumeFilesystem)
}

func defaultStorageClass(class *storagev1.StorageClass) {
	orDefault(&class.VolumeBindingMode, storagev1.VolumeBindingImmediate)
	orDefault(&class.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete)
}

func defaultDriver(driver *storagev1.CSIDriver) {
	orDefault(&driver.Spec.AttachRequired, true)
	orDefault(&driver.Spec.StorageCapacity, false)
	if len(driver.Spec.VolumeLifecycleModes) == 0 {
		driver.Spec.VolumeLifecycleModes = []storagev1.VolumeLifecycleMode{storagev1.VolumeLifecyclePersistent}
	}
}
