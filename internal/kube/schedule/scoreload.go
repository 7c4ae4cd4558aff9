package schedule

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/scheduler"
)

func requestedWeight(requests cluster.Resources) cluster.Weight {
	return cluster.Weight{CPU: requests.Of(corev1.ResourceCPU), Memory: requests.Of(corev1.ResourceMemory)}
}

// loadScores is each node's score for resources and balance. Templates of one size share it.
type loadScores struct {
	byNode []int32
	// ceiling is the highest that any has been.
	ceiling int32
	read    bookmark
}

func (l *loadScores) set(n cluster.NodeID, score int32) {
	l.byNode[n], l.ceiling = score, max(l.ceiling, score)
}

// podSize is all that those scores read of a template.
type podSize struct {
	requests cluster.Digest
	weight   cluster.Weight
	profile  *scheduler.Profile
}

// scoreLoad brings t.byLoad up to date, redoing only the nodes that changed.
func (s *Scorer) scoreLoad(t *Template) {
	if t.byLoad == nil {
		t.byLoad = s.scoresFor(t)
	}
	for at := range s.usage.changedSince(&t.byLoad.read) {
		t.byLoad.set(at.node.ID, s.loadScore(t, at.node, at))
	}
}

func (s *Scorer) scoresFor(t *Template) *loadScores {
	size := podSize{t.Requests.Digest(), t.Weight, t.profile}
	if s.loadScores == nil {
		s.loadScores = map[podSize]*loadScores{}
	}
	if s.loadScores[size] == nil {
		scores := &loadScores{byNode: make([]int32, len(s.View.Nodes)), read: unread}
		for _, node := range s.View.Nodes {
			scores.set(node.ID, s.loadScore(t, node, nil))
		}
		s.loadScores[size] = scores
	}
	return s.loadScores[size]
}

// resourceUse is one resource of a node, as the scores see it.
type resourceUse struct {
	capacity, used, asked int64
	// weighed is used + asked, with a default for each container that names no CPU or memory.
	weighed int64
}

// useOf has no capacity for a resource that does not count: one that the node
// lacks, or an extended one that is not asked for.
func (s *Scorer) useOf(name corev1.ResourceName, t *Template, node *cluster.Node, at *nodeInfo) resourceUse {
	use := resourceUse{capacity: node.Allocatable.Of(name), used: node.Used.Of(name), asked: t.Requests.Of(name)}
	var requested, weight cluster.Weight
	if at != nil {
		requested, weight = at.requested, at.weight
	}
	switch {
	case name == corev1.ResourceCPU:
		use.used, use.weighed = use.used+requested.CPU, node.Weight.CPU+weight.CPU+t.Weight.CPU
	case name == corev1.ResourceMemory:
		use.used, use.weighed = use.used+requested.Memory, node.Weight.Memory+weight.Memory+t.Weight.Memory
	case name == corev1.ResourcePods || use.asked == 0 && name != corev1.ResourceEphemeralStorage:
		return resourceUse{}
	default:
		if at != nil {
			use.used = s.standingAmount(node, name)
			for _, p := range at.pods {
				use.used += p.Template.Requests.Of(name)
			}
		}
		use.weighed = use.used + use.asked
	}
	return use
}

func (s *Scorer) standingAmount(node *cluster.Node, name corev1.ResourceName) int64 {
	used := node.Used.Of(name)
	for _, pod := range node.Pods {
		if s.Lifted[pod] {
			used -= pod.Requests.Of(name)
		}
	}
	return used
}

func (s *Scorer) loadScore(t *Template, node *cluster.Node, at *nodeInfo) int32 {
	weights := &t.profile.Weights
	return weights.Fit*s.fitScore(t, node, at) + weights.Balance*s.balanceScore(t, node, at)
}

// fitScore is the weighted mean, over the profile's resources, of the share left
// free, the share taken, or a curve over that.
func (s *Scorer) fitScore(t *Template, node *cluster.Node, at *nodeInfo) int32 {
	strategy := &t.profile.Fit
	var sum, weights int64
	for _, resource := range strategy.Resources {
		use := s.useOf(corev1.ResourceName(resource.Name), t, node, at)
		if use.capacity == 0 {
			continue
		}
		taken := min(use.weighed, use.capacity)
		score := taken * topScore / use.capacity
		switch strategy.Type {
		case configv1.LeastAllocated:
			score = (use.capacity - taken) * topScore / use.capacity
		case configv1.RequestedToCapacityRatio:
			if score = onCurve(strategy.RequestedToCapacityRatio.Shape, score); score == 0 {
				continue
			}
		}
		sum, weights = sum+score*resource.Weight, weights+resource.Weight
	}
	if strategy.Type == configv1.RequestedToCapacityRatio {
		sum, weights = 2*sum+weights, 2*weights // This one rounds to the nearest.
	}
	return int32(sum / max(weights, 1))
}

// onCurve joins the points with straight lines. Their scores run from 0 to 10.
func onCurve(shape []configv1.UtilizationShapePoint, utilization int64) int64 {
	const scale = topScore / 10
	i := slices.IndexFunc(
		shape,
		func(p configv1.UtilizationShapePoint) bool { return utilization <= int64(p.Utilization) },
	)
	switch i {
	case -1:
		return scale * int64(shape[len(shape)-1].Score)
	case 0:
		return scale * int64(shape[0].Score)
	}
	from, to := shape[i-1], shape[i]
	rise, run := scale*int64(to.Score-from.Score), int64(to.Utilization-from.Utilization)
	return scale*int64(from.Score) + rise*(utilization-int64(from.Utilization))/run
}

// balanceScore is how evenly the resources are in use with the pod. From 1.36 it
// is what the pod adds to that: 50 + (50 + with - without) / 2.
func (s *Scorer) balanceScore(t *Template, node *cluster.Node, at *nodeInfo) int32 {
	with, without, asks := make([]float64, 0, 4), make([]float64, 0, 4), false
	for _, resource := range t.profile.Balanced {
		use := s.useOf(corev1.ResourceName(resource.Name), t, node, at)
		if asks = asks || use.asked > 0; use.capacity > 0 {
			with = append(with, min(float64(use.used+use.asked)/float64(use.capacity), 1))
			without = append(without, min(float64(use.used)/float64(use.capacity), 1))
		}
	}
	switch {
	case !asks && s.View.Has(cluster.BestEffortSkipsBalance):
		return 0
	case s.View.Has(cluster.BalanceByChange):
		return topScore/2 + (topScore/2+evenness(with)-evenness(without))/2
	}
	return evenness(with)
}

// evenness is topScore * (1 - the standard deviation of the shares).
func evenness(shares []float64) int32 {
	var deviation float64
	if len(shares) == 2 {
		deviation = math.Abs((shares[0] - shares[1]) / 2)
	} else if len(shares) > 2 {
		var sum, squares float64
		for _, share := range shares {
			sum += share
		}
		for _, share := range shares {
			off := share - sum/float64(len(shares))
			squares += float64(off * off) // The conversion keeps the product from being fused, on any processor.
		}
		deviation = math.Sqrt(squares / float64(len(shares)))
	}
	return int32((1 - deviation) * topScore)
}

// LoadDigest is equal for nodes that score alike for resources.
func (s *Scorer) LoadDigest(n cluster.NodeID) cluster.Digest {
	node := s.View.Nodes[n]
	weight := node.Weight
	for _, pod := range node.Pods {
		if s.Lifted[pod] {
			weight.CPU, weight.Memory = weight.CPU-pod.Weight.CPU, weight.Memory-pod.Weight.Memory
		}
	}
	digest := cluster.Digest(0).With(uint64(weight.CPU)).With(uint64(weight.Memory))
	for _, name := range s.resources {
		digest = digest.With(uint64(node.Allocatable.Of(name))).With(uint64(s.standingAmount(node, name)))
	}
	return digest
}
