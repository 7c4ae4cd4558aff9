package engine

import (
	"context"
	"sync/atomic"

	"github.com/berth/berth/internal/analysis/explain"
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/analysis/search"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/work"
	"github.com/berth/berth/report"
)

// reasoned is the costly part of a finding.
type reasoned struct {
	message string
	reasons []explain.Reason
}

type reasoningKey struct {
	subject explain.Subject
	effect  report.Effect
}

func (r *run) subject(catalog *control.Catalog, ref manifest.Ref, s *scenario.Scenario) explain.Subject {
	return explain.Subject{Catalog: catalog, Workload: catalog.Workload(ref), Scenario: s, ZoneLabel: r.ZoneLabel}
}

func (r *run) reasoning(subject explain.Subject, outcome *search.Outcome) (string, []explain.Reason) {
	if known, ok := r.reasoned[reasoningKey{subject, outcome.Effect}]; ok {
		return known.message, known.reasons
	}
	return subject.CountedMessage(outcome), subject.Causes(outcome)
}

// explainingAhead runs the deeper steps, and for as long as they last, explains the errors and warnings that they
// cannot change. A crowd's histories take one core, so this only fills another; the report is the same without it.
func (r *run) explainingAhead(ctx context.Context, refs []manifest.Ref, trials [][]trial, deeper func()) {
	// What a meter counts must not depend on timing.
	if r.VerdictsOnly || r.Meter != nil || len(refs) < manyWorkloads {
		deeper()
		return
	}
	var over atomic.Bool
	ahead := map[reasoningKey]reasoned{}
	jobs := []func(){
		func() {
			defer over.Store(true)
			deeper()
		},
		func() {
			for i := 0; i < len(refs) && !over.Load() && ctx.Err() == nil; i++ {
				for j := range trials[i] {
					r.explainSettled(refs[i], &trials[i][j], ahead)
				}
			}
		},
	}
	work.InParallel(len(jobs), func(i int) { jobs[i]() })
	r.reasoned = ahead
}

// With fewer workloads than this, causes take too little time to be worth starting early.
const manyWorkloads = 1_000

func (r *run) explainSettled(ref manifest.Ref, t *trial, into map[reasoningKey]reasoned) {
	if t.asIs == nil || !t.asIs.Settled() {
		return
	}
	s := t.question.Scenario
	for _, outcome := range t.asIs.Answer().Outcomes {
		if subject := r.subject(r.explorerFor(s, false).Catalog, ref, s); subject.Grade(&outcome) != report.Note {
			message, reasons := r.reasoning(subject, &outcome)
			into[reasoningKey{subject, outcome.Effect}] = reasoned{message, reasons}
		}
	}
}
