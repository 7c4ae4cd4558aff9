// Package check is the one way from objects to a finished report, shared by
// the command line and the Go API. For each cluster it builds the model, asks
// the engine and adds advice; then it marks what the user has set aside.
package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/analysis/repair"
	"github.com/berth/berth/internal/analysis/whatif"
	"github.com/berth/berth/internal/check/ignore"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/input/operator"
	"github.com/berth/berth/internal/kinds/profile"
	"github.com/berth/berth/internal/work"
	"github.com/berth/berth/locality"
	"github.com/berth/berth/report"
)

// Job is one question to one or more clusters.
type Job struct {
	Targets []Target
	Request engine.Request
	// WhatIf changes each cluster first, for Run, Audit and Capacity.
	WhatIf  []whatif.Change
	Drivers locality.Drivers
	// Profiles describes operators beside the built-in ones.
	Profiles profile.Set
	// Ignore holds the rules of the configuration; annotations add to them.
	Ignore   []ignore.Rule
	Baseline *ignore.Baseline
	// AllowEmpty lets a check of no workloads count as complete.
	AllowEmpty bool
	// Brief looks for no fixes to notes and ignored findings, where they are not shown.
	Brief bool
	// Warn, if set, is told of mistakes that do not stop the check.
	Warn func(message string)
	// Progress, if set, may be called from several goroutines.
	Progress func(cluster string, done, total int)
	// UnitOf, if set, names the unit of a repository that deploys an object.
	UnitOf func(object string) string
	// SetAside, if set, marks more findings as ignored, before fixes are looked for.
	SetAside func(*report.Report)
	// Choose, if set, picks the workloads to check among all that the cluster has.
	Choose func(all []manifest.Ref) []manifest.Ref
	// WithoutFixes is for a caller that only compares findings.
	WithoutFixes bool
	// OthersHaveWorkloads is true where another job of the same run has some.
	OthersHaveWorkloads bool

	// expanded is true once withOperators has done its work.
	expanded bool
}

// question asks one loaded cluster.
type question func(inventory.Cluster, *engine.Model, engine.Request) (*report.Report, error)

// Run checks the job's manifests or, without any, the clusters' own workloads.
// When ctx ends it returns what it has, with the rest in Report.Incomplete.
func (j Job) Run(ctx context.Context) (*report.Report, error) {
	j, err := j.withOperators()
	if err != nil {
		return nil, err
	}
	if len(j.WhatIf) > 0 {
		return j.withChanges(ctx, Job.Run, Job.Run)
	}
	r, sites, err := j.check(ctx)
	if err == nil && !j.WithoutFixes {
		j.addFixes(ctx, r, sites)
	}
	return r, err
}

// check is Run without fixes.
func (j Job) check(ctx context.Context) (*report.Report, []*repair.Site, error) {
	return j.ask(ctx, func(_ inventory.Cluster, model *engine.Model, request engine.Request) (*report.Report, error) {
		if j.Choose != nil {
			request.Only = j.Choose(model.Catalog(request).Existing())
		}
		var r *report.Report
		var advice []report.Advice
		var err error
		work.Together(
			func() { r, err = model.Check(ctx, request) },
			func() { advice = j.adviceFor(ctx, model, request) },
		)
		if err != nil {
			return nil, err
		}
		r.Advice = append(r.Advice, advice...)
		return r, nil
	})
}

// Explain says why a pod, or the pods of a workload, are Pending now.
func (j Job) Explain(ctx context.Context, ref manifest.Ref) (*report.Report, error) {
	j, err := j.withOperators()
	if err != nil {
		return nil, err
	}
	j.AllowEmpty, j.Request.Scenarios = true, []engine.Selection{{Scenario: report.Deploy}}
	r, sites, err := j.ask(ctx, func(_ inventory.Cluster, model *engine.Model, q engine.Request) (*report.Report, error) {
		return model.Explain(ctx, ref, q.Ledger)
	})
	if err == nil {
		j.addFixes(ctx, r, sites)
	}
	return r, err
}

// ask also returns the clusters that it loaded, for fixes to be tried on.
func (j Job) ask(ctx context.Context, q question) (*report.Report, []*repair.Site, error) {
	merged := report.New()
	var sites []*repair.Site
	var warned []string
	for i, target := range j.Targets {
		// The first cluster is always asked, so that a report names one.
		if i > 0 && ctx.Err() != nil {
			merged.Incomplete = append(merged.Incomplete, fmt.Sprintf("all of %s: %v", target.Name, context.Cause(ctx)))
			continue
		}
		c := target.Build(slices.Concat(j.Request.From, j.Request.Apply))
		model := engine.Load(c, j.Drivers...)
		site, request := repair.NewSite(c, model, j.Drivers, target.rebuild()), j.requestFor(c.Name)
		sites, request.Ledger = append(sites, site), site.Ledger()
		r, err := q(c, model, request)
		if err != nil {
			return nil, nil, fmt.Errorf("on %s: %w", c.Name, err)
		}
		operator.Attribute(r, c.Objects, j.Request.Apply)
		j.markUnits(r)
		rules, warnings := ignore.FromAnnotations(c.Objects, j.Request.Apply)
		ignore.Apply(r, append(rules, j.Ignore...))
		for _, warning := range warnings {
			if j.Warn != nil && !slices.Contains(warned, warning) {
				j.Warn(warning)
				warned = append(warned, warning)
			}
		}
		merge(merged, r, c.Name, len(j.Targets) > 1)
	}
	j.warnOfUnknownZoneLabel(merged.Clusters)
	if !j.OthersHaveWorkloads {
		merged.Incomplete = append(merged.Incomplete, unprofiled(j.Request.Apply)...)
	}
	if j.Baseline != nil {
		j.Baseline.Apply(merged)
	}
	if j.SetAside != nil {
		j.SetAside(merged)
	}
	if len(merged.Results) == 0 && len(merged.Incomplete) == 0 && !j.AllowEmpty {
		merged.Incomplete = []string{j.whyEmpty()}
	}
	return merged, sites, nil
}

// warnOfUnknownZoneLabel keeps a slip in the label from passing for a cluster with no zones.
func (j Job) warnOfUnknownZoneLabel(clusters []report.Cluster) {
	isNamed := func(z report.Zone) bool { return z.Name != "" }
	hasZones := func(c report.Cluster) bool { return slices.ContainsFunc(c.Zones, isNamed) }
	// A report of verdicts alone lists no zones.
	if label := j.Request.ZoneLabel; label != "" && j.Warn != nil && !j.Request.VerdictsOnly &&
		!slices.ContainsFunc(clusters, hasZones) {
		j.Warn("no node has the label " + label + ", so the loss of a zone is not tried")
	}
}

func (j Job) requestFor(cluster string) engine.Request {
	request := j.Request
	if j.Progress != nil {
		request.Progress = func(done, total int) { j.Progress(cluster, done, total) }
	}
	return request
}

// whyEmpty keeps a check of nothing from reading as "all fine": the usual
// cause is a renderer that failed earlier in the pipe, or a wrong namespace.
func (j Job) whyEmpty() string {
	why := "the cluster has no workloads"
	switch {
	case j.Request.Apply != nil:
		why = "the input has no workloads"
	case j.Request.Namespace != "":
		why += " in the namespace " + j.Request.Namespace
	}
	if j.Request.Scenarios != nil {
		why += " to which these scenarios apply"
	}
	return why
}

// merge adds one cluster's report to that of the whole run.
func merge(into, r *report.Report, cluster string, several bool) {
	for _, c := range r.Clusters {
		c.Incomplete = len(r.Incomplete) > 0
		into.Clusters = append(into.Clusters, c)
	}
	into.Results = append(into.Results, r.Results...)
	into.Explanations = append(into.Explanations, r.Explanations...)
	for _, why := range r.Incomplete {
		if several && !strings.Contains(why, " on "+cluster) {
			why = "on " + cluster + ": " + why
		}
		into.Incomplete = append(into.Incomplete, why)
	}
	// Advice that holds on any cluster comes with each, and is kept once.
	type adviceKey struct{ cluster, workload, rule, message string }
	known := map[adviceKey]bool{}
	for _, a := range into.Advice {
		known[adviceKey{a.Cluster, a.Workload, a.Rule, a.Message}] = true
	}
	for _, a := range r.Advice {
		if !known[adviceKey{a.Cluster, a.Workload, a.Rule, a.Message}] {
			into.Advice = append(into.Advice, a)
		}
	}
}

// markUnits names the unit of each result, before any rule that may name one is applied.
func (j Job) markUnits(r *report.Report) {
	if j.UnitOf == nil {
		return
	}
	for i := range r.Results {
		r.Results[i].Unit = j.UnitOf(cmp.Or(r.Results[i].MadeBy, r.Results[i].Workload))
	}
	for i := range r.Advice {
		r.Advice[i].Unit = j.UnitOf(r.Advice[i].Workload)
	}
}
