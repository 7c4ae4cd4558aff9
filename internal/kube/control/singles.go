package control

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/schedule"
)

// singles looks after pods that are each their own template: a bare pod, or
// those of a custom controller, which is taken to make each again once it is gone.
type singles struct {
	sim *Simulation
	a   *Actor
	// podTemplates is by slot for a custom controller, and by revision for a bare pod.
	podTemplates []*podTemplate
	// owed is a cell: 1 while a bare pod is to be created.
	owed int32
}

func (b *builder) newSingles(a *Actor) *singles {
	sim := b.sim
	s := &singles{sim: sim, a: a}
	for _, revision := range a.Revisions {
		s.podTemplates = append(s.podTemplates, sim.templates.add(a, revision, nil))
	}
	for slot, pod := range a.Running {
		sim.templates.meet(a, pod, s.podTemplates[slot], nil, slot, cluster.NoNode)
	}
	return s
}

func (s *singles) plans() []schedule.Plan {
	var plans []schedule.Plan
	for _, m := range s.podTemplates {
		plans = append(plans, m.plan(nil, "", cluster.NoNode))
	}
	return plans
}

// adopt creates a bare pod from the manifests, in the place of one that differs.
func (s *singles) adopt() {
	if release := s.a.release(); release.Stage != Live && !slices.ContainsFunc(s.a.Pods(), s.current) {
		s.sim.SetCell(&s.owed, 1)
	}
}

func (s *singles) current(p *Pod) bool {
	return p.Active() && (s.a.Manager == Custom || p.podTemplate.revision.Number == s.a.release().Revision.Number)
}

func (s *singles) sync() {
	if slices.ContainsFunc(s.a.Pods(), s.current) {
		s.sim.SetCell(&s.owed, 0)
	}
}

func (s *singles) creations() []creation {
	var creations []creation
	vacant := func(slot int) bool {
		return !slices.ContainsFunc(s.a.Pods(), func(p *Pod) bool { return p.slot == slot && p.Phase != schedule.Gone })
	}
	if s.a.Manager == Bare {
		if s.owed == 1 && vacant(0) {
			creations = append(
				creations,
				creation{
					actor:       s.a,
					podTemplate: s.podTemplates[s.a.release().Revision.Number],
					count:       1,
					pin:         cluster.NoNode,
					name:        s.a.Name,
				},
			)
		}
		return creations
	}
	for slot, pod := range s.a.Running {
		if vacant(slot) {
			creations = append(
				creations,
				creation{actor: s.a, podTemplate: s.podTemplates[slot], count: 1, slot: slot, pin: cluster.NoNode, name: pod.Name},
			)
		}
	}
	return creations
}

func (s *singles) moves(add func(Move)) {
	for _, p := range s.a.Pods() {
		if p.Active() && !s.current(p) {
			add(Move{kind: remove, pods: []*Pod{p}})
		}
	}
}

func (s *singles) digest() cluster.Digest { return cluster.Digest(s.owed) }
