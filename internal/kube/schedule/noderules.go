package schedule

import "github.com/berth/berth/internal/cluster"

// nodeRules is the verdict of the rules that read only the node.
// Its sets may be shared, and are never changed.
type nodeRules struct {
	selected cluster.NodeSet
	// tainted holds the nodes with a taint that keeps the pod off.
	tainted cluster.NodeSet
	// eligible has passed them all in the cluster as it is.
	eligible cluster.NodeSet
	// allowed is eligible under the state's status.
	allowed cluster.NodeSet

	toleratesCordon, toleratesDeath, passesCordon bool
}

// example picks the node that stands for a set, one of the preferred if it can.
func example(view *cluster.View, set, preferred cluster.NodeSet) *cluster.Node {
	if n := set.FirstIn(preferred); n != cluster.NoNode {
		return view.Nodes[n]
	}
	return view.Nodes[set.First()]
}

// admitNodes applies the status. A pod that tolerates a dead node is still
// kept off it: that it may go there and never run is advice, not a finding.
func (t *Template) admitNodes(status *Status) {
	t.allowed = t.eligible.Without(status.Absent).Without(status.Dead)
	if !t.passesCordon && !t.SkipsScheduler() {
		t.allowed = t.allowed.Without(status.Cordoned)
	}
}

// Eligible returns the nodes that pass the rules which read only the node. It must not be changed.
func (t *Template) Eligible() cluster.NodeSet { return t.eligible }

// Selected returns the nodes that pass the selector and node affinity. It must not be changed.
func (t *Template) Selected() cluster.NodeSet { return t.selected }

// Allowed returns the eligible nodes that the state's status leaves. It must not be changed.
func (t *Template) Allowed() cluster.NodeSet { return t.allowed }

// EligibleFor returns the nodes that pass the rules which read only the node. They must not be changed.
func EligibleFor(view *cluster.View, admittedPod AdmittedPod) cluster.NodeSet {
	t := &Template{AdmittedPod: admittedPod}
	NewState(Setup{View: view}).compileNodeRules(t)
	return t.eligible
}

func (s *State) compileNodeRules(t *Template) {
	t.profile = t.profileIn(s.View)
	t.toleratesCordon, t.toleratesDeath = Returns(t.Spec)
	// A cordon is both a field and a taint.
	t.passesCordon = t.toleratesCordon || !t.profile.Runs("NodeUnschedulable") && t.ignoresTaints()
	t.eligible = s.View.AllNodes()
	s.compile(t, Nodes)
}
