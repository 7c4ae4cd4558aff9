package repair

import (
	"slices"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/report"
)

func gravestFirst(a, b report.Severity) int {
	order := []report.Severity{report.Error, report.Warning, report.Note}
	return slices.Index(order, a) - slices.Index(order, b)
}

// verdicts is the engine's answer.
type verdicts struct {
	results []result
	// whole is false if the engine could not answer all of the question.
	whole bool
	// unsettled counts the neighbours, without a result here, for which harm was neither seen nor ruled out.
	unsettled int
}

// result is that of one workload in one scenario, with a trouble for each finding.
type result struct {
	*report.Result
	troubles []trouble
}

func resultOf(r *report.Result, ledger *engine.Ledger) result {
	return result{r, troublesOf(r, ledger)}
}

func (v verdicts) troubles() []trouble {
	var troubles []trouble
	for _, result := range v.results {
		troubles = append(troubles, result.troubles...)
	}
	return troubles
}

// result returns one workload's result in a scenario, or nil.
func (v verdicts) result(scenario report.Scenario) *result {
	if i := slices.IndexFunc(v.results, func(r result) bool { return r.Scenario == scenario }); i >= 0 {
		return &v.results[i]
	}
	return nil
}

// of keeps the results of one workload.
func (v verdicts) of(workload manifest.Ref) verdicts {
	name := workload.String()
	own := verdicts{whole: v.whole}
	for _, result := range v.results {
		if result.Workload == name {
			own.results = append(own.results, result)
		}
	}
	return own
}

// byWorkload divides the results among some workloads.
func (v verdicts) byWorkload(workloads []manifest.Ref) map[manifest.Ref]verdicts {
	byName := map[string][]result{}
	for _, r := range v.results {
		byName[r.Workload] = append(byName[r.Workload], r)
	}
	each := make(map[manifest.Ref]verdicts, len(workloads))
	for _, ref := range workloads {
		each[ref] = verdicts{results: byName[ref.String()], whole: v.whole}
	}
	return each
}

// neverRuns reports whether one workload's deploy fails so that no later scenario was played.
func (v verdicts) neverRuns() bool {
	return v.whole && len(v.results) > 0 && v.result(report.Restart) == nil
}

// has reports whether one workload has this trouble, or a worse one of its kind.
func (v verdicts) has(t trouble) bool {
	result := v.result(t.scenario)
	return result != nil && slices.ContainsFunc(result.Findings, func(f report.Finding) bool {
		return f.Effect == t.Effect && f.Severity.AtLeast(t.Severity) &&
			(f.Severity != t.Severity || f.When == report.Always || t.When != report.Always)
	})
}

// isWorsenedBy reports whether a trouble is new to one workload, and nothing in
// its scenario was graver. To a workload that never ran, only an error is a setback.
func (v verdicts) isWorsenedBy(t trouble) bool {
	result := v.result(t.scenario)
	switch {
	case t.isOfDefaultNeed():
		return false
	case result == nil:
		return !v.neverRuns() || t.Severity == report.Error
	case t.isOfNeed():
		return !wasAsDown(result.Result, t)
	}
	return !v.has(t) &&
		!slices.ContainsFunc(result.Findings, func(f report.Finding) bool { return !t.Severity.AtLeast(f.Severity) })
}

// find returns a trouble as one workload has it now, or nil where it is gone. ok is false if that is not proven.
func (v verdicts) find(old trouble) (open *trouble, ok bool) {
	result := v.result(old.scenario)
	if result == nil {
		// The deploy has come to fail.
		if troubles := v.troubles(); len(troubles) > 0 {
			return &troubles[0], true
		}
		return nil, false
	}
	for i, f := range result.Findings {
		if old.need != nil && old.Effect == report.Unavailable && takesDown(f) {
			return &result.troubles[i], true
		}
		// An error that has become a note of another identity only waits for an autoscaler.
		if f.Effect == old.Effect && (f.ID == old.ID || f.Severity != report.Note || old.Severity != report.Error) {
			return &result.troubles[i], true
		}
	}
	return nil, result.Exhaustive
}
