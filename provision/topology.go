package provision

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// MaxTopologies bounds the expansion of allowedTopologies, which grows with the
// product of each term's value lists. It leaves room for a class that names
// every node of the largest supported cluster (5,000) twice over.
const MaxTopologies = 10_000

// Topology is one place, as the labels that its nodes share. It is what CSI calls segments.
type Topology map[string]string

// Matches reports whether a node with these labels lies in the topology.
func (t Topology) Matches(nodeLabels map[string]string) bool {
	for key, want := range t {
		if got, ok := nodeLabels[key]; !ok || got != want {
			return false
		}
	}
	return true
}

// String gives the labels in order of key, as in rack=1,zone=a.
func (t Topology) String() string { return labels.Set(t).String() }

// Flatten expands allowedTopologies into one Topology for each combination of
// each term's values. They come without repeats and in external-provisioner's
// order: fewer keys first, then by key and value.
//
// No terms give nil, which stands for no restriction. Terms that allow nothing
// give [ErrNoTopology]. If the terms have more than [MaxTopologies]
// combinations in all, the error is [ErrTooMany] and none is built.
func Flatten(allowed []corev1.TopologySelectorTerm) ([]Topology, error) {
	terms := Canonical(allowed)
	total := 0
	for _, term := range terms {
		if total += combinations(term); total > MaxTopologies {
			return nil, fmt.Errorf("%w: allowedTopologies has more than %d combinations of values", ErrTooMany, MaxTopologies)
		}
	}
	if len(terms) > 0 && total == 0 {
		return nil, fmt.Errorf("%w: no term of allowedTopologies can match a node", ErrNoTopology)
	}
	var topologies []Topology
	for _, term := range terms {
		if combinations(term) > 0 {
			topologies = append(topologies, crossProduct(term)...)
		}
	}
	return sortedSet(topologies), nil
}

// combinations stops counting just above MaxTopologies, so that it cannot overflow.
func combinations(term corev1.TopologySelectorTerm) int {
	count := min(len(term.MatchLabelExpressions), 1)
	for _, expression := range term.MatchLabelExpressions {
		count = min(count*min(len(expression.Values), MaxTopologies+1), MaxTopologies+1)
	}
	return count
}

func crossProduct(term corev1.TopologySelectorTerm) []Topology {
	product := make([]Topology, combinations(term))
	for i := range product {
		product[i] = make(Topology, len(term.MatchLabelExpressions))
		digits := i
		for _, expression := range term.MatchLabelExpressions {
			product[i][expression.Key] = expression.Values[digits%len(expression.Values)]
			digits /= len(expression.Values)
		}
	}
	return product
}

func sortedSet(topologies []Topology) []Topology {
	slices.SortFunc(topologies, compareTopologies)
	return slices.CompactFunc(topologies, maps.Equal)
}

func compareTopologies(a, b Topology) int {
	if len(a) != len(b) {
		return cmp.Compare(len(a), len(b))
	}
	return slices.CompareFunc(slices.Sorted(maps.Keys(a)), slices.Sorted(maps.Keys(b)), func(keyA, keyB string) int {
		return cmp.Or(cmp.Compare(keyA, keyB), cmp.Compare(a[keyA], b[keyB]))
	})
}

// NodeAffinity gives the node affinity of a PersistentVolume that can be
// reached from these topologies, one term for each. It is nil, for a volume that
// every node reaches, if there are none or one of them has no labels.
func NodeAffinity(accessible []Topology) *corev1.VolumeNodeAffinity {
	if len(accessible) == 0 {
		return nil
	}
	terms := make([]corev1.NodeSelectorTerm, len(accessible))
	for i, topology := range accessible {
		if len(topology) == 0 {
			return nil
		}
		for _, key := range slices.Sorted(maps.Keys(topology)) {
			terms[i].MatchExpressions = append(terms[i].MatchExpressions,
				corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{topology[key]}})
		}
	}
	return &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: terms}}
}
