package control

import (
	"fmt"
	"slices"
	"sync"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/schedule"
)

// budgetRule is a PodDisruptionBudget as written.
type budgetRule struct {
	*policyv1.PodDisruptionBudget
	object   *manifest.Object
	selector *cluster.Selector
	// finished is set only where the budget needs the scale of controllers.
	finished []*cluster.Pod
	// report is read at first use, as most budgets of a namespace are not asked about.
	report func() scaleReport
}

func (c *Catalog) budgetsIn(namespace string) []budgetRule {
	return c.budgets.Get(namespace, func() []budgetRule {
		var rules []budgetRule
		for budget, object := range cluster.Each[*policyv1.PodDisruptionBudget](c.View, "PodDisruptionBudget", namespace) {
			rule := budgetRule{PodDisruptionBudget: budget, object: object, selector: cluster.NewSelector(budget.Spec.Selector)}
			if rule.report = func() scaleReport { return scaleReport{} }; needsScale(budget) {
				rule.finished = c.finishedUnder(&rule)
				rule.report = sync.OnceValue(func() scaleReport { return c.readScaleReport(&rule) })
			}
			rules = append(rules, rule)
		}
		return rules
	})
}

// BudgetSelectors lists the selectors of the budgets that cover some pod of a workload.
func (c *Catalog) BudgetSelectors(w *Workload) []*cluster.Selector {
	var selectors []*cluster.Selector
	for _, rule := range c.budgetsIn(w.Namespace) {
		if w.Matches(rule.selector) {
			selectors = append(selectors, rule.selector)
		}
	}
	return selectors
}

// Budgeted reports whether some budget covers a pod.
func (c *Catalog) Budgeted(pod *cluster.Pod) bool {
	return slices.ContainsFunc(c.budgetsIn(pod.Namespace), func(rule budgetRule) bool {
		return rule.selector.Matches(pod.Labels)
	})
}

// Matches reports whether a selector matches a pod that the workload has or will have.
func (w *Workload) Matches(selector *cluster.Selector) bool {
	return slices.ContainsFunc(w.Revisions, func(r *Revision) bool { return selector.Matches(r.Labels) }) ||
		w.Manager == StatefulSet &&
			slices.ContainsFunc(w.Running, func(pod *cluster.Pod) bool { return selector.Matches(pod.Labels) })
}

// budget is a PodDisruptionBudget of a simulation.
type budget struct {
	budgetRule
	// actors are those with a pod template that it selects.
	actors []*Actor
	// standing is the part of its counts that comes from pods which never move.
	standing census
	// lingering are the finished pods that add to its counts.
	lingering []*finishedPod
	// limits is false where the limit is relaxed; strict is false where the selector is.
	limits, strict bool
	evictsUnready  bool
}

// census is what the disruption controller counts.
type census struct {
	pods, healthy int32
	// scale sums the replicas of the pods' controllers; unscaled is true if one of them has none.
	scale    int32
	unscaled bool
}

func (c *census) addController(w *Workload, replicas int32) {
	if w.Manager.Scales() {
		c.scale += replicas
	} else if w.Manager != Bare {
		c.unscaled = true
	}
}

// Budgets holds the PodDisruptionBudgets over a simulation's actors.
type Budgets struct {
	state    *schedule.State
	catalog  *Catalog
	all      []*budget
	finished []*finishedPod
}

// add takes in the budgets over a namespace's actors. Drained is the subject if it is to be drained, or nil.
func (bs *Budgets) add(ns *namespace, drained *Actor) {
	for _, rule := range bs.catalog.budgetsIn(ns.name) {
		if !slices.ContainsFunc(ns.podTemplates, func(m *podTemplate) bool { return rule.selector.Matches(m.Labels) }) {
			continue
		}
		b := &budget{budgetRule: rule, limits: true, strict: true}
		for _, a := range ns.actors {
			for _, m := range a.podTemplates {
				if rule.selector.Matches(m.Labels) {
					m.budgets = append(m.budgets, b)
				}
			}
			if slices.ContainsFunc(a.podTemplates, b.covers) {
				b.actors = append(b.actors, a)
			}
		}
		b.evictsUnready = ptr.Deref(rule.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow
		bs.countStanding(b)
		if b.report().unknown != "" && b.coversAny(drained) {
			bs.state.Guess("whether " + b.report().unknown + " serves a scale, without which budget " + b.Name +
				" allows no eviction")
		}
		if drained != nil && bs.state.Facts != nil {
			bs.relax(b)
		}
		bs.all = append(bs.all, b)
	}
}

func (bs *Budgets) countStanding(b *budget) {
	var seen []*Workload
	for _, pod := range bs.state.View.PodsMatching(b.Namespace, b.selector) {
		if bs.state.Lifted[pod] || pod.Promised() {
			continue
		}
		b.standing.pods++
		if pod.Ready() && !pod.Terminating() {
			b.standing.healthy++
		}
		if owner := bs.catalog.Of(pod); owner != nil && !slices.Contains(seen, owner) {
			seen = append(seen, owner)
			b.standing.addController(owner, owner.Releases[0].Replicas)
		}
	}
	b.standing.scale, b.standing.unscaled = b.standing.scale+b.report().extra, b.standing.unscaled || b.report().failed
	bs.addFinished(b, seen)
}

func (bs *Budgets) relax(b *budget) {
	holds := func(field string, says func() string) bool {
		return bs.state.Facts.Holds(fact.Fact{Object: b.object, Field: field, Says: says})
	}
	field := "spec.minAvailable"
	if b.Spec.MaxUnavailable != nil {
		field = "spec.maxUnavailable"
	}
	b.limits = holds(field, func() string {
		full := b.censusAtFull()
		if full.unscaled && b.needsScale() {
			return "is measured against the replicas of the pods' controllers"
		}
		desired, _ := b.desired(full)
		words := fmt.Sprintf("%d of %s must stay", desired, fact.Count(int(full.pods), "pod"))
		if unready := full.pods - full.healthy; unready == 1 {
			words += " and 1 is not ready"
		} else if unready > 1 {
			words += fmt.Sprintf(" and %d are not ready", unready)
		}
		if full.healthy <= desired {
			return words + ", so none may be evicted"
		}
		return fmt.Sprintf("%s, so %d may be evicted at a time", words, full.healthy-desired)
	})
	b.strict = holds("spec.selector", func() string {
		switch {
		case b.report().failed:
			return "selects pods whose controller has no scale, so the budget reports SyncFailed and allows nothing"
		case slices.ContainsFunc(b.finished, hasNoScale):
			return "also selects the finished pods of a Job, which has no replicas, so the budget allows nothing"
		case b.censusAtFull().unscaled && b.needsScale():
			return "also selects pods of a Job or DaemonSet, which has no replicas, so the budget allows nothing"
		}
		return "selects pods that another budget selects too, and such a pod is never evicted"
	})
	b.evictsUnready = b.evictsUnready || !holds(
		"spec.unhealthyPodEvictionPolicy",
		fact.Saying(
			"unhealthyPodEvictionPolicy is not AlwaysAllow, so a pod that is not ready stays while the budget is unmet",
		),
	)
}

func (b *budget) needsScale() bool { return needsScale(b.PodDisruptionBudget) }

func needsScale(b *policyv1.PodDisruptionBudget) bool {
	return b.Spec.MaxUnavailable != nil || b.Spec.MinAvailable != nil && b.Spec.MinAvailable.Type == intstr.String
}

// desired returns how many healthy pods a budget wants, and false where it
// allows no eviction whatever their number. Percentages round up.
func (b *budget) desired(c census) (int32, bool) {
	switch {
	case b.needsScale() && c.unscaled && b.strict:
		return 0, false
	case b.needsScale():
		stay, _ := cluster.MustStay(b.PodDisruptionBudget, int(c.scale))
		return int32(stay), c.scale > 0
	case b.Spec.MinAvailable != nil:
		return b.Spec.MinAvailable.IntVal, c.pods > 0
	}
	return 0, false
}

func (b *budget) allowed(c census) int32 {
	if desired, ok := b.desired(c); ok {
		return max(c.healthy-desired, 0)
	}
	return 0
}

func (b *budget) census() census {
	c := b.standing
	c.addFinished(b.lingering)
	for _, a := range b.actors {
		before := c.pods
		for _, p := range a.Pods() {
			if p.Phase != schedule.Gone && b.covers(p.podTemplate) {
				if c.pods++; p.Phase == schedule.Ready {
					c.healthy++
				}
			}
		}
		if c.pods > before {
			c.addController(a.Workload, a.replicas())
		}
	}
	return c
}

// censusAtFull counts as a drain begins: the pods as they run, or all that a workload has yet to deploy.
func (b *budget) censusAtFull() census {
	c := b.standing
	c.addFinished(b.lingering)
	for _, a := range b.actors {
		replicas := a.Latest().Replicas
		c.addController(a.Workload, replicas)
		if a.Deploying() {
			c.pods, c.healthy = c.pods+replicas, c.healthy+replicas
			continue
		}
		for _, pod := range a.Running {
			if b.selector.Matches(pod.Labels) {
				if c.pods++; pod.Ready() {
					c.healthy++
				}
			}
		}
	}
	return c
}

func (b *budget) covers(m *podTemplate) bool { return slices.Contains(m.budgets, b) }

func (b *budget) coversAny(a *Actor) bool { return slices.Contains(b.actors, a) }
