package engine_test

import (
	"context"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/testing/generate"
	"github.com/berth/berth/report"
)

// A run with a deadline takes its steps in the plain order.
func TestWorkingAheadGivesTheSameReport(t *testing.T) {
	if testing.Short() {
		t.Skip("it checks 1,000 workloads twice")
	}
	t.Parallel()
	c, err := generate.New(generate.Options{Nodes: 520, CPUShare: 0.55, Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	model, request := load(convert(t, manifest.Cluster, slices.Collect(c.Objects()))), engine.Request{MaxStates: 20_000}
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	plain, err := model.Check(ctx, request)
	if err != nil {
		t.Fatal(err)
	}
	ahead := check(t, model, request)
	fromCrowd := func(r report.Result) bool { return len(r.Findings) > 0 && r.Findings[0].Sampled }
	if len(ahead.Results) < 6_000 || !slices.ContainsFunc(ahead.Results, fromCrowd) {
		t.Fatalf("%d results are too few to work ahead on, or none is from a crowd", len(ahead.Results))
	}
	for i := range plain.Results {
		if !reflect.DeepEqual(ahead.Results[i], plain.Results[i]) {
			t.Fatalf("ahead:\n%+v\nin the plain order:\n%+v", ahead.Results[i], plain.Results[i])
		}
	}
}
