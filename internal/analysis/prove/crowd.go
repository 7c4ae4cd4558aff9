package prove

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/kube/schedule"
)

// Crowd is a simulation of many actors, prepared so that a proof for each costs little.
// The actors that can only take a pod's room are merged by their size and their nodes.
type Crowd struct {
	sim      *control.Simulation
	everyone []schedule.PodSet
	members  []member
	sorts    int
	// plain remembers the proofs for pods that only take room, which all of one sort share.
	plain map[cluster.Digest]bool
}

type member struct {
	// podSet has one plan for each template, and no rollout in its peak.
	podSet schedule.PodSet
	nodes  cluster.NodeSet
	sort   int
	// shares is true if it has a claim that others may use.
	shares bool
	// homes is nil, or has for each pod the nodes that its own volume holds it to.
	homes []cluster.NodeSet
}

// NewCrowd takes a simulation that has not been started. Of its actors, only the one that is asked about rolls out.
func NewCrowd(sim *control.Simulation) *Crowd {
	c, sorts := &Crowd{sim: sim, plain: map[cluster.Digest]bool{}}, map[cluster.Digest]int{}
	for _, a := range sim.Actors {
		m := member{podSet: a.PodSet(), nodes: sim.View.NoNodes(), homes: homesOf(a)}
		c.everyone = append(c.everyone, m.podSet)
		m.podSet.Peak, m.podSet.Plans = min(m.podSet.Peak, a.Peak(false)), distinctPlans(sim.State, m.podSet.Plans)
		for _, plan := range m.podSet.Plans {
			m.nodes.Join(plan.Template.Eligible())
			m.shares = m.shares || slices.ContainsFunc(plan.Claims, func(c *schedule.Claim) bool { return c.Shared })
		}
		key := m.nodes.Digest().Int(m.podSet.PerNode)
		for _, amount := range sim.Usage.Demand(m.podSet.Plans...) {
			key = key.With(uint64(amount))
		}
		if _, known := sorts[key]; !known {
			sorts[key] = len(sorts)
		}
		m.sort = sorts[key]
		c.members = append(c.members, m)
	}
	c.sorts = len(sorts)
	return c
}

// homesOf returns nil unless each pod of a StatefulSet has a volume that only some nodes reach.
func homesOf(a *control.Actor) []cluster.NodeSet {
	var claims []*schedule.Claim
	var homes []cluster.NodeSet
	for _, plan := range a.PodSet().Plans {
		i := slices.IndexFunc(plan.Claims, holdsItsPod)
		if i < 0 || !a.Manager.KeepsIdentity() {
			return nil
		}
		if home := plan.Claims[i]; !slices.Contains(claims, home) {
			claims, homes = append(claims, home), append(homes, home.Volume.Reach)
		}
	}
	return homes
}

// near counts the member's pods that can be on a node which the query's pod may use. Where a
// rule of that pod counts by domains larger than a node, it is not enough to know this, and all count.
func (m *member) near(q *query, counted bool) int {
	i := slices.IndexFunc(q.plan.Claims, holdsItsPod)
	byDomain := func(c *schedule.Counter) bool { return !c.Topology.PerNode() }
	if m.homes == nil || i < 0 || counted && (len(q.spreads) > 0 || slices.ContainsFunc(q.repellers, byDomain)) {
		return m.podSet.Peak
	}
	pods := 0
	for _, home := range m.homes {
		if home.Meets(q.plan.Claims[i].Volume.Reach) {
			pods++
		}
	}
	return min(pods, m.podSet.Peak)
}

// distinctPlans keeps the plans that differ for a rival: in template, demand or a claim that is shared.
func distinctPlans(s *schedule.State, plans []schedule.Plan) []schedule.Plan {
	var kept []schedule.Plan
	for _, plan := range plans {
		if !slices.ContainsFunc(kept, func(other schedule.Plan) bool {
			return other.Template == plan.Template && slices.Equal(s.Usage.Demand(other), s.Usage.Demand(plan))
		}) {
			kept = append(kept, plan)
		}
	}
	return kept
}

// SureToRun is the function of that name, for an actor that is not a DaemonSet and a trial with no load.
func (c *Crowd) SureToRun(a *control.Actor, trial Trial) bool {
	outline := c.sim.Outline(a)
	beside, m := placedBeside(a, outline), &c.members[slices.Index(c.sim.Actors, a)]
	differs := func(plan schedule.Plan) bool {
		return !plan.Plain() || plan.Template.SkipsScheduler() ||
			plan.Template.Eligible().Digest() != m.nodes.Digest() ||
			!slices.Equal(c.sim.Usage.Demand(plan), c.sim.Usage.Demand(m.podSet.Plans...))
	}
	if !outline.Regular || len(outline.Plans) == 0 || slices.ContainsFunc(m.podSet.Plans, differs) {
		return outline.Regular && c.sure(a, outline.Plans, beside, trial)
	}
	status := c.sim.Status()
	key := status.Absent.Digest().And(status.Dead.Digest()).And(status.Cordoned.Digest()).
		Int(m.sort).Int(beside - m.podSet.Peak).Int(trial.Lost)
	if _, known := c.plain[key]; !known {
		c.plain[key] = c.sure(a, outline.Plans, beside, trial)
	}
	return c.plain[key]
}

// SureOfMore reports whether this many further pods of an actor all run. The plans are one of each sort that they have.
func (c *Crowd) SureOfMore(a *control.Actor, plans []schedule.Plan, more int) bool {
	outline := c.sim.Outline(a)
	beside := max(placedBeside(a, outline), a.Most()+more-1)
	return outline.Regular && c.sure(a, slices.Concat(outline.Plans, plans), beside, Trial{})
}

func (c *Crowd) sure(a *control.Actor, plans []schedule.Plan, beside int, trial Trial) bool {
	q := &query{Room: Room{c.sim.State}, Trial: trial, everyone: c.everyone}
	q.Again = q.Again || a.Updates() || c.sim.Preempting()
	own := a.PodSet()
	own.Plans = distinctPlans(c.sim.State, slices.Concat(own.Plans, plans))
	var argued []schedule.Plan
	for _, plan := range plans {
		if slices.ContainsFunc(argued, plan.Alike) {
			continue
		}
		if !q.about(plan) {
			return false
		}
		own.Peak = beside
		if m := &c.members[slices.Index(c.sim.Actors, a)]; beside < m.podSet.Peak {
			own.Peak = min(beside, m.near(q, true)-1)
		}
		if q.rivals = c.rivalsOf(a, q); own.Peak > 0 {
			q.rivals = append(q.rivals, own)
		}
		if !q.sureToRun() {
			return false
		}
		argued = append(argued, plan)
	}
	return true
}

// rivalsOf lists the other actors' pods that bear on the query's plan.
func (c *Crowd) rivalsOf(a *control.Actor, q *query) []schedule.PodSet {
	counters := slices.Clone(q.repellers)
	for _, spread := range q.spreads {
		counters = append(counters, spread.Counter)
	}
	var rivals []schedule.PodSet
	// place is by sort: 0 until it is met, then 1 + its index in rivals, or -1 if it uses other nodes.
	place := make([]int, c.sorts)
	for i := range c.members {
		m := &c.members[i]
		counted := slices.ContainsFunc(counters, func(counter *schedule.Counter) bool {
			return counts(counter, m.podSet)
		})
		podSet := m.podSet
		podSet.Peak = m.near(q, counted)
		switch at := place[m.sort]; {
		case c.sim.Actors[i] == a || podSet.Peak == 0:
		case counted || m.shares || podSet.PerNode > 0 || q.clashesWith(podSet) || q.sharesStockWith(podSet):
			rivals = append(rivals, podSet)
		case at > 0:
			rivals[at-1].Peak += podSet.Peak
		case at == 0 && m.nodes.Meets(q.plan.Template.Eligible()):
			rivals = append(rivals, podSet)
			place[m.sort] = len(rivals)
		default:
			place[m.sort] = -1
		}
	}
	return rivals
}
