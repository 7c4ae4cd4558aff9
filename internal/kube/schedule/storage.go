package schedule

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	csitranslation "k8s.io/csi-translation-lib"
	"k8s.io/klog/v2"

	"github.com/berth/berth/attach"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/locality"
)

// Storage compiles and keeps the claims of a state, with the volumes and provisioners behind them.
type Storage struct {
	*Setup
	csi          csiDrivers
	volumes      volumeSet
	provisioners provisionerSet
	claims       []*Claim
	claimsByName map[types.NamespacedName]*Claim
}

func (s *Storage) init(setup *Setup, slots *attachSlots) {
	s.Setup, s.csi = setup, csiDrivers{setup}
	s.volumes = volumeSet{Setup: setup, csi: s.csi, slots: slots}
	s.provisioners = provisionerSet{Setup: setup, csi: s.csi, volumes: &s.volumes}
}

// Claims lists the claims that outlive their pods.
func (s *Storage) Claims() []*Claim { return s.claims }

// ClaimNamed returns the claim that the cluster or the manifests define, else
// one yet to be made from the template, else nil. One from the manifests does not exist yet.
func (s *Storage) ClaimNamed(namespace, name string, template func() *Request) *Claim {
	key := types.NamespacedName{Namespace: namespace, Name: name}
	if known := s.claimsByName[key]; known != nil {
		if template == nil && !known.Shared {
			s.share(known)
		}
		return known
	}
	var c *Claim
	source, object := cluster.Get[*corev1.PersistentVolumeClaim](s.View, "PersistentVolumeClaim", namespace, name)
	switch {
	case object != nil:
		c = s.definedClaim(source, object, template == nil)
	case template != nil:
		c = NewClaim(namespace, name, template())
		if reserved := s.volumes.reservedFor(c.Source.Claim, key); reserved != nil {
			c.Volume = reserved
		}
	default:
		return nil
	}
	return s.keep(c)
}

// Successor returns a claim yet to be made, which takes the name of one that is being deleted.
func (s *Storage) Successor(deleted *Claim, request *Request) *Claim {
	return s.keep(NewClaim(deleted.Namespace, deleted.Name, request))
}

func (s *Storage) keep(c *Claim) *Claim {
	if s.claimsByName == nil {
		s.claimsByName = map[types.NamespacedName]*Claim{}
	}
	s.claimsByName[c.NamespacedName] = c
	s.claims = append(s.claims, c)
	return c
}

func (s *Storage) definedClaim(source *corev1.PersistentVolumeClaim, object *manifest.Object, shared bool) *Claim {
	key := types.NamespacedName{Namespace: source.Namespace, Name: source.Name}
	request, volume := s.bindingOf(ClaimSource{Claim: source, Object: object})
	c := NewClaim(key.Namespace, key.Name, request)
	c.Exists, c.Volume, c.Shared = !s.View.Applied(object), volume, shared
	if source.DeletionTimestamp != nil && s.Facts.Holds(fact.Fact{
		Object: object,
		Field:  "metadata.deletionTimestamp",
		Says:   fact.Saying("the claim is being deleted, so no new pod may use it"),
	}) {
		request.Deleted = true
	}
	if users := s.standing(s.View.PodsUsing(key.Namespace, key.Name)); len(users) > 0 {
		c.Holder = users[0].Node()
	}
	if shared {
		s.share(c)
	}
	return c
}

// share makes a claim one that several pods may name, so that its access modes matter.
func (s *Storage) share(c *Claim) {
	source := c.Source
	c.Shared = true
	onePod := slices.Contains(source.Claim.Spec.AccessModes, corev1.ReadWriteOncePod)
	words := "the volume attaches to one node at a time"
	if onePod {
		words = "only one pod at a time may use the claim"
	}
	modes := fact.Fact{
		Object:  source.Object,
		Field:   source.Path + "spec.accessModes",
		Storage: true,
		Says:    fact.Saying(words),
	}
	if s.Facts.Holds(modes) {
		c.onePod, c.oneNode = onePod, true
	}
}

// InlineClaim returns the stand-in for an inline disk that takes an attach slot, or nil.
func (s *Storage) InlineClaim(namespace string, volume *corev1.Volume) *Claim {
	identity, ok := attach.OfInlineVolume(volume, namespace, anyCSINode)
	if !ok {
		return nil
	}
	key := types.NamespacedName{Namespace: namespace, Name: identity.Driver + "^" + identity.Handle}
	if known := s.claimsByName[key]; known != nil {
		return known
	}
	c := NewClaim(namespace, key.Name, &Request{})
	c.Exists, c.Shared = true, true
	c.Volume = &Volume{Name: identity.Handle, slot: s.volumes.slots.of(identity)}
	if pv, err := csitranslation.New().TranslateInTreeInlineVolumeToCSI(klog.Logger{}, volume, namespace); err == nil {
		c.Volume.source, c.Volume.attaches, c.oneNode = pv, true, true
	}
	s.volumes.add(c.Volume)
	return s.keep(c)
}

// HasFreeVolumes reports whether some claim of the state may bind to a volume that exists.
func (s *Storage) HasFreeVolumes() bool {
	return slices.ContainsFunc(s.claims, func(c *Claim) bool { return c.Volume == nil && len(c.candidates) > 0 })
}

// Denial returns why the webhook would refuse to create a pod, or nil.
func (s *Storage) Denial(plan Plan) *locality.Denial {
	var volumes []locality.Volume
	for _, claim := range plan.Claims {
		// The webhook goes by the volume that a claim names, bound or not.
		if named := claim.Source.Claim != nil && claim.Source.Claim.Spec.VolumeName != ""; claim.Volume == nil && !named {
			continue
		}
		if outcomes := claim.Outcomes(); len(outcomes) == 1 && outcomes[0].owned {
			volumes = append(volumes, locality.Volume{Claim: claim.Name, PV: outcomes[0].source})
		}
	}
	if len(volumes) == 0 {
		return nil
	}
	return s.Drivers.Decide(plan.Template.Spec, volumes).Denial
}
