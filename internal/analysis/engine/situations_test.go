package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/analysis/need"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/report"
)

// story is a situation with all that berth should find in it.
type story struct {
	name                 string
	cluster, from, apply []string
	scenario             string
	upgrade              engine.UpgradePlan
	pools                []inventory.Pool
	// want lists the findings and the advice as "name scenario: severity effect when" and "name: rule".
	want []string
	// says are fragments of the messages, targets and causes.
	says []string
}

func tell(t *testing.T, stories []story) {
	t.Helper()
	for _, s := range stories {
		t.Run(s.name, func(t *testing.T) {
			model := engine.Load(
				inventory.Cluster{Name: "test", Objects: parse(t, manifest.Cluster, s.cluster...), Pools: s.pools},
			)
			r := check(t, model, engine.Request{
				From: parse(t, manifest.Manifests, s.from...), Apply: parse(t, manifest.Manifests, s.apply...),
				Scenarios: []engine.Selection{selection(s.scenario)}, Upgrade: s.upgrade, Judges: need.FirmOnly,
			})
			var got []string
			var words strings.Builder
			short := func(workload string) string { return workload[strings.LastIndex(workload, "/")+1:] }
			for _, result := range r.Results {
				for _, f := range result.Findings {
					got = append(
						got,
						fmt.Sprintf("%s %s: %s %s %s", short(result.Workload), result.Scenario, f.Severity, f.Effect, f.When),
					)
					fmt.Fprintln(&words, f.Message, f.Targets, f.Causes)
				}
			}
			for _, advice := range r.Advice {
				got = append(got, short(advice.Workload)+": "+advice.Rule)
				fmt.Fprintln(&words, advice.Message, advice.Causes)
			}
			if diff := cmp.Diff(s.want, got); diff != "" || len(r.Results) == 0 || !exhaustive(r) {
				t.Errorf("%d results, exhaustive: %v (-want +got):\n%s%s", len(r.Results), exhaustive(r), diff, &words)
			}
			for _, fragment := range s.says {
				if !strings.Contains(words.String(), fragment) {
					t.Errorf("%q is not in:\n%s", fragment, &words)
				}
			}
		})
	}
}

func join(parts ...[]string) []string { return slices.Concat(parts...) }
func list[T any](parts ...T) []T      { return parts }

func (a app) with(change func(*app)) app {
	change(&a)
	return a
}

func autoscaler(name string, least, most int) string {
	return object(
		"autoscaling/v2",
		"HorizontalPodAutoscaler",
		"name: "+name,
		fmt.Sprintf(
			"spec: {minReplicas: %d, maxReplicas: %d, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: %s}}",
			least,
			most,
			name,
		),
	)
}

func customPod(name, node string) string {
	return object(
		"v1",
		"Pod",
		"name: "+name+", labels: {app: pg}, ownerReferences: [{apiVersion: db.example.com/v1, kind: Postgres, name: pg, uid: x, controller: true}]",
		"spec: "+flow("nodeName: "+node, apartFrom("pg", hostKey), app{}.containers()),
	)
}

var (
	web      = app{kind: "Deployment", name: "web", replicas: 2, cpu: 1}
	webApart = web.with(func(a *app) { a.pod = apartFrom("web", hostKey) })
	db       = app{kind: "StatefulSet", name: "db", replicas: 2, cpu: 1, spec: claimTemplate}
	twoNodes = nodes(4, "a1", "b1")
	storage  = list(zonalClass, csiNode("a1", 8), csiNode("b1", 8))
)

func nextImage(a *app) { a.image = "2" }

func TestFromWhereTheClusterIsNow(t *testing.T) {
	sidecar := "{name: proxy, image: proxy, resources: {requests: {cpu: 2}}}"
	single := web.with(func(a *app) { a.replicas = 1 })
	unready := func(pod string) string {
		return pod + "\nstatus: {phase: Running, conditions: [{type: Ready, status: 'False'}]}"
	}
	tell(t, []story{
		{
			name: "pods that share a node today go down together", scenario: "node-loss",
			cluster: join(twoNodes, web.running("a1", "a1")),
			want:    list("web node-loss: warning outage always"), says: list("losing a1 takes both pods", "podAntiAffinity"),
		},
		{name: "pods that are apart today do not", scenario: "node-loss", cluster: join(twoNodes, web.running("a1", "b1"))},
		{
			name: "a manifest for a running workload is its update", scenario: "deploy",
			cluster: join(twoNodes, webApart.running("a1", "b1")), apply: list(webApart.with(nextImage).String()),
			want: list("web deploy: error pending always"), says: list("the update hangs", "maxUnavailable"),
		},
		{
			name:     "a change of replicas alone starts no rollout",
			scenario: "deploy",
			cluster: join(
				nodes(4, "a1", "a2", "b1"),
				webApart.running("a1", "b1"),
			),
			apply: list(webApart.with(func(a *app) { a.replicas = 3 }).String()),
		},
		{
			name: "a previous release needs no cluster state", scenario: "deploy",
			cluster: twoNodes, from: list(webApart.String()), apply: list(web.with(nextImage).String()),
			want: list("web deploy: error pending always"), says: list("podAntiAffinity"),
		},
		{
			name:     "a replacement keeps its injected sidecar",
			scenario: "drain",
			cluster:  list(node("a1", 4), node("b1", 2), single.String(), single.podOn(0, "a1", sidecar)),
			want: list(
				"web drain: warning pending always",
			),
			says: list("Pod/default/web-abc-0 spec.containers[1].resources.requests.cpu"),
		},
		{
			name:     "a lost zone is a note where scoring keeps a quorum out of it",
			scenario: "zone-loss",
			cluster: join(
				nodes(4, "a1", "a2", "b1", "b2", "c1", "c2"),
				storage,
				list(csiNode("a2", 8), csiNode("b2", 8), csiNode("c1", 8), csiNode("c2", 8)),
			),
			apply: list(
				db.with(func(a *app) { a.replicas, a.pod = 3, apartFrom("db", hostKey) }).String(),
				budget("db", "maxUnavailable: 1"),
			),
			want: list("db zone-loss: note pending always"),
		},
		{
			name:     "a nomination that has come to nothing keeps no room",
			scenario: "deploy",
			cluster: list(
				node("a1", 2),
				object("v1", "Pod", "name: stuck", "spec: "+flow(beside("absent", hostKey), app{cpu: 2}.containers()),
					"status: {phase: Pending, nominatedNodeName: a1}"),
			),
			apply: list(web.String()),
		},
		{
			name:     "and without one it fits",
			scenario: "drain",
			cluster:  list(node("a1", 4), node("b1", 2), single.String(), single.podOn(0, "a1")),
		},
		{
			name: "a new StatefulSet preempts a running workload in the zone that its spread needs", scenario: "deploy",
			cluster: join(list(node("a1", 1), node("b1", 8), priorityClass("high", 10)), storage,
				single.with(func(a *app) { a.pod = "nodeSelector: {" + zoneKey + ": a}" }).running("a1")),
			apply: list(db.with(func(a *app) { a.pod = "priorityClassName: high, " + spreadOver("db", zoneKey) }).String()),
			want:  list("web deploy: error pending always"),
		},
		{
			name: "under an overdrawn quota, one workload takes what another's lost pod frees", scenario: "node-loss=a1",
			cluster: join(twoNodes, single.running("a1"), single.with(func(a *app) { a.name = "api" }).running("a1"),
				list(object("v1", "ResourceQuota", "name: q", "spec: {hard: {pods: 1}}"))),
			want: list("api node-loss: warning rejected sometimes", "web node-loss: warning rejected sometimes"),
		},
		{
			name:     "a workload that the manifests make worse is reported",
			scenario: "drain",
			cluster:  join(twoNodes, single.running("a1")),
			apply: list(
				app{kind: "Deployment", name: "hog", replicas: 1, cpu: 4, pod: "nodeSelector: {" + zoneKey + ": b}"}.String(),
			),
			want: list("hog drain: warning pending always", "web drain: warning pending always"),
		},
		{
			name: "one that was as bad before is not", scenario: "drain",
			cluster: join(twoNodes, web.running("a1", "b1"), list(budget("web", "maxUnavailable: 0"))),
			apply:   list(app{kind: "Deployment", name: "other", replicas: 1}.String()),
		},
		{
			name: "like targets merge", scenario: "drain",
			cluster: join(nodes(4, "a1", "a2", "b1"), web.running("a1", "b1"), list(budget("web", "minAvailable: 2"))),
			want:    list("web drain: error blocked always"), says: list("draining any of 2 nodes", "[a1 b1]"),
		},
		{
			name: "a custom resource's pods are replaced by pods like them, and its budget only warns", scenario: "drain=a1",
			cluster: join(twoNodes, list(customPod("pg-1", "a1"), customPod("pg-2", "b1"), budget("pg", "minAvailable: 2"))),
			want:    list("pg drain: warning blocked always"),
		},
		{
			name: "a custom resource's pod keeps its rules", scenario: "node-loss=a1",
			cluster: join(twoNodes, list(customPod("pg-1", "a1"), customPod("pg-2", "b1"))),
			want:    list("pg node-loss: note pending always"), says: list("podAntiAffinity"),
		},
		{
			name:     "an unready pod does not heal, and so uses up the budget",
			scenario: "drain=a1",
			cluster: join(
				twoNodes,
				list(web.String(), web.podOn(0, "a1"), unready(web.podOn(1, "b1")), budget("web", "maxUnavailable: 1")),
			),
			want: list("web drain: error blocked always"),
		},
		{
			name:     "an unready pod stays while its budget is unmet",
			scenario: "drain=a1",
			cluster: join(
				twoNodes,
				list(web.String(), unready(web.podOn(0, "a1")), unready(web.podOn(1, "b1")), budget("web", "maxUnavailable: 1")),
			),
			want: list("web drain: error blocked always"),
			says: list("unhealthyPodEvictionPolicy"),
		},
		{
			name: "unless the policy always allows it to go", scenario: "drain=a1",
			cluster: join(twoNodes, list(web.String(), unready(web.podOn(0, "a1")), unready(web.podOn(1, "b1")),
				budget("web", "maxUnavailable: 1, unhealthyPodEvictionPolicy: AlwaysAllow"))),
		},
		{
			name: "two budgets over one pod block it", scenario: "drain=a1",
			cluster: join(
				twoNodes,
				web.running("a1", "b1"),
				list(
					budget("web", "maxUnavailable: 2"),
					strings.Replace(budget("web", "maxUnavailable: 2"), "name: web", "name: second", 1),
				),
			),
			want: list("web drain: error blocked always"), says: list("another budget"),
		},
		{
			name: "a pod that is Pending now is one finding, whatever was asked", scenario: "drain",
			cluster: join(twoNodes, webApart.with(func(a *app) { a.replicas = 3 }).running("a1", "b1", "")),
			want:    list("web deploy: error pending always"),
		},
		{
			name: "a displaced pod of higher priority pushes out one that the drain did not touch", scenario: "drain=a1",
			cluster: join(nodes(1, "a1", "b1"), list(priorityClass("high", 10)), single.running("b1"),
				app{kind: "Deployment", name: "urgent", replicas: 1, cpu: 1, pod: "priorityClassName: high"}.running("a1")),
			want: list("web drain: warning pending always"),
		},
	})
}

func TestControllers(t *testing.T) {
	tooBig := func(a *app) { a.image, a.cpu = "2", 9 }
	withStrategy := func(strategy string) app {
		return db.with(tooBig).with(func(a *app) { a.spec += ", updateStrategy: " + strategy })
	}
	running := join(twoNodes, storage, db.running("a1", "b1"))
	tell(t, []story{
		{
			name:     "a StatefulSet updates from the top, and stops at the first pod that is stuck",
			scenario: "deploy",
			cluster:  running,
			apply:    list(db.with(tooBig).String()),
			want:     list("db deploy: error pending always"),
			says:     list("1 new pod"),
		},
		{
			name:     "a partition above all pods updates none",
			scenario: "deploy",
			cluster:  running,
			apply:    list(withStrategy("{rollingUpdate: {partition: 2}}").String()),
		},
		{
			name:     "OnDelete updates none",
			scenario: "deploy",
			cluster:  running,
			apply:    list(withStrategy("{type: OnDelete}").String()),
		},
		{
			name:     "until a pod is deleted",
			scenario: "restart",
			cluster:  running,
			apply:    list(withStrategy("{type: OnDelete}").String()),
			want:     list("db restart: error pending always"),
		},
		{
			name: "kept claims hold a StatefulSet against its new selector", scenario: "deploy",
			cluster: running, apply: list(db.with(func(a *app) { a.pod = "nodeSelector: {" + zoneKey + ": a}" }).String()),
			want: list("db deploy: error pending always"), says: list("pv-data-db-1"),
		},
		{
			name:     "a new workload starts at minReplicas",
			scenario: "deploy",
			cluster:  twoNodes,
			apply:    list(webApart.String(), autoscaler("web", 3, 3)),
			want:     list("web deploy: error pending always"),
		},
		{
			name: "trouble at maxReplicas is advice", scenario: "deploy",
			cluster: twoNodes, apply: list(webApart.with(func(a *app) { a.replicas = 9 }).String(), autoscaler("web", 2, 5)),
			want: list("web: autoscaler-maximum"), says: list("at maxReplicas 5, 3 of 5 pods"),
		},
		{
			name:     "a running workload keeps its count",
			scenario: "rollout",
			cluster: join(
				twoNodes,
				webApart.running("a1", "b1"),
				list(autoscaler("web", 1, 2)),
			),
			apply: list(webApart.with(func(a *app) { a.replicas = 1 }).String()),
			want:  list("web rollout: error pending always"),
		},
		{
			name:     "a toleration that leads back to the lost node is advice",
			scenario: "node-loss",
			cluster:  twoNodes,
			apply:    list(web.with(func(a *app) { a.replicas, a.pod = 1, "tolerations: [{operator: Exists}]" }).String()),
			want:     list("web: tolerates-lost-node"),
			says:     list("tolerations[0]"),
		},
		{
			name: "a class that never preempts is the cause", scenario: "deploy",
			cluster: join(nodes(1, "a1"), list(priorityClass("polite", 10, "preemptionPolicy: Never"),
				object("v1", "Pod", "name: filler", "spec: "+flow("nodeName: a1", web.containers())))),
			apply: list(web.with(func(a *app) { a.replicas, a.pod = 1, "priorityClassName: polite" }).String()),
			want:  list("web deploy: error pending always"), says: list("preemptionPolicy"),
		},
		{
			name:     "a namespace's node selector applies",
			scenario: "deploy",
			cluster: append(
				list(object("v1", "Namespace", "name: default, annotations: {openshift.io/node-selector: '"+zoneKey+"=a'}")),
				twoNodes...),
			apply: list(webApart.String()),
			want:  list("web deploy: error pending always"),
			says:  list("Namespace/default"),
		},
		{
			name:     "a storage quota refuses a StatefulSet's claim, and so its pod",
			scenario: "deploy",
			cluster: join(
				twoNodes,
				storage,
				list(object("v1", "ResourceQuota", "name: disks", "spec: {hard: {requests.storage: 1Gi}}")),
			),
			apply: list(db.String()),
			want:  list("db deploy: error rejected always"),
			says:  list("requests.storage"),
		},
	})
}

func TestDataLocality(t *testing.T) {
	const local = "localdisk.csi.acstor.io"
	owned := func(claim, mode, owner string) []string {
		return boundClaim(
			claim,
			fmt.Sprintf(
				"csi: {driver: %[1]s, volumeHandle: %[2]s, volumeAttributes: {%[1]s/failover-mode: %[3]s, %[1]s/selected-initial-node: '%[4]s'}}",
				local,
				claim,
				mode,
				owner,
			),
			"",
			"",
		)
	}
	using := func(claims ...string) []string {
		return list(
			app{
				kind:     "Deployment",
				name:     "db",
				replicas: 1,
				spec:     "strategy: {type: Recreate}",
				pod:      mounts(claims...),
			}.String(),
		)
	}
	tell(t, []story{
		{
			name:     "owners with no common node",
			scenario: "deploy",
			cluster: join(
				twoNodes,
				owned("data", "durability", "a1"),
				owned("log", "durability", "b1"),
			),
			apply: using("data", "log"),
			want:  list("db deploy: error rejected always"),
			says:  list("durability volumes have no common storage node"),
		},
		{
			name: "no owner", scenario: "deploy", cluster: join(twoNodes, owned("data", "durability", "")), apply: using("data"),
			want: list("db deploy: error rejected always"), says: list("durability volume has no resolved storage node"),
		},
		{
			name:     "an owner that is gone",
			scenario: "deploy",
			cluster:  join(twoNodes, owned("data", "durability", "c9")),
			apply:    using("data"),
			want: list(
				"db deploy: error pending always",
			),
			says: list("node c9, which no longer exists", "selected-initial-node"),
		},
		{
			name:     "an owner holds the pod in a drain",
			scenario: "drain",
			cluster:  join(twoNodes, owned("data", "durability", "a1")),
			apply:    using("data"),
			want:     list("db drain: note pending always"),
			says:     list("[a1]"),
		},
		{
			name:     "an availability volume moves, and is emptied",
			scenario: "drain",
			cluster:  join(twoNodes, owned("data", "availability", "a1")),
			apply:    using("data"),
			want:     list("db: volume-emptied-by-drain"),
		},
	})
}

func TestClustersThatGrow(t *testing.T) {
	pool := func(room, cpus int) []inventory.Pool {
		like := parse(t, manifest.Cluster, node("a9", cpus))[0].Value.(*corev1.Node)
		return list(inventory.Pool{Name: "general", Room: room, Kinds: list(inventory.NewNode{Node: like})})
	}
	three := list(webApart.with(func(a *app) { a.replicas = 3 }).String())
	agent := app{kind: "DaemonSet", name: "agent", cpu: 2}
	tell(t, []story{
		{
			name:     "a pod that a new node would hold is a note",
			scenario: "deploy",
			cluster:  twoNodes,
			pools:    pool(1, 4),
			apply:    three,
			want:     list("web deploy: note pending always"),
			says:     list("pool general"),
		},
		{
			name: "a pool has a maximum", scenario: "deploy", cluster: nodes(4, "a1"), pools: pool(1, 4), apply: three,
			want: list("web deploy: error pending always"),
		},
		{
			name:     "a new node's DaemonSets come first",
			scenario: "deploy",
			cluster:  join(twoNodes, agent.running("a1", "b1")),
			pools:    pool(1, 2),
			apply:    three,
			want:     list("web deploy: error pending always"),
		},
		{
			name:     "no new node helps a selector that matches none",
			scenario: "deploy",
			cluster:  twoNodes,
			pools:    pool(5, 4),
			apply: list(
				web.with(func(a *app) { a.pod = "nodeSelector: {disk: ssd}" }).String(),
			),
			want: list("web deploy: error pending always"),
		},
		{
			name: "a drain that only waited for room clears", scenario: "drain=a1", pools: pool(1, 4),
			cluster: join(list(node("a1", 2), budget("web", "maxUnavailable: 1")), web.running("a1", "a1")),
			want:    list("web drain: note pending always"), says: list("pool general"),
		},
		{
			name: "and hangs without the pool", scenario: "drain=a1",
			cluster: join(list(node("a1", 2), budget("web", "maxUnavailable: 1")), web.running("a1", "a1")),
			want:    list("web drain: note pending always", "web drain: error blocked always"),
		},
		{
			name:     "later scenarios start from a deploy that needed new nodes",
			scenario: "rollout",
			cluster:  twoNodes,
			pools:    pool(1, 4),
			apply:    three,
			want:     list("web rollout: error pending always"),
		},
	})
}

func TestUpgrade(t *testing.T) {
	single := app{kind: "Deployment", name: "db", replicas: 1, spec: "strategy: {type: Recreate}", pod: mounts("data")}
	onLocalDisk := join(twoNodes, single.running("b1"), boundClaim("data", "local: {path: /mnt}", hostKey, "b1"))
	full := join(
		nodes(2, "a1", "b1"),
		web.with(func(a *app) { a.replicas = 4 }).running("a1", "a1", "b1", "b1"),
		list(budget("web", "maxUnavailable: 1")),
	)
	tell(t, []story{
		{name: "a pod that waits for its node to come back is no trouble", scenario: "upgrade", cluster: onLocalDisk},
		{
			name:     "a replaced node strands its volume",
			scenario: "upgrade",
			cluster:  onLocalDisk,
			upgrade:  engine.UpgradePlan{Replace: true},
			want:     list("db upgrade: error pending always"),
			says:     list("after the upgrade of b1", "pv-data"),
		},
		{
			name:     "but not if it is in another pool",
			scenario: "upgrade",
			cluster:  onLocalDisk,
			upgrade:  engine.UpgradePlan{Replace: true, Pool: zoneKey + "=a"},
		},
		{
			name: "a budget and no room stop it at the first node", scenario: "upgrade", cluster: full,
			want: list("web upgrade: error blocked always"), says: list("an upgrade hangs at a1"),
		},
		{
			name:     "a surge makes the room",
			scenario: "upgrade",
			cluster:  full,
			upgrade:  engine.UpgradePlan{Replace: true, Surge: 1},
		},
		{name: "also in place", scenario: "upgrade", cluster: full, upgrade: engine.UpgradePlan{Surge: 1}},
		{
			name:     "two nodes at once are too many for pods that keep apart",
			scenario: "upgrade",
			upgrade:  engine.UpgradePlan{Unavailable: 2},
			cluster: join(
				twoNodes,
				webApart.running("a1", "b1"),
				list(budget("web", "maxUnavailable: 1")),
			),
			want: list("web upgrade: error blocked always"),
		},
		{
			name:     "one at a time is not",
			scenario: "upgrade",
			cluster:  join(twoNodes, webApart.running("a1", "b1"), list(budget("web", "maxUnavailable: 1"))),
		},
	})
}

func TestWhatIsNotModelledIsSaid(t *testing.T) {
	for pod, want := range map[string]string{
		"schedulerName: volcano":                                      "schedulerName volcano",
		"schedulingGates: [{name: quota}]":                            "schedulingGates",
		"resourceClaims: [{name: gpu, resourceClaimTemplateName: x}]": "resourceClaims",
	} {
		apply := parse(t, manifest.Manifests, web.with(func(a *app) { a.pod = pod }).String())
		for _, result := range check(t, load(parse(t, manifest.Cluster, twoNodes...)), engine.Request{Apply: apply}).Results {
			if !strings.Contains(strings.Join(result.Unmodelled, "\n"), want) {
				t.Errorf("%s, %s: unmodelled is %q", pod, result.Scenario, result.Unmodelled)
			}
		}
	}
}

func TestASearchThatRunsOutSaysSo(t *testing.T) {
	// Only a search shows that this rollout is fine: with two constraints, no count does.
	tight := app{kind: "Deployment", name: "web", replicas: 4, cpu: 1}
	tight.pod = strings.TrimSuffix(
		spreadOver("web", zoneKey),
		"]",
	) + ", " + strings.TrimPrefix(
		spreadOver("web", hostKey),
		"topologySpreadConstraints: [",
	)
	cluster := parse(t, manifest.Cluster, nodes(8, "a1", "b1")...)
	request := engine.Request{Apply: parse(t, manifest.Manifests, tight.String()), Scenarios: list(selection("rollout"))}
	if result := check(t, load(cluster), request).Results[0]; !result.Exhaustive || result.Orders != 0 {
		t.Errorf("with the default budget: %+v", result)
	}
	request.MaxStates = 5
	if result := check(t, load(cluster), request).Results[0]; result.Exhaustive || result.Orders == 0 ||
		len(result.Findings) > 0 {
		t.Errorf("with a budget of 5: %+v", result)
	}
}

func TestASidecarTakesItsHostPortFrom134(t *testing.T) {
	apply := parse(t, manifest.Manifests, web.with(func(a *app) {
		a.pod = "initContainers: [{name: proxy, image: proxy, restartPolicy: Always, ports: [{containerPort: 443, hostPort: 443}]}]"
	}).String())
	for minor, want := range map[int]string{32: "", 34: "pending always"} {
		model := engine.Load(inventory.Cluster{Minor: minor, Objects: parse(t, manifest.Cluster, node("a1", 4))})
		if got := effects(check(t, model, engine.Request{Apply: apply}).Results[0]); got != want {
			t.Errorf("1.%d: got %q, want %q", minor, got, want)
		}
	}
}

func TestAFindingKeepsItsID(t *testing.T) {
	id := func(cluster []string, padding string) string {
		apply := parse(t, manifest.Manifests, padding+webApart.String())
		return resultFor(t, check(t, load(parse(t, manifest.Cluster, cluster...)), engine.Request{Apply: apply}), "Deployment/default/web", report.Rollout).Findings[0].ID
	}
	if before, after := id(twoNodes, ""), id(nodes(4, "x7", "z7"), "# moved\n\n"); before != after {
		t.Errorf("the ID went from %s to %s", before, after)
	}
}
