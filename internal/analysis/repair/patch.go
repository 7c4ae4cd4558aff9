package repair

import (
	"slices"

	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/work"
)

const (
	// effortPerPatch is the turn of one workload, unless it has an error.
	effortPerPatch = 20_000
	// effortForPatches is what all of a stage's may take beyond one question. It is looked at after each batch.
	effortForPatches = 60_000
	patchBatch       = 4
)

// byWorkload gathers each workload's findings, in the order in which they are best mended.
func byWorkload(searches []*search) (groups [][]*search) {
	index := map[manifest.Ref]int{}
	for _, o := range slices.SortedStableFunc(slices.Values(searches),
		func(a, b *search) int { return inTurn(a.goal, b.goal) }) {
		if _, known := index[o.goal.workload]; !known {
			index[o.goal.workload], groups = len(groups), append(groups, nil)
		}
		groups[index[o.goal.workload]] = append(groups[index[o.goal.workload]], o)
	}
	return groups
}

// patch searches for an edit that loosens no rule of placement, workload by workload until the
// steps are spent. The workloads do not change the model, so they are tried side by side.
func (s *stage) patch(workloads [][]*search, allowed, turn int) {
	least := s.start.loaded.effortToAsk()
	if least > turnsPerFinding*turn {
		return
	}
	meter := work.Limited(allowed + least)
	for batch := range slices.Chunk(workloads, patchBatch) {
		if meter.Left() == 0 || s.ctx.Err() != nil {
			return
		}
		work.InParallel(len(batch), func(i int) { meter.Add(s.patchOne(batch[i], turn)) })
	}
}

// patchOne takes the findings of one workload.
func (s *stage) patchOne(searches []*search, turn int) (spent int) {
	ref := searches[0].goal.workload
	f := s.brisk(s.start, work.Limited(turnsPerFinding*turn+s.start.loaded.effortToAsk()))
	f.atRest = s.atRest[ref]
	before := s.start.about(ref)
	if known, ok := s.verdicts[before]; ok {
		f.verdicts[before] = known
	}
	var found []checked
	for _, o := range searches {
		quick := &search{finder: f, start: s.start, goal: o.goal, admits: plan.gentle}
		// One rule may mend the loss of a zone and that of a node.
		if i := slices.IndexFunc(found, func(c checked) bool { return quick.passes(c.trial) }); i >= 0 {
			quick.found = []checked{quick.describe(found[i].trial)}
		}
		quick.run(1, turn-f.meter.Spent())
		o.found, found = quick.found, append(found, quick.found...)
	}
	return f.meter.Spent()
}

// gentle reports whether a plan only patches workloads and their policies, and lets no
// pod run where it was not meant to.
func (p plan) gentle() bool {
	return p.onlyPatches() && !p.reaches(costPlace) &&
		!slices.ContainsFunc(p, func(s step) bool { return s.changesCluster() })
}
