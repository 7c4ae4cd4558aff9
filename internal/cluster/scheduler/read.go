package scheduler

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/utils/ptr"
	strict "sigs.k8s.io/json"

	"github.com/berth/berth/internal/input/manifest"
)

const kind = "KubeSchedulerConfiguration"

// Read takes the one KubeSchedulerConfiguration among the objects of a file. It refuses what the scheduler would.
func Read(file string, objects []*manifest.Object) (*Config, error) {
	objects = slices.DeleteFunc(slices.Clone(objects), func(o *manifest.Object) bool { return o.Kind != kind })
	if len(objects) != 1 {
		return nil, &manifest.Error{File: file, Cause: fmt.Sprintf("want one %s, and the file has %d", kind, len(objects))}
	}
	r := &reader{object: objects[0]}
	content := r.object.Value.(*unstructured.Unstructured).DeepCopy()
	if want := configv1.SchemeGroupVersion.String(); content.GetAPIVersion() != want {
		r.fail("apiVersion", "the scheduler reads only %s", want)
	}
	delete(content.Object, "metadata")
	var written configv1.KubeSchedulerConfiguration
	text, err := json.Marshal(content.Object)
	if err != nil {
		return nil, err
	}
	if r.err == nil {
		decode(r, "", text, &written)
	}
	if len(written.Profiles) == 0 {
		written.Profiles = make([]configv1.KubeSchedulerProfile, 1)
	}
	config := &Config{profiles: map[string]*Profile{}}
	for i := range written.Profiles {
		path, name := fmt.Sprintf("profiles[%d].", i), ptr.Deref(written.Profiles[i].SchedulerName, "")
		if len(written.Profiles) == 1 && written.Profiles[i].SchedulerName == nil {
			name = corev1.DefaultSchedulerName
		}
		if name == "" || config.profiles[name] != nil {
			r.fail(path+"schedulerName", "each of several profiles needs a schedulerName of its own, and none may be empty")
		}
		config.profiles[name] = r.profile(name, path, &written.Profiles[i], written.Extenders)
	}
	if r.checkSettings(&written); r.err != nil {
		return nil, r.err
	}
	return config, nil
}

// reader keeps the first error.
type reader struct {
	object *manifest.Object
	err    error
}

func (r *reader) fail(field, format string, args ...any) {
	if at := r.object.Locate(field); r.err == nil {
		r.err = &manifest.Error{File: at.File, Line: at.Line, Cause: field + ": " + fmt.Sprintf(format, args...)}
	}
}

// decode refuses unknown fields, as the scheduler does. The path ends in a dot unless it is empty.
func decode[T any](r *reader, path string, text []byte, into *T) {
	if len(text) == 0 {
		return
	}
	unknown, err := strict.UnmarshalStrict(text, into)
	var mistyped *json.UnmarshalTypeError
	var field strict.FieldError
	switch {
	case errors.As(err, &mistyped):
		r.fail(strings.TrimSuffix(path+mistyped.Field, "."), "want %s, not a %s", mistyped.Type, mistyped.Value)
	case err != nil:
		r.fail(cmp.Or(strings.TrimSuffix(path, "."), "kind"), "%v", err)
	case len(unknown) > 0 && errors.As(unknown[0], &field):
		r.fail(path+field.FieldPath(), "the scheduler knows no such field")
	}
}

func (r *reader) profile(
	name, path string,
	written *configv1.KubeSchedulerProfile,
	extenders []configv1.Extender,
) *Profile {
	p := new(*defaultProfile)
	p.Name, p.Object = name, r.object
	plugins := cmp.Or(written.Plugins, &configv1.Plugins{})
	p.readPlugins(plugins, path+"plugins.")
	r.checkPlugins(plugins, path+"plugins.")
	for i, config := range written.PluginConfig {
		at := fmt.Sprintf("%spluginConfig[%d].", path, i)
		same := func(other configv1.PluginConfig) bool { return other.Name == config.Name }
		if slices.ContainsFunc(written.PluginConfig[:i], same) {
			r.fail(at+"name", "%s is configured twice", config.Name)
		}
		r.readArgs(p, config.Name, at+"args.", config.Args.Raw)
	}
	var managed []string
	for _, extender := range extenders {
		if extender.FilterVerb+extender.PreemptVerb+extender.BindVerb+extender.PrioritizeVerb != "" {
			extender.URLPrefix = withoutCredentials(extender.URLPrefix)
			p.Extenders = append(p.Extenders, extender)
		}
		for _, resource := range extender.ManagedResources {
			if resource.IgnoredByScheduler {
				managed = append(managed, resource.Name)
			}
		}
	}
	// These take the place of the profile's own list.
	if managed != nil {
		p.ignored = managed
	}
	return p
}

// withoutCredentials leaves out a URL's user, password and query.
func withoutCredentials(address string) string {
	parsed, err := url.Parse(address)
	// A password with a slash in it is read as a port and a path.
	if err != nil || parsed.Host == "" || strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@") {
		return "an address that is not shown"
	}
	return (&url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path}).String()
}

func (r *reader) readArgs(p *Profile, plugin, path string, text []byte) {
	var stated metav1.TypeMeta
	if _, known := pluginNamed(plugin); known && json.Unmarshal(text, &stated) == nil &&
		stated.Kind != "" && stated.Kind != plugin+"Args" {
		r.fail(path+"kind", "want %sArgs, not %s", plugin, stated.Kind)
	}
	switch plugin {
	case "NodeResourcesFit":
		var args configv1.NodeResourcesFitArgs
		decode(r, path, text, &args)
		p.ignored, p.ignoredGroups = args.IgnoredResources, args.IgnoredResourceGroups
		if i := slices.IndexFunc(p.ignoredGroups, func(group string) bool { return strings.Contains(group, "/") }); i >= 0 {
			r.fail(fmt.Sprintf("%signoredResourceGroups[%d]", path, i), "a group has no slash")
		}
		r.checkNames(path+"ignoredResources", p.ignored)
		r.checkNames(path+"ignoredResourceGroups", p.ignoredGroups)
		if args.ScoringStrategy != nil {
			p.Fit = r.strategy(path+"scoringStrategy.", *args.ScoringStrategy)
		}
	case "NodeResourcesBalancedAllocation":
		var args configv1.NodeResourcesBalancedAllocationArgs
		decode(r, path, text, &args)
		p.Balanced = r.resources(path, args.Resources, 1)
		for i, resource := range p.Balanced {
			if slices.Index(p.Balanced, resource) < i {
				r.fail(fmt.Sprintf("%sresources[%d].name", path, i), "%s is listed twice", resource.Name)
			}
		}
	case "NodeAffinity":
		var args configv1.NodeAffinityArgs
		decode(r, path, text, &args)
		p.AddedAffinity, p.AffinityField = args.AddedAffinity, path+"addedAffinity"
		r.checkAffinity(p)
	case "InterPodAffinity":
		var args configv1.InterPodAffinityArgs
		decode(r, path, text, &args)
		p.HardAffinityWeight = ptr.Deref(args.HardPodAffinityWeight, p.HardAffinityWeight)
		p.OwnPreferencesOnly = args.IgnorePreferredTermsOfExistingPods
		if p.HardAffinityWeight < 0 || p.HardAffinityWeight > 100 {
			r.fail(path+"hardPodAffinityWeight", "must be from 0 to 100")
		}
	case "PodTopologySpread":
		var args configv1.PodTopologySpreadArgs
		decode(r, path, text, &args)
		r.readSpread(p, path, &args)
	case "VolumeBinding":
		var args configv1.VolumeBindingArgs
		if decode(r, path, text, &args); len(args.Shape) > 0 {
			p.StorageShape = args.Shape
			r.checkShape(path, args.Shape)
		}
		if ptr.Deref(args.BindTimeoutSeconds, 0) < 0 {
			r.fail(path+"bindTimeoutSeconds", "may not be negative")
		}
	case Preemption:
		var args configv1.DefaultPreemptionArgs
		decode(r, path, text, &args)
		r.checkCandidates(path, &args)
		if ptr.Deref(args.MinCandidateNodesAbsolute, defaultCandidates) < defaultCandidates {
			p.leaveOut("%s looks at fewer than 100 nodes, and so may pick other victims", Preemption)
		}
	}
}

const defaultCandidates = 100

func (r *reader) strategy(path string, strategy configv1.ScoringStrategy) configv1.ScoringStrategy {
	strategy.Resources = r.resources(path, strategy.Resources, 100)
	switch strategy.Type {
	case configv1.LeastAllocated, configv1.MostAllocated:
		return strategy
	case configv1.RequestedToCapacityRatio:
	default:
		r.fail(path+"type", "want LeastAllocated, MostAllocated or RequestedToCapacityRatio, not %q", strategy.Type)
	}
	if strategy.RequestedToCapacityRatio == nil || len(strategy.RequestedToCapacityRatio.Shape) == 0 {
		r.fail(path+"requestedToCapacityRatio.shape", "needs at least one point")
		return strategy
	}
	r.checkShape(path+"requestedToCapacityRatio.", strategy.RequestedToCapacityRatio.Shape)
	return strategy
}

func (r *reader) checkShape(path string, shape []configv1.UtilizationShapePoint) {
	last := int32(-1)
	for i, point := range shape {
		at := fmt.Sprintf("%sshape[%d].", path, i)
		if point.Utilization <= last || point.Utilization > 100 {
			r.fail(at+"utilization", "must rise from point to point, from 0 to 100")
		}
		if last = point.Utilization; point.Score < 0 || point.Score > 10 {
			r.fail(at+"score", "must be from 0 to 10")
		}
	}
}

func (r *reader) resources(path string, resources []configv1.ResourceSpec, heaviest int64) []configv1.ResourceSpec {
	if len(resources) == 0 {
		return cpuAndMemory
	}
	for i := range resources {
		weight := &resources[i].Weight
		if *weight = cmp.Or(*weight, 1); *weight < 1 || *weight > heaviest {
			r.fail(fmt.Sprintf("%sresources[%d].weight", path, i), "must be from 1 to %d", heaviest)
		}
	}
	return resources
}

func (r *reader) checkAffinity(p *Profile) {
	if p.AddedAffinity == nil {
		return
	}
	_, err := nodeaffinity.NewPreferredSchedulingTerms(p.AddedAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	if required := p.AddedAffinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil && err == nil {
		_, err = nodeaffinity.NewNodeSelector(required)
	}
	if err != nil {
		r.fail(p.AffinityField, "%v", err)
	}
}

func (r *reader) readSpread(p *Profile, path string, args *configv1.PodTopologySpreadArgs) {
	switch args.DefaultingType {
	case configv1.ListDefaulting:
		p.DefaultSpread, p.SpreadField = args.DefaultConstraints, path+"defaultConstraints"
	case "", configv1.SystemDefaulting:
		if len(args.DefaultConstraints) > 0 {
			r.fail(path+"defaultingType", "must be List where there are defaultConstraints")
		}
	default:
		r.fail(path+"defaultingType", "want System or List, not %q", args.DefaultingType)
	}
	for i, c := range args.DefaultConstraints {
		same := func(other corev1.TopologySpreadConstraint) bool {
			return other.TopologyKey == c.TopologyKey && other.WhenUnsatisfiable == c.WhenUnsatisfiable
		}
		switch at := fmt.Sprintf("%sdefaultConstraints[%d].", path, i); {
		case c.MaxSkew <= 0:
			r.fail(at+"maxSkew", "must be at least 1")
		case len(validation.IsQualifiedName(c.TopologyKey)) > 0:
			r.fail(at+"topologyKey", "want the key of a label, not %q", c.TopologyKey)
		case slices.ContainsFunc(args.DefaultConstraints[:i], same):
			r.fail(at+"topologyKey", "an earlier constraint has the same key and whenUnsatisfiable")
		case c.WhenUnsatisfiable != corev1.DoNotSchedule && c.WhenUnsatisfiable != corev1.ScheduleAnyway:
			r.fail(at+"whenUnsatisfiable", "want DoNotSchedule or ScheduleAnyway")
		case c.LabelSelector != nil:
			r.fail(at+"labelSelector", "must be left out: the selector is that of the pod's controller and Services")
		}
	}
}
