package repair

import (
	"cmp"
	"slices"
	"sort"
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

	// ended is true once nothing is left to try.
	begun, ended bool
	queue        []candidate
	triesLeft    int
	found        []checked
	// unproven is the first trial in which a search that was cut off met no history with the goal.
	unproven *trial
}

// candidate is a remedy for a trouble that a trial still has.
type candidate struct {
	remedy
	on      *trial
	against trouble
}

func (c candidate) total() cost { return c.on.plan.cost() + c.cost }

// run begins no further trial once it has spent the steps of its turn.
func (s *search) run(wanted, turn int) {
	end := s.meter.Spent() + turn
	goesOn := func() bool { return len(s.found) < wanted && s.meter.Spent() < end && !s.stopped() }
	if !s.begun && goesOn() {
		s.begun, s.triesLeft = true, mostCandidates
		s.consider(s.start, s.goal)
	}
	for len(s.queue) > 0 && s.triesLeft > 0 && goesOn() {
		next := s.queue[0]
		s.queue = s.queue[1:]
		known := len(s.found)
		// A trial that was broken off has not failed.
		if s.try(next); s.meter.Left() == 0 && len(s.found) == known {
			s.queue, s.triesLeft = slices.Insert(s.queue, 0, next), s.triesLeft+1
		}
	}
	s.ended = s.begun && s.ctx.Err() == nil && (len(s.queue) == 0 || s.triesLeft == 0)
}

// consider queues the remedies for a trouble.
func (s *search) consider(t *trial, against trouble) {
	s.queue = append(s.queue, s.candidates(t, against)...)
	slices.SortStableFunc(s.queue, cheapestFirst)
}

// candidates lists the remedies for a trouble, the cheapest first.
func (s *search) candidates(t *trial, against trouble) (candidates []candidate) {
	s.clusterOf(t)
	for _, r := range s.situation(t, against).remedies() {
		candidates = append(candidates, candidate{r, t, against})
	}
	slices.SortStableFunc(candidates, cheapestFirst)
	return candidates
}

func cheapestFirst(a, b candidate) int { return cmp.Compare(a.total(), b.total()) }

func (s *search) try(c candidate) {
	t := c.at(0)
	if t == nil || c.on.plan.changes(t.plan[len(t.plan)-1].subject) || s.needless(t.plan) ||
		s.admits != nil && !s.admits(t.plan) {
		return
	}
	s.triesLeft--
	if t = s.weakestThatHelps(c, t); t == nil {
		return
	}
	open, ok := s.openTrouble(t)
	if open != nil && !ok && c.strengths > 1 && !s.stopped() {
		// A request that only just fits may leave a neighbour no room, where a lower one would not.
		if stronger := c.weakestThat(s.passes); stronger != nil {
			t, open, ok = stronger, nil, true
		}
	}
	switch {
	case !ok:
		if s.unproven == nil && open == nil && s.neverSeenIn(t) {
			s.unproven = t
		}
	case open == nil:
		s.found = append(s.found, s.describe(t))
		s.triesLeft = min(s.triesLeft, mostAlternatives)
	case len(t.plan) < mostSteps:
		if open, ok = s.explained(t, *open); ok && open != nil && !sameConflict(*open, c.against) {
			s.consider(t, *open)
		}
	}
}

// needless reports whether a fix that is known makes a plan not worth telling.
func (s *search) needless(p plan) bool {
	return slices.ContainsFunc(s.found, func(known checked) bool {
		inHand := known.plan.onlyManifests()
		return p.changes(known.plan[0].subject) || inHand && len(p) > len(known.plan) ||
			inHand && p.reaches(costLastResort) && !known.plan.reaches(costReplicas) ||
			inHand && p.onlyPatches() && p.reaches(costReplicas) && !known.plan.reaches(costPlace)
	})
}

// at takes the candidate's step at one strength.
func (c candidate) at(strength int) *trial {
	next := c.step(strength)
	if next.cost = c.cost; next.object != nil && next.creates == nil && len(next.patch) == 0 {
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
		open, ok := s.explained(t, c.against)
		return ok && (open == nil || !sameCauses(*open, c.against))
	}
	aims := []func(*trial) bool{cures, moves}
	if !weakest.plan.onlyPatches() {
		aims = []func(*trial) bool{settles, cures}
	}
	for _, aim := range aims {
		if t := c.weakestThat(aim); t != nil {
			return t
		}
	}
	return nil
}

// weakestThat returns nil if not even the strongest form meets the aim.
func (c candidate) weakestThat(aim func(*trial) bool) *trial {
	meets := func(strength int) bool {
		t := c.at(strength)
		return t != nil && aim(t)
	}
	switch strongest := c.strengths - 1; {
	case meets(0):
		return c.at(0)
	case meets(strongest):
		return c.at(1 + sort.Search(strongest-1, func(i int) bool { return meets(1 + i) }))
	}
	return nil
}
