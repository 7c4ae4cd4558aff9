package control

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/schedule"
	"github.com/berth/berth/report"
)

// Releases reports whether any actor has a release at this stage.
func (w *World) Releases(stage Stage) bool {
	return slices.ContainsFunc(w.Actors, func(a *Actor) bool {
		return slices.ContainsFunc(a.releases, func(r *Release) bool { return r.Stage == stage })
	})
}

// Release makes every actor's release of this stage take effect.
func (w *World) Release(stage Stage) {
	for _, a := range w.Actors {
		if int(a.released) == len(a.releases) || a.releases[a.released].Stage != stage || a.Dormant && a != w.Focus {
			continue
		}
		if before := a.release(); before != nil && before.Revision != a.releases[a.released].Revision {
			w.record(event{action: report.Update, actor: a, revision: a.releases[a.released].Revision.Number, node: cluster.NoNode})
		}
		w.SetCell(&a.released, a.released+1)
		a.adopt()
	}
	w.settle()
}

func (w *World) mark(p *Pod) {
	state := p.PodState
	state.Marked = true
	w.Set(p.Pod, state)
}

// Restart begins to delete the focus's pods, one at a time.
func (w *World) Restart() {
	for _, p := range w.Focus.Pods() {
		if p.Active() {
			w.mark(p)
		}
	}
	w.SetCell(&w.restarting, 1)
}

// Drain cordons nodes, and begins to evict the pods that are on them now.
func (w *World) Drain(nodes cluster.NodeSet) {
	status := w.Status()
	status.Cordoned = nodes
	w.SetStatus(status)
	w.SetCell(&w.draining, 1)
	for n := range nodes.All() {
		w.record(event{action: report.Cordon, node: n})
	}
	for _, p := range w.podsAmong(nodes) {
		if p.Active() && p.Actor.Manager != DaemonSet {
			w.mark(p)
		}
	}
	w.settle()
}

// Lose kills nodes, which make up a zone if one is named. Their pods vanish together.
func (w *World) Lose(nodes cluster.NodeSet, zone string) {
	lost := event{action: report.Lose, node: cluster.NoNode, zone: zone}
	if zone == "" {
		lost.node = nodes.First()
	}
	w.record(lost)
	for _, p := range w.podsAmong(nodes) {
		w.vanish(p)
	}
	status := w.Status()
	status.Dead = nodes
	w.SetStatus(status)
	w.settle()
}

// Replace ends the drain of an upgrade: the cordon is lifted, some nodes are deleted and others join.
func (w *World) Replace(deleted, joining cluster.NodeSet) {
	status := w.Status()
	if status.Cordoned.Exists() {
		for n := range status.Cordoned.Clone().Drop(deleted).All() {
			w.record(event{action: report.Uncordon, node: n})
		}
	}
	for _, p := range w.podsAmong(deleted) {
		w.vanish(p)
	}
	for n := range deleted.All() {
		w.record(event{action: report.Remove, node: n})
	}
	for n := range joining.All() {
		w.record(event{action: report.Join, node: n})
	}
	w.SetStatus(schedule.Status{Absent: deleted.Clone().Join(status.Absent).Drop(joining)})
	w.settle()
}

func (w *World) podsAmong(nodes cluster.NodeSet) []*Pod {
	var pods []*Pod
	for _, p := range w.pods[:len(w.Pods)] {
		if p.Placed() && nodes.Has(p.Node) {
			pods = append(pods, p)
		}
	}
	return pods
}

// Occupied returns a new set of the nodes that have a pod which a drain or a loss would displace.
func (w *World) Occupied() cluster.NodeSet {
	nodes := w.View.NoNodes()
	for _, p := range w.pods[:len(w.Pods)] {
		if p.Placed() && p.Actor.Manager != DaemonSet {
			nodes.Add(p.Node)
		}
	}
	return nodes
}

// Waiting reports whether any pod has no node, or has yet to be evicted.
func (w *World) Waiting() (pending, unevicted bool) {
	for _, p := range w.Pods {
		pending, unevicted = pending || p.Phase == schedule.Pending, unevicted || p.Marked && w.draining == 1
	}
	return pending, unevicted
}

// Lasting lists the nodes of the focus's pods that nothing in the deploy can take away again.
func (w *World) Lasting() []cluster.NodeID {
	a := w.Focus
	if w.preempting || a.released == 0 || len(a.Running) > int(a.replicas()) || a.Releases[0].Replicas > a.replicas() {
		return nil
	}
	var nodes []cluster.NodeID
	for _, p := range a.Pods() {
		if p.Placed() && p.Active() && p.mould.revision.Number == a.Latest().Revision.Number {
			nodes = append(nodes, p.Node)
		}
	}
	return nodes
}
