package search

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/analysis/prove"
)

// findSlotsLeft gives, by node, the attach slots that are free once it has all the volumes which can come to it, or
// as many as come with the pods that its CPU holds. Each pod is taken to be replaced by one, and not rolled out.
func (e *Explorer) findSlotsLeft() []int64 {
	left, groups := slices.Clone(e.view.FewestFreeSlots()), e.withVolumes()
	for _, node := range e.view.Nodes {
		// cpuPerVolume is the least that comes with one.
		volumes, cpuPerVolume := int64(0), int64(math.MaxInt64)
		for _, group := range groups {
			if group.On.Has(node.ID) {
				volumes += group.Pods * group.Volumes
				cpuPerVolume = min(cpuPerVolume, group.Each.Of(corev1.ResourceCPU)/group.Volumes)
			}
		}
		if cpuPerVolume > 0 {
			volumes = min(volumes, node.Allocatable.Of(corev1.ResourceCPU)/cpuPerVolume)
		}
		left[node.ID] -= volumes
	}
	return left
}

// withVolumes lists all pods that may bring a volume to a node. Each is nil where they may ask for less than that.
func (e *Explorer) withVolumes() []prove.Group {
	var movers []mover
	for _, w := range e.deploying {
		if m := e.underWay(w); m.Volumes > 0 {
			m.Pods = countless
			movers = append(movers, m)
		}
	}
	for _, pods := range e.sorts() {
		for i := 0; i < len(pods) && (!e.large() || pods[0].Volumes > 0); i++ {
			m := e.replacementOf(pods[i])
			// Each replacement may come with a new volume.
			if _, exact := e.view.Reach(pods[i]); !exact {
				m.Pods = countless
			}
			if m.Volumes > 0 {
				movers = append(movers, m)
			}
		}
	}
	for i, m := range movers {
		if m.workload != nil && len(m.workload.Revisions) > 1 {
			movers[i].Each = nil
		}
	}
	return merged(movers)
}

// countless is more volumes than a node has slots.
const countless = 1 << 20
