package validate

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// The names without a domain that a quota may have, by what they are charged to.
var (
	computeQuotas = []corev1.ResourceName{
		"cpu",
		"memory",
		"requests.cpu",
		"requests.memory",
		"limits.cpu",
		"limits.memory",
	}
	claimQuotas = []corev1.ResourceName{"persistentvolumeclaims", "requests.storage"}
	countQuotas = []corev1.ResourceName{
		"pods", "services", "services.nodeports", "services.loadbalancers", "replicationcontrollers", "resourcequotas",
		"secrets", "configmaps", "persistentvolumeclaims",
	}
	standardQuotas = slices.Concat(computeQuotas, countQuotas, []corev1.ResourceName{
		"requests.storage", "ephemeral-storage", "requests.ephemeral-storage", "limits.ephemeral-storage",
	})
)

func isHugePagesQuota(name corev1.ResourceName) bool {
	return isHugePages(name) || strings.HasPrefix(string(name), corev1.ResourceRequestsHugePagesPrefix)
}

// resourceName checks a name in a quota, or in a LimitRange for claims.
func (v *validator) resourceName(name corev1.ResourceName, path *field.Path) {
	if strings.Contains(string(name), "/") || isHugePagesQuota(name) {
		v.labelName(string(name), path)
	} else {
		oneOf(v, &name, path, standardQuotas...)
	}
}

func (v *validator) quota(spec *corev1.ResourceQuotaSpec) {
	hard := specPath().Child("hard")
	v.amounts(spec.Hard, hard)
	for _, name := range sortedNames(spec.Hard) {
		amount, at := spec.Hard[name], hard.Key(string(name))
		v.resourceName(name, at)
		isCount := slices.Contains(countQuotas, name) ||
			IsExtended(name) && !strings.HasPrefix(string(name), corev1.DefaultResourceRequestsPrefix)
		if isCount && amount.MilliValue()%1000 != 0 {
			v.invalid(at, amount.String(), "must be a whole number")
		}
	}
	scopes := sets.New[corev1.ResourceQuotaScope]()
	for i, scope := range spec.Scopes {
		v.scope(scope, scopes, spec.Hard, specPath().Child("scopes").Index(i))
	}
	if spec.ScopeSelector == nil {
		return
	}
	scopes.Clear()
	for i, e := range spec.ScopeSelector.MatchExpressions {
		at := specPath().Child("scopeSelector", "matchExpressions").Index(i)
		v.scope(e.ScopeName, scopes, spec.Hard, at.Child("scopeName"))
		operators := []corev1.ScopeSelectorOperator{corev1.ScopeSelectorOpExists}
		if e.ScopeName == corev1.ResourceQuotaScopePriorityClass ||
			e.ScopeName == corev1.ResourceQuotaScopeVolumeAttributesClass {
			operators = append(operators, "In", "NotIn", "DoesNotExist")
		}
		oneOf(v, &e.Operator, at.Child("operator"), operators...)
		v.requirement(string(e.ScopeName), string(e.Operator), e.Values, at)
	}
}

func (v *validator) scope(
	scope corev1.ResourceQuotaScope,
	seen sets.Set[corev1.ResourceQuotaScope],
	hard corev1.ResourceList,
	path *field.Path,
) {
	oneOf(v, &scope, path, "Terminating", "NotTerminating", "BestEffort", "NotBestEffort", "PriorityClass",
		"CrossNamespacePodAffinity", "VolumeAttributesClass")
	opposite, negated := strings.CutPrefix(string(scope), "Not")
	if !negated {
		opposite = "Not" + opposite
	}
	if seen.Insert(scope).Has(corev1.ResourceQuotaScope(opposite)) {
		v.invalid(path, scope, "contradicts %s", opposite)
	}
	counted := []corev1.ResourceName{corev1.ResourcePods}
	if scope == corev1.ResourceQuotaScopeVolumeAttributesClass {
		counted = claimQuotas
	} else if scope != corev1.ResourceQuotaScopeBestEffort {
		counted = append(counted, computeQuotas...)
	}
	for _, name := range sortedNames(hard) {
		if (slices.Contains(standardQuotas, name) || isHugePagesQuota(name)) && !slices.Contains(counted, name) {
			v.invalid(path, scope, "cannot be the scope of a limit on %s", name)
		}
	}
}

func (v *validator) limitRange(spec *corev1.LimitRangeSpec) {
	types := sets.New[corev1.LimitType]()
	for i := range spec.Limits {
		item, at := &spec.Limits[i], specPath().Child("limits").Index(i)
		if types.Has(item.Type) {
			v.invalid(at.Child("type"), item.Type, "is used twice")
		}
		types.Insert(item.Type)
		switch item.Type {
		case corev1.LimitTypePod:
			if len(item.Default)+len(item.DefaultRequest) > 0 {
				v.forbid(at, "may not have defaults, as its type is Pod")
			}
		case corev1.LimitTypePersistentVolumeClaim:
			_, hasMin := item.Min[corev1.ResourceStorage]
			if _, hasMax := item.Max[corev1.ResourceStorage]; !hasMin && !hasMax {
				v.forbid(at, "needs a min or a max of storage")
			}
		default:
			if v.labelName(string(item.Type), at.Child("type")); !strings.Contains(string(item.Type), "/") {
				oneOf(v, &item.Type, at.Child("type"), "Container", "Pod", "PersistentVolumeClaim")
			}
		}
		v.limitOrder(item, at)
		v.limitRatios(item, at)
	}
}

// limitOrder checks that min <= defaultRequest <= default <= max.
func (v *validator) limitOrder(item *corev1.LimitRangeItem, path *field.Path) {
	rising := []struct {
		name string
		list corev1.ResourceList
	}{{"min", item.Min}, {"defaultRequest", item.DefaultRequest}, {"default", item.Default}, {"max", item.Max}}
	for i, lower := range rising {
		for _, name := range sortedNames(lower.list) {
			low, at := lower.list[name], path.Child(lower.name).Key(string(name))
			v.limitName(item.Type, name, at)
			for _, upper := range rising[i+1:] {
				if high, given := upper.list[name]; given && low.Cmp(high) > 0 {
					v.invalid(at, low.String(), "is above the %s of %s", upper.name, &high)
				}
			}
		}
	}
	for _, name := range sortedNames(item.DefaultRequest) {
		request := item.DefaultRequest[name]
		if limit, ok := item.Default[name]; ok && IsExact(name) && limit.Cmp(request) != 0 {
			v.invalid(path.Child("defaultRequest").Key(string(name)), request.String(), "must equal the default limit")
		}
	}
}

func (v *validator) limitName(kind corev1.LimitType, name corev1.ResourceName, path *field.Path) {
	if name != corev1.ResourceStorage {
		v.resourceName(name, path)
	}
	ofPods := kind == corev1.LimitTypePod || kind == corev1.LimitTypeContainer
	if ofPods && !strings.Contains(string(name), "/") && !isHugePages(name) {
		oneOf(v, &name, path, corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage)
	}
}

func (v *validator) limitRatios(item *corev1.LimitRangeItem, path *field.Path) {
	for _, name := range sortedNames(item.MaxLimitRequestRatio) {
		ratio, at := item.MaxLimitRequestRatio[name], path.Child("maxLimitRequestRatio").Key(string(name))
		v.limitName(item.Type, name, at)
		low, hasMin := item.Min[name]
		high, hasMax := item.Max[name]
		widest := float64(high.MilliValue()) / float64(low.MilliValue())
		if ratio.CmpInt64(1) < 0 {
			v.invalid(at, ratio.String(), "must be at least 1")
		} else if hasMin && hasMax && float64(ratio.MilliValue())/1000 > widest {
			v.invalid(at, ratio.String(), "is above max divided by min")
		}
	}
}

// SystemPriorities are the classes that every cluster has.
var SystemPriorities = map[string]int32{"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}

func (v *validator) priorityClass(class *schedulingv1.PriorityClass) {
	const highest = 1_000_000_000
	if !strings.HasPrefix(class.Name, "system-") {
		if class.Value > highest {
			v.invalid(field.NewPath("value"), class.Value, "must be at most %d", highest)
		}
	} else if value, known := SystemPriorities[class.Name]; !known || value != class.Value || class.GlobalDefault {
		v.invalid(field.NewPath("metadata", "name"), class.Name, "starts with system-, which is for Kubernetes' own classes")
	}
	oneOf(v, class.PreemptionPolicy, field.NewPath("preemptionPolicy"), corev1.PreemptLowerPriority, corev1.PreemptNever)
}

func (v *validator) runtimeClass(class *nodev1.RuntimeClass) {
	if class.Overhead != nil {
		v.resources(corev1.ResourceRequirements{Limits: class.Overhead.PodFixed}, field.NewPath("overhead", "podFixed"))
	}
	if class.Scheduling == nil {
		return
	}
	path, tolerations := field.NewPath("scheduling"), class.Scheduling.Tolerations
	v.labels(class.Scheduling.NodeSelector, path.Child("nodeSelector"))
	v.tolerations(tolerations, path.Child("tolerations"))
	for i := range tolerations {
		if slices.ContainsFunc(
			tolerations[:i],
			func(t corev1.Toleration) bool { return t.MatchToleration(&tolerations[i]) },
		) {
			v.add(field.Duplicate(path.Child("tolerations").Index(i), ""))
		}
	}
}
