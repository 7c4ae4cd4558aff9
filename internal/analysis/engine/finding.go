package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/analysis/explain"
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/analysis/search"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/report"
)

// finding describes an outcome. A variant gives it an id of its own.
func (r *run) finding(
	catalog *control.Catalog,
	ref manifest.Ref,
	s *scenario.Scenario,
	outcome *search.Outcome,
	variant string,
) report.Finding {
	subject := r.subject(catalog, ref, s)
	f := report.Finding{
		ID:        findingID(ref.String(), string(s.Name), string(outcome.Effect)),
		Effect:    outcome.Effect,
		When:      outcome.When,
		Likely:    outcome.Likely,
		Severity:  subject.Grade(outcome),
		Pods:      explain.Pods(outcome),
		Targets:   append([]string{}, outcome.Targets...),
		Message:   subject.Message(outcome),
		Steps:     subject.Steps(outcome),
		Placement: outcome.Placement,
		Fixes:     []report.Fix{},
	}
	if f.Steps == nil {
		f.Steps = []report.Step{}
	}
	f.OmittedSteps, f.Sampled = outcome.Omitted, outcome.Sampled
	if outcome.Effect == report.Pending {
		for _, target := range r.largeTargets(s) {
			f.Aliases = append(f.Aliases, findingID(f.ID, target))
		}
	}
	if outcome.Shortage != nil && slices.Contains(r.largeTargets(s), outcome.Target) {
		f.Shared = fmt.Sprintf(
			"without %s, its pods compete for the room that is left, and the last may find none",
			outcome.Target,
		)
	}
	if variant != "" {
		f.ID = findingID(f.ID, variant)
		for i, alias := range f.Aliases {
			f.Aliases[i] = findingID(alias, variant)
		}
	}
	var reasons []explain.Reason
	if !r.VerdictsOnly {
		told := r.reasoning(subject, outcome)
		f.Message, reasons = told.message, told.reasons
	}
	r.giveCauses(&f, ref, reasons)
	return f
}

// findingID rests on nothing that moves or is renamed between two runs.
func findingID(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:4])
}

// growthNote is the finding for pods that lack a node only until an autoscaler adds one.
func (r *run) growthNote(w *control.Workload, s *scenario.Scenario, outcome *search.Outcome) report.Finding {
	f := r.finding(r.explorerFor(s, false).Catalog, w.Ref, s, outcome, "new node")
	f.Severity, f.Shared = report.Note, ""
	pools := r.poolsFor(w)
	if len(pools) == 0 {
		// The new node is for another pod, which then leaves room for this one.
		for _, pool := range r.model.cluster.Pools {
			pools = append(pools, pool.Name)
		}
	}
	f.Message = fmt.Sprintf(
		"waits for a new node from the pool %s: on the present nodes, %s",
		strings.ReplaceAll(fact.List(pools), ", ", " or "),
		f.Message,
	)
	return f
}

// The first release gave a lack of room an id for each target that displaces more pods than this.
const largeTargetPods = 600

// largeTargets names the zones whose loss is that large.
func (r *run) largeTargets(s *scenario.Scenario) []string {
	if s != scenario.ZoneLoss {
		return nil
	}
	return r.largeZones()
}

func (r *run) findLargeZones() (large []string) {
	c := r.model.cluster
	zones := c.Topology(r.ZoneLabel)
	for zone, nodes := range zones.Members {
		var pods int64
		for _, n := range nodes {
			pods += c.Nodes[n].Movable.Of(corev1.ResourcePods)
		}
		if pods > largeTargetPods {
			large = append(large, zones.Values[zone])
		}
	}
	return large
}
