// Package repair finds fixes for findings. The causes of a finding suggest
// remedies; the engine then judges each on the changed manifests or cluster.
// A fix is offered only where the effect is gone over every history, and no
// workload has a new error.
package repair

import (
	"context"
	"slices"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/report"
)

// Work is counted in checks of one workload, never in time, so that the same
// input gives the same fixes.
const (
	// baseWork is what any report may spend, and workPerResult what it may add for its size.
	baseWork      = 3_000
	workPerResult = 1
	// cutOffWork is the price of a search that ran out of states, which takes as long as many that end.
	cutOffWork = 150
	// manifestsPerCheck prices the reading of the manifests, for each question and each shape that is built.
	manifestsPerCheck = 50
	mostFixes         = 3
)

// finder holds what the searches of one run share.
type finder struct {
	ctx     context.Context
	request engine.Request
	// asIs has a trial for each cluster, with nothing changed.
	asIs []*trial
	// work is what is left to spend.
	work     int
	verdicts map[question]verdicts
}

func newFinder(ctx context.Context, request engine.Request, sites []*Site) *finder {
	f := &finder{ctx: ctx, request: request, verdicts: map[question]verdicts{}}
	for _, site := range sites {
		f.asIs = append(f.asIs, &trial{site: site, ground: site.ground, manifests: request.Apply})
	}
	return f
}

func (f *finder) stopped() bool { return f.work <= 0 || f.ctx.Err() != nil }

// searchFor returns nil for a result on a cluster that the finder lacks.
func (f *finder) searchFor(result *report.Result, finding *report.Finding) *search {
	i := slices.IndexFunc(f.asIs, func(t *trial) bool { return t.site.ground.Name == result.Cluster })
	if i < 0 {
		return nil
	}
	return &search{finder: f, start: f.asIs[i], goal: trouble{parseRef(result.Workload), result.Scenario, finding}}
}

// Add fills in the fixes of the findings in r, which answers request on the
// sites. If brief, it passes over notes and ignored findings. It returns how
// many errors and warnings have no fix because work or ctx ran out.
func Add(ctx context.Context, r *report.Report, request engine.Request, sites []*Site, brief bool) (unsearched int) {
	f := newFinder(ctx, request, sites)
	f.work = baseWork + workPerResult*len(r.Results)
	var errors, warnings, rest []*search
	for i := range r.Results {
		for j := range r.Results[i].Findings {
			finding := &r.Results[i].Findings[j]
			switch s := f.searchFor(&r.Results[i], finding); {
			case s == nil:
			case finding.Ignored != nil || finding.Severity == report.Note:
				rest = append(rest, s)
			case finding.Severity == report.Error:
				errors = append(errors, s)
			default:
				warnings = append(warnings, s)
			}
		}
	}
	// What every format shows comes first, so that it gets the same fixes in each.
	shown := slices.Concat(errors, warnings)
	offer(shown)
	if !brief {
		offer(rest)
	}
	for _, s := range shown {
		if len(s.found) == 0 && s.interrupted {
			unsearched++
		}
	}
	return unsearched
}

// offer finds one fix for every finding before it finds a second for any.
func offer(searches []*search) {
	for _, wanted := range []int{1, mostFixes} {
		for _, s := range searches {
			s.run(wanted)
		}
	}
	for _, s := range searches {
		for _, found := range s.found {
			s.goal.Fixes = append(s.goal.Fixes, found.fix(s.request.Apply == nil))
		}
	}
}
