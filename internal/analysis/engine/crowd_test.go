package engine_test

import (
	"path"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/testing/generate/packed"
	"github.com/berth/berth/report"
)

// This zone's pods are nine tenths of what the other zones hold once all lower pods are preempted.
// So they can shut out any large pod, but only by preemptions, whose nodes the scheduler picks.
func TestTheCrowdShutsPodsOutOfRoomThatLowerOnesHold(t *testing.T) {
	t.Parallel()
	const zone = "zone-2"
	objects := slices.Collect(packed.New(packed.Options{Nodes: 30, Fill: 0.85, Seed: 2}).Objects())
	request := engine.Request{Scenarios: list(selection("zone-loss=" + zone)), VerdictsOnly: true}
	results := check(t, load(convert(t, manifest.Cluster, objects)), request).Results
	lost, large := map[string]bool{}, map[string]bool{}
	for _, object := range objects {
		switch o := object.(type) {
		case *corev1.Node:
			lost[o.Name] = o.Labels[zoneKey] == zone
		case *corev1.Pod:
			cpu := o.Spec.Containers[0].Resources.Requests.Cpu().MilliValue()
			if lost[o.Spec.NodeName] && o.Spec.PriorityClassName == "normal" && cpu >= 750 {
				large[o.Labels["app"]] = true
			}
		}
	}
	asked := len(large)
	for _, result := range results {
		isPending := func(f report.Finding) bool { return f.Effect == report.Pending }
		if slices.ContainsFunc(result.Findings, isPending) {
			delete(large, path.Base(result.Workload))
		}
	}
	if asked < 10 || len(large) > 0 {
		t.Errorf("of %d workloads, these are never seen pending: %v", asked, large)
	}
}
