package explore

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/control"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/report"
)

// A flood is more displaced pods than can be played, as when a large cluster
// loses a zone. Where counting cannot show that a workload keeps room in it,
// this file tries to show the opposite: an order in which the others take it all.

// Shortage is a lack of room that many workloads share.
type Shortage struct {
	Resource corev1.ResourceName
	// Node is one of the nodes that run short.
	Node  *cluster.Node
	Words string
	// certain is true if some pods are left out in every order.
	certain bool
}

// flooded reports whether each of the play's named targets displaces too many pods to play.
func (p *play) flooded() bool {
	return p.displaces() && len(p.targets) > 0 && !p.everyone && !p.Unreduced && !slices.ContainsFunc(p.targets, func(t target) bool {
		return p.floods.Get(t.nodes.Digest(), func() (pods int) {
			for n := range t.nodes.All() {
				pods += int(p.view.Nodes[n].Movable.Of(corev1.ResourcePods))
			}
			return pods
		}) <= mostOtherPods
	})
}

// inFlood finishes a play whose result the flood could change.
func (p *play) inFlood(r *result) Answer {
	answer := p.answer(r)
	onlyPending := r.search == nil || r.proven && r.can == pending
	if answer.Exhaustive = false; r.search != nil && r.seen&pending != 0 {
		answer.Exhaustive = onlyPending && r.avoided&pending != 0
		return answer
	}
	w := p.world(nil, false)
	w.Start()
	w.Release(control.Applied)
	if p.finish(w, cluster.NodeSet{}); !w.Verdict().Runs() {
		return answer
	}
	for _, t := range p.targets {
		if outcome, shown, ok := p.crowdOut(w, t); ok {
			answer.Outcomes, answer.Exhaustive = append(answer.Outcomes, outcome), answer.Exhaustive || shown && onlyPending
		}
	}
	return answer
}

// finish follows one history to its end, with these nodes closed to the focus.
func (p *play) finish(w *control.World, closed cluster.NodeSet) {
	policy := control.Policy{Prompt: true, Pick: func([]*control.Pod) {}, Nodes: func(pod *control.Pod, feasible cluster.NodeSet) []cluster.NodeID {
		if pod.Actor == w.Focus {
			feasible.Drop(closed)
		}
		if feasible.Empty() {
			return nil
		}
		return []cluster.NodeID{feasible.First()}
	}}
	for steps := 0; steps < p.budget && p.ctx.Err() == nil; steps++ {
		moves := w.Moves(policy)
		if len(moves) == 0 {
			return
		}
		w.Apply(&moves[0])
	}
}

// crowdOut returns the outcome in which the flood takes the room that the
// workload's displaced pods need. Shown is false if that rests on sums alone.
// Its steps leave out the flood's own binds.
func (p *play) crowdOut(w *control.World, t target) (outcome Outcome, shown, ok bool) {
	defer w.Rollback(w.Mark())
	p.hitTarget(w, t)
	i := slices.IndexFunc(w.Focus.Pods(), func(pod *control.Pod) bool { return pod.Active() && !pod.Placed() })
	if i < 0 || p.Grows && !p.Catalog.Eligible(p.Workload.Latest().Revision).Within(p.view.Registered()) {
		return Outcome{}, false, false
	}
	pod := w.Focus.Pods()[i]
	needed, priority := p.Catalog.Eligible(p.Workload.Latest().Revision).Drop(t.nodes), pod.Template.Priority
	if len(pod.Template.Spec.TopologySpreadConstraints) > 0 || len(pod.Claims) > 0 {
		needed = p.widest(w.PassingRules(pod.Pod), needed)
	}
	key := t.nodes.Digest().And(needed.Digest()).Int(int(priority))
	short := p.shortages.Get(key, func() *Shortage { return p.sumUp(t, needed, priority) })
	filled := p.shortages.Get(key.And(pod.Template.Requests.Digest()), func() *Shortage { return p.fill(t, needed, pod.Template.Requests, priority) })
	if short == nil || pod.Template.Requests.Of(short.Resource) == 0 {
		short = filled
	}
	if short == nil {
		return Outcome{}, false, false
	}
	p.finish(w, needed)
	verdict := w.Verdict()
	return Outcome{
		Effect: report.Pending, When: report.Sometimes, Likely: short.certain, Starves: short.certain, Fixed: p.fixed(), Targets: []string{t.name}, Shortage: short,
		Witness: Witness{Target: t.name, Steps: w.Steps(), Placement: w.Placement(p.ZoneLabel), Verdict: verdict},
	}, filled != nil, verdict.Pending() > 0
}

// widest returns the eligible nodes of every zone that has an open one, so that many workloads ask about the same set.
func (p *play) widest(open, eligible cluster.NodeSet) cluster.NodeSet {
	zones := p.view.Topology(p.ZoneLabel)
	for domain := range cluster.Domain(len(zones.Values)) {
		if !zones.Meets(open, domain) {
			zones.DropFrom(eligible, domain)
		}
	}
	return eligible
}

// outranks reports whether a pod of this priority could preempt its way onto one of the nodes.
func (p *play) outranks(priority int32, nodes cluster.NodeSet) bool {
	return nodes.Meets(p.view.CachedRoom(cluster.Digest(0).Text("below").Int(int(priority)), func() cluster.NodeSet {
		return p.view.NodesWhere(func(n *cluster.Node) bool {
			return slices.ContainsFunc(n.Pods, func(pod *cluster.Pod) bool { return p.view.PriorityOf(pod) < priority })
		})
	}))
}

// sumUp finds a resource of which the pods that can go nowhere else ask for more than the nodes have free.
func (p *play) sumUp(t target, nodes cluster.NodeSet, priority int32) *Shortage {
	if nodes.Empty() || p.outranks(priority, nodes) {
		return nil
	}
	var asked cluster.Resources
	for _, batch := range p.view.DisplacedFrom(t.nodes) {
		if on := p.nodesFor(batch).Clone().Drop(t.nodes); !on.Empty() && on.Within(nodes) && p.view.PriorityOf(batch.Sample) >= priority {
			asked = asked.Add(batch.Sample.Requests, batch.Pods)
		}
	}
	for _, amount := range asked {
		free := cluster.Amount{Name: amount.Name}
		for n := range nodes.All() {
			free.Value = min(free.Value+max(p.view.Free(amount.Name)[n], 0), cluster.Unlimited)
		}
		if amount.Value > free.Value {
			words := fmt.Sprintf("the displaced pods ask for %s %s, and the %s that they may use have %s free", amount, amount.Name, fact.Count(nodes.Len(), "node"), free)
			return &Shortage{amount.Name, p.view.Nodes[nodes.First()], words, true}
		}
	}
	return nil
}

// fill puts displaced pods that no rule but room holds back onto the nodes,
// the largest first, until none has room for the request. It returns nil if they run out.
func (p *play) fill(t target, nodes cluster.NodeSet, request cluster.Resources, priority int32) *Shortage {
	if nodes.Empty() || p.outranks(priority, nodes) {
		return nil
	}
	// The dimensions are the request's; a pod that needs another is left out.
	type filler struct {
		size []int64
		on   cluster.NodeSet
		left int64
	}
	var fillers []filler
	for _, batch := range p.view.DisplacedFrom(t.nodes) {
		size := batch.Sample.Requests
		if !batch.Plain || p.view.PriorityOf(batch.Sample) < priority || !p.nodesFor(batch).Meets(nodes) ||
			slices.ContainsFunc(size, func(a cluster.Amount) bool { return request.Of(a.Name) == 0 }) {
			continue
		}
		// One is kept back: it may be the workload's own.
		f := filler{on: p.nodesFor(batch), left: batch.Pods - 1}
		for _, amount := range request {
			f.size = append(f.size, size.Of(amount.Name))
		}
		fillers = append(fillers, f)
	}
	slices.SortStableFunc(fillers, func(a, b filler) int { return cmp.Compare(b.size[0], a.size[0]) })
	free, short := make([]int64, len(request)), 0
	full := func() bool {
		short = slices.IndexFunc(request, func(a cluster.Amount) bool { return free[slices.Index(request, a)] < a.Value })
		return short >= 0
	}
	for n := range nodes.All() {
		for d, amount := range request {
			free[d] = p.view.Free(amount.Name)[n]
		}
		for i := range fillers {
			f := &fillers[i]
			for f.left > 0 && fits(f.size, free) && f.on.Has(n) && !full() {
				for d := range free {
					free[d] -= f.size[d]
				}
				f.left--
			}
		}
		if !full() {
			return nil
		}
	}
	words := fmt.Sprintf("other displaced pods can fill all %s that it may use", fact.Count(nodes.Len(), "node"))
	return &Shortage{Resource: request[short].Name, Node: p.view.Nodes[nodes.First()], Words: words}
}

func fits(size, free []int64) bool {
	for d := range size {
		if size[d] > free[d] {
			return false
		}
	}
	return true
}
