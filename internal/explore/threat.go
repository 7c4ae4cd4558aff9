package explore

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/control"
	"github.com/berth/berth/report"
)

// menaces lists the workloads outside the cast that may lack room and then preempt one of its pods.
func (p *play) menaces() []*control.Workload {
	var menaces cast
	for _, w := range p.cast {
		threats := p.threatsAbove(p.Catalog.Priority(w))
		if len(threats) == 0 {
			continue
		}
		whereabouts := p.whereabouts(w)
		for _, threat := range threats {
			if p.Catalog.Eligible(threat.Latest().Revision).Meets(whereabouts) && !slices.Contains(p.cast, threat) && p.moves(threat) {
				if menaces.add(threat); len(menaces.list) > mostActors {
					return menaces.list
				}
			}
		}
	}
	return menaces.list
}

// whereabouts returns a new set of the nodes on which a workload has or may get pods.
func (p *play) whereabouts(w *control.Workload) cluster.NodeSet {
	nodes := p.Catalog.Eligible(w.Latest().Revision)
	for _, pod := range w.Running {
		if pod.Node() != cluster.NoNode {
			nodes.Add(pod.Node())
		}
	}
	return nodes
}

type threatKey struct {
	scenario report.Scenario
	above    int32
}

// threatsAbove lists the workloads of a higher priority that cannot be shown to find room in the play's scenario.
func (p *play) threatsAbove(priority int32) []*control.Workload {
	scenario := p.Scenario
	if !p.displaces() {
		scenario = report.Deploy
	}
	short := func(w *control.Workload) bool {
		question := Question{Workload: w, Scenario: scenario}
		alone := p.newPlay(p.ctx, question, p.targetsOf(question))
		world := alone.world(nil, false)
		return !alone.inEveryTrial(world, world.SureOfRoom)
	}
	return p.threats.Get(threatKey{scenario, priority}, func() []*control.Workload {
		var threats cast
		for _, w := range p.deploying {
			if p.Catalog.Priority(w) > priority && short(w) {
				threats.add(w)
			}
		}
		if scenario == report.Deploy {
			return threats.list
		}
		// Pods of one sort find room alike, unless each has volumes of its own.
		for _, pods := range p.view.DisplaceableAbove(priority) {
			if first := p.Catalog.Of(pods[0]); first != nil && len(pods[0].Claims) == 0 && !short(first) {
				continue
			}
			for _, pod := range pods {
				if w := p.Catalog.Of(pod); w != nil && !threats.has[w] && (len(pod.Claims) == 0 || p.mayLackRoom(pod, scenario) && short(w)) {
					threats.add(w)
				}
			}
		}
		return threats.sorted()
	})
}

// mayLackRoom is a quick test for a pod with volumes. It is false if its own
// zone has more nodes with room for it than any one node's pods could fill,
// or if it is displaced only with the zone that its volume holds it to.
func (p *play) mayLackRoom(pod *cluster.Pod, scenario report.Scenario) bool {
	zones := p.view.Topology(p.ZoneLabel)
	if pod.Node() == cluster.NoNode || zones.Of[pod.Node()] == cluster.NoDomain || len(p.deploying) > mostCountedApart {
		return true
	}
	zone := zones.Of[pod.Node()]
	if scenario == report.ZoneLoss {
		return !p.view.Confined(pod, p.view.NodesIn(zones, zone))
	}
	rivals := int64(p.atOnce()) * p.view.MostDisplaced()
	for _, w := range p.deploying {
		rivals += int64(w.Peak(false))
	}
	return int64(p.view.CachedCount(pod.Sort().Int(int(zone)).Text(p.ZoneLabel), func() int {
		return p.nodesFor(cluster.Batch{Sample: pod}).Clone().Keep(p.view.NodesIn(zones, zone)).Keep(p.view.NodesWithRoom(pod.Requests)).Len()
	})) <= rivals+1
}
