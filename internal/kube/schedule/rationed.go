package schedule

import "github.com/berth/berth/internal/cluster"

// RationedClaims refuses every node until a quota has let in each of a pod's ResourceClaims.
var RationedClaims = &Rule{
	Plugin: "ResourceQuota", Words: "quota", Stage: Claims, Kubelet: true, Compile: compileRationed,
	Footprint: func(*cluster.View, *AdmittedPod) Footprint { return Footprint{} },
}

// Rationing ties a template's pods to the claims that a quota counts.
type Rationing struct {
	// Missing names what a pod waits for, or returns "".
	Missing func(*Pod) string
	// Ample is true if the quotas hold all that the state can ask of them, so that no pod waits for good.
	Ample bool
}

func compileRationed(_ *State, t *Template) *Filter {
	if t.Rationing == nil {
		return nil
	}
	filter := &Filter{
		Keep: func(p *Pod, nodes cluster.NodeSet) {
			if t.Rationing.Missing(p) != "" {
				nodes.Clear()
			}
		},
		Refusals: func(p *Pod, _ cluster.NodeID) []Refusal {
			if missing := t.Rationing.Missing(p); missing != "" {
				return []Refusal{plainly("a quota has no room for "+missing, "raise the quota, or free claims of the namespace")}
			}
			return nil
		},
		Layout: func(Plan) Layout { return Layout{} },
	}
	if t.Rationing.Ample {
		filter.Bound = Exclusion{}
	}
	return filter
}
