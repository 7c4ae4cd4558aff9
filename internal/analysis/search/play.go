package search

import (
	"context"
	"slices"

	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/kube/control"
)

// play is a question with its participants and its targets.
type play struct {
	*Explorer
	Question
	ctx context.Context
	// participants begin with the workload that is judged.
	participants []*control.Workload
	// core is the participants before more were added, and nil until then.
	core []*control.Workload
	// everyone is true if no outsider looks for a node.
	everyone bool
	// targets is empty where any one node may be the target.
	targets []target
	// legs is nil, or gives the targets of each phase of a chain.
	legs [][]target
	// targeted holds the nodes of all targets, and is zero for a scenario that has none.
	targeted cluster.NodeSet
	// daemonNodes is zero, or holds the only nodes on which a DaemonSet is played.
	daemonNodes cluster.NodeSet
	// outageOnly ends histories with the loss itself, and asks only what that takes at once.
	outageOnly bool
	// undisturbed leaves it to another play whether a pod is preempted in the last phase.
	undisturbed bool
	// floor, if it is set, is a priority below which the outsiders hold no room.
	floor *int32
	// narrowedToOne is true once the play has only one of its question's targets.
	narrowedToOne bool
	// endless is true if a restart may delete the same pod's replacement too.
	endless bool
	// ungraded is true if a search for the likely histories may end unfinished.
	ungraded  bool
	allowance int
}

// target is a node or a zone.
type target struct {
	name  string
	nodes cluster.NodeSet
}

// Zones returns the units of zone-loss.
func (e *Explorer) Zones() []string {
	var zones []string
	topology := e.view.Topology(e.ZoneLabel)
	for domain, name := range topology.Values {
		if topology.Meets(e.view.Registered(), cluster.Domain(domain)) {
			zones = append(zones, name)
		}
	}
	return zones
}

func (e *Explorer) targetsOf(question Question) []target {
	if question.Scenario.IsChain() {
		return nil
	}
	return e.targetsIn(question.Scenario.Last(), question.Targets)
}

// targetsIn resolves the names of a phase's targets. With none it lists all zones, but no nodes.
func (e *Explorer) targetsIn(phase *scenario.Phase, names []string) []target {
	var targets []target
	if phase.Unit == scenario.Zone && len(names) == 0 {
		names = e.Zones()
	}
	for _, name := range names {
		if topology := e.view.Topology(e.ZoneLabel); phase.Unit == scenario.Zone {
			// A zone that is lost gets no new nodes either.
			targets = append(targets, target{name, e.view.NodesIn(topology, topology.Find(name))})
		} else {
			targets = append(targets, e.namedNodes(name))
		}
	}
	return targets
}

func (e *Explorer) nodeTarget(n cluster.NodeID) target {
	return target{e.view.Nodes[n].Name, e.view.NodesOf(n)}
}

func (e *Explorer) newPlay(ctx context.Context, question Question, targets []target) *play {
	p := &play{
		Explorer:     e,
		Question:     question,
		ctx:          ctx,
		participants: question.judged(),
		targets:      targets,
		allowance:    e.MaxStates,
	}
	if last := question.Scenario.Last(); last.Displaces() {
		p.targeted = e.nodesAtRisk(last, targets)
	}
	return p
}

// nodesAtRisk returns the nodes that a phase may take pods off.
func (e *Explorer) nodesAtRisk(phase *scenario.Phase, targets []target) cluster.NodeSet {
	if phase.TakesTarget() && len(targets) == 0 {
		return e.view.Registered()
	}
	nodes := e.view.NoNodes()
	for _, t := range targets {
		nodes.Join(t.nodes)
	}
	if phase.Unit == scenario.EachNode {
		for _, wave := range e.Waves {
			nodes.Join(wave.Drained)
		}
	}
	return nodes
}

// anew returns a play of the same question and targets, for a workload of which nothing is known yet.
func (p *play) anew(w *control.Workload) *play {
	fresh := &play{
		Explorer:     p.Explorer,
		Question:     p.Question,
		ctx:          p.ctx,
		participants: []*control.Workload{w},
		allowance:    p.MaxStates,
	}
	fresh.Workload, fresh.targets, fresh.legs, fresh.targeted = w, p.targets, p.legs, p.targeted
	return fresh
}

// afresh returns the same play with only the workloads that are judged.
func (p *play) afresh() *play {
	fresh := *p
	fresh.participants, fresh.core, fresh.everyone, fresh.daemonNodes = p.judged(), nil, false, cluster.NodeSet{}
	return &fresh
}

// deployOnly returns the play up to the end of its deploy.
func (p *play) deployOnly() *play {
	deploy := *p
	deploy.Scenario, deploy.outageOnly, deploy.targets, deploy.legs = scenario.Deploy, false, nil, nil
	return &deploy
}

// played returns the part of the scenario that histories go through.
func (p *play) played() *scenario.Scenario {
	if p.outageOnly {
		return p.Scenario.Before()
	}
	return p.Scenario
}

// on returns the same play for one target.
func (p *play) on(t target) *play {
	narrow := *p
	narrow.targets, narrow.targeted = []target{t}, t.nodes
	narrow.narrowedToOne = true
	return &narrow
}

// fixed reports whether the scenario starts from one known placement.
func (p *play) fixed() bool {
	return !p.Scenario.IsChain() && !slices.ContainsFunc(p.participants, (*control.Workload).Deploying)
}

// stepsToCompile is what it costs to make a workload part of a simulation.
const stepsToCompile = 8

func (p *play) simulation(facts *fact.Set, scored bool) *control.Simulation {
	p.chargeSimulation()
	return p.Catalog.NewSimulation(p.options(facts, scored))
}

func (p *play) chargeSimulation() {
	p.Meter.Add(stepsToCompile*len(p.participants) + podsOf(p.participants))
}

func (p *play) options(facts *fact.Set, scored bool) control.Options {
	return control.Options{
		Workloads:       p.participants,
		Facts:           facts,
		Drivers:         p.Drivers,
		Floor:           p.floor,
		Scored:          scored,
		Grows:           p.Grows,
		DaemonNodes:     p.daemonNodes,
		Unreduced:       p.Unreduced,
		RollsOut:        p.Scenario.RollsOut(),
		RollsOutAgain:   p.Scenario.Rollouts() > 1,
		RestartsForEver: p.endless,
		PreemptsOthers:  p.rovesByPreemption(),
		CountsReady:     p.quorums != nil,
		Drains:          p.evicts(),
		Upgrades:        p.Scenario.Upgrades(),
		Loses:           p.played().Kills(),
	}
}

// displaces reports whether the play goes on to take pods off their nodes.
func (p *play) displaces() bool { return p.played().Displaces() }
