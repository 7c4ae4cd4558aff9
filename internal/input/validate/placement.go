package validate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

const (
	requiredField  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferredField = "preferredDuringSchedulingIgnoredDuringExecution"
)

func (v *validator) affinity(a *corev1.Affinity, labels map[string]string, path *field.Path) {
	if a == nil {
		return
	}
	if node := a.NodeAffinity; node != nil {
		v.nodeSelector(node.RequiredDuringSchedulingIgnoredDuringExecution, path.Child("nodeAffinity", requiredField))
		for i, term := range node.PreferredDuringSchedulingIgnoredDuringExecution {
			at := path.Child("nodeAffinity", preferredField).Index(i)
			v.weight(term.Weight, at)
			v.nodeTerm(term.Preference, at.Child("preference"))
		}
	}
	v.podAffinity(a.PodAffinity, labels, path.Child("podAffinity"))
	v.podAffinity((*corev1.PodAffinity)(a.PodAntiAffinity), labels, path.Child("podAntiAffinity"))
}

func (v *validator) weight(weight int32, term *field.Path) {
	if weight < 1 || weight > 100 {
		v.invalid(term.Child("weight"), weight, "must be from 1 to 100")
	}
}

func (v *validator) nodeSelector(s *corev1.NodeSelector, path *field.Path) {
	if s == nil {
		return
	}
	path = path.Child("nodeSelectorTerms")
	v.require(len(s.NodeSelectorTerms) > 0, path)
	for i, term := range s.NodeSelectorTerms {
		v.nodeTerm(term, path.Index(i))
		// Only a required term must have values that a label could have.
		for j, e := range term.MatchExpressions {
			v.labelValues(e.Values, path.Index(i).Child("matchExpressions").Index(j).Child("values"))
		}
	}
}

func (v *validator) nodeTerm(term corev1.NodeSelectorTerm, path *field.Path) {
	for i, e := range term.MatchExpressions {
		at := path.Child("matchExpressions").Index(i)
		oneOf(v, &e.Operator, at.Child("operator"), corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn,
			corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist, corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt)
		v.requirement(e.Key, string(e.Operator), e.Values, at)
	}
	for i, e := range term.MatchFields {
		at := path.Child("matchFields").Index(i)
		oneOf(v, &e.Key, at.Child("key"), metav1.ObjectNameField)
		oneOf(v, &e.Operator, at.Child("operator"), corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn)
		if len(e.Values) != 1 {
			v.forbid(at.Child("values"), "must have one value")
		} else {
			v.text(e.Values[0], at.Child("values").Index(0), validation.IsDNS1123Subdomain)
		}
	}
}

func (v *validator) podAffinity(rules *corev1.PodAffinity, labels map[string]string, path *field.Path) {
	if rules == nil {
		return
	}
	for i, term := range rules.RequiredDuringSchedulingIgnoredDuringExecution {
		v.podTerm(term, labels, path.Child(requiredField).Index(i))
	}
	for i, term := range rules.PreferredDuringSchedulingIgnoredDuringExecution {
		at := path.Child(preferredField).Index(i)
		v.weight(term.Weight, at)
		v.podTerm(term.PodAffinityTerm, labels, at.Child("podAffinityTerm"))
	}
}

func (v *validator) podTerm(term corev1.PodAffinityTerm, labels map[string]string, path *field.Path) {
	v.labelName(term.TopologyKey, path.Child("topologyKey"))
	v.selector(term.LabelSelector, path.Child("labelSelector"))
	v.selector(term.NamespaceSelector, path.Child("namespaceSelector"))
	for i, name := range term.Namespaces {
		if len(validation.IsDNS1123Label(name)) > 0 {
			v.invalid(path.Child("namespaces").Index(i), name, "cannot be the name of a namespace")
		}
	}
	v.matchLabelKeys(term.MatchLabelKeys, term.LabelSelector, labels, path.Child("matchLabelKeys"))
	v.labelKeys(term.MismatchLabelKeys, term.LabelSelector, path.Child("mismatchLabelKeys"))
	for i, key := range term.MatchLabelKeys {
		if slices.Contains(term.MismatchLabelKeys, key) {
			v.invalid(path.Child("matchLabelKeys").Index(i), key, "is in mismatchLabelKeys too")
		}
	}
}

func (v *validator) labelKeys(keys []string, selector *metav1.LabelSelector, path *field.Path) {
	if len(keys) > 0 && selector == nil {
		v.forbid(path, "needs a labelSelector beside it")
	}
	for i, key := range keys {
		v.labelName(key, path.Index(i))
	}
}

// matchLabelKeys looks ahead to the pod. The API server adds each key that the
// pod has to the selector, and then refuses a key that is there twice.
func (v *validator) matchLabelKeys(
	keys []string,
	selector *metav1.LabelSelector,
	labels map[string]string,
	path *field.Path,
) {
	if v.labelKeys(keys, selector, path); selector == nil || v.admitted {
		return
	}
	for i, key := range keys {
		_, onPod := labels[key]
		_, inLabels := selector.MatchLabels[key]
		aboutKey := func(e metav1.LabelSelectorRequirement) bool { return e.Key == key }
		if onPod && (inLabels || slices.ContainsFunc(selector.MatchExpressions, aboutKey)) {
			v.invalid(path.Index(i), key, "is in labelSelector too, so the API server refuses the pod")
		}
	}
}

func (v *validator) spread(constraints []corev1.TopologySpreadConstraint, labels map[string]string, path *field.Path) {
	for i, c := range constraints {
		at := path.Index(i)
		v.atLeast(&c.MaxSkew, 1, at.Child("maxSkew"))
		v.require(c.TopologyKey != "", at.Child("topologyKey"))
		oneOf(v, &c.WhenUnsatisfiable, at.Child("whenUnsatisfiable"), corev1.DoNotSchedule, corev1.ScheduleAnyway)
		if slices.ContainsFunc(constraints[:i], func(earlier corev1.TopologySpreadConstraint) bool {
			return earlier.TopologyKey == c.TopologyKey && earlier.WhenUnsatisfiable == c.WhenUnsatisfiable
		}) {
			v.invalid(
				at.Child("topologyKey"),
				c.TopologyKey,
				"already has a constraint with %.160s",
				c.WhenUnsatisfiable,
			)
		}
		v.atLeast(c.MinDomains, 1, at.Child("minDomains"))
		if c.MinDomains != nil && c.WhenUnsatisfiable == corev1.ScheduleAnyway {
			v.forbid(at.Child("minDomains"), "needs whenUnsatisfiable: DoNotSchedule, not ScheduleAnyway")
		}
		oneOf(
			v,
			c.NodeAffinityPolicy,
			at.Child("nodeAffinityPolicy"),
			corev1.NodeInclusionPolicyHonor,
			corev1.NodeInclusionPolicyIgnore,
		)
		oneOf(
			v,
			c.NodeTaintsPolicy,
			at.Child("nodeTaintsPolicy"),
			corev1.NodeInclusionPolicyHonor,
			corev1.NodeInclusionPolicyIgnore,
		)
		v.selector(c.LabelSelector, at.Child("labelSelector"))
		v.matchLabelKeys(c.MatchLabelKeys, c.LabelSelector, labels, at.Child("matchLabelKeys"))
	}
}

func (v *validator) tolerations(tolerations []corev1.Toleration, path *field.Path) {
	for i, t := range tolerations {
		at := path.Index(i)
		if t.Key != "" {
			v.labelName(t.Key, at.Child("key"))
		} else if t.Operator != corev1.TolerationOpExists {
			v.forbid(at.Child("operator"), "must be Exists where there is no key")
		}
		switch t.Operator {
		case "", corev1.TolerationOpEqual:
			v.labelValue(t.Value, at.Child("value"))
		case corev1.TolerationOpExists:
			if t.Value != "" {
				v.forbid(at.Child("value"), "must be empty with the operator Exists")
			}
		case corev1.TolerationOpLt, corev1.TolerationOpGt:
			v.newer = append(v.newer, at.Child("operator").String())
		default:
			oneOf(v, &t.Operator, at.Child("operator"), corev1.TolerationOpEqual, corev1.TolerationOpExists)
		}
		if t.Effect != "" {
			v.effect(t.Effect, at)
		}
		if t.TolerationSeconds != nil && t.Effect != corev1.TaintEffectNoExecute {
			v.forbid(at.Child("tolerationSeconds"), "needs the effect NoExecute")
		}
	}
}

func (v *validator) effect(effect corev1.TaintEffect, parent *field.Path) {
	oneOf(
		v,
		&effect,
		parent.Child("effect"),
		corev1.TaintEffectNoSchedule,
		corev1.TaintEffectPreferNoSchedule,
		corev1.TaintEffectNoExecute,
	)
}

func (v *validator) node(node *corev1.Node) {
	v.labels(node.Labels, field.NewPath("metadata", "labels"))
	for i, taint := range node.Spec.Taints {
		at := specPath().Child("taints").Index(i)
		v.labelName(taint.Key, at.Child("key"))
		v.labelValue(taint.Value, at.Child("value"))
		v.effect(taint.Effect, at)
	}
}
