package schedule

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
)

// Each score runs from 0 to topScore, before its weight.
const topScore = 100

// Scorer ranks the feasible nodes of a pod. It works only in a state that is Scored.
type Scorer struct {
	*Setup
	usage  *Usage
	counts *counterSet
	// resources holds those that some template's profile scores nodes by.
	resources  []corev1.ResourceName
	loadScores map[podSize]*loadScores
	// tied is scratch space.
	tied []cluster.NodeID
}

// preferences is what a template's scores are made from.
type preferences struct {
	softSpreads []*Spread
	// defaultSpread is true where softSpreads are the scheduler's own.
	defaultSpread bool
	pulls         []pull
	preferred     []weightedNodes
	avoided       []weightedNodes
	byLoad        *loadScores
	// The rest is scratch space.
	total   []int32
	ranking ranking
}

type pull struct {
	*Counter
	weight int32
}

type weightedNodes struct {
	nodes  cluster.NodeSet
	weight int32
}

func (s *Scorer) compile(t *Template) {
	s.compileSoftSpread(t)
	for i := range t.Terms {
		if term := &t.Terms[i]; term.Pull == cluster.Prefers {
			t.pulls = append(t.pulls, pull{s.counts.selectedBy(term), term.Weight})
		}
	}
	var carried []pull
	for _, term := range s.counts.templates.termsSelecting(t) {
		switch term.Pull {
		case cluster.Prefers:
			carried = appendOnce(carried, pull{s.counts.carrying(term, t), term.Weight})
		case cluster.Attracts:
			carried = appendOnce(carried, pull{s.counts.carrying(term, t), t.profile.HardAffinityWeight})
		}
	}
	if len(t.pulls) > 0 || !t.profile.OwnPreferencesOnly {
		t.pulls = append(t.pulls, carried...)
	}
	if t.Spec.Affinity != nil {
		s.prefer(t, t.Spec.Affinity.NodeAffinity)
	}
	s.prefer(t, t.profile.AddedAffinity)
	for _, resource := range slices.Concat(t.profile.Fit.Resources, t.profile.Balanced) {
		s.resources = appendOnce(s.resources, corev1.ResourceName(resource.Name))
	}
	for _, taint := range s.View.Taints() {
		if taint.Effect == corev1.TaintEffectPreferNoSchedule && !Tolerates(t.Spec, &taint.Taint) {
			t.avoided = append(t.avoided, weightedNodes{taint.Nodes, 1})
		}
	}
}

func (s *Scorer) prefer(t *Template, affinity *corev1.NodeAffinity) {
	if affinity == nil {
		return
	}
	for _, term := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		t.preferred = append(t.preferred, weightedNodes{s.View.NodesInTerm(&term.Preference, t.Assumed), term.Weight})
	}
}

func (p Plan) scoreLayout() Layout {
	t := p.Template
	layout := t.spreadLayout(t.softSpreads)
	for _, weighted := range slices.Concat(t.preferred, t.avoided) {
		layout.Sets = append(layout.Sets, weighted.nodes)
	}
	for _, pull := range t.pulls {
		layout.Counters = append(layout.Counters, pull.Counter)
	}
	for _, c := range p.Claims {
		for _, published := range c.capacities {
			layout.Sets = append(layout.Sets, published.nodes)
		}
	}
	return layout
}

// Scores returns the profile's total for each feasible node, by node.
// The result is good until the next call for this template.
func (s *Scorer) Scores(p *Pod, feasible []cluster.NodeID) []int32 {
	t := p.Template
	if t.total == nil {
		t.total = make([]int32, len(s.View.Nodes))
	}
	for _, g := range s.rank(p, s.View.NodesOf(feasible...)) {
		for n := range g.nodes.All() {
			t.total[n] = g.score + t.byLoad.byNode[n]
		}
	}
	return t.total
}

// Best keeps the feasible nodes with the top score, and returns that set.
func (s *Scorer) Best(p *Pod, feasible cluster.NodeSet) cluster.NodeSet {
	groups := s.rank(p, feasible)
	tied, top, byLoad := s.tied[:0], int32(math.MinInt32), p.Template.byLoad.byNode
	slices.SortFunc(groups, func(a, b group) int { return cmp.Compare(b.score, a.score) })
	for _, g := range groups {
		if g.score+p.Template.byLoad.ceiling < top {
			break
		}
		for n := range g.nodes.All() {
			if score := g.score + byLoad[n]; score > top {
				tied, top = append(tied[:0], n), score
			} else if score == top {
				tied = append(tied, n)
			}
		}
	}
	s.tied = tied
	feasible.Clear()
	for _, n := range tied {
		feasible.Add(n)
	}
	return feasible
}

// rank scores the feasible nodes: a node's total is its group's score plus t.byLoad.
func (s *Scorer) rank(p *Pod, feasible cluster.NodeSet) []group {
	t := p.Template
	s.scoreLoad(t)
	r, weights := &t.ranking, &t.profile.Weights
	r.reset(s.View, feasible)
	r.scoreNodeSets(t.avoided, -weights.Taints)
	r.scoreNodeSets(t.preferred, weights.NodeAffinity)
	r.scoreSoftSpread(t, feasible)
	r.scorePulls(t.pulls, weights.PodAffinity)
	r.scoreNodeSets(s.deviceRanks(t, feasible), weights.Devices)
	s.scoreStorage(p, r, feasible)
	return r.groups
}

// scoreNodeSets adds weight * topScore * sum / the highest sum, where sum is
// over the sets that hold the node.
func (r *ranking) scoreNodeSets(sets []weightedNodes, weight int32) {
	r.clearSums()
	for _, set := range sets {
		r.add(set.nodes, set.weight)
	}
	_, highest := r.sumRange()
	for i := range r.groups {
		if g := &r.groups[i]; g.sum > 0 {
			g.score += weight * (topScore * g.sum / highest)
		}
	}
}

// scorePulls sums the weight of every pod in the node's domains that the pod
// prefers or is preferred by, and scales the sums to run from 0 to topScore.
func (r *ranking) scorePulls(pulls []pull, weight int32) {
	r.clearSums()
	for _, p := range pulls {
		r.addPods(p.Counter, p.weight)
	}
	lowest, highest := r.sumRange()
	if lowest == highest {
		return
	}
	for i := range r.groups {
		g := &r.groups[i]
		g.score += weight * int32(topScore*(float64(g.sum-lowest)/float64(highest-lowest)))
	}
}
