package repair

import (
	"fmt"
	"slices"

	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/cluster/autoscale"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/report"
)

// remains returns a trouble as a trial has it, or nil where it is gone. ok is false if that is not proven.
func (s *search) remains(t *trial, old trouble) (open *trouble, ok bool) {
	if !s.quick || len(s.request.Scenarios) > 0 {
		return s.find(s.replay(t, old.workload, old.scenario, false), old)
	}
	// Nearly every quick trial passes, and then needs all its scenarios.
	return s.find(s.judge(t, old.workload), old)
}

// find lets a quick search settle for a note, or for a check that was not exhaustive. Its fix says so.
func (s *search) find(v verdicts, old trouble) (open *trouble, ok bool) {
	open, ok = v.find(old)
	if s.quick && v.result(old.scenario) != nil && (open == nil || !open.counts()) {
		return nil, true
	}
	return open, ok
}

// explained is remains with the causes, which take far longer to find than the verdict.
func (s *search) explained(t *trial, old trouble) (open *trouble, ok bool) {
	return s.find(s.replay(t, old.workload, old.scenario, true), old)
}

// ownTrouble returns the goal if it remains, or else a finding by which the trial makes its workload worse.
func (s *search) ownTrouble(t *trial) (open *trouble, ok bool) {
	if open, ok = s.remains(t, s.goal); open != nil || !ok {
		return open, ok
	}
	after := s.judge(t, s.goal.workload)
	if worse := s.setbacks(s.start, t.plan, after); len(worse) > 0 {
		return &worse[0], true
	}
	return nil, after.whole
}

// openTrouble returns what keeps a trial from being a fix.
// ok is false where no further step should mend it, or nothing is proven.
func (s *search) openTrouble(t *trial) (open *trouble, ok bool) {
	if open, ok = s.ownTrouble(t); open != nil || !ok {
		return open, ok
	}
	after := s.judgeAll(t)
	if worse := s.setbacks(s.start, t.plan, after); len(worse) > 0 {
		// One workload is not mended at the expense of another that runs.
		return &worse[0], s.noneRan(s.start, worse)
	}
	return nil, after.whole && s.harmlessElsewhere(t)
}

func (s *search) passes(t *trial) bool {
	open, ok := s.openTrouble(t)
	return ok && open == nil
}

// harmlessElsewhere reports whether edits to the manifests make nothing worse that runs on the other clusters.
func (s *search) harmlessElsewhere(t *trial) bool {
	edits := slices.DeleteFunc(slices.Clone(t.plan), func(next step) bool { return next.object == nil || next.inCluster })
	return len(edits) == 0 || !slices.ContainsFunc(s.asIs, func(other *trial) bool {
		if other.site == t.site {
			return false
		}
		// To suit one cluster, no pods are taken from a workload that runs on another.
		if slices.ContainsFunc(edits, func(next step) bool {
			scaled := next.object.Ref
			if bounds, ok := autoscale.BoundsOf(next.object); ok {
				scaled = bounds.Target
			}
			return s.hasFewerPods(t, scaled) && !s.judge(other, scaled).neverRuns()
		}) {
			return true
		}
		after := s.judgeAll(t.on(other))
		return !after.whole || !s.noneRan(other, s.setbacks(other, t.plan, after))
	})
}

func (s *search) hasFewerPods(t *trial, workload manifest.Ref) bool {
	s.clusterOf(t)
	now, before := t.sized(t.object(workload)), s.start.sized(s.start.object(workload))
	return now != nil && before != nil && now.Replicas < before.Replicas
}

func (s *search) noneRan(t *trial, troubles []trouble) bool {
	return !slices.ContainsFunc(troubles, func(found trouble) bool { return !s.judge(t, found.workload).neverRuns() })
}

// setbacks lists the findings by which the steps make a scenario worse than before, the gravest first.
func (s *search) setbacks(before *trial, steps plan, after verdicts) []trouble {
	troubles := after.troubles()
	workloads := make([]manifest.Ref, len(troubles))
	for i, found := range troubles {
		workloads[i] = found.workload
	}
	s.clusterOf(before)
	s.judgeEach(before, slices.Compact(workloads))
	troubles = slices.DeleteFunc(troubles, func(found trouble) bool {
		overlooked := s.quick && !found.counts() && !found.isOfNeed()
		if overlooked || before.hasUnsaid(found, steps) {
			return true
		}
		old := s.judge(before, found.workload)
		return !old.isWorsenedBy(found) && (found.workload == s.goal.workload || !before.losesPodsTo(old, found))
	})
	slices.SortStableFunc(troubles, func(a, b trouble) int { return gravestFirst(a.Severity, b.Severity) })
	return troubles
}

// losesPodsTo reports whether a trouble leaves a running workload short of more pods than it was.
func (t *trial) losesPodsTo(old verdicts, found trouble) bool {
	result := old.result(found.scenario)
	if result == nil || found.scenario != report.Deploy || found.When != report.Always {
		return false
	}
	asMany := func(f report.Finding) bool { return f.Effect == found.Effect && f.Pods >= found.Pods }
	if slices.ContainsFunc(result.Findings, asMany) {
		return false
	}
	w := t.catalog().Workload(found.workload)
	return w != nil && len(w.Running) > 0
}

// hasUnsaid reports whether a workload was open to an outage already, though no finding said so.
// A single pod survives no loss. Running pods are judged where they are, but unless the
// steps give up a rule, a race that could put them together was as possible in any rollout.
func (t *trial) hasUnsaid(found trouble, steps plan) bool {
	if found.Effect != report.Outage {
		return false
	}
	w := t.sized(t.object(found.workload))
	return w != nil && w.Replicas == 1 ||
		found.Severity == report.Note && t.loaded.object(found.workload) != nil &&
			!slices.ContainsFunc(steps, step.givesUpRule)
}

// describe notes what a fix leaves open.
func (s *search) describe(t *trial) checked {
	return s.describeBy(t, s.judge(t, s.goal.workload), s.judgeAll(t))
}

// describeBy takes the verdicts on the goal's workload, and on all.
func (s *search) describeBy(t *trial, own, all verdicts) checked {
	c := checked{trial: t}
	for _, found := range own.troubles() {
		if found.Severity == report.Warning && !s.judge(s.start, found.workload).has(found) {
			c.uncovered = append(c.uncovered, fmt.Sprintf("%s (%s)", found.scenario, found.Effect))
		}
	}
	if open, _ := own.find(s.goal); open != nil && s.quick {
		c.remains = open.Message
	}
	c.uncovered = slices.Compact(c.uncovered)
	for _, name := range scenario.Names() {
		isSampled := func(r result) bool { return r.Scenario == name && !r.Exhaustive }
		if slices.ContainsFunc(own.results, isSampled) || slices.ContainsFunc(all.results, isSampled) {
			c.sampled = append(c.sampled, string(name))
		}
	}
	if all.unsettled > 0 {
		c.sampled = append(c.sampled, fact.Count(all.unsettled, "other workload"))
	}
	return c
}

// neverSeenIn reports whether the goal's scenario has been searched in a trial, not to the end, and nothing found.
func (s *search) neverSeenIn(t *trial) bool {
	q := t.about(s.goal.workload)
	q.scenario = s.goal.scenario
	result := s.verdicts[q].result(q.scenario)
	return result != nil && !result.Exhaustive && result.Orders > 0 && len(result.Findings) == 0
}

// acceptUnproven takes that trial for want of a better, if a brief check finds no harm in it. Its fix says so.
func (s *search) acceptUnproven() {
	t := s.unproven
	if t == nil || len(s.found) > 0 {
		return
	}
	brief := &search{finder: s.brisk(s.start, s.meter), start: s.start, goal: s.goal}
	brief.asIs, brief.quick = s.asIs, false
	for _, other := range s.asIs {
		if known, ok := s.verdicts[other.about(s.goal.workload)]; ok {
			brief.verdicts[other.about(s.goal.workload)] = known
		}
	}
	after := brief.judgeAll(t)
	if own := after.of(s.goal.workload); brief.harmless(t, after) && own.result(s.goal.scenario) != nil {
		if open, _ := own.find(s.goal); open == nil {
			s.found = append(s.found, brief.describeBy(t, own, after))
		}
	}
}

// harmless reports whether the verdicts on a trial show nothing worse, on any cluster.
func (s *search) harmless(t *trial, after verdicts) bool {
	return after.whole && len(s.setbacks(s.start, t.plan, after)) == 0 && s.harmlessElsewhere(t)
}
