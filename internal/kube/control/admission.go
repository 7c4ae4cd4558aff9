package control

import (
	"slices"

	"github.com/berth/berth/internal/kube/admit"
	"github.com/berth/berth/internal/kube/schedule"
)

// admission decides whether the API server lets in a pod or a claim now.
type admission struct {
	state      *schedule.State
	catalog    *Catalog
	namespaces map[string]*namespace
	quotas     []*quota
	// rationed are the namespaces in which a quota counts ResourceClaims.
	rationed []*namespace
	// openClaims are the lasting claims that did not exist, or were not bound, at the start.
	openClaims []*schedule.Claim
	// claimProblems gives the claims that a LimitRange refuses.
	claimProblems map[*schedule.Request]string
	// applied is a cell: 1 once the policies of the manifests are in force.
	applied int32
}

// refusal returns why admission refuses the pod now, or "".
func (ad *admission) refusal(b creation) string {
	b.podTemplate = ad.asAdmittedNow(b.podTemplate)
	if b.podTemplate.refusal != "" {
		return b.podTemplate.refusal
	}
	var missing []*schedule.Claim
	for _, c := range b.own {
		if !c.Exists {
			if problem := ad.claimProblems[c.Request]; problem != "" {
				return "its claim " + problem
			}
			missing = append(missing, c)
		}
	}
	if len(b.podTemplate.claims)+len(b.own) > 0 {
		denial := ad.state.Storage.Denial(
			schedule.Plan{Template: b.podTemplate.Template, Claims: slices.Concat(b.podTemplate.claims, b.own)},
		)
		if denial != nil {
			return denial.Error()
		}
	}
	return ad.overQuota(b.podTemplate.Namespace, b.podTemplate, missing)
}

// admitsClaim reports whether a claim may be created now, without a pod.
func (ad *admission) admitsClaim(c *schedule.Claim) bool {
	return ad.claimProblems[c.Request] == "" && ad.overQuota(c.Namespace, nil, []*schedule.Claim{c}) == ""
}

func (ad *admission) checkClaimSizes(actors []*Actor) {
	check := func(c *schedule.Claim) {
		if !c.Exists {
			if problem := admit.ClaimRefusal(ad.state.View, ad.state.Facts, c.Namespace, c.Size); problem != "" {
				if ad.claimProblems == nil {
					ad.claimProblems = map[*schedule.Request]string{}
				}
				ad.claimProblems[c.Request] = problem
			}
		}
	}
	for _, a := range actors {
		for _, plan := range a.podSet.Plans {
			for _, c := range plan.Claims {
				check(c)
			}
		}
	}
}

// underPrevious reports whether the policies of a previous release are still in force.
func (ad *admission) underPrevious() bool { return ad.catalog.before != nil && ad.applied == 0 }

// asAdmittedNow returns the pod template as the policies in force leave it.
func (ad *admission) asAdmittedNow(m *podTemplate) *podTemplate {
	if m.earlier != nil && ad.underPrevious() {
		return m.earlier
	}
	return m
}
