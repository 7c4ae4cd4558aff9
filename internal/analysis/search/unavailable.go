package search

import (
	"slices"

	"github.com/berth/berth/internal/analysis/need"
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/report"
)

// unavailable asks whether a step of the scenario's last phase can take a quorum below its need.
//
// A pod stops serving when the phase takes it, or when it is preempted. The first is
// mostly decided by counting. Only for the second do unrelated workloads take part.
func (e *Explorer) unavailable(base *play) Answer {
	answer := Answer{Exhaustive: true}
	quorums := base.quorumsAtRisk()
	if len(quorums) == 0 {
		return answer
	}
	p := base.anew(base.Workload)
	p.quorums = quorums
	if p.participants = p.judged(); e.Unreduced {
		return e.settle(p)
	}
	unproved, preempted := p.uncleared(), p.mayLoseToPreemption()
	if unproved != nil {
		// A loss takes its pods at once, so what it displaces takes no part.
		unproved.outageOnly = p.Scenario.Last().Means == scenario.Killing
		// What the first phase of a chain preempts decides how the last one starts.
		unproved.undisturbed = !p.Scenario.IsChain()
		answer = e.settle(unproved)
	}
	switch {
	case !preempted:
		return answer
	case slices.ContainsFunc(answer.Outcomes, func(o Outcome) bool { return o.When == report.Always }):
		return answer
	case e.view.PodCount() > mostPodsSearchedInCrowd && !slices.ContainsFunc(quorums, (*need.Quorum).Firm):
		answer.Assumes = []string{preemptionIsNoDip}
		return answer
	}
	wider := e.settle(p)
	if len(wider.unsettled) > 0 || !wider.Exhaustive {
		wider.add(answer)
	}
	return wider
}

// On a full cluster nearly any pod may be a victim, and nothing short of all histories tells which.
const preemptionIsNoDip = "a pod that is preempted counts against its workload's availability only where " +
	"the need is stated or recognised"

// quorumsAtRisk lists the quorums that the question is about.
func (p *play) quorumsAtRisk() []*need.Quorum {
	if p.Judges == need.None {
		return nil
	}
	last := p.Scenario.Last()
	return slices.DeleteFunc(p.Needs.Of(p.Workload).In(last), func(q *need.Quorum) bool {
		evictable := slices.ContainsFunc(q.Members, func(w *control.Workload) bool { return !w.Manager.PerNode() })
		return p.Judges == need.FirmOnly && !q.Firm() || last.Means == scenario.Evicting && !evictable
	})
}

// judged lists the workloads whose pods the question is about, its own first.
func (q Question) judged() []*control.Workload {
	workloads := []*control.Workload{q.Workload}
	for _, quorum := range q.quorums {
		workloads = union(workloads, quorum.Members)
	}
	return workloads
}

// mayLoseToPreemption reports whether a pod of higher priority may need the place of one that is judged.
func (p *play) mayLoseToPreemption() bool {
	threatens := func(other, w *control.Workload) bool {
		// Where no pod is displaced, the only ones that look for a node are the subject's and those under way.
		return p.outranks(other, w) && (other == p.Workload || p.moves(other))
	}
	for _, w := range p.participants {
		others := slices.Concat(p.participants, p.Related(w))
		if slices.ContainsFunc(others, func(other *control.Workload) bool { return threatens(other, w) }) {
			return true
		}
	}
	return p.mayBePreempted()
}

// needsNoChoice reports whether the scheduler picks no node in a history, so that its scores cannot stand in the way.
func (w Witness) needsNoChoice() bool {
	return w.Dip != nil && !slices.ContainsFunc(w.Steps, func(step report.Step) bool { return step.Action == report.Bind })
}
