package search

import (
	"slices"
	"sync"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/report"
)

// A retry with fewer facts gets at most this share of the allowance.
const retryShare = 4

// retryAllowance is less where many workloads are judged, as each may have several findings to explain.
func (p *play) retryAllowance() int {
	return min(p.allowance/retryShare, max(p.MaxStates/max(p.subjects, 1), p.MaxStates/firstShare/retryShare))
}

// offerRetry lets an outcome be played again with fewer facts. A list of a crowd's requests
// would tell no one anything, so they stay as they are, and are part of the nodes' lack of room.
func (p *play) offerRetry(outcome *Outcome, bit effects) {
	again := *p
	if outcome.Fixed && outcome.Target != "" && p.listsTargets() {
		question := p.Question
		question.Targets = []string{outcome.Target}
		again = *p.on(p.targetsOf(question)[0])
	}
	again.allowance, again.everyone = p.retryAllowance(), true
	always, steps := outcome.When == report.Always, outcome.Steps
	crowd := p.inCrowd()
	outcome.Facts = again.facts
	standing := func() []fact.Fact { return nil }
	if crowd {
		core := again
		core.participants, again.allowance = p.core, p.MaxStates/firstShare
		outcome.Facts = core.facts
		standing = sync.OnceValue(func() []fact.Fact {
			own := fact.Only(core.facts())
			return slices.DeleteFunc(again.facts(), own.Holds)
		})
	}
	outcome.Recurs = func(facts *fact.Set) bool {
		if p.ctx.Err() != nil {
			return false
		}
		sim := again.simulation(facts.With(standing()), false)
		possible, certain := again.possible(sim, bit)
		if possible == 0 {
			return false
		}
		g := goal{can: bit}
		if always {
			g.avoid, g.refute = bit&^certain, true
		}
		s := again.newSearch(sim, g)
		if crowd {
			s.follow(steps, cluster.NodeSet{})
		}
		if !crowd || always {
			s.run(true)
		}
		return s.seen&bit != 0 && s.avoided&g.avoid == 0
	}
	if !crowd {
		p.offerCount(outcome, &again)
	}
}

// facts lists those that are in play.
func (p *play) facts() []fact.Fact {
	recorder := fact.Recorder()
	p.simulation(recorder, false)
	return recorder.Seen()
}
