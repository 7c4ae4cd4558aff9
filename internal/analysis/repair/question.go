package repair

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/work"
	"github.com/berth/berth/report"
)

// question is what verdicts answer. A search asks many twice, and so do the searches of one workload.
type question struct {
	site *Site
	plan string
	// workload is as a report names it.
	workload string
	// scenario is empty for all.
	scenario report.Scenario
	causes   bool
}

func (t *trial) about(workload manifest.Ref) question {
	return question{site: t.site, plan: t.plan.signature(), workload: workload.String()}
}

func (f *finder) remembered(q question, ask func() verdicts) verdicts {
	v, known := f.verdicts[q]
	if !known {
		if v = ask(); v.whole || f.meter.Left() > 0 {
			f.verdicts[q] = v
		}
	}
	return v
}

// recall takes from the report what it says of the clusters as they are, if it has every scenario.
func (f *finder) recall(r *report.Report) {
	if len(f.request.Scenarios) > 0 || len(r.Incomplete) > 0 {
		return
	}
	applied := map[string]bool{}
	for _, o := range f.request.Apply {
		applied[o.String()] = true
	}
	for i := range r.Results {
		// Of the cluster's workloads, a check of manifests tells only what gets worse.
		if told := &r.Results[i]; f.request.Apply == nil || applied[told.Workload] {
			site := f.asIsOn(told.Cluster).site
			q := question{site: site, workload: told.Workload}
			f.verdicts[q] = verdicts{results: append(f.verdicts[q].results, resultOf(told, &site.ledger)), whole: true}
		}
	}
}

// In a cluster with no more pods than this, each trial plays all its workloads again.
const fewPods = 200

// Outside a small cluster, a question about several workloads gets fewer states, as it plays crowds.
const statesAmongMany = 30_000

func (f *finder) ask(t *trial, only []manifest.Ref, scenarios []engine.Selection, causes bool) verdicts {
	if f.meter.Left() == 0 {
		return verdicts{}
	}
	g := f.clusterOf(t)
	defer g.changed(t.changes)()
	request := f.request
	request.Apply, request.Only, request.Scenarios, request.VerdictsOnly = t.manifests, only, scenarios, !causes
	request.Progress, request.Ledger, request.BareNotes = nil, &engine.Ledger{}, false
	if len(only) > 1 && request.MaxStates == 0 && len(g.ofKind("Pod")) > fewPods {
		request.MaxStates = statesAmongMany
	}
	answer := g.model.Check
	if len(only) == 0 && (f.quick || len(g.ofKind("Pod")) > fewPods) {
		answer = g.model.Consequences
	}
	var r *report.Report
	var err error
	afforded := f.meter.Within(f.ctx, func(ctx context.Context, meter *work.Meter) {
		request.Meter = meter
		r, err = answer(ctx, request)
	})
	// An error means that a named target is gone, as when a shape's zones are named after the manifests.
	if !afforded || err != nil || f.ctx.Err() != nil {
		return verdicts{}
	}
	f.meter.Add(overhead(t, request, r))
	v := verdicts{whole: true}
	for _, c := range r.Clusters {
		v.unsettled += len(c.Unsettled)
	}
	for i, answered := range r.Results {
		for k := range answered.Findings {
			answered.Findings[k].Steps = nil
		}
		v.results = append(v.results, resultOf(&r.Results[i], request.Ledger))
	}
	return v
}

// replay plays one scenario for one workload, at the targets that the user named.
func (f *finder) replay(t *trial, workload manifest.Ref, scenario report.Scenario, causes bool) verdicts {
	q := t.about(workload)
	q.scenario, q.causes = scenario, causes
	return f.remembered(q, func() verdicts {
		return f.ask(t, []manifest.Ref{workload}, f.selectionsOf(scenario), causes)
	})
}

// selectionsOf gives a scenario with the targets that the user named.
func (f *finder) selectionsOf(scenario report.Scenario) []engine.Selection {
	selections := slices.DeleteFunc(
		slices.Clone(f.request.Scenarios),
		func(s engine.Selection) bool { return s.Scenario != scenario },
	)
	if len(selections) == 0 {
		selections = []engine.Selection{{Scenario: scenario}}
	}
	return selections
}

// selections lists the scenarios that a fix must not make worse: the default ones, and any other that was asked for.
func (f *finder) selections() []engine.Selection {
	var selections []engine.Selection
	for _, s := range scenario.All() {
		if !s.OnRequest {
			selections = append(selections, engine.Selection{Scenario: s.Name})
		}
	}
	for _, asked := range f.request.Scenarios {
		if s := scenario.Named(asked.Scenario); s != nil && s.OnRequest {
			selections = append(selections, asked)
		}
	}
	return selections
}

// selectionsSwayedBy leaves out the drains and losses, which cost most, where a plan
// only changes the pace of updates and no update is under way.
func (f *finder) selectionsSwayedBy(p plan) []engine.Selection {
	if !f.atRest || slices.ContainsFunc(p, func(s step) bool { return !s.onlyChangesPace() }) {
		return f.selections()
	}
	return slices.DeleteFunc(
		f.selections(),
		func(s engine.Selection) bool { return scenario.Named(s.Scenario).Displaces() },
	)
}

// judge plays every scenario for one workload.
func (f *finder) judge(t *trial, workload manifest.Ref) verdicts {
	return f.remembered(t.about(workload), func() verdicts {
		// On a large cluster most of the price is for asking at all, and the wider question comes next.
		large := f.clusterOf(t).sweepEffort() > len(t.manifests)*effortPerWorkload
		alone := t.site.isShape() && len(t.manifests) == 1
		if (large || alone || f.quick) && len(t.plan) > 0 && indexOf(t.manifests, workload) >= 0 {
			return f.judgeAll(t).of(workload)
		}
		return f.ask(t, []manifest.Ref{workload}, f.selections(), false)
	})
}

// judgeEach puts one question for all the workloads that judge has not answered for yet.
func (f *finder) judgeEach(t *trial, workloads []manifest.Ref) {
	workloads = slices.DeleteFunc(workloads, func(ref manifest.Ref) bool {
		_, known := f.verdicts[t.about(ref)]
		return known
	})
	if len(workloads) == 0 {
		return
	}
	each := f.ask(t, workloads, f.selections(), false).byWorkload(workloads)
	for _, ref := range workloads {
		f.remembered(t.about(ref), func() verdicts { return each[ref] })
	}
}

// judgeAll plays every scenario for the manifests' workloads, and for those of the cluster that the trial may harm.
func (f *finder) judgeAll(t *trial) verdicts {
	return f.remembered(t.about(manifest.Ref{}), func() verdicts {
		v := verdicts{whole: true}
		if f.quick && len(t.manifests) == 1 && asWorkload(t.manifests[0]) != nil {
			v = f.ask(t, []manifest.Ref{t.manifests[0].Ref}, f.selectionsSwayedBy(t.plan), false)
		} else if t.manifests != nil {
			v = f.ask(t, nil, f.selections(), false)
		}
		// The engine finds those that manifests harm, but takes the cluster as given.
		if exposed := exposedToChanges(t); len(exposed) > 0 {
			more := f.ask(t, exposed, f.selections(), false)
			v.results, v.whole = slices.Concat(v.results, more.results), v.whole && more.whole
		}
		return v
	})
}

// exposedToChanges lists the cluster's workloads that more nodes or volumes may harm: in a small one, all. In any
// other, those that must have a pod on each new node, or count it as a new domain of a spread, or
// whose pods may go there and leave behind a volume or a pod that they need.
func exposedToChanges(t *trial) []manifest.Ref {
	if len(t.changes) > 0 && len(t.loaded.ofKind("Pod")) <= fewPods {
		existing := t.loaded.model.Catalog(engine.Request{}).Existing()
		applied := func(ref manifest.Ref) bool { return indexOf(t.manifests, ref) >= 0 }
		return slices.DeleteFunc(slices.Clone(existing), applied)
	}
	if !slices.ContainsFunc(t.changes, func(o *manifest.Object) bool { return o.Kind == "Node" }) {
		return nil
	}
	gainsDomain := map[string]bool{}
	counts := func(c corev1.TopologySpreadConstraint) bool {
		if _, known := gainsDomain[c.TopologyKey]; !known {
			old := domainsOf(t.loaded.ofKind("Node"), c.TopologyKey)
			gainsDomain[c.TopologyKey] = !old.IsSuperset(domainsOf(t.changes, c.TopologyKey))
		}
		return c.WhenUnsatisfiable == corev1.DoNotSchedule && gainsDomain[c.TopologyKey]
	}
	var refs []manifest.Ref
	for _, o := range t.loaded.Objects {
		if isStamped(o) || indexOf(t.manifests, o.Ref) >= 0 {
			continue
		}
		if pods := kinds.Of(o.Value); pods != nil && (pods.Controller.PerNode() || follows(pods.Spec) ||
			slices.ContainsFunc(pods.Spec.TopologySpreadConstraints, counts)) {
			refs = append(refs, o.Ref)
		}
	}
	return refs
}

// follows reports whether a pod must be where a claim that it shares is attached, or where other pods are.
func follows(spec *corev1.PodSpec) bool {
	a := spec.Affinity
	return a != nil && a.PodAffinity != nil && len(a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0 ||
		slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil })
}

// domainsOf gives the values of a label on the objects that are nodes and not cordoned.
func domainsOf(objects []*manifest.Object, key string) sets.Set[string] {
	values := sets.New[string]()
	for _, o := range objects {
		if node, ok := o.Value.(*corev1.Node); ok && !node.Spec.Unschedulable {
			values.Insert(node.Labels[key])
		}
	}
	return values
}
