package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/utils/ptr"
)

// These checks refuse what keeps the scheduler from starting, also in settings that bear on no verdict.

func (r *reader) checkSettings(written *configv1.KubeSchedulerConfiguration) {
	const firstBackoff, longestBackoff = 1, 10
	r.checkPercentage("percentageOfNodesToScore", written.PercentageOfNodesToScore)
	if ptr.Deref(written.Parallelism, 1) < 1 {
		r.fail("parallelism", "must be at least 1")
	}
	switch first := ptr.Deref(written.PodInitialBackoffSeconds, firstBackoff); {
	case first < 1:
		r.fail("podInitialBackoffSeconds", "must be at least 1")
	case first > ptr.Deref(written.PodMaxBackoffSeconds, longestBackoff):
		r.fail("podMaxBackoffSeconds", "must be at least podInitialBackoffSeconds, which is %d", first)
	}
	queueSort := func(i int) configv1.PluginSet {
		return cmp.Or(written.Profiles[i].Plugins, &configv1.Plugins{}).QueueSort
	}
	for i, profile := range written.Profiles {
		r.checkPercentage(fmt.Sprintf("profiles[%d].percentageOfNodesToScore", i), profile.PercentageOfNodesToScore)
		if !equality.Semantic.DeepEqual(queueSort(i), queueSort(0)) {
			r.fail(fmt.Sprintf("profiles[%d].plugins.queueSort", i), "must be the same in all profiles")
		}
	}
	r.checkExtenders(written.Extenders)
}

func (r *reader) checkPercentage(field string, value *int32) {
	if share := ptr.Deref(value, 0); share < 0 || share > 100 {
		r.fail(field, "must be from 0 to 100")
	}
}

func (r *reader) checkExtenders(extenders []configv1.Extender) {
	binds, managed := false, map[string]bool{}
	for i, extender := range extenders {
		at := fmt.Sprintf("extenders[%d].", i)
		if extender.PrioritizeVerb != "" && extender.Weight < 1 {
			r.fail(at+"weight", "must be at least 1 where there is a prioritizeVerb")
		}
		if extender.BindVerb != "" && binds {
			r.fail(at+"bindVerb", "only one extender may bind")
		}
		binds = binds || extender.BindVerb != ""
		for j, resource := range extender.ManagedResources {
			switch field := fmt.Sprintf("%smanagedResources[%d].name", at, j); {
			case !isExtended(resource.Name) || len(validation.IsQualifiedName(resource.Name)) > 0:
				r.fail(field, "want an extended resource, not %q", resource.Name)
			case managed[resource.Name]:
				r.fail(field, "%s is managed twice", resource.Name)
			}
			managed[resource.Name] = true
		}
	}
}

func (r *reader) checkNames(field string, names []string) {
	for i, name := range names {
		if len(validation.IsQualifiedName(name)) > 0 {
			r.fail(fmt.Sprintf("%s[%d]", field, i), "%q is not a valid name", name)
		}
	}
}

func (r *reader) checkCandidates(path string, args *configv1.DefaultPreemptionArgs) {
	r.checkPercentage(path+"minCandidateNodesPercentage", args.MinCandidateNodesPercentage)
	switch least := ptr.Deref(args.MinCandidateNodesAbsolute, defaultCandidates); {
	case least < 0:
		r.fail(path+"minCandidateNodesAbsolute", "may not be negative")
	case least == 0 && ptr.Deref(args.MinCandidateNodesPercentage, 1) == 0:
		r.fail(path+"minCandidateNodesAbsolute", "may not be 0 together with minCandidateNodesPercentage")
	}
}

// checkPlugins refuses a profile that lists a plugin twice or where it has no job, or cannot order its queue or
// bind a pod. A plugin that berth does not know may do any job.
func (r *reader) checkPlugins(plugins *configv1.Plugins, path string) {
	for point, set := range pointsOf(plugins) {
		for i, enabled := range set.Enabled {
			known, isKnown := pluginNamed(enabled.Name)
			switch field := fmt.Sprintf("%s%s.enabled[%d].name", path, point, i); {
			case enabled.Name == "":
				r.fail(field, "may not be empty")
			case indexOf(set.Enabled, enabled.Name) < i:
				r.fail(field, "%s is enabled twice", enabled.Name)
			case isKnown && slices.Contains(podPoints, point) && !known.serves(point):
				r.fail(field, "%s has no %s; it serves %s", enabled.Name, point, strings.ReplaceAll(known.points, " ", ", "))
			}
		}
	}
	unknown := func(p configv1.Plugin) bool { _, known := pluginNamed(p.Name); return !known }
	need := func(point string, set *configv1.PluginSet, name string) {
		field := disabledAt(plugins, point, set, name)
		if field != "" && !slices.ContainsFunc(slices.Concat(set.Enabled, plugins.MultiPoint.Enabled), unknown) {
			r.fail(path+field, "leaves no plugin for %s; enable %s", point, name)
		}
	}
	need("queueSort", &plugins.QueueSort, "PrioritySort")
	need("bind", &plugins.Bind, "DefaultBinder")
	r.checkWeights(plugins, path)
}

// checkWeights follows the scheduler, which adds up the weights of the scores in their order. Its test for an
// overflow trips at any that comes after a negative sum.
func (r *reader) checkWeights(plugins *configv1.Plugins, path string) {
	sum, negative, seen := int64(0), "", map[string]bool{}
	add := func(name string, weight int32, field string) {
		if known, isKnown := pluginNamed(name); seen[name] || isKnown && !known.serves("score") {
			return
		}
		if sum < 0 {
			r.fail(path+negative, "is negative, and the scheduler takes that for an overflow")
		}
		if seen[name], sum = true, sum+int64(cmp.Or(weight, 1)); weight < 0 {
			negative = field
		}
	}
	addListed := func(point string, list []configv1.Plugin, i int) {
		add(list[i].Name, ptr.Deref(list[i].Weight, 0), fmt.Sprintf("%s.enabled[%d].weight", point, i))
	}
	for i := range plugins.Score.Enabled {
		addListed("score", plugins.Score.Enabled, i)
	}
	// A default plugin that is listed keeps its place, unless it is disabled first.
	multi := &plugins.MultiPoint
	for _, known := range defaultPlugins {
		switch i := indexOf(multi.Enabled, known.name); {
		case max(indexOf(multi.Disabled, known.name), indexOf(multi.Disabled, "*")) >= 0:
		case i >= 0:
			addListed("multiPoint", multi.Enabled, i)
		default:
			add(known.name, known.weight, "")
		}
	}
	for i := range multi.Enabled {
		addListed("multiPoint", multi.Enabled, i)
	}
}
