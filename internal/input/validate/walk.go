package validate

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// structField is a field of an API type, with its entry in fieldRules.
type structField struct {
	index int
	// name is empty for a struct whose fields are inlined.
	name  string
	rules []rule
}

var structFields sync.Map // reflect.Type to []structField

func fieldsOf(t reflect.Type) []structField {
	if cached, ok := structFields.Load(t); ok {
		return cached.([]structField)
	}
	var fields []structField
	for f := range t.Fields() {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); f.IsExported() && name != "status" && name != "metadata" {
			fields = append(fields, structField{f.Index[0], name, fieldRules[t.Name()+"."+name]})
		}
	}
	structFields.Store(t, fields)
	return fields
}

// walk applies the rules of every field and struct that an object holds.
func (v *validator) walk(value reflect.Value, path *field.Path) {
	switch value = reflect.Indirect(value); value.Kind() {
	case reflect.Slice:
		for i := range value.Len() {
			if item := value.Index(i); item.Kind() == reflect.Struct && !v.isReplaced(item) {
				v.walk(item, path.Index(i))
			}
		}
	case reflect.Struct:
		v.relations(value, path)
		for _, f := range fieldsOf(value.Type()) {
			child, at := value.Field(f.index), path
			if len(f.rules) == 0 && child.Kind() != reflect.Struct && child.IsZero() {
				continue
			}
			if f.name != "" {
				at = path.Child(f.name)
			}
			for _, check := range f.rules {
				check(v, child, at)
			}
			v.walk(child, at)
		}
	}
}

// isReplaced reports whether a list's item is a volume whose place a StatefulSet's claim takes.
func (v *validator) isReplaced(item reflect.Value) bool {
	volume, ok := item.Addr().Interface().(*corev1.Volume)
	return ok && slices.Contains(v.claimTemplates, volume.Name)
}

// relations applies the rules that span several fields of a struct.
func (v *validator) relations(value reflect.Value, path *field.Path) {
	switch o := value.Addr().Interface().(type) {
	case *corev1.PodTemplateSpec:
		v.podAnnotations(o.Annotations, &o.Spec, path.Child("metadata", "annotations"))
	case *corev1.Pod:
		v.podAnnotations(o.Annotations, &o.Spec, path.Child("metadata", "annotations"))
	case *corev1.PersistentVolumeClaimTemplate:
		v.claimTemplateMeta(&o.ObjectMeta, path.Child("metadata"))
	case *corev1.PodSpec:
		v.pod = o
		v.podSettings(o, path)
		v.hostSettings(o, path)
	case *corev1.PodSecurityContext:
		v.onSystem(value, path)
	case *corev1.Container:
		v.containerSettings(o, path)
	case *corev1.SecurityContext:
		v.privileges(o, path)
		v.onSystem(value, path)
	case *corev1.SeccompProfile:
		v.localProfile(string(o.Type), o.LocalhostProfile, path)
	case *corev1.AppArmorProfile:
		v.localProfile(string(o.Type), o.LocalhostProfile, path)
	case *corev1.EnvVar:
		if o.ValueFrom != nil && o.Value != "" {
			v.forbid(path.Child("valueFrom"), "may not be given beside value")
		}
	case *corev1.PersistentVolumeSource, *corev1.ProbeHandler, *corev1.LifecycleHandler, *corev1.EnvFromSource,
		*corev1.PodResourceClaim, *resourcev1.DeviceConstraint:
		v.union(value, path, true)
	case *corev1.EnvVarSource:
		v.union(value, path, true)
		v.podFieldRef(o.FieldRef, false, path)
	case *corev1.DownwardAPIVolumeFile:
		v.union(value, path, true)
		v.podFieldRef(o.FieldRef, true, path)
		if ref := o.ResourceFieldRef; ref != nil {
			v.require(ref.ContainerName != "", path.Child("resourceFieldRef", "containerName"))
		}
	case *corev1.ResourceFieldSelector:
		v.divisor(o, path)
	case *corev1.ProjectedVolumeSource:
		v.projectedFiles(o.Sources, path.Child("sources"))
	case *corev1.ServiceSpec:
		v.servicePorts(o, path.Child("ports"))
	case *resourcev1.DeviceClaim:
		v.deviceClaim(o, path)
	case *resourcev1.ExactDeviceRequest:
		v.deviceCount(o.AllocationMode, o.Count, path)
	case *resourcev1.DeviceSubRequest:
		v.deviceCount(o.AllocationMode, o.Count, path)
	case *corev1.VolumeSource, *corev1.VolumeProjection:
		v.union(value, path, false)
	case *appsv1.DeploymentSpec:
		if deadline := o.ProgressDeadlineSeconds; deadline == nil && o.MinReadySeconds >= 600 ||
			deadline != nil && *deadline <= o.MinReadySeconds {
			v.forbid(path.Child("progressDeadlineSeconds"), "must be above minReadySeconds, and is 600 by default")
		}
	case *batchv1.PodFailurePolicyRule:
		v.failureRule(o, path)
	}
}

// union checks a struct in which only one of the pointers may be set.
func (v *validator) union(value reflect.Value, path *field.Path, needed bool) {
	var all, set []string
	for _, f := range fieldsOf(value.Type()) {
		if member := value.Field(f.index); member.Kind() == reflect.Pointer && f.name != "mode" && f.name != "user" {
			if all = append(all, f.name); !member.IsNil() {
				set = append(set, f.name)
			}
		}
	}
	if len(set) > 1 {
		v.forbid(path.Child(set[1]), "may not be given beside %s", set[0])
	} else if len(set) == 0 && needed {
		v.forbid(path, "needs one of %.160s", strings.Join(all, ", "))
	}
}
