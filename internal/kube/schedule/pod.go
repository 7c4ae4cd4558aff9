package schedule

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
)

// Phase is how far a pod has come.
type Phase uint8

// The phases. From Bound on, a pod is on a node.
const (
	Gone Phase = iota
	Pending
	// Bound has a node and waits for its volumes or its kubelet.
	Bound
	Ready
	// Unready runs, does not serve, and is not assumed to heal.
	Unready
	Terminating
)

// PodState is the part of a pod that changes.
type PodState struct {
	Phase Phase
	// Marked is for a scenario's own use, such as "yet to be restarted".
	Marked bool
	Node   cluster.NodeID
	// Nominated is the node that a pending pod has preempted on.
	Nominated cluster.NodeID

	devices *heldDevices
}

// Placed reports whether the pod holds what it needs of a node.
func (p PodState) Placed() bool { return p.Phase >= Bound }

// Active reports whether the pod exists and has not been told to stop.
func (p PodState) Active() bool { return p.Phase != Gone && p.Phase != Terminating }

// Plan is a pod that may come to exist.
type Plan struct {
	Template *Template
	Claims   []*Claim
	// Pin is the node of a DaemonSet's pod, or NoNode.
	Pin cluster.NodeID
}

// PodSet is the pods of one workload of a state.
type PodSet struct {
	Plans []Plan
	// Peak is the most of them that are on nodes at once.
	Peak int
	// PerNode is the most on one node for a DaemonSet, and 0 for any other workload.
	PerNode int
}

// Pod is a pod of a state. Change its state only through State.Set.
type Pod struct {
	Plan
	PodState
	// Index is the pod's place in State.Pods.
	Index int
	// Started is the start time of a pod of the cluster in Unix seconds, and 0 for any other.
	Started int64
	// Tag tells the pod from others of its template where that matters to its controller.
	Tag cluster.Digest
	// UnmadeClaims is a cell: how many of its own ResourceClaims a quota has yet to let in.
	UnmadeClaims int32
}

// Waiting is the state of a pod that has just been created.
var Waiting = PodState{Phase: Pending, Node: cluster.NoNode, Nominated: cluster.NoNode}

// Vanished is the state of a pod that no longer exists.
var Vanished = PodState{Node: cluster.NoNode, Nominated: cluster.NoNode}

// On is the state of a pod on a node.
func On(n cluster.NodeID, phase Phase) PodState {
	return PodState{Phase: phase, Node: n, Nominated: cluster.NoNode}
}

// AddPod creates a pod.
func (s *State) AddPod(plan Plan, tag cluster.Digest, state PodState) *Pod {
	p := &Pod{Plan: plan, PodState: Vanished, Index: len(s.Pods), Tag: tag}
	if s.Pods == nil {
		// Every lifted pod is about to be added.
		pods := len(s.Lifted) + 4
		s.Pods, s.trail.order = make([]*Pod, 0, pods), slices.Grow(s.trail.order, 8*pods)
		s.trail.pods, s.trail.cells = slices.Grow(s.trail.pods, 2*pods), slices.Grow(s.trail.cells, 2*pods)
	}
	s.Pods, s.trail.order = append(s.Pods, p), append(s.trail.order, addedPod)
	s.Set(p, state)
	return p
}

// Set changes a pod's state.
func (s *State) Set(p *Pod, state PodState) {
	push(&s.trail, setPod, &s.trail.pods, podEdit{p, p.PodState})
	if s.devices != nil {
		state.devices = s.devices.heldIn(p, state)
	}
	s.move(p, state)
}

func (s *State) move(p *Pod, state PodState) {
	if p.Nominated != cluster.NoNode {
		s.nominees = slices.DeleteFunc(s.nominees, func(other *Pod) bool { return other == p })
	}
	if state.Nominated != cluster.NoNode {
		s.nominees = append(s.nominees, p)
	}
	if p.Node == state.Node && p.Placed() == state.Placed() && (p.Phase == Terminating) == (state.Phase == Terminating) {
		p.PodState = state
		return
	}
	if p.Placed() {
		s.hold(p, -1)
	}
	p.PodState = state
	if p.Placed() {
		s.hold(p, 1)
	}
}

// hold adds a pod to every count that it is in, or takes it out.
func (s *State) hold(p *Pod, sign int32) {
	for _, c := range p.Template.countedBy {
		c.add(p.Node, p.Phase == Terminating, sign)
	}
	for _, claim := range p.Claims {
		claim.users += sign
	}
	s.Usage.hold(p, sign)
}

// NominatedTo returns a new list of the pods that have a node nominated, in order.
func (s *State) NominatedTo(n cluster.NodeID) []*Pod {
	pods := slices.DeleteFunc(slices.Clone(s.nominees), func(p *Pod) bool { return p.Nominated != n })
	slices.SortFunc(pods, func(a, b *Pod) int { return a.Index - b.Index })
	return pods
}
