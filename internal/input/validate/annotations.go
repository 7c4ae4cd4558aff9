package validate

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// podAnnotations checks those that the API server reads of a pod or a template.
func (v *validator) podAnnotations(annotations map[string]string, spec *corev1.PodSpec, path *field.Path) {
	v.add(apivalidation.ValidateAnnotations(annotations, path)...)
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		value, at := annotations[key], path.Key(key)
		container, isAppArmor := strings.CutPrefix(key, corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix)
		switch {
		case isPlaceholder(key + value):
		case isAppArmor:
			if !hasContainer(spec, container) {
				v.forbid(at, "names no container of the pod")
			}
			v.profileName(value, at, "", "runtime/default", "unconfined")
		case key == corev1.SeccompPodAnnotationKey || strings.HasPrefix(key, corev1.SeccompContainerAnnotationKeyPrefix):
			v.profileName(value, at, "runtime/default", "docker/default", "unconfined")
		case key == corev1.PodDeletionCost:
			if _, err := strconv.ParseInt(value, 10, 32); err != nil || value[0] == '+' || value[0] == '0' && value != "0" {
				v.invalid(at, value, "must be a whole number of 32 bits")
			}
		case key == corev1.MirrorPodAnnotationKey && spec.NodeName == "":
			v.forbid(at, "needs a nodeName")
		case key == corev1.TolerationsAnnotationKey && value != "":
			if json.Unmarshal([]byte(value), &[]corev1.Toleration{}) != nil {
				v.invalid(at, value, "is not a list of tolerations")
			}
		}
	}
}

func (v *validator) profileName(name string, path *field.Path, builtIn ...string) {
	if !slices.Contains(builtIn, name) && !strings.HasPrefix(name, "localhost/") {
		v.invalid(path, name, "must be runtime/default, unconfined or localhost/NAME")
	}
}

func hasContainer(spec *corev1.PodSpec, name string) bool {
	named := func(c corev1.Container) bool { return c.Name == name }
	return slices.ContainsFunc(spec.Containers, named) || slices.ContainsFunc(spec.InitContainers, named) ||
		slices.ContainsFunc(spec.EphemeralContainers, func(c corev1.EphemeralContainer) bool { return c.Name == name })
}
