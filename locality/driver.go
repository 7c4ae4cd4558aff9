package locality

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Mode says what matters more to a volume's user when its node is out of reach.
type Mode string

// The modes.
const (
	// Durability keeps the data: the pod waits for a node that holds it.
	Durability Mode = "durability"
	// Availability keeps the pod running: elsewhere it gets an empty volume.
	Availability Mode = "availability"
)

// Driver describes where a CSI driver records a volume's mode and owners.
type Driver struct {
	// Name is the PersistentVolume's spec.csi.driver.
	Name string
	// ModeKey is the volume attribute that holds the mode, if there is one.
	ModeKey string
	// DefaultMode holds where that attribute names no mode. Empty means
	// Durability, which cannot lose data.
	DefaultMode Mode
	// Owners are tried in order; the first that is not blank is the record.
	Owners []Source
}

// Source is a field of a PersistentVolume that holds a node's name, or several
// with commas between. Set one of its members.
type Source struct {
	// Annotation is a key of metadata.annotations.
	Annotation string
	// Attribute is a key of spec.csi.volumeAttributes.
	Attribute string
}

// Drivers is the set of drivers whose volumes are looked at. Of two with the
// same name, the first counts.
type Drivers []Driver

// DefaultDrivers returns the drivers that need no configuration:
// localdisk.csi.acstor.io.
func DefaultDrivers() Drivers {
	return Drivers{{
		Name:        "localdisk.csi.acstor.io",
		ModeKey:     "localdisk.csi.acstor.io/failover-mode",
		DefaultMode: Availability,
		Owners: []Source{
			{Annotation: "localdisk.csi.acstor.io/selected-node"},
			{Attribute: "localdisk.csi.acstor.io/selected-initial-node"},
		},
	}}
}

// Record is what one PersistentVolume says about where its data is.
type Record struct {
	Mode Mode
	// Owners are the names of the nodes that hold the data, sorted. Case is
	// ignored, and what no node could be named is left out.
	Owners []string
	// Source is the field that Owners was read from; it is zero if all are blank.
	Source Source

	// unknownMode is the mode attribute's value, where that names no mode.
	unknownMode string
}

// Inspect reads a volume's record. It reports false for nil, and for a volume
// of none of the drivers. The volume's StorageClass plays no part.
func (ds Drivers) Inspect(pv *corev1.PersistentVolume) (Record, bool) {
	if pv == nil || pv.Spec.CSI == nil {
		return Record{}, false
	}
	for _, d := range ds {
		if d.Name == pv.Spec.CSI.Driver {
			return d.inspect(pv), true
		}
	}
	return Record{}, false
}

func (d Driver) inspect(pv *corev1.PersistentVolume) Record {
	r := Record{Mode: Durability}
	if d.DefaultMode == Availability {
		r.Mode = Availability
	}
	switch mode := Mode(pv.Spec.CSI.VolumeAttributes[d.ModeKey]); mode {
	case Durability, Availability:
		r.Mode = mode
	default:
		r.unknownMode = string(mode)
	}
	// A record that is set but unreadable still ends the search: a later
	// source may name a node that the data has left.
	for _, source := range d.Owners {
		if value := strings.TrimSpace(source.read(pv)); value != "" {
			r.Owners, r.Source = nodeNames(value), source
			break
		}
	}
	return r
}

func (s Source) read(pv *corev1.PersistentVolume) string {
	if s.Annotation != "" {
		return pv.Annotations[s.Annotation]
	}
	return pv.Spec.CSI.VolumeAttributes[s.Attribute]
}

func nodeNames(list string) []string {
	var names []string
	for name := range strings.SplitSeq(list, ",") {
		name = strings.ToLower(strings.TrimSpace(name))
		if len(validation.IsDNS1123Subdomain(name)) == 0 {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
