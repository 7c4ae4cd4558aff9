package schedule

// NodeAffinity keeps the nodes that match a pod's node selector and its required node affinity.
var NodeAffinity = &Rule{
	Plugin: "NodeAffinity", Stage: Nodes, Kubelet: true, Compile: compileNodeAffinity,
	Words: "node selector or affinity",
}

func compileNodeAffinity(s *State, t *Template) *Filter {
	t.selected = s.View.NodesSelectedBy(t.Spec, t.Assumed)
	return only(
		t.selected,
		plainly("does not match the node selector or affinity", "give it the labels that the pod selects"),
	)
}
