package schedule

import "github.com/berth/berth/internal/work"

// trail holds what each edit overwrote. Each sort of edit has a stack of its own, so that none wastes memory.
type trail struct {
	order    []edit
	pods     []podEdit
	cells    []cellEdit
	claims   []claimEdit
	statuses []*Status
}

type edit uint8

const (
	addedPod edit = iota
	setPod
	setCell
	setClaim
	setStatus
)

type podEdit struct {
	pod    *Pod
	before PodState
}

type cellEdit struct {
	cell   *int32
	before int32
}

type claimEdit struct {
	claim  *Claim
	before ClaimState
}

func push[T any](t *trail, sort edit, stack *[]T, entry T) {
	t.order, *stack = append(t.order, sort), append(work.Roomy(*stack), entry)
}

func pop[T any](stack *[]T) T {
	last := (*stack)[len(*stack)-1]
	*stack = (*stack)[:len(*stack)-1]
	return last
}

// Mark is a point that a state can be rolled back to.
type Mark int

// Mark returns the present point.
func (s *State) Mark() Mark { return Mark(len(s.trail.order)) }

// Rollback undoes every change since the mark.
func (s *State) Rollback(mark Mark) {
	for t := &s.trail; len(t.order) > int(mark); {
		switch pop(&t.order) {
		case addedPod:
			pop(&s.Pods)
		case setPod:
			e := pop(&t.pods)
			s.move(e.pod, e.before)
		case setCell:
			e := pop(&t.cells)
			*e.cell = e.before
		case setClaim:
			e := pop(&t.claims)
			e.claim.ClaimState = e.before
		case setStatus:
			s.status = pop(&t.statuses)
			s.refresh()
		}
	}
}

// SetCell changes a number of the caller's so that Rollback restores it.
func (s *State) SetCell(cell *int32, value int32) {
	if *cell != value {
		push(&s.trail, setCell, &s.trail.cells, cellEdit{cell, *cell})
		*cell = value
	}
}

// SetClaim changes a claim's state. Its volume may change only while no pod that uses it is placed.
func (s *State) SetClaim(claim *Claim, state ClaimState) {
	push(&s.trail, setClaim, &s.trail.claims, claimEdit{claim, claim.ClaimState})
	claim.ClaimState = state
}
