package output

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/report"
)

// What the page's script reads. It is already worded, so that the page and the
// text report cannot differ.
type (
	pageData struct {
		Columns  []string       `json:"columns"`
		Clusters []*pageCluster `json:"clusters"`
		Sections []section      `json:"sections"`
		Troubles []pageTrouble  `json:"troubles"`
		Panels   []pagePanel    `json:"panels"`
		Lead     pageLead       `json:"lead"`
	}
	pageCluster struct {
		Name    string         `json:"name"`
		Verdict string         `json:"verdict"`
		Zones   []report.Zone  `json:"zones"`
		Usage   []report.Usage `json:"usage,omitempty"`
		Rows    []*pageRow     `json:"rows"`
		byName  map[[2]string]*pageRow
	}
	pageRow struct {
		Unit     string   `json:"unit,omitempty"`
		Workload string   `json:"workload"`
		Verdicts []string `json:"verdicts"`
		// Cards holds what there is to tell, by the index of the column.
		Cards    map[int][]pageCard `json:"cards,omitempty"`
		verdicts []verdict
	}
	pageCard struct {
		Verdict   string              `json:"verdict"`
		Headline  string              `json:"headline"`
		Context   string              `json:"context"`
		Remarks   []string            `json:"remarks,omitempty"`
		Causes    [][3]string         `json:"causes,omitempty"`
		Fixes     []pageFix           `json:"fixes,omitempty"`
		NoFix     string              `json:"noFix,omitempty"`
		Command   string              `json:"command,omitempty"`
		Steps     []pageStep          `json:"steps,omitempty"`
		Placement []report.Placement  `json:"placement,omitempty"`
		Running   []report.RunningPod `json:"running,omitempty"`
		Volumes   []report.Volume     `json:"volumes,omitempty"`
		Ties      []pageTie           `json:"ties,omitempty"`
		Targets   []string            `json:"targets,omitempty"`
	}
	pageFix struct {
		Summary  string   `json:"summary"`
		Notes    []string `json:"notes,omitempty"`
		Commands []string `json:"commands,omitempty"`
	}
	pageStep struct {
		report.Step
		Text string `json:"text"`
	}
)

// The columns that are not scenarios.
const (
	explanationColumn = "now"
	strandedColumn    = "pods"
	adviceColumn      = "advice"
)

func pageDataOf(r *report.Report, o outline, s summary, opts Options) *pageData {
	d := &pageData{Columns: pageColumns(r, s), Sections: s.sections(), Troubles: troublesOf(o), Panels: panelsOf(r)}
	d.Lead = pageLeadOf(r)
	for _, c := range r.Clusters {
		cluster := &pageCluster{Name: c.Name, Zones: c.Zones, byName: map[[2]string]*pageRow{}}
		if sharesOf(c) != nil {
			cluster.Usage = c.Usage
		}
		d.Clusters = append(d.Clusters, cluster)
	}
	otherSteps := otherStepsEach(r)
	for i := range r.Results {
		result := &r.Results[i]
		var cards []pageCard
		for j := range result.Findings {
			cards = append(cards, cardOf(findingEntry(result, j), opts, otherSteps))
		}
		at := pageLink{result.Cluster, result.Unit, result.Workload, string(result.Scenario)}
		d.add(at, verdictOf(result), append(cards, gapCards(result)...)...)
	}
	for _, a := range r.Advice {
		e := adviceEntry(a)
		d.add(linkTo(e), severityVerdict(a.Severity, a.Ignored), cardOf(e, opts, 0))
	}
	for _, e := range r.Explanations {
		d.add(pageLink{Cluster: e.Cluster, Workload: e.Workload, Column: explanationColumn}, noted, explanationCard(e))
	}
	for _, p := range r.Stranded {
		d.add(pageLink{Cluster: p.Cluster, Workload: p.Workload, Column: strandedColumn}, failed, strandedCard(p))
	}
	for i, c := range d.Clusters {
		c.finish(r.Clusters[i].Incomplete)
	}
	return d
}

func pageColumns(r *report.Report, s summary) []string {
	var columns []string
	if len(r.Explanations) > 0 {
		columns = append(columns, explanationColumn)
	}
	for _, scenario := range s.scenarios {
		columns = append(columns, string(scenario))
	}
	if len(r.Stranded) > 0 {
		columns = append(columns, strandedColumn)
	}
	if len(r.Advice) > 0 {
		columns = append(columns, adviceColumn)
	}
	return columns
}

// add fills one cell, of every cluster where none is named.
func (d *pageData) add(at pageLink, v verdict, cards ...pageCard) {
	index, key := slices.Index(d.Columns, at.Column), [2]string{at.Unit, at.Workload}
	for _, c := range d.Clusters {
		if index < 0 || (at.Cluster != "" && at.Cluster != c.Name) {
			continue
		}
		row := c.byName[key]
		if row == nil {
			row = &pageRow{
				Unit: at.Unit, Workload: at.Workload,
				Cards: map[int][]pageCard{}, verdicts: make([]verdict, len(d.Columns)),
			}
			c.byName[key], c.Rows = row, append(c.Rows, row)
		}
		row.verdicts[index] = max(row.verdicts[index], v)
		if len(cards) > 0 {
			row.Cards[index] = append(row.Cards[index], cards...)
		}
	}
}

// finish puts the worst rows first, and words the verdicts.
func (c *pageCluster) finish(incomplete bool) {
	slices.SortStableFunc(
		c.Rows,
		func(a, b *pageRow) int { return cmp.Compare(slices.Max(b.verdicts), slices.Max(a.verdicts)) },
	)
	worst := untried
	if incomplete {
		worst = unknown
	}
	for _, row := range c.Rows {
		for _, v := range row.verdicts {
			row.Verdicts, worst = append(row.Verdicts, v.String()), max(worst, v)
		}
	}
	c.Verdict = worst.String()
}

func cardOf(e *entry, opts Options, otherSteps int) pageCard {
	card := pageCard{
		Verdict:  severityVerdict(e.severity, e.ignored).String(),
		Headline: e.headline(),
		Context:  e.context(),
	}
	if e.ignored != nil {
		card.Remarks = append(card.Remarks, string(e.severity)+", "+ignoredText(e.ignored))
	}
	for _, c := range e.causes {
		card.Causes = append(card.Causes, [3]string{place(c), quote(c), causeText(c)})
	}
	f := e.finding
	if f == nil {
		return card
	}
	if f.Shared != "" {
		card.Remarks = append(card.Remarks, f.Shared)
	}
	if len(f.Targets) > 1 {
		card.Remarks = append(card.Remarks, "At "+list(f.Targets, mostListed)+". The steps play the first.")
	}
	for _, fix := range f.Fixes {
		card.Fixes = append(card.Fixes, pageFix{fix.Summary, fixNotes(fix), fix.Commands})
	}
	card.Command, card.NoFix = opts.commandFor(f), e.whyNoFix()
	var leftOut int
	if card.Steps, leftOut = pageSteps(e, otherSteps); leftOut > 0 {
		remark := "Left out: " + count(leftOut, "step") + " of other workloads. -o json has them."
		card.Remarks = append(card.Remarks, remark)
	}
	card.Placement, card.Running, card.Volumes = f.Placement, f.Running, f.Volumes
	card.Ties, card.Targets = tiesOf(e), f.Targets
	return card
}

// gapCards says why a result is not known to be complete.
func gapCards(r *report.Result) []pageCard {
	if r.Exhaustive && len(r.Unmodelled) == 0 {
		return nil
	}
	card := pageCard{
		Verdict:  unknown.String(),
		Headline: objectName(r.Workload) + ": not fully checked",
		Context:  string(r.Scenario) + ", on " + r.Cluster,
	}
	for _, thing := range r.Unmodelled {
		card.Remarks = append(card.Remarks, "Not modelled: "+thing)
	}
	if !r.Exhaustive {
		card.Remarks = append(card.Remarks, "Not exhaustive: "+cutShort(r))
	}
	return []pageCard{card}
}

func explanationCard(e report.Explanation) pageCard {
	card := pageCard{Verdict: noted.String(), Headline: explanationHeadline(e), Context: "now, on " + e.Cluster}
	for _, group := range e.Groups {
		card.Causes = append(
			card.Causes,
			[3]string{count(len(group.Nodes), "node"), list(group.Nodes, 2), strings.Join(group.Reasons, "; ")},
		)
	}
	if miss := e.NearestMiss; miss != nil {
		card.Remarks = []string{"Nearest miss: " + list(miss.Nodes, 2) + ": " + strings.Join(miss.Reasons, "; ")}
	}
	for _, remedy := range e.Remedies {
		card.Fixes = append(card.Fixes, pageFix{Summary: remedy})
	}
	return card
}

func strandedCard(p report.StrandedPod) pageCard {
	card := pageCard{
		Verdict:  failed.String(),
		Headline: "Pod " + p.Pod + ": " + fate(p),
		Context:  "runs on " + p.Node,
		Fixes:    []pageFix{{Summary: p.Remedy}},
	}
	for _, c := range p.Claims {
		card.Remarks = append(card.Remarks, claimText(c))
	}
	return card
}
