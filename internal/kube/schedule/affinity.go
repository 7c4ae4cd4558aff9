package schedule

import (
	"fmt"
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
)

// PodAffinity keeps the domains that hold a pod which matches all of a pod's required terms.
var PodAffinity = &Rule{
	Plugin: "InterPodAffinity", Stage: Pods, Elective: true, Compile: compileAffinity,
	Words: "pod affinity",
	Footprint: func(_ *cluster.View, pod *AdmittedPod) Footprint {
		terms := pod.termsThat(cluster.Attracts)
		return Footprint{Counts: terms, Anchors: terms}
	},
}

func compileAffinity(s *State, t *Template) *Filter {
	terms := t.termsThat(cluster.Attracts)
	if len(terms) == 0 {
		return nil
	}
	matchesAll := func(namespace string, labels map[string]string) bool {
		return !slices.ContainsFunc(terms, func(term cluster.Term) bool { return !s.View.Selects(&term, namespace, labels) })
	}
	standing := slices.DeleteFunc(s.standing(s.View.PodsSelectedBy(&terms[0])), func(pod *cluster.Pod) bool {
		return !matchesAll(pod.Namespace, pod.Labels)
	})
	counted := slices.DeleteFunc(s.templates.selectedBy(&terms[0]), func(other *Template) bool {
		return !matchesAll(other.Namespace, other.Labels)
	})
	var anchors []*Counter
	for _, term := range terms {
		anchors = append(anchors, s.counts.add(&Counter{
			Topology: s.View.Topology(term.TopologyKey), Standing: standing,
			words: func() string {
				return fmt.Sprintf("its affinity needs a %s that has a pod with %s", fact.Domain(term.TopologyKey), term.Selector)
			},
		}, counted))
	}
	// The first pod of a set that is affine to itself may go to any node that has the keys.
	selfAffine := matchesAll(t.Namespace, t.Labels)
	first := func() bool { return selfAffine && !slices.ContainsFunc(anchors, (*Counter).Occupied) }
	lacks := func(c *Counter, n cluster.NodeID) bool {
		return !c.Topology.Labelled.Has(n) || !first() && c.at(n) == 0
	}
	return &Filter{
		Keep: func(_ *Pod, nodes cluster.NodeSet) {
			for _, c := range anchors {
				if nodes.Keep(c.Topology.Labelled); !first() {
					lonely := nodes.Clone()
					c.DropAbove(lonely, 0)
					nodes.Drop(lonely)
				}
			}
		},
		Passes: func(_ *Pod, n cluster.NodeID) bool {
			return !slices.ContainsFunc(anchors, func(c *Counter) bool { return lacks(c, n) })
		},
		Refusals: func(_ *Pod, n cluster.NodeID) (refusals []Refusal) {
			for _, c := range anchors {
				if lacks(c, n) {
					refusals = append(refusals, plainly(c.words(), "give a matching pod the same "+fact.Domain(c.Topology.Key)))
				}
			}
			return refusals
		},
		Layout: func(Plan) Layout {
			sameNode := slices.ContainsFunc(anchors, func(c *Counter) bool { return c.Topology.PerNode() })
			return Layout{Counters: anchors, Sticky: sameNode}
		},
		Bound: Attraction{anchors},
	}
}
