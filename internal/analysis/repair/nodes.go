package repair

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/analysis/whatif"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/match"
	"github.com/berth/berth/report"
)

const (
	// mostAdded bounds the nodes of one fix, and the nodes that get volumes.
	mostAdded = 64
	// mostZones is how many zones are tried each by itself.
	mostZones = 3
)

// usableNodes lists the nodes that a workload may use, room and other pods aside.
func (s *situation) usableNodes(w *workload) []*corev1.Node {
	pod := match.For(w.Spec)
	return slices.DeleteFunc(
		all[*corev1.Node](s.trial, "Node"),
		func(node *corev1.Node) bool { return !pod.Fits(s.asSeenBy(w, node)) },
	)
}

// wantsNodes is false where more nodes surely change nothing.
func (s *situation) wantsNodes(w *workload) bool {
	switch {
	case w.Controller.PerNode() || s.Effect == report.Rejected || s.plan.changes("nodes"):
		return false
	case s.Effect == report.Outage:
		return s.When == report.Always
	}
	// No node brings back the volumes of a lost zone.
	return slices.ContainsFunc(s.causes, func(c cause) bool {
		return c.object.Kind != "PodDisruptionBudget" && (!s.losesZone() || !c.isOfStorage())
	})
}

// addNodes offers copies of the largest usable node: in one zone, in all of them, or in new ones.
func (s *situation) addNodes(w *workload) {
	if !s.wantsNodes(w) {
		return
	}
	largest := map[string]*corev1.Node{}
	for _, node := range s.usableNodes(w) {
		if zone := node.Labels[s.zoneLabel]; largest[zone] == nil || compareSize(node, largest[zone]) > 0 {
			largest[zone] = node
		}
	}
	var models []*corev1.Node
	for _, zone := range slices.Sorted(maps.Keys(largest)) {
		models = append(models, largest[zone])
	}
	if len(models) == 0 {
		return
	}
	// One more than the pods leaves room for a rollout or a drain.
	most := min(max(w.Replicas, len(models))+1, mostAdded)
	slices.SortStableFunc(models, func(a, b *corev1.Node) int { return compareSize(b, a) })
	for _, model := range models[:min(len(models), mostZones)] {
		s.addCopies([]*corev1.Node{model}, most, false)
	}
	if len(models) > 1 {
		s.addCopies(models, most, false)
	}
	if models[0].Labels[s.zoneLabel] != "" {
		s.addCopies(models[:1], mostZones, true)
	}
}

func compareSize(a, b *corev1.Node) int {
	ofA, ofB := a.Status.Allocatable, b.Status.Allocatable
	return cmp.Or(ofA.Cpu().Cmp(*ofB.Cpu()), ofA.Memory().Cmp(*ofB.Memory()))
}

// addCopies offers up to most nodes, which take after the models in turn.
func (s *situation) addCopies(models []*corev1.Node, most int, newZones bool) {
	s.add("nodes", most, func(strength int) (wording, []*manifest.Object) {
		catalog := s.loaded.model.Catalog(engine.Request{})
		copies, counts := make([]whatif.NodeCopy, strength+1), make([]int, len(models))
		for i := range copies {
			model := models[i%len(models)]
			counts[i%len(models)]++
			if copies[i] = copyOf(catalog.View, model.Name, i+1); newZones {
				copies[i].Edit = relabel(model.Labels[s.zoneLabel], fmt.Sprintf("added-zone-%d", i+1))
			}
		}
		var parts []string
		for i, model := range models[:min(len(models), strength+1)] {
			part := fact.Count(counts[i], "node") + " like " + model.Name
			switch zone := model.Labels[s.zoneLabel]; {
			case newZones && strength > 0:
				part += ", each in a new zone"
			case newZones:
				part += " in a new zone"
			case zone != "":
				part += " in zone " + zone
			}
			parts = append(parts, part)
		}
		words := wording{"add " + strings.Join(parts, " and "), "the price of " + fact.Count(strength+1, "node")}
		return words, whatif.EmptyNodes(catalog, copies)
	})
}

// copyOf names the nth copy of a node, beside those that a what-if has added.
func copyOf(view *cluster.View, model string, n int) whatif.NodeCopy {
	name := model
	for view.NodeNamed(name) != cluster.NoNode {
		name += whatif.AddedInfix + strconv.Itoa(n)
	}
	return whatif.NodeCopy{Like: view.Nodes[view.NodeNamed(model)], Name: name}
}

// relabel changes one value in all labels of a node, since drivers have zone labels of their own.
func relabel(from, to string) func(*corev1.Node) {
	return func(node *corev1.Node) {
		for key, value := range node.Labels {
			if value == from {
				node.Labels[key] = to
			}
		}
	}
}
