package schedule

import (
	"math"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
)

func (s *Scorer) compileSoftSpread(t *Template) {
	t.softSpreads = s.counts.newSpreads(t, corev1.ScheduleAnyway)
	t.defaultSpread = len(t.Spec.TopologySpreadConstraints) == 0 && t.profile.SpreadField == ""
}

// scoreSoftSpread gives a node, for each constraint whose key it has,
// pods in its domain * ln(domains + 2) + maxSkew - 1, and turns the rounded sum
// around: topScore * (highest + lowest - sum) / highest. A node that lacks a
// key of the pod's own constraints gets 0.
func (r *ranking) scoreSoftSpread(t *Template, feasible cluster.NodeSet) {
	if len(t.softSpreads) == 0 {
		return
	}
	scored := feasible
	if labelled := t.softSpreads[0].labelled; !t.defaultSpread && !feasible.Within(labelled) {
		scored = feasible.Clone().Keep(labelled)
	}
	for _, c := range t.softSpreads {
		r.addCosts(c, scored)
	}
	lowest, highest := int32(math.MaxInt32), int32(0)
	for i := range r.groups {
		if g := &r.groups[i]; g.nodes.Meets(scored) {
			g.sum = int32(g.cost + 0.5)
			lowest, highest = min(lowest, g.sum), max(highest, g.sum)
		}
	}
	for i := range r.groups {
		switch g := &r.groups[i]; {
		case !g.nodes.Meets(scored):
		case highest == 0:
			// Equal sums all come out as topScore, which still beats a node without the keys.
			g.score += t.profile.Weights.Spread * topScore
		default:
			g.score += t.profile.Weights.Spread * (topScore * (highest + lowest - g.sum) / highest)
		}
	}
}

// addCosts leaves no group with nodes both with and without the constraint's key.
func (r *ranking) addCosts(c *Spread, scored cluster.NodeSet) {
	labelled, domains := c.Topology.Labelled, scored.Len()
	if c.Topology.Key != corev1.LabelHostname {
		// The nodes without the key count as one more domain.
		if domains = c.Topology.DomainsIn(scored); !scored.Within(labelled) {
			domains++
		}
	}
	r.clearSums()
	r.add(labelled, 0)
	r.addPods(c.Counter, 1)
	perPod, floor := math.Log(float64(domains+2)), float64(c.MaxSkew-1)
	for i := range r.groups {
		if g := &r.groups[i]; g.nodes.Meets(labelled) {
			g.cost += float64(g.sum)*perPod + floor
		}
	}
}
