package prove

import (
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
)

type size [2]int64

func (s size) plus(other size) size { return size{s[0] + other[0], s[1] + other[1]} }

func (s size) resources() cluster.Resources {
	return cluster.Resources{{Name: "cpu", Value: s[0]}, {Name: "memory", Value: s[1]}}
}

type toyPod struct {
	size
	// rank is its index among the victims, and -1 for a pod that has come since.
	rank              int
	firm, terminating bool
}

// toyNode is full, and has its pods in the order in which the scheduler spares them.
type toyNode struct {
	pods                []*toyPod
	capacity, nominated size
}

func (n *toyNode) holds(pods []*toyPod) bool {
	sum := n.nominated
	for _, p := range pods {
		sum = sum.plus(p.size)
	}
	return sum[0] <= n.capacity[0] && sum[1] <= n.capacity[1]
}

// preempt is selectVictimsOnNode, where any pod that is not firm may break a budget. It returns the new victims.
func (n *toyNode) preempt(asks size, random *rand.Rand) (victims []*toyPod) {
	var first, second, kept []*toyPod
	for _, p := range n.pods {
		if !p.firm && random.IntN(2) == 0 {
			first = append(first, p)
		} else {
			second = append(second, p)
		}
	}
	n.nominated = n.nominated.plus(asks)
	for _, p := range append(first, second...) {
		if n.holds(append(kept, p)) {
			kept = append(kept, p)
		} else if !p.terminating {
			p.terminating, victims = true, append(victims, p)
		}
	}
	return victims
}

// stir lets victims go, the nominees go elsewhere, and new pods come.
func (n *toyNode) stir(random *rand.Rand) {
	n.pods = slices.DeleteFunc(n.pods, func(p *toyPod) bool { return p.terminating && random.IntN(2) == 0 })
	if random.IntN(2) == 0 {
		n.nominated = size{}
	}
	for range 8 {
		if p := (&toyPod{size: size{random.Int64N(3), random.Int64N(3)}, rank: -1}); n.holds(append(n.pods, p)) {
			n.pods = append(n.pods, p)
		}
	}
}

func TestPreemptionsTakeNoMoreThanTheTailsAllow(t *testing.T) {
	t.Parallel()
	var nodes []*manifest.Object
	for _, name := range []string{"a", "b"} {
		nodes = append(nodes, &manifest.Object{Ref: manifest.Ref{Kind: "Node", Name: name}, Value: &corev1.Node{}})
	}
	view, reached := cluster.New(inventory.Cluster{Objects: nodes}).Applying(nil), 0
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 1))
		anySize := func() size { return size{1 + random.Int64N(5), 1 + random.Int64N(5)} }
		victims, l := &Victims{OnNode: make([]NodeVictims, len(nodes))}, &losses{donors: []cluster.NodeID{0, 1}}
		var residents [2][]toyPod
		for n := range residents {
			for rank := range 9 {
				p := toyPod{size: anySize(), rank: rank, firm: random.IntN(4) > 0}
				victims.OnNode[n].Ranked = append(victims.OnNode[n].Ranked, Victim{Group: int32(len(l.worths)), Firm: p.firm})
				victims.Groups, l.worths = append(victims.Groups, Group{Freed: p.resources()}), append(l.worths, float64(p.size[0]))
				residents[n] = append(residents[n], p)
			}
		}
		var asks []size
		var preemptors []Preemptor
		for range 1 + random.IntN(3) {
			asks = append(asks, anySize())
			one := Preemptor{Times: 1, Asks: asks[len(asks)-1].resources(), On: view.AllNodes(), AnyOn: view.NoNodes()}
			preemptors = append(preemptors, one)
		}
		l.Preemptions = NewPreemptions(view, victims, preemptors, view.NoNodes())
		l.ranked = [][]Victim{l.reachedOn(0), l.reachedOn(1)}
		bound, most := l.closeGain(nil, nil, nil), int64(0)
		for range 12 {
			taken, deepest := playOnToys(residents, asks, random)
			if most = max(
				most,
				taken,
			); deepest[0] > len(l.ranked[0]) || deepest[1] > len(l.ranked[1]) ||
				float64(taken) > bound {
				t.Fatalf("seed %d: %v take %d, to depths %v, of %v; the bound is %v", seed, asks, taken, deepest, residents, bound)
			}
		}
		if float64(most) == bound {
			reached++
		}
	}
	if reached < 30 {
		t.Errorf("only %d bounds were reached", reached)
	}
}

// playOnToys returns the CPU of the residents that were preempted, and how deep into each node that went.
func playOnToys(residents [2][]toyPod, asks []size, random *rand.Rand) (taken int64, deepest [2]int) {
	var nodes [2]toyNode
	for n := range nodes {
		for _, p := range slices.Backward(residents[n]) {
			nodes[n].pods, nodes[n].capacity = append(nodes[n].pods, &p), nodes[n].capacity.plus(p.size)
		}
	}
	for _, i := range random.Perm(len(asks)) {
		n := random.IntN(len(nodes))
		for _, victim := range nodes[n].preempt(asks[i], random) {
			if victim.rank >= 0 {
				taken, deepest[n] = taken+victim.size[0], max(deepest[n], victim.rank+1)
			}
		}
		nodes[n].stir(random)
	}
	return taken, deepest
}
