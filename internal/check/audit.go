package check

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/analysis/advice"
	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/locality"
	"github.com/berth/berth/report"
)

// AuditScenarios are what an audit plays.
func AuditScenarios() []engine.Selection {
	return []engine.Selection{{Scenario: report.Restart}, {Scenario: report.Upgrade}}
}

// Audit plays a restart and an upgrade on the clusters' own workloads, and
// lists each running pod that could not be replaced.
func (j Job) Audit(ctx context.Context) (*report.Report, error) {
	j, err := j.withOperators()
	if err != nil {
		return nil, err
	}
	j.Request.Scenarios = AuditScenarios()
	if len(j.WhatIf) > 0 {
		return j.withChanges(ctx, Job.Audit, Job.Run)
	}
	var auditors []auditor
	r, sites, err := j.ask(
		ctx,
		func(c inventory.Cluster, model *engine.Model, request engine.Request) (*report.Report, error) {
			volumes := newVolumeIndex(c, j.Drivers)
			auditors = append(auditors, auditor{volumes, model})
			r, err := model.Check(ctx, request)
			if err == nil {
				r.Advice = slices.Concat(r.Advice, volumes.awayFromData(request.Namespace), advice.ForModes(c.Objects, j.Drivers))
			}
			return r, err
		},
	)
	if err != nil {
		return nil, err
	}
	// The remedy for a stranded pod is its finding's fix, where there is one.
	j.addFixes(ctx, r, sites)
	for _, a := range auditors {
		r.Stranded = append(r.Stranded, a.stranded(ctx, r)...)
	}
	return r, nil
}

type auditor struct {
	*volumeIndex
	model *engine.Model
}

// stranded looks at every pod of the workloads whose restart fails. A finding
// alone would not do: its history stops at the first pod that is stuck.
func (a auditor) stranded(ctx context.Context, r *report.Report) []report.StrandedPod {
	failing := map[string][]report.Finding{}
	for _, result := range r.Results {
		if result.Cluster == a.cluster.Name && result.Scenario == report.Restart && len(result.Findings) > 0 {
			failing[result.Workload] = result.Findings
		}
	}
	var found []report.StrandedPod
	for _, o := range a.cluster.Objects {
		pod, ok := o.Value.(*corev1.Pod)
		if !ok || len(failing) == 0 || !running(pod) {
			continue
		}
		workload := a.workloadOf(o, failing)
		if workload == "" {
			continue
		}
		if ctx.Err() != nil {
			r.Incomplete = append(r.Incomplete, "the list of pods that could not be replaced: "+context.Cause(ctx).Error())
			break
		}
		if p, stuck := a.judge(o, pod, failing[workload]); stuck {
			p.Cluster, p.Workload = a.cluster.Name, workload
			found = append(found, p)
		}
	}
	slices.SortFunc(found, func(a, b report.StrandedPod) int { return strings.Compare(a.Pod, b.Pod) })
	return found
}

func running(pod *corev1.Pod) bool {
	return pod.Spec.NodeName != "" && pod.DeletionTimestamp == nil &&
		pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
}

// workloadOf climbs from a pod through its controllers to one of workloads.
func (a auditor) workloadOf(o *manifest.Object, workloads map[string][]report.Finding) string {
	const deepest = 8 // owners in a file can form a cycle
	ref := o.Ref
	for range deepest {
		if workloads[ref.String()] != nil {
			return ref.String()
		}
		if o == nil {
			break
		}
		meta, ok := o.Value.(metav1.Object)
		if !ok || metav1.GetControllerOfNoCopy(meta) == nil {
			break
		}
		owner := metav1.GetControllerOfNoCopy(meta)
		ref = manifest.Ref{Kind: owner.Kind, Namespace: ref.Namespace, Name: owner.Name}
		o = a.objects[ref]
	}
	return ""
}

func (a auditor) judge(o *manifest.Object, pod *corev1.Pod, findings []report.Finding) (report.StrandedPod, bool) {
	replacement := pod.DeepCopy()
	replacement.Spec.NodeName, replacement.Status = "", corev1.PodStatus{}
	volumes := a.volumesOf(pod)
	decision := a.drivers.Decide(&replacement.Spec, volumes)
	p := report.StrandedPod{Pod: pod.Namespace + "/" + pod.Name, Node: pod.Spec.NodeName}
	if decision.Denial != nil {
		p.Effect, p.Remedy, p.Claims = report.Rejected, denialRemedy(decision.Denial), a.claims(volumes)
		return p, true
	}
	decision.Apply(&replacement.Spec)
	finding := findings[0]
	strandsIt := func(f report.Finding) bool { return f.When == report.Always && lastDeleted(f) == pod.Name }
	switch i := slices.IndexFunc(findings, strandsIt); {
	case i >= 0:
		finding, p.Effect = findings[i], findings[i].Effect
	case a.fitsNowhere(o, replacement):
		p.Effect = report.Pending
	default:
		return p, false
	}
	p.Claims = a.claims(volumes)
	p.Remedy = a.remedy(p.Claims, finding)
	return p, true
}

func (a auditor) fitsNowhere(o *manifest.Object, replacement *corev1.Pod) bool {
	a.model.Delete(o.Ref)
	defer a.model.Put(o)
	return len(a.model.Rank(replacement)) == 0
}

func lastDeleted(f report.Finding) string {
	for _, step := range slices.Backward(f.Steps) {
		if step.Action == report.Delete {
			return step.Pod
		}
	}
	return ""
}

func denialRemedy(d *locality.Denial) string {
	if d.Reason == locality.NoOwner {
		return "find the node that holds the data and record it on the volume, before this pod is deleted"
	}
	return "copy the data to new claims on one node, before this pod is deleted"
}

func (a auditor) remedy(claims []report.Claim, f report.Finding) string {
	exists := func(node string) bool { return a.objects[manifest.Ref{Kind: "Node", Name: node}] != nil }
	for _, c := range claims {
		if c.Volume != "" && !c.Anywhere && !slices.ContainsFunc(c.Nodes, exists) {
			return "the node of claim " + c.Name + " is gone: bring it back, or restore the data to a new claim"
		}
	}
	if len(f.Fixes) > 0 {
		return f.Fixes[0].Summary
	}
	var causes []string
	for _, c := range f.Causes {
		causes = append(causes, strings.Replace(c.Object, "/", " ", 1)+" "+c.Message)
	}
	if len(causes) == 0 {
		return "keep this pod running until a node can take its replacement"
	}
	return "change one of these before this pod is deleted: " + strings.Join(causes, "; ")
}
