package control

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/schedule"
)

// Policy narrows the moves that a world lists.
type Policy struct {
	// Nodes picks which of a pod's feasible nodes to try. It may change the set, which may be empty.
	Nodes func(p *Pod, feasible cluster.NodeSet) []cluster.NodeID
	// Prompt lets a controller that has something to do go before all else.
	Prompt bool
	// Pick, if it is set, orders the pending pods; only the first that can move is then offered.
	Pick func(pending []*Pod)
}

// Moves lists what may happen next. It is empty when nothing moves any more.
func (w *World) Moves(policy Policy) []Move {
	moves, forced := w.claimMoves()
	if forced {
		return moves
	}
	add := func(m Move) { moves = append(moves, m) }
	before := len(moves)
	for _, a := range w.Actors {
		if a.released > 0 {
			a.moves(add)
		}
	}
	if policy.Prompt && len(moves) > before {
		return moves[before:]
	}
	if w.lazyCreate {
		w.creationMoves(add)
	}
	w.nodeMoves(add)
	var pending []*Pod
	for _, p := range w.pods[:len(w.Pods)] {
		if p.Phase == schedule.Pending && (w.script.Unreduced || !slices.ContainsFunc(pending, p.twin)) {
			pending = append(pending, p)
		}
	}
	if w.preempting {
		// The first history found is the one shown, and in it a preemptor takes its room as soon as it can.
		rank := map[bool]int{true: 1}
		slices.SortStableFunc(pending, func(a, b *Pod) int { return rank[a.Nominated == cluster.NoNode] - rank[b.Nominated == cluster.NoNode] })
	}
	if policy.Pick != nil {
		policy.Pick(pending)
	}
	for _, p := range pending {
		before := len(moves)
		if w.schedulingMoves(p, policy, add); policy.Pick != nil && len(moves) > before {
			break
		}
	}
	if len(moves) == 0 && w.restarting == 1 {
		w.restartMoves(add)
	}
	return moves
}

func (p *Pod) twin(other *Pod) bool {
	return p.Pin == other.Pin && p.Nominated == other.Nominated && p.Alike(other.Pod)
}

// claimMoves binds the claims that do not wait for a pod. Where nothing else
// can bear on a claim's binding, its choices are forced: the only moves for now.
func (w *World) claimMoves() (moves []Move, forced bool) {
	w.eachClaim(func(c *schedule.Claim, _ bool) {
		volumes, rivalled := w.ImmediateBindings(c)
		if forced || len(volumes) == 0 {
			return
		}
		if forced = !rivalled && !w.script.Unreduced; forced {
			moves = nil
		}
		for _, volume := range volumes {
			moves = append(moves, Move{kind: bindClaim, binding: schedule.Binding{Claims: []*schedule.Claim{c}, Volumes: []*schedule.Volume{volume}}})
		}
	})
	return moves, forced
}

func (w *World) creationMoves(add func(Move)) {
	w.eachUnmadeClaim(func(c *schedule.Claim) { add(Move{kind: createClaim, claim: c}) })
	for _, a := range w.Actors {
		if a.released == 0 {
			continue
		}
		for _, b := range a.births() {
			if w.refusal(b) == "" {
				add(Move{kind: create, birth: &b})
			}
		}
	}
}

// nodeMoves lists what kubelets, the attach-detach controller and a drain may do.
func (w *World) nodeMoves(add func(Move)) {
	for _, p := range w.pods[:len(w.Pods)] {
		switch {
		case p.Phase == schedule.Terminating:
			add(Move{kind: finish, pod: p})
		case p.Phase == schedule.Bound && w.startable(p):
			add(Move{kind: start, pod: p})
		case p.Phase == schedule.Bound:
			for _, c := range p.Claims {
				if w.attachable(p, c) {
					add(Move{kind: attach, pod: p, claim: c})
				}
			}
		}
		if p.Marked && w.draining == 1 && w.evictable(p) {
			add(Move{kind: evict, pod: p})
		}
	}
}

func (w *World) schedulingMoves(p *Pod, policy Policy, add func(Move)) {
	feasible := w.Feasible(p.Pod)
	if p.Nominated != cluster.NoNode && feasible.Has(p.Nominated) {
		// The scheduler tries the nominated node first, and looks no further if it passes.
		feasible.Clear().Add(p.Nominated)
	}
	stuck := feasible.Empty()
	for _, n := range policy.Nodes(p, feasible) {
		for _, binding := range w.BindingsOn(p.Pod, n) {
			add(Move{kind: bind, pod: p, node: n, binding: binding})
		}
	}
	if !stuck {
		return
	}
	var preemptions []schedule.Preemption
	if w.preempting {
		var complete bool
		preemptions, complete = w.Preemptions(p.Pod, w.guard)
		w.TooManyTies = w.TooManyTies || !complete
	}
	for _, preemption := range preemptions {
		m := Move{kind: preempt, pod: p, node: preemption.Node}
		for _, victim := range preemption.Victims {
			m.pods = append(m.pods, w.pods[victim.Index])
		}
		add(m)
	}
	// The scheduler takes back a nomination that has come to nothing, and with it the room that it kept.
	if len(preemptions) == 0 && p.Nominated != cluster.NoNode && !w.AwaitsVictims(p.Pod) {
		add(Move{kind: renounce, pod: p})
	}
	if w.script.Grows && len(preemptions) == 0 && p.Nominated == cluster.NoNode {
		w.growthMoves(p, add)
	}
}

// restartMoves deletes one more pod, once the one before has been replaced.
func (w *World) restartMoves(add func(Move)) {
	if verdict := w.Verdict(); !verdict.Runs() {
		return
	}
	var offered []*Pod
	for _, p := range w.Focus.Pods() {
		if p.Marked && (w.script.Unreduced || !slices.ContainsFunc(offered, func(other *Pod) bool { return other.Node == p.Node && p.twin(other) })) {
			offered = append(offered, p)
			add(Move{kind: restart, pod: p})
		}
	}
}
