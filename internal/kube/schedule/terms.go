package schedule

import (
	"fmt"
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
)

func appendOnce[T comparable](list []T, value T) []T {
	if slices.Contains(list, value) {
		return list
	}
	return append(list, value)
}

// selectedBy counts the pods that a term selects.
func (cs *counterSet) selectedBy(term *cluster.Term) *Counter {
	return cs.shared(term.Digest().Text("selected"), func() *Counter {
		return cs.add(&Counter{
			Topology: cs.View.Topology(term.TopologyKey),
			Standing: cs.standing(cs.View.PodsSelectedBy(term)),
			words: func() string {
				return fmt.Sprintf(
					"its anti-affinity forbids a %s that has a pod with %s",
					fact.Domain(term.TopologyKey),
					term.Selector,
				)
			},
		}, cs.templates.selectedBy(term))
	})
}

// carrying counts the pods that have a term, which selects the template.
func (cs *counterSet) carrying(term *cluster.Term, selected *Template) *Counter {
	digest := term.Digest()
	return cs.shared(digest.Text("carried"), func() *Counter {
		c := &Counter{
			Topology: cs.View.Topology(term.TopologyKey),
			words: func() string {
				return fmt.Sprintf(
					"another pod of this %s has anti-affinity to pods with %s",
					fact.Domain(term.TopologyKey),
					term.Selector,
				)
			},
		}
		for _, held := range cs.View.TermsSelecting(selected.Namespace, selected.Labels) {
			if pods := cs.standing(held.Pods); len(pods) > 0 && held.Digest() == digest && cs.holdsTerm(held, pods) {
				c.Standing = append(c.Standing, pods...)
			}
		}
		return cs.add(c, cs.templates.carriers[digest])
	})
}

func (cs *counterSet) holdsTerm(held *cluster.HeldTerm, pods []*cluster.Pod) bool {
	return held.Pull != cluster.Repels || cs.Facts.Holds(fact.Fact{
		Object: pods[0].Object, Field: "spec." + held.Field(),
		Says: func() string {
			return fmt.Sprintf(
				"keeps pods with %s out of the %s of %s",
				held.Selector,
				fact.Domain(held.TopologyKey),
				fact.Count(len(pods), "running pod"),
			)
		},
	})
}

// termsThat lists a pod's terms of one kind.
func (p *AdmittedPod) termsThat(pull cluster.Pull) []cluster.Term {
	var terms []cluster.Term
	for _, term := range p.Terms {
		if term.Pull == pull {
			terms = append(terms, term)
		}
	}
	return terms
}
