package schedule

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
)

// Footprint is what rules read, beside the node, to place a pod. Pods outside it can only take room.
type Footprint struct {
	// Counts selects the pods whose place is read, and Anchors those of them that the pod needs.
	Counts, Anchors []cluster.Term
	// Imposes selects the pods that must heed where this one is.
	Imposes []cluster.Term
	// Heeds holds the terms of the cluster's pods that this one must heed.
	Heeds []*cluster.HeldTerm
	Ports []cluster.Port
	// Claims names the claims that the pod shares with any other that names them.
	Claims []string
	// Volumes counts the volumes that have a claim or take an attach slot.
	Volumes   int
	Resources cluster.Resources
	// Devices is true if the pod claims devices, which any other that does may have taken.
	Devices bool
	// Anything is true if the place of any pod may be read.
	Anything bool

	// Pod and Rules are set by FootprintOf. Rules lists those that read more than the node and its free resources.
	Pod   *AdmittedPod
	Rules []*Rule
}

// FootprintOf sums up the footprints of all rules. It knows neither a StatefulSet's
// claim templates nor the terms of pods that do not exist yet: see Reads.
func FootprintOf(view *cluster.View, pod *AdmittedPod) *Footprint {
	sum, profile := &Footprint{Pod: pod}, pod.profileIn(view)
	for _, rule := range Rules {
		if rule.Stage == Nodes {
			continue
		}
		one := Footprint{Anything: true}
		if rule.Footprint != nil {
			one = rule.Footprint(view, pod)
		}
		if !rule.holdsFor(pod, profile) {
			one = Footprint{Imposes: one.Imposes}
		}
		if sum.add(&one); one.beyondResources() {
			sum.Rules = append(sum.Rules, rule)
		}
	}
	return sum
}

func (f *Footprint) add(other *Footprint) {
	f.Counts, f.Anchors = append(f.Counts, other.Counts...), append(f.Anchors, other.Anchors...)
	f.Imposes, f.Heeds = append(f.Imposes, other.Imposes...), append(f.Heeds, other.Heeds...)
	f.Ports, f.Resources = append(f.Ports, other.Ports...), f.Resources.Raise(other.Resources)
	for _, claim := range other.Claims {
		f.Claims = appendOnce(f.Claims, claim)
	}
	f.Devices = f.Devices || other.Devices
	f.Volumes, f.Anything = max(f.Volumes, other.Volumes), f.Anything || other.Anything
}

func (f *Footprint) beyondResources() bool {
	return f.Anything || f.Devices || len(f.Counts)+len(f.Imposes)+len(f.Heeds)+len(f.Ports)+len(f.Claims)+f.Volumes > 0
}

// Plain reports whether only the node and its free resources decide where the pod may go.
func (f *Footprint) Plain() bool { return len(f.Rules) == 0 }

// ReadsElsewhere reports whether the pod's own rules may read a pod of another namespace.
func (f *Footprint) ReadsElsewhere() bool {
	return f.Anything || f.Devices || len(f.Ports) > 0 || slices.ContainsFunc(f.Counts, f.leavesNamespace)
}

// ImposesElsewhere reports whether a pod of another namespace may have to heed this one, whatever its own rules.
func (f *Footprint) ImposesElsewhere() bool {
	return f.Anything || slices.ContainsFunc(f.Imposes, f.leavesNamespace)
}

func (f *Footprint) leavesNamespace(term cluster.Term) bool { return !term.StaysIn(f.Pod.Namespace) }

// Reads reports whether the place of another pod bears on this one, other than through room or a claim.
func (f *Footprint) Reads(view *cluster.View, other *Footprint) bool {
	selects := func(terms []cluster.Term, pod *AdmittedPod) bool {
		return slices.ContainsFunc(terms, func(term cluster.Term) bool {
			return view.Selects(&term, pod.Namespace, pod.Labels)
		})
	}
	return f.Anything || other.Anything || f.Devices && other.Devices || cluster.Clash(f.Ports, other.Ports) ||
		selects(f.Counts, other.Pod) || selects(other.Imposes, f.Pod)
}

// PodsRead lists the cluster's pods of which Reads holds. A pod may come more than once.
func (f *Footprint) PodsRead(view *cluster.View) []*cluster.Pod {
	if f.Anything {
		pods := slices.Clone(view.Unscheduled())
		for _, node := range view.Nodes {
			pods = append(pods, node.Pods...)
		}
		return pods
	}
	var pods []*cluster.Pod
	for i := range f.Counts {
		pods = append(pods, view.PodsSelectedBy(&f.Counts[i])...)
	}
	if f.Devices {
		pods = append(pods, podsWithDevices(view)...)
	}
	for _, held := range f.Heeds {
		pods = append(pods, held.Pods...)
	}
	return append(pods, view.PodsClashing(f.Ports)...)
}

// Layout is the part of a footprint that lies on the nodes: all that a filter
// or a score can tell two nodes apart by, beside their room.
type Layout struct {
	// Sets each hold nodes that are not like those outside. They may be zero.
	Sets []cluster.NodeSet
	// Counters make the domains differ, and the nodes of the pods that they count.
	Counters []*Counter
	// PerNode is true if it matters what other pods a pod finds on its node.
	PerNode bool
	// Sticky is true if that can make the node a better one.
	Sticky bool
}

// Layout sums up the layouts of the plan's filters and scores. It reports false if a filter has none.
func (p Plan) Layout() (Layout, bool) {
	t := p.Template
	sum := Layout{Sets: []cluster.NodeSet{t.eligible}, Sticky: t.SkipsScheduler()}
	for filter := range p.Filters() {
		if filter.Layout == nil {
			return Layout{}, false
		}
		sum.add(filter.Layout(p))
	}
	sum.add(p.scoreLayout())
	return sum, true
}

func (l *Layout) add(other Layout) {
	l.Sets, l.Counters = append(l.Sets, other.Sets...), append(l.Counters, other.Counters...)
	l.PerNode, l.Sticky = l.PerNode || other.PerNode, l.Sticky || other.Sticky
}
