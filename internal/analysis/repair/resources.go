package repair

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth/berth/internal/input/manifest"
)

// ladder steps from a quantity through round numbers.
type ladder struct {
	// from and unit are in thousandths.
	from, unit int64
	format     resource.Format
}

// leastShare: an amount is never lowered to less than one part in this many, which would be another workload.
const leastShare = 4

func ladderFrom(name corev1.ResourceName, from resource.Quantity) ladder {
	const one, rungs = 1000, 32
	l := ladder{from: from.MilliValue(), unit: one, format: resource.DecimalSI}
	units := []int64{one}
	switch text := string(name); {
	case strings.HasSuffix(text, "cpu"):
		units = []int64{1, 10, 50, 100, 500, one}
	case strings.HasSuffix(text, "memory") || strings.HasSuffix(text, "storage") ||
		strings.Contains(text, corev1.ResourceHugePagesPrefix):
		units, l.format = []int64{one << 20, one << 24, one << 27, one << 29, one << 30}, resource.BinarySI
	}
	for _, l.unit = range units {
		if l.from/l.unit <= rungs {
			break
		}
	}
	return l
}

func (l ladder) quantity(units int64) *resource.Quantity {
	return resource.NewMilliQuantity(units*l.unit, l.format)
}

func (l ladder) below(rung int) *resource.Quantity {
	return l.quantity((l.from-1)/l.unit - int64(rung))
}
func (l ladder) above(rung int) *resource.Quantity {
	return l.quantity(l.from/l.unit + 1 + int64(rung))
}

func (l ladder) rungsBelow() int {
	return int((l.from-1)/l.unit - max((l.from/leastShare+l.unit-1)/l.unit, 1) + 1)
}

// forResources takes a path from the pod's spec to a request or a limit.
func (s *situation) forResources(w *workload, field path) {
	var resources *corev1.ResourceRequirements
	whose := "the pod"
	switch containers := containerLists(w.Spec)[field[0]]; {
	case field.under("resources", "*", "*"):
		resources = w.Spec.Resources
	case field.under("*", "*", "resources", "*", "*") && item(containers, field[1]) != nil:
		container := item(containers, field[1])
		resources, whose = &container.Resources, container.Name
	}
	if resources == nil {
		return
	}
	at, name := w.spec.to(field.parent().parent()...), corev1.ResourceName(field.last())
	request, requested := resources.Requests[name]
	limit, limited := resources.Limits[name]
	blamesLimit := field.parent().last() == "limits"
	switch {
	case blamesLimit && !limited || !requested && !limited:
		s.supplyAmounts(w)
		return
	case !limited && s.blames("LimitRange", "default"):
		s.edit(w.Object, costSlip, func(d *draft) wording {
			d.set(at.to("limits", string(name)), asJSON(&request))
			return wording{
				fmt.Sprintf("give %s a %s limit of %s", whose, name, &request),
				"the container cannot use more than it requests",
			}
		})
	case !requested:
		request = limit
	}
	// The request of a device or of huge pages must equal its limit.
	elastic := slices.Contains(
		[]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage},
		name,
	)
	if limited && (!elastic || blamesLimit && !s.blames("Node", "")) {
		rungs := ladderFrom(name, limit)
		s.editBy(w.Object, costReplicas, rungs.rungsBelow(), func(d *draft, strength int) wording {
			lower := rungs.below(strength)
			d.set(at.to("limits", string(name)), asJSON(lower))
			if request.Cmp(*lower) > 0 && d.at(at.to("requests", string(name))) != nil {
				d.set(at.to("requests", string(name)), asJSON(lower))
			}
			return wording{
				fmt.Sprintf("lower the %s limit of %s to %s", name, whose, lower),
				fmt.Sprintf("it must make do with %s, not %s", lower, &limit),
			}
		})
	}
	if elastic {
		rungs := ladderFrom(name, request)
		s.editBy(w.Object, costPlace, rungs.rungsBelow(), func(d *draft, strength int) wording {
			lower := rungs.below(strength)
			d.set(at.to("requests", string(name)), asJSON(lower))
			return wording{
				fmt.Sprintf("lower the %s request of %s to %s", name, whose, lower),
				fmt.Sprintf("only %s %s is set aside for it, not %s", lower, name, &request),
			}
		})
	}
}

func containerLists(spec *corev1.PodSpec) map[string][]corev1.Container {
	return map[string][]corev1.Container{"containers": spec.Containers, "initContainers": spec.InitContainers}
}

// supplyAmounts gives every container each request and limit without which a quota refuses the pod.
func (s *situation) supplyAmounts(w *workload) {
	demanded := map[corev1.ResourceName]bool{}
	for _, quota := range all[*corev1.ResourceQuota](s.trial, "ResourceQuota") {
		merged := s.onceApplied(s.object(manifest.Ref{Kind: "ResourceQuota", Namespace: quota.Namespace, Name: quota.Name}))
		for name := range cmp.Or(manifest.As[corev1.ResourceQuota](merged), quota).Spec.Hard {
			demanded[name] = demanded[name] || quota.Namespace == w.Namespace
		}
	}
	guesses := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("100m"),
		corev1.ResourceMemory: resource.MustParse("128Mi"),
	}
	s.edit(w.Object, costPace, func(d *draft) wording {
		var given []string
		words := wording{givesUp: "a container cannot use more than its limit"}
		supply := func(c *corev1.Container, at path, name corev1.ResourceName) {
			amount, requested := c.Resources.Requests[name]
			_, limited := c.Resources.Limits[name]
			list := "requests"
			if demanded["limits."+name] {
				list = "limits"
			}
			if limited || list == "requests" && (requested || !demanded[name] && !demanded["requests."+name]) {
				return
			}
			if !requested {
				amount, words.givesUp = guesses[name], "the amount is a guess: put in what the container needs"
			}
			d.set(at.to("resources", list, string(name)), asJSON(&amount))
			given = append(given, fmt.Sprintf("%s.%s of %s to %s", list, name, c.Name, &amount))
		}
		lists := containerLists(w.Spec)
		for _, list := range slices.Sorted(maps.Keys(lists)) {
			for i := range lists[list] {
				supply(&lists[list][i], w.spec.to(list).at(i), corev1.ResourceCPU)
				supply(&lists[list][i], w.spec.to(list).at(i), corev1.ResourceMemory)
			}
		}
		words.summary = "set " + strings.Join(given, ", ")
		return words
	})
}

// onceApplied returns a policy with what it keeps of the live one. It takes nil for nil.
func (t *trial) onceApplied(o *manifest.Object) *manifest.Object {
	if o == nil {
		return nil
	}
	return o.KeepingEntriesOf(t.loaded.object(o.Ref), nil)
}

func (s *situation) raiseQuota(o *manifest.Object, quota *corev1.ResourceQuota, field path) {
	const rungs = 64
	if !field.under("spec", "hard", "*") {
		return
	}
	name := corev1.ResourceName(field.last())
	hard := quota.Spec.Hard[name]
	s.editBy(o, costLeeway, rungs, func(d *draft, strength int) wording {
		higher := ladderFrom(name, hard).above(strength)
		d.set(field, asJSON(higher))
		return wording{fmt.Sprintf("raise %s to %s", name, higher), fmt.Sprintf("the namespace may take more than %s", &hard)}
	})
}
