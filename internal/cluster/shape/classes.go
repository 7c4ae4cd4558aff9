package shape

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
)

const (
	// standardClass is the default class of a shape that lists none.
	standardClass = "standard"
)

// addClasses adds the shape's own classes and those that claims name. A shape
// that lists its classes has no others, unless it says so.
func (b *builder) addClasses() {
	for _, c := range b.needs.classes {
		b.installFor(c)
	}
	for i, c := range b.shape.classes {
		b.addClass(c, b.shape.sourceAt(fmt.Sprintf("storageClasses[%d]", i), classField))
	}
	seen := map[string]bool{"": true}
	for _, c := range b.shape.classes {
		seen[c.name] = true
	}
	if b.shape.classes == nil {
		standard := zonalClass(standardClass)
		standard.isDefault, seen[standardClass] = true, true
		b.addClass(standard, nil)
	}
	if !b.shape.assumesClasses {
		return
	}
	for _, c := range b.needs.claims {
		if c.class != nil && !seen[*c.class] && !b.needs.has("StorageClass", "", *c.class) {
			seen[*c.class] = true
			b.assumeClass(*c.class)
		}
	}
}

func zonalClass(name string) class {
	return class{name: name, binding: storagev1.VolumeBindingWaitForFirstConsumer, reach: reachZone, attached: true}
}

func (b *builder) assumeClass(name string) {
	c := zonalClass(name)
	volumes := b.needs.volumesOf(name)
	switch {
	case len(volumes) > 0 && !slices.ContainsFunc(volumes,
		func(pv *corev1.PersistentVolume) bool { return pv.Spec.Local == nil }):
		b.add(manifest.Ref{Kind: "StorageClass", Name: name}, c.object(noProvisioner), nil)
		b.assume("the StorageClass %s exists, waits for the first consumer and has only the manifests' local volumes", name)
		return
	case slices.ContainsFunc(b.needs.claims, func(c claim) bool { return c.isOf(name) && c.shared() }):
		c.reach, c.attached = reachCluster, false
		b.assume("the StorageClass %s exists and makes volumes that all nodes can share", name)
	case len(b.shape.zones) == 0:
		b.assume("the StorageClass %s exists and makes volumes that reach every node", name)
	default:
		b.assume("the StorageClass %s exists, waits for the first consumer and makes zonal volumes", name)
	}
	b.addClass(c, nil)
}

func (b *builder) addClass(c class, source manifest.Source) {
	if b.needs.has("StorageClass", "", c.name) {
		return
	}
	// Of two default classes the newer wins, and that is the manifests'.
	c.isDefault = c.isDefault && !slices.ContainsFunc(b.needs.classes, cluster.IsDefaultClass)
	b.add(manifest.Ref{Kind: "StorageClass", Name: c.name}, c.object(b.ownDriver(c.reach, c.attached)), source)
}

func (c class) object(provisioner string) *storagev1.StorageClass {
	out := &storagev1.StorageClass{
		ObjectMeta:        metav1.ObjectMeta{Name: c.name},
		Provisioner:       provisioner,
		VolumeBindingMode: &c.binding,
		ReclaimPolicy:     new(corev1.PersistentVolumeReclaimDelete),
	}
	if c.isDefault {
		out.Annotations = map[string]string{cluster.DefaultClassAnnotation: "true"}
	}
	if len(c.zones) > 0 {
		out.AllowedTopologies = []corev1.TopologySelectorTerm{{
			MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{{Key: corev1.LabelTopologyZone, Values: c.zones}},
		}}
	}
	return out
}

// classOf names the class that a claim will have, or "" for none.
func (b *builder) classOf(c claim) string {
	if c.class != nil {
		return *c.class
	}
	if class := cluster.DefaultClass(b.needs.classes, func(*storagev1.StorageClass) bool { return true }); class != nil {
		return class.Name
	}
	if b.shape.classes == nil && !b.needs.has("StorageClass", "", standardClass) {
		return standardClass
	}
	if i := slices.IndexFunc(b.shape.classes, func(c class) bool { return c.isDefault }); i >= 0 {
		return b.shape.classes[i].name
	}
	return ""
}

func (n *needs) volumesOf(class string) []*corev1.PersistentVolume {
	return slices.DeleteFunc(slices.Clone(n.volumes), func(pv *corev1.PersistentVolume) bool {
		return cluster.VolumeClass(pv) != class
	})
}
