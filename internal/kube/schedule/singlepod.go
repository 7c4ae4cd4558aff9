package schedule

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
)

// SinglePodClaims refuses every node while another pod uses one of a pod's ReadWriteOncePod claims.
var SinglePodClaims = &Rule{
	Plugin: "VolumeRestrictions", Stage: Pods, Kubelet: true, Footprint: volumeFootprint, Compile: compileSinglePod,
	Words: "a volume for one pod", Local: true,
}

func compileSinglePod(s *State, _ *Template) *Filter {
	inUse := func(c *Claim) bool {
		return c.onePod && (c.users > 0 || c.Holder != cluster.NoNode && !has(s.status.Dead, c.Holder))
	}
	return &Filter{
		ByClaims: true,
		Keep: func(p *Pod, nodes cluster.NodeSet) {
			if slices.ContainsFunc(p.Claims, inUse) {
				nodes.Clear()
			}
		},
		Refusals: func(p *Pod, _ cluster.NodeID) (refusals []Refusal) {
			for _, c := range p.Claims {
				if inUse(c) {
					refusals = append(refusals,
						plainly("claim "+c.Name+" is ReadWriteOncePod and in use", "stop the pod that uses claim "+c.Name))
				}
			}
			return refusals
		},
		Layout: func(Plan) Layout { return Layout{} },
		Bound:  Confinement{},
	}
}
