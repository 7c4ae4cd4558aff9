package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/report"
)

const allScenarios report.Scenario = "all"

var targetWords = map[scenario.Unit]string{scenario.Node: "NODE", scenario.Zone: "ZONE"}

// scenarioFlags say what is played, and how far it is searched.
type scenarioFlags struct {
	scenarios scenarioList
	zoneLabel string
	maxStates int
	upgrade   engine.UpgradePlan
}

func (f *scenarioFlags) register(cmd *cobra.Command) {
	var targets, onRequest []string
	for _, s := range scenario.All() {
		if s.Last().TakesTarget() {
			targets = append(targets, withTarget(string(s.Name), targetWords[s.Last().Unit]))
		}
		if s.OnRequest {
			onRequest = append(onRequest, string(s.Name))
		}
	}
	usage := fmt.Sprintf("a `LIST` of %s, or all; %s name one target, and A+B plays B after A (default: all but %s)",
		joinWords(scenario.Names()), fact.And(targets), fact.And(onRequest))
	addGroup(cmd, groupScenario, func(flags *pflag.FlagSet) { flags.Var(&f.scenarios, "scenario", usage) })
	completeFlag(cmd, "scenario", func() []report.Scenario { return append(scenario.Names(), allScenarios) })
	f.registerSettings(cmd)
}

// registerSettings is register for a command whose scenarios are fixed.
func (f *scenarioFlags) registerSettings(cmd *cobra.Command) {
	addGroup(cmd, groupScenario, func(flags *pflag.FlagSet) {
		flags.StringVar(&f.zoneLabel, "zone-label", "", "the label `KEY` that makes a zone, such as a rack or region")
		flags.IntVar(&f.maxStates, "budget", 0, "let one search visit `N` states before it stops being exhaustive")
	})
	addGroup(cmd, groupUpgrade, func(flags *pflag.FlagSet) {
		flags.StringVar(&f.upgrade.Pool, "upgrade-pool", "", "upgrade only the nodes that match this `SELECTOR`")
		flags.BoolVar(
			&f.upgrade.Replace,
			"upgrade-replace",
			false,
			"replace each node by a new one, instead of bringing it back",
		)
		flags.IntVar(&f.upgrade.Surge, "upgrade-surge", 0, "add `N` nodes before the first drain")
		flags.IntVar(&f.upgrade.Unavailable, "upgrade-unavailable", 0, "let `N` nodes be out at once, beyond the surge")
	})
}

// request turns the flags into a question that has no manifests yet.
func (f *scenarioFlags) request() (engine.Request, error) {
	request := engine.Request{Scenarios: f.scenarios, ZoneLabel: f.zoneLabel, MaxStates: f.maxStates, Upgrade: f.upgrade}
	upgrades := slices.ContainsFunc(
		f.scenarios,
		func(s engine.Selection) bool { return scenario.Named(s.Scenario).Upgrades() },
	)
	_, badPool := labels.Parse(f.upgrade.Pool)
	switch {
	case f.maxStates < 0:
		return request, errors.New("--budget cannot be negative")
	case f.upgrade.Surge < 0 || f.upgrade.Unavailable < 0:
		return request, errors.New("--upgrade-surge and --upgrade-unavailable cannot be negative")
	case f.zoneLabel != "" && len(validation.IsQualifiedName(f.zoneLabel)) > 0:
		return request, fmt.Errorf("--zone-label: %q is not the key of a label", f.zoneLabel)
	case badPool != nil:
		return request, fmt.Errorf("--upgrade-pool: %w", badPool)
	case f.upgrade != engine.UpgradePlan{} && !upgrades:
		return request, errors.New("the --upgrade flags need upgrade in --scenario")
	}
	return request, nil
}

// scenarioList is the value of --scenario.
type scenarioList []engine.Selection

func (l *scenarioList) Type() string { return "scenarioSlice" }

func (l *scenarioList) String() string {
	var words []string
	for _, s := range *l {
		word := withTarget(string(s.Scenario), s.Target)
		if first, second, chained := strings.Cut(word, scenario.Link); chained {
			word = withTarget(first, s.FirstTarget) + scenario.Link + second
		}
		words = append(words, word)
	}
	return strings.Join(words, ",")
}

func withTarget(name, target string) string { return strings.TrimSuffix(name+"="+target, "=") }

func (l *scenarioList) Set(list string) error {
	for word := range strings.SplitSeq(list, ",") {
		selections, err := selectionsOf(strings.TrimSpace(word))
		if err != nil {
			return err
		}
		for _, selection := range selections {
			if !slices.Contains(*l, selection) {
				*l = append(*l, selection)
			}
		}
	}
	return nil
}

// selectionsOf reads one word of --scenario: all, NAME[=TARGET], or two of the latter joined by a plus.
func selectionsOf(word string) ([]engine.Selection, error) {
	var selections []engine.Selection
	if word == string(allScenarios) {
		for _, name := range scenario.Names() {
			selections = append(selections, engine.Selection{Scenario: name})
		}
		return selections, nil
	}
	for link := range strings.SplitSeq(word, scenario.Link) {
		name, target, hasTarget := strings.Cut(strings.TrimSpace(link), "=")
		switch s := scenario.Named(report.Scenario(name)); {
		case name == string(allScenarios) && !hasTarget:
			return nil, fmt.Errorf("%s: all cannot be part of a chain", word)
		case s == nil && name != string(allScenarios):
			return nil, fmt.Errorf("no scenario is called %q; want all, or any of %s", name, joinWords(scenario.Names()))
		case hasTarget && (s == nil || !s.Last().TakesTarget()):
			return nil, fmt.Errorf("%s takes no target; %s do", name, fact.And(namesWithTargets()))
		case hasTarget && target == "":
			return nil, fmt.Errorf("%s= needs a target after it", name)
		}
		selections = append(selections, engine.Selection{Scenario: report.Scenario(name), Target: target})
	}
	switch len(selections) {
	case 1:
		return selections, nil
	case 2:
		first, chain := selections[0], selections[1]
		chain.Scenario, chain.FirstTarget = first.Scenario+scenario.Link+chain.Scenario, first.Target
		return []engine.Selection{chain}, nil
	}
	return nil, fmt.Errorf("%s: a chain has two scenarios, as in node-loss+drain", word)
}

func namesWithTargets() (names []string) {
	for _, s := range scenario.All() {
		if s.Last().TakesTarget() {
			names = append(names, string(s.Name))
		}
	}
	return names
}
