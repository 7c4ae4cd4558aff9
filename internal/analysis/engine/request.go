package engine

import (
	"github.com/berth/berth/internal/analysis/need"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/work"
	"github.com/berth/berth/report"
)

// Request is one question to a Model.
type Request struct {
	// Apply holds the manifests. Where it is nil, the workloads that the
	// cluster already runs are checked.
	Apply []*manifest.Object
	// From holds a previous release, which is deployed first and then updated to Apply.
	From []*manifest.Object
	// Scenarios defaults to all but upgrade.
	Scenarios []Selection
	// Namespace limits a check of the cluster's own workloads; empty means all.
	Namespace string
	// Only limits the results to these workloads; empty means all.
	Only []manifest.Ref
	// ZoneLabel is the unit of zone-loss; it defaults to topology.kubernetes.io/zone.
	ZoneLabel string
	// Upgrade says how the scenario upgrade replaces nodes.
	Upgrade UpgradePlan
	// Needs adds to the annotations that say how many pods must run. Judges says which needs count.
	Needs  []need.Statement
	Judges need.Level
	// MaxStates is the most states that one search may visit; 0 means the default.
	MaxStates int
	// Meter, if set, counts the work that the request takes.
	Meter *work.Meter
	// Ledger, if set, gets the data behind the findings.
	Ledger *Ledger
	// VerdictsOnly leaves out causes, for callers that only compare verdicts.
	VerdictsOnly bool
	// BareNotes leaves out only those of notes, for a report that does not show them.
	BareNotes bool
	// Unreduced turns off every proof and reduction of the search. It is the
	// yardstick for them, and too slow for any but a tiny cluster.
	Unreduced bool
	// Crowded answers as in a large, full cluster, so that a tiny one can test that way against Unreduced.
	Crowded bool
	// Progress, if set, is told how many units of work are done. It may be
	// called from several goroutines.
	Progress func(done, total int)

	// whole is set in the question about one hook, whose From may stand for manifests that do not run yet.
	whole *Request
}

// Selection is a scenario, with the node or zone that it is limited to, if any.
type Selection struct {
	Scenario report.Scenario
	// In a chain, Target is for its second scenario and FirstTarget for its first.
	Target, FirstTarget string
}

// UpgradePlan describes a node upgrade. The zero value drains every node in
// turn, in place.
type UpgradePlan struct {
	// Pool is a label selector for the nodes to upgrade; empty means all.
	Pool string
	// Replace deletes each node once it is drained and adds a new one like it.
	Replace bool
	// Surge is how many new nodes are added before the first drain.
	Surge int
	// Unavailable is how many nodes may be out at once, beyond Surge.
	Unavailable int
}
