package schedule

import "github.com/berth/berth/internal/cluster"

// NodeName holds a pod that names its node to that node.
var NodeName = &Rule{
	Plugin: "NodeName", Stage: Nodes, Kubelet: true, Compile: compileNodeName,
	Words: "the node's name",
}

var otherNode = Refusal{Rule: "is not the node that the pod names", Remedy: "name this node instead", Gap: 100}

func compileNodeName(s *State, t *Template) *Filter {
	if !t.SkipsScheduler() {
		return nil
	}
	named := s.View.NoNodes()
	if n := s.View.NodeNamed(t.Spec.NodeName); n != cluster.NoNode {
		named.Add(n)
	}
	return only(named, otherNode)
}
