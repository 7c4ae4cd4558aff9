package work_test

import (
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"github.com/berth/berth/internal/work"
)

// A limit that stayed below the heap would keep the collector running without end.
func TestTheLimitFollowsAHeapThatOutgrowsItsEstimate(t *testing.T) {
	t.Setenv("GOGC", "")
	t.Setenv("GOMEMLIMIT", "")
	const objects, heap = 4_000, 128 << 20
	work.CollectLate(objects)
	if limit := debug.SetMemoryLimit(-1); limit >= heap {
		t.Fatalf("the limit starts at %d", limit)
	}
	held := make([]byte, heap)
	for range 1_000 {
		if runtime.GC(); debug.SetMemoryLimit(-1) > heap {
			runtime.KeepAlive(held)
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Errorf("the limit stays at %d", debug.SetMemoryLimit(-1))
}
