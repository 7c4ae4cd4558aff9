package explain

import (
	"slices"
	"strings"

	"github.com/berth/berth/internal/analysis/effect"
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/analysis/search"
	"github.com/berth/berth/report"
)

// Pods counts the pods that have an outcome's effect at the end of its history.
func Pods(outcome *search.Outcome) int {
	if atRest := effect.Named(outcome.Effect).AtRest; atRest != nil {
		return atRest(outcome.Verdict)
	}
	if dip := outcome.Dip; dip != nil {
		return max(dip.Quorum.Replicas-dip.Left, 1)
	}
	return len(outcome.Placement)
}

// Message words an outcome as one clause that stands alone.
func (s Subject) Message(outcome *search.Outcome) string {
	return effect.Named(outcome.Effect).Message(s.occurrence(outcome))
}

// CountedMessage is Message with the range of the pods' number, where that depends on the order. It takes a search.
func (s Subject) CountedMessage(outcome *search.Outcome) string {
	o := s.occurrence(outcome)
	if fewest, most, counted := outcome.Range(); counted {
		o.Fewest, o.Pods = fewest, most
	}
	return effect.Named(outcome.Effect).Message(o)
}

// Fate says what happens to the pods, for an effect at rest.
func (s Subject) Fate(outcome *search.Outcome) string {
	return effect.Named(outcome.Effect).Fate(s.occurrence(outcome))
}

// Grade applies the table of severities in docs/scenarios.md.
func (s Subject) Grade(outcome *search.Outcome) report.Severity {
	return effect.Named(outcome.Effect).Grade(s.occurrence(outcome))
}

func (s Subject) occurrence(outcome *search.Outcome) effect.Occurrence {
	return effect.Occurrence{
		Workload: s.Workload,
		Phase:    s.Scenario.Last(),
		Event:    s.event(outcome),
		Target:   outcome.Target,
		When:     outcome.When,
		Likely:   outcome.Likely,
		Starves:  outcome.Starves,
		Pods:     Pods(outcome),
		Verdict:  outcome.Verdict,
		Dip:      outcome.Dip,
		Hosts: func() int {
			return s.Catalog.Eligible(s.Workload.Latest().Revision).Keep(s.Catalog.View.Registered()).Len()
		},
		OnlyByStorage: func() bool { return OnlyByStorage(outcome) },
	}
}

// event names the scenario's phases, with their targets.
func (s Subject) event(outcome *search.Outcome) string {
	if s.Scenario.OnlyDeploys() {
		if s.Workload.Replaces() {
			return "the update"
		}
		return ""
	}
	scope := scenario.Scope{Targets: outcome.Targets, Fixed: outcome.Fixed, ZoneLabel: s.ZoneLabel}
	if (outcome.Effect == report.Blocked || outcome.Dip != nil) && !s.Scenario.Last().TakesTarget() {
		// It is the upgrade as a whole that hangs, or outruns the pods.
		scope.Targets = nil
	}
	var events []string
	for i, name := range outcome.Earlier {
		earlier := scenario.Scope{Targets: slices.DeleteFunc([]string{name}, isEmpty), ZoneLabel: s.ZoneLabel}
		events = append(events, s.Scenario.Phases[i].Event(earlier))
	}
	if len(events) > 0 {
		scope.Targets = scope.Targets[:min(len(scope.Targets), 1)]
	}
	return strings.Join(append(events, s.Scenario.Last().Event(scope)), " and then ")
}

func isEmpty(name string) bool { return name == "" }
