package check

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/analysis/capacity"
	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/analysis/whatif"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/work"
	"github.com/berth/berth/report"
)

// Each removal is a whole check, so they go on only until they have spent this
// much work, or looked at this many workloads. One is always made.
const (
	removalSteps     = 100_000
	removalWorkloads = 500
)

// removals says of each node whether it can go, where there are no manifests. The job is for one
// cluster, and checked has its results.
func (j Job) removals(ctx context.Context, study *capacity.Study, checked *report.Report) ([]report.Removal, error) {
	catalog, c := study.Catalog(), j.Targets[0].cluster
	if j.Request.Apply != nil || c.AssumedLabels != nil || catalog.View.PodCount() == 0 {
		return nil, nil
	}
	// A node is held by the pods of every namespace.
	whole := j.Request.Namespace == "" && j.Request.Scenarios == nil
	j = j.quietly()
	j.Request.Namespace, j.Request.Scenarios, j.Progress = "", nil, nil
	before := &report.Report{Results: slices.Clone(checked.Results), Incomplete: checked.Incomplete}
	before.Results = slices.DeleteFunc(before.Results, func(r report.Result) bool { return r.Cluster != c.Name })
	running := before
	if !whole {
		var err error
		if running, err = j.on(c, nil).Run(ctx); err != nil {
			return nil, err
		}
	}
	removals := heldByDrains(study, running)
	j.Request.Meter = new(work.Meter)
	workloads := 0
	for i := 0; i < len(removals) && j.Request.Meter.Spent() < removalSteps && workloads < removalWorkloads; i++ {
		if removals[i].Verdict == report.Drainable && ctx.Err() == nil {
			if err := j.tryRemoval(ctx, &removals[i], running); err != nil {
				return nil, err
			}
			workloads += len(catalog.Existing())
		}
	}
	if ctx.Err() != nil {
		return nil, nil //nolint:nilerr // A run that is stopped keeps the rest of its report.
	}
	return removals, nil
}

// heldByDrains lists the nodes, the emptiest first, as held or drainable.
func heldByDrains(study *capacity.Study, checked *report.Report) []report.Removal {
	catalog := study.Catalog()
	stuck := map[string]map[string]*report.Finding{}
	for _, result := range checked.Results {
		for i := range result.Findings {
			f := &result.Findings[i]
			strands := f.Effect == report.Blocked || f.Effect == report.Pending || f.Effect == report.Rejected
			if result.Scenario != report.Drain || !strands || f.When == report.Sometimes && !f.Likely {
				continue
			}
			for _, node := range f.Targets {
				if stuck[node] == nil {
					stuck[node] = map[string]*report.Finding{}
				}
				stuck[node][result.Workload] = f
			}
		}
	}
	var removals []report.Removal
	for _, p := range study.Pools() {
		for _, n := range p.Nodes {
			removal := report.Removal{Cluster: catalog.View.Name, Node: n.Name, Pool: p.Name, Verdict: report.Drainable}
			node := catalog.View.Nodes[catalog.View.NodeNamed(n.Name)]
			removal.HeldBy, removal.Reason = holderOf(catalog, node, stuck[n.Name])
			if removal.Reason != "" {
				removal.Verdict = report.Held
			}
			removals = append(removals, removal)
		}
	}
	movable := func(r report.Removal) int64 {
		return catalog.View.Nodes[catalog.View.NodeNamed(r.Node)].Movable.Of(corev1.ResourceCPU)
	}
	slices.SortStableFunc(removals, func(a, b report.Removal) int { return cmp.Compare(movable(a), movable(b)) })
	return removals
}

// keepsNode gives the annotations, with their values, by which a pod or a node keeps an autoscaler from removing it.
var keepsNode = [][2]string{
	{"cluster-autoscaler.kubernetes.io/safe-to-evict", "false"},
	{"cluster-autoscaler.kubernetes.io/scale-down-disabled", "true"},
	{"karpenter.sh/do-not-disrupt", "true"},
}

func keepingAnnotation(annotations map[string]string) string {
	for _, pair := range keepsNode {
		if annotations[pair[0]] == pair[1] {
			return "has the annotation " + pair[0] + "=" + pair[1]
		}
	}
	return ""
}

// holderOf finds a pod that keeps its node. Stuck has, by workload, the findings of the node's drain.
func holderOf(catalog *control.Catalog, node *cluster.Node, stuck map[string]*report.Finding) (pod, reason string) {
	if _, controlPlane := node.Labels["node-role.kubernetes.io/control-plane"]; controlPlane {
		return "", "the node is part of the control plane"
	}
	if why := keepingAnnotation(node.Annotations); why != "" {
		return "", "the node " + why
	}
	for _, p := range node.Pods {
		w := catalog.Of(p)
		if p.Stays() || p.Terminating() || w == nil {
			continue
		}
		switch f := stuck[w.String()]; {
		case f != nil:
			reason = map[report.Effect]string{
				report.Blocked:  "its eviction would be refused",
				report.Pending:  "its replacement would find no node",
				report.Rejected: "its replacement would not be admitted",
			}[f.Effect]
			if f.When == report.Sometimes {
				reason += " in some orders"
			}
		case w.Manager == kinds.Bare:
			reason = "it has no controller to make it again"
		case keepingAnnotation(p.Annotations) != "":
			reason = "it " + keepingAnnotation(p.Annotations)
		default:
			continue
		}
		return p.Namespace + "/" + p.Name, reason
	}
	return "", ""
}

// tryRemoval checks the cluster's own workloads without a node, and compares that with the cluster as it is.
func (j Job) tryRemoval(ctx context.Context, removal *report.Removal, before *report.Report) error {
	c := j.Targets[0].cluster
	without, err := whatif.Apply(c, nil, []whatif.Change{whatif.Removal(removal.Node)})
	if err != nil {
		return err
	}
	j.Request = engine.Request{
		ZoneLabel: j.Request.ZoneLabel, MaxStates: j.Request.MaxStates, Meter: j.Request.Meter, VerdictsOnly: true,
	}
	after, err := j.changed(ctx, without, Job.Run)
	if err != nil {
		return err
	}
	// A node that an autoscaler would only put back is not spare.
	for _, result := range after.Results {
		waits := func(f report.Finding) bool { return f.Effect == report.Pending && f.When == report.Always }
		if i := slices.IndexFunc(result.Findings, waits); i >= 0 && result.Scenario == report.WhatIf {
			removal.Verdict, removal.HeldBy, removal.Reason = report.Held, result.Workload, result.Findings[i].Message
			return nil
		}
	}
	var comparison report.Comparison
	compare(&comparison, before, after)
	// A finding that was as severe before is not a new one.
	worse := slices.DeleteFunc(comparison.Worse, func(d report.Difference) bool { return d.Before == d.After })
	switch {
	case len(worse) > 0:
		removal.Verdict, removal.HeldBy = report.Held, worse[0].Workload
		removal.Reason = "without the node: " + worse[0].Message
	case len(after.Incomplete) == 0:
		removal.Verdict = report.Removable
	}
	return nil
}
