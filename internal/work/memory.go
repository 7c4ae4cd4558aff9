package work

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// A check of a cluster needs about this much for each object at its peak.
	peakBytesPerObject = 7 << 10
	leastGrowthPercent = 65
)

// PaceCollector suits the whole process to a large cluster, unless the user has set GOGC. Collecting such a heap
// takes long, so it may always grow to the size that it will reach anyhow, and beyond that by less than usual.
func PaceCollector(objects int) {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(growthPercent(uint64(objects)*peakBytesPerObject, live[0].Value.Uint64()))
	// The next collection finds this unreachable.
	runtime.AddCleanup(new(*byte), PaceCollector, objects)
}

func growthPercent(peak, live uint64) int {
	// The runtime takes a smaller heap to be this large.
	const leastHeap = 4 << 20
	return max(int(100*peak/max(live, leastHeap))-100, leastGrowthPercent)
}
