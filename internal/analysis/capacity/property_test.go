package capacity_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/report"
)

// seeds gives a few, or as many as BERTH_SEEDS says.
func seeds(few int) int {
	if many, err := strconv.Atoi(os.Getenv("BERTH_SEEDS")); err == nil {
		return many
	}
	return few
}

func randomTiny(seed int) tiny {
	r := rand.New(rand.NewPCG(uint64(seed), 16))
	c := tiny{zones: 1 + r.IntN(3), cpu: 4 + r.IntN(4), memory: 4 + r.IntN(4)}
	c.nodes = c.zones + r.IntN(2)
	for pods := 2 + r.IntN(4); pods > 0; {
		a := app{replicas: 1 + r.IntN(min(pods, 3)), cpu: 1 + r.IntN(4), memory: 1 + r.IntN(4)}
		a.rule = []rule{noRule, noRule, oneToANode, spreadOverZones}[r.IntN(4)]
		c.apps, pods = append(c.apps, a), pods-a.replicas
	}
	return c
}

func (c tiny) documents() (nodes, apps []string) {
	for n := range c.nodes {
		nodes = append(
			nodes,
			node(fmt.Sprint("n", n), fmt.Sprint("z", n%c.zones), fmt.Sprintf("cpu: %d, memory: %dGi", c.cpu, c.memory), ""),
		)
	}
	for i, a := range c.apps {
		name := fmt.Sprint("app", i)
		fields := map[rule]string{oneToANode: apart(name, host), spreadOverZones: spread(name, zone)}[a.rule]
		apps = append(apps, deployment(name, a.replicas, fmt.Sprintf("cpu: %d, memory: %dGi", a.cpu, a.memory), fields))
	}
	return nodes, apps
}

// The yardstick takes too long on more nodes than this.
const mostNodesTried = 6

// A limit of 1 state leaves only the packings and the bounds, whose figures must be true as well.
var stateLimits = []int{0, 1}

func TestNeedsAgainstBruteForce(t *testing.T) {
	request := engine.Request{Scenarios: selections(report.Deploy, report.NodeLoss, report.ZoneLoss)}
	inexact, figures := 0, 0
	for seed := range seeds(20) {
		c := randomTiny(seed)
		nodes, apps := c.documents()
		truths := map[report.Scenario][][2]bool{}
		for _, request.MaxStates = range stateLimits {
			pools, _ := study(t, nodes, apps, request).Needs()
			for _, need := range pools[0].Needs {
				for size := len(truths[need.Scenario]); size <= mostNodesTried; size++ {
					sized := c
					sized.nodes = size
					some, every := sized.survives(string(need.Scenario))
					truths[need.Scenario] = append(truths[need.Scenario], [2]bool{some, every})
				}
				for i, figure := range []*int{need.Possible, need.Certain} {
					holds := truths[need.Scenario]
					fewest := slices.IndexFunc(holds, func(h [2]bool) bool { return h[i] })
					tried := figure != nil && *figure <= mostNodesTried
					if tried && !holds[*figure][i] || need.Exact && fewest >= 0 && (figure == nil || *figure != fewest) {
						t.Errorf(
							"seed %d, states %d, %+v: %s; by size, [some every] is %v",
							seed,
							request.MaxStates,
							c,
							describe(need),
							holds,
						)
					}
				}
				if request.MaxStates == 0 {
					figures++
					inexact += map[bool]int{false: 1}[need.Exact]
				}
			}
		}
	}
	if t.Logf("%d of %d needs are not exact", inexact, figures); inexact > 0 {
		t.Error("small inputs are to get exact figures")
	}
}

func TestHeadroomAgainstBruteForce(t *testing.T) {
	for seed := range seeds(40) {
		c := randomTiny(seed)
		nodes, apps := c.documents()
		for _, states := range stateLimits {
			all, _ := study(t, nodes, apps, engine.Request{MaxStates: states}).Headroom()
			if len(all) != len(apps) {
				t.Fatalf("seed %d: %+v", seed, all)
			}
			for _, h := range all {
				a, _ := strconv.Atoi(h.Workload[len(h.Workload)-1:])
				most, least := c.headroom(a)
				// Without a search, the packings may not find the deploys that leave the fewest apps short.
				some, _ := c.survives("deploy")
				untrue := h.Certain > least || h.Certain > h.Possible || some && h.Possible > most
				if untrue || h.Exact && (h.Possible != most || h.Certain != least) || states == 0 && !h.Exact {
					t.Errorf("seed %d, states %d, %+v: %+v, want %d and %d", seed, states, c, h, most, least)
				}
			}
		}
	}
}
