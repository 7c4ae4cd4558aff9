package search

import (
	"slices"

	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/kube/schedule"
)

// rules is what a mover's footprint says about the nodes that may be left to it.
type rules struct {
	// understood is false if a rule may hold it to any one node.
	understood bool
	// topologies are those with domains of several nodes. A rule may hold it to any one domain.
	topologies []*cluster.Topology
	closing    closing
	// spreads is true if a pod that leaves one node can close another.
	spreads bool
	// readsOthers is true if it reads pods of another workload, and readsLower if it outranks one of those.
	readsOthers, readsLower bool
	// reach is where its volumes are.
	reach cluster.NodeSet
	// mayPreempt and toCordoned say what its pods are allowed.
	mayPreempt, toCordoned bool
	// ownNamespace is true if it reads no pod of another namespace.
	ownNamespace bool
}

// closing counts the pods that a mover reads and that each close their node to it.
type closing struct {
	// inDomain is the most in one domain of its first topology, and onNode the most on one node.
	all, inDomain, onNode int
}

func (c closing) or(other closing) closing {
	return closing{max(c.all, other.all), max(c.inDomain, other.inDomain), max(c.onNode, other.onNode)}
}

// moverKey is equal for movers with the same rules.
type moverKey struct {
	workload *control.Workload
	likeness
}

func (e *Explorer) rulesOf(of mover) *rules {
	if of.rules != nil {
		return of.rules
	}
	key := moverKey{workload: of.workload}
	if of.pod != nil {
		key.likeness = e.likenessOf(of.pod)
	}
	return e.rulesRead.Get(key, func() *rules { return e.readRules(of, e.footprintsOfMover(of)) })
}

func (e *Explorer) readRules(of mover, footprints []*schedule.Footprint) *rules {
	r := &rules{understood: of.Volumes == 0, reach: e.view.AllNodes(), ownNamespace: true}
	r.toCordoned, _ = schedule.Returns(footprints[0].Pod.Spec)
	if of.pod != nil {
		r.reach, r.understood = e.view.Reach(of.pod)
	}
	own := func(pod *cluster.Pod) bool {
		return of.pod != nil && pod.Controller == of.pod.Controller || of.workload != nil && e.Catalog.Of(pod) == of.workload
	}
	for _, footprint := range footprints {
		r.mayPreempt = r.mayPreempt || footprint.Pod.MayPreempt(e.view)
		r.ownNamespace = r.ownNamespace && !footprint.ReadsElsewhere()
		if footprint.Plain() && len(e.deploying) == 0 {
			continue
		}
		for _, rule := range footprint.Rules {
			r.understood, r.spreads = r.understood && rule.Local, r.spreads || rule == schedule.TopologySpread
		}
		read := footprint.PodsRead(e.view)
		for _, claim := range footprint.Claims {
			read = append(read, e.view.PodsUsing(footprint.Pod.Namespace, claim)...)
		}
		counted := make(map[*cluster.Pod]bool, len(read))
		for _, pod := range read {
			counted[pod] = true
			r.readsOthers, r.readsLower = r.readsOthers || !own(pod), r.readsLower || e.view.Yields(pod, of.Priority)
		}
		coming, terms := 0, slices.Clone(footprint.Counts)
		for _, held := range footprint.Heeds {
			terms = append(terms, held.Term)
		}
		for i, theirs := range e.deployingFootprints() {
			reads := func(f *schedule.Footprint) bool { return footprint.Reads(e.view, f) }
			if other := e.deploying[i]; slices.ContainsFunc(theirs, reads) {
				coming += other.Peak(false)
				r.readsOthers = r.readsOthers || other != of.workload
				r.readsLower = r.readsLower || e.lowestPriorityOf(other) < of.Priority
				for _, f := range theirs {
					terms = append(terms, f.Imposes...)
				}
			}
		}
		if r.addTopologies(e.view, terms) || len(footprint.Ports) > 0 {
			r.closing = r.closing.or(r.count(counted, coming))
		}
	}
	return r
}

// addTopologies reports whether some term goes node by node. One that leaves out some nodes
// makes regions too, as a spread sends no pod to those.
func (r *rules) addTopologies(view *cluster.View, terms []cluster.Term) (perNode bool) {
	for _, term := range terms {
		if topology := view.Topology(term.TopologyKey); topology.PerNode() && view.AllNodes().Within(topology.Labelled) {
			perNode = true
		} else if !slices.Contains(r.topologies, topology) {
			r.topologies = append(r.topologies, topology)
		}
	}
	return perNode
}

// count takes running pods, and a number of pods that are yet to come.
func (r *rules) count(running map[*cluster.Pod]bool, coming int) closing {
	c := closing{all: len(running) + coming}
	onNode, inDomain := map[cluster.NodeID]int{}, map[cluster.Domain]int{}
	for pod := range running {
		n, domain := pod.Node(), cluster.NoDomain
		if n == cluster.NoNode {
			coming++
			continue
		}
		if len(r.topologies) > 0 {
			domain = r.topologies[0].Of[n]
		}
		onNode[n]++
		inDomain[domain]++
		c.onNode, c.inDomain = max(c.onNode, onNode[n]), max(c.inDomain, inDomain[domain])
	}
	c.inDomain += coming
	return c
}

// closedInRegion bounds the nodes of one region that the pods which a mover reads can close.
func (m *movement) closedInRegion(of mover, r *rules) int {
	if m.repeats || m.reshuffled.Exists() || len(m.tiers) > 0 && m.tiers[0].below > of.Priority {
		return r.closing.all
	}
	out := m.lost
	if m.out.Exists() {
		out += m.out.Len()
	}
	return min(r.closing.all, r.closing.inDomain+out*r.closing.onNode)
}

func (e *Explorer) footprintsOfMover(of mover) []*schedule.Footprint {
	if of.workload != nil {
		return e.footprintsOf(of.workload)
	}
	// A profile's default constraints go by the selector of the pod's controller.
	if e.view.Scheduler != nil && e.Catalog.Of(of.pod) != nil {
		return e.footprintsOf(e.Catalog.Of(of.pod))
	}
	pod, spec := of.pod, of.pod.Spec
	spec.NodeName = ""
	return []*schedule.Footprint{schedule.FootprintOf(e.view, &schedule.AdmittedPod{
		Namespace: pod.Namespace, Labels: pod.Labels, Spec: &spec, Requests: pod.Requests, Ports: pod.Ports,
		Terms: e.view.Terms(pod.Namespace, pod.Labels, spec.Affinity),
	})}
}

// With more regions than this, every node must have room.
const mostRegions = 64

// alwaysFindsNode reports whether preemption can never help a mover's pod: it
// outranks no pod that its rules read, and has room wherever they may send it.
func (m *movement) alwaysFindsNode(of mover) bool {
	r := m.rulesOf(of)
	if !r.mayPreempt || r.readsLower {
		return !r.mayPreempt
	}
	nodes := of.On.Among(r.reach).Among(m.view.Registered())
	if !r.toCordoned {
		nodes = nodes.Without(m.out)
	}
	if nodes.Empty() {
		return true
	}
	load := m.load
	if len(m.movers) <= mostCountedApart && (m.preemptions == nil || m.view.PodCount() <= mostCountedApart) {
		same := func(other mover) bool { return other.pod == of.pod && other.workload == of.workload }
		if i := slices.IndexFunc(m.movers, same); i >= 0 {
			others := slices.Clone(m.movers)
			others[i].Pods--
			load = m.loadOf(others)
		}
	}
	regions := []cluster.NodeSet{nodes}
	for _, topology := range r.topologies {
		regions = m.splitBy(topology, regions)
	}
	if !r.understood || of.Daemon || len(regions) > mostRegions {
		return load.Leaves(m.view, nodes, of.Group, nodes.Len())
	}
	// Where all of a region keeps room, it does not matter which of its nodes the rules close.
	return !slices.ContainsFunc(regions, func(region cluster.NodeSet) bool {
		// A pod that passes a cordon still cannot count on the room of a node that is dead.
		if living := region.Without(m.out); !living.Empty() {
			region = living
		}
		return !load.Leaves(m.view, region, of.Group, min(1+m.closedInRegion(of, r)+m.lost, region.Len()))
	})
}

// splitBy returns new sets of the nodes that each region has in each domain.
func (e *Explorer) splitBy(topology *cluster.Topology, regions []cluster.NodeSet) []cluster.NodeSet {
	var parts []cluster.NodeSet
	for _, region := range regions {
		for domain := range cluster.Domain(len(topology.Values)) {
			if len(parts) <= mostRegions && topology.Meets(region, domain) {
				parts = append(parts, e.view.NodesIn(topology, domain).Keep(region))
			}
		}
		if rest := region.Without(topology.Labelled); !rest.Empty() {
			parts = append(parts, rest)
		}
	}
	return parts
}

// rovesByPreemption reports whether the judged workload's pods may reach other nodes by preemption, in a restart that
// another phase follows.
func (p *play) rovesByPreemption() bool {
	restarts := p.Scenario.IsChain() && p.Scenario.Phases[0].Means == scenario.Deleting
	return restarts && p.outranksAny(p.groupOf(p.Workload).Priority) && p.subjectMayPreempt()
}

// subjectMayPreempt reports whether the judged workload may lack a node when the scenario replaces its pods.
func (p *play) subjectMayPreempt() bool {
	own := mover{Group: p.groupOf(p.Workload), workload: p.Workload}
	own.Pods = int64(p.Workload.Peak(true))
	if own.Daemon {
		own.Pods = 2
	}
	return p.ownPhase() && slices.ContainsFunc(p.possibleMovements(), func(m *movement) bool {
		with := *m
		with.movers = append(slices.Clip(m.movers), own)
		with.load = with.loadOf(with.movers)
		return !with.alwaysFindsNode(own)
	})
}
