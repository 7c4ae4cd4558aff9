package check

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/match"
	"github.com/berth/berth/locality"
	"github.com/berth/berth/report"
)

// volumeIndex says where a running pod's data is.
type volumeIndex struct {
	cluster inventory.Cluster
	drivers locality.Drivers
	objects map[manifest.Ref]*manifest.Object
	nodes   []*corev1.Node
}

func newVolumeIndex(c inventory.Cluster, drivers locality.Drivers) *volumeIndex {
	x := &volumeIndex{cluster: c, drivers: drivers, objects: map[manifest.Ref]*manifest.Object{}}
	for _, o := range c.Objects {
		switch value := o.Value.(type) {
		case *corev1.Pod:
			continue // most objects are pods, and none is looked up
		case *corev1.Node:
			x.nodes = append(x.nodes, value)
		}
		x.objects[o.Ref] = o
	}
	return x
}

// volumesOf leaves out ephemeral volumes, whose claims go with the pod.
func (x *volumeIndex) volumesOf(pod *corev1.Pod) []locality.Volume {
	var volumes []locality.Volume
	for _, v := range pod.Spec.Volumes {
		if v.PersistentVolumeClaim == nil {
			continue
		}
		volume := locality.Volume{Claim: v.PersistentVolumeClaim.ClaimName}
		claim := lookUp[corev1.PersistentVolumeClaim](
			x,
			manifest.Ref{Kind: "PersistentVolumeClaim", Namespace: pod.Namespace, Name: volume.Claim},
		)
		if claim != nil {
			volume.PV = lookUp[corev1.PersistentVolume](x, manifest.Ref{Kind: "PersistentVolume", Name: claim.Spec.VolumeName})
		}
		volumes = append(volumes, volume)
	}
	return volumes
}

func lookUp[Value any](x *volumeIndex, ref manifest.Ref) *Value {
	if o := x.objects[ref]; o != nil {
		value, _ := any(o.Value).(*Value)
		return value
	}
	return nil
}

func (x *volumeIndex) claims(volumes []locality.Volume) []report.Claim {
	claims := []report.Claim{}
	for _, v := range volumes {
		c := report.Claim{Name: v.Claim, Nodes: []string{}}
		if v.PV != nil {
			c.Volume = v.PV.Name
			record, local := x.drivers.Inspect(v.PV)
			switch affinity := v.PV.Spec.NodeAffinity; {
			case len(record.Owners) > 0:
				c.Nodes = record.Owners
			case affinity != nil && affinity.Required != nil:
				c.Nodes = x.reaching(v.PV)
			default:
				c.Anywhere = !local
			}
		}
		claims = append(claims, c)
	}
	return claims
}

func (x *volumeIndex) reaching(pv *corev1.PersistentVolume) []string {
	names := []string{}
	for _, node := range x.nodes {
		if match.Reaches(pv, node) {
			names = append(names, node.Name)
		}
	}
	slices.Sort(names)
	return names
}
