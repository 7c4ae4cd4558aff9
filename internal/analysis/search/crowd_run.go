package search

import (
	"cmp"
	"container/heap"
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/kube/schedule"
)

// runner takes one history to rest. Controllers and kubelets act at once, and the plan orders the scheduler's work.
type runner struct {
	*crowd
	plan *plan
	// involved lists every actor that a move has touched.
	involved []*control.Actor
	known    map[*control.Actor]bool

	queue queue
	// bands has each pod that is in the queue or in parked, which found no node.
	bands   map[*control.Pod]int
	parked  []queued
	applied int
	moves   []control.Move
	nodes   []cluster.NodeID
}

// run reports false if the history was given up.
func (c *crowd) run(plan *plan, involved []*control.Actor) bool {
	plan.held, plan.tight = map[*control.Actor]bool{}, plan.round == 0 || c.random.IntN(2) == 0
	r := &runner{
		crowd:    c,
		plan:     plan,
		involved: slices.Clone(involved),
		known:    setOf(involved),
		bands:    map[*control.Pod]int{},
	}
	// Preemptions can go round in circles.
	most := mostMovesPerPod * (len(c.sim.Pods) + podsOf(c.participants))
	for before := -1; before != r.applied; {
		before = r.applied
		for moves := c.sim.ClaimMoves(); len(moves) > 0; moves = c.sim.ClaimMoves() {
			r.apply(&moves[c.random.IntN(len(moves))])
		}
		r.advance(r.involved)
		for _, q := range r.parked {
			heap.Push(&r.queue, q)
		}
		for r.parked = r.parked[:0]; len(r.queue) > 0; {
			if a := plan.aim; a != nil && a.prices == nil && r.queue[0].band == bandLoad && !r.fillAim() && plan.packedOnly {
				return false
			}
			if r.schedule(heap.Pop(&r.queue).(queued)); r.applied > most || !c.canOverrun() {
				return false
			}
		}
		if before == r.applied {
			if moves := c.sim.RestartMoves(); len(moves) > 0 {
				r.apply(&moves[c.random.IntN(len(moves))])
			}
		}
	}
	return true
}

const mostMovesPerPod = 32

// apply takes a move, and returns the actors that it has touched.
func (r *runner) apply(m *control.Move) []*control.Actor {
	r.sim.Apply(m)
	r.applied++
	r.steps++
	touched := r.sim.Touched(m)
	for _, a := range touched {
		if !r.known[a] {
			r.known[a], r.involved = true, append(r.involved, a)
		}
	}
	return touched
}

// advance takes all steps of some actors but the scheduler's, and queues their pending pods.
func (r *runner) advance(actors []*control.Actor) {
	r.steps += len(actors) / 8
	for _, a := range actors {
		for r.moves = r.sim.MovesOf(a, r.moves[:0]); len(r.moves) > 0; r.moves = r.sim.MovesOf(a, r.moves[:0]) {
			r.apply(&r.moves[r.random.IntN(len(r.moves))])
		}
		for _, p := range a.Pods() {
			if p.Phase != schedule.Pending || r.plan.above != nil && p.Template.Priority <= *r.plan.above {
				continue
			}
			if _, waits := r.bands[p]; !waits {
				q := r.rank(r.plan, p)
				r.bands[p] = q.band
				heap.Push(&r.queue, q)
			}
		}
	}
}

// schedule gives a pod its turn.
func (r *runner) schedule(q queued) {
	for q.Phase == schedule.Pending {
		useless := false
		r.steps += 1 + len(r.view.Nodes)/nodesPerStep
		r.moves = r.sim.Scheduler.Moves(q.Pod, control.Policy{
			Nodes: func(p *control.Pod, feasible cluster.NodeSet) []cluster.NodeID {
				if feasible.Empty() {
					return nil
				}
				if r.plan.scored {
					feasible = r.sim.Scorer.Best(p.Pod, feasible)
				}
				r.nodes = feasible.AppendTo(r.nodes[:0])
				n, useful := r.pick(r.plan, p, r.nodes)
				useless = !useful && !r.plan.scored && q.band == bandLoad
				return append(r.nodes[:0], n)
			},
			Sample: func(nodes []cluster.NodeID) cluster.NodeID { n, _ := r.pick(r.plan, q.Pod, nodes); return n },
			Offset: r.random.IntN(len(r.view.Nodes)),
		}, r.moves[:0])
		switch {
		case len(r.moves) == 0:
			r.parked = append(r.parked, q)
			return
		case useless:
			// Later it may have to preempt, and so take room that it cannot have now.
			q.band = bandUseless
			heap.Push(&r.queue, q)
			return
		}
		move := slices.MinFunc(r.moves, func(a, b control.Move) int { return cmp.Compare(r.harm(&a), r.harm(&b)) })
		r.advance(r.apply(&move))
	}
	delete(r.bands, q.Pod)
}

// Filtering and scoring cost a step for this many nodes.
const nodesPerStep = 128

// harm breaks a tie among preemptions: it is higher for victims that the plan favours,
// and lower for those that it holds back.
func (r *runner) harm(m *control.Move) (harm int) {
	_, victims := m.Preempts()
	for _, victim := range victims {
		if r.plan.first[victim.Actor] {
			harm++
		} else if r.plan.last[victim.Actor] {
			harm--
		}
	}
	return harm
}

// queue is a heap of pending pods.
type queue []queued

func (q queue) Len() int      { return len(q) }
func (q queue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(pod any) { *q = append(*q, pod.(queued)) }

func (q queue) Less(i, j int) bool {
	switch a, b := &q[i], &q[j]; {
	case a.band != b.band:
		return a.band < b.band
	case a.key != b.key:
		return a.key < b.key
	default:
		return a.index < b.index
	}
}

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
