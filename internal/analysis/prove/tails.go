package prove

import (
	"cmp"
	"slices"

	"github.com/berth/berth/internal/cluster"
)

// The scheduler takes all lower pods off a node, and puts back each that still fits: first those whose budget would
// break, then by priority and age (selectVictimsOnNode). The node held all of them, so a pod fails to fit only if,
// in some resource, those that come after it hold less than the preemptor asks for. So victims come from the tail of
// that order, and each further preemption on the node takes the next such piece. That holds beside nominated and
// terminating pods too, since no pod is bound to a node that lacks room for them.
//
// No victim of one preemption could be put back. So without any one of them, the rest hold less of some resource
// than the node was short of, which is at most what the preemptor and the pods nominated before it ask for.

// tails says how far into each node's ranked victims some of the preemptions can reach.
type tails struct {
	victims *Victims
	// batches lists the ways to choose among the preemptions, from none to all, each after all that it contains.
	batches []batch
	// depths is by node and batch.
	depths []int16
	// held gives, by group, what a victim holds of each resource that a preemptor asks for.
	held []vector
	// excess is nil, or gives by how much a node's pods exceed each of those.
	excess []vector
}

// batch is some of the preemptions.
type batch struct {
	// counts is by preemptor.
	counts []int
	// asked bounds what any one of them asks for, any two together, and so on up to all.
	asked []vector
	// on holds the nodes that all of them may preempt on, and anyOn those on which one takes any victims.
	on, anyOn cluster.NodeSet
}

// Beyond these, small preemptors count as larger ones, and then a node may lose all its victims.
const (
	mostBatches = 48
	// MostPreemptionsFollowed is also the most that it pays to count on a few nodes.
	MostPreemptionsFollowed = 12
)

func newTails(view *cluster.View, victims *Victims, preemptors []Preemptor) *tails {
	var times int
	var resources cluster.Resources
	for _, p := range preemptors {
		times, resources = times+p.Times, resources.Raise(p.Asks)
	}
	if times == 0 || times > MostPreemptionsFollowed {
		return nil
	}
	amounts := func(of cluster.Resources) vector {
		v := make(vector, len(resources))
		for d, resource := range resources {
			v[d] = of.Of(resource.Name)
		}
		return v
	}
	preemptors = fewSorts(preemptors)
	var asks []vector
	for _, p := range preemptors {
		asks = append(asks, amounts(p.Asks))
	}
	t := &tails{victims: victims, batches: batchesOf(view, preemptors, asks), excess: make([]vector, len(view.Nodes))}
	for _, group := range victims.Groups {
		t.held = append(t.held, amounts(group.Freed))
	}
	for d, resource := range resources {
		for n, free := range view.Free(resource.Name) {
			if free < 0 && t.excess[n] == nil {
				t.excess[n] = make(vector, len(resources))
			}
			if free < 0 {
				t.excess[n][d] = -free
			}
		}
	}
	t.depths = make([]int16, len(view.Nodes)*len(t.batches))
	for n := range cluster.NodeID(len(view.Nodes)) {
		if len(victims.OnNode[n].Ranked) > 0 {
			t.measure(n, preemptors, asks)
		}
	}
	return t
}

// fewSorts merges the smallest preemptors, which differ the least in what they can reach.
func fewSorts(preemptors []Preemptor) []Preemptor {
	for preemptors = largestFirst(preemptors); ; {
		batches := 1
		for _, p := range preemptors {
			batches *= p.Times + 1
		}
		if batches <= mostBatches {
			return preemptors
		}
		a, b := preemptors[len(preemptors)-2], preemptors[len(preemptors)-1]
		preemptors = append(preemptors[:len(preemptors)-2], a.or(b, a.Times+b.Times))
	}
}

// batchesOf counts upwards, with a digit for each preemptor. So indexes add up as batches do.
func batchesOf(view *cluster.View, preemptors []Preemptor, asks []vector) []batch {
	var batches []batch
	for counts := make([]int, len(preemptors)); ; {
		b := batch{counts: slices.Clone(counts), on: view.AllNodes().Clone(), anyOn: view.NoNodes()}
		var members []vector
		for i, count := range counts {
			if count > 0 {
				members = append(members, slices.Repeat(asks[i:i+1], count)...)
				b.on.Keep(preemptors[i].On)
				b.anyOn.Join(preemptors[i].AnyOn)
			}
		}
		b.asked = runningTotals(members)
		batches = append(batches, b)
		digit := 0
		for ; digit < len(counts) && counts[digit] == preemptors[digit].Times; digit++ {
			counts[digit] = 0
		}
		if digit == len(counts) {
			return batches
		}
		counts[digit]++
	}
}

// runningTotals bounds any one of some vectors, the sum of any two, and so on.
func runningTotals(vectors []vector) []vector {
	totals := make([]vector, len(vectors))
	for d := 0; len(vectors) > 0 && d < len(vectors[0]); d++ {
		slices.SortFunc(vectors, func(a, b vector) int { return int(b[d] - a[d]) })
		var sum int64
		for i, v := range vectors {
			sum += v[d]
			totals[i] = append(totals[i], sum)
		}
	}
	return totals
}

func (t *tails) depth(n cluster.NodeID, batch int) int {
	return int(t.depths[int(n)*len(t.batches)+batch])
}

// measure works out a node's depths, for the worst order of each batch.
func (t *tails) measure(n cluster.NodeID, preemptors []Preemptor, asks []vector) {
	for i, b := range t.batches {
		deepest, stride := 0, 1
		for j, p := range preemptors {
			switch {
			case b.counts[j] == 0:
			case !p.On.Has(n):
				deepest = max(deepest, t.depth(n, i-stride))
			case p.AnyOn.Has(n):
				deepest = len(t.victims.OnNode[n].Ranked)
			default:
				deepest = max(deepest, t.deeper(n, t.depth(n, i-stride), asks[j]))
			}
			stride *= p.Times + 1
		}
		t.depths[int(n)*len(t.batches)+i] = int16(deepest)
	}
}

// deeper returns how far one more preemption reaches.
func (t *tails) deeper(n cluster.NodeID, from int, asks vector) int {
	ranked, deepest := t.victims.OnNode[n].Ranked, from
	for d, short := range asks {
		if short > 0 && t.excess[n] != nil {
			short += t.excess[n][d]
		}
		depth := from
		for ; depth < len(ranked) && short > 0; depth++ {
			if ranked[depth].Firm {
				short -= t.held[ranked[depth].Group][d]
			}
		}
		deepest = max(deepest, depth)
	}
	return deepest
}

// most bounds the value of the victims of a batch on a node. Values is by group. A bound
// below enough is as good as any other, so it is not worked out closely.
func (t *tails) most(n cluster.NodeID, batch int, values []float64, enough float64) float64 {
	node := &t.victims.OnNode[n]
	b, tail := &t.batches[batch], node.Ranked[:t.depth(n, batch)]
	var room [32]float64
	each, all := room[:0], 0.0
	for _, v := range tail {
		each, all = append(each, values[v.Group]), all+values[v.Group]
	}
	reachesDaemon := node.BelowDaemon > 0 && len(tail) >= node.BelowDaemon
	if all <= enough || len(tail) <= len(b.asked) || b.anyOn.Has(n) || reachesDaemon {
		return all
	}
	slices.Sort(each)
	var most float64
	for i := 0; i < len(b.asked) && most < all; i++ {
		// The preemptions that can take the fewest pods together gain the most from a single one.
		taken := each[len(each)-1-i]
		for d, short := range b.asked[i] {
			if short > 0 && t.excess[n] != nil {
				short += t.excess[n][d]
			}
			taken = max(taken, t.severalShortOf(short, d, tail, values))
		}
		most += taken
	}
	return min(most, all)
}

// severalShortOf bounds the value of two or more victims, of which all but
// the least valuable together hold less than an amount of one resource.
func (t *tails) severalShortOf(amount int64, d int, tail []Victim, values []float64) (sum float64) {
	type item struct{ held, value float64 }
	var room [16]item
	items, dearest := room[:0], 0.0
	for _, v := range tail {
		if held, value := t.held[v.Group][d], values[v.Group]; held < amount && value > 0 {
			items, dearest = append(items, item{float64(held), value}), max(dearest, value)
		}
	}
	slices.SortFunc(items, func(a, b item) int { return cmp.Compare(a.held/a.value, b.held/b.value) })
	left := float64(amount)
	for _, one := range items {
		if one.held > left {
			return sum + one.value*left/one.held + dearest
		}
		sum, left = sum+one.value, left-one.held
	}
	return sum + dearest
}

// bestSplit returns the most that a batch comes to in two parts, given that for all smaller batches.
func (t *tails) bestSplit(whole int, best []float64) (most float64) {
	for part := 1; part <= whole/2; part++ {
		if t.batches[whole].contains(&t.batches[part]) {
			most = max(most, best[part]+best[whole-part])
		}
	}
	return most
}

func (b *batch) contains(other *batch) bool {
	for i, count := range other.counts {
		if count > b.counts[i] {
			return false
		}
	}
	return true
}
