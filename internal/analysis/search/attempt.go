package search

import (
	"slices"

	"github.com/berth/berth/internal/analysis/effect"
	"github.com/berth/berth/internal/analysis/prove"
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/report"
)

// result is one attempt at a play.
type result struct {
	// search is nil if counting settled it.
	*search
	proven  bool
	guesses []string
	// doubted holds the effects that hang on outsiders who were too many to play.
	doubted effects
}

func (r *result) always(bit effects) bool { return r.seen&bit != 0 && r.avoided&bit == 0 }

// hangsOnOutsiders returns the effects whose certainty depends on the room that outsiders take or give back.
func (r *result) hangsOnOutsiders() (doubted effects) {
	sometimes := r.seen & r.avoided & r.can
	if r.forestalled {
		doubted = sometimes
	}
	if r.relieved {
		doubted |= unavailable &^ sometimes
	}
	return doubted
}

// alwaysStarves needs every history to have been seen, since no search has that as its goal.
func (r *result) alwaysStarves() bool { return r.always(starved) && !r.shortcut && !r.cut }

// A DaemonSet on more nodes than this is played only where counting leaves a doubt.
const mostDaemonNodes = 24

// wanted is the effects that the play asks about.
func (p *play) wanted() effects {
	if p.quorums != nil {
		return unavailable
	}
	if p.outageOnly {
		return outage
	}
	return effect.AtRestIn(p.Scenario)
}

func (p *play) possible(sim *control.Simulation, wanted effects) (possible, certain effects) {
	switch {
	case p.quorums != nil && p.keptApart(sim):
		return 0, 0
	case p.quorums != nil:
		return unavailable, 0
	case !p.outageOnly:
		return p.bounds(sim, wanted)
	case p.separated(sim):
		return 0, 0
	}
	return outage, 0
}

// attempt counts, and then searches for what is left in doubt.
func (p *play) attempt(allowance int, samples bool) *result {
	sim := p.simulation(nil, false)
	possible, certain := p.possible(sim, p.wanted())
	if possible == 0 {
		return &result{proven: true, guesses: sim.Unmodelled()}
	}
	return p.searchWithin(sim, bounds{possible, certain}, allowance, samples)
}

// searchWithin looks for the histories that some bounds leave in doubt. It starts the simulation.
func (p *play) searchWithin(sim *control.Simulation, b bounds, allowance int, samples bool) *result {
	g := goal{can: b.possible, avoid: b.possible &^ b.certain, survey: true}
	if p.Scenario.OnlyDeploys() && b.possible == pending|rejected {
		g.avoid |= incomplete
	}
	limited := *p
	limited.allowance = allowance
	if r := limited.restartForEver(b); r != nil {
		return r
	}
	s := limited.newSearch(sim, g)
	return &result{search: s, proven: s.run(samples), guesses: sim.Unmodelled()}
}

// restartForEver returns nil unless it proves that a restart has no effect. It forgets
// which pods have had their turn, which leaves far fewer states and loses no history.
func (p *play) restartForEver(b bounds) *result {
	// Such a restart comes to rest only where a pod is stuck, so it says nothing of any other effect.
	understood := b.possible&^(pending|rejected) == 0
	if p.Unreduced || p.Scenario != scenario.Restart || !understood || b.certain != 0 {
		return nil
	}
	endless := *p
	endless.endless = true
	s := endless.newSearch(endless.simulation(nil, false), goal{can: b.possible, survey: true})
	if finished := s.run(false) && !s.disturbed; !finished || s.seen&b.possible != 0 {
		return nil
	}
	return &result{search: s, proven: true, guesses: s.sim.Unmodelled()}
}

// narrowDaemonSet keeps a large DaemonSet to the nodes on which counting leaves a doubt, and reports whether it did.
func (p *play) narrowDaemonSet(sim *control.Simulation, b bounds) bool {
	if !p.Workload.Manager.PerNode() || p.Workload.Most() <= mostDaemonNodes || b.possible != pending {
		return false
	}
	p.daemonNodes = prove.UnprovedNodes(sim, sim.Subject, prove.Trial{Load: p.loadOn(target{})})
	return true
}

// answer turns a result into outcomes.
func (p *play) answer(r *result) Answer {
	answer := Answer{Exhaustive: r.proven, Guesses: r.guesses, Participants: p.participants}
	if r.search == nil {
		return answer
	}
	answer.Orders, answer.NeverRuns = r.histories, !r.started && r.histories > 0
	scored := p.underScoring(r)
	if scored != nil && !scored.proven && !p.ungraded {
		answer.Exhaustive, answer.open = false, openSides{ungraded: true}
	}
	if !r.proven {
		answer.open = openSides{unseen: r.can &^ r.seen, unavoided: r.seen & r.avoid &^ r.avoided}
	}
	if r.doubted != 0 {
		answer.Exhaustive = false
		answer.open = answer.open.or(openSides{unseen: r.doubted &^ r.seen, unavoided: r.doubted & r.seen})
	}
	for _, e := range reported {
		bit := e.Bit()
		if r.seen&r.can&bit == 0 {
			continue
		}
		outcome := Outcome{Effect: e.Name, When: report.Sometimes, Witness: r.witnesses[bit], Fixed: p.fixed()}
		if outcome.Likely = outcome.needsNoChoice(); r.always(bit) {
			outcome.When, outcome.Likely, outcome.Starves = report.Always, true, r.alwaysStarves()
		}
		if scored != nil {
			scored.strengthen(&outcome, bit)
		}
		if p.Scenario.Last().Unit == scenario.EachNode {
			outcome.Target = stoppedAt(outcome.Witness, e.Name)
		}
		outcome.Targets = p.targetNames(outcome.Target, r.hit[bit])
		p.offerRetry(&outcome, bit)
		answer.Outcomes = append(answer.Outcomes, outcome)
	}
	return answer
}

// targetNames lists the targets among the nodes, the witness's first.
func (p *play) targetNames(first string, nodes cluster.NodeSet) []string {
	var names []string
	for _, t := range p.targets {
		if nodes.Exists() && t.nodes.Within(nodes) {
			names = append(names, t.name)
		}
	}
	if len(p.targets) == 0 && nodes.Exists() {
		names = p.view.Names(nodes.Clone().Keep(p.view.Registered()))
	}
	if first == "" {
		return names
	}
	return append([]string{first}, slices.DeleteFunc(names, func(name string) bool { return name == first })...)
}
