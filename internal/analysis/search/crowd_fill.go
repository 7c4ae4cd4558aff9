package search

import (
	"math"
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/kube/schedule"
)

// filler sends waiting pods where they close the nodes that are aimed at. A pod may take
// any free room, so that is packed on paper, and then played.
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
	for b := range f.nodes {
		f.bins = append(f.bins, bin{room: make([]int64, len(f.want)), lower: make([]int64, len(f.want))})
		f.measure(b)
	}
	index := map[cluster.Digest]int{}
	for _, actor := range r.involved {
		f.addPodsOf(actor, index)
	}
	if a.prices = make([]float64, len(a.want)); len(f.want) == 0 {
		return f
	}
	f.price(min(0.05*float64(r.plan.round), 0.2))
	for i, d := range f.dimensions {
		a.prices[d.Index] = f.prices[i]
	}
	r.steps += len(r.involved) / 4
	return f
}

// measure reads a bin that has nothing planned from its node.
func (f *filler) measure(b int) {
	for i, d := range f.dimensions {
		free := f.sim.Usage.RoomAt(f.nodes[b], d, math.MinInt32)
		f.bins[b].room[i], f.bins[b].lower[i] = free, f.sim.Usage.RoomAt(f.nodes[b], d, f.plan.aim.priority)-free
	}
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

// pack plans some bins, and reports whether it found a way to close all of them.
func (f *filler) pack(bins []int, patience int) bool {
	closed := f.improve(bins, patience)
	f.steps, f.work = f.steps+f.work/comparisonsPerStep, f.work%comparisonsPerStep
	return closed
}

// A packing of all bins goes on for this many tries without gain, and that of one for fewer.
const (
	patienceForAll = 200
	patienceForOne = 6
)

// play binds the pods that a bin has planned. A sort that its rules keep off the node is not planned there again.
func (f *filler) play(b int) {
	planned := slices.Clone(f.bins[b].planned)
	f.empty(b)
	for _, sort := range planned {
		p := f.podOf(sort, func(p *control.Pod) bool { return f.sim.Fits(p.Pod, f.nodes[b]) })
		if p != nil && f.bind(p, f.nodes[b]) {
			f.placed(sort, f.nodes[b])
		} else {
			f.ban(b, sort)
		}
	}
}

// placed notes that a pod has gone to a node, which has nothing planned.
func (f *filler) placed(sort int, n cluster.NodeID) {
	f.sorts[sort].left--
	if b, aimedAt := slices.BinarySearch(f.nodes, n); aimedAt {
		f.measure(b)
	}
}

func (f *filler) ban(b, sort int) {
	if f.sorts[sort].bins == nil {
		f.sorts[sort].bins = slices.Repeat([]bool{true}, len(f.bins))
	}
	f.sorts[sort].bins[b] = false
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

// Rules can keep a planned pod off its node, so a history may take several packings.
const mostPackings = 3

// fillAim sends the load where it closes the nodes that are aimed at. It reports false if it sees no way to begin.
func (r *runner) fillAim() bool {
	// By now the nodes are those that are left to the pods which are held back.
	r.plan.aim = r.aimAt(r.plan.aim.actors)
	applied := r.applied
	for range mostPackings {
		f := r.newFiller()
		if r.plan.scored || len(f.want) == 0 {
			break
		}
		if !f.clear() || !f.pack(f.openBins(), patienceForAll) {
			return r.applied > applied
		}
		for b := range f.bins {
			f.play(b)
		}
		if len(f.openBins()) == 0 {
			break
		}
	}
	return true
}
