package cluster

import (
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// Displaced reports whether the pod gets a replacement elsewhere when its node goes.
func (p *Pod) Displaced() bool { return p.displaced }

// Sort is equal for pods with the same requests, priority, numbers of volumes, node selection and tolerations.
func (p *Pod) Sort() Digest { return p.sort }

func sortOf(pod *Pod) Digest {
	digest := pod.Requests.Digest().Int(len(pod.Claims)).Int(pod.Volumes).Text(pod.Spec.PriorityClassName)
	digest = digest.Int(int(ptr.Deref(pod.Spec.Priority, -1)))
	digest = digest.Text(pod.Spec.SchedulerName)
	// A restart rule can need a feature that only some nodes declare.
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			for _, rule := range containers[i].RestartPolicyRules {
				digest = digest.Text(string(rule.Action))
			}
		}
	}
	for _, t := range pod.Spec.Tolerations {
		digest = digest.Text(t.Key).Text(t.Value).Text(string(t.Operator)).Text(string(t.Effect))
	}
	return digest.And(selectionDigest(&pod.Spec))
}

// PlacesLeft bounds how many pods like this one can be placed once the nodes are
// dead. A domain that is emptied and still counts holds every other to maxSkew.
func (c *Cluster) PlacesLeft(pod *Pod, dead NodeSet) int {
	plugins, _ := c.Scheduler.Profile(pod.Spec.SchedulerName)
	for _, constraint := range pod.Spec.TopologySpreadConstraints {
		if !plugins.Runs("PodTopologySpread") {
			break
		}
		topology := c.Topology(constraint.TopologyKey)
		own := topology.Of[pod.Node()]
		honorsTaints := ptr.Deref(constraint.NodeTaintsPolicy, "") == corev1.NodeInclusionPolicyHonor
		if constraint.WhenUnsatisfiable != corev1.DoNotSchedule || honorsTaints || topology.PerNode() || own == NoDomain {
			continue
		}
		selector := NewSelector(constraint.LabelSelector)
		selector = selector.Narrowed(constraint.MatchLabelKeys, metav1.LabelSelectorOpIn, pod.Labels)
		if selector.Everything() || !selector.Matches(pod.Labels) || !c.NodesIn(topology, own).Within(dead) {
			continue
		}
		// A node outside the pod's selection does not count, and neither may its domain.
		counted := c.NodesSelectedBy(&pod.Spec, c.Assumed(&pod.Spec))
		if !counted.Has(pod.Node()) {
			continue
		}
		left := slices.Repeat([]int{int(constraint.MaxSkew)}, len(topology.Values))
		left[own] = 0
		for _, sibling := range c.PodsOf(pod.Controller) {
			n := sibling.Node()
			stays := n != NoNode && !dead.Has(n) && !sibling.Terminating()
			if stays && counted.Has(n) && topology.Of[n] != NoDomain && selector.Matches(sibling.Labels) {
				left[topology.Of[n]] = max(left[topology.Of[n]]-1, 0)
			}
		}
		places := 0
		for _, count := range left {
			places += count
		}
		return places
	}
	return math.MaxInt
}

// Reach returns the nodes that pass the node affinity of a pod's bound volumes. They must not be
// changed. Exact is false if a claim is not bound yet, or is not that of a CSI or local volume.
func (c *Cluster) Reach(pod *Pod) (nodes NodeSet, exact bool) {
	nodes, exact = c.AllNodes(), true
	for i := 0; len(pod.Claims) > 0 && i < len(pod.Spec.Volumes); i++ {
		volume := &pod.Spec.Volumes[i]
		if volume.PersistentVolumeClaim == nil {
			exact = exact && volume.Ephemeral == nil
			continue
		}
		pv := c.boundVolume(pod.Namespace, volume.PersistentVolumeClaim.ClaimName)
		if pv == nil || pv.Spec.CSI == nil && pv.Spec.Local == nil {
			exact = false
			continue
		}
		nodes = nodes.Among(c.NodesReaching(pv))
		// Zone labels, and a driver's record of the data's owner, narrow it further.
		exact = exact && pv.Spec.NodeAffinity != nil
	}
	return nodes, exact
}

func (c *Cluster) boundVolume(namespace, name string) *corev1.PersistentVolume {
	claim := existing[corev1.PersistentVolumeClaim](c, "PersistentVolumeClaim", namespace, name)
	if claim == nil {
		return nil
	}
	return existing[corev1.PersistentVolume](c, "PersistentVolume", "", claim.Spec.VolumeName)
}

// Heaviest bounds what the loss of any one node displaces: the requests in
// all, those of one pod, and the volumes of one pod.
func (c *Cluster) Heaviest() (total, each Resources, volumes int64) {
	return c.pods.heaviest, c.pods.largest, c.pods.mostVolumes
}

// Displaceable lists the pods that get a replacement when their node goes, sort by sort. The lists must not be changed.
func (c *Cluster) Displaceable() [][]*Pod {
	sorts := make([][]*Pod, 0, len(c.pods.bySort))
	for _, sort := range slices.Sorted(maps.Keys(c.pods.bySort)) {
		sorts = append(sorts, c.pods.bySort[sort])
	}
	return sorts
}

// Yields reports whether a pod of some priority may preempt this one.
func (v *View) Yields(pod *Pod, priority int32) bool {
	return v.PriorityOf(pod) < priority && !pod.Mirror() && !pod.Promised()
}

// HeldBelow gives, by node, the requests of the pods that one of this priority may preempt.
func (v *View) HeldBelow(priority int32) []Resources {
	return v.heldBelow.Get(priority, func() []Resources {
		held := make([]Resources, len(v.Nodes))
		for n := range v.NodesBelow(priority).All() {
			for _, pod := range v.Nodes[n].Pods {
				if v.Yields(pod, priority) {
					held[n] = held[n].Add(pod.Requests, 1)
				}
			}
		}
		return held
	})
}

// NodesBelow returns the nodes with a pod that one of this priority may preempt. They must not be changed.
func (v *View) NodesBelow(priority int32) NodeSet {
	return v.CachedRoom(Digest(0).Text("below").Int(int(priority)), func() NodeSet {
		nodes, yields := v.NoNodes(), func(pod *Pod) bool { return v.Yields(pod, priority) }
		for n, lowest := range v.lowestPriorities() {
			if lowest < priority && (lowest > math.MinInt32 || slices.ContainsFunc(v.Nodes[n].Pods, yields)) {
				nodes.Add(NodeID(n))
			}
		}
		return nodes
	})
}

func (c *Cluster) lowestPriorities() []int32 {
	return c.ofNodes.lowest.Get(struct{}{}, func() []int32 {
		lowest := make([]int32, len(c.Nodes))
		for n, node := range c.Nodes {
			lowest[n] = node.lowest()
		}
		return lowest
	})
}

// FewestFreeSlots returns, by node, how many more volumes fit whatever their driver.
func (c *Cluster) FewestFreeSlots() []int64 {
	return c.ofPods.slots.Get(struct{}{}, func() []int64 {
		fewest := slices.Repeat([]int64{Unlimited}, len(c.Nodes))
		for _, node := range c.Nodes {
			for i := 0; node.CSINode != nil && i < len(node.CSINode.Spec.Drivers); i++ {
				fewest[node.ID] = min(fewest[node.ID], c.FreeSlots(node.CSINode.Spec.Drivers[i].Name)[node.ID])
			}
		}
		return fewest
	})
}
