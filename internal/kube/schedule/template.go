package schedule

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/scheduler"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/kube/device"
)

// AdmittedPod is a pod as admission leaves it.
type AdmittedPod struct {
	Namespace string
	Labels    map[string]string
	Spec      *corev1.PodSpec
	Requests  cluster.Resources
	Weight    cluster.Weight
	Ports     []cluster.Port
	Terms     []cluster.Term
	// Assumed holds node labels that the pod asks for, and that a made-up cluster (a shape) is taken to have.
	Assumed map[string]string
	// Siblings is the selector of the pod's controller, by which the scheduler
	// spreads a pod that has no constraints of its own. It may be nil.
	Siblings *cluster.Selector
	// Daemon is true for the pod of a DaemonSet.
	Daemon bool
	// AddedSelector is what admission adds to the node selector of such a pod. It is not in Spec.
	AddedSelector map[string]string
}

// Template is an admitted pod compiled. All pods made from it share it.
type Template struct {
	AdmittedPod
	// Index counts the state's templates from 0.
	Index    int
	Priority int32
	preempts bool
	// Rationing is nil unless a quota counts its ResourceClaims. Set it before Seal.
	Rationing *Rationing

	profile *scheduler.Profile
	// readsLower is nil until mayReadLower has been asked.
	readsLower *bool
	nodeRules
	filters [stages][]*Filter
	// needs is what its pods take of a node, and countedBy the counters that they are in.
	needs     []need
	countedBy []*Counter
	// selectedBy holds the terms of the state's templates that select it.
	selectedBy []*cluster.Term
	spreads    []*Spread
	// deviceClaims are its pods' claims, and deviceDemands what those may take.
	deviceClaims  []*device.Claim
	deviceDemands []device.Demand
	// devices is nil unless it has such claims.
	devices *deviceUse

	preferences
}

// AddTemplate compiles an admitted pod.
func (s *State) AddTemplate(admittedPod AdmittedPod) *Template {
	t := &Template{AdmittedPod: admittedPod, Index: len(s.templates.all)}
	if admittedPod.Spec.Priority != nil {
		t.Priority = *admittedPod.Spec.Priority
	}
	s.compileNodeRules(t)
	t.preempts = t.preemptsUnder(s.Facts)
	s.compile(t, Room)
	s.templates.all = append(s.templates.all, t)
	return t
}

// Preempts reports whether the template's pods may push out others of lower priority.
func (t *Template) Preempts() bool { return t.preempts }

// MayPreempt is Template.Preempts for a pod that has not been compiled.
func (p *AdmittedPod) MayPreempt(view *cluster.View) bool {
	return p.asksToPreempt() && p.profileIn(view).Runs(scheduler.Preemption)
}

func (p *AdmittedPod) asksToPreempt() bool {
	return !p.SkipsScheduler() && (p.Spec.PreemptionPolicy == nil || *p.Spec.PreemptionPolicy != corev1.PreemptNever)
}

func (t *Template) preemptsUnder(facts *fact.Set) bool {
	if !t.asksToPreempt() {
		return false
	}
	return t.profile.Runs(scheduler.Preemption) || !facts.Holds(fact.Fact{
		Object: t.profile.Object, Field: t.profile.OffField(scheduler.Preemption),
		Says: fact.Saying("profile " + t.profile.Name + " never pushes out pods of lower priority"),
	})
}

// SkipsScheduler reports whether the pods name their node, so that only its kubelet judges them.
func (p *AdmittedPod) SkipsScheduler() bool { return p.Spec.NodeName != "" }

// Attracted reports whether the pods may need others beside them. Any filter with no bound may make them.
func (t *Template) Attracted() bool {
	for _, filters := range t.filters[:Nodes] {
		for _, filter := range filters {
			if _, attracts := filter.Bound.(Attraction); attracts || filter.Bound == nil {
				return true
			}
		}
	}
	return false
}
