package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/berth/berth/internal/analysis/explain"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/kube/schedule"
	"github.com/berth/berth/report"
)

// Explain says why a pod, or the pods of a workload, are Pending now. The ledger is as in a Request.
func (m *Model) Explain(ctx context.Context, ref manifest.Ref, ledger *Ledger) (*report.Report, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	catalog := control.NewCatalog(m.cluster, nil, nil)
	w, only := catalog.Workload(ref), ""
	if pod := m.cluster.Pod(ref.Namespace, ref.Name); ref.Kind == "Pod" && pod != nil {
		w, only = catalog.Of(pod), pod.Name
	}
	if w == nil {
		return nil, fmt.Errorf("there is no %s, or it has finished", ref)
	}
	r, err := m.newRun(Request{
		Only: []manifest.Ref{w.Ref}, Scenarios: []Selection{{Scenario: report.Deploy}}, Ledger: ledger,
	})
	if err != nil {
		return nil, err
	}
	out := r.report(ctx)
	out.Advice = out.Advice[:0]
	out.Explanations = m.explainPods(catalog, w, only)
	if len(out.Explanations) == 0 {
		out.Explanations = []report.Explanation{nothingPending(w, only, out.Results)}
	}
	for i := range out.Explanations {
		out.Explanations[i].Cluster = m.cluster.Name
	}
	return out, nil
}

// explainPods explains one of each sort of pod that does not run, or only the named one.
func (m *Model) explainPods(catalog *control.Catalog, w *control.Workload, only string) []report.Explanation {
	simulation := catalog.NewSimulation(
		control.Options{Workloads: []*control.Workload{w}, Drivers: m.drivers, Unreduced: true},
	)
	simulation.Start()
	var explanations []report.Explanation
	var told []*control.Pod
	for _, p := range simulation.Subject.Pods() {
		stuck := p.Phase == schedule.Pending || p.Phase == schedule.Bound
		repeats := slices.ContainsFunc(
			told,
			func(other *control.Pod) bool { return p.Node == other.Node && p.Pin == other.Pin && p.Alike(other.Pod) },
		)
		if stuck && (only == p.Name || only == "" && !repeats) {
			explanations, told = append(explanations, explain.Pending(simulation, p)), append(told, p)
		}
	}
	return explanations
}

func nothingPending(w *control.Workload, pod string, results []report.Result) report.Explanation {
	explanation := report.Explanation{Workload: w.String(), Pod: pod, Groups: []report.NodeGroup{}, Remedies: []string{}}
	switch {
	case pod != "":
		explanation.Message = "it has a node, and nothing about its placement keeps it from starting"
	case slices.ContainsFunc(results, func(result report.Result) bool { return len(result.Findings) > 0 }):
		explanation.Message = "none of its pods is Pending now, but not all that it asks for can run"
		for _, result := range results {
			for _, f := range result.Findings {
				explanation.Message += ": " + f.Message
			}
		}
	default:
		explanation.Message = "none of its pods waits for a node or a volume"
	}
	return explanation
}
