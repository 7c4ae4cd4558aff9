package search

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth/berth/internal/analysis/prove"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
)

// addThreat allows for the preemptions of a mover that may lack a node.
func (m *movement) addThreat(threat mover) {
	t, r := m.tierOf(threat.Priority), m.rulesOf(threat)
	nodes := threat.On.Among(r.reach)
	t.nodes.Join(nodes)
	times, counted := m.timesPlaced(threat)
	if !counted || !r.understood || r.readsOthers {
		t.uncounted.Join(nodes)
		return
	}
	// A pod preempts once, as the node is then kept for it. But a spread, or a rule
	// over several nodes, can take that node away again whenever a sibling comes or goes.
	if r.spreads || len(r.topologies) > 0 {
		times *= max(m.timesPlacedWithSiblings(threat), times)
	}
	one := prove.Preemptor{Times: times, Asks: threat.Each, On: nodes, AnyOn: m.view.NoNodes()}
	if slices.ContainsFunc(m.deploying, hasNominee) {
		one.AnyOn = nodes
	}
	if threat.Volumes > 0 {
		left := m.slotsLeft()
		t.shortOfSlots.Join(m.view.NodesWhere(func(n *cluster.Node) bool { return left[n.ID] < 0 }).Keep(nodes))
	}
	t.preemptors = append(t.preemptors, one)
	// More preemptions than nodes limit nothing.
	for _, other := range t.preemptors[:len(t.preemptors)-1] {
		if other.On.Within(nodes) {
			times += other.Times
		}
	}
	if times > max(nodes.Len(), prove.MostPreemptionsFollowed) {
		t.uncounted.Join(nodes)
		t.preemptors = slices.DeleteFunc(t.preemptors, func(p prove.Preemptor) bool { return p.On.Within(t.uncounted) })
	}
}

// timesPlaced bounds how many of a mover's pods look for a node, one after another or at once.
func (m *movement) timesPlaced(of mover) (times int, counted bool) {
	times = max(int(of.Pods+of.placeless), 1)
	// A pod that is under way may go to the target first.
	if of.pod == nil && m.out.Exists() {
		times *= 2
	}
	return times, m.counts && !of.Daemon && (of.pod != nil || !of.workload.Updates())
}

// family is equal for the movers of one workload.
type family struct {
	workload   *control.Workload
	controller cluster.Digest
}

func familyOf(m mover) family {
	if m.workload != nil {
		return family{workload: m.workload}
	}
	return family{controller: m.pod.Family()}
}

// timesPlacedWithSiblings is timesPlaced for a mover's whole family, as pods with volumes are a mover each.
func (m *movement) timesPlacedWithSiblings(of mover) int {
	if m.placed == nil {
		m.placed = map[family]int{}
		for _, other := range m.movers {
			times, _ := m.timesPlaced(other)
			m.placed[familyOf(other)] += times
		}
	}
	return m.placed[familyOf(of)]
}

// hasNominee reports whether the cluster keeps room for a pod that has preempted already.
func hasNominee(w *control.Workload) bool {
	return slices.ContainsFunc(w.Running, func(pod *cluster.Pod) bool { return pod.Status.NominatedNodeName != "" })
}

// higherMovers allows for the pods that outrank a tier's preemptors. None preempts, but each may take
// a node that was kept for some of those, which then preempt again.
func (m *movement) higherMovers(t tier) (higher []prove.Preemptor, uncounted cluster.NodeSet) {
	uncounted = m.view.NoNodes()
	for _, other := range m.movers {
		if other.Priority <= t.below || other.Pods <= 0 || !other.On.Meets(t.nodes) {
			continue
		}
		nodes := other.On.Among(t.nodes)
		if times, counted := m.timesPlaced(other); counted {
			higher = append(higher, prove.Preemptor{Times: times, On: nodes, AnyOn: nodes})
		} else {
			uncounted.Join(t.nodes)
		}
	}
	return higher, uncounted
}

// victims sorts the running pods that the tiers reach.
func (m *movement) victims() *prove.Victims {
	ranked, shortOfSlots, key := m.view.NoNodes(), m.view.NoNodes(), m.reshuffled.Digest()
	for i, t := range m.tiers {
		if key = key.Int(int(t.below)).And(t.nodes.Digest()); i == 0 && !m.reshuffled.Exists() {
			ranked, shortOfSlots = t.nodes.Without(t.uncounted), t.shortOfSlots
		}
	}
	key = key.And(ranked.Digest()).And(shortOfSlots.Digest()).Flag(m.counts)
	return m.victimSorts.Get(key, func() *prove.Victims {
		victims := &prove.Victims{OnNode: make([]prove.NodeVictims, len(m.view.Nodes))}
		if m.counts {
			victims.SlotsLeft = m.slotsLeft()
		}
		index := map[cluster.Digest]int32{}
		for _, node := range m.view.Nodes {
			here := &victims.OnNode[node.ID]
			reached, unlimited := m.reachOn(node.ID, ranked)
			for i := 0; i < len(node.Pods) && reached > math.MinInt32; i++ {
				pod := node.Pods[i]
				switch priority := int64(m.view.PriorityOf(pod)); {
				case !pod.Displaced() || priority >= reached:
				case priority < unlimited || shortOfSlots.Has(node.ID) && m.replacementOf(pod).Volumes > 0:
					here.Unlimited = append(here.Unlimited, m.addVictim(victims, index, pod))
				default:
					here.Ranked = append(here.Ranked, m.addVictim(victims, index, pod))
				}
			}
			m.rank(here.Ranked)
			here.BelowDaemon = m.belowDaemon(node, here.Ranked, reached)
		}
		m.Meter.Add(m.view.PodCount() / 16)
		victims.Identity = identityOf(victims)
		return victims
	})
}

// identityOf reads all of the victims. Bounds are kept with the cluster, under
// which budgets and manifests may give the same tiers other victims.
func identityOf(victims *prove.Victims) (identity cluster.Digest) {
	for _, g := range victims.Groups {
		identity = identity.And(sortOf(g)).And(g.Freed.Digest())
	}
	for _, node := range victims.OnNode {
		identity = identity.Int(len(node.Unlimited)).Int(len(node.Ranked)).Int(node.BelowDaemon)
		for _, list := range [][]prove.Victim{node.Unlimited, node.Ranked} {
			for _, v := range list {
				identity = identity.Int(int(v.Group)).Flag(v.Firm)
			}
		}
	}
	for _, left := range victims.SlotsLeft {
		identity = identity.With(uint64(left))
	}
	return identity
}

// reachOn returns the priority below which a node's pods may have to leave,
// and that below which any number of preemptions may reach them.
func (m *movement) reachOn(n cluster.NodeID, ranked cluster.NodeSet) (reached, unlimited int64) {
	if m.reshuffled.Exists() && m.reshuffled.Has(n) {
		return math.MaxInt64, math.MaxInt64
	}
	reached, unlimited = math.MinInt32, math.MinInt32
	for i, t := range m.tiers {
		if !t.nodes.Has(n) {
			continue
		}
		if reached = max(reached, int64(t.below)); i > 0 || !ranked.Has(n) {
			unlimited = max(unlimited, int64(t.below))
		}
	}
	return reached, unlimited
}

// addVictim counts a pod in its group.
func (e *Explorer) addVictim(victims *prove.Victims, index map[cluster.Digest]int32, pod *cluster.Pod) prove.Victim {
	// On a large cluster a replacement is like its pod.
	sort := pod.Sort()
	if !e.large() {
		sort = sortOf(e.replacementOf(pod).Group).And(pod.Requests.Digest())
	}
	i, known := index[sort]
	if !known {
		group := e.replacementOf(pod).Group
		group.Pods, group.Freed, group.From = 0, pod.Requests, e.view.NoNodes()
		i, victims.Groups = int32(len(victims.Groups)), append(victims.Groups, group)
		index[sort] = i
	}
	victims.Groups[i].Pods++
	victims.Groups[i].From.Add(pod.Node())
	return prove.Victim{Pod: pod, Group: i}
}

// rank puts a node's victims in order. On a large cluster, one node's pods are too few for that to matter.
func (e *Explorer) rank(victims []prove.Victim) {
	if e.large() {
		return
	}
	compare := func(a, b prove.Victim) int {
		return cmp.Or(
			cmp.Compare(e.view.PriorityOf(a.Pod), e.view.PriorityOf(b.Pod)), cmp.Compare(startOf(b.Pod), startOf(a.Pod)),
		)
	}
	slices.SortStableFunc(victims, compare)
	for i, v := range victims {
		tied := i+1 < len(victims) && compare(v, victims[i+1]) == 0
		w := e.Catalog.Of(v.Pod)
		// An earlier run of a CronJob ends.
		stays := w != nil && !w.Deploying() && w.Manager != control.Job
		victims[i].Firm = stays && !tied && !e.Catalog.Budgeted(v.Pod)
	}
}

// belowDaemon is the fewest victims that a DaemonSet's pod below a priority outranks, where one outranks any.
func (e *Explorer) belowDaemon(node *cluster.Node, victims []prove.Victim, reached int64) (fewest int) {
	for i := 0; i < len(node.Pods) && len(victims) > 0; i++ {
		pod := node.Pods[i]
		if priority := e.view.PriorityOf(pod); pod.Stays() && !pod.Mirror() && int64(priority) < reached {
			below := count(victims, func(v prove.Victim) bool { return e.view.PriorityOf(v.Pod) < priority })
			if below > 0 && (fewest == 0 || below < fewest) {
				fewest = below
			}
		}
	}
	return fewest
}

// startOf takes a pod without a start time for a new one, as the scheduler does.
func startOf(pod *cluster.Pod) int64 {
	if pod.Status.StartTime == nil {
		return math.MaxInt64
	}
	return pod.Status.StartTime.Unix()
}
