package search

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/analysis/prove"
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/kube/schedule"
)

// bounds settles what it can by counting, on a simulation that has not been started.
// It returns the effects that are not ruled out, and those that every history has.
func (p *play) bounds(sim *control.Simulation, wanted effects) (possible, certain effects) {
	possible = wanted
	if p.Unreduced {
		return possible, 0
	}
	runs := func(a *control.Actor) bool {
		if p.replaces() && p.losesNodes(a.Workload) {
			return false
		}
		return p.inEveryTrial(sim, func(t target, trial prove.Trial) bool {
			trial.Exposed = trial.Load != nil && p.movementOn(t).exposes(a.Workload, p.relocates(a.Workload))
			return prove.SureToRun(sim, a, trial) || p.sureToPreempt(sim, a, trial)
		})
	}
	stranded := possible&pending != 0 && p.strands(sim)
	placed := possible&(pending|blocked) != 0 && !stranded && runs(sim.Subject)
	admitted := prove.SureOfAdmission(sim, sim.Subject, placed)
	// A claim that is refused leaves its pod pending.
	if admitted || !sim.Subject.UsesClaims() {
		if admitted {
			possible &^= rejected
		}
		if placed {
			possible &^= pending
		}
	}
	if admitted && possible == pending && stranded {
		certain = pending
	}
	if possible&blocked == 0 {
		return possible, certain
	}
	switch prove.JudgeEvictions(sim) {
	case prove.Free:
		possible &^= blocked
	case prove.FreeIfReplaced:
		unproved := func(a *control.Actor) bool { return !runs(a) || !prove.SureOfAdmission(sim, a, true) }
		withinBudget := func(t target, trial prove.Trial) bool {
			untouched := trial.Settled && len(p.deploying) == 0 && !p.nodesOf(p.Workload).Meets(t.nodes)
			return untouched || prove.WithinBudget(sim, trial)
		}
		if admitted && placed && !slices.ContainsFunc(sim.Actors[1:], unproved) || p.inEveryTrial(sim, withinBudget) {
			possible &^= blocked
		}
	case prove.Refused:
		if len(p.targets) == 0 && p.listsTargets() && !p.fixed() {
			certain = blocked
		}
	}
	return possible, certain
}

// strands reports whether every deploy has a target whose loss leaves a pod pending.
// From one known placement the search tells that as quickly, and for each target.
func (p *play) strands(sim *control.Simulation) bool { return !p.fixed() && p.stranded(sim) }

// stranded reports whether some target's loss leaves a pod pending, wherever the pods are.
func (p *play) stranded(sim *control.Simulation) bool {
	switch last := p.Scenario.Last(); {
	case len(p.Targets) > 0 || p.narrowedToOne || p.Scenario.IsChain() || last.Means != scenario.Killing:
		return false
	case last.Unit == scenario.Zone:
		return prove.Stranded(sim, p.view.Topology(p.ZoneLabel))
	case last.Unit == scenario.Node:
		hosts := p.view.Topology(corev1.LabelHostname)
		return hosts.PerNode() && prove.Stranded(sim, hosts)
	}
	return false
}

// sureToPreempt reports whether an actor's pods find room, if need be by pushing out those of lower priority.
func (p *play) sureToPreempt(sim *control.Simulation, a *control.Actor, trial prove.Trial) bool {
	plans := a.PodSet().Plans
	if len(plans) == 0 {
		return false
	}
	priority := plans[0].Template.Priority
	// Preemption does not go through with a victim that the pod is affine to.
	hindered := func(plan schedule.Plan) bool {
		return !plan.Template.Preempts() || plan.Template.Priority != priority || plan.Template.Attracted()
	}
	gains := p.lowestDeploying() < priority || slices.ContainsFunc(plans, func(plan schedule.Plan) bool {
		return p.lowerMayUse(priority).Meets(plan.Template.Eligible())
	})
	if sim.Facts != nil || !gains || slices.ContainsFunc(plans, hindered) || !p.victimsStayBelow(priority) {
		return false
	}
	trial.Load = trial.Load.Above(priority)
	return prove.SureToRun(sim, a, trial)
}

// lowerMayUse returns the nodes on which running pods below a priority are, or may get their replacements.
func (e *Explorer) lowerMayUse(priority int32) cluster.NodeSet {
	return e.usedBelow.Get(priority, func() cluster.NodeSet {
		nodes := e.view.NodesBelow(priority).Clone()
		for _, pods := range e.sorts() {
			if e.view.PriorityOf(pods[0]) < priority {
				nodes.Join(e.replacementLike(pods[0]).On)
			}
		}
		return nodes
	})
}

// outranksAny reports whether some pod, running or under way, is below a priority.
func (e *Explorer) outranksAny(priority int32) bool {
	return !e.view.NodesBelow(priority).Empty() || e.lowestDeploying() < priority
}

// inEveryTrial reports whether something holds under each state of the nodes that the scenario can bring.
func (p *play) inEveryTrial(sim *control.Simulation, holds func(target, prove.Trial) bool) bool {
	under := func(status schedule.Status, t target, trial prove.Trial) bool {
		defer sim.Rollback(sim.Mark())
		sim.SetStatus(status)
		return holds(t, trial)
	}
	trial, loadOn := prove.Trial{Again: !p.Scenario.OnlyDeploys()}, p.loadToProve
	trial.Abandons = p.Scenario.Before().Evicts()
	// A retry with fewer facts is about the participants alone.
	if sim.Facts != nil {
		loadOn = p.loadOn
	}
	if len(p.targets) == 0 {
		if trial.Load = loadOn(target{}); p.targeted.Exists() {
			trial.Lost = p.atOnce()
		}
		// New nodes lack what tied a pod to the old ones, so the end of a replacement is a trial of its own.
		return holds(target{}, trial) && (!p.replaces() || under(schedule.Status{Absent: p.targeted}, target{}, trial))
	}
	trial.Settled = p.fixed() && !p.everyone && p.displaces()
	return !slices.ContainsFunc(p.targets, func(t target) bool {
		status := sim.Status()
		if trial.Load = loadOn(t); p.evicts() {
			status.Cordoned = t.nodes
		} else {
			status.Dead = t.nodes
		}
		return !under(status, t, trial)
	})
}
