package search

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth/berth/internal/analysis/effect"
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/kube/schedule"
)

// visit is the histories of one target in one round.
type visit struct {
	*crowd
	target   target
	watchers []watcher
	round    int
	// involved are the actors that have something to do once the target is hit.
	involved []*control.Actor
}

// playTarget looks for the effects under the scheduler's scores, then by any choice, and then for a way round them.
func (c *crowd) playTarget(t target, watchers []watcher, round, limit int) {
	v := &visit{crowd: c, target: t, watchers: watchers, round: round}
	underScores := func(w watcher) bool { scored, _, _ := w.wants(round); return c.scored && scored&w.part.possible != 0 }
	unseen := func(w watcher) bool { return w.unseen()&w.part.possible != 0 }
	unavoided := func(w watcher) bool { return w.unavoided()&w.part.possible&^w.avoided[w.part.name] != 0 }
	if !slices.ContainsFunc(watchers, func(w watcher) bool { return underScores(w) || unseen(w) || unavoided(w) }) {
		return
	}
	defer c.sim.Rollback(c.sim.Mark())
	if last := c.Scenario.Last(); last.Means != scenario.Applying && last.Unit != scenario.EachNode {
		last.Begin(c.sim, t.nodes, t.name)
		c.steps += len(c.sim.Pods) / podsPerStep
	}
	v.involved = c.busyActors()

	v.history(&plan{scored: c.scored && round < gradingRounds, round: round})
	// Where that has taken all the work, one more history is still worth it for very many.
	if many := slices.DeleteFunc(slices.Clone(watchers), func(w watcher) bool { return !unseen(w) }); !v.canGoOn(limit) {
		v.holdBackAtOnce(many)
	}
	v.favourLowest(unavoided, c.spent()+(limit-c.spent())/3)
	v.holdBack(underScores, true, c.spent()+(limit-c.spent())/3)
	v.holdBack(unseen, false, c.spent()+(limit-c.spent())*3/4)
	v.favour(unavoided, limit)
}

// Changing the status of nodes, and changing it back, costs a step for this many pods.
const podsPerStep = 16

// busyActors lists those that have something to do.
func (c *crowd) busyActors() []*control.Actor {
	leaves := func(p *control.Pod) bool { return p.Marked || p.Phase == schedule.Terminating }
	return slices.DeleteFunc(slices.Clone(c.sim.Actors), func(a *control.Actor) bool {
		v, replaced := c.sim.VerdictOf(a), c.ownPhase() && a == c.sim.Subject
		return v.Runs() && v.Ready == v.Desired && !replaced && !slices.ContainsFunc(a.Pods(), leaves)
	})
}

// holdBack lets the pods of wanting workloads come last. Many at once take little from the load
// that is to shut them out while they are small; where that fails, fewer are tried, down to one.
func (v *visit) holdBack(wanting func(watcher) bool, scored bool, limit int) {
	for _, alike := range v.byPriorityAndNodes(wanting) {
		for size := len(alike); len(alike) > 0 && v.canGoOn(limit); {
			held := slices.Clone(alike[:min(size, len(alike))])
			actors := watchedActors(held)
			// Pod by pod, the load may still shut out the larger ones, which is worth a try now and then.
			packedOnly := v.round%4 != 0 || size > 1 && size < len(alike)
			v.history(&plan{scored: scored, round: v.round, last: setOf(actors), aim: v.aimAt(actors), packedOnly: packedOnly})
			alike = slices.DeleteFunc(alike, func(w watcher) bool { return !wanting(w) })
			failed := len(slices.DeleteFunc(held, func(w watcher) bool { return !wanting(w) }))
			switch {
			case len(actors) == 1 && failed == 1:
				alike = slices.DeleteFunc(alike, func(w watcher) bool { return v.noEasier(w.actor, actors[0]) })
			case failed == len(actors):
				size = max(len(actors)/3, 1)
			case failed == 0:
				size = 2 * len(actors)
			}
		}
	}
}

// holdBackAtOnce plays one history for the largest group of watchers, if that is large.
func (v *visit) holdBackAtOnce(watchers []watcher) {
	wanting := map[*openQuestion]bool{}
	for _, w := range watchers {
		wanting[w.openQuestion] = true
	}
	var held []watcher
	for _, alike := range v.byPriorityAndNodes(func(w watcher) bool { return wanting[w.openQuestion] }) {
		if len(alike) > len(held) {
			held = alike
		}
	}
	if actors := watchedActors(held); len(held) > len(v.sim.Actors)/manyWatchersShare && v.canOverrun() {
		v.history(&plan{round: v.round, last: setOf(actors), aim: v.aimAt(actors), packedOnly: true})
	}
}

// A group is large if it is this share of a crowd.
const manyWatchersShare = 40

// byPriorityAndNodes groups the wanting workloads that have a pod to place, the largest pods first.
func (v *visit) byPriorityAndNodes(wanting func(watcher) bool) [][]watcher {
	var groups [][]watcher
	index, moving := map[cluster.Digest]int{}, setOf(v.involved)
	for _, w := range v.watchers {
		if !wanting(w) || !moving[w.actor] && v.target.nodes.Exists() {
			continue
		}
		group := v.groupOf(w.actor.Workload)
		key := group.On.Digest().Int(int(group.Priority))
		if _, known := index[key]; !known {
			index[key], groups = len(groups), append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], w)
	}
	for _, group := range groups {
		slices.SortStableFunc(group, func(a, b watcher) int { return cmp.Compare(v.sizeOf(b.actor), v.sizeOf(a.actor)) })
	}
	priority := func(group []watcher) int32 { return v.groupOf(group[0].actor.Workload).Priority }
	slices.SortStableFunc(groups, func(a, b []watcher) int { return cmp.Compare(priority(a), priority(b)) })
	return groups
}

// noEasier reports whether an actor's pod is at least as hard to shut out as one that was not.
func (v *visit) noEasier(a, failed *control.Actor) bool {
	if a == failed {
		return true
	}
	larger := v.groupOf(failed.Workload).Each
	return a.PodSet().Plans[0].Plain() &&
		!slices.ContainsFunc(v.groupOf(a.Workload).Each, func(amount cluster.Amount) bool {
			return amount.Value > larger.Of(amount.Name)
		})
}

// favourLowest serves the wanting workloads of the lowest priority, where others outrank them. These end
// with what the higher pods leave, which is the most if the small go first and the large find no node.
func (v *visit) favourLowest(wanting func(watcher) bool, limit int) {
	lowest := int32(math.MaxInt32)
	for _, w := range v.watchers {
		if wanting(w) {
			lowest = min(lowest, v.groupOf(w.actor.Workload).Priority)
		}
	}
	outranks := func(a *control.Actor) bool { return v.groupOf(a.Workload).Priority > lowest }
	if !v.Scenario.Last().TakesTarget() || !slices.ContainsFunc(v.involved, outranks) || !v.canGoOn(limit) {
		return
	}
	defer v.sim.Rollback(v.sim.Mark())
	if !v.run(&plan{round: 1 + 2*(v.round%3/2), above: &lowest}, v.involved) {
		return
	}
	rest := *v
	rest.involved = v.busyActors()
	rest.favour(func(w watcher) bool { return wanting(w) && !outranks(w.actor) }, limit)
}

// favour lets the pods of wanting workloads go first: all together, and then ever fewer.
func (v *visit) favour(wanting func(watcher) bool, limit int) {
	var left []watcher
	for _, w := range v.watchers {
		if wanting(w) {
			left = append(left, w)
		}
	}
	slices.SortStableFunc(left, func(a, b watcher) int { return cmp.Compare(v.sizeOf(a.actor), v.sizeOf(b.actor)) })
	for size, failures := len(left), 0; len(left) > 0 && failures < mostFailures && v.canGoOn(limit); {
		favoured, before := watchedActors(left[:min(size, len(left))]), len(left)
		v.history(&plan{round: v.round, first: setOf(favoured)})
		if left = slices.DeleteFunc(left, func(w watcher) bool { return !wanting(w) }); len(left) < before {
			continue
		}
		if size = max(len(favoured)/4, 1); len(favoured) == 1 {
			left, failures = left[1:], failures+1
		}
	}
}

// After this many single workloads have been favoured in vain, the rest wait for the next round.
const mostFailures = 12

func watchedActors(watchers []watcher) []*control.Actor {
	actors := make([]*control.Actor, len(watchers))
	for i, w := range watchers {
		actors[i] = w.actor
	}
	return actors
}

func setOf(actors []*control.Actor) map[*control.Actor]bool {
	set := make(map[*control.Actor]bool, len(actors))
	for _, a := range actors {
		set[a] = true
	}
	return set
}

// history plays the target once, and tells every watcher how it ended.
func (v *visit) history(plan *plan) {
	defer v.sim.Rollback(v.sim.Mark())
	watchers := v.watchers
	switch last := v.Scenario.Last(); {
	case last.Means == scenario.Applying:
		if !v.deploy(plan) {
			return
		}
	case last.Unit == scenario.EachNode:
		watchers = v.upgrade(plan)
	case !v.run(plan, v.involved):
		return
	}
	v.judge(watchers, plan, effect.Everything)
}

// upgrade takes wave after wave, and returns the watchers that are to be judged at its end.
// A drain that hangs is given up, as an operator would, so that it hides no later one.
func (v *visit) upgrade(plan *plan) []watcher {
	left := slices.Clone(v.watchers)
	settle := func() bool {
		v.steps += len(v.sim.Pods) / podsPerStep
		return v.run(plan, v.busyActors())
	}
	none := v.view.NoNodes()
	for _, wave := range v.Waves {
		if !wave.Surged.Empty() {
			v.sim.Replace(none, none, wave.Surged)
		}
		if v.Scenario.Last().Begin(v.sim, wave.Drained, ""); !settle() {
			return nil
		}
		if _, hangs := v.sim.Waiting(); hangs {
			goesOn := func(w watcher) bool { return v.sim.VerdictOf(w.actor).Blocked == 0 }
			v.judge(slices.DeleteFunc(slices.Clone(left), goesOn), plan, blocked)
			left = slices.DeleteFunc(left, func(w watcher) bool { return !goesOn(w) })
			v.sim.Abandon()
		}
		if v.sim.Replace(wave.Drained, wave.Deleted, wave.Joining); !settle() {
			return nil
		}
	}
	return left
}
