package capacity

import (
	"slices"
	"sort"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/analysis/prove"
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/kube/schedule"
)

// load is pods that must all have a node at once.
type load struct {
	// each is by dimension, and of the smallest pod; total is of all.
	each, total []int64
	pods        int64
	nodes       cluster.NodeSet
	// apart is true if no two of them share a node.
	apart bool
}

// leastByArithmetic returns the fewest nodes that have the room for the judged pods, together
// and for each actor by itself. After a loss, the nodes that are left must have it.
func (z *sizing) leastByArithmetic() int {
	z.without(z.absent(z.largest))
	if z.loads == nil {
		z.measureLoads()
	}
	deployed, replaced := z.judgedLoads(false), z.judgedLoads(true)
	// A budget can keep a drain from displacing anything, and a named node may have no pod.
	last := z.trial.Last()
	loses := !z.trial.IsChain() && last.Means == scenario.Killing &&
		(last.Unit == scenario.Zone || z.trial.targets[0] == nil)
	return sort.Search(z.largest, func(size int) bool {
		nodes := z.sim.View.Registered().Clone().Drop(z.absent(size))
		if !z.holds(nodes, deployed, false) {
			return false
		}
		if loses && last.Unit == scenario.Node {
			return z.holds(nodes, replaced, true)
		}
		for name, zone := range z.zones() {
			named := z.trial.targets[0] == nil || slices.Contains(z.trial.targets[0], name)
			if loses && named && !z.holds(nodes.Clone().Drop(zone), replaced, false) {
				return false
			}
		}
		return true
	})
}

// A few of the hardest actors are enough to bound by themselves, beside those whose pods keep apart.
const actorsBounded = 8

// measureLoads deploys, to see which pods come to exist. It leaves out an
// actor under a quota that binds, since which of its pods do depends on the order.
func (z *sizing) measureLoads() {
	z.loads = map[*control.Actor]load{}
	z.deploy(packing{tight: true})
	for _, a := range z.sim.Actors {
		own := load{total: make([]int64, len(z.scale)), nodes: z.sim.View.NoNodes()}
		hosts := z.sim.View.Topology(corev1.LabelHostname)
		own.apart = hosts.PerNode() && prove.Separated(a.PodSet(), hosts)
		for _, p := range a.Pods() {
			if p.Active() {
				own.add(z.ownDemand(p.Plan), p.Template.Eligible())
			}
		}
		if own.pods > 0 && z.sim.Admits(a, (*control.Actor).Most) {
			z.loads[a] = own
		}
	}
}

func (l *load) add(want []int64, nodes cluster.NodeSet) {
	if l.pods++; l.each == nil {
		l.each = slices.Clone(want)
	}
	for d, amount := range want {
		l.each[d], l.total[d] = min(l.each[d], amount), l.total[d]+amount
	}
	l.nodes.Join(nodes)
}

// judgedLoads gives the load of all judged pods, or of those that a loss makes again, and then that of
// the hardest actors.
func (z *sizing) judgedLoads(replaced bool) []load {
	loads := []load{{total: make([]int64, len(z.scale)), nodes: z.sim.View.NoNodes()}}
	for _, a := range z.hardest {
		own, known := z.loads[a]
		if !known || !z.judged[a] || replaced && (!a.Moves() || a.Manager.Finishes()) {
			continue
		}
		for d, amount := range own.total {
			loads[0].total[d] += amount
		}
		if loads[0].nodes.Join(own.nodes); len(loads) <= actorsBounded || own.apart {
			loads = append(loads, own)
		}
	}
	return loads
}

// ownDemand leaves out the attach slots of a pod with a claim that others may use too.
func (b *board) ownDemand(plan schedule.Plan) []int64 {
	if slices.ContainsFunc(plan.Claims, func(c *schedule.Claim) bool { return c.Shared }) {
		plan.Claims = nil
	}
	return b.sim.Usage.Demand(plan)
}

// holds reports whether nodes have room for each load, with one of them lost if so asked.
func (z *sizing) holds(nodes cluster.NodeSet, loads []load, losesOne bool) bool {
	return !slices.ContainsFunc(loads, func(l load) bool {
		width := len(l.total)
		// The last entry counts whole pods.
		room, largest := make([]int64, width+1), make([]int64, width+1)
		for n := range l.nodes.Clone().Keep(nodes).All() {
			has := make([]int64, 0, width+1)
			for _, d := range z.sim.Usage.Dimensions() {
				has = append(has, min(max(z.sim.Usage.Capacity(n, d), 0), l.total[d.Index]))
			}
			pods := min(timesIn(has, l.each), l.pods)
			if l.apart {
				pods = min(pods, 1)
			}
			for d, amount := range append(has, pods) {
				room[d], largest[d] = room[d]+amount, max(largest[d], amount)
			}
		}
		for d, wanted := range append(slices.Clone(l.total), l.pods) {
			if losesOne && room[d]-largest[d] < wanted || room[d] < wanted {
				return true
			}
		}
		return false
	})
}

// timesIn counts the pods of one size that some room holds.
func timesIn(room, each []int64) int64 {
	times := int64(mostHeadroom)
	for d, amount := range each {
		if amount > 0 {
			times = min(times, max(room[d], 0)/amount)
		}
	}
	return times
}

// firstUnproved returns the index of the first judged actor of which it is not proved, for a pool
// of this size, that no order leaves a pod pending. It returns -1 if there is none.
func (z *sizing) firstUnproved(size int, actors []*control.Actor) int {
	first := len(actors)
	for _, condition := range z.conditions(size) {
		z.sim.Rollback(z.unstarted)
		z.sim.SetStatus(condition.status)
		for i, a := range actors[:first] {
			if !z.proves(a, condition) {
				first = i
				break
			}
		}
	}
	if first == len(actors) {
		return -1
	}
	return first
}

// condition is a state of the nodes in which the pods must be sure to run.
type condition struct {
	status schedule.Status
	trial  prove.Trial
	// displaces limits it to the actors whose pods are replaced, and others to the rest.
	displaces, others bool
	understood        bool
}

func (z *sizing) conditions(size int) []condition {
	t, status := z.trial, schedule.Status{Absent: z.absent(size)}
	conditions := []condition{{status: status, trial: prove.Trial{Again: !t.OnlyDeploys()}, understood: true}}
	after := condition{
		status,
		prove.Trial{Again: true, Lost: t.out(scenario.Node)},
		true,
		false,
		t.out(scenario.Zone) <= 1,
	}
	switch {
	case t.out(scenario.Zone) > 0:
		z.without(status.Absent)
		for name, nodes := range z.zones() {
			if t.IsChain() || t.targets[0] == nil || slices.Contains(t.targets[0], name) {
				after.status.Dead = nodes
				conditions = append(conditions, after)
			}
		}
	case t.Displaces():
		// What is sure with a node out is sure with it in, so the first condition is left with the
		// pods that are not replaced.
		conditions[0].others = true
		conditions = append(conditions, after)
	}
	return conditions
}

// unproved lists the judged actors of which nothing is proved for a pool of this size.
func (z *sizing) unproved(size int) []*control.Actor {
	var found []*control.Actor
	for _, condition := range z.conditions(size) {
		z.sim.Rollback(z.unstarted)
		z.sim.SetStatus(condition.status)
		for _, a := range z.hardest {
			if !slices.Contains(found, a) && !z.proves(a, condition) {
				found = append(found, a)
			}
		}
	}
	return found
}

func (z *sizing) proves(a *control.Actor, c condition) bool {
	replaced := z.counts(a, z.trial) && a.Moves()
	counts := z.judged[a] && (!c.displaces || replaced) && (!c.others || !replaced)
	return !counts || z.ctx.Err() == nil && c.understood && z.crowd.SureToRun(a, c.trial)
}

// fewestProved returns the fewest nodes, from some number on, for which every judged actor has a proof.
// Each actor without one raises the number as far as it needs, and those before it are proved again.
func (z *sizing) fewestProved(size int) *int {
	actors := slices.Clone(z.hardest)
	for i := z.firstUnproved(size, actors); i >= 0; i = z.firstUnproved(size, actors) {
		enough := firstOf(size, z.largest, func(size int) bool { return z.firstUnproved(size, actors[i:i+1]) < 0 })
		if enough == nil {
			return nil
		}
		size, actors = *enough, slices.Concat(actors[i+1:], actors[:i+1])
	}
	return &size
}
