package prove

import (
	"slices"
	"sync"
)

// cover is a bin-covering problem: can these pods take so much of the nodes that too few keep room for one more?
// A node is closed once any one dimension has less free than that pod wants. Whether the
// pods would fit is not asked, so larger pods and fuller nodes can only make a bound fail.
type cover struct {
	dimensions int
	// slacks holds, node after node, what it takes to close each dimension. It is 0 or less where that is done.
	slacks   []int64
	supplies []supply
	// total is all that the supplies and the victims can bring, by dimension.
	total []int64

	// losses is nil where no pod is preempted.
	losses *losses
	// costs are the nodes' at the prices that were tried last.
	costs []float64
	// spare keeps the memory of the losses of an earlier problem.
	spare losses
}

// covers holds those that are solved. On thousands of nodes, their lists would be much of all garbage.
var covers = sync.Pool{New: func() any { return new(cover) }}

func newCover(dimensions int) *cover {
	c := covers.Get().(*cover)
	c.dimensions, c.total, c.slacks, c.losses = dimensions, zeroed(c.total, dimensions), c.slacks[:0], nil
	return c
}

// zeroed returns a list of some length, in the memory of an earlier one if it can.
func zeroed[T any](earlier []T, length int) []T {
	list := slices.Grow(earlier[:0], length)[:length]
	clear(list)
	return list
}

// supply is pods of one size.
type supply struct {
	pods int64
	// each bounds one of them, and total all together.
	each, total []int64
}

func (c *cover) nodes() int { return len(c.slacks) / c.dimensions }

func (c *cover) slack(node int) []int64 { return c.slacks[node*c.dimensions:][:c.dimensions] }

// leaves reports whether at least enough nodes keep their room. It tries a count, then prices, then an exact search.
func (c *cover) leaves(enough int) bool {
	switch {
	case c.nodes() < enough:
		return false
	case c.losses == nil && c.leftByCount() >= enough:
		return true
	}
	if !c.coveredByVolume(enough) && c.leavesByPrices(enough) {
		return true
	}
	return c.losses == nil && c.leavesBySearch(enough)
}

// leftByCount closes each node with the fewest pods that could do it, were all as large as the largest.
func (c *cover) leftByCount() int {
	largest, pods := make([]int64, c.dimensions), int64(0)
	for _, s := range c.supplies {
		pods += s.pods
		for d, amount := range s.each {
			largest[d] = max(largest[d], amount)
		}
	}
	costs := make([]int64, c.nodes())
	for n := range costs {
		costs[n] = pods + 1
		for d, slack := range c.slack(n) {
			if slack <= c.total[d] {
				costs[n] = min(costs[n], (slack+largest[d]-1)/largest[d])
			}
		}
	}
	slices.Sort(costs)
	for i, cost := range costs {
		if pods -= cost; pods < 0 {
			return len(costs) - i
		}
	}
	return 0
}

// coveredByVolume reports whether the supplies, if they could be poured, would do it in one dimension.
// No prices help then.
func (c *cover) coveredByVolume(enough int) bool {
	c.costs = zeroed(c.costs, c.nodes())
	slacks := c.costs
	for d := range c.dimensions {
		var wanted, supplied float64
		for n := range slacks {
			slacks[n] = float64(max(c.slack(n)[d], 0))
			wanted += slacks[n]
		}
		for _, s := range c.supplies {
			supplied += float64(s.total[d])
		}
		if wanted-sumOfLargest(slacks, enough-1) <= supplied {
			return true
		}
	}
	return false
}

// sumOfLargest may overwrite the values.
func sumOfLargest(values []float64, count int) (sum float64) {
	switch {
	case count <= 0 || len(values) == 0:
		return 0
	case count == 1:
		return slices.Max(values)
	case count < len(values)/4:
		// Only values above the least of the best so far need a place.
		best := values[len(values)-count:]
		slices.Sort(best)
		for _, value := range values[:len(values)-count] {
			if value > best[0] {
				at, _ := slices.BinarySearch(best, value)
				copy(best, best[1:at])
				best[at-1] = value
			}
		}
	case count < len(values):
		slices.Sort(values)
	}
	for _, value := range values[max(len(values)-count, 0):] {
		sum += value
	}
	return sum
}
