package engine_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/analysis/need"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
)

func TestQuotasOnDevices(t *testing.T) {
	t.Parallel()
	const (
		api, gpus = "resource.k8s.io/v1", "gpu.deviceclass.resource.k8s.io/devices: "
		one       = "exactly: {deviceClassName: gpu}"
		options   = "firstAvailable: [{name: a, deviceClassName: gpu, count: 2}, {name: b, deviceClassName: gpu}]"
	)
	asking := func(request string) string { return "{devices: {requests: [{name: r, " + request + "}]}}" }
	template := func(name, request string) string {
		return object(api, "ResourceClaimTemplate", "name: "+name, "spec: {spec: "+asking(request)+"}")
	}
	claim := func(metadata, request string) string {
		return object(api, "ResourceClaim", metadata, "spec: "+asking(request))
	}
	claiming := func(name string, replicas int, references ...string) member {
		var claims []string
		for i, reference := range references {
			claims = append(claims, fmt.Sprintf("{name: c%d, %s}", i, reference))
		}
		pod := "resourceClaims: [" + strings.Join(claims, ", ") + "]"
		return member{kind: "Deployment", name: name, replicas: replicas, cpu: 1, pod: list(pod)}
	}
	const own, shared = "resourceClaimTemplateName: t", "resourceClaimName: s"
	web, pair, each := claiming("web", 1, own), claiming("web", 2, own), template("t", one)
	owned := func(pod string) string {
		return "name: of-pod, ownerReferences: [{apiVersion: v1, kind: Pod, name: " + pod + ", uid: x, controller: true}]"
	}
	extended := strings.Replace(
		single("Deployment", "web", 1).String(),
		"requests: {cpu: 1}",
		"limits: {example.com/gpu: 1}",
		1,
	)
	hardware := list(
		node(
			"a1",
			8,
		),
		node("b1", 8),
		object(api, "DeviceClass", "name: gpu", "spec: {extendedResourceName: example.com/gpu}"),
	)
	for _, n := range list("a1", "b1") {
		hardware = append(hardware, object(api, "ResourceSlice", "name: "+n, "spec: {driver: gpu.example.com, nodeName: "+n+
			", pool: {name: "+n+", generation: 1, resourceSliceCount: 1}, devices: [{name: a}, {name: b}, {name: c}, {name: d}]}"))
	}
	for _, c := range []struct {
		name, hard, used, scenario, want string
		cluster, apply                   []string
		minor                            int
	}{
		{name: "enough for all", hard: gpus + "2", apply: list(pair.String(), each)},
		{name: "too few devices", hard: gpus + "1", apply: list(pair.String(), each), want: "pending always"},
		{name: "another class", hard: "nic.deviceclass.resource.k8s.io/devices: 0", apply: list(pair.String(), each)},
		{
			name: "too few claims", hard: "count/resourceclaims.resource.k8s.io: 1",
			apply: list(pair.String(), each), want: "pending always",
		},
		{
			name: "too few templates", hard: "count/resourceclaimtemplates.resource.k8s.io: 1",
			cluster: list(template("other", one)), apply: list(web.String(), each), want: "pending always",
		},
		{
			name: "All counts as 32", hard: gpus + "31", want: "pending always",
			apply: list(web.String(), template("t", "exactly: {deviceClassName: gpu, allocationMode: All}")),
		},
		{name: "the largest option counts", hard: gpus + "3", apply: list(pair.String(), template("t", options)), want: "pending always"},
		{name: "and only that", hard: gpus + "4", apply: list(pair.String(), template("t", options))},
		{name: "a shared claim counts once", hard: gpus + "1", apply: list(claiming("web", 2, shared).String(), claim("name: s", one))},
		{
			name: "a claim with no pod counts", hard: gpus + "1", cluster: list(claim("name: idle", one)),
			apply: list(claiming("web", 1, shared).String(), claim("name: s", one)), want: "pending always",
		},
		{
			name: "unless its pod has gone", hard: gpus + "1", cluster: list(claim(owned("gone"), one)),
			apply: list(web.String(), each),
		},
		{
			name: "a new one may come first", hard: gpus + "1",
			apply: list(web.String(), each, claim("name: idle", one)), want: "pending sometimes",
		},
		{
			name: "so may a neighbour's", hard: gpus + "1",
			apply: list(web.String(), claiming("db", 1, own).String(), each), want: "pending sometimes",
		},
		{
			name: "the status tells of claims that a dump lacks", hard: gpus + "2", used: gpus + "2",
			cluster: single("Deployment", "db", 1).running("a1"), apply: list(web.String(), each), want: "pending always",
		},
		{
			name: "a surge pod needs one more", hard: gpus + "2", scenario: "rollout",
			apply: list(pair.String(), each), want: "pending always",
		},
		{name: "and gets it", hard: gpus + "3", scenario: "rollout", apply: list(pair.String(), each)},
		{
			name: "an evicted pod gives its own back", hard: gpus + "1", scenario: "drain=a1",
			cluster: join(web.running("a1"), list(each, claim(owned("web-0"), one))),
		},
		{
			name: "which may be less than its successor asks for", hard: gpus + "1", scenario: "drain=a1",
			cluster: join(web.running("a1"), list(template("t", options), claim(owned("web-0"), one))), want: "pending always",
		},
		{name: "an extended resource counts claims from 1.36", hard: "requests.example.com/gpu: 1", minor: 36, apply: list(pair.String(), each), want: "pending always"},
		{name: "and not before", hard: "requests.example.com/gpu: 1", apply: list(pair.String(), each)},
		{
			name: "a claim leaves none of it for a pod", hard: "requests.example.com/gpu: 1", minor: 36,
			cluster: list(claim("name: idle", one)), apply: list(extended), want: "rejected always",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			quota := quotaOf(c.hard) + "\nstatus: {used: {" + c.used + "}}"
			model := engine.Load(inventory.Cluster{
				Name: "test", Minor: c.minor, Objects: parse(t, manifest.Cluster, join(hardware, c.cluster, list(quota))...),
			})
			for _, way := range list("brute force", "search", "crowd") {
				r := check(t, model, engine.Request{
					Apply: parse(t, manifest.Manifests, c.apply...), Scenarios: list(selection(cmp.Or(c.scenario, "deploy"))),
					Unreduced: way == "brute force", Crowded: way == "crowd", VerdictsOnly: true, Judges: need.FirmOnly,
				})
				got := "no result"
				for _, result := range r.Results {
					if manifest.ParseRef(result.Workload).Name == "web" && result.Exhaustive {
						got = effects(result)
						if notes := strings.Join(result.Unmodelled, "; "); strings.Contains(notes, "quota") {
							t.Errorf("by %s, unmodelled is %q", way, notes)
						}
					}
				}
				if got != c.want && (way != "crowd" || got != "no result") {
					t.Errorf("by %s, web has %q, want %q", way, got, c.want)
				}
			}
		})
	}
}
