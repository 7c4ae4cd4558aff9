package kinds

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var replicationControllerKind = &Kind{
	GroupVersionKind: core.WithKind("ReplicationController"), Resource: "replicationcontrollers", Short: "rc",
	Controller: ReplicaSet,
	code: code[corev1.ReplicationController]{
		read: func(rc *corev1.ReplicationController) Workload {
			return replicated(rc.Spec.Template, &metav1.LabelSelector{MatchLabels: rc.Spec.Selector}, rc.Spec.Replicas)
		},
		defaults: func(rc *corev1.ReplicationController) {
			orDefault(&rc.Spec.Replicas, 1)
			if len(rc.Spec.Selector) == 0 && rc.Spec.Template != nil {
				rc.Spec.Selector = rc.Spec.Template.Labels
			}
		},
	},
}
