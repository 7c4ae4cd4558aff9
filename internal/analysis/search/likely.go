package search

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/analysis/effect"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/report"
)

// underScoring searches the histories in which every pod goes to a top-scoring
// node, for the effects that r leaves in doubt. It returns nil if there are none.
func (p *play) underScoring(r *result) *result {
	unproved := r.seen & r.avoided & r.can &^ incomplete
	if r.witnesses[unavailable].needsNoChoice() {
		return nil
	}
	graded := p.Scenario.Last().TakesTarget() && r.seen&r.can&(pending|rejected) != 0
	if graded && !r.alwaysStarves() && (r.seen&starved != 0 || r.shortcut || r.cut) {
		unproved |= starved
	}
	// What always happens is best shown by the history that the scheduler would take.
	var shown effects
	if !p.fixed() && !p.Unreduced && len(p.view.Nodes) <= mostNodesForShow && p.Workload.Most() <= mostNodesForShow {
		shown = r.seen & r.can &^ r.avoided
	}
	if unproved|shown == 0 {
		return nil
	}
	grader := *p
	if unproved|shown == starved && len(p.view.Nodes) > mostNodesForShow {
		grader.allowance /= gradingShare
	}
	scored := grader.scoredSearch(unproved | shown)
	// Whether a pod is left running only grades a finding.
	scored.proven = scored.proven || unproved&^scored.seen&^starved == 0
	if missing := unproved &^ scored.seen; missing != 0 {
		if wider := p.withInfluences(); wider != nil {
			more := wider.scoredSearch(missing)
			scored.seen |= more.seen & missing
			for bit, witness := range more.witnesses {
				if missing&bit != 0 {
					scored.witnesses[bit] = witness
				}
			}
		}
	}
	return scored
}

// On more nodes than this, or for more pods, scoring costs too much to do only for show.
const mostNodesForShow = 64

// On more nodes than that, a search that only grades a finding gets this share of the allowance.
const gradingShare = 32

func (p *play) scoredSearch(wanted effects) *result {
	s := p.newSearch(p.simulation(nil, true), goal{can: wanted})
	return &result{search: s, proven: s.run(true)}
}

// Other workloads sway the scores of a small deploy noticeably. Beyond this
// many pods they are the "other load" that makes a finding not likely.
const mostInfluencingPods = 8

// withInfluences returns the play with the workloads under way whose pods can
// change the scores, or nil if there are none or too many.
func (p *play) withInfluences() *play {
	var more []*control.Workload
	pods := 0
	for _, other := range p.deploying {
		if !slices.Contains(p.participants, other) && (!other.Manager.PerNode() && p.sized() || p.sways(other)) {
			more, pods = append(more, other), pods+other.Most()
		}
	}
	wider := *p
	wider.allowance = p.MaxStates / widenedShare
	if len(more) == 0 || pods > mostInfluencingPods || !wider.takeInRelated(slices.Concat(p.participants, more)) {
		return nil
	}
	return &wider
}

// A node with more millicores than this is one of a shape's, "as large as needed".
const boundlessCPU = 1 << 32

// sized reports whether the nodes are small enough for a pod to change their scores.
func (p *play) sized() bool {
	return slices.ContainsFunc(p.view.Nodes, func(n *cluster.Node) bool { return n.Allocatable.Of("cpu") < boundlessCPU })
}

// sways reports whether a preference of either workload selects the other's pods.
func (p *play) sways(other *control.Workload) bool {
	own, theirs := p.Catalog.AdmittedPod(p.Workload.Latest().Revision), p.Catalog.AdmittedPod(other.Latest().Revision)
	counts := func(c corev1.TopologySpreadConstraint) bool {
		return own.Namespace == theirs.Namespace && cluster.NewSelector(c.LabelSelector).Matches(theirs.Labels)
	}
	selectsTheirs := func(term cluster.Term) bool { return p.view.Selects(&term, theirs.Namespace, theirs.Labels) }
	selectsOwn := func(term cluster.Term) bool { return p.view.Selects(&term, own.Namespace, own.Labels) }
	return slices.ContainsFunc(own.Spec.TopologySpreadConstraints, counts) ||
		slices.ContainsFunc(own.Terms, selectsTheirs) || slices.ContainsFunc(theirs.Terms, selectsOwn)
}

// strengthen marks what default scoring can lead to, and prefers its history as the witness.
func (r *result) strengthen(outcome *Outcome, bit effects) {
	if witness, ok := r.witnesses[bit]; ok && (outcome.When == report.Sometimes || !outcome.Fixed) {
		outcome.Likely, outcome.Witness = true, witness
	}
	if witness, ok := r.witnesses[starved]; ok && effect.Of(witness.Verdict)&bit&(pending|rejected) != 0 {
		outcome.Likely, outcome.Starves = true, true
		if outcome.When == report.Sometimes || !outcome.Fixed {
			outcome.Witness = witness
		}
	}
}
