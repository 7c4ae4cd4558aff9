package control

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/schedule"
)

// Policy narrows the moves that a simulation lists.
type Policy struct {
	// Nodes picks which of a pod's feasible nodes to try. It may change the set, which may be empty.
	Nodes func(p *Pod, feasible cluster.NodeSet) []cluster.NodeID
	// Prompt lets a controller that has something to do go before all else.
	Prompt bool
	// Pick, if it is set, orders the pending pods; only the first that can move is then offered.
	Pick func(pending []*Pod)
	// Sample and Offset are for a single history: see schedule.Preemptor.
	Sample func(nodes []cluster.NodeID) cluster.NodeID
	Offset int
}

// Moves lists what may happen next. It is empty when nothing moves any more.
func (sim *Simulation) Moves(policy Policy) []Move {
	moves, forced := sim.claims.moves()
	if forced {
		return moves
	}
	add := func(m Move) { moves = append(moves, m) }
	before := len(moves)
	for _, a := range sim.Actors {
		if a.released > 0 {
			a.moves(add)
		}
	}
	if policy.Prompt && len(moves) > before {
		return moves[before:]
	}
	if sim.lazyCreate {
		sim.creationMoves(add)
	}
	sim.nodeMoves(sim.pods.all(), add)
	var pending []*Pod
	for _, p := range sim.pods.all() {
		if p.Phase == schedule.Pending && (sim.options.Unreduced || !slices.ContainsFunc(pending, p.twin)) {
			pending = append(pending, p)
		}
	}
	if sim.Scheduler.preempting {
		// The first history found is the one shown, and in it a preemptor takes its room as soon as it can.
		rank := map[bool]int{true: 1}
		slices.SortStableFunc(
			pending,
			func(a, b *Pod) int { return rank[a.Nominated == cluster.NoNode] - rank[b.Nominated == cluster.NoNode] },
		)
	}
	if policy.Pick != nil {
		policy.Pick(pending)
	}
	for _, p := range pending {
		before := len(moves)
		if sim.Scheduler.moves(p, policy, add); policy.Pick != nil && len(moves) > before {
			break
		}
	}
	if len(moves) == 0 && sim.restarting == 1 {
		sim.restartMoves(add)
	}
	return moves
}

func (p *Pod) twin(other *Pod) bool {
	return p.Pin == other.Pin && p.Nominated == other.Nominated && p.Alike(other.Pod)
}

func (sim *Simulation) creationMoves(add func(Move)) {
	sim.claims.eachUnmade(add)
	for _, a := range sim.Actors {
		if a.released > 0 {
			sim.creationMovesOf(a, add)
		}
	}
}

func (sim *Simulation) creationMovesOf(a *Actor, add func(Move)) {
	for _, b := range a.creations() {
		if sim.admission.refusal(b) == "" {
			add(Move{kind: create, creation: &b})
		}
	}
}

// nodeMoves lists what kubelets, the attach-detach controller and a drain may do.
func (sim *Simulation) nodeMoves(pods []*Pod, add func(Move)) {
	for _, p := range pods {
		switch {
		case p.Phase == schedule.Terminating:
			add(Move{kind: finish, pod: p})
		case p.Phase == schedule.Bound && sim.kubelet.startable(p.Pod):
			add(Move{kind: start, pod: p})
		case p.Phase == schedule.Bound:
			for _, c := range p.Claims {
				if sim.kubelet.attachable(p, c) {
					add(Move{kind: attach, pod: p, claim: c})
				}
			}
		}
		if p.Marked && sim.draining == 1 && sim.evictable(p) {
			add(Move{kind: evict, pod: p})
		}
	}
}

// restartMoves deletes one more pod, once the one before has been replaced.
func (sim *Simulation) restartMoves(add func(Move)) {
	if verdict := sim.Verdict(); !verdict.Runs() || verdict.HeldBack > 0 {
		return
	}
	var offered []*Pod
	for _, p := range sim.Subject.Pods() {
		alike := func(other *Pod) bool { return other.Node == p.Node && p.twin(other) }
		due := p.Marked || sim.options.RestartsForEver && p.Active()
		if due && (sim.options.Unreduced || !slices.ContainsFunc(offered, alike)) {
			offered = append(offered, p)
			add(Move{kind: restart, pod: p})
		}
	}
}
