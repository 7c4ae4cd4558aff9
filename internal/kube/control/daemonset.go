package control

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/kube/schedule"
)

// daemonSet is the DaemonSet controller.
type daemonSet struct {
	sim *Simulation
	a   *Actor
	// podTemplates is by revision.
	podTemplates []*podTemplate
	paces        []pace
	// only is zero, or holds the nodes that are played.
	only cluster.NodeSet
	// listed and place are kept for posts, which every step asks for. Place gives a node's index in listed.
	listed []post
	place  []int32
}

// daemonNode returns the node that a DaemonSet's pod is on or is meant for.
func daemonNode(view *cluster.View, pod *cluster.Pod) cluster.NodeID {
	if required := cluster.RequiredNodeAffinity(&pod.Spec); pod.Node() == cluster.NoNode && required != nil {
		return view.NodesInAnyTerm(required.NodeSelectorTerms, nil).First()
	}
	return pod.Node()
}

func (b *builder) newDaemonSet(a *Actor) *daemonSet {
	sim := b.sim
	d := &daemonSet{sim: sim, a: a}
	if a == sim.Subject {
		d.only = sim.options.DaemonNodes
	}
	for _, revision := range a.revisions() {
		d.podTemplates = append(d.podTemplates, sim.templates.add(a, revision, nil))
	}
	for i, pod := range a.Running {
		if n := daemonNode(sim.View, pod); n != cluster.NoNode {
			sim.templates.meet(a, pod, d.podTemplate(a.revisionOf[i].Number), nil, 0, n)
		}
	}
	a.podSet.PerNode = 1
	for _, release := range a.releases {
		p := paceOf(release, release.Replicas)
		if p.surge > 0 && len(d.podTemplates) > 1 {
			if sim.Facts.Holds(fact.Fact{
				Object: release.Object,
				Field:  "spec.updateStrategy.rollingUpdate.maxSurge",
				Says:   fact.Saying("starts the new pod beside the old one"),
			}) {
				a.podSet.PerNode = 2
			} else {
				p = pace{unavailable: 1}
			}
		}
		d.paces = append(d.paces, p)
	}
	// Relaxed rules can give it more nodes than it has replicas.
	a.podSet.Peak = max(a.podSet.Peak, d.nodes(d.podTemplates[len(d.podTemplates)-1]).Len())
	return d
}

func (d *daemonSet) podTemplate(revision int) *podTemplate {
	return d.podTemplates[revision-d.podTemplates[0].revision.Number]
}
func (d *daemonSet) current() *podTemplate { return d.podTemplate(d.a.release().Revision.Number) }

// nodes returns a new set of the nodes that should run a pod of the pod template. The
// pods of nodes that join later are part of those nodes.
func (d *daemonSet) nodes(m *podTemplate) cluster.NodeSet {
	return m.Eligible().Clone().Keep(d.sim.View.Registered()).Keep(d.only)
}

func (d *daemonSet) plans() []schedule.Plan { return plansOf(d.podTemplates) }

func (d *daemonSet) adopt()                 {}
func (d *daemonSet) sync()                  {}
func (d *daemonSet) digest() cluster.Digest { return 0 }

// post is what one node has of a DaemonSet.
type post struct {
	node        cluster.NodeID
	old, recent *Pod
	// surplus are its other pods, which go before anything else is done there.
	surplus     []*Pod
	terminating bool
}

// keep returns the one of two pods that the controller keeps: one with a node before one
// without, and then the older. The first may be nil. The other becomes surplus.
func (at *post) keep(first, second *Pod) *Pod {
	if first == nil {
		return second
	}
	older := second.podTemplate.revision.Number < first.podTemplate.revision.Number
	if first.Placed() != second.Placed() && second.Placed() || first.Placed() == second.Placed() && older {
		first, second = second, first
	}
	at.surplus = append(at.surplus, second)
	return first
}

// Listing this many posts costs a step of work.
const postsPerStep = 16

// posts lists the nodes that should run a pod now, and the pods that are on other nodes.
// The posts are good until the next call.
func (d *daemonSet) posts() (posts []post, strays []*Pod) {
	current, status := d.current(), d.sim.Status()
	if d.place == nil {
		d.place = make([]int32, len(d.sim.View.Nodes))
	}
	wanted, posts := d.nodes(current).Drop(status.Dead).Drop(status.Absent), d.listed[:0]
	for n := range wanted.All() {
		d.place[n], posts = int32(len(posts)), append(posts, post{node: n})
	}
	d.listed, d.sim.Work = posts, d.sim.Work+len(posts)/postsPerStep
	for _, p := range d.a.Pods() {
		switch i := d.place[p.Pin]; {
		case p.Phase == schedule.Gone:
		case !wanted.Has(p.Pin):
			strays = append(strays, p)
		case p.Phase == schedule.Terminating:
			posts[i].terminating = true
		case p.podTemplate.revision.Number == current.revision.Number:
			posts[i].recent = posts[i].keep(posts[i].recent, p)
		default:
			posts[i].old = posts[i].keep(posts[i].old, p)
		}
	}
	for i := range posts {
		// Without a surge a node has one pod.
		if at := &posts[i]; at.old != nil && at.recent != nil && d.paces[d.a.released-1].surge == 0 {
			if at.keep(at.old, at.recent) == at.old {
				at.recent = nil
			} else {
				at.old = nil
			}
		}
	}
	return posts, strays
}

func (d *daemonSet) creation(n cluster.NodeID) creation {
	return creation{actor: d.a, podTemplate: d.current(), count: 1, pin: n}
}

// creations fills the empty nodes. Without a surge it waits for the pod before to be gone.
func (d *daemonSet) creations() []creation {
	var creations []creation
	posts, _ := d.posts()
	surges := d.paces[d.a.released-1].surge > 0
	for _, at := range posts {
		if at.old == nil && at.recent == nil && (surges || !at.terminating) {
			creations = append(creations, d.creation(at.node))
		}
	}
	return creations
}

// surges lists the new pods that may start beside an old one now: beside one that is not ready,
// and the others, of which only some are made.
func (d *daemonSet) surges() (urgent, others []creation, left int32) {
	if left = d.paces[d.a.released-1].surge; left == 0 {
		return nil, nil, 0
	}
	posts, _ := d.posts()
	for _, at := range posts {
		if len(at.surplus) > 0 || at.old != nil && at.recent != nil && !ready(at.recent) {
			left--
		}
	}
	for _, at := range posts {
		switch onlyOld := at.old != nil && at.recent == nil && len(at.surplus) == 0; {
		case !onlyOld:
		case !ready(at.old):
			urgent = append(urgent, d.creation(at.node))
		case left > 0:
			others = append(others, d.creation(at.node))
		}
	}
	return urgent, others, max(left, 0)
}

// moves updates the nodes in any order.
func (d *daemonSet) moves(add func(Move)) {
	posts, strays := d.posts()
	var tolerated []*Pod
	for _, p := range strays {
		if d.mayStay(p.Pin) {
			tolerated = append(tolerated, p)
		} else if p.Active() {
			add(Move{kind: remove, pods: []*Pod{p}})
		}
	}
	for _, at := range posts {
		if len(at.surplus) > 0 {
			add(Move{kind: remove, pods: at.surplus})
		}
	}
	p := d.paces[d.a.released-1]
	if p.onDelete {
		return
	}
	var unavailable int32
	for _, at := range posts {
		if len(at.surplus) > 0 || !ready(at.old) && !ready(at.recent) {
			unavailable++
		}
	}
	unavailable = d.retire(tolerated, unavailable, add)
	for _, at := range posts {
		switch {
		case at.old == nil || len(at.surplus) > 0:
		case p.surge > 0 && at.recent != nil && (ready(at.recent) || !ready(at.old)),
			p.surge == 0 && (!ready(at.old) || unavailable < p.unavailable):
			add(Move{kind: remove, pods: []*Pod{at.old}})
		}
	}
	// One pass makes the urgent pods first, and does not count them against the others.
	urgent, others, _ := d.surges()
	if len(others) == 0 {
		urgent, others = nil, urgent
	}
	for _, b := range others {
		if d.sim.admission.refusal(b) == "" {
			add(Move{kind: create, earlier: urgent, creation: &b, byController: true})
		}
	}
}

// retire offers the old ones among the pods that may stay where no new one is made: an update deletes
// them all the same. It takes the number of posts that are unavailable, and adds these pods' nodes that are.
func (d *daemonSet) retire(pods []*Pod, unavailable int32, add func(Move)) int32 {
	if len(pods) == 0 {
		return unavailable
	}
	serving, down := d.sim.View.NoNodes(), d.sim.View.NoNodes()
	for _, p := range pods {
		if ready(p) {
			serving.Add(p.Pin)
		} else {
			down.Add(p.Pin)
		}
	}
	pace := d.paces[d.a.released-1]
	// With a surge one goes only while more pods serve than there are posts.
	spare := int32(serving.Len()) > unavailable
	if unavailable += int32(down.Drop(serving).Len()); pace.surge == 0 {
		spare = unavailable < pace.unavailable
	}
	for _, p := range pods {
		if p.Active() && p.podTemplate.revision.Number != d.current().revision.Number && (spare || !ready(p)) {
			add(Move{kind: remove, pods: []*Pod{p}})
		}
	}
	return unavailable
}

// mayStay reports whether a pod keeps running on a node that would get no new one.
func (d *daemonSet) mayStay(n cluster.NodeID) bool {
	current := d.current()
	for i := range d.sim.View.Nodes[n].Taints {
		if taint := &d.sim.View.Nodes[n].Taints[i]; taint.Effect == corev1.TaintEffectNoExecute &&
			!schedule.Tolerates(current.Spec, taint) {
			return false
		}
	}
	return current.Selected().Has(n)
}
