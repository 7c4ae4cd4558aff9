package repair

import (
	"slices"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/report"
)

// What one report may spend on each purpose, in the steps of a work.Meter. They are
// counted, never timed, so that the same input gives the same fixes.
const (
	effortForErrors    = 400_000
	effortForWarnings  = 200_000
	effortForLeftovers = 120_000
	// effortForUpdates is for each stage of a running cluster, and effortPerUpdate about what one workload takes of it.
	effortForUpdates      = 1_300_000
	effortPerUpdate       = 2_000
	effortForAlternatives = 70_000
	effortForNotes        = 100_000
	// Where a crowded cluster has more than fewFindings, what its roots leave gets one part in this many of those.
	fewFindings     = 3
	shareAfterRoots = 8
	// Where a finding or a workload has a meter to itself, that holds this many turns, so that the last trial can end.
	turnsPerFinding = 4
	// A large report may spend this much more on its errors for each result.
	effortPerResult = 32
)

// What a question costs besides its searches, from profiles of generated clusters.
const (
	// effortPerWorkload grows with every nodesPerCheck nodes, until the engine's symmetries make them alike.
	effortPerWorkload = 32
	nodesPerCheck     = 50
	dearestCheck      = 12
	// leastEffortToJudge is about what all scenarios cost for a workload that counting settles.
	leastEffortToJudge = 500
	// effortPerPod is for finding out what moves in each drain and loss, which one workload needs as much as all.
	effortPerPod = 3
	// Each question reads the manifests, and so does each shape that is built.
	effortPerManifest = 2
)

// sweepEffort is the price of looking at all pods, as a question must that displaces some or changes the cluster.
func (g *loadedCluster) sweepEffort() int { return len(g.ofKind("Pod")) }

// effortToAsk is about what a question costs that plays every scenario for a single workload.
func (g *loadedCluster) effortToAsk() int { return effortPerPod * g.sweepEffort() }

// overhead is the part of an answer's price that the engine's meter does not see.
func overhead(t *trial, request engine.Request, r *report.Report) int {
	workloads := 1
	for i := 1; i < len(r.Results); i++ {
		if r.Results[i].Workload != r.Results[i-1].Workload {
			workloads++
		}
	}
	checks := workloads * min(1+len(t.loaded.ofKind("Node"))/nodesPerCheck, dearestCheck)
	sum := checks*effortPerWorkload + len(t.manifests)*effortPerManifest
	displaces := slices.ContainsFunc(request.Scenarios, func(s engine.Selection) bool {
		return scenario.Named(s.Scenario).Displaces()
	})
	if displaces || len(t.changes) > 0 || len(t.loaded.Pools) > 0 {
		sum += t.loaded.sweepEffort()
	}
	return sum
}

// leastEffort is what one fix for each of the searches costs at best.
func leastEffort(searches []*search) (sum int) {
	for _, s := range searches {
		sum += s.start.loaded.sweepEffort()
	}
	return sum
}
