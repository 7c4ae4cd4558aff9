package watch

import (
	"flag"
	"log/slog"
	"runtime"
	"runtime/metrics"
	"sync/atomic"
	"testing"
	"time"

	"github.com/berth/berth/internal/cluster/mirror"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/input/trim"
	"github.com/berth/berth/internal/testing/generate"
	"github.com/berth/berth/internal/work"
)

var benchNodes = flag.Int("nodes", 5000, "the nodes of BenchmarkRound's cluster")

// BenchmarkRound plays a minute of 100 pod changes a second, and then the round that follows. It leaves out the informers.
func BenchmarkRound(b *testing.B) {
	const changesPerRound, stride = 100 * 60, 7919
	work.SpareMemory()
	c, err := generate.New(generate.Options{Nodes: *benchNodes, CPUShare: 0.55, Seed: 1})
	if err != nil {
		b.Fatal(err)
	}
	store := mirror.NewStore()
	var pods []*manifest.Object
	for value := range c.Objects() {
		trim.Object(value)
		object, err := manifest.FromObject(value, manifest.Options{Role: manifest.Cluster})
		if err != nil {
			b.Fatal(err)
		}
		if store.Set(object.Ref, object); object.Kind == "Pod" {
			pods = append(pods, object)
		}
	}
	store.Snapshot()
	w, known := &watcher{Options: Options{Log: slog.New(slog.DiscardHandler)}}, newLedger("")
	w.Job.Brief = true
	var memory runtime.MemStats
	round := func() (heldMiB float64) {
		if err := w.round(b.Context(), known, store, time.Now()); err != nil {
			b.Fatal(err)
		}
		runtime.GC()
		runtime.ReadMemStats(&memory)
		return float64(memory.HeapAlloc) / (1 << 20)
	}
	peak := followMemory(b)
	first, last, changes := round(), 0.0, 0
	for b.Loop() {
		for range changesPerRound {
			changes++
			i := changes * stride % len(pods)
			pod := *pods[i]
			pod.Value, pods[i] = pod.Value.DeepCopyObject(), &pod
			store.Set(pod.Ref, &pod)
		}
		last = round()
	}
	b.ReportMetric(first, "first-MiB")
	b.ReportMetric(last, "last-MiB")
	b.ReportMetric(float64(peak.Load())/(1<<20), "peak-MiB")
}

// followMemory notes the most bytes that the runtime holds of the system's.
func followMemory(b *testing.B) *atomic.Uint64 {
	var peak atomic.Uint64
	go func() {
		samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
		for ; b.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
			metrics.Read(samples)
			peak.Store(max(peak.Load(), samples[0].Value.Uint64()-samples[1].Value.Uint64()))
		}
	}()
	return &peak
}
