// Package effect says what can be wrong with a workload: when that is so, how grave it is, and how it is said.
package effect

import (
	"cmp"
	"slices"

	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/report"
)

// all lists the effects in the order in which reports give them.
var all = []*Effect{
	Pending,
	Rejected,
	Blocked,
	Outage,
	Unavailable,
}

// Effect is a predicate on a workload's pods, with its grading and its words.
// It has one of AtRest and AtStep, which count the pods that have the effect.
type Effect struct {
	Name report.Effect
	// Title says what it means, as a heading.
	Title string
	// Many says it of several workloads. It may be left out where "pods are" and the name will do.
	Many string
	// In reports whether it is judged in a scenario that ends with this phase.
	In func(*scenario.Phase) bool
	// AtRest judges the state in which nothing moves any more.
	AtRest func(control.Verdict) int
	// AtStep judges one step of a history.
	AtStep func(Step) int
	Grade  func(Occurrence) report.Severity
	// Message words it as one clause that stands alone.
	Message func(Occurrence) string
	// Fate, which an effect at rest has, says only what happens to the pods.
	Fate func(Occurrence) string
}

// Step is what one step of a history does.
type Step struct {
	// Placed counts the workload's pods that had a node, and Lost those of them that die with it in this step.
	Placed, Lost int
	// Before and After count the pods that serve in some quorum, and Need those that must.
	Before, After, Need int
}

// All lists the effects.
func All() []*Effect { return slices.Clone(all) }

// Named returns nil if no effect has this name.
func Named(name report.Effect) *Effect {
	if i := slices.IndexFunc(all, func(e *Effect) bool { return e.Name == name }); i >= 0 {
		return all[i]
	}
	return nil
}

// OfMany words the effect for several workloads, as in "pods never run".
func (e *Effect) OfMany() string { return cmp.Or(e.Many, "pods are "+string(e.Name)) }

func always(*scenario.Phase) bool { return true }
