package engine

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/analysis/search"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/work"
	"github.com/berth/berth/report"
)

// verdict is all that was found about one workload.
type verdict struct {
	ref     manifest.Ref
	results []report.Result
	advice  []report.Advice
	// explanations give the findings their causes, which are left until it is known which findings are told.
	explanations []explanation
	assumptions  []string
	// participants are the workloads that were played with it.
	participants []manifest.Ref
	// ends is true if its deploy never succeeds, and waits if that needs a new node.
	ends, waits bool
	// unfinished is true if time ran out before its last scenario.
	unfinished bool
}

type explanation struct {
	scenario report.Scenario
	id       string
	describe func(*run) report.Finding
	// pods finds between which numbers the finding's pods vary.
	pods func() (fewest, most int, counted bool)
}

// mostPods is how many pods a finding can hit. Its own number is that of one history.
func (v verdict) mostPods(s report.Scenario, f report.Finding) int {
	for _, e := range v.explanations {
		if e.scenario != s || e.id != f.ID {
			continue
		}
		if _, most, counted := e.pods(); counted {
			return most
		}
	}
	return f.Pods
}

// judgeAll tries the workloads' scenarios, breadth first: every one gets the
// cheap steps before any gets a costly one. The deploy is always tried.
func (r *run) judgeAll(ctx context.Context, refs []manifest.Ref) []verdict {
	questions := r.questions
	deployAsked := len(questions) > 0 && questions[0].Scenario == scenario.Deploy
	if !deployAsked {
		questions = append([]search.Question{{Scenario: scenario.Deploy}}, questions...)
	}
	trials := make([][]trial, len(refs))
	for i := range trials {
		trials[i] = make([]trial, len(questions))
		for j, question := range questions {
			trials[i][j].question = question
		}
	}
	if r.worksAhead(ctx, refs) {
		r.beginAhead(ctx, refs, trials)
	} else {
		r.beginAll(ctx, refs, trials)
	}
	search.Finish(ctx, inquiriesOf(trials, func(t *trial) *search.Inquiry { return t.asIs }))
	if r.canGrow() {
		r.grow(ctx, refs, trials)
	}
	r.findRivals(ctx, refs, trials)
	verdicts := make([]verdict, len(refs))
	work.InParallel(len(refs), func(i int) { verdicts[i] = r.verdict(refs[i], trials[i], deployAsked) })
	return verdicts
}

func (r *run) canGrow() bool { return len(r.model.cluster.Pools) > 0 }

func (r *run) beginAll(ctx context.Context, refs []manifest.Ref, trials [][]trial) {
	progress := r.progress(len(refs), 1)
	work.InParallel(len(refs), func(i int) {
		r.beginEach(ctx, refs[i], trials[i], func(*trial) bool { return true })
		progress()
	})
}

// beginEach takes the cheap steps of some of a workload's trials, of which the deploy is the first.
func (r *run) beginEach(ctx context.Context, ref manifest.Ref, trials []trial, wanted func(*trial) bool) {
	deploy := &trials[0]
	for i := range trials {
		if t := &trials[i]; wanted(t) && (t == deploy || !deploy.ends() && (!r.canGrow() || !deploy.waits())) {
			r.begin(ctx, ref, t, false)
		}
	}
}

// progress returns what to call after each pass over each workload.
func (r *run) progress(workloads, passes int) func() {
	var done atomic.Int64
	return func() {
		if r.Progress != nil {
			r.Progress(int(done.Add(1))/passes, workloads)
		}
	}
}

func inquiriesOf(trials [][]trial, inquiry func(*trial) *search.Inquiry) (inquiries []*search.Inquiry) {
	for i := range trials {
		for j := range trials[i] {
			if q := inquiry(&trials[i][j]); q != nil {
				inquiries = append(inquiries, q)
			}
		}
	}
	return inquiries
}

// grow asks again, with the nodes that an autoscaler may add, wherever a pod lacks one. If
// that is so in the deploy, of the workload or of one that bears on it, all its scenarios start from there.
func (r *run) grow(ctx context.Context, refs []manifest.Ref, trials [][]trial) {
	waiting := slices.Clone(r.waiting)
	for i, ref := range refs {
		if trials[i][0].waits() {
			waiting = append(waiting, ref)
		}
	}
	work.InParallel(len(refs), func(i int) {
		deploy := &trials[i][0]
		fromStart := deploy.waits() || slices.ContainsFunc(deploy.answer().Participants, func(w *control.Workload) bool {
			return slices.Contains(waiting, w.Ref)
		})
		for j := range trials[i] {
			t := &trials[i][j]
			if fromStart && j > 0 {
				t.asIs = nil
			}
			if (fromStart || t.waits() || t.blockedBesideOthers()) && (j == 0 || !deploy.ends()) {
				r.begin(ctx, refs[i], t, true)
			}
		}
	})
	search.Finish(ctx, inquiriesOf(trials, func(t *trial) *search.Inquiry { return t.grown }))
}

func (r *run) verdict(ref manifest.Ref, trials []trial, deployAsked bool) verdict {
	v := verdict{ref: ref, ends: trials[0].ends(), waits: trials[0].waits()}
	for i := range trials {
		t := &trials[i]
		if v.unfinished = t.late; t.late || i > 0 && v.ends {
			break
		}
		answer := t.answer()
		for _, w := range answer.Participants {
			v.participants = append(v.participants, w.Ref)
		}
		sureToFail := v.ends || len(t.rivals) > 0
		mayBeSure := !answer.Exhaustive && len(answer.Outcomes) > 0
		if v.assumptions = append(v.assumptions, answer.Assumes...); deployAsked || i > 0 || sureToFail || mayBeSure {
			result, explanations := r.result(ref, t, answer)
			v.results, v.explanations = append(v.results, result), append(v.explanations, explanations...)
		}
	}
	return v
}

// explain gives the findings their causes, and the workloads their advice. What time leaves no room for stays without.
func (r *run) explain(ctx context.Context, verdicts []verdict, advises bool) {
	if r.VerdictsOnly {
		return
	}
	work.InParallel(len(verdicts), func(i int) {
		v := &verdicts[i]
		for _, e := range v.explanations {
			finding := v.finding(e.scenario, e.id)
			if finding != nil && ctx.Err() == nil && (!r.BareNotes || finding.Severity != report.Note) {
				if explained := e.describe(r); ctx.Err() == nil {
					*finding = explained
				}
			}
		}
		if advises && !v.ends && !v.unfinished && ctx.Err() == nil {
			v.advice = r.advise(ctx, r.now.Catalog.Workload(v.ref))
		}
	})
}

// finding returns nil for one that is no longer told.
func (v *verdict) finding(s report.Scenario, id string) *report.Finding {
	for _, result := range v.results {
		for i := range result.Findings {
			if result.Scenario == s && result.Findings[i].ID == id {
				return &result.Findings[i]
			}
		}
	}
	return nil
}

// poolsFor names the pools that can add a node which suits a workload and has room for its pod.
func (r *run) poolsFor(w *control.Workload) []string {
	catalog := r.grown().Catalog
	revision := catalog.Workload(w.Ref).Latest().Revision
	var names []string
	for n := range catalog.Eligible(revision).Drop(catalog.View.Registered()).All() {
		node, fits := catalog.View.Nodes[n], true
		for _, amount := range catalog.AdmittedPod(revision).Requests {
			fits = fits && catalog.View.Free(amount.Name)[n] >= amount.Value
		}
		if fits && !slices.Contains(names, node.Pool.Name) {
			names = append(names, node.Pool.Name)
		}
	}
	return names
}
