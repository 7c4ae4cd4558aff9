package repair

import (
	"slices"

	"github.com/berth/berth/internal/input/manifest"
)

// Where many workloads of the manifests bear on each other, each trial plays them all, and the work
// runs out after a few findings. Those that are left get their likeliest patches all at once, and one check.

// effortToDraft is what it costs to write one patch and apply it.
const effortToDraft = 64

// mendJointly takes the searches on one cluster that ran out of work.
func (f *finder) mendJointly(start *trial, searches []*search) {
	workloads := byWorkload(searches)
	if len(workloads) < 2 || len(start.manifests)*leastEffortToJudge > f.meter.Left() {
		return
	}
	all, own := start, map[manifest.Ref]*trial{}
	for _, findings := range workloads {
		t := f.likeliestPatches(start, findings)
		for _, next := range t.plan {
			if all = all.after(next); all == nil {
				return
			}
		}
		if len(t.plan) > 0 {
			own[findings[0].goal.workload] = t
		}
	}
	if len(own) == 0 {
		return
	}
	joint, after := &search{finder: f, start: start}, f.judgeAll(all)
	if !joint.harmless(all, after) {
		return
	}
	for _, s := range searches {
		ref := s.goal.workload
		if open, proven := after.of(ref).find(s.goal); own[ref] != nil && proven && open == nil {
			fix := s.describeBy(own[ref], after.of(ref), after)
			fix.among = len(own) - 1
			s.found = append(s.found, fix)
		}
	}
}

// likeliestPatches takes, for each finding of one workload, the cheapest patch to it that loosens no rule.
func (f *finder) likeliestPatches(start *trial, findings []*search) *trial {
	// The rule that keeps pods apart comes first, since it is written so as not to strand them.
	outages := slices.DeleteFunc(slices.Clone(findings), func(s *search) bool { return !takesDown(*s.goal.Finding) })
	others := slices.DeleteFunc(slices.Clone(findings), func(s *search) bool { return takesDown(*s.goal.Finding) })
	t := start
	for _, s := range slices.Concat(outages, others) {
		for _, c := range s.candidates(t, s.goal) {
			if c.cost >= costLeeway {
				break
			}
			f.meter.Add(effortToDraft)
			if next := c.at(0); next != nil && next.plan.onlyEdits(s.goal.workload) {
				// These patches change nothing that a shape assumes.
				t, next.loaded = next, start.loaded
				break
			}
		}
	}
	return t
}

// onlyEdits reports whether a plan patches one object of the manifests, and does nothing else.
func (p plan) onlyEdits(ref manifest.Ref) bool {
	return p.onlyManifests() && !slices.ContainsFunc(p, func(s step) bool {
		return s.object.Ref != ref || s.creates != nil || s.made != nil
	})
}
