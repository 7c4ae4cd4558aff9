package control

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/schedule"
)

// A StatefulSet gives each pod labels of its own. Rules seldom read them, so the pods
// share one template unless some rule that may concern them does.

func readsOrdinal(selector *cluster.Selector) bool {
	return selector.Mentions(appsv1.StatefulSetPodNameLabel) || selector.Mentions(appsv1.PodIndexLabel)
}

// ordinalLabels returns the labels that a StatefulSet gives to one pod alone.
func ordinalLabels(set string, ordinal int) map[string]string {
	index := strconv.Itoa(ordinal)
	return map[string]string{appsv1.StatefulSetPodNameLabel: set + "-" + index, appsv1.PodIndexLabel: index}
}

// namesOrdinals reports whether one of a workload's own rules reads such a label.
func (c *Catalog) namesOrdinals(w *Workload) bool {
	for _, revision := range w.Revisions {
		spec := revision.Spec
		if spec.Affinity == nil && len(spec.TopologySpreadConstraints) == 0 {
			continue
		}
		anyPod := ordinalLabels("", 0)
		for _, term := range c.View.Terms(w.Namespace, anyPod, spec.Affinity) {
			if readsOrdinal(term.Selector) {
				return true
			}
		}
		for i := range spec.TopologySpreadConstraints {
			if readsOrdinal(schedule.SpreadSelector(&spec.TopologySpreadConstraints[i], anyPod)) {
				return true
			}
		}
	}
	return false
}

// mentionsOrdinals reports whether a rule of the simulation, a budget or a running pod
// may tell the pods of a StatefulSet apart.
func (b *builder) mentionsOrdinals(a *Actor) bool {
	return b.namesOrdinals || a.madePods() != nil || b.sim.catalog.clusterReadsOrdinals(a.Namespace)
}

func (c *Catalog) clusterReadsOrdinals(namespace string) bool {
	byOrdinal := func(rule budgetRule) bool { return readsOrdinal(rule.selector) }
	covers := func(term *cluster.Term) bool { return c.View.Covers(term, namespace) }
	return slices.ContainsFunc(c.budgetsIn(namespace), byOrdinal) ||
		slices.ContainsFunc(c.ordinalTerms.Get(struct{}{}, c.findOrdinalTerms), covers)
}

func (c *Catalog) findOrdinalTerms() []*cluster.Term {
	return c.View.TermsMentioning(appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel)
}

// Variants lists the different pods that a workload may have, as admission leaves them: one for each
// revision, or one for each ordinal too where any rule of the cluster or the manifests tells those apart.
func (c *Catalog) Variants(w *Workload) []*schedule.AdmittedPod {
	var variants []*schedule.AdmittedPod
	perOrdinal := w.Manager == StatefulSet &&
		(c.clusterReadsOrdinals(w.Namespace) || c.manifestsReadOrdinals() || c.namesOrdinals(w))
	for _, revision := range w.Revisions {
		admitted := c.AdmittedPod(revision)
		for _, pod := range w.madePods() {
			variants = append(variants, new(withLabels(c.View, *admitted, pod.Labels)))
		}
		if !perOrdinal {
			variants = append(variants, admitted)
			continue
		}
		for _, ordinal := range w.ordinals() {
			variants = append(variants, new(withLabels(c.View, *admitted, ordinalLabels(w.Name, ordinal))))
		}
	}
	return variants
}

func (c *Catalog) manifestsReadOrdinals() bool {
	return c.ordinalsRead.Get(struct{}{}, func() bool {
		return slices.ContainsFunc(c.Released(), func(ref manifest.Ref) bool { return c.namesOrdinals(c.Workload(ref)) })
	})
}

// ordinals lists, in order, those of the pods that a StatefulSet has, or asks for in any release.
func (w *Workload) ordinals() []int {
	var ordinals []int
	for _, release := range w.Releases {
		first := release.Definition().FirstOrdinal
		for slot := range min(int(release.Replicas), mostSlots) {
			ordinals = append(ordinals, first+slot)
		}
	}
	for _, pod := range w.Running {
		if ordinal := w.ordinalOf(pod); ordinal >= 0 {
			ordinals = append(ordinals, ordinal)
		}
	}
	slices.Sort(ordinals)
	return slices.Compact(ordinals)
}

// ordinalOf returns -1 for a pod whose name has none.
func (w *Workload) ordinalOf(pod *cluster.Pod) int {
	if pods := w.madePods(); pods != nil {
		return slices.IndexFunc(pods, func(made manifest.MadePod) bool { return made.Name == pod.Name })
	}
	ordinal, err := strconv.Atoi(pod.Name[strings.LastIndex(pod.Name, "-")+1:])
	if err != nil {
		return -1
	}
	return ordinal
}

func (w *Workload) countExtraOrdinals() int {
	if w.Manager != StatefulSet {
		return 0
	}
	most := slices.MaxFunc(w.Releases, func(a, b *Release) int { return cmp.Compare(a.Replicas, b.Replicas) })
	return max(len(w.ordinals())-int(most.Replicas), 0)
}

func withLabels(view *cluster.View, pod schedule.AdmittedPod, extra map[string]string) schedule.AdmittedPod {
	pod.Labels = maps.Clone(pod.Labels)
	maps.Copy(pod.Labels, extra)
	pod.Terms = view.Terms(pod.Namespace, pod.Labels, pod.Spec.Affinity)
	return pod
}
