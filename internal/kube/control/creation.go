package control

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/schedule"
	"github.com/berth/berth/report"
)

// creation is pods that a controller wants to create.
type creation struct {
	actor       *Actor
	podTemplate *podTemplate
	count       int
	// own are the claims that the controller creates with the pod.
	own  []*schedule.Claim
	slot int
	pin  cluster.NodeID
	tag  cluster.Digest
	// name is empty for a pod that gets a number.
	name string
}

// create makes one pod.
func (sim *Simulation) create(b creation) {
	b.podTemplate = sim.admission.asAdmittedNow(b.podTemplate)
	a, name := b.actor, b.name
	if name == "" {
		sim.SetCell(&a.named, a.named+1)
		name = a.Name + "-" + strconv.Itoa(int(a.named))
	}
	for _, c := range b.own {
		sim.claims.create(c)
	}
	p := sim.addPod(
		a,
		&Pod{Name: name, podTemplate: b.podTemplate, slot: b.slot},
		b.podTemplate.plan(b.own, name, b.pin),
		b.tag,
		schedule.Waiting,
	)
	p.UnmadeClaims = int32(len(b.podTemplate.ownClaims))
	sim.Log.record(event{action: report.Create, pod: p, node: b.pin})
}

func (sim *Simulation) addPod(a *Actor, p *Pod, plan schedule.Plan, tag cluster.Digest, state schedule.PodState) *Pod {
	p.Actor, p.Pod = a, sim.AddPod(plan, tag, state)
	sim.pods.add(p)
	a.pods = append(a.pods[:a.created], p)
	sim.SetCell(&a.created, a.created+1)
	return p
}

// Start puts the cluster's own pods where they are, and makes the live releases take effect.
func (sim *Simulation) Start() {
	var starting []*Pod
	for _, a := range sim.Actors {
		for _, present := range a.present {
			if p := sim.enter(a, present); p.neverStarted {
				starting = append(starting, p)
			}
		}
	}
	// A pod that has not started for a reason that berth models starts when that reason goes.
	for _, p := range starting {
		if len(sim.Hindrances(p.Pod)) > 0 {
			sim.kubelet.setPhase(p, schedule.Bound)
			p.neverStarted = false
		} else {
			sim.kubelet.holdVolumes(p)
		}
	}
	sim.Release(Live)
}

func (sim *Simulation) enter(a *Actor, present presence) *Pod {
	source := present.source
	state := schedule.On(source.Node(), schedule.Unready)
	switch {
	case source.Node() == cluster.NoNode && source.Terminating():
		state = schedule.Vanished
	case source.Node() == cluster.NoNode:
		state = schedule.Waiting
		state.Nominated = sim.View.NodeNamed(source.Status.NominatedNodeName)
	case source.Terminating():
		state.Phase = schedule.Terminating
	case source.Ready():
		state.Phase = schedule.Ready
	}
	state = sim.Holding(source, present.podTemplate.Template, state)
	cost, _ := strconv.ParseInt(source.Annotations[corev1.PodDeletionCost], 10, 32) // The API server lets only numbers in.
	p := &Pod{Name: source.Name, podTemplate: present.podTemplate, slot: present.slot, cost: int32(cost)}
	plan := schedule.Plan{Template: present.podTemplate.Template, Claims: present.claims, Pin: present.pin}
	tag := sim.tag(a, present.slot) + cluster.Digest(cost)
	if p.neverStarted = state.Phase == schedule.Unready && source.Status.Phase == corev1.PodPending; p.neverStarted {
		tag = tag.Text("never started")
	}
	unmade, beside := sim.admission.claimsOfPresent(present)
	if p.chargedBeside = beside; beside != nil {
		tag = tag.And(digestOfCharge(beside))
	}
	sim.addPod(a, p, plan, tag, state).UnmadeClaims = int32(unmade)
	// Age would tell all pods apart, so it is kept only where it can decide a preemption.
	if started := source.Status.StartTime; started != nil && sim.Scheduler.preempting &&
		p.Template.Priority < sim.topPriority {
		p.Started = started.Unix()
	}
	if state.Placed() && source.Status.Phase != corev1.PodPending {
		sim.kubelet.holdVolumes(p)
	}
	return p
}

// tag tells a StatefulSet's pods apart where their order is yet to matter. In
// a first deploy it does not: the pods that exist are always the lowest ordinals.
func (sim *Simulation) tag(a *Actor, slot int) cluster.Digest {
	if a.Manager != StatefulSet {
		return 0
	}
	displaced := sim.options.Drains || sim.options.Loses || sim.topPriority > sim.catalog.Priority(a.Workload)
	updated := a.Updates() || sim.rollsOut(a)
	if sim.options.Unreduced || updated || a.heldUp || displaced && a.Latest().Definition().Ordered {
		return cluster.Digest(0).Int(slot + 1)
	}
	return 0
}
