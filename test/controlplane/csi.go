package controlplane

import (
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"
	csitranslation "k8s.io/csi-translation-lib"
	"k8s.io/klog/v2"
)

var translator = csitranslation.New()

// Topology is where a volume lies, by its driver's keys. It is empty for a volume that every node reaches.
type Topology map[string]string

// playDrivers is the provisioner and the attacher of every CSI driver that some CSINode lists.
func (c *Cluster) playDrivers(ctx context.Context, s *State) error {
	var errs []error
	for _, claim := range s.Claims {
		// The binder names the provisioner once it has found no volume for the claim.
		if claim.Annotations[volume.AnnStorageProvisioner] == "" {
			continue
		}
		if choices := s.Topologies(claim); len(choices) > 0 {
			if topology, now := c.holds.Provision(claim, choices); now {
				_, err := c.Client.CoreV1().PersistentVolumes().Create(ctx, s.newVolume(claim, topology), metav1.CreateOptions{})
				errs = append(errs, err)
			}
		}
	}
	for _, attachment := range s.Attachments {
		// Left without an answer, the controller would wait two minutes before it could detach.
		answer := storagev1.VolumeAttachmentStatus{AttachError: &storagev1.VolumeError{Message: "the node lacks the driver"}}
		if s.driverOn(attachment.Spec.NodeName, attachment.Spec.Attacher) != nil {
			answer = storagev1.VolumeAttachmentStatus{Attached: true}
		}
		if !attachment.Status.Attached && (answer.Attached || attachment.Status.AttachError == nil) {
			attachment = attachment.DeepCopy()
			attachment.Status = answer
			_, err := c.Client.StorageV1().VolumeAttachments().UpdateStatus(ctx, attachment, metav1.UpdateOptions{})
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// Topologies lists where a volume could be made for the claim now.
func (s *State) Topologies(claim *corev1.PersistentVolumeClaim) []Topology {
	class := Named(s.Classes, "", volume.GetPersistentVolumeClaimClass(claim))
	if class == nil || claim.Spec.VolumeName != "" || claim.Spec.Selector != nil || claim.DeletionTimestamp != nil ||
		s.isPromised(claim) {
		return nil
	}
	selected := claim.Annotations[volume.AnnSelectedNode]
	if selected == "" && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer {
		return nil
	}
	name, allowed := driverOfClass(class)
	var choices []Topology
	for _, node := range s.Nodes {
		driver := s.driverOn(node.Name, name)
		if driver == nil || selected != "" && node.Name != selected {
			continue
		}
		if selected == "" && len(allowed) > 0 && len(driver.TopologyKeys) > 0 {
			return expand(allowed) // A provisioner does not ask whether any node is there.
		}
		topology := Topology{}
		for _, key := range driver.TopologyKeys {
			topology[key] = node.Labels[key]
		}
		if !slices.ContainsFunc(choices, func(other Topology) bool { return maps.Equal(other, topology) }) {
			choices = append(choices, topology)
		}
	}
	return choices
}

func (s *State) isPromised(claim *corev1.PersistentVolumeClaim) bool {
	return slices.ContainsFunc(s.Volumes, func(v *corev1.PersistentVolume) bool {
		return v.Spec.ClaimRef != nil && v.Spec.ClaimRef.UID == claim.UID
	})
}

func expand(terms []corev1.TopologySelectorTerm) []Topology {
	var all []Topology
	for _, term := range terms {
		product := []Topology{{}}
		for _, requirement := range term.MatchLabelExpressions {
			var next []Topology
			for _, partial := range product {
				for _, value := range requirement.Values {
					topology := maps.Clone(partial)
					topology[requirement.Key] = value
					next = append(next, topology)
				}
			}
			product = next
		}
		all = append(all, product...)
	}
	return all
}

func (s *State) newVolume(claim *corev1.PersistentVolumeClaim, topology Topology) *corev1.PersistentVolume {
	class := Named(s.Classes, "", volume.GetPersistentVolumeClaimClass(claim))
	driver, _ := driverOfClass(class)
	name := "pvc-" + string(claim.UID)
	made := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeSpec{
		Capacity: corev1.ResourceList{
			corev1.ResourceStorage: claim.Spec.Resources.Requests[corev1.ResourceStorage],
		},
		AccessModes:      claim.Spec.AccessModes,
		VolumeMode:       claim.Spec.VolumeMode,
		StorageClassName: class.Name,
		ClaimRef:         &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
		PersistentVolumeSource: corev1.PersistentVolumeSource{
			CSI: &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: name},
		},
	}}
	if len(topology) > 0 {
		var term corev1.NodeSelectorTerm
		for _, key := range slices.Sorted(maps.Keys(topology)) {
			term.MatchExpressions = append(
				term.MatchExpressions,
				corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{topology[key]}},
			)
		}
		made.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{
			Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}},
		}
	}
	return made
}

func driverOfClass(class *storagev1.StorageClass) (driver string, allowed []corev1.TopologySelectorTerm) {
	driver, err := translator.GetCSINameFromInTreeName(class.Provisioner)
	if err != nil {
		return class.Provisioner, class.AllowedTopologies
	}
	migrated, err := translator.TranslateInTreeStorageClassToCSI(klog.Background(), class.Provisioner, class)
	if err == nil {
		class = migrated
	}
	return driver, class.AllowedTopologies
}

// csiSource is nil for a volume that no CSI driver serves, such as a local or an NFS one.
func csiSource(v *corev1.PersistentVolume) *corev1.CSIPersistentVolumeSource {
	if translator.IsPVMigratable(v) {
		if migrated, err := translator.TranslateInTreePVToCSI(klog.Background(), v); err == nil {
			return migrated.Spec.CSI
		}
	}
	return v.Spec.CSI
}

func (s *State) driverOn(node, name string) *storagev1.CSINodeDriver {
	if csiNode := Named(s.CSINodes, "", node); csiNode != nil {
		for i, driver := range csiNode.Spec.Drivers {
			if driver.Name == name {
				return &csiNode.Spec.Drivers[i]
			}
		}
	}
	return nil
}

// VolumeOf returns the volume of a bound claim, or nil.
func (s *State) VolumeOf(namespace, claim string) *corev1.PersistentVolume {
	if found := Named(s.Claims, namespace, claim); found != nil && found.Status.Phase == corev1.ClaimBound {
		return Named(s.Volumes, "", found.Spec.VolumeName)
	}
	return nil
}

// canServe reports whether the node has the volume's driver and lies within its reach.
func (s *State) canServe(node *corev1.Node, v *corev1.PersistentVolume) bool {
	if source := csiSource(v); source != nil && s.driverOn(node.Name, source.Driver) == nil {
		return false
	}
	return translator.IsPVMigratable(v) || volume.CheckNodeAffinity(v, node.Labels) == nil
}

func (s *State) needsAttach(v *corev1.PersistentVolume) bool {
	source := csiSource(v)
	if source == nil {
		return false
	}
	driver := Named(s.Drivers, "", source.Driver)
	return driver == nil || *driver.Spec.AttachRequired
}

// isAttached reports whether the attach-detach controller has told the node's kubelet that the volume is there.
func (s *State) isAttached(v *corev1.PersistentVolume, nodeName string) bool {
	source, node := csiSource(v), Named(s.Nodes, "", nodeName)
	return source != nil && node != nil &&
		slices.ContainsFunc(node.Status.VolumesAttached, func(attached corev1.AttachedVolume) bool {
			return string(attached.Name) == "kubernetes.io/csi/"+source.Driver+"^"+source.VolumeHandle
		})
}

// Holder returns the node on which a pod keeps a volume that only one node can hold, or "".
func (s *State) Holder(v *corev1.PersistentVolume) string {
	if slices.Contains(v.Spec.AccessModes, corev1.ReadWriteMany) ||
		slices.Contains(v.Spec.AccessModes, corev1.ReadOnlyMany) {
		return ""
	}
	for _, a := range s.Attachments {
		if attaches(a, v) && s.isWanted(a) {
			return a.Spec.NodeName
		}
	}
	return ""
}

func attaches(a *storagev1.VolumeAttachment, v *corev1.PersistentVolume) bool {
	return v != nil && a.Spec.Source.PersistentVolumeName != nil && *a.Spec.Source.PersistentVolumeName == v.Name
}

// isWanted reports whether a pod on the attachment's node mounts its volume.
func (s *State) isWanted(a *storagev1.VolumeAttachment) bool {
	return slices.ContainsFunc(s.Pods, func(pod *corev1.Pod) bool {
		return pod.Spec.NodeName == a.Spec.NodeName && !HasFinished(pod) &&
			slices.ContainsFunc(
				ClaimNames(pod),
				func(claim string) bool { return attaches(a, s.VolumeOf(pod.Namespace, claim)) },
			)
	})
}
