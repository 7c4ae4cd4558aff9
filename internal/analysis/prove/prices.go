package prove

import (
	"math"
	"slices"

	"github.com/berth/berth/internal/cluster"
)

// A node is closed in one dimension, and a pod helps in only that one. So at any prices of the dimensions,
//
//	cost(node) = min over d of slack[d] * price[d]
//	worth(pod) = max over d of each[d] * price[d]
//
// and the pods cannot close nodes that cost more than they are worth. This is the dual of the linear program.

// Each price is moved by these factors in turn, for as long as that helps.
var priceSteps = []float64{3, 1.5, 1.15, 1.04}

const mostPriceMoves = 6

// The margin that a bound must have, against rounding.
const leastMargin = 1e-9

// leavesByPrices looks for prices at which the pods cannot afford it. Any prices give a true bound.
func (c *cover) leavesByPrices(enough int) bool {
	if c.losses != nil {
		c.losses.sum(c)
	}
	prices := c.firstPrices()
	marginWith := func(gain gainBound) func() float64 {
		return func() float64 { return c.margin(prices, enough, gain) }
	}
	if c.losses == nil || c.losses.times == 0 {
		return c.improve(prices, marginWith(nil), leastMargin) > leastMargin
	}
	if c.raise(prices); marginWith(c.roughGain)() > leastMargin {
		return true
	}
	// What the ranked victims bring takes long to work out, so the first prices are sought without it.
	if c.improve(prices, marginWith(nil), 2*wideMargin) <= leastMargin {
		return false
	}
	c.raise(prices)
	share := 1.0
	measured := func(prices []float64, open int) float64 {
		rough, gain := c.closeGain(prices, open)
		share = gain / (rough + math.SmallestNonzeroFloat64)
		return gain
	}
	// Other prices make holes dearer, which does not help against victims from elsewhere.
	imported := len(c.losses.donors) > 2*c.nodes()
	if margin := marginWith(measured)(); margin > leastMargin || margin < -wideMargin*0.6 && imported {
		return margin > leastMargin
	}
	estimated := func(prices []float64, open int) float64 { return float64(share * c.roughGain(prices, open)) }
	c.improve(prices, marginWith(estimated), wideMargin)
	c.raise(prices)
	return marginWith(measured)() > leastMargin
}

// A margin is wide if finer prices seldom make up for it.
const wideMargin = 0.25

// gainBound bounds what the ranked victims bring at some prices, where so many nodes stay open.
type gainBound func(prices []float64, open int) float64

// Pods is some pods of one size, by dimension.
type Pods struct {
	Count int64
	Size  []int64
}

// Prices returns those at which some pods are worth the least against the cost of closing some nodes. To close all,
// each pod must then go where it loses nothing of its worth. Slacks is as in a cover, and above 0.
func Prices(dimensions int, slacks []int64, pods []Pods) []float64 {
	c := &cover{dimensions: dimensions, slacks: slacks, total: slices.Repeat([]int64{cluster.Unlimited}, dimensions)}
	for _, some := range pods {
		s := supply{pods: some.Count, each: some.Size}
		for _, amount := range some.Size {
			s.total = append(s.total, times(amount, some.Count))
		}
		c.supplies = append(c.supplies, s)
	}
	prices := c.firstPrices()
	c.improve(prices, func() float64 { return c.margin(prices, 1, nil) }, math.Inf(1))
	return prices
}

// firstPrices make the room in each dimension worth the same.
func (c *cover) firstPrices() []float64 {
	prices := make([]float64, c.dimensions)
	for i, slack := range c.slacks {
		prices[i%c.dimensions] += float64(max(min(slack, c.total[i%c.dimensions]), 1))
	}
	for d, sum := range prices {
		prices[d] = 1 / sum
	}
	return prices
}

// raise lifts each price as far as it adds to no pod's worth. That makes nodes no cheaper, and holes dearer.
func (c *cover) raise(prices []float64) {
	for d := range prices {
		highest := math.Inf(1)
		limit := func(each []int64) {
			if each != nil && each[d] > 0 {
				highest = min(highest, worth(each, prices)/float64(each[d]))
			}
		}
		for _, s := range c.supplies {
			limit(s.each)
		}
		for _, v := range c.losses.sizes {
			limit(v.each)
		}
		if !math.IsInf(highest, 1) {
			prices[d] = highest
		}
	}
}

// improve moves the prices until their margin is above the goal or grows no more, and returns it.
func (c *cover) improve(prices []float64, margin func() float64, goal float64) float64 {
	best := margin()
	improves := func(d int, factor float64) bool {
		before := prices[d]
		prices[d] *= factor
		if now := margin(); now > best {
			best = now
			return true
		}
		prices[d] = before
		return false
	}
	for i, step := range priceSteps {
		// Finer steps seldom make up for a wide miss.
		if i > 0 && (goal == leastMargin || c.nodes() > 4*manyNodes) && best < (1-step)/4 {
			break
		}
		for d := range prices {
			for _, factor := range []float64{step, 1 / step} {
				for moves := 0; moves < mostPriceMoves && best <= goal && improves(d, factor); {
					moves++
				}
			}
		}
	}
	return best
}

// priced keeps the product from being fused with a sum, which would round differently on other processors.
func priced(amount int64, price float64) float64 { return float64(float64(amount) * price) }

func worth(amounts []int64, prices []float64) (most float64) {
	for d, amount := range amounts {
		most = max(most, priced(amount, prices[d]))
	}
	return most
}

// margin is by how much closing all but enough-1 nodes costs more than the pods are worth, as a share of both.
// With no gain, the ranked victims are left out.
func (c *cover) margin(prices []float64, enough int, gain gainBound) float64 {
	var funds, cost float64
	for _, s := range c.supplies {
		var summed float64
		for d, amount := range s.total {
			summed += priced(amount, prices[d])
		}
		funds += min(priced(s.pods, worth(s.each, prices)), summed)
	}
	slacks, touched := c.slacks, c.losses.closedAnyhow()
	if c.losses != nil {
		slacks, funds = c.losses.slacks, funds+c.losses.unlimitedWorth(prices)
	}
	c.costs = c.costs[:0]
	for n := range c.nodes() {
		closing, closable := c.closingCost(n, slacks, prices)
		switch {
		case closable:
		case touched > 0:
			touched--
		default:
			enough--
		}
		cost, c.costs = cost+closing, append(c.costs, closing)
	}
	if enough <= 0 {
		return 1
	}
	if gain != nil {
		funds += gain(prices, enough-1)
	}
	return (cost - sumOfLargest(c.costs, enough-1) - funds) / (cost + funds + math.SmallestNonzeroFloat64)
}

func (c *cover) roughGain(prices []float64, open int) float64 {
	gain, extra := c.losses.rankedGain(c, prices, c.costs, open)
	return gain + extra
}

// closeGain returns the rough gain too. They are equal where the preemptions cannot be followed.
func (c *cover) closeGain(prices []float64, open int) (rough, gain float64) {
	gain, extra := c.losses.rankedGain(c, prices, c.costs, open)
	if rough = gain + extra; c.losses.inTransit || c.losses.tails() == nil {
		return rough, rough
	}
	if gain = min(gain, c.losses.closeGain(c, prices, c.costs)) + extra; extra > 0 {
		gain = min(gain, c.losses.closeGain(nil, prices, nil))
	}
	return rough, gain
}

// closingCost is what it takes to close a node, given the slacks of all once they have lost some pods.
// It is 0 for one that cannot be closed.
func (c *cover) closingCost(n int, slacks []int64, prices []float64) (cost float64, closable bool) {
	for d, slack := range c.slack(n) {
		if slack > c.total[d] {
			continue
		}
		if here := priced(max(slacks[n*c.dimensions+d], 0), prices[d]); !closable || here < cost {
			cost, closable = here, true
		}
	}
	return cost, closable
}
