// Package repair finds fixes for findings. The causes of a finding suggest
// remedies; the engine then judges each on the changed manifests or cluster.
// A fix is offered where the effect is gone over every history, and no scenario
// gets worse for any workload. One that could not be checked so far says so.
package repair

import (
	"context"
	"slices"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/work"
	"github.com/berth/berth/report"
)

const mostFixes = 3

// finder holds what the searches of one run share.
type finder struct {
	ctx     context.Context
	request engine.Request
	// asIs has a trial for each cluster, with nothing changed.
	asIs []*trial
	// meter holds what is left for the purpose in hand. Its limit also ends a question that has begun.
	meter    *work.Meter
	verdicts map[question]verdicts
	// quick is true while the roots of a cluster are mended. Notes then do not count, and a patch
	// to a workload is checked for that workload alone.
	quick bool
	// atRest is true if that workload has no pods to place or replace.
	atRest bool
}

func newFinder(ctx context.Context, r *report.Report, request engine.Request, sites []*Site) *finder {
	f := &finder{ctx: ctx, request: request, verdicts: map[question]verdicts{}}
	for _, site := range sites {
		f.asIs = append(f.asIs, &trial{site: site, loaded: site.loaded, manifests: request.Apply, from: request.From})
	}
	f.recall(r)
	return f
}

func (f *finder) stopped() bool { return f.meter.Left() == 0 || f.ctx.Err() != nil }

// asIsOn takes the name of one of the finder's clusters.
func (f *finder) asIsOn(cluster string) *trial {
	return f.asIs[slices.IndexFunc(f.asIs, func(t *trial) bool { return t.site.loaded.Name == cluster })]
}

// troublesIn takes a result of the report that is to get fixes.
func (f *finder) troublesIn(result *report.Result) []trouble {
	return troublesOf(result, &f.asIsOn(result.Cluster).site.ledger)
}

func (f *finder) searchFor(cluster string, goal trouble) *search {
	return &search{finder: f, start: f.asIsOn(cluster), goal: goal}
}

// Add fills in the fixes of the findings in r, which answers request on the
// sites. If brief, it passes over notes and ignored findings. It returns how
// many errors and warnings have no fix because work or ctx ran out.
func Add(ctx context.Context, r *report.Report, request engine.Request, sites []*Site, brief bool) (unsearched int) {
	f := newFinder(ctx, r, request, sites)
	var errors, warnings, rest []*search
	for _, result := range r.Results {
		for _, finding := range f.troublesIn(&result) {
			switch s := f.searchFor(result.Cluster, finding); {
			case finding.Ignored != nil || finding.Severity == report.Note:
				rest = append(rest, s)
			case finding.Severity == report.Error:
				errors = append(errors, s)
			default:
				warnings = append(warnings, s)
			}
		}
	}
	shown := slices.Concat(errors, warnings)
	roots, many := map[*trial][]*root{}, false
	for _, start := range f.asIs {
		own := slices.DeleteFunc(slices.Clone(shown), func(s *search) bool { return s.start != start })
		if request.Apply == nil && len(own) > 0 {
			roots[start], many = f.mend(start, own), many || start.loaded.crowded() && len(own) > fewFindings
		}
	}
	// Each purpose has an allowance of its own, so a finding gets the same fixes in every format.
	share := 1
	if many {
		// One question with all its states could take more than all of such a share.
		share, f.request = shareAfterRoots, f.brisk(nil, nil).request
	}
	f.spend(effortForErrors/share+len(r.Results)*effortPerResult, unfixed(errors), 1)
	f.spendIfEnough(effortForWarnings/share, unfixed(warnings), 1)
	fixed := slices.DeleteFunc(slices.Clone(shown), func(s *search) bool { return len(s.found) == 0 })
	f.mendLeftovers(unfixed(shown))
	for _, s := range unfixed(shown) {
		if !s.ended {
			unsearched++
		}
	}
	if !many {
		f.spendIfEnough(effortForAlternatives, fixed, mostFixes)
	}
	for _, start := range f.asIs {
		for _, found := range roots[start] {
			r.Roots = append(r.Roots, found.publish(start.loaded.Name))
		}
	}
	slices.SortStableFunc(r.Roots, worstRootFirst)
	searched := shown
	if !brief {
		f.spendIfEnough(effortForNotes/share, rest, 1)
		searched = slices.Concat(shown, rest)
	}
	for _, s := range searched {
		s.goal.FixesCutShort = len(s.found) == 0 && !s.ended
		for _, found := range s.found {
			s.goal.Fixes = append(s.goal.Fixes, found.fix(request.Apply == nil))
		}
	}
	return unsearched
}

// mendLeftovers settles for a weaker check where the searches have found nothing. Such a fix says how it was checked.
func (f *finder) mendLeftovers(searches []*search) {
	f.meter = work.Limited(effortForLeftovers)
	for _, s := range searches {
		s.acceptUnproven()
	}
	for _, start := range f.asIs {
		if f.request.Apply != nil {
			f.mendJointly(
				start,
				slices.DeleteFunc(unfixed(searches), func(s *search) bool { return s.ended || s.start != start }),
			)
		}
	}
}

func unfixed(searches []*search) []*search {
	return slices.DeleteFunc(slices.Clone(searches), func(s *search) bool { return len(s.found) > 0 })
}

// spend runs each search until it has the wanted number of fixes: first for an
// equal turn, so that a hard one starves no other, then on what is left.
func (f *finder) spend(allowed int, searches []*search, wanted int) {
	f.meter = work.Limited(allowed)
	for _, turn := range []int{allowed/(len(searches)+1) + 1, allowed} {
		for _, s := range searches {
			s.run(wanted, turn)
		}
	}
}

// spendIfEnough does not begin on more findings of a large cluster than it could get through.
func (f *finder) spendIfEnough(allowed int, searches []*search, wanted int) {
	if len(searches) == 1 || leastEffort(searches) <= allowed {
		f.spend(allowed, searches, wanted)
	}
}
