package explain

import (
	"cmp"
	"slices"

	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/analysis/search"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/report"
)

// Subject is a workload in a scenario, about which an outcome is explained.
type Subject struct {
	Catalog   *control.Catalog
	Workload  *control.Workload
	Scenario  *scenario.Scenario
	ZoneLabel string
}

// How much a user wants to read a fact, the least first.
const (
	ofCluster = iota
	ofOldRelease
	ofManifests
	ofWorkload
)

func (s Subject) rank(f fact.Fact) int {
	switch {
	case f.Object == s.Workload.Latest().Object:
		return ofWorkload
	case s.Catalog.View.Applied(f.Object):
		return ofManifests
	case f.Object.Ref == s.Workload.Ref:
		return ofOldRelease
	}
	return ofCluster
}

// Causes returns the minimal conflict behind an outcome, the user's own lines first.
func (s Subject) Causes(outcome *search.Outcome) []Reason {
	if outcome.Shortage != nil {
		var causes []Reason
		if outcome.Recurs != nil && outcome.Recurs(nil) {
			causes = s.conflictCauses(outcome)
		}
		return append(causes, s.shortageCauses(outcome.Shortage)...)
	}
	if outcome.Dip != nil {
		return s.dipCauses(outcome)
	}
	// An outage that need not happen, or has its pods in place already, is for want of a rule.
	if outcome.Effect == report.Outage && (outcome.When == report.Sometimes || outcome.Fixed) {
		return []Reason{s.missingRule(allItsPods)}
	}
	if causes := s.conflictCauses(outcome); len(causes) > 0 {
		return causes
	}
	return []Reason{s.withoutRules(outcome)}
}

func (s Subject) conflictCauses(outcome *search.Outcome) []Reason {
	keep := func(f fact.Fact) int {
		// Of two volumes that each suffice, name the one whose pod the steps show.
		if f.Object.Kind == "PersistentVolume" && slices.Contains(outcome.Volumes, f.Object.Name) {
			return 2*s.rank(f) + 1
		}
		return 2 * s.rank(f)
	}
	all := outcome.Facts()
	var facts []fact.Fact
	if outcome.RecursAtAll != nil {
		facts = Conflict(all, keep, outcome.RecursAtAll)
	}
	// What accounts for the effect mostly accounts for all its pods too.
	if outcome.RecursAtAll == nil || !outcome.Recurs(fact.Only(facts)) {
		facts = Conflict(all, keep, outcome.Recurs)
	}
	slices.SortStableFunc(facts, func(a, b fact.Fact) int { return cmp.Compare(s.rank(b), s.rank(a)) })
	causes := make([]Reason, len(facts))
	for i, f := range facts {
		causes[i] = Blame(f.Object, f.Field, f.Says())
	}
	own := 0
	for own < len(facts) && s.rank(facts[own]) == ofWorkload {
		own++
	}
	slices.SortStableFunc(causes[:own], func(a, b Reason) int { return cmp.Compare(a.Told.Line, b.Told.Line) })
	return append(causes, s.furtherBlockers(outcome, facts)...)
}

// withoutRules is the cause of an effect that occurs with every fact relaxed.
func (s Subject) withoutRules(outcome *search.Outcome) Reason {
	view := s.Catalog.View
	switch n := view.NodeNamed(outcome.Target); {
	case outcome.Effect == report.Outage:
		return s.missingRule(allItsPods)
	case n != cluster.NoNode && view.Registered().Len() == 1:
		return Blame(view.Nodes[n].Object, "metadata.name", "is the cluster's only node")
	case outcome.Effect == report.Pending:
		return Blame(s.Workload.Latest().Object, "", "the cluster has no node that is in service")
	}
	return Blame(s.Workload.Latest().Object, "", "this happens whatever its rules are")
}

// OnlyByStorage reports whether a workload's volumes alone, and nothing else by itself, bring an outcome about.
func OnlyByStorage(outcome *search.Outcome) bool {
	if outcome.Shortage != nil {
		return false
	}
	var storage, others []fact.Fact
	for _, f := range outcome.Facts() {
		if f.Storage {
			storage = append(storage, f)
		} else {
			others = append(others, f)
		}
	}
	return len(storage) > 0 && outcome.Recurs(fact.Only(storage)) && !outcome.Recurs(fact.Only(others))
}

func (s Subject) shortageCauses(short *search.Shortage) []Reason {
	revision := s.Workload.Latest().Revision
	asked := cluster.Amount{Name: short.Resource, Value: s.Catalog.AdmittedPod(revision).Requests.Of(short.Resource)}
	return []Reason{
		Blame(
			revision.Object,
			revision.Path+"containers[0].resources",
			"each pod asks for "+asked.String()+" "+string(short.Resource),
		),
		Blame(short.Node.Object, fact.Entry("status.allocatable", string(short.Resource)), short.Words),
	}
}
