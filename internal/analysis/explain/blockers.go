package explain

import (
	"slices"

	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/analysis/search"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/report"
)

// An upgrade's finding names this many conflicts behind its first.
const mostFurtherBlockers = 4

// furtherBlockers finds what would still stop an upgrade once a conflict is mended. An upgrade ends
// at its first hang, and whoever mended only that would start it again and meet the next.
func (s Subject) furtherBlockers(outcome *search.Outcome, first []fact.Fact) (causes []Reason) {
	if len(first) == 0 || outcome.Effect != report.Blocked || s.Scenario.Last().Unit != scenario.EachNode {
		return nil
	}
	left, mended := outcome.Facts(), first
	for range mostFurtherBlockers {
		left = slices.DeleteFunc(slices.Clone(left), fact.Only(mended).Holds)
		if !outcome.Recurs(fact.Only(left)) {
			break
		}
		if mended = Conflict(left, s.rank, outcome.Recurs); len(mended) == 0 {
			break
		}
		for _, f := range mended {
			causes = append(causes, Blame(f.Object, f.Field, "also stops the upgrade: "+f.Says()))
		}
	}
	return causes
}
