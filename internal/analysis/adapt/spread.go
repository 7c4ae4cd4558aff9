package adapt

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/analysis/prove"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/edit"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/report"
	"github.com/berth/berth/spread"
)

func isHard(c corev1.TopologySpreadConstraint) bool {
	return c.WhenUnsatisfiable == corev1.DoNotSchedule
}

func honorsTaints(c corev1.TopologySpreadConstraint) bool {
	return c.NodeTaintsPolicy != nil && *c.NodeTaintsPolicy == corev1.NodeInclusionPolicyHonor
}

// fitSpread keeps each hard spread from asking for domains that the cluster
// neither has nor can get.
func (p *planner) fitSpread(w cluster.Workload) {
	if len(w.Spec.TopologySpreadConstraints) == 0 {
		return
	}
	nodes := p.view.GrownFor(w.Spec, max(w.Replicas, 1))
	eligible := cluster.Eligible(w.Spec, nodes)
	if len(eligible) == 0 {
		return
	}
	p.softenWithoutLabel(w, eligible)
	for i := range w.Spec.TopologySpreadConstraints {
		constraint := &w.Spec.TopologySpreadConstraints[i]
		if !isHard(*constraint) {
			continue
		}
		domains := spread.CountDomains(w.Spec, *constraint, nodes)
		honoring := *constraint
		honoring.NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor)
		if open := spread.CountDomains(w.Spec, honoring, nodes); open.Closed < domains.Closed {
			p.say(
				w.Object,
				"set nodeTaintsPolicy: Honor on the spread over %s: it counted %s of tainted nodes",
				constraint.TopologyKey,
				counted(domains.Closed-open.Closed, "domain"),
			)
			*constraint, domains = honoring, open
		}
		if have := domains.Usable + domains.Closed; constraint.MinDomains != nil && int(*constraint.MinDomains) > have {
			why := "the pod can reach " + counted(have, "domain")
			zones, pinned := spread.PinnedZones(w.Spec, constraint.TopologyKey)
			if pinned && len(zones) < int(*constraint.MinDomains) {
				why = "the pod is pinned to " + strings.Join(zones, ", ")
			}
			p.say(
				w.Object,
				"dropped minDomains %d from the spread over %s: %s",
				*constraint.MinDomains,
				constraint.TopologyKey,
				why,
			)
			constraint.MinDomains = nil
		}
	}
}

// softenWithoutLabel deals with a hard spread over a label that no node has, which refuses every node.
func (p *planner) softenWithoutLabel(w cluster.Workload, eligible []*corev1.Node) {
	var kept []corev1.TopologySpreadConstraint
	for _, constraint := range w.Spec.TopologySpreadConstraints {
		key := constraint.TopologyKey
		labelled := func(node *corev1.Node) bool { _, ok := node.Labels[key]; return ok }
		softTwin := func(other corev1.TopologySpreadConstraint) bool {
			return other.TopologyKey == key && other.WhenUnsatisfiable == corev1.ScheduleAnyway
		}
		switch {
		case !isHard(constraint) || slices.ContainsFunc(eligible, labelled):
		case slices.ContainsFunc(w.Spec.TopologySpreadConstraints, softTwin): // the API allows only one
			p.say(w.Object, "removed the hard spread over %s: no node has that label", key)
			continue
		default:
			p.say(w.Object, "made the spread over %s soft: no node has that label", key)
			constraint.WhenUnsatisfiable, constraint.MinDomains = corev1.ScheduleAnyway, nil
		}
		kept = append(kept, constraint)
	}
	w.Spec.TopologySpreadConstraints = kept
}

func (p *planner) dropSoftMinDomains(objects []*manifest.Object) []edit.Change {
	var changes []edit.Change
	for _, o := range objects {
		w, ok := cluster.WorkloadOf(o)
		if !ok {
			continue
		}
		for i, constraint := range w.Spec.TopologySpreadConstraints {
			if constraint.WhenUnsatisfiable == corev1.ScheduleAnyway && constraint.MinDomains != nil {
				p.say(
					o,
					"dropped minDomains %d from the spread over %s: the spread is soft",
					*constraint.MinDomains,
					constraint.TopologyKey,
				)
				path := fmt.Sprintf("/%s/topologySpreadConstraints/%d/minDomains", strings.ReplaceAll(w.SpecField(), ".", "/"), i)
				changes = append(changes, edit.Change{Object: o.Ref, Patch: []report.PatchOperation{{Op: "remove", Path: path}}})
			}
		}
	}
	return changes
}

// warnOfLimit is for workloads whose replicas adapt may not change.
func (p *planner) warnOfLimit(w cluster.Workload) {
	if w.Controller.PerNode() || w.Controller.Finishes() || w.Replicas == 0 {
		return
	}
	nodes := p.view.GrownFor(w.Spec, w.Replicas)
	if len(cluster.Eligible(w.Spec, nodes)) == 0 {
		p.warn(w.Object, "no node of %s suits its pods", p.view.Name)
	} else if limits := prove.Ceilings(p.view, w, nodes); len(limits) > 0 && limits[0].Pods < w.Replicas {
		p.warn(
			w.Object,
			"only %d of its %d pods fit, because %s; its replicas are left as they are",
			limits[0].Pods,
			w.Replicas,
			limits[0].Rule,
		)
	}
}
