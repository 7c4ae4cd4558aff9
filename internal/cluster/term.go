package cluster

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Pull is what a pod affinity term does to the pods that it selects.
type Pull uint8

// The kinds of term.
const (
	Attracts Pull = iota // required affinity
	Repels               // required anti-affinity
	Prefers              // preferred affinity, or anti-affinity with a negative weight
)

// Term is one pod affinity or anti-affinity term of a pod.
type Term struct {
	Pull        Pull
	Weight      int32
	TopologyKey string
	Selector    *Selector
	Namespaces  []string
	// NamespaceSelector adds to Namespaces.
	NamespaceSelector *Selector
	// Index is the term's place in its list.
	Index int
}

// RequiredDuringScheduling is the field that holds the hard terms of an affinity.
const RequiredDuringScheduling = "requiredDuringSchedulingIgnoredDuringExecution"

// Field is the path of a required term below the pod's spec.
func (t *Term) Field() string {
	list := "affinity.podAffinity."
	if t.Pull == Repels {
		list = "affinity.podAntiAffinity."
	}
	return list + RequiredDuringScheduling + "[" + strconv.Itoa(t.Index) + "]"
}

// Digest is equal for terms that act alike.
func (t *Term) Digest() Digest {
	digest := t.Selector.Digest().And(t.NamespaceSelector.Digest()).Text(t.TopologyKey).Int(int(t.Pull)).Int(int(t.Weight))
	for _, namespace := range t.Namespaces {
		digest = digest.Text(namespace)
	}
	return digest
}

// StaysIn reports whether the term selects only pods of one namespace.
func (t *Term) StaysIn(namespace string) bool {
	return t.NamespaceSelector == nil && len(t.Namespaces) == 1 && t.Namespaces[0] == namespace
}

// Terms compiles the pod affinity and anti-affinity of a pod.
func (c *Cluster) Terms(namespace string, labels map[string]string, affinity *corev1.Affinity) []Term {
	if affinity == nil {
		return nil
	}
	var terms []Term
	add := func(source *corev1.PodAffinityTerm, pull Pull, weight int32, index int) {
		term := Term{
			Pull:        pull,
			Weight:      weight,
			TopologyKey: source.TopologyKey,
			Index:       index,
			Selector: NewSelector(
				source.LabelSelector,
			),
			Namespaces:        source.Namespaces,
			NamespaceSelector: NewSelector(source.NamespaceSelector),
		}
		if len(source.Namespaces) == 0 && source.NamespaceSelector == nil {
			term.Namespaces = []string{namespace}
		}
		if c.Has(AffinityLabelKeys) {
			term.Selector = term.Selector.
				Narrowed(source.MatchLabelKeys, metav1.LabelSelectorOpIn, labels).
				Narrowed(source.MismatchLabelKeys, metav1.LabelSelectorOpNotIn, labels)
		}
		terms = append(terms, term)
	}
	addAll := func(required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm, pull Pull, sign int32) {
		for i := range required {
			add(&required[i], pull, 0, i)
		}
		for i := range preferred {
			add(&preferred[i].PodAffinityTerm, Prefers, sign*preferred[i].Weight, i)
		}
	}
	if a := affinity.PodAffinity; a != nil {
		addAll(
			a.RequiredDuringSchedulingIgnoredDuringExecution,
			a.PreferredDuringSchedulingIgnoredDuringExecution,
			Attracts,
			1,
		)
	}
	if a := affinity.PodAntiAffinity; a != nil {
		addAll(
			a.RequiredDuringSchedulingIgnoredDuringExecution,
			a.PreferredDuringSchedulingIgnoredDuringExecution,
			Repels,
			-1,
		)
	}
	return terms
}

// Selects reports whether a term selects a pod.
func (v *View) Selects(term *Term, namespace string, labels map[string]string) bool {
	return v.Covers(term, namespace) && term.Selector.Matches(labels)
}

// Covers reports whether a term looks at the pods of a namespace.
func (v *View) Covers(term *Term, namespace string) bool {
	return slices.Contains(term.Namespaces, namespace) ||
		term.NamespaceSelector != nil && term.NamespaceSelector.Matches(v.namespaceLabels(namespace))
}

// PodsSelectedBy lists the pods that a term selects.
func (v *View) PodsSelectedBy(term *Term) []*Pod {
	namespaces := term.Namespaces
	if term.NamespaceSelector != nil {
		namespaces = nil
		for _, x := range v.podIndexes() {
			for namespace := range x.byNamespace {
				if v.Covers(term, namespace) {
					namespaces = append(namespaces, namespace)
				}
			}
		}
	}
	var pods []*Pod
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(namespaces))) {
		pods = append(pods, v.PodsMatching(namespace, term.Selector)...)
	}
	return pods
}

// HeldTerm is a term with the pods of the cluster that carry it.
type HeldTerm struct {
	Term
	Pods   []*Pod
	digest Digest
}

// termIndex finds the terms that select a pod without trying them all. A term
// is filed under a label that every pod it selects must have.
type termIndex struct {
	byDigest map[Digest]*HeldTerm
	byAnchor map[label][]*HeldTerm
	// byKey files each term under the label keys that its selector reads.
	byKey map[string][]*HeldTerm
}

// anchor returns the zero label for a term that no label can stand for.
func (t *Term) anchor() label {
	namespace := ""
	if t.NamespaceSelector == nil && len(t.Namespaces) == 1 {
		namespace = t.Namespaces[0]
	}
	for _, requirement := range t.Selector.requirements {
		if requirement.Operator == metav1.LabelSelectorOpIn && len(requirement.Values) == 1 {
			return label{namespace, requirement.Key, requirement.Values[0]}
		}
	}
	return label{}
}

func (x *termIndex) add(pod *Pod, terms []Term) {
	for _, term := range terms {
		if term.Selector == nil {
			continue
		}
		digest := term.Digest().Int(term.Index)
		held := x.byDigest[digest]
		if held == nil {
			held = &HeldTerm{Term: term, digest: digest}
			x.byDigest[digest] = held
			file(x.byAnchor, term.anchor(), held)
			for _, requirement := range term.Selector.requirements {
				file(x.byKey, requirement.Key, held)
			}
		}
		held.Pods = append(held.Pods, pod)
		pod.terms = append(pod.terms, held)
	}
}

func (x *termIndex) remove(pod *Pod) {
	for _, held := range pod.terms {
		if held.Pods = without(held.Pods, pod); len(held.Pods) == 0 {
			delete(x.byDigest, held.digest)
			unfile(x.byAnchor, held.anchor(), held)
			for _, requirement := range held.Selector.requirements {
				unfile(x.byKey, requirement.Key, held)
			}
		}
	}
}

// TermsSelecting lists the terms of the cluster's pods that select a pod with these labels.
func (v *View) TermsSelecting(namespace string, labels map[string]string) []*HeldTerm {
	var found []*HeldTerm
	collect := func(anchor label) {
		for _, x := range v.podIndexes() {
			for _, held := range x.terms.byAnchor[anchor] {
				if v.Selects(&held.Term, namespace, labels) {
					found = append(found, held)
				}
			}
		}
	}
	collect(label{})
	for key, value := range labels {
		collect(label{namespace, key, value})
		collect(label{"", key, value})
	}
	slices.SortStableFunc(found, func(a, b *HeldTerm) int { return cmp.Compare(a.digest, b.digest) })
	return found
}

// TermsMentioning lists the terms of the cluster's pods whose selectors read one of these labels.
func (c *Cluster) TermsMentioning(keys ...string) []*Term {
	var terms []*Term
	for _, key := range keys {
		for _, held := range c.pods.terms.byKey[key] {
			terms = append(terms, &held.Term)
		}
	}
	return terms
}
