package schedule

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/match"
)

// TaintToleration keeps a pod off the nodes with a taint that it does not tolerate.
var TaintToleration = &Rule{
	Plugin: "TaintToleration", Stage: Nodes, Kubelet: true, Compile: compileTaints,
	Words: "taints",
}

func compileTaints(s *State, t *Template) *Filter {
	t.tainted = s.View.NodesTainted(
		func(taint *cluster.Taint) bool {
			return t.keepsOff(&taint.Taint) && holdsTaint(s.View, s.Facts, taint, t.selected)
		},
	)
	// A shape's assumed labels are on the nodes that suit the pod, not on those that it cannot use.
	if len(t.Assumed) > 0 && !t.selected.Within(t.tainted) && !t.selected.Within(s.View.NodesSelectedBy(t.Spec, nil)) {
		t.selected = t.selected.Without(t.tainted)
	}
	closed, closes := t.tainted, t.keepsOff
	if t.ignoresTaints() {
		closes = t.evictedBy
		closed = closed.Among(s.View.NodesTainted(func(taint *cluster.Taint) bool { return closes(&taint.Taint) }))
	}
	if closed.Empty() {
		return nil
	}
	return &Filter{Except: closed, Refusals: func(_ *Pod, n cluster.NodeID) (refusals []Refusal) {
		node := s.View.Nodes[n]
		for i := range node.Taints {
			if taint := &node.Taints[i]; closes(taint) && (!node.Cordoned || !taint.MatchTaint(&cordonTaint)) {
				refusals = append(refusals, plainly("has the taint "+taint.ToString(), "tolerate or remove the taint "+taint.Key))
			}
		}
		return refusals
	}}
}

// The taints that the node lifecycle controller sets.
var (
	cordonTaint = corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	deathTaints = []corev1.Taint{
		{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoSchedule},
		{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute},
	}
)

// Tolerates reports whether a pod tolerates a taint.
func Tolerates(spec *corev1.PodSpec, taint *corev1.Taint) bool {
	return match.Tolerated(spec.Tolerations, taint)
}

// Returns reports whether a pod may be scheduled to a cordoned node, and to a dead one.
func Returns(spec *corev1.PodSpec) (toCordoned, toDead bool) {
	return Tolerates(spec, &cordonTaint), Tolerates(spec, &deathTaints[0]) && Tolerates(spec, &deathTaints[1])
}

// keepsOff reports whether a taint closes a node to the template's pods, unless a profile
// ignores taints. A kubelet heeds only NoExecute.
func (t *Template) keepsOff(taint *corev1.Taint) bool {
	return t.evictedBy(taint) ||
		taint.Effect == corev1.TaintEffectNoSchedule && !t.SkipsScheduler() && !Tolerates(t.Spec, taint)
}

func (p *AdmittedPod) evictedBy(taint *corev1.Taint) bool {
	return taint.Effect == corev1.TaintEffectNoExecute && !Tolerates(p.Spec, taint)
}

// ignoresTaints is never true of a DaemonSet's pods, as their controller heeds taints itself.
func (t *Template) ignoresTaints() bool { return !t.Daemon && !t.profile.Runs("TaintToleration") }

func holdsTaint(view *cluster.View, facts *fact.Set, taint *cluster.Taint, selected cluster.NodeSet) bool {
	if facts == nil {
		return true
	}
	node := example(view, taint.Nodes, selected)
	index := slices.IndexFunc(node.Taints, func(other corev1.Taint) bool { return other.MatchTaint(&taint.Taint) })
	return facts.Holds(fact.Fact{
		Object: node.Object, Field: fmt.Sprintf("spec.taints[%d]", index), Common: "taint " + taint.ToString(),
		Says: func() string {
			return fmt.Sprintf("%s is on %s", taint.ToString(), fact.List(view.Names(taint.Nodes)))
		},
	})
}
