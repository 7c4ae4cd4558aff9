package engine

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/kube/control"
)

// unmodelledFields lists the fields of a workload's own spec that bear on placement and no controller here reads.
func unmodelledFields(w *control.Workload) []string {
	value := w.Latest().Object.Value
	if workload, _ := kinds.Read(value); workload.Job != nil {
		return unmodelledInJob(workload.Job)
	}
	if set, ok := value.(*appsv1.StatefulSet); ok {
		policy, shrinks := set.Spec.PersistentVolumeClaimRetentionPolicy, w.Most() > int(w.Latest().Replicas)
		if shrinks && policy != nil && policy.WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType {
			return []string{"persistentVolumeClaimRetentionPolicy.whenScaled: the claims of pods that go are kept"}
		}
	}
	return nil
}

func unmodelledInJob(spec *batchv1.JobSpec) (found []string) {
	if spec.ManagedBy != nil && *spec.ManagedBy != batchv1.JobControllerName {
		found = append(found, "managedBy "+*spec.ManagedBy+": the pods are made as the Job controller would")
	}
	if spec.Scheduling != nil {
		found = append(found, "scheduling: the pods are scheduled one by one")
	}
	return found
}
