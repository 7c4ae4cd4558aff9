package engine

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/analysis/explain"
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/analysis/search"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/autoscale"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/kube/schedule"
	"github.com/berth/berth/locality"
	"github.com/berth/berth/report"
)

// advise gives the advice that takes the engine to find.
func (r *run) advise(ctx context.Context, w *control.Workload) []report.Advice {
	var advice []report.Advice
	add := func(rule, message string, causes []report.Cause) {
		if message != "" {
			advice = append(advice, report.Advice{
				Rule:     rule,
				Cluster:  r.model.cluster.Name,
				Workload: w.String(),
				Severity: report.Note,
				Message:  message,
				Causes:   causes,
			})
		}
	}
	message, causes := r.atMaximum(ctx, w)
	add("autoscaler-maximum", message, causes)
	message, causes = r.undeclared(w)
	add("undeclared-dependency", message, causes)
	drains, loses := r.asks((*scenario.Scenario).Evicts), r.asks((*scenario.Scenario).Kills)
	if w.Moves() && w.Manager != control.Job {
		message, causes = r.returning(w, drains, loses)
		add("tolerates-lost-node", message, causes)
	}
	if w.Moves() && drains {
		message, causes = r.emptied(w)
		add("volume-emptied-by-drain", message, causes)
	}
	return advice
}

// atMaximum plays the deploy with as many replicas as the workload's autoscaler may ask for.
func (r *run) atMaximum(ctx context.Context, w *control.Workload) (string, []report.Cause) {
	if _, most, ok := w.Scale(); !ok || most <= w.Latest().Replicas || r.model.cluster.CouldNotRead("Node") {
		return "", nil
	}
	var outcome *search.Outcome
	var subject explain.Subject
	for _, grows := range []bool{false, true} {
		if grows && len(r.model.cluster.Pools) == 0 {
			break
		}
		explorer := r.explorerFor(scenario.Deploy, grows)
		_, most, _ := w.Scale()
		catalog := explorer.Catalog.Scaled(w.Ref, most)
		scaled := catalog.Workload(w.Ref)
		explorer = search.New(catalog, []manifest.Ref{w.Ref}, explorer.Options)
		answer := explorer.Ask(ctx, search.Question{Workload: scaled, Scenario: scenario.Deploy})
		if ctx.Err() != nil || len(answer.Outcomes) == 0 || !answer.Outcomes[0].Likely {
			return "", nil
		}
		outcome = &answer.Outcomes[0]
		subject = explain.Subject{Catalog: catalog, Workload: scaled, Scenario: scenario.Deploy, ZoneLabel: r.ZoneLabel}
	}
	most := subject.Workload.Latest().Replicas
	bounds, _ := autoscale.BoundsOf(w.Autoscaler)
	causes := append(
		[]report.Cause{explain.Cause(w.Autoscaler, bounds.MaxField, "may ask for "+fact.Count(int(most), "pod"))},
		explain.Told(subject.Causes(outcome))...)
	return fmt.Sprintf("at maxReplicas %d, %s", most, subject.Fate(outcome)), causes
}

// returning warns of a toleration that lets a replacement go back to the node that its pod just left.
func (r *run) returning(w *control.Workload, drains, loses bool) (string, []report.Cause) {
	revision := w.Latest().Revision
	toCordoned, toDead := schedule.Returns(r.now.Catalog.AdmittedPod(revision).Spec)
	message := ""
	switch toCordoned, toDead = toCordoned && drains, toDead && loses; {
	case toCordoned && toDead:
		message = "a replacement may go back to the drained node, or to a dead one where it never runs"
	case toCordoned:
		message = "a replacement may go back to the drained node"
	case toDead:
		message = "a replacement may go to a dead node, where it never runs"
	default:
		return "", nil
	}
	field := revision.Path + "tolerations"
	for i, toleration := range revision.Written.Tolerations {
		staysOn := corev1.Toleration{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute}
		spec := &corev1.PodSpec{Tolerations: []corev1.Toleration{toleration, staysOn}}
		if cordoned, dead := schedule.Returns(spec); cordoned || dead {
			field = fmt.Sprintf("%stolerations[%d]", revision.Path, i)
			break
		}
	}
	return message, []report.Cause{
		explain.Cause(revision.Object, field, "tolerates the taint of a cordoned or unreachable node"),
	}
}

// emptied warns of availability volumes, which start empty on any node but their owner.
func (r *run) emptied(w *control.Workload) (string, []report.Cause) {
	view := r.now.Catalog.View
	var causes []report.Cause
	var claims []string
	for _, name := range w.ClaimNames() {
		claim, _ := cluster.Get[*corev1.PersistentVolumeClaim](view, "PersistentVolumeClaim", w.Namespace, name)
		if claim == nil {
			continue
		}
		pv, object := cluster.Get[*corev1.PersistentVolume](view, "PersistentVolume", "", claim.Spec.VolumeName)
		record, ok := r.model.drivers.Inspect(pv)
		if ok && record.Mode == locality.Availability && len(record.Owners) > 0 && view.NodesReaching(pv).Len() > 1 {
			claims = append(claims, name)
			causes = append(
				causes,
				explain.Cause(object, schedule.OwnerField(record), "the data of claim "+name+" is on "+fact.List(record.Owners)),
			)
		}
	}
	if len(claims) == 0 {
		return "", nil
	}
	const words = "a drain moves the pod of claim %s to another node, where its availability volume starts empty"
	return fmt.Sprintf(words, fact.List(claims)), causes
}
