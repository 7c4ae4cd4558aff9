package prove

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
)

// A victim leaves a hole that must be filled again, so moving it gains only what it is worth beyond its amount
// in the dimension that closes its node. From a node that stays open it gains all that it is worth. While it
// terminates it leaves no hole, and the node may hold any number of replacements that were preempted in turn.

// losses is the pods that the nodes of a cover, and others, may lose.
type losses struct {
	*Preemptions
	// donors begins with the cover's nodes, in their order.
	donors []cluster.NodeID
	// sizes is by group. One that cannot come to the cover's nodes has no amounts.
	sizes []victimSize
	// times is the most nodes that lose ranked victims.
	times     int
	inTransit bool

	// unlimited counts those victims by group, and slacks are the cover's once they have left.
	unlimited, slacks []int64
	// ranked lists the others by donor, and slacksAtLast are the cover's once they have left too.
	ranked       [][]Victim
	slacksAtLast []int64
	// groups has the groups of all those in one list, which is quicker to read at each price.
	groups []int32

	// These are at the prices that were tried last.
	worths, gains, extras []float64
}

type victimSize struct {
	// each is what its replacement takes, and freed what it gives back, which is no more.
	each, freed []int64
}

// closedAnyhow is how many nodes may be closed whatever room they have. The losses may be nil.
func (l *losses) closedAnyhow() int {
	if l == nil || !l.inTransit {
		return 0
	}
	return l.times
}

// sum works out what the victims come to at any prices.
func (l *losses) sum(c *cover) {
	l.unlimited, l.slacks = zeroed(l.unlimited, len(l.sizes)), append(l.slacks[:0], c.slacks...)
	for i, n := range l.donors {
		victims := l.Victims.OnNode[n].Unlimited
		for _, v := range victims {
			l.unlimited[v.Group]++
		}
		l.free(c, l.slacks, i, victims)
	}
	if l.worths, l.ranked = zeroed(l.worths, len(l.sizes)), l.ranked[:0]; l.times == 0 {
		return
	}
	l.ranked, l.slacksAtLast = zeroed(l.ranked, len(l.donors)), append(l.slacksAtLast[:0], l.slacks...)
	l.gains, l.extras, l.groups = zeroed(l.gains, len(l.donors)), zeroed(l.extras, len(l.donors)), l.groups[:0]
	for i, n := range l.donors {
		l.ranked[i] = l.reachedOn(n)
		l.free(c, l.slacksAtLast, i, l.ranked[i])
		for _, v := range l.ranked[i] {
			l.groups = append(l.groups, v.Group)
		}
	}
}

// free adds the holes that some victims leave to a donor's slacks, if it is one of the cover's nodes.
func (l *losses) free(c *cover, slacks []int64, donor int, victims []Victim) {
	if l.inTransit || donor >= c.nodes() {
		return
	}
	slack := slacks[donor*c.dimensions:][:c.dimensions]
	for _, v := range victims {
		for d, amount := range l.sizes[v.Group].freed {
			slack[d] += amount
		}
	}
}

// unlimitedWorth turns to some prices, and returns the worth of the victims that any number of preemptions may reach.
func (l *losses) unlimitedWorth(prices []float64) (sum float64) {
	for i, v := range l.sizes {
		l.worths[i] = worth(v.each, prices)
		sum += priced(l.unlimited[i], l.worths[i])
	}
	return sum
}

// rankedGain bounds what the other victims bring, if each preemption takes all that any can reach on its node.
// Extra is what they bring beyond that from the nodes which stay open. Costs are those of the cover's nodes.
func (l *losses) rankedGain(c *cover, prices, costs []float64, open int) (gain, extra float64) {
	groups, worths := l.groups, l.worths
	for i, ranked := range l.ranked {
		var freed float64
		for _, group := range groups[:len(ranked)] {
			freed += worths[group]
		}
		groups = groups[len(ranked):]
		switch l.gains[i], l.extras[i] = freed, 0; {
		case i >= c.nodes():
		case l.inTransit:
			l.gains[i] += costs[i]
		case freed > 0:
			cost, _ := c.closingCost(i, l.slacksAtLast, prices)
			l.gains[i] = max(freed-(cost-costs[i]), 0)
			l.extras[i] = freed - l.gains[i]
		}
	}
	return sumOfLargest(l.gains, l.times), sumOfLargest(l.extras, min(open, l.times))
}

// closeGain is the gain of rankedGain where each preemption takes only what it can. Without a cover no hole is filled.
func (l *losses) closeGain(c *cover, prices, costs []float64) float64 {
	t := l.tails()
	// beyond gives, by dimension and group, what a victim is worth beyond its hole.
	beyond := make([][]float64, len(prices))
	for d, price := range prices {
		beyond[d] = slices.Clone(l.worths)
		for i, v := range l.sizes {
			if v.freed != nil {
				beyond[d][i] = max(beyond[d][i]-priced(v.freed[d], price), 0)
			}
		}
	}
	// best is by batch, with its preemptions on any nodes.
	best := make([]float64, len(t.batches))
	for batch := 1; batch < len(best); batch++ {
		best[batch] = t.bestSplit(batch, best)
		for i, n := range l.donors {
			if len(l.ranked[i]) == 0 || !t.batches[batch].on.Has(n) {
				continue
			}
			gain := t.most(n, batch, l.worths, best[batch])
			if gain > best[batch] && c != nil && i < c.nodes() {
				refilled, closable := 0.0, false
				for d, price := range prices {
					if c.slack(i)[d] <= c.total[d] {
						dearer := priced(l.slacks[i*c.dimensions+d], price) - costs[i]
						refilled, closable = max(refilled, t.most(n, batch, beyond[d], best[batch]+dearer)-dearer), true
					}
				}
				if closable {
					gain = min(gain, refilled)
				}
			}
			best[batch] = max(best[batch], gain)
		}
	}
	return best[len(best)-1]
}
