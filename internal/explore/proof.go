package explore

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/control"
	"github.com/berth/berth/internal/schedule"
	"github.com/berth/berth/report"
)

// bounds settles what it can by counting, on a world that has not been started.
// It returns the effects that are not ruled out, and those that every history has.
func (p *play) bounds(w *control.World, wanted effects) (possible, certain effects) {
	possible = wanted
	if !p.evicts() {
		possible &^= blocked
	}
	if p.Unreduced {
		return possible, 0
	}
	runs := func(a *control.Actor) bool {
		return p.inEveryTrial(w, func(trial control.Trial) bool { return w.SureToRun(a, trial) || p.sureToPreempt(w, a, trial) })
	}
	stranded := possible&pending != 0 && p.strands(w)
	placed := possible&(pending|blocked) != 0 && !stranded && runs(w.Focus)
	admitted := w.SureOfAdmission(w.Focus, placed)
	// A claim that is refused leaves its pod pending.
	if admitted || !w.Focus.UsesClaims() {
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
	switch w.Evictions() {
	case control.Free:
		possible &^= blocked
	case control.FreeIfReplaced:
		if admitted && placed && !slices.ContainsFunc(w.Actors[1:], func(a *control.Actor) bool { return !runs(a) || !w.SureOfAdmission(a, true) }) {
			possible &^= blocked
		}
	case control.Refused:
		if len(p.targets) == 0 && p.Scenario == report.Drain && !p.fixed() {
			certain = blocked
		}
	}
	return possible, certain
}

// strands reports whether every deploy has a target whose loss leaves a pod pending.
// From one known placement the search tells that as quickly, and for each target.
func (p *play) strands(w *control.World) bool {
	switch {
	case p.fixed() || len(p.Targets) > 0:
		return false
	case p.Scenario == report.ZoneLoss:
		return w.Stranded(p.view.Topology(p.ZoneLabel))
	case p.Scenario == report.NodeLoss:
		hosts := p.view.Topology(corev1.LabelHostname)
		return hosts.PerNode() && w.Stranded(hosts)
	}
	return false
}

// inEveryTrial reports whether something holds under each state of the nodes that the scenario can bring.
func (p *play) inEveryTrial(w *control.World, holds func(control.Trial) bool) bool {
	under := func(status schedule.Status, trial control.Trial) bool {
		defer w.Rollback(w.Mark())
		w.SetStatus(status)
		return holds(trial)
	}
	trial := control.Trial{Again: p.Scenario != report.Deploy}
	if len(p.targets) == 0 {
		if trial.Load = p.loadOn(target{}); p.targeted.Exists() {
			trial.Lost = p.atOnce()
		}
		// New nodes lack what tied a pod to the old ones, so the end of a replacement is a trial of its own.
		return holds(trial) && (p.Scenario != report.Upgrade || !p.replaces() || under(schedule.Status{Absent: p.targeted}, trial))
	}
	return !slices.ContainsFunc(p.targets, func(t target) bool {
		status := w.Status()
		if trial.Load = p.loadOn(t); p.Scenario == report.Drain {
			status.Cordoned = t.nodes
		} else {
			status.Dead = t.nodes
		}
		return !under(status, trial)
	})
}
