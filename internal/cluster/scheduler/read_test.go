package scheduler_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/cluster/scheduler"
	"github.com/berth/berth/internal/input/manifest"
)

const header = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"

func read(t *testing.T, text string) (*scheduler.Config, error) {
	t.Helper()
	set, err := manifest.Read("s.yaml", strings.NewReader(text), manifest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return scheduler.Read("s.yaml", set.Objects)
}

// args puts a plugin's arguments on line 7.
func args(plugin, text string) string {
	return header + "profiles:\n- pluginConfig:\n  - name: " + plugin + "\n    args:\n      " + text + "\n"
}

func TestWhatTheSchedulerRefusesIsAnError(t *testing.T) {
	t.Parallel()
	const ratio = "scoringStrategy: {type: RequestedToCapacityRatio"
	const flat = ", requestedToCapacityRatio: {shape: [{utilization: 5}, {utilization: 5}]}}"
	const list, zones = "{defaultingType: List, defaultConstraints: [", "{maxSkew: 1, topologyKey: zone, " +
		"whenUnsatisfiable: DoNotSchedule}"
	const twice = "profiles:\n- plugins:\n    filter: {enabled: [{name: NodePorts}, {name: NodePorts}]}"
	for text, want := range map[string]string{
		header + twice: "s.yaml:5: profiles[0].plugins.filter.enabled[1].name: ",
		header + "profiles: [{schedulerName: ''}]":                            "s.yaml:3: profiles[0].schedulerName: ",
		args("NodeResourcesFit", "3"):                                         "pluginConfig[0].args: want",
		args("NodeResourcesFit", "ignoredResourceGroups: [a/b]"):              "ignoredResourceGroups[0]: a group has no slash",
		args("PodTopologySpread", list+zones+", "+zones+"]}"):                 "defaultConstraints[1].topologyKey: an earlier",
		args("PodTopologySpread", list+"{maxSkew: 1, topologyKey: a b}]}"):    "want the key of a label",
		"apiVersion: v1\nkind: Namespace\nmetadata: {name: a}":                "s.yaml: want one KubeSchedulerConfiguration",
		strings.Replace(header, "/v1", "/v1beta3", 1):                         "s.yaml:1: apiVersion: the scheduler reads only",
		header + "profile: []":                                                "s.yaml:3: profile: the scheduler knows no such field",
		header + "profiles:\n- plugins:\n    scores: {}":                      "s.yaml:5: profiles[0].plugins.scores: ",
		header + "parallelism: many":                                          "s.yaml:3: parallelism: want int32, not a string",
		header + "profiles:\n- {}\n- {schedulerName: b}":                      "s.yaml:4: profiles[0].schedulerName: each of several",
		header + "profiles:\n- plugins:\n    bind: {disabled: [{name: '*'}]}": "s.yaml:5: profiles[0].plugins.bind.disabled[0]",
		args("NodeResourcesFit", "strategy: {}"):                              "s.yaml:7: profiles[0].pluginConfig[0].args.strategy: ",
		args("NodeResourcesFit", "scoringStrategy: {type: Most}"):             `scoringStrategy.type: want LeastAllocated`,
		args("NodeResourcesFit", ratio+"}"):                                   "needs at least one point",
		args("InterPodAffinity", "hardPodAffinityWeight: 101"):                "must be from 0 to 100",
		args("PodTopologySpread", "defaultConstraints: [{}]"):                 "must be List where",
		args("NodeResourcesFit", ratio+flat):                                  "shape[1].utilization: must rise",
	} {
		if _, err := read(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %q, for\n%s", err, want, text)
		}
	}
}

// Kubernetes 1.34 refuses each of these files for which an error is wanted, and starts with the others.
func TestWhatKeepsTheSchedulerFromStarting(t *testing.T) {
	t.Parallel()
	enabled := func(point, list string) string {
		return header + "profiles: [{plugins: {" + point + ": {enabled: [" + list + "]}}}]"
	}
	const sorting = "{schedulerName: a, plugins: {queueSort: {enabled: [{name: PrioritySort}]}}}"
	const managing = "{managedResources: [{name: a.b/c}]}"
	for _, c := range []struct{ text, want string }{
		{header + "percentageOfNodesToScore: 200", "s.yaml:3: percentageOfNodesToScore: must be from 0 to 100"},
		{header + "percentageOfNodesToScore: 100", ""},
		{header + "profiles: [{percentageOfNodesToScore: -1}]", "profiles[0].percentageOfNodesToScore: "},
		{header + "parallelism: 0", "parallelism: "},
		{header + "podInitialBackoffSeconds: 0", "podInitialBackoffSeconds: "},
		{header + "podInitialBackoffSeconds: 11", "podMaxBackoffSeconds: "},
		{header + "profiles: [" + sorting + ", {schedulerName: b}]", "profiles[1].plugins.queueSort: "},
		{header + "extenders: [{prioritizeVerb: p}]", "extenders[0].weight: "},
		{header + "extenders: [{bindVerb: b}, {bindVerb: b}]", "extenders[1].bindVerb: "},
		{header + "extenders: [{managedResources: [{name: cpu}]}]", "want an extended resource"},
		{header + "extenders: [" + managing + ", " + managing + "]", "managed twice"},
		{enabled("filter", "{name: ImageLocality}"), "ImageLocality has no filter"},
		{enabled("permit", "{name: VolumeBinding}"), "VolumeBinding has no permit"},
		{enabled("reserve", "{name: VolumeBinding}"), ""},
		{enabled("filter", "{name: ''}"), "may not be empty"},
		{enabled("score", "{name: NodeAffinity, weight: -1}"), "score.enabled[0].weight: is negative"},
		{enabled("score", "{name: ImageLocality, weight: 2}, {name: NodeAffinity, weight: -2}"), ""},
		{enabled("multiPoint", "{name: NodeAffinity, weight: -7}"), "multiPoint.enabled[0].weight: is negative"},
		{enabled("multiPoint", "{name: NodeAffinity, weight: -3}"), ""},
		{enabled("filter", "{name: NodeAffinity, weight: -1}"), ""},
		{args("DefaultPreemption", "minCandidateNodesPercentage: 101"), "from 0 to 100"},
		{args("DefaultPreemption", "minCandidateNodesAbsolute: -1"), "negative"},
		{args("DefaultPreemption", "{minCandidateNodesPercentage: 0, minCandidateNodesAbsolute: 0}"), "together"},
		{args("VolumeBinding", "bindTimeoutSeconds: -1"), "bindTimeoutSeconds: "},
		{args("NodeResourcesBalancedAllocation", "resources: [{name: cpu}, {name: cpu}]"), "listed twice"},
		{args("NodeResourcesFit", "ignoredResources: [a b]"), "not a valid name"},
		{args("NodeResourcesFit", "kind: NodeAffinityArgs"), "want NodeResourcesFitArgs"},
	} {
		_, err := read(t, c.text)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("the error is %v, want %q, for\n%s", err, c.want, c.text)
		}
	}
}

func TestAnExtendersURLLosesItsCredentials(t *testing.T) {
	t.Parallel()
	for address, want := range map[string]string{
		"https://me:secret@gpu.example:8443/v1": "https://gpu.example:8443/v1",
		"https://secret@gpu.example":            "https://gpu.example",
		"http://gpu.example/v1?token=secret":    "http://gpu.example/v1",
		"http://me:12/secret@gpu.example":       "an address that is not shown",
		"me:secret@gpu.example":                 "an address that is not shown",
	} {
		config, err := read(t, header+"extenders: [{filterVerb: filter, urlPrefix: '"+address+"'}]")
		if err != nil {
			t.Fatal(err)
		}
		if profile, _ := config.Profile(""); profile.Extenders[0].URLPrefix != want {
			t.Errorf("%s is shown as %s, want %s", address, profile.Extenders[0].URLPrefix, want)
		}
	}
}

func TestAnExtendersResourcesReplaceThoseThatAProfileIgnores(t *testing.T) {
	t.Parallel()
	config, err := read(t, args("NodeResourcesFit", "ignoredResources: [example.com/own]")+
		"extenders: [{managedResources: [{name: example.com/managed, ignoredByScheduler: true}]}]")
	if err != nil {
		t.Fatal(err)
	}
	if profile, _ := config.Profile(""); profile.Ignores("example.com/own") || !profile.Ignores("example.com/managed") {
		t.Error("want only example.com/managed to be ignored")
	}
}

func TestWhichPluginsRun(t *testing.T) {
	t.Parallel()
	const spread = "PodTopologySpread"
	for _, c := range []struct {
		name, plugins string
		filters       bool
		weight        int32
		unmodelled    string
	}{
		{"by default", "", true, 2, ""},
		{"off at every point", "multiPoint: {disabled: [{name: " + spread + "}]}", false, 0, ""},
		{"off as a score", "score: {disabled: [{name: '*'}]}", true, 0, ""},
		{
			"off and on again",
			"multiPoint: {disabled: [{name: '*'}], enabled: [{name: PrioritySort}, {name: DefaultBinder}, " +
				"{name: " + spread + ", weight: 7}]}", true, 7, "",
		},
		{
			"a point's own list comes first",
			"multiPoint: {enabled: [{name: " + spread + ", weight: 7}]}, " +
				"score: {enabled: [{name: " + spread + ", weight: 5}]}, " +
				"filter: {disabled: [{name: " + spread + "}]}",
			false, 5, "",
		},
		{"a filter needs its preFilter", "preFilter: {disabled: [{name: " + spread + "}]}", true, 2, "without its preFilter"},
		{"a negative weight", "multiPoint: {enabled: [{name: " + spread + ", weight: -1}]}", true, 1, "negative weight"},
		{"a plugin from elsewhere", "permit: {enabled: [{name: Coscheduling}]}", true, 2, "the plugin Coscheduling"},
		{"one that runs after the bind", "postBind: {enabled: [{name: Notify}]}", true, 2, "the plugin Notify"},
	} {
		config, err := read(t, header+"profiles: [{plugins: {"+c.plugins+"}}]")
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		profile, _ := config.Profile("")
		if profile.Runs(spread) != c.filters || profile.Weights.Spread != c.weight {
			t.Errorf("%s: it filters: %v, with the weight %d", c.name, profile.Runs(spread), profile.Weights.Spread)
		}
		named := slices.ContainsFunc(
			profile.Unmodelled,
			func(what string) bool { return strings.Contains(what, c.unmodelled) },
		)
		if named != (c.unmodelled != "") {
			t.Errorf("%s: unmodelled is %q, want %q", c.name, profile.Unmodelled, c.unmodelled)
		}
	}
}
