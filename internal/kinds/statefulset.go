package kinds

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"
)

var statefulSetKind = &Kind{
	GroupVersionKind: apps.WithKind("StatefulSet"), Resource: "statefulsets", Short: "sts",
	Older:      []string{appsBeta1, appsBeta2},
	Controller: StatefulSet, HashLabel: appsv1.ControllerRevisionHashLabelKey,
	Makes: apps.WithKind("ControllerRevision").GroupKind(),
	code: code[appsv1.StatefulSet]{
		read: readStatefulSet, defaults: defaultStatefulSet,
		olderDefaults: func(set *appsv1.StatefulSet, apiVersion string) {
			inferSelector(&set.Spec.Selector, &set.Spec.Template, apiVersion)
			if strategy := &set.Spec.UpdateStrategy; apiVersion == appsBeta1 {
				strategy.Type = cmp.Or(strategy.Type, appsv1.OnDeleteStatefulSetStrategyType)
			}
		},
	},
}

func readStatefulSet(set *appsv1.StatefulSet) Workload {
	spec, status := &set.Spec, &set.Status
	w := replicated(&spec.Template, spec.Selector, spec.Replicas)
	w.Observed, w.Updated = int(status.Replicas), int(status.UpdatedReplicas)
	w.ObservedGeneration, w.HistoryLimit = status.ObservedGeneration, spec.RevisionHistoryLimit
	w.Claims, w.Ordered = spec.VolumeClaimTemplates, spec.PodManagementPolicy != appsv1.ParallelPodManagement
	if spec.Ordinals != nil {
		w.FirstOrdinal = int(spec.Ordinals.Start)
	}
	if spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType {
		w.Update.Order = Rolling
		if rolling := spec.UpdateStrategy.RollingUpdate; rolling != nil {
			w.Update.Partition = int(ptr.Deref(rolling.Partition, 0))
		}
	}
	return w
}

func defaultStatefulSet(set *appsv1.StatefulSet) {
	spec, strategy := &set.Spec, &set.Spec.UpdateStrategy
	orDefault(&spec.Replicas, 1)
	spec.PodManagementPolicy = cmp.Or(spec.PodManagementPolicy, appsv1.OrderedReadyPodManagement)
	if strategy.Type == "" {
		strategy.Type = appsv1.RollingUpdateStatefulSetStrategyType
		orDefault(&strategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
	}
	if strategy.Type == appsv1.RollingUpdateStatefulSetStrategyType && strategy.RollingUpdate != nil {
		orDefault(&strategy.RollingUpdate.Partition, 0)
	}
	for i := range spec.VolumeClaimTemplates {
		defaultClaim(&spec.VolumeClaimTemplates[i])
	}
}
