package schedule

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
)

// PodAntiAffinity refuses the domains that hold a pod which a pod's required
// terms select, or one whose own terms select the pod.
var PodAntiAffinity = &Rule{
	Plugin: "InterPodAffinity", Stage: Pods, Elective: true, Compile: compileAntiAffinity,
	Words: "pod anti-affinity", Local: true, Footprint: antiAffinityFootprint,
}

func antiAffinityFootprint(view *cluster.View, pod *AdmittedPod) Footprint {
	terms := pod.termsThat(cluster.Repels)
	footprint := Footprint{Counts: terms, Imposes: terms}
	for _, held := range view.TermsSelecting(pod.Namespace, pod.Labels) {
		if held.Pull == cluster.Repels {
			footprint.Heeds = append(footprint.Heeds, held)
		}
	}
	return footprint
}

func compileAntiAffinity(s *State, t *Template) *Filter {
	var repellers []*Counter
	for i := range t.Terms {
		if term := &t.Terms[i]; term.Pull == cluster.Repels {
			repellers = appendOnce(repellers, s.counts.selectedBy(term))
		}
	}
	for _, term := range s.templates.termsSelecting(t) {
		if term.Pull == cluster.Repels {
			repellers = appendOnce(repellers, s.counts.carrying(term, t))
		}
	}
	if len(repellers) == 0 {
		return nil
	}
	return &Filter{
		Keep: func(_ *Pod, nodes cluster.NodeSet) {
			for _, c := range repellers {
				c.DropAbove(nodes, 0)
			}
		},
		Passes: func(_ *Pod, n cluster.NodeID) bool {
			return !slices.ContainsFunc(repellers, func(c *Counter) bool { return c.at(n) > 0 })
		},
		Refusals: func(_ *Pod, n cluster.NodeID) []Refusal { return repelledFrom(n, repellers) },
		Layout:   func(Plan) Layout { return Layout{Counters: repellers} },
		Bound:    Exclusion{Counters: repellers},
	}
}

func repelledFrom(n cluster.NodeID, repellers []*Counter) (refusals []Refusal) {
	// A set that repels itself fails both ways round; one is enough to tell.
	told := map[*cluster.Topology]bool{}
	for _, c := range repellers {
		if pods := int(c.at(n)); pods > 0 && !told[c.Topology] {
			told[c.Topology] = true
			refusals = append(refusals, Refusal{
				Rule: c.words(), Numbers: fact.Count(pods, "such pod"),
				Remedy: "move " + fact.Count(pods, "such pod") + " to another " + fact.Domain(c.Topology.Key), Gap: 1,
			})
		}
	}
	return refusals
}
