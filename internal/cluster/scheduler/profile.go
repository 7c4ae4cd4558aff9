// Package scheduler reads a KubeSchedulerConfiguration into the settings that bear on placement.
package scheduler

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/berth/berth/internal/input/manifest"
)

// Config holds the profiles of one file. A nil Config is the default one.
type Config struct {
	profiles map[string]*Profile
}

// Profile returns the profile that schedules pods with this schedulerName. For a
// name that nothing is known of it returns the default profile, and false.
func (c *Config) Profile(schedulerName string) (*Profile, bool) {
	if schedulerName == "" {
		schedulerName = corev1.DefaultSchedulerName
	}
	if c != nil && c.profiles[schedulerName] != nil {
		return c.profiles[schedulerName], true
	}
	// A file without the default name is that of a second scheduler.
	return defaultProfile, schedulerName == corev1.DefaultSchedulerName
}

// Profile is how one scheduler picks nodes. It is never changed.
type Profile struct {
	Name string
	// Object is the file's, and nil for the default profile.
	Object *manifest.Object
	// Unmodelled lists what bears on every pod of the profile, and berth does not know.
	Unmodelled []string
	// Extenders are those that can refuse or bind a pod. Their URLs are fit to be shown.
	Extenders []configv1.Extender

	// Weights gives each score its share. That of a plugin which does not score is 0.
	Weights Weights
	// Fit is how NodeResourcesFit scores, and Balanced the resources that should be in use alike.
	Fit      configv1.ScoringStrategy
	Balanced []configv1.ResourceSpec
	// StorageShape is the curve by which VolumeBinding scores.
	StorageShape []configv1.UtilizationShapePoint

	// AddedAffinity may be nil. It is written at AffinityField.
	AddedAffinity *corev1.NodeAffinity
	AffinityField string
	// DefaultSpread holds the constraints of a pod that has none. They are written at
	// SpreadField, which is empty for the scheduler's own.
	DefaultSpread []corev1.TopologySpreadConstraint
	SpreadField   string
	// HardAffinityWeight is how much a pod's required affinity draws the pods that it selects.
	HardAffinityWeight int32
	// OwnPreferencesOnly skips the affinity score for a pod without preferred terms.
	OwnPreferencesOnly bool

	// off gives the field that switches off each plugin which does not filter.
	off map[string]string
	// skipped gives a point after the filter at which a plugin that binds claims does not run.
	skipped                map[string]string
	ignored, ignoredGroups []string
}

// Weights are by score plugin.
type Weights struct{ Taints, NodeAffinity, Spread, PodAffinity, Fit, Balance, Devices, Storage int32 }

var cpuAndMemory = []configv1.ResourceSpec{{Name: "cpu", Weight: 1}, {Name: "memory", Weight: 1}}

var defaultProfile = &Profile{
	Name:     corev1.DefaultSchedulerName,
	Weights:  weightsOf(&configv1.Plugins{}),
	Fit:      configv1.ScoringStrategy{Type: configv1.LeastAllocated, Resources: cpuAndMemory},
	Balanced: cpuAndMemory,
	DefaultSpread: []corev1.TopologySpreadConstraint{
		{TopologyKey: corev1.LabelHostname, MaxSkew: 3, WhenUnsatisfiable: corev1.ScheduleAnyway},
		{TopologyKey: corev1.LabelTopologyZone, MaxSkew: 5, WhenUnsatisfiable: corev1.ScheduleAnyway},
	},
	HardAffinityWeight: 1,
	StorageShape:       []configv1.UtilizationShapePoint{{Utilization: 0, Score: 10}, {Utilization: 100, Score: 0}},
}

// Runs reports whether a plugin filters nodes, or in the case of Preemption whether it preempts.
func (p *Profile) Runs(plugin string) bool { return p.off[plugin] == "" }

// OffField is the field that switches a plugin off.
func (p *Profile) OffField(plugin string) string { return p.off[plugin] }

// Skips returns a point at which a plugin must run to bind a pod's claims and does not, or "".
func (p *Profile) Skips(plugin string) string { return p.skipped[plugin] }

// Ignores reports whether the profile leaves an extended resource unchecked.
func (p *Profile) Ignores(resource corev1.ResourceName) bool {
	if len(p.ignored)+len(p.ignoredGroups) == 0 {
		return false
	}
	group, _, _ := strings.Cut(string(resource), "/")
	return isExtended(string(resource)) &&
		(slices.Contains(p.ignored, string(resource)) || slices.Contains(p.ignoredGroups, group))
}

func isExtended(resource string) bool {
	group, _, qualified := strings.Cut(resource, "/")
	return qualified && !strings.HasSuffix(group, "kubernetes.io")
}
