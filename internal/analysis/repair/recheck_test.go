package repair_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/analysis/repair"
	"github.com/berth/berth/internal/check"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/edit"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/report"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(t testing.TB, role manifest.Role, text string) []*manifest.Object {
	t.Helper()
	set, err := manifest.Read("test.yaml", strings.NewReader(text), manifest.Options{Role: role})
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return set.Objects
}

func onCluster(t testing.TB, text string) check.Job {
	t.Helper()
	return check.Job{
		Targets: []check.Target{check.Cluster(inventory.Cluster{Name: "test", Objects: parse(t, manifest.Cluster, text)})},
	}
}

// sitesFor makes the one site on which the findings of a request are mended.
func sitesFor(request *engine.Request, c inventory.Cluster, model *engine.Model) []*repair.Site {
	site := repair.NewSite(c, model, nil, nil)
	request.Ledger = site.Ledger()
	return []*repair.Site{site}
}

func run(t testing.TB, job check.Job, manifests string) *report.Report {
	t.Helper()
	if manifests != "" {
		job.Request.Apply = parse(t, manifest.Manifests, manifests)
	}
	r, err := job.Run(t.Context())
	must(t, err)
	return r
}

// applied edits the text, as a user would.
func applied(t testing.TB, manifests string, fix report.Fix) string {
	t.Helper()
	text, objects := []byte(manifests), parse(t, manifest.Manifests, manifests)
	for _, e := range append([]report.Edit{{Object: fix.Object, Patch: fix.Patch}}, fix.Also...) {
		if e.Object == "" {
			continue
		}
		i := slices.IndexFunc(objects, func(o *manifest.Object) bool { return o.String() == e.Object })
		if i < 0 {
			t.Fatalf("%q patches %s, which is not in the manifests", fix.Summary, e.Object)
		}
		var err error
		text, err = edit.Apply("test.yaml", text, edit.Change{Object: objects[i].Ref, Patch: e.Patch})
		must(t, err)
	}
	for _, created := range fix.Creates {
		text = append(append(text, "\n---\n"...), created...)
	}
	return string(text)
}

func resultLike(r *report.Report, like report.Result) *report.Result {
	i := slices.IndexFunc(r.Results, func(result report.Result) bool {
		return result.Cluster == like.Cluster && result.Workload == like.Workload && result.Scenario == like.Scenario
	})
	if i < 0 {
		return nil
	}
	return &r.Results[i]
}

// recheck applies each fix to the manifests by itself, and holds a new check to what a fix promises.
// It returns how many fixes it applied.
func recheck(t *testing.T, job check.Job, manifests string, before *report.Report) (count int) {
	t.Helper()
	job.Request.VerdictsOnly = true
	for _, result := range before.Results {
		for _, finding := range result.Findings {
			for _, fix := range finding.Fixes {
				if fix.GivesUp == "" {
					t.Errorf("%q does not say what it gives up", fix.Summary)
				}
				if len(fix.Patch)+len(fix.Creates) == 0 {
					continue
				}
				count++
				after := run(t, job, applied(t, manifests, fix))
				if now := resultLike(
					after,
					result,
				); now != nil &&
					slices.ContainsFunc(now.Findings, func(f report.Finding) bool { return f.ID == finding.ID }) {
					t.Errorf("%q leaves %s %s in %s", fix.Summary, result.Workload, finding.Effect, result.Scenario)
				}
				for _, worse := range setbacks(before, after, parse(t, manifest.Manifests, manifests)) {
					t.Errorf("%q brings %s", fix.Summary, worse)
				}
			}
		}
	}
	return count
}

// setbacks lists the findings that are graver than all which their scenario had.
func setbacks(before, after *report.Report, manifests []*manifest.Object) (worse []string) {
	for _, result := range after.Results {
		old := resultLike(before, result)
		i := slices.IndexFunc(manifests, func(o *manifest.Object) bool { return o.String() == result.Workload })
		for _, f := range result.Findings {
			switch {
			case old != nil && slices.ContainsFunc(old.Findings, func(was report.Finding) bool { return was.Severity.AtLeast(f.Severity) }):
			case old == nil && i >= 0 && f.Severity != report.Error: // it never ran
			case f.Effect == report.Outage && i >= 0 && kinds.Of(manifests[i].Value).Replicas == 1:
			default:
				worse = append(worse, string(f.Severity)+" for "+result.Workload+" in "+string(result.Scenario)+": "+f.Message)
			}
		}
	}
	return worse
}
