package schedule

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
)

// The weights of the default profile. Each score runs from 0 to topScore.
const (
	topScore           = 100
	taintWeight        = 3
	nodeAffinityWeight = 2
	spreadWeight       = 2
	podAffinityWeight  = 2
	// hardAffinityWeight is how much a pod's required affinity draws the pods that it selects.
	hardAffinityWeight = 1
)

// preferences is what a template's scores are made from.
type preferences struct {
	softSpreads []*spread
	// defaultSpread is true where softSpreads are the scheduler's own.
	defaultSpread bool
	pulls         []pull
	preferred     []weightedNodes
	avoided       []weightedNodes
	// byLoad is each node's score for resources and balance, as of rescored in Scene.rescore.
	byLoad   []int32
	rescored int
	// The rest is scratch space.
	raw, total, quotients []int32
	sums                  []float64
}

type pull struct {
	*counter
	weight int32
}

type weightedNodes struct {
	nodes  cluster.NodeSet
	weight int32
}

func (s *Scene) compilePreferences(t *Template) {
	s.compileSoftSpread(t)
	for i := range t.Terms {
		if term := &t.Terms[i]; term.Pull == cluster.Prefers {
			t.pulls = append(t.pulls, pull{s.selectedBy(term), term.Weight})
		}
	}
	var carried []pull
	for _, term := range s.termsSelecting(t) {
		switch term.Pull {
		case cluster.Prefers:
			carried = appendOnce(carried, pull{s.carrying(term, t), term.Weight})
		case cluster.Attracts:
			carried = appendOnce(carried, pull{s.carrying(term, t), hardAffinityWeight})
		}
	}
	t.pulls = append(t.pulls, carried...)
	if affinity := t.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		for _, term := range affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution {
			t.preferred = append(t.preferred, weightedNodes{s.View.NodesInTerm(&term.Preference, t.Assumed), term.Weight})
		}
	}
	for _, taint := range s.View.Taints() {
		if taint.Effect == corev1.TaintEffectPreferNoSchedule && !Tolerates(t.Spec, &taint.Taint) {
			t.avoided = append(t.avoided, weightedNodes{taint.Nodes, 1})
		}
	}
}

// Scores returns the default profile's total for each feasible node, by node.
// The result is good until the next call for this template.
func (s *Scene) Scores(t *Template, feasible []cluster.NodeID) []int32 {
	if t.total == nil {
		t.raw, t.total = make([]int32, len(s.View.Nodes)), make([]int32, len(s.View.Nodes))
	}
	s.scoreLoad(t)
	copy(t.total, t.byLoad)
	t.scoreNodeSets(feasible, t.avoided, -taintWeight)
	t.scoreNodeSets(feasible, t.preferred, nodeAffinityWeight)
	t.scoreSoftSpread(feasible)
	t.scorePulls(feasible)
	return t.total
}

// Best returns a new set of the feasible nodes with the top score.
func (s *Scene) Best(t *Template, feasible cluster.NodeSet) cluster.NodeSet {
	s.listed = feasible.AppendTo(s.listed[:0])
	best := s.View.NoNodes()
	scores, top := s.Scores(t, s.listed), int32(math.MinInt32)
	for _, n := range s.listed {
		top = max(top, scores[n])
	}
	for _, n := range s.listed {
		if scores[n] == top {
			best.Add(n)
		}
	}
	return best
}

// scoreNodeSets adds weight * topScore * sum / the highest sum, where sum is
// over the sets that hold the node.
func (t *Template) scoreNodeSets(feasible []cluster.NodeID, sets []weightedNodes, weight int32) {
	if len(sets) == 0 {
		return
	}
	highest := int32(0)
	for _, n := range feasible {
		t.raw[n] = 0
		for _, set := range sets {
			if set.nodes.Has(n) {
				t.raw[n] += set.weight
			}
		}
		highest = max(highest, t.raw[n])
	}
	for _, n := range feasible {
		if t.raw[n] > 0 {
			t.total[n] += weight * (topScore * t.raw[n] / highest)
		}
	}
}

// scorePulls sums the weight of every pod in the node's domains that the pod
// prefers or is preferred by, and scales the sums to run from 0 to topScore.
func (t *Template) scorePulls(feasible []cluster.NodeID) {
	if len(feasible) == 0 || !slices.ContainsFunc(t.pulls, func(p pull) bool { return p.occupied > 0 }) {
		return
	}
	clear(t.raw)
	for _, p := range t.pulls {
		for _, entry := range p.tallies {
			for _, n := range p.topology.Members[entry.domain] {
				t.raw[n] += p.weight * entry.pods
			}
		}
	}
	lowest, highest := t.rawRange(feasible)
	if lowest == highest {
		return
	}
	for _, n := range feasible {
		t.total[n] += podAffinityWeight * int32(topScore*(float64(t.raw[n]-lowest)/float64(highest-lowest)))
	}
}

func (t *Template) rawRange(nodes []cluster.NodeID) (lowest, highest int32) {
	lowest, highest = math.MaxInt32, math.MinInt32
	for _, n := range nodes {
		lowest, highest = min(lowest, t.raw[n]), max(highest, t.raw[n])
	}
	return lowest, highest
}
