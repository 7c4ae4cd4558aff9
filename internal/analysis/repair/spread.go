package repair

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/report"
)

// The minor versions from which Kubernetes has these fields on by default.
const (
	taintsPolicySince   = 26
	matchLabelKeysSince = 27
)

func (s *situation) supports(since int) bool { return s.loaded.Minor == 0 || s.loaded.Minor >= since }

// forSpread loosens a constraint that keeps a pod out.
func (s *situation) forSpread(w *workload, field path) {
	if len(field) < 2 || s.Effect == report.Outage {
		return
	}
	constraint := item(w.Spec.TopologySpreadConstraints, field[1])
	if constraint == nil {
		return
	}
	at, domain := w.spec.to(field[:2]...), fact.Domain(constraint.TopologyKey)
	switch field.last() {
	case "minDomains":
		asked := int(ptr.Deref(constraint.MinDomains, 1))
		s.editBy(w.Object, costSlip, asked-1, func(d *draft, strength int) wording {
			left := asked - 1 - strength
			d.set(at.to("minDomains"), asJSON(left))
			return wording{
				fmt.Sprintf("lower minDomains to %d", left),
				fmt.Sprintf("the pods may run in %s, not %d", fact.Count(left, domain), asked),
			}
		})
	case "nodeTaintsPolicy":
		if s.supports(taintsPolicySince) {
			s.edit(w.Object, costSlip, func(d *draft) wording {
				d.set(at.to("nodeTaintsPolicy"), asJSON(corev1.NodeInclusionPolicyHonor))
				return wording{
					"set nodeTaintsPolicy to Honor in the spread over " + domain + "s",
					"while a " + domain + " is tainted, cordoned or dead the others take its pods, and nothing moves them back",
				}
			})
		}
	case "nodeAffinityPolicy":
		s.edit(w.Object, costSlip, func(d *draft) wording {
			d.set(at.to("nodeAffinityPolicy"), asJSON(corev1.NodeInclusionPolicyHonor))
			return wording{"set nodeAffinityPolicy to Honor", "the pods are even only over the nodes that they select"}
		})
	default:
		index, _ := strconv.Atoi(field[1]) // It has just named an item.
		s.countRevisionsApart(w, costSlip, index)
		s.loosenSpread(w, constraint, at)
	}
}

// honorTaints is for pods that lack room after a loss. Once they have it, a spread that counts the lost domain is next.
func (s *situation) honorTaints(w *workload) {
	if !s.displaced() || !s.blames("Node", "allocatable") || s.blames("", "nodeTaintsPolicy") {
		return
	}
	for i, c := range w.Spec.TopologySpreadConstraints {
		honors := ptr.Deref(c.NodeTaintsPolicy, "") == corev1.NodeInclusionPolicyHonor
		if c.WhenUnsatisfiable == corev1.DoNotSchedule && !honors {
			s.forSpread(w, path{"topologySpreadConstraints"}.at(i).to("nodeTaintsPolicy"))
		}
	}
}

func (s *situation) loosenSpread(w *workload, constraint *corev1.TopologySpreadConstraint, at path) {
	domain := fact.Domain(constraint.TopologyKey)
	// A skew of all the replicas would be no rule at all.
	skew := int(constraint.MaxSkew)
	s.editBy(w.Object, costPlace, w.Replicas-1-skew, func(d *draft, strength int) wording {
		d.set(at.to("maxSkew"), asJSON(skew+1+strength))
		return wording{
			fmt.Sprintf("raise maxSkew to %d in the spread over %ss", skew+1+strength, domain),
			fmt.Sprintf("a %s may hold %d pods more than the emptiest", domain, skew+1+strength),
		}
	})
	s.edit(w.Object, costLastResort, func(d *draft) wording {
		d.set(at.to("whenUnsatisfiable"), asJSON(corev1.ScheduleAnyway))
		d.remove(at.to("minDomains"))
		return wording{
			"only prefer the spread over " + domain + "s (ScheduleAnyway)",
			"the guarantee: all pods may share a " + domain,
		}
	})
}

// countRevisionsApart keeps some of a workload's spreads, by index, from counting the old pods in a rollout.
func (s *situation) countRevisionsApart(w *workload, price cost, spreads ...int) {
	label := w.revisionLabel()
	updates := s.phase().Means == scenario.Updating || s.phase().Means == scenario.Applying
	hasLabel := func(i int) bool { return slices.Contains(w.Spec.TopologySpreadConstraints[i].MatchLabelKeys, label) }
	if label == "" || !updates || !s.supports(matchLabelKeysSince) || slices.ContainsFunc(spreads, hasLabel) {
		return
	}
	s.edit(w.Object, price, func(d *draft) wording {
		var domains []string
		for _, i := range spreads {
			d.push(w.spec.to("topologySpreadConstraints").at(i).to("matchLabelKeys"), asJSON(label))
			domains = append(domains, fact.Domain(w.Spec.TopologySpreadConstraints[i].TopologyKey)+"s")
		}
		return wording{
			"add " + label + " to matchLabelKeys in the spread over " + strings.Join(domains, " and in that over "),
			"old and new pods are spread each by themselves, so together they may be uneven during a rollout",
		}
	})
}

// mendSpreadsTogether is for spreads that conflict with each other. To mend one leaves the causes as they were.
func (s *situation) mendSpreadsTogether(w *workload) {
	var blamed []int
	for i := range w.Spec.TopologySpreadConstraints {
		if slices.ContainsFunc(s.causes, cause{w.Ref, w.spec.to("topologySpreadConstraints").at(i).to("maxSkew")}.equal) {
			blamed = append(blamed, i)
		}
	}
	if len(blamed) > 1 && s.Effect != report.Outage {
		s.countRevisionsApart(w, costSlip+1, blamed...)
	}
}

// keepApart supplies the rule for want of which all pods may be lost at once.
func (s *situation) keepApart(w *workload) {
	key := corev1.LabelHostname
	if s.losesZone() {
		key = s.zoneLabel
	}
	if w.selector() == nil {
		return
	}
	domain, list := fact.Domain(key), w.spec.to("topologySpreadConstraints")
	givesUp := "a pod stays Pending rather than crowd a " + domain + " while another has no room"
	// Without these, the rule would strand pods after a loss and let a rollout end uneven.
	var policy *corev1.NodeInclusionPolicy
	var labelKeys []string
	if s.supports(taintsPolicySince) {
		policy = new(corev1.NodeInclusionPolicyHonor)
	}
	if s.supports(matchLabelKeysSince) && w.revisionLabel() != "" {
		labelKeys = []string{w.revisionLabel()}
	}
	i := slices.IndexFunc(
		w.Spec.TopologySpreadConstraints,
		func(c corev1.TopologySpreadConstraint) bool { return c.TopologyKey == key },
	)
	if i >= 0 {
		s.edit(w.Object, costSlip, func(d *draft) wording {
			at, old := list.at(i), w.Spec.TopologySpreadConstraints[i]
			d.set(at.to("whenUnsatisfiable"), asJSON(corev1.DoNotSchedule))
			d.set(at.to("maxSkew"), asJSON(1))
			if !selects(old.LabelSelector, w.Labels) {
				d.set(at.to("labelSelector"), asJSON(w.selector()))
			}
			if policy != nil && old.NodeTaintsPolicy == nil {
				d.set(at.to("nodeTaintsPolicy"), asJSON(policy))
			}
			if labelKeys != nil && old.MatchLabelKeys == nil {
				d.set(at.to("matchLabelKeys"), asJSON(labelKeys))
			}
			return wording{"require the spread of its own pods over " + domain + "s, with maxSkew 1", givesUp}
		})
	} else {
		s.edit(w.Object, costSlip, func(d *draft) wording {
			d.push(list, asJSON(corev1.TopologySpreadConstraint{
				MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: corev1.DoNotSchedule,
				LabelSelector: w.selector(), NodeTaintsPolicy: policy, MatchLabelKeys: labelKeys,
			}))
			return wording{"add a required spread over " + domain + "s", givesUp}
		})
	}
	s.edit(w.Object, costLeeway, func(d *draft) wording {
		d.push(
			w.spec.to("affinity", "podAntiAffinity", required),
			asJSON(corev1.PodAffinityTerm{LabelSelector: w.selector(), TopologyKey: key}),
		)
		return wording{
			"add a required anti-affinity between " + domain + "s",
			"it can never have more pods than there are " + domain + "s",
		}
	})
}

func selects(selector *metav1.LabelSelector, podLabels labels.Set) bool {
	return cluster.NewSelector(selector).Matches(podLabels)
}
