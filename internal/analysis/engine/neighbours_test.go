package engine_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/report"
)

// Here all that matters to a workload is what others do: they preempt in chains, move its anchors, and fill its nodes.
func TestNeighboursBearOnAVerdictAsByBruteForce(t *testing.T) {
	t.Parallel()
	// In one the number of a neighbour's stuck pods depends on the order. In
	// the other a pod is preempted before its sibling's replacement is ready.
	all, compared, troubled := append(seeds(t, 200), 394, 424), 0, 0
	for _, seed := range all {
		s := neighbourSituation(t, rand.New(rand.NewPCG(seed, 5)))
		s.request.VerdictsOnly = true
		reduced := check(t, load(s.cluster), s.request)
		s.request.Crowded = true
		asCrowd := check(t, load(s.cluster), s.request)
		s.request.Crowded, s.request.Unreduced, s.request.MaxStates = false, true, 5_000
		brute := check(t, load(s.cluster), s.request)
		if !exhaustive(brute) {
			continue
		}
		if compared++; slices.ContainsFunc(brute.Results, func(r report.Result) bool { return len(r.Findings) > 0 }) {
			troubled++
		}
		for way, got := range map[string]*report.Report{"search": reduced, "crowd": asCrowd} {
			if diff := cmp.Diff(verdicts(brute), verdicts(got)); diff != "" && (way == "search" || exhaustive(got)) {
				t.Errorf("seed %d (-brute force +%s):\n%s\n%s", seed, way, diff, s.text())
			}
		}
	}
	t.Logf("%d of %d situations were small enough to compare; %d of those have a finding", compared, len(all), troubled)
	if len(all) >= 100 && (compared < len(all)/2 || troubled < compared/5 || troubled > compared*9/10) {
		t.Error("the situations no longer test both verdicts")
	}
}

// To db alone the two nodes are alike. Only the larger has room for it beside web.
func TestTheLostNodeMayBeTheOnlyOneThatNeighboursCannotFill(t *testing.T) {
	t.Parallel()
	db, web := app{
		kind:     "Deployment",
		name:     "db",
		replicas: 1,
		cpu:      3,
	}, app{
		kind:     "Deployment",
		name:     "web",
		replicas: 1,
		cpu:      2,
	}
	request := engine.Request{
		Apply: parse(t, manifest.Manifests, db.String(), web.String()), Scenarios: []engine.Selection{selection("node-loss")},
	}
	for _, result := range check(t, load(parse(t, manifest.Cluster, node("a1", 4), node("b1", 5))), request).Results {
		if len(result.Findings) != 1 || result.Findings[0].Effect != report.Pending {
			t.Errorf("%s has %v", result.Workload, result.Findings)
		}
	}
}

func TestTheRoomOfALostZoneProvesNothing(t *testing.T) {
	t.Parallel()
	web := app{kind: "Deployment", name: "web", replicas: 1, cpu: 1}
	db := app{kind: "Deployment", name: "db", replicas: 1, cpu: 2}
	cluster := slices.Concat(nodes(4, "a1", "a2", "a3", "a4", "a5"), nodes(2, "b1"), web.running("a1"), db.running("a2"))
	request := engine.Request{Scenarios: []engine.Selection{selection("zone-loss=a")}}
	for _, result := range check(t, load(parse(t, manifest.Cluster, cluster...)), request).Results {
		if len(result.Findings) != 1 || result.Findings[0].Effect != report.Pending {
			t.Errorf("%s has %v", result.Workload, result.Findings)
		}
	}
}

func neighbourApp(random *rand.Rand, name, other string, nodeNames []string) app {
	a := app{
		kind: oneOf(random, "Deployment", "Deployment", "StatefulSet"), name: name,
		replicas: oneOf(random, 1, 1, 2), cpu: oneOf(random, 1, 2, 2),
	}
	onePod := strings.Replace(
		apartFrom(other, hostKey),
		"app: "+other,
		"statefulset.kubernetes.io/pod-name: "+other+"-0",
		1,
	)
	rules := []string{
		oneOf(random, "", "priorityClassName: middle", "priorityClassName: high"),
		oneOf(random, "", "", "nodeSelector: {"+zoneKey+": "+oneOf(random, nodeNames...)[:1]+"}"),
		oneOf(random, "", "", "", "", "", apartFrom(other, hostKey), beside(other, zoneKey), onePod),
	}
	a.pod = strings.Join(slices.DeleteFunc(rules, func(rule string) bool { return rule == "" }), ", ")
	return a
}

// neighbourSituation has a few full nodes, three priorities, and perhaps a DaemonSet, unready pods and a new workload.
func neighbourSituation(t *testing.T, random *rand.Rand) situation {
	t.Helper()
	names := oneOf(random, []string{"a1", "b1"}, []string{"a1", "b1", "c1"}, []string{"a1", "a2", "b1"})
	cluster, free := []string{priorityClass("middle", 5), priorityClass("high", 10)}, map[string]int{}
	agent := app{kind: "DaemonSet", name: "agent", cpu: oneOf(random, 0, 0, 0, 1)}
	for _, name := range names {
		free[name] = oneOf(random, 2, 2, 3, 4)
		cluster = append(cluster, node(name, free[name]+agent.cpu))
	}
	if agent.cpu > 0 {
		agent.pod = oneOf(random, "", "priorityClassName: high")
		cluster = append(cluster, agent.running(names...)...)
	}
	var applied []string
	apps := []string{"web", "db", "queue", "batch"}[:3+random.IntN(2)]
	for i, name := range apps {
		a := neighbourApp(random, name, apps[(i+1)%len(apps)], names)
		var placed []string
		for range a.replicas {
			n := oneOf(random, names...)
			if suits := !strings.Contains(a.pod, "nodeSelector") ||
				strings.Contains(a.pod, zoneKey+": "+n[:1]); suits &&
				free[n] >= a.cpu {
				placed, free[n] = append(placed, n), free[n]-a.cpu
			}
		}
		if len(placed) == 0 {
			if a.replicas = 1; len(applied) == 0 {
				applied = append(applied, a.String())
			}
			continue
		}
		a.replicas = len(placed)
		objects := a.running(placed...)
		if random.IntN(8) == 0 {
			objects[1] += "\nstatus: {phase: Running, conditions: [{type: Ready, status: 'False'}]}"
		}
		if cluster = append(cluster, objects...); random.IntN(4) == 0 {
			cluster = append(cluster, budget(name, "maxUnavailable: 1"))
		}
	}
	chosen := selection(
		oneOf(random, "deploy", "rollout", "restart", "drain", "drain=a1", "node-loss", "zone-loss", "upgrade"),
	)
	request := engine.Request{Apply: parse(t, manifest.Manifests, applied...), Scenarios: []engine.Selection{chosen}}
	request.Upgrade.Replace = chosen.Scenario == report.Upgrade && random.IntN(2) == 0
	return situation{
		cluster: parse(t, manifest.Cluster, cluster...), request: request,
		text: func() string {
			return fmt.Sprintf("%v %+v\n# cluster\n%s\n# app\n%s",
				chosen, request.Upgrade, strings.Join(cluster, "\n---\n"), strings.Join(applied, "\n---\n"))
		},
	}
}

// batch is preempted on a1 and again on b1, and runs on c1. While both terminate it fills three
// nodes, so urgent must preempt, and batch's budget sends it to db.
func TestAPodThatIsPreemptedTwiceHoldsRoomThreeTimes(t *testing.T) {
	t.Parallel()
	within := func(class string, zones ...string) string {
		return fmt.Sprintf(
			"priorityClassName: %s, affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "+
				"{nodeSelectorTerms: [{matchExpressions: [{key: %s, operator: In, values: [%s]}]}]}}}",
			class,
			zoneKey,
			strings.Join(zones, ", "),
		)
	}
	one := func(name string, cpu int, pod, node string) []string {
		return app{kind: "Deployment", name: name, replicas: 1, cpu: cpu, pod: pod}.running(node)
	}
	cluster := slices.Concat(
		nodes(8, "a1", "b1", "c1", "d1", "t1"),
		[]string{priorityClass("middle", 5), priorityClass("high", 10), budget("batch", "maxUnavailable: 0")},
		one("batch", 8, "", "a1"),
		one("db", 8, within("middle", "d"), "d1"),
		one("urgent", 2, "priorityClassName: high", "t1"),
		one("first", 1, within("middle", "a", "t"), "t1"),
		one("second", 1, within("middle", "b", "t"), "t1"),
	)
	for _, unreduced := range []bool{false, true} {
		request := engine.Request{
			Scenarios: []engine.Selection{selection("node-loss=t1")}, VerdictsOnly: true, Unreduced: unreduced,
			Only: []manifest.Ref{{Kind: "Deployment", Namespace: "default", Name: "db"}},
		}
		result := check(t, load(parse(t, manifest.Cluster, cluster...)), request).Results[0]
		if len(result.Findings) != 1 || result.Findings[0].Effect != report.Pending {
			t.Errorf("with unreduced %v, db has %v", unreduced, result.Findings)
		}
	}
}
