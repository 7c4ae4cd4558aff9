package control

import (
	"fmt"
	"slices"
	"sort"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/admit"
	"github.com/berth/berth/internal/kube/schedule"
)

// rollsOut reports whether an actor may be rolled out after the deploy.
func (sim *Simulation) rollsOut(a *Actor) bool {
	return sim.options.RollsOut && (a == sim.Subject || sim.options.AllRollOut)
}

// RollOut begins the rollout of one actor, and reports false if it has none to come.
func (sim *Simulation) RollOut(a *Actor) bool {
	if int(a.released) == len(a.releases) || a.releases[a.released].Stage != Restarted {
		return false
	}
	sim.SetCell(&a.released, a.released+1)
	a.adopt()
	sim.settleAmong([]*Actor{a})
	return true
}

// Scaling describes the pods that an actor would make beyond its replicas. They are
// plans for the caller to add to the state, since there may be more than a controller could follow.
type Scaling struct {
	sim         *Simulation
	actor       *Actor
	podTemplate *podTemplate
	// requests are those of a StatefulSet's claim templates, and kept the claims that its further
	// ordinals have already.
	requests []*schedule.Request
	kept     [][]*schedule.Claim
}

// prepareScaling must come before the state is sealed, since a claim can bring a dimension.
func (b *builder) prepareScaling(a *Actor) {
	s := &Scaling{sim: b.sim, actor: a}
	switch c := a.controller.(type) {
	case *deployment:
		s.podTemplate = c.setOf(a.Latest().Revision.Number).podTemplate
	case *statefulSet:
		if len(c.podTemplates[0]) == 0 {
			// With no ordinal at all, there is no template for the rules that name one.
			return
		}
		s.podTemplate = c.podTemplate(a.Latest().Revision.Number, int(a.Latest().Replicas))
		s.addClaims()
	default:
		return
	}
	a.Scaling = s
}

func (s *Scaling) addClaims() {
	sim, a, templates := s.sim, s.actor, s.actor.claimTemplates()
	for i := range templates {
		source := schedule.ClaimSource{
			Claim: &templates[i], Object: a.Latest().Object, Path: fmt.Sprintf("spec.volumeClaimTemplates[%d].", i),
		}
		s.requests = append(s.requests, sim.Storage.NewRequest(source))
	}
	for ordinal := a.Latest().Definition().FirstOrdinal + int(a.Latest().Replicas); ; ordinal++ {
		name := func(t corev1.PersistentVolumeClaim) string { return fmt.Sprintf("%s-%s-%d", t.Name, a.Name, ordinal) }
		if !slices.ContainsFunc(templates, func(t corev1.PersistentVolumeClaim) bool {
			const kind = "PersistentVolumeClaim"
			_, object := cluster.Get[*corev1.PersistentVolumeClaim](sim.View, kind, a.Namespace, name(t))
			return object != nil
		}) {
			return
		}
		var claims []*schedule.Claim
		for i, t := range templates {
			request := func() *schedule.Request { return s.requests[i] }
			claims = append(claims, sim.Storage.ClaimNamed(a.Namespace, name(t), request))
		}
		s.kept = append(s.kept, claims)
	}
}

// Kept counts the further pods that would find their claims there already.
func (s *Scaling) Kept() int { return len(s.kept) }

// Plan returns the pod that comes after this many further ones.
func (s *Scaling) Plan(after int) schedule.Plan {
	if len(s.requests)+len(s.podTemplate.ephemerals) == 0 {
		return s.podTemplate.plan(nil, "", cluster.NoNode)
	}
	name := fmt.Sprintf("%s-further-%d", s.actor.Name, after)
	if after < len(s.kept) {
		return s.podTemplate.plan(s.kept[after], name, cluster.NoNode)
	}
	var own []*schedule.Claim
	for _, request := range s.requests {
		own = append(own, schedule.NewClaim(s.actor.Namespace, request.Source.Claim.Name+"-"+name, request))
	}
	return s.podTemplate.plan(own, name, cluster.NoNode)
}

// Admitted counts the further pods that admission lets in now, up to most. Where
// that is fewer, byQuota says whether it is a quota that refuses the next.
func (s *Scaling) Admitted(most int) (count int, byQuota bool) {
	plan := s.Plan(len(s.kept))
	fresh := slices.DeleteFunc(slices.Clone(plan.Claims), func(c *schedule.Claim) bool { return c.Exists })
	tooLarge := func(c *schedule.Claim) bool { return admit.ClaimRefusal(s.sim.View, nil, c.Namespace, c.Size) != "" }
	if s.podTemplate.refusal != "" || s.sim.Storage.Denial(plan) != nil || slices.ContainsFunc(fresh, tooLarge) {
		return 0, false
	}
	for _, q := range s.actor.namespace.quotas {
		used := s.sim.admission.usage(q)
		most = sort.Search(most, func(before int) bool {
			extra := admit.Charge{}
			extra.Add(q.charges[plan.Template], int64(before+1))
			if q.countsDevices {
				extra.Add(admit.Sum(s.podTemplate.ownClaims), int64(before+1))
			}
			for _, c := range fresh {
				if withNewClaims := before + 1 - len(s.kept); withNewClaims > 0 {
					extra.Add(admit.ClaimCharge(q.ResourceQuota, c.Request), int64(withNewClaims))
				}
			}
			return q.Exceeded(used, extra) != ""
		})
	}
	return most, true
}
