package control

import (
	"github.com/berth/berth/internal/cluster"
)

// Moves lists all that may come next, which takes time for each pod. To follow a single
// history of a whole cluster, these methods and Scheduler.Moves list the same moves a part at a time.

// ClaimMoves lists the steps that create and bind claims with no pod to go by.
func (sim *Simulation) ClaimMoves() []Move {
	moves, _ := sim.claims.moves()
	if sim.lazyCreate {
		sim.claims.eachUnmade(func(m Move) { moves = append(moves, m) })
	}
	return moves
}

// MovesOf appends what may happen to an actor next, other than by the scheduler.
func (sim *Simulation) MovesOf(a *Actor, moves []Move) []Move {
	add := func(m Move) { moves = append(moves, m) }
	if a.released > 0 {
		a.moves(add)
		if sim.lazyCreate {
			sim.creationMovesOf(a, add)
		}
	}
	sim.nodeMoves(a.Pods(), add)
	return moves
}

// RestartMoves lists the pods that a restart may delete next. Ask when nothing else moves.
func (sim *Simulation) RestartMoves() (moves []Move) {
	if sim.restarting == 1 {
		sim.restartMoves(func(m Move) { moves = append(moves, m) })
	}
	return moves
}

// Preempts returns the node and the victims of a preemption, or NoNode for any other move.
func (m *Move) Preempts() (cluster.NodeID, []*Pod) {
	if m.kind != preempt {
		return cluster.NoNode, nil
	}
	return m.node, m.pods
}

// Preemptor returns the pod that a preemption is for.
func (m *Move) Preemptor() *Pod { return m.pod }
