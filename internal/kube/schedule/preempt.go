package schedule

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/berth/berth/internal/cluster"
)

// Preemption frees a node for a pod.
type Preemption struct {
	Node    cluster.NodeID
	Victims []*Pod
	cost    preemptionCost
}

// preemptionCost is what the scheduler minimises, in order: broken budgets, the highest priority among
// the victims, the sum of their priorities, their number, and the age of the oldest of the highest priority.
type preemptionCost [5]int64

// dearest is above the cost of any preemption.
var dearest = preemptionCost{math.MaxInt64}

func (c preemptionCost) compare(other preemptionCost) int { return slices.Compare(c[:], other[:]) }

// Guard tells whether a pod's eviction would break a disruption budget, once the earlier pods are evicted.
type Guard func(pod *Pod, earlier []*Pod) bool

// Preemptor is how a caller wants the scheduler's choices listed.
type Preemptor struct {
	Guard Guard
	// Sample, if it is set, asks for a single history, with one order of victims on each
	// node. It picks among the nodes where the scheduler would look at only some.
	Sample func(nodes []cluster.NodeID) cluster.NodeID
	// Offset is the node from which a sample starts.
	Offset int
}

const (
	// The scheduler stops looking once it has this many candidates, from a random start.
	mostCandidates = 100
	// Victims of equal priority and age are spared in any order. This many cover every tie among five pods.
	mostVictimOrders = 120
)

// evaluator looks for the victims of one pod.
type evaluator struct {
	state *State
	pod   *Pod
	how   Preemptor
	// byAmounts is true if lower pods are in its way only by the resources that they take, so that sums decide.
	byAmounts bool
	// These are scratch space.
	order, victims []*Pod
	protected      []bool
	left           []int64
}

// Preemptions lists what the scheduler may do for a pod that no node takes.
// Complete is false if there were too many ties to try.
func (s *State) Preemptions(p *Pod, how Preemptor) (choices []Preemption, complete bool) {
	if !p.Template.Preempts() || s.AwaitsVictims(p) {
		return nil, true
	}
	e := evaluator{state: s, pod: p, how: how}
	nodes, free := e.candidates()
	if free && how.Sample != nil {
		if choices, _, _ = e.preemptionsOn(how.Sample(nodes), nil, dearest); len(choices) > 0 {
			return choices, true
		}
	}
	// A choice can win if every other node's ties can break no better.
	bound := dearest
	complete = true
	for _, n := range nodes {
		more, worst, all := e.preemptionsOn(n, choices, bound)
		if choices, complete = more, complete && all; !free && worst.compare(bound) < 0 {
			bound = worst
		}
	}
	return slices.DeleteFunc(choices, func(choice Preemption) bool { return choice.cost.compare(bound) > 0 }), complete
}

// candidates lists the nodes that would take the pod without their pods of lower priority.
// Free is true if they are more than the scheduler looks at, so that any of them may win.
func (e *evaluator) candidates() (nodes []cluster.NodeID, free bool) {
	s, p, how := e.state, e.pod, &e.how
	open, onlyRoom := p.reachable(&s.nodeSet), len(s.nominees) == 0 && len(p.Claims) == 0 && !e.mayReadLower()
	if onlyRoom {
		open, e.byAmounts = p.passing(Pods, open), true
		for filter := range p.Filters() {
			e.byAmounts = e.byAmounts && (filter.Rule.Stage != Room || filter.Rule == NodeResources)
		}
	}
	reachable := open.AppendTo(s.nodeList[:0])
	s.nodeList = reachable
	s.Work += len(reachable) / 64
	for i := range reachable {
		n := reachable[(i+how.Offset)%len(reachable)]
		if at := s.Usage.touched(n); at == nil || !at.holdsBelow(p.Template.Priority) {
			continue
		}
		if !s.Usage.HasRoomByPreemption(p.Template, n) {
			continue
		}
		if !onlyRoom && !e.fitsWithoutLower(n) {
			continue
		}
		if nodes = append(nodes, n); how.Sample != nil && len(nodes) > mostCandidates {
			break
		}
	}
	return nodes, len(nodes) > mostCandidates
}

// mayReadLower reports whether a pod that this one outranks can be in its way other than by taking room.
func (e *evaluator) mayReadLower() bool {
	t := e.pod.Template
	if t.readsLower == nil {
		layout, known := e.pod.Layout()
		countsLower := func(c *Counter) bool { return c.lowest < t.Priority }
		t.readsLower = new(!known || layout.PerNode || slices.ContainsFunc(layout.Counters, countsLower))
	}
	return *t.readsLower
}

func (e *evaluator) fitsWithoutLower(n cluster.NodeID) bool {
	s, p := e.state, e.pod
	if len(s.nominees) == 0 && p.Plain() {
		return true
	}
	s.Work += 1 + len(s.PodsOn(n))/8
	defer s.Rollback(s.Mark())
	for _, other := range e.lowerOn(n) {
		s.Set(other, Vanished)
	}
	return s.Fits(p, n)
}

// lowerOn lists the pods of a node that a pod outranks, in the order in which they are spared.
// The list is good until the next call.
func (e *evaluator) lowerOn(n cluster.NodeID) []*Pod {
	pods := e.order[:0]
	for _, other := range e.state.PodsOn(n) {
		if other.Template.Priority < e.pod.Template.Priority {
			pods = append(pods, other)
		}
	}
	slices.SortFunc(pods, func(a, b *Pod) int { return cmp.Or(byImportance(a, b), cmp.Compare(a.Index, b.Index)) })
	e.order = pods
	return pods
}

func byImportance(a, b *Pod) int {
	return cmp.Or(cmp.Compare(b.Template.Priority, a.Template.Priority), cmp.Compare(a.startedAt(), b.startedAt()))
}

// startedAt takes a pod without a start time for a new one, as the scheduler does.
func (p *Pod) startedAt() int64 { return cmp.Or(p.Started, math.MaxInt64) }

// AwaitsVictims reports whether pods that a pod may have preempted have yet to leave its nominated node.
func (s *State) AwaitsVictims(p *Pod) bool {
	return p.Nominated != cluster.NoNode && slices.ContainsFunc(s.PodsOn(p.Nominated), func(other *Pod) bool {
		return other.Phase == Terminating && other.Template.Priority < p.Template.Priority
	})
}

// preemptionsOn appends a node's options that cost no more than a bound. Worst is the dearest of all its options.
func (e *evaluator) preemptionsOn(
	n cluster.NodeID, choices []Preemption, bound preemptionCost,
) (_ []Preemption, worst preemptionCost, complete bool) {
	order, orders, from := e.lowerOn(n), 0, len(choices)
	worst = dearest
	complete = eachOrder(order, 0, func() bool {
		option := e.spare(n, order)
		known := func(other Preemption) bool {
			return other.cost == option.cost && slices.Equal(other.Victims, option.Victims)
		}
		if len(option.Victims) > 0 && (worst == dearest || option.cost.compare(worst) > 0) {
			worst = option.cost
		}
		if len(option.Victims) > 0 && option.cost.compare(bound) <= 0 && !slices.ContainsFunc(choices[from:], known) {
			option.Victims = slices.Clone(option.Victims)
			choices = append(choices, option)
		}
		orders++
		return e.how.Sample == nil && orders <= mostVictimOrders
	})
	return choices, worst, complete || e.how.Sample != nil
}

// spare takes the pods off the node and puts back each that leaves room for the preemptor, those under a budget first.
// The victims are good until the next call.
func (e *evaluator) spare(n cluster.NodeID, order []*Pod) Preemption {
	e.protected = e.protected[:0]
	for i, other := range order {
		e.protected = append(e.protected, e.how.Guard(other, order[:i]))
	}
	option := Preemption{Node: n, Victims: e.victims[:0]}
	putBackEach := func(fits func(i int) bool) {
		for _, wanted := range [...]bool{true, false} {
			for i, other := range order {
				if e.protected[i] == wanted && !fits(i) {
					option.add(other, wanted)
				}
			}
		}
	}
	if s := e.state; e.byAmounts {
		e.clearAmounts(n)
		putBackEach(func(i int) bool { return e.takeAmounts(order[i]) })
		s.chargeSums(1 + len(order))
	} else {
		defer s.Rollback(s.Mark())
		states := make([]PodState, len(order))
		for i, other := range order {
			states[i] = other.PodState
			s.Set(other, Vanished)
		}
		putBackEach(func(i int) (fits bool) {
			mark := s.Mark()
			s.Set(order[i], states[i])
			if fits = s.Fits(e.pod, n); !fits {
				s.Rollback(mark)
			}
			return fits
		})
		s.Work += 1 + len(order)/8
	}
	slices.SortFunc(option.Victims, func(a, b *Pod) int { return cmp.Compare(a.Index, b.Index) })
	e.victims = option.Victims
	return option
}

// clearAmounts sets left, by dimension, to what a node has beside the preemptor and without the pods that it outranks.
func (e *evaluator) clearAmounts(n cluster.NodeID) {
	t, u := e.pod.Template, &e.state.Usage
	e.left = e.left[:0]
	for range u.dimensions {
		e.left = append(e.left, math.MaxInt64)
	}
	for _, need := range t.needs {
		e.left[need.Index] = u.RoomAt(n, need.Dimension, t.Priority) - need.amount
	}
}

// takeAmounts reports whether a pod fits into what is left, and if so takes it.
func (e *evaluator) takeAmounts(other *Pod) bool {
	needs := other.Template.needs
	if slices.ContainsFunc(needs, func(need need) bool { return need.amount > e.left[need.Index] }) {
		return false
	}
	for _, need := range needs {
		e.left[need.Index] -= need.amount
	}
	return true
}

// Working out this many pods' fates by sums takes as long as one step.
const sumsPerStep = 32

func (s *State) chargeSums(pods int) {
	s.sums += pods
	s.Work, s.sums = s.Work+s.sums/sumsPerStep, s.sums%sumsPerStep
}

func (o *Preemption) add(victim *Pod, protected bool) {
	priority, age := int64(victim.Template.Priority)+1<<31, -victim.startedAt()
	if len(o.Victims) == 0 || priority > o.cost[1] || priority == o.cost[1] && age > o.cost[4] {
		o.cost[1], o.cost[4] = priority, age
	}
	if protected {
		o.cost[0]++
	}
	o.cost[2] += priority
	o.cost[3]++
	o.Victims = append(o.Victims, victim)
}

// eachOrder permutes pods of equal importance, skipping swaps of pods that are alike, while visit returns true.
func eachOrder(pods []*Pod, from int, visit func() bool) bool {
	if from == len(pods) {
		return visit()
	}
	for i := from; i < len(pods) && byImportance(pods[i], pods[from]) == 0; i++ {
		if slices.ContainsFunc(pods[from:i], func(earlier *Pod) bool { return earlier.Digest() == pods[i].Digest() }) {
			continue
		}
		pods[from], pods[i] = pods[i], pods[from]
		more := eachOrder(pods, from+1, visit)
		pods[from], pods[i] = pods[i], pods[from]
		if !more {
			return false
		}
	}
	return true
}

// Outranked yields the pods outside the state that a pod outranks, on the nodes that pass its volumes and node rules.
// With forRoom it keeps to the nodes that pass all its rules.
func (s *State) Outranked(p *Pod, forRoom bool) iter.Seq[*cluster.Pod] {
	nodes := p.reachable(new(cluster.NodeSet))
	if forRoom {
		nodes = s.PassingRules(p)
	}
	return func(yield func(*cluster.Pod) bool) {
		for n := range nodes.Keep(s.View.NodesBelow(p.Template.Priority)).All() {
			for _, pod := range s.View.Nodes[n].Pods {
				if !s.Lifted[pod] && s.View.Yields(pod, p.Template.Priority) && !yield(pod) {
					return
				}
			}
		}
	}
}
