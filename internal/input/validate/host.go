package validate

import (
	"reflect"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// The sysctls that belong to the namespace for the network, and to that for IPC.
var (
	networkSysctl = regexp.MustCompile(`^net[./]`)
	ipcSysctl     = regexp.MustCompile(
		`^(kernel[./](sem|shm(all|max|mni|_rmid_forced)?|msg(max|mnb|mni)?)$|fs[./]mqueue[./])`,
	)
)

// foreignFields lists, by a pod's os, what its security contexts may not have.
var foreignFields = map[corev1.OSName][]string{
	corev1.Linux: {"windowsOptions"},
	corev1.Windows: {
		"allowPrivilegeEscalation", "appArmorProfile", "capabilities", "fsGroup", "fsGroupChangePolicy", "privileged",
		"procMount", "readOnlyRootFilesystem", "runAsGroup", "runAsUser", "seLinuxChangePolicy", "seLinuxOptions",
		"seccompProfile", "supplementalGroups", "supplementalGroupsPolicy", "sysctls",
	},
}

// onSystem refuses those of a struct's fields that the pod's os rules out.
func (v *validator) onSystem(value reflect.Value, path *field.Path) {
	system := ptr.Deref(v.pod.OS, corev1.PodOS{}).Name
	for _, f := range fieldsOf(value.Type()) {
		if given := value.Field(f.index); slices.Contains(foreignFields[system], f.name) && !isEmpty(given) {
			v.forbid(path.Child(f.name), "may not be set in a pod whose os is %s", system)
		}
	}
}

// hostSettings checks what a pod may have beside the parts of its host that it shares.
func (v *validator) hostSettings(spec *corev1.PodSpec, path *field.Path) {
	context := ptr.Deref(spec.SecurityContext, corev1.PodSecurityContext{})
	for i, sysctl := range context.Sysctls {
		if name := sysctl.Name; spec.HostNetwork && networkSysctl.MatchString(name) ||
			spec.HostIPC && ipcSysctl.MatchString(name) {
			at := path.Child("securityContext", "sysctls").Index(i).Child("name")
			v.invalid(at, name, "belongs to a namespace that the pod shares with its host")
		}
	}
	linuxOnly := spec.Resources != nil || spec.HostUsers != nil || spec.ShareProcessNamespace != nil ||
		spec.HostPID || spec.HostIPC
	if spec.OS != nil && spec.OS.Name == corev1.Windows && linuxOnly {
		const fields = "resources, hostUsers, hostPID, hostIPC or shareProcessNamespace"
		v.forbid(path.Child("os"), "may not be windows beside %s", fields)
	}
	containers, onHost := slices.Concat(spec.InitContainers, spec.Containers), 0
	for i := range containers {
		own := ptr.Deref(containers[i].SecurityContext, corev1.SecurityContext{}).WindowsOptions
		if isHostProcess(own, isHostProcess(context.WindowsOptions, false)) {
			onHost++
		}
		if len(containers[i].VolumeDevices) > 0 && !ptr.Deref(spec.HostUsers, true) {
			v.forbid(path.Child("hostUsers"), "may not be false in a pod with volumeDevices")
		}
	}
	if onHost > 0 && (onHost < len(containers) || !spec.HostNetwork) {
		v.forbid(path.Child("hostNetwork"), "must be true beside hostProcess, which all containers must have or none")
	}
}

func isHostProcess(options *corev1.WindowsSecurityContextOptions, inherited bool) bool {
	return ptr.Deref(ptr.Deref(options, corev1.WindowsSecurityContextOptions{}).HostProcess, inherited)
}
