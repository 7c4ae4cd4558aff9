package schedule

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/kube/device"
)

// NodeResources keeps the nodes that have as much free as a pod requests.
var NodeResources = &Rule{
	Plugin: "NodeResourcesFit", Stage: Room, Kubelet: true, Compile: compileResources,
	Footprint: func(_ *cluster.View, pod *AdmittedPod) Footprint { return Footprint{Resources: pod.Requests} },
}

func compileResources(s *State, t *Template) *Filter {
	for _, amount := range t.Requests {
		if t.profile.Ignores(amount.Name) && !t.SkipsScheduler() {
			continue
		}
		if d := s.Usage.resourceDimension(amount.Name, t); d != nil {
			t.needs = append(t.needs, need{d, amount.Value})
		}
	}
	untouched := s.Usage.roomFor(t.needs)
	var roomy *room
	return &Filter{
		Keep: func(_ *Pod, nodes cluster.NodeSet) {
			if roomy == nil {
				roomy = s.Usage.sharedRoom(t.needs, untouched)
			}
			nodes.Keep(s.Usage.caughtUp(roomy))
		},
		Passes: func(_ *Pod, n cluster.NodeID) bool {
			if at := s.Usage.touched(n); at != nil {
				return at.meets(t.needs)
			}
			return untouched.Has(n)
		},
		Refusals: func(_ *Pod, n cluster.NodeID) (refusals []Refusal) {
			for _, need := range t.needs {
				if free := max(s.Usage.free(n, need.Dimension), 0); free < need.amount {
					refusals = append(refusals, shortOf(s.View, need, free, n))
				}
			}
			return refusals
		},
		Layout: func(Plan) Layout { return Layout{} },
		Bound:  Amounts{},
	}
}

func shortOf(view *cluster.View, need need, free int64, n cluster.NodeID) Refusal {
	name, wants := need.Resource, need.amount
	amount := func(value int64) cluster.Amount { return cluster.Amount{Name: name, Value: value} }
	refusal := Refusal{
		Has:     free,
		Wants:   wants,
		Gap:     float64(wants-free) / float64(wants) * 0.9,
		Rule:    fmt.Sprintf("has too little %s", name),
		Numbers: fmt.Sprintf("%s free, %s asked", amount(free), amount(wants)),
		Remedy: fmt.Sprintf(
			"free %s %s on it%s, or ask for that much less",
			amount(wants-free),
			name,
			largestUser(view, n, name),
		),
	}
	switch has := view.Nodes[n].Allocatable.Of(name); {
	case name == corev1.ResourcePods:
		refusal.Rule, refusal.Remedy = "is at its pod limit", "move one pod off it"
		refusal.Numbers = fmt.Sprintf("%d of %d taken", has, has)
	case has == 0:
		refusal.Remedy = fmt.Sprintf("add a node that has %s, or do not ask for it", name)
	case has < wants:
		refusal.Remedy = fmt.Sprintf(
			"ask for no more than %s %s, or add a node that has %s",
			amount(free),
			name,
			amount(wants),
		)
	}
	return refusal
}

// largestUser names, in brackets, the pod that takes the most of a resource on a node.
func largestUser(view *cluster.View, n cluster.NodeID, name corev1.ResourceName) string {
	words, most := "", int64(0)
	for _, pod := range view.Nodes[n].Pods {
		if taken := pod.Requests.Of(name); taken > most {
			amount := cluster.Amount{Name: name, Value: taken}
			words, most = fmt.Sprintf(" (%s/%s takes %s)", pod.Namespace, pod.Name, amount), taken
		}
	}
	return words
}

// resourceDimension returns nil for a resource whose limit is relaxed.
func (u *Usage) resourceDimension(name corev1.ResourceName, t *Template) *Dimension {
	if i := slices.IndexFunc(u.dimensions, func(d *Dimension) bool { return d.Resource == name }); i >= 0 {
		return u.dimensions[i]
	}
	if u.Facts != nil && !u.holdsAllocatable(name, t) {
		return nil
	}
	d := &Dimension{Resource: name, Free: u.freeAtFloor(name)}
	if device.ClassBehind(u.View, name) != nil {
		// On a node that does not list the resource, the rule Devices decides.
		d.Free, d.backed = slices.Clone(d.Free), true
		for _, node := range u.View.Nodes {
			if node.Allocatable.Of(name) == 0 {
				d.Free[node.ID] = cluster.Unlimited
			}
		}
	}
	return u.addDimension(d)
}

func (u *Usage) freeAtFloor(name corev1.ResourceName) []int64 {
	free := u.View.Free(name)
	if u.Floor != nil {
		free = slices.Clone(free)
		for n, held := range u.View.HeldBelow(*u.Floor) {
			free[n] += held.Of(name)
		}
	}
	return free
}

func (u *Usage) holdsAllocatable(name corev1.ResourceName, t *Template) bool {
	registered := u.View.Registered()
	if registered.Empty() {
		return true
	}
	return u.Facts.Holds(fact.Fact{
		Object: example(u.View, registered, t.eligible).Object,
		Field:  fact.Entry("status.allocatable", string(name)),
		Common: "allocatable " + string(name),
		Says: func() string {
			nodes := t.eligible.Clone().Keep(registered)
			if nodes.Empty() {
				nodes = registered
			}
			least, most, mostFree := int64(cluster.Unlimited), int64(0), int64(0)
			for n := range nodes.All() {
				has := u.View.Nodes[n].Allocatable.Of(name)
				least, most, mostFree = min(least, has), max(most, has), max(mostFree, u.View.Free(name)[n])
			}
			if most == 0 {
				return fmt.Sprintf("no node that it may use has any %s", name)
			}
			words := fmt.Sprintf("each node has %s %s", cluster.Amount{Name: name, Value: most}, name)
			if least < most {
				words = fmt.Sprintf(
					"the nodes have from %s to %s %s",
					cluster.Amount{Name: name, Value: least},
					cluster.Amount{Name: name, Value: most},
					name,
				)
			}
			if least == most && name == corev1.ResourcePods {
				words = "each node takes " + fact.Count(int(most), "pod")
			}
			if mostFree < most {
				words += fmt.Sprintf(", and none has more than %s free now", cluster.Amount{Name: name, Value: mostFree})
			}
			return words
		},
	})
}
