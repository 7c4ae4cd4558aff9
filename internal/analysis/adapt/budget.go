package adapt

import (
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berth/berth/internal/analysis/prove"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/topology"
)

// fitBudget never adds a budget beside another: a pod under two cannot be evicted at all.
func (f *fitting) fitBudget() error {
	atMost := f.deployment.DeepCopy()
	atMost.Spec.Replicas = new(int32(f.most))
	wanted, err := topology.Budget(atMost)
	if err != nil {
		return err
	}
	// The budget of an earlier run must be printed again, or Helm would delete it.
	isEarlierCopy := func(o *manifest.Object) bool {
		return wanted != nil && o.Name == wanted.Name && !slices.Contains(f.manifests, o) &&
			equality.Semantic.DeepEqual(manifest.As[policyv1.PodDisruptionBudget](o).Spec, wanted.Spec)
	}
	selecting := f.view.BudgetsOver(f.Workload)
	others := slices.DeleteFunc(slices.Clone(selecting), isEarlierCopy)
	if len(others) > 0 {
		f.letSpreadDrain()
	}
	for _, o := range others {
		if err := f.loosen(o); err != nil {
			return err
		}
	}
	if wanted == nil || len(others) > 0 || !f.budgetCannotBlock() {
		return nil
	}
	ref := manifest.Ref{Kind: wanted.Kind, Namespace: f.Namespace, Name: wanted.Name}
	if len(selecting) == 0 && f.view.Find(ref) != nil {
		f.warn(f.Object, "got no budget: %s exists, and selects other pods", ref)
		return nil
	}
	return f.add(wanted)
}

// budgetCannotBlock holds where no drain must wait for a replacement that may have no place.
func (f *fitting) budgetCannotBlock() bool {
	if f.nodes < 2 || f.obstacle != "" {
		return false
	}
	if f.isApart() {
		return f.most <= tightest(prove.Ceilings(f.view, f.Workload, f.view.NodesFor(f.Spec))).Pods
	}
	// One spread that forgets a cordoned node always has a place; two may disagree.
	hard := slices.DeleteFunc(
		slices.Clone(f.Spec.TopologySpreadConstraints),
		func(c corev1.TopologySpreadConstraint) bool { return !isHard(c) },
	)
	return len(prove.RequiredAntiAffinity(f.Spec)) == 0 &&
		(len(hard) == 0 || len(hard) == 1 && honorsTaints(hard[0]) && hard[0].MinDomains == nil)
}

// letSpreadDrain is for pods under a budget. Where a drain takes the only node
// of a domain, a hard spread goes on counting that domain, the first evicted pod
// finds no place, and the budget then holds the second for ever.
func (f *fitting) letSpreadDrain() {
	if f.nodes < 2 || f.isApart() {
		return
	}
	eligible := cluster.Eligible(f.Spec, f.view.NodesFor(f.Spec))
	for i := range f.Spec.TopologySpreadConstraints {
		constraint := &f.Spec.TopologySpreadConstraints[i]
		sizes, _ := prove.NodesByDomain(eligible, constraint.TopologyKey)
		if !isHard(*constraint) || f.most <= len(sizes) || !slices.Contains(slices.Collect(maps.Values(sizes)), 1) {
			continue
		}
		const why = "a drain takes a whole domain, and its budget would then block"
		if !honorsTaints(*constraint) {
			f.say(f.Object, "set nodeTaintsPolicy: Honor on the spread over %s: %s", constraint.TopologyKey, why)
			constraint.NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor)
		}
		if constraint.MinDomains != nil && int(*constraint.MinDomains) >= len(sizes) {
			f.say(
				f.Object,
				"dropped minDomains %d from the spread over %s: %s",
				*constraint.MinDomains,
				constraint.TopologyKey,
				why,
			)
			constraint.MinDomains = nil
		}
	}
}

func (f *fitting) add(budget *policyv1.PodDisruptionBudget) error {
	if f.Locate("metadata.namespace").Absent {
		budget.Namespace = ""
	}
	// Without the empty status of the API's type, and with apiVersion first.
	object, err := json.Marshal(struct {
		APIVersion string                           `json:"apiVersion"`
		Kind       string                           `json:"kind"`
		Metadata   metav1.ObjectMeta                `json:"metadata"`
		Spec       policyv1.PodDisruptionBudgetSpec `json:"spec"`
	}{budget.APIVersion, budget.Kind, budget.ObjectMeta, budget.Spec})
	if err != nil {
		return err
	}
	f.editOf(f.Ref).Add = []json.RawMessage{object}
	f.say(f.Object, "added a PodDisruptionBudget that lets one pod go at a time")
	return nil
}

// loosen changes a budget of the Deployment alone that would block a drain.
func (f *fitting) loosen(o *manifest.Object) error {
	budget := manifest.As[policyv1.PodDisruptionBudget](o).DeepCopy()
	mustGo, replicas, unavailable := 1, f.fewest, intstr.FromInt32(1)
	why := "it let none of " + counted(f.fewest, "pod") + " go"
	if f.nodes == 1 && f.most > 1 {
		mustGo, replicas, unavailable, why = f.most, f.most, intstr.FromString("100%"), "all the pods are on one node"
	}
	if stay, _ := cluster.MustStay(budget, replicas); replicas-stay >= mustGo {
		return nil
	}
	shared := slices.ContainsFunc(
		f.view.Neighbours(f.Workload),
		func(other cluster.Workload) bool { return other.Under(budget.Spec.Selector) },
	)
	switch {
	case shared:
		f.warn(o, "may block a drain of %s, and is left as it is: it selects other pods too", f.Ref)
	case !slices.Contains(f.manifests, o):
		f.warn(o, "would block a drain of %s, and is not among the manifests", f.Ref)
	default:
		budget.Spec.MinAvailable, budget.Spec.MaxUnavailable = nil, &unavailable
		f.say(o, "set maxUnavailable to %s, so that a drain can finish: %s", &unavailable, why)
		return f.record(o, budget)
	}
	return nil
}
