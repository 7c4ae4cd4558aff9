package schedule

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
)

// defaultConstraints spread a pod that has no constraints of its own.
var defaultConstraints = []corev1.TopologySpreadConstraint{
	{TopologyKey: corev1.LabelHostname, MaxSkew: 3},
	{TopologyKey: corev1.LabelTopologyZone, MaxSkew: 5},
}

func (s *Scene) compileSoftSpread(t *Template) {
	if len(t.Spec.TopologySpreadConstraints) > 0 {
		t.softSpreads = s.newSpreads(t, corev1.ScheduleAnyway)
		return
	}
	selector := cluster.SelectorOf(nil)
	if t.Siblings != nil {
		selector = t.Siblings
	}
	for service := range cluster.Each[*corev1.Service](s.View, "Service", t.Namespace) {
		if own := cluster.SelectorOf(service.Spec.Selector); own.Matches(t.Labels) {
			selector = selector.And(own)
		}
	}
	if selector.Everything() {
		return
	}
	t.defaultSpread = true
	for i := range defaultConstraints {
		t.softSpreads = append(t.softSpreads, s.newSpread(t, &defaultConstraints[i], selector))
	}
}

// scoreSoftSpread gives a node, for each constraint whose key it has,
// pods in its domain * ln(domains + 2) + maxSkew - 1, and turns the rounded sum
// around: topScore * (highest + lowest - sum) / highest. A node that lacks a
// key of the pod's own constraints gets 0.
func (t *Template) scoreSoftSpread(feasible []cluster.NodeID) {
	if len(t.softSpreads) == 0 {
		return
	}
	labelled := t.softSpreads[0].labelled
	if lacks := func(n cluster.NodeID) bool { return !labelled.Has(n) }; !t.defaultSpread && slices.ContainsFunc(feasible, lacks) {
		feasible = slices.DeleteFunc(slices.Clone(feasible), lacks)
	}
	if len(feasible) == 0 {
		return
	}
	if t.sums == nil {
		t.sums = make([]float64, len(t.raw))
	}
	clear(t.sums)
	for _, c := range t.softSpreads {
		c.addCosts(t.sums, feasible)
	}
	lowest, highest := int32(math.MaxInt32), int32(0)
	for _, n := range feasible {
		sum := int32(t.sums[n] + 0.5)
		t.raw[n], lowest, highest = sum, min(lowest, sum), max(highest, sum)
	}
	// Equal sums all come out as topScore, which still beats a node without the keys.
	if highest == 0 {
		for _, n := range feasible {
			t.total[n] += spreadWeight * topScore
		}
		return
	}
	// Sums take few values, so each quotient is worked out once.
	t.quotients = t.quotients[:0]
	for sum := lowest; sum <= highest; sum++ {
		t.quotients = append(t.quotients, spreadWeight*(topScore*(highest+lowest-sum)/highest))
	}
	for _, n := range feasible {
		t.total[n] += t.quotients[t.raw[n]-lowest]
	}
}

func (c *spread) addCosts(sums []float64, feasible []cluster.NodeID) {
	of := c.topology.Of
	// costs is shifted by one, so that a node without the key finds 0 there.
	if c.costs == nil {
		c.costs, c.present = make([]float64, len(c.topology.Values)+1), make([]bool, len(c.topology.Values)+1)
	}
	domains := len(feasible)
	if c.topology.Key != corev1.LabelHostname {
		clear(c.present)
		for _, n := range feasible {
			c.present[of[n]+1] = true
		}
		domains = 0
		for _, present := range c.present {
			if present {
				domains++
			}
		}
	}
	perPod, floor := math.Log(float64(domains+2)), float64(c.maxSkew-1)
	for i := 1; i < len(c.costs); i++ {
		c.costs[i] = floor
	}
	for _, entry := range c.tallies {
		c.costs[entry.domain+1] = float64(entry.pods)*perPod + floor
	}
	for _, n := range feasible {
		sums[n] += c.costs[of[n]+1]
	}
}
