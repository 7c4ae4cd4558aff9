package control

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/schedule"
)

// Outline is what holds of an actor in every history, for a proof to argue from.
// Each truth value is false unless it is known to hold.
type Outline struct {
	// Regular is true if its pods can be missing only for want of a node, a volume or admission.
	Regular bool
	// Healthy is true if, beyond that, every pod that it has on a node is ready.
	Healthy bool
	// Converges is true if, beyond that, it ends with all its pods of the latest template.
	Converges bool
	// Whole is true if it is healthy, has a pod for each ordinal, keeps their number, and replaces one at a time.
	Whole bool

	// Plans lists the pods that may come to need a node.
	Plans []schedule.Plan
	// First is a pod of the latest template that no other holds back. Its Template is nil if there is none.
	First schedule.Plan
	// Uniform is true if all its pods of one revision have one template.
	Uniform bool
	// SurgesFirst is true if an update stops no old pod before a new one runs.
	SurgesFirst bool
}

// Outline describes an actor of a simulation that has not been started.
func (sim *Simulation) Outline(a *Actor) Outline {
	o := Outline{Regular: a.regular(), Uniform: len(a.podTemplates) <= len(a.Revisions)}
	o.Healthy = o.Regular && !slices.ContainsFunc(a.Running, placedUnready)
	pace := paceOf(a.Latest(), a.Latest().Replicas)
	keepsOld := a.Manager == StatefulSet && a.Replaces() && (pace.partition > 0 || pace.onDelete)
	o.Converges = o.Healthy && !keepsOld && a.Manager != Custom
	switch c := a.controller.(type) {
	case *statefulSet:
		o.Whole = o.Healthy && c.whole()
	case *deployment:
		o.SurgesFirst = len(c.sets) > 1 && slices.ContainsFunc(c.paces, surgesFirst)
	}
	for _, plan := range a.podSet.Plans {
		m := sim.templates.all[plan.Template.Index]
		outdated := m.holding || a.Manager.PerNode() && m.revision.Number < 0 && !a.takesRevisionBack()
		if !outdated || len(sim.View.Unscheduled()) > 0 && slices.ContainsFunc(a.Running, unscheduled) {
			o.Plans = append(o.Plans, plan)
		}
		if o.First.Template == nil && m.revision == a.Latest().Revision {
			o.First = plan
		}
	}
	return o
}

func surgesFirst(p pace) bool { return p.unavailable == 0 }

func unscheduled(pod *cluster.Pod) bool { return pod.Node() == cluster.NoNode }

func placedUnready(pod *cluster.Pod) bool { return !unscheduled(pod) && !pod.Ready() }

// regular names the states of each controller that proofs know. In any other they abstain.
func (a *Actor) regular() bool {
	// Such a pod may be waiting for a volume where it is.
	if slices.ContainsFunc(a.present, func(p presence) bool { return placedUnready(p.source) && len(p.claims) > 0 }) {
		return false
	}
	switch c := a.controller.(type) {
	case *deployment:
		// A pause keeps several sets at their sizes, a ReplicaSet its old pods, and a Job that another run waits for ends.
		paused := slices.ContainsFunc(a.releases, func(r *Release) bool { return r.paused })
		return (!paused && a.Manager != ReplicaSet || !a.Replaces()) && a.nextRun == nil && !c.mayStall()
	case *daemonSet, *singles:
		return true
	case *statefulSet:
		// A pod that is not ready holds back those after it, and new ordinals come before the old ones go.
		return !slices.ContainsFunc(a.Running, placedUnready) && a.extraOrdinals == 0 && len(c.outgoing) == 0
	}
	return false
}

func (s *statefulSet) whole() bool {
	running := s.a.Running
	resizes := func(r *Release) bool { return int(r.Replicas) != len(running) || paceOf(r, r.Replicas).unavailable > 1 }
	missing := func(pod *cluster.Pod) bool { return !pod.Ready() || pod.Terminating() || s.slotOf(pod) < 0 }
	return len(s.bySlot) == len(running) && !slices.ContainsFunc(s.a.releases, resizes) &&
		!slices.ContainsFunc(running, missing)
}

// DaemonNodes returns a new set of the nodes on which a DaemonSet wants a pod of one of its plans,
// or has one that waits. That may be a node which has been tainted since.
func (sim *Simulation) DaemonNodes(a *Actor, plan schedule.Plan) cluster.NodeSet {
	nodes := a.controller.(*daemonSet).nodes(sim.templates.all[plan.Template.Index])
	for _, p := range a.present {
		if unscheduled(p.source) {
			nodes.Add(p.pin)
		}
	}
	return nodes
}

// Preempting reports whether some pod of the simulation outranks another.
func (sim *Simulation) Preempting() bool { return sim.Scheduler.preempting }

// Admits reports whether admission lets in all pods and claims of an actor, while each actor has this many pods.
func (sim *Simulation) Admits(a *Actor, pods func(*Actor) int) bool {
	return !slices.ContainsFunc(a.podTemplates, func(m *podTemplate) bool { return !m.holding && m.refusal != "" }) &&
		!slices.ContainsFunc(a.podSet.Plans, func(plan schedule.Plan) bool { return sim.Storage.Denial(plan) != nil }) &&
		len(sim.admission.claimProblems) == 0 && sim.admission.quotasHoldFor(pods)
}

// BudgetOutline is what holds of a budget in every history.
type BudgetOutline struct {
	// Limits is false where its limit is relaxed.
	Limits bool
	// Even is true if it covers all the pods of each actor in Covers, and no finished pod that a drain may remove.
	Even   bool
	Covers []*Actor
	// Allowed is how many evictions it allows while those actors have all their pods ready.
	Allowed int32
}

// Over describes those that cover some pod of an actor.
func (bs *Budgets) Over(a *Actor) []BudgetOutline {
	var outlines []BudgetOutline
	for _, b := range bs.all {
		if !b.coversAny(a) {
			continue
		}
		o := BudgetOutline{Limits: b.limits, Even: len(b.lingering) == 0, Allowed: b.allowed(b.censusAtFull())}
		o.Covers = b.actors
		for _, other := range b.actors {
			o.Even = o.Even && !slices.ContainsFunc(other.podTemplates, func(m *podTemplate) bool { return !b.covers(m) })
		}
		outlines = append(outlines, o)
	}
	return outlines
}

// Undisruptable reports whether an annotation forbids the eviction of an actor's pods, and the drain of some node.
func (sim *Simulation) Undisruptable(a *Actor) (pods, nodes bool) {
	return a.undisruptable, sim.karpenter.undisruptable.Exists()
}
