package shape

import (
	"slices"

	storagev1 "k8s.io/api/storage/v1"
	csitranslation "k8s.io/csi-translation-lib"

	"github.com/berth/berth/internal/cluster"
)

type classEntry struct {
	Name              string                      `yaml:"name"`
	Default           bool                        `yaml:"default,omitempty"`
	VolumeBindingMode storagev1.VolumeBindingMode `yaml:"volumeBindingMode,omitempty"`
	Reach             reach                       `yaml:"reach"`
	Attached          *bool                       `yaml:"attached,omitempty"`
	Zones             []string                    `yaml:"zones,omitempty,flow"`
}

// classesOf describes a cluster's StorageClasses by how far their drivers' volumes reach.
func classesOf(c *cluster.Cluster, pools []poolEntry) []classEntry {
	view := c.Applying(nil)
	entries := []classEntry{}
	for class := range cluster.Each[*storagev1.StorageClass](view, "StorageClass", "") {
		entry := classEntry{Name: class.Name}
		if mode := class.VolumeBindingMode; mode == nil || *mode == storagev1.VolumeBindingImmediate {
			entry.VolumeBindingMode = storagev1.VolumeBindingImmediate
		}
		var attaches bool
		if entry.Reach, attaches = provisionerOf(view, class.Provisioner); attaches != (entry.Reach == reachZone) {
			entry.Attached = &attaches
		}
		if entry.Reach == reachZone {
			entry.Zones = allowedZones(class, pools)
		}
		entries = append(entries, entry)
	}
	chosen := view.DefaultClass()
	for i := range entries {
		entries[i].Default = chosen != nil && chosen.Name == entries[i].Name
	}
	return entries
}

// provisionerOf goes by the driver's topology keys, or else by its name.
func provisionerOf(view *cluster.View, name string) (r reach, attaches bool) {
	if name == noProvisioner {
		return reachNode, false
	}
	if csi, err := csitranslation.New().GetCSINameFromInTreeName(name); err == nil {
		name = csi
	}
	r, attaches = guessDriver(name)
	if own, _ := cluster.Get[*storagev1.CSIDriver](view, "CSIDriver", "", name); own != nil {
		attaches = own.Spec.AttachRequired == nil || *own.Spec.AttachRequired
	}
	for _, n := range view.Nodes {
		switch d, _ := n.Driver(name); {
		case d == nil:
		case slices.ContainsFunc(d.TopologyKeys, func(key string) bool { return namesHost(key, true) }):
			return reachNode, attaches
		case slices.ContainsFunc(d.TopologyKeys, isZoneKey):
			return reachZone, attaches
		default:
			return reachCluster, attaches
		}
	}
	return r, attaches
}

func allowedZones(class *storagev1.StorageClass, pools []poolEntry) []string {
	var zones []string
	for _, t := range classSelector(class).terms {
		for _, key := range slices.DeleteFunc(t.Keys(), func(key string) bool { return !isZoneKey(key) }) {
			zones = append(zones, t.Named(key)...)
		}
	}
	slices.Sort(zones)
	return slices.DeleteFunc(slices.Compact(zones), func(zone string) bool {
		return !slices.ContainsFunc(pools, func(p poolEntry) bool { return slices.Contains(p.Zones, zone) })
	})
}
