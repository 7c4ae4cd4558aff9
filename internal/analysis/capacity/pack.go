package capacity

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/kube/schedule"
)

// packing is a way to make the scheduler's choices well. The pods come the hardest first.
type packing struct {
	// tight fills one node after another; otherwise they fill evenly.
	tight bool
	// standby is how many nodes, each in another zone, the deploy leaves empty if it can.
	standby int
}

const everyZone = math.MaxInt

// packingsFor lists the packings that suit a trial, the likeliest first.
func packingsFor(t *trial) []packing {
	if t.out(scenario.Node) > 0 || t.RollsOut() {
		return []packing{{standby: everyZone}, {standby: 1}, {tight: true}, {}}
	}
	return []packing{{}, {tight: true}}
}

// rankActors puts first the DaemonSets, then the actors that volumes or an affinity hold to few nodes,
// and then the largest.
func (b *board) rankActors() {
	sim := b.sim
	b.scale = slices.Repeat([]float64{1}, len(sim.Usage.Dimensions()))
	b.has = make([][]float64, len(sim.View.Nodes))
	for n := range sim.View.Registered().All() {
		for d, dimension := range sim.Usage.Dimensions() {
			b.has[n] = append(b.has[n], float64(max(sim.Usage.Capacity(n, dimension), 1)))
			b.scale[d] = max(b.scale[d], b.has[n][d])
		}
	}
	hardness := map[*control.Actor][]float64{}
	for _, a := range sim.Actors {
		plans := a.PodSet().Plans
		if len(plans) == 0 {
			continue
		}
		held, size := 0.0, 0.0
		if len(plans[0].Claims) > 0 || plans[0].Template.Attracted() {
			held = 1
		}
		for d, amount := range sim.Usage.Demand(plans...) {
			size = max(size, float64(amount)/b.scale[d])
		}
		hardness[a] = []float64{float64(a.PodSet().PerNode), -float64(plans[0].Template.Eligible().Len()), held, size}
	}
	b.hardest = slices.Clone(sim.Actors)
	slices.SortStableFunc(b.hardest, func(x, y *control.Actor) int { return slices.Compare(hardness[y], hardness[x]) })
}

// packer follows one history.
type packer struct {
	*board
	packing
	// spared is the zero set, or the nodes that are taken only if no other will do.
	spared cluster.NodeSet
	// claims counts the claims that were bound with no pod to go by, to deal them over the zones.
	claims int

	// Scratch space.
	moves []control.Move
	left  []int64
}

// deploy plays the deploy to its end.
func (b *board) deploy(how packing) *packer {
	p := &packer{board: b, packing: how}
	if how.standby > 0 {
		p.spared = b.standbyNodes(how.standby)
	}
	b.apply()
	p.settle(b.hardest)
	p.spared = cluster.NodeSet{}
	return p
}

// standbyNodes picks the largest node of each of some zones, of those that the judged actors can use.
func (b *board) standbyNodes(count int) cluster.NodeSet {
	sim, usable, picked := b.sim, b.sim.View.NoNodes(), b.sim.View.NoNodes()
	for a := range b.judged {
		for _, plan := range a.PodSet().Plans {
			usable.Join(plan.Template.Eligible())
		}
	}
	size := func(n cluster.NodeID) (sum float64) {
		for d, amount := range b.has[n] {
			sum += amount / b.scale[d]
		}
		return sum
	}
	nodes := usable.Keep(b.inService()).AppendTo(nil)
	slices.SortStableFunc(nodes, func(x, y cluster.NodeID) int { return cmp.Compare(size(y), size(x)) })
	zones := map[string]bool{}
	for _, n := range nodes {
		if zone := sim.View.Nodes[n].Labels[b.request.ZoneLabel]; !zones[zone] && len(zones) < count {
			zones[zone] = true
			picked.Add(n)
		}
	}
	return picked
}

// settle moves some actors until none of them can. It preempts no pod.
func (p *packer) settle(actors []*control.Actor) {
	for moved := true; moved && p.ctx.Err() == nil; {
		moved = false
		for _, a := range actors {
			for p.stepOf(a) {
				moved = true
			}
		}
		for moves := p.sim.ClaimMoves(); len(moves) > 0; moves = p.sim.ClaimMoves() {
			p.sim.Apply(&moves[p.claims%len(moves)])
			p.claims, moved = p.claims+1, true
		}
		if moves := p.sim.RestartMoves(); !moved && len(moves) > 0 {
			p.sim.Apply(&moves[0])
			moved = true
		}
	}
}

// stepOf takes an actor's next step: its controller's or a kubelet's, and else the scheduler's.
func (p *packer) stepOf(a *control.Actor) bool {
	if p.moves = p.sim.MovesOf(a, p.moves[:0]); len(p.moves) > 0 {
		p.sim.Apply(&p.moves[0])
		return true
	}
	var refused *schedule.Pod
	for _, pod := range a.Pods() {
		if pod.Phase != schedule.Pending || refused != nil && pod.Alike(refused) {
			continue
		}
		n := p.pick(pod.Plan, p.sim.Feasible(pod.Pod))
		if n == cluster.NoNode {
			refused = pod.Pod
			continue
		}
		if move, ok := p.sim.Scheduler.BindMove(pod, n); ok {
			p.sim.Apply(&move)
			return true
		}
	}
	return false
}

// pick chooses among the feasible nodes, or returns NoNode.
func (p *packer) pick(plan schedule.Plan, feasible cluster.NodeSet) cluster.NodeID {
	for _, c := range plan.Claims {
		// The scheduler does not know where a volume is attached, but the pod starts only there.
		if n := p.sim.AttachedTo(c); c.Exclusive() && n != cluster.NoNode && feasible.Has(n) {
			return n
		}
	}
	if p.spared.Exists() && !feasible.Within(p.spared) {
		feasible.Drop(p.spared)
	}
	want := p.sim.Usage.Demand(plan)
	best, least := cluster.NoNode, math.Inf(1)
	for n := range feasible.All() {
		if cost := p.cost(n, want); cost < least {
			best, least = n, cost
		}
	}
	return best
}

// cost is the room that is left for a tight packing. For an even one, it is how full the node gets in
// what the pod takes most of. The conversions keep products from being fused, so that every processor
// makes the same choice.
func (p *packer) cost(n cluster.NodeID, want []int64) (cost float64) {
	p.left = p.sim.Usage.Left(n, p.left[:0])
	for d, has := range p.has[n] {
		if want[d] == 0 {
			continue
		}
		left := float64(p.left[d] - want[d])
		if share := left / p.scale[d]; p.tight {
			cost += float64(share * share)
		} else {
			cost += float64(float64(want[d]) / p.scale[d] * (1 - left/has))
		}
	}
	return cost
}

// survive plays each strike of a trial's phases from this one on, and tells
// stuck of each pod that it leaves pending. It stops, and reports false, once stuck does.
func (p *packer) survive(t *trial, index int, stuck func(*control.Pod) (goOn bool)) bool {
	for _, s := range p.strikes(t, index) {
		mark := p.sim.Mark()
		actors := s.begin()
		if index > 0 {
			actors = p.hardest
		}
		p.settle(actors)
		ok := p.ctx.Err() == nil
		if index+1 < len(t.Phases) {
			p.sim.Abandon()
			ok = ok && p.survive(t, index+1, stuck)
		} else {
			ok = ok && p.tell(actors, t, stuck)
		}
		if p.sim.Rollback(mark); !ok {
			return false
		}
	}
	return true
}

func (b *board) tell(actors []*control.Actor, t *trial, stuck func(*control.Pod) (goOn bool)) bool {
	for _, a := range actors {
		if p := stuckPod(a); p != nil && b.counts(a, t) && !stuck(p) {
			return false
		}
	}
	return true
}

// play deploys and then tries a trial, telling stuck as survive does.
func (b *board) play(t *trial, how packing, stuck func(*control.Pod) (goOn bool)) bool {
	p := b.deploy(how)
	return b.tell(b.hardest, nil, stuck) && p.survive(t, 0, stuck) && b.ctx.Err() == nil
}
