package schedule

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
)

// ClaimState is the part of a claim that changes.
type ClaimState struct {
	// Exists is false until admission has let the claim be created.
	Exists bool
	// Volume is nil until the claim is bound.
	Volume *Volume
	// Attached is the node that has an exclusive volume, or NoNode.
	Attached cluster.NodeID
}

// Claim is a PersistentVolumeClaim of a state, or an inline disk.
type Claim struct {
	types.NamespacedName
	ClaimState
	*Request
	// Shared is true for a claim that pods name, and several may use.
	Shared bool
	// Ephemeral is true for a claim that goes with its pod.
	Ephemeral bool
	// Tag is that of the pods which use a claim that is not shared.
	Tag cluster.Digest

	// newSlot is what it takes while it has no volume, or a new one.
	newSlot slot
	// onePod is ReadWriteOncePod; oneNode is any mode that allows a single attachment.
	onePod, oneNode bool
	// Holder is the node of a standing pod that uses it, or NoNode.
	Holder cluster.NodeID
	// users counts the state's placed pods that use it.
	users int32
}

// ClaimSource is a claim or a claim template, and where it is written.
type ClaimSource struct {
	Claim  *corev1.PersistentVolumeClaim
	Object *manifest.Object
	// Path leads from Object to Claim, and ends in a dot unless it is empty.
	Path string
}

// NewClaim returns a claim that does not exist yet.
func NewClaim(namespace, name string, request *Request) *Claim {
	c := &Claim{
		NamespacedName: types.NamespacedName{Namespace: namespace, Name: name}, Request: request,
		ClaimState: ClaimState{Attached: cluster.NoNode}, Holder: cluster.NoNode,
	}
	if request.provisioner != nil {
		c.newSlot = request.provisioner.slot
		c.newSlot.volume.Claim = c.NamespacedName
	}
	return c
}

// MissingClaim returns a claim that is never bound.
func MissingClaim(namespace, name string) *Claim {
	c := NewClaim(namespace, name, &Request{Immediate: true})
	c.Exists = true
	return c
}

// SingleNode reports whether access modes allow one node at most.
func SingleNode(modes []corev1.PersistentVolumeAccessMode) bool {
	return len(modes) > 0 && !slices.ContainsFunc(modes, func(mode corev1.PersistentVolumeAccessMode) bool {
		return strings.HasSuffix(string(mode), "Many")
	})
}

// Exclusive reports whether the claim's volume attaches to one node at a
// time. The attach-detach controller goes by the volume's modes, not the claim's.
func (c *Claim) Exclusive() bool { return c.Volume != nil && c.exclusiveWith(c.Volume) }

func (c *Claim) exclusiveWith(v *Volume) bool {
	if !c.oneNode || !v.attaches {
		return false
	}
	if v.source != nil {
		return SingleNode(v.source.Spec.AccessModes)
	}
	return SingleNode(c.Source.Claim.Spec.AccessModes)
}

// Contended reports whether two pods that use the claim could keep each other from running.
func (c *Claim) Contended() bool {
	return c.onePod || slices.ContainsFunc(c.Outcomes(), c.exclusiveWith)
}

// Outcomes lists the volumes that the claim has or may get.
func (c *Claim) Outcomes() []*Volume {
	switch {
	case c.Volume != nil:
		return []*Volume{c.Volume}
	case c.provisioner == nil:
		return c.candidates
	case c.Immediate:
		return slices.Concat(c.candidates, c.provisioner.chosen)
	}
	return slices.Concat(c.candidates, c.provisioner.places)
}

// Provisioned reports whether only its provisioner can give the claim a volume, has yet to be asked,
// and will make it where the scheduler expects.
func (r *Request) Provisioned() bool {
	return len(r.candidates) == 0 && r.provisioner != nil && !r.selected.Exists() && !r.misled.Exists()
}

// Mountable reports whether the claim's volume works on a node, once attached.
func (c *Claim) Mountable(n cluster.NodeID) bool {
	return c.Volume != nil && allows(c.Volume.Usable, n) && allows(c.Volume.Reach, n)
}

// AttachedTo returns the node that has the claim's exclusive volume, or NoNode.
func (s *State) AttachedTo(c *Claim) cluster.NodeID {
	if c.Holder != cluster.NoNode && !has(s.status.Dead, c.Holder) {
		return c.Holder
	}
	return c.Attached
}
