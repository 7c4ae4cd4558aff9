package search

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/berth/berth/internal/analysis/prove"
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
)

// movement is all that may look for a node while one target is out, whoever
// is being judged: the workloads under way, the displaced pods, and their victims.
type movement struct {
	*Explorer
	// out holds the target's nodes. It is zero where no target is named, and lost nodes may then be out.
	out  cluster.NodeSet
	lost int
	// movers are those that are known, and unknown bounds the pods of the nodes that are not.
	movers  []mover
	unknown []prove.Group
	// openTo gives, by priority, the nodes that movers may take.
	openTo map[int32]cluster.NodeSet
	// roving bounds the judged workload's pods, where a phase before the target may have put them anywhere.
	roving prove.Group
	// reshuffled is zero, or holds nodes of which every pod may move, as in an upgrade.
	reshuffled cluster.NodeSet

	// tiers say who may be preempted, the highest first.
	tiers []tier
	// counts is true where each pod looks for a node once, so that its preemptions can be counted.
	counts bool
	// repeats is as in the key.
	repeats bool
	// placed is nil, or gives how many pods of each family look for a node.
	placed map[family]int
	// preemptions is nil where no running pod is taken off its node but by the target.
	preemptions *prove.Preemptions
	load        *prove.Load
}

// tier is nodes on which any pod below a priority may be preempted.
type tier struct {
	below int32
	nodes cluster.NodeSet
	// preemptors bounds the preemptions on those of the nodes that are not uncounted. Only the first tier's are used.
	preemptors []prove.Preemptor
	uncounted  cluster.NodeSet
	// shortOfSlots holds the nodes on which a preemption may be for an attach slot, which takes any pod with a volume.
	shortOfSlots cluster.NodeSet
}

type movementKey struct {
	nodes          cluster.Digest
	lost           int
	dead, upgrades bool
	// repeats is true if pods may be made or replaced other than by the movers, or more than once.
	repeats bool
	roving  cluster.Digest
}

// movementOn returns what moves in the play while a target is out. The zero target stands for any, or for none.
func (p *play) movementOn(t target) *movement {
	key, played := movementKey{}, p.played()
	key.repeats = p.ownPhase() || played.IsChain() || p.Workload != nil && p.Workload.Dormant
	if roving := p.roving(); roving.Pods > 0 {
		key.roving = sortOf(roving).With(uint64(roving.Pods))
	}
	switch {
	case !played.Displaces():
		t = target{}
	case t.nodes.Exists():
		key.nodes, key.dead = t.nodes.Digest(), !played.Evicts() && !played.IsChain() && t.nodes.Len() > 1
	default:
		key.lost, key.upgrades = p.atOnce(), played.Upgrades()
	}
	// Many questions want it at the same moment, and it takes long.
	return p.movements.Get(key, func() func() *movement {
		return sync.OnceValue(func() *movement { return p.newMovement(t, key) })
	})()
}

// roving is the zero group unless the judged workload's pods are replaced before some target goes.
// Its numbers are rounded up, so that many workloads share a movement.
func (p *play) roving() prove.Group {
	w := p.Workload
	if w == nil || w.Manager.PerNode() || !p.displaces() || !p.ownPhase() || p.played().Phases[0].Displaces() {
		return prove.Group{}
	}
	rounded := func(amount int64) int64 {
		if amount <= 1 || amount > cluster.Unlimited/2 {
			return amount
		}
		return 1 << bits.Len64(uint64(amount-1))
	}
	group := p.groupOf(w)
	group.Pods, group.Priority, group.Each = rounded(int64(w.Most())), p.lowestPriorityOf(w), slices.Clone(group.Each)
	for i := range group.Each {
		group.Each[i].Value = rounded(group.Each[i].Value)
	}
	return group
}

// possibleMovements lists those of which one may come.
func (p *play) possibleMovements() []*movement {
	if len(p.targets) == 0 || !p.displaces() {
		return []*movement{p.movementOn(target{})}
	}
	movements := make([]*movement, len(p.targets))
	for i, t := range p.targets {
		movements[i] = p.movementOn(t)
	}
	// A pod that is under way may preempt on a target, before that goes.
	if len(p.deploying) > 0 {
		movements = append(movements, p.deployOnly().movementOn(target{}))
	}
	return movements
}

func (p *play) newMovement(t target, key movementKey) *movement {
	m := &movement{Explorer: p.Explorer, out: t.nodes, lost: key.lost, counts: key.lost == 0 && !key.repeats}
	m.repeats, m.roving = key.repeats, p.roving()
	for _, w := range p.deploying {
		m.movers = append(m.movers, p.underWay(w))
	}
	if t.nodes.Exists() {
		m.movers = append(m.movers, p.displacedFrom(t.nodes, key.dead)...)
	}
	suspects := slices.Clone(m.movers)
	m.findOpenNodes()
	switch {
	case key.upgrades && p.Scenario.IsChain():
		m.reshuffled = p.view.Registered()
	case key.upgrades:
		m.reshuffled = p.nodesAtRisk(scenario.Upgrade.Last(), nil)
	case key.lost > 0:
		m.unknown = slices.Repeat(p.heaviest(), key.lost)
	}
	outsiders := m.unknown
	if m.roving.Pods > 0 {
		m.unknown = append(slices.Clip(outsiders), m.roving)
	}
	if key.lost > 0 {
		suspects = append(suspects, m.anyPreemptors()...)
	}
	if m.findVictims(suspects); m.roving.Pods > 0 {
		// A proof has those pods in its state.
		m.unknown = outsiders
		m.load = m.loadOf(m.movers)
	}
	p.Meter.Add(stepsToCover * len(suspects))
	if len(m.tiers) > 0 && key.lost == 1 && !key.upgrades && !p.large() {
		m.takeWorstNode(p)
	}
	return m
}

// takeWorstNode replaces the victims of any node's pods by those of the single nodes, which are fewer.
func (m *movement) takeWorstNode(p *play) {
	m.tiers = nil
	for n := range m.view.Registered().All() {
		single := p.movementOn(p.nodeTarget(n))
		for i, own := range single.tiers {
			t := m.tierOf(own.below)
			if t.nodes.Join(own.nodes); i == 0 {
				t.preemptors = prove.EitherOf(t.preemptors, single.preemptions.Preemptors)
				t.uncounted.Join(own.uncounted)
				t.shortOfSlots.Join(own.shortOfSlots)
			}
		}
	}
	m.boundPreemptions()
}

// danger ranks the targets by how hard they are to argue.
func (p *play) danger(t target) int {
	m := p.movementOn(t)
	if len(m.tiers) == 0 {
		return len(m.movers)
	}
	return len(m.tiers)<<20 + len(m.tiers[0].preemptors)<<10 + len(m.movers)
}

func (m *movement) loadOf(movers []mover) *prove.Load {
	return prove.NewLoad(append(merged(movers), m.unknown...), m.out, m.preemptions)
}

// With more movers than this, all plays share one load that counts the participants' pods too.
// That can only make a proof fail.
const mostCountedApart = 400

// loadOn returns the outsiders that look for nodes while a target is out, or nil if there are none.
func (p *play) loadOn(t target) *prove.Load {
	if p.everyone {
		return nil
	}
	m := p.movementOn(t)
	takesPart := func(other mover) bool { return other.workload != nil && p.takesPart(other.workload) }
	if len(m.movers) > mostCountedApart || !slices.ContainsFunc(m.movers, takesPart) {
		return m.load
	}
	return m.loadOf(slices.DeleteFunc(slices.Clone(m.movers), takesPart))
}

// loadToProve is loadOn for a proof. Where everyone who looks for a node takes part, their
// victims may still be outsiders: a search notices when it meets one, but a count does not.
func (p *play) loadToProve(t target) *prove.Load {
	if !p.everyone {
		return p.loadOn(t)
	}
	m, nodes := p.movementOn(t), p.view.NoNodes()
	if len(m.tiers) == 0 {
		return nil
	}
	for _, w := range p.participants {
		nodes.Join(p.groupOf(w).On)
	}
	victims := m.preemptions.Victims
	intrudes := func(v prove.Victim) bool {
		if !victims.Groups[v.Group].On.Meets(nodes) || m.preemptions.Spares(v.Pod) {
			return false
		}
		w := p.Catalog.Of(v.Pod)
		return w == nil || !p.takesPart(w)
	}
	for _, node := range victims.OnNode {
		if slices.ContainsFunc(node.Unlimited, intrudes) || slices.ContainsFunc(node.Ranked, intrudes) {
			return prove.NewLoad(nil, m.out, m.preemptions)
		}
	}
	return nil
}

// possibleLoads lists the loads of which one may come.
func (p *play) possibleLoads() []*prove.Load {
	targets := p.targets
	if len(targets) == 0 {
		targets = []target{{}}
	}
	var loads []*prove.Load
	for _, t := range targets {
		if load := p.loadOn(t); load != nil {
			loads = append(loads, load)
		}
	}
	// Until a target goes, the pods that are under way may take its room too.
	if len(p.targets) > 0 && len(p.deploying) > 0 {
		loads = append(loads, p.deployOnly().possibleLoads()...)
	}
	return loads
}

// vacatedByOutsiders returns a new set of the nodes on which outsiders may give room back.
func (p *play) vacatedByOutsiders() cluster.NodeSet {
	nodes := p.view.NoNodes()
	if p.everyone {
		return nodes
	}
	for _, w := range p.leaving {
		if !p.takesPart(w) {
			nodes.Join(p.nodesOf(w))
		}
	}
	// In a single drain, such a pod has the room that it left there.
	if p.Scenario.IsChain() && p.evicts() && slices.ContainsFunc(p.participants, p.passesCordon) {
		nodes.Join(p.targeted)
	}
	for _, m := range p.possibleMovements() {
		nodes.Join(m.reshuffled)
		for _, t := range m.tiers {
			// A floor gives back the room of those victims already.
			if p.floor == nil || t.below > *p.floor {
				nodes.Join(t.nodes)
			}
		}
	}
	return nodes
}

// nodesOf returns a new set of the nodes on which a workload has pods now.
func (e *Explorer) nodesOf(w *control.Workload) cluster.NodeSet {
	nodes := e.view.NoNodes()
	for _, pod := range w.Running {
		if pod.Node() != cluster.NoNode {
			nodes.Add(pod.Node())
		}
	}
	return nodes
}
