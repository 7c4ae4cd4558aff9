package control

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/schedule"
	"github.com/berth/berth/locality"
)

// Script says who plays in a world and what may happen to them.
type Script struct {
	// Workloads are those whose pods may move. The first is the one being judged.
	Workloads []*Workload
	Facts     *fact.Set
	Drivers   locality.Drivers
	Scored    bool

	// What may happen after the deploy.
	RollsOut, Drains, Loses, Upgrades bool

	// Grows lets an autoscaler add the cluster's spare nodes.
	Grows bool
	// DaemonNodes, if it exists, holds the only nodes on which the judged DaemonSet is played.
	DaemonNodes cluster.NodeSet
	// Unreduced makes every step a move of its own, also one that commutes with all others.
	Unreduced bool
}

// World is a scene with controllers.
type World struct {
	*schedule.Scene
	Actors []*Actor
	// Focus is the actor that is being judged.
	Focus *Actor
	// TooManyTies is set once Moves has left out some way of breaking a tie.
	TooManyTies bool

	catalog *Catalog
	script  Script
	moulds  []*mould
	quotas  []*quota
	budgets []*budget
	// pods is by schedule.Pod.Index.
	pods []*Pod
	// claimProblems gives the claims that a LimitRange refuses.
	claimProblems      map[*schedule.Request]string
	undisruptableNodes cluster.NodeSet

	// A step that commutes with all others is taken at once. These say which do not.
	lazyCreate, lazyReady, lazyGone bool
	// preempting is true if some pod outranks another.
	preempting bool
	// ephemeral is true if some pod has an ephemeral volume.
	ephemeral bool

	// Cells, which the scene rolls back.
	restarting, draining, logged int32
	log                          []event
}

// Actor is a workload in a world.
type Actor struct {
	*Workload
	controller
	moulds []*mould
	// releases are the workload's, and its restart if the script has one.
	releases []*Release
	party    schedule.Party
	// present are the running pods, for Start.
	present       []presence
	undisruptable bool

	pods []*Pod
	// Cells: how many of pods exist or did, how many of releases are in force, and how many names were given.
	born, released, named int32
}

// Pod is a pod with its place in its workload.
type Pod struct {
	*schedule.Pod
	Actor *Actor
	Name  string
	mould *mould
	// slot is the ordinal in a StatefulSet, or the index of a custom owner's pod.
	slot int
	// cost is the pod's deletion cost.
	cost int32
}

// presence is a pod of the cluster, ready to be put into the scene.
type presence struct {
	source *cluster.Pod
	mould  *mould
	claims []*schedule.Claim
	slot   int
	pin    cluster.NodeID
}

// controller is the logic of one kind of workload.
type controller interface {
	// plans lists the pods that it may make.
	plans() []schedule.Plan
	// adopt makes the actor's latest release take effect.
	adopt()
	// sync does the bookkeeping that needs no choice.
	sync()
	// births lists the pods that it wants to create now.
	births() []birth
	// moves lists the steps that it may take now or later.
	moves(add func(Move))
	digest() cluster.Digest
}

// Pods lists the actor's pods, those that are gone too.
func (a *Actor) Pods() []*Pod { return a.pods[:a.born] }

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

// Party returns the pods that the actor may have.
func (a *Actor) Party() schedule.Party { return a.party }

// NewWorld compiles a script. The world has no pods until Start.
func (c *Catalog) NewWorld(script Script) *World {
	lifted := make(map[*cluster.Pod]bool, len(script.Workloads[0].Running))
	for i, workload := range script.Workloads {
		for _, pod := range workload.Running {
			if i > 0 || !script.DaemonNodes.Exists() || script.DaemonNodes.Has(daemonNode(c.View, pod)) {
				lifted[pod] = true
			}
		}
	}
	w := &World{catalog: c, script: script}
	w.Scene = schedule.NewScene(schedule.Setup{View: c.View, Facts: script.Facts, Lifted: lifted, Drivers: script.Drivers, Scored: script.Scored})
	var namespaces []string
	for _, workload := range script.Workloads {
		w.addActor(workload)
		if !slices.Contains(namespaces, workload.Namespace) {
			namespaces = append(namespaces, workload.Namespace)
		}
	}
	for _, namespace := range namespaces {
		w.addQuotas(namespace)
		w.addBudgets(namespace)
	}
	w.addLoneClaims()
	w.checkClaimSizes()
	if script.Upgrades {
		w.findUndisruptable()
	}
	w.Seal()
	w.chooseLaziness()
	return w
}

func (w *World) addActor(workload *Workload) {
	a := &Actor{Workload: workload, releases: workload.Releases, present: make([]presence, 0, len(workload.Running))}
	if w.Actors = append(w.Actors, a); w.Focus == nil {
		w.Focus = a
	}
	rollsOut := a == w.Focus && w.script.RollsOut && a.restart != nil
	if rollsOut {
		a.releases = append(slices.Clip(a.releases), a.restart)
	}
	a.party.Peak = a.Peak(rollsOut)
	switch a.Manager {
	case StatefulSet:
		a.controller = w.newStatefulSet(a)
	case DaemonSet:
		a.controller = w.newDaemonSet(a)
	case Custom, Bare:
		a.controller = w.newSingles(a)
	default:
		a.controller = w.newDeployment(a)
	}
	a.party.Plans = a.plans()
	for _, p := range a.present {
		if plan := (schedule.Plan{Template: p.mould.Template, Claims: p.claims, Pin: cluster.NoNode}); p.mould.holding || p.source.Node() == cluster.NoNode {
			a.party.Plans = append(a.party.Plans, plan)
		}
	}
}

// revisions lists the actor's templates, that of a rollout restart included.
func (a *Actor) revisions() []*Revision {
	if last := a.releases[len(a.releases)-1]; last.Stage == Restarted {
		return append(slices.Clip(a.Revisions), last.Revision)
	}
	return a.Revisions
}

// addLoneClaims adds the manifests' other claims where they compete for free volumes or for quota.
func (w *World) addLoneClaims() {
	if len(w.quotas) == 0 && !w.HasFreeVolumes() {
		return
	}
	for _, object := range w.View.AppliedOfKind("PersistentVolumeClaim") {
		w.ClaimNamed(object.Namespace, object.Name, nil)
	}
}

func (w *World) checkClaimSizes() {
	check := func(c *schedule.Claim) {
		if !c.Exists {
			if problem := claimProblem(limitItems(w.View, w.Facts, c.Namespace, corev1.LimitTypePersistentVolumeClaim), c.Size); problem != "" {
				if w.claimProblems == nil {
					w.claimProblems = map[*schedule.Request]string{}
				}
				w.claimProblems[c.Request] = problem
			}
		}
	}
	for _, a := range w.Actors {
		for _, plan := range a.party.Plans {
			for _, c := range plan.Claims {
				check(c)
			}
		}
	}
}

// chooseLaziness finds the steps whose timing can change an outcome.
func (w *World) chooseLaziness() {
	attracted := false
	for _, m := range w.moulds {
		attracted, w.ephemeral = attracted || m.Attracted(), w.ephemeral || len(m.ephemerals) > 0
		w.preempting = w.preempting || m.Preempts() && slices.ContainsFunc(w.moulds, func(other *mould) bool { return other.Priority < m.Priority })
	}
	// A terminating pod only takes choices away, unless it attracts pods, invites preemption or sways a score.
	w.lazyGone = w.script.Unreduced || attracted || w.preempting || w.script.Scored
	// Creation only enables, unless it takes quota that another could have had.
	w.lazyCreate = w.script.Unreduced || len(w.quotas) > 0 && !w.quotasHold() && (len(w.Actors) > 1 || len(w.Claims()) > 1)
	// So does readiness, unless it ranks the victims of a preemption or of a scale-down.
	w.lazyReady = w.script.Unreduced || w.preempting && len(w.budgets) > 0 || slices.ContainsFunc(w.Actors, func(a *Actor) bool {
		return a.Manager == Deployment && a.Updates() && (a.Releases[0].Replicas < a.Latest().Replicas || a.Releases[0].Stage == Live && len(a.Running) < int(a.Releases[0].Replicas))
	})
}

// Outlook describes the world to schedule.Scene.Classify.
func (w *World) Outlook() schedule.Outlook {
	outlook := schedule.Outlook{Sticky: w.preempting, Apart: []cluster.NodeSet{w.script.DaemonNodes, w.undisruptableNodes}}
	for _, a := range w.Actors {
		party := a.party
		if w.preempting {
			// Pods that terminate can be what makes another preempt.
			party.Peak, party.PerNode = 2*party.Peak, 2*party.PerNode
		}
		outlook.Parties = append(outlook.Parties, party)
	}
	if w.script.Grows {
		outlook.Apart = append(outlook.Apart, w.poolSets()...)
	}
	return outlook
}

// Ranks reports whether a controller will choose among pods by who shares their node.
func (w *World) Ranks() bool {
	return slices.ContainsFunc(w.Actors, func(a *Actor) bool {
		return a.Manager == Deployment && (a.Updates() || a == w.Focus && w.script.RollsOut)
	})
}

// Deletes reports whether a controller will delete pods, at a time of its choosing.
func (w *World) Deletes() bool {
	return w.script.RollsOut || slices.ContainsFunc(w.Actors, func(a *Actor) bool { return a.Updates() })
}

// Digest covers the state that is not in the scene.
func (w *World) Digest() cluster.Digest {
	digest := cluster.Digest(0).Int(int(w.restarting))
	for _, a := range w.Actors {
		digest = digest.Int(int(a.released)).And(a.digest())
	}
	return digest
}
