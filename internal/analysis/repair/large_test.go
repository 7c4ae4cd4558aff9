package repair_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/analysis/repair"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/testing/generate"
	"github.com/berth/berth/report"
)

func generated(t testing.TB, nodes int, cpuShare float64) string {
	t.Helper()
	c, err := generate.New(generate.Options{Nodes: nodes, CPUShare: cpuShare, Seed: 1})
	must(t, err)
	var text bytes.Buffer
	must(t, c.WriteJSON(&text))
	return text.String()
}

func TestTheErrorsOfARunningClusterGetPatches(t *testing.T) {
	job := onCluster(t, generated(t, 120, 0.25))
	job.Brief, job.Request.Scenarios = true, []engine.Selection{{Scenario: report.Rollout}, {Scenario: report.Drain}}
	errors := 0
	for _, result := range run(t, job, "").Results {
		for _, f := range result.Findings {
			if f.Severity != report.Error {
				continue
			}
			if errors++; len(f.Fixes) == 0 || len(f.Fixes[0].Patch) == 0 {
				t.Errorf("%s has no patch for %s: %s; causes %+v, fixes %+v, cut short: %v",
					result.Workload, result.Scenario, f.Message, f.Causes, f.Fixes, f.FixesCutShort)
			}
		}
	}
	if errors == 0 {
		t.Error("the planted faults were not found")
	}
}

func TestWorkRunsOutAndTheUserIsTold(t *testing.T) {
	const pods = 150
	var manifests strings.Builder
	for i := range pods {
		fmt.Fprintf(
			&manifests,
			"---\n{apiVersion: v1, kind: Pod, metadata: {name: p%d}, spec: {nodeSelector: {pool: gone}, containers: [{name: c, image: i}]}}\n",
			i,
		)
	}
	job := onCluster(
		t,
		`{apiVersion: v1, kind: Node, metadata: {name: a}, status: {allocatable: {cpu: 1, pods: 200}, conditions: [{type: Ready, status: "True"}]}}`,
	)
	var warning string
	job.Warn = func(message string) { warning = message }
	fixed := len(summaries(run(t, job, manifests.String()), report.Error))
	if fixed == 0 || !strings.Contains(warning, fmt.Sprintf("stopped short of %d findings", pods-fixed)) {
		t.Errorf("%d of %d errors have a fix, and the warning is %q", fixed, pods, warning)
	}
}

func TestAFixThatHarmsARunningNeighbourIsNotOffered(t *testing.T) {
	const (
		node = "---\n{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {pool: %[1]s}}, status: {allocatable: {cpu: 2, pods: 500}, conditions: [{type: Ready, status: 'True'}]}}\n"
		pod  = "---\n{apiVersion: v1, kind: Pod, metadata: {name: %s, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: on-%s, uid: u, controller: true}]},\n spec: {nodeName: %[2]s, nodeSelector: {pool: %[2]s}, containers: [{name: c, image: i, resources: {requests: {cpu: %d}}}]}, status: {phase: Running}}\n"
		// Only by preempting could the daemon run on a.
		daemon = `{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent}, spec: {selector: {matchLabels: {app: agent}}, template: {metadata: {labels: {app: agent}},
 spec: {containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]}}}}`
	)
	for _, others := range []int{0, 250} {
		cluster := fmt.Sprintf(node, "a") + fmt.Sprintf(node, "b") + fmt.Sprintf(pod, "neighbour", "a", 2)
		for i := range others {
			cluster += fmt.Sprintf(pod, fmt.Sprint("other-", i), "b", 0)
		}
		job := onCluster(t, cluster)
		job.Request.Scenarios = []engine.Selection{{Scenario: report.Deploy}}
		r := run(t, job, daemon)
		if got := summaries(r, report.Error); len(r.Results[0].Findings) == 0 || len(got) > 0 {
			t.Errorf("among %d other pods: want an error without a fix, got %q", others, got)
		}
	}
}

func TestTrialsLeaveTheModelAsItWas(t *testing.T) {
	for _, name := range []string{"local-volumes-on-too-few-nodes", "driver-missing-on-tainted-pool", "released-volume-is-not-bound-again", "preemption-cannot-clear-a-zone"} {
		cluster, manifests := readCase(t, name)
		c := onCluster(t, cluster).Targets[0].Build(nil)
		model, request := engine.Load(c), engine.Request{Apply: parse(t, manifest.Manifests, manifests)}
		sites := sitesFor(&request, c, model)
		ask := func() *report.Report {
			r, err := model.Check(t.Context(), request)
			must(t, err)
			return r
		}
		want, fixed := ask(), ask()
		repair.Add(t.Context(), fixed, request, sites, false)
		if diff := cmp.Diff(want, ask()); diff != "" || len(summaries(fixed, report.Error)) == 0 {
			t.Errorf("%s has no fix, or its report has changed:\n%s", name, diff)
		}
	}
}

// BenchmarkFixes reports the time that fixes take, as a share of the check's own.
func BenchmarkFixes(b *testing.B) {
	c := onCluster(b, generated(b, 500, 0.55)).Targets[0].Build(nil)
	var checking, fixing time.Duration
	for b.Loop() {
		start := time.Now()
		model := engine.Load(c)
		var request engine.Request
		sites := sitesFor(&request, c, model)
		r, err := model.Check(b.Context(), request)
		must(b, err)
		checked := time.Now()
		repair.Add(b.Context(), r, request, sites, true)
		checking, fixing = checking+checked.Sub(start), fixing+time.Since(checked)
	}
	b.ReportMetric(float64(fixing)/float64(checking), "fixes/check")
}
