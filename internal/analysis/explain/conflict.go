// Package explain finds the few facts that make an effect occur, and words them.
package explain

import (
	"cmp"
	"slices"

	"github.com/berth/berth/internal/fact"
)

// Conflict returns a subset of the facts with which the effect still recurs,
// and from which no one fact can be taken without losing it. Facts that keep
// ranks lower are given up first, so of several such sets it finds one that keeps the higher.
func Conflict(facts []fact.Fact, keep func(fact.Fact) int, recurs func(*fact.Set) bool) []fact.Fact {
	// Among equals, the first that the engine met is kept: the lowest ordinal, the first container.
	facts = slices.Clone(facts)
	slices.Reverse(facts)
	slices.SortStableFunc(facts, func(a, b fact.Fact) int { return cmp.Compare(keep(a), keep(b)) })
	m := &minimiser{facts: facts, dropped: make([]bool, len(facts)), tooFew: map[string]bool{}, recurs: recurs}
	m.halve(0, len(facts))
	// Relaxing a rule can also take choices away, so a fact that was needed may not be once others are gone.
	for again := true; again; {
		again = false
		for i := range facts {
			if !m.dropped[i] && m.try(i, i+1) {
				again = true
			}
		}
	}
	kept := m.kept(0, 0)
	slices.Reverse(kept)
	return kept
}

type minimiser struct {
	facts   []fact.Fact
	dropped []bool
	recurs  func(*fact.Set) bool
	// tooFew holds the sets of facts with which the effect did not recur. Halving comes to many of them twice.
	tooFew map[string]bool
}

func (m *minimiser) kept(from, to int) []fact.Fact {
	var kept []fact.Fact
	for i, f := range m.facts {
		if !m.dropped[i] && (i < from || i >= to) {
			kept = append(kept, f)
		}
	}
	return kept
}

// try drops a range of facts if the effect recurs without them.
func (m *minimiser) try(from, to int) bool {
	set := make([]byte, len(m.facts))
	for i, dropped := range m.dropped {
		if dropped || i >= from && i < to {
			set[i] = 1
		}
	}
	if m.tooFew[string(set)] || !m.recurs(fact.Only(m.kept(from, to))) {
		m.tooFew[string(set)] = true
		return false
	}
	for i := from; i < to; i++ {
		m.dropped[i] = true
	}
	return true
}

// halve tries many facts at once, since most have nothing to do with the effect.
func (m *minimiser) halve(from, to int) {
	if from == to || m.try(from, to) || to-from == 1 {
		return
	}
	if to-from <= 3 {
		for i := from; i < to; i++ {
			m.try(i, i+1)
		}
		return
	}
	m.halve(from, (from+to)/2)
	m.halve((from+to)/2, to)
}
