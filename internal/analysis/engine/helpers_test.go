package engine_test

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/report"
)

func parse(t testing.TB, role manifest.Role, documents ...string) []*manifest.Object {
	t.Helper()
	if len(documents) == 0 {
		return nil
	}
	set, err := manifest.Read(
		"test.yaml",
		strings.NewReader(strings.Join(documents, "\n---\n")),
		manifest.Options{Role: role},
	)
	if err != nil {
		t.Fatalf("%v\n%s", err, strings.Join(documents, "\n---\n"))
	}
	return set.Objects
}

func convert(t testing.TB, role manifest.Role, objects []runtime.Object) []*manifest.Object {
	t.Helper()
	set, err := manifest.FromObjects(objects, manifest.Options{Role: role})
	if err != nil {
		t.Fatal(err)
	}
	return set.Objects
}

func load(objects []*manifest.Object) *engine.Model {
	return engine.Load(inventory.Cluster{Name: "test", Objects: objects})
}

func check(t testing.TB, model *engine.Model, request engine.Request) *report.Report {
	t.Helper()
	r, err := model.Check(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func selection(text string) engine.Selection {
	scenario, target, _ := strings.Cut(text, "=")
	return engine.Selection{Scenario: report.Scenario(scenario), Target: target}
}

// effects prints a result's findings as "blocked always, pending sometimes".
func effects(result report.Result) string {
	var found []string
	for _, f := range result.Findings {
		found = append(found, fmt.Sprintf("%s %s", f.Effect, f.When))
	}
	slices.Sort(found)
	return strings.Join(found, ", ")
}

// verdicts gives the effects of each result, by workload and scenario.
func verdicts(r *report.Report) map[string]string {
	found := map[string]string{}
	for _, result := range r.Results {
		found[result.Workload+" "+string(result.Scenario)] = effects(result)
	}
	return found
}

func exhaustive(r *report.Report) bool {
	return len(r.Clusters[0].Unsettled) == 0 &&
		!slices.ContainsFunc(r.Results, func(result report.Result) bool { return !result.Exhaustive })
}

// seeds lists the seeds of a property test: the first few, or the range in BERTH_SEEDS, such as 100-5000.
func seeds(t *testing.T, few uint64) []uint64 {
	t.Helper()
	from, to := uint64(0), few
	if testing.Short() {
		to /= 10
	}
	if text := os.Getenv("BERTH_SEEDS"); text != "" {
		first, last, _ := strings.Cut(text, "-")
		var errFrom, errTo error
		from, errFrom = strconv.ParseUint(first, 10, 64)
		to, errTo = strconv.ParseUint(last, 10, 64)
		if errFrom != nil || errTo != nil {
			t.Fatalf("BERTH_SEEDS is %q, and not a range such as 100-5000", text)
		}
	}
	var list []uint64
	for seed := from; seed < to; seed++ {
		list = append(list, seed)
	}
	return list
}
