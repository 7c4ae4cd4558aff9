package kinds

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

var daemonSetKind = &Kind{
	GroupVersionKind: apps.WithKind("DaemonSet"), Resource: "daemonsets", Short: "ds",
	Older:      []string{extensionsBeta, appsBeta2},
	Controller: DaemonSet, HashLabel: appsv1.ControllerRevisionHashLabelKey,
	Makes: apps.WithKind("ControllerRevision").GroupKind(), FixedSelector: true,
	code: code[appsv1.DaemonSet]{
		read: readDaemonSet, defaults: defaultDaemonSet,
		olderDefaults: func(set *appsv1.DaemonSet, apiVersion string) {
			inferSelector(&set.Spec.Selector, &set.Spec.Template, apiVersion)
			if strategy := &set.Spec.UpdateStrategy; apiVersion == extensionsBeta {
				strategy.Type = cmp.Or(strategy.Type, appsv1.OnDeleteDaemonSetStrategyType)
			}
		},
	},
}

func readDaemonSet(set *appsv1.DaemonSet) Workload {
	spec, status := &set.Spec, &set.Status
	w := replicated(&spec.Template, spec.Selector, nil)
	w.Observed, w.Updated = int(status.CurrentNumberScheduled), int(status.UpdatedNumberScheduled)
	w.ObservedGeneration, w.HistoryLimit, w.ReplicasField = status.ObservedGeneration, spec.RevisionHistoryLimit, ""
	if spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType {
		w.Update.Order = Rolling
		if rolling := spec.UpdateStrategy.RollingUpdate; rolling != nil {
			w.Update.MaxSurge, w.Update.MaxUnavailable = rolling.MaxSurge, rolling.MaxUnavailable
		}
	}
	return w
}

func defaultDaemonSet(set *appsv1.DaemonSet) {
	strategy := &set.Spec.UpdateStrategy
	strategy.Type = cmp.Or(strategy.Type, appsv1.RollingUpdateDaemonSetStrategyType)
	if strategy.Type == appsv1.RollingUpdateDaemonSetStrategyType {
		orDefault(&strategy.RollingUpdate, appsv1.RollingUpdateDaemonSet{})
		orDefault(&strategy.RollingUpdate.MaxUnavailable, intstr.FromInt32(1))
		orDefault(&strategy.RollingUpdate.MaxSurge, intstr.FromInt32(0))
	}
}
