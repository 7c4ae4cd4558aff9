package schedule

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
)

const selectedNodeAnnotation = "volume.kubernetes.io/selected-node"

// Request is how a claim can get a volume. Claims from one template share it.
type Request struct {
	Source ClaimSource
	// Class is the claim's StorageClass, after the default is filled in.
	Class string
	Size  int64

	// Immediate is bound before its pod is scheduled, with no regard to it.
	Immediate bool
	Deleted   bool
	// candidates are the free volumes that suit it, the best first.
	candidates []*Volume
	// provisioner is nil where no volume can be made.
	provisioner *provisioner
	// Provisionable holds the nodes for which the scheduler would ask for one; it is zero for all.
	Provisionable cluster.NodeSet
	// capacities is set only where it sways a score.
	capacities []publishedCapacity
	// selected is zero, or holds the node that a volume is already being made for.
	selected cluster.NodeSet
	// copiedOn is zero, or holds the nodes of the node-local volume that it copies.
	copiedOn cluster.NodeSet
	// misled is zero, or holds the other nodes that the scheduler takes to be as good for the copy.
	misled cluster.NodeSet
	// digest is equal for requests that act alike.
	digest cluster.Digest
}

// holds asks about one field of the claim.
func (source ClaimSource) holds(facts *fact.Set, field string, says func() string) bool {
	return facts.Holds(fact.Fact{Object: source.Object, Field: source.Path + field, Says: says})
}

// ClassOf returns the name of a claim's StorageClass and the class, which may be missing.
func ClassOf(view *cluster.View, claim *corev1.PersistentVolumeClaim) (string, *manifest.Object) {
	name, named := cluster.ClaimClass(claim)
	if !named {
		class := view.DefaultClass()
		if class == nil {
			return "", nil
		}
		name = class.Name
	}
	_, object := cluster.Get[*storagev1.StorageClass](view, "StorageClass", "", name)
	return name, object
}

// NewRequest compiles a claim that has no volume yet.
func (s *Storage) NewRequest(source ClaimSource) *Request {
	claim := source.Claim
	r := &Request{
		Source:    source,
		Size:      cluster.ValueOf(corev1.ResourceStorage, claim.Spec.Resources.Requests[corev1.ResourceStorage]),
		Immediate: true,
	}
	if !source.holds(s.Facts, "spec.resources.requests.storage", func() string {
		return "asks for a volume of " + cluster.Amount{Name: corev1.ResourceStorage, Value: r.Size}.String()
	}) {
		r.Size = 0
	}
	var object *manifest.Object
	r.Class, object = ClassOf(s.View, claim)
	if class, ok := objectValue[*storagev1.StorageClass](object); ok {
		mode := ptr.Deref(class.VolumeBindingMode, storagev1.VolumeBindingImmediate)
		r.Immediate = mode == storagev1.VolumeBindingImmediate &&
			s.Facts.Holds(fact.Fact{
				Object: object,
				Field:  "volumeBindingMode",
				Says:   fact.Saying("Immediate picks the volume before the pod has a node"),
			})
		if r.provisioner = s.provisioners.of(object); r.provisioner != nil {
			r.Provisionable = s.View.AllNodes().
				Clone().
				Keep(r.provisioner.allowed).
				Keep(s.provisioners.nodesWithCapacity(class, r))
			if s.csi.schedulerChecks(r.provisioner.driver) {
				r.Provisionable.Keep(s.View.NodesWithDriver(r.provisioner.driver))
			}
		}
	} else if s.View.CouldNotRead("StorageClass") ||
		!source.holds(s.Facts, "spec.storageClassName", func() string { return missingClass(claim, r.Class) }) {
		r.provisioner = s.provisioners.of(nil)
	}
	s.compileDataSource(r)
	selector := cluster.SelectorOf(nil)
	if claim.Spec.Selector != nil &&
		source.holds(s.Facts, "spec.selector", fact.Saying("only a volume that exists and has these labels will do")) {
		selector = cluster.NewSelector(claim.Spec.Selector)
		if r.provisioner != nil {
			// The scheduler asks for a volume all the same, and the provisioner refuses.
			r.provisioner = &provisioner{failed: s.volumes.add(&Volume{Usable: s.View.NoNodes()}), slot: r.provisioner.slot}
		}
	}
	if name, ok := claim.Annotations[selectedNodeAnnotation]; ok && s.View.NodeNamed(name) != cluster.NoNode {
		r.selected = s.View.NodesOf(s.View.NodeNamed(name))
	} else {
		s.volumes.findCandidates(r, selector)
	}
	r.digest = cluster.Digest(0).Text(source.Object.String()).Text(source.Path)
	return r
}

func missingClass(claim *corev1.PersistentVolumeClaim, name string) string {
	switch _, named := cluster.ClaimClass(claim); {
	case !named:
		return "names no StorageClass, and the cluster has no default"
	case name == "":
		return "asks for no StorageClass, so it needs a volume that exists and is free"
	}
	return fmt.Sprintf("StorageClass %s does not exist", name)
}

// compare ranks two volumes. The volume controller, unlike the scheduler,
// tries those with the fewest access modes first.
func (r *Request) compare(a, b *Volume) int {
	if modes := cmp.Compare(len(a.source.Spec.AccessModes), len(b.source.Spec.AccessModes)); r.Immediate && modes != 0 {
		return modes
	}
	return cmp.Compare(a.size, b.size)
}

func suits(pv *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim, size int64) bool {
	const byDefault = corev1.PersistentVolumeFilesystem
	return pv.DeletionTimestamp == nil &&
		cluster.ValueOf(corev1.ResourceStorage, pv.Spec.Capacity[corev1.ResourceStorage]) >= size &&
		ptr.Deref(pv.Spec.VolumeMode, byDefault) == ptr.Deref(claim.Spec.VolumeMode, byDefault) &&
		ptr.Deref(pv.Spec.VolumeAttributesClassName, "") == ptr.Deref(claim.Spec.VolumeAttributesClassName, "") &&
		!slices.ContainsFunc(claim.Spec.AccessModes, func(mode corev1.PersistentVolumeAccessMode) bool {
			return !slices.Contains(pv.Spec.AccessModes, mode)
		})
}

// bindingOf returns the volume that a defined claim has or is sure to get, or else how it can get one.
func (s *Storage) bindingOf(source ClaimSource) (*Request, *Volume) {
	claim := source.Claim
	size := cluster.ValueOf(corev1.ResourceStorage, claim.Spec.Resources.Requests[corev1.ResourceStorage])
	fixed := &Request{Source: source, Size: size, Immediate: true}
	fixed.Class, _ = ClassOf(s.View, claim)
	if claim.Spec.VolumeName == "" {
		volume := s.volumes.reservedFor(claim, types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name})
		if volume != nil {
			return fixed, volume
		}
		return s.NewRequest(source), nil
	}
	pv, object := cluster.Get[*corev1.PersistentVolume](s.View, "PersistentVolume", "", claim.Spec.VolumeName)
	isNew := s.View.Applied(source.Object)
	problem := "does not exist"
	switch {
	case pv == nil && s.View.CouldNotRead("PersistentVolume"):
		return fixed, s.volumes.add(&Volume{Name: claim.Spec.VolumeName})
	case pv == nil:
	case refersTo(pv, claim, isNew), pv.Spec.ClaimRef == nil && claim.Status.Phase == corev1.ClaimBound:
		return fixed, s.volumes.existing(object)
	case pv.Spec.ClaimRef != nil && s.Facts.Holds(fact.Fact{
		Object: object, Field: "spec.claimRef",
		Says: fact.Saying("the volume belongs to another claim, or to a deleted one of this name"),
	}):
		problem = "is not free"
	case cluster.VolumeClass(pv) != fixed.Class:
		problem = fmt.Sprintf("is of class %q, and the claim of %q", cluster.VolumeClass(pv), fixed.Class)
	case !suits(pv, claim, size):
		problem = "is too small, or has other modes"
	default:
		fixed.candidates, fixed.digest = []*Volume{s.volumes.existing(object)}, cluster.Digest(0).Text(claim.Name)
		return fixed, nil
	}
	if source.holds(s.Facts, "spec.volumeName", fact.Saying("volume "+claim.Spec.VolumeName+" "+problem)) {
		return fixed, nil
	}
	return s.NewRequest(source), nil
}

// refersTo reports whether a volume's claimRef means this claim. A claim that
// is yet to be created gets a new UID; a file may leave out that of one that exists.
func refersTo(pv *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim, isNew bool) bool {
	ref := pv.Spec.ClaimRef
	return ref != nil && ref.Namespace == claim.Namespace && ref.Name == claim.Name &&
		(ref.UID == "" || !isNew && (claim.UID == "" || claim.UID == ref.UID))
}
