package control

import (
	"cmp"
	"slices"

	"github.com/berth/berth/internal/kube/schedule"
	"github.com/berth/berth/report"
)

// Placement shows the subject's pods, with their zones by this label.
func (sim *Simulation) Placement(zoneLabel string) []report.Placement {
	return sim.PlacementOf(sim.Subject, zoneLabel)
}

// PlacementOf is Placement for any actor.
func (sim *Simulation) PlacementOf(a *Actor, zoneLabel string) []report.Placement {
	var placements []report.Placement
	for _, p := range a.Pods() {
		if !p.Active() {
			continue
		}
		placement := report.Placement{
			Pod:   p.Name,
			State: report.PodRunning,
			Old:   p.podTemplate.revision.Number != a.release().Revision.Number,
		}
		switch {
		case p.Phase == schedule.Pending || p.Phase == schedule.Bound:
			placement.State = report.PodPending
		case p.Marked && sim.draining == 1:
			placement.State = report.PodBlocked
		}
		if p.Placed() {
			node := sim.View.Nodes[p.Node]
			placement.Node, placement.Zone = node.Name, node.Labels[zoneLabel]
		}
		placements = append(placements, placement)
	}
	slices.SortStableFunc(placements, func(a, b report.Placement) int {
		return cmp.Or(cmp.Compare(len(a.Pod), len(b.Pod)), cmp.Compare(a.Pod, b.Pod))
	})
	return placements
}

// StuckVolumes names the existing volumes of the actor's pods that do not run.
func (a *Actor) StuckVolumes() []string {
	var names []string
	add := func(claims []*schedule.Claim) {
		for _, c := range claims {
			if c.Volume != nil && c.Volume.Name != "" {
				names = append(names, c.Volume.Name)
			}
		}
	}
	for _, p := range a.Pods() {
		if p.Phase == schedule.Pending || p.Phase == schedule.Bound {
			add(p.Claims)
		}
	}
	for _, b := range a.creations() {
		add(b.own)
	}
	return names
}
