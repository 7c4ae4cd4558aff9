package search

import (
	"slices"

	"github.com/berth/berth/internal/analysis/effect"
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
)

// rest goes on from a state in which nothing moves: to the next stage, or to a verdict.
func (s *search) rest(at stage) reach {
	sim := s.sim
	defer sim.Rollback(sim.Mark())
	switch {
	case at == inPrevious:
		sim.Release(control.Applied)
		return s.walk(inDeploy)
	case at >= inTrial && s.phase().Unit == scenario.EachNode:
		return s.upgrade(at)
	case at >= inTrial:
		return s.endPhase()
	}
	runs := sim.Verdict().Runs()
	if s.started = s.started || runs; !runs && !s.Scenario.OnlyDeploys() {
		return nowhere
	}
	result := s.trial()
	if !s.cut {
		s.avoided |= ^result.must
	}
	return result
}

// phase returns the one that is being played.
func (s *search) phase() *scenario.Phase { return s.Scenario.Phases[len(s.route)] }

func (s *search) inLastPhase() bool { return len(s.route) == len(s.Scenario.Phases)-1 }

// trial plays a phase from the state in which the deploy, or the phase before it, has settled.
func (s *search) trial() reach {
	switch phase := s.phase(); {
	case phase.Means == scenario.Applying:
		return s.endPhase()
	case phase.Unit == scenario.EachNode:
		return s.nextWave(0)
	case !phase.TakesTarget():
		return s.begin(inTrial, target{})
	}
	if s.outageOnly && s.quorums == nil && s.inLastPhase() {
		return s.judgeOutage()
	}
	// The effect is certain from this deploy if it is at any one target.
	var result reach
	for _, t := range s.distinctTargets() {
		at := s.strike(t)
		if result = (reach{result.can | at.can, result.must | at.must}); s.cut ||
			!s.survey && s.can&^result.can == 0 && s.avoid&^result.must == 0 {
			break
		}
	}
	return result
}

// distinctTargets lists the named targets, or one of each sort of node that has a pod to displace.
func (s *search) distinctTargets() []target {
	if s.Scenario.IsChain() {
		return s.nextTargets()
	}
	if len(s.targets) > 0 {
		return s.targets
	}
	var targets []target
	var seen []cluster.Digest
	s.symmetry.Survey(false)
	fixed := s.fixed()
	for n := range s.sim.Occupied().All() {
		if signature := s.symmetry.Signature(n); fixed || !slices.Contains(seen, signature) {
			seen, targets = append(seen, signature), append(targets, s.nodeTarget(n))
		}
	}
	return targets
}

// strike drains or kills one target.
func (s *search) strike(t target) reach {
	before := s.witnesses
	if s.current = t; s.survey {
		s.witnesses = map[effects]Witness{}
	}
	mark := s.sim.Mark()
	result := s.begin(inTrial, t)
	s.sim.Rollback(mark)
	s.current = target{}
	if !s.survey {
		return result
	}
	for bit, witness := range s.witnesses {
		_, known := before[bit]
		if always := result.must&bit != 0 && !s.cut; !known || always && s.firm&bit == 0 {
			if before[bit] = witness; always {
				s.firm |= bit
			}
		}
	}
	s.witnesses = before
	s.noteTarget(t, result.can)
	return result
}

// begin starts the present phase, and walks on from there.
func (s *search) begin(at stage, t target) reach {
	var lost cluster.NodeSet
	if s.phase().Means == scenario.Killing {
		lost = t.nodes
	}
	return s.take(at, lost, func() { s.phase().Begin(s.sim, t.nodes, t.name) })
}

// hitTarget starts the scenario's last phase.
func (p *play) hitTarget(sim *control.Simulation, t target) {
	p.Scenario.Last().Begin(sim, t.nodes, t.name)
}

// noteTarget records where effects can occur. After a deploy that could have
// gone otherwise, they can at every node like this one.
func (s *search) noteTarget(t target, found effects) {
	if s.Scenario.IsChain() {
		return
	}
	for _, e := range reported {
		bit := e.Bit()
		if found&bit == 0 {
			continue
		}
		if !s.hit[bit].Exists() {
			s.hit[bit] = s.view.NoNodes()
		}
		if t.nodes.Within(s.hit[bit]) {
			continue
		}
		s.hit[bit].Join(t.nodes)
		running := slices.ContainsFunc(s.participants, func(w *control.Workload) bool { return len(w.Running) > 0 })
		if len(s.targets) == 0 && !running {
			s.hit[bit].Join(s.symmetry.Fellows(t.nodes.First()))
		}
	}
}

// judge ends a history.
func (s *search) judge() reach {
	if s.rivalry != nil {
		return s.judgeRivals()
	}
	if s.quorums != nil {
		s.histories++
		return reach{}
	}
	verdict := s.sim.Verdict()
	found := effect.Of(verdict)
	// Pods that wait while an upgrade hangs wait for the node that it holds: that is one finding.
	if _, hangs := s.sim.Waiting(); hangs && s.phase().Unit == scenario.EachNode {
		found &= blocked
	}
	s.histories++
	found |= s.tally.note(verdict, found)
	s.seen |= found
	for left := found &^ incomplete; left != 0; left &= left - 1 {
		if bit := left & -left; s.wantsWitness(bit) {
			s.witnesses[bit] = s.witness()
		}
	}
	return reach{found, found}
}

func (s *search) wantsWitness(bit effects) bool {
	_, known := s.witnesses[bit]
	return !known && (s.survey || s.sim.Scored) && s.firm&bit == 0
}

// witness describes the history so far.
func (s *search) witness() Witness {
	return Witness{
		Target:    s.current.name,
		Earlier:   slices.Clone(s.route),
		Steps:     s.sim.Log.Steps(),
		Placement: s.sim.Placement(s.ZoneLabel),
		Verdict:   s.sim.Verdict(),
		Volumes:   s.sim.Subject.StuckVolumes(),
	}
}
