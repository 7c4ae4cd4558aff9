package control

import (
	"slices"

	"github.com/berth/berth/report"
)

// History hands out the steps so far to many readers. It is good until the simulation changes.
type History struct {
	log *Log
	all []report.Step
	// byActor gives the places in the log of each actor's steps. Those that belong to none are under nil.
	byActor map[*Actor][]int
}

// History indexes the steps so far.
func (l *Log) History() *History {
	h := &History{log: l, byActor: map[*Actor][]int{}}
	for i, e := range l.events[:l.length] {
		if e.pod != nil {
			e.actor = e.pod.Actor
		}
		h.byActor[e.actor] = append(h.byActor[e.actor], i)
	}
	return h
}

// Len counts the steps.
func (h *History) Len() int { return int(h.log.length) }

// All returns the steps. Every caller gets the same list, which must not be changed.
func (h *History) All() []report.Step {
	if h.all == nil {
		h.all = h.log.Steps()
	}
	return h.all
}

// Of returns the steps of some actors, each after the last thing that was done to the nodes before it.
func (h *History) Of(actors []*Actor) []report.Step {
	var places []int
	for _, a := range actors {
		for _, place := range h.byActor[a] {
			if before, _ := slices.BinarySearch(h.byActor[nil], place); before > 0 {
				places = append(places, h.byActor[nil][before-1])
			}
			places = append(places, place)
		}
	}
	slices.Sort(places)
	var steps []report.Step
	for _, place := range slices.Compact(places) {
		steps = append(steps, h.log.stepOf(h.log.events[place]))
	}
	return steps
}
