package control

import (
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/trim"
	"github.com/berth/berth/internal/kinds"
)

// The disruption controller measures a share, or maxUnavailable, against the scale of the controller of each pod
// that a budget selects, finished pods too. If one has no scale, the budget allows nothing.

// scaleReport is what a budget's status tells of controllers that berth cannot read.
type scaleReport struct {
	// failed is true if one of them has no scale.
	failed bool
	// staysMet is true if the budget was met when it failed. Its status keeps those counts.
	staysMet bool
	// extra is how many more replicas they have than pods.
	extra int32
	// unknown names one of which nothing tells whether it has a scale.
	unknown string
}

func hasNoScale(pod *cluster.Pod) bool {
	controller := kinds.Named(pod.Controller.Kind).Controller
	return controller == Job || controller == DaemonSet
}

func (c *Catalog) finishedUnder(rule *budgetRule) []*cluster.Pod {
	return slices.DeleteFunc(slices.Clone(c.View.FinishedIn(rule.Namespace)), func(pod *cluster.Pod) bool {
		collected := pod.Spec.NodeName != "" && c.View.NodeNamed(pod.Spec.NodeName) == cluster.NoNode
		return collected || pod.Controller == pod.Object.Ref || !rule.selector.Matches(pod.Labels)
	})
}

// readScaleReport believes the status of a budget, or of the one that it replaces if that counted the same pods so.
func (c *Catalog) readScaleReport(rule *budgetRule) scaleReport {
	var live *policyv1.PodDisruptionBudget
	if object := c.View.Existing(rule.object.Ref); object != nil {
		live, _ = object.Value.(*policyv1.PodDisruptionBudget)
	}
	if live != nil && (!needsScale(live) || !equality.Semantic.DeepEqual(live.Spec.Selector, rule.Spec.Selector)) {
		live = nil
	}
	pods := slices.Concat(c.View.PodsMatching(rule.Namespace, rule.selector), rule.finished)
	custom := slices.IndexFunc(pods, func(pod *cluster.Pod) bool {
		return kinds.Named(c.ownerOf(pod).Kind).Controller == Custom
	})
	failed := live != nil && trim.SyncFailed(live)
	staysMet := failed && live.Status.DesiredHealthy > 0 && live.Status.CurrentHealthy >= live.Status.DesiredHealthy
	switch {
	case failed && !slices.ContainsFunc(pods, hasNoScale):
		return scaleReport{failed: true, staysMet: staysMet}
	case custom < 0:
		return scaleReport{staysMet: staysMet}
	case live != nil && !failed && live.Status.ExpectedPods > 0 && !c.hidesFailure(live):
		return scaleReport{extra: live.Status.ExpectedPods - c.liveScale(pods)}
	case live == nil || c.View.Complete:
		owner := pods[custom].Controller
		return scaleReport{unknown: owner.Kind + " " + owner.Name}
	}
	return scaleReport{}
}

// hidesFailure reports whether the numbers of an old snapshot are those that a failure leaves behind.
func (c *Catalog) hidesFailure(live *policyv1.PodDisruptionBudget) bool {
	status := &live.Status
	return c.View.LacksEvidence && status.DisruptionsAllowed == 0 && status.CurrentHealthy > status.DesiredHealthy
}

// liveScale sums the replicas that berth takes the controllers of these pods to have now.
func (c *Catalog) liveScale(pods []*cluster.Pod) int32 {
	var counted census
	var seen []*Workload
	for _, pod := range pods {
		if owner := c.Of(pod); owner != nil && !pod.Promised() && !slices.Contains(seen, owner) {
			seen = append(seen, owner)
			counted.addController(owner, owner.Releases[0].Replicas)
		}
	}
	return counted.scale
}

// finishedPod is a pod that only a budget still sees, until its node is drained or lost.
type finishedPod struct {
	node cluster.NodeID
	// owner is nil for a controller that has no scale.
	owner *Workload
	// gone is a cell.
	gone int32
}

// addFinished takes in the finished pods whose controllers the budget would not count without them.
func (bs *Budgets) addFinished(b *budget, counted []*Workload) {
	for _, pod := range b.finished {
		f := &finishedPod{node: bs.state.View.NodeNamed(pod.Spec.NodeName)}
		if !hasNoScale(pod) {
			f.owner = bs.catalog.Of(pod)
			plays := slices.ContainsFunc(b.actors, func(a *Actor) bool { return a.Workload == f.owner })
			if f.owner == nil || plays || slices.Contains(counted, f.owner) {
				continue
			}
		}
		if !slices.ContainsFunc(b.lingering, func(other *finishedPod) bool { return *other == *f }) {
			b.lingering, bs.finished = append(b.lingering, f), append(bs.finished, f)
		}
	}
}

func (c *census) addFinished(pods []*finishedPod) {
	var seen []*Workload
	for _, f := range pods {
		switch {
		case f.gone == 1:
		case f.owner == nil:
			c.unscaled = true
		case !slices.Contains(seen, f.owner):
			seen = append(seen, f.owner)
			c.addController(f.owner, f.owner.Latest().Replicas)
		}
	}
}

// removeFinished deletes the finished pods of some nodes. No budget holds their eviction back.
func (bs *Budgets) removeFinished(nodes cluster.NodeSet) {
	for _, f := range bs.finished {
		if f.node != cluster.NoNode && nodes.Exists() && nodes.Has(f.node) {
			bs.state.SetCell(&f.gone, 1)
		}
	}
}

// finishedNodes returns a set for each node whose finished pods make it unlike the others.
func (bs *Budgets) finishedNodes() []cluster.NodeSet {
	var sets []cluster.NodeSet
	for _, f := range bs.finished {
		if f.node != cluster.NoNode {
			sets = append(sets, bs.state.View.NodesOf(f.node))
		}
	}
	return sets
}
