package kinds

import appsv1 "k8s.io/api/apps/v1"

var replicaSetKind = &Kind{
	GroupVersionKind: apps.WithKind("ReplicaSet"), Resource: "replicasets", Short: "rs",
	Older:      []string{extensionsBeta, appsBeta2},
	Controller: ReplicaSet, FixedSelector: true,
	code: code[appsv1.ReplicaSet]{
		read: func(set *appsv1.ReplicaSet) Workload {
			return replicated(&set.Spec.Template, set.Spec.Selector, set.Spec.Replicas)
		},
		defaults: func(set *appsv1.ReplicaSet) { orDefault(&set.Spec.Replicas, 1) },
		olderDefaults: func(set *appsv1.ReplicaSet, apiVersion string) {
			inferSelector(&set.Spec.Selector, &set.Spec.Template, apiVersion)
		},
	},
}
