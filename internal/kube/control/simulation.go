package control

import (
	"reflect"
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/kube/admit"
	"github.com/berth/berth/internal/kube/schedule"
	"github.com/berth/berth/locality"
)

// Options says who plays in a simulation and what may happen to them.
type Options struct {
	// Workloads are those whose pods may move. The first is the one being judged.
	Workloads []*Workload
	Facts     *fact.Set
	Drivers   locality.Drivers
	Scored    bool
	// Floor is as in schedule.Setup.
	Floor *int32

	// What may happen after the deploy.
	RollsOut, RollsOutAgain, Drains, Loses, Upgrades bool
	// RestartsForEver lets a restart delete any pod, again and again. It reaches every state that a restart can.
	RestartsForEver bool
	// PreemptsOthers is true if it matters that a pod may preempt one of a workload that does not play.
	PreemptsOthers bool
	// CountsReady is true if the ready pods are counted at every step.
	CountsReady bool

	// AllRollOut lets every actor be rolled out, not only the first. Scales gives the actors their Scaling.
	AllRollOut, Scales bool

	// Grows lets an autoscaler add the cluster's spare nodes.
	Grows bool
	// DaemonNodes, if it exists, holds the only nodes on which the judged DaemonSet is played.
	DaemonNodes cluster.NodeSet
	// Unreduced makes every step a move of its own, also one that commutes with all others.
	Unreduced bool
}

// Simulation is a state with controllers. It lists and applies their moves; the parts below do the rest.
type Simulation struct {
	*schedule.State
	Actors []*Actor
	// Subject is the actor that is being judged.
	Subject *Actor
	// TooManyTies is set once Moves has left out some way of breaking a tie.
	TooManyTies bool

	Log       Log
	Scheduler Scheduler
	Budgets   Budgets
	templates podTemplateSet
	pods      podIndex
	admission admission
	claims    claimController
	kubelet   kubelet
	karpenter karpenter
	// autoscaler is nil unless nodes may be added.
	autoscaler *nodeAutoscaler

	catalog *Catalog
	options Options
	// topPriority is the highest among the workloads.
	topPriority int32
	// A step that commutes with all others is taken at once. These say which do not.
	lazyCreate, lazyReady, lazyGone bool
	// Cells, which the state rolls back.
	restarting, draining int32
}

// CompiledAs reports whether these options give the same simulation, for as long as it is not started.
// It takes the drivers to be the same.
func (sim *Simulation) CompiledAs(options Options) bool {
	own := sim.options
	if !slices.Equal(own.Workloads, options.Workloads) {
		return false
	}
	options.Workloads, options.Drivers, options.Loses = nil, nil, own.Loses
	own.Workloads, own.Drivers = nil, nil
	return reflect.DeepEqual(&own, &options)
}

// Actor is a workload in a simulation.
type Actor struct {
	*Workload
	controller
	// Scaling is nil unless the options ask for it and the actor has replicas.
	Scaling *Scaling

	namespace    *namespace
	podTemplates []*podTemplate
	// releases are the workload's, and its restart if the options has one.
	releases []*Release
	podSet   schedule.PodSet
	// present are the running pods, for Start.
	present       []presence
	undisruptable bool
	// heldUp is true for an ordered StatefulSet that has an unready pod.
	heldUp bool
	// earlierRuns end before a CronJob's run starts; each has that as its nextRun.
	earlierRuns []*Actor
	nextRun     *Actor

	pods []*Pod
	// Cells: how many of pods exist or did, how many of releases are in force, and how many names were given.
	created, released, named int32
}

// Pod is a pod with its place in its workload.
type Pod struct {
	*schedule.Pod
	Actor       *Actor
	Name        string
	podTemplate *podTemplate
	// slot is the ordinal in a StatefulSet, or the index of a custom owner's pod.
	slot int
	// cost is the pod's deletion cost.
	cost int32
	// neverStarted is true for an unready pod of the cluster that is still in phase Pending.
	neverStarted bool
	// chargedBeside is what the ResourceClaims of a pod of the cluster take beyond those of its template.
	chargedBeside admit.Charge
}

// podIndex finds the Pod of each pod of the state.
type podIndex struct {
	state   *schedule.State
	byIndex []*Pod
}

func (x *podIndex) add(p *Pod)              { x.byIndex = append(x.byIndex[:p.Index], p) }
func (x *podIndex) of(p *schedule.Pod) *Pod { return x.byIndex[p.Index] }
func (x *podIndex) all() []*Pod             { return x.byIndex[:len(x.state.Pods)] }

// presence is a pod of the cluster, ready to be put into the state.
type presence struct {
	source      *cluster.Pod
	podTemplate *podTemplate
	claims      []*schedule.Claim
	slot        int
	pin         cluster.NodeID
}

// controller is the logic of one kind of workload.
type controller interface {
	// plans lists the pods that it may make.
	plans() []schedule.Plan
	// adopt makes the actor's latest release take effect.
	adopt()
	// sync does the bookkeeping that needs no choice.
	sync()
	// creations lists the pods that it wants to create now.
	creations() []creation
	// moves lists the steps that it may take now or later.
	moves(add func(Move))
	digest() cluster.Digest
}

// Pods lists the actor's pods, those that are gone too.
func (a *Actor) Pods() []*Pod { return a.pods[:a.created] }

// release returns the one in force, or nil before the first.
func (a *Actor) release() *Release {
	if a.released == 0 {
		return nil
	}
	return a.releases[a.released-1]
}

func (a *Actor) replicas() int32 {
	if release := a.release(); release != nil {
		return release.Replicas
	}
	return 0
}

// PodSet returns the pods that the actor may have.
func (a *Actor) PodSet() schedule.PodSet { return a.podSet }

// revisions lists the actor's templates, that of a rollout restart included.
func (a *Actor) revisions() []*Revision {
	revisions := slices.Clip(a.Revisions)
	for _, restart := range a.releases[len(a.Releases):] {
		revisions = append(revisions, restart.Revision)
	}
	return revisions
}

// Outlook is what a simulation's controllers may do, as far as it tells nodes apart.
type Outlook struct {
	PodSets []schedule.PodSet
	// Apart lists sets whose nodes are not like those outside them.
	Apart []cluster.NodeSet
	// Sticky is true if it can matter to a controller which pods share a node.
	Sticky bool
}

// Outlook describes the simulation to package symmetry.
func (sim *Simulation) Outlook() Outlook {
	outlook := Outlook{
		Sticky: sim.Scheduler.preempting,
		Apart: []cluster.NodeSet{
			sim.options.DaemonNodes,
			sim.karpenter.undisruptable,
			sim.karpenter.patient,
			sim.karpenter.deadline,
		},
	}
	if sim.options.Drains || sim.options.Loses {
		outlook.Apart = append(outlook.Apart, sim.Budgets.finishedNodes()...)
	}
	for _, a := range sim.Actors {
		podSet := a.podSet
		if sim.Scheduler.preempting {
			// Pods that terminate can be what makes another preempt.
			podSet.Peak, podSet.PerNode = 2*podSet.Peak, 2*podSet.PerNode
		}
		outlook.PodSets = append(outlook.PodSets, podSet)
	}
	if sim.options.Grows {
		outlook.Apart = append(outlook.Apart, sim.autoscaler.poolSets()...)
	}
	return outlook
}

// Ranks reports whether a controller will choose among pods by who shares their node.
func (sim *Simulation) Ranks() bool {
	return slices.ContainsFunc(sim.Actors, func(a *Actor) bool {
		return a.Manager == Deployment && (a.Updates() || sim.rollsOut(a))
	})
}

// Deletes reports whether a controller will delete pods, at a time of its choosing.
func (sim *Simulation) Deletes() bool {
	return sim.options.RollsOut || slices.ContainsFunc(sim.Actors, func(a *Actor) bool { return a.Updates() })
}

// Digest covers the state that is not in the state.
func (sim *Simulation) Digest() cluster.Digest {
	digest := cluster.Digest(0).Int(int(sim.restarting))
	for _, f := range sim.Budgets.finished {
		digest = digest.Int(int(f.gone))
	}
	for _, ns := range sim.admission.rationed {
		for _, o := range ns.deviceObjects {
			digest = digest.Int(int(o.made))
		}
	}
	for _, a := range sim.Actors {
		digest = digest.Int(int(a.released)).And(a.digest())
	}
	return digest
}
