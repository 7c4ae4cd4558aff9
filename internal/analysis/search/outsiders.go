package search

import (
	"math"
	"slices"
	"sort"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
)

// area adds participants until no outsider looks for a node that one of their pods could take.
type area struct {
	*play
	members *workloadSet
	// nodes are those that the members have pods on, or may get pods on.
	nodes cluster.NodeSet
	// waiting are the workloads that place pods and are no members yet.
	waiting []*control.Workload
	// closed counts the members whose relations and nodes have been added.
	closed int
	// families holds those of the pods whose workloads have been added.
	families map[cluster.Digest]bool
}

func (p *play) newArea(seeds []*control.Workload) *area {
	within := *p
	within.everyone, within.daemonNodes = true, cluster.NodeSet{}
	return &area{
		play: &within, members: workloadSetOf(seeds), nodes: p.view.NoNodes(), waiting: slices.Clone(p.deploying),
		families: map[cluster.Digest]bool{},
	}
}

func (a *area) addOwnerOf(pod *cluster.Pod) {
	if !a.families[pod.Family()] {
		a.families[pod.Family()] = true
		a.members.add(a.Catalog.Of(pod))
	}
}

// grow reports false if the members come to more than the most.
func (a *area) grow(most int) bool {
	var looked cluster.NodeSet
	for a.closed < len(a.members.list) {
		if !a.closeOverRelations(a.members, a.closed, most) {
			return false
		}
		for _, w := range a.members.list[a.closed:] {
			a.nodes.Join(a.groupOf(w).On).Join(a.nodesOf(w))
		}
		a.addDonors()
		for _, pool := range a.mixedPools() {
			if pool.spares.Meets(a.nodes) {
				a.nodes.Join(pool.spares)
			}
		}
		if a.closed = len(a.members.list); looked.Exists() && a.nodes.Within(looked) {
			continue
		}
		looked = a.nodes.Clone()
		for _, w := range a.waiting {
			if w.Ref != a.Workload.Ref && (a.groupOf(w).On.Meets(a.nodes) || a.nodesOf(w).Meets(a.nodes)) {
				a.members.add(w)
			}
		}
		if a.displaces() && !a.addDisplaced(most) {
			return false
		}
	}
	return len(a.members.list) <= most
}

// mixedPool is a pool whose nodes of several kinds count against one limit.
type mixedPool struct {
	spares cluster.NodeSet
	// sure is how many nodes it can add, of whichever kinds.
	sure int
}

func (e *Explorer) findMixedPools() (pools []mixedPool) {
	for i := range e.view.Pools {
		pool := &e.view.Pools[i]
		if !e.Grows || len(pool.Kinds) < 2 {
			continue
		}
		spares := e.view.NodesWhere(func(n *cluster.Node) bool { return n.Pool == pool })
		sure := min(pool.Room, spares.Len())
		for _, kind := range pool.Kinds {
			nodes := slices.Repeat([]*corev1.Node{kind.Node}, sure)
			sure = sort.Search(sure, func(before int) bool { return !pool.Affords(nodes[:before+1]) })
		}
		pools = append(pools, mixedPool{spares, sure})
	}
	return pools
}

// addDonors takes in the nodes from which a victim of a preemption may come to the area.
func (a *area) addDonors() {
	for _, m := range a.possibleMovements() {
		for grew := m.preemptions != nil; grew; {
			grew = false
			for _, group := range m.preemptions.Victims.Groups {
				if group.On.Meets(a.nodes) && !group.From.Within(a.nodes) {
					a.nodes.Join(group.From)
					grew = true
				}
			}
		}
	}
}

func (a *area) addDisplaced(most int) bool {
	if a.large() && a.targeted.Len() > 1 && !a.played().Upgrades() {
		return a.addDisplacedBySort(most)
	}
	for n := range a.targeted.All() {
		for _, pod := range a.view.Nodes[n].Pods {
			// In an upgrade the node comes back, so a pod that nothing replaces gives its room to others.
			leaves := !pod.Stays() && a.played().Upgrades() && a.nodes.Has(n)
			if leaves {
				a.addOwnerOf(pod)
			} else if pod.Displaced() {
				a.addIfNear(a.replacementOf(pod))
			}
		}
		if len(a.members.list) > most {
			return false
		}
	}
	return true
}

func (a *area) addIfNear(m mover) {
	switch {
	case !m.On.Meets(a.nodes):
	case m.workload != nil:
		a.members.add(m.workload)
	default:
		a.addOwnerOf(m.pod)
	}
}

// addDisplacedBySort passes over the pods of other pools at one look.
func (a *area) addDisplacedBySort(most int) bool {
	for _, pods := range a.sorts() {
		if !a.replacementOf(pods[0]).On.Meets(a.nodes) {
			continue
		}
		for _, pod := range pods {
			if pod.Node() != cluster.NoNode && a.targeted.Has(pod.Node()) {
				if a.addOwnerOf(pod); len(a.members.list) > most {
					return false
				}
			}
		}
	}
	return true
}

// withOutsiders returns the play with every workload that looks for the participants' nodes, and with
// these victims. It reports false if they are too many. A search tells if further victims matter.
func (p *play) withOutsiders(victims []*cluster.Pod) (*play, bool) {
	// So many nodes of its own pool displace too many.
	if p.large() && p.displaces() && p.groupOf(p.Workload).On.Among(p.targeted).Len() > mostActors {
		return nil, false
	}
	a := p.newArea(p.participants)
	for _, pod := range victims {
		a.addOwnerOf(pod)
	}
	if !a.grow(mostActors) || tooLarge(a.members.list) {
		return nil, false
	}
	wider := a.play
	if wider.core == nil {
		wider.core = p.participants
	}
	wider.participants = a.members.list
	slices.SortFunc(wider.participants[1:], byName)
	return wider, true
}

// allThatMatter lists the subjects, every workload that looks for their nodes, and all
// that any of these outranks there. It returns nil if they are more than the most.
func (p *play) allThatMatter(subjects []*control.Workload, most int) []*control.Workload {
	a := p.newArea(subjects)
	for top := int32(math.MinInt32); a.closed < len(a.members.list); {
		if !a.grow(most) {
			return nil
		}
		for _, w := range a.members.list {
			if w == p.Workload && p.ownPhase() || p.placesPods(w) {
				top = max(top, p.groupOf(w).Priority)
			}
		}
		for n := range a.nodes.Among(p.view.NodesBelow(top)).All() {
			for _, pod := range p.view.Nodes[n].Pods {
				if p.view.Yields(pod, top) {
					a.addOwnerOf(pod)
				}
			}
		}
	}
	slices.SortFunc(a.members.list[1:], byName)
	return a.members.list
}

// With more pods than this looking for nodes, a crowd's histories are too many for any search.
const mostPodsSearchedInCrowd = 40

// hopeless reports whether only single histories can be played of the participants.
func (p *play) hopeless() bool {
	pods := 0
	for _, m := range p.possibleMovements() {
		moving := 0
		for _, other := range m.movers {
			if other.workload == nil || p.takesPart(other.workload) {
				moving += int(other.Pods)
			}
		}
		pods = max(pods, moving)
	}
	full := len(p.view.Nodes) > 0 && p.sized() && podsOf(p.participants) > mostPodsSearchedInCrowd
	return pods > mostPodsSearchedInCrowd || full
}
