package control

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/schedule"
	"github.com/berth/berth/report"
)

// kubelet starts and stops pods, and stands for the attach-detach controller too.
type kubelet struct {
	state *schedule.State
	log   *Log
}

func (k *kubelet) setPhase(p *Pod, phase schedule.Phase) {
	state := p.PodState
	state.Phase = phase
	k.state.Set(p.Pod, state)
}

// startable reports whether a bound pod has all its volumes.
func (k *kubelet) startable(p *schedule.Pod) bool {
	return !slices.ContainsFunc(p.Claims, func(c *schedule.Claim) bool {
		return !c.Mountable(p.Node) || c.Exclusive() && k.state.AttachedTo(c) != p.Node
	})
}

func (k *kubelet) start(p *Pod) {
	k.setPhase(p, schedule.Ready)
	k.log.record(event{action: report.Ready, pod: p, node: p.Node})
}

// attachable reports whether a bound pod's node could win a claim's exclusive volume now.
func (k *kubelet) attachable(p *Pod, c *schedule.Claim) bool {
	return c.Exclusive() && k.state.AttachedTo(c) == cluster.NoNode && c.Mountable(p.Node)
}

func (k *kubelet) attach(c *schedule.Claim, n cluster.NodeID) {
	state := c.ClaimState
	state.Attached = n
	k.state.SetClaim(c, state)
}

// holdVolumes notes the attachments that a running pod of the cluster has.
func (k *kubelet) holdVolumes(p *Pod) {
	for _, c := range p.Claims {
		if k.attachable(p, c) {
			k.attach(c, p.Node)
		}
	}
}

// stop tells a pod to terminate. One without a node goes at once.
func (k *kubelet) stop(p *Pod, action report.Action, cause *Pod) {
	k.log.record(event{action: action, pod: p, node: p.Node, other: cause})
	if p.Placed() {
		k.state.Set(p.Pod, schedule.On(p.Node, schedule.Terminating))
	} else {
		k.vanish(p)
	}
}

func (k *kubelet) finish(p *Pod) {
	k.log.record(event{action: report.Gone, pod: p, node: p.Node})
	k.vanish(p)
}

// vanish removes a pod, and detaches the volumes that it was the last on its node to use.
func (k *kubelet) vanish(p *Pod) {
	n := p.Node
	k.state.Set(p.Pod, schedule.Vanished)
	for _, c := range p.Claims {
		if c.Attached == n && n != cluster.NoNode &&
			!slices.ContainsFunc(k.state.PodsOn(n), func(other *schedule.Pod) bool { return slices.Contains(other.Claims, c) }) {
			k.attach(c, cluster.NoNode)
		}
	}
}
