package search

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/analysis/prove"
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/kube/schedule"
)

// A verdict seldom turns on the last bit of a bound. So here the bounds themselves are held against histories of
// small, full clusters: who is preempted, and how many nodes keep room for pods of many sizes, on the way and at rest.
func TestNoHistoryExceedsWhatAMovementAllows(t *testing.T) {
	t.Parallel()
	clusters, _ := strconv.Atoi(os.Getenv("BERTH_CLUSTERS"))
	var tally struct{ preempted, spared, tight int }
	for seed := range uint64(max(clusters, 150)) {
		random := rand.New(rand.NewPCG(seed, 9))
		text := fullCluster(random)
		b := newBoundsTest(t, text, []*scenario.Scenario{scenario.NodeLoss, scenario.Drain}[seed%2], random)
		for range 40 {
			if fault := b.play(random); fault != "" {
				t.Fatalf("seed %d: %s\n%v\n%s", seed, fault, b.sim.Log.Steps(), text)
			}
		}
		tally.preempted, tally.spared, tally.tight = tally.preempted+b.preempted, tally.spared+b.spared, tally.tight+b.tight
	}
	if t.Logf("%+v", tally); min(tally.preempted, tally.spared, tally.tight) < 50 {
		t.Error("the clusters no longer test the bounds")
	}
}

// fullCluster has two resources, three priorities, budgets, spreads, and pods with start times that may tie.
func fullCluster(random *rand.Rand) string {
	pick := func(values ...int) int { return values[random.IntN(len(values))] }
	var text strings.Builder
	free := make([][2]int, 3+random.IntN(4))
	for n := range free {
		free[n] = [2]int{pick(12, 12, 16), pick(16, 24, 40)}
		fmt.Fprintf(&text, `---
{apiVersion: v1, kind: Node, status: {allocatable: {cpu: %d, memory: %d, pods: %d}},
 metadata: {name: n%d, labels: {kubernetes.io/hostname: n%[4]d, topology.kubernetes.io/zone: z%d}}}
`, free[n][0], free[n][1], pick(9, 30, 30), n, n%2)
	}
	priorities := [][]int{{0, 5, 5, 5, 10}, {5, 5, 5, 10}, {0, 0, 5}}[random.IntN(3)]
	for _, priority := range []int{0, 5, 10} {
		fmt.Fprintf(
			&text,
			"---\n{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: p%d}, value: %[1]d}\n",
			priority,
		)
	}
	for i := range len(free) * pick(3, 4, 6) {
		size, labels := [2]int{pick(1, 1, 2, 2, 3, 5), pick(1, 2, 4, 6)}, fmt.Sprintf("{app: w%d}", i)
		rule := []string{
			"", "", "", "", fmt.Sprintf("nodeSelector: {topology.kubernetes.io/zone: z%d},", 0),
			"topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, " +
				"whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: " + labels + "}}],",
		}[random.IntN(6)]
		spec := fmt.Sprintf("%s priorityClassName: p%d, containers: [{name: c, image: i, resources: "+
			"{requests: {cpu: %d, memory: %d}}}]", rule, pick(priorities...), size[0], size[1])
		replicas := 0
		for range pick(1, 1, 2) {
			n := random.IntN(len(free))
			if free[n][0] < size[0] || free[n][1] < size[1] || strings.HasPrefix(rule, "node") && n%2 != 0 {
				continue
			}
			free[n][0], free[n][1], replicas = free[n][0]-size[0], free[n][1]-size[1], replicas+1
			fmt.Fprintf(&text, `---
{apiVersion: v1, kind: Pod, spec: {%s, nodeName: n%d}, metadata: {name: w%d-%d, labels: %s,
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: w%[3]d, uid: w%[3]d, controller: true}]},
 status: {phase: Running, startTime: "2026-01-%02[6]dT00:00:00Z", conditions: [{type: Ready, status: "True"}]}}
`, spec, n, i, replicas, labels, 1+random.IntN(20))
		}
		fmt.Fprintf(&text, `---
{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: w%d, uid: w%[1]d},
 spec: {replicas: %d, selector: {matchLabels: %s}, template: {metadata: {labels: %[3]s}, spec: {%s}}}}
`, i, replicas, labels, spec)
		if random.IntN(4) == 0 {
			fmt.Fprintf(&text, `---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: w%d},
 spec: {maxUnavailable: 1, selector: {matchLabels: %s}}}
`, i, labels)
		}
	}
	return text.String()
}

// boundsTest is a simulation of all workloads, and what is proved of the target n0.
type boundsTest struct {
	*movement
	scenario *scenario.Scenario
	sim      *control.Simulation
	// onTheWay and atRest are proved.
	onTheWay, atRest []claim
	// These count the pods that were preempted, those that are proved not to be, and claims that were just met.
	preempted, spared, tight int
}

// claim says that so many of some nodes have room for a pod, once it has preempted all below a priority.
type claim struct {
	nodes    cluster.NodeSet
	want     []int64
	priority int32
	enough   int
}

func newBoundsTest(t *testing.T, text string, s *scenario.Scenario, random *rand.Rand) *boundsTest {
	t.Helper()
	set, err := manifest.Read("test.yaml", strings.NewReader(text), manifest.Options{Role: manifest.Cluster})
	if err != nil {
		t.Fatal(err)
	}
	catalog := control.NewCatalog(cluster.New(inventory.Cluster{Objects: set.Objects}), nil, nil)
	options := control.Options{Drains: true, Loses: true}
	for _, ref := range catalog.Existing() {
		options.Workloads = append(options.Workloads, catalog.Workload(ref))
	}
	e := New(catalog, nil, Options{})
	target := e.nodeTarget(0)
	p := e.newPlay(t.Context(), Question{Workload: options.Workloads[0], Scenario: s}, nil)
	b := &boundsTest{movement: p.movementOn(target), scenario: s, sim: catalog.NewSimulation(options)}
	zones, room := e.view.Topology(corev1.LabelTopologyZone), prove.Room{State: b.sim.State}
	for i := range 48 {
		c := claim{nodes: e.view.Registered().Without(target.nodes), priority: []int32{math.MinInt32, 5}[i%2]}
		if i%3 > 0 {
			c.nodes.Keep(e.view.NodesIn(zones, cluster.Domain(i%3-1)))
		}
		pod := cluster.Resources{
			{Name: "cpu", Value: 1000 * (1 + random.Int64N(4))},
			{Name: "memory", Value: 1 + random.Int64N(6)},
		}
		for _, d := range b.sim.Usage.Dimensions() {
			c.want = append(c.want, pod.Of(d.Resource))
		}
		early := c
		for room.KeepsBeside(c.nodes, c.want, nil, b.load.Above(c.priority), c.enough+1) {
			c.enough++
		}
		for early.priority = math.MinInt32; b.load.Leaves(e.view, c.nodes, prove.Group{Each: pod}, early.enough+1); {
			early.enough++
		}
		b.atRest, b.onTheWay = append(b.atRest, c), append(b.onTheWay, early)
	}
	for _, w := range options.Workloads {
		if len(b.tiers) > 0 && b.exposesAny(b.lowestPriorityOf(w), b.nodesOf(w)) && !b.exposes(w, false) {
			b.spared++
		}
	}
	b.sim.Start()
	return b
}

// play follows one history, in which pods are slow to terminate and may favour some nodes. It returns what is wrong.
func (b *boundsTest) play(random *rand.Rand) (fault string) {
	start, favoured := b.sim.Mark(), b.atRest[random.IntN(len(b.atRest))].nodes
	policy := control.Policy{Nodes: func(_ *control.Pod, feasible cluster.NodeSet) []cluster.NodeID {
		if feasible.Meets(favoured) && random.IntN(4) > 0 {
			feasible.Keep(favoured)
		}
		return feasible.AppendTo(nil)
	}}
	var seen []prove.Preemptor
	b.scenario.Last().Begin(b.sim, b.out, "n0")
	for moves := b.sim.Moves(policy); len(moves) > 0; moves = b.sim.Moves(policy) {
		// The scheduler's moves come last.
		move := &moves[max(random.IntN(len(moves)), random.IntN(len(moves)))]
		if fault := b.notePreemption(move, &seen); fault != "" {
			return fault
		}
		if b.sim.Apply(move); b.broken(b.onTheWay) != "" {
			return "on the way, " + b.broken(b.onTheWay)
		}
	}
	if fault = b.broken(b.atRest); fault == "" {
		b.sim.Rollback(start)
	}
	return fault
}

// notePreemption holds a move's victims against the tiers, and against the reach of just the preemptions seen so far.
func (b *boundsTest) notePreemption(move *control.Move, seen *[]prove.Preemptor) (fault string) {
	n, victims := move.Preempts()
	if victims == nil {
		return ""
	}
	if len(b.tiers) > 0 && move.Preemptor().Template.Priority == b.tiers[0].below {
		asks := move.Preemptor().Template.Requests
		*seen = append(*seen, prove.Preemptor{Times: 1, Asks: asks, On: b.view.NodesOf(n), AnyOn: b.view.NoNodes()})
	}
	for _, victim := range victims {
		if b.preempted++; !b.exposesAny(victim.Template.Priority, b.view.NodesOf(n)) {
			return victim.Name + " is preempted, and in no tier"
		}
		running, so := b.view.Pod("default", victim.Name), b.preemptions
		if running == nil || victim.Started == 0 {
			continue
		}
		// Those that may take any victims stand for higher pods, which are not among those seen.
		limited := func(p prove.Preemptor) bool { return p.AnyOn.Empty() }
		higher := slices.DeleteFunc(slices.Clone(so.Preemptors), limited)
		if so.Spares(running) ||
			prove.NewPreemptions(b.view, so.Victims, append(higher, *seen...), so.Unlimited).Spares(running) {
			return victim.Name + " is preempted, and out of reach"
		}
	}
	return ""
}

func (b *boundsTest) broken(claims []claim) string {
	for _, c := range claims {
		roomy := 0
		for n := range c.nodes.All() {
			lacks := func(d *schedule.Dimension) bool { return b.sim.Usage.RoomAt(n, d, c.priority) < c.want[d.Index] }
			if !slices.ContainsFunc(b.sim.Usage.Dimensions(), lacks) {
				roomy++
			}
		}
		if roomy < c.enough {
			return fmt.Sprintf("%d of %v have room for %v above %d, and not %d",
				roomy, b.view.Names(c.nodes), c.want, c.priority, c.enough)
		}
		if roomy == c.enough && roomy > 0 && b.preemptions != nil {
			b.tight++
		}
	}
	return ""
}
