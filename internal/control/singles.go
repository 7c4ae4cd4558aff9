package control

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/schedule"
)

// singles looks after pods that are each their own template: a bare pod, or
// those of a custom controller, which is taken to make each again once it is gone.
type singles struct {
	w *World
	a *Actor
	// moulds is by slot for a custom controller, and by revision for a bare pod.
	moulds []*mould
	// owed is a cell: 1 while a bare pod is to be created.
	owed int32
}

func (w *World) newSingles(a *Actor) *singles {
	s := &singles{w: w, a: a}
	for _, revision := range a.Revisions {
		s.moulds = append(s.moulds, w.newMould(a, revision, nil))
	}
	for slot, pod := range a.Running {
		w.meet(a, pod, s.moulds[slot], nil, slot, cluster.NoNode)
	}
	return s
}

func (s *singles) plans() []schedule.Plan {
	var plans []schedule.Plan
	for _, m := range s.moulds {
		plans = append(plans, s.w.plan(m, nil, "", cluster.NoNode))
	}
	return plans
}

// adopt creates a bare pod from the manifests, in the place of one that differs.
func (s *singles) adopt() {
	if release := s.a.release(); release.Stage != Live && !slices.ContainsFunc(s.a.Pods(), s.current) {
		s.w.SetCell(&s.owed, 1)
	}
}

func (s *singles) current(p *Pod) bool {
	return p.Active() && (s.a.Manager == Custom || p.mould.revision.Number == s.a.release().Revision.Number)
}

func (s *singles) sync() {
	if slices.ContainsFunc(s.a.Pods(), s.current) {
		s.w.SetCell(&s.owed, 0)
	}
}

func (s *singles) births() []birth {
	var births []birth
	vacant := func(slot int) bool {
		return !slices.ContainsFunc(s.a.Pods(), func(p *Pod) bool { return p.slot == slot && p.Phase != schedule.Gone })
	}
	if s.a.Manager == Bare {
		if s.owed == 1 && vacant(0) {
			births = append(births, birth{actor: s.a, mould: s.moulds[s.a.release().Revision.Number], count: 1, pin: cluster.NoNode, name: s.a.Name})
		}
		return births
	}
	for slot, pod := range s.a.Running {
		if vacant(slot) {
			births = append(births, birth{actor: s.a, mould: s.moulds[slot], count: 1, slot: slot, pin: cluster.NoNode, name: pod.Name})
		}
	}
	return births
}

func (s *singles) moves(add func(Move)) {
	for _, p := range s.a.Pods() {
		if p.Active() && !s.current(p) {
			add(Move{kind: remove, pods: []*Pod{p}})
		}
	}
}

func (s *singles) digest() cluster.Digest { return cluster.Digest(s.owed) }
