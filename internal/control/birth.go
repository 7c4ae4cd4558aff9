package control

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/schedule"
	"github.com/berth/berth/report"
)

// birth is pods that a controller wants to create.
type birth struct {
	actor *Actor
	mould *mould
	count int
	// own are the claims that the controller creates with the pod.
	own  []*schedule.Claim
	slot int
	pin  cluster.NodeID
	tag  cluster.Digest
	// name is empty for a pod that gets a number.
	name string
}

// plan gives the pod's claims. Its ephemeral ones are made anew at each call.
func (w *World) plan(m *mould, own []*schedule.Claim, pod string, pin cluster.NodeID) schedule.Plan {
	claims := m.claims
	if len(own) > 0 || len(m.ephemerals) > 0 {
		claims = slices.Concat(m.claims, own)
	}
	for _, e := range m.ephemerals {
		claim := w.NewClaim(m.Namespace, pod+"-"+e.volume, e.request)
		claim.Ephemeral = true
		claims = append(claims, claim)
	}
	return schedule.Plan{Template: m.Template, Claims: claims, Pin: pin}
}

// refusal returns why admission refuses the pod now, or "".
func (w *World) refusal(b birth) string {
	if b.mould.refusal != "" {
		return b.mould.refusal
	}
	var missing []*schedule.Claim
	for _, c := range b.own {
		if !c.Exists {
			if problem := w.claimProblems[c.Request]; problem != "" {
				return "its claim " + problem
			}
			missing = append(missing, c)
		}
	}
	if len(b.mould.claims)+len(b.own) > 0 {
		if denial := w.Denial(schedule.Plan{Template: b.mould.Template, Claims: slices.Concat(b.mould.claims, b.own)}); denial != nil {
			return denial.Error()
		}
	}
	return w.overQuota(b.mould.Namespace, b.mould, missing)
}

// create makes one pod.
func (w *World) create(b birth) {
	a, name := b.actor, b.name
	if name == "" {
		w.SetCell(&a.named, a.named+1)
		name = a.Name + "-" + strconv.Itoa(int(a.named))
	}
	for _, c := range b.own {
		w.createClaim(c)
	}
	p := w.addPod(a, &Pod{Name: name, mould: b.mould, slot: b.slot}, w.plan(b.mould, b.own, name, b.pin), b.tag, schedule.Waiting)
	w.record(event{action: report.Create, pod: p, node: b.pin})
}

func (w *World) createClaim(c *schedule.Claim) {
	if !c.Exists {
		w.SetClaim(c, schedule.ClaimState{Exists: true, Volume: c.Volume, Attached: cluster.NoNode})
	}
}

func (w *World) addPod(a *Actor, p *Pod, plan schedule.Plan, tag cluster.Digest, state schedule.PodState) *Pod {
	p.Actor, p.Pod = a, w.AddPod(plan, tag, state)
	w.pods = append(w.pods[:p.Index], p)
	a.pods = append(a.pods[:a.born], p)
	w.SetCell(&a.born, a.born+1)
	return p
}

// meet prepares a running pod for Start. It has the claims of its mould, and own.
func (w *World) meet(a *Actor, pod *cluster.Pod, usual *mould, own []*schedule.Claim, slot int, pin cluster.NodeID) {
	if !w.Lifted[pod] {
		return
	}
	a.present = append(a.present, presence{pod, w.holder(a, pod, usual), w.claimsOf(pod, usual, own), slot, pin})
}

// claimsOf returns the claims of a pod that exists, whose ephemeral ones have their names already.
func (w *World) claimsOf(pod *cluster.Pod, m *mould, own []*schedule.Claim) []*schedule.Claim {
	claims := slices.Concat(m.claims, own)
	for _, e := range m.ephemerals {
		claim := w.ClaimNamed(pod.Namespace, pod.Name+"-"+e.volume, func() *schedule.Request { return e.request })
		claim.Ephemeral = true
		claims = append(claims, claim)
	}
	return claims
}

// Start puts the cluster's own pods where they are, and makes the live releases take effect.
func (w *World) Start() {
	var starting []*Pod
	for _, a := range w.Actors {
		for _, present := range a.present {
			if p := w.enter(a, present); p.Phase == schedule.Unready && present.source.Status.Phase == corev1.PodPending {
				starting = append(starting, p)
			}
		}
	}
	// A pod that has not started for a reason that berth models starts when that reason goes.
	for _, p := range starting {
		if len(w.Hindrances(p.Pod)) > 0 {
			w.setPhase(p, schedule.Bound)
		} else {
			w.holdVolumes(p)
		}
	}
	w.Release(Live)
}

func (w *World) enter(a *Actor, present presence) *Pod {
	source := present.source
	state := schedule.On(source.Node(), schedule.Unready)
	switch {
	case source.Node() == cluster.NoNode && source.Terminating():
		state = schedule.Vanished
	case source.Node() == cluster.NoNode:
		state = schedule.Waiting
		state.Nominated = w.View.NodeNamed(source.Status.NominatedNodeName)
	case source.Terminating():
		state.Phase = schedule.Terminating
	case source.Ready():
		state.Phase = schedule.Ready
	}
	cost, _ := strconv.ParseInt(source.Annotations[corev1.PodDeletionCost], 10, 32) // The API server lets only numbers in.
	p := &Pod{Name: source.Name, mould: present.mould, slot: present.slot, cost: int32(cost)}
	plan := schedule.Plan{Template: present.mould.Template, Claims: present.claims, Pin: present.pin}
	w.addPod(a, p, plan, w.tag(a, present.slot)+cluster.Digest(cost), state)
	if state.Placed() && source.Status.Phase != corev1.PodPending {
		w.holdVolumes(p)
	}
	return p
}

// tag tells a StatefulSet's pods apart where their order is yet to matter. In
// a first deploy it does not: the pods that exist are always the lowest ordinals.
func (w *World) tag(a *Actor, slot int) cluster.Digest {
	if a.Manager != StatefulSet {
		return 0
	}
	displaced := w.script.Drains || w.script.Loses || w.outranked(a)
	if w.script.Unreduced || a.Updates() || a == w.Focus && w.script.RollsOut || displaced && ordered(a.Latest()) {
		return cluster.Digest(0).Int(slot + 1)
	}
	return 0
}

// outranked reports whether another workload of the script could preempt the actor's pods.
func (w *World) outranked(a *Actor) bool {
	return slices.ContainsFunc(w.script.Workloads, func(other *Workload) bool {
		return other != a.Workload && w.catalog.Priority(other) > w.catalog.Priority(a.Workload)
	})
}
