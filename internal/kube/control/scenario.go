package control

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/schedule"
	"github.com/berth/berth/report"
)

// Releases reports whether any actor has a release at this stage.
func (sim *Simulation) Releases(stage Stage) bool {
	return slices.ContainsFunc(sim.Actors, func(a *Actor) bool {
		return slices.ContainsFunc(a.releases, func(r *Release) bool { return r.Stage == stage })
	})
}

// Release makes every actor's release of this stage take effect.
func (sim *Simulation) Release(stage Stage) {
	if stage >= Applied {
		sim.SetCell(&sim.admission.applied, 1)
	}
	for _, a := range sim.Actors {
		if int(a.released) == len(a.releases) || a.nextStage() != stage || a.Dormant && a != sim.Subject {
			continue
		}
		if before := a.release(); before != nil && before.Revision != a.releases[a.released].Revision {
			sim.Log.record(
				event{action: report.Update, actor: a, revision: a.releases[a.released].Revision.Number, node: cluster.NoNode},
			)
		}
		sim.SetCell(&a.released, a.released+1)
		a.adopt()
	}
	sim.settle()
}

// nextStage is when an actor's next release takes effect. A CronJob's next run meets the manifests.
func (a *Actor) nextStage() Stage {
	if a.Dormant {
		return Applied
	}
	return a.releases[a.released].Stage
}

func (sim *Simulation) mark(p *Pod) {
	state := p.PodState
	state.Marked = true
	sim.Set(p.Pod, state)
}

// Restart begins to delete the subject's pods, one at a time.
func (sim *Simulation) Restart() {
	for _, p := range sim.Subject.Pods() {
		if p.Active() && !sim.options.RestartsForEver {
			sim.mark(p)
		}
	}
	sim.SetCell(&sim.restarting, 1)
}

// Drain cordons nodes, and begins to evict the pods that are on them now.
func (sim *Simulation) Drain(nodes cluster.NodeSet) {
	status := sim.Status()
	status.Cordoned = nodes.Clone().Join(status.Cordoned)
	sim.SetStatus(status)
	sim.SetCell(&sim.draining, 1)
	sim.Budgets.removeFinished(nodes)
	for n := range nodes.All() {
		sim.Log.record(event{action: report.Cordon, node: n})
	}
	for _, p := range sim.podsAmong(nodes) {
		if p.Active() && !p.Actor.Manager.PerNode() {
			sim.mark(p)
		}
	}
	sim.settle()
}

// Lose kills nodes, which make up a zone if one is named. Their pods vanish together.
func (sim *Simulation) Lose(nodes cluster.NodeSet, zone string) {
	lost := event{action: report.Lose, node: cluster.NoNode, zone: zone}
	if zone == "" {
		lost.node = nodes.First()
	}
	sim.Log.record(lost)
	sim.Budgets.removeFinished(nodes)
	for _, p := range sim.podsAmong(nodes) {
		sim.kubelet.vanish(p)
	}
	status := sim.Status()
	status.Dead = nodes.Clone().Join(status.Dead)
	sim.SetStatus(status)
	sim.settle()
}

// Abandon gives up a drain or a restart that has not finished. Cordons stay.
func (sim *Simulation) Abandon() {
	for _, p := range sim.Pods {
		if state := p.PodState; state.Marked {
			state.Marked = false
			sim.Set(p, state)
		}
	}
	sim.SetCell(&sim.draining, 0)
	sim.SetCell(&sim.restarting, 0)
}

// Replace ends the drain of an upgrade: the cordon of some nodes is lifted, some are deleted and others join.
func (sim *Simulation) Replace(back, deleted, joining cluster.NodeSet) {
	status := sim.Status()
	if status.Cordoned.Exists() {
		for n := range status.Cordoned.Clone().Keep(back).Drop(deleted).All() {
			sim.Log.record(event{action: report.Uncordon, node: n})
		}
	}
	sim.Budgets.removeFinished(deleted)
	for _, p := range sim.podsAmong(deleted) {
		sim.kubelet.vanish(p)
	}
	for n := range deleted.All() {
		sim.Log.record(event{action: report.Remove, node: n})
	}
	for n := range joining.All() {
		sim.Log.record(event{action: report.Join, node: n})
	}
	sim.SetStatus(schedule.Status{
		Cordoned: remainder(remainder(status.Cordoned, back), deleted),
		Dead:     remainder(status.Dead, deleted),
		Absent:   deleted.Clone().Join(status.Absent).Drop(joining),
	})
	sim.settle()
}

// remainder returns the nodes that are not gone, or the zero set if none is left.
func remainder(nodes, gone cluster.NodeSet) cluster.NodeSet {
	if !nodes.Exists() || nodes.Within(gone) {
		return cluster.NodeSet{}
	}
	return nodes.Clone().Drop(gone)
}

func (sim *Simulation) podsAmong(nodes cluster.NodeSet) []*Pod {
	var pods []*Pod
	for _, p := range sim.pods.all() {
		if p.Placed() && nodes.Has(p.Node) {
			pods = append(pods, p)
		}
	}
	return pods
}

// Occupied returns a new set of the nodes that have a pod which a drain or a loss would displace.
func (sim *Simulation) Occupied() cluster.NodeSet {
	nodes := sim.View.NoNodes()
	for _, p := range sim.pods.all() {
		if p.Placed() && !p.Actor.Manager.PerNode() {
			nodes.Add(p.Node)
		}
	}
	for _, f := range sim.Budgets.finished {
		if f.gone == 0 && f.node != cluster.NoNode {
			nodes.Add(f.node)
		}
	}
	return nodes
}

// Waiting reports whether any pod has no node, or has yet to be evicted.
func (sim *Simulation) Waiting() (pending, unevicted bool) {
	for _, p := range sim.Pods {
		pending, unevicted = pending || p.Phase == schedule.Pending, unevicted || p.Marked && sim.draining == 1
	}
	return pending, unevicted
}

// Lasting lists the nodes of the subject's pods that nothing in the deploy can take away again.
func (sim *Simulation) Lasting() []cluster.NodeID {
	a := sim.Subject
	if sim.Scheduler.preempting || a.released == 0 || a.Most() > int(a.replicas()) || a.takesRevisionBack() ||
		a.Latest().paused {
		return nil
	}
	var nodes []cluster.NodeID
	for _, p := range a.Pods() {
		if p.Placed() && p.Active() && p.podTemplate.revision.Number == a.Latest().Revision.Number {
			nodes = append(nodes, p.Node)
		}
	}
	return nodes
}
