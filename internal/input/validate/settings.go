package validate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// podSettings checks how those fields of a pod go together that do not bear on placement.
func (v *validator) podSettings(spec *corev1.PodSpec, path *field.Path) {
	const mostNameservers = 3
	servers := len(ptr.Deref(spec.DNSConfig, corev1.PodDNSConfig{}).Nameservers)
	if at := path.Child("dnsConfig", "nameservers"); spec.DNSPolicy == corev1.DNSNone && servers == 0 {
		v.add(field.Required(at, "dnsPolicy is None"))
	} else if servers > mostNameservers {
		v.forbid(at, "may have at most %d entries", mostNameservers)
	}
	if name := spec.DeprecatedServiceAccount; name != "" && spec.ServiceAccountName == "" {
		v.text(name, path.Child("serviceAccount"), content.IsDNS1123Subdomain)
	}
	if spec.HostPID && ptr.Deref(spec.ShareProcessNamespace, false) {
		v.forbid(path.Child("shareProcessNamespace"), "may not be true beside hostPID")
	}
	if !ptr.Deref(spec.HostUsers, true) && (spec.HostNetwork || spec.HostPID || spec.HostIPC) {
		v.forbid(path.Child("hostUsers"), "may not be false in a pod that shares a namespace with its host")
	}
	if len(spec.EphemeralContainers) > 0 && !v.admitted {
		v.forbid(path.Child("ephemeralContainers"), "can only be added to a pod that exists")
	}
	if spec.NodeName != "" && len(spec.SchedulingGates) > 0 {
		v.forbid(path.Child("nodeName"), "may not be given beside schedulingGates, so the API server refuses the pod")
	}
	for i := range spec.InitContainers {
		c := &spec.InitContainers[i]
		probed := c.LivenessProbe != nil || c.ReadinessProbe != nil || c.StartupProbe != nil
		if ptr.Deref(c.RestartPolicy, "") != corev1.ContainerRestartPolicyAlways && (probed || c.Lifecycle != nil) {
			v.forbid(path.Child("initContainers").Index(i), "may have probes or a lifecycle only with restartPolicy: Always")
		}
	}
}

func (v *validator) containerSettings(c *corev1.Container, path *field.Path) {
	for i := range c.VolumeMounts {
		v.mount(c, &c.VolumeMounts[i], path.Child("volumeMounts").Index(i))
	}
	for i, device := range c.VolumeDevices {
		at := path.Child("volumeDevices").Index(i).Child("name")
		volume := v.volumeNamed(device.Name, at)
		if volume != nil && volume.PersistentVolumeClaim == nil && volume.Ephemeral == nil {
			v.invalid(at, device.Name, "must be the volume of a claim")
		}
		if slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool {
			return m.Name == device.Name || m.MountPath == device.DevicePath
		}) {
			v.invalid(at, device.Name, "has the name or the path of one of volumeMounts")
		}
	}
	for i, claim := range c.Resources.Claims {
		at := path.Child("resources", "claims").Index(i)
		named := func(own corev1.PodResourceClaim) bool { return own.Name == claim.Name }
		if !slices.ContainsFunc(v.pod.ResourceClaims, named) {
			v.invalid(at.Child("name"), claim.Name, "is not one of the pod's resourceClaims")
		} else if slices.Contains(c.Resources.Claims[:i], claim) {
			v.add(field.Duplicate(at, ""))
		}
	}
	for i, policy := range c.ResizePolicy {
		if policy.RestartPolicy == corev1.RestartContainer && v.pod.RestartPolicy == corev1.RestartPolicyNever {
			v.forbid(path.Child("resizePolicy").Index(i), "may not restart the container of a pod that never restarts")
		}
	}
	v.probes(c, path)
}

// volumeNamed returns nil for a claim template's volume, and for one that is missing, which it reports.
func (v *validator) volumeNamed(name string, path *field.Path) *corev1.Volume {
	if slices.Contains(v.claimTemplates, name) {
		return nil
	}
	i := slices.IndexFunc(v.pod.Volumes, func(volume corev1.Volume) bool { return volume.Name == name })
	if i < 0 {
		v.invalid(path, name, "is not one of the pod's volumes")
		return nil
	}
	return &v.pod.Volumes[i]
}

func (v *validator) mount(c *corev1.Container, mount *corev1.VolumeMount, path *field.Path) {
	v.volumeNamed(mount.Name, path.Child("name"))
	if mount.SubPath != "" && mount.SubPathExpr != "" {
		v.forbid(path.Child("subPathExpr"), "may not be given beside subPath")
	}
	propagation := ptr.Deref(mount.MountPropagation, corev1.MountPropagationNone)
	privileged := c.SecurityContext != nil && ptr.Deref(c.SecurityContext.Privileged, false)
	if propagation == corev1.MountPropagationBidirectional && !privileged {
		v.forbid(path.Child("mountPropagation"), "may be Bidirectional only in a privileged container")
	}
	recursive := ptr.Deref(mount.RecursiveReadOnly, corev1.RecursiveReadOnlyDisabled) != corev1.RecursiveReadOnlyDisabled
	if recursive && (!mount.ReadOnly || propagation != corev1.MountPropagationNone) {
		v.forbid(path.Child("recursiveReadOnly"), "needs readOnly: true, and no mountPropagation")
	}
}

func (v *validator) probes(c *corev1.Container, path *field.Path) {
	succeedsOnce := func(probe *corev1.Probe, name string) {
		if probe != nil && probe.SuccessThreshold > 1 {
			v.invalid(path.Child(name, "successThreshold"), probe.SuccessThreshold, "must be 1")
		}
	}
	succeedsOnce(c.LivenessProbe, "livenessProbe")
	succeedsOnce(c.StartupProbe, "startupProbe")
	if c.ReadinessProbe != nil && c.ReadinessProbe.TerminationGracePeriodSeconds != nil {
		v.forbid(path.Child("readinessProbe", "terminationGracePeriodSeconds"), "is only for the other probes")
	}
	if c.Lifecycle == nil {
		return
	}
	grace := ptr.Deref(v.pod.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	if grace < 0 {
		grace = 1 // as the API server reads it
	}
	wakesInTime := func(handler *corev1.LifecycleHandler, name string) {
		if handler != nil && handler.Sleep != nil && (handler.Sleep.Seconds < 0 || handler.Sleep.Seconds > grace) {
			at := path.Child("lifecycle", name, "sleep", "seconds")
			v.invalid(at, handler.Sleep.Seconds, "must be from 0 to terminationGracePeriodSeconds, which is %d", grace)
		}
	}
	wakesInTime(c.Lifecycle.PostStart, "postStart")
	wakesInTime(c.Lifecycle.PreStop, "preStop")
}

func (v *validator) privileges(c *corev1.SecurityContext, path *field.Path) {
	admin := c.Capabilities != nil && slices.Contains(c.Capabilities.Add, "CAP_SYS_ADMIN")
	if !ptr.Deref(c.AllowPrivilegeEscalation, true) && (ptr.Deref(c.Privileged, false) || admin) {
		v.forbid(path.Child("allowPrivilegeEscalation"), "may not be false beside privileged or CAP_SYS_ADMIN")
	}
	if ptr.Deref(c.ProcMount, "") == corev1.UnmaskedProcMount && ptr.Deref(v.pod.HostUsers, true) {
		v.forbid(path.Child("procMount"), "may be Unmasked only with hostUsers: false")
	}
}

func (v *validator) localProfile(kind string, profile *string, path *field.Path) {
	if (kind == string(corev1.SeccompProfileTypeLocalhost)) != (profile != nil) {
		v.forbid(path.Child("localhostProfile"), "must be given with the type Localhost, and with no other")
	}
}
