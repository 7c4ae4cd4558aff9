package conformance

import (
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/berth/berth/test/controlplane"
)

// pool keeps API servers from one test to the next, because each takes seconds to start.
var pool struct {
	sync.Mutex
	idle     []*controlplane.ControlPlane
	cleanups []func()
}

func TestMain(m *testing.M) {
	m.Run()
	for _, cleanup := range slices.Backward(pool.cleanups) {
		cleanup()
	}
}

// lasting is a test whose clean-ups wait until all tests are done.
type lasting struct{ *testing.T }

func (lasting) Cleanup(f func()) {
	pool.Lock()
	defer pool.Unlock()
	pool.cleanups = append(pool.cleanups, f)
}

// borrow gives a test a control plane to itself.
func borrow(t *testing.T) (cp *controlplane.ControlPlane) {
	t.Helper()
	pool.Lock()
	if len(pool.idle) > 0 {
		cp, pool.idle = pool.idle[0], pool.idle[1:]
	}
	pool.Unlock()
	if cp == nil {
		cp = controlplane.Start(lasting{t})
	}
	t.Cleanup(func() {
		pool.Lock()
		defer pool.Unlock()
		pool.idle = append(pool.idle, cp)
	})
	return cp
}

// job is a subtest that needs a control plane.
type job struct {
	name string
	run  func(*testing.T, *controlplane.ControlPlane)
}

// runInLanes runs several jobs at a time, because much of their time goes in
// waiting for Kubernetes' own timers. It returns how many ran, which is fewer
// than all under go test -run.
func runInLanes(t *testing.T, jobs []job) int {
	t.Helper()
	controlplane.Program(t, "kube-apiserver") // One line says why nothing runs, not one for each job.
	queue := make(chan job, len(jobs))
	for _, j := range jobs {
		queue <- j
	}
	close(queue)
	var lanes sync.WaitGroup
	var ran atomic.Int64
	for range max(1, setting(t, "LANES", 4)) {
		lanes.Go(func() {
			for j := range queue {
				t.Run(j.name, func(t *testing.T) {
					ran.Add(1)
					j.run(t, borrow(t))
				})
			}
		})
	}
	lanes.Wait()
	return int(ran.Load())
}
