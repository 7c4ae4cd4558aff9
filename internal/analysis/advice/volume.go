package advice

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/schedule"
)

// placeLabels are those that the scheduler compares between a volume and a node, zones first.
var placeLabels = []string{
	corev1.LabelTopologyZone,
	corev1.LabelFailureDomainBetaZone,
	corev1.LabelTopologyRegion,
	corev1.LabelFailureDomainBetaRegion,
}

func (a *adviser) volume(o *manifest.Object) {
	pv := manifest.As[corev1.PersistentVolume](o)
	if pv == nil {
		return
	}
	if affinity := pv.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
		at := slices.IndexFunc(
			affinity.Required.NodeSelectorTerms,
			func(t corev1.NodeSelectorTerm) bool { return len(t.MatchFields) > 0 },
		)
		if at >= 0 {
			a.anywhere(
				volumeMatchFields,
				o,
				"the scheduler ignores matchFields in a volume's node affinity, "+
					"so a pod may go where the volume is not; use a node label",
				cause(o, fmt.Sprintf("spec.nodeAffinity.required.nodeSelectorTerms[%d].matchFields", at), "is ignored"),
			)
		}
		return // and the affinity, not the label, is what holds the pod
	}
	at := slices.IndexFunc(placeLabels[:2], func(key string) bool { return pv.Labels[key] != "" })
	if at < 0 || len(a.unlabelledNodes()) == 0 {
		return
	}
	node := a.unlabelledNodes()[0]
	a.here(
		volumeUnlabelledNode,
		o,
		"the scheduler lets its pod go to a node without zone labels, where the volume may not attach; "+
			"label the nodes, or give the volume a node affinity",
		cause(o, fmt.Sprintf("metadata.labels[%s]", placeLabels[at]), "is in %s", pv.Labels[placeLabels[at]]),
		cause(
			node,
			"metadata.labels",
			"has no zone or region label (%d of %d nodes have none)",
			len(a.unlabelledNodes()),
			a.view.Registered().Len(),
		),
	)
}

func (a *adviser) unlabelledNodes() []*manifest.Object {
	if a.unlabelled == nil {
		a.unlabelled = new([]*manifest.Object)
		for _, node := range a.view.Nodes {
			has := func(key string) bool { _, ok := node.Labels[key]; return ok }
			if node.Object != nil && !slices.ContainsFunc(placeLabels, has) {
				*a.unlabelled = append(*a.unlabelled, node.Object)
			}
		}
	}
	return *a.unlabelled
}

// storageOf lists the volumes that a workload has, and the classes of those that it will get.
func (a *adviser) storageOf(w cluster.Workload) []*manifest.Object {
	var found []*manifest.Object
	for _, claim := range a.claimsOf(w) {
		for _, existing := range claim.existing {
			found = append(found, a.view.Find(manifest.Ref{Kind: "PersistentVolume", Name: existing.Spec.VolumeName}))
		}
		if claim.unbound > 0 {
			_, class := schedule.ClassOf(a.view, claim.spec)
			found = append(found, class)
		}
	}
	return slices.DeleteFunc(found, func(o *manifest.Object) bool { return o == nil })
}

// claim is one volume of a pod template, over all its pods.
type claim struct {
	spec *corev1.PersistentVolumeClaim
	// owner and field say where its spec is written.
	owner *manifest.Object
	field string
	// existing holds the claims that are bound, and unbound counts the others.
	existing []*corev1.PersistentVolumeClaim
	unbound  int
}

func (a *adviser) claimsOf(w cluster.Workload) []claim {
	var claims []claim
	named := func(name string) *manifest.Object {
		return a.view.Find(manifest.Ref{Kind: "PersistentVolumeClaim", Namespace: w.Namespace, Name: name})
	}
	count := func(c *claim, pvc *corev1.PersistentVolumeClaim) {
		if pvc != nil && pvc.Spec.VolumeName != "" {
			c.existing = append(c.existing, pvc)
		} else {
			c.unbound++
		}
	}
	for i := range w.Claims {
		c := claim{spec: &w.Claims[i], owner: w.Object, field: fmt.Sprintf("spec.volumeClaimTemplates[%d].spec", i)}
		for ordinal := range min(w.Replicas, maxPods) {
			count(
				&c,
				manifest.As[corev1.PersistentVolumeClaim](
					named(fmt.Sprintf("%s-%s-%d", c.spec.Name, w.Name, w.FirstOrdinal+ordinal)),
				),
			)
		}
		claims = append(claims, c)
	}
	for i, volume := range w.Spec.Volumes {
		if pvc, owner := a.view.ClaimOf(w, volume); pvc != nil {
			c := claim{spec: pvc, owner: owner, field: "spec"}
			count(&c, pvc)
			claims = append(claims, c)
		} else if volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil && a.Manifests != nil {
			template := volume.Ephemeral.VolumeClaimTemplate
			claims = append(claims, claim{
				spec:    &corev1.PersistentVolumeClaim{ObjectMeta: template.ObjectMeta, Spec: template.Spec},
				owner:   w.Object,
				field:   fmt.Sprintf("%s.volumes[%d].ephemeral.volumeClaimTemplate.spec", w.SpecField(), i),
				unbound: w.Replicas,
			})
		}
	}
	return claims
}

// maxPods is the most that a cluster supports; it bounds the work on an absurd replica count.
const maxPods = 150_000
