package cluster

import (
	"cmp"
	"fmt"
)

// The minor versions of Kubernetes 1.x that are modelled.
const (
	OldestMinor = 30
	NewestMinor = 37
)

// Feature is a behaviour that Kubernetes gained in some minor version.
type Feature int

// Each feature is the first minor version of 1.x that has it on by default.
const (
	// AffinityLabelKeys is matchLabelKeys and mismatchLabelKeys in pod affinity.
	AffinityLabelKeys Feature = 31
	// SidecarsWeigh is the sidecars of a node's pods adding up in its score for free resources.
	SidecarsWeigh Feature = 31
	// AttachmentsCount is VolumeAttachments without a pod counting against attach limits.
	AttachmentsCount Feature = 32
	// BestEffortSkipsBalance is no balance score for a pod without requests.
	BestEffortSkipsBalance Feature = 33
	// PodLevelResources is spec.resources.
	PodLevelResources Feature = 34
	// SidecarPorts is the host ports of sidecars being taken.
	SidecarPorts Feature = 34
	// DeviceClaims is dynamic resource allocation.
	DeviceClaims Feature = 34
	// DeviceOptionsScore is the score for meeting a request with an early option of its firstAvailable.
	DeviceOptionsScore Feature = 35
	// WholePools is no device being taken from a pool that lacks some of its ResourceSlices.
	WholePools Feature = 35
	// DeclaredFeatures is the scheduler keeping a pod off the nodes that do not declare a feature that it uses.
	DeclaredFeatures Feature = 36
	// BalanceByChange is the balance score going by what a pod does to a node's balance.
	BalanceByChange Feature = 36
	// DevicesAsResources is a DeviceClass standing behind an extended resource.
	DevicesAsResources Feature = 36
	// SharedDevices is devices that are parts of another, or that several claims share by capacity.
	SharedDevices Feature = 36
	// DeviceTaints is the taints of a ResourceSlice's devices.
	DeviceTaints Feature = 36
	// DeviceBinding is their bindingConditions.
	DeviceBinding Feature = 36
	// StorageScore is the score for the room that a node has for a pod's unbound claims.
	StorageScore Feature = 37
	// DeviceTaintRules is the kind DeviceTaintRule.
	DeviceTaintRules Feature = 37
	// MissingDriverFilter is a CSIDriver's preventPodSchedulingIfMissing.
	MissingDriverFilter Feature = 37
	// StatefulSetMaxUnavailable is a StatefulSet updating several pods at once.
	StatefulSetMaxUnavailable Feature = 37
	// OnDeleteSettles is the update of an OnDelete StatefulSet coming to an end, as a rolling one does.
	OnDeleteSettles Feature = 37
)

// assumedMinor holds where a cluster does not tell its version.
const assumedMinor = 34

// Has reports whether the cluster's version has a feature.
func (c *Cluster) Has(feature Feature) bool { return cmp.Or(c.Minor, assumedMinor) >= int(feature) }

// Version is the release whose behaviour holds, such as 1.34.
func (c *Cluster) Version() string { return fmt.Sprintf("1.%d", cmp.Or(c.Minor, assumedMinor)) }

// VersionGap says that the cluster's version is not modelled, or is empty if it is.
func (c *Cluster) VersionGap() string {
	nearest := min(max(c.Minor, OldestMinor), NewestMinor)
	if c.Minor == 0 || c.Minor == nearest {
		return ""
	}
	return fmt.Sprintf(
		"Kubernetes %s behaves as 1.%d does; berth models 1.%d to 1.%d",
		c.Version(),
		nearest,
		OldestMinor,
		NewestMinor,
	)
}
