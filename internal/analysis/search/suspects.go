package search

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/schedule"
)

// anyPreemptors lists movers that stand for all displaceable pods which could preempt.
func (m *movement) anyPreemptors() []mover {
	if !m.large() {
		return m.oneOfEachController(slices.Concat(m.sorts()...))
	}
	// near gives, by priority, all the nodes of such pods. It seldom changes, unlike the nodes of the lower ones.
	near, asks := map[int32]cluster.NodeSet{}, map[cluster.Digest]cluster.Resources{}
	for _, one := range m.displaceable() {
		if asks[classOf(one)] = one.Each; !m.outranksAnyOn(one.Group) {
			continue
		}
		if !near[one.Priority].Exists() {
			near[one.Priority] = m.view.NoNodes()
		}
		near[one.Priority].Join(one.On)
	}
	if len(near) == 0 {
		return nil
	}
	found := m.suspectsNear(near).In(m.view)
	// On a cluster with room, the largest with the same regions stands for all.
	largest := moversOf(found, func(n namespaceSuspects) []suspect { return n.byRegions })
	for i, one := range largest {
		largest[i].Each = asks[classOf(one)]
	}
	if m.boundPreemptions(); !slices.ContainsFunc(largest, func(one mover) bool { return !m.alwaysFindsNode(one) }) {
		return largest
	}
	return moversOf(found, func(n namespaceSuspects) []suspect { return n.bySize })
}

func classOf(m mover) cluster.Digest {
	return m.On.Digest().Int(int(m.Priority)).With(uint64(m.Volumes))
}

// oneOfEachController leaves out the pods that have no node, and those that are like an earlier one.
func (e *Explorer) oneOfEachController(pods []*cluster.Pod) []mover {
	var movers []mover
	seen := map[likeness]bool{}
	for _, pod := range pods {
		if key := e.likenessOf(pod); pod.Displaced() && pod.Node() != cluster.NoNode && !seen[key] {
			seen[key], movers = true, append(movers, e.replacementOf(pod))
		}
	}
	return movers
}

// namespaceSuspects is the pods of a namespace that could preempt, merged in two ways.
type namespaceSuspects struct{ byRegions, bySize []suspect }

// suspect stands for movers that differ at most in their size, and in how many nodes their rules close.
type suspect struct {
	key cluster.Digest
	// closing is the most of any, and one has all the rest.
	closing
	one *mover
}

// suspects merges those with equal keys.
type suspects struct {
	list  []suspect
	index map[cluster.Digest]int
}

func (s *suspects) add(other suspect) {
	if i, known := s.index[other.key]; known {
		s.list[i].closing = s.list[i].or(other.closing)
		return
	}
	if s.index == nil {
		s.index = map[cluster.Digest]int{}
	}
	s.index[other.key], s.list = len(s.list), append(s.list, other)
}

// moversOf merges one list of each namespace.
func moversOf(found []namespaceSuspects, listOf func(namespaceSuspects) []suspect) []mover {
	var all suspects
	for _, namespace := range found {
		for _, one := range listOf(namespace) {
			all.add(one)
		}
	}
	movers := make([]mover, len(all.list))
	for i, s := range all.list {
		movers[i] = *s.one
		movers[i].rules = new(*s.one.rules)
		movers[i].rules.closing = s.closing
	}
	return movers
}

// suspectsNear asks for the pods that have only the nodes which near gives for their priority.
func (e *Explorer) suspectsNear(near map[int32]cluster.NodeSet) cluster.NamespaceQuestion[namespaceSuspects] {
	question := cluster.NamespaceQuestion[namespaceSuspects]{Identity: cluster.Digest(0).Text("suspects")}
	for priority, nodes := range near {
		question.Identity += nodes.Digest().Int(int(priority))
	}
	for _, ref := range e.Catalog.Released() {
		question.Afresh = append(question.Afresh, ref.Namespace)
	}
	for i, footprints := range e.deployingFootprints() {
		namespace := e.deploying[i].Namespace
		if slices.ContainsFunc(footprints, (*schedule.Footprint).ImposesElsewhere) {
			namespace = cluster.AllNamespaces
		}
		question.Afresh = append(question.Afresh, namespace)
	}
	question.Answer = func(namespace string) (namespaceSuspects, bool) {
		var pods []*cluster.Pod
		var last *cluster.Pod
		isNear := false
		for _, pod := range e.view.PodsIn(namespace) {
			if !pod.Displaced() {
				continue
			}
			if last == nil || pod.Sort() != last.Sort() {
				nodes := near[e.nextPriorityOf(pod)]
				last, isNear = pod, nodes.Exists() && e.replacementLike(pod).On.Within(nodes)
			}
			if isNear {
				pods = append(pods, pod)
			}
		}
		return e.suspectsAmong(pods)
	}
	return question
}

// suspectsAmong also reports whether their rules read only pods of their own namespace.
func (e *Explorer) suspectsAmong(pods []*cluster.Pod) (found namespaceSuspects, ownNamespace bool) {
	var byRegions, bySize suspects
	ownNamespace = true
	for _, m := range e.oneOfEachController(pods) {
		r := e.readRules(m, e.footprintsOfMover(m))
		key := classOf(m).And(r.reach.Digest())
		key = key.Flag(r.understood).Flag(r.readsLower).Flag(r.mayPreempt).Flag(r.toCordoned)
		for _, topology := range r.topologies {
			key = key.Text(topology.Key)
		}
		m.rules = r
		byRegions.add(suspect{key, r.closing, &m})
		bySize.add(suspect{key.And(m.Each.Digest()), r.closing, &m})
		ownNamespace = ownNamespace && r.ownNamespace
	}
	return namespaceSuspects{byRegions.list, bySize.list}, ownNamespace
}
