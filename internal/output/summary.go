package output

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/report"
)

// summary counts what a run found and what it did not check.
type summary struct {
	clusters  []report.Cluster
	workloads int
	units     int
	roots     int
	scenarios []report.Scenario

	found              map[report.Severity]int
	ignored, baselined int

	assumptions, unmodelled, cutShort, unsettled, incomplete []string
	// since has no Ref unless only a change was checked.
	since report.Since
}

func summarize(r *report.Report, o outline) summary {
	s := summary{clusters: r.Clusters, found: map[report.Severity]int{}, incomplete: r.Incomplete, roots: len(o.roots)}
	if r.Since != nil {
		s.since = *r.Since
	}
	isNote := func(e *entry) bool { return e.finding != nil && e.severity == report.Note }
	all := append(slices.DeleteFunc(slices.Clone(o.mistakes), isNote), notesOf(r)...)
	for _, root := range o.roots {
		all = append(all, root.members...)
	}
	for _, e := range all {
		switch {
		case e.ignored == nil:
			s.found[e.severity]++
		case e.ignored.By == report.ByBaseline:
			s.baselined++
		default:
			s.ignored++
		}
	}
	workloads, units := map[[2]string]bool{}, map[string]bool{}
	var unmodelled, assumed groups
	for i := range r.Results {
		result := &r.Results[i]
		if !isLeftToOperator(result) {
			workloads[[2]string{result.Unit, result.Workload}], units[result.Unit] = true, true
		}
		for _, thing := range result.Unmodelled {
			unmodelled.add(thing, workloadName(result))
		}
		if !result.Exhaustive {
			s.cutShort = append(s.cutShort, cutShort(result))
		}
	}
	s.workloads, s.units, s.scenarios = len(workloads), len(units), scenariosOf(r)
	for _, thing := range unmodelled.keys {
		s.unmodelled = append(s.unmodelled, list(unmodelled.members[thing], 2)+": "+thing)
	}
	for _, c := range r.Clusters {
		for _, assumption := range c.Assumptions {
			assumed.add(assumption, c.Name)
		}
		for _, workload := range c.Unsettled {
			s.unsettled = append(s.unsettled, workloadName(&report.Result{Workload: workload})+" (on "+c.Name+")")
		}
	}
	for _, assumption := range assumed.keys {
		if on := assumed.members[assumption]; len(on) < len(r.Clusters) {
			assumption += " (on " + list(on, 3) + ")"
		}
		s.assumptions = append(s.assumptions, assumption)
	}
	return s
}

// notesOf has a note for each workload, scenario and effect. They cannot be counted by their causes, as
// mistakes are: a report that does not show its notes has none.
func notesOf(r *report.Report) (notes []*entry) {
	type key struct {
		unit, workload string
		scenario       report.Scenario
		effect         report.Effect
		ignored        bool
	}
	seen := map[key]bool{}
	for i := range r.Results {
		result := &r.Results[i]
		for j := range result.Findings {
			f := &result.Findings[j]
			k := key{result.Unit, result.Workload, result.Scenario, f.Effect, f.Ignored != nil}
			if f.Severity == report.Note && !seen[k] {
				seen[k], notes = true, append(notes, findingEntry(result, j))
			}
		}
	}
	return notes
}

// isLeftToOperator reports whether a result only stands for a custom resource, of which nothing was played.
func isLeftToOperator(r *report.Result) bool {
	kind, _, _ := strings.Cut(r.Workload, "/")
	return slices.Contains(r.Unmodelled, "the pods that the operator of "+kind+" makes")
}

// cutShort says which side of a verdict is open.
func cutShort(r *report.Result) string {
	text := fmt.Sprintf("%s (%s, on %s)", workloadName(r), r.Scenario, r.Cluster)
	tried := count(r.Orders, "order")
	seen := func(when report.When) bool {
		return slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.When == when })
	}
	switch {
	case len(r.Open) > 0:
		return text + ": " + strings.Join(r.Open, "; ")
	case r.Orders == 0:
		return text
	case seen(report.Always):
		return text + ": tried " + tried + "; seen in each, not proved certain"
	case seen(report.Sometimes):
		return text + ": tried " + tried + "; seen, and it may be worse"
	}
	return text + ": tried " + tried + "; seen in none, not proved"
}

func scenariosOf(r *report.Report) []report.Scenario {
	names := scenario.Names()
	tried := map[report.Scenario]bool{}
	for _, result := range r.Results {
		if tried[result.Scenario] = true; !slices.Contains(names, result.Scenario) {
			names = append(names, result.Scenario)
		}
	}
	return slices.DeleteFunc(names, func(name report.Scenario) bool { return !tried[name] })
}

// section is a titled list that qualifies the verdicts.
type section struct {
	Title string   `json:"title"`
	Items []string `json:"items"`
}

func (s summary) sections() []section {
	return slices.DeleteFunc([]section{
		{"assumed", s.assumptions},
		{"not modelled", s.unmodelled},
		{"not exhaustive", s.cutShort},
		{"no harm seen, not proved", s.unsettled},
		{"left out", s.incomplete},
		{"the same as at " + s.since.Ref, s.since.Unchanged},
	}, func(s section) bool { return len(s.Items) == 0 })
}

// scope says what was checked.
func (s summary) scope() string {
	on := count(len(s.clusters), "cluster")
	if len(s.clusters) == 1 {
		on = fmt.Sprintf("%s (%s)", s.clusters[0].Name, count(s.clusters[0].Nodes, "node"))
	}
	switch {
	case s.workloads == 0 && s.since.Ref != "" && len(s.incomplete) == 0:
		return "The change since " + s.since.Ref + " leaves no workload to check"
	case len(s.clusters) == 0:
		return "No workload was checked"
	case s.workloads == 0:
		return "No workload was checked on " + on
	}
	in := count(len(s.scenarios), "scenario")
	if len(s.scenarios) <= 2 {
		var names []string
		for _, scenario := range s.scenarios {
			names = append(names, string(scenario))
		}
		in = list(names, 2)
	}
	checked := count(s.workloads, "workload")
	if s.units > 1 {
		checked += " of " + count(s.units, "unit")
	}
	return fmt.Sprintf("Checked %s in %s on %s", checked, in, on)
}

// counts says what was found. It is empty where nothing was checked or found,
// since "no findings" would read as "fine".
func (s summary) counts() string {
	var parts []string
	for _, severity := range []report.Severity{report.Error, report.Warning, report.Note} {
		if n := s.found[severity]; n > 0 {
			parts = append(parts, count(n, string(severity)))
		}
		if severity == report.Warning && s.roots > 0 {
			parts[len(parts)-1] += " from " + count(s.roots, "root cause")
		}
	}
	if s.ignored > 0 {
		parts = append(parts, thousands(s.ignored)+" ignored")
	}
	if s.baselined > 0 {
		parts = append(parts, thousands(s.baselined)+" in the baseline")
	}
	if len(parts) == 0 && s.workloads > 0 {
		return "no findings"
	}
	return strings.Join(parts, ", ")
}

// outcome is the scope and the counts, as one sentence without its full stop.
func (s summary) outcome() string {
	if counts := s.counts(); counts != "" {
		return s.scope() + ": " + counts
	}
	return s.scope()
}

// hidden counts the entries that only -v shows.
func (s summary) hidden() int { return s.roots + s.found[report.Note] + s.ignored + s.baselined }

// unchecked is the closing count of what the verdicts do not cover.
func (s summary) unchecked() string {
	var parts []string
	if n := len(s.unmodelled); n > 0 {
		parts = append(parts, count(n, "thing")+" not modelled")
	}
	if n := len(s.cutShort); n > 0 {
		parts = append(parts, count(n, "result")+" not exhaustive")
	}
	if n := len(s.unsettled); n > 0 {
		parts = append(parts, count(n, "neighbour")+" not proved unharmed")
	}
	if n := len(s.incomplete); n > 0 {
		parts = append(parts, count(n, "part")+" left out")
	}
	if n := len(s.since.Unchanged); n > 0 {
		parts = append(parts, count(n, "unchanged part"))
	}
	switch {
	case s.workloads == 0 && s.since.Ref == "":
		return "Not checked: everything."
	case len(parts) == 0:
		return "Not checked: nothing."
	}
	return "Not checked: " + strings.Join(parts, ", ") + "."
}

// groups collects distinct members under keys, both in the order first seen.
type groups struct {
	keys    []string
	members map[string][]string
	seen    map[[2]string]bool
}

func (g *groups) add(key, member string) {
	if g.seen == nil {
		g.members, g.seen = map[string][]string{}, map[[2]string]bool{}
	}
	if g.seen[[2]string{key, member}] {
		return
	}
	g.seen[[2]string{key, member}] = true
	if g.members[key] == nil {
		g.keys = append(g.keys, key)
	}
	g.members[key] = append(g.members[key], member)
}
