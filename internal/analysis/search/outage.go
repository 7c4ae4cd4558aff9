package search

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/analysis/effect"
	"github.com/berth/berth/internal/analysis/prove"
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/kube/schedule"
	"github.com/berth/berth/report"
)

// outage asks whether all of a workload's pods can be on one target. Only what
// comes before the loss decides that, so nothing that the loss displaces takes part.
func (e *Explorer) outage(loss *play) Answer {
	w := loss.Workload
	stays := !e.Unreduced && !w.Deploying() && !loss.Scenario.IsChain()
	if w.Latest().Replicas < 2 || stays && !loss.mayBeTogether() && !loss.movedByOthers() {
		return Answer{Exhaustive: true}
	}
	p := loss.anew(w)
	p.outageOnly = true
	return e.settle(p)
}

func (p *play) mayBeTogether() bool {
	var nodes []cluster.NodeID
	for _, pod := range p.Workload.Running {
		nodes = append(nodes, pod.Node())
	}
	_, together := p.targetHolding(nodes)
	return together
}

// movedByOthers reports whether a workload under way could preempt the pods.
func (p *play) movedByOthers() bool {
	return slices.ContainsFunc(p.deploying, func(other *control.Workload) bool { return p.outranks(other, p.Workload) })
}

// targetHolding returns the target that has all these nodes, of which there is at least one.
func (p *play) targetHolding(nodes []cluster.NodeID) (target, bool) {
	targets := p.targetsInPhase(len(p.Scenario.Phases) - 1)
	if len(targets) == 0 {
		if slices.ContainsFunc(nodes, func(n cluster.NodeID) bool { return n != nodes[0] }) {
			return target{}, false
		}
		return p.nodeTarget(nodes[0]), true
	}
	for _, t := range targets {
		if !slices.ContainsFunc(nodes, func(n cluster.NodeID) bool { return !t.nodes.Has(n) }) {
			return t, true
		}
	}
	return target{}, false
}

// separated reports whether a rule keeps every two of the subject's pods on different targets.
func (p *play) separated(sim *control.Simulation) bool {
	key, several := corev1.LabelHostname, func(t target) bool { return t.nodes.Len() > 1 }
	if p.Scenario.Last().Unit == scenario.Zone {
		key = p.ZoneLabel
	} else if slices.ContainsFunc(p.targetsInPhase(len(p.Scenario.Phases)-1), several) {
		return false
	}
	return !p.Unreduced && len(p.Workload.Running) == 0 && prove.Separated(sim.Subject.PodSet(), p.view.Topology(key))
}

// apartForGood reports whether the pods that are placed already rule an outage
// out, and one such history is all that is wanted or has been found.
func (s *search) apartForGood() bool {
	if s.Unreduced || s.Scenario.IsChain() || s.avoid&^s.avoided != 0 {
		return false
	}
	nodes := s.sim.Lasting()
	if len(nodes) == 0 {
		return false
	}
	_, together := s.targetHolding(nodes)
	return !together
}

func (s *search) judgeOutage() reach {
	var nodes []cluster.NodeID
	for _, p := range s.sim.Subject.Pods() {
		if p.Placed() && p.Phase != schedule.Terminating {
			nodes = append(nodes, p.Node)
		}
	}
	s.histories++
	if effect.Outage.AtStep(effect.Step{Placed: len(nodes), Lost: len(nodes)}) == 0 {
		return reach{}
	}
	t, together := s.targetHolding(nodes)
	if !together || s.Scenario.IsChain() && s.endsCluster(t) {
		return reach{}
	}
	s.seen |= outage
	s.noteTarget(t, outage)
	if _, known := s.witnesses[outage]; !known && (s.survey || s.sim.Scored) {
		witness := s.witness()
		witness.Target, witness.Volumes = t.name, nil
		witness.Placement = slices.DeleteFunc(witness.Placement, func(p report.Placement) bool { return p.Node == "" })
		for i := range witness.Placement {
			witness.Placement[i].State = report.PodLost
		}
		s.hitTarget(s.sim, t)
		witness.Steps = s.sim.Log.Steps()
		s.witnesses[outage] = witness
	}
	return reach{outage, outage}
}
