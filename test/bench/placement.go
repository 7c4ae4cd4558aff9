package main

import (
	"fmt"
	"iter"
	goruntime "runtime"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/kube/schedule"
	"github.com/berth/berth/locality"
)

func (s *suite) convert(role manifest.Role, values iter.Seq[runtime.Object]) []*manifest.Object {
	var objects []*manifest.Object
	for value := range values {
		object, err := manifest.FromObject(value, manifest.Options{Role: role})
		s.must(err)
		objects = append(objects, object)
	}
	return objects
}

func (s *suite) manifests(values ...runtime.Object) []*manifest.Object {
	return s.convert(manifest.Manifests, slices.Values(values))
}

func (s *suite) inventory(values iter.Seq[runtime.Object]) inventory.Cluster {
	return inventory.Cluster{Name: "generated", Objects: s.convert(manifest.Cluster, values)}
}

// stopwatch leaves out the garbage of what came before.
func stopwatch(work func()) outcome {
	goruntime.GC()
	start := time.Now()
	work()
	return outcome{took: time.Since(start)}
}

func (s *suite) placement() []row {
	pods, nodes := s.scaled(1000), s.inventory(slices.Values(s.bareCluster()))
	var rows []row
	for _, kind := range podKinds {
		applied := s.manifests(kind.statefulSet(pods))
		own := repeat(5, func() outcome {
			// A new cluster has nothing cached from the round before.
			c := cluster.New(nodes)
			return stopwatch(func() { s.must(place(c, applied, pods)) })
		}).took / time.Duration(pods)
		theirs := s.timeScheduler(kind.statefulSet(pods)).PerPod()
		rows = append(rows, row{
			fmt.Sprintf(
				"placing %s %s on %s nodes",
				thousands(pods),
				kind.words,
				thousands(s.nodes),
			),
			"at least 50× kube-scheduler's rate",
			fmt.Sprintf(
				"%s×: %s a pod against %s",
				figure(ratio(theirs, own)),
				duration(own),
				duration(theirs),
			),
			metIf(theirs >= 50*own),
		})
	}
	return rows
}

// place compiles a workload, and puts each of its pods on a top-scoring node.
func place(c *cluster.Cluster, applied []*manifest.Object, pods int) error {
	catalog := control.NewCatalog(c, nil, applied)
	simulation := catalog.NewSimulation(control.Options{
		Workloads: []*control.Workload{catalog.Workload(applied[0].Ref)}, Drivers: locality.DefaultDrivers(), Scored: true,
	})
	// Pods with claims have a plan each; others share one.
	plans := simulation.Subject.PodSet().Plans
	for i := range pods {
		pod := simulation.AddPod(plans[i%len(plans)], 0, schedule.Waiting)
		for _, claim := range pod.Claims {
			if claim.Exists {
				return fmt.Errorf("pod %d has the claim of another", i)
			}
			state := claim.ClaimState
			state.Exists = true
			simulation.SetClaim(claim, state)
		}
		node := simulation.Scorer.Best(pod, simulation.Feasible(pod)).First()
		if node == cluster.NoNode {
			return fmt.Errorf("berth found no node for pod %d of %s", i, applied[0])
		}
		simulation.Bind(pod.BindingsOn(node)[0])
		simulation.Set(pod, schedule.On(node, schedule.Bound))
	}
	return nil
}

func (s *suite) newWorkload() []row {
	replicas := min(100, s.nodes/5)
	theirs := s.timeScheduler(newcomer.statefulSet(replicas)).Algorithm
	source, applied := s.inventory(s.generate(s.nodes, usualCPU).Objects()), s.manifests(newcomer.deployment(replicas))
	var results, exhaustive int
	own := repeat(3, func() outcome {
		model := engine.Load(source)
		return stopwatch(func() {
			r, err := model.Check(s.ctx, engine.Request{Apply: applied})
			s.must(err)
			if results, exhaustive = len(r.Results), 0; results == 0 || len(r.Incomplete) > 0 {
				s.Fatalf("%d results; incomplete: %v", results, r.Incomplete)
			}
			for _, result := range r.Results {
				if result.Exhaustive {
					exhaustive++
				}
			}
		})
	}).took
	return []row{
		{
			fmt.Sprintf(
				"a new Deployment of %d replicas with spread and anti-affinity, on the loaded large cluster, "+
					"every default scenario",
				replicas,
			),
			"no longer than kube-scheduler takes to place those pods once",
			fmt.Sprintf("%s; %d of %d results exhaustive", against(own, theirs), exhaustive, results),
			metIf(own <= theirs),
		},
	}
}
