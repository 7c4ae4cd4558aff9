package validate

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	psa "k8s.io/pod-security-admission/api"
	"k8s.io/utils/ptr"
)

func (v *validator) metadata(value runtime.Object) {
	meta, ok := value.(metav1.Object)
	if !ok {
		return
	}
	path := field.NewPath("metadata")
	v.labels(meta.GetLabels(), path.Child("labels"))
	v.add(apivalidation.ValidateAnnotations(meta.GetAnnotations(), path.Child("annotations"))...)
	if namespace := meta.GetNamespace(); namespace != "" {
		v.text(namespace, path.Child("namespace"), content.IsDNS1123Label)
	}
	if namespace, ok := value.(*corev1.Namespace); ok {
		_, errs := psa.PolicyToEvaluate(namespace.Labels, psa.Policy{})
		v.add(slices.DeleteFunc(errs, func(e *field.Error) bool { return isPlaceholder(fmt.Sprint(e.BadValue)) })...)
	}
	name, isValid, longest := meta.GetName(), content.IsDNS1123Subdomain, content.DNS1123SubdomainMaxLength
	switch o := value.(type) {
	case *corev1.Namespace, *corev1.Service, *appsv1.StatefulSet:
		isValid, longest = content.IsDNS1123Label, content.DNS1123LabelMaxLength
	case *policyv1.PodDisruptionBudget:
		isValid = content.IsPathSegmentName
	case *batchv1.Job:
		if !ptr.Deref(o.Spec.ManualSelector, false) { // the name becomes a label's value
			longest = content.LabelValueMaxLength
		}
		if indexes := ptr.Deref(o.Spec.Completions, 0); indexes > 0 && *o.Spec.CompletionMode == batchv1.IndexedCompletion {
			// The name and an index become a pod's host name.
			isValid, longest = content.IsDNS1123Label, content.DNS1123LabelMaxLength-len(fmt.Sprint("-", indexes-1))
		}
	case *batchv1.CronJob:
		const timeSuffix = 11
		longest = content.LabelValueMaxLength - timeSuffix
	}
	// The API server cuts a generated name short.
	if prefix := meta.GetGenerateName(); prefix != "" && strings.HasPrefix(name, prefix) {
		name = name[:min(len(prefix), content.DNS1123LabelMaxLength-5)] + name[len(prefix):]
	}
	if len(name) > longest && !isPlaceholder(name) {
		v.invalid(path.Child("name"), name, "has %d characters, and this kind may have %d", len(name), longest)
	}
	v.text(name, path.Child("name"), isValid)
}
