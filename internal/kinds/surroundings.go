package kinds

import (
	"reflect"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	core, apps, batch = corev1.SchemeGroupVersion, appsv1.SchemeGroupVersion, batchv1.SchemeGroupVersion
	storage, devices  = storagev1.SchemeGroupVersion, resourcev1.SchemeGroupVersion
)

const extensionsBeta, appsBeta1, appsBeta2 = "extensions/v1beta1", "apps/v1beta1", "apps/v1beta2"

// surroundings are the kinds that bear on placement and make no pods.
var surroundings = []*Kind{
	clusterWide(core, "nodes", code[corev1.Node]{defaults: defaultNode}),
	namespaced(apps, "controllerrevisions", code[appsv1.ControllerRevision]{}),
	clusterWide(core, "persistentvolumes", code[corev1.PersistentVolume]{defaults: defaultVolume}),
	namespaced(core, "persistentvolumeclaims", code[corev1.PersistentVolumeClaim]{defaults: defaultClaim}),
	clusterWide(core, "namespaces", code[corev1.Namespace]{defaults: defaultNamespace}),
	namespaced(core, "services", code[corev1.Service]{}),
	namespaced(core, "limitranges", code[corev1.LimitRange]{defaults: defaultLimitRange}),
	namespaced(core, "resourcequotas", code[corev1.ResourceQuota]{}),
	namespaced(core, "configmaps", code[corev1.ConfigMap]{}),
	namespaced(policyv1.SchemeGroupVersion, "poddisruptionbudgets",
		code[policyv1.PodDisruptionBudget]{olderDefaults: defaultOlderBudget}, "v1beta1"),
	namespaced(autoscalingv2.SchemeGroupVersion, "horizontalpodautoscalers",
		code[autoscalingv2.HorizontalPodAutoscaler]{defaults: defaultAutoscaler}, "v1", "v2beta1", "v2beta2"),
	clusterWide(storage, "storageclasses", code[storagev1.StorageClass]{defaults: defaultStorageClass}, "v1beta1"),
	clusterWide(storage, "csinodes", code[storagev1.CSINode]{}, "v1beta1"),
	clusterWide(storage, "csidrivers", code[storagev1.CSIDriver]{defaults: defaultDriver}, "v1beta1"),
	namespaced(storage, "csistoragecapacities", code[storagev1.CSIStorageCapacity]{}, "v1beta1", "v1alpha1"),
	clusterWide(storage, "volumeattachments", code[storagev1.VolumeAttachment]{}, "v1beta1"),
	clusterWide(schedulingv1.SchemeGroupVersion, "priorityclasses",
		code[schedulingv1.PriorityClass]{defaults: defaultPriorityClass}, "v1beta1", "v1alpha1"),
	clusterWide(nodev1.SchemeGroupVersion, "runtimeclasses", code[nodev1.RuntimeClass]{}, "v1beta1"),
	clusterWide(devices, "resourceslices", code[resourcev1.ResourceSlice]{}, "v1beta2"),
	namespaced(devices, "resourceclaims", code[resourcev1.ResourceClaim]{}, "v1beta2"),
	namespaced(devices, "resourceclaimtemplates", code[resourcev1.ResourceClaimTemplate]{}, "v1beta2"),
	clusterWide(devices, "deviceclasses", code[resourcev1.DeviceClass]{}, "v1beta2", "v1beta1"),
	clusterWide(devices, "devicetaintrules", code[resourcev1.DeviceTaintRule]{}, "v1beta2", "v1alpha3"),
}

// namespaced makes a row. Its older versions are in the same group.
func namespaced[T any](version schema.GroupVersion, resource string, typed code[T], older ...string) *Kind {
	name := reflect.TypeFor[T]().Name()
	kind := &Kind{GroupVersionKind: version.WithKind(name), Resource: resource, Controller: Custom, code: typed}
	for _, version := range older {
		kind.Older = append(kind.Older, kind.Group+"/"+version)
	}
	return kind
}

func clusterWide[T any](version schema.GroupVersion, resource string, typed code[T], older ...string) *Kind {
	kind := namespaced(version, resource, typed, older...)
	kind.ClusterWide = true
	return kind
}

// IsForDevices reports whether only pods that claim devices need the kind of this name.
func IsForDevices(name string) bool { return Named(name).Group == devices.Group }
