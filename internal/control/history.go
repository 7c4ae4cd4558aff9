package control

import (
	"cmp"
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/schedule"
	"github.com/berth/berth/report"
)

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

func (w *World) record(e event) {
	w.log = append(w.log[:w.logged], e)
	w.SetCell(&w.logged, w.logged+1)
}

// Steps returns the history so far.
func (w *World) Steps() []report.Step {
	steps := make([]report.Step, w.logged)
	for i, e := range w.log[:w.logged] {
		step := report.Step{Action: e.action, Revision: e.revision, Zone: e.zone}
		if e.pod != nil {
			e.actor, step.Pod, step.Revision = e.pod.Actor, e.pod.Name, max(e.pod.mould.revision.Number, 0)
		}
		if e.actor != nil {
			step.Workload = e.actor.String()
		}
		if e.node != cluster.NoNode {
			step.Node = w.View.Nodes[e.node].Name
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
		steps[i] = step
	}
	return steps
}

// Binds counts the actor's pods that the history has bound.
func (w *World) Binds(a *Actor) int {
	binds := 0
	for _, e := range w.log[:w.logged] {
		if e.action == report.Bind && e.pod.Actor == a {
			binds++
		}
	}
	return binds
}

// Placement shows the focus's pods, with their zones by this label.
func (w *World) Placement(zoneLabel string) []report.Placement {
	var placements []report.Placement
	for _, p := range w.Focus.Pods() {
		if !p.Active() {
			continue
		}
		placement := report.Placement{Pod: p.Name, State: report.PodRunning, Old: p.mould.revision.Number < w.Focus.release().Revision.Number}
		switch {
		case p.Phase == schedule.Pending || p.Phase == schedule.Bound:
			placement.State = report.PodPending
		case p.Marked && w.draining == 1:
			placement.State = report.PodBlocked
		}
		if p.Placed() {
			node := w.View.Nodes[p.Node]
			placement.Node, placement.Zone = node.Name, node.Labels[zoneLabel]
		}
		placements = append(placements, placement)
	}
	slices.SortStableFunc(placements, func(a, b report.Placement) int {
		return cmp.Or(cmp.Compare(len(a.Pod), len(b.Pod)), cmp.Compare(a.Pod, b.Pod))
	})
	return placements
}

// StuckVolumes names the existing volumes of the focus's pods that do not run.
func (w *World) StuckVolumes() []string {
	var names []string
	add := func(claims []*schedule.Claim) {
		for _, c := range claims {
			if c.Volume != nil && c.Volume.Name != "" {
				names = append(names, c.Volume.Name)
			}
		}
	}
	for _, p := range w.Focus.Pods() {
		if p.Phase == schedule.Pending || p.Phase == schedule.Bound {
			add(p.Claims)
		}
	}
	for _, b := range w.Focus.births() {
		add(b.own)
	}
	return names
}
