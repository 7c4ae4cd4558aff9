package validate

import (
	"cmp"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/berth/berth/internal/kinds"
)

// workload checks what all the kinds with a template share, by their row in package kinds.
func (v *validator) workload(w *kinds.Workload) {
	if w.Job != nil {
		v.job(w.Job, field.NewPath(strings.TrimSuffix(w.TemplateField, ".template")))
		return
	}
	for i := range w.Claims {
		v.claimTemplates = append(v.claimTemplates, w.Claims[i].Name)
	}
	v.atLeast(w.Scale, 0, field.NewPath(w.ReplicasField))
	template, selector, path := w.Template, w.Selector, field.NewPath(cmp.Or(w.TemplateField, "spec.template"))
	if !v.require(template != nil, path) {
		return
	}
	v.template(template, path)
	oneOf(v, &template.Spec.RestartPolicy, path.Child("spec", "restartPolicy"), corev1.RestartPolicyAlways)
	if template.Spec.ActiveDeadlineSeconds != nil {
		v.forbid(path.Child("spec", "activeDeadlineSeconds"), "may not be set on pods that are to keep running")
	}
	selects := selector != nil && len(selector.MatchLabels)+len(selector.MatchExpressions) > 0
	if path := specPath().Child("selector"); v.require(selects, path) {
		v.selects(selector, template, path)
	}
}

func (v *validator) template(template *corev1.PodTemplateSpec, path *field.Path) {
	v.labels(template.Labels, path.Child("metadata", "labels"))
	v.podSpec(&template.Spec, template.Labels, path.Child("spec"))
}

func (v *validator) selects(selector *metav1.LabelSelector, template *corev1.PodTemplateSpec, path *field.Path) {
	v.selector(selector, path)
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if own := labels.Set(template.Labels); err == nil && !parsed.Matches(own) {
		v.invalid(path, parsed.String(), "does not match the template's labels {%.160s}", own)
	}
}

// countOrPercent returns the number that is written, or -1 where it is not valid.
func (v *validator) countOrPercent(value *intstr.IntOrString, capped bool, path *field.Path) int {
	if value.Type == intstr.Int {
		v.atLeast(&value.IntVal, 0, path)
		return int(value.IntVal)
	}
	digits, isPercent := strings.CutSuffix(value.StrVal, "%")
	percent, err := strconv.ParseUint(digits, 10, 31)
	if err != nil || !isPercent {
		v.invalid(path, value.StrVal, "must be a number without quotes, or a percentage such as 25%%")
		return -1
	}
	if capped && percent > 100 {
		v.invalid(path, value.StrVal, "must be at most 100%%")
	}
	return int(percent)
}

func (v *validator) deploymentStrategy(s appsv1.DeploymentStrategy, path *field.Path) {
	oneOf(
		v,
		&s.Type,
		path.Child("type"),
		appsv1.RollingUpdateDeploymentStrategyType,
		appsv1.RecreateDeploymentStrategyType,
	)
	switch path = path.Child("rollingUpdate"); {
	case s.Type == appsv1.RollingUpdateDeploymentStrategyType:
		surge := v.countOrPercent(s.RollingUpdate.MaxSurge, false, path.Child("maxSurge"))
		if v.countOrPercent(s.RollingUpdate.MaxUnavailable, true, path.Child("maxUnavailable")) == 0 && surge == 0 {
			v.forbid(path.Child("maxUnavailable"), "may not be 0 when maxSurge is 0")
		}
	case s.Type == appsv1.RecreateDeploymentStrategyType && s.RollingUpdate != nil:
		v.forbid(path, "may not be given with the type Recreate")
	}
}

func (v *validator) daemonSetStrategy(s appsv1.DaemonSetUpdateStrategy, path *field.Path) {
	oneOf(v, &s.Type, path.Child("type"), appsv1.RollingUpdateDaemonSetStrategyType, appsv1.OnDeleteDaemonSetStrategyType)
	if s.Type != appsv1.RollingUpdateDaemonSetStrategyType {
		return
	}
	path = path.Child("rollingUpdate")
	surge := v.countOrPercent(s.RollingUpdate.MaxSurge, true, path.Child("maxSurge"))
	switch unavailable := v.countOrPercent(s.RollingUpdate.MaxUnavailable, true, path.Child("maxUnavailable")); {
	case surge == 0 && unavailable == 0:
		v.forbid(path.Child("maxUnavailable"), "may not be 0 when maxSurge is 0")
	case surge > 0 && unavailable > 0:
		v.forbid(path.Child("maxSurge"), "needs maxUnavailable: 0, which defaults to 1")
	}
}

func (v *validator) statefulSet(spec *appsv1.StatefulSetSpec) {
	oneOf(
		v,
		&spec.PodManagementPolicy,
		specPath().Child("podManagementPolicy"),
		appsv1.OrderedReadyPodManagement,
		appsv1.ParallelPodManagement,
	)
	s, path := spec.UpdateStrategy, specPath().Child("updateStrategy")
	oneOf(
		v,
		&s.Type,
		path.Child("type"),
		appsv1.RollingUpdateStatefulSetStrategyType,
		appsv1.OnDeleteStatefulSetStrategyType,
	)
	if path = path.Child("rollingUpdate"); s.RollingUpdate != nil {
		if s.Type == appsv1.OnDeleteStatefulSetStrategyType {
			v.forbid(path, "may not be given with the type OnDelete")
		}
		v.atLeast(s.RollingUpdate.Partition, 0, path.Child("partition"))
		if s.RollingUpdate.MaxUnavailable != nil {
			v.countOrPercent(s.RollingUpdate.MaxUnavailable, true, path.Child("maxUnavailable"))
		}
	}
	if spec.Ordinals != nil {
		v.atLeast(&spec.Ordinals.Start, 0, specPath().Child("ordinals", "start"))
	}
	for i := range spec.VolumeClaimTemplates {
		claim, at := &spec.VolumeClaimTemplates[i], specPath().Child("volumeClaimTemplates").Index(i)
		v.claim(&claim.Spec, at.Child("spec"))
		// It is the name of a volume too.
		if at = at.Child("metadata", "name"); v.require(claim.Name != "", at) {
			v.text(claim.Name, at, content.IsDNS1123Label)
		}
	}
}

func (v *validator) budget(spec *policyv1.PodDisruptionBudgetSpec) {
	path := specPath()
	if spec.MinAvailable != nil {
		v.countOrPercent(spec.MinAvailable, true, path.Child("minAvailable"))
	}
	if spec.MaxUnavailable != nil {
		v.countOrPercent(spec.MaxUnavailable, true, path.Child("maxUnavailable"))
	}
	if spec.MinAvailable != nil && spec.MaxUnavailable != nil {
		v.forbid(path.Child("maxUnavailable"), "may not be given beside minAvailable")
	}
	v.selector(spec.Selector, path.Child("selector"))
	oneOf(
		v,
		spec.UnhealthyPodEvictionPolicy,
		path.Child("unhealthyPodEvictionPolicy"),
		policyv1.IfHealthyBudget,
		policyv1.AlwaysAllow,
	)
}

func (v *validator) autoscaler(spec *autoscalingv2.HorizontalPodAutoscalerSpec) {
	v.atLeast(spec.MinReplicas, 0, specPath().Child("minReplicas"))
	if *spec.MinReplicas == 0 {
		v.warn(specPath().Child("minReplicas"), "may be 0 only where the feature gate HPAScaleToZero is on")
	}
	version, _ := schema.ParseGroupVersion(spec.ScaleTargetRef.APIVersion) // What cannot be read has no group.
	if version.Group == "" && spec.ScaleTargetRef.Kind != "ReplicationController" {
		v.warn(specPath().Child("scaleTargetRef", "apiVersion"), "names no API group, which Kubernetes refuses from 1.34")
	}
	v.atLeast(&spec.MaxReplicas, max(1, *spec.MinReplicas), specPath().Child("maxReplicas"))
	v.require(spec.ScaleTargetRef.Kind != "", specPath().Child("scaleTargetRef", "kind"))
	v.require(spec.ScaleTargetRef.Name != "", specPath().Child("scaleTargetRef", "name"))
}
