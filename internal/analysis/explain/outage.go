package explain

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/kube/schedule"
)

const allItsPods = "all its pods"

// missingRule names the rule that would keep the pods apart and is only preferred, too loose, or not there.
// Crowd says how many pods are too many for one target.
func (s Subject) missingRule(crowd string) Reason {
	key := corev1.LabelHostname
	if s.Scenario.Last().Unit == scenario.Zone {
		key = s.ZoneLabel
	}
	revision, domain := s.Workload.Latest().Revision, fact.Domain(key)
	admittedPod := s.Catalog.AdmittedPod(revision)
	cause := func(field, message string) Reason { return Blame(revision.Object, revision.Path+field, message) }
	for _, term := range admittedPod.Terms {
		if term.TopologyKey != key || !s.Catalog.View.Selects(&term, admittedPod.Namespace, admittedPod.Labels) {
			continue
		}
		switch {
		case term.Pull == cluster.Attracts:
			return cause(term.Field(), "all its pods must share a "+domain)
		case term.Pull == cluster.Prefers && term.Weight < 0:
			field := fmt.Sprintf("affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution[%d]", term.Index)
			return cause(field, "only prefers its pods on different "+domain+"s")
		}
	}
	for i := range admittedPod.Spec.TopologySpreadConstraints {
		constraint := &admittedPod.Spec.TopologySpreadConstraints[i]
		field := fmt.Sprintf("topologySpreadConstraints[%d]", i)
		switch {
		case constraint.TopologyKey != key:
		case !schedule.Hard(constraint):
			return cause(field+".whenUnsatisfiable", "only prefers to spread its pods over "+domain+"s")
		case !schedule.SpreadSelector(constraint, admittedPod.Labels).Matches(admittedPod.Labels):
			return cause(field+".labelSelector", "does not select its own pods, so it does not spread them")
		default:
			return cause(field+".maxSkew", "lets one "+domain+" have "+crowd+", and is checked only when a pod is scheduled")
		}
	}
	if s.Scenario.Last().Unit == scenario.Zone {
		return cause("topologySpreadConstraints", "no rule spreads its pods over "+domain+"s")
	}
	return cause("affinity.podAntiAffinity", "no rule keeps its pods on different nodes")
}
