package control

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/device"
	"github.com/berth/berth/internal/kube/schedule"
	"github.com/berth/berth/internal/match"
)

// unknown is something about a running workload that its verdicts rest on, and that the cluster's objects do not tell.
type unknown struct {
	bearing bearing
	words   string
}

// bearing is which verdicts an unknown bears on.
type bearing uint8

const (
	always bearing = iota
	// ofNewPods matters wherever a pod is made.
	ofNewPods
	// ofDeploy matters only to the deploy.
	ofDeploy
)

func (w *Workload) noteUnknown(bearing bearing, words string) {
	if d := (unknown{bearing, words}); !slices.Contains(w.unknowns, d) {
		w.unknowns = append(w.unknowns, d)
	}
}

// Unmodelled lists what a workload's verdict rests on, and the state of the cluster leaves open.
// The scenario may be the deploy alone, or have a rollout.
func (c *Catalog) Unmodelled(w *Workload, deploy, rollout bool) []string {
	var found []string
	if rollout && w.Latest().paused {
		found = append(found, "spec.paused: no rollout is played, since there is none until the Deployment is resumed")
	}
	for _, d := range w.unknowns {
		if d.bearing == always || d.bearing == ofDeploy && deploy || d.bearing == ofNewPods && (!deploy || w.placesPods()) {
			found = append(found, d.words)
		}
	}
	if dead := c.unreachableNodes(); !dead.Empty() && (!deploy || w.Releases[0].Stage != Live || w.placesPods()) {
		if n := c.Eligible(w.Latest().Revision).FirstIn(dead); n != cluster.NoNode {
			found = append(found, "node "+c.View.Nodes[n].Name+", which is not ready: a pod that goes there is taken to start")
		}
	}
	if w.Releases[0].Stage != Live {
		return found
	}
	updates := (rollout || deploy && w.Replaces()) && !paceOf(w.Latest(), 0).onDelete
	if pod := w.unreadyInOrder(); pod != nil && updates {
		found = append(found, "the update, which waits until pod "+pod.Name+" is ready: no pod is replaced before that")
	}
	for _, pod := range w.Running {
		if fate := c.unknownFate(w, pod, updates); fate != "" {
			found = append(found, "pod "+pod.Name+", which "+fate)
		}
	}
	if missing := c.unexplained.Get(w, func() string { return c.unexplainedShortage(w) }); missing != "" {
		found = append(found, missing)
	}
	return found
}

// unknownFate words what berth does not play of a pod of the cluster, or returns "".
func (c *Catalog) unknownFate(w *Workload, pod *cluster.Pod, updates bool) string {
	switch {
	case updates && w.Manager.PerNode() && c.unreachable(pod.Node()) && paceOf(w.Latest(), w.Latest().Replicas).surge == 0:
		return "holds the update up from a node that is not ready: it is taken to go"
	case pod.Terminating():
		// Until it has gone, its node keeps its volumes.
		if (w.waitsForOldPods() || len(pod.Claims) > 0) && c.unreachable(pod.Node()) {
			return "terminates on a node that is not ready: it is taken to go"
		}
		return ""
	case unscheduled(pod):
		if len(pod.Spec.SchedulingGates) > 0 && len(w.Latest().Revision.Spec.SchedulingGates) == 0 {
			return "waits for its schedulingGates: they are taken to be lifted"
		}
	default:
		for _, taint := range c.View.Nodes[pod.Node()].Taints {
			if taint.Effect == corev1.TaintEffectNoExecute && !outlasts(pod, &taint) {
				return "the taint " + taint.Key + " is about to evict: it is taken to stay"
			}
		}
	}
	return device.UnknownFate(c.View, pod)
}

// outlasts reports whether a pod tolerates a taint for good. The first toleration that matches decides.
func outlasts(pod *cluster.Pod, taint *corev1.Taint) bool {
	for i, toleration := range pod.Spec.Tolerations {
		if match.Tolerated(pod.Spec.Tolerations[i:i+1], taint) {
			return toleration.TolerationSeconds == nil
		}
	}
	return false
}

// placesPods reports whether the deploy makes any pod.
func (w *Workload) placesPods() bool {
	return w.Replaces() || w.Most() > len(w.Running) || slices.ContainsFunc(w.Running, (*cluster.Pod).Terminating)
}

// unreadyInOrder returns a pod that an ordered StatefulSet waits for, though it has its node; or nil.
func (w *Workload) unreadyInOrder() *cluster.Pod {
	if w.Manager != StatefulSet {
		return nil
	}
	latest := w.Latest()
	defined := latest.Definition()
	for _, pod := range w.Running {
		slot := w.ordinalOf(pod) - defined.FirstOrdinal
		if defined.Ordered && slot >= 0 && slot < int(latest.Replicas) && staysUnready(pod) {
			return pod
		}
	}
	return nil
}

func staysUnready(pod *cluster.Pod) bool {
	return pod.Node() != cluster.NoNode && !pod.Ready() && !pod.Terminating()
}

func (w *Workload) waitsForOldPods() bool {
	return w.Manager == StatefulSet || w.Manager == Custom || paceOf(w.Latest(), 0).recreate
}

func (c *Catalog) unreachable(n cluster.NodeID) bool {
	return n != cluster.NoNode && c.unreachableNodes().Has(n)
}

func (c *Catalog) unreachableNodes() cluster.NodeSet {
	marks := func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeUnreachable }
	return c.View.CachedNodes(cluster.Digest(0).Text("unreachable"), func() cluster.NodeSet {
		return c.View.NodesWhere(func(n *cluster.Node) bool { return slices.ContainsFunc(n.Taints, marks) })
	})
}

// unexplainedShortage words it where a controller has not made a pod that berth would have it make at once.
// Only a ReplicaSet says why; the others leave that to an event.
func (c *Catalog) unexplainedShortage(w *Workload) string {
	live := w.Releases[0]
	if w.failure != nil && slices.ContainsFunc(w.Revisions, func(r *Revision) bool { return r.failure != nil }) {
		return ""
	}
	defined := live.Definition()
	settled := progressOf(live.Object).seen && defined.Observed == len(w.Running) &&
		!slices.ContainsFunc(w.Running, (*cluster.Pod).Terminating)
	mayLack := len(w.Running) < int(live.Replicas) || w.Revisions[0].Number < 0
	if w.failure == nil && (!settled || !mayLack || !w.Manager.PerNode() && int(live.Replicas) != defined.Wanted) {
		return ""
	}
	// The manifests' policies are not in force yet.
	now := NewCatalog(c.View.Cluster, nil, nil)
	sim := now.NewSimulation(Options{Workloads: []*Workload{now.Workload(w.Ref)}, Unreduced: true})
	sim.Start()
	switch admitted := func(b creation) bool { return sim.admission.refusal(b) == "" }; {
	case !slices.ContainsFunc(sim.Subject.creations(), admitted):
		return ""
	case w.failure != nil:
		return w.failure.String() + "; berth finds no such reason, and takes the pods to be let in"
	case w.Manager.PerNode() && !lacksDaemons(live):
		return ""
	}
	return "why its controller has not made all its pods (see its events): they are taken to be let in"
}

// Outdated reports whether a pod is stuck with an older template, which only its deletion would replace.
func (p *Pod) Outdated() bool {
	if p.Phase != schedule.Pending && p.Phase != schedule.Bound || p.Actor.released == 0 {
		return false
	}
	switch controller := p.Actor.controller.(type) {
	case *statefulSet:
		first, end := controller.wanted()
		return p.slot >= first && p.slot < end && controller.revisionFor(p.slot) != p.podTemplate.revision.Number
	case *deployment:
		return p.Actor.Manager == ReplicaSet && p.Actor.release().Revision.Number != p.podTemplate.revision.Number
	case *daemonSet:
		return controller.paces[p.Actor.released-1].onDelete &&
			controller.current().revision.Number != p.podTemplate.revision.Number
	}
	return false
}
