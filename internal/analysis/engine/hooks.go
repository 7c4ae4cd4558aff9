package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/work"
	"github.com/berth/berth/report"
)

// Helm and Argo CD run a hook to its end before they go on, so a hook never
// meets the rollout of its release, and holds no room afterwards. Each is
// therefore taken out of the manifests, and asked about by itself.

// phase is a set of the moments at which a hook runs.
type phase uint8

const (
	preInstall phase = 1 << iota
	postInstall
	preUpgrade
	postUpgrade
	// never stands for the moments that no scenario has, such as a rollback or an uninstall.
	never

	installing    = preInstall | postInstall
	upgrading     = preUpgrade | postUpgrade
	beforeRelease = preInstall | preUpgrade
	afterRelease  = postInstall | postUpgrade
)

var phaseNames = map[string]phase{
	"pre-install":   preInstall,
	"post-install":  postInstall,
	"pre-upgrade":   preUpgrade,
	"post-upgrade":  postUpgrade,
	"pre-rollback":  never,
	"post-rollback": never,
	"pre-delete":    never,
	"post-delete":   never,
	"PreSync":       beforeRelease,
	"PostSync":      afterRelease,
	"SyncFail":      never,
	"PreDelete":     never,
	"PostDelete":    never,
	"Skip":          never,
}

// phasesOf is zero for an object that is no hook.
func phasesOf(o *manifest.Object) (phases phase) {
	tool, annotations := o.Release().Tool, o.Value.(metav1.Object).GetAnnotations()
	names, own := annotations["argocd.argoproj.io/hook"]
	if !own || tool == manifest.Helm {
		names = annotations["helm.sh/hook"]
	}
	if names == "" || tool == manifest.Flux {
		return 0
	}
	for name := range strings.SplitSeq(names, ",") {
		phases |= phaseNames[strings.TrimSpace(name)]
	}
	for _, both := range []phase{beforeRelease, afterRelease} {
		if tool == manifest.ArgoCD && phases&both != 0 {
			phases |= both
		}
	}
	if off := disabledIn(o.Release()); phases&off != 0 {
		return phases&^off | never
	}
	return phases
}

func disabledIn(release manifest.Release) (off phase) {
	if release.NoInstallHooks {
		off |= installing
	}
	if release.NoUpgradeHooks {
		off |= upgrading
	}
	return off
}

// isPassing reports whether an object is a hook that ends, or is never made. Helm waits only for Jobs and Pods.
func isPassing(o *manifest.Object) bool {
	phases := phasesOf(o)
	return phases == never || phases != 0 && (o.Kind == "Job" || o.Kind == "Pod")
}

// withoutHooks takes the passing hooks out of a request, and returns those that are asked about.
func (request Request) withoutHooks() (_ Request, hooks []*manifest.Object) {
	if slices.ContainsFunc(request.From, isPassing) {
		request.From = slices.DeleteFunc(slices.Clone(request.From), isPassing)
	}
	if !slices.ContainsFunc(request.Apply, isPassing) {
		return request, nil
	}
	all, only := request.Apply, request.Only
	request.Apply, request.Only = slices.DeleteFunc(slices.Clone(all), isPassing), slices.Clone(only)
	for _, o := range all {
		if !isPassing(o) || !control.IsWorkload(o) {
			continue
		}
		if at := slices.Index(only, o.Ref); at >= 0 {
			// The list may not become empty, which means every workload.
			request.Only[at], hooks = manifest.Ref{}, append(hooks, o)
		} else if len(only) == 0 {
			hooks = append(hooks, o)
		}
	}
	return request, hooks
}

// addHooks plays each hook in the phases of the deploy. After an install, those of an upgrade count as its rollout.
func (r *run) addHooks(ctx context.Context, out *report.Report, hooks []*manifest.Object) {
	verdicts := make([]verdict, len(hooks))
	work.InParallel(len(hooks), func(i int) {
		hook, phases := hooks[i], phasesOf(hooks[i])
		v := &verdicts[i]
		v.ref = hook.Ref
		now, later := phases&installing, phases&upgrading
		if r.isUpgrade(hook.Release()) {
			now, later = later, 0
		}
		if now != 0 {
			result := r.judgeHook(ctx, v, hook, now&beforeRelease != 0, now&afterRelease != 0)
			fails := slices.ContainsFunc(result.Findings, func(f report.Finding) bool { return f.When == report.Always })
			if r.isAsked(report.Deploy) || fails {
				v.results = append(v.results, result)
			}
			if fails {
				return
			}
		}
		if later != 0 && r.isAsked(report.Rollout) {
			result := r.judgeHook(ctx, v, hook, false, true)
			result.Scenario = report.Rollout
			v.results = append(v.results, result)
		}
		if v.unfinished {
			v.results = nil
		}
	})
	for _, v := range verdicts {
		out.Results, out.Advice = append(out.Results, v.results...), append(out.Advice, v.advice...)
		if v.unfinished {
			out.Incomplete = append(out.Incomplete, fmt.Sprintf("%s on %s: %v", v.ref, r.model.cluster.Name, context.Cause(ctx)))
		}
	}
}

func (r *run) isAsked(s report.Scenario) bool {
	return len(r.Scenarios) == 0 ||
		slices.ContainsFunc(r.Scenarios, func(asked Selection) bool { return asked.Scenario == s })
}

// isUpgrade reports whether a release is there already.
func (r *run) isUpgrade(release manifest.Release) bool {
	hasWorkloads := false
	for _, o := range r.Apply {
		if o.Release() != release || !control.IsWorkload(o) {
			continue
		}
		hasWorkloads = true
		inPrevious := slices.ContainsFunc(r.From, func(previous *manifest.Object) bool { return previous.Ref == o.Ref })
		if inPrevious || r.now.Catalog.View.Existing(o.Ref) != nil {
			return true
		}
	}
	return !hasWorkloads && r.From != nil
}

// judgeHook gives the first result with a finding, of a run before the manifests and one after they have settled.
func (r *run) judgeHook(
	ctx context.Context,
	v *verdict,
	hook *manifest.Object,
	runsBefore, runsAfter bool,
) (result report.Result) {
	request := r.Request
	request.Only, request.Scenarios, request.Progress = []manifest.Ref{
		hook.Ref,
	}, []Selection{
		{Scenario: report.Deploy},
	}, nil
	request.whole = &r.Request
	var requests []Request
	if runsBefore {
		request.Apply = append(
			slices.DeleteFunc(slices.Clone(r.Apply), func(o *manifest.Object) bool { return !precedes(o, hook) }),
			hook,
		)
		requests = append(requests, request)
	}
	if runsAfter {
		request.From, request.Apply = r.Apply, append(slices.Clip(r.Apply), hook)
		requests = append(requests, request)
	}
	for _, request := range requests {
		// The whole request passed the same checks.
		own, _ := r.model.newRun(request)
		played := own.report(ctx)
		if v.unfinished = ctx.Err() != nil; len(played.Results) == 0 {
			break
		}
		exhaustive := result.Workload == "" || result.Exhaustive
		result, v.advice = played.Results[0], played.Advice
		if result.Exhaustive = result.Exhaustive && exhaustive; len(result.Findings) > 0 {
			break
		}
	}
	return result
}

// precedes reports whether an object is there when a hook runs before its release. Of
// that release only other such hooks are; what else makes no pods is taken to be.
func precedes(o, hook *manifest.Object) bool {
	sameRelease := o.Release() == hook.Release() && hook.Release().Tool != manifest.UnknownTool
	return !control.IsWorkload(o) && (!sameRelease || o.Kind == "Namespace" || phasesOf(o)&beforeRelease != 0)
}
