// Package prove settles questions by counting, with no history played. Effects are
// judged when nothing moves any more, so all that matters is how many other pods
// can be on nodes then.
//
// A proof names what it understands: the bounds of filters, and the states of
// controllers that an outline calls regular. On anything else it abstains, and
// a search decides. So false never proves the opposite. Each proof is put to a
// simulation that has not been started.
package prove

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/kube/schedule"
)

// Trial is the conditions under which a proof must hold, beside the state's status.
type Trial struct {
	Load *Load
	// Lost is how many nodes, unknown as yet, may be out.
	Lost int
	// Again is true once pods are placed a second time.
	Again bool
	// Exposed is true if the load may preempt a pod of the actor.
	Exposed bool
	// Abandons is true if a drain may be given up, so that pods stay on its nodes while others are replaced.
	Abandons bool
	// Settled is true if all the state's pods run, and leave their nodes only if those are out or the load says so.
	Settled bool
}

// SureOfAdmission reports whether no pod or claim of the actor is refused for good.
// If its pods are sure to run, a quota that holds back only their surge delays a rollout and no more.
func SureOfAdmission(sim *control.Simulation, a *control.Actor, runs bool) bool {
	own := a.PodSet().Peak
	if runs && a.Manager == control.Deployment {
		own = min(placedBeside(a, sim.Outline(a))+1, own)
	}
	return sim.Admits(a, func(other *control.Actor) int {
		if other == a {
			return own
		}
		return other.PodSet().Peak
	})
}

// SureToRun reports whether no pod of the actor is ever left pending.
func SureToRun(sim *control.Simulation, a *control.Actor, trial Trial) bool {
	if a.Manager.PerNode() {
		return UnprovedNodes(sim, a, trial).Empty()
	}
	outline := sim.Outline(a)
	if !outline.Regular {
		return false
	}
	q := newQuery(sim, a, outline, trial)
	preempted := sim.Preempting() || trial.Exposed
	q.Again = q.Again || a.Updates() || preempted
	if outline.Whole && trial.Lost <= 1 && !preempted {
		q.returning = a.PodSet()
	}
	needsNode := func(schedule.Plan) bool { return true }
	if trial.Settled {
		q.residents, q.actor = residentsOf(sim, trial.Load), a
		needsNode = q.residents[slices.Index(sim.Actors, a)].needsNode
	}
	var argued []schedule.Plan
	for _, plan := range outline.Plans {
		if !needsNode(plan) || slices.ContainsFunc(argued, plan.Alike) {
			continue
		}
		if !q.about(plan) || !q.sureToRun() {
			return false
		}
		argued = append(argued, plan)
	}
	return true
}

// UnprovedNodes returns a new set of the nodes on which a DaemonSet's pod might be left pending.
func UnprovedNodes(sim *control.Simulation, a *control.Actor, trial Trial) cluster.NodeSet {
	outline := sim.Outline(a)
	q, unproved := newQuery(sim, a, outline, trial), sim.View.NoNodes()
	for _, plan := range outline.Plans {
		nodes := sim.DaemonNodes(a, plan)
		if outline.Regular && q.about(plan) {
			nodes.Drop(q.sureNodes())
		}
		unproved.Join(nodes)
	}
	return unproved
}

func newQuery(sim *control.Simulation, a *control.Actor, outline control.Outline, trial Trial) *query {
	q := &query{Room: Room{sim.State}, Trial: trial}
	for _, other := range sim.Actors {
		podSet := other.PodSet()
		q.everyone = append(q.everyone, podSet)
		if other == a {
			podSet.Peak, podSet.PerNode = placedBeside(a, outline), max(podSet.PerNode-1, 0)
		}
		if podSet.Peak > 0 && (!other.Manager.PerNode() || podSet.PerNode > 0) {
			q.rivals = append(q.rivals, podSet)
		}
	}
	return q
}

// placedBeside is the most pods that the actor has on nodes, at rest, while another waits. A rolling update keeps
// max(new and ready, replicas - maxUnavailable). With pods that are not ready, only its surge limits it.
func placedBeside(a *control.Actor, outline control.Outline) int {
	switch {
	case a.Manager.PerNode():
		return a.Most()
	case !outline.Healthy:
		return a.PodSet().Peak - 1
	case outline.SurgesFirst:
		return a.Most()
	}
	return a.Most() - 1
}
