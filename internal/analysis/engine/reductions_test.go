package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/analysis/need"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
)

// single is a workload with one replica.
func single(kind, name string, cpu int, pod ...string) member {
	return member{kind: kind, name: name, replicas: 1, cpu: cpu, pod: pod}
}

func inZone(zone string) string { return "nodeSelector: {" + zoneKey + ": " + zone + "}" }

// In each of these, what happens to web is easy for a reduction to overlook.
func TestReductionsKeepAllThatBearsOnAVerdict(t *testing.T) {
	t.Parallel()
	web, db := single("Deployment", "web", 1), single("Deployment", "db", 1)
	pair := member{kind: "Deployment", name: "web", replicas: 2, cpu: 1, pod: list(beside("queue", hostKey))}
	anchor := single("Deployment", "queue", 2, beside("web", zoneKey))
	anchor.control = "strategy: {type: Recreate}"
	scratch := "volumes: [" + scratchVolume + "]"
	claim := func(name string) string {
		return object("v1", "PersistentVolumeClaim", "name: "+name, "spec: {"+claimSpec+"}")
	}
	for _, c := range []struct {
		name, scenario, want         string
		cluster, from, apply, spares []string
	}{
		{
			name: "a neighbour that the quota holds back takes what a restart frees", scenario: "restart",
			cluster: join(nodes(8, "a1"), web.running("a1"), db.running(), list(quotaOf("pods: 1"))),
			apply:   list(web.String()), want: "rejected sometimes",
		},
		{
			name: "a larger quota lets a neighbour take the room", scenario: "deploy",
			cluster: join(nodes(1, "a1"), db.running(), list(quotaOf("pods: 0"))),
			apply:   list(web.String(), quotaOf("pods: 2")), want: "pending sometimes",
		},
		{
			name: "a neighbour's replacement asks for more of the quota than its pod", scenario: "node-loss=t1",
			cluster: join(
				nodes(8, "a1", "t1"), web.running("t1"), db.podOn(1, "t1", ""), list(quotaOf("requests.cpu: 4")),
				member{kind: "Deployment", name: "db", replicas: 2, cpu: 2}.running("a1"),
			),
			want: "rejected sometimes",
		},
		{
			name: "a pod that waits for quota needs what two lost pods free", scenario: "node-loss=t1",
			cluster: join(
				nodes(8, "a1", "t1"), web.running("t1"), db.running("t1"), single("Deployment", "queue", 2).running(),
				list(quotaOf("requests.cpu: 2")),
			),
			want: "rejected sometimes",
		},
		{
			name: "a claim that no pod uses takes the quota", scenario: "deploy",
			cluster: list(node("a1", 8), csiNode("a1", 8), zonalClass, quotaOf("persistentvolumeclaims: 1")),
			apply:   list(single("Deployment", "web", 1, mounts("data")).String(), claim("data"), claim("spare")),
			want:    "pending sometimes",
		},
		{
			name: "a quota lets a DaemonSet have its pod on either node", scenario: "deploy",
			cluster: list(node("a1", 8), node("b1", 1), quotaOf("pods: 1")),
			apply:   list(single("DaemonSet", "web", 2).String()), want: "pending sometimes, rejected always",
		},
		{
			name: "a displaced neighbour takes the last free volume", scenario: "node-loss=t1",
			cluster: join(
				nodes(8, "a1", "t1"), list(localClass, localVolume("free", "a1", "")),
				single("Deployment", "web", 1, scratch).running("t1"), single("Deployment", "db", 1, scratch).running("t1"),
			),
			want: "pending sometimes",
		},
		{
			name: "the lost zone's room does not make the other nodes alike", scenario: "zone-loss=a",
			cluster: join(
				nodes(8, "a1", "a2", "a3", "a4", "a5"), nodes(1, "b1"), nodes(2, "b2"),
				single("Deployment", "web", 2, apartFrom("db", hostKey)).running("a1"), db.running("a2"),
			),
			want: "pending sometimes",
		},
		{
			name: "the lost node may be the one that has a zone's anchor", scenario: "node-loss",
			cluster: join(nodes(8, "a1", "a2", "a3"), single("DaemonSet", "agent", 0).onlyOn("a3").running("a3")),
			apply:   list(single("Deployment", "web", 1, beside("agent", zoneKey)).String()), want: "pending sometimes",
		},
		{
			name: "a waiting pod takes the node of one replica, and not that of the other", scenario: "restart",
			cluster: join(
				nodes(2, "a1", "b1"), single("Deployment", "web", 1, apartFrom("web", hostKey)).running("a1", "b1"),
				single("Deployment", "db", 2, inZone("b")).running(""),
			),
			want: "pending sometimes",
		},
		{
			name: "a neighbour that tolerates a cordon cannot stay on a dead node", scenario: "node-loss=t1",
			cluster: join(
				nodes(1, "a1"), nodes(8, "t1"), web.running("a1"),
				single("Deployment", "db", 1, "priorityClassName: high", toleratesCordon).running("t1"),
			),
			want: "pending always",
		},
		{
			name: "a pod that terminates gives its room to one that went first", scenario: "deploy",
			cluster: join(nodes(1, "a1"), single("Pod", "db", 1).podOn(0, "a1", terminating)), apply: list(web.String()),
		},
		{
			name: "the others deploy the previous release before one goes first", scenario: "deploy",
			cluster: list(node("a1", 2), node("b1", 3)), want: "pending always",
			from: list(single("StatefulSet", "web", 1).String(), single("Deployment", "db", 2).String()),
			apply: list(
				member{kind: "StatefulSet", name: "web", replicas: 2, cpu: 2}.String(),
				member{kind: "Deployment", name: "db", replicas: 2, cpu: 1}.String(),
			),
		},
		{
			name: "pods that terminate leave quota for only one of two others", scenario: "deploy",
			cluster: join(
				nodes(3, "a1", "b1"), list(quotaOf("requests.cpu: 6"), pair.String(), anchor.String()),
				pair.podOn(0, "b1", terminating), pair.podOn(1, "a1", ""), anchor.podOn(0, "a1", terminating),
			),
			apply: list(pair.String(), single("DaemonSet", "agent", 2, apartFrom("queue", hostKey)).onlyOn("b1").String()),
			want:  "pending sometimes",
		},
		{
			name: "a waiting pod passes the cordon too, and takes the room", scenario: "drain=a1",
			cluster: join(
				nodes(2, "a1"), single("Deployment", "web", 2, toleratesCordon).running("a1"),
				single("Pod", "db", 1, toleratesCordon).running(""),
			),
			want: "pending sometimes",
		},
		{
			name: "a new node takes the neighbour whose replacement a budget waits for", scenario: "drain=a1",
			cluster: join(
				nodes(2, "a1"), nodes(1, "b1"), list(sharedBudget("maxUnavailable: 1")), web.running("a1"),
				single("Deployment", "db", 1, inZone("a")).running("a1"),
			),
			spares: nodes(8, "a9"),
		},
		{
			name: "a neighbour gets the one node that a pool can add", scenario: "deploy",
			cluster: nodes(8, "c1"), spares: nodes(8, "a9", "b9"), want: "pending sometimes",
			apply: list(
				single("Deployment", "web", 1, inZone("a")).String(), single("Deployment", "db", 1, inZone("b")).String(),
			),
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			model := engine.Load(inventory.Cluster{
				Name: "test", Objects: parse(t, manifest.Cluster, join(classes, c.cluster)...), Pools: poolOf(t, c.spares...),
			})
			for _, way := range list("brute force", "search", "crowd") {
				r := check(t, model, engine.Request{
					Apply: parse(t, manifest.Manifests, c.apply...), Scenarios: list(selection(c.scenario)),
					From:      parse(t, manifest.Manifests, c.from...),
					Unreduced: way == "brute force", Crowded: way == "crowd", VerdictsOnly: true, Judges: need.FirmOnly,
				})
				got := "no result"
				for _, result := range r.Results {
					if manifest.ParseRef(result.Workload).Name == "web" && result.Exhaustive {
						got = effects(result)
					}
				}
				if got != c.want && (way != "crowd" || got != "no result") {
					t.Errorf("by %s, web has %q, want %q", way, got, c.want)
				}
			}
		})
	}
}

// The cluster has too many pods for all its workloads to be checked after an update that asks for nothing new.
func TestAnUpdateThatKeepsItsDemandStillHarmsNeighbours(t *testing.T) {
	t.Parallel()
	crowd := nodes(8, "a1", "a2")
	for i := range 41 {
		crowd = append(crowd, single("Pod", fmt.Sprint("idle-", i), 0).running("a1")...)
	}
	db := member{kind: "StatefulSet", name: "db", replicas: 2, cpu: 1}
	renamed := strings.ReplaceAll(db.String(), "tier: all", "tier: data")
	anchored := strings.Replace(beside("db", zoneKey), "app: db", "tier: all", 1)
	web := app{kind: "Deployment", name: "web", replicas: 1}
	affine := web.with(func(a *app) { a.pod = anchored + ", " + inZone("b") })
	dependent := web.running("a1")
	dependent[0] = strings.Replace(
		dependent[0], "name: web}", "name: web, annotations: {berth.dev/depends-on: StatefulSet/db}}", 1)
	one := single("StatefulSet", "db", 1)
	for _, c := range []struct {
		name, scenario, apply, want string
		cluster                     []string
	}{
		{
			name: "it drops the label that a neighbour is affine to", scenario: "restart", apply: renamed,
			cluster: join(nodes(8, "b1"), db.running("b1", "b1"), affine.running("b1")), want: "pending always",
		},
		{
			name: "it leaves one replica of what a neighbour depends on", scenario: "drain=a2", apply: one.String(),
			cluster: join(db.running("a2", "a1"), dependent), want: "unavailable always",
		},
		{
			name: "it takes a neighbour's last attach slot", scenario: "node-loss=a1",
			apply: single("StatefulSet", "db", 1, "volumes: [{name: v, awsElasticBlockStore: {volumeID: vol-1}}]").
				onlyOn("a2").String(),
			cluster: join(
				list(strings.ReplaceAll(csiNode("a2", 1), driver, inlineDriver)), one.onlyOn("a2").running("a2"),
				single("Deployment", "web", 0, "volumes: [{name: v, awsElasticBlockStore: {volumeID: vol-2}}]").running("a1"),
			),
			want: "pending always",
		},
		{
			name: "it drops the label that a CronJob is affine to", scenario: "deploy", apply: renamed,
			cluster: join(
				nodes(8, "b1"), db.running("b1", "b1"),
				list(strings.Replace(single("CronJob", "web", 0, anchored, inZone("b")).String(), ", tier: all", "", 1)),
			),
			want: "pending sometimes",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := check(t, load(parse(t, manifest.Cluster, join(crowd, c.cluster)...)), engine.Request{
				Apply: parse(t, manifest.Manifests, c.apply), Scenarios: list(selection(c.scenario)), VerdictsOnly: true,
			})
			got := ""
			for _, result := range r.Results {
				if manifest.ParseRef(result.Workload).Name == "web" {
					got = effects(result)
				}
			}
			if got != c.want {
				t.Errorf("web has %q, want %q", got, c.want)
			}
		})
	}
}

func TestANeighbourThatIsNotSettledIsNamed(t *testing.T) {
	t.Parallel()
	web := single("Deployment", "web", 1, beside("db", zoneKey))
	model := load(parse(t, manifest.Cluster, join(nodes(4, "a1", "a2"), web.running("a1", "a2"))...))
	request := engine.Request{
		Apply:     parse(t, manifest.Manifests, single("Deployment", "db", 1).String()),
		Scenarios: list(selection("rollout")), VerdictsOnly: true,
	}
	for _, states := range []int{0, 1} {
		request.MaxStates = states
		open := slices.Contains(check(t, model, request).Clusters[0].Unsettled, "Deployment/default/web")
		if open != (states == 1) {
			t.Errorf("with a budget of %d, web is left open: %v", states, open)
		}
	}
}

func TestALossIsGradedByAllThatItTakesFromABudget(t *testing.T) {
	t.Parallel()
	web := single("Deployment", "web", 1, apartFrom("web", hostKey))
	for _, kind := range list("Pod", "DaemonSet") {
		cluster := join(
			nodes(8, "a1", "b1"), web.running("a1", "b1"), single(kind, "db", 1).onlyOn("a1").running("a1"),
			list(sharedBudget("minAvailable: 2")),
		)
		r := check(t, load(parse(t, manifest.Cluster, cluster...)), engine.Request{
			Scenarios: list(selection("node-loss=a1")), VerdictsOnly: true,
		})
		if got := troubles(r)["Deployment/default/web node-loss"]; got != "pending always warning" {
			t.Errorf("beside a %s, web has %q", kind, got)
		}
	}
}

// web is pending in some orders and rejected in the others.
func TestACrowdDoesNotVouchForAWorkloadThatNeverRan(t *testing.T) {
	t.Parallel()
	r := check(t, load(parse(t, manifest.Cluster, node("a1", 2), node("b1", 2), quotaOf("pods: 1"))), engine.Request{
		Apply: parse(t, manifest.Manifests,
			single("Deployment", "web", 1, beside("db", zoneKey)).String(), single("Deployment", "db", 1).String()),
		Scenarios: list(selection("restart")), VerdictsOnly: true, Crowded: true,
	})
	if got := verdicts(r)["Deployment/default/web deploy"]; got != "pending sometimes, rejected sometimes" {
		t.Errorf("web has %q", got)
	}
}

// The unready pod holds back its sibling, so the deploy always has a finding. The drain has another.
func TestACrowdGoesOnFromAStatefulSetThatIsHeldBack(t *testing.T) {
	t.Parallel()
	web := member{kind: "StatefulSet", name: "web", replicas: 2, cpu: 1}
	running := web.running("a1")
	running[1] += "\nstatus: {phase: Running, conditions: [{type: Ready, status: 'False'}]}"
	model := load(
		parse(t, manifest.Cluster, join(nodes(8, "a1", "b1"), running, list(budget("web", "minAvailable: 1")))...),
	)
	r := check(t, model, engine.Request{Scenarios: list(selection("drain=a1")), VerdictsOnly: true, Crowded: true})
	if got := verdicts(r)["StatefulSet/default/web drain"]; !strings.HasPrefix(got, "blocked") {
		t.Errorf("web has %q", got)
	}
}
