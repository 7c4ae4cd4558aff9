package check

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/analysis/explain"
	"github.com/berth/berth/internal/analysis/repair"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/work"
	"github.com/berth/berth/report"
)

// rebuild is Build for a shape, and nil for a cluster, which does not follow the manifests.
func (t Target) rebuild() func([]*manifest.Object) inventory.Cluster {
	if t.shape == nil {
		return nil
	}
	return t.Build
}

// addFixes finishes a report: it adds the roots and the fixes, and what the pictures show.
func (j Job) addFixes(ctx context.Context, r *report.Report, sites []*repair.Site) {
	if j.Request.VerdictsOnly {
		return
	}
	if unsearched := repair.Add(ctx, r, j.Request, sites, j.Brief); unsearched > 0 && j.Warn != nil {
		why := "its work is limited; to see theirs, check fewer workloads or clusters at once"
		if ctx.Err() != nil {
			why = context.Cause(ctx).Error()
		}
		j.Warn(fmt.Sprintf("the search for fixes stopped short of %s: %s", fact.Count(unsearched, "finding"), why))
	}
	for i, site := range sites {
		j.illustrate(r, site, j.Targets[i].KubectlFlags)
	}
}

func (j Job) illustrate(r *report.Report, site *repair.Site, kubectlFlags []string) {
	illustrator := explain.Illustrator{
		Catalog:   site.Model().Catalog(j.Request),
		Drivers:   j.Drivers,
		ZoneLabel: cmp.Or(j.Request.ZoneLabel, corev1.LabelTopologyZone),
	}
	for i := range r.Clusters {
		if r.Clusters[i].Name == site.Name() {
			r.Clusters[i].Usage = illustrator.Usage()
		}
	}
	work.InParallel(len(r.Results), func(n int) {
		result := &r.Results[n]
		if result.Cluster != site.Name() {
			return
		}
		for i := range result.Findings {
			f := &result.Findings[i]
			illustrator.Illustrate(result.Workload, f)
			// Without manifests, a patch is to the cluster's own object.
			for k := 0; j.Request.Apply == nil && k < len(f.Fixes); k++ {
				f.Fixes[k].Commands = kubectlLines(f.Fixes[k], illustrator.Catalog.View, kubectlFlags)
			}
		}
	})
}

// Fix takes the best fix to the manifests for each chosen finding, each checked
// on top of those before it. The report is a new check of the fixed manifests.
func (j Job) Fix(ctx context.Context, choice repair.Choice) ([]repair.Applied, *report.Report, error) {
	j, err := j.withOperators()
	if err != nil {
		return nil, nil, err
	}
	// A workload that comes to run has later scenarios to be played, and their findings to be fixed.
	const mostRounds = 3
	j.Brief = choice.Threshold != report.Note
	var applied []repair.Applied
	for round := 0; ; round++ {
		r, sites, err := j.check(ctx)
		if err != nil {
			return nil, nil, err
		}
		var more []repair.Applied
		if round < mostRounds {
			more, j.Request.Apply = repair.Together(ctx, r, j.Request, sites, choice)
		}
		if len(more) == 0 {
			j.addFixes(ctx, r, sites)
			return applied, r, nil
		}
		applied = append(applied, more...)
	}
}
