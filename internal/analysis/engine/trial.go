package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/berth/berth/internal/analysis/search"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/report"
)

// trial is one workload in one scenario, on its way to a result.
type trial struct {
	question search.Question
	// refusal is set where the API server refuses the workload's object, so that nothing is played.
	refusal *report.Finding
	// asIs asks about the present nodes, and grown about those that an autoscaler may add as well. Either may be nil.
	asIs, grown *search.Inquiry
	// late is true if time ran out before it could begin.
	late bool
	// rivals is set for a deploy in which these workloads, its own among them, can never all run.
	rivals []*control.Workload
}

// inquiry returns the one whose answer counts.
func (t *trial) inquiry() *search.Inquiry { return cmp.Or(t.grown, t.asIs) }

func (t *trial) answer() search.Answer {
	if t.inquiry() == nil {
		return search.Answer{NeverRuns: t.refusal != nil}
	}
	return t.inquiry().Answer()
}

// ends reports whether a deploy never succeeds. That is then the one finding, whatever was asked.
func (t *trial) ends() bool {
	answer := t.answer()
	return t.refusal != nil || answer.NeverRuns && len(answer.Outcomes) > 0
}

// waits reports whether a pod lacks a node while no node is added.
func (t *trial) waits() bool {
	return t.asIs != nil && slices.ContainsFunc(t.asIs.Answer().Outcomes, waitsForRoom)
}

// blockedBesideOthers reports whether a drain may hang only because another workload's pod lacks a node.
func (t *trial) blockedBesideOthers() bool {
	answer := t.answer()
	return len(answer.Participants) > 1 &&
		slices.ContainsFunc(answer.Outcomes, func(o search.Outcome) bool { return o.Effect == report.Blocked })
}

func waitsForRoom(outcome search.Outcome) bool { return outcome.Effect == report.Pending }

// begin takes a trial's cheap steps.
func (r *run) begin(ctx context.Context, ref manifest.Ref, t *trial, grows bool) {
	if r.model.cluster.CouldNotRead("Node") {
		return
	}
	if finding, ok := r.refused(r.now.Catalog.Workload(ref), t.question.Scenario); ok {
		t.refusal = &finding
		return
	}
	if t.late = ctx.Err() != nil; t.late {
		return
	}
	explorer, question := r.explorerFor(t.question.Scenario, grows), t.question
	question.Workload = explorer.Catalog.Workload(ref)
	inquiry := explorer.Begin(ctx, question)
	if t.late = inquiry == nil; grows {
		t.grown = inquiry
	} else {
		t.asIs = inquiry
	}
}

// result describes what a trial has found. Beside each finding it returns a way to make it again with its causes.
func (r *run) result(ref manifest.Ref, t *trial, answer search.Answer) (report.Result, []explanation) {
	w, s := r.now.Catalog.Workload(ref), t.question.Scenario
	result := report.Result{
		Cluster: r.model.cluster.Name, Workload: ref.String(), Scenario: s.Name,
		Unmodelled: r.unmodelled(w, s), Findings: []report.Finding{},
	}
	r.describeNeed(&result, w, s)
	if t.refusal != nil {
		result.Findings, result.Exhaustive = append(result.Findings, *t.refusal), true
		return result, nil
	}
	var explanations []explanation
	add := func(outcome search.Outcome, describe func(*run) report.Finding) {
		brief := *r
		brief.VerdictsOnly = true
		finding := describe(&brief)
		result.Findings = append(result.Findings, finding)
		explanations = append(explanations, explanation{s.Name, finding.ID, describe, outcome.Range})
	}
	if t.grown != nil && t.asIs != nil {
		for _, outcome := range t.asIs.Answer().Outcomes {
			if waitsForRoom(outcome) && !slices.ContainsFunc(answer.Outcomes, waitsForRoom) {
				add(outcome, func(r *run) report.Finding { return r.growthNote(w, s, &outcome) })
			}
		}
	}
	for _, outcome := range answer.Outcomes {
		catalog := r.explorerFor(s, t.grown != nil).Catalog
		add(outcome, func(r *run) report.Finding {
			return t.amongRivals(r.finding(catalog, ref, s, &outcome, ""), outcome)
		})
	}
	if result.Exhaustive = answer.Exhaustive; !answer.Exhaustive {
		result.Orders, result.Open = answer.Orders, answer.Open()
	}
	result.Unmodelled = append(result.Unmodelled, answer.Guesses...)
	if slices.ContainsFunc(answer.Outcomes, waitsForRoom) {
		result.Unmodelled = append(result.Unmodelled, r.unknownGrowth(w)...)
	}
	return result, explanations
}
