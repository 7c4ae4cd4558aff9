package prove

import (
	"cmp"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
)

// Preemptions bounds the preemptions of one history. It is not changed once made.
type Preemptions struct {
	Victims *Victims
	// Preemptors are the only pods that reach the ranked victims. No pod that preempts outranks them.
	Preemptors []Preemptor
	// Unlimited holds the nodes on which other pods may preempt, any number of times.
	Unlimited cluster.NodeSet

	identity cluster.Digest
	// tails gives nil where the preemptions are too many to follow.
	tails func() *tails
}

// Preemptor is some pods that together preempt a limited number of times.
type Preemptor struct {
	Times int
	// Asks bounds what one of them requests.
	Asks cluster.Resources
	// On holds the nodes that they may preempt on. On those of AnyOn, a request does not limit the victims.
	On, AnyOn cluster.NodeSet
}

// Victims is running pods that may be taken off their nodes.
type Victims struct {
	// Identity is equal for equal victims on one cluster.
	Identity cluster.Digest
	Groups   []Group
	OnNode   []NodeVictims
	// SlotsLeft is nil, or gives by node the attach slots that are free however many pods come.
	SlotsLeft []int64
}

// NodeVictims is the victims of one node.
type NodeVictims struct {
	// Unlimited lists those that any number of preemptions may reach.
	Unlimited []Victim
	// Ranked lists those that only the Preemptors reach, from the one that the scheduler tries last to spare.
	Ranked []Victim
	// BelowDaemon is 0, or so many of those must be in reach before a DaemonSet's pod that outranks some is.
	// It comes back to the same node, and may then preempt them all.
	BelowDaemon int
}

// Victim is a pod, and the index of its group.
type Victim struct {
	Pod   *cluster.Pod
	Group int32
	// Firm is true if a ranked pod stays until it is preempted, and has its turn after all that follow it in the list.
	Firm bool
}

// NewPreemptions takes victims with an entry for each node of the view.
func NewPreemptions(
	view *cluster.View, victims *Victims, preemptors []Preemptor, unlimited cluster.NodeSet,
) *Preemptions {
	p := &Preemptions{Victims: victims, Preemptors: preemptors, Unlimited: unlimited}
	p.identity = victims.Identity.And(unlimited.Digest())
	for _, one := range preemptors {
		p.identity = p.identity.Int(one.Times).And(one.Asks.Digest()).And(one.On.Digest()).And(one.AnyOn.Digest())
	}
	p.tails = sync.OnceValue(func() *tails { return newTails(view, victims, preemptors) })
	return p
}

// Spares reports whether a running pod is ranked, and too far from the end of its node's list to be reached.
func (p *Preemptions) Spares(pod *cluster.Pod) bool {
	isPod := func(v Victim) bool { return v.Pod == pod }
	return slices.IndexFunc(p.Victims.OnNode[pod.Node()].Ranked, isPod) >= len(p.reachedOn(pod.Node()))
}

func (p *Preemptions) reachesRanked(pod *cluster.Pod) bool {
	return slices.ContainsFunc(p.reachedOn(pod.Node()), func(v Victim) bool { return v.Pod == pod })
}

func (p *Preemptions) reachesUnlimited(pod *cluster.Pod) bool {
	return slices.ContainsFunc(p.Victims.OnNode[pod.Node()].Unlimited, func(v Victim) bool { return v.Pod == pod })
}

// reachedOn lists the ranked victims that a node may lose.
func (p *Preemptions) reachedOn(n cluster.NodeID) []Victim {
	ranked := p.Victims.OnNode[n].Ranked
	if t := p.tails(); t != nil {
		return ranked[:t.depth(n, len(t.batches)-1)]
	}
	return ranked
}

// timesOn counts the preemptions that can happen on some nodes.
func (p *Preemptions) timesOn(nodes cluster.NodeSet) (times int) {
	for _, one := range p.Preemptors {
		if one.On.Meets(nodes) {
			times += one.Times
		}
	}
	return times
}

// largestFirst returns a new list.
func largestFirst(preemptors []Preemptor) []Preemptor {
	return slices.SortedStableFunc(slices.Values(preemptors), func(a, b Preemptor) int {
		return cmp.Compare(b.Asks.Of(corev1.ResourceCPU), a.Asks.Of(corev1.ResourceCPU))
	})
}

// or returns a preemptor that can do whatever either of two can.
func (p Preemptor) or(other Preemptor, times int) Preemptor {
	return Preemptor{
		Times: times, Asks: slices.Clone(p.Asks).Raise(other.Asks),
		On: p.On.Clone().Join(other.On), AnyOn: p.AnyOn.Clone().Join(other.AnyOn),
	}
}

// EitherOf returns preemptors that can do whatever those of one list can, or those of the other.
func EitherOf(some, others []Preemptor) []Preemptor {
	some, others = largestFirst(some), largestFirst(others)
	var either []Preemptor
	for len(some) > 0 && len(others) > 0 {
		times := min(some[0].Times, others[0].Times)
		either = append(either, some[0].or(others[0], times))
		if some[0].Times -= times; some[0].Times == 0 {
			some = some[1:]
		}
		if others[0].Times -= times; others[0].Times == 0 {
			others = others[1:]
		}
	}
	return slices.Concat(either, some, others)
}
