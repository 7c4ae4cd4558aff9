// Package ignore marks the findings that a user has set aside. They stay in
// the report, so that the summary can count them.
package ignore

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/berth/berth/internal/analysis/advice"
	"github.com/berth/berth/internal/analysis/effect"
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/report"
)

// everything is the word for every finding and all advice.
const everything = "all"

// Rule sets aside some findings of some workloads.
type Rule struct {
	// Workload is Kind/namespace/name, where * stands for any part of a
	// segment. Empty means every workload.
	Workload string
	// Cluster is a name, where * stands for any text. Empty means every cluster.
	Cluster string
	// InUnit, if set, limits the rule to some units of a repository.
	InUnit func(unit string) bool
	// Words name the findings: all, a scenario, an effect, scenario/effect, a
	// finding's id or an advice rule.
	Words []string
	report.Ignored
}

// Apply marks what the rules match. The first rule that matches gives the reason.
func Apply(r *report.Report, rules []Rule) {
	if len(rules) == 0 {
		return
	}
	// Annotations give a rule to each workload, so most rules are found by name.
	byWorkload := map[string][]Rule{}
	for _, rule := range rules {
		name := rule.Workload
		if strings.Contains(name, "*") {
			name = ""
		}
		byWorkload[name] = append(byWorkload[name], rule)
	}
	// A rule that names a custom resource covers its workloads.
	madeBy := map[string]string{}
	for _, result := range r.Results {
		if result.MadeBy != "" {
			madeBy[result.Workload] = result.MadeBy
		}
	}
	find := func(unit, cluster, workload string, names ...string) *report.Ignored {
		resource := cmp.Or(madeBy[workload], workload)
		for _, rule := range slices.Concat(byWorkload[workload], byWorkload[resource], byWorkload[""]) {
			if rule.InUnit != nil && (unit == "" || !rule.InUnit(unit)) {
				continue
			}
			if rule.covers(cluster, workload, names) || rule.covers(cluster, resource, names) {
				return &rule.Ignored
			}
		}
		return nil
	}
	for _, result := range r.Results {
		for i := range result.Findings {
			f, scenario := &result.Findings[i], string(result.Scenario)
			names := append([]string{scenario, string(f.Effect), scenario + "/" + string(f.Effect), f.ID}, f.Aliases...)
			f.Ignored = find(result.Unit, result.Cluster, result.Workload, names...)
		}
	}
	for i := range r.Advice {
		a := &r.Advice[i]
		a.Ignored = find(a.Unit, a.Cluster, a.Workload, a.Rule)
	}
}

func (r Rule) covers(cluster, workload string, names []string) bool {
	// The name of a context may hold slashes that part nothing.
	flat := strings.NewReplacer("/", "\x00").Replace
	named := func(word string) bool { return word == everything || slices.Contains(names, word) }
	return slices.ContainsFunc(r.Words, named) && matches(r.Workload, workload) &&
		matches(flat(r.Cluster), flat(cluster))
}

func matches(pattern, name string) bool {
	matched, _ := path.Match(onlyStars.Replace(pattern), name)
	return pattern == "" || matched
}

// onlyStars leaves * as the one special character, so no pattern is malformed.
var onlyStars = strings.NewReplacer(`\`, `\\`, `[`, `\[`, `?`, `\?`)

var findingID = regexp.MustCompile(`^[0-9a-f]{8}$`)

// CheckWord refuses a word that could never match, so that a typo is not
// mistaken for a finding that went away.
func CheckWord(word string) error {
	isScenario := func(s string) bool { return scenario.Named(report.Scenario(s)) != nil }
	isEffect := func(s string) bool { return effect.Named(report.Effect(s)) != nil }
	first, second, _ := strings.Cut(word, "/")
	if word == everything || isScenario(word) || isEffect(word) || (isScenario(first) && isEffect(second)) ||
		findingID.MatchString(word) || slices.Contains(advice.Rules(), word) {
		return nil
	}
	return fmt.Errorf("%q is not all, a scenario, an effect, scenario/effect, a finding's id or an advice rule", word)
}
