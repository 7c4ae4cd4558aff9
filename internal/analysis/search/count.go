package search

import (
	"github.com/berth/berth/internal/analysis/effect"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/kube/control"
)

// A search that only counts pods visits at most this many states. It changes a finding's words, never its verdict.
const countAllowance = 1_000

// enoughPods is true of a state in which a tally's effect has the pods that the tally wants.
const enoughPods effects = 1 << 31

// tally notes how many pods have an effect, in the histories in which any has.
type tally struct {
	effect *effect.Effect
	// wanted is the number that ends the search. With none, every history is followed.
	wanted       int
	fewest, most int
}

// note takes the end of a history. A nil tally counts nothing.
func (t *tally) note(v control.Verdict, found effects) effects {
	if t == nil || found&t.effect.Bit() == 0 {
		return 0
	}
	pods := t.effect.AtRest(v)
	if t.fewest == 0 || pods < t.fewest {
		t.fewest = pods
	}
	if t.most = max(t.most, pods); t.wanted > 0 && pods >= t.wanted {
		return enoughPods
	}
	return 0
}

// count plays again with some facts, and reports whether it got through.
func (p *play) count(facts *fact.Set, t *tally) (whole bool) {
	brief := *p
	brief.allowance = min(p.allowance, countAllowance)
	s := brief.newSearch(brief.simulation(facts, false), goal{can: enoughPods})
	s.tally = t
	return p.ctx.Err() == nil && s.run(false)
}

// Range finds the fewest and the most pods that have the effect, in the histories that have it.
// It reports false where only the number of the outcome's own history is known.
func (o *Outcome) Range() (fewest, most int, counted bool) {
	switch {
	case o.Verdict.Desired == 1:
		// That a single replica has a second pod in some histories does not make it worse off.
		return 1, 1, true
	case o.count == nil:
		return 0, 0, false
	}
	fewest, most = o.count()
	return fewest, most, true
}

// offerCount lets an outcome say between which numbers its pods vary, and makes its causes account
// for all of them: with fewer facts, some history must still have as many. again is the play of its retries.
func (p *play) offerCount(outcome *Outcome, again *play) {
	e := effect.Named(outcome.Effect)
	if e.AtRest == nil || outcome.Verdict.Desired <= 1 {
		return
	}
	pods := e.AtRest(outcome.Verdict)
	outcome.count = func() (fewest, most int) {
		t := tally{effect: e, fewest: pods, most: pods}
		p.count(nil, &t)
		return t.fewest, t.most
	}
	if recurs := outcome.Recurs; pods > 1 {
		outcome.RecursAtAll = recurs
		outcome.Recurs = func(facts *fact.Set) bool {
			t := tally{effect: e, wanted: pods}
			return recurs(facts) && (!again.count(facts, &t) || t.most >= pods)
		}
	}
}
