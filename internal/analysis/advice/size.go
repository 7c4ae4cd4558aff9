package advice

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/berth/berth/internal/analysis/prove"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/report"
)

// shortfall collects the shapes on which a workload lacks nodes or zones.
type shortfall struct {
	shapes []string
	causes []report.Cause
	// worthTelling is false where only a single node falls short, unless that is
	// the cluster at hand: no rule for two replicas holds there, as everyone knows.
	worthTelling bool
}

func (s *shortfall) add(on *cluster.View, checked string, why report.Cause) {
	s.shapes = append(s.shapes, on.Name)
	s.worthTelling = s.worthTelling || on.Registered().Len() > 1 || on.Name == checked
	if !slices.ContainsFunc(
		s.causes,
		func(c report.Cause) bool { return c.Object == why.Object && c.Field == why.Field },
	) {
		s.causes = append(s.causes, why)
	}
}

// smallerShapes is for a check against a shape, whose user does not know where the manifests will run.
func (a *adviser) smallerShapes(w cluster.Workload) {
	if a.view.AssumedLabels == nil || !isReplicated(w) {
		return
	}
	replicas := a.replicasOf(w)
	stay, budgetCause := a.strictestBudget(w, replicas)
	_, port := prove.HostPort(w.Spec)
	if stay == 0 && port == 0 && len(prove.RequiredAntiAffinity(w.Spec)) == 0 &&
		!slices.ContainsFunc(w.Spec.TopologySpreadConstraints, isHard) {
		return
	}
	var rule, budget shortfall
	for _, on := range a.otherShapes() {
		nodes := on.NodesFor(w.Spec)
		eligible := len(cluster.Eligible(w.Spec, nodes))
		// A claim that allows one pod does so on any cluster, and is the engine's to report.
		limits := slices.DeleteFunc(
			prove.Ceilings(on, w, nodes),
			func(l prove.Ceiling) bool { return strings.HasPrefix(l.Field, "volumes") },
		)
		apart := slices.ContainsFunc(limits, func(l prove.Ceiling) bool { return l.Apart })
		switch {
		case eligible == 0: // the selector rules tell of this
		case len(limits) > 0 && limits[0].Pods < replicas:
			rule.add(on, a.view.Name, cause(w.Object, w.SpecField()+"."+limits[0].Field, "%s", limits[0].Rule))
		case stay > 0 && (eligible == 1 || apart && eligible <= stay):
			budget.add(on, a.view.Name, budgetCause)
		}
	}
	if rule.worthTelling {
		a.anywhere(
			ruleNeedsMore,
			w.Object,
			fmt.Sprintf("its hard rules leave too few nodes or zones for %s on %s", itsPods(replicas), theShapes(rule.shapes)),
			rule.causes...)
	}
	if budget.worthTelling {
		a.anywhere(
			budgetNeedsMore,
			w.Object,
			"its budget needs a node to move pods to, and there is none on "+theShapes(budget.shapes),
			budget.causes...)
	}
}

func itsPods(replicas int) string {
	if replicas == 1 {
		return "its pod"
	}
	return fmt.Sprintf("its %d pods", replicas)
}

func theShapes(names []string) string {
	if len(names) == 1 {
		return "the shape " + names[0]
	}
	return "the shapes " + fact.And(names)
}

// strictestBudget leaves out a budget that lets no pod go, which blocks on any cluster.
func (a *adviser) strictestBudget(w cluster.Workload, replicas int) (stay int, why report.Cause) {
	for _, o := range a.view.BudgetsOver(w) {
		pods, field := cluster.MustStay(manifest.As[policyv1.PodDisruptionBudget](o), replicas)
		if pods > stay && pods < replicas {
			stay, why = pods, cause(o, field, "keeps %d of %d pods running", pods, replicas)
		}
	}
	return stay, why
}

func (a *adviser) otherShapes() []*cluster.View {
	if a.shapes == nil {
		for _, build := range a.Shapes {
			a.shapes = append(a.shapes, cluster.New(build(a.Manifests)).Applying(a.Manifests))
		}
	}
	return a.shapes
}

// replicasOf starts a new autoscaled workload at its minimum; a running one has its count.
func (a *adviser) replicasOf(w cluster.Workload) int {
	if a.Manifests == nil {
		return w.Replicas
	}
	return a.fewestOf(w)
}

func isReplicated(w cluster.Workload) bool {
	return w.Controller.Scales()
}

func isHard(c corev1.TopologySpreadConstraint) bool {
	return c.WhenUnsatisfiable == corev1.DoNotSchedule
}

func (a *adviser) preferredOnly(w cluster.Workload) {
	if !isReplicated(w) || w.Spec.Affinity == nil || w.Spec.Affinity.PodAntiAffinity == nil {
		return
	}
	preferred := a.view.TermsOver(w, w, cluster.Prefers)
	at := slices.IndexFunc(preferred, func(term cluster.Term) bool { return term.Weight < 0 })
	hardSpread := func(c corev1.TopologySpreadConstraint) bool {
		return isHard(c) && w.Under(c.LabelSelector)
	}
	_, port := prove.HostPort(w.Spec)
	if at < 0 || port != 0 || len(a.view.TermsOver(w, w, cluster.Repels)) > 0 ||
		slices.ContainsFunc(w.Spec.TopologySpreadConstraints, hardSpread) {
		return
	}
	if replicas := a.replicasOf(w); replicas >= 2 {
		field := fmt.Sprintf(
			"%s.affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution[%d]",
			w.SpecField(),
			preferred[at].Index,
		)
		a.anywhere(
			onlyPreferred,
			w.Object,
			fmt.Sprintf("its %d pods only prefer to be apart; once they share a node, nothing parts them", replicas),
			cause(w.Object, field, "is a preference"),
		)
	}
}
