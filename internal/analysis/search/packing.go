package search

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/berth/berth/internal/analysis/prove"
)

// packing looks for a way to deal pods over nodes after which none has room for one more. It knows sizes and
// nothing of Kubernetes, so what it finds is only a guess until a history has played it.
type packing struct {
	// want is what that pod needs. Every amount goes by its dimensions.
	want   []int64
	prices []float64
	bins   []bin
	sorts  []podSort
	random *rand.Rand
	// work counts the sorts that have been compared.
	work int
	// usual is the worth of an average pod.
	usual float64
	// thrifty saves the large sorts for preemptions.
	thrifty bool
}

// bin is a node.
type bin struct {
	// room is what it has left beside the planned pods, which are given by their sorts.
	room    []int64
	planned []int
	// lower is what pods of lower priority hold. It counts as room for that one more pod, but not for the planned ones.
	lower []int64
}

// podSort is pods that are alike.
type podSort struct {
	size []int64
	// left counts those that are not planned, and perBin is the most that one node takes.
	left, perBin int
	// bins is nil, or says which take them.
	bins  []bool
	worth float64
	// large is true if it fits no bin that is closed in the dimension in which most are.
	large bool
}

// price sets the prices, each a little off the best by up to some share.
func (p *packing) price(jitter float64) {
	var slacks []int64
	for i := range p.bins {
		for d := 0; d < len(p.want) && p.open(i); d++ {
			slacks = append(slacks, p.slack(i, d))
		}
	}
	var pods []prove.Pods
	for _, s := range p.sorts {
		pods = append(pods, prove.Pods{Count: int64(s.left), Size: s.size})
	}
	if p.prices = make([]float64, len(p.want)); len(slacks) > 0 {
		p.prices = prove.Prices(len(p.want), slacks, pods)
	}
	for d := range p.prices {
		p.prices[d] *= 1 + float64(jitter*(2*p.random.Float64()-1))
	}
	closedIn := make([]int, len(p.want))
	for b := range p.bins {
		closedIn[p.cheapest(b, 0)]++
	}
	count, mostly := 0, slices.Index(closedIn, slices.Max(closedIn))
	for i := range p.sorts {
		s := &p.sorts[i]
		s.large = s.size[mostly] >= p.want[mostly]
		for d, amount := range s.size {
			s.worth = max(s.worth, p.priced(amount, d))
		}
		p.usual, count = p.usual+float64(s.worth*float64(s.left)), count+s.left
	}
	p.usual /= float64(max(count, 1))
	p.work += 16 * (len(p.bins) + len(p.sorts))
}

func (p *packing) priced(amount int64, d int) float64 { return float64(float64(amount) * p.prices[d]) }

// slack is what it takes to close a bin in one dimension.
func (p *packing) slack(b, d int) int64 {
	return p.bins[b].room[d] + p.bins[b].lower[d] - p.want[d] + 1
}

func (p *packing) open(b int) bool {
	for d := range p.want {
		if p.slack(b, d) <= 0 {
			return false
		}
	}
	return true
}

func (p *packing) openBins() (open []int) {
	for b := range p.bins {
		if p.open(b) {
			open = append(open, b)
		}
	}
	return open
}

// cost is what it takes to close a bin.
func (p *packing) cost(b int) float64 {
	cost := math.Inf(1)
	for d := range p.want {
		cost = min(cost, p.priced(max(p.slack(b, d), 0), d))
	}
	return cost
}

// cheapest returns the dimension in which a bin costs about the least to close.
func (p *packing) cheapest(b int, noise float64) (closing int) {
	least := math.Inf(1)
	for d := range p.want {
		if cost := p.about(p.priced(p.slack(b, d), d), noise); cost < least {
			closing, least = d, cost
		}
	}
	return closing
}

func (p *packing) about(value, noise float64) float64 {
	if noise == 0 {
		return value
	}
	return value * (1 + float64(noise*p.random.Float64()))
}

// obstructed reports whether an open bin takes a preemption to close.
func (p *packing) obstructed(b int) bool {
	d := p.cheapest(b, 0)
	return p.open(b) && p.bins[b].lower[d] >= p.want[d]
}

// kept is the share of its worth by which a pod brings a bin nearer to being closed.
func (p *packing) kept(b, sort int) float64 {
	after := math.Inf(1)
	for d, amount := range p.sorts[sort].size {
		after = min(after, p.priced(max(p.slack(b, d)-amount, 0), d))
	}
	return (p.cost(b) - after) / p.sorts[sort].worth
}

// penalty is lower for a better plan of a bin. Small pods fill the last gaps, so it also counts how many it takes.
func (p *packing) penalty(b int) (penalty float64) {
	for _, i := range p.bins[b].planned {
		penalty += p.sorts[i].worth + p.usual/32
	}
	if p.open(b) {
		penalty += float64(2*p.cost(b)) + p.usual/4
	}
	return penalty
}

func (p *packing) add(b, sort int) {
	p.bins[b].planned = append(p.bins[b].planned, sort)
	p.sorts[sort].left--
	for d, amount := range p.sorts[sort].size {
		p.bins[b].room[d] -= amount
	}
}

func (p *packing) empty(b int) {
	for _, sort := range p.bins[b].planned {
		p.sorts[sort].left++
		for d, amount := range p.sorts[sort].size {
			p.bins[b].room[d] += amount
		}
	}
	p.bins[b].planned = p.bins[b].planned[:0]
}

// takes reports whether one more pod of a sort can be planned for a bin.
func (p *packing) takes(b, sort int) bool {
	s, taken := &p.sorts[sort], 0
	if s.left <= 0 || s.bins != nil && !s.bins[b] {
		return false
	}
	for d, amount := range s.size {
		if amount > p.bins[b].room[d] {
			return false
		}
	}
	for i := 0; i < len(p.bins[b].planned) && s.perBin <= len(p.bins[b].planned); i++ {
		if p.bins[b].planned[i] == sort {
			taken++
		}
	}
	return taken < s.perBin
}

// A sort that is being saved is taken only where the others would lose this much more of their worth.
const meritOfSaved = 0.7

// To plan a pod and take it back takes as long as this many comparisons.
const comparisonsPerPick = 24

// next returns the sort that loses the least of its worth in a bin's closing dimension, and of such the largest.
// It is -1 if the bin takes none.
func (p *packing) next(b, closing int, noise float64) int {
	best, most, slack := -1, 0.0, p.slack(b, closing)
	for i := range p.sorts {
		if s := &p.sorts[i]; s.size[closing] > 0 && p.takes(b, i) {
			used := min(s.size[closing], slack)
			share := float64(used) / float64(slack)
			merit := p.about(p.priced(used, closing)/s.worth*(1+share/8), noise)
			if p.thrifty && s.large {
				merit *= meritOfSaved
			}
			if merit > most {
				best, most = i, merit
			}
		}
	}
	p.work += comparisonsPerPick + len(p.sorts)
	return best
}

// fill closes a bin in about its cheapest dimension, if it can.
func (p *packing) fill(b int, noise float64) {
	for closing := p.cheapest(b, noise); p.open(b); {
		sort := p.next(b, closing, noise)
		if sort < 0 {
			return
		}
		p.add(b, sort)
	}
}

// improve fills some bins, and then empties and fills a few at a time, keeping what is no worse.
// It stops after so many tries in a row have been in vain, and reports whether all are closed.
func (p *packing) improve(bins []int, patience int) bool {
	var open []int
	for _, b := range bins {
		if p.fill(b, 0.02); p.open(b) {
			open = append(open, b)
		}
	}
	var before [3][]int
	for idle := 0; len(open) > 0 && idle < patience; idle++ {
		chosen := []int{open[p.random.IntN(len(open))]}
		for range 1 + p.random.IntN(2) {
			if b := bins[p.random.IntN(len(bins))]; !slices.Contains(chosen, b) {
				chosen = append(chosen, b)
			}
		}
		var gain float64
		for i, b := range chosen {
			gain, before[i] = gain+p.penalty(b), append(before[i][:0], p.bins[b].planned...)
			p.empty(b)
		}
		noise, first := float64(0.5*p.random.Float64()), p.random.IntN(len(chosen))
		for i := range chosen {
			b := chosen[(first+i)%len(chosen)]
			p.fill(b, noise)
			gain -= p.penalty(b)
		}
		if gain > p.usual/1024 {
			idle = 0
		} else if gain < -p.usual/1024 {
			p.restore(chosen, before[:])
		}
		open = slices.DeleteFunc(open, func(b int) bool { return slices.Contains(chosen, b) })
		open = append(open, slices.DeleteFunc(chosen, func(b int) bool { return !p.open(b) })...)
	}
	return len(open) == 0
}

func (p *packing) restore(bins []int, planned [][]int) {
	for i, b := range bins {
		p.empty(b)
		for _, sort := range planned[i] {
			p.add(b, sort)
		}
	}
}
