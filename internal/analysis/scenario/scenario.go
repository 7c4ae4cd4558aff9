// Package scenario says what can happen to a cluster once the manifests run.
//
// A scenario is a list of phases, so a chain of two is a concatenation. The
// rest of berth asks a scenario what its phases do, and never for its name.
package scenario

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/report"
)

// all lists the scenarios in the order in which reports give them.
var all = []*Scenario{
	Deploy,
	Rollout,
	Restart,
	Drain,
	NodeLoss,
	ZoneLoss,
	Upgrade,
}

// Scenario is something that happens to a workload. It starts when the manifests have been applied and nothing moves.
type Scenario struct {
	Name report.Scenario
	// Phases has at least one. Each starts from wherever the one before it settles.
	Phases []*Phase
	// Noun names it in a sentence. It may be left out where "a" and the name will do.
	Noun string
	// OnRequest keeps it out of a check that names no scenario.
	OnRequest bool
}

// All lists the scenarios that are not chains.
func All() []*Scenario { return slices.Clone(all) }

// Names lists the names of All.
func Names() []report.Scenario {
	names := make([]report.Scenario, len(all))
	for i, s := range all {
		names[i] = s.Name
	}
	return names
}

// Link parts the two scenarios in the name of a chain.
const Link = "+"

// Named returns the scenario, or the chain of two, that has this name. It returns nil if there is none.
func Named(name report.Scenario) *Scenario {
	find := func(name string) *Scenario {
		if i := slices.IndexFunc(all, func(s *Scenario) bool { return string(s.Name) == name }); i >= 0 {
			return all[i]
		}
		return nil
	}
	first, second, chained := strings.Cut(string(name), Link)
	switch a, b := find(first), find(second); {
	case !chained:
		return a
	case a == nil || b == nil:
		return nil
	default:
		return a.Then(b)
	}
}

// Then returns the chain that plays next from wherever s settles.
func (s *Scenario) Then(next *Scenario) *Scenario {
	return &Scenario{Name: s.Name + Link + next.Name, Phases: slices.Concat(s.Phases, next.Phases), OnRequest: true}
}

// Words names the scenario in a sentence, as in "a drain".
func (s *Scenario) Words() string { return cmp.Or(s.Noun, "a "+string(s.Name)) }

// Last returns the phase in which the scenario is judged, and by which it is graded.
func (s *Scenario) Last() *Phase { return s.Phases[len(s.Phases)-1] }

// Before returns the scenario up to its last phase.
func (s *Scenario) Before() *Scenario {
	if !s.IsChain() {
		return Deploy
	}
	return &Scenario{Name: s.Name + Link, Phases: s.Phases[:len(s.Phases)-1]}
}

// IsChain reports whether the scenario has several phases.
func (s *Scenario) IsChain() bool { return len(s.Phases) > 1 }

func (s *Scenario) count(test func(*Phase) bool) int {
	count := 0
	for _, phase := range s.Phases {
		if test(phase) {
			count++
		}
	}
	return count
}

func (s *Scenario) does(means Means) bool {
	return s.count(func(p *Phase) bool { return p.Means == means }) > 0
}

// OnlyDeploys reports whether nothing happens beyond applying the manifests.
func (s *Scenario) OnlyDeploys() bool {
	return s.count(func(p *Phase) bool { return p.Means != Applying }) == 0
}

// Rollouts counts the phases that give the workload a new template.
func (s *Scenario) Rollouts() int { return s.count(func(p *Phase) bool { return p.Means == Updating }) }

// RollsOut reports whether some phase gives the workload a new template.
func (s *Scenario) RollsOut() bool { return s.does(Updating) }

// Evicts reports whether some phase takes pods off their nodes as budgets allow.
func (s *Scenario) Evicts() bool { return s.does(Evicting) }

// Kills reports whether nodes die in some phase.
func (s *Scenario) Kills() bool { return s.does(Killing) }

// Displacements counts the phases that take every workload's pods off some nodes.
func (s *Scenario) Displacements() int { return s.count((*Phase).Displaces) }

// Displaces reports whether some phase takes every workload's pods off some nodes.
func (s *Scenario) Displaces() bool { return s.Displacements() > 0 }

// Upgrades reports whether some phase takes all nodes in turn.
func (s *Scenario) Upgrades() bool {
	return s.count(func(p *Phase) bool { return p.Unit == EachNode }) > 0
}
