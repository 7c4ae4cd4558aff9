package search

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/analysis/prove"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/kube/schedule"
)

// mover is pods of one workload that look for nodes.
type mover struct {
	prove.Group
	// workload is nil where a running pod stands for its replacement.
	workload *control.Workload
	// pod is nil, or one of the running pods that are displaced.
	pod *cluster.Pod
	// placeless counts further pods that look for a node, for which their spread leaves no place.
	placeless int64
	// rules is nil, or what rulesOf gives.
	rules *rules
}

// On more nodes than this, working out every workload's pods would cost more than a question may.
// A replacement is then taken to ask for what the running pod does, unless its workload takes part.
const mostNodesReadClosely = 500

func (e *Explorer) large() bool { return len(e.view.Nodes) > mostNodesReadClosely }

// groupOf bounds any one pod that a workload may make.
func (e *Explorer) groupOf(w *control.Workload) prove.Group {
	return e.groups.Get(w, func() prove.Group {
		group := prove.Group{Pods: 1, On: e.view.NoNodes(), Daemon: w.Manager.PerNode(), Priority: math.MinInt32}
		for _, revision := range w.EveryRevision() {
			pod := e.Catalog.AdmittedPod(revision)
			group.Each, group.Priority = group.Each.Raise(pod.Requests), max(group.Priority, ptr.Deref(pod.Spec.Priority, 0))
			group.Volumes = max(group.Volumes, int64(w.Claims()+cluster.InlineDisks(pod.Spec)))
			group.On.Join(e.Catalog.Eligible(revision))
		}
		return group
	})
}

// passesCordon reports whether some pod of a workload may go to a node that is being drained.
func (e *Explorer) passesCordon(w *control.Workload) bool {
	return slices.ContainsFunc(w.Revisions, func(revision *control.Revision) bool {
		pod := e.Catalog.AdmittedPod(revision)
		toCordoned, _ := schedule.Returns(pod.Spec)
		return toCordoned || pod.SkipsScheduler()
	})
}

// underWay bounds the pods that a workload has yet to place.
func (e *Explorer) underWay(w *control.Workload) mover {
	m := mover{Group: e.groupOf(w), workload: w}
	switch {
	case m.Daemon && w.Updates():
		m.Pods = 2
	case m.Daemon:
	case w.Updates():
		m.Pods = int64(w.Peak(false))
		// The pods of an earlier release may still be leaving.
		if len(w.Releases) > 1 && w.Releases[len(w.Releases)-2].Stage != control.Live {
			m.Pods *= 2
		}
	default:
		m.Pods = int64(w.Peak(false))
		for _, pod := range w.Running {
			if pod.Node() != cluster.NoNode && !pod.Terminating() {
				m.Pods--
			}
		}
	}
	return m
}

// replacementOf bounds the pod that is made for a running one.
func (e *Explorer) replacementOf(pod *cluster.Pod) mover {
	if e.large() {
		return e.replacementLike(pod)
	}
	return e.replacements.Get(pod, func() mover {
		w := e.Catalog.Of(pod)
		if w == nil {
			return e.replacementLike(pod)
		}
		m := mover{Group: e.groupOf(w), workload: w, pod: pod}
		if keepsVolumes := len(pod.Claims) > 0 && len(w.Revisions) == 1 && !w.Deploying(); !keepsVolumes {
			return m
		}
		if reach, exact := e.view.Reach(pod); exact {
			m.On = m.On.Among(reach)
		}
		return m
	})
}

// replacementLike takes a running pod's replacement to ask for what it does.
func (e *Explorer) replacementLike(pod *cluster.Pod) mover {
	nodes := e.view.CachedNodes(pod.Sort(), func() cluster.NodeSet {
		spec := pod.Spec
		spec.NodeName = ""
		return schedule.EligibleFor(e.view, schedule.AdmittedPod{Spec: &spec})
	})
	group := prove.Group{
		Pods: 1, Each: pod.Requests, Volumes: int64(pod.Volumes), On: nodes, Priority: e.nextPriorityOf(pod),
	}
	return mover{Group: group, pod: pod}
}

// likeness is equal for running pods whose replacements have the same rules.
type likeness struct {
	family, sort cluster.Digest
	// only sets apart a pod whose volumes or labels may be its own.
	only *cluster.Pod
}

func (e *Explorer) likenessOf(pod *cluster.Pod) likeness {
	key := likeness{family: pod.Family(), sort: pod.Sort()}
	// On a large cluster the rules are read from the pod, and not from all that its workload makes.
	if len(pod.Claims) > 0 || e.large() && pod.Controller.Kind != "ReplicaSet" {
		key.only = pod
	}
	return key
}

// displacedFrom lists the pods that look for other nodes when these go. Those that their
// volumes, or with dead nodes their spread, are sure to leave pending take no room, and are left out.
func (e *Explorer) displacedFrom(nodes cluster.NodeSet, dead bool) []mover {
	var movers []mover
	index, places := map[likeness]int{}, map[likeness]int{}
	for n := range nodes.All() {
		for _, pod := range e.view.Nodes[n].Pods {
			if !pod.Displaced() {
				continue
			}
			if reach, _ := e.view.Reach(pod); dead && reach.Within(nodes) {
				continue
			}
			key, placeless := e.likenessOf(pod), false
			if dead && e.keepsSpread(pod) {
				// Which of a controller's pods get the places is free, so only those that are alike share them.
				if _, known := places[key]; !known {
					places[key] = e.view.PlacesLeft(pod, nodes)
				}
				if _, known := index[key]; !known && places[key] == 0 {
					continue
				}
				placeless = places[key] == 0
				places[key] = max(places[key]-1, 0)
			}
			i, known := index[key]
			if !known {
				i, movers = len(movers), append(movers, e.replacementOf(pod))
				index[key], movers[i].Pods = i, 0
			}
			if placeless {
				movers[i].placeless++
			} else {
				movers[i].Pods++
			}
		}
	}
	return movers
}

// keepsSpread reports whether a pod has a spread, which its replacement and all others like it have too.
func (e *Explorer) keepsSpread(pod *cluster.Pod) bool {
	if !pod.Spreads() || len(e.deploying) > 0 {
		return false
	}
	if e.large() {
		return true
	}
	w := e.Catalog.Of(pod)
	return w != nil && len(w.Revisions) == 1
}

// findDisplaceable lists a replacement of each kind that the loss of some node may bring.
// On a large cluster one stands for its class, and asks for the most that any of them does.
func (e *Explorer) findDisplaceable() (movers []mover) {
	if !e.large() {
		// Read closely, pods of one sort may get unlike replacements.
		for _, pod := range slices.Concat(e.sorts()...) {
			movers = append(movers, e.replacementOf(pod))
		}
		return movers
	}
	index := map[cluster.Digest]int{}
	for _, pods := range e.sorts() {
		one := e.replacementLike(pods[0])
		if i, known := index[classOf(one)]; known {
			movers[i].Each = movers[i].Each.Raise(one.Each)
		} else {
			one.Each = slices.Clone(one.Each)
			index[classOf(one)], movers = len(movers), append(movers, one)
		}
	}
	return movers
}

// heaviestNodes bounds what the loss of any one node displaces, with a group for each pool
// of nodes that share no pods. Whichever node is lost, no other pool gets more than its group.
func (e *Explorer) heaviestNodes() []prove.Group {
	if e.large() {
		total, each, volumes := e.view.Heaviest()
		pods := total.Of(corev1.ResourcePods)
		return []prove.Group{{Pods: pods, Each: each, Total: total, Volumes: volumes, Priority: math.MaxInt32}}
	}
	var pools []prove.Group
	for n := range e.view.Registered().All() {
		sum := prove.Group{On: e.view.NoNodes(), Priority: math.MinInt32}
		for _, m := range e.displacedFrom(e.view.NodesOf(n), false) {
			sum.Pods, sum.Total = sum.Pods+m.Pods, sum.Total.Add(m.Each, m.Pods)
			sum.Each, sum.Volumes = sum.Each.Raise(m.Each), max(sum.Volumes, m.Volumes)
			sum.Priority = max(sum.Priority, m.Priority)
			sum.On.Join(m.On)
		}
		pools = slices.DeleteFunc(pools, func(pool prove.Group) bool {
			if !pool.On.Meets(sum.On) {
				return false
			}
			sum.Pods, sum.Total, sum.Each = max(sum.Pods, pool.Pods), sum.Total.Raise(pool.Total), sum.Each.Raise(pool.Each)
			sum.Volumes, sum.Priority = max(sum.Volumes, pool.Volumes), max(sum.Priority, pool.Priority)
			sum.On.Join(pool.On)
			return true
		})
		if sum.Pods > 0 {
			pools = append(pools, sum)
		}
	}
	return pools
}

// merged sums up the movers that ask for the same of the same nodes.
func merged(movers []mover) []prove.Group {
	var groups []prove.Group
	index := map[cluster.Digest]int{}
	for _, m := range movers {
		key := sortOf(m.Group)
		if i, known := index[key]; known {
			groups[i].Pods += m.Pods
		} else if m.Pods > 0 {
			index[key], groups = len(groups), append(groups, m.Group)
		}
	}
	return groups
}

func sortOf(g prove.Group) cluster.Digest {
	return g.Each.Digest().And(g.On.Digest()).With(uint64(g.Volumes)).Int(int(g.Priority)).Flag(g.Daemon)
}
