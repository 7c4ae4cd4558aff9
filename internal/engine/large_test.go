package engine_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/generate"
	"github.com/berth/berth/internal/manifest"
)

// BenchmarkWholeCluster is for profiles; test/bench has the comparisons.
func BenchmarkWholeCluster(b *testing.B) {
	for _, size := range []struct{ nodes, cpu int }{{500, 55}, {5000, 55}, {5000, 70}} {
		b.Run(fmt.Sprintf("nodes=%d/cpu=%d", size.nodes, size.cpu), func(b *testing.B) {
			generated, err := generate.New(generate.Options{Nodes: size.nodes, CPUShare: float64(size.cpu) / 100, Seed: 1})
			if err != nil {
				b.Fatal(err)
			}
			model := load(convert(b, manifest.Cluster, slices.Collect(generated.Objects())))
			for b.Loop() {
				check(b, model, engine.Request{})
			}
		})
	}
}
