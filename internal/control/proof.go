package control

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/schedule"
)

// The methods in this file argue by counting, about a world that has not been
// started. Effects are judged when nothing moves any more, so they need no
// history: only how many other pods can be on nodes at that point.

// Trial is the conditions under which a proof must hold, beside the scene's status.
type Trial struct {
	Load *schedule.Load
	// Lost is how many nodes, unknown as yet, may be out.
	Lost int
	// Again is true once pods are placed a second time.
	Again bool
}

// SureOfAdmission reports whether no pod or claim of the actor is refused for good.
// If its pods are sure to run, a quota that holds back only their surge delays a rollout and no more.
func (w *World) SureOfAdmission(a *Actor, runs bool) bool {
	atRest := func(other *Actor) int {
		if other == a && runs && a.Manager == Deployment {
			return min(a.placedBeside()+1, a.party.Peak)
		}
		return other.party.Peak
	}
	return !slices.ContainsFunc(a.moulds, func(m *mould) bool { return !m.holding && m.refusal != "" }) &&
		!slices.ContainsFunc(a.party.Plans, func(plan schedule.Plan) bool { return w.Denial(plan) != nil }) &&
		len(w.claimProblems) == 0 && w.quotasHoldFor(atRest)
}

// rivals returns the other pods that can be on nodes while one of the actor's waits.
func (w *World) rivals(a *Actor) []schedule.Party {
	var rivals []schedule.Party
	for _, other := range w.Actors {
		party := other.party
		if other == a {
			party.Peak, party.PerNode = a.placedBeside(), max(party.PerNode-1, 0)
		}
		if party.Peak > 0 && (other.Manager != DaemonSet || party.PerNode > 0) {
			rivals = append(rivals, party)
		}
	}
	return rivals
}

// placedBeside is the most pods that the actor has on nodes, at rest, while
// another waits. A rolling update keeps max(new and ready, replicas - maxUnavailable).
func (a *Actor) placedBeside() int {
	if d, ok := a.controller.(*deployment); ok && len(d.sets) > 1 && slices.ContainsFunc(d.paces, func(p pace) bool { return p.unavailable == 0 }) ||
		a.Manager == DaemonSet {
		return a.Most()
	}
	return a.Most() - 1
}

// SureToRun reports whether no pod of the actor is ever left pending.
func (w *World) SureToRun(a *Actor, trial Trial) bool {
	if a.Manager == DaemonSet {
		return w.DoubtfulNodes(a, trial).Empty()
	}
	if slices.ContainsFunc(a.present, func(p presence) bool {
		return p.source.Node() != cluster.NoNode && !p.source.Ready() && len(p.claims) > 0
	}) {
		return false
	}
	doubt := schedule.Doubt{Rivals: w.rivals(a), Load: trial.Load, Lost: trial.Lost, Again: trial.Again || a.Updates() || w.preempting}
	if trial.Lost <= 1 && !w.preempting && a.whole() {
		doubt.Returning = a.party
	}
	var argued []schedule.Plan
	for _, doubt.Plan = range a.party.Plans {
		if w.moulds[doubt.Plan.Template.Index].holding && len(w.View.Unscheduled()) == 0 || slices.ContainsFunc(argued, doubt.Plan.Alike) {
			continue
		}
		if !w.Scene.SureToRun(doubt) {
			return false
		}
		argued = append(argued, doubt.Plan)
	}
	return true
}

// whole reports whether the actor is a StatefulSet that has all its pods, ready, and keeps their number.
// By itself it then takes away one at a time.
func (a *Actor) whole() bool {
	set, ok := a.controller.(*statefulSet)
	return ok && len(set.bySlot) == len(a.Running) &&
		!slices.ContainsFunc(a.releases, func(r *Release) bool { return int(r.Replicas) != len(a.Running) }) &&
		!slices.ContainsFunc(a.Running, func(pod *cluster.Pod) bool { return !pod.Ready() || pod.Terminating() || set.slotOf(pod) < 0 })
}

// DoubtfulNodes returns a new set of the nodes on which a DaemonSet's pod might be left pending.
func (w *World) DoubtfulNodes(a *Actor, trial Trial) cluster.NodeSet {
	d := a.controller.(*daemonSet)
	doubtful := w.View.NoNodes()
	for _, m := range d.moulds {
		if m.revision.Number >= 0 {
			doubt := schedule.Doubt{Plan: w.plan(m, nil, "", cluster.NoNode), Rivals: w.rivals(a), Load: trial.Load}
			doubtful.Join(d.nodes(m).Drop(w.SureToRunOn(doubt)))
		}
	}
	return doubtful
}

// SureOfRoom reports whether the focus never lacks room, and so preempts no pod that is unrelated to it.
func (w *World) SureOfRoom(trial Trial) bool {
	if w.Focus.Manager == DaemonSet {
		return w.SureToRun(w.Focus, trial)
	}
	doubt := schedule.Doubt{Rivals: w.rivals(w.Focus), Load: trial.Load, Lost: trial.Lost, Again: true}
	return !slices.ContainsFunc(w.Focus.party.Plans, func(plan schedule.Plan) bool {
		doubt.Plan = plan
		return !w.Scene.SureOfRoom(doubt)
	})
}

// Stranded reports whether, from any placement of the focus's pods, the loss of
// some domain of a topology leaves one of them pending.
func (w *World) Stranded(topology *cluster.Topology) bool {
	a := w.Focus
	latest := a.Latest()
	// Pods of an older template may stay, or not serve and hold back the rest.
	uneven := a.Manager == StatefulSet && a.Replaces() && (paceOf(latest, 0).partition > 0 || paceOf(latest, 0).onDelete) ||
		slices.ContainsFunc(a.Running, func(pod *cluster.Pod) bool { return !pod.Ready() })
	if latest.Replicas == 0 || !a.Moves() || a.Manager == Custom || uneven || w.script.Grows {
		return false
	}
	// The first plan of a StatefulSet's revision is its first pod, which no other holds back.
	i := slices.IndexFunc(a.party.Plans, func(plan schedule.Plan) bool { return w.moulds[plan.Template.Index].revision == latest.Revision })
	plan := a.party.Plans[i]
	return plan.Template.Eligible().Within(topology.Labelled) &&
		(w.Confined(plan, topology) || len(a.moulds) <= len(a.Revisions) && plan.Template.Capped(int(latest.Replicas), topology))
}

// Evictions says what the budgets do to a drain of the focus's pods.
type Evictions uint8

// The answers.
const (
	// InDoubt takes a search to settle.
	InDoubt Evictions = iota
	// Free are never refused.
	Free
	// FreeIfReplaced go through as long as every evicted pod is replaced.
	FreeIfReplaced
	// Refused are all refused.
	Refused
)

// Evictions judges the focus's budgets by their numbers alone.
func (w *World) Evictions() Evictions {
	a := w.Focus
	over := slices.DeleteFunc(slices.Clone(w.budgets), func(b *budget) bool { return !b.coversAny(a) })
	uneven := func(b *budget) bool {
		return slices.ContainsFunc(w.Actors, func(other *Actor) bool {
			return b.coversAny(other) && (slices.ContainsFunc(other.moulds, func(m *mould) bool { return !b.covers[m.Index] }) ||
				slices.ContainsFunc(other.Running, func(pod *cluster.Pod) bool { return !pod.Ready() }) || other.Updates() && other != a)
		})
	}
	switch {
	case a.undisruptable:
		return Refused
	case w.undisruptableNodes.Exists() || len(over) > 1:
		return InDoubt
	case len(over) == 0 || !over[0].limits:
		return Free
	case uneven(over[0]):
		return InDoubt
	case over[0].allowed(w.censusAtFull(over[0])) == 0:
		if len(w.Actors) > 1 {
			return InDoubt
		}
		return Refused
	case slices.ContainsFunc(w.Actors, func(other *Actor) bool { return over[0].coversAny(other) && (other.Manager == Bare || other.Dormant) }):
		return InDoubt
	}
	return FreeIfReplaced
}
