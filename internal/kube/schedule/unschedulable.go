package schedule

import (
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
)

// NodeUnschedulable keeps pods off a cordoned node, unless they tolerate the taint that says so.
var NodeUnschedulable = &Rule{
	Plugin: "NodeUnschedulable", Stage: Nodes, Compile: compileUnschedulable,
	Words: "a cordon",
}

func compileUnschedulable(s *State, t *Template) *Filter {
	if t.passesCordon {
		return nil
	}
	return except(cordoned(s.View, s.Facts), plainly("is cordoned", "uncordon it"))
}

// cordoned returns the nodes that the cluster already has cordoned.
func cordoned(view *cluster.View, facts *fact.Set) cluster.NodeSet {
	nodes := view.CachedNodes(cluster.Digest(0).Text("cordoned"), func() cluster.NodeSet {
		return view.NodesWhere(func(n *cluster.Node) bool { return n.Cordoned })
	})
	if nodes.Empty() || !facts.Holds(fact.Fact{
		Object: view.Nodes[nodes.First()].Object, Field: "spec.unschedulable", Common: "cordon",
		Says: func() string { return "cordoned: " + fact.List(view.Names(nodes)) },
	}) {
		return cluster.NodeSet{}
	}
	return nodes
}
