package validate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/provision"
)

func (v *validator) podVolumes(volumes []corev1.Volume, path *field.Path) {
	names := sets.New[string]()
	for i := range volumes {
		volume, at := &volumes[i], path.Index(i)
		if slices.Contains(v.claimTemplates, volume.Name) {
			continue // the claim takes its place
		}
		v.uniqueName(volume.Name, names, at)
		if claim := volume.PersistentVolumeClaim; claim != nil {
			v.require(claim.ClaimName != "", at.Child("persistentVolumeClaim", "claimName"))
		}
		at = at.Child("ephemeral", "volumeClaimTemplate")
		if volume.Ephemeral != nil && v.require(volume.Ephemeral.VolumeClaimTemplate != nil, at) {
			v.claim(&volume.Ephemeral.VolumeClaimTemplate.Spec, at.Child("spec"))
		}
	}
}

func (v *validator) claim(spec *corev1.PersistentVolumeClaimSpec, path *field.Path) {
	v.modes(spec.AccessModes, spec.VolumeMode, path)
	v.size(spec.Resources.Requests, path.Child("resources", "requests"))
	v.selector(spec.Selector, path.Child("selector"))
	ref, source := spec.DataSourceRef, spec.DataSource
	if ref != nil && ptr.Deref(ref.APIGroup, "") == "" && ref.Kind != "PersistentVolumeClaim" {
		v.add(field.Required(path.Child("dataSourceRef", "apiGroup"), "only a PersistentVolumeClaim has none"))
	}
	if ref != nil && source != nil && (ref.Kind != source.Kind || ref.Name != source.Name) {
		v.forbid(path.Child("dataSource"), "must name the same object as dataSourceRef")
	}
}

func (v *validator) claimTemplateMeta(meta *metav1.ObjectMeta, path *field.Path) {
	v.labels(meta.Labels, path.Child("labels"))
	v.add(apivalidation.ValidateAnnotations(meta.Annotations, path.Child("annotations"))...)
	if meta.Name+meta.GenerateName+meta.Namespace != "" {
		v.forbid(path, "may have only labels and annotations")
	}
}

func (v *validator) volume(spec *corev1.PersistentVolumeSpec) {
	v.modes(spec.AccessModes, spec.VolumeMode, specPath())
	v.size(spec.Capacity, specPath().Child("capacity"))
	if len(spec.Capacity) > 1 {
		v.forbid(specPath().Child("capacity"), "may have only storage")
	}
	if spec.VolumeAttributesClassName != nil && spec.CSI == nil {
		v.forbid(specPath().Child("volumeAttributesClassName"), "is only for a CSI volume")
	}
	if path := specPath().Child("nodeAffinity"); spec.NodeAffinity != nil {
		v.require(spec.NodeAffinity.Required != nil, path.Child("required"))
		v.nodeSelector(spec.NodeAffinity.Required, path.Child("required"))
	} else if spec.Local != nil {
		v.add(field.Required(path, "a local volume must say which node it is on"))
	}
}

func (v *validator) modes(
	access []corev1.PersistentVolumeAccessMode,
	mode *corev1.PersistentVolumeMode,
	spec *field.Path,
) {
	path := spec.Child("accessModes")
	v.require(len(access) > 0, path)
	for i := range access {
		oneOf(
			v,
			&access[i],
			path.Index(i),
			corev1.ReadWriteOnce,
			corev1.ReadOnlyMany,
			corev1.ReadWriteMany,
			corev1.ReadWriteOncePod,
		)
	}
	if slices.Contains(access, corev1.ReadWriteOncePod) && sets.New(access...).Len() > 1 {
		v.forbid(path, "may not have another mode beside ReadWriteOncePod")
	}
	oneOf(v, mode, spec.Child("volumeMode"), corev1.PersistentVolumeFilesystem, corev1.PersistentVolumeBlock)
}

func (v *validator) size(list corev1.ResourceList, path *field.Path) {
	size, given := list[corev1.ResourceStorage]
	if path = path.Child("storage"); v.require(given, path) && size.Sign() <= 0 {
		v.invalid(path, size.String(), "must be above zero")
	}
}

func (v *validator) storageClass(class *storagev1.StorageClass) {
	v.require(class.Provisioner != "", field.NewPath("provisioner"))
	oneOf(
		v,
		class.VolumeBindingMode,
		field.NewPath("volumeBindingMode"),
		storagev1.VolumeBindingImmediate,
		storagev1.VolumeBindingWaitForFirstConsumer,
	)
	v.add(provision.Validate(class.AllowedTopologies, field.NewPath("allowedTopologies"))...)
}
