package provision_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/provision"
)

var longKeys = strings.NewReplacer("GA", corev1.LabelTopologyZone, "BETA", corev1.LabelFailureDomainBetaZone)

// allowed makes a term of each text, such as "zone=a,b rack=1". GA and BETA are the standard zone keys.
func allowed(texts ...string) []corev1.TopologySelectorTerm {
	terms := make([]corev1.TopologySelectorTerm, len(texts))
	for i, text := range texts {
		for expression := range strings.FieldsSeq(longKeys.Replace(text)) {
			key, values, hasValues := strings.Cut(expression, "=")
			requirement := corev1.TopologySelectorLabelRequirement{Key: key}
			if hasValues {
				requirement.Values = strings.Split(values, ",")
			}
			terms[i].MatchLabelExpressions = append(terms[i].MatchLabelExpressions, requirement)
		}
	}
	return terms
}

// place reads labels such as "zone=a rack=1".
func place(text string) provision.Topology {
	labels := provision.Topology{}
	for label := range strings.FieldsSeq(longKeys.Replace(text)) {
		key, value, _ := strings.Cut(label, "=")
		labels[key] = value
	}
	return labels
}

func places(texts ...string) []provision.Topology {
	var all []provision.Topology
	for _, text := range texts {
		all = append(all, place(text))
	}
	return all
}

// node is named after its labels.
func node(labels string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: labels, Labels: place(labels)}}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
