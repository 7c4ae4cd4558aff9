package repair

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
)

const (
	noProvisioner = "kubernetes.io/no-provisioner"
)

func (s *situation) forClass(o *manifest.Object, field path) {
	switch {
	case field.under("volumeBindingMode"):
		s.edit(o, costSlip, func(d *draft) wording {
			d.set(field, asJSON(storagev1.VolumeBindingWaitForFirstConsumer))
			return wording{"set volumeBindingMode to WaitForFirstConsumer", "a claim gets its volume only once a pod uses it"}
		})
	case field.under("allowedTopologies"):
		s.edit(o, costPlace, func(d *draft) wording {
			d.remove(field)
			return wording{"drop allowedTopologies", "new volumes of the class may be made wherever its driver runs"}
		})
	}
}

func (s *situation) forPodVolume(w *workload, field path) {
	if len(field) < 2 {
		return
	}
	switch volume := item(w.Spec.Volumes, field[1]); {
	case volume == nil:
	case volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil:
		at := w.spec.to("volumes", field[1], "ephemeral", "volumeClaimTemplate", "spec")
		s.forClaim(w.Object, &volume.Ephemeral.VolumeClaimTemplate.Spec, at, w.spec.to(field...))
	case volume.PersistentVolumeClaim != nil:
		name := volume.PersistentVolumeClaim.ClaimName
		if o := s.object(manifest.Ref{Kind: "PersistentVolumeClaim", Namespace: w.Namespace, Name: name}); o == nil {
			s.addClaim(w.Namespace, name)
		} else if claim, ok := o.Value.(*corev1.PersistentVolumeClaim); ok {
			s.forClaim(o, &claim.Spec, path{"spec"}, nil)
		}
	}
}

// forClaim takes a claim or a template for claims, whose spec is at a path of o. field may be the claim as a whole.
func (s *situation) forClaim(o *manifest.Object, spec *corev1.PersistentVolumeClaimSpec, at, field path) {
	switch {
	// To point a claim elsewhere is to lose its data.
	case spec.VolumeName != "":
	case field.under(at.to("resources")...):
		size := spec.Resources.Requests[corev1.ResourceStorage]
		rungs := ladderFrom(corev1.ResourceStorage, size)
		s.editBy(o, costPlace, rungs.rungsBelow(), func(d *draft, strength int) wording {
			lower := rungs.below(strength)
			d.set(at.to("resources", "requests", "storage"), asJSON(lower))
			return wording{
				fmt.Sprintf("ask for a volume of %s", lower),
				fmt.Sprintf("the data must fit in %s, not %s", lower, &size),
			}
		})
	case field.under(at.to("selector")...):
		s.edit(o, costPlace, func(d *draft) wording {
			d.remove(at.to("selector"))
			return wording{"drop the claim's selector", "the claim may get any volume of its class, or a new and empty one"}
		})
	case len(field) <= len(at) || field.last() == "storageClassName":
		if s.blames("StorageClass", "") || s.blames("CSIDriver", "") || s.blames("CSINode", "") ||
			s.blames("", "storageClassName") {
			s.changeClass(o, spec, at)
		}
	}
}

// classes lists the StorageClasses, the default one first.
func (s *situation) classes() []*storagev1.StorageClass {
	classes := all[*storagev1.StorageClass](s.trial, "StorageClass")
	if i := slices.Index(classes, s.defaultClass(classes)); i > 0 {
		classes = slices.Concat(classes[i:i+1], classes[:i], classes[i+1:])
	}
	return classes
}

func (s *situation) defaultClass(classes []*storagev1.StorageClass) *storagev1.StorageClass {
	return cluster.DefaultClass(classes, func(class *storagev1.StorageClass) bool {
		return indexOf(s.manifests, manifest.Ref{Kind: "StorageClass", Name: class.Name}) >= 0
	})
}

// classOf returns nil where a claim has no class, or one that does not exist.
func (s *situation) classOf(spec *corev1.PersistentVolumeClaimSpec) *storagev1.StorageClass {
	if spec.StorageClassName == nil {
		return s.defaultClass(s.classes())
	}
	return valueOf[*storagev1.StorageClass](s.trial, "StorageClass", "", *spec.StorageClassName)
}

// changeClass tries a few other classes. What a shape says of them is only assumed, and
// so is that a class can share a volume.
func (s *situation) changeClass(o *manifest.Object, spec *corev1.PersistentVolumeClaimSpec, at path) {
	const mostClasses = 3
	if slices.Contains(spec.AccessModes, corev1.ReadWriteMany) || slices.Contains(spec.AccessModes, corev1.ReadOnlyMany) {
		return
	}
	present := s.classOf(spec)
	others := slices.DeleteFunc(s.classes(), func(class *storagev1.StorageClass) bool {
		return class == present ||
			s.site.isShape() && indexOf(s.manifests, manifest.Ref{Kind: "StorageClass", Name: class.Name}) < 0
	})
	for _, class := range others[:min(len(others), mostClasses)] {
		price := costPlace
		if present == nil || present.Provisioner == class.Provisioner {
			price = costLeeway
		}
		s.edit(o, price, func(d *draft) wording {
			d.set(at.to("storageClassName"), asJSON(class.Name))
			return wording{
				"use the StorageClass " + class.Name,
				"new volumes have the speed, price and durability of that class, from " + class.Provisioner,
			}
		})
	}
}

func (s *situation) forVolume(o *manifest.Object, volume *corev1.PersistentVolume, field path) {
	switch {
	case field.under("spec", "claimRef") && volume.Status.Phase == corev1.VolumeReleased:
		s.edit(o, costLeeway, func(d *draft) wording {
			d.remove(field)
			return wording{"clear the claimRef", "any claim that fits may take the volume, with the data that is on it"}
		})
	case field.under("spec", "nodeAffinity") && volume.Spec.NodeAffinity != nil &&
		volume.Spec.NodeAffinity.Required != nil:
		s.edit(o, costSlip, func(d *draft) wording {
			for i, term := range volume.Spec.NodeAffinity.Required.NodeSelectorTerms {
				for j, expression := range term.MatchExpressions {
					for k, name := range expression.Values {
						node := valueOf[*corev1.Node](s.trial, "Node", "", name)
						if node != nil && expression.Key == corev1.LabelHostname {
							d.set(
								field.to("required", "nodeSelectorTerms").at(i).to("matchExpressions").at(j).to("values").at(k),
								asJSON(node.Labels[expression.Key]),
							)
						}
					}
				}
			}
			return wording{
				"name the node by its hostname label",
				"the volume's object is made anew: set its reclaim policy to Retain first",
			}
		})
	}
}
