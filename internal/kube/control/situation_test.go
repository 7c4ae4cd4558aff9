package control_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/kube/schedule"
)

// situation is a cluster, something that happens to it, and every way in which that can end.
// The judge plays every order of all workloads, with none of the search's proofs.
type situation struct {
	name string
	// cluster is beside two nodes of 4 CPUs, a and b. From and apply are releases.
	cluster, from, apply []string
	// about changes what is known of the cluster, such as its version.
	about func(*inventory.Cluster)
	// judged is Kind/name, where that is not the table's own workload.
	judged string
	// then follows the deploy: rollout, restart, drain=NODE or lose=NODE.
	then string

	// ends lists the judged workload's pods by their image, as describe words them. A bar parts other ends.
	ends string
	// passes gives the most pods and the fewest ready ones on the way, if it is set.
	// An old pod counts until its ReplicaSet, which has been scaled down, gets to delete it.
	passes string
	// unmodelled is part of what is reported as unmodelled, or empty if nothing may be.
	unmodelled string
}

func version(minor int) func(*inventory.Cluster) {
	return func(c *inventory.Cluster) { c.Minor = minor }
}

func complete(c *inventory.Cluster)    { c.Complete = true }
func oldSnapshot(c *inventory.Cluster) { c.Complete, c.LacksEvidence = true, true }

func check(t *testing.T, workload string, situations []situation) {
	for _, s := range situations {
		t.Run(s.name, func(t *testing.T) {
			s.judged = cmp.Or(s.judged, workload)
			j := s.start(t)
			j.walk(s.phases(j.sim))
			if got := strings.Join(slices.Sorted(maps.Keys(j.ends)), " | "); got != s.ends {
				t.Errorf("it ends in %q, want %q", got, s.ends)
			}
			if got := fmt.Sprintf("at most %d, at least %d ready", j.most, j.fewest); s.passes != "" && got != s.passes {
				t.Errorf("it passes through %q, want %q", got, s.passes)
			}
			if got := strings.Join(j.unmodelled, "; "); !strings.Contains(got, s.unmodelled) || s.unmodelled == "" && got != "" {
				t.Errorf("unmodelled is %q, want %q", got, s.unmodelled)
			}
		})
	}
}

func read(t *testing.T, role manifest.Role, documents []string) []*manifest.Object {
	t.Helper()
	if len(documents) == 0 {
		return nil
	}
	set, err := manifest.Read(
		"test.yaml",
		strings.NewReader(strings.Join(documents, "\n---\n")),
		manifest.Options{Role: role},
	)
	if err != nil {
		t.Fatal(err)
	}
	return set.Objects
}

func (s situation) start(t *testing.T) *judge {
	source := inventory.Cluster{Objects: read(t, manifest.Cluster, append(all(node("a"), node("b")), s.cluster...))}
	if s.about != nil {
		s.about(&source)
	}
	catalog := control.NewCatalog(
		cluster.New(source), read(t, manifest.Manifests, s.from), read(t, manifest.Manifests, s.apply),
	)
	kind, name, _ := strings.Cut(s.judged, "/")
	subject := catalog.Workload(manifest.Ref{Kind: kind, Namespace: "default", Name: name})
	if subject == nil {
		t.Fatalf("there is no %s", s.judged)
	}
	workloads := []*control.Workload{subject}
	for _, ref := range slices.Concat(catalog.Released(), catalog.Existing()) {
		if w := catalog.Workload(ref); !slices.Contains(workloads, w) {
			workloads = append(workloads, w)
		}
	}
	event, _, _ := strings.Cut(s.then, "=")
	sim := catalog.NewSimulation(control.Options{
		Workloads: workloads, Unreduced: true, RollsOut: event == "rollout", Drains: event == "drain", Loses: event == "lose",
	})
	sim.Start()
	unmodelled := slices.Concat(catalog.Unmodelled(subject, s.then == "", event == "rollout"), sim.Unmodelled())
	return &judge{sim: sim, unmodelled: unmodelled, fewest: math.MaxInt, ends: map[string]bool{}, seen: map[string]bool{}}
}

// phases lists what is done each time that the cluster has settled, after it has done the first at once.
func (s situation) phases(sim *control.Simulation) []func() {
	phases := []func(){func() { sim.Release(control.Applied) }}
	if s.from != nil {
		phases = slices.Insert(phases, 0, func() { sim.Release(control.Previous) })
	}
	event, target, _ := strings.Cut(s.then, "=")
	nodes := func() cluster.NodeSet { return sim.View.NodesOf(sim.View.NodeNamed(target)) }
	if then := map[string]func(){
		"rollout": func() { sim.Release(control.Restarted) },
		"restart": sim.Restart,
		"drain":   func() { sim.Drain(nodes()) },
		"lose":    func() { sim.Lose(nodes(), "") },
	}[event]; then != nil {
		phases = append(phases, then)
	}
	phases[0]()
	return phases[1:]
}

type judge struct {
	sim          *control.Simulation
	unmodelled   []string
	ends, seen   map[string]bool
	most, fewest int
}

func (j *judge) walk(phases []func()) {
	sim := j.sim
	key := j.key(len(phases))
	if j.seen[key] {
		return
	}
	j.seen[key] = true
	if len(phases) == 0 {
		active := slices.DeleteFunc(slices.Clone(sim.Subject.Pods()), func(p *control.Pod) bool { return !p.Active() })
		j.most, j.fewest = max(j.most, len(active)), min(j.fewest, sim.Verdict().Ready)
	}
	everyNode := func(_ *control.Pod, feasible cluster.NodeSet) []cluster.NodeID { return feasible.AppendTo(nil) }
	moves := sim.Moves(control.Policy{Nodes: everyNode})
	for i := range moves {
		mark := sim.Mark()
		sim.Apply(&moves[i])
		j.walk(phases)
		sim.Rollback(mark)
	}
	switch {
	case len(moves) > 0:
	case len(phases) == 0:
		j.ends[describe(sim)] = true
	default:
		defer sim.Rollback(sim.Mark())
		phases[0]()
		j.walk(phases[1:])
	}
}

func (j *judge) key(phasesLeft int) string {
	var pods []string
	for _, p := range j.sim.Pods {
		if p.Phase != schedule.Gone {
			pods = append(pods, fmt.Sprint(p.Template.Index, p.Tag, p.Pin, p.PodState, p.UnmadeClaims, attachments(p)))
		}
	}
	slices.Sort(pods)
	return fmt.Sprint(phasesLeft, j.sim.Digest(), pods)
}

// describe gives each pod's image, after its ordinal or its node where that tells it from the others.
func describe(sim *control.Simulation) string {
	var words []string
	for _, p := range sim.Subject.Pods() {
		if !p.Active() {
			continue
		}
		word := p.Template.Spec.Containers[0].Image
		switch sim.Subject.Manager {
		case control.StatefulSet:
			word = p.Name[strings.LastIndex(p.Name, "-")+1:] + "=" + word
		case control.DaemonSet:
			word = sim.View.Nodes[p.Pin].Name + "=" + word
		}
		word += map[schedule.Phase]string{schedule.Pending: "(pending)", schedule.Bound: "(not started)", schedule.Unready: "(unready)"}[p.Phase]
		words = append(words, word)
	}
	slices.Sort(words)
	v := sim.Verdict()
	for _, count := range []struct {
		pods int
		are  string
	}{{v.Rejected, "rejected"}, {v.Blocked, "blocked"}, {v.HeldBack, "held back"}} {
		if count.pods > 0 {
			words = append(words, fmt.Sprint("+", count.pods, " ", count.are))
		}
	}
	if v.Outdated != "" {
		words = append(words, "delete "+v.Outdated)
	}
	return cmp.Or(strings.Join(words, " "), "no pod")
}

func attachments(p *schedule.Pod) (states []string) {
	for _, c := range p.Claims {
		states = append(states, fmt.Sprint(c.Exists, c.Volume != nil, c.Attached))
	}
	return states
}
