package repair

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/berth/berth/report"
)

const (
	mostSteps = 4
	// mostCandidates is how many are tried for one finding, and mostAlternatives how many of them after its first fix.
	mostCandidates   = 40
	mostAlternatives = 10
)

// search looks for the fixes of one finding, the cheapest plan first. It can be resumed.
type search struct {
	*finder
	start *trial
	goal  trouble
	// admits, if set, limits the plans that are tried.
	admits func(plan) bool

	begun, interrupted bool
	queue              []candidate
	triesLeft          int
	found              []checked
}

// candidate is a remedy for a trouble that a trial still has.
type candidate struct {
	remedy
	on      *trial
	against trouble
}

func (c candidate) total() cost { return c.on.plan.cost() + c.cost }

func (s *search) run(wanted int) {
	if !s.begun && !s.stopped() {
		s.begun, s.triesLeft = true, mostCandidates
		s.consider(s.start, s.goal)
	}
	for len(s.queue) > 0 && s.triesLeft > 0 && len(s.found) < wanted && !s.stopped() {
		next := s.queue[0]
		s.queue = s.queue[1:]
		s.try(next)
	}
	s.interrupted = s.stopped() && (!s.begun || len(s.queue) > 0 || s.ctx.Err() != nil)
}

// consider queues the remedies for a trouble.
func (s *search) consider(t *trial, against trouble) {
	if len(t.plan) == mostSteps {
		return
	}
	s.groundOf(t)
	for _, r := range s.situation(t, against).remedies() {
		s.queue = append(s.queue, candidate{r, t, against})
	}
	slices.SortStableFunc(s.queue, func(a, b candidate) int { return cmp.Compare(a.total(), b.total()) })
}

func (s *search) try(c candidate) {
	t := c.at(0)
	if t == nil || c.on.plan.changes(t.plan[len(t.plan)-1].subject) || s.needless(t.plan) || s.admits != nil && !s.admits(t.plan) {
		return
	}
	s.triesLeft--
	if t = s.weakestThatHelps(c, t); t == nil {
		return
	}
	switch open, ok := s.openTrouble(t); {
	case !ok:
	case open == nil:
		s.found = append(s.found, s.describe(t))
		s.triesLeft = min(s.triesLeft, mostAlternatives)
	case !sameConflict(*open, c.against):
		s.consider(t, *open)
	}
}

// needless reports whether a fix that is known makes a plan not worth telling.
func (s *search) needless(p plan) bool {
	return slices.ContainsFunc(s.found, func(known checked) bool {
		inHand := known.plan.onlyManifests()
		return p.changes(known.plan[0].subject) || inHand && len(p) > len(known.plan) ||
			inHand && p.reaches(costLastResort) && !known.plan.reaches(costReplicas)
	})
}

// at takes the candidate's step at one strength.
func (c candidate) at(strength int) *trial {
	next := c.step(strength)
	if next.cost = c.cost; next.object != nil && len(next.patch) == 0 {
		return nil
	}
	return c.on.after(next)
}

// weakestThatHelps settles how far a remedy goes, given its weakest trial.
func (s *search) weakestThatHelps(c candidate, weakest *trial) *trial {
	if c.strengths == 1 {
		return weakest
	}
	cures := func(t *trial) bool {
		open, ok := s.remains(t, c.against)
		return ok && open == nil
	}
	// An addition is told in words alone, so it had better leave nothing to edit.
	settles := func(t *trial) bool {
		open, ok := s.ownTrouble(t)
		return ok && open == nil
	}
	// Of two conflicts, one remedy may only take the finding on to the second.
	moves := func(t *trial) bool {
		open, ok := s.remains(t, c.against)
		return ok && (open == nil || !sameCauses(*open, c.against))
	}
	aims := []func(*trial) bool{cures, moves}
	if !weakest.plan.onlyPatches() {
		aims = []func(*trial) bool{settles, cures}
	}
	for _, aim := range aims {
		meets := func(strength int) bool {
			t := c.at(strength)
			return t != nil && !s.stopped() && aim(t)
		}
		if aim(weakest) {
			return weakest
		}
		if strongest := c.strengths - 1; meets(strongest) {
			return c.at(1 + sort.Search(strongest-1, func(i int) bool { return meets(1 + i) }))
		}
	}
	return nil
}

func sameCauses(a, b trouble) bool {
	return a.workload == b.workload && a.scenario == b.scenario && a.Effect == b.Effect &&
		slices.EqualFunc(a.Causes, b.Causes, func(a, b report.Cause) bool { return a.Object == b.Object && a.Field == b.Field })
}

func sameConflict(a, b trouble) bool { return sameCauses(a, b) && a.When == b.When }

// remains returns a trouble as a trial has it, or nil where it is gone. ok is false if that is not proven.
func (s *search) remains(t *trial, old trouble) (open *trouble, ok bool) {
	v := s.replay(t, old.workload, old.scenario)
	result := v.result(old.scenario)
	if result == nil {
		// The deploy has come to fail.
		if troubles := v.troubles(); len(troubles) > 0 {
			return &troubles[0], true
		}
		return nil, false
	}
	for i, f := range result.Findings {
		// An error that has become a note of another identity only waits for an autoscaler.
		if f.Effect == old.Effect && (f.ID == old.ID || f.Severity != report.Note || old.Severity != report.Error) {
			return &trouble{old.workload, old.scenario, &result.Findings[i]}, true
		}
	}
	return nil, result.Exhaustive
}

// explained gives a trouble its causes.
func (s *search) explained(t *trial, bare trouble) (open *trouble, ok bool) {
	open, _ = s.remains(t, bare)
	return open, open != nil
}

// ownTrouble returns the goal if it remains, or else a finding that the trial
// brings its workload: an error or, in the fix of a lesser finding, a warning.
func (s *search) ownTrouble(t *trial) (open *trouble, ok bool) {
	if open, ok = s.remains(t, s.goal); open != nil || !ok {
		return open, ok
	}
	intolerable := report.Warning
	if s.goal.Severity == report.Error {
		intolerable = report.Error
	}
	after := s.judge(t, s.goal.workload)
	for _, found := range after.troubles() {
		if found.Severity.AtLeast(intolerable) && !s.judge(s.start, found.workload).has(found) {
			return s.explained(t, found)
		}
	}
	return nil, after.whole
}

// openTrouble returns what keeps a trial from being a fix. ok is false where no further step should mend it.
func (s *search) openTrouble(t *trial) (open *trouble, ok bool) {
	if open, ok = s.ownTrouble(t); open != nil || !ok {
		return open, ok
	}
	errors, whole := s.newErrors(s.start, t)
	for _, found := range errors {
		// One workload is not mended at the expense of another that runs.
		if !s.judge(s.start, found.workload).neverRuns() {
			return nil, false
		}
	}
	if len(errors) > 0 {
		return s.explained(t, errors[0])
	}
	return nil, whole && s.harmlessElsewhere(t)
}

func (s *search) newErrors(before, after *trial) (errors []trouble, whole bool) {
	v := s.judgeAll(after)
	for _, found := range v.troubles() {
		if found.Severity == report.Error && !s.judge(before, found.workload).has(found) {
			errors = append(errors, found)
		}
	}
	return errors, v.whole
}

// harmlessElsewhere reports whether edits to the manifests bring no error to what runs on the other clusters.
func (s *search) harmlessElsewhere(t *trial) bool {
	for _, other := range s.asIs {
		if other.site == t.site || !t.plan.onlyManifests() {
			continue
		}
		errors, whole := s.newErrors(other, t.on(other))
		if !whole || slices.ContainsFunc(errors, func(found trouble) bool { return !s.judge(other, found.workload).neverRuns() }) {
			return false
		}
	}
	return true
}

// describe notes the warnings that a fix brings or uncovers.
func (s *search) describe(t *trial) checked {
	c := checked{trial: t}
	for _, found := range slices.Concat(s.judge(t, s.goal.workload).troubles(), s.judgeAll(t).troubles()) {
		if found.Severity != report.Warning || s.judge(s.start, found.workload).has(found) {
			continue
		}
		warning := fmt.Sprintf("%s (%s)", found.scenario, found.Effect)
		if found.workload != s.goal.workload {
			warning += " of " + nameOf(found.workload)
		}
		if !slices.Contains(c.warnings, warning) {
			c.warnings = append(c.warnings, warning)
		}
	}
	c.uncovered = len(c.warnings) > 0 && s.judge(s.start, s.goal.workload).neverRuns()
	return c
}
