package shape

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/match"
)

// labeller finds the custom labels that a pod needs on its nodes. Once made,
// it is only read.
type labeller struct {
	nodes     []*node
	settled   func(key string) bool
	conflicts conflicts
	// platforms holds the key=value of each other system or architecture that a
	// workload needs. A DaemonSet alone is no evidence of such nodes: charts ship
	// one for each platform.
	platforms map[string]bool
	// withheld marks the DaemonSets that get no labels, by variant.
	withheld map[string]bool
}

func (b *builder) assumeLabels() *labeller {
	l := &labeller{
		nodes: b.nodes, settled: b.isSettled, conflicts: b.conflicts,
		platforms: map[string]bool{}, withheld: map[string]bool{},
	}
	var daemons []*workload
	for _, w := range b.needs.workloads {
		if kinds.Named(w.Kind).Controller.PerNode() {
			daemons = append(daemons, w)
			continue
		}
		for key, value := range l.best(w.Spec, w.selector, true) {
			if platformValues(key) != nil {
				l.platforms[key+"="+value] = true
			}
		}
	}
	for _, w := range slices.Backward(daemons) {
		if rival := l.rival(w, daemons); rival != nil {
			wanted := l.best(w.Spec, w.selector, false)
			l.withheld[variant(w.Spec, wanted)] = true
			b.assume(
				"%s gets no pods: its nodes (%s) are not those of %s, which has the same host port",
				w.Ref,
				labels.Set(wanted),
				rival.Ref,
			)
		}
	}
	for _, w := range b.needs.workloads {
		for key, value := range l.choose(w.Spec, w.selector) {
			b.assume("nodes carry the label %s=%s for the pods that ask for it", key, value)
		}
	}
	return l
}

func (l *labeller) forPod(spec *corev1.PodSpec) map[string]string {
	return l.choose(spec, podSelector(spec))
}

func (l *labeller) choose(spec *corev1.PodSpec, s *selector) map[string]string {
	wanted := l.best(spec, s, false)
	if len(wanted) == 0 || l.withheld[variant(spec, wanted)] {
		return nil
	}
	return wanted
}

// best finds the labels that open the most nodes to a pod; of equals, the fewest.
func (l *labeller) best(spec *corev1.PodSpec, s *selector, anyPlatform bool) map[string]string {
	// A pod sees the real values of its own topology keys, or its domains and its
	// selector would disagree.
	own := map[string]bool{}
	match.EachTopologyKey(spec, func(key string, _ bool) { own[key] = platformValues(key) == nil })
	maps.Copy(own, l.conflicts.keysFor(spec))
	var best map[string]string
	most := -1
	for _, t := range s.terms {
		wanted, ok := l.forTerm(t, own, anyPlatform)
		if !ok || len(wanted) == 0 {
			continue
		}
		if most < 0 {
			most = l.reach(s, nil)
		}
		if reach := l.reach(s, wanted); reach > most || reach == most && len(wanted) < len(best) {
			best, most = wanted, reach
		}
	}
	return best
}

func (l *labeller) forTerm(t match.Term, own map[string]bool, anyPlatform bool) (map[string]string, bool) {
	wanted := map[string]string{}
	for _, key := range t.Keys() {
		if l.settled(key) || own[key] {
			continue
		}
		refuses := func(n *node) bool {
			value, present := n.labels[key]
			return !t.Allows(key, value, present)
		}
		if !slices.ContainsFunc(l.nodes, refuses) {
			continue
		}
		platforms := platformValues(key)
		favourites := match.AnyValue
		if platforms != nil {
			favourites = platforms
		}
		value, ok := t.Witness(key, favourites...)
		if !ok || platforms != nil && !anyPlatform && !l.platforms[key+"="+value] {
			return nil, false
		}
		wanted[key] = value
	}
	return wanted, true
}

// reach scores the nodes that a selector matches with these labels added. A
// node that is matched but tainted counts a little, so that the taint is then
// what a report blames.
func (l *labeller) reach(s *selector, added map[string]string) int {
	score := 0
	for _, n := range l.nodes {
		matched := slices.ContainsFunc(s.terms, func(t match.Term) bool {
			return !slices.ContainsFunc(t, func(r match.Requirement) bool {
				if value, ok := added[r.Key]; ok {
					return !r.Allows(value, true)
				}
				return !n.meets(r)
			})
		})
		switch {
		case matched && match.Tolerates(s.tolerations, n.pool.taints):
			score += len(l.nodes) + 1
		case matched:
			score++
		}
	}
	return score
}

// rival finds a DaemonSet that uses one of w's host ports and by its selector
// never shares a node with w. Were both given every node, they would clash.
func (l *labeller) rival(w *workload, daemons []*workload) *workload {
	wanted, ports := l.best(w.Spec, w.selector, false), hostPorts(w.Spec)
	for _, other := range daemons {
		shared := slices.ContainsFunc(hostPorts(other.Spec), func(p int32) bool { return slices.Contains(ports, p) })
		if other == w || !shared || len(wanted) == 0 || l.reach(other.selector, l.choose(other.Spec, other.selector)) == 0 {
			continue
		}
		meets := slices.ContainsFunc(other.selector.terms, func(t match.Term) bool {
			return !slices.ContainsFunc(
				slices.Collect(maps.Keys(wanted)),
				func(key string) bool { return !t.Allows(key, wanted[key], true) },
			)
		})
		if !meets {
			return other
		}
	}
	return nil
}

// variant tells a DaemonSet's pods by their spec, which is all that forPod sees.
func variant(spec *corev1.PodSpec, wanted map[string]string) string {
	return fmt.Sprint(wanted, hostPorts(spec))
}

func hostPorts(spec *corev1.PodSpec) []int32 {
	var ports []int32
	for _, c := range spec.Containers {
		for _, p := range c.Ports {
			if p.HostPort != 0 {
				ports = append(ports, p.HostPort)
			} else if spec.HostNetwork {
				ports = append(ports, p.ContainerPort)
			}
		}
	}
	return ports
}
