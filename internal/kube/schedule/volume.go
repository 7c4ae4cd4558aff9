package schedule

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	csitranslation "k8s.io/csi-translation-lib"
	"k8s.io/klog/v2"

	"github.com/berth/berth/attach"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/locality"
	"github.com/berth/berth/provision"
)

// Volume is a PersistentVolume, or stands for all those that a provisioner
// makes in one place. Its node sets are zero where they restrict nothing.
type Volume struct {
	// Name is empty for a new volume, which has a Topology instead.
	Name     string
	Topology provision.Topology

	source *corev1.PersistentVolume
	size   int64
	// Reach passes its node affinity.
	Reach cluster.NodeSet
	// Kept passes what applies only once it is bound: zone labels, and the owners of its data.
	Kept cluster.NodeSet
	// Usable has its driver. The scheduler does not look.
	Usable   cluster.NodeSet
	attaches bool
	slot     slot
	// owned is true while the record of its data's owner is in force.
	owned bool
	// taken is 1 once a claim of the state has it.
	taken int32
	// digest is equal for volumes that no rule can tell apart.
	digest cluster.Digest
}

// volumeSet compiles and keeps the volumes that the state's claims have or may get.
type volumeSet struct {
	*Setup
	csi    csiDrivers
	slots  *attachSlots
	all    []*Volume
	byName map[string]*Volume
}

func (vs *volumeSet) add(v *Volume) *Volume {
	v.digest = v.Reach.Digest().And(v.Kept.Digest()).And(v.Usable.Digest()).Flag(v.attaches).Text(v.slot.volume.Driver)
	vs.all = append(vs.all, v)
	return v
}

// existing compiles a PersistentVolume once.
func (vs *volumeSet) existing(object *manifest.Object) *Volume {
	if known := vs.byName[object.Name]; known != nil {
		return known
	}
	pv := object.Value.(*corev1.PersistentVolume)
	v := &Volume{
		Name:   pv.Name,
		source: pv,
		size:   cluster.ValueOf(corev1.ResourceStorage, pv.Spec.Capacity[corev1.ResourceStorage]),
	}
	translated, migrated := translate(vs.View, pv)
	vs.compileReach(v, object, translated, migrated)
	vs.compileZoneLabels(v, object)
	vs.compileOwners(v, object)
	if csi := translated.Spec.CSI; csi != nil {
		v.attaches = vs.csi.attaches(csi.Driver)
		v.Usable = vs.csi.nodesRunning(csi.Driver, object, "spec.csi.driver")
		if volume, ok := attach.OfPersistentVolume(pv, anyCSINode); ok {
			v.slot = vs.slots.of(volume)
		}
	} else {
		v.attaches = pv.Spec.ISCSI != nil || pv.Spec.FC != nil
	}
	if vs.byName == nil {
		vs.byName = map[string]*Volume{}
	}
	vs.byName[pv.Name] = v
	return vs.add(v)
}

// translate gives the CSI form of an in-tree volume and the nodes on which the
// scheduler uses it. Any other volume comes back as it is, with the zero set.
func translate(view *cluster.View, pv *corev1.PersistentVolume) (*corev1.PersistentVolume, cluster.NodeSet) {
	if pv.Spec.CSI != nil {
		return pv, cluster.NodeSet{}
	}
	translator := csitranslation.New()
	plugin, err := translator.GetInTreePluginNameFromSpec(pv, nil)
	if err != nil {
		return pv, cluster.NodeSet{}
	}
	translated, err := translator.TranslateInTreePVToCSI(klog.Logger{}, pv)
	if err != nil {
		return pv, cluster.NodeSet{}
	}
	return translated, nodesMigrating(view, plugin)
}

func nodesMigrating(view *cluster.View, plugin string) cluster.NodeSet {
	return view.CachedNodes(cluster.Digest(0).Text("migrated").Text(plugin), func() cluster.NodeSet {
		return view.NodesWhere(func(n *cluster.Node) bool {
			return n.CSINode != nil &&
				slices.Contains(strings.Split(n.CSINode.Annotations[corev1.MigratedPluginsAnnotationKey], ","), plugin)
		})
	})
}

func (vs *volumeSet) compileReach(
	v *Volume,
	object *manifest.Object,
	translated *corev1.PersistentVolume,
	migrated cluster.NodeSet,
) {
	reach := vs.View.NodesReaching(v.source)
	if migrated.Exists() {
		reach = reach.Clone().Drop(migrated).Join(migrated.Clone().Keep(vs.View.NodesReaching(translated)))
	}
	if !vs.View.AllNodes().Within(reach) && vs.Facts.Holds(fact.Fact{
		Object: object, Field: "spec.nodeAffinity", Storage: true,
		Says: func() string { return "volume " + v.Name + " " + reachedFrom(vs.View, reach) },
	}) {
		v.Reach = reach
	}
}

func reachedFrom(view *cluster.View, nodes cluster.NodeSet) string {
	nodes = nodes.Clone().Keep(view.Registered())
	if nodes.Empty() {
		return "can be reached from no node"
	}
	zones := view.Topology(corev1.LabelTopologyZone)
	if zone := zones.Of[nodes.First()]; zone != cluster.NoDomain && nodes.Len() > 1 &&
		nodes.Digest() == view.NodesIn(zones, zone).Keep(view.Registered()).Digest() {
		return "can be reached only in " + zones.Values[zone]
	}
	return "can be reached only from " + fact.List(view.Names(nodes))
}

// zoneLabels are the labels of a volume that the scheduler heeds, each with
// the label that a node may have in its place.
var zoneLabels = []struct{ key, successor string }{
	{corev1.LabelFailureDomainBetaZone, corev1.LabelTopologyZone},
	{corev1.LabelFailureDomainBetaRegion, corev1.LabelTopologyRegion},
	{corev1.LabelTopologyZone, corev1.LabelTopologyZone},
	{corev1.LabelTopologyRegion, corev1.LabelTopologyRegion},
}

// compileZoneLabels applies a volume's zone and region labels. A node with none of them passes.
func (vs *volumeSet) compileZoneLabels(v *Volume, object *manifest.Object) {
	for _, label := range zoneLabels {
		value, ok := v.source.Labels[label.key]
		zones := strings.Split(value, "__")
		if !ok || slices.Contains(zones, "") {
			continue
		}
		in := func(key string) cluster.NodeSet {
			return vs.View.NodesMatching(
				corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: zones},
			)
		}
		passing := vs.View.AllNodes().Clone()
		for _, other := range zoneLabels {
			passing.Drop(vs.View.Topology(other.key).Labelled)
		}
		passing.Join(in(label.key)).Join(in(label.successor).Drop(vs.View.Topology(label.key).Labelled))
		if vs.Facts.Holds(fact.Fact{
			Object: object, Field: fact.Entry("metadata.labels", label.key), Storage: true,
			Says: func() string { return "volume " + v.Name + " " + reachedFrom(vs.View, passing) },
		}) {
			v.Kept = passing.Clone().Keep(v.Kept)
		}
	}
}

// compileOwners applies what the webhook requires for a durability volume.
func (vs *volumeSet) compileOwners(v *Volume, object *manifest.Object) {
	record, ok := vs.Drivers.Inspect(v.source)
	if !ok || record.Mode != locality.Durability {
		return
	}
	owners, gone := vs.View.NoNodes(), []string{}
	for _, name := range record.Owners {
		if n := vs.View.NodeNamed(name); n != cluster.NoNode {
			owners.Add(n)
		} else {
			gone = append(gone, name)
		}
	}
	v.owned = vs.Facts.Holds(fact.Fact{
		Object: object, Field: OwnerField(record), Storage: true,
		Says: func() string {
			switch {
			case len(record.Owners) == 0:
				return fmt.Sprintf("durability volume %s records no storage node", v.Name)
			case owners.Empty():
				return fmt.Sprintf("the data of volume %s is on node %s, which no longer exists", v.Name, fact.List(gone))
			}
			return fmt.Sprintf("the data of volume %s is on %s", v.Name, fact.List(record.Owners))
		},
	})
	if v.owned && len(record.Owners) > 0 {
		v.Kept = owners.Clone().Keep(v.Kept)
	}
}

// OwnerField is the path of the field that records a volume's owners.
func OwnerField(record locality.Record) string {
	switch {
	case record.Source.Annotation != "":
		return fact.Entry("metadata.annotations", record.Source.Annotation)
	case record.Source.Attribute != "":
		return fact.Entry("spec.csi.volumeAttributes", record.Source.Attribute)
	}
	return "spec.csi.volumeAttributes"
}

func (vs *volumeSet) findCandidates(r *Request, selector *cluster.Selector) {
	for _, object := range vs.View.UnclaimedVolumes(r.Class) {
		pv := object.Value.(*corev1.PersistentVolume)
		available := pv.Status.Phase == "" || pv.Status.Phase == corev1.VolumeAvailable ||
			pv.Status.Phase == corev1.VolumePending
		if available && selector.Matches(pv.Labels) && suits(pv, r.Source.Claim, r.Size) {
			r.candidates = append(r.candidates, vs.existing(object))
		}
	}
	slices.SortStableFunc(r.candidates, r.compare)
}

// reservedFor returns the volume whose claimRef waits for a claim that names none, or nil.
func (vs *volumeSet) reservedFor(claim *corev1.PersistentVolumeClaim, key types.NamespacedName) *Volume {
	size := cluster.ValueOf(corev1.ResourceStorage, claim.Spec.Resources.Requests[corev1.ResourceStorage])
	for _, object := range vs.View.VolumesReservedFor(key.Namespace, key.Name) {
		pv := object.Value.(*corev1.PersistentVolume)
		if uid := pv.Spec.ClaimRef.UID; (uid == "" || uid == claim.UID) && suits(pv, claim, size) {
			return vs.existing(object)
		}
	}
	return nil
}
