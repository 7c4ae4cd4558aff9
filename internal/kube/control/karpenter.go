package control

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/autoscale"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/kube/schedule"
)

const doNotDisrupt = "karpenter.sh/do-not-disrupt"

// karpenter is what keeps Karpenter from replacing its nodes in an upgrade. Any
// other node is drained by plain evictions. The sets are zero where it has no nodes.
type karpenter struct {
	state   *schedule.State
	kubelet *kubelet
	// patient nodes wait for their pods for ever; those with a deadline lose them in the end.
	patient, deadline cluster.NodeSet
	// held nodes are never drained, whatever runs there.
	held cluster.NodeSet
	// annotated actors keep the patient nodes that their pods are on.
	annotated []*Actor
	// undisruptable is held, but exists only where Karpenter has a say in evictions.
	undisruptable cluster.NodeSet
}

// holds reports whether Karpenter never evicts the pod.
func (k *karpenter) holds(p *Pod) bool {
	return k.held.Exists() && (k.held.Has(p.Node) || k.patient.Has(p.Node) && slices.Contains(k.annotated, p.Actor))
}

// meet reads the NodePools of the nodes, and the annotations on them and their pods.
func (k *karpenter) meet(catalog *Catalog, actors []*Actor, budgets []*budget) {
	view := k.state.View
	pools := map[string]cluster.NodeSet{}
	for n := range view.AllNodes().All() {
		if name := autoscale.NodePoolOf(view.Nodes[n].Labels); name != "" {
			if !pools[name].Exists() {
				pools[name] = view.NoNodes()
			}
			pools[name].Add(n)
		}
	}
	if len(pools) == 0 {
		return
	}
	k.patient, k.deadline, k.held = view.NoNodes(), view.NoNodes(), view.NoNodes()
	for _, name := range slices.Sorted(maps.Keys(pools)) {
		_, object := cluster.Get[*unstructured.Unstructured](view, "NodePool", "", name)
		disruption := autoscale.DisruptionOf(object)
		if disruption.HasDeadline {
			k.deadline.Join(pools[name])
		} else {
			k.patient.Join(pools[name])
		}
		switch {
		case disruption.FrozenBy == "":
		case disruption.Expires:
			k.state.Guess("the NodePool " + name +
				" has a disruption budget of 0, so its nodes are replaced only as they expire")
		case k.state.Facts.Holds(fact.Fact{
			Object: object, Field: disruption.FrozenBy,
			Says: fact.Saying("is a disruption budget that lets Karpenter replace no node of the pool"),
		}):
			k.held.Join(pools[name])
		}
	}
	k.held.Join(k.annotatedNodes(k.patient.Clone().Join(k.deadline)))
	for _, daemon := range catalog.annotatedDaemons() {
		if marked, _ := annotationOf(daemon); k.state.Facts.Holds(marked) {
			k.held.Join(catalog.Eligible(daemon.Latest().Revision).Clone().Keep(k.patient))
		}
	}
	for _, a := range actors {
		if marked, ok := annotationOf(a.Workload); ok && !k.patient.Empty() && k.state.Facts.Holds(marked) {
			k.annotated, a.undisruptable = append(k.annotated, a), view.AllNodes().Within(k.patient)
		}
	}
	overrides := !k.deadline.Empty() && slices.ContainsFunc(budgets, func(b *budget) bool {
		return b.limits && b.allowed(b.censusAtFull()) == 0
	})
	if overrides || len(k.annotated) > 0 || !k.held.Empty() {
		k.undisruptable = k.held
	}
}

// annotatedNodes returns those of Karpenter's nodes that have the annotation, which no deadline overrides.
func (k *karpenter) annotatedNodes(own cluster.NodeSet) cluster.NodeSet {
	nodes := own.Keep(k.state.View.CachedRoom(cluster.Digest(0).Text(doNotDisrupt), func() cluster.NodeSet {
		return k.state.View.NodesWhere(func(n *cluster.Node) bool {
			return !n.Spare && n.Annotations[doNotDisrupt] == "true"
		})
	}))
	if nodes.Empty() || !k.state.Facts.Holds(fact.Fact{
		Object: k.state.View.Nodes[nodes.First()].Object,
		Field:  fact.Entry("metadata.annotations", doNotDisrupt),
		Common: doNotDisrupt,
		Says:   func() string { return "forbids the drain of " + fact.List(k.state.View.Names(nodes)) },
	}) {
		return k.state.View.NoNodes()
	}
	return nodes
}

// annotatedDaemons lists the DaemonSets whose pods keep their nodes, though no drain would evict them.
func (c *Catalog) annotatedDaemons() []*Workload {
	return c.holdingDaemons.Get(struct{}{}, func() []*Workload {
		return slices.DeleteFunc(c.daemons(), func(w *Workload) bool { _, ok := annotationOf(w); return !ok })
	})
}

// annotationOf finds the annotation in a workload's template, or on a pod that it keeps.
func annotationOf(w *Workload) (fact.Fact, bool) {
	latest := w.Latest()
	marked := fact.Fact{Object: latest.Object, Says: fact.Saying("keeps Karpenter from replacing the pod's node")}
	if defined := latest.Definition(); defined.Annotations[doNotDisrupt] == "true" {
		marked.Field = fact.Entry(defined.Field("metadata.annotations"), doNotDisrupt)
		return marked, true
	}
	for i, pod := range w.Running {
		if pod.Annotations[doNotDisrupt] == "true" && w.outlastsDeploy(w.revisionOf[i]) {
			marked.Object, marked.Field = pod.Object, fact.Entry("metadata.annotations", doNotDisrupt)
			return marked, true
		}
	}
	return marked, false
}

// outlastsDeploy reports whether running pods of a revision may be left as they are by the manifests.
func (w *Workload) outlastsDeploy(revision *Revision) bool {
	latest := w.Latest()
	update := latest.Definition().Update
	byHand := w.Manager != Bare && w.Manager != Job && (update.Order == kinds.OnDelete || update.Partition > 0)
	return latest.Stage == Live || revision == latest.Revision || latest.paused || byHand
}

// overdue reports whether Karpenter deletes a pod that its budget will not let go.
// It waits until nothing else could free the pod: until no pod is on its way in or out.
func (k *karpenter) overdue(p *Pod) bool {
	if !k.deadline.Exists() || !k.deadline.Has(p.Node) {
		return false
	}
	return !slices.ContainsFunc(k.state.Pods, func(other *schedule.Pod) bool {
		starts := other.Phase == schedule.Bound && k.kubelet.startable(other)
		finds := other.Phase == schedule.Pending && !k.state.Feasible(other).Empty()
		return other.Phase == schedule.Terminating || starts || finds
	})
}
