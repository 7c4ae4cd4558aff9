package repair_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/report"
)

func hardSpread(key, app string) string {
	return "{maxSkew: 1, topologyKey: " + key + ", whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {" + app + "}}}"
}

// firstFixes returns the best fix of each warning, of which there must be some, and none without.
func firstFixes(t *testing.T, r *report.Report) (fixes []report.Fix) {
	t.Helper()
	for _, result := range r.Results {
		for _, f := range result.Findings {
			if f.Severity != report.Warning {
				continue
			}
			if len(f.Fixes) == 0 {
				t.Fatalf("%s has no fix for: %s", result.Workload, f.Message)
			}
			fixes = append(fixes, f.Fixes[0])
		}
	}
	if len(fixes) == 0 {
		t.Fatal("there is no warning")
	}
	return fixes
}

func TestTwoSpreadsThatHangARolloutAreMendedTogether(t *testing.T) {
	spreads := hardSpread("topology.kubernetes.io/zone", "app: a") + ", " + hardSpread("kubernetes.io/hostname", "app: a")
	manifests := needing("Deployment", "a", "", "replicas: 30", "topologySpreadConstraints: ["+spreads+"]")
	job := onCluster(t, strings.ReplaceAll(zonalNodes("a", "a", "b", "b", "c", "c"), "pods: 9", "pods: 110"))
	job.Brief = true
	r := run(t, job, manifests)
	const want = "add pod-template-hash to matchLabelKeys in the spread over zones and in that over nodes"
	if fix := firstFixes(t, r)[0]; fix.Summary != want || recheck(t, job, manifests, r) == 0 {
		t.Errorf("got %+v", fix)
	}
}

func TestWorkloadsUnderOneSpreadAreMendedJointly(t *testing.T) {
	var manifests string
	for i := range 10 {
		spread := "topologySpreadConstraints: [" + hardSpread("topology.kubernetes.io/zone", "tier: web") + "]"
		one := needing("Deployment", fmt.Sprint("app-", i), "", "replicas: 3", spread)
		manifests += strings.Replace(one, "metadata: {labels: {", "metadata: {labels: {tier: web, ", 1)
	}
	job := onCluster(t, strings.ReplaceAll(zonalNodes("a", "a", "b", "b", "c", "c"), "pods: 9", "pods: 110"))
	job.Brief = true
	mended, done := manifests, map[string]bool{}
	for _, fix := range firstFixes(t, run(t, job, manifests)) {
		if strings.Contains(fix.GivesUp, "checked only together with the fixes of") && !done[fix.Object] {
			mended, done[fix.Object] = applied(t, mended, fix), true
		}
	}
	job.Request.VerdictsOnly = true
	for _, result := range run(t, job, mended).Results {
		for _, f := range result.Findings {
			if f.Severity != report.Note {
				t.Errorf("after %d joint fixes, %s still has: %s", len(done), result.Workload, f.Message)
			}
		}
	}
}

func TestVolumesThatAreSpreadAlreadyAreReplicated(t *testing.T) {
	c := troubled()
	c.workload("StatefulSet", "even", "100m", "idle-a1", "idle-b1", "idle-c1")
	c.WriteString(budgetOver("even", "minAvailable: 3"))
	job := onCluster(t, c.String())
	job.Brief, job.Request.Scenarios = true, []engine.Selection{{Scenario: report.ZoneLoss}}
	var got []string
	for _, fix := range firstFixes(t, run(t, job, "")) {
		if strings.Contains(fix.Summary, "replicated") {
			got = append(got, fix.Summary)
		}
	}
	if len(got) != 1 || got[0] != "move its data to volumes that are replicated across the zones" {
		t.Errorf("got %q", got)
	}
}
