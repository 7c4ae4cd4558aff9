package control

import (
	"slices"

	"github.com/berth/berth/internal/kube/schedule"
)

// evictable reports whether a drain can take the pod off its node now.
func (sim *Simulation) evictable(p *Pod) bool {
	return !sim.karpenter.holds(p) && (p.budgetsPermit() || sim.karpenter.overdue(p))
}

// budgetsPermit answers as the API server does to an eviction.
func (p *Pod) budgetsPermit() bool {
	// It asks no budget about a pod in phase Pending.
	if p.Phase == schedule.Bound || p.neverStarted {
		return true
	}
	over := p.podTemplate.budgets
	if strict := slices.DeleteFunc(slices.Clone(over), func(b *budget) bool { return !b.strict }); len(strict) > 1 {
		return false
	}
	return !slices.ContainsFunc(over, func(b *budget) bool { return b.limits && !b.permits(p) })
}

func (b *budget) permits(p *Pod) bool {
	counts := b.census()
	desired, ok := b.desired(counts)
	met := ok && desired > 0 && counts.healthy >= desired || !ok && b.report().staysMet
	return p.Phase == schedule.Unready && (b.evictsUnready || met) || b.allowed(counts) > 0
}
