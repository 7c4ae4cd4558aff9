package capacity

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/schedule"
)

// What limits a figure, beside resources and rules.
const (
	noNode       = "the number of nodes"
	byQuota      = "quota"
	byAdmission  = "admission"
	byAttaching  = "a volume that attaches to one node"
	byUnreadyPod = "a pod that is not ready"
)

// limitOf names what keeps a pod from running: what most of the nodes that come nearest
// refuse it for. A node that only lacks room is nearer than one that fails a rule.
func (b *board) limitOf(p *schedule.Pod) string {
	if p.Placed() {
		return byAttaching
	}
	nearest, votes := []int{len(schedule.Rules)}, map[string]int{}
	nodes := b.inService()
	if nodes.Meets(p.Template.Eligible()) {
		nodes.Keep(p.Template.Eligible())
	} else if !p.Template.Eligible().Empty() {
		return noNode
	}
	for n := range nodes.All() {
		rules, lacks := b.refusalsOn(p, n)
		distance := []int{len(rules), min(len(lacks), 1)}
		if order := slices.Compare(distance, nearest); order > 0 {
			continue
		} else if order < 0 {
			nearest = distance
			clear(votes)
		}
		if len(rules) > 0 {
			lacks = rules
		}
		for _, name := range lacks {
			votes[name]++
		}
	}
	if len(votes) == 0 {
		return noNode
	}
	return slices.MaxFunc(
		slices.Sorted(maps.Keys(votes)),
		func(x, y string) int { return cmp.Compare(votes[x], votes[y]) },
	)
}

// refusalsOn names the rules that a node fails, and what it has too little of.
func (b *board) refusalsOn(p *schedule.Pod, n cluster.NodeID) (rules, lacks []string) {
	want, left := b.sim.Usage.Demand(p.Plan), b.sim.Usage.Left(n, nil)
	for _, d := range b.sim.Usage.Dimensions() {
		if want[d.Index] > 0 && left[d.Index] < want[d.Index] {
			lacks = append(lacks, cmp.Or(string(d.Resource), schedule.AttachLimits.String()))
		}
	}
	if p.Plain() && p.Template.Eligible().Has(n) {
		return nil, lacks
	}
	for _, refusal := range b.sim.Refusals(p, n) {
		if refusal.By != schedule.NodeResources && refusal.By != schedule.AttachLimits {
			rules = append(rules, refusal.By.String())
		}
	}
	return slices.Compact(rules), lacks
}
