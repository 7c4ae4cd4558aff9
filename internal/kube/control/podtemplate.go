package control

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/kube/admit"
	"github.com/berth/berth/internal/kube/schedule"
)

// podTemplate is a revision compiled into a simulation.
type podTemplate struct {
	*schedule.Template
	revision *Revision
	refusal  string
	admitted *admit.Pod
	// claims are those that all its pods use, and ephemerals those that each gets anew.
	claims     []*schedule.Claim
	ephemerals []ephemeral
	// ownClaims are the ResourceClaims that each pod gets, where a quota counts them.
	ownClaims []admit.OwnClaim
	// holding is true for a pod template that only describes pods which run already.
	holding bool
	// earlier is nil, or the same pod under the policies of the previous release.
	earlier *podTemplate
	// budgets are those that select its pods.
	budgets []*budget
}

type ephemeral struct {
	volume  string
	request *schedule.Request
}

func (w *Workload) claimTemplates() []corev1.PersistentVolumeClaim {
	return w.Latest().Definition().Claims
}

// podTemplateSet compiles the revisions of a simulation's workloads, with their claims.
type podTemplateSet struct {
	state     *schedule.State
	catalog   *Catalog
	workloads []*Workload
	// all is by schedule.Template.Index.
	all []*podTemplate
}

// add compiles a revision, with extra labels for a pod that rules tell from its siblings.
func (ts *podTemplateSet) add(a *Actor, revision *Revision, extra map[string]string) *podTemplate {
	admitted := ts.catalog.admit(revision, ts.state.Facts)
	admittedPod := admitted.AdmittedPod
	if extra != nil {
		admittedPod = withLabels(ts.state.View, admittedPod, extra)
	}
	m := &podTemplate{
		Template: ts.state.AddTemplate(admittedPod),
		revision: revision,
		refusal:  cmp.Or(admitted.Refusal, revision.reportedRefusal(ts.state.Facts)),
		admitted: admitted,
	}
	for i := range admittedPod.Spec.Volumes {
		if volume := &admittedPod.Spec.Volumes[i]; !slices.ContainsFunc(
			a.claimTemplates(),
			func(t corev1.PersistentVolumeClaim) bool { return t.Name == volume.Name },
		) {
			ts.addVolume(a, m, volume, i)
		}
	}
	ts.all, a.podTemplates = append(ts.all, m), append(a.podTemplates, m)
	if revision.earlier != nil {
		m.earlier = ts.add(a, revision.earlier, extra)
	}
	return m
}

func (ts *podTemplateSet) addVolume(a *Actor, m *podTemplate, volume *corev1.Volume, index int) {
	origin := m.revision.Origin
	field := fmt.Sprintf("%svolumes[%d]", origin.Path, index)
	holds := func(source string, says func() string) bool {
		return ts.state.Facts.Holds(fact.Fact{Object: origin.Object, Field: field + source, Storage: true, Says: says})
	}
	switch {
	case volume.PersistentVolumeClaim != nil:
		name := volume.PersistentVolumeClaim.ClaimName
		if holds(".persistentVolumeClaim.claimName", func() string {
			_, object := cluster.Get[*corev1.PersistentVolumeClaim](ts.state.View, "PersistentVolumeClaim", a.Namespace, name)
			if object == nil {
				return "claim " + name + " does not exist"
			}
			return "mounts claim " + name
		}) {
			m.claims = append(m.claims, ts.namedClaim(a.Namespace, name)...)
		}
	case volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil:
		if template := volume.Ephemeral.VolumeClaimTemplate; holds(
			".ephemeral",
			fact.Saying("every pod gets a volume of its own"),
		) {
			claim := &corev1.PersistentVolumeClaim{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
			source := schedule.ClaimSource{Claim: claim, Object: origin.Object, Path: field + ".ephemeral.volumeClaimTemplate."}
			m.ephemerals = append(m.ephemerals, ephemeral{volume.Name, ts.state.Storage.NewRequest(source)})
		}
	default:
		if claim := ts.state.Storage.InlineClaim(a.Namespace, volume); claim != nil {
			m.claims = append(m.claims, claim)
		}
	}
}

// namedClaim returns the claim of this name, or none where the cluster's description has left it out.
func (ts *podTemplateSet) namedClaim(namespace, name string) []*schedule.Claim {
	if claim := ts.state.Storage.ClaimNamed(namespace, name, nil); claim != nil {
		return []*schedule.Claim{claim}
	}
	if ts.leftOut(namespace, name) {
		return nil
	}
	if claim := ts.claimFromTemplate(namespace, name); claim != nil {
		return []*schedule.Claim{claim}
	}
	return []*schedule.Claim{schedule.MissingClaim(namespace, name)}
}

// leftOut reports whether a claim that is not among the objects must exist all the same.
func (ts *podTemplateSet) leftOut(namespace, name string) bool {
	_, object := cluster.Get[*corev1.PersistentVolumeClaim](ts.state.View, "PersistentVolumeClaim", namespace, name)
	if object != nil {
		return false
	}
	if ts.state.View.CouldNotRead("PersistentVolumeClaim") {
		return true
	}
	inUse := slices.ContainsFunc(ts.state.View.PodsUsing(namespace, name), (*cluster.Pod).Ready)
	if inUse {
		ts.state.Guess(
			"the volume of claim " + namespace + "/" + name + ", which a running pod uses and the cluster's files leave out",
		)
	}
	return inUse
}

// holder returns the pod template that describes what a running pod holds: that of
// its revision, unless the pod differs from one that would be made today.
func (ts *podTemplateSet) holder(a *Actor, pod *cluster.Pod, usual *podTemplate) *podTemplate {
	fits := func(revision *Revision, labels map[string]string) bool {
		admittedPod := ts.catalog.AdmittedPod(revision)
		return slices.Equal(admittedPod.Requests, pod.Requests) && sameLabels(labels, pod.Labels, a.hashLabel()) &&
			waitsAlike(pod, admittedPod.Spec) &&
			(pod.Spec.Priority == nil || admittedPod.Spec.Priority != nil && *admittedPod.Spec.Priority == *pod.Spec.Priority)
	}
	if fits(usual.revision, usual.Labels) {
		return usual
	}
	for _, m := range a.podTemplates {
		if m.holding && m.revision.Number == usual.revision.Number &&
			slices.Equal(m.revision.sample.Requests, pod.Requests) &&
			sameLabels(m.Labels, pod.Labels, "") && waitsAlike(pod, m.revision.Spec) {
			return m
		}
	}
	revision := revisionLike(a.Workload, pod)
	revision.Number, revision.Siblings, revision.exists = usual.revision.Number, usual.revision.Siblings, true
	revision.Spec.Volumes = slices.DeleteFunc(
		slices.Clone(revision.Spec.Volumes),
		func(v corev1.Volume) bool { return len(cluster.DiskPorts(&v)) == 0 },
	)
	m := ts.add(a, revision, nil)
	m.holding = true
	return m
}

// waitsAlike reports whether a pod has a node, or else selects and tolerates as this spec does.
func waitsAlike(pod *cluster.Pod, spec *corev1.PodSpec) bool {
	if !unscheduled(pod) {
		return true
	}
	// A DaemonSet's pod names its node, and one with claims may be tied to theirs.
	sameAffinity := pod.Stays() || len(pod.Claims) > 0 ||
		equality.Semantic.DeepEqual(cluster.RequiredNodeAffinity(&pod.Spec), cluster.RequiredNodeAffinity(spec))
	return sameAffinity && maps.Equal(pod.Spec.NodeSelector, spec.NodeSelector) &&
		!toleratesMore(&pod.Spec, spec) && !toleratesMore(spec, &pod.Spec)
}

// sameLabels overlooks those that differ from pod to pod, and a hash that a hand-written pod lacks.
func sameLabels(template, pod map[string]string, hashLabel string) bool {
	for key, value := range pod {
		if template[key] != value && !slices.Contains(perPodLabels, key) {
			return false
		}
	}
	for key := range template {
		if _, ok := pod[key]; !ok && key != hashLabel {
			return false
		}
	}
	return true
}

// plan gives the pod's claims. Its ephemeral ones are made anew at each call.
func (m *podTemplate) plan(own []*schedule.Claim, pod string, pin cluster.NodeID) schedule.Plan {
	claims := m.claims
	if len(own) > 0 || len(m.ephemerals) > 0 {
		claims = slices.Concat(m.claims, own)
	}
	for _, e := range m.ephemerals {
		claim := schedule.NewClaim(m.Namespace, pod+"-"+e.volume, e.request)
		claim.Ephemeral = true
		claims = append(claims, claim)
	}
	return schedule.Plan{Template: m.Template, Claims: claims, Pin: pin}
}

// plansOf gives a plan for each pod template, with no claims of its own and no pin.
func plansOf(podTemplates []*podTemplate) (plans []schedule.Plan) {
	for _, m := range podTemplates {
		plans = append(plans, m.plan(nil, "", cluster.NoNode))
	}
	return plans
}

// meet prepares a running pod for Start. It has the claims of its pod template, and own.
func (ts *podTemplateSet) meet(
	a *Actor,
	pod *cluster.Pod,
	usual *podTemplate,
	own []*schedule.Claim,
	slot int,
	pin cluster.NodeID,
) {
	if !ts.state.Lifted[pod] {
		return
	}
	holder := usual
	if last := len(a.present) - 1; last < 0 || a.present[last].podTemplate != usual || !pod.Twin(a.present[last].source) {
		holder = ts.holder(a, pod, usual)
	}
	a.present = append(a.present, presence{pod, holder, ts.claimsOf(pod, usual, own), slot, pin})
}

// claimsOf returns the claims of a pod that exists, whose ephemeral ones have their names already.
func (ts *podTemplateSet) claimsOf(pod *cluster.Pod, m *podTemplate, own []*schedule.Claim) []*schedule.Claim {
	claims := slices.Concat(m.claims, own)
	for _, e := range m.ephemerals {
		claim := ts.state.Storage.ClaimNamed(
			pod.Namespace,
			pod.Name+"-"+e.volume,
			func() *schedule.Request { return e.request },
		)
		claim.Ephemeral = true
		claims = append(claims, claim)
	}
	return claims
}
