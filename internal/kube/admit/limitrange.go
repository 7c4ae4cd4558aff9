package admit

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	podresource "k8s.io/component-helpers/resource"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/input/validate"
)

// limitItem is one entry of a LimitRange.
type limitItem struct {
	*corev1.LimitRangeItem
	object *manifest.Object
	index  int
	facts  *fact.Set
}

func limitItems(view *cluster.View, facts *fact.Set, namespace string, kind corev1.LimitType) []limitItem {
	var items []limitItem
	for limits, object := range cluster.Each[*corev1.LimitRange](view, "LimitRange", namespace) {
		for i := range limits.Spec.Limits {
			if limits.Spec.Limits[i].Type == kind {
				items = append(items, limitItem{&limits.Spec.Limits[i], object, i, facts})
			}
		}
	}
	return items
}

func (item limitItem) holds(list string, name corev1.ResourceName, says string) bool {
	field := fact.Entry(fmt.Sprintf("spec.limits[%d].%s", item.index, list), string(name))
	return item.facts.Holds(fact.Fact{Object: item.object, Field: field, Says: fact.Saying(says)})
}

func (a *admission) applyLimitDefaults() {
	items := limitItems(a.view, a.facts, a.template.Namespace, corev1.LimitTypeContainer)
	for i, item := range items {
		for _, later := range items[i+1:] {
			if slices.ContainsFunc(a.containers, func(c container) bool { return item.disagrees(later, c.Resources) }) {
				a.note("LimitRanges %s and %s give different defaults, and either may come first: %[1]s is taken to",
					item.object.Name, later.object.Name)
			}
		}
		for i := range a.containers {
			a.fillDefaults(&a.containers[i], item)
		}
	}
}

// disagrees reports whether two entries fill in what a container leaves out with different amounts.
func (item limitItem) disagrees(other limitItem, own corev1.ResourceRequirements) bool {
	differ := func(one, another, stated corev1.ResourceList) bool {
		return slices.ContainsFunc(namesIn(one), func(name corev1.ResourceName) bool {
			amount, given := another[name]
			return given && entry(stated, name) == nil && !amount.Equal(one[name])
		})
	}
	return differ(item.Default, other.Default, own.Limits) ||
		differ(item.DefaultRequest, other.DefaultRequest, own.Requests)
}

func (a *admission) checkLimitRanges() {
	items := limitItems(a.view, a.facts, a.template.Namespace, corev1.LimitTypeContainer)
	waived := map[corev1.ResourceName]bool{}
	if a.whole != nil {
		maps.Copy(waived, a.whole.waived)
	}
	for i := range a.containers {
		c := &a.containers[i]
		for _, item := range items {
			if problem := item.check(c.Resources, c.waived); problem != "" {
				a.refuse("container %s %s", c.Name, problem)
			}
		}
		for name := range c.waived {
			waived[name] = true
		}
	}
	for _, item := range limitItems(a.view, a.facts, a.template.Namespace, corev1.LimitTypePod) {
		pod, options := &corev1.Pod{Spec: *a.spec}, podresource.PodResourcesOptions{ExcludeOverhead: true}
		sums := corev1.ResourceRequirements{
			Requests: podresource.PodRequests(pod, options),
			Limits:   podresource.PodLimits(pod, options),
		}
		if problem := item.check(sums, waived); problem != "" {
			a.refuse("the pod %s", problem)
		}
	}
}

func (a *admission) fillDefaults(c *container, item limitItem) {
	for _, name := range namesIn(item.DefaultRequest) {
		if _, ok := c.Resources.Requests[name]; ok {
			continue
		}
		request := item.DefaultRequest[name]
		setAmount(&c.Resources.Requests, name, request)
		if !item.holds("defaultRequest", name, fmt.Sprintf("a container with no %s request gets %s", name, &request)) {
			c.waive(&c.Resources.Requests, name)
		} else if validate.IsExact(name) && entry(item.Default, name) == nil {
			a.refuse("container %s gets a default request of %s, which needs an equal limit", c.Name, name)
		}
	}
	for _, name := range namesIn(item.Default) {
		if _, ok := c.Resources.Limits[name]; ok {
			continue
		}
		limit := item.Default[name]
		setAmount(&c.Resources.Limits, name, limit)
		if !item.holds("default", name, fmt.Sprintf("a container with no %s limit gets %s", name, &limit)) {
			c.waive(&c.Resources.Limits, name)
		} else if request := c.Resources.Requests[name]; request.Cmp(limit) > 0 {
			a.refuse("container %s asks for %s %s, above its default limit of %s", c.Name, &request, name, &limit)
		}
	}
}

// check returns the first bound that the resources break, or "".
func (item limitItem) check(resources corev1.ResourceRequirements, waived map[corev1.ResourceName]bool) string {
	problem := ""
	type test func(bound resource.Quantity, request, limit *resource.Quantity) bool
	each := func(list string, bounds corev1.ResourceList, words string, broken test) {
		for _, name := range namesIn(bounds) {
			bound := bounds[name]
			says := fmt.Sprintf(words, &bound, name)
			if !waived[name] && broken(bound, entry(resources.Requests, name), entry(resources.Limits, name)) &&
				item.holds(list, name, "allows "+says) &&
				problem == "" {
				problem = fmt.Sprintf("breaks LimitRange %s, which allows %s", item.object.Name, says)
			}
		}
	}
	each("min", item.Min, "no less than %s %s", func(bound resource.Quantity, request, limit *resource.Quantity) bool {
		return request == nil || request.Cmp(bound) < 0 || limit != nil && limit.Cmp(bound) < 0
	})
	each("max", item.Max, "no more than %s %s", func(bound resource.Quantity, request, limit *resource.Quantity) bool {
		return limit == nil || limit.Cmp(bound) > 0 || request != nil && request.Cmp(bound) > 0
	})
	each(
		"maxLimitRequestRatio",
		item.MaxLimitRequestRatio,
		"a limit of at most %s times the request for %s",
		func(bound resource.Quantity, request, limit *resource.Quantity) bool {
			return request == nil || limit == nil || request.IsZero() || limit.IsZero() ||
				float64(limit.MilliValue())/float64(request.MilliValue())*1000 > float64(bound.MilliValue())
		},
	)
	return problem
}

func entry(list corev1.ResourceList, name corev1.ResourceName) *resource.Quantity {
	if quantity, ok := list[name]; ok {
		return &quantity
	}
	return nil
}

// ClaimRefusal returns why a LimitRange refuses a claim of this size, or "".
func ClaimRefusal(view *cluster.View, facts *fact.Set, namespace string, size int64) string {
	items := limitItems(view, facts, namespace, corev1.LimitTypePersistentVolumeClaim)
	amount := corev1.ResourceList{corev1.ResourceStorage: *resource.NewQuantity(size, resource.BinarySI)}
	resources := corev1.ResourceRequirements{Requests: amount, Limits: amount}
	waived := map[corev1.ResourceName]bool{corev1.ResourceStorage: size == 0}
	for _, item := range items {
		if problem := item.check(resources, waived); problem != "" {
			return problem
		}
	}
	return ""
}
