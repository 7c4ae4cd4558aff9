package search

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/berth/berth/internal/analysis/effect"
	"github.com/berth/berth/internal/work"
)

// Inquiry is a question on its way to an answer. Each inquiry first gets the cheap
// steps, in Begin. Finish then shares the costly ones among those that are still open.
type Inquiry struct {
	explorer *Explorer
	first    Answer
}

// Begin counts, and searches briefly. It returns nil if ctx ends first.
func (e *Explorer) Begin(ctx context.Context, question Question) *Inquiry {
	answer := e.firstAnswer(ctx, question)
	if ctx.Err() != nil {
		return nil
	}
	return &Inquiry{e, answer}
}

// Ask answers one question. If ctx ends, the answer is not exhaustive.
func (e *Explorer) Ask(ctx context.Context, question Question) Answer {
	inquiry := e.Begin(ctx, question)
	if inquiry == nil {
		return Answer{}
	}
	Finish(ctx, []*Inquiry{inquiry})
	return inquiry.Answer()
}

// Settled reports whether Finish has nothing to do for it.
func (q *Inquiry) Settled() bool { return len(q.first.unsettled) == 0 }

// Answer says what is known so far.
func (q *Inquiry) Answer() Answer {
	answer := q.first
	if len(answer.unsettled) == 0 {
		return answer
	}
	answer.Outcomes, answer.unsettled = slices.Clone(answer.Outcomes), nil
	for _, d := range q.first.unsettled {
		more := d.answer()
		answer.add(more)
		answer.NeverRuns = answer.NeverRuns || more.NeverRuns
	}
	order := func(o Outcome) effects { return effect.Named(o.Effect).Bit() }
	slices.SortStableFunc(answer.Outcomes, func(a, b Outcome) int { return cmp.Compare(order(a), order(b)) })
	return answer
}

// All deep searches of one Finish together get this many allowances:
// those that hold all that matters, and those in a crowd.
const (
	allowancesForSearches = 8
	allowancesForCrowded  = 2
)

// Finish plays histories for the open inquiries together, and then searches deeply where that can help.
// If ctx ends, each keeps what it has.
func Finish(ctx context.Context, inquiries []*Inquiry) {
	unsettled := openQuestionsOf(inquiries)
	playCrowds(ctx, unsettled)
	var closed, crowded []*openQuestion
	for _, d := range unsettled {
		switch {
		case !d.cut:
		case !d.widened && (len(d.parts) == 0 || !d.settled.Exhaustive):
			closed = append(closed, d)
		case d.open():
			crowded = append(crowded, d)
		}
	}
	searchDeeply(ctx, closed, allowancesForSearches)
	searchDeeply(ctx, crowded, allowancesForCrowded)
	playCrowds(ctx, unsettled)
}

// PlayCrowds takes the first step of Finish early. It must be given all the inquiries of a scenario that has targets.
func PlayCrowds(ctx context.Context, inquiries []*Inquiry) {
	playCrowds(ctx, openQuestionsOf(inquiries))
}

func openQuestionsOf(inquiries []*Inquiry) (unsettled []*openQuestion) {
	for _, q := range inquiries {
		unsettled = append(unsettled, q.first.unsettled...)
	}
	return unsettled
}

// searchDeeply gives each question a like share of some allowances.
func searchDeeply(ctx context.Context, unsettled []*openQuestion, allowances int) {
	work.InParallel(len(unsettled), func(i int) {
		d := unsettled[i]
		whole := d.question.MaxStates
		allowance := min(whole, whole*allowances/len(unsettled)) / max(len(d.parts), 1)
		if allowance < 2*whole/firstShare && d.settled.Exhaustive || ctx.Err() != nil {
			return
		}
		deeper := *d
		deeper.sightings, deeper.avoided = slices.Clone(d.sightings), maps.Clone(d.avoided)
		if deeper.examine(max(allowance, whole/firstShare), true); ctx.Err() == nil {
			*d = deeper
		}
	})
}
