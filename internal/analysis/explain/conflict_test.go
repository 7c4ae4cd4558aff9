package explain_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/analysis/explain"
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/analysis/search"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/testing/fixture"
	"github.com/berth/berth/report"
)

// The causes are found with the reduced search, and judged here by brute force.
func TestCausesAreMinimal(t *testing.T) {
	judged, plural := 0, 0
	for seed := range uint64(150) {
		c := fixture.NewCase(seed)
		existing, err := manifest.FromObjects(c.Cluster, manifest.Options{Role: manifest.Cluster})
		if err != nil {
			t.Fatal(err)
		}
		applied, err := manifest.FromObjects(c.App, manifest.Options{})
		if err != nil {
			t.Fatal(err)
		}
		catalog := control.NewCatalog(cluster.New(inventory.Cluster{Objects: existing.Objects}), nil, applied.Objects)
		refs := catalog.Applied()
		question := search.Question{Scenario: scenario.Named(c.Scenario)}
		question.Workload = catalog.Workload(
			refs[slices.IndexFunc(refs, func(ref manifest.Ref) bool { return ref.String() == c.Workload })],
		)
		if c.Target != "" {
			question.Targets = []string{c.Target}
		}
		options := search.Options{ZoneLabel: corev1.LabelTopologyZone}
		reduced := search.New(catalog, nil, options).Ask(t.Context(), question)
		if len(reduced.Outcomes) == 0 || !reduced.Exhaustive {
			continue
		}
		// A retry has a quarter of the budget, and fewer rules make more states: judge only what is far within it.
		options.Unreduced, options.MaxStates = true, 1_500
		if !search.New(catalog, nil, options).Ask(t.Context(), question).Exhaustive {
			continue
		}
		options.MaxStates = 400_000
		for i, brute := range search.New(catalog, nil, options).Ask(t.Context(), question).Outcomes {
			if brute.Effect == report.Outage {
				continue
			}
			outcome := reduced.Outcomes[i]
			causes := explain.Conflict(outcome.Facts(), func(fact.Fact) int { return 0 }, outcome.Recurs)
			if judged++; len(causes) > 1 {
				plural++
			}
			// Brute force also plays the cluster's own pods. To the reduced search they are part of their nodes, and never relaxed.
			standing := slices.DeleteFunc(brute.Facts(), func(f fact.Fact) bool {
				return f.Object.Kind != "Pod" ||
					slices.ContainsFunc(outcome.Facts(), func(own fact.Fact) bool { return own.Key() == f.Key() })
			})
			if !brute.Recurs(fact.Only(slices.Concat(standing, causes))) {
				t.Errorf("seed %d: with only %v, %s is no longer %s", seed, fields(causes), outcome.Effect, outcome.When)
			}
			for j := range causes {
				if brute.Recurs(fact.Only(slices.Concat(standing, causes[:j], causes[j+1:]))) {
					t.Errorf("seed %d: %s is not needed in %v", seed, causes[j].Field, fields(causes))
				}
			}
		}
	}
	if t.Logf("%d findings judged, %d with several causes", judged, plural); judged < 20 || plural < 10 {
		t.Error("too few findings to show anything")
	}
}

func fields(facts []fact.Fact) []string {
	var names []string
	for _, f := range facts {
		names = append(names, f.Object.Name+" "+f.Field)
	}
	return names
}

func TestOfTwoConflictsTheUsersOwnIsKept(t *testing.T) {
	own, other := fact.Fact{Field: "own"}, fact.Fact{Field: "other"}
	either := func(set *fact.Set) bool { return set.Holds(own) || set.Holds(other) }
	rank := func(f fact.Fact) int { return map[string]int{"own": 1}[f.Field] }
	for _, facts := range [][]fact.Fact{{own, other}, {other, own}} {
		if got := explain.Conflict(facts, rank, either); len(got) != 1 || got[0].Field != "own" {
			t.Errorf("got %+v", got)
		}
	}
}

func TestNoSetOfFactsIsPlayedTwice(t *testing.T) {
	facts := make([]fact.Fact, 12)
	for i := range facts {
		facts[i].Field = string(rune('a' + i))
	}
	played := map[string]bool{}
	got := explain.Conflict(facts, func(fact.Fact) int { return 0 }, func(set *fact.Set) bool {
		var held string
		for _, f := range facts {
			if set.Holds(f) {
				held += f.Field
			}
		}
		if played[held] {
			t.Errorf("%q is played again", held)
		}
		played[held] = true
		return set.Holds(facts[0]) && set.Holds(facts[7])
	})
	if len(got) != 2 || got[0].Field != "a" || got[1].Field != "h" {
		t.Errorf("got %+v", got)
	}
}
