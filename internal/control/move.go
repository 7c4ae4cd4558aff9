package control

import (
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/schedule"
	"github.com/berth/berth/report"
)

type moveKind uint8

const (
	create moveKind = iota
	createClaim
	bindClaim
	scaleDown
	remove
	finish
	attach
	start
	evict
	restart
	bind
	preempt
	renounce
	join
)

// Move is one step that may come next.
type Move struct {
	kind moveKind
	// byController is true for a create that a controller times as it likes.
	byController bool
	actor        *Actor
	pod          *Pod
	pods         []*Pod
	node         cluster.NodeID
	claim        *schedule.Claim
	binding      schedule.Binding
	birth        *birth
}

// Binds returns the pod and the node of a move by which the scheduler places a pod, or nil.
func (m *Move) Binds() (*Pod, cluster.NodeID) {
	if m.kind != bind {
		return nil, cluster.NoNode
	}
	return m.pod, m.node
}

// Apply takes a move, and then every step that needs no choice.
func (w *World) Apply(m *Move) {
	switch m.kind {
	case create:
		w.create(*m.birth)
	case createClaim:
		w.createClaim(m.claim)
	case bindClaim:
		w.bindClaims(m.binding, nil, cluster.NoNode)
	case scaleDown:
		m.actor.controller.(*deployment).scaleDown()
	case remove:
		for _, p := range m.pods {
			w.stop(p, report.Delete, nil)
		}
	case finish:
		w.finish(m.pod)
	case attach:
		w.attach(m.claim, m.pod.Node)
		w.record(event{action: report.Attach, pod: m.pod, node: m.pod.Node, claim: m.claim})
	case start:
		w.start(m.pod)
	case evict:
		w.stop(m.pod, report.Evict, nil)
	case restart:
		if bare, ok := m.pod.Actor.controller.(*singles); ok && m.pod.Actor.Manager == Bare {
			w.SetCell(&bare.owed, 1)
		}
		w.stop(m.pod, report.Delete, nil)
	case bind:
		w.record(event{action: report.Bind, pod: m.pod, node: m.node})
		w.bindClaims(m.binding, m.pod, m.node)
		state := schedule.On(m.node, schedule.Bound)
		state.Marked = m.pod.Marked
		w.Set(m.pod.Pod, state)
	case preempt:
		w.preempt(m)
	case renounce:
		state := m.pod.PodState
		state.Nominated = cluster.NoNode
		w.Set(m.pod.Pod, state)
	case join:
		w.join(m.node)
	}
	w.settle()
}

func (w *World) bindClaims(binding schedule.Binding, p *Pod, n cluster.NodeID) {
	w.Bind(binding)
	for i, c := range binding.Claims {
		if volume := binding.Volumes[i]; volume.Made() {
			w.record(event{action: report.Provision, pod: p, node: n, claim: c, volume: volume})
		}
	}
}

// preempt stops the victims and nominates the node, which pods of lower priority then lose.
func (w *World) preempt(m *Move) {
	for _, victim := range m.pods {
		if victim.Active() {
			w.stop(victim, report.Preempt, m.pod)
		}
	}
	for _, other := range w.Pods {
		if other.Nominated == m.node && other.Template.Priority < m.pod.Template.Priority {
			w.Set(other, schedule.Waiting)
		}
	}
	state := m.pod.PodState
	state.Nominated = m.node
	w.Set(m.pod.Pod, state)
}

// settle takes the steps that commute with all others, until there are none.
func (w *World) settle() {
	for {
		mark := w.Mark()
		for _, a := range w.Actors {
			if a.released > 0 {
				w.settleActor(a)
			}
		}
		if !w.lazyCreate {
			w.eachUnmadeClaim(w.createClaim)
		}
		if w.Mark() == mark {
			return
		}
	}
}

// mostPods bounds the pods that one workload has in a world. A search never
// gets through this many, and the rest could only wait behind them.
const mostPods = 10_000

func (w *World) settleActor(a *Actor) {
	for _, p := range a.Pods() {
		switch {
		case p.Phase == schedule.Bound && !w.lazyReady && w.startable(p):
			w.start(p)
		case p.Phase == schedule.Terminating && !w.lazyGone:
			w.finish(p)
		}
	}
	if a.sync(); w.lazyCreate {
		return
	}
	for _, b := range a.births() {
		for i := 0; i < b.count && a.born < mostPods && w.refusal(b) == ""; i++ {
			w.create(b)
		}
	}
}

// eachUnmadeClaim visits the claims that someone is trying to create and admission would let in.
func (w *World) eachUnmadeClaim(visit func(*schedule.Claim)) {
	try := func(c *schedule.Claim) {
		if !c.Exists && w.claimProblems[c.Request] == "" && w.overQuota(c.Namespace, nil, []*schedule.Claim{c}) == "" {
			visit(c)
		}
	}
	w.eachClaim(func(c *schedule.Claim, ofPod bool) {
		// A StatefulSet's claims come with its pods.
		if ofPod || c.Source.Path == "" {
			try(c)
		}
	})
}

// eachClaim visits the lasting claims, and the ephemeral ones of pending pods.
func (w *World) eachClaim(visit func(c *schedule.Claim, ofPod bool)) {
	for _, c := range w.Claims() {
		if !c.Ephemeral {
			visit(c, false)
		}
	}
	if !w.ephemeral {
		return
	}
	for _, p := range w.Pods {
		for _, c := range p.Claims {
			if c.Ephemeral && p.Active() {
				visit(c, true)
			}
		}
	}
}
