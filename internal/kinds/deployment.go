package kinds

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
)

var deploymentKind = &Kind{
	GroupVersionKind: apps.WithKind("Deployment"), Resource: "deployments", Short: "deploy",
	Older:      []string{extensionsBeta, appsBeta1, appsBeta2},
	Controller: Deployment, HashLabel: appsv1.DefaultDeploymentUniqueLabelKey, Makes: replicaSetKind.GroupKind(),
	FixedSelector: true,
	code: code[appsv1.Deployment]{
		read:     readDeployment,
		defaults: func(deployment *appsv1.Deployment) { defaultDeployment(&deployment.Spec, intstr.FromString("25%")) },
		olderDefaults: func(deployment *appsv1.Deployment, apiVersion string) {
			inferSelector(&deployment.Spec.Selector, &deployment.Spec.Template, apiVersion)
			if apiVersion == extensionsBeta {
				defaultDeployment(&deployment.Spec, intstr.FromInt32(1))
			}
		},
	},
}

var deploymentConfigKind = &Kind{
	GroupVersionKind: schema.GroupVersionKind{Group: "apps.openshift.io", Version: "v1", Kind: "DeploymentConfig"},
	Resource:         "deploymentconfigs", Short: "dc", Older: []string{"v1"},
	Controller: Deployment, HashLabel: appsv1.DefaultDeploymentUniqueLabelKey,
	Makes: replicationControllerKind.GroupKind(),
}

var rolloutKind = &Kind{
	GroupVersionKind: schema.GroupVersionKind{Group: "argoproj.io", Version: "v1alpha1", Kind: "Rollout"},
	Resource:         "rollouts", Short: "ro",
	Controller: Deployment, HashLabel: "rollouts-pod-template-hash", Makes: replicaSetKind.GroupKind(),
}

func readDeployment(deployment *appsv1.Deployment) Workload {
	spec, status := &deployment.Spec, &deployment.Status
	w := replicated(&spec.Template, spec.Selector, spec.Replicas)
	w.Observed, w.Updated = int(status.Replicas), int(status.UpdatedReplicas)
	w.ObservedGeneration, w.HistoryLimit, w.Update.Order = status.ObservedGeneration, spec.RevisionHistoryLimit, Rolling
	if spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		w.Update.Order = Recreate
	} else if rolling := spec.Strategy.RollingUpdate; rolling != nil {
		w.Update.MaxSurge, w.Update.MaxUnavailable = rolling.MaxSurge, rolling.MaxUnavailable
	}
	return w
}

func defaultDeployment(spec *appsv1.DeploymentSpec, step intstr.IntOrString) {
	orDefault(&spec.Replicas, 1)
	strategy := &spec.Strategy
	strategy.Type = cmp.Or(strategy.Type, appsv1.RollingUpdateDeploymentStrategyType)
	if strategy.Type == appsv1.RollingUpdateDeploymentStrategyType {
		orDefault(&strategy.RollingUpdate, appsv1.RollingUpdateDeployment{})
		orDefault(&strategy.RollingUpdate.MaxSurge, step)
		orDefault(&strategy.RollingUpdate.MaxUnavailable, step)
	}
}
