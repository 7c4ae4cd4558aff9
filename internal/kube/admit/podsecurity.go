package admit

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	psa "k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/kinds"
)

var securityChecks = sync.OnceValue(func() policy.Evaluator {
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	if err != nil {
		panic(err) // The library's own checks are valid.
	}
	return evaluator
})

// enforcedLevel returns the level that a namespace enforces, as the cluster's version defines it.
func enforcedLevel(view *cluster.View, namespace *corev1.Namespace) psa.LevelVersion {
	// A label that cannot be read means the strictest, as in the API server.
	policies, _ := psa.PolicyToEvaluate(namespace.Labels, psa.Policy{
		Enforce: psa.LevelVersion{Level: psa.LevelPrivileged, Version: psa.LatestVersion()},
	})
	if own := psa.MajorMinorVersion(1, view.ModelledMinor()); own.Older(policies.Enforce.Version) {
		policies.Enforce.Version = own
	}
	return policies.Enforce
}

func violations(level psa.LevelVersion, annotations map[string]string, spec corev1.PodSpec) []policy.CheckResult {
	// A volume with no source is an emptyDir by default, or was trimmed from one that every level allows.
	spec.Volumes = slices.Clone(spec.Volumes)
	for i := range spec.Volumes {
		if volume := &spec.Volumes[i]; volume.VolumeSource == (corev1.VolumeSource{}) {
			volume.EmptyDir = &corev1.EmptyDirVolumeSource{}
		}
	}
	results := securityChecks().EvaluatePod(level, &metav1.ObjectMeta{Annotations: annotations}, &spec)
	return slices.DeleteFunc(results, func(result policy.CheckResult) bool { return result.Allowed })
}

func (a *admission) checkPodSecurity() {
	namespace, object := a.namespace()
	if namespace == nil || namespace.Labels[psa.EnforceLevelLabel] == "" {
		return
	}
	level, own := enforcedLevel(a.view, namespace), kinds.Of(a.template.Object.Value)
	if level.Level == psa.LevelPrivileged || own == nil {
		return
	}
	// Relaxation may have taken ports and disks out of a.spec.
	spec := *a.template.Spec
	spec.Volumes = slices.DeleteFunc(slices.Clone(spec.Volumes), func(volume corev1.Volume) bool {
		return slices.ContainsFunc(own.Claims, func(c corev1.PersistentVolumeClaim) bool { return c.Name == volume.Name })
	})
	kinds.DefaultPod(&spec)
	broken := violations(level, own.Annotations, spec)
	if a.view.LacksEvidence && (a.template.Sample != nil || a.template.Object.InCluster()) {
		a.note("Pod Security level %s: this snapshot holds no securityContext; take a new one", level.Level)
		broken = slices.DeleteFunc(broken, a.mayBeHidden)
	}
	if origin := a.template.Object; origin.Made != nil && !origin.InCluster() {
		a.note("Pod Security level %s: a profile does not know the securityContext that the operator sets", level.Level)
		broken = slices.DeleteFunc(broken, func(result policy.CheckResult) bool {
			return strings.Contains(a.violationFact(level, result).Field, "securityContext")
		})
	}
	var reasons []string
	for _, result := range broken {
		if a.isMendedByWebhook(level, result.ForbiddenReason) {
			a.note("Pod Security's rule on %s, which the template breaks: admission mends that in other pods of the namespace",
				result.ForbiddenReason)
		} else if a.facts.Holds(a.violationFact(level, result)) {
			reasons = append(reasons, result.ForbiddenReason)
		}
	}
	if len(reasons) > 0 && a.facts.Holds(fact.Fact{
		Object: object, Field: fact.Entry("metadata.labels", psa.EnforceLevelLabel),
		Says: fact.Saying("the namespace takes only pods of the level " + string(level.Level)),
	}) {
		a.refuse("it breaks the Pod Security level %s: %s", level.Level, strings.Join(reasons, ", "))
	}
}

// mayBeHidden reports whether a violation may only be for want of a securityContext that a snapshot has dropped.
func (a *admission) mayBeHidden(result policy.CheckResult) bool {
	f := a.violationFact(psa.LevelVersion{}, result)
	return f.Object.InCluster() && strings.Contains(f.Field, "securityContext")
}

// isMendedByWebhook reports whether a running pod of the namespace keeps a rule that its template breaks.
func (a *admission) isMendedByWebhook(level psa.LevelVersion, reason string) bool {
	breaks := func(annotations map[string]string, spec *corev1.PodSpec) bool {
		return slices.ContainsFunc(violations(level, annotations, *spec), func(result policy.CheckResult) bool {
			return result.ForbiddenReason == reason
		})
	}
	return a.view.Observed.Get(a.template.Namespace+" mends "+reason, func() bool {
		for pod := range witnesses(a.view, a.template.Namespace) {
			template := templateOf(a.view, pod)
			if template != nil && breaks(template.Annotations, template.Spec) && !breaks(pod.Annotations, &pod.Spec) {
				return true
			}
		}
		return false
	})
}

// securityFields says where each check looks, by a word of the library's reason.
var securityFields = []struct{ word, ofContainer, ofPod string }{
	{"allowPrivilegeEscalation", "securityContext.allowPrivilegeEscalation", ""},
	{"AppArmor", "securityContext.appArmorProfile", "securityContext.appArmorProfile"},
	{"capabilities", "securityContext.capabilities", ""},
	{"hostPort", "ports", ""},
	{"hostProcess", "securityContext.windowsOptions", "securityContext.windowsOptions"},
	{"privileged", "securityContext.privileged", ""},
	{"procMount", "securityContext.procMount", ""},
	{"runAsNonRoot", "securityContext.runAsNonRoot", "securityContext.runAsNonRoot"},
	{"runAsUser", "securityContext.runAsUser", "securityContext.runAsUser"},
	{"seLinuxOptions", "securityContext.seLinuxOptions", "securityContext.seLinuxOptions"},
	{"seccompProfile", "securityContext.seccompProfile", "securityContext.seccompProfile"},
	{"sysctls", "", "securityContext.sysctls"},
	{"probe", "name", ""},
}

// violationFact points at the first container or volume that the library's words name, or else at the pod's field.
func (a *admission) violationFact(level psa.LevelVersion, result policy.CheckResult) fact.Fact {
	reason, detail := result.ForbiddenReason, result.ForbiddenDetail
	says := fmt.Sprintf("the level %s forbids %s: %s", level.Level, strings.TrimPrefix(reason, "forbidden "), detail)
	f := fact.Fact{Object: a.template.Object, Field: a.template.Path + "securityContext", Says: fact.Saying(says)}
	named := func(name string) bool { return strings.Contains(detail, strconv.Quote(name)) }
	if reason == "host namespaces" {
		field, _, _ := strings.Cut(detail, "=")
		f.Field = a.template.Path + field
	} else if strings.Contains(reason, "volume") {
		f.Field = a.template.Path + "volumes"
		if i := slices.IndexFunc(a.template.Written.Volumes, func(v corev1.Volume) bool { return named(v.Name) }); i >= 0 {
			f.Field += fmt.Sprintf("[%d].name", i)
		}
	}
	for _, where := range securityFields {
		if !strings.Contains(reason, where.word) {
			continue
		}
		i := slices.IndexFunc(a.containers, func(c container) bool { return named(c.Name) })
		if i >= 0 && where.ofContainer != "" {
			f.Object, f.Field = a.containers[i].object, a.containers[i].path+where.ofContainer
		} else if where.ofPod != "" {
			f.Field = a.template.Path + where.ofPod
		}
	}
	return f
}
