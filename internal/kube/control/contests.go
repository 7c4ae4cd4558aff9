package control

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/admit"
)

// findContests adds the refusals of claims that grow under a quota which cannot hold them beside the others.
func (r *Refusals) findContests(previous []*manifest.Object, oldOf func(manifest.Ref) *manifest.Object) {
	view := r.catalog.View
	changes, seen := map[string][]admit.ClaimChange{}, map[manifest.Ref]bool{}
	for i, object := range slices.Concat(r.applied, previous) {
		claim := manifest.As[corev1.PersistentVolumeClaim](object)
		if claim == nil || seen[object.Ref] || !view.HasIn("ResourceQuota", object.Namespace) {
			continue
		}
		// The quota holds the cluster's claim, whatever size a previous release states.
		old := manifest.As[corev1.PersistentVolumeClaim](cmp.Or(view.Existing(object.Ref), oldOf(object.Ref)))
		change := admit.ClaimChange{Object: object, Claim: claim, Old: old}
		seen[object.Ref] = true
		if stays := i >= len(r.applied) || r.updates[object.Ref] != nil; stays && change.Old != nil {
			change.Claim = change.Old
		}
		changes[object.Namespace] = append(changes[object.Namespace], change)
	}
	r.contests = map[string][]admit.Contest{}
	for namespace, own := range changes {
		if !slices.ContainsFunc(own, admit.ClaimChange.Grows) {
			continue
		}
		own = append(own, r.catalog.templateClaims(namespace, seen)...)
		r.contests[namespace] = admit.Contests(view, namespace, own, r.catalog.held)
		for _, contest := range r.contests[namespace] {
			for ref, refusal := range contest.Refusals {
				r.updates[ref] = cmp.Or(r.updates[ref], refusal)
			}
		}
	}
}

// templateClaims lists those that the releases' StatefulSets make in a namespace, but for the ones that are stated.
func (c *Catalog) templateClaims(namespace string, stated map[manifest.Ref]bool) (changes []admit.ClaimChange) {
	for _, ref := range c.Released() {
		if ref.Namespace != namespace {
			continue
		}
		w := c.Workload(ref)
		if w == nil {
			continue
		}
		templates, names, earlier := w.claimTemplates(), w.templateClaimNames(), 0
		if i := slices.IndexFunc(w.Releases, func(release *Release) bool { return release.Stage == Previous }); i >= 0 {
			earlier = int(w.Releases[i].Replicas)
		}
		for at, name := range names {
			own := manifest.Ref{Kind: "PersistentVolumeClaim", Namespace: namespace, Name: name}
			slots := len(names) / len(templates)
			if stated[own] || c.View.Existing(own) != nil {
				continue
			}
			claim := templates[at/slots]
			claim.Name = name
			change := admit.ClaimChange{
				Object: w.Latest().Object, Path: fmt.Sprintf("spec.volumeClaimTemplates[%d].", at/slots), Claim: &claim,
			}
			if at%slots < earlier {
				change.Old = &claim
			}
			changes = append(changes, change)
		}
	}
	return changes
}

// asCertain returns a contested refusal as certain, if the objects that a workload relies on cannot all fit.
func (r *Refusals) asCertain(refusal *admit.Refusal, namespace string, refs []manifest.Ref) *admit.Refusal {
	if !slices.ContainsFunc(r.contests[namespace], func(c admit.Contest) bool { return c.Dooms(refs) }) {
		return refusal
	}
	certain := *refusal
	certain.Contested = false
	return &certain
}
