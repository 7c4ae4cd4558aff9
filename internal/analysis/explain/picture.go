package explain

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/locality"
	"github.com/berth/berth/report"
)

const (
	// A picture with more pods of other workloads than this would show none of them well.
	mostOtherPods = 60
	// A volume that more nodes reach is drawn only if they are a zone.
	mostVolumeNodes = 8
)

// Illustrator adds to a report what its pictures need: how full the nodes are, and where pods and volumes are.
type Illustrator struct {
	Catalog   *control.Catalog
	Drivers   locality.Drivers
	ZoneLabel string
}

// Usage says how full each node is. It is empty for a cluster without pods.
func (il Illustrator) Usage() []report.Usage {
	view := il.Catalog.View
	if view.PodCount() == 0 {
		return nil
	}
	var usage []report.Usage
	for n := range view.Registered().All() {
		node := view.Nodes[n]
		percent := func(name corev1.ResourceName) int {
			return Percent(node.Used.Of(name), node.Allocatable.Of(name))
		}
		usage = append(usage, report.Usage{
			Node: node.Name, Pods: len(node.Pods), CPU: percent(corev1.ResourceCPU), Memory: percent(corev1.ResourceMemory),
		})
	}
	slices.SortFunc(usage, func(a, b report.Usage) int { return strings.Compare(a.Node, b.Node) })
	return usage
}

// Percent rounds down, so that only what is full reads as 100. Nothing of nothing is 0.
func Percent(part, whole int64) int {
	if whole <= 0 {
		return 0
	}
	return int(100 * float64(part) / float64(whole))
}

// Illustrate fills in Running and Volumes.
func (il Illustrator) Illustrate(workload string, f *report.Finding) {
	w := il.Catalog.Workload(manifest.ParseRef(workload))
	if w == nil {
		return
	}
	for _, pod := range w.Running {
		if pod.Node() != cluster.NoNode {
			f.Running = append(f.Running, report.RunningPod{Workload: workload, Pod: pod.Name, Node: pod.Spec.NodeName})
		}
	}
	f.Running = append(f.Running, il.lostOthers(w, f.Steps)...)
	f.Volumes = il.volumes(w, f.Steps)
}

// lostOthers lists the pods of other workloads that vanish in a history, unless they are too many.
func (il Illustrator) lostOthers(w *control.Workload, steps []report.Step) (others []report.RunningPod) {
	view := il.Catalog.View
	lost := view.NoNodes()
	for _, step := range steps {
		if n := view.NodeNamed(step.Node); step.Action == report.Lose && n != cluster.NoNode {
			lost.Add(n)
		} else if step.Action == report.Lose && step.Node == "" {
			lost.Join(view.NodesWithLabel(il.ZoneLabel, step.Zone, nil))
		}
	}
	displaced := int64(0)
	for n := range lost.All() {
		if displaced += view.Nodes[n].Movable.Of(corev1.ResourcePods); displaced > int64(mostOtherPods+len(w.Running)) {
			return nil
		}
	}
	for n := range lost.All() {
		for _, pod := range view.Nodes[n].Pods {
			if !pod.Displaced() {
				continue
			}
			if owner := il.Catalog.Of(pod); owner != nil && owner != w {
				others = append(others, report.RunningPod{Workload: owner.String(), Pod: pod.Name, Node: pod.Spec.NodeName})
			}
		}
	}
	if len(others) > mostOtherPods {
		return nil
	}
	return others
}

// volumes finds the workload's volumes that exist, and those that a history binds or makes.
func (il Illustrator) volumes(w *control.Workload, steps []report.Step) (volumes []report.Volume) {
	view := il.Catalog.View
	add := func(claim, pod string, nodes cluster.NodeSet) {
		known := slices.ContainsFunc(volumes, func(v report.Volume) bool { return v.Claim == claim })
		if v, tied := il.place(nodes); tied && !known {
			v.Claim, v.Pod = claim, pod
			volumes = append(volumes, v)
		}
	}
	for _, pod := range w.Running {
		for _, claim := range pod.Claims {
			if pv, _ := BoundVolume(view, w.Namespace, claim); pv != nil {
				add(w.Namespace+"/"+claim, pod.Name, il.reach(pv))
			}
		}
	}
	for _, step := range steps {
		if step.Action != report.Provision || step.Workload != w.String() {
			continue
		}
		nodes := view.Registered().Clone()
		if pv, _ := cluster.Get[*corev1.PersistentVolume](view, "PersistentVolume", "", step.Volume); pv != nil {
			nodes = il.reach(pv)
		}
		for _, key := range slices.Sorted(maps.Keys(step.Topology)) {
			nodes.Keep(view.NodesWithLabel(key, step.Topology[key], nil))
		}
		add(step.Claim, step.Pod, nodes)
	}
	return volumes
}

// BoundVolume returns the volume of a claim, or nil.
func BoundVolume(view *cluster.View, namespace, name string) (*corev1.PersistentVolume, *manifest.Object) {
	claim, _ := cluster.Get[*corev1.PersistentVolumeClaim](view, "PersistentVolumeClaim", namespace, name)
	if claim == nil {
		return nil, nil
	}
	return cluster.Get[*corev1.PersistentVolume](view, "PersistentVolume", "", claim.Spec.VolumeName)
}

func (il Illustrator) reach(pv *corev1.PersistentVolume) cluster.NodeSet {
	view := il.Catalog.View
	if record, _ := il.Drivers.Inspect(pv); len(record.Owners) > 0 {
		return view.NodesWhere(func(n *cluster.Node) bool { return slices.Contains(record.Owners, n.Name) })
	}
	return view.NodesReaching(pv).Clone().Keep(view.Registered())
}

// place words a set of nodes as a zone, or by name.
func (il Illustrator) place(nodes cluster.NodeSet) (_ report.Volume, tied bool) {
	view := il.Catalog.View
	if nodes.Empty() || view.Registered().Within(nodes) {
		return report.Volume{}, false
	}
	zone := view.Nodes[nodes.First()].Labels[il.ZoneLabel]
	if zone != "" && nodes.Len() > 1 && nodes.Digest() == view.NodesWithLabel(il.ZoneLabel, zone, nil).Digest() {
		return report.Volume{Zone: zone}, true
	}
	return report.Volume{Nodes: view.Names(nodes)}, nodes.Len() <= mostVolumeNodes
}
