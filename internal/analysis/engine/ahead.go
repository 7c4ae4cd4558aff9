package engine

import (
	"context"

	"github.com/berth/berth/internal/analysis/explain"
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/analysis/search"
	"github.com/berth/berth/internal/cluster"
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

func (r *run) reasoning(subject explain.Subject, outcome *search.Outcome) reasoned {
	reason := func() reasoned { return reasoned{subject.CountedMessage(outcome), subject.Causes(outcome)} }
	if r.reasoned == nil {
		return reason()
	}
	return r.reasoned.Get(reasoningKey{subject, outcome.Effect}, reason)
}

// With fewer workloads than this, a crowd's histories are too short to be worth starting early.
const manyWorkloads = 1_000

// worksAhead is false where a run may be cut short, since the cheap steps must then reach every result first.
func (r *run) worksAhead(ctx context.Context, refs []manifest.Ref) bool {
	_, timed := ctx.Deadline()
	return r.Apply == nil && len(refs) >= manyWorkloads && r.Meter == nil && !timed
}

// beginAhead is beginAll in an order that fills all cores, and gives the same report. The histories of
// a lost zone take long and use one, so the other scenarios and the causes are worked out beside them.
func (r *run) beginAhead(ctx context.Context, refs []manifest.Ref, trials [][]trial) {
	early := func(t *trial) bool {
		return t.question.Scenario == scenario.Deploy || t.question.Scenario == scenario.ZoneLoss
	}
	progress := r.progress(len(refs), 2)
	work.InParallel(len(refs), func(i int) {
		r.beginEach(ctx, refs[i], trials[i], early)
		progress()
	})
	losses := inquiriesOf(trials, func(t *trial) *search.Inquiry {
		if t.question.Scenario != scenario.ZoneLoss {
			return nil
		}
		return t.asIs
	})
	r.reasoned = new(cluster.Memo[reasoningKey, reasoned])
	work.InParallel(1+len(refs), func(job int) {
		if job == 0 {
			search.PlayCrowds(ctx, losses)
			return
		}
		ref, own := refs[job-1], trials[job-1]
		r.beginEach(ctx, ref, own, func(t *trial) bool { return !early(t) })
		for i := 0; i < len(own) && !r.VerdictsOnly; i++ {
			r.explainSettled(ref, &own[i])
		}
		progress()
	})
}

// explainSettled reasons about the errors and warnings that no further search can change.
func (r *run) explainSettled(ref manifest.Ref, t *trial) {
	if t.asIs == nil || !t.asIs.Settled() {
		return
	}
	s := t.question.Scenario
	for _, outcome := range t.asIs.Answer().Outcomes {
		if subject := r.subject(r.explorerFor(s, false).Catalog, ref, s); subject.Grade(&outcome) != report.Note {
			r.reasoning(subject, &outcome)
		}
	}
}
