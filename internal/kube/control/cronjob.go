package control

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/schedule"
)

// earlierRuns lists the running Jobs of a CronJob that end before its next run starts.
func (c *Catalog) earlierRuns(w *Workload) []*Workload {
	cron, ok := w.Latest().Object.Value.(*batchv1.CronJob)
	if !ok || cron.Spec.ConcurrencyPolicy == batchv1.AllowConcurrent {
		return nil
	}
	var runs []*Workload
	for _, object := range c.View.RecordsOf(w.Ref) {
		// One that is stuck does not end, so the next run is judged beside it.
		if job := c.Workload(object.Ref); job != nil && len(job.Running) > 0 && !job.Deploying() {
			runs = append(runs, job)
		}
	}
	return runs
}

// lastRun returns the pods of a CronJob's newest Job that has any, finished ones too.
func (c *Catalog) lastRun(w *Workload) donor {
	var last donor
	var newest metav1.Time
	for _, object := range c.View.RecordsOf(w.Ref) {
		job := manifest.As[batchv1.Job](object)
		if job == nil || job.CreationTimestamp.Before(&newest) {
			continue
		}
		pods := slices.Clip(c.View.PodsOf(object.Ref))
		for _, pod := range c.View.FinishedIn(w.Namespace) {
			if pod.Controller == object.Ref {
				pods = append(pods, pod)
			}
		}
		if len(pods) > 0 {
			made := &job.Spec.Template
			last, newest = donor{pods: pods, template: &made.Spec, labels: made.Labels, recorded: true}, job.CreationTimestamp
		}
	}
	return last
}

// withEarlierRuns adds the Jobs that the CronJobs among these workloads wait for.
func (c *Catalog) withEarlierRuns(workloads []*Workload) []*Workload {
	for i, w := range workloads {
		if w.Manager != Job || w.Dormant && i > 0 {
			continue
		}
		for _, run := range c.earlierRuns(w) {
			if !slices.Contains(workloads, run) {
				workloads = append(slices.Clip(workloads), run)
			}
		}
	}
	return workloads
}

// chainRuns makes each CronJob of a namespace wait for its earlier runs.
func (ns *namespace) chainRuns(catalog *Catalog) {
	for _, next := range ns.actors {
		if next.Manager != Job {
			continue
		}
		runs := catalog.earlierRuns(next.Workload)
		for _, a := range ns.actors {
			if slices.Contains(runs, a.Workload) {
				a.nextRun, next.earlierRuns, ns.coupled = next, append(next.earlierRuns, a), true
			}
		}
	}
}

// idle reports whether a Job is to have no pods now, because it has ended or an earlier run has not.
// The Job that is being judged never ends.
func (a *Actor) idle(subject *Actor) bool {
	if a.nextRun != nil {
		return a != subject && a.nextRun.released > 0
	}
	return slices.ContainsFunc(a.earlierRuns, func(run *Actor) bool {
		return slices.ContainsFunc(run.Pods(), func(p *Pod) bool { return p.Phase != schedule.Gone })
	})
}
