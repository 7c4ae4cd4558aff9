package repair

import (
	"cmp"
	"context"
	"slices"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/work"
	"github.com/berth/berth/report"
)

// Applied is a fix that Together took, with the finding that it was for.
type Applied struct {
	Cluster, Workload string
	Scenario          report.Scenario
	Finding           report.Finding
	Fix               report.Fix
	Edits             []Edit

	goal trouble
}

// Choice says which fixes are taken.
type Choice struct {
	Threshold report.Severity
	// Drastic lets the fix of a warning or a note give up a rule, a pod or a request, as that of an error may.
	Drastic bool
	// Take is given the edits of each fix, and may refuse them.
	Take func([]Edit) bool
}

// Together takes the best fix to the manifests for each chosen finding of r that
// is not ignored. Each is found and checked on top of those before it. Together
// also returns the manifests with all fixes applied.
func Together(
	ctx context.Context,
	r *report.Report,
	request engine.Request,
	sites []*Site,
	choice Choice,
) ([]Applied, []*manifest.Object) {
	f := newFinder(ctx, r, request, sites)
	var pending, taken []Applied
	for _, result := range r.Results {
		for _, finding := range f.troublesIn(&result) {
			if finding.Ignored == nil && finding.Severity.AtLeast(choice.Threshold) {
				pending = append(pending, Applied{
					Cluster: result.Cluster, Workload: result.Workload, Scenario: result.Scenario,
					Finding: *finding.Finding, goal: finding,
				})
			}
		}
	}
	slices.SortStableFunc(pending, func(a, b Applied) int { return inTurn(a.goal, b.goal) })

	for _, next := range pending {
		if ctx.Err() != nil {
			break
		}
		// The user has asked for fixes, so every finding gets what all a report's errors would, and more to end a trial.
		turn := effortForErrors + len(r.Results)*effortPerResult
		f.meter = work.Limited(turnsPerFinding * turn)
		s := f.searchFor(next.Cluster, next.goal)
		open, _ := s.explained(s.start, s.goal)
		if open == nil || !open.Severity.AtLeast(choice.Threshold) {
			continue
		}
		s.goal = *open
		s.admits = func(p plan) bool {
			return p.onlyManifests() && (choice.Drastic || open.Severity == report.Error || !p.reaches(costPlace))
		}
		s.run(1, turn)
		// A worse fix is not taken for the sole reason that it could be written.
		if s.acceptUnproven(); len(s.found) == 0 || !choice.Take(s.found[0].plan.edits()) {
			continue
		}
		best := s.found[0]
		next.Fix, next.Edits = best.fix(false), best.plan.edits()
		taken = append(taken, next)
		f.adopt(best.trial)
	}
	return taken, f.request.Apply
}

// inTurn puts errors first. The loss of a zone comes before that of a node, since one rule may mend both.
func inTurn(a, b trouble) int {
	last := map[report.Scenario]int{report.NodeLoss: 1}
	return cmp.Or(gravestFirst(a.Severity, b.Severity), last[a.scenario]-last[b.scenario])
}

// adopt makes a trial's manifests the ones that later searches start from.
func (f *finder) adopt(t *trial) {
	f.request.Apply = t.manifests
	clear(f.verdicts)
	for i, old := range f.asIs {
		f.asIs[i] = t.on(old)
		f.asIs[i].plan = nil
	}
}
