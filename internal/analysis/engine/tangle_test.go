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
	for _, seed := range all {
		g := newTangle(rand.New(rand.NewPCG(seed, 7)))
		request := engine.Request{
			Apply: parse(t, manifest.Manifests, g.applied...), VerdictsOnly: true, Unreduced: true, MaxStates: 2_000,
			Scenarios: slices.Compact(list(selection("deploy"), g.scenario)),
		}
		model := engine.Load(
			inventory.Cluster{Name: "test", Objects: parse(t, manifest.Cluster, g.cluster...), Pools: poolOf(t, g.spares...)},
		)
		// A crowd's grades and counts come from single histories, so it may not tell whether a neighbour is worse off.
		ways := list(false)
		if seed%2 == 0 {
			request.Only, ways = g.workloads, list(false, true)
		}
		brute := check(t, model, request)
		if !exhaustive(brute) {
			continue
		}
		if compared++; slices.ContainsFunc(brute.Results, func(r report.Result) bool { return len(r.Findings) > 0 }) {
			troubled++
		}
		for _, crowded := range ways {
			request.Unreduced, request.Crowded, request.MaxStates = false, crowded, 20_000
			got := check(t, model, request)
			if diff := cmp.Diff(troubles(brute), troubles(got)); diff != "" && exhaustive(got) {
				t.Errorf("seed %d, crowded %v (-brute force +search):\n%s\n%s", seed, crowded, diff, g)
				break
			}
		}
	}
	t.Logf("%d of %d situations were small enough to compare; %d of those have a finding", compared, len(all), troubled)
	if len(all) >= 100 && (compared < len(all)/2 || troubled < compared/5 || troubled > compared*9/10) {
		t.Error("the situations no longer test both verdicts")
	}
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
			found[result.Workload+" "+string(result.Scenario)] = effects(result)
		}
	}
	return found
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
	random                   *rand.Rand
	nodes                    []string
	free                     map[string]int
	ties                     []string
	cluster, applied, spares []string
	scenario                 engine.Selection
	workloads                []manifest.Ref
	// holder is the node that has the shared claim.
	holder string
	// pods and cpu are what the cluster's pods take of a quota.
	pods, cpu int
}

func (g *tangle) String() string {
	return fmt.Sprintf("%v\n# cluster\n%s\n# app\n%s\n# spares\n%s", g.scenario,
		strings.Join(g.cluster, "\n---\n"), strings.Join(g.applied, "\n---\n"), strings.Join(g.spares, "\n---\n"))
}

func (g *tangle) chance(oneIn int) bool { return g.random.IntN(oneIn) == 0 }
func (g *tangle) tied(by string) bool   { return slices.Contains(g.ties, by) }

func newTangle(random *rand.Rand) *tangle {
	ties := list("priority", "priority", "affinity", "affinity", "spread", "port", "claim", "stock", "slots", "quota",
		"quota", "budget", "pool", "zone", "node")
	g := &tangle{
		random: random, free: map[string]int{}, cluster: slices.Clone(classes),
		ties:  list(oneOf(random, ties...), oneOf(random, ties...)),
		nodes: oneOf(random, list("a1", "b1"), list("a1", "a2", "b1"), list("a1", "b1", "b2"), list("a1", "b1", "c1")),
	}
	for _, name := range g.nodes {
		g.free[name] = oneOf(random, 2, 3, 4, 8)
		if g.cluster = append(g.cluster, node(name, g.free[name])); g.tied("slots") {
			g.cluster = append(g.cluster, strings.ReplaceAll(csiNode(name, oneOf(random, 1, 2)), driver, inlineDriver))
		}
	}
	names := list("web", "db", "queue")[:oneOf(random, 2, 3, 3)]
	for i, name := range names {
		g.addWorkload(name, names[(i+1+random.IntN(len(names)-1))%len(names)])
	}
	g.addWhatTheyShare()
	g.scenario = selection(oneOf(random, "deploy", "rollout", "restart", "drain", "drain=a1", "node-loss", "node-loss=a1",
		"zone-loss", "zone-loss=a", "node-loss+rollout", "restart+drain"))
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
	return list(
		pick("priority", "priorityClassName: middle", "priorityClassName: high", ""),
		pick("affinity", apartFrom(other, key), beside(other, key), apartFrom(name, key)),
		pick("spread", strings.Replace(spreadOver(name, key), "app: "+name, "tier: all", 1), spreadOver(other, key)),
		oneOf(g.random, pick("zone", zone), pick("pool", zone), pick("priority", zone, "")),
		pick("node", "nodeName: "+anyNode, toleratesCordon, ""),
		"volumes: ["+strings.Join(volumes, ", ")+"]",
	), pick("port", "ports: [{containerPort: 80, hostPort: 80}]")
}

// addWorkload adds one that is new, or that runs: whole, short of a pod, or with one that is pending or terminates.
func (g *tangle) addWorkload(name, other string) {
	m := member{name: name, cpu: oneOf(g.random, 1, 1, 2), replicas: oneOf(g.random, 1, 1, 2)}
	m.kind = oneOf(g.random, "Deployment", "Deployment", "Deployment", "StatefulSet", "StatefulSet", "DaemonSet",
		"Pod", "Job", "CronJob", "Database")
	g.workloads = append(g.workloads, manifest.Ref{Kind: m.kind, Namespace: "default", Name: name})
	m.pod, m.container = g.rules(name, other)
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
	if whole && m.kind != "Pod" && m.kind != "Database" && m.kind != "Job" && g.chance(4) {
		m.cpu, m.replicas = oneOf(g.random, 1, 2), oneOf(g.random, 1, 2)
		g.applied = append(g.applied, m.String())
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
	g.cluster, g.pods, g.cpu = append(g.cluster, m.podOn(ordinal, node, metadata)...), g.pods+1, g.cpu+m.cpu
	return metadata == ""
}
