package scenario

import (
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/report"
)

// NodeLoss kills one node.
var NodeLoss = &Scenario{Name: report.NodeLoss, Noun: "a node's loss", Phases: []*Phase{{
	Means: Killing,
	Unit:  Node,
	Begin: func(sim *control.Simulation, node cluster.NodeSet, _ string) { sim.Lose(node, "") },
	Words: "losing",
}}}

// ZoneLoss kills every node of a zone at once.
var ZoneLoss = &Scenario{Name: report.ZoneLoss, Noun: "a zone's loss", Phases: []*Phase{{
	Means: Killing,
	Unit:  Zone,
	Begin: (*control.Simulation).Lose,
	Words: "losing",
}}}
