package control

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/schedule"
	"github.com/berth/berth/report"
)

func (w *World) setPhase(p *Pod, phase schedule.Phase) {
	state := p.PodState
	state.Phase = phase
	w.Set(p.Pod, state)
}

// startable reports whether a bound pod has all its volumes.
func (w *World) startable(p *Pod) bool {
	return !slices.ContainsFunc(p.Claims, func(c *schedule.Claim) bool {
		return !c.Mountable(p.Node) || c.Exclusive() && w.AttachedTo(c) != p.Node
	})
}

func (w *World) start(p *Pod) {
	w.setPhase(p, schedule.Ready)
	w.record(event{action: report.Ready, pod: p, node: p.Node})
}

// attachable reports whether a bound pod's node could win a claim's exclusive volume now.
func (w *World) attachable(p *Pod, c *schedule.Claim) bool {
	return c.Exclusive() && w.AttachedTo(c) == cluster.NoNode && c.Mountable(p.Node)
}

func (w *World) attach(c *schedule.Claim, n cluster.NodeID) {
	state := c.ClaimState
	state.Attached = n
	w.SetClaim(c, state)
}

// holdVolumes notes the attachments that a running pod of the cluster has.
func (w *World) holdVolumes(p *Pod) {
	for _, c := range p.Claims {
		if w.attachable(p, c) {
			w.attach(c, p.Node)
		}
	}
}

// stop tells a pod to terminate. One without a node goes at once.
func (w *World) stop(p *Pod, action report.Action, cause *Pod) {
	w.record(event{action: action, pod: p, node: p.Node, other: cause})
	if p.Placed() {
		w.Set(p.Pod, schedule.On(p.Node, schedule.Terminating))
	} else {
		w.vanish(p)
	}
}

func (w *World) finish(p *Pod) {
	w.record(event{action: report.Gone, pod: p, node: p.Node})
	w.vanish(p)
}

// vanish removes a pod, and detaches the volumes that it was the last on its node to use.
func (w *World) vanish(p *Pod) {
	n := p.Node
	w.Set(p.Pod, schedule.Vanished)
	for _, c := range p.Claims {
		if c.Attached == n && n != cluster.NoNode && !slices.ContainsFunc(w.PodsOn(n), func(other *schedule.Pod) bool { return slices.Contains(other.Claims, c) }) {
			w.attach(c, cluster.NoNode)
		}
	}
}
