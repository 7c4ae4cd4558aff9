package schedule

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
)

// TopologySpread keeps the domains that would not get too far ahead of the emptiest.
var TopologySpread = &Rule{
	Plugin: "PodTopologySpread", Stage: Pods, Elective: true, Compile: compileSpread,
	Words: "topology spread", Local: true, Footprint: spreadFootprint,
}

func spreadFootprint(view *cluster.View, pod *AdmittedPod) (footprint Footprint) {
	for constraint, selector := range pod.constraints(view, nil, corev1.DoNotSchedule) {
		footprint.Counts = append(footprint.Counts, cluster.Term{
			Pull: cluster.Repels, TopologyKey: constraint.TopologyKey, Selector: selector, Namespaces: []string{pod.Namespace},
		})
	}
	return footprint
}

func compileSpread(s *State, t *Template) *Filter {
	if t.spreads = s.counts.newSpreads(t, corev1.DoNotSchedule); len(t.spreads) == 0 {
		return nil
	}
	return &Filter{
		Keep: func(_ *Pod, nodes cluster.NodeSet) {
			for _, c := range t.spreads {
				c.DropAbove(nodes.Keep(c.Topology.Labelled), c.most())
			}
		},
		Passes: func(_ *Pod, n cluster.NodeID) bool {
			return !slices.ContainsFunc(t.spreads, func(c *Spread) bool { return c.refuses(n) })
		},
		Refusals: func(_ *Pod, n cluster.NodeID) (refusals []Refusal) {
			for _, c := range t.spreads {
				if c.refuses(n) {
					refusals = append(refusals, c.refusal(n))
				}
			}
			return refusals
		},
		Layout: func(Plan) Layout { return t.spreadLayout(t.spreads) },
		Bound:  Skew{t.spreads},
	}
}

func (t *Template) spreadLayout(spreads []*Spread) (layout Layout) {
	for _, c := range spreads {
		layout.Sets, layout.Counters = []cluster.NodeSet{t.selected, t.tainted}, append(layout.Counters, c.Counter)
	}
	return layout
}

// Spread is one topology spread constraint of one template.
type Spread struct {
	*Counter
	Selector     *cluster.Selector
	MaxSkew      int32
	MinDomains   int
	HonorsTaints bool
	// Domains counts those that have a node in Within.
	Domains int
	// Joining holds the nodes that would be in Within if they joined. It may be zero.
	Joining cluster.NodeSet

	// self is 1 if the pod matches its own selector.
	self           int32
	honorsAffinity bool
	// labelled holds the nodes with the keys of all constraints of this hardness.
	labelled cluster.NodeSet
}

// SpreadSelector returns the pods that a constraint counts for a pod with these labels.
func SpreadSelector(constraint *corev1.TopologySpreadConstraint, labels map[string]string) *cluster.Selector {
	return cluster.NewSelector(constraint.LabelSelector).
		Narrowed(constraint.MatchLabelKeys, metav1.LabelSelectorOpIn, labels)
}

// Hard reports whether a constraint filters nodes rather than scores them.
func Hard(constraint *corev1.TopologySpreadConstraint) bool {
	return constraint.WhenUnsatisfiable == corev1.DoNotSchedule
}

func (cs *counterSet) newSpreads(t *Template, hardness corev1.UnsatisfiableConstraintAction) []*Spread {
	var spreads []*Spread
	for constraint, selector := range t.constraints(cs.View, cs.Facts, hardness) {
		spreads = append(spreads, cs.newSpread(t, constraint, selector))
	}
	for _, constraint := range spreads {
		for _, other := range spreads {
			constraint.labelled = constraint.labelled.Among(other.Topology.Labelled)
		}
	}
	return spreads
}

func (cs *counterSet) newSpread(
	t *Template,
	constraint *corev1.TopologySpreadConstraint,
	selector *cluster.Selector,
) *Spread {
	c := &Counter{Topology: cs.View.Topology(constraint.TopologyKey), living: true}
	var counted []*Template
	// The scheduler counts nothing for an empty selector, though it matches every pod.
	if !selector.Everything() {
		counted = cs.templates.selectedBy(&cluster.Term{Selector: selector, Namespaces: []string{t.Namespace}})
		c.Standing = cs.standing(cs.View.PodsMatching(t.Namespace, selector))
	}
	cs.add(c, counted)
	compiled := &Spread{
		Counter:    c,
		Selector:   selector,
		MaxSkew:    constraint.MaxSkew,
		MinDomains: 1,
		labelled:   cs.View.AllNodes(),
		honorsAffinity: constraint.NodeAffinityPolicy == nil ||
			*constraint.NodeAffinityPolicy == corev1.NodeInclusionPolicyHonor,
		HonorsTaints: constraint.NodeTaintsPolicy != nil && *constraint.NodeTaintsPolicy == corev1.NodeInclusionPolicyHonor,
	}
	if constraint.MinDomains != nil {
		compiled.MinDomains = int(*constraint.MinDomains)
	}
	if selector.Matches(t.Labels) {
		compiled.self = 1
	}
	return compiled
}

// findDomains applies the inclusion policies. By default a cordoned or dead
// node still makes its domain count.
func (c *Spread) findDomains(t *Template, status *Status) {
	c.Within = c.labelled
	if c.honorsAffinity {
		c.Within = t.selected.Among(c.Within)
	}
	if c.HonorsTaints {
		c.Within = c.Within.Clone().Drop(t.tainted)
		if !t.toleratesCordon {
			c.Within.Drop(status.Cordoned)
		}
		if !t.toleratesDeath {
			c.Within.Drop(status.Dead)
		}
	}
	if c.Joining = status.Absent; c.Joining.Exists() {
		c.Joining, c.Within = c.Joining.Among(c.Within), c.Within.Without(c.Joining)
	}
	c.Domains = c.Topology.DomainsIn(c.Within)
}

// minimum is the fewest pods in any domain, or 0 while there are fewer than minDomains.
func (c *Spread) minimum() int32 {
	if c.Domains < c.MinDomains || c.occupied < c.Domains {
		return 0
	}
	least := int32(-1)
	for _, entry := range c.tallies {
		if entry.pods > 0 && (least < 0 || entry.pods < least) {
			least = entry.pods
		}
	}
	return least
}

// most is how many pods a domain may have before this one:
// pods + self - minimum <= maxSkew.
func (c *Spread) most() int32 { return c.minimum() + c.MaxSkew - c.self }

func (c *Spread) refuses(n cluster.NodeID) bool {
	return !c.Topology.Labelled.Has(n) || c.at(n) > c.most()
}

func (c *Spread) refusal(n cluster.NodeID) Refusal {
	key, domain := c.Topology.Key, fact.Domain(c.Topology.Key)
	if !c.Topology.Labelled.Has(n) {
		return plainly("lacks the label "+key+", which the pod spreads over", "give it the label "+key)
	}
	skew := c.at(n) + c.self - c.minimum()
	why := fmt.Sprintf("%s in its %s, %d in the emptiest", fact.Count(int(c.at(n)), "pod"), domain, c.minimum())
	if c.Domains < c.MinDomains {
		why = fmt.Sprintf("minDomains is %d and it counts %s", c.MinDomains, fact.Count(c.Domains, domain))
	}
	return Refusal{
		Has: int64(c.MaxSkew), Wants: int64(skew), Gap: 0.9,
		Rule:    "would break the spread over " + key,
		Numbers: fmt.Sprintf("skew %d with maxSkew %d: %s", skew, c.MaxSkew, why),
		Remedy:  fmt.Sprintf("raise maxSkew to %d, or give the emptiest %s a node that takes the pod", skew, domain),
	}
}
