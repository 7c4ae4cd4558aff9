package search

import (
	"cmp"
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
)

// The room of lower pods cannot be packed on paper: it takes a preemption, and the scheduler picks its node. So that
// comes before the packing. The large pods do it, since they are the first to find no free room, and fit no node that
// is closed already. Nodes with protected victims are picked last, so some large pods are saved for the end.

// outlook is how the pods that are left compare with the open bins.
type outlook struct {
	// affordable is false if they are worth less than it costs to close all.
	affordable bool
	obstructed int
	// manySmall is true if those that are not large are more than it takes to fill the last gaps.
	manySmall bool
	// fewLarge is true if the large ones are hardly enough for the obstructed bins.
	fewLarge bool
}

func (p *packing) outlook() (o outlook) {
	var balance, small, gaps, large float64
	for _, s := range p.sorts {
		worth := float64(s.worth * float64(s.left))
		if balance += worth; s.large {
			large += float64(s.left)
		} else {
			small += worth
		}
	}
	for b := range p.bins {
		if !p.open(b) {
			continue
		}
		d := p.cheapest(b, 0)
		if balance, gaps = balance-p.cost(b), gaps+p.priced(p.want[d], d); p.obstructed(b) {
			o.obstructed++
		}
	}
	p.work += len(p.sorts) + 4*len(p.bins)
	// A last gap is half of what that one more pod needs, on average, and some bins take two preemptions.
	o.affordable, o.manySmall, o.fewLarge = balance >= 0, small > gaps/2, large < 1.5*float64(o.obstructed)
	return o
}

// clear lets the load preempt, until no bin is obstructed or no pod is left that could. It reports
// false once what is left cannot close the bins.
func (f *filler) clear() bool {
	defer func() { f.thrifty = false }()
	sorts := make([]int, len(f.sorts))
	for sort := range sorts {
		sorts[sort] = sort
	}
	slices.SortStableFunc(sorts, func(a, b int) int { return cmp.Compare(f.sorts[b].worth, f.sorts[a].worth) })
	for f.canOverrun() {
		o, first := f.outlook(), 0
		if !o.affordable || o.obstructed == 0 || len(sorts) == 0 {
			return o.affordable
		}
		if f.thrifty = o.manySmall || o.fewLarge; o.fewLarge {
			first = max(slices.IndexFunc(sorts, func(sort int) bool { return !f.sorts[sort].large }), 0)
		}
		if !f.takeRoomOf(sorts[first], sorts) && !f.preempt(sorts[first:]) {
			sorts = slices.Delete(sorts, first, first+1)
		}
	}
	return false
}

// takeRoomOf binds pods on a node that would take a sort, so that it comes to preempt. It reports whether any were.
func (f *filler) takeRoomOf(sort int, sorts []int) bool {
	p, applied := f.podOf(sort, func(*control.Pod) bool { return true }), f.applied
	if p == nil || !p.Template.Preempts() {
		return false
	}
	f.steps++
	var useless []cluster.NodeID
	for n := range f.sim.Feasible(p.Pod).All() {
		if b, aimedAt := slices.BinarySearch(f.nodes, n); !aimedAt || !f.open(b) {
			useless = append(useless, n)
		} else if f.bindTowardsClosing(b, sort); f.applied > applied {
			return true
		}
	}
	return slices.ContainsFunc(useless, func(n cluster.NodeID) bool { return f.bindSpare(n, sorts) })
}

// bindTowardsClosing closes a bin if its free room allows, and else binds one pod: of this sort, if that suits.
func (f *filler) bindTowardsClosing(b, sort int) {
	if f.obstructed(b) || !f.pack([]int{b}, patienceForOne) {
		f.empty(b)
		if saved := f.thrifty && f.sorts[sort].large; saved || !f.takes(b, sort) || f.kept(b, sort) < enoughKept {
			sort = f.next(b, f.cheapest(b, 0), 0.02)
		}
		if sort >= 0 {
			f.add(b, sort)
		}
	}
	f.play(b)
}

// bindSpare takes room that is of no use to the aim, if possible with a pod that is not needed to preempt.
func (f *filler) bindSpare(n cluster.NodeID, sorts []int) bool {
	fits := func(p *control.Pod) bool { return f.sim.Fits(p.Pod, n) }
	f.steps += len(sorts) / 8
	for _, large := range []bool{false, true} {
		for _, sort := range sorts {
			if f.sorts[sort].large != large || f.sorts[sort].left <= 0 {
				continue
			}
			if p := f.podOf(sort, fits); p != nil && f.bind(p, n) {
				f.placed(sort, n)
				return true
			}
		}
	}
	return false
}

const (
	// A pod that keeps this share of its worth on a node goes there.
	enoughKept = 0.95
	// Asking where a pod would preempt takes long, so only so many are asked before the best of them goes.
	mostPreemptorsTried = 6
)

// preempt lets one of the first sorts that no node takes preempt, unless the very first cannot.
func (f *filler) preempt(sorts []int) bool {
	var best *control.Move
	bestSort, merit := 0, -1.0
	for i := 0; i < min(len(sorts), mostPreemptorsTried) && merit < enoughKept && (i == 0 || best != nil); i++ {
		p := f.podOf(sorts[i], func(p *control.Pod) bool { return f.sim.Feasible(p.Pod).Empty() })
		if p == nil {
			continue
		}
		for _, move := range f.preemptionsOf(p, sorts[i]) {
			if n, victims := move.Preempts(); victims != nil && f.meritOn(n, sorts[i]) > merit {
				best, bestSort, merit = &move, sorts[i], f.meritOn(n, sorts[i])
			}
		}
	}
	if best == nil {
		return false
	}
	n, _ := best.Preempts()
	if f.advance(f.apply(best)); !f.sim.Fits(best.Preemptor().Pod, n) || !f.bind(best.Preemptor(), n) {
		return false
	}
	f.placed(bestSort, n)
	return true
}

func (f *filler) preemptionsOf(p *control.Pod, sort int) []control.Move {
	f.steps += 1 + len(f.view.Nodes)/nodesPerStep
	return f.sim.Scheduler.Moves(p, control.Policy{
		Nodes: func(*control.Pod, cluster.NodeSet) []cluster.NodeID { return nil },
		Sample: func(nodes []cluster.NodeID) cluster.NodeID {
			return slices.MaxFunc(nodes, func(a, b cluster.NodeID) int {
				return cmp.Compare(f.meritOn(a, sort), f.meritOn(b, sort))
			})
		},
		Offset: f.runner.random.IntN(len(f.view.Nodes)),
	}, nil)
}

// meritOn is the share of its worth that a pod keeps on a node, and a little more where only a preemption helps.
func (f *filler) meritOn(n cluster.NodeID, sort int) float64 {
	b, aimedAt := slices.BinarySearch(f.nodes, n)
	switch {
	case !aimedAt:
		return 0
	case f.obstructed(b):
		return f.kept(b, sort) + (1 - enoughKept)
	}
	return f.kept(b, sort)
}
