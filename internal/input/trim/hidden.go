package trim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/kinds"
)

// HiddenDigest stands for the parts of a workload's pod template that trimming drops, such as its
// environment. Templates that differ there start a rollout, though they are placed alike.
func HiddenDigest(value runtime.Object, trimmed bool) string {
	workload, _ := kinds.Read(value)
	if noted := hiddenDigest.of(value); noted != "" || workload.Template == nil || trimmed {
		return noted
	}
	return digestOfHidden(workload.Template)
}

// digestOfHidden is the same before and after the API server's defaults, and "" where nothing is hidden.
// It has 32 bits, and so tells no more of a value than the label pod-template-hash does.
func digestOfHidden(template *corev1.PodTemplateSpec) string {
	hash, empty := fnv.New32a(), true
	add := func(name string, part any) {
		if !reflect.ValueOf(part).IsZero() {
			text, _ := json.Marshal(part) // These are types of the API.
			if value := string(text); value != "[]" && value != "{}" {
				_, _ = hash.Write(append([]byte(name), text...))
				empty = false
			}
		}
	}
	spec := &template.Spec
	add("annotations", kept(template.Annotations, func(key string) bool { return !isPlacementAnnotation(key) }))
	add("account", cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount))
	add("token", spec.AutomountServiceAccountToken)
	add("pull", spec.ImagePullSecrets)
	add("security", spec.SecurityContext)
	add("aliases", spec.HostAliases)
	add("dns", spec.DNSConfig)
	const usualGrace = corev1.DefaultTerminationGracePeriodSeconds
	add("grace", ptr.Deref(spec.TerminationGracePeriodSeconds, usualGrace)-usualGrace)
	for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
		add(c.Name+" command", c.Command)
		add(c.Name+" args", c.Args)
		add(c.Name+" directory", c.WorkingDir)
		add(c.Name+" env", envAsWritten(c.Env))
		add(c.Name+" envFrom", c.EnvFrom)
		add(c.Name+" mounts", c.VolumeMounts)
		add(c.Name+" security", c.SecurityContext)
		add(c.Name+" liveness", probeWithDefaults(c.LivenessProbe))
		add(c.Name+" readiness", probeWithDefaults(c.ReadinessProbe))
		add(c.Name+" startup", probeWithDefaults(c.StartupProbe))
	}
	for i := range spec.Volumes {
		add(spec.Volumes[i].Name+" volume", configNames(&spec.Volumes[i]))
	}
	if empty {
		return ""
	}
	return fmt.Sprintf("%08x", hash.Sum32())
}

func envAsWritten(env []corev1.EnvVar) []corev1.EnvVar {
	env = slices.Clone(env)
	for i := range env {
		if from := env[i].ValueFrom; from != nil && from.FieldRef != nil {
			env[i].ValueFrom = &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: from.FieldRef.FieldPath}}
		}
	}
	return env
}

func probeWithDefaults(written *corev1.Probe) *corev1.Probe {
	if written == nil {
		return nil
	}
	probe := written.DeepCopy()
	probe.TimeoutSeconds, probe.PeriodSeconds = cmp.Or(probe.TimeoutSeconds, 1), cmp.Or(probe.PeriodSeconds, 10)
	probe.SuccessThreshold, probe.FailureThreshold = cmp.Or(probe.SuccessThreshold, 1), cmp.Or(probe.FailureThreshold, 3)
	if get := probe.HTTPGet; get != nil {
		get.Path, get.Scheme = cmp.Or(get.Path, "/"), cmp.Or(get.Scheme, corev1.URISchemeHTTP)
	}
	if probe.GRPC != nil {
		probe.GRPC.Service = cmp.Or(probe.GRPC.Service, new(""))
	}
	return probe
}

// configNames lists the ConfigMaps and Secrets of a volume. Kustomize renames them when their content changes.
func configNames(volume *corev1.Volume) []string {
	var names []string
	switch {
	case volume.ConfigMap != nil:
		names = append(names, volume.ConfigMap.Name)
	case volume.Secret != nil:
		names = append(names, volume.Secret.SecretName)
	case volume.Projected != nil:
		for _, source := range volume.Projected.Sources {
			if source.ConfigMap != nil {
				names = append(names, source.ConfigMap.Name)
			} else if source.Secret != nil {
				names = append(names, source.Secret.Name)
			}
		}
	}
	return names
}
