package control

import (
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/schedule"
	"github.com/berth/berth/report"
)

// claimController creates claims, and binds those that do not wait for a pod.
type claimController struct {
	state     *schedule.State
	log       *Log
	admission *admission
	// withEphemerals are the actors whose pods have ephemeral volumes.
	withEphemerals []*Actor
	// unreduced is as in Options.
	unreduced bool
}

// moves binds the claims that do not wait for a pod. Where nothing else
// can bear on a claim's binding, its choices are forced: the only moves for now.
func (cc *claimController) moves() (moves []Move, forced bool) {
	cc.each(func(c *schedule.Claim, _ bool) {
		volumes, rivalled := c.ImmediateBindings()
		if forced || len(volumes) == 0 {
			return
		}
		if forced = !rivalled && !cc.unreduced; forced {
			moves = nil
		}
		for _, volume := range volumes {
			moves = append(
				moves,
				Move{kind: bindClaim, binding: schedule.Binding{Claims: []*schedule.Claim{c}, Volumes: []*schedule.Volume{volume}}},
			)
		}
	})
	return moves, forced
}

// apply takes a move of the kind createClaim.
func (cc *claimController) apply(m Move) {
	switch {
	case m.deviceObject != nil:
		cc.state.SetCell(&m.deviceObject.made, 1)
	case m.pod != nil:
		cc.state.SetCell(&m.pod.UnmadeClaims, m.pod.UnmadeClaims-1)
	default:
		cc.create(m.claim)
	}
}

func (cc *claimController) create(c *schedule.Claim) {
	if !c.Exists {
		cc.state.SetClaim(c, schedule.ClaimState{Exists: true, Volume: c.Volume, Attached: cluster.NoNode})
	}
}

func (cc *claimController) bind(binding schedule.Binding, p *Pod, n cluster.NodeID) {
	cc.state.Bind(binding)
	for i, c := range binding.Claims {
		if volume := binding.Volumes[i]; volume.Made() {
			cc.log.record(event{action: report.Provision, pod: p, node: n, claim: c, volume: volume})
		}
	}
}

// eachUnmade visits the claims that someone is trying to create and admission would let in.
func (cc *claimController) eachUnmade(visit func(Move)) {
	cc.admission.eachUnmadeForDevices(visit)
	try := func(c *schedule.Claim) {
		if !c.Exists && cc.admission.admitsClaim(c) {
			visit(Move{kind: createClaim, claim: c})
		}
	}
	cc.each(func(c *schedule.Claim, ofPod bool) {
		// A StatefulSet's claims come with its pods.
		if ofPod || c.Source.Path == "" {
			try(c)
		}
	})
}

// each visits the lasting claims that may still change, and the ephemeral ones of active pods.
func (cc *claimController) each(visit func(c *schedule.Claim, ofPod bool)) {
	for _, c := range cc.admission.openClaims {
		visit(c, false)
	}
	for _, a := range cc.withEphemerals {
		for _, p := range a.Pods() {
			for _, c := range p.Claims {
				if c.Ephemeral && p.Active() {
					visit(c, true)
				}
			}
		}
	}
}
