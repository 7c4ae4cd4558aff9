package work

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// A check of a cluster needs about this much for each object at its peak.
	peakBytesPerObject = 9_400
	growthPercent      = 75
)

// SpareMemory trades some time for a smaller heap, in the whole process, unless the user has set GOGC.
func SpareMemory() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(growthPercent)
	}
}

// CollectLate is SpareMemory for one check of so many objects. Collecting their
// heap takes long, so it may grow at once to the size that it will reach anyhow.
func CollectLate(objects int) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		SpareMemory()
		return
	}
	followHeap(int64(objects) * peakBytesPerObject)
	debug.SetGCPercent(-1)
}

// followHeap keeps the limit at the peak, or well above a heap that outgrows it.
func followHeap(peak int64) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetMemoryLimit(max(peak, int64(live[0].Value.Uint64())*(100+growthPercent)/100))
	// The next collection finds this unreachable.
	runtime.AddCleanup(new(*byte), followHeap, peak)
}
