package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/analysis/search"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/report"
)

// chooseScenarios turns the request's selections into the questions that each workload is asked.
func (r *run) chooseScenarios() error {
	selections := r.Scenarios
	if len(selections) == 0 {
		for _, s := range scenario.All() {
			if !s.OnRequest {
				selections = append(selections, Selection{Scenario: s.Name})
			}
		}
	}
	names := scenario.Names()
	for _, s := range selections {
		if !slices.Contains(names, s.Scenario) {
			names = append(names, s.Scenario)
		}
	}
	for _, name := range names {
		if err := r.addQuestion(name, selections); err != nil {
			return err
		}
	}
	if r.asks((*scenario.Scenario).Upgrades) {
		return r.planUpgrade()
	}
	return nil
}

// addQuestion gathers the selections of one scenario.
func (r *run) addQuestion(name report.Scenario, selections []Selection) error {
	s := scenario.Named(name)
	if s == nil {
		return fmt.Errorf("no scenario is called %q", name)
	}
	question, asked, everywhere := search.Question{Scenario: s}, false, r.model.cluster.CouldNotRead("Node")
	for _, selection := range selections {
		if selection.Scenario != name {
			continue
		}
		err := errors.Join(r.checkTarget(s.Phases[0], selection.FirstTarget), r.checkTarget(s.Last(), selection.Target))
		if err != nil {
			return err
		}
		asked, everywhere = true, everywhere || selection == Selection{Scenario: name}
		if s.IsChain() {
			question.Routes = append(question.Routes, search.Route{selection.FirstTarget, selection.Target})
		} else {
			question.Targets = append(question.Targets, selection.Target)
		}
	}
	if asked && s.IsChain() && s.Phases[0] == s.Last() && s.Upgrades() && (r.Upgrade.Replace || r.Upgrade.Surge > 0) {
		return fmt.Errorf("%s can only be played in place: nodes that one upgrade adds are not upgraded again", name)
	}
	if everywhere {
		question.Targets, question.Routes = nil, nil
	}
	if asked && (!everywhere || !r.losesEverything(s)) {
		r.questions = append(r.questions, question)
	}
	return nil
}

// checkTarget refuses a name that the cluster does not have.
func (r *run) checkTarget(phase *scenario.Phase, name string) error {
	c := r.model.cluster
	unknown := func(node string) bool { return c.NodeNamed(node) == cluster.NoNode }
	switch {
	case name == "" || c.CouldNotRead("Node"):
	case phase.Unit == scenario.Zone && !slices.Contains(r.now.Zones(), name):
		values := cmp.Or(fact.List(r.now.Zones()), "none")
		return fmt.Errorf("no node has the label %s=%s; the values are: %s", r.ZoneLabel, name, values)
	case phase.Unit != scenario.Zone && slices.ContainsFunc(search.NodesIn(name), unknown):
		nodes := cmp.Or(fact.List(c.Names(c.Registered())), "none")
		return fmt.Errorf("there is no node %s; the nodes are: %s", name, nodes)
	}
	return nil
}

// losesEverything reports whether a scenario kills the cluster's last node or zone, which nothing survives.
func (r *run) losesEverything(s *scenario.Scenario) bool {
	lost := map[scenario.Unit]int{}
	for _, phase := range s.Phases {
		if phase.Means == scenario.Killing {
			lost[phase.Unit]++
		}
	}
	nodes := r.model.cluster.Registered().Len()
	return lost[scenario.Node] > 0 && nodes > 0 && lost[scenario.Node] >= nodes ||
		lost[scenario.Zone] > 0 && lost[scenario.Zone] >= len(r.now.Zones())
}

// asks reports whether some scenario that is tried passes a test.
func (r *run) asks(test func(*scenario.Scenario) bool) bool {
	return slices.ContainsFunc(r.questions, func(q search.Question) bool { return test(q.Scenario) })
}
