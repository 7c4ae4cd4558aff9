package search

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/report"
)

// Wave is one step of a node upgrade. Its sets all exist.
type Wave struct {
	// Surged join before the drain.
	Surged  cluster.NodeSet
	Drained cluster.NodeSet
	// Deleted go, and Joining come, once the drain has ended.
	Deleted, Joining cluster.NodeSet
}

// replaces reports whether the upgrade deletes any of the cluster's nodes.
func (p *play) replaces() bool {
	return p.Scenario.Upgrades() &&
		slices.ContainsFunc(p.Waves, func(wave Wave) bool { return wave.Deleted.Meets(p.view.Registered()) })
}

// losesNodes reports whether some wave deletes more of a workload's nodes than it adds.
// The two ends of the upgrade then say nothing of the states between them.
func (p *play) losesNodes(w *control.Workload) bool {
	nodes := p.groupOf(w).On
	return p.thinning.Get(nodes.Digest(), func() bool {
		among := func(others cluster.NodeSet) int { return nodes.Among(others).Len() }
		return slices.ContainsFunc(p.Waves, func(wave Wave) bool {
			return among(wave.Deleted) > among(wave.Surged)+among(wave.Joining)
		})
	})
}

// mayGoWithNode reports whether a workload's pods can come back to a drained node that the upgrade then deletes.
func (p *play) mayGoWithNode(w *control.Workload) bool {
	return p.Scenario.Upgrades() && w.Moves() && p.passesCordon(w) &&
		slices.ContainsFunc(p.Waves, func(wave Wave) bool { return !wave.Deleted.Empty() })
}

// Each wave has two stages: its drain, and the settling after its nodes are back.
func drainStage(wave int) stage { return inTrial + stage(2*wave) }

// nextWave starts the first wave from this one on that has a pod to evict.
func (s *search) nextWave(wave int) reach {
	sim := s.sim
	occupied := sim.Occupied()
	waiting, _ := sim.Waiting()
	// A hasty history leaves a pod waiting through all the waves in between.
	waiting = waiting && s.temper != hasty
	back, deleted, joining := s.view.NoNodes(), s.view.NoNodes(), s.view.NoNodes()
	for ; wave < len(s.Waves) && !waiting && !s.Waves[wave].Drained.Meets(occupied); wave++ {
		back.Join(s.Waves[wave].Drained)
		deleted.Join(s.Waves[wave].Deleted)
		joining.Join(s.Waves[wave].Surged).Join(s.Waves[wave].Joining)
	}
	if wave == len(s.Waves) && s.inLastPhase() {
		return s.judge()
	}
	if wave < len(s.Waves) {
		joining.Join(s.Waves[wave].Surged)
	}
	if joining.Drop(deleted); !joining.Empty() || !deleted.Empty() || sim.Status().Cordoned.Exists() {
		sim.Replace(back, deleted, joining)
	}
	if wave == len(s.Waves) {
		return s.endPhase()
	}
	return s.begin(drainStage(wave), target{nodes: s.Waves[wave].Drained})
}

// upgrade goes on from a rest within an upgrade. A drain that hangs ends it.
func (s *search) upgrade(at stage) reach {
	wave := int(at-inTrial) / 2
	if at != drainStage(wave) {
		return s.nextWave(wave + 1)
	}
	if _, unevicted := s.sim.Waiting(); unevicted {
		return s.endPhase()
	}
	ended := s.Waves[wave]
	replace := func() { s.sim.Replace(ended.Drained, ended.Deleted, ended.Joining) }
	// A pod that has come back to a drained node goes with it. A DaemonSet's pods are part of their nodes.
	if s.watching(at) && s.sim.Occupied().Meets(ended.Deleted) {
		return s.take(at+1, cluster.NodeSet{}, replace)
	}
	replace()
	return s.walk(at + 1)
}

// stoppedAt names the node whose drain hangs, or whose drain first displaced a pod that never came back.
func stoppedAt(witness Witness, effect report.Effect) string {
	stuck := map[string]bool{}
	for _, pod := range witness.Placement {
		if pod.State == report.PodBlocked && effect == report.Blocked {
			return pod.Node
		}
		stuck[pod.Pod] = pod.State == report.PodPending
	}
	evictedFrom, node := "", ""
	for _, step := range witness.Steps {
		switch {
		case step.Action == report.Evict:
			evictedFrom = step.Node
		case step.Action == report.Create && stuck[step.Pod]:
			node = evictedFrom
		}
	}
	if node == "" {
		return evictedFrom
	}
	return node
}
