package search

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
)

// A first search gets this share of the allowance. What it leaves open waits until every question has had one.
const firstShare = 100

// settle answers a play as far as counting and a short search can. What is left is unsettled in the answer.
func (e *Explorer) settle(p *play) Answer {
	if e.Unreduced {
		return p.withEveryone()
	}
	d := &openQuestion{question: p}
	if d.examine(p.allowance/firstShare, false); d.open() {
		return Answer{Exhaustive: true, unsettled: []*openQuestion{d}}
	}
	return d.answer()
}

// withEveryone plays all the cluster's workloads together, as the yardstick does.
func (p *play) withEveryone() Answer {
	p.takeInEveryone()
	return p.answer(p.attempt(p.allowance, true))
}

func (p *play) takeInEveryone() {
	everyone := workloadSetOf(slices.Concat(p.participants, p.deploying))
	for _, ref := range p.Catalog.Existing() {
		everyone.add(p.Catalog.Workload(ref))
	}
	p.participants, p.everyone = everyone.list, true
}

// examination is one pass over a play, in which each search may spend so much.
type examination struct {
	*openQuestion
	allowance int
	// last is true if no longer search follows, so that one which runs out takes samples.
	last bool
}

// examine answers the play with the fewest workloads that give the right answer. Where no search can
// hold all that matter, it leaves bounds on what can happen, for histories of the whole crowd to meet.
func (d *openQuestion) examine(allowance int, last bool) {
	x := examination{d, allowance, last}
	d.settled, d.parts, d.cut, d.widened = Answer{Exhaustive: true}, nil, false, false
	p := d.question.afresh()
	whole := p.takeInRelated(p.participants)
	if whole && p.played().OnlyDeploys() && !p.outageOnly && p.fixed() && !p.mayBePreempted() {
		return
	}
	d.core = p
	bounds := bounds{possible: p.wanted()}
	var sim *control.Simulation
	if whole {
		var release func()
		sim, release = p.withUnstarted()
		defer release()
		bounds.possible, bounds.certain = p.possible(sim, p.wanted())
		if d.settled.Guesses = sim.Unmodelled(); bounds.possible == 0 {
			return
		}
	}
	if whole && p.narrowDaemonSet(sim, bounds) {
		sim = p.simulation(nil, false)
	}
	if whole && x.exactly(p, bounds) {
		return
	}
	if !p.listsTargets() || p.outageOnly {
		x.leaveOpen(p, target{}, bounds, whole)
		return
	}
	d.stranded = whole && bounds.possible == pending && p.stranded(sim)
	x.targetByTarget(p, sim, bounds)
}

// bounds is what has been proved: no history has an effect outside possible, and every one has those of certain.
type bounds struct{ possible, certain effects }

// exactly reports whether a search of the participants, or of all that can matter to it, has answered.
func (x examination) exactly(p *play, b bounds) bool {
	if p.Crowded {
		return false
	}
	var outranked []*cluster.Pod
	if !p.mayBePreempted() {
		r := p.searchWithin(p.simulation(nil, false), b, x.allowance, x.last)
		if !r.disturbed {
			return x.take(p.steadied(r, x))
		}
		outranked = r.outranked
	}
	for wider, ok := p.withOutsiders(outranked); ok; wider, ok = wider.withOutsiders(outranked) {
		// Histories of the crowd are quicker than a search's samples, where they can tell the effect.
		crowded := wider.inCrowd() && p.playsInCrowd()
		if hopeless := crowded && wider.hopeless(); hopeless || wider.inCrowd() && !x.last {
			x.cut = x.cut || !hopeless
			return false
		}
		r := wider.attempt(x.allowance, x.last && !crowded)
		if r.search == nil || !r.disturbed {
			return (r.proven || !crowded) && x.take(wider, r)
		}
		if outranked = r.outranked; len(outranked) == 0 {
			break
		}
	}
	return false
}

// take makes a search's result part of the answer. If it ran out of its allowance, a later examination replaces it.
func (x examination) take(p *play, r *result) bool {
	x.widened = x.widened || !r.proven && p.narrowedToOne && p.core != nil
	if x.cut = x.cut || !r.proven; r.proven || x.last {
		answer := p.answer(r)
		x.settled.add(answer)
		x.settled.NeverRuns = answer.NeverRuns && !p.narrowedToOne
	} else {
		x.settled.add(Answer{Orders: r.histories, open: openSides{cutShort: true}})
	}
	return true
}

// steadied returns the play with the outsiders if they could close some node and are few enough to
// search. They leave no pod stuck, but they sway the scores, and which of the histories can happen.
// Those under the same budget decide whether it is left unmet.
func (p *play) steadied(r *result, x examination) (*play, *result) {
	doubted := r.hangsOnOutsiders()
	if !r.proven || doubted == 0 && (r.seen&r.can == 0 || !r.touchy && !p.sharesBudgetWithLost()) {
		return p, r
	}
	wider, ok := p.withOutsiders(nil)
	if ok && len(wider.participants) == len(p.participants) {
		return p, r
	}
	if ok && !wider.inCrowd() {
		more := wider.attempt(max(x.allowance, p.MaxStates/widenedShare/widenedShare), false)
		if more.proven && (more.search == nil || !more.disturbed) {
			return wider, more
		}
		x.cut = x.cut || doubted != 0 && !more.disturbed
	}
	r.doubted = doubted
	return p, r
}

// Once this many targets are open, a proof for one that holds none of the participants'
// pods would not close the question.
const mostPartsArgued = 3

// Of more targets than this, the hardest are argued first.
const manyTargets = 16

// targetByTarget bounds each target by itself, with only what that target displaces.
func (x examination) targetByTarget(p *play, sim *control.Simulation, all bounds) {
	targets, moving := p.targets, !p.fixed()
	if len(targets) == 0 && moving && p.large() {
		x.leaveOpen(p, target{}, all, sim != nil)
		return
	}
	if len(targets) == 0 {
		targets = p.nodesThatMatter()
	}
	if len(targets) > manyTargets && !p.large() {
		targets = slices.Clone(targets)
		slices.SortStableFunc(targets, func(a, b target) int { return p.danger(b) - p.danger(a) })
	}
	if moving && sim != nil {
		all = p.narrowed(all, x)
		// What is certain needs only a history to show it, which on many nodes is far cheaper without the others.
		if x.certain = all.certain; x.certain != 0 && p.large() {
			x.goFirst(p, &part{bounds: all})
		}
	}
	for _, t := range targets {
		one, b := p.on(t), bounds{possible: all.possible}
		touched := moving || slices.ContainsFunc(p.participants, one.placesPods)
		if b.possible == 0 || !touched && !one.mayBePreempted() {
			continue
		}
		if !touched && len(x.parts) >= mostPartsArgued {
			x.parts = append(x.parts, &part{target: t, bounds: b})
			continue
		}
		if sim != nil && !x.stranded {
			if b.possible, _ = one.possible(sim, all.possible); b.possible == 0 {
				continue
			}
		}
		if moving {
			x.parts = append(x.parts, &part{target: t, bounds: b})
			continue
		}
		one = one.afresh()
		whole := one.takeInRelated(one.participants)
		if !whole || len(p.targets) == 1 && sim != nil || !x.exactly(one, b) {
			x.leaveOpen(one, t, b, whole)
		}
	}
}

// nodesThatMatter lists the nodes whose loss can bear on the participants:
// their own, and those from which a pod may preempt.
func (p *play) nodesThatMatter() []target {
	nodes := p.view.NoNodes()
	for _, w := range slices.Concat(p.participants, p.Related(p.Workload)) {
		if !w.Manager.PerNode() {
			nodes.Join(p.nodesOf(w))
		}
	}
	if !p.fixed() {
		nodes = p.view.Registered()
	} else if p.mayBePreempted() {
		nodes.Join(p.nodesWithThreats())
	}
	var targets []target
	for n := range nodes.All() {
		targets = append(targets, p.nodeTarget(n))
	}
	return targets
}

// nodesWithThreats returns the nodes whose loss may end in a preemption.
func (p *play) nodesWithThreats() cluster.NodeSet {
	return p.threatening.Get(p.Scenario.Name, func() cluster.NodeSet {
		return p.view.NodesWhere(func(n *cluster.Node) bool {
			return !n.Spare && len(p.movementOn(p.nodeTarget(n.ID)).tiers) > 0
		})
	})
}

// leaveOpen narrows the bounds as far as a search of the participants alone can, and
// keeps what is left as a part of the question.
func (x examination) leaveOpen(p *play, t target, b bounds, whole bool) {
	if !whole {
		x.parts = append(x.parts, &part{target: t, bounds: b})
		return
	}
	if b = p.narrowed(b, x); b.possible == 0 {
		return
	}
	open := &part{target: t, bounds: b}
	x.parts = append(x.parts, open)
	x.goFirst(p, open)
}

// A search that takes in bystanders gets at most this share of the allowance: it ends quickly or not at all.
const widenedShare = 8
