package repair

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/report"
)

// keepServing offers the remedies for the effect unavailable. They tighten rules, where the others loosen them.
func (s *situation) keepServing() {
	members := s.shortOfPods()
	if len(members) == 0 {
		return
	}
	w := members[0]
	switch s.phase().Means {
	case scenario.Updating:
		s.slowRollout(w)
	case scenario.Evicting:
		s.guard(members)
	case scenario.Killing:
		if len(members) == 1 {
			s.keepApart(w)
		}
		// More nodes help only where there are too few to spread over.
		if s.When == report.Always || s.blames("", "replicas") {
			s.addNodes(w)
		}
	default:
	}
	if len(members) == 1 {
		s.addReplica(w)
	}
}

// shortOfPods returns the workloads that have too few pods:
// a dependency that a cause names, or else the workload's group.
func (s *situation) shortOfPods() []*workload {
	refs := []manifest.Ref{s.workload}
	if s.need != nil {
		named := slices.DeleteFunc(slices.Clone(s.dependsOn), func(ref manifest.Ref) bool {
			return !slices.ContainsFunc(s.causes, func(c cause) bool { return c.object == ref || s.selectedBy(c.object, ref) })
		})
		switch {
		case len(named) > 0:
			refs = named
		case len(s.group) > 0:
			refs = slices.Concat(refs, slices.DeleteFunc(slices.Clone(s.group), func(ref manifest.Ref) bool {
				return ref == s.workload
			}))
		}
	}
	members := make([]*workload, len(refs))
	for i, ref := range refs {
		if members[i] = s.sized(s.object(ref)); members[i] == nil {
			return nil
		}
	}
	return members
}

// slowRollout lets an update stop fewer pods at a time.
func (s *situation) slowRollout(w *workload) {
	// Other kinds write their strategy in their own ways.
	if !kinds.Named(w.Kind).BuiltIn() {
		return
	}
	strategy, fewest := path{"spec", "updateStrategy"}, 1
	if w.Controller == kinds.Deployment {
		strategy, fewest = path{"spec", "strategy"}, 0
	}
	rolling := strategy.to("rollingUpdate")
	if w.Update.Order == kinds.Recreate {
		s.edit(w.Object, costPlace, func(d *draft) wording {
			d.set(strategy.to("type"), asJSON(appsv1.RollingUpdateDeploymentStrategyType))
			d.set(rolling.to("maxUnavailable"), asJSON(0))
			return wording{"set the strategy to RollingUpdate with maxUnavailable 0", "old and new pods run at once"}
		})
		return
	}
	surge, stopped := w.Steps(w.Replicas)
	s.editBy(w.Object, costPace, stopped-fewest, func(d *draft, strength int) wording {
		left := stopped - 1 - strength
		d.set(rolling.to("maxUnavailable"), asJSON(left))
		if left > 0 || surge > 0 {
			return wording{fmt.Sprintf("lower maxUnavailable to %d", left), "a rollout takes longer"}
		}
		d.set(rolling.to("maxSurge"), asJSON(1))
		return wording{"set maxUnavailable to 0 and maxSurge to 1", "a rollout needs room for one more pod"}
	})
}

// addReplica gives a workload one pod to spare. A majority has that from three members on.
func (s *situation) addReplica(w *workload) {
	needs := 1
	if s.need != nil && w.Ref == s.workload {
		needs = s.need.Pods
	}
	if w.selector() == nil || w.Replicas > needs {
		return
	}
	price := costLeeway
	// A new member with data of its own must also be told of the others, and one that shares a volume may not run at all.
	if w.Controller.KeepsIdentity() || len(s.claimsOf(w)) > 0 {
		price = costPlace
	}
	s.raiseReplicas(w, price, needs+1, fact.Count(needs+1-w.Replicas, "more pod"))
}
