package trim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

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
	add("rest", podRest(spec))
	for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
		add(c.Name+" rest", containerRest(&c))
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
		add(spec.Volumes[i].Name+" volume", hiddenSource(&spec.Volumes[i]))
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
	defaultGet(probe.HTTPGet)
	if probe.GRPC != nil {
		probe.GRPC.Service = cmp.Or(probe.GRPC.Service, new(""))
	}
	return probe
}

func defaultGet(get *corev1.HTTPGetAction) {
	if get != nil {
		get.Path, get.Scheme = cmp.Or(get.Path, "/"), cmp.Or(get.Scheme, corev1.URISchemeHTTP)
	}
}

// podRest and containerRest return the other fields that are dropped, without their defaults.
func podRest(spec *corev1.PodSpec) corev1.PodSpec {
	return corev1.PodSpec{
		DNSPolicy: unless(spec.DNSPolicy, corev1.DNSClusterFirst),
		Hostname:  spec.Hostname, Subdomain: spec.Subdomain,
		HostnameOverride: spec.HostnameOverride, SetHostnameAsFQDN: spec.SetHostnameAsFQDN,
		EnableServiceLinks: spec.EnableServiceLinks, ShareProcessNamespace: spec.ShareProcessNamespace,
	}
}

func containerRest(c *corev1.Container) corev1.Container {
	rest := corev1.Container{
		Lifecycle: c.Lifecycle.DeepCopy(), ResizePolicy: c.ResizePolicy, VolumeDevices: c.VolumeDevices,
		Stdin: c.Stdin, StdinOnce: c.StdinOnce, TTY: c.TTY,
		ImagePullPolicy:          unless(c.ImagePullPolicy, usualPullPolicy(c.Image)),
		TerminationMessagePath:   unless(c.TerminationMessagePath, corev1.TerminationMessagePathDefault),
		TerminationMessagePolicy: unless(c.TerminationMessagePolicy, corev1.TerminationMessageReadFile),
	}
	if rest.Lifecycle != nil {
		for _, hook := range []*corev1.LifecycleHandler{rest.Lifecycle.PostStart, rest.Lifecycle.PreStop} {
			if hook != nil {
				defaultGet(hook.HTTPGet)
			}
		}
	}
	return rest
}

// unless returns the zero value in the place of the usual one.
func unless[T comparable](value, usual T) (stated T) {
	if value != usual {
		stated = value
	}
	return stated
}

func usualPullPolicy(image string) corev1.PullPolicy {
	name, _, pinned := strings.Cut(image, "@")
	if _, tag, tagged := strings.Cut(path.Base(name), ":"); tag == "latest" || !tagged && !pinned {
		return corev1.PullAlways
	}
	return corev1.PullIfNotPresent
}

// hiddenSource returns the source of a volume with its defaults, if that is dropped. It has the names of
// ConfigMaps and Secrets, which Kustomize changes with their content.
func hiddenSource(volume *corev1.Volume) corev1.VolumeSource {
	source := (&corev1.VolumeSource{
		ConfigMap: volume.ConfigMap, Secret: volume.Secret, Projected: volume.Projected,
		DownwardAPI: volume.DownwardAPI, Image: volume.Image, CSI: volume.CSI,
	}).DeepCopy()
	defaultMode := func(mode **int32) { *mode = cmp.Or(*mode, new(corev1.SecretVolumeSourceDefaultMode)) }
	switch {
	case source.ConfigMap != nil:
		defaultMode(&source.ConfigMap.DefaultMode)
	case source.Secret != nil:
		defaultMode(&source.Secret.DefaultMode)
	case source.DownwardAPI != nil:
		defaultMode(&source.DownwardAPI.DefaultMode)
		forgetVersions(source.DownwardAPI.Items)
	case source.Image != nil:
		source.Image.PullPolicy = cmp.Or(source.Image.PullPolicy, usualPullPolicy(source.Image.Reference))
	case source.Projected != nil:
		defaultMode(&source.Projected.DefaultMode)
		for _, part := range source.Projected.Sources {
			if part.DownwardAPI != nil {
				forgetVersions(part.DownwardAPI.Items)
			} else if token := part.ServiceAccountToken; token != nil {
				token.ExpirationSeconds = cmp.Or(token.ExpirationSeconds, new(int64(time.Hour.Seconds())))
			}
		}
	}
	return *source
}

func forgetVersions(files []corev1.DownwardAPIVolumeFile) {
	for _, file := range files {
		if file.FieldRef != nil {
			file.FieldRef.APIVersion = ""
		}
	}
}
