package explain

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/berth/berth/internal/analysis/need"
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/analysis/search"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/report"
)

// dipCauses names the need, and what lets the pods go. Relaxing a rule never prevents
// this effect, so its causes are mostly the rules that are missing or too loose.
func (s Subject) dipCauses(outcome *search.Outcome) []Reason {
	q := outcome.Dip.Quorum
	if !slices.Contains(q.Members, s.Workload) {
		s.Workload = q.Members[0]
	}
	causes := slices.Concat(needCauses(q), unreadyCauses(q))
	if preemptor := s.preemptor(outcome); preemptor != nil {
		revision := preemptor.Latest().Revision
		return append(
			causes,
			Blame(revision.Object, revision.Path+"priorityClassName", "outranks its pods, and preempts one"),
		)
	}
	switch last := s.Scenario.Last(); {
	case last.Means == scenario.Updating:
		return append(causes, s.strategyCause())
	case q.Pods >= q.Replicas:
		return append(causes, s.replicasCause(fmt.Sprintf("has %s, and none to spare", fact.Count(q.Replicas, "pod"))))
	case last.Means == scenario.Evicting:
		return append(causes, s.budgetCauses(q)...)
	}
	return append(causes, s.crowdingCauses(outcome)...)
}

func needCauses(q *need.Quorum) []Reason {
	var causes []Reason
	if q.Via != nil {
		causes = append(causes, statedCause(*q.Via, "is down while "+q.Name()+" is"))
	}
	needs := fmt.Sprintf("needs %d of %s", q.Pods, fact.Count(q.Replicas, "pod"))
	switch q.Basis {
	case need.Stated:
		causes = append(causes, statedCause(q.Source, needs))
	case need.Recognised:
		causes = append(causes, statedCause(q.Source, "is taken to be "+q.System+", which "+needs))
	case need.Default:
	}
	return causes
}

func statedCause(v need.Value, message string) Reason {
	if v.Object != nil {
		return Blame(v.Object, v.Field, message)
	}
	const object = "Config"
	return Reason{
		Object: manifest.Ref{Kind: object}, Field: manifest.Steps(v.Field),
		Told: report.Cause{
			Object: object, Field: v.Field, File: v.At.File, Line: v.At.Line, Text: v.At.Text, Message: message,
		},
	}
}

// unreadyCauses names a pod that is missing from the quorum before anything happens.
func unreadyCauses(q *need.Quorum) []Reason {
	for _, w := range q.Members {
		i := slices.IndexFunc(w.Running, func(pod *cluster.Pod) bool { return !pod.Ready() && !pod.Terminating() })
		if i >= 0 && !w.Replaces() {
			return []Reason{Blame(w.Running[i].Object, "status.conditions", "is not ready, and is not assumed to heal")}
		}
	}
	return nil
}

// preemptor returns the workload for whose pod the history's last pod was stopped, or nil.
func (s Subject) preemptor(outcome *search.Outcome) *control.Workload {
	for _, step := range slices.Backward(outcome.Steps) {
		switch step.Action {
		case report.Evict, report.Delete, report.Lose:
			return nil
		case report.Preempt:
			if i := slices.IndexFunc(outcome.Steps, func(other report.Step) bool { return other.Pod == step.For }); i >= 0 {
				return s.Catalog.Workload(manifest.ParseRef(outcome.Steps[i].Workload))
			}
		default:
		}
	}
	return nil
}

func (s Subject) replicasCause(message string) Reason {
	latest := s.Workload.Latest()
	return Blame(latest.Object, latest.Definition().ReplicasField, message)
}

func (s Subject) strategyCause() Reason {
	latest := s.Workload.Latest()
	defined := latest.Definition()
	if defined.Update.Order == kinds.Recreate {
		return Blame(latest.Object, "spec.strategy.type", "Recreate stops all pods before a new one starts")
	}
	_, stopped := defined.Steps(int(latest.Replicas))
	field, says := "spec.updateStrategy", "an update stops a pod before its successor runs"
	if defined.Controller == kinds.Deployment {
		field = "spec.strategy"
	}
	if defined.Update.MaxUnavailable != nil {
		field += ".rollingUpdate.maxUnavailable"
		says = fmt.Sprintf("maxUnavailable comes to %d of %d, and no budget holds a rollout back", stopped, latest.Replicas)
	}
	return Blame(latest.Object, field, says)
}

// budgetCauses names the budgets that let too many pods go, or says that there is none.
func (s Subject) budgetCauses(q *need.Quorum) []Reason {
	var causes []Reason
	for _, g := range s.Catalog.Guards(q.Members...) {
		switch {
		case !g.Whole:
			causes = append(causes, Blame(g.Object, "spec.selector", "selects only some of the pods that count as one"))
		case g.Keeps < q.Pods:
			says := fmt.Sprintf("lets a drain go down to %s", fact.Count(g.Keeps, "pod"))
			causes = append(causes, Blame(g.Object, g.Field, says))
		default:
			causes = append(causes, Blame(g.Object, "spec.selector", "also counts other pods, so more of these may go"))
		}
	}
	if len(causes) == 0 {
		return []Reason{s.missingBudget()}
	}
	return causes
}

// missingBudget names the budget that the workload would have, at the workload's own name.
func (s Subject) missingBudget() Reason {
	ref := manifest.Ref{Kind: "PodDisruptionBudget", Namespace: s.Workload.Namespace, Name: s.Workload.Name}
	_, namesake := cluster.Get[*policyv1.PodDisruptionBudget](s.Catalog.View, ref.Kind, ref.Namespace, ref.Name)
	if namesake != nil {
		return Blame(namesake, "spec.selector", "does not select the pods of "+s.Workload.Kind+" "+s.Workload.Name)
	}
	const says = "no PodDisruptionBudget selects its pods, so no eviction waits for a replacement"
	told := Cause(s.Workload.Latest().Object, "metadata.name", says)
	told.Object, told.Field = ref.String(), ""
	if told.Made != nil {
		// Whether an operator's pods get a budget is up to the operator.
		return Reason{Object: s.Workload.Ref, Told: told}
	}
	return Reason{Object: ref, Told: told}
}

// crowdingCauses says why one target can hold more pods than the quorum can spare.
func (s Subject) crowdingCauses(outcome *search.Outcome) []Reason {
	q, view, key := outcome.Dip.Quorum, s.Catalog.View, corev1.LabelHostname
	if s.Scenario.Last().Unit == scenario.Zone {
		key = s.ZoneLabel
	}
	spare, domain := q.Replicas-q.Pods, fact.Domain(key)
	if s.Scenario.Displacements() > 1 {
		return []Reason{s.replicasCause(fmt.Sprintf("can spare only %s", fact.Count(spare, "pod")))}
	}
	usable := view.NoNodes()
	for _, w := range q.Members {
		usable.Join(s.Catalog.Eligible(w.Latest().Revision))
	}
	if domains := view.Topology(key).DomainsIn(usable.Keep(view.Registered())); domains > 0 && domains*spare < q.Replicas {
		says := fmt.Sprintf("it can spare %s, and however %d are spread over %s, one holds more",
			fact.Count(spare, "pod"), q.Replicas, fact.Count(domains, domain))
		if q.Majority && domains == 2 {
			says = fmt.Sprintf("two %ss can never hold a majority safely: one of them always has half or more", domain)
		}
		return []Reason{s.replicasCause(says)}
	}
	if outcome.When == report.Always && !outcome.Fixed && len(q.Members) == 1 {
		if causes := s.conflictCauses(outcome); len(causes) > 0 {
			return causes
		}
	}
	return []Reason{s.missingRule(fmt.Sprintf("more than %s", fact.Count(spare, "pod")))}
}
