package trim

import (
	corev1 "k8s.io/api/core/v1"
)

// Trimming keeps what Pod Security judges, since a namespace's level may be raised under running pods.
// These functions replace what they change, as other objects may share it.

func trimPodSecurity(context *corev1.PodSecurityContext) *corev1.PodSecurityContext {
	if context == nil || context.WindowsOptions == nil {
		return context
	}
	trimmed := *context
	trimmed.WindowsOptions = withoutCredentials(context.WindowsOptions)
	return &trimmed
}

func trimContainerSecurity(context *corev1.SecurityContext) *corev1.SecurityContext {
	if context == nil || context.WindowsOptions == nil {
		return context
	}
	trimmed := *context
	trimmed.WindowsOptions = withoutCredentials(context.WindowsOptions)
	return &trimmed
}

func withoutCredentials(options *corev1.WindowsSecurityContextOptions) *corev1.WindowsSecurityContextOptions {
	return &corev1.WindowsSecurityContextOptions{HostProcess: options.HostProcess}
}

// probeToOtherHost returns nil, or a probe that has only the first host which a container's probes or hooks name.
func probeToOtherHost(c *corev1.Container) *corev1.Probe {
	host := ""
	note := func(get *corev1.HTTPGetAction, socket *corev1.TCPSocketAction) {
		if get != nil && host == "" {
			host = get.Host
		}
		if socket != nil && host == "" {
			host = socket.Host
		}
	}
	for _, probe := range []*corev1.Probe{c.LivenessProbe, c.ReadinessProbe, c.StartupProbe} {
		if probe != nil {
			note(probe.HTTPGet, probe.TCPSocket)
		}
	}
	if c.Lifecycle != nil {
		for _, hook := range []*corev1.LifecycleHandler{c.Lifecycle.PostStart, c.Lifecycle.PreStop} {
			if hook != nil {
				note(hook.HTTPGet, hook.TCPSocket)
			}
		}
	}
	if host == "" {
		return nil
	}
	return &corev1.Probe{ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Host: host}}}
}
