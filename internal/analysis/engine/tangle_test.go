package engine_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/report"
)

// Here workloads of every kind and in every state share one or two things beside room.
func TestTangledWorkloadsFareAsByBruteForce(t *testing.T) {
	t.Parallel()
	all, compared, troubled := seeds(t, 200), 0, 0
	padding := idleNodes(t)
	for _, seed := range all {
		g := newTangle(rand.New(rand.NewPCG(seed, 7)))
		request := engine.Request{
			From: parse(t, manifest.Manifests, g.previous...), Apply: parse(t, manifest.Manifests, g.applied...),
			Scenarios:    slices.Compact(list(selection("deploy"), g.scenario)),
			VerdictsOnly: true, Unreduced: true, MaxStates: 1_000,
		}
		// A crowd's grades and counts come from single histories, so it may not tell whether a neighbour is worse off.
		ways := list("search")
		if seed%2 == 0 {
			request.Only, ways = g.workloads, append(ways, "crowd")
		}
		// Nodes that take no pod make a cluster large, and change nothing unless a chain can aim at them.
		if seed%2 == 0 && !strings.Contains(string(g.scenario.Scenario), "+") {
			ways = append(ways, "large")
		}
		cluster := inventory.Cluster{Objects: parse(t, manifest.Cluster, g.cluster...), Pools: poolOf(t, g.spares...)}
		model := engine.Load(cluster)
		brute := check(t, model, request)
		if !exhaustive(brute) {
			continue
		}
		if compared++; len(troubles(brute)) > 0 {
			troubled++
		}
		for _, way := range ways {
			if way == "large" {
				cluster.Objects = append(cluster.Objects, padding...)
				model = engine.Load(cluster)
			}
			request.Unreduced, request.Crowded, request.MaxStates = false, way == "crowd", 10_000
			got := check(t, model, request)
			if diff := cmp.Diff(troubles(brute), troubles(got)); diff != "" && exhaustive(got) {
				t.Errorf("seed %d, (-brute force +%s):\n%s\n%s", seed, way, diff, g)
				break
			}
		}
	}
	t.Logf("%d of %d situations were small enough to compare; %d of those have a finding", compared, len(all), troubled)
	if len(all) >= 100 && (compared < len(all)/2 || troubled < compared/5 || troubled > compared*9/10) {
		t.Error("the situations no longer test both verdicts")
	}
}

// idleNodes take no pod, and are enough to make a cluster large.
func idleNodes(t *testing.T) []*manifest.Object {
	t.Helper()
	var idle []string
	for i := range 512 {
		idle = append(idle, object("v1", "Node", fmt.Sprint("name: z", i), "spec: {taints: [{key: z, effect: NoSchedule}]}"))
	}
	return parse(t, manifest.Cluster, idle...)
}

// troubles is verdicts without the notes that a pod waits for a new node. Those
// are not made where another participant needs one to deploy.
func troubles(r *report.Report) map[string]string {
	found := map[string]string{}
	for _, result := range r.Results {
		result.Findings = slices.DeleteFunc(slices.Clone(result.Findings), func(f report.Finding) bool {
			return strings.HasPrefix(f.Message, "waits for a new node")
		})
		if len(result.Findings) > 0 {
			found[result.Workload+" "+string(result.Scenario)] = effects(result) + gravity(result)
		}
	}
	return found
}

// gravity gives the severity of a certain loss of pods, which no score has a say in.
func gravity(result report.Result) string {
	if f := result.Findings[0]; len(result.Findings) == 1 && f.When == report.Always {
		return " " + string(f.Severity)
	}
	return ""
}

// poolOf returns a pool that can add one node, of any of these kinds.
func poolOf(t *testing.T, kinds ...string) []inventory.Pool {
	t.Helper()
	if len(kinds) == 0 {
		return nil
	}
	pool := inventory.Pool{Name: "general", Room: 1}
	for _, kind := range parse(t, manifest.Cluster, kinds...) {
		pool.Kinds = append(pool.Kinds, inventory.NewNode{Node: kind.Value.(*corev1.Node)})
	}
	return list(pool)
}

// tangle is a random situation.
type tangle struct {
	random                             *rand.Rand
	nodes                              []string
	free                               map[string]int
	ties                               []string
	cluster, previous, applied, spares []string
	scenario                           engine.Selection
	workloads                          []manifest.Ref
	// holder is the node that has the shared claim.
	holder string
	// pods and cpu are what the cluster's pods take of a quota.
	pods, cpu int
}

func (g *tangle) String() string {
	text := func(objects []string) string { return strings.Join(objects, "\n---\n") }
	return fmt.Sprintf("%v\n# cluster\n%s\n# previous\n%s\n# app\n%s\n# spares\n%s",
		g.scenario, text(g.cluster), text(g.previous), text(g.applied), text(g.spares))
}

func (g *tangle) chance(oneIn int) bool { return g.random.IntN(oneIn) == 0 }
func (g *tangle) tied(by string) bool   { return slices.Contains(g.ties, by) }

func newTangle(random *rand.Rand) *tangle {
	ties := list("priority", "priority", "affinity", "affinity", "spread", "port", "claim", "stock", "slots", "quota",
		"quota", "budget", "pool", "zone", "node", "strategy", "strategy", "disk", "need", "namespace", "unready", "previous")
	g := &tangle{
		random: random, free: map[string]int{}, cluster: slices.Clone(classes),
		ties:  list(oneOf(random, ties...), oneOf(random, ties...), oneOf(random, ties...)),
		nodes: oneOf(random, list("a1", "b1"), list("a1", "a2", "b1"), list("a1", "b1", "b2"), list("a1", "b1", "c1")),
	}
	names, sizes := list("web", "db", "queue")[:oneOf(random, 2, 3, 3)], oneOf(random, list(2, 3, 4, 8), list(2), list(3))
	// Some reductions need more like nodes than there are pods.
	if g.chance(6) {
		g.nodes, names = list("a1", "a2", "a3", "a4", "a5", "b1", "b2"), names[:2]
	}
	for _, name := range g.nodes {
		g.free[name] = oneOf(random, sizes...)
		if g.cluster = append(g.cluster, node(name, g.free[name])); g.tied("slots") {
			g.cluster = append(g.cluster, strings.ReplaceAll(csiNode(name, oneOf(random, 1, 2)), driver, inlineDriver))
		} else if g.tied("disk") {
			g.cluster = append(g.cluster, csiNode(name, oneOf(random, 1, 2, 8)))
		}
	}
	for i, name := range names {
		g.addWorkload(name, names[(i+1+random.IntN(len(names)-1))%len(names)])
	}
	g.addWhatTheyShare()
	g.scenario = selection(oneOf(
		random,
		"deploy",
		"rollout",
		"restart",
		"drain",
		"drain=a1",
		"node-loss",
		"node-loss=a1",
		"zone-loss",
		"zone-loss=a",
		"node-loss+rollout",
		"restart+drain",
		"drain+restart",
		"node-loss+drain",
		"rollout+zone-loss",
	))
	return g
}

func (g *tangle) addWhatTheyShare() {
	either := func(object string) {
		into := oneOf(g.random, &g.cluster, &g.cluster, &g.applied)
		*into = append(*into, object)
	}
	if g.tied("quota") {
		slack := oneOf(g.random, -1, 0, 0, 1, 2)
		either(quotaOf(oneOf(g.random,
			fmt.Sprint("pods: ", max(g.pods+slack, 1)), fmt.Sprint("requests.cpu: ", max(g.cpu+slack, 1)))))
	}
	if g.tied("budget") {
		either(sharedBudget(oneOf(g.random, "maxUnavailable: 1", "minAvailable: 1", "minAvailable: 2", "minAvailable: 50%")))
	}
	if g.tied("claim") {
		mode := oneOf(g.random, "ReadWriteOnce", "ReadWriteOncePod", "ReadWriteMany")
		for _, object := range boundClaim("shared", "csi: {driver: "+driver+", volumeHandle: shared}", "", "") {
			g.cluster = append(g.cluster, strings.ReplaceAll(object, "ReadWriteOnce", mode))
		}
	}
	if g.tied("stock") {
		g.cluster = append(g.cluster, localClass)
		for i := range 1 + g.random.IntN(3) {
			g.cluster = append(g.cluster, localVolume(fmt.Sprint("free-", i), oneOf(g.random, g.nodes...), ""))
		}
	}
	if g.tied("disk") {
		g.cluster = append(g.cluster, zonalClass)
	}
	if g.tied("pool") {
		g.spares = nodes(oneOf(g.random, 2, 4), oneOf(g.random, list("a9"), list("a9", "b9"), list("b9", "d9"))...)
	}
}

// rules returns the extras of a pod and of its container. Each tie gives most pods a rule.
func (g *tangle) rules(name, other string) (pod []string, container string) {
	pick := func(tie string, options ...string) string {
		if !g.tied(tie) || g.chance(4) {
			return ""
		}
		return oneOf(g.random, options...)
	}
	key, anyNode := oneOf(g.random, hostKey, zoneKey), oneOf(g.random, g.nodes...)
	zone := "nodeSelector: {" + zoneKey + ": " + anyNode[:1] + "}"
	var volumes []string
	for _, volume := range list(
		pick("claim", "{name: shared, persistentVolumeClaim: {claimName: shared}}"), pick("stock", scratchVolume),
		pick("slots", "{name: disk, awsElasticBlockStore: {volumeID: vol-"+name+"}}"),
	) {
		if volume != "" {
			volumes = append(volumes, volume)
		}
	}
	if len(volumes) > 0 {
		pod = list("volumes: [" + strings.Join(volumes, ", ") + "]")
	}
	near := pick("affinity", apartFrom(other, key), beside(other, key), apartFrom(name, key))
	if g.tied("namespace") {
		near = oneOf(g.random, "", apartFrom(other, key), beside(other, key))
		near = strings.Replace(near, "labelSelector", oneOf(g.random, "", "namespaceSelector: {}, ")+"labelSelector", 1)
	}
	return append(pod, near,
		pick("priority", "priorityClassName: middle", "priorityClassName: high", ""),
		pick("spread", strings.Replace(spreadOver(name, key), "app: "+name, "tier: all", 1), spreadOver(other, key)),
		oneOf(g.random, pick("zone", zone), pick("pool", zone), pick("priority", zone, "")),
		pick("node", "nodeName: "+anyNode, toleratesCordon, ""),
	), pick("port", "ports: [{containerPort: 80, hostPort: 80}]")
}

// addWorkload adds one that is new, or that runs: whole, short of a pod, or with one that is pending or terminates.
func (g *tangle) addWorkload(name, other string) {
	m := member{name: name, cpu: oneOf(g.random, 1, 1, 2), replicas: oneOf(g.random, 1, 1, 2)}
	m.kind = oneOf(g.random, "Deployment", "Deployment", "Deployment", "StatefulSet", "StatefulSet", "DaemonSet",
		"Pod", "Job", "CronJob", "Database")
	m.pod, m.container = g.rules(name, other)
	g.vary(&m)
	g.workloads = append(g.workloads, manifest.Ref{Kind: m.kind, Namespace: m.namespace, Name: name})
	on := make([]string, m.replicas)
	for i := range on {
		on[i] = oneOf(g.random, g.nodes...)
	}
	switch m.kind {
	case "Pod":
		on = on[:1]
	case "DaemonSet":
		on = slices.Compact(slices.Sorted(slices.Values(on)))
		m = m.onlyOn(on...)
	}
	updates := m.kind == "Deployment" || m.kind == "StatefulSet" || m.kind == "DaemonSet"
	if updates && g.tied("previous") && g.chance(2) {
		g.previous = append(g.previous, m.String())
		g.addUpdate(m)
		return
	}
	if m.kind != "Database" && g.chance(4) {
		g.applied = append(g.applied, m.String())
		return
	}
	if m.kind != "Pod" && m.kind != "Database" {
		g.cluster = append(g.cluster, m.String())
	}
	whole := true
	for i, n := range on {
		whole = g.addPod(m, i, n) && whole
	}
	// Brute force applies an update before the pods that are missing can be made, and a search after.
	if whole && updates && (g.chance(4) || g.tied("strategy") && g.chance(2)) {
		g.addUpdate(m)
	}
}

func (g *tangle) addUpdate(m member) {
	m.cpu, m.replicas = oneOf(g.random, 1, 2), oneOf(g.random, 1, 2)
	g.applied = append(g.applied, m.String())
}

// vary gives a workload what its ties ask of it beside the rules of its pods.
func (g *tangle) vary(m *member) {
	hasVolumes := strings.HasPrefix(m.pod[0], "volumes")
	if m.namespace = "default"; g.tied("namespace") && !hasVolumes && !g.tied("disk") && g.chance(2) {
		m.namespace = "other"
	}
	if g.tied("need") {
		m.annotations = "berth.dev/group: all, berth.dev/needs: majority"
	}
	switch {
	case m.kind == "StatefulSet" && g.tied("disk") && !hasVolumes:
		m.control = oneOf(g.random, "", "podManagementPolicy: Parallel, ") + claimTemplate
	case !g.tied("strategy"):
	case m.kind == "StatefulSet":
		m.control = oneOf(g.random, "podManagementPolicy: Parallel", "updateStrategy: {rollingUpdate: {partition: 1}}")
	case m.kind == "Deployment":
		m.control = oneOf(g.random, "strategy: {type: Recreate}", "strategy: {rollingUpdate: {maxUnavailable: 1}}",
			"strategy: {rollingUpdate: {maxUnavailable: 1, maxSurge: 0}}")
	case m.kind == "DaemonSet":
		m.control = "updateStrategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}"
	}
}

// addPod reports whether it has added one that does not terminate.
func (g *tangle) addPod(m member, ordinal int, node string) bool {
	if m.kind == "CronJob" || g.chance(8) {
		return false
	}
	if m.cpu > 1 && g.chance(4) {
		m.cpu--
	}
	rules, metadata := strings.Join(m.pod, " "), ""
	if strings.Contains(rules, "claimName: shared") {
		if g.holder == "" {
			g.holder = node
		}
		if node != g.holder && m.kind == "DaemonSet" {
			return false
		}
		node = g.holder
	}
	if _, named, ok := strings.Cut(rules, "nodeName: "); ok {
		node = named[:2]
	}
	suits := !strings.Contains(rules, "nodeSelector: ") || strings.Contains(rules, zoneKey+": "+node[:1]+"}")
	switch {
	case suits && g.free[node] >= m.cpu:
		if g.free[node] -= m.cpu; g.chance(10) {
			metadata = terminating
		}
	case m.kind == "DaemonSet" || strings.Contains(rules, "nodeName"):
		return false
	default:
		node = ""
	}
	objects := m.podOn(ordinal, node, metadata)
	if node != "" && g.tied("unready") && g.chance(3) {
		objects[0] += "\nstatus: {phase: Running, conditions: [{type: Ready, status: 'False'}]}"
	}
	g.cluster, g.pods, g.cpu = append(g.cluster, objects...), g.pods+1, g.cpu+m.cpu
	return metadata == ""
}
