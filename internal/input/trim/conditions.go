package trim

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/internal/kinds"
)

// refuser finds who refused a pod in a controller's message. The rest may quote the pod's environment.
var refuser = regexp.MustCompile(`ValidatingAdmissionPolicy '[\w.-]+'|(admission|failed calling) webhook "[\w.-]+"` +
	`|(exceeded|failed) quota: [\w.-]+|violates PodSecurity "[\w.:]+"|(serviceaccount|RuntimeClass) "[\w.-]+" not found` +
	`|no PriorityClass with name [\w.-]+|(minimum|maximum) [\w./-]+ usage per (Container|Pod)|limit to request ratio` +
	`|must be less than or equal to [\w./-]+ limit|pod node label selector conflicts` +
	`|unable to validate against any security context constraint|namespace [\w-]+ because it is being terminated`)

// condition has the fields that a condition has in every kind, though each kind has a Go type of its own for it.
type condition struct{ Type, Status, Reason, Message string }

// conditionsOf returns the conditions of a workload with a template, and the field that holds them, if it has one.
func conditionsOf(value runtime.Object) (all []condition, list reflect.Value) {
	if !kinds.ForValue(value).HasTemplate() {
		return nil, list
	}
	list = reflect.ValueOf(value).Elem().FieldByName("Status").FieldByName("Conditions")
	for i := 0; list.IsValid() && i < list.Len(); i++ {
		text := func(field string) string { return list.Index(i).FieldByName(field).String() }
		all = append(all, condition{text("Type"), text("Status"), text("Reason"), text("Message")})
	}
	return all, list
}

func (c condition) isCreationFailure() bool {
	return c.Type == "ReplicaFailure" && c.Status == string(metav1.ConditionTrue) && c.Reason == "FailedCreate"
}

// CreationFailure reports whether a controller says that its pods are refused, and by what if berth can tell.
func CreationFailure(value runtime.Object) (by string, failed bool) {
	all, _ := conditionsOf(value)
	if i := slices.IndexFunc(all, condition.isCreationFailure); i >= 0 {
		return refuser.FindString(all[i].Message), true
	}
	return "", false
}

// MissingAccount returns the ServiceAccount that a result of CreationFailure names, if it names one.
func MissingAccount(by string) (string, bool) {
	rest, ok := strings.CutPrefix(by, `serviceaccount "`)
	name, _, _ := strings.Cut(rest, `"`)
	return name, ok
}

// trimConditions keeps how far a run has come, and what a controller reports of failures that berth cannot foresee.
func trimConditions(value runtime.Object) {
	all, list := conditionsOf(value)
	if len(all) == 0 {
		return
	}
	list.SetZero()
	for _, c := range all {
		switch {
		case c.isCreationFailure():
			c.Message = refuser.FindString(c.Message)
		case kinds.ForValue(value).Controller.Finishes():
			c.Reason, c.Message = "", ""
		default:
			continue
		}
		kept := reflect.New(list.Type().Elem()).Elem()
		for field, text := range reflect.ValueOf(c).Fields() {
			kept.FieldByName(field.Name).SetString(text.String())
		}
		list.Set(reflect.Append(list, kept))
	}
}

// SyncFailed reports whether the disruption controller says that it cannot count a budget's pods.
func SyncFailed(budget *policyv1.PodDisruptionBudget) bool {
	return slices.ContainsFunc(budget.Status.Conditions, func(c metav1.Condition) bool {
		return c.Type == policyv1.DisruptionAllowedCondition && c.Reason == policyv1.SyncFailedReason
	})
}

func trimBudget(budget *policyv1.PodDisruptionBudget) {
	failed := SyncFailed(budget)
	if budget.Status.Conditions = nil; failed {
		budget.Status.Conditions = []metav1.Condition{
			{Type: policyv1.DisruptionAllowedCondition, Status: metav1.ConditionFalse, Reason: policyv1.SyncFailedReason},
		}
	}
}

// ScaledToZero reports whether an autoscaler has itself taken its target's last pod, and so will bring it back.
func ScaledToZero(autoscaler *autoscalingv2.HorizontalPodAutoscaler) bool {
	return slices.ContainsFunc(autoscaler.Status.Conditions, func(c autoscalingv2.HorizontalPodAutoscalerCondition) bool {
		return c.Type == autoscalingv2.ScaledToZero && c.Status == corev1.ConditionTrue
	})
}

func trimAutoscaler(autoscaler *autoscalingv2.HorizontalPodAutoscaler) {
	spec, status, atZero := &autoscaler.Spec, &autoscaler.Status, ScaledToZero(autoscaler)
	if spec.Metrics, spec.Behavior, status.CurrentMetrics, status.Conditions = nil, nil, nil, nil; atZero {
		status.Conditions = []autoscalingv2.HorizontalPodAutoscalerCondition{
			{Type: autoscalingv2.ScaledToZero, Status: corev1.ConditionTrue},
		}
	}
}
