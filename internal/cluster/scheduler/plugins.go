package scheduler

import (
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"

	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/utils/ptr"
)

// Preemption is the plugin that pushes out pods of lower priority.
const Preemption = "DefaultPreemption"

// plugin is one of the default profile's.
type plugin struct {
	name string
	// points lists those of podPoints that it serves in any modelled version.
	points string
	// weight is that of its score, where berth models one.
	weight int32
	// prepared is true if its filter fails every pod unless its preFilter has run.
	prepared bool
}

func (p plugin) serves(point string) bool { return slices.Contains(strings.Fields(p.points), point) }

// podPoints are the extension points for a single pod.
var podPoints = strings.Fields(
	"preEnqueue queueSort preFilter filter postFilter preScore score reserve permit preBind bind postBind")

const (
	filters          = "preFilter filter"
	scores           = "preScore score"
	filtersAndScores = filters + " " + scores
)

var defaultPlugins = []plugin{
	{name: "SchedulingGates", points: "preEnqueue"},
	{name: "PrioritySort", points: "queueSort"},
	{name: "NodeUnschedulable", points: filters},
	{name: "NodeName", points: filters},
	{name: "TaintToleration", points: filtersAndScores, weight: 3},
	{name: "NodeAffinity", points: filtersAndScores, weight: 2},
	{name: "NodePorts", points: filters, prepared: true},
	{name: "NodeResourcesFit", points: filtersAndScores, weight: 1, prepared: true},
	{name: "VolumeRestrictions", points: filters, prepared: true},
	{name: "NodeVolumeLimits", points: filters},
	{name: "VolumeBinding", points: filtersAndScores + " reserve preBind", weight: 1, prepared: true},
	{name: "VolumeZone", points: filters},
	{name: "PodTopologySpread", points: filtersAndScores, weight: 2, prepared: true},
	{name: "InterPodAffinity", points: filtersAndScores, weight: 2, prepared: true},
	{
		name: "DynamicResources", points: "preEnqueue " + filters + " postFilter score reserve preBind",
		weight: 2, prepared: true,
	},
	{name: "NodeDeclaredFeatures", points: filters, prepared: true},
	{name: Preemption, points: "preEnqueue postFilter"},
	{name: "NodeResourcesBalancedAllocation", points: scores, weight: 1},
	{name: "ImageLocality", points: "score"},
	{name: "DefaultBinder", points: "bind"},
}

func pluginNamed(name string) (plugin, bool) {
	i := slices.IndexFunc(defaultPlugins, func(p plugin) bool { return p.name == name })
	if i < 0 {
		return plugin{}, false
	}
	return defaultPlugins[i], true
}

func indexOf(list []configv1.Plugin, name string) int {
	return slices.IndexFunc(list, func(p configv1.Plugin) bool { return p.Name == name })
}

// disabledAt returns the field below plugins that keeps a default plugin from running at one point, or "".
// A point's own lists come first, and in each set enabled wins over disabled.
func disabledAt(plugins *configv1.Plugins, point string, set *configv1.PluginSet, name string) string {
	for _, level := range []struct {
		point string
		set   *configv1.PluginSet
	}{{point, set}, {"multiPoint", &plugins.MultiPoint}} {
		if indexOf(level.set.Enabled, name) >= 0 {
			return ""
		}
		if i := max(indexOf(level.set.Disabled, name), indexOf(level.set.Disabled, "*")); i >= 0 {
			return fmt.Sprintf("%s.disabled[%d].name", level.point, i)
		}
	}
	return ""
}

// weightsOf gives a plugin that is listed without a weight 1, not its default.
func weightsOf(plugins *configv1.Plugins) Weights {
	of := func(name string) int32 {
		if disabledAt(plugins, "score", &plugins.Score, name) != "" {
			return 0
		}
		listed := slices.Concat(plugins.Score.Enabled, plugins.MultiPoint.Enabled)
		if i := indexOf(listed, name); i >= 0 {
			return max(ptr.Deref(listed[i].Weight, 1), 1)
		}
		known, _ := pluginNamed(name)
		return known.weight
	}
	return Weights{
		Taints: of("TaintToleration"), NodeAffinity: of("NodeAffinity"), Spread: of("PodTopologySpread"),
		PodAffinity: of("InterPodAffinity"), Fit: of("NodeResourcesFit"), Balance: of("NodeResourcesBalancedAllocation"),
		Devices: of("DynamicResources"), Storage: of("VolumeBinding"),
	}
}

func (p *Profile) readPlugins(plugins *configv1.Plugins, path string) {
	p.Weights, p.off = weightsOf(plugins), map[string]string{}
	for _, known := range defaultPlugins {
		point, set := "filter", &plugins.Filter
		if known.name == Preemption {
			point, set = "postFilter", &plugins.PostFilter
		}
		if field := disabledAt(plugins, point, set, known.name); field != "" {
			p.off[known.name] = path + field
		} else if known.prepared && disabledAt(plugins, "preFilter", &plugins.PreFilter, known.name) != "" {
			p.leaveOut("%s filters without its preFilter", known.name)
		}
	}
	for _, name := range []string{"TaintToleration", "PodTopologySpread", "InterPodAffinity"} {
		scores := disabledAt(plugins, "score", &plugins.Score, name) == ""
		if scores && disabledAt(plugins, "preScore", &plugins.PreScore, name) != "" {
			p.leaveOut("%s scores without its preScore", name)
		}
	}
	p.skipped = map[string]string{}
	for _, name := range []string{"VolumeBinding", "DynamicResources"} {
		if disabledAt(plugins, "reserve", &plugins.Reserve, name) != "" && p.Runs(name) {
			p.skipped[name] = "reserve"
		} else if disabledAt(plugins, "preBind", &plugins.PreBind, name) != "" && p.Runs(name) {
			p.skipped[name] = "preBind"
		}
	}
	for _, enabled := range slices.Concat(plugins.Score.Enabled, plugins.MultiPoint.Enabled) {
		if known, _ := pluginNamed(enabled.Name); known.serves("score") && ptr.Deref(enabled.Weight, 0) < 0 {
			p.leaveOut("%s has a negative weight, which is taken for 1", enabled.Name)
		}
	}
	for _, set := range pointsOf(plugins) {
		for _, enabled := range set.Enabled {
			if _, known := pluginNamed(enabled.Name); !known {
				p.leaveOut("the plugin %s, which berth does not know", enabled.Name)
			}
		}
	}
}

// pointsOf yields the plugins of each extension point, with the name of its field.
func pointsOf(plugins *configv1.Plugins) iter.Seq2[string, configv1.PluginSet] {
	return func(yield func(string, configv1.PluginSet) bool) {
		for field, value := range reflect.ValueOf(*plugins).Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if set, ok := reflect.TypeAssert[configv1.PluginSet](value); ok && !yield(name, set) {
				return
			}
		}
	}
}

func (p *Profile) leaveOut(format string, name string) {
	if words := "scheduler profile " + p.Name + ": " + fmt.Sprintf(format, name); !slices.Contains(p.Unmodelled, words) {
		p.Unmodelled = append(p.Unmodelled, words)
	}
}
