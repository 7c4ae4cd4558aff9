package prove

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/kube/schedule"
)

// Where a trial is settled, the state's pods need not be taken to be anywhere. Each is on its node
// until the target takes it, or a preemption does, and the load has the room that victims take.

// residents is the running pods of one actor.
type residents struct {
	*control.Actor
	// displaced are on the target, and exposed may be preempted.
	displaced, exposed []*cluster.Pod
	// mostPreempted bounds how many of exposed are.
	mostPreempted int
}

func residentsOf(sim *control.Simulation, load *Load) []residents {
	status, all := sim.Status(), make([]residents, len(sim.Actors))
	out := sim.View.NoNodes().Join(status.Dead).Join(status.Cordoned)
	for i, a := range sim.Actors {
		r, unlimited, mostOnNode, onNode := residents{Actor: a}, 0, 0, map[cluster.NodeID]int{}
		for _, pod := range a.Running {
			switch {
			case pod.Node() == cluster.NoNode || out.Has(pod.Node()):
				r.displaced = append(r.displaced, pod)
			case load == nil || load.Preemptions == nil:
			case load.Preemptions.reachesRanked(pod):
				onNode[pod.Node()]++
				r.exposed, mostOnNode = append(r.exposed, pod), max(mostOnNode, onNode[pod.Node()])
			case load.Preemptions.reachesUnlimited(pod):
				r.exposed, unlimited = append(r.exposed, pod), unlimited+1
			}
		}
		if r.mostPreempted = unlimited; mostOnNode > 0 {
			r.mostPreempted += mostOnNode * load.Preemptions.timesOn(sim.View.AllNodes())
		}
		all[i] = r
	}
	return all
}

// stays reports whether a running pod is on its node in every history.
func (r *residents) stays(pod *cluster.Pod) bool {
	return !pod.Terminating() && !slices.Contains(r.displaced, pod) && !slices.Contains(r.exposed, pod)
}

// needsNode is false for the plan of a pod that is known by its volume, and stays where it is.
func (r *residents) needsNode(plan schedule.Plan) bool {
	i := slices.IndexFunc(plan.Claims, holdsItsPod)
	mounts := func(pod *cluster.Pod) bool { return slices.Contains(pod.Claims, plan.Claims[i].Name) }
	return i < 0 || slices.ContainsFunc(r.displaced, mounts) || slices.ContainsFunc(r.exposed, mounts)
}

// leavesOpenBesideResidents is leavesOpen for a settled trial.
func (q *query) leavesOpenBesideResidents(region cluster.NodeSet, closing []*schedule.Counter) bool {
	nodes, enough := region.Clone(), 1
	var crowding []schedule.PodSet
	for _, r := range q.residents {
		podSet := r.PodSet()
		closed, closesNode := q.closedByEach(podSet, closing)
		// A rule over several nodes also reads the pods that their volumes keep out of the region.
		wide := func(c *schedule.Counter) bool { return !c.Topology.PerNode() && counts(c, podSet) }
		everywhere := slices.ContainsFunc(closing, wide)
		near := func(pods []*cluster.Pod) (count int) {
			for _, pod := range pods {
				if reach, _ := q.View.Reach(pod); everywhere || reach.Meets(region) {
					count++
				}
			}
			return count
		}
		displaced, preempted := near(r.displaced), min(near(r.exposed), r.mostPreempted)
		moving := displaced + preempted
		if r.Actor == q.actor {
			if moving = max(moving-1, 0); preempted == 0 {
				displaced = moving
			}
		}
		if closed > 0 {
			enough += closed * moving
			q.dropClosed(nodes, r.Actor, closing)
		}
		if podSet.Peak = displaced; displaced > 0 && !closesNode && !r.Manager.PerNode() {
			crowding = append(crowding, podSet)
		}
	}
	nodes, emptied := q.stockedWithAll(nodes)
	return q.KeepsBeside(nodes, q.Usage.Demand(q.plan), crowding, q.Load.Onto(nodes), enough+emptied)
}

// dropClosed takes out of nodes those that an actor's pods close from where they are now.
func (q *query) dropClosed(nodes cluster.NodeSet, a *control.Actor, closing []*schedule.Counter) {
	for _, pod := range a.Running {
		if pod.Node() == cluster.NoNode {
			continue
		}
		nodes.Remove(pod.Node())
		for _, c := range closing {
			domain := c.Topology.Of[pod.Node()]
			if !c.Topology.PerNode() && domain != cluster.NoDomain && counts(c, a.PodSet()) {
				nodes.Drop(q.View.NodesIn(c.Topology, domain))
			}
		}
	}
}
