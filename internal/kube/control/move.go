package control

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/schedule"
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
	deviceObject *deviceObject
	binding      schedule.Binding
	creation     *creation
	// earlier are made before it, in the same pass of their controller.
	earlier []creation
}

// Binds returns the pod and the node of a move by which the scheduler places a pod, or nil.
func (m *Move) Binds() (*Pod, cluster.NodeID) {
	if m.kind != bind {
		return nil, cluster.NoNode
	}
	return m.pod, m.node
}

// Apply takes a move, and then every step that needs no choice.
func (sim *Simulation) Apply(m *Move) {
	switch m.kind {
	case create:
		for i, b := range append(slices.Clip(m.earlier), *m.creation) {
			if i == 0 || sim.admission.refusal(b) == "" {
				sim.create(b)
			}
		}
	case createClaim:
		sim.claims.apply(*m)
	case bindClaim:
		sim.claims.bind(m.binding, nil, cluster.NoNode)
	case scaleDown:
		m.actor.controller.(*deployment).scaleDown()
	case remove:
		for _, p := range m.pods {
			sim.kubelet.stop(p, report.Delete, nil)
		}
	case finish:
		sim.kubelet.finish(m.pod)
	case attach:
		sim.kubelet.attach(m.claim, m.pod.Node)
		sim.Log.record(event{action: report.Attach, pod: m.pod, node: m.pod.Node, claim: m.claim})
	case start:
		sim.kubelet.start(m.pod)
	case evict:
		sim.kubelet.stop(m.pod, report.Evict, nil)
	case restart:
		if bare, ok := m.pod.Actor.controller.(*singles); ok && m.pod.Actor.Manager == Bare {
			sim.SetCell(&bare.owed, 1)
		}
		sim.kubelet.stop(m.pod, report.Delete, nil)
	case bind:
		sim.Scheduler.bind(m)
	case preempt:
		sim.Scheduler.preempt(m)
	case renounce:
		sim.Scheduler.nominate(m.pod, cluster.NoNode)
	case join:
		sim.autoscaler.join(m.node)
	}
	sim.settleAmong(sim.Touched(m))
}

// settle takes the steps that commute with all others, until there are none.
func (sim *Simulation) settle() { sim.settleAmong(sim.Actors) }

func (sim *Simulation) settleAmong(actors []*Actor) {
	for {
		mark := sim.Mark()
		for _, a := range actors {
			if a.released > 0 {
				sim.settleActor(a)
			}
		}
		if !sim.lazyCreate {
			sim.claims.eachUnmade(sim.claims.apply)
		}
		if sim.Mark() == mark {
			return
		}
	}
}

// mostPods bounds the pods that one workload has in a simulation. A search never
// gets through this many, and the rest could only wait behind them.
const mostPods = 10_000

func (sim *Simulation) settleActor(a *Actor) {
	for _, p := range a.Pods() {
		switch {
		case p.Phase == schedule.Bound && !sim.lazyReady && sim.kubelet.startable(p.Pod):
			sim.kubelet.start(p)
		case p.Phase == schedule.Terminating && !sim.lazyGone:
			sim.kubelet.finish(p)
		}
	}
	if a.sync(); sim.lazyCreate {
		return
	}
	for _, b := range a.creations() {
		for i := 0; i < b.count && a.created < mostPods && sim.admission.refusal(b) == ""; i++ {
			sim.create(b)
		}
	}
}
