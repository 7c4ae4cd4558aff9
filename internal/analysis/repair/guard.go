package repair

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
)

const (
	budgetKind = "PodDisruptionBudget"
	drainWaits = "a drain waits for a replacement to be ready before it evicts more"
)

// guard makes a drain take the pods of these workloads one at a time, by a budget that is there or a new one.
func (s *situation) guard(members []*workload) {
	selector, pods, fewest := commonSelector(members), 0, 0
	for _, w := range members {
		pods, fewest = pods+w.Replicas, fewest+w.fewest()
	}
	// A budget over one pod either protects nothing or blocks the drain.
	if selector == nil || pods < 2 {
		return
	}
	for _, c := range s.causes {
		if c.object.Kind != budgetKind {
			continue
		}
		switch o := s.object(c.object); {
		case o == nil:
			s.addBudget(c.object, selector, members[0])
		case c.field.under("spec", "selector") && s.guardsOthers(o, members):
			own := c.object
			if own.Name += "-" + strings.ToLower(members[0].Kind); s.object(own) == nil {
				s.addBudget(own, selector, members[0])
			}
		case c.field.under("spec", "selector"):
			s.edit(o, costSlip, func(d *draft) wording {
				d.set(c.field, asJSON(selector))
				return wording{"set the selector to " + metav1.FormatLabelSelector(selector), drainWaits}
			})
		default:
			s.tightenBudget(o, pods, fewest)
		}
	}
}

// guardsOthers reports whether a budget selects the pods of any workload but these, which must not lose it.
func (s *situation) guardsOthers(o *manifest.Object, members []*workload) bool {
	catalog, selector := s.catalog(), o.Value.(*policyv1.PodDisruptionBudget).Spec.Selector
	isOther := func(ref manifest.Ref) bool {
		return !slices.ContainsFunc(members, func(w *workload) bool { return w.Ref == ref })
	}
	for _, pod := range catalog.View.PodsMatching(o.Namespace, cluster.NewSelector(selector)) {
		if owner := catalog.Of(pod); owner != nil && isOther(owner.Ref) {
			return true
		}
	}
	return slices.ContainsFunc(catalog.View.WorkloadsIn(o.Namespace), func(w cluster.Workload) bool {
		return w.Under(selector) && isOther(w.Ref)
	})
}

// selectedBy reports whether an object is a budget over a workload, or the one that the workload lacks.
func (s *situation) selectedBy(ref, workload manifest.Ref) bool {
	if ref.Kind != budgetKind || ref.Namespace != workload.Namespace {
		return false
	}
	budget := valueOf[*policyv1.PodDisruptionBudget](s.trial, budgetKind, ref.Namespace, ref.Name)
	w := asWorkload(s.object(workload))
	return ref.Name == workload.Name || budget != nil && w != nil && selects(budget.Spec.Selector, w.Labels)
}

// commonSelector selects the pods of all the workloads by a label of their selectors, or is nil.
func commonSelector(members []*workload) *metav1.LabelSelector {
	if slices.ContainsFunc(members, func(w *workload) bool { return w.selector() == nil }) {
		return nil
	}
	if len(members) == 1 {
		return members[0].selector()
	}
	selector := &metav1.LabelSelector{}
	for _, key := range slices.Sorted(maps.Keys(members[0].selector().MatchLabels)) {
		var values []string
		for _, w := range members {
			values = append(values, w.selector().MatchLabels[key])
		}
		if slices.Sort(values); values[0] != "" {
			selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{
				Key: key, Operator: metav1.LabelSelectorOpIn, Values: slices.Compact(values),
			})
		}
	}
	if len(selector.MatchExpressions) == 0 {
		return nil
	}
	return selector
}

// tightenBudget keeps the form of the limit, and moves it as little as it takes. A minimum
// stays below the fewest pods that an autoscaler may leave.
func (s *situation) tightenBudget(o *manifest.Object, pods, fewest int) {
	budget := o.Value.(*policyv1.PodDisruptionBudget)
	kept, _ := cluster.MustStay(budget, pods)
	most := pods - 1
	if budget.Spec.MaxUnavailable == nil {
		most = fewest - 1
	}
	s.editBy(o, costSlip, most-kept, func(d *draft, strength int) wording {
		stay := kept + 1 + strength
		if budget.Spec.MaxUnavailable == nil {
			d.set(path{"spec", "minAvailable"}, asJSON(stay))
			return wording{fmt.Sprintf("raise minAvailable to %d", stay), drainWaits}
		}
		d.set(path{"spec", "maxUnavailable"}, asJSON(pods-stay))
		return wording{fmt.Sprintf("lower maxUnavailable to %d", pods-stay), drainWaits}
	})
}

// addBudget offers a new budget, which is written beside a workload.
func (s *situation) addBudget(ref manifest.Ref, selector *metav1.LabelSelector, beside *workload) {
	inCluster := indexOf(s.start.manifests, beside.Ref) < 0
	if inCluster && s.site.isShape() {
		return
	}
	metadata := map[string]string{"name": ref.Name}
	if inCluster || beside.WrittenAt("metadata.namespace") != "" {
		metadata["namespace"] = ref.Namespace
	}
	text := asJSON(newBudget{
		APIVersion: policyv1.SchemeGroupVersion.String(), Kind: budgetKind, Metadata: metadata,
		Spec: newBudgetSpec{MaxUnavailable: 1, Selector: selector},
	})
	value := &unstructured.Unstructured{}
	if value.UnmarshalJSON(text) != nil {
		return
	}
	budget, err := manifest.FromObject(value, manifest.Options{Namespace: ref.Namespace})
	if err != nil {
		return
	}
	price := costSlip
	if inCluster && s.start.manifests != nil {
		price += costNotOurs
	}
	s.offers = append(s.offers, remedy{price, 1, func(int) step {
		return step{
			summary: "add a PodDisruptionBudget with maxUnavailable: 1", givesUp: drainWaits, subject: ref.String(),
			object: beside.Object, whose: nameOf(beside.Ref), inCluster: inCluster,
			creates: budget, document: ref, text: text,
		}
	}})
}

// newBudget is a budget as a person would write it: in this order, and with no status.
type newBudget struct {
	APIVersion string            `json:"apiVersion"`
	Kind       string            `json:"kind"`
	Metadata   map[string]string `json:"metadata"`
	Spec       newBudgetSpec     `json:"spec"`
}

type newBudgetSpec struct {
	MaxUnavailable int                   `json:"maxUnavailable"`
	Selector       *metav1.LabelSelector `json:"selector"`
}
