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

// siege is a cover of all nodes but the last, whose residents some pods preempt.
type siege struct {
	residents [][]toyPod
	slacks    [][]int64
	asks      []size
}

func randomSiege(random *rand.Rand, nodes int) (s siege) {
	anySize := func(most int64) size { return size{1 + random.Int64N(most), 1 + random.Int64N(most)} }
	s.residents = make([][]toyPod, nodes)
	for n := range s.residents {
		for rank := range 4 {
			s.residents[n] = append(s.residents[n], toyPod{size: anySize(6), rank: rank, firm: random.IntN(4) > 0})
		}
		if slack := anySize(16); n < nodes-1 {
			s.slacks = append(s.slacks, []int64{slack[0] - 2, slack[1] - 2})
		}
	}
	for range 1 + random.IntN(2) {
		s.asks = append(s.asks, anySize(4))
	}
	return s
}

func (s siege) cover(view *cluster.View) *cover {
	c := &cover{dimensions: 2, slacks: slices.Concat(s.slacks...), total: make([]int64, 2), losses: &losses{}}
	victims, l := &Victims{OnNode: make([]NodeVictims, len(s.residents))}, c.losses
	var total size
	for n, pods := range s.residents {
		for _, p := range pods {
			victims.OnNode[n].Ranked = append(victims.OnNode[n].Ranked, Victim{Group: int32(len(l.sizes)), Firm: p.firm})
			victims.Groups = append(victims.Groups, Group{Freed: p.resources()})
			l.sizes, total = append(l.sizes, victimSize{p.size[:], p.size[:]}), total.plus(p.size)
		}
		l.donors = append(l.donors, cluster.NodeID(n))
	}
	var preemptors []Preemptor
	for _, ask := range s.asks {
		preemptors = append(
			preemptors,
			Preemptor{Times: 1, Asks: ask.resources(), On: view.AllNodes(), AnyOn: view.NoNodes()},
		)
		c.supplies, total = append(c.supplies, supply{pods: 1, each: ask[:], total: ask[:]}), total.plus(ask)
	}
	l.Preemptions, l.times, c.total = NewPreemptions(view, victims, preemptors, view.NoNodes()), len(s.asks), total[:]
	return c
}

// play lets each pod preempt on some node, and then puts the pods and their victims wherever they close the most.
func (s siege) play(random *rand.Rand) (left int) {
	nodes, slacks := make([]toyNode, len(s.residents)), make([][]int64, len(s.slacks))
	for n := range nodes {
		for _, p := range slices.Backward(s.residents[n]) {
			nodes[n].pods, nodes[n].capacity = append(nodes[n].pods, &p), nodes[n].capacity.plus(p.size)
		}
	}
	for n := range slacks {
		slacks[n] = slices.Clone(s.slacks[n])
	}
	var pods [][]int64
	for _, i := range random.Perm(len(s.asks)) {
		n := random.IntN(len(nodes))
		pods = append(pods, s.asks[i][:])
		for _, victim := range nodes[n].preempt(s.asks[i], random) {
			if pods = append(pods, victim.size[:]); n < len(slacks) {
				slacks[n][0], slacks[n][1] = slacks[n][0]+victim.size[0], slacks[n][1]+victim.size[1]
			}
		}
	}
	return fewestLeft(slacks, pods)
}

func TestPricesHoldWhereverVictimsGo(t *testing.T) {
	t.Parallel()
	var nodes []*manifest.Object
	for _, name := range []string{"a", "b", "c", "d"} {
		nodes = append(nodes, &manifest.Object{Ref: manifest.Ref{Kind: "Node", Name: name}, Value: &corev1.Node{}})
	}
	view, tight := cluster.New(inventory.Cluster{Objects: nodes}).Applying(nil), 0
	for seed := range uint64(600) {
		random := rand.New(rand.NewPCG(seed, 2))
		s, proved := randomSiege(random, len(nodes)), 0
		for proved < len(s.slacks) && s.cover(view).leavesByPrices(proved+1) {
			proved++
		}
		fewest := len(s.slacks)
		for i := 0; i < 24 && proved > 0; i++ {
			fewest = min(fewest, s.play(random))
		}
		if fewest < proved {
			t.Fatalf("seed %d: %+v leaves %d, and %d are proved", seed, s, fewest, proved)
		}
		if proved > 0 && fewest == proved {
			tight++
		}
	}
	if tight < 30 {
		t.Errorf("only %d bounds were reached", tight)
	}
}
