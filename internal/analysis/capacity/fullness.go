package capacity

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/pool"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/report"
)

var measured = [...]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}

// usage holds amounts of each measured resource.
type usage struct{ has, taken, movable [len(measured)]float64 }

func (u usage) plus(other usage, times float64) usage {
	for r := range measured {
		u.has[r] += times * other.has[r]
		u.taken[r] += times * other.taken[r]
		u.movable[r] += times * other.movable[r]
	}
	return u
}

// percent is how full some nodes are once they have their share of what a loss displaces onto the nodes that are left.
func (u usage) percent(lost, left usage) int {
	fullest := 0.0
	for r := range measured {
		if u.has[r] > 0 {
			fullest = max(fullest, u.taken[r]/u.has[r]+lost.movable[r]/max(left.has[r], 1))
		}
	}
	return int(float64(100*fullest) + 0.5)
}

// requested gives each node's usage, once the pods that have no node are spread evenly.
func (s *Study) requested() []usage {
	view := s.catalog.View
	usages := make([]usage, len(view.Nodes))
	add := func(n cluster.NodeID, requests cluster.Resources, sign float64, moves bool) {
		for r, name := range measured {
			amount := sign * float64(requests.Of(name))
			if usages[n].taken[r] += amount; moves {
				usages[n].movable[r] += amount
			}
		}
	}
	for n := range view.Registered().All() {
		for r, name := range measured {
			node := view.Nodes[n]
			usages[n].has[r], usages[n].taken[r] = float64(node.Allocatable.Of(name)), float64(node.Used.Of(name))
			usages[n].movable[r] = float64(node.Movable.Of(name))
		}
	}
	deploying := s.deploying()
	if len(deploying) == 0 {
		return usages
	}
	b := s.newBoard(s.catalog, control.Options{Workloads: deploying})
	b.deploy(packing{})
	for _, a := range b.sim.Actors {
		for _, pod := range a.Running {
			if pod.Node() != cluster.NoNode {
				add(pod.Node(), pod.Requests, -1, pod.Displaced())
			}
		}
		for _, p := range a.Pods() {
			if p.Placed() {
				add(p.Node, p.Template.Requests, 1, a.Moves())
			}
		}
	}
	return usages
}

// A node with more CPU than this, in millicores, is a shape's that is as large as needed.
const unsized = 1e9

// fullness describes a pool and each of its zones, now and after the worst loss: that
// of a zone where it has several, and else that of a node.
func (s *Study) fullness(p pool.Pool, usages []usage) []report.Fullness {
	type part struct {
		name  string
		nodes int
		usage
	}
	var whole usage
	var zones, nodes []part
	for _, members := range s.zonesOf(p) {
		zone := part{name: members[0].Labels[s.request.ZoneLabel], nodes: len(members)}
		for _, n := range members {
			zone.usage, nodes = zone.plus(usages[n.ID], 1), append(nodes, part{n.Name, 1, usages[n.ID]})
		}
		whole, zones = whole.plus(zone.usage, 1), append(zones, zone)
	}
	if nodes[0].has[0] > unsized && nodes[0].has[1] > unsized*(1<<20) {
		return nil
	}
	losses := zones
	if len(zones) == 1 {
		losses, zones = nodes, nil
	}
	describe := func(name string, count int, own func(lost part) (usage, bool)) report.Fullness {
		now, _ := own(part{})
		f := report.Fullness{Zone: name, Nodes: count, Now: now.percent(usage{}, whole)}
		for _, lost := range losses {
			left, survives := own(lost)
			after := left.percent(lost.usage, whole.plus(lost.usage, -1))
			if survives && len(losses) > 1 && after > f.AfterLoss {
				f.AfterLoss, f.Lost = after, lost.name
			}
		}
		return f
	}
	all := []report.Fullness{
		describe("", len(nodes), func(lost part) (usage, bool) { return whole.plus(lost.usage, -1), true }),
	}
	for _, zone := range zones {
		if zone.name != "" {
			all = append(
				all,
				describe(zone.name, zone.nodes, func(lost part) (usage, bool) {
					return zone.usage, lost.name != zone.name
				}),
			)
		}
	}
	return all
}
