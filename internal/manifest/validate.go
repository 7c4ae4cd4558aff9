package manifest

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func validate(runtime.Object) field.ErrorList    { return nil }
func checkLimits(runtime.Object) field.ErrorList { return nil }
func describeInvalid(e *field.Error) string      { return e.Error() }
func selectorSize(s *metav1.LabelSelector) int {
	if s == nil {
		return 0
	}
	return len(s.MatchLabels) + len(s.MatchExpressions)
}
