package repair

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/match"
	"github.com/berth/berth/report"
)

const (
	required  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferred = "preferredDuringSchedulingIgnoredDuringExecution"
	topWeight = 100
)

func (s *situation) forAffinity(w *workload, field path) {
	affinity := w.Spec.Affinity
	switch {
	case affinity == nil:
	case field.under("affinity", "nodeAffinity", required) && affinity.NodeAffinity != nil:
		if selector := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution; selector != nil {
			s.forNodeAffinity(w, selector.NodeSelectorTerms, field)
		}
	case field.under("affinity", "podAffinity", required, "*") && affinity.PodAffinity != nil:
		if term := item(affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution, field[3]); term != nil {
			s.softenTerm(
				w,
				field[:4],
				wording{
					"only prefer the pod affinity",
					"the guarantee: the pods need not share a " + fact.Domain(term.TopologyKey) + " with those they seek",
				},
			)
		}
	case field.under("affinity", "podAntiAffinity", required, "*") && affinity.PodAntiAffinity != nil:
		if term := item(affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, field[3]); term != nil {
			s.softenTerm(
				w,
				field[:4],
				wording{
					"only prefer the anti-affinity",
					"the guarantee: the pods that it keeps apart may share a " + fact.Domain(term.TopologyKey),
				},
			)
		}
	}
}

func (s *situation) softenTerm(w *workload, field path, words wording) {
	s.edit(w.Object, costLastResort, func(d *draft) wording {
		at, rule := w.spec.to(field...), w.spec.to(field[:2]...)
		term := d.at(at)
		d.prune(at, rule)
		d.push(rule.to(preferred), asJSON(struct {
			Weight int             `json:"weight"`
			Term   json.RawMessage `json:"podAffinityTerm"`
		}{topWeight, term}))
		return words
	})
}

// describesImage reports whether a label says where a pod's images can run at all.
func describesImage(key string) bool {
	return slices.Contains(
		[]string{corev1.LabelOSStable, corev1.LabelArchStable, corev1.LabelWindowsBuild},
		strings.TrimPrefix(key, "beta."),
	)
}

func (s *situation) dropSelector(w *workload, key string) {
	value, ok := w.Spec.NodeSelector[key]
	if !ok || describesImage(key) {
		return
	}
	s.edit(w.Object, costPlace, func(d *draft) wording {
		d.prune(w.spec.to("nodeSelector", key), w.spec)
		return wording{
			"drop the nodeSelector " + key,
			"the pods may run on nodes without the label " + strings.TrimSuffix(key+"="+value, "="),
		}
	})
}

func (s *situation) forNodeAffinity(w *workload, terms []corev1.NodeSelectorTerm, field path) {
	rule := w.spec.to("affinity", "nodeAffinity")
	if rest := field[3:]; rest.under("nodeSelectorTerms", "0", "matchExpressions", "*") && len(terms) == 1 {
		if expression := item(terms[0].MatchExpressions, rest[3]); expression != nil && !describesImage(expression.Key) {
			s.edit(w.Object, costPlace, func(d *draft) wording {
				d.prune(w.spec.to(field[:7]...), w.spec)
				return wording{
					"drop the node affinity to " + expression.Key,
					"the pods may run on a node whatever its " + expression.Key,
				}
			})
		}
		return
	}
	for _, term := range terms {
		if slices.ContainsFunc(
			term.MatchExpressions,
			func(r corev1.NodeSelectorRequirement) bool { return describesImage(r.Key) },
		) {
			return
		}
	}
	s.edit(w.Object, costLastResort, func(d *draft) wording {
		d.remove(rule.to(required))
		for _, term := range terms {
			d.push(rule.to(preferred), asJSON(corev1.PreferredSchedulingTerm{Weight: topWeight, Preference: term}))
		}
		return wording{"only prefer the node affinity", "the guarantee: the pods may run on any node"}
	})
}

// replaceNodeName lets the scheduler see the pod, and with it the pod's claims.
func (s *situation) replaceNodeName(w *workload) {
	node := valueOf[*corev1.Node](s.trial, "Node", "", w.Spec.NodeName)
	if node != nil && node.Labels[corev1.LabelHostname] != "" {
		s.edit(w.Object, costSlip, func(d *draft) wording {
			d.remove(w.spec.to("nodeName"))
			d.set(w.spec.to("nodeSelector", corev1.LabelHostname), asJSON(node.Labels[corev1.LabelHostname]))
			return wording{
				"replace nodeName by a nodeSelector for the same node",
				"the pods wait for the scheduler, which heeds the node's taints and cordon",
			}
		})
	}
	s.edit(w.Object, costPlace, func(d *draft) wording {
		d.remove(w.spec.to("nodeName"))
		return wording{"drop nodeName", "the pods may run on other nodes than " + w.Spec.NodeName}
	})
}

func (s *situation) forNode(o *manifest.Object, node *corev1.Node, field path) {
	switch {
	case field.under("spec", "unschedulable"):
		s.edit(o, costPlace, func(d *draft) wording {
			d.remove(field)
			i := slices.IndexFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeUnschedulable })
			if i >= 0 {
				d.remove(path{"spec", "taints"}.at(i))
			}
			return wording{"lift the cordon", "whatever the node was cordoned for"}
		})
	case field.under("metadata", "annotations", doNotDisrupt):
		s.allowDisruption(o, field, "Karpenter may replace or remove the node at any time")
	case field.under("spec", "taints", "*") && s.own != nil && s.Effect != report.Outage:
		// Kubernetes puts its own taints on nodes that cannot run pods.
		if taint := item(node.Spec.Taints, field[2]); taint != nil && !strings.HasPrefix(taint.Key, "node.kubernetes.io/") {
			s.tolerate(s.own, *taint)
		}
	}
}

// asSeenBy gives a node the labels that a shape assumes for a workload.
func (s *situation) asSeenBy(w *workload, node *corev1.Node) *corev1.Node {
	if s.loaded.AssumedLabels == nil {
		return node
	}
	return match.WithLabels(node, s.loaded.AssumedLabels(w.Spec))
}
