package control

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/schedule"
	"github.com/berth/berth/report"
)

// Scheduler lists and takes the steps of kube-scheduler.
type Scheduler struct {
	state   *schedule.State
	log     *Log
	pods    *podIndex
	kubelet *kubelet
	claims  *claimController
	// autoscaler is nil unless nodes may be added.
	autoscaler *nodeAutoscaler
	// preempting is true if some pod outranks another.
	preempting bool
	// failedBinds is a cell, which counts the pods that were given a node on which their volume is never made.
	failedBinds int32
	// tooManyTies is the simulation's.
	tooManyTies *bool
	// feasible is scratch space.
	feasible cluster.NodeSet
}

// Moves appends what the scheduler and an autoscaler may do for a pending pod.
func (s *Scheduler) Moves(p *Pod, policy Policy, moves []Move) []Move {
	s.moves(p, policy, func(m Move) { moves = append(moves, m) })
	return moves
}

func (s *Scheduler) moves(p *Pod, policy Policy, add func(Move)) {
	feasible := s.state.FeasibleInto(p.Pod, &s.feasible)
	if p.Nominated != cluster.NoNode && feasible.Has(p.Nominated) {
		// The scheduler tries the nominated node first, and looks no further if it passes.
		feasible.Clear().Add(p.Nominated)
	}
	stuck := feasible.Empty()
	for _, n := range policy.Nodes(p, feasible) {
		for _, binding := range p.BindingsOn(n) {
			add(Move{kind: bind, pod: p, node: n, binding: binding})
		}
	}
	if !stuck {
		return
	}
	var preemptions []schedule.Preemption
	if s.preempting {
		var complete bool
		preemptions, complete = s.state.Preemptions(
			p.Pod,
			schedule.Preemptor{Guard: s.guard, Sample: policy.Sample, Offset: policy.Offset},
		)
		*s.tooManyTies = *s.tooManyTies || !complete
	}
	for _, preemption := range preemptions {
		m := Move{kind: preempt, pod: p, node: preemption.Node}
		for _, victim := range preemption.Victims {
			m.pods = append(m.pods, s.pods.of(victim))
		}
		add(m)
	}
	// The scheduler takes back a nomination that has come to nothing, and with it the room that it kept.
	if len(preemptions) == 0 && p.Nominated != cluster.NoNode && !s.state.AwaitsVictims(p.Pod) {
		add(Move{kind: renounce, pod: p})
	}
	if len(preemptions) == 0 && s.failedBinds > 0 {
		s.movesAfterTimeOut(p, policy, add)
	}
	if s.autoscaler != nil && len(preemptions) == 0 && p.Nominated == cluster.NoNode {
		s.autoscaler.moves(p, add)
	}
}

// movesAfterTimeOut offers a pod the room of those whose volumes are never made. The scheduler only
// assumes them on their nodes, and forgets them each time that its wait for the volumes runs out.
func (s *Scheduler) movesAfterTimeOut(p *Pod, policy Policy, add func(Move)) {
	defer s.state.Rollback(s.state.Mark())
	var assumed []*Pod
	unmade := func(c *schedule.Claim) bool { return c.Volume != nil && !c.Volume.Made() }
	for _, other := range s.pods.all() {
		if other.Phase == schedule.Bound && slices.ContainsFunc(other.Claims, unmade) {
			assumed = append(assumed, other)
		}
	}
	s.forget(assumed)
	feasible := s.state.FeasibleInto(p.Pod, &s.feasible)
	for n := range feasible.All() {
		if slices.ContainsFunc(p.BindingsOn(n), schedule.Binding.Fails) {
			feasible.Remove(n)
		}
	}
	if feasible.Empty() {
		return
	}
	for _, n := range policy.Nodes(p, feasible) {
		for _, binding := range p.BindingsOn(n) {
			add(Move{kind: bind, pod: p, node: n, binding: binding, pods: assumed})
		}
	}
}

func (s *Scheduler) forget(assumed []*Pod) {
	for _, p := range assumed {
		s.state.Set(p.Pod, schedule.Waiting)
	}
}

// BindMove returns the scheduler's step that puts a pending pod on a feasible node.
func (s *Scheduler) BindMove(p *Pod, n cluster.NodeID) (Move, bool) {
	bindings := p.BindingsOn(n)
	if len(bindings) == 0 {
		return Move{}, false
	}
	return Move{kind: bind, pod: p, node: n, binding: bindings[0]}, true
}

func (s *Scheduler) bind(m *Move) {
	if s.forget(m.pods); m.binding.Fails() {
		s.state.SetCell(&s.failedBinds, s.failedBinds+1)
	}
	s.log.record(event{action: report.Bind, pod: m.pod, node: m.node})
	s.claims.bind(m.binding, m.pod, m.node)
	state := schedule.On(m.node, schedule.Bound)
	state.Marked = m.pod.Marked
	s.state.Set(m.pod.Pod, state)
}

// preempt stops the victims and nominates the node, which pods of lower priority then lose.
func (s *Scheduler) preempt(m *Move) {
	for _, victim := range m.pods {
		if victim.Active() {
			s.kubelet.stop(victim, report.Preempt, m.pod)
		}
	}
	for _, other := range s.state.NominatedTo(m.node) {
		if other.Template.Priority < m.pod.Template.Priority {
			s.state.Set(other, schedule.Waiting)
		}
	}
	s.nominate(m.pod, m.node)
}

func (s *Scheduler) nominate(p *Pod, n cluster.NodeID) {
	state := p.PodState
	state.Nominated = n
	s.state.Set(p.Pod, state)
}

// guard reports whether a victim of a preemption would break a budget, as the scheduler counts.
func (s *Scheduler) guard(victim *schedule.Pod, earlier []*schedule.Pod) bool {
	return slices.ContainsFunc(s.pods.of(victim).podTemplate.budgets, func(b *budget) bool {
		allowed := b.allowed(b.census())
		for i := 0; i < len(earlier) && allowed > 0; i++ {
			if b.covers(s.pods.of(earlier[i]).podTemplate) {
				allowed--
			}
		}
		return allowed <= 0 && !b.selector.Everything()
	})
}
