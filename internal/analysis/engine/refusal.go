package engine

import (
	"maps"
	"slices"

	"github.com/berth/berth/internal/analysis/explain"
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/admit"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/report"
)

// refused returns the finding for a scenario that never begins, because the API server refuses an object.
func (r *run) refused(w *control.Workload, s *scenario.Scenario) (_ report.Finding, ok bool) {
	var refusal *admit.Refusal
	switch s {
	case scenario.Deploy:
		refusal = r.refusals.OfDeploy(w)
	case scenario.Rollout:
		refusal = r.refusals.OfRollout(w)
	}
	if refusal == nil {
		return report.Finding{}, false
	}
	return r.refusalFinding(w.Ref, s.Name, refusal, int(w.Latest().Replicas)), true
}

func (r *run) refusalFinding(ref manifest.Ref, s report.Scenario, refusal *admit.Refusal, pods int) report.Finding {
	f := report.Finding{
		ID:     findingID(ref.String(), string(s), string(report.Rejected)),
		Effect: report.Rejected, When: report.Always, Likely: true, Severity: report.Error,
		Pods: pods, Message: refusal.Reason,
		Targets: []string{}, Steps: []report.Step{}, Fixes: []report.Fix{},
	}
	// It stays an error, since every order leaves some workload out.
	if refusal.Contested {
		f.When = report.Sometimes
	}
	var reasons []explain.Reason
	if !r.VerdictsOnly {
		for _, cause := range refusal.Causes {
			reasons = append(reasons, explain.Blame(cause.Object, cause.Field, cause.Says()))
		}
	}
	r.giveCauses(&f, ref, reasons)
	return f
}

// refusedObjects returns a result for each refused update that no workload's result tells of.
func (r *run) refusedObjects() []report.Result {
	if len(r.Only) > 0 {
		return nil
	}
	var results []report.Result
	refusals := r.refusals.Unclaimed()
	for _, ref := range slices.SortedFunc(maps.Keys(refusals), cluster.CompareRefs) {
		results = append(results, report.Result{
			Cluster: r.model.cluster.Name, Workload: ref.String(), Scenario: report.Deploy, Exhaustive: true,
			Unmodelled: []string{}, Findings: []report.Finding{r.refusalFinding(ref, report.Deploy, refusals[ref], 0)},
		})
	}
	return results
}
