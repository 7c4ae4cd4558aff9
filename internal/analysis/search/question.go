package search

import (
	"fmt"
	"slices"

	"github.com/berth/berth/internal/analysis/effect"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/report"
)

// openQuestion is a play that counting and a short search have left open.
type openQuestion struct {
	question *play
	// core is the play with the workloads that rules tie to the judged one.
	core *play
	// settled is the answer for the targets that a search has held whole, and parts are the others.
	settled Answer
	parts   []*part
	// certain holds the effects that every deploy has at some target, and stranded says that of pending.
	certain  effects
	stranded bool
	// cut is true if a search ran out of its allowance, and widened if that one held bystanders.
	cut, widened bool

	// sightings are the outcomes that histories have shown, by target and effect.
	sightings []sighting
	// avoided gives, by target, the effects that some history did not have. All are from one deploy.
	avoided map[string]effects
	// escaped holds the effects that an earlier deploy avoided at all targets.
	escaped effects
	orders  int
	// crowded is true once histories of the whole crowd have been played for it.
	crowded bool
}

// part is one target of an open question. The zero target stands for all, or for none.
type part struct {
	target
	bounds
}

type sighting struct {
	target string
	bit    effects
	Outcome
}

// told is false for an outcome that only adds its target to another one's history.
func (o *Outcome) told() bool { return o.Shortage != nil || o.Recurs != nil || o.Dip != nil }

// open reports whether more work could change the answer.
func (d *openQuestion) open() bool {
	return !d.settled.Exhaustive && d.cut || d.unseen() != 0 || d.unavoided() != 0 || d.ungraded() != 0
}

func (d *openQuestion) possible() (possible effects) {
	for _, part := range d.parts {
		possible |= part.possible
	}
	return possible
}

// known returns the effects that have a history, and those of them that are proved to be in all.
func (d *openQuestion) known() (seen, always effects) {
	for _, outcome := range d.settled.Outcomes {
		if bit := effect.Named(outcome.Effect).Bit(); outcome.When == report.Always && d.settled.Exhaustive {
			seen, always = seen|bit, always|bit
		} else {
			seen |= bit
		}
	}
	for _, s := range d.sightings {
		if seen |= s.bit; s.told() {
			always |= s.bit & d.certainAt(s.target)
		}
	}
	return seen, always
}

func (d *openQuestion) certainAt(target string) effects {
	certain := d.certain
	for _, part := range d.parts {
		if part.name == target || !part.nodes.Exists() {
			certain |= part.certain
		}
	}
	if d.stranded && d.avoided[target]&pending == 0 &&
		!slices.ContainsFunc(d.parts, func(p *part) bool { return p.certain&pending != 0 }) {
		certain |= pending
	}
	return certain
}

// unseen holds the effects that are neither ruled out nor shown.
func (d *openQuestion) unseen() effects {
	seen, _ := d.known()
	return d.possible() &^ seen
}

// unavoided holds the effects that are shown, and at some target are neither proved certain nor known to be avoidable.
func (d *openQuestion) unavoided() (open effects) {
	for _, part := range d.parts {
		open |= part.possible &^ d.avoided[part.name]
	}
	seen, always := d.known()
	return open & seen &^ always &^ d.escaped
}

// ungraded holds the effects that are shown, but not yet under the scheduler's own scores with the workload starved.
func (d *openQuestion) ungraded() effects {
	if d.crowded {
		return 0
	}
	return d.belowWorstGrade()
}

func (d *openQuestion) belowWorstGrade() effects {
	seen, always := d.known()
	open := seen & d.possible() &^ always
	graded := func(o *Outcome) {
		if o.Likely && (o.Starves || o.Effect == report.Blocked || !d.question.Scenario.Last().TakesTarget()) {
			open &^= effect.Named(o.Effect).Bit()
		}
	}
	for i := range d.settled.Outcomes {
		graded(&d.settled.Outcomes[i])
	}
	for i := range d.sightings {
		graded(&d.sightings[i].Outcome)
	}
	return open
}

func (d *openQuestion) avoid(t target, found effects) {
	if d.avoided == nil {
		d.avoided = map[string]effects{}
	}
	d.avoided[t.name] |= found
}

// nextDeploy forgets what was avoided from the last deploy, unless it was at every target.
func (d *openQuestion) nextDeploy() {
	escaped := effect.Everything
	for _, part := range d.parts {
		escaped &= ^part.possible | d.avoided[part.name]
	}
	d.escaped, d.avoided = d.escaped|escaped, nil
}

// sightingAt returns nil if the effect has not been seen at the target.
func (d *openQuestion) sightingAt(target string, bit effects) *sighting {
	if i := slices.IndexFunc(d.sightings, func(s sighting) bool { return s.target == target && s.bit == bit }); i >= 0 {
		return &d.sightings[i]
	}
	return nil
}

// sight keeps the worst outcome of each effect at a target.
func (d *openQuestion) sight(t target, outcome Outcome) {
	bit := effect.Named(outcome.Effect).Bit()
	if outcome.When == report.Always && d.certainAt(t.name)&bit == 0 && d.avoided[t.name]&bit != 0 {
		outcome.When = report.Sometimes
	}
	if known := d.sightingAt(t.name, bit); known == nil {
		d.sightings = append(d.sightings, sighting{t.name, bit, outcome})
	} else if outcome.rank() > known.rank() && (!known.told() || outcome.told()) {
		known.Outcome = outcome
	}
}

// answer says what is known. An effect is called certain only where that is proved.
func (d *openQuestion) answer() Answer {
	answer := Answer{Exhaustive: true, Orders: d.orders}
	answer.add(d.settled)
	if d.core != nil {
		answer.Participants = union(answer.Participants, d.core.participants)
	}
	if len(d.parts) == 0 {
		answer.NeverRuns = d.settled.NeverRuns
		return answer
	}
	for _, told := range []bool{true, false} {
		for _, s := range d.sightings {
			if s.When = report.Sometimes; told && d.certainAt(s.target)&s.bit != 0 {
				s.When, s.Likely = report.Always, true
			}
			if s.told() == told {
				answer.merge(s.Outcome)
			}
		}
	}
	seen, always := d.known()
	open, stuck := openSides{unseen: d.unseen(), unavoided: d.unavoided()}, pending|rejected
	if d.question.Scenario.OnlyDeploys() {
		// A StatefulSet that only holds pods back goes on to the other scenarios.
		heldBack := func(s sighting) bool { return s.Verdict.HeldBack > 0 && s.Verdict.Runs() }
		answer.NeverRuns = always&stuck != 0 && !slices.ContainsFunc(d.sightings, heldBack)
		// Histories that avoid each of the two do not show that the workload ever runs.
		if always&stuck == 0 && seen&stuck == stuck && d.avoided[""]&incomplete == 0 {
			open.unavoided |= stuck
		}
	}
	if open.unseen|open.unavoided != 0 {
		answer.Exhaustive, answer.open = false, answer.open.or(open)
	}
	return answer
}

// openSides is what an answer leaves open.
type openSides struct {
	// unseen holds the effects that are neither shown nor ruled out, and unavoided those that may be certain.
	unseen, unavoided effects
	// cutShort is true if a search waits for a longer one, and ungraded if that for the likely histories was cut.
	cutShort, ungraded bool
}

func (o openSides) or(other openSides) openSides {
	return openSides{
		o.unseen | other.unseen, o.unavoided | other.unavoided, o.cutShort || other.cutShort, o.ungraded || other.ungraded,
	}
}

// Open says which side of an answer that is not exhaustive is not known.
func (a Answer) Open() []string {
	var sides []string
	if a.open.cutShort {
		sides = append(sides, "not searched to the end")
	}
	if a.open.ungraded {
		sides = append(sides, "seen; whether the scheduler's scores lead there is not known")
	}
	for _, e := range effect.All() {
		seen := slices.ContainsFunc(a.Outcomes, func(o Outcome) bool { return o.Effect == e.Name })
		switch {
		case (a.open.unseen|a.open.unavoided)&e.Bit() == 0:
		case seen:
			sides = append(sides, fmt.Sprintf("%s: seen; may be certain", e.Name))
		default:
			sides = append(sides, fmt.Sprintf("%s: seen in none of %s, not proved", e.Name, fact.Count(a.Orders, "order")))
		}
	}
	return sides
}
