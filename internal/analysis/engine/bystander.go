package engine

import (
	"context"
	"slices"

	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/analysis/search"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/report"
)

// In a cluster with no more pods than this, every workload is checked for harm from the manifests.
const smallClusterPods = 5_000

// With no more than this, that goes even for an update which asks for nothing new.
const tinyClusterPods = 40

// bystanders returns the results of the cluster's workloads that the manifests make worse.
// It notes those for which it cannot tell.
func (r *run) bystanders(ctx context.Context, own []verdict) []verdict {
	if r.Apply == nil || len(r.Only) > 0 {
		return nil
	}
	with := *r
	with.Progress = nil
	for _, v := range own {
		if v.waits {
			with.waiting = append(with.waiting, v.ref)
		}
	}
	near, far := r.neighbours(own)
	if len(near)+len(far) == 0 {
		return nil
	}
	after := with.judgeAll(ctx, near)
	after = append(after, with.judgeDeploys(ctx, far)...)
	slices.SortFunc(after, func(a, b verdict) int { return cluster.CompareRefs(a.ref, b.ref) })

	request := r.Request
	request.Apply, request.From, request.Progress = nil, nil, nil
	var troubled []*verdict
	for i := range after {
		if v := &after[i]; slices.ContainsFunc(v.results, hasFindings) {
			troubled, request.Only = append(troubled, v), append(request.Only, v.ref)
		}
	}
	if len(troubled) > 0 {
		// The request passed these same checks already.
		without, _ := r.model.newRun(request)
		if len(near) == 0 {
			without.questions = r.deployQuestions()
		}
		for i, before := range without.judgeAll(ctx, request.Only) {
			troubled[i].dropKnown(before)
		}
	}
	for i := range after {
		v := &after[i]
		open := func(result report.Result) bool { return !result.Exhaustive && !hasFindings(result) }
		if slices.ContainsFunc(v.results, open) {
			r.unsettled = append(r.unsettled, v.ref.String())
		}
		v.results = slices.DeleteFunc(v.results, func(result report.Result) bool { return !hasFindings(result) })
	}
	return slices.DeleteFunc(after, func(v verdict) bool { return len(v.results) == 0 && !v.unfinished })
}

func hasFindings(result report.Result) bool { return len(result.Findings) > 0 }

// dropKnown leaves the findings that are new. Where that cannot be told, the result is not exhaustive.
func (v *verdict) dropKnown(before verdict) {
	v.unfinished = v.unfinished || before.unfinished
	for i := range v.results {
		result := &v.results[i]
		result.Findings = slices.DeleteFunc(result.Findings, func(f report.Finding) bool {
			if before.unfinished || v.known(before, *result, f) {
				return true
			}
			// Two runs of single histories differ by chance, which is not the manifests' doing.
			unsure := f.When == report.Sometimes && !before.resultOf(result.Scenario).Exhaustive
			if unsure {
				result.Exhaustive = false
				result.Open = append(result.Open, string(f.Effect)+": seen; whether the manifests bring it is not known")
			}
			return unsure
		})
	}
}

// resultOf returns an exhaustive result without a scenario if the workload has none for this one.
func (v verdict) resultOf(s report.Scenario) report.Result {
	if i := slices.IndexFunc(v.results, func(result report.Result) bool { return result.Scenario == s }); i >= 0 {
		return v.results[i]
	}
	return report.Result{Exhaustive: true}
}

// known reports whether a workload had a finding at least this bad without the
// manifests. One that never ran had every later finding, unsaid.
func (v verdict) known(before verdict, now report.Result, f report.Finding) bool {
	earlier := before.resultOf(now.Scenario)
	if earlier.Scenario == "" {
		return now.Scenario != report.Deploy
	}
	return slices.ContainsFunc(earlier.Findings, func(old report.Finding) bool {
		if old.Effect != f.Effect || old.When != report.Always && f.When == report.Always {
			return false
		}
		if f.When == report.Always {
			return old.Severity.AtLeast(f.Severity) && before.mostPods(now.Scenario, old) >= v.mostPods(now.Scenario, f)
		}
		return old.Severity.AtLeast(f.Severity) || old.Sampled || f.Sampled
	})
}

// neighbours lists the cluster's workloads that the manifests could harm: the
// near ones in any scenario, and the far ones by preempting them in the deploy.
func (r *run) neighbours(own []verdict) (near, far []manifest.Ref) {
	switch {
	// Others that only compete for room with such an update take part in its histories, but lose nothing to it.
	case r.keepsDemand():
		near = r.near(nil)
	case r.model.cluster.PodCount() <= smallClusterPods:
		near = r.now.Catalog.Existing()
	default:
		near = r.near(own)
	}
	applied := func(ref manifest.Ref) bool {
		w := r.now.Catalog.Workload(ref)
		return w == nil || w.Latest().Stage != control.Live
	}
	near = slices.DeleteFunc(near, applied)
	return near, r.far(near)
}

// far lists the cluster's other workloads that the deploy may preempt.
func (r *run) far(near []manifest.Ref) (far []manifest.Ref) {
	for _, w := range r.now.Victims() {
		if !slices.Contains(near, w.Ref) && !slices.Contains(r.subjects, w.Ref) && w.Latest().Stage == control.Live {
			far = append(far, w.Ref)
		}
	}
	return far
}

// judgeDeploys is judgeAll for the deploy alone.
func (r *run) judgeDeploys(ctx context.Context, refs []manifest.Ref) []verdict {
	deploys := *r
	deploys.questions = r.deployQuestions()
	return deploys.judgeAll(ctx, refs)
}

func (r *run) deployQuestions() []search.Question {
	return slices.DeleteFunc(slices.Clone(r.questions),
		func(q search.Question) bool { return q.Scenario != scenario.Deploy })
}

// keepsDemand reports whether the manifests only update workloads, to as many pods that ask for the
// same of the same nodes. Such pods could have moved on any day, so where they end is no harm of theirs.
func (r *run) keepsDemand() bool {
	return r.model.cluster.PodCount() > tinyClusterPods &&
		!slices.ContainsFunc(r.Apply, func(object *manifest.Object) bool {
			w := r.now.Catalog.Workload(object.Ref)
			return w == nil || !r.now.KeepsDemand(w)
		})
}

// near lists the other workloads that a rule, a claim, a budget, a quota or a lack
// of room ties to the manifests, and all those under a policy that they change.
func (r *run) near(own []verdict) []manifest.Ref {
	var refs []manifest.Ref
	for _, v := range own {
		refs = append(refs, v.participants...)
	}
	for _, w := range r.now.Dependents(r.Apply) {
		refs = append(refs, w.Ref)
	}
	slices.SortFunc(refs, cluster.CompareRefs)
	return slices.DeleteFunc(slices.Compact(refs), func(ref manifest.Ref) bool {
		return slices.Contains(r.subjects, ref) || r.now.Catalog.Workload(ref) == nil
	})
}

// Consequences says how the manifests' workloads would fare, those near them, and those that they may preempt.
// Unlike Check it never plays a whole cluster, and keeps the findings that are not new.
func (m *Model) Consequences(ctx context.Context, request Request) (*report.Report, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	request, hooks := request.withoutHooks()
	r, err := m.newRun(request)
	if err != nil {
		return nil, err
	}
	own := r.judgeAll(ctx, r.subjects)
	near := r.near(own)
	out, verdicts := report.New(), slices.Concat(own, r.judgeAll(ctx, near), r.judgeDeploys(ctx, r.far(near)))
	r.explain(ctx, verdicts, false)
	for _, v := range verdicts {
		out.Results = append(out.Results, v.results...)
	}
	r.addHooks(ctx, out, hooks)
	return out, nil
}
