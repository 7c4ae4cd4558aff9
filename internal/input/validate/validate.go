// Package validate refuses the objects that the API server would refuse to
// create. The API server's own rules are in k8s.io/kubernetes, which cannot be
// imported, so a differential test holds these to them.
package validate

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/berth/berth/internal/input/spelling"
	"github.com/berth/berth/internal/kinds"
)

// Problem is one thing that the API server would refuse.
type Problem struct {
	// Field is a path as manifest.Source takes it, and Message a sentence about that field.
	Field, Message string
}

// Result is the verdict on one object.
type Result struct {
	Problems []Problem
	// Warnings are what only some clusters refuse.
	Warnings []Problem
	// Newer lists fields whose values only a newer Kubernetes takes.
	Newer []string
}

// Object judges the creation of an object that has its defaults.
func Object(value runtime.Object) Result {
	var v validator
	v.placement(value)
	v.metadata(value)
	v.walk(reflect.ValueOf(value), nil)
	return v.result()
}

// Placement is Object for the fields alone that bear on placement. It is for
// an object that stands for another kind, whose other rules are its own.
func Placement(value runtime.Object) Result {
	var v validator
	v.placement(value)
	return v.result()
}

type validator struct {
	errs     field.ErrorList
	newer    []string
	warnings []Problem
	// admitted is true for a pod that the API server has taken in already.
	admitted bool
	// pod is the spec that is being walked, and claimTemplates the volumes that a StatefulSet adds to it.
	pod            *corev1.PodSpec
	claimTemplates []string
}

var plainKey = regexp.MustCompile(`\[([A-Za-z_-][\w-]*)\]`)

func (v *validator) result() Result {
	r := Result{Newer: v.newer, Warnings: v.warnings}
	for _, e := range v.errs {
		e.Field = plainKey.ReplaceAllString(e.Field, ".$1")
		if !slices.ContainsFunc(r.Problems, func(p Problem) bool { return p.Field == e.Field }) {
			r.Problems = append(r.Problems, Problem{e.Field, describe(e)})
		}
		if len(r.Problems) == mostProblems {
			break
		}
	}
	return r
}

// mostProblems is how many are told: the rest are usually more of the same.
const mostProblems = 10

func specPath() *field.Path { return field.NewPath("spec") }

func (v *validator) placement(value runtime.Object) {
	if kind := kinds.ForValue(value); kind.HasTemplate() {
		workload, _ := kinds.Read(value)
		v.workload(&workload)
	}
	switch o := value.(type) {
	case *corev1.Pod:
		v.admitted = o.UID != ""
		v.labels(o.Labels, field.NewPath("metadata", "labels"))
		v.podSpec(&o.Spec, o.Labels, specPath())
	case *appsv1.Deployment:
		v.deploymentStrategy(o.Spec.Strategy, specPath().Child("strategy"))
	case *appsv1.StatefulSet:
		v.statefulSet(&o.Spec)
	case *appsv1.DaemonSet:
		v.daemonSetStrategy(o.Spec.UpdateStrategy, specPath().Child("updateStrategy"))
	case *batchv1.Job:
		v.generatedSelector(o)
	case *batchv1.CronJob:
		v.cronJob(&o.Spec)
	case *policyv1.PodDisruptionBudget:
		v.budget(&o.Spec)
	case *autoscalingv2.HorizontalPodAutoscaler:
		v.autoscaler(&o.Spec)
	case *corev1.PersistentVolumeClaim:
		v.claim(&o.Spec, specPath())
	case *corev1.PersistentVolume:
		v.volume(&o.Spec)
	case *storagev1.StorageClass:
		v.storageClass(o)
	case *corev1.Node:
		v.node(o)
	case *corev1.LimitRange:
		v.limitRange(&o.Spec)
	case *corev1.ResourceQuota:
		v.quota(&o.Spec)
	case *schedulingv1.PriorityClass:
		v.priorityClass(o)
	case *nodev1.RuntimeClass:
		v.runtimeClass(o)
	}
}

// describe words an error as a sentence about its field.
func describe(e *field.Error) string {
	// The library's rules for names go on with examples and a regular expression.
	detail, _, _ := strings.Cut(e.Detail, " (e.g. ")
	switch e.Type {
	case field.ErrorTypeRequired:
		return strings.TrimSuffix(e.Field+" is required: "+detail, ": ")
	case field.ErrorTypeDuplicate:
		return strings.TrimSuffix(e.Field+" repeats an earlier entry: "+detail, ": ")
	case field.ErrorTypeForbidden, field.ErrorTypeTooLong:
		return e.Field + " " + detail
	}
	value := fmt.Sprint(e.BadValue)
	if !reflect.ValueOf(e.BadValue).CanInt() {
		value = fmt.Sprintf("%.160q", value)
	}
	if e.Origin != ownWords {
		detail = "is not valid: " + detail
	}
	return e.Field + ": " + value + " " + detail
}

// ownWords marks an error whose detail continues a sentence that starts with the value.
const ownWords = "berth"

func (v *validator) add(errs ...*field.Error) { v.errs = append(v.errs, errs...) }

func (v *validator) invalid(path *field.Path, value any, format string, args ...any) {
	v.add(field.Invalid(path, value, fmt.Sprintf(format, args...)).WithOrigin(ownWords))
}

func (v *validator) forbid(path *field.Path, format string, args ...any) {
	v.add(field.Forbidden(path, fmt.Sprintf(format, args...)))
}

func (v *validator) warn(path *field.Path, words string) {
	v.warnings = append(v.warnings, Problem{path.String(), path.String() + " " + words})
}

func (v *validator) require(present bool, path *field.Path) bool {
	if !present {
		v.add(field.Required(path, ""))
	}
	return present
}

func (v *validator) atLeast(value *int32, least int32, path *field.Path) {
	if value != nil && *value < least {
		v.invalid(path, *value, "must be at least %d", least)
	}
}

// oneOf passes a field that is not set.
func oneOf[T ~string](v *validator, value *T, path *field.Path, allowed ...T) {
	if value == nil || slices.Contains(allowed, *value) {
		return
	}
	var words []string
	for _, word := range allowed {
		words = append(words, string(word))
	}
	if *value == "" {
		v.add(field.Required(path, "one of "+strings.Join(words, ", ")))
	} else if meant := spelling.Closest(string(*value), words); meant != "" {
		v.invalid(path, *value, "is not allowed; did you mean %q?", meant)
	} else {
		v.invalid(path, *value, "must be one of %s", strings.Join(words, ", "))
	}
}

func (v *validator) labelName(name string, path *field.Path) {
	if errs := metavalidation.ValidateLabelName(name, path); v.require(name != "", path) && len(errs) > 0 {
		v.add(errs[0])
	}
}

func (v *validator) labelValue(value string, path *field.Path) {
	if faults := validation.IsValidLabelValue(value); len(faults) > 0 {
		v.add(field.Invalid(path, value, faults[0]))
	}
}

func (v *validator) labels(labels map[string]string, path *field.Path) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		v.labelName(key, path.Key(key))
		v.labelValue(labels[key], path.Key(key))
	}
}

func (v *validator) selector(s *metav1.LabelSelector, path *field.Path) {
	if s == nil {
		return
	}
	v.labels(s.MatchLabels, path.Child("matchLabels"))
	for i, e := range s.MatchExpressions {
		at := path.Child("matchExpressions").Index(i)
		oneOf(
			v,
			&e.Operator,
			at.Child("operator"),
			metav1.LabelSelectorOpIn,
			metav1.LabelSelectorOpNotIn,
			metav1.LabelSelectorOpExists,
			metav1.LabelSelectorOpDoesNotExist,
		)
		v.requirement(e.Key, string(e.Operator), e.Values, at)
		v.labelValues(e.Values, at.Child("values"))
	}
}

func (v *validator) labelValues(values []string, path *field.Path) {
	for i, value := range values {
		v.labelValue(value, path.Index(i))
	}
}

// requirement checks what the expressions of label selectors and node selectors share.
func (v *validator) requirement(key, operator string, values []string, path *field.Path) {
	v.labelName(key, path.Child("key"))
	switch at := path.Child("values"); corev1.NodeSelectorOperator(operator) {
	case corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn:
		v.require(len(values) > 0, at)
	case corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist:
		if len(values) > 0 {
			v.forbid(at, "must be empty with the operator %s", operator)
		}
	case corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt:
		if len(values) != 1 {
			v.forbid(at, "must have one value with the operator %s", operator)
		}
	}
}
