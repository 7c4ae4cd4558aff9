package repair

import (
	"slices"
	"sync/atomic"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/manifest"
	"github.com/berth/berth/internal/template"
	"github.com/berth/berth/report"
)

// trouble is a finding, with whom and where it befalls.
type trouble struct {
	workload manifest.Ref
	scenario report.Scenario
	*report.Finding
}

// verdicts is the engine's answer, less the results with nothing to say about other workloads.
type verdicts struct {
	results []report.Result
	// whole is false if the engine could not answer all of the question.
	whole bool
}

func (v verdicts) troubles() []trouble {
	var troubles []trouble
	for _, result := range v.results {
		for i := range result.Findings {
			troubles = append(troubles, trouble{parseRef(result.Workload), result.Scenario, &result.Findings[i]})
		}
	}
	return troubles
}

// result returns one workload's result in a scenario, or nil.
func (v verdicts) result(scenario report.Scenario) *report.Result {
	if i := slices.IndexFunc(v.results, func(r report.Result) bool { return r.Scenario == scenario }); i >= 0 {
		return &v.results[i]
	}
	return nil
}

// neverRuns reports whether one workload's deploy fails so that no later scenario was played.
func (v verdicts) neverRuns() bool { return v.whole && v.result(report.Restart) == nil }

// has reports whether one workload has this trouble, or a worse one of its kind.
func (v verdicts) has(t trouble) bool {
	result := v.result(t.scenario)
	return result != nil && slices.ContainsFunc(result.Findings, func(f report.Finding) bool {
		return f.Effect == t.Effect && f.Severity.AtLeast(t.Severity)
	})
}

// question is what verdicts answer. A search asks many twice, and so do the searches of one workload.
type question struct {
	site *Site
	plan string
	// workload is zero for all.
	workload manifest.Ref
	// scenario is empty for all.
	scenario report.Scenario
}

func (f *finder) remembered(t *trial, workload manifest.Ref, scenario report.Scenario, ask func() verdicts) verdicts {
	q := question{t.site, t.plan.signature(), workload, scenario}
	if _, known := f.verdicts[q]; !known {
		f.verdicts[q] = ask()
	}
	return f.verdicts[q]
}

func (f *finder) ask(t *trial, only []manifest.Ref, scenarios []engine.Selection, causes bool) verdicts {
	g := f.groundOf(t)
	defer g.changed(t.changes)()
	var checks atomic.Int64
	request := f.request
	request.Apply, request.Only, request.Scenarios, request.VerdictsOnly = t.manifests, only, scenarios, !causes
	request.Progress = func(int, int) { checks.Add(1) }
	r, err := g.model.Check(f.ctx, request)
	f.work -= max(int(checks.Load()), 1) + len(t.manifests)/manifestsPerCheck
	// An error means that a named target is gone, as when a shape's zones are named after the manifests.
	if err != nil || f.ctx.Err() != nil {
		return verdicts{}
	}
	for _, result := range r.Results {
		if result.Orders > 0 {
			f.work -= cutOffWork
		}
		for i := range result.Findings {
			result.Findings[i].Steps = nil
		}
	}
	if len(only) != 1 {
		r.Results = slices.Clone(slices.DeleteFunc(r.Results, func(result report.Result) bool { return len(result.Findings) == 0 }))
	}
	return verdicts{r.Results, true}
}

// replay plays one scenario for one workload, at the targets that the user named, and finds the causes.
func (f *finder) replay(t *trial, workload manifest.Ref, scenario report.Scenario) verdicts {
	return f.remembered(t, workload, scenario, func() verdicts {
		selections := slices.DeleteFunc(slices.Clone(f.request.Scenarios), func(s engine.Selection) bool { return s.Scenario != scenario })
		if len(selections) == 0 {
			selections = []engine.Selection{{Scenario: scenario}}
		}
		return f.ask(t, []manifest.Ref{workload}, selections, true)
	})
}

// selections lists the scenarios that a fix must not make worse: the default
// ones, and the upgrade if it was asked for. A loss is never graded as an error.
func (f *finder) selections(losses bool) []engine.Selection {
	var selections []engine.Selection
	for _, scenario := range report.Scenarios() {
		switch s := (engine.Selection{Scenario: scenario}); {
		case scenario == report.Upgrade && !slices.Contains(f.request.Scenarios, s):
		case losses || scenario != report.NodeLoss && scenario != report.ZoneLoss:
			selections = append(selections, s)
		}
	}
	return selections
}

// judge plays every scenario for one workload.
func (f *finder) judge(t *trial, workload manifest.Ref) verdicts {
	return f.remembered(t, workload, "", func() verdicts { return f.ask(t, []manifest.Ref{workload}, f.selections(true), false) })
}

// judgeAll looks for errors in the manifests' workloads, and in those of the cluster that the trial may harm.
func (f *finder) judgeAll(t *trial) verdicts {
	return f.remembered(t, manifest.Ref{}, "", func() verdicts {
		v := verdicts{whole: true}
		if t.manifests != nil {
			v = f.ask(t, nil, f.selections(false), false)
		}
		// The engine finds those that manifests harm, but takes the cluster as given.
		if exposed := exposedToChanges(t); len(exposed) > 0 {
			more := f.ask(t, exposed, f.selections(false), false)
			v = verdicts{slices.Concat(v.results, more.results), v.whole && more.whole}
		}
		return v
	})
}

// exposedToChanges lists the cluster's workloads to which more nodes and volumes can bring
// an error. To all others they only add choices, and an error holds for every choice.
func exposedToChanges(t *trial) []manifest.Ref {
	if len(t.changes) == 0 {
		return nil
	}
	var refs []manifest.Ref
	for _, o := range t.ground.Objects {
		if pods := template.Of(o); pods != nil && !isControlled(o) && (o.Kind == "DaemonSet" || len(pods.Spec.TopologySpreadConstraints) > 0) {
			refs = append(refs, o.Ref)
		}
	}
	return refs
}
