package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/attach"
	"github.com/berth/berth/internal/input/manifest"
)

// storageIndex finds volumes that wait for a claim, and attachments by node.
type storageIndex struct {
	// by holds PersistentVolumes, their claims and VolumeAttachments.
	by map[storageKey][]*manifest.Object
}

type storageKey struct {
	availableIn string
	reservedFor types.NamespacedName
	attachedTo  string
	// naming is the volume that a claim or an attachment names.
	naming    string
	available bool
}

func newStorageIndex() *storageIndex {
	return &storageIndex{by: map[storageKey][]*manifest.Object{}}
}

func volumeKey(volume *corev1.PersistentVolume) storageKey {
	if claim := volume.Spec.ClaimRef; claim != nil {
		return storageKey{reservedFor: types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name}}
	}
	return storageKey{available: true, availableIn: VolumeClass(volume)}
}

// indexStorage files or unfiles an object, and forgets the slot counts that it bears on.
func (c *Cluster) indexStorage(
	object *manifest.Object,
	change func(map[storageKey][]*manifest.Object, storageKey, *manifest.Object),
) {
	switch value := object.Value.(type) {
	case *corev1.PersistentVolume:
		change(c.storage.by, volumeKey(value), object)
		for _, user := range c.storage.by[storageKey{naming: object.Name}] {
			c.recount(user)
		}
	case *corev1.PersistentVolumeClaim:
		if name := value.Spec.VolumeName; name != "" {
			change(c.storage.by, storageKey{naming: name}, object)
		}
		c.recount(object)
	case *storagev1.VolumeAttachment:
		change(c.storage.by, storageKey{attachedTo: value.Spec.NodeName}, object)
		if name := value.Spec.Source.PersistentVolumeName; name != nil {
			change(c.storage.by, storageKey{naming: *name}, object)
		}
		c.recount(object)
	case *storagev1.StorageClass:
		for _, node := range c.Nodes {
			node.volumes.Store(nil)
		}
		c.forgetNodes()
	}
}

// recount forgets the slots of the nodes to which a claim or an attachment brings a volume.
func (c *Cluster) recount(user *manifest.Object) {
	if attachment, ok := user.Value.(*storagev1.VolumeAttachment); !ok {
		for _, pod := range c.PodsUsing(user.Namespace, user.Name) {
			if pod.node != nil {
				pod.node.volumes.Store(nil)
				c.refresh(pod.node)
			}
		}
	} else if node := c.byName[attachment.Spec.NodeName]; node != nil {
		node.volumes.Store(nil)
		c.refresh(node)
	}
	c.forgetPods()
}

// VolumeClass returns the name of a volume's StorageClass.
func VolumeClass(volume *corev1.PersistentVolume) string {
	if class, ok := volume.Annotations[corev1.BetaStorageClassAnnotation]; ok {
		return class
	}
	return volume.Spec.StorageClassName
}

// ClaimClass returns the StorageClass that a claim names, or false if it leaves that to the default.
func ClaimClass(claim *corev1.PersistentVolumeClaim) (string, bool) {
	if class, ok := claim.Annotations[corev1.BetaStorageClassAnnotation]; ok {
		return class, true
	}
	if claim.Spec.StorageClassName != nil {
		return *claim.Spec.StorageClassName, true
	}
	return "", false
}

func (v *View) volumesUnder(key storageKey) []*manifest.Object {
	applied := v.volumes.Get(struct{}{}, func() *storageIndex {
		index := newStorageIndex()
		for _, object := range v.applied[scope{kind: "PersistentVolume"}] {
			if volume, ok := object.Value.(*corev1.PersistentVolume); ok {
				file(index.by, volumeKey(volume), object)
			}
		}
		return index
	})
	objects := slices.Concat(v.storage.by[key], applied.by[key])
	slices.SortFunc(objects, func(a, b *manifest.Object) int { return CompareRefs(a.Ref, b.Ref) })
	return objects
}

// UnclaimedVolumes lists the PersistentVolumes of a class that name no claim.
func (v *View) UnclaimedVolumes(class string) []*manifest.Object {
	return v.volumesUnder(storageKey{available: true, availableIn: class})
}

// VolumesReservedFor lists the PersistentVolumes that name a claim.
func (v *View) VolumesReservedFor(namespace, claim string) []*manifest.Object {
	return v.volumesUnder(storageKey{reservedFor: types.NamespacedName{Namespace: namespace, Name: claim}})
}

// nodeVolumes gives the pods that use each volume on a node. A volume that
// only a VolumeAttachment puts there has none.
type nodeVolumes map[attach.Volume][]*Pod

// VolumesOn returns the volumes that take a node's attach slots, each with the
// pods that use it. The result must not be changed.
func (c *Cluster) VolumesOn(node *Node) map[attach.Volume][]*Pod {
	if known := node.volumes.Load(); known != nil {
		return *known
	}
	volumes := nodeVolumes{}
	for _, pod := range node.Pods {
		for i := range pod.Spec.Volumes {
			if volume, ok := c.slotOf(pod, &pod.Spec.Volumes[i], node.CSINode); ok {
				file(volumes, volume, pod)
			}
		}
	}
	if c.Has(AttachmentsCount) {
		for _, object := range c.storage.by[storageKey{attachedTo: node.Name}] {
			if volume, ok := c.slotOfAttachment(object.Value.(*storagev1.VolumeAttachment)); ok && volumes[volume] == nil {
				volumes[volume] = nil
			}
		}
	}
	node.volumes.Store(&volumes)
	return volumes
}

func existing[T any](c *Cluster, kind, namespace, name string) *T {
	if object := c.objects.get(manifest.Ref{Kind: kind, Namespace: namespace, Name: name}); object != nil {
		value, _ := any(object.Value).(*T)
		return value
	}
	return nil
}

func (c *Cluster) slotOf(pod *Pod, volume *corev1.Volume, csiNode *storagev1.CSINode) (attach.Volume, bool) {
	name, ok := ClaimName(pod.Name, volume)
	if !ok {
		return attach.OfInlineVolume(volume, pod.Namespace, csiNode)
	}
	claim := existing[corev1.PersistentVolumeClaim](c, "PersistentVolumeClaim", pod.Namespace, name)
	if claim == nil {
		return attach.Volume{}, false
	}
	if pv := existing[corev1.PersistentVolume](c, "PersistentVolume", "", claim.Spec.VolumeName); pv != nil {
		return attach.OfPersistentVolume(pv, csiNode)
	}
	class, _ := ClaimClass(claim)
	return attach.OfUnboundClaim(claim, existing[storagev1.StorageClass](c, "StorageClass", "", class), csiNode)
}

// InlineDisks counts the volumes that have no claim and still take an attach slot.
func InlineDisks(spec *corev1.PodSpec) (disks int) {
	for i := range spec.Volumes {
		if _, attached := attach.OfInlineVolume(&spec.Volumes[i], "", &storagev1.CSINode{}); attached {
			disks++
		}
	}
	return disks
}

func (c *Cluster) slotOfAttachment(attachment *storagev1.VolumeAttachment) (attach.Volume, bool) {
	name := attachment.Spec.Source.PersistentVolumeName
	if name == nil || attachment.Spec.Attacher == "" {
		return attach.Volume{}, false
	}
	pv := existing[corev1.PersistentVolume](c, "PersistentVolume", "", *name)
	if pv == nil || pv.Spec.CSI == nil {
		return attach.Volume{}, false
	}
	return attach.Volume{Driver: attachment.Spec.Attacher, Handle: pv.Spec.CSI.VolumeHandle}, true
}

// FreeSlots returns, by node, how many more of a driver's volumes fit.
func (c *Cluster) FreeSlots(driver string) []int64 {
	return c.ofNodes.slots.Get(driver, func() []int64 {
		free := make([]int64, len(c.Nodes))
		for i, node := range c.Nodes {
			free[i] = c.freeSlots(node, driver)
		}
		return free
	})
}

func (c *Cluster) freeSlots(node *Node, driver string) int64 {
	limit, limited := attach.Limit(node.CSINode, driver)
	if !limited {
		return Unlimited
	}
	for volume := range c.VolumesOn(node) {
		if volume.Driver == driver {
			limit--
		}
	}
	return int64(limit)
}

// NodesWithDriver returns the nodes whose CSINode lists a driver.
func (c *Cluster) NodesWithDriver(driver string) NodeSet {
	return c.CachedNodes(Digest(0).Text("driver").Text(driver), func() NodeSet {
		return c.NodesWhere(func(n *Node) bool { entry, _ := n.Driver(driver); return entry != nil })
	})
}
