package control

import (
	"slices"

	"github.com/berth/berth/internal/kube/schedule"
)

// Verdict is how the subject stands.
type Verdict struct {
	// Desired is the number of pods that it should have.
	Desired int
	Ready   int
	// Unscheduled pods have no node; Unstarted ones have a node and cannot start there.
	Unscheduled, Unstarted int
	Rejected               int
	// Refusal is admission's reason for one of the rejected pods.
	Refusal string
	Blocked int
	// Uncreated counts the pods that a StatefulSet holds back behind one that is pending or rejected.
	Uncreated int
	// HeldBack counts those that it holds back only behind an unready pod of the cluster, which Unready names.
	HeldBack int
	Unready  string
	// Outdated names a stuck pod of an older template that only its deletion would replace.
	Outdated string
	// BudgetUnmet is true if a budget over its pods has fewer healthy ones than it wants.
	BudgetUnmet bool
}

// Pending counts the pods that exist and do not run, and those that are held back.
func (v Verdict) Pending() int { return v.Unscheduled + v.Unstarted + v.HeldBack }

// Runs reports whether none of the workload's pods is stuck, so that a scenario can start from here.
func (v Verdict) Runs() bool {
	return v.Unscheduled+v.Unstarted == 0 && v.Rejected == 0 && v.Uncreated == 0
}

// Verdict judges the subject. It has a meaning when nothing moves any more.
func (sim *Simulation) Verdict() Verdict { return sim.VerdictOf(sim.Subject) }

// VerdictOf is Verdict for any actor.
func (sim *Simulation) VerdictOf(a *Actor) Verdict {
	v := Verdict{Desired: int(a.replicas())}
	if a.released == 0 {
		return v
	}
	for _, p := range a.Pods() {
		if !p.Active() {
			continue
		}
		if p.Outdated() {
			v.Outdated = p.Name
		}
		switch p.Phase {
		case schedule.Pending:
			v.Unscheduled++
		case schedule.Bound:
			v.Unstarted++
		case schedule.Ready:
			v.Ready++
		}
		if p.Marked && sim.draining == 1 {
			v.Blocked++
		}
	}
	for _, b := range a.creations() {
		if refusal := sim.admission.refusal(b); refusal != "" {
			v.Rejected, v.Refusal = v.Rejected+b.count, refusal
		} else {
			// Only mostPods holds back a pod that is wanted and let in.
			v.Unscheduled += b.count
		}
	}
	if daemons, ok := a.controller.(*daemonSet); ok {
		urgent, others, left := daemons.surges()
		if refused := slices.Concat(urgent, others[:min(len(others), int(left))]); len(refused) > 0 {
			v.Rejected, v.Refusal = v.Rejected+len(refused), sim.admission.refusal(refused[0])
		}
	}
	if set, ok := a.controller.(*statefulSet); ok {
		set.countMissing(&v)
	}
	for _, m := range a.podTemplates {
		for _, b := range m.budgets {
			counts := b.census()
			desired, _ := b.desired(counts)
			v.BudgetUnmet = v.BudgetUnmet || counts.healthy < desired
		}
	}
	return v
}
