package validate

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // so that a time zone is judged alike on every machine

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

func (v *validator) job(spec *batchv1.JobSpec, path *field.Path) {
	v.template(&spec.Template, path.Child("template"))
	v.atLeast(spec.Parallelism, 0, path.Child("parallelism"))
	v.atLeast(spec.Completions, 0, path.Child("completions"))
	restarts, at := spec.Template.Spec.RestartPolicy, path.Child("template", "spec", "restartPolicy")
	if restarts != corev1.RestartPolicyOnFailure && restarts != corev1.RestartPolicyNever {
		v.forbid(at, "must be OnFailure or Never in a Job")
	}
	if spec.PodFailurePolicy != nil {
		oneOf(v, &restarts, at, corev1.RestartPolicyNever)
		oneOf(v, spec.PodReplacementPolicy, path.Child("podReplacementPolicy"), batchv1.Failed)
		v.failureTargets(spec, path.Child("podFailurePolicy", "rules"))
	}
	if spec.SuccessPolicy != nil {
		v.successRules(spec.SuccessPolicy.Rules, ptr.Deref(spec.Completions, 0), path.Child("successPolicy", "rules"))
	}
	if ptr.Deref(spec.ManualSelector, false) && v.require(spec.Selector != nil, path.Child("selector")) {
		v.selects(spec.Selector, &spec.Template, path.Child("selector"))
	}
	indexed := ptr.Deref(spec.CompletionMode, "") == batchv1.IndexedCompletion
	if indexed {
		v.require(spec.Completions != nil, path.Child("completions"))
	} else if spec.BackoffLimitPerIndex != nil || spec.SuccessPolicy != nil {
		v.forbid(path.Child("completionMode"), "must be Indexed beside backoffLimitPerIndex or successPolicy")
	}
	if failed := spec.MaxFailedIndexes; failed != nil {
		v.require(spec.BackoffLimitPerIndex != nil, path.Child("backoffLimitPerIndex"))
		if *failed > ptr.Deref(spec.Completions, *failed) {
			v.invalid(path.Child("maxFailedIndexes"), *failed, "is above completions")
		}
	}
}

// failureTargets checks that the Job has what its rules speak of.
func (v *validator) failureTargets(spec *batchv1.JobSpec, path *field.Path) {
	for i, rule := range spec.PodFailurePolicy.Rules {
		if rule.Action == batchv1.PodFailurePolicyActionFailIndex && spec.BackoffLimitPerIndex == nil {
			v.forbid(path.Index(i).Child("action"), "may be FailIndex only beside backoffLimitPerIndex")
		}
		name := ptr.Deref(rule.OnExitCodes, batchv1.PodFailurePolicyOnExitCodesRequirement{}).ContainerName
		if name != nil && !hasContainer(&spec.Template.Spec, *name) {
			v.invalid(path.Index(i).Child("onExitCodes", "containerName"), *name, "is not one of the pod's containers")
		}
	}
}

func (v *validator) successRules(rules []batchv1.SuccessPolicyRule, completions int32, path *field.Path) {
	for i, rule := range rules {
		if rule.SucceededCount == nil && rule.SucceededIndexes == nil {
			v.forbid(path.Index(i), "needs succeededCount or succeededIndexes")
		}
		if count := ptr.Deref(rule.SucceededCount, 0); count < 0 || count > completions {
			v.invalid(path.Index(i).Child("succeededCount"), count, "must be from 0 to completions")
		}
		indexes := ptr.Deref(rule.SucceededIndexes, "")
		last, err := strconv.Atoi(indexes[strings.LastIndexAny(indexes, ",-")+1:])
		if indexes != "" && !isPlaceholder(indexes) && (err != nil || last >= int(completions)) {
			v.invalid(path.Index(i).Child("succeededIndexes"), indexes, "must list indexes below completions")
		}
	}
}

// generatedSelector checks a Job whose selector the API server is to make, from its name and a new UID.
func (v *validator) generatedSelector(job *batchv1.Job) {
	// A Job with a UID has been through this already.
	if ptr.Deref(job.Spec.ManualSelector, false) || job.UID != "" {
		return
	}
	const uid, remedy = "new", "is for the API server to fill in; remove it, or set manualSelector: true"
	generated := labels.Set{
		"job-name": job.Name, batchv1.JobNameLabel: job.Name, "controller-uid": uid, batchv1.ControllerUidLabel: uid,
	}
	for _, key := range []string{"job-name", batchv1.JobNameLabel, "controller-uid", batchv1.ControllerUidLabel} {
		if value, ok := job.Spec.Template.Labels[key]; ok && value != generated[key] {
			v.forbid(specPath().Child("template", "metadata", "labels").Key(key), remedy)
		}
	}
	if job.Spec.Selector != nil {
		v.selector(job.Spec.Selector, specPath().Child("selector"))
		selector, err := metav1.LabelSelectorAsSelector(job.Spec.Selector)
		if err == nil &&
			(!selector.Matches(generated) || !selector.Matches(labels.Merge(job.Spec.Template.Labels, generated))) {
			v.forbid(specPath().Child("selector"), remedy)
		}
	}
}

func (v *validator) cronJob(spec *batchv1.CronJobSpec) {
	if job := &spec.JobTemplate.Spec; job.Selector != nil || ptr.Deref(job.ManualSelector, false) {
		v.forbid(specPath().Child("jobTemplate", "spec", "selector"), "is for the API server to fill in")
	}
	switch at := specPath().Child("schedule"); {
	case !v.require(spec.Schedule != "", at), isPlaceholder(spec.Schedule):
	case strings.Contains(spec.Schedule, "TZ"):
		v.invalid(at, spec.Schedule, "may not name a time zone; use timeZone")
	default:
		if _, err := cron.ParseStandard(spec.Schedule); err != nil {
			v.invalid(at, spec.Schedule, "is not a schedule: %.160v", err)
		}
	}
	if zone := spec.TimeZone; zone != nil && !isPlaceholder(*zone) {
		if _, err := time.LoadLocation(*zone); err != nil || cmp.Or(*zone, "Local") == "Local" {
			v.invalid(specPath().Child("timeZone"), *zone, "is not a time zone such as Europe/Paris")
		}
	}
}

func (v *validator) failureRule(rule *batchv1.PodFailurePolicyRule, path *field.Path) {
	if (rule.OnExitCodes != nil) == (len(rule.OnPodConditions) > 0) {
		v.forbid(path, "needs one of onExitCodes and onPodConditions")
	}
	codes := rule.OnExitCodes
	if codes == nil {
		return
	}
	path = path.Child("onExitCodes", "values")
	for i, code := range codes.Values {
		if i > 0 && code <= codes.Values[i-1] {
			v.invalid(path.Index(i), code, "must be above the code before it")
		}
	}
	if codes.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn && slices.Contains(codes.Values, 0) {
		v.forbid(path, "may not hold 0 with the operator In")
	}
}
