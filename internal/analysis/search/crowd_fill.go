package search

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/kube/schedule"
)

// filler plays a packing: it binds the waiting pods where that has them. A pod that needs the room of lower ones
// goes where the scheduler lets it preempt, and the rest of the packing is then made to suit.
type filler struct {
	*runner
	packing
	// nodes is by bin, dimensions by those of the packing, and actors by its sorts.
	nodes      []cluster.NodeID
	dimensions []*schedule.Dimension
	actors     [][]*control.Actor
}

// A step is this many comparisons of a packing.
const comparisonsPerStep = 256

// A packing takes the rules of a pod to allow all nodes where these are many, and they allow most.
const manyBins = 32

// newFiller packs nothing yet. It gives the aim its prices.
func (r *runner) newFiller() *filler {
	a := r.plan.aim
	f := &filler{runner: r, nodes: a.nodes.AppendTo(nil), packing: packing{random: r.random}}
	for _, d := range r.sim.Usage.Dimensions() {
		if a.want[d.Index] > 0 {
			f.dimensions, f.want = append(f.dimensions, d), append(f.want, a.want[d.Index])
		}
	}
	for _, n := range f.nodes {
		f.bins = append(f.bins, bin{room: f.roomOf(n)})
	}
	index := map[cluster.Digest]int{}
	for _, actor := range r.involved {
		f.addPodsOf(actor, index)
	}
	f.price(min(0.05*float64(r.plan.round), 0.2))
	a.prices = make([]float64, len(a.want))
	for i, d := range f.dimensions {
		a.prices[d.Index] = f.prices[i]
	}
	r.steps += len(r.involved) / 4
	return f
}

func (f *filler) roomOf(n cluster.NodeID) []int64 {
	room := make([]int64, len(f.dimensions))
	for i, d := range f.dimensions {
		room[i] = f.sim.Usage.RoomAt(n, d, f.plan.aim.priority)
	}
	return room
}

// addPodsOf counts the actor's pods that wait, or that a drain has yet to evict.
func (f *filler) addPodsOf(actor *control.Actor, index map[cluster.Digest]int) {
	var some *control.Pod
	count := 0
	for _, p := range actor.Pods() {
		due := p.Marked && p.Active() && !f.plan.last[actor] && p.Template.Priority >= f.plan.aim.priority
		if due || f.inLoad(p) {
			some, count = p, count+1
		}
	}
	if count == 0 {
		return
	}
	allowed := f.nodesLeftTo(actor).Among(f.plan.aim.nodes)
	if allowed.Empty() {
		return
	}
	s, demand := podSort{}, f.sim.Usage.Demand(some.Plan)
	key := cluster.Digest(0).Flag(some.Plain()).Int(int(some.Template.Priority))
	for _, d := range f.dimensions {
		s.size, key = append(s.size, demand[d.Index]), key.With(uint64(demand[d.Index]))
	}
	anywhere := allowed.Len() == len(f.nodes) || len(f.nodes) > manyBins && allowed.Len() > len(f.nodes)*3/4
	if !anywhere {
		key = key.And(allowed.Digest())
	}
	i, known := index[key]
	if !known {
		for b := 0; b < len(f.nodes) && !anywhere; b++ {
			s.bins = append(s.bins, allowed.Has(f.nodes[b]))
		}
		i, f.sorts, f.actors = len(f.sorts), append(f.sorts, s), append(f.actors, nil)
		index[key] = i
	}
	f.actors[i], f.sorts[i].left = append(f.actors[i], actor), f.sorts[i].left+count
	if f.sorts[i].perBin++; some.Plain() {
		f.sorts[i].perBin = math.MaxInt32
	}
}

func (r *runner) inLoad(p *control.Pod) bool {
	band, waits := r.bands[p]
	return waits && band == bandLoad && mayGoAnywhere(p)
}

// mayGoAnywhere is false for a pod with a nominated node, which the scheduler tries first.
func mayGoAnywhere(p *control.Pod) bool {
	return p.Phase == schedule.Pending && p.Nominated == cluster.NoNode
}

// pack reports whether it found a way to close all nodes.
func (f *filler) pack(patience int) bool {
	closed := f.improve(patience)
	f.steps, f.work = f.steps+f.work/comparisonsPerStep, f.work%comparisonsPerStep
	return closed
}

// A packing goes on for this many tries without gain, and one that is mended after a preemption for fewer.
const (
	patienceToPack = 200
	patienceToMend = 24
)

// play places the planned pods as far as it can, and reports whether it has placed any.
// The small ones wait, since they can fill whatever gaps the preemptions leave.
func (f *filler) play() (placed bool) {
	applied, stalled := f.applied, make([]bool, len(f.sorts))
	for f.canOverrun() {
		sorts := slices.DeleteFunc(f.plannedSorts(), func(sort int) bool { return stalled[sort] })
		if len(sorts) == 0 {
			break
		}
		if sort := sorts[0]; !f.bindPlanned(sort) && !f.crowdOut(sort) && !f.preempt(sorts) {
			stalled[sort] = true
		}
	}
	return f.applied > applied
}

// bindPlanned binds the planned pods of a sort that have room, and reports whether any had.
func (f *filler) bindPlanned(sort int) (bound bool) {
	for b := range f.bins {
		for f.bindOn(b, sort) {
			bound = true
		}
	}
	return bound
}

func (f *filler) bindOn(b, sort int) bool {
	i := slices.Index(f.bins[b].planned, sort)
	if i < 0 {
		return false
	}
	p := f.podOf(sort, func(p *control.Pod) bool { return f.sim.Fits(p.Pod, f.nodes[b]) })
	if p == nil || !f.bind(p, f.nodes[b]) {
		return false
	}
	f.bins[b].planned = slices.Delete(f.bins[b].planned, i, i+1)
	return true
}

// podOf returns a waiting pod of a sort that passes a test, or nil. Of pods with no rules it tries only one.
func (f *filler) podOf(sort int, test func(*control.Pod) bool) *control.Pod {
	actors := f.actors[sort]
	for i, actor := range actors {
		j := slices.IndexFunc(actor.Pods(), f.inLoad)
		if j < 0 {
			continue
		}
		if p := actor.Pods()[j]; test(p) {
			// The next search starts from here.
			f.actors[sort] = append(actors[i:], actors[:i]...)
			return p
		} else if p.Plain() {
			break
		}
	}
	return nil
}

func (f *filler) bind(p *control.Pod, n cluster.NodeID) bool {
	f.steps++
	move, binds := f.sim.Scheduler.BindMove(p, n)
	if binds {
		f.advance(f.apply(&move))
	}
	return binds
}

// Asking where a pod would preempt takes long, so only so many are asked before the best of them goes.
const mostPreemptorsTried = 6

// preempt lets a planned pod that no node takes preempt, if possible on a node that has it planned.
func (f *filler) preempt(sorts []int) bool {
	var best *control.Move
	var pod *control.Pod
	bestSort, merit := 0, 0.0
	for _, sort := range sorts[:min(len(sorts), mostPreemptorsTried)] {
		p := f.podOf(sort, func(p *control.Pod) bool { return f.sim.Feasible(p.Pod).Empty() })
		if p == nil {
			continue
		}
		for _, move := range f.preemptionsOf(p, sort) {
			if n, victims := move.Preempts(); victims != nil && f.meritOn(n, sort) > merit {
				best, pod, bestSort, merit = &move, p, sort, f.meritOn(n, sort)
			}
		}
		if merit > 1 {
			break
		}
	}
	if best == nil {
		return false
	}
	n, _ := best.Preempts()
	if f.advance(f.apply(best)); !f.sim.Fits(pod.Pod, n) || !f.bind(pod, n) {
		return false
	}
	f.mend(n, bestSort)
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

// plannedSorts lists those that have yet to be placed, the largest first.
func (f *filler) plannedSorts() []int {
	planned := make([]bool, len(f.sorts))
	var sorts []int
	for _, b := range f.bins {
		for _, sort := range b.planned {
			if !planned[sort] {
				planned[sort], sorts = true, append(sorts, sort)
			}
		}
	}
	slices.SortStableFunc(sorts, f.largerFirst)
	return sorts
}

// meritOn is above 1 on a node that has a sort planned. On another it is the share of its worth that a pod keeps.
func (f *filler) meritOn(n cluster.NodeID, sort int) float64 {
	b, aimedAt := slices.BinarySearch(f.nodes, n)
	switch {
	case !aimedAt:
		return 0
	case slices.Contains(f.bins[b].planned, sort):
		return 2
	}
	size := make([]int64, len(f.plan.aim.want))
	for i, d := range f.dimensions {
		size[d.Index] = f.sorts[sort].size[i]
	}
	before, after := f.plan.aim.cost(n, size)
	return min((before-after)/f.sorts[sort].worth, 1)
}

// mend makes the packing suit a pod that has gone to a node by preemption.
func (f *filler) mend(n cluster.NodeID, sort int) {
	b, _ := slices.BinarySearch(f.nodes, n)
	if i := slices.Index(f.bins[b].planned, sort); i >= 0 {
		f.bins[b].planned = slices.Delete(f.bins[b].planned, i, i+1)
		return
	}
	f.empty(b)
	f.bins[b].room = f.roomOf(n)
	if f.sorts[sort].left--; f.sorts[sort].left < 0 {
		f.empty(slices.IndexFunc(f.bins, func(other bin) bool { return slices.Contains(other.planned, sort) }))
	}
	f.pack(patienceToMend)
}

// crowdOut takes the room of the nodes that would take a planned pod and do not have it planned, so that it
// must preempt: with their own planned pods, or else with spare ones. It reports whether it has bound any.
func (f *filler) crowdOut(sort int) (bound bool) {
	planned := f.podOf(sort, func(*control.Pod) bool { return true })
	if planned == nil || !planned.Template.Preempts() || !f.holdsLower(sort) {
		return false
	}
	for n := range f.sim.Feasible(planned.Pod).All() {
		b, aimedAt := slices.BinarySearch(f.nodes, n)
		for mayGoAnywhere(planned) && f.sim.Fits(planned.Pod, n) && (aimedAt && f.bindLargestOn(b) || f.bindSpareOn(n)) {
			bound = true
		}
	}
	return bound
}

// holdsLower reports whether some node that has a sort planned holds pods which that may preempt.
func (f *filler) holdsLower(sort int) bool {
	for b, n := range f.nodes {
		held := func(d *schedule.Dimension) bool {
			return f.sim.Usage.RoomAt(n, d, math.MinInt32) < f.sim.Usage.RoomAt(n, d, f.plan.aim.priority)
		}
		if slices.Contains(f.bins[b].planned, sort) && slices.ContainsFunc(f.dimensions, held) {
			return true
		}
	}
	return false
}

func (f *filler) bindLargestOn(b int) bool {
	sorts := slices.SortedStableFunc(slices.Values(f.bins[b].planned), f.largerFirst)
	return slices.ContainsFunc(slices.Compact(sorts), func(sort int) bool { return f.bindOn(b, sort) })
}

func (f *filler) largerFirst(a, b int) int { return cmp.Compare(f.sorts[b].worth, f.sorts[a].worth) }

// bindSpareOn binds a pod that takes none of the room aimed at. Outside those nodes, one that is left over will do.
func (f *filler) bindSpareOn(n cluster.NodeID) bool {
	fits := func(p *control.Pod) bool { return f.sim.Fits(p.Pod, n) }
	f.steps += 1 + len(f.queue)/64
	for _, q := range f.queue {
		if q.band == bandUseless && mayGoAnywhere(q.Pod) && fits(q.Pod) {
			return f.bind(q.Pod, n)
		}
	}
	for sort := 0; sort < len(f.sorts) && !f.plan.aim.nodes.Has(n); sort++ {
		if p := f.podOf(sort, fits); p != nil && f.sorts[sort].left > 0 {
			f.sorts[sort].left--
			return f.bind(p, n)
		}
	}
	return false
}

// Rules can keep a planned pod off its node, so a history may take several packings.
const mostPackings = 3

// fillAim sends the load where it closes the nodes that are aimed at. It reports false if it sees no way to.
func (r *runner) fillAim() bool {
	// By now the nodes are those that are left to the pods which are held back.
	r.plan.aim = r.aimAt(r.plan.aim.actors)
	for i := range mostPackings {
		f := r.newFiller()
		if r.plan.scored || len(f.want) == 0 {
			break
		}
		if !f.affordable() || !f.pack(patienceToPack) {
			return i > 0
		}
		if !f.play() || !slices.ContainsFunc(f.bins, func(b bin) bool { return len(b.planned) > 0 }) {
			break
		}
	}
	return true
}
