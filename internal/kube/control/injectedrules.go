package control

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/cluster"
)

// giveRules adds to a template the affinity and the spread that admission gave to all the donor's pods.
func (d donor) giveRules(spec, running *corev1.PodSpec, w *Workload) {
	spread := running.TopologySpreadConstraints
	if len(spec.TopologySpreadConstraints) == 0 && len(d.template.TopologySpreadConstraints) == 0 {
		spec.TopologySpreadConstraints = slices.DeleteFunc(
			slices.Clone(spread),
			func(c corev1.TopologySpreadConstraint) bool {
				return !d.own && cluster.NewSelector(c.LabelSelector).Mentions(w.hashLabel())
			},
		)
	}
	shared := d.sharedAffinity(w.Manager.PerNode())
	if shared == nil {
		return
	}
	own, old := ptr.Deref(spec.Affinity, corev1.Affinity{}), ptr.Deref(d.template.Affinity, corev1.Affinity{})
	// The API server itself writes a pod's labels into its pod affinity, so only node affinity can be compared.
	if shared.NodeAffinity != nil && (old.NodeAffinity == nil || d.recorded) &&
		equality.Semantic.DeepEqual(own.NodeAffinity, old.NodeAffinity) {
		own.NodeAffinity = shared.NodeAffinity
	}
	carries := func(part *corev1.Affinity) bool {
		return d.own || !slices.ContainsFunc(podTerms(part), func(term corev1.PodAffinityTerm) bool {
			return cluster.NewSelector(term.LabelSelector).Mentions(w.hashLabel())
		})
	}
	if own.PodAffinity == nil && old.PodAffinity == nil && carries(&corev1.Affinity{PodAffinity: shared.PodAffinity}) {
		own.PodAffinity = shared.PodAffinity
	}
	if own.PodAntiAffinity == nil && old.PodAntiAffinity == nil &&
		carries(&corev1.Affinity{PodAntiAffinity: shared.PodAntiAffinity}) {
		own.PodAntiAffinity = shared.PodAntiAffinity
	}
	if own != (corev1.Affinity{}) {
		spec.Affinity = &own
	}
}

func podTerms(affinity *corev1.Affinity) []corev1.PodAffinityTerm {
	near := ptr.Deref(affinity.PodAffinity, corev1.PodAffinity{})
	far := ptr.Deref(affinity.PodAntiAffinity, corev1.PodAntiAffinity{})
	return slices.Concat(
		near.RequiredDuringSchedulingIgnoredDuringExecution, far.RequiredDuringSchedulingIgnoredDuringExecution,
	)
}

// sharedAffinity returns the affinity that all the pods were given, or nil if their template has it.
// Node affinity that names nodes is each pod's own, and follows from its volumes.
func (d donor) sharedAffinity(daemon bool) *corev1.Affinity {
	affinity := d.pods[0].Spec.Affinity
	differs := func(pod *cluster.Pod) bool { return !equality.Semantic.DeepEqual(pod.Spec.Affinity, affinity) }
	asWritten := affinity == nil || d.recorded && equality.Semantic.DeepEqual(affinity, d.template.Affinity)
	if asWritten || slices.ContainsFunc(d.pods[1:], differs) {
		return nil
	}
	// Only the first pods of a claim are tied.
	affinity = cluster.WithoutTies(affinity)
	if daemon || len(d.pods[0].Claims) > 0 {
		return withoutNodeAffinity(affinity)
	}
	return affinity
}
