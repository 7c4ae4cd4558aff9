package shape

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/match"
)

// neighbourhood holds the labels of every namespace, by name.
type neighbourhood map[string]map[string]string

// company is one term of a required pod affinity.
type company struct {
	pods  match.Term
	named []string
	// selected is nil where the term has no namespaceSelector.
	selected *match.Term
}

func (c company) covers(namespace string, labels map[string]string) bool {
	return slices.Contains(c.named, namespace) || c.selected != nil && c.selected.Matches(labels)
}

// addNeighbours adds the namespaces, and what a required pod affinity needs of
// the world outside the manifests: labels on namespaces, and pods.
func (b *builder) addNeighbours() {
	namespaces := neighbourhood{}
	for ref := range b.needs.objects {
		if ref.Namespace != "" {
			namespaces[ref.Namespace] = b.namespaceLabels(ref.Namespace)
		} else if ref.Kind == "Namespace" {
			namespaces[ref.Name] = b.namespaceLabels(ref.Name)
		}
	}
	var supplied []*workload
	for _, w := range b.needs.workloads {
		terms := companyOf(w)
		known := slices.Concat(b.needs.workloads, supplied)
		// Where the manifests have pods for every term, they are the ones meant.
		if !slices.ContainsFunc(terms, func(c company) bool { return !b.findCompany(c, known, namespaces) }) {
			continue
		}
		if pods := b.supplyPods(terms, namespaces, len(supplied)+1); pods != nil {
			supplied = append(supplied, pods)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(namespaces)) {
		if !b.needs.has("Namespace", "", name) {
			b.assumeAdminAccess(name, namespaces[name])
			b.add(manifest.Ref{Kind: "Namespace", Name: name}, &corev1.Namespace{
				ObjectMeta: metav1.ObjectMeta{Name: name, Labels: namespaces[name]},
				Status:     corev1.NamespaceStatus{Phase: corev1.NamespaceActive},
			}, nil)
		}
	}
}

func (b *builder) namespaceLabels(name string) map[string]string {
	own := map[string]string{}
	if ns := brought[*corev1.Namespace](b.needs, "Namespace", name); ns != nil {
		maps.Copy(own, ns.Labels)
	}
	own[corev1.LabelMetadataName] = name
	return own
}

// companyOf gives nil where some term can match no pod at all.
func companyOf(w *workload) []company {
	if w.Spec.Affinity == nil || w.Spec.Affinity.PodAffinity == nil {
		return nil
	}
	var all []company
	for _, t := range w.Spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
		if t.LabelSelector == nil {
			return nil
		}
		c := company{pods: match.LabelTerm(t.LabelSelector), named: t.Namespaces}
		for key, value := range w.Labels {
			if slices.Contains(t.MatchLabelKeys, key) {
				c.pods = append(c.pods, match.In(key, value))
			} else if slices.Contains(t.MismatchLabelKeys, key) {
				c.pods = append(
					c.pods,
					match.Requirement{Key: key, Operator: corev1.NodeSelectorOpNotIn, Values: []string{value}},
				)
			}
		}
		if t.NamespaceSelector != nil {
			c.selected = new(match.LabelTerm(t.NamespaceSelector))
		} else if len(c.named) == 0 {
			c.named = []string{w.Namespace}
		}
		all = append(all, c)
	}
	return all
}

// findCompany looks for pods that meet a term, and labels their namespace if
// that is all they lack.
func (b *builder) findCompany(c company, known []*workload, namespaces neighbourhood) bool {
	matching := slices.DeleteFunc(slices.Clone(known), func(w *workload) bool { return !c.pods.Matches(w.Labels) })
	covered := func(w *workload) bool { return c.covers(w.Namespace, namespaces[w.Namespace]) }
	labelled := func(w *workload) bool { return b.labelNamespace(w.Namespace, []company{c}, namespaces) }
	return slices.ContainsFunc(matching, covered) || slices.ContainsFunc(matching, labelled)
}

// labelNamespace makes every term cover a namespace, if labels that may be assumed can.
func (b *builder) labelNamespace(name string, terms []company, namespaces neighbourhood) bool {
	has := namespaces[name]
	if has == nil {
		has = b.namespaceLabels(name)
	}
	var all match.Term
	for _, c := range terms {
		if slices.Contains(c.named, name) {
			continue
		}
		if c.selected == nil {
			return false
		}
		all = append(all, *c.selected...)
	}
	for key, value := range has {
		all = append(all, match.In(key, value))
	}
	wanted, ok := all.Labels()
	if !ok || len(wanted) > len(has) && b.needs.has("Namespace", "", name) {
		return false
	}
	for key, value := range wanted {
		if _, ok := has[key]; !ok {
			b.assume("the namespace %s carries the label %s=%s", name, key, value)
		}
	}
	namespaces[name] = wanted
	return true
}

// supplyPods puts on every node a pod that meets all the terms, as the
// scheduler demands of one pod. It is a static pod, which no drain moves.
func (b *builder) supplyPods(terms []company, namespaces neighbourhood, number int) *workload {
	var all match.Term
	var candidates []string
	for _, c := range terms {
		all = append(all, c.pods...)
		candidates = append(candidates, c.named...)
		if c.selected != nil {
			candidates = append(candidates, c.selected.Named(corev1.LabelMetadataName)...)
		}
	}
	name := fmt.Sprintf("made-elsewhere-%d", number)
	podLabels, ok := all.Labels()
	if !ok {
		return nil
	}
	candidates = append(candidates, name)
	i := slices.IndexFunc(candidates, func(ns string) bool { return b.labelNamespace(ns, terms, namespaces) })
	if i < 0 {
		return nil
	}
	namespace := candidates[i]
	for _, n := range b.presentNodes() {
		pod := staticPod(namespace, name, n.name, podLabels)
		b.add(manifest.Ref{Kind: "Pod", Namespace: namespace, Name: pod.Name}, pod, nil)
	}
	b.assume(
		"a pod with %s runs on every node, in the namespace %s",
		cmp.Or(labels.Set(podLabels).String(), "no labels"),
		namespace,
	)
	return &workload{Ref: manifest.Ref{Namespace: namespace}, Workload: &kinds.Workload{Labels: podLabels}}
}

func staticPod(namespace, name, nodeName string, labels map[string]string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: name + "-" + nodeName, Labels: labels,
			Annotations: map[string]string{corev1.MirrorPodAnnotationKey: name},
		},
		Spec: corev1.PodSpec{
			NodeName:      nodeName,
			SchedulerName: corev1.DefaultSchedulerName,
			RestartPolicy: corev1.RestartPolicyAlways,
			Containers:    []corev1.Container{{Name: "main", Image: "unknown"}},
			Tolerations:   []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
		},
		Status: corev1.PodStatus{
			Phase:      corev1.PodRunning,
			Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
		},
	}
}
