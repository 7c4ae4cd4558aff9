package search

import (
	"context"

	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/cluster"
)

// Route names a target for each phase of a chain. An empty name stands for any.
type Route []string

// chainPlays returns a play for each of a chain's routes.
func (e *Explorer) chainPlays(ctx context.Context, question Question) []*play {
	routes := question.Routes
	if len(routes) == 0 {
		routes = []Route{make(Route, len(question.Scenario.Phases))}
	}
	plays := make([]*play, len(routes))
	for i, route := range routes {
		plays[i] = e.newChainPlay(ctx, question, route)
	}
	return plays
}

// newChainPlay describes the chain to the proofs and the load as they know it: by its targets where only one phase
// displaces pods, and otherwise as a number of nodes, unknown as yet, that are out together.
func (e *Explorer) newChainPlay(ctx context.Context, question Question, route Route) *play {
	p := e.newPlay(ctx, question, nil)
	p.targeted = cluster.NodeSet{}
	for i, phase := range question.Scenario.Phases {
		var names []string
		if route[i] != "" {
			names = route[i : i+1]
		}
		targets := e.targetsIn(phase, names)
		if p.legs = append(p.legs, targets); !phase.Displaces() {
			continue
		}
		if !p.targeted.Exists() {
			p.targeted = e.view.NoNodes()
		}
		if p.targeted.Join(e.nodesAtRisk(phase, targets)); question.Scenario.Displacements() == 1 {
			p.targets = targets
		}
	}
	return p
}

// targetsInPhase lists the targets of one phase. None means any one node.
func (p *play) targetsInPhase(i int) []target {
	if p.legs == nil {
		return p.targets
	}
	return p.legs[i]
}

// atOnce is the most nodes that are out together.
func (p *play) atOnce() int {
	out := 0
	for i, phase := range p.Scenario.Phases {
		most := 1
		switch {
		case !phase.Displaces():
			continue
		case phase.Unit == scenario.EachNode && len(p.Waves) > 0:
			most = p.Waves[0].Drained.Len()
		default:
			for _, t := range p.targetsInPhase(i) {
				most = max(most, t.nodes.Len())
			}
		}
		out += most
	}
	return max(out, 1)
}

// endPhase goes on from the state in which a phase has settled: to the next one, or to a verdict.
func (s *search) endPhase() reach {
	if s.inLastPhase() {
		return s.judge()
	}
	// A drain or a restart that hangs is given up.
	s.sim.Abandon()
	route, current := s.route, s.current
	s.route, s.current = append(s.route, current.name), target{}
	result := s.trial()
	s.route, s.current = route, current
	return result
}

// nextTargets lists what the present phase of a chain may be aimed at. Unlike in a single
// phase an empty node counts too: it is missed later, or it leaves what went wrong as it is.
func (s *search) nextTargets() []target {
	phase, targets := s.phase(), s.targetsInPhase(len(s.route))
	if len(targets) == 1 {
		return targets
	}
	living, status := s.living(), s.sim.Status()
	if len(targets) == 0 {
		candidates := living.Clone()
		if phase.Means == scenario.Evicting && status.Cordoned.Exists() {
			candidates.Drop(status.Cordoned)
		}
		s.symmetry.Survey(false)
		for _, n := range s.symmetry.Choices(candidates) {
			targets = append(targets, s.nodeTarget(n))
		}
	}
	var open []target
	for _, t := range targets {
		if t.nodes.Meets(living) && (phase.Means != scenario.Killing || !s.endsCluster(t)) {
			open = append(open, t)
		}
	}
	return open
}

// living returns a new set of the nodes that are in the cluster and not dead.
func (s *search) living() cluster.NodeSet {
	nodes, status := s.view.AllNodes().Clone(), s.sim.Status()
	for _, gone := range []cluster.NodeSet{status.Absent, status.Dead} {
		if gone.Exists() {
			nodes.Drop(gone)
		}
	}
	return nodes
}

// endsCluster reports whether a target, which the user did not name, is all that is left. Nothing survives that loss.
func (s *search) endsCluster(t target) bool {
	return len(s.targetsInPhase(len(s.route))) != 1 && s.living().Within(t.nodes)
}
