package search

import (
	"cmp"
	"math"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/analysis/prove"
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
)

// findVictims works out who may be preempted. A mover is taken to preempt unless it is shown
// never to lack a node. Victims take room in turn, so this is repeated until no tier grows.
func (m *movement) findVictims(suspects []mover) {
	slices.SortStableFunc(suspects, func(a, b mover) int { return cmp.Compare(b.Priority, a.Priority) })
	for m.boundPreemptions(); ; m.boundPreemptions() {
		var threats []mover
		suspects = slices.DeleteFunc(suspects, func(suspect mover) bool {
			if !m.outranksAnyOn(suspect.Group) || m.covers(suspect) {
				return true
			}
			if m.alwaysFindsNode(suspect) {
				return false
			}
			threats = append(threats, suspect)
			m.addThreat(suspect)
			return true
		})
		if len(threats) == 0 {
			return
		}
		m.followVictims()
	}
}

// boundPreemptions brings the load up to date with the tiers.
func (m *movement) boundPreemptions() {
	m.preemptions = nil
	if len(m.tiers) > 0 || m.reshuffled.Exists() {
		unlimited := m.view.NoNodes()
		var preemptors []prove.Preemptor
		for i, t := range m.tiers {
			if i > 0 {
				unlimited.Join(t.nodes)
				continue
			}
			higher, uncounted := m.higherMovers(t)
			m.tiers[0].uncounted.Join(uncounted)
			unlimited.Join(t.uncounted)
			preemptors = slices.Concat(t.preemptors, higher)
		}
		m.preemptions = prove.NewPreemptions(m.view, m.victims(), preemptors, unlimited)
	}
	m.load = m.loadOf(m.movers)
}

// outranksAnyOn reports whether a suspect's nodes have, or may get, a pod of lower priority.
func (m *movement) outranksAnyOn(suspect prove.Group) bool {
	for priority, nodes := range m.openTo {
		if priority < suspect.Priority && nodes.Meets(suspect.On) {
			return true
		}
	}
	return suspect.On.Meets(m.view.NodesBelow(suspect.Priority))
}

// findOpenNodes fills in openTo.
func (m *movement) findOpenNodes() {
	m.openTo = map[int32]cluster.NodeSet{}
	open := func(other mover) {
		priority := other.Priority
		if other.workload != nil && len(other.workload.Revisions) > 1 {
			priority = m.lowestPriorityOf(other.workload)
		}
		if !m.openTo[priority].Exists() {
			m.openTo[priority] = m.view.NoNodes()
		}
		m.openTo[priority].Join(other.On)
	}
	for _, other := range m.movers {
		open(other)
	}
	if m.roving.Pods > 0 {
		open(mover{Group: m.roving})
	}
	if m.lost > 0 {
		for _, other := range m.displaceable() {
			open(other)
		}
	}
}

// covers reports whether the tiers already allow for any preemptions by a mover.
func (m *movement) covers(suspect mover) bool {
	i := slices.IndexFunc(m.tiers, func(t tier) bool { return t.below == suspect.Priority })
	return i == 0 && suspect.On.Within(m.tiers[0].uncounted) || i > 0 && suspect.On.Within(m.tiers[i].nodes)
}

// tierOf adds the tier if there is none. The result is good until the next call.
func (m *movement) tierOf(below int32) *tier {
	i, found := slices.BinarySearchFunc(m.tiers, below, func(t tier, below int32) int {
		return cmp.Compare(below, t.below)
	})
	if !found {
		none := m.view.NoNodes
		m.tiers = slices.Insert(m.tiers, i, tier{below: below, nodes: none(), uncounted: none(), shortOfSlots: none()})
	}
	return &m.tiers[i]
}

// followVictims lets the replacement of each victim preempt in turn, wherever it may go.
func (m *movement) followVictims() {
	for grew := true; grew; {
		grew = false
		victims := slices.Clone(m.movers)
		victims = slices.DeleteFunc(victims, func(other mover) bool { return !m.exposesAny(other.Priority, other.On) })
		for _, g := range append(merged(victims), m.victims().Groups...) {
			if m.outranksAnyOn(g) {
				t := m.tierOf(g.Priority)
				grew = grew || !g.On.Within(t.uncounted)
				t.nodes.Join(g.On)
				t.uncounted.Join(g.On)
			}
		}
	}
}

// exposesAny reports whether a pod of some priority may be preempted on one of the nodes.
func (m *movement) exposesAny(priority int32, nodes cluster.NodeSet) bool {
	return slices.ContainsFunc(m.tiers, func(t tier) bool { return priority < t.below && t.nodes.Meets(nodes) })
}

// exposes reports whether a workload may lose a pod to a preemption, where it is now or, if it moves, anywhere.
func (m *movement) exposes(w *control.Workload, moves bool) bool {
	if len(m.tiers) == 0 {
		return false
	}
	lowest := m.lowestPriorityOf(w)
	if lowest >= m.tiers[0].below {
		return false
	}
	reached := func(pod *cluster.Pod) bool {
		holds := func(t tier) bool { return lowest < t.below && t.nodes.Has(pod.Node()) }
		return pod.Node() != cluster.NoNode && slices.ContainsFunc(m.tiers, holds) && !m.preemptions.Spares(pod)
	}
	return moves && m.exposesAny(lowest, m.groupOf(w).On) || slices.ContainsFunc(w.Running, reached)
}

func (e *Explorer) lowestPriorityOf(w *control.Workload) int32 {
	lowest := int32(math.MaxInt32)
	for _, revision := range w.EveryRevision() {
		lowest = min(lowest, ptr.Deref(e.Catalog.AdmittedPod(revision).Spec.Priority, 0))
	}
	for _, pod := range w.Running {
		lowest = min(lowest, e.view.PriorityOf(pod))
	}
	return lowest
}

// exposed reports whether a workload may lose a pod to a preemption at some target of the play.
func (p *play) exposed(w *control.Workload) bool {
	moves := p.relocates(w)
	if p.undisturbed {
		p = p.deployOnly()
	}
	return slices.ContainsFunc(p.possibleMovements(), func(m *movement) bool { return m.exposes(w, moves) })
}

// relocates reports whether a workload may get pods on other nodes than it has, without a preemption.
func (p *play) relocates(w *control.Workload) bool {
	return w == p.Workload && p.ownPhase() || p.placesPods(w)
}

// outranks reports whether some pod that a workload makes is above one that another has or makes.
func (e *Explorer) outranks(w, other *control.Workload) bool {
	return e.groupOf(w).Priority > e.lowestPriorityOf(other)
}

// mayBePreempted reports whether some participant may lose a pod to a preemption.
func (p *play) mayBePreempted() bool { return slices.ContainsFunc(p.participants, p.exposed) }

// ownPhase reports whether the scenario replaces the judged workload's pods wherever they are.
func (p *play) ownPhase() bool {
	return slices.ContainsFunc(p.played().Phases, func(phase *scenario.Phase) bool {
		return !phase.Displaces() && phase.Means != scenario.Applying
	})
}
