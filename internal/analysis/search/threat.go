package search

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/schedule"
)

// rules is what a mover's footprint says about the nodes that may be left to it.
type rules struct {
	// understood is false if a rule may hold it to any one node.
	understood bool
	// topologies are those with domains of several nodes. A rule may hold it to any one domain.
	topologies []*cluster.Topology
	// closing is how many nodes the pods that it reads can close, one each.
	closing int
	// readsOthers is true if it reads pods of another workload, and readsLower if it outranks one of those.
	readsOthers, readsLower bool
	// reach is where its volumes are.
	reach cluster.NodeSet
}

func (m *movement) rulesOf(of mover, footprints []*schedule.Footprint) rules {
	r := rules{understood: of.Volumes == 0, reach: m.view.AllNodes()}
	if of.pod != nil {
		r.reach, r.understood = m.view.Reach(of.pod)
	}
	own := func(pod *cluster.Pod) bool {
		return of.pod != nil && pod.Controller == of.pod.Controller || of.workload != nil && m.Catalog.Of(pod) == of.workload
	}
	for _, footprint := range footprints {
		if footprint.Plain() && len(m.deploying) == 0 {
			continue
		}
		for _, rule := range footprint.Rules {
			r.understood = r.understood && rule.Local
		}
		read := footprint.PodsRead(m.view)
		for _, claim := range footprint.Claims {
			read = append(read, m.view.PodsUsing(footprint.Pod.Namespace, claim)...)
		}
		counted := make(map[*cluster.Pod]bool, len(read))
		for _, pod := range read {
			counted[pod] = true
			r.readsOthers, r.readsLower = r.readsOthers || !own(pod), r.readsLower || m.view.Yields(pod, of.Priority)
		}
		closing, terms := len(counted), slices.Clone(footprint.Counts)
		for _, held := range footprint.Heeds {
			terms = append(terms, held.Term)
		}
		for i, theirs := range m.deployingFootprints() {
			if other := m.deploying[i]; slices.ContainsFunc(
				theirs,
				func(f *schedule.Footprint) bool { return footprint.Reads(m.view, f) },
			) {
				closing += other.Peak(false)
				r.readsOthers = r.readsOthers || other != of.workload
				r.readsLower = r.readsLower || m.lowestPriorityOf(other) < of.Priority
				for _, f := range theirs {
					terms = append(terms, f.Imposes...)
				}
			}
		}
		r.add(m.view, terms, closing, len(footprint.Ports) > 0)
	}
	return r
}

func (r *rules) add(view *cluster.View, terms []cluster.Term, podsRead int, perNode bool) {
	for _, term := range terms {
		if topology := view.Topology(term.TopologyKey); topology.PerNode() {
			perNode = true
		} else if !slices.Contains(r.topologies, topology) {
			r.topologies = append(r.topologies, topology)
		}
	}
	if perNode {
		r.closing = max(r.closing, podsRead)
	}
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
	footprints := m.footprintsOfMover(of)
	if !slices.ContainsFunc(footprints, func(f *schedule.Footprint) bool { return f.Pod.MayPreempt(m.view) }) {
		return true
	}
	r := m.rulesOf(of, footprints)
	if r.readsLower {
		return false
	}
	nodes := of.On.Among(r.reach).Among(m.view.Registered())
	if toCordoned, _ := schedule.Returns(footprints[0].Pod.Spec); !toCordoned {
		nodes = nodes.Without(m.out)
	}
	if nodes.Empty() {
		return true
	}
	load := m.load
	if len(m.movers) <= mostCountedApart && (m.victims == nil || m.view.PodCount() <= mostCountedApart) {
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
		return !load.Leaves(m.view, region, of.Group, min(1+r.closing+m.lost, region.Len()))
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
