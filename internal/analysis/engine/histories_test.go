package engine_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/analysis/effect"
	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/testing/generate/packed"
	"github.com/berth/berth/report"
)

// A full cluster is too large for brute force. Here every workload of one takes part in single histories, with no
// selection, proof or symmetry: at random, and with the pods of a workload that berth calls fine held back to the last.
func TestNoHistoryOfAFullClusterContradictsAVerdict(t *testing.T) {
	t.Parallel()
	var played, troubled, verdicts int
	for _, seed := range seeds(t, 10) {
		random := rand.New(rand.NewPCG(seed, 4))
		options := packed.Options{
			Nodes: oneOf(random, 9, 12, 12, 18, 30), Fill: oneOf(random, 0.55, 0.7, 0.7, 0.85), Seed: seed, Flat: seed%2 == 1,
		}
		objects := convert(t, manifest.Cluster, slices.Collect(packed.New(options).Objects()))
		j := newJudge(objects, random)
		for _, s := range []*scenario.Scenario{scenario.Drain, scenario.NodeLoss, scenario.ZoneLoss} {
			target, nodes := j.anyTarget(s)
			request := engine.Request{VerdictsOnly: true, MaxStates: 20_000}
			named := request
			named.Scenarios = []engine.Selection{{Scenario: s.Name, Target: target}}
			request.Scenarios = []engine.Selection{{Scenario: s.Name}}
			here, anywhere := check(t, load(objects), named).Results, check(t, load(objects), request).Results
			fine := slices.DeleteFunc(
				slices.Clone(here),
				func(r report.Result) bool { return !r.Exhaustive || len(r.Findings) > 0 },
			)
			for i := range historiesPerTarget {
				j.play(s, target, nodes, i, fine, func(found map[string]effect.Set) {
					for k, result := range slices.Concat(here, anywhere) {
						if fault := contradiction(result, found[result.Workload], k < len(here)); fault != "" {
							t.Fatalf("%+v, %s=%s, history %d: %s %s", options, s.Name, target, i, result.Workload, fault)
						}
						if verdicts++; found[result.Workload] != 0 {
							troubled++
						}
					}
					played++
				})
			}
		}
	}
	t.Logf("%d histories were held against %d verdicts, of which %d had an effect", played, verdicts, troubled)
	if played > 0 && (troubled == 0 || troubled > verdicts/2) {
		t.Error("the histories no longer test both verdicts")
	}
}

const historiesPerTarget = 24

// contradiction compares the end of one history with a result, which may be for just that history's target.
func contradiction(result report.Result, found effect.Set, sameTarget bool) string {
	for _, e := range effect.All() {
		i := slices.IndexFunc(result.Findings, func(f report.Finding) bool { return f.Effect == e.Name })
		switch happens := found&e.Bit() != 0; {
		case e.AtRest == nil:
		case happens && i < 0 && result.Exhaustive:
			return "is " + string(e.Name) + ", which berth rules out"
		case !happens && i >= 0 && sameTarget && result.Findings[i].When == report.Always:
			return "is not " + string(e.Name) + ", which berth calls certain"
		}
	}
	return ""
}

type judge struct {
	sim    *control.Simulation
	random *rand.Rand
}

func newJudge(objects []*manifest.Object, random *rand.Rand) *judge {
	catalog := control.NewCatalog(cluster.New(inventory.Cluster{Objects: objects}), nil, nil)
	options := control.Options{Drains: true, Loses: true}
	for _, ref := range catalog.Existing() {
		options.Workloads = append(options.Workloads, catalog.Workload(ref))
	}
	j := &judge{catalog.NewSimulation(options), random}
	j.sim.Start()
	return j
}

func (j *judge) anyTarget(s *scenario.Scenario) (string, cluster.NodeSet) {
	view := j.sim.View
	node := view.Nodes[j.random.IntN(len(view.Nodes))]
	if zones := view.Topology(corev1.LabelTopologyZone); s == scenario.ZoneLoss {
		return node.Labels[zones.Key], view.NodesIn(zones, zones.Of[node.ID])
	}
	return node.Name, view.NodesOf(node.ID)
}

// play follows one history. The even ones are random. The odd ones hold back a pod that is said to be fine, and
// send the others, the largest first, to nodes that would still take it.
func (j *judge) play(
	s *scenario.Scenario,
	target string,
	nodes cluster.NodeSet,
	index int,
	fine []report.Result,
	end func(map[string]effect.Set),
) {
	sim := j.sim
	defer sim.Rollback(sim.Mark())
	var moved []*control.Pod
	for _, a := range sim.Actors {
		i := slices.IndexFunc(a.Pods(), func(p *control.Pod) bool { return nodes.Has(p.Node) })
		if i >= 0 && a.Moves() && slices.ContainsFunc(fine, func(r report.Result) bool { return r.Workload == a.String() }) {
			moved = append(moved, a.Pods()[i])
		}
	}
	cpu := func(p *control.Pod) int64 { return p.Template.Requests.Of(corev1.ResourceCPU) }
	slices.SortStableFunc(moved, func(a, b *control.Pod) int { return cmp.Compare(cpu(b), cpu(a)) })
	var held *control.Pod
	if index%2 == 1 && len(moved) > 0 {
		held = moved[j.random.IntN(1+j.random.IntN(len(moved)))]
	}
	policy := control.Policy{
		Sample: func(nodes []cluster.NodeID) cluster.NodeID { return oneOf(j.random, nodes...) },
		Pick: func(pending []*control.Pod) {
			j.random.Shuffle(len(pending), func(a, b int) { pending[a], pending[b] = pending[b], pending[a] })
			turn := func(p *control.Pod) int64 {
				if p.Actor == held.Actor {
					return 1
				}
				return -cpu(p)
			}
			if held != nil {
				slices.SortStableFunc(pending, func(a, b *control.Pod) int { return cmp.Compare(turn(a), turn(b)) })
			}
		},
		Nodes: func(_ *control.Pod, feasible cluster.NodeSet) []cluster.NodeID {
			open := feasible.AppendTo(nil)
			j.random.Shuffle(len(open), func(a, b int) { open[a], open[b] = open[b], open[a] })
			for _, n := range open {
				if held != nil && sim.Usage.HasRoomByPreemption(held.Template, n) && sim.Fits(held.Pod, n) {
					return []cluster.NodeID{n}
				}
			}
			return open[:min(len(open), 1)]
		},
	}
	s.Last().Begin(sim, nodes, target)
	for moves := sim.Moves(policy); len(moves) > 0; moves = sim.Moves(policy) {
		// The scheduler's move comes last in the list, and an adversary lets all else happen first.
		if held != nil {
			moves = moves[:1]
		}
		sim.Apply(&moves[j.random.IntN(len(moves))])
	}
	found := map[string]effect.Set{}
	for _, a := range sim.Actors {
		if !a.Manager.PerNode() {
			found[a.String()] = effect.Of(sim.VerdictOf(a))
		}
	}
	end(found)
}
