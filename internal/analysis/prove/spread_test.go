package prove

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/berth/berth/internal/cluster"
)

// eachEnding puts up to so many more pods into the domains in every way, and gives those that are then open.
func eachEnding(domains []cluster.Domain, pods map[cluster.Domain]int, more, skew int, end func([]cluster.Domain)) {
	emptiest := slices.Min(slices.Collect(maps.Values(pods)))
	end(slices.DeleteFunc(slices.Clone(domains), func(d cluster.Domain) bool { return pods[d]+1-emptiest > skew }))
	for i := 0; i < len(domains) && more > 0; i++ {
		pods[domains[i]]++
		eachEnding(domains, pods, more-1, skew, end)
		pods[domains[i]]--
	}
}

func TestLeastOpenAgreesWithEveryPlacement(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		domains, staying := []cluster.Domain{0, 1, 2, 3}[:1+random.IntN(4)], map[cluster.Domain]int{}
		for _, d := range domains {
			staying[d] = random.IntN(3)
		}
		moving, skew := random.IntN(5), 1+random.IntN(2)
		sets := leastOpen(domains, staying, moving, skew)
		reached := make([]bool, len(sets))
		eachEnding(domains, staying, moving, skew, func(open []cluster.Domain) {
			within := func(set []cluster.Domain) bool {
				return !slices.ContainsFunc(set, func(d cluster.Domain) bool { return !slices.Contains(open, d) })
			}
			if !slices.ContainsFunc(sets, within) {
				t.Fatalf("seed %d: only %v may be open, and none of %v is", seed, open, sets)
			}
			for i, set := range sets {
				reached[i] = reached[i] || slices.Equal(set, open)
			}
		})
		if i := slices.Index(reached, false); i >= 0 {
			t.Errorf("seed %d: no placement leaves just %v open", seed, sets[i])
		}
	}
}
