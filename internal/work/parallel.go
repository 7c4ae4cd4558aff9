package work

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// InParallel calls do for each index, on all cores. A panic is passed on to
// the caller's goroutine, where a server can recover from it.
func InParallel(count int, do func(i int)) {
	if count == 1 {
		do(0)
		return
	}
	var next atomic.Int64
	var failure atomic.Pointer[string]
	var workers sync.WaitGroup
	cores := runtime.GOMAXPROCS(0)
	// A few long jobs share the cores, so that the last does not run alone.
	if count < 2*cores {
		cores = count
	}
	for range cores {
		workers.Go(func() {
			defer func() {
				if cause := recover(); cause != nil {
					failure.Store(new(fmt.Sprintf("%v\n%s", cause, debug.Stack())))
				}
			}()
			for i := next.Add(1) - 1; i < int64(count); i = next.Add(1) - 1 {
				do(int(i))
			}
		})
	}
	if workers.Wait(); failure.Load() != nil {
		panic(*failure.Load())
	}
}

// Together is InParallel for unlike jobs.
func Together(jobs ...func()) { InParallel(len(jobs), func(i int) { jobs[i]() }) }
