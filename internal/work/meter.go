// Package work counts what the engine does, so that a limit on it gives the same report on any machine.
package work

import (
	"context"
	"math"
	"sync/atomic"
)

// Meter adds up steps. One step is about what a search spends on a state with a few pods.
// It may be used from many goroutines. The zero Meter has no limit, and a nil one counts nothing either.
type Meter struct {
	spent atomic.Int64
	// limit is 0 for none. stop, if it is set, is called once more than that is spent.
	limit int
	stop  func()
}

// Limited returns a meter that has this many steps to give, and at least one.
func Limited(steps int) *Meter { return &Meter{limit: max(steps, 1)} }

// Add counts steps.
func (m *Meter) Add(steps int) {
	if m != nil && m.spent.Add(int64(steps)) > int64(m.limit) && m.stop != nil {
		m.stop()
	}
}

// Spent returns the steps so far. Read it between parallel parts, where it does not depend on their timing.
func (m *Meter) Spent() int {
	if m == nil {
		return 0
	}
	return int(m.spent.Load())
}

// Left returns the steps that may still be spent.
func (m *Meter) Left() int {
	if m == nil || m.limit == 0 {
		return math.MaxInt
	}
	return max(m.limit-m.Spent(), 0)
}

// Within runs a job that counts its steps on a meter of its own, and ends its context if they come to
// more than is left. It reports whether they did not. How far a job got that was ended depends on
// timing, so its result must be dropped; whether it is ended, and what it is charged, does not.
func (m *Meter) Within(ctx context.Context, job func(context.Context, *Meter)) bool {
	left := m.Left()
	if left == 0 {
		return false
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	own := &Meter{limit: left, stop: stop}
	job(ctx, own)
	m.Add(min(own.Spent(), left))
	return own.Spent() <= left
}
