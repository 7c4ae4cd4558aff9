package scenario

import (
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/report"
)

// Drain is kubectl drain. The node stays cordoned.
var Drain = &Scenario{Name: report.Drain, Phases: []*Phase{{
	Means: Evicting, Unit: Node, Begin: drain, Words: "draining",
}}}

// Upgrade drains every node in turn, and each comes back or is replaced before the next.
var Upgrade = &Scenario{Name: report.Upgrade, Noun: "an upgrade", OnRequest: true, Phases: []*Phase{{
	Means: Evicting, Unit: EachNode, Begin: drain, Words: "an upgrade",
}}}

func drain(sim *control.Simulation, nodes cluster.NodeSet, _ string) { sim.Drain(nodes) }
