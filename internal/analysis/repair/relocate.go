package repair

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/analysis/explain"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/report"
)

// zonalPod is a running pod with the volumes that tie it to its zone.
type zonalPod struct {
	*manifest.Object
	zone    string
	volumes []*manifest.Object
	// shares is true if another pod mounts one of its claims, which then cannot go with it.
	shares bool
}

// volumesOf visits the volumes of a pod, each with the nodes that reach it.
func (at *surveyor) volumesOf(pod *cluster.Pod, visit func(*manifest.Object, cluster.NodeSet)) {
	for _, claim := range pod.Claims {
		if pv, object := explain.BoundVolume(at.View, pod.Namespace, claim); pv != nil {
			visit(object, at.View.NodesReaching(pv))
		}
	}
}

func (at *surveyor) tiedToZone(pod *cluster.Pod, zone string) (tied bool) {
	at.volumesOf(pod, func(_ *manifest.Object, reach cluster.NodeSet) {
		tied = tied || reach.Within(at.View.NodesWithLabel(at.zoneLabel, zone, nil))
	})
	return tied
}

func (at *surveyor) zonalPods(w *control.Workload) (pods []zonalPod) {
	for _, pod := range w.Running {
		if pod.Node() == cluster.NoNode {
			continue
		}
		p := zonalPod{Object: pod.Object, zone: at.View.Nodes[pod.Node()].Labels[at.zoneLabel]}
		at.volumesOf(pod, func(volume *manifest.Object, reach cluster.NodeSet) {
			if reach.Within(at.View.NodesWithLabel(at.zoneLabel, p.zone, nil)) && !isLocal(volume) {
				p.volumes = append(p.volumes, volume)
			}
		})
		p.shares = slices.ContainsFunc(pod.Claims, func(claim string) bool {
			return len(at.View.PodsUsing(pod.Namespace, claim)) > 1
		})
		if len(p.volumes) > 0 {
			pods = append(pods, p)
		}
	}
	return pods
}

// isLocal reports whether a volume is tied to a node by name.
func isLocal(volume *manifest.Object) bool {
	affinity := volume.Value.(*corev1.PersistentVolume).Spec.NodeAffinity
	namesNode := func(r corev1.NodeSelectorRequirement) bool {
		return strings.HasSuffix(r.Key, "hostname") || strings.HasSuffix(r.Key, "node") ||
			strings.HasSuffix(r.Key, "nodename")
	}
	return affinity != nil && affinity.Required != nil &&
		slices.ContainsFunc(affinity.Required.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
			return len(term.MatchFields) > 0 || slices.ContainsFunc(term.MatchExpressions, namesNode)
		})
}

// onOneNode reports whether a volume of the workload is local, or a driver records its data on certain nodes.
func (at *surveyor) onOneNode(w *control.Workload) (local bool) {
	for _, pod := range w.Running {
		at.volumesOf(pod, func(volume *manifest.Object, _ cluster.NodeSet) {
			record, _ := at.drivers.Inspect(volume.Value.(*corev1.PersistentVolume))
			local = local || isLocal(volume) || len(record.Owners) > 0
		})
	}
	return local
}

// move takes a pod, with its data, to another zone.
type move struct {
	zonalPod
	to string
}

// movesFor evens a workload's pods out over the zones that it may use, the highest ordinals first.
func (at *surveyor) movesFor(w *control.Workload) (moves []move) {
	byZone := map[string][]zonalPod{}
	for n := range at.nodesFor(w).All() {
		byZone[at.View.Nodes[n].Labels[at.zoneLabel]] = nil
	}
	delete(byZone, "")
	for _, pod := range at.zonalPods(w) {
		if pod.shares {
			return nil
		}
		byZone[pod.zone] = append(byZone[pod.zone], pod)
	}
	zones := slices.Sorted(maps.Keys(byZone))
	byPods := func(a, b string) int { return cmp.Compare(len(byZone[a]), len(byZone[b])) }
	for len(zones) > 1 {
		from, to := slices.MaxFunc(zones, byPods), slices.MinFunc(zones, byPods)
		last := len(byZone[from]) - 1
		if last <= len(byZone[to]) {
			break
		}
		pod := byZone[from][last]
		byZone[from], byZone[to] = byZone[from][:last], append(byZone[to], pod)
		moves = append(moves, move{pod, to})
	}
	return moves
}

// volumesIn gives the pod's volumes as they are once they have been made anew in the other zone.
func (m move) volumesIn() (objects []*manifest.Object) {
	rename := func(value string) string {
		if value == m.zone {
			return m.to
		}
		return value
	}
	for _, o := range m.volumes {
		pv := o.Value.(*corev1.PersistentVolume).DeepCopy()
		for key, value := range pv.Labels {
			pv.Labels[key] = rename(value)
		}
		if affinity := pv.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
			for _, term := range affinity.Required.NodeSelectorTerms {
				for _, rule := range term.MatchExpressions {
					for i, value := range rule.Values {
						rule.Values[i] = rename(value)
					}
				}
			}
		}
		objects = append(objects, newObject("PersistentVolume", pv))
	}
	return objects
}

// relocation makes the moves in the model, each pod going to the node that the scheduler would
// pick. It returns the step, or nil if a pod finds no node. The step's changes are left in the model.
func relocation(g *loadedCluster, moves []move) (taken *step, changed []*manifest.Object) {
	var parts []string
	var pods []*corev1.Pod
	for _, m := range moves {
		volumes := m.volumesIn()
		g.changed(volumes)
		changed, pods = append(append(changed, volumes...), m.Object), append(pods, m.Value.(*corev1.Pod).DeepCopy())
		parts = append(parts, fmt.Sprintf("%s from %s to %s", m.Name, m.zone, m.to))
	}
	if !g.schedule(pods) {
		g.restore(changed)
		return nil, nil
	}
	return &step{
		summary: "move " + joinSteps(parts) + ", on a new volume there",
		gist:    "move pods with their data to the zones that have fewest",
		givesUp: "the data must be restored or replicated to the new volume",
		subject: "volumes", cost: costGrowth,
	}, changed
}

func (t trouble) waitsAfterZoneLoss() bool { return t.losesZone() && t.Effect == report.Pending }

// volumesTyingAll lists a workload's zonal volumes, if each of its pods has one.
func (at *surveyor) volumesTyingAll(w *control.Workload) (volumes []*manifest.Object) {
	pods := at.zonalPods(w)
	if len(pods) < len(w.Running) {
		return nil
	}
	for _, pod := range pods {
		volumes = append(volumes, pod.volumes...)
	}
	return volumes
}

// replication is the step that replaces zonal volumes by ones which every zone reaches.
func replication(volumes []*manifest.Object) step {
	next := step{
		summary: "move its data to volumes that are replicated across the zones",
		givesUp: "such volumes cost more and write more slowly, and the data must be copied to them",
		subject: "volumes", cost: costGrowth,
	}
	for _, o := range volumes {
		pv := *o.Value.(*corev1.PersistentVolume)
		pv.Spec.NodeAffinity, pv.Labels = nil, maps.Clone(pv.Labels)
		delete(pv.Labels, corev1.LabelTopologyZone)
		delete(pv.Labels, corev1.LabelFailureDomainBetaZone)
		next.adds = append(next.adds, newObject("PersistentVolume", &pv))
	}
	return next
}
