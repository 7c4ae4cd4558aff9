package search

import (
	"slices"

	"github.com/berth/berth/internal/analysis/effect"
	"github.com/berth/berth/internal/analysis/need"
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
)

// The functions in this file count how many pods a phase must leave serving, from strategies,
// budgets and where pods run. They need no simulation, and know nothing of preemption.

// uncleared returns a play of the quorums and targets that counting does not clear, or nil if there are none.
func (p *play) uncleared() *play {
	var quorums []*need.Quorum
	var targets []target
	narrows := p.listsTargets()
	for _, q := range p.quorums {
		holds, suspects := p.holds(q)
		if !holds {
			quorums, targets, narrows = append(quorums, q), append(targets, suspects...), narrows && suspects != nil
		}
	}
	if len(quorums) == 0 {
		return nil
	}
	unproved := p.anew(p.Workload)
	unproved.quorums = quorums
	if unproved.participants = unproved.judged(); narrows {
		slices.SortFunc(targets, func(a, b target) int { return int(a.nodes.First() - b.nodes.First()) })
		unproved.targets = slices.CompactFunc(targets, func(a, b target) bool { return a.name == b.name })
		unproved.targeted = p.nodesAtRisk(p.Scenario.Last(), unproved.targets)
	}
	return unproved
}

// holds reports whether a quorum is sure to keep its need. If not, it may know the only targets at which it does not.
func (p *play) holds(q *need.Quorum) (sure bool, suspects []target) {
	last := p.Scenario.Last()
	switch {
	case p.Scenario.IsChain():
		return false, nil
	case last.Means == scenario.Updating:
		latest := p.Workload.Latest()
		defined := latest.Definition()
		_, stopped := defined.Steps(int(latest.Replicas))
		return p.leastServing(q)-stopped >= q.Pods, nil
	case last.Means != scenario.Evicting && last.Means != scenario.Killing:
		return false, nil
	case last.Means == scenario.Evicting && p.guarded(q):
		return true, nil
	case slices.ContainsFunc(q.Members, (*control.Workload).Deploying):
		// Of a workload that needs one pod, a loss leaves that one or is an outage.
		alone := len(q.Members) == 1 && q.Members[0] == p.Workload
		return last.Means == scenario.Killing && alone && q.Pods == 1 && q.Replicas > 1 &&
			p.leastServing(q) == q.Replicas, nil
	}
	suspects = p.breakingTargets(q)
	return len(suspects) == 0, suspects
}

// leastServing is how many of a quorum's pods are sure to serve when the deploy has settled.
func (p *play) leastServing(q *need.Quorum) int {
	serving := 0
	for _, w := range q.Members {
		unready := 0
		for _, pod := range w.Running {
			if pod.Node() != cluster.NoNode && !pod.Ready() {
				unready++
			}
		}
		// A scenario starts only where its own workload runs. An unready pod can hold up an update, which later goes on.
		runs := w == p.Workload || !w.Deploying() || p.sureToDeploy(w)
		if runs && (unready == 0 || !w.Deploying() || !w.Updates()) {
			serving += max(int(w.Latest().Replicas)-unready, 0)
		}
	}
	return serving
}

func (p *play) sureToDeploy(w *control.Workload) bool {
	return p.deploys.Get(w, func() bool {
		answer := p.Ask(p.ctx, Question{Workload: w, Scenario: scenario.Deploy})
		return answer.Exhaustive && len(answer.Outcomes) == 0
	})
}

// guarded reports whether a budget over just the quorum's pods refuses every eviction that would break it.
func (p *play) guarded(q *need.Quorum) bool {
	if p.Scenario.Upgrades() && p.Catalog.UpgradeOverridesBudgets() || slices.ContainsFunc(q.Members, p.mayGoWithNode) {
		return false
	}
	running := 0
	for _, w := range q.Members {
		// A budget has no say in what a controller deletes.
		if running += len(w.Running); w.Deploying() && w.Updates() && p.leastServing(q) < q.Replicas {
			return false
		}
	}
	return slices.ContainsFunc(p.Catalog.Guards(q.Members...), func(g control.Guard) bool {
		stranger := func(w *control.Workload) bool {
			return w.Namespace == q.Members[0].Namespace && !slices.Contains(q.Members, w) && w.Matches(g.Selector)
		}
		// A member that has no pod for a moment drops out of the replicas that a budget is measured against.
		return g.Whole && g.Keeps >= q.Pods && (!g.Scaled || len(q.Members) == 1) &&
			len(p.view.PodsMatching(g.Object.Namespace, g.Selector)) == running && !slices.ContainsFunc(p.deploying, stranger)
	})
}

// breakingTargets lists the targets that hold too many of a quorum's pods, which stay where they run until then.
func (p *play) breakingTargets(q *need.Quorum) []target {
	var serving, own []cluster.NodeID
	last := p.Scenario.Last()
	for _, w := range q.Members {
		for _, pod := range w.Running {
			// An upgrade may come to the ready replacement of a pod that was not.
			if n := pod.Node(); n != cluster.NoNode && (pod.Ready() || !last.TakesTarget() && p.targeted.Has(n)) {
				serving = append(serving, n)
			}
		}
	}
	if last.Means == scenario.Killing && !p.Workload.Deploying() {
		for _, pod := range p.Workload.Running {
			own = append(own, pod.Node())
		}
	}
	breaks := func(takes func(cluster.NodeID) bool) bool {
		step := effect.Step{Placed: len(own), Lost: count(own, takes), Before: len(serving), Need: q.Pods}
		step.After = step.Before - count(serving, takes)
		return effect.Unavailable.AtStep(step) > 0
	}
	var targets []target
	switch {
	case !last.TakesTarget():
		if breaks(p.targeted.Has) {
			targets = append(targets, target{nodes: p.targeted})
		}
	case len(p.targets) > 0:
		targets = slices.DeleteFunc(slices.Clone(p.targets), func(t target) bool { return !breaks(t.nodes.Has) })
	default:
		for _, n := range slices.Compact(slices.Sorted(slices.Values(serving))) {
			if breaks(func(other cluster.NodeID) bool { return other == n }) {
				targets = append(targets, p.nodeTarget(n))
			}
		}
	}
	return targets
}

func count[T any](list []T, test func(T) bool) int {
	passed := 0
	for _, value := range list {
		if test(value) {
			passed++
		}
	}
	return passed
}

// alone returns the subject's own quorum if the question is about nothing else, and a single drain or loss.
func (p *play) alone() *need.Quorum {
	if len(p.quorums) == 1 && len(p.judged()) == 1 && p.listsTargets() && p.undisturbed {
		return p.quorums[0]
	}
	return nil
}

// keptApart reports whether a rule gives each target at most one of the subject's pods, which it can spare.
func (p *play) keptApart(sim *control.Simulation) bool {
	q := p.alone()
	return q != nil && q.Replicas > q.Pods && p.separated(sim)
}

// spreadForGood reports whether the pods that the deploy has placed so far already outlast every target.
func (s *search) spreadForGood() bool {
	q := s.alone()
	if q == nil || s.avoid&^s.avoided != 0 || s.sim.Preempting() || s.leastServing(q) < q.Replicas {
		return false
	}
	nodes, most := s.sim.Lasting(), 0
	for _, t := range s.targets {
		most = max(most, count(nodes, t.nodes.Has))
	}
	if len(s.targets) == 0 {
		for _, n := range nodes {
			most = max(most, count(nodes, func(other cluster.NodeID) bool { return other == n }))
		}
	}
	return len(nodes)-most >= q.Pods
}
