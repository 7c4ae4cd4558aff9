package schedule

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/device"
)

// byValue groups nodes by a number, leaving out those for which it is 0.
func byValue(view *cluster.View, nodes cluster.NodeSet, value func(cluster.NodeID) int32) []weightedNodes {
	var sets []weightedNodes
	for n := range nodes.All() {
		weight := value(n)
		if i := slices.IndexFunc(sets, func(set weightedNodes) bool { return set.weight == weight }); i >= 0 {
			sets[i].nodes.Add(n)
		} else if weight != 0 {
			sets = append(sets, weightedNodes{view.NodesOf(n), weight})
		}
	}
	return sets
}

// deviceRanks weighs each node by how early in their firstAvailable lists it meets the pod's requests.
func (s *Scorer) deviceRanks(t *Template, feasible cluster.NodeSet) []weightedNodes {
	if !s.View.Has(cluster.DeviceOptionsScore) || !slices.ContainsFunc(t.deviceClaims, (*device.Claim).HasOptions) {
		return nil
	}
	outlook := t.devices.outlookOf(t)
	return byValue(s.View, feasible, func(n cluster.NodeID) (rank int32) {
		open := outlook.openOn(n)
		for i, a := range outlook.Allocate(n, open, outlook.takenOn(n, outlook.remote)) {
			rank += open[i].Rank(a)
		}
		return rank
	})
}

// scoreStorage adds each node's score for the volumes that the pod would get there.
func (s *Scorer) scoreStorage(p *Pod, r *ranking, feasible cluster.NodeSet) {
	sized := func(c *Claim) bool { return c.Volume == nil && len(c.candidates)+len(c.capacities) > 0 }
	if !s.View.Has(cluster.StorageScore) || !slices.ContainsFunc(p.Claims, sized) {
		return
	}
	r.clearSums()
	for _, set := range byValue(s.View, feasible, func(n cluster.NodeID) int32 { return s.storageScore(p, n) }) {
		r.add(set.nodes, set.weight)
	}
	for i := range r.groups {
		r.groups[i].score += p.Template.profile.Weights.Storage * r.groups[i].sum
	}
}

// storageScore is the mean, over classes, of a curve over the share that the claims ask for: of the volumes
// that exist and are chosen, or if there are none, of the published capacity. By default less is better.
func (s *Scorer) storageScore(p *Pod, n cluster.NodeID) int32 {
	type share struct{ asked, capacity int64 }
	binding, byClass := p.BindingsOn(n)[0], map[string]share{}
	static := slices.ContainsFunc(binding.Volumes, func(v *Volume) bool { return v.Name != "" })
	for i, c := range binding.Claims {
		published := slices.IndexFunc(c.capacities, func(at publishedCapacity) bool { return at.nodes.Has(n) })
		switch so, volume := byClass[c.Class], binding.Volumes[i]; {
		case volume.Name != "":
			byClass[c.Class] = share{so.asked + c.Size, so.capacity + volume.size}
		case !static && published >= 0:
			byClass[c.Class] = share{so.asked + c.Size, c.capacities[published].bytes}
		}
	}
	var sum int64
	for _, so := range byClass {
		utilization := int64(topScore)
		if so.asked < so.capacity {
			utilization = so.asked * topScore / so.capacity
		}
		sum += onCurve(p.Template.profile.StorageShape, utilization)
	}
	classes := int64(max(len(byClass), 1))
	return int32((2*sum + classes) / (2 * classes))
}
