package schedule_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/cluster/scheduler"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/kube/schedule"
	"github.com/berth/berth/locality"
)

// situation is one pending pod in a small cluster.
type situation struct {
	name string
	// nodes stand in for those of the same name among a1, a2 and b1, or come after them.
	nodes   []node
	running []pod
	objects []string
	pod     pod
	// minor is 0 for 1.34. profile is the one entry of a scheduler's profiles.
	minor   int
	profile string

	// want names the nodes that take the pod, or in a table of scores the best.
	want string
	// alsoBy is another rule that may refuse.
	alsoBy *schedule.Rule
	// says is part of the words of some refusal.
	says string
	// onlyRead is true where Kubernetes 1.34 cannot be made to do the same.
	onlyRead bool
	// as134 is nil, or the objects as the gated API of 1.34 wants them.
	as134 []string
}

const subject = "subject"

func (s situation) documents() []string {
	nodes := []node{{name: "a1"}, {name: "a2"}, {name: "b1"}}
	for _, n := range s.nodes {
		nodes = append(slices.DeleteFunc(nodes, func(other node) bool { return other.name == n.name }), n)
	}
	documents := slices.Clone(s.objects)
	for _, n := range nodes {
		documents = append(documents, n.String())
	}
	for i, p := range s.running {
		p.name = cmp.Or(p.name, fmt.Sprint("running-", i))
		documents = append(documents, p.String())
	}
	return documents
}

func (s situation) pending() string {
	s.pod.name = subject
	return s.pod.String()
}

func read(t *testing.T, role manifest.Role, documents ...string) []*manifest.Object {
	t.Helper()
	text := "---\n" + strings.Join(documents, "\n---\n")
	set, err := manifest.Read("test.yaml", strings.NewReader(text), manifest.Options{Role: role})
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return set.Objects
}

func (s situation) catalog(t *testing.T) *control.Catalog {
	t.Helper()
	source := inventory.Cluster{Objects: read(t, manifest.Cluster, s.documents()...), Minor: s.minor, Complete: true}
	if s.profile != "" {
		text := "{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, " +
			"profiles: [{" + s.profile + "}]}"
		var err error
		if source.Scheduler, err = scheduler.Read("test.yaml", read(t, manifest.Manifests, text)); err != nil {
			t.Fatal(err)
		}
	}
	return control.NewCatalog(cluster.New(source), nil, read(t, manifest.Manifests, s.pending()))
}

// alone leaves the running pods as constants.
func (s situation) alone(t *testing.T) (*schedule.State, *schedule.Pod) {
	t.Helper()
	return s.catalog(t).Alone(read(t, manifest.Manifests, s.pending())[0].Value.(*corev1.Pod), locality.Drivers{})
}

// amongAll makes them pods of the state.
func (s situation) amongAll(t *testing.T) (*schedule.State, *schedule.Pod) {
	t.Helper()
	catalog := s.catalog(t)
	var workloads []*control.Workload
	for _, ref := range slices.Concat(catalog.Applied(), catalog.Existing()) {
		workloads = append(workloads, catalog.Workload(ref))
	}
	// Unreduced keeps a terminating pod until a move takes it away.
	sim := catalog.NewSimulation(control.Options{Workloads: workloads, Scored: true, Unreduced: true})
	sim.Start()
	return sim.State, sim.AddPod(sim.Subject.PodSet().Plans[0], 0, schedule.Waiting)
}

func names(state *schedule.State, nodes cluster.NodeSet) string {
	return strings.Join(slices.Sorted(slices.Values(state.View.Names(nodes))), " ")
}

// eachWay runs a table with the running pods as constants and as pods of the state.
func eachWay(t *testing.T, table []situation, check func(*testing.T, situation, *schedule.State, *schedule.Pod)) {
	t.Helper()
	for _, s := range table {
		t.Run(s.name, func(t *testing.T) {
			state, p := s.alone(t)
			check(t, s, state, p)
			state, p = s.amongAll(t)
			check(t, s, state, p)
		})
	}
}

// specify holds a rule to its table. Beside the verdict, each way of asking must agree, only this
// rule may refuse, and its footprint must name it and each running pod whose absence changes the verdict.
func specify(t *testing.T, rule *schedule.Rule, table []situation) {
	t.Helper()
	eachWay(t, table, func(t *testing.T, s situation, state *schedule.State, p *schedule.Pod) {
		feasible, words := state.Feasible(p), ""
		if got := names(state, feasible); got != s.want {
			t.Errorf("the feasible nodes are %q, want %q", got, s.want)
		}
		for n := range state.View.AllNodes().All() {
			refusals := state.Refusals(p, n)
			if fits := state.Fits(p, n); fits != feasible.Has(n) || fits != (len(refusals) == 0) {
				t.Errorf(
					"%s: feasible is %v, fits is %v, and it refuses with %v",
					state.View.Nodes[n].Name,
					feasible.Has(n),
					fits,
					refusals,
				)
			}
			for _, refusal := range refusals {
				if refusal.By == rule {
					words += refusal.Rule + ": " + refusal.Numbers + "\n"
				} else if refusal.By != s.alsoBy {
					t.Errorf("%s refuses: %s", refusal.By.Plugin, refusal.Rule)
				}
			}
		}
		if !strings.Contains(words, s.says) {
			t.Errorf("no refusal says %q:\n%s", s.says, words)
		}
		if words != "" && rule.Stage != schedule.Nodes && rule != schedule.NodeResources {
			checkFootprint(t, rule, s, schedule.FootprintOf(state.View, &p.Template.AdmittedPod), state.View)
		}
	})
	onScheduler(
		t,
		table,
		func(s situation, feasible []string, _ string) bool { return strings.Join(feasible, " ") == s.want },
	)
}

func checkFootprint(t *testing.T, rule *schedule.Rule, s situation, footprint *schedule.Footprint, view *cluster.View) {
	t.Helper()
	if !slices.Contains(footprint.Rules, rule) {
		t.Error("the footprint does not name the rule")
	}
	if rule.Stage == schedule.Room {
		return
	}
	read := footprint.PodsRead(view)
	for _, claim := range footprint.Claims {
		read = append(read, view.PodsUsing("default", claim)...)
	}
	for i, p := range s.running {
		name, without := cmp.Or(p.name, fmt.Sprint("running-", i)), s
		without.running = slices.Delete(slices.Clone(s.running), i, i+1)
		state, pending := without.alone(t)
		matters := names(state, state.Feasible(pending)) != s.want
		if matters && !slices.ContainsFunc(read, func(pod *cluster.Pod) bool { return pod.Name == name }) {
			t.Errorf("pod %s changes the verdict, and is not in the footprint", name)
		}
	}
}

// rank holds the scores to a table.
func rank(t *testing.T, table []situation) {
	t.Helper()
	eachWay(t, table, func(t *testing.T, s situation, state *schedule.State, p *schedule.Pod) {
		if got := names(state, state.Scorer.Best(p, state.Feasible(p))); got != s.want {
			t.Errorf("the best nodes are %q, want %q", got, s.want)
		}
	})
	onScheduler(t, table, func(s situation, _ []string, picked string) bool {
		return slices.Contains(strings.Fields(s.want), picked)
	})
}
