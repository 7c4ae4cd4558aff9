package effect

import (
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/report"
)

// Pending is a pod that exists and never runs.
var Pending = &Effect{
	Name:    report.Pending,
	Title:   "A pod never runs",
	Many:    "pods never run",
	In:      always,
	AtRest:  control.Verdict.Pending,
	Grade:   gradeStuck,
	Message: func(o Occurrence) string { return o.stuckAfter(pendingFate(o)+o.behind()) + o.wayOut() },
	Fate:    pendingFate,
}

// Rejected is a pod that admission refuses to create.
var Rejected = &Effect{
	Name:   report.Rejected,
	Title:  "Admission refuses a pod",
	Many:   "pods are refused",
	In:     always,
	AtRest: func(v control.Verdict) int { return v.Rejected },
	Grade:  gradeStuck,
	Message: func(o Occurrence) string {
		return o.stuckAfter(rejectedFate(o) + o.behind() + " (" + o.Verdict.Refusal + ")")
	},
	Fate: rejectedFate,
}

// gradeStuck spares a pod that a drain or a loss displaces, as long as the workload still serves.
func gradeStuck(o Occurrence) report.Severity {
	if !o.Phase.TakesTarget() {
		return o.byCertainty(report.Error)
	}
	aloneWithItsVolume := func() bool {
		return o.Workload.Latest().Replicas == 1 && o.Workload.UsesClaims() && o.OnlyByStorage()
	}
	if o.Starves && !aloneWithItsVolume() {
		return report.Warning
	}
	return report.Note
}

func pendingFate(o Occurrence) string {
	switch {
	case o.Verdict.HeldBack > 0:
		return rejectedFate(o) + " while " + o.Verdict.Unready + " is not ready"
	case o.Verdict.Unstarted == 0:
		return o.never("never gets a node", "never get a node", "get a node")
	case o.Verdict.Unscheduled == 0:
		return o.never("never starts", "never start", "start") + " (its volume cannot be made or attached on its node)"
	}
	return o.never("never runs", "never run", "run")
}

// wayOut says what frees a pod that no change of the manifests reaches.
func (o Occurrence) wayOut() string {
	if o.Verdict.Outdated == "" {
		return ""
	}
	return "; " + o.Verdict.Outdated + " keeps an older template until you delete it"
}

func rejectedFate(o Occurrence) string {
	return o.never("is never created", "are never created", "be created")
}

func (o Occurrence) never(one, many, bare string) string {
	// Where the sentence begins with "can hang", the doubt is said already.
	if o.When == report.Sometimes && !o.rolling() {
		return o.who() + " may never " + bare
	}
	return o.who() + " " + agree(o.Pods, one, many)
}

// stuckAfter is after for a fate that keeps a rollout from ending.
func (o Occurrence) stuckAfter(fate string) string {
	if o.Event != "" && o.rolling() {
		return o.Event + " " + o.verb("hangs", "hang") + ": " + fate
	}
	return o.after(fate)
}
