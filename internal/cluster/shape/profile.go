package shape

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster/scheduler"
)

// asScheduled returns a spec that also has the hard rules of its scheduler's profile, since
// the labels that those name are assumed as a pod's own are.
func asScheduled(spec *corev1.PodSpec, config *scheduler.Config) *corev1.PodSpec {
	profile, _ := config.Profile(spec.SchedulerName)
	if profile.Object == nil || spec.NodeName != "" {
		return spec
	}
	out := spec.DeepCopy()
	if len(spec.TopologySpreadConstraints) == 0 {
		for _, constraint := range profile.DefaultSpread {
			if constraint.WhenUnsatisfiable == corev1.DoNotSchedule {
				out.TopologySpreadConstraints = append(out.TopologySpreadConstraints, constraint)
			}
		}
	}
	if profile.AddedAffinity == nil || profile.AddedAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return out
	}
	if out.Affinity == nil {
		out.Affinity = &corev1.Affinity{}
	}
	if out.Affinity.NodeAffinity == nil {
		out.Affinity.NodeAffinity = &corev1.NodeAffinity{}
	}
	required := &out.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	*required = both(*required, profile.AddedAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	return out
}

// both selects the nodes that two selectors do. The first may be nil.
func both(own, added *corev1.NodeSelector) *corev1.NodeSelector {
	if own == nil {
		return added
	}
	product := &corev1.NodeSelector{}
	for _, a := range own.NodeSelectorTerms {
		for _, b := range added.NodeSelectorTerms {
			product.NodeSelectorTerms = append(product.NodeSelectorTerms, corev1.NodeSelectorTerm{
				MatchExpressions: slices.Concat(a.MatchExpressions, b.MatchExpressions),
				MatchFields:      slices.Concat(a.MatchFields, b.MatchFields),
			})
		}
	}
	return product
}
