package kinds

import (
	"fmt"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

var jobKind = &Kind{
	GroupVersionKind: batch.WithKind("Job"), Resource: "jobs", Short: "job",
	Controller: Job,
	code: code[batchv1.Job]{
		read:     func(job *batchv1.Job) Workload { return readJob(&job.Spec, &job.Status) },
		defaults: func(job *batchv1.Job) { defaultJob(&job.Spec) },
	},
}

func readJob(spec *batchv1.JobSpec, status *batchv1.JobStatus) Workload {
	w := replicated(&spec.Template, spec.Selector, spec.Parallelism)
	w.ReplicasField, w.Scale, w.Job = "spec.parallelism", nil, spec
	if spec.Completions != nil {
		w.Replicas = min(w.Replicas, int(*spec.Completions))
	}
	switch {
	case finished(status) || ptr.Deref(spec.Suspend, false):
		w.Wanted = 0
	case spec.Completions != nil:
		w.Wanted = max(min(w.Replicas, int(*spec.Completions-status.Succeeded)-failedIndexes(status)), 0)
	case status.Succeeded > 0:
		w.Wanted = int(status.Active)
	}
	return w
}

// failedIndexes counts those that are not tried again, in a list such as "1,3-5".
func failedIndexes(status *batchv1.JobStatus) (count int) {
	if status.FailedIndexes == nil {
		return 0
	}
	for interval := range strings.SplitSeq(*status.FailedIndexes, ",") {
		var first, last int
		read, _ := fmt.Sscanf(interval, "%d-%d", &first, &last) // One index has no end.
		if read > 0 {
			count += max(last-first, 0) + 1
		}
	}
	return count
}

func finished(status *batchv1.JobStatus) bool {
	for _, condition := range status.Conditions {
		switch condition.Type {
		// The last two come first, while its pods are being stopped.
		case batchv1.JobComplete, batchv1.JobFailed, batchv1.JobSuccessCriteriaMet, batchv1.JobFailureTarget:
			if condition.Status == corev1.ConditionTrue {
				return true
			}
		}
	}
	return false
}

func defaultJob(spec *batchv1.JobSpec) {
	if spec.Parallelism == nil {
		orDefault(&spec.Completions, 1)
	}
	orDefault(&spec.Parallelism, 1)
	orDefault(&spec.CompletionMode, batchv1.NonIndexedCompletion)
	orDefault(&spec.Suspend, false)
}
