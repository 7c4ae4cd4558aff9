package search

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
)

// workloadSet is a set of workloads that remembers their order.
type workloadSet struct {
	list []*control.Workload
	has  map[*control.Workload]bool
}

func workloadSetOf(workloads []*control.Workload) *workloadSet {
	c := &workloadSet{}
	for _, w := range workloads {
		c.add(w)
	}
	return c
}

func (c *workloadSet) add(w *control.Workload) {
	if w == nil || c.has[w] {
		return
	}
	if c.has == nil {
		c.has = map[*control.Workload]bool{}
	}
	c.list, c.has[w] = append(c.list, w), true
}

func (c *workloadSet) hasAny(workloads []*control.Workload) bool {
	return slices.ContainsFunc(workloads, func(w *control.Workload) bool { return c.has[w] })
}

func byName(a, b *control.Workload) int { return cluster.CompareRefs(a.Ref, b.Ref) }

func (c *workloadSet) sorted() []*control.Workload {
	return slices.SortedFunc(slices.Values(c.list), byName)
}

func union[T comparable](list, more []T) []T {
	for _, value := range more {
		if !slices.Contains(list, value) {
			list = append(slices.Clip(list), value)
		}
	}
	return list
}

// A play with more workloads than this, or with more pods beside those of the
// one being judged, would not get through even one sampled history quickly.
const (
	mostActors    = 120
	mostOtherPods = 600
)

func podsOf(workloads []*control.Workload) int {
	pods := 0
	for _, w := range workloads {
		pods += w.Most()
	}
	return pods
}

func tooLarge(workloads []*control.Workload) bool {
	return len(workloads) > mostActors || podsOf(workloads[1:]) > mostOtherPods
}

// Bystanders beyond both of these numbers are a crowd, whose histories a search seldom gets through.
const (
	fewBystanders    = 3
	fewBystanderPods = 16
)

func (p *play) inCrowd() bool {
	return p.core != nil && len(p.participants)-len(p.core) > fewBystanders &&
		podsOf(p.participants)-podsOf(p.core) > fewBystanderPods
}

// takeInRelated makes the play's participants these workloads and all that bear on them and
// may move. It reports false, and changes nothing, if they are too many.
func (p *play) takeInRelated(seeds []*control.Workload) bool {
	c := workloadSetOf(slices.Concat(seeds, p.promotedVictims()))
	if !p.closeOverRelations(c, 0, mostActors) || tooLarge(c.list) {
		return false
	}
	slices.SortFunc(c.list[1:], byName)
	p.participants = c.list
	return true
}

// closeOverRelations adds what bears on the members from some index on. It gives up beyond the most.
func (p *play) closeOverRelations(c *workloadSet, from, most int) bool {
	for i := from; i < len(c.list); i++ {
		if len(c.list) > most {
			return false
		}
		w := c.list[i]
		for _, r := range p.relationsOf(w) {
			// A budget also ranks the victims of a preemption, but only pods that move change its count.
			matters := r.kind != sharesBudget || p.evicts() || p.everyone
			switch {
			case c.has[r.other] || !matters:
			case r.kind == sharesClaim, p.moves(r.other), r.kind == sharesBudget && p.dies(r.other):
				c.add(r.other)
			}
		}
		for _, other := range p.quotaRivals(w, i == 0) {
			c.add(other)
		}
	}
	return true
}

func (p *play) takesPart(w *control.Workload) bool {
	return slices.ContainsFunc(p.participants, func(member *control.Workload) bool { return member.Ref == w.Ref })
}

func (p *play) evicts() bool { return p.Scenario.Evicts() }

// moves reports whether some pod of a workload may come or go in this play.
func (p *play) moves(w *control.Workload) bool {
	return p.placesPods(w) || p.exposed(w) ||
		p.lowestPriorityOf(w) < p.groupOf(p.Workload).Priority && p.subjectMayPreempt()
}

// dies reports whether a loss may take a pod of a workload, which for a DaemonSet's is no move.
func (p *play) dies(w *control.Workload) bool {
	return p.played().Kills() && p.nodesOf(w).Meets(p.targeted)
}

// sharesBudgetWithLost reports whether a loss may take pods of an outsider from a budget of the judged workload.
func (p *play) sharesBudgetWithLost() bool {
	return p.played().Kills() && slices.ContainsFunc(p.relationsOf(p.Workload), func(r relation) bool {
		return r.kind == sharesBudget && !p.takesPart(r.other) && (p.moves(r.other) || p.dies(r.other))
	})
}

// placesPods reports whether a workload is under way, or has a pod that the scenario displaces.
func (p *play) placesPods(w *control.Workload) bool {
	if w.Deploying() && !w.Dormant {
		return true
	}
	return !w.Manager.PerNode() && p.displaces() && slices.ContainsFunc(w.Running, func(pod *cluster.Pod) bool {
		return pod.Node() != cluster.NoNode && p.targeted.Has(pod.Node()) && !pod.Mirror()
	})
}

// quotaRivals lists the workloads that may take the quota which w needs, or free it.
func (p *play) quotaRivals(w *control.Workload, isSubject bool) []*control.Workload {
	if !p.view.HasIn("ResourceQuota", w.Namespace) {
		return nil
	}
	rivals := []*control.Workload{w}
	for _, other := range p.deploying {
		if other.Ref != w.Ref && other.Namespace == w.Namespace {
			rivals = append(rivals, other)
		}
	}
	if !isSubject && slices.Contains(rivals, p.Workload) {
		return nil
	}
	rollsOut := isSubject && p.Scenario.RollsOut()
	// In a chain, the surge of a rollout may take what the phase before has freed.
	chained := rollsOut && p.displaces()
	binds := (len(rivals) > 1 || chained) && p.Catalog.QuotaBinds(w.Namespace, rivals, rollsOut)
	if !binds {
		rivals = nil
	}
	// Under a quota that cannot hold all pods, one workload takes what another's pod has freed.
	contenders := p.contendersIn(w.Namespace)
	if binds && chained {
		contenders = p.Needs.WorkloadsIn(w.Namespace)
	}
	for _, other := range contenders {
		if !other.Dormant && (p.moves(other) || p.dies(other)) {
			rivals = append(rivals, other)
		}
	}
	return rivals
}

// contendersIn lists a namespace's workloads if one of its quotas may not hold all the pods that they ask for.
func (e *Explorer) contendersIn(namespace string) []*control.Workload {
	return e.contenders.Get(namespace, func() []*control.Workload {
		workloads := slices.DeleteFunc(slices.Clone(e.Needs.WorkloadsIn(namespace)), func(w *control.Workload) bool {
			return w.Dormant
		})
		if !e.Catalog.Outgrow(namespace, workloads) {
			return nil
		}
		return workloads
	})
}
