// Package engine is the one door to berth's verdicts. The command line, the
// webhook and the Go API all ask a Model.
package engine

import (
	"context"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/locality"
	"github.com/berth/berth/report"
)

// Model is an indexed cluster. Its methods may be called from many goroutines.
type Model struct {
	mu      sync.RWMutex
	cluster *cluster.Cluster
	drivers locality.Drivers
}

// Load indexes a cluster. With no drivers it takes those that need no configuration.
func Load(source inventory.Cluster, drivers ...locality.Driver) *Model {
	if len(drivers) == 0 {
		drivers = locality.DefaultDrivers()
	}
	return &Model{cluster: cluster.New(source), drivers: drivers}
}

// Put adds or replaces one object of the cluster.
func (m *Model) Put(object *manifest.Object) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.cluster.Put(object)
}

// Delete removes one object of the cluster.
func (m *Model) Delete(ref manifest.Ref) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.cluster.Delete(ref)
}

// Check answers a request with a report on this one cluster. When ctx ends
// it returns what it has, with the rest named in Report.Incomplete. An error
// means that the request is wrong, such as a target that does not exist.
func (m *Model) Check(ctx context.Context, request Request) (*report.Report, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	request, hooks := request.withoutHooks()
	r, err := m.newRun(request)
	if err != nil {
		return nil, err
	}
	out := r.report(ctx)
	r.addHooks(ctx, out, hooks)
	return out, nil
}

// NodeScore is a node that passes every filter, with its total default score.
type NodeScore struct {
	Node  string
	Score int64
}

// Rank is one cycle of the scheduler, without preemption, for a pod that has
// passed admission. The nodes come in order of name. Scores are good for comparing only.
func (m *Model) Rank(pod *corev1.Pod) []NodeScore {
	m.mu.RLock()
	defer m.mu.RUnlock()
	state, p := control.NewCatalog(m.cluster, nil, nil).Alone(pod, m.drivers)
	feasible := state.Feasible(p).AppendTo(nil)
	scores := state.Scorer.Scores(p, feasible)
	ranked := make([]NodeScore, len(feasible))
	for i, n := range feasible {
		ranked[i] = NodeScore{m.cluster.Nodes[n].Name, int64(scores[n])}
	}
	slices.SortFunc(ranked, func(a, b NodeScore) int { return strings.Compare(a.Node, b.Node) })
	return ranked
}
