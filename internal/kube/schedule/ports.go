package schedule

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
)

// HostPorts keeps apart pods that want the same host port, or the same inline disk.
var HostPorts = &Rule{
	Plugin: "NodePorts", Stage: Pods, Kubelet: true, Compile: compilePorts,
	Words: "host ports", Local: true,
	Footprint: func(_ *cluster.View, pod *AdmittedPod) Footprint { return Footprint{Ports: pod.Ports} },
}

func compilePorts(s *State, t *Template) *Filter {
	if len(t.Ports) == 0 {
		return nil
	}
	taken := s.View.NoNodes()
	for _, pod := range s.standing(s.View.PodsClashing(t.Ports)) {
		taken.Add(pod.Node())
	}
	clashes := func(other *Template) bool { return cluster.Clash(t.Ports, other.Ports) }
	passes := func(_ *Pod, n cluster.NodeID) bool {
		return !taken.Has(n) && !slices.ContainsFunc(s.PodsOn(n), func(other *Pod) bool { return clashes(other.Template) })
	}
	return &Filter{
		Keep: func(_ *Pod, nodes cluster.NodeSet) {
			nodes.Drop(taken)
			for _, other := range s.Pods {
				if other.Placed() && clashes(other.Template) {
					nodes.Remove(other.Node)
				}
			}
		},
		Passes:   passes,
		Refusals: unless(passes, plainly("has a pod on the same host port or disk", "move the pod that holds the port")),
		Layout:   func(Plan) Layout { return Layout{Sets: []cluster.NodeSet{taken}, PerNode: true} },
		Bound:    Exclusion{Clashes: clashes},
	}
}
