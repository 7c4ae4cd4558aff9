package kinds

import (
	"cmp"

	batchv1 "k8s.io/api/batch/v1"
)

var cronJobKind = &Kind{
	GroupVersionKind: batch.WithKind("CronJob"), Resource: "cronjobs", Short: "cj",
	Older:      []string{"batch/v1beta1", "batch/v2alpha1"},
	Controller: Job, Makes: jobKind.GroupKind(), Scheduled: true,
	code: code[batchv1.CronJob]{
		read: func(cron *batchv1.CronJob) Workload {
			w := readJob(&cron.Spec.JobTemplate.Spec, &batchv1.JobStatus{})
			w.TemplateField, w.ReplicasField = "spec.jobTemplate.spec.template", "spec.jobTemplate.spec.parallelism"
			w.RunMeta = &cron.Spec.JobTemplate.ObjectMeta
			return w
		},
		defaults: func(cron *batchv1.CronJob) {
			cron.Spec.ConcurrencyPolicy = cmp.Or(cron.Spec.ConcurrencyPolicy, batchv1.AllowConcurrent)
			orDefault(&cron.Spec.Suspend, false)
			defaultJob(&cron.Spec.JobTemplate.Spec) // as each of its Jobs will be
		},
	},
}
