package admit

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/input/trim"
	"github.com/berth/berth/internal/input/validate"
	"github.com/berth/berth/internal/kinds"
)

// leftByApply refuses a workload that is valid by itself, and not together with what an apply leaves of the live one.
func (u *update) leftByApply(old, next *manifest.Object) {
	if !u.live || next.IsWhole() || kinds.Of(next.Value) == nil {
		return
	}
	if trim.KeepsRollingUpdate(old.Value) {
		const why = " while rollingUpdate stays, which a server-side apply removes only once it has stated it"
		switch value := next.Value.(type) {
		case *appsv1.Deployment:
			if value.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
				u.refuse("spec.strategy.type", "cannot be Recreate"+why)
			}
		case *appsv1.StatefulSet:
			if value.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
				u.refuse("spec.updateStrategy.type", "cannot be OnDelete"+why)
			}
		}
	}
	merged := next.AppliedOver(old)
	if merged == next {
		return
	}
	for _, problem := range validate.Placement(merged.Value).Problems {
		// The live object is trimmed, so it may seem to have faults of its own.
		same := func(other validate.Problem) bool { return other.Field == problem.Field }
		if strings.Contains(problem.Field, ".template.spec.") &&
			!slices.ContainsFunc(validate.Placement(old.Value).Problems, same) {
			detail := strings.TrimLeft(strings.TrimPrefix(problem.Message, problem.Field), ": ")
			u.refuse(problem.Field, "clashes with what an apply leaves of the live object: "+detail)
		}
	}
}
