package control

import (
	"math"
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/schedule"
)

// builder compiles a simulation. What it holds is not needed once the simulation runs.
type builder struct {
	sim        *Simulation
	namespaces []*namespace
	// namesOrdinals is true if some workload's rule tells the pods of a StatefulSet apart.
	namesOrdinals bool
}

// NewSimulation compiles a set of options. The simulation has no pods until Start.
func (c *Catalog) NewSimulation(options Options) *Simulation {
	options.Workloads = c.withEarlierRuns(options.Workloads)
	sim := c.emptySimulation(options)
	b := builder{sim: sim}
	for _, workload := range options.Workloads {
		sim.topPriority = max(sim.topPriority, c.Priority(workload))
		b.namesOrdinals = b.namesOrdinals || c.namesOrdinals(workload)
	}
	for _, workload := range options.Workloads {
		b.addActor(workload)
	}
	var drained *Actor
	if options.Drains {
		drained = sim.Subject
	}
	for _, ns := range b.namespaces {
		sim.admission.addQuotas(ns)
		sim.admission.ration(ns)
		sim.Budgets.add(ns, drained)
		ns.findCoupling()
		ns.chainRuns(c)
	}
	b.addLoneClaims()
	sim.admission.checkClaimSizes(sim.Actors)
	sim.admission.openClaims = slices.DeleteFunc(slices.Clone(sim.Storage.Claims()), func(c *schedule.Claim) bool {
		return c.Ephemeral || c.Exists && c.Volume != nil
	})
	if options.Upgrades {
		sim.karpenter.meet(c, sim.Actors, sim.Budgets.all)
	}
	sim.admission.judgeRations()
	sim.Seal()
	b.chooseLaziness()
	return sim
}

// emptySimulation connects the parts of a simulation that has no actors yet.
func (c *Catalog) emptySimulation(options Options) *Simulation {
	state := schedule.NewState(schedule.Setup{
		View: c.View, Facts: options.Facts, Lifted: options.lifted(c.View),
		Drivers: options.Drivers, Scored: options.Scored, Floor: options.Floor,
	})
	sim := &Simulation{State: state, catalog: c, options: options, topPriority: math.MinInt32}
	sim.Log, sim.pods = Log{state: state}, podIndex{state: state}
	sim.templates = podTemplateSet{state: state, catalog: c, workloads: options.Workloads}
	sim.Budgets = Budgets{state: state, catalog: c}
	sim.admission = admission{state: state, catalog: c, namespaces: map[string]*namespace{}}
	sim.claims = claimController{state: state, log: &sim.Log, admission: &sim.admission, unreduced: options.Unreduced}
	sim.kubelet = kubelet{state, &sim.Log}
	sim.karpenter = karpenter{state: state, kubelet: &sim.kubelet}
	if options.Grows {
		sim.autoscaler = &nodeAutoscaler{state, &sim.Log}
	}
	sim.Scheduler = Scheduler{
		state: state, log: &sim.Log, pods: &sim.pods, kubelet: &sim.kubelet, claims: &sim.claims,
		autoscaler: sim.autoscaler, tooManyTies: &sim.TooManyTies,
	}
	return sim
}

// lifted holds the cluster's pods that a simulation takes over.
func (o *Options) lifted(view *cluster.View) map[*cluster.Pod]bool {
	lifted := make(map[*cluster.Pod]bool, len(o.Workloads[0].Running))
	for i, workload := range o.Workloads {
		for _, pod := range workload.Running {
			if i > 0 || !o.DaemonNodes.Exists() || o.DaemonNodes.Has(daemonNode(view, pod)) {
				lifted[pod] = true
			}
		}
	}
	return lifted
}

func (b *builder) addActor(workload *Workload) {
	sim := b.sim
	a := &Actor{Workload: workload, releases: workload.Releases, present: make([]presence, 0, len(workload.Running))}
	if sim.Actors = append(sim.Actors, a); sim.Subject == nil {
		sim.Subject = a
	}
	rollsOut := sim.rollsOut(a) && a.restart != nil
	if rollsOut {
		a.releases = append(slices.Clip(a.releases), a.restart)
		if sim.options.RollsOutAgain {
			a.releases = append(a.releases, sim.catalog.restartOf(workload, a.restart))
		}
	}
	a.podSet.Peak, a.heldUp = a.Peak(rollsOut), a.unreadyInOrder() != nil
	switch a.Manager {
	case StatefulSet:
		a.controller = b.newStatefulSet(a)
	case DaemonSet:
		a.controller = b.newDaemonSet(a)
	case Custom, Bare:
		a.controller = b.newSingles(a)
	default:
		a.controller = b.newDeployment(a)
	}
	if sim.options.Scales {
		b.prepareScaling(a)
	}
	a.namespace = b.namespaceNamed(a.Namespace)
	a.namespace.actors = append(a.namespace.actors, a)
	a.namespace.podTemplates = append(a.namespace.podTemplates, a.podTemplates...)
	if slices.ContainsFunc(a.podTemplates, func(m *podTemplate) bool { return len(m.ephemerals) > 0 }) {
		sim.claims.withEphemerals = append(sim.claims.withEphemerals, a)
	}
	a.podSet.Plans = a.plans()
	a.podSet.Plans = append(a.podSet.Plans, sim.templates.earlierPlans(a.podSet.Plans)...)
	for _, p := range a.present {
		if p.podTemplate.holding || p.source.Node() == cluster.NoNode {
			plan := schedule.Plan{Template: p.podTemplate.Template, Claims: p.claims, Pin: cluster.NoNode}
			a.podSet.Plans = append(a.podSet.Plans, plan)
		}
	}
}

// addLoneClaims adds the manifests' other claims where they compete for free volumes or for quota.
func (b *builder) addLoneClaims() {
	sim := b.sim
	// Ephemeral claims are made with their pods, so they are not among the state's yet.
	if len(sim.admission.quotas) == 0 && len(sim.claims.withEphemerals) == 0 && !sim.Storage.HasFreeVolumes() {
		return
	}
	for _, object := range sim.View.AppliedOfKind("PersistentVolumeClaim") {
		sim.Storage.ClaimNamed(object.Namespace, object.Name, nil)
	}
}

// chooseLaziness finds the steps whose timing can change an outcome.
func (b *builder) chooseLaziness() {
	sim := b.sim
	attracted, lowest := false, int32(math.MaxInt32)
	for _, m := range sim.templates.all {
		attracted, lowest = attracted || m.Attracted(), min(lowest, m.Priority)
	}
	sim.Scheduler.preempting = slices.ContainsFunc(sim.templates.all, func(m *podTemplate) bool {
		return m.Preempts() && m.Priority > lowest
	})
	// A terminating pod only takes choices away, unless it attracts pods, invites preemption or sways a score.
	lingers := attracted || sim.Scheduler.preempting || sim.options.PreemptsOthers
	sim.lazyGone = sim.options.Unreduced || lingers || sim.options.Scored
	// Creation only enables, unless it takes quota that another could have had.
	unlike := len(sim.Actors) > 1 || sim.Subject.Manager.PerNode() || sim.Subject.Manager == Custom ||
		len(sim.Storage.Claims())+len(sim.claims.withEphemerals) > 1 || sim.admission.rationsAreContested()
	withTerminating := func(a *Actor) int { return 2 * a.podSet.Peak }
	sim.lazyCreate = sim.options.Unreduced || unlike && len(sim.admission.quotas) > 0 &&
		(!sim.admission.quotasHold() || lingers && !sim.admission.quotasHoldFor(withTerminating))
	// So does readiness, unless it ranks the victims of a preemption or of a scale-down,
	// or a victim may go before another pod is ready.
	sim.lazyReady = sim.options.Unreduced ||
		sim.Scheduler.preempting && (len(sim.Budgets.all) > 0 || sim.options.CountsReady) ||
		slices.ContainsFunc(sim.Actors, func(a *Actor) bool {
			first := a.Releases[0]
			grows := first.Replicas < a.Latest().Replicas || first.Stage == Live && len(a.Running) < int(first.Replicas)
			return a.Manager == Deployment && a.Updates() && grows
		})
}

// namespaceNamed adds the namespace at first use.
func (b *builder) namespaceNamed(name string) *namespace {
	byName := b.sim.admission.namespaces
	if byName[name] == nil {
		byName[name] = &namespace{name: name}
		b.namespaces = append(b.namespaces, byName[name])
	}
	return byName[name]
}
