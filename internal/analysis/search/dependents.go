package search

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/analysis/need"
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/kube/schedule"
)

// Dependents lists the cluster's workloads on which these objects bear other than by taking room.
func (e *Explorer) Dependents(objects []*manifest.Object) []*control.Workload {
	d := dependents{Explorer: e}
	var changed workloadSet
	for _, object := range objects {
		switch value := object.Value.(type) {
		case *policyv1.PodDisruptionBudget:
			d.addPods(e.view.PodsMatching(object.Namespace, cluster.NewSelector(value.Spec.Selector)))
		case *corev1.ResourceQuota, *corev1.LimitRange:
			d.addAll(e.Needs.WorkloadsIn(object.Namespace))
		case *corev1.Namespace:
			d.addAll(e.Needs.WorkloadsIn(object.Name))
		}
		changed.add(e.Catalog.Workload(object.Ref))
	}
	for _, w := range changed.list {
		d.addReadersOf(w)
	}
	others := e.tiedBeside(changed.list)
	for _, other := range others {
		// A CronJob has no pod to be found by.
		if other.Dormant && changed.hasAny(e.Related(other)) {
			d.found.add(other)
		}
	}
	// One that is harmed may be the anchor of another, or what another needs.
	for i := 0; i < len(d.found.list); i++ {
		d.addHolders(d.found.list[i], cluster.Attracts)
	}
	touched := workloadSetOf(slices.Concat(changed.list, d.found.list))
	counts := func(q *need.Quorum) bool { return touched.hasAny(q.Members) }
	for _, other := range others {
		if service := e.Needs.Of(other); counts(service.Own) || slices.ContainsFunc(service.Dependencies, counts) {
			d.found.add(other)
		}
	}
	return d.found.list
}

// tiedBeside lists at least the workloads that are dormant or have a need which counts others.
// In a large cluster it keeps to those that share a namespace with some of these.
func (e *Explorer) tiedBeside(workloads []*control.Workload) []*control.Workload {
	var found workloadSet
	if e.view.PodCount() <= mostPodsSearchedWhole {
		for _, ref := range e.Catalog.Existing() {
			found.add(e.Catalog.Workload(ref))
		}
		return found.list
	}
	for _, w := range workloads {
		tied := func(s control.Sketch) bool { return s.MayBeDormant() || e.Needs.MayCountOthers(s) }
		for _, other := range e.Catalog.WorkloadsIn(w.Namespace, tied) {
			found.add(other)
		}
	}
	return found.list
}

type dependents struct {
	*Explorer
	found workloadSet
}

func (d *dependents) addAll(workloads []*control.Workload) {
	for _, w := range workloads {
		d.found.add(w)
	}
}

func (d *dependents) addPods(pods []*cluster.Pod) {
	for i, pod := range pods {
		if !pod.Mirror() && (i == 0 || pod.Controller != pods[i-1].Controller) {
			d.found.add(d.Catalog.Of(pod))
		}
	}
}

// addHolders adds the workloads whose running pods have such a term about a pod that w has or gets.
func (d *dependents) addHolders(w *control.Workload, pulls ...cluster.Pull) {
	for _, pod := range d.Catalog.Variants(w) {
		for _, held := range d.view.TermsSelecting(pod.Namespace, pod.Labels) {
			if slices.Contains(pulls, held.Pull) {
				d.addPods(held.Pods)
			}
		}
	}
}

// addReadersOf adds the workloads that a rule, a claim, a budget or a quota ties to w.
func (d *dependents) addReadersOf(w *control.Workload) {
	d.addAll(d.Related(w))
	d.addHolders(w, cluster.Attracts, cluster.Repels)
	underQuota := d.Catalog.QuotaBinds(w.Namespace, []*control.Workload{w}, true)
	counts := func(c corev1.TopologySpreadConstraint) bool {
		return schedule.Hard(&c) && w.Matches(cluster.NewSelector(c.LabelSelector))
	}
	mayRead := func(s control.Sketch) bool { return underQuota || s.MayBeDormant() || s.MaySpread(counts) }
	for _, other := range d.Catalog.WorkloadsIn(w.Namespace, mayRead) {
		// A CronJob's pods are not among those that the quota holds now.
		squeezed := other.Dormant && d.Catalog.QuotaBinds(w.Namespace, []*control.Workload{w, other}, false)
		if underQuota || squeezed || slices.ContainsFunc(other.Latest().Revision.Spec.TopologySpreadConstraints, counts) {
			d.found.add(other)
		}
	}
}

// Victims lists the running workloads that may lose a pod to a preemption while the manifests deploy.
func (e *Explorer) Victims() []*control.Workload {
	p := &play{Explorer: e, Question: Question{Scenario: scenario.Deploy}}
	m := p.movementOn(target{})
	var found workloadSet
	for _, t := range m.tiers {
		for n := range t.nodes.Among(e.view.NodesBelow(t.below)).All() {
			for _, pod := range e.view.Nodes[n].Pods {
				if e.view.Yields(pod, t.below) {
					found.add(e.Catalog.Of(pod))
				}
			}
		}
	}
	return found.sorted()
}

// KeepsDemand reports whether a running workload is to have as many pods as now, which
// ask for the same of the same nodes.
func (e *Explorer) KeepsDemand(w *control.Workload) bool {
	live, latest := w.Releases[0], w.Latest()
	if live.Stage != control.Live || latest.Replicas > live.Replicas {
		return false
	}
	before, after := e.Catalog.AdmittedPod(live.Revision), e.Catalog.AdmittedPod(latest.Revision)
	// Volumes take attach slots.
	volumes := func(pod *schedule.AdmittedPod) int { return schedule.FootprintOf(e.view, pod).Volumes }
	return slices.Equal(before.Requests, after.Requests) && volumes(after) <= volumes(before) &&
		ptr.Equal(before.Spec.Priority, after.Spec.Priority) &&
		e.Catalog.Eligible(live.Revision).Digest() == e.Catalog.Eligible(latest.Revision).Digest()
}
