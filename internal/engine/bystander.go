package engine

import (
	"context"
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/control"
	"github.com/berth/berth/internal/manifest"
	"github.com/berth/berth/report"
)

// In a cluster with no more pods than this, every workload is checked for harm from the manifests.
const smallClusterPods = 5_000

// bystanders returns the results that the manifests make worse for workloads which the cluster already runs.
func (r *run) bystanders(ctx context.Context, own []verdict) []verdict {
	if r.Apply == nil || len(r.Only) > 0 || r.model.cluster.PodCount() == 0 {
		return nil
	}
	after := r.judgeAll(ctx, r.exposed(own))
	after = slices.DeleteFunc(after, func(v verdict) bool {
		return !v.unfinished && !slices.ContainsFunc(v.results, func(result report.Result) bool { return len(result.Findings) > 0 })
	})
	if len(after) == 0 {
		return nil
	}
	request := r.Request
	request.Apply, request.From, request.Progress, request.VerdictsOnly = nil, nil, nil, true
	for _, v := range after {
		request.Only = append(request.Only, v.ref)
	}
	// The request passed these same checks already.
	without, _ := r.model.newRun(request)
	for i, before := range without.judgeAll(ctx, request.Only) {
		v := &after[i]
		v.advice, v.unfinished = nil, v.unfinished || before.unfinished
		for j := range v.results {
			result := &v.results[j]
			result.Findings = slices.DeleteFunc(result.Findings, func(f report.Finding) bool { return before.unfinished || known(before, result.Scenario, f) })
		}
		v.results = slices.DeleteFunc(v.results, func(result report.Result) bool { return len(result.Findings) == 0 })
	}
	return after
}

// known reports whether a workload had a finding at least this bad without the
// manifests. One that never ran had every later finding, unsaid.
func known(before verdict, scenario report.Scenario, f report.Finding) bool {
	i := slices.IndexFunc(before.results, func(result report.Result) bool { return result.Scenario == scenario })
	if i < 0 {
		return scenario != report.Deploy
	}
	return slices.ContainsFunc(before.results[i].Findings, func(old report.Finding) bool {
		return old.Effect == f.Effect && old.Severity.AtLeast(f.Severity) && (old.When == report.Always || f.When == report.Sometimes)
	})
}

// exposed lists the cluster's workloads that the manifests could harm. In a
// large cluster these are the ones that a rule, a claim, a budget, a quota or
// a lack of room ties to them, and all those under a policy that they change.
func (r *run) exposed(own []verdict) []manifest.Ref {
	catalog := r.now.Catalog
	var refs []manifest.Ref
	if r.model.cluster.PodCount() <= smallClusterPods {
		refs = catalog.Existing()
	} else {
		for _, v := range own {
			refs = append(refs, v.cast...)
		}
		for _, w := range r.now.Dependents(r.Apply) {
			refs = append(refs, w.Ref)
		}
	}
	slices.SortFunc(refs, cluster.CompareRefs)
	return slices.DeleteFunc(slices.Compact(refs), func(ref manifest.Ref) bool {
		w := catalog.Workload(ref)
		return w == nil || w.Latest().Stage != control.Live || w.Dormant
	})
}
