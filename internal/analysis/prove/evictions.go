package prove

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
)

// Evictions says what the budgets do to a drain of the subject's pods.
type Evictions uint8

// The answers.
const (
	// Undecided takes a search to settle.
	Undecided Evictions = iota
	// Free are never refused.
	Free
	// FreeIfReplaced go through as long as every evicted pod is replaced.
	FreeIfReplaced
	// Refused are all refused.
	Refused
)

// JudgeEvictions judges the subject's budgets by their numbers alone.
func JudgeEvictions(sim *control.Simulation) Evictions {
	budgets := sim.Budgets.Over(sim.Subject)
	switch pods, nodes := sim.Undisruptable(sim.Subject); {
	case pods:
		return Refused
	case nodes || len(budgets) > 1:
		return Undecided
	case len(budgets) == 0 || !budgets[0].Limits:
		return Free
	}
	budget := budgets[0]
	unsteady := func(a *control.Actor) bool {
		unready := slices.ContainsFunc(a.Running, func(pod *cluster.Pod) bool { return !pod.Ready() })
		return unready || !sim.Outline(a).Regular || a != sim.Subject && a.Updates()
	}
	unreplaced := func(a *control.Actor) bool { return a.Manager == control.Bare || a.Dormant }
	switch {
	case !budget.Even || slices.ContainsFunc(budget.Covers, unsteady):
		return Undecided
	case budget.Allowed == 0 && len(sim.Actors) == 1:
		return Refused
	case budget.Allowed == 0 || slices.ContainsFunc(budget.Covers, unreplaced):
		return Undecided
	}
	return FreeIfReplaced
}

// WithinBudget reports whether evictions that are FreeIfReplaced go through even if no pod is:
// the budget allows as many as the target has, and as may be preempted elsewhere.
func WithinBudget(sim *control.Simulation, trial Trial) bool {
	if !trial.Settled {
		return false
	}
	budget, disrupted := sim.Budgets.Over(sim.Subject)[0], 0
	for _, r := range residentsOf(sim, trial.Load) {
		if slices.Contains(budget.Covers, r.Actor) {
			disrupted += len(r.displaced) + min(len(r.exposed), r.mostPreempted)
		}
	}
	return disrupted <= int(budget.Allowed)
}
