package control

import (
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/schedule"
	"github.com/berth/berth/internal/work"
	"github.com/berth/berth/report"
)

// Log is the history of a simulation so far. A rollback shortens it.
type Log struct {
	state  *schedule.State
	events []event
	// length is a cell.
	length int32
}

// event is a step, in a form that is cheap to note and seldom read.
type event struct {
	action     report.Action
	actor      *Actor
	revision   int
	pod, other *Pod
	node       cluster.NodeID
	zone       string
	claim      *schedule.Claim
	volume     *schedule.Volume
}

func (l *Log) record(e event) {
	l.events = append(work.Roomy(l.events[:l.length]), e)
	l.state.SetCell(&l.length, l.length+1)
}

// Steps returns the history so far.
func (l *Log) Steps() []report.Step {
	steps := make([]report.Step, l.length)
	for i, e := range l.events[:l.length] {
		steps[i] = l.stepOf(e)
	}
	return steps
}

func (l *Log) stepOf(e event) report.Step {
	step := report.Step{Action: e.action, Revision: e.revision, Zone: e.zone}
	if e.pod != nil {
		e.actor, step.Pod, step.Revision = e.pod.Actor, e.pod.Name, max(e.pod.podTemplate.revision.Number, 0)
	}
	if e.actor != nil {
		step.Workload = e.actor.String()
	}
	if e.node != cluster.NoNode {
		step.Node = l.state.View.Nodes[e.node].Name
	}
	if e.other != nil {
		step.For = e.other.Name
	}
	if e.claim != nil {
		step.Claim = e.claim.String()
	}
	if e.volume != nil {
		step.Volume, step.Topology = e.volume.Name, e.volume.Topology
	}
	return step
}

// Binds counts the actor's pods that the history has bound.
func (l *Log) Binds(a *Actor) int {
	binds := 0
	for _, e := range l.events[:l.length] {
		if e.action == report.Bind && e.pod.Actor == a {
			binds++
		}
	}
	return binds
}
