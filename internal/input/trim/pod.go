package trim

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func trimTemplate(template *corev1.PodTemplateSpec) {
	trimMeta(template, false)
	trimPodSpec(&template.Spec)
}

func trimPodSpec(spec *corev1.PodSpec) {
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			c := &containers[i]
			// The image stays, to tell one release from the next.
			*c = corev1.Container{
				Name:          c.Name,
				Image:         c.Image,
				Ports:         c.Ports,
				Resources:     c.Resources,
				RestartPolicy: c.RestartPolicy,

				RestartPolicyRules: c.RestartPolicyRules,
				SecurityContext:    trimContainerSecurity(c.SecurityContext),
				LivenessProbe:      probeToOtherHost(c),
			}
		}
	}
	spec.Volumes = trimVolumes(spec.Volumes)
	spec.EphemeralContainers, spec.ImagePullSecrets, spec.HostAliases = nil, nil, nil
	spec.SecurityContext, spec.DNSConfig, spec.DNSPolicy = trimPodSecurity(spec.SecurityContext), nil, ""
	spec.ServiceAccountName, spec.DeprecatedServiceAccount, spec.AutomountServiceAccountToken = "", "", nil
	spec.Hostname, spec.Subdomain, spec.HostnameOverride, spec.SetHostnameAsFQDN = "", "", nil, nil
	spec.EnableServiceLinks, spec.ShareProcessNamespace, spec.TerminationGracePeriodSeconds = nil, nil, nil
}

// trimVolumes leaves the name of a volume that a needed one follows, so that field paths still hold.
func trimVolumes(volumes []corev1.Volume) []corev1.Volume {
	needed := 0
	for i := range volumes {
		switch v := &volumes[i]; {
		case v.ConfigMap != nil, v.Secret != nil, v.Projected != nil, v.DownwardAPI != nil, v.Image != nil,
			v.VolumeSource == corev1.VolumeSource{}:
			v.VolumeSource = corev1.VolumeSource{}
			continue
		case v.GitRepo != nil:
			v.GitRepo = &corev1.GitRepoVolumeSource{}
		case v.CSI != nil:
			v.CSI = &corev1.CSIVolumeSource{Driver: v.CSI.Driver}
		case v.FlexVolume != nil:
			v.FlexVolume = &corev1.FlexVolumeSource{Driver: v.FlexVolume.Driver}
		case v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil:
			trimMeta(v.Ephemeral.VolumeClaimTemplate, false)
		}
		needed = i + 1
	}
	return append([]corev1.Volume(nil), volumes[:needed]...)
}

func trimPodStatus(pod *corev1.Pod) {
	old := &pod.Status
	status := corev1.PodStatus{
		Phase: old.Phase, NominatedNodeName: old.NominatedNodeName, StartTime: old.StartTime,
		InitContainerStatuses: resizing(old.InitContainerStatuses, pod.Spec.InitContainers),
		ContainerStatuses:     resizing(old.ContainerStatuses, pod.Spec.Containers),
	}
	if whole := pod.Spec.Resources; whole != nil && old.Resources != nil &&
		!maps.EqualFunc(old.Resources.Requests, whole.Requests, resource.Quantity.Equal) {
		status.Resources, status.AllocatedResources = old.Resources, old.AllocatedResources
	}
	for _, c := range old.Conditions {
		if !bearsOnPlacement(c) {
			continue
		}
		condition := corev1.PodCondition{Type: c.Type, Status: c.Status, Reason: c.Reason}
		if c.Type == corev1.PodScheduled {
			condition.Message = c.Message
		}
		status.Conditions = append(status.Conditions, condition)
	}
	pod.Status = status
}

func bearsOnPlacement(c corev1.PodCondition) bool {
	switch c.Type {
	case corev1.PodReady, corev1.PodResizePending, corev1.DisruptionTarget:
		return true
	case corev1.PodScheduled:
		return c.Status != corev1.ConditionTrue
	default:
		return false
	}
}

// resizing keeps the containers that hold other resources than their spec asks for: the scheduler counts the larger.
func resizing(statuses []corev1.ContainerStatus, containers []corev1.Container) []corev1.ContainerStatus {
	var kept []corev1.ContainerStatus
	for i := range statuses {
		s := &statuses[i]
		at := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == s.Name })
		differs := func(held corev1.ResourceList) bool {
			return len(held) > 0 && !maps.EqualFunc(held, containers[at].Resources.Requests, resource.Quantity.Equal)
		}
		if at >= 0 && (differs(s.AllocatedResources) || s.Resources != nil && differs(s.Resources.Requests)) {
			kept = append(
				kept,
				corev1.ContainerStatus{Name: s.Name, AllocatedResources: s.AllocatedResources, Resources: s.Resources},
			)
		}
	}
	return kept
}
