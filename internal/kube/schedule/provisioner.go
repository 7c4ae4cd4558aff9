package schedule

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	csitranslation "k8s.io/csi-translation-lib"
	"k8s.io/klog/v2"

	"github.com/berth/berth/attach"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/locality"
	"github.com/berth/berth/provision"
)

const noProvisioner = "kubernetes.io/no-provisioner"

// nodeLocalProvisioners have no CSI driver to tell that their volumes stay on one node.
var nodeLocalProvisioners = []string{"rancher.io/local-path", "openebs.io/local"}

// provisioner makes the volumes of one StorageClass.
type provisioner struct {
	// allowed passes allowedTopologies; it is zero where there are none.
	allowed cluster.NodeSet
	// places has one volume for each topology in which the driver can make one.
	places []*Volume
	// chosen are the places that it may pick by itself, under Immediate binding.
	chosen []*Volume
	// failed stands for the volume that is never made for a node outside all places. The claim
	// keeps that node selected, so no pod that uses it is ever bound.
	failed *Volume
	// slot lacks the claim that completes its volume.
	slot   slot
	driver string
}

// provisionerSet compiles each StorageClass once.
type provisionerSet struct {
	*Setup
	csi     csiDrivers
	volumes *volumeSet
	byClass map[*manifest.Object]*provisioner
}

// of returns nil for a class that makes no volumes. With no class
// at all it supplies one whose volumes reach every node.
func (ps *provisionerSet) of(object *manifest.Object) *provisioner {
	if known, ok := ps.byClass[object]; ok {
		return known
	}
	p := &provisioner{}
	switch class, _ := objectValue[*storagev1.StorageClass](object); {
	case class != nil && class.Provisioner != noProvisioner:
		ps.compile(p, class, object)
	case class != nil && ps.Facts.Holds(fact.Fact{
		Object: object, Field: "provisioner",
		Says: fact.Saying("makes no volumes, so a claim needs one that exists and is free"),
	}):
		p = nil
	default:
		p.places = []*Volume{ps.volumes.add(&Volume{})}
		p.chosen = p.places
	}
	if ps.byClass == nil {
		ps.byClass = map[*manifest.Object]*provisioner{}
	}
	ps.byClass[object] = p
	return p
}

func objectValue[T any](object *manifest.Object) (T, bool) {
	if object == nil {
		var none T
		return none, false
	}
	value, ok := object.Value.(T)
	return value, ok
}

func (ps *provisionerSet) compile(p *provisioner, class *storagev1.StorageClass, object *manifest.Object) {
	p.driver = class.Provisioner
	if name, err := csitranslation.New().GetCSINameFromInTreeName(class.Provisioner); err == nil {
		p.driver = name
	}
	if volume, ok := attach.OfUnboundClaim(&corev1.PersistentVolumeClaim{}, class, anyCSINode); ok {
		p.slot = ps.volumes.slots.of(volume)
	}
	model := Volume{slot: p.slot}
	switch {
	case !strings.Contains(p.driver, "/"):
		model.attaches, model.Usable = ps.csi.attaches(p.driver), ps.csi.nodesRunning(p.driver, object, "provisioner")
	case !slices.Contains(nodeLocalProvisioners, p.driver):
		ps.Guess(fmt.Sprintf("where the provisioner %s puts its volumes: it is no CSI driver", p.driver))
	}
	terms := ps.allowedTopologies(p, class, object)
	p.failed = ps.volumes.add(&Volume{Usable: ps.View.NoNodes(), Kept: ps.View.NoNodes()})
	if model.Usable.Exists() && model.Usable.Empty() {
		return
	}
	keys := ps.topologyKeys(p.driver, class)
	if len(keys) == 0 || !ps.Facts.Holds(fact.Fact{
		Object: object, Field: "provisioner", Storage: true,
		Says: func() string { return "makes volumes that stay in their " + fact.Domain(keys[len(keys)-1]) },
	}) {
		p.places = []*Volume{ps.volumes.add(&model)}
		p.chosen = p.places
		return
	}
	ps.findPlaces(p, model, keys)
	if zones := ps.namedZones(class, object); len(zones) > 0 {
		for _, zone := range zones {
			place := model
			place.Topology, place.Reach = provision.Topology{
				corev1.LabelTopologyZone: zone,
			}, ps.View.NodesWithLabel(
				corev1.LabelTopologyZone,
				zone,
				nil,
			)
			p.chosen = append(p.chosen, ps.volumes.add(&place))
		}
	} else {
		ps.findChosen(p, model, terms)
	}
}

// namedZones reads the parameters zone and zones of an in-tree class. The
// scheduler does not, so they bind only a choice that the provisioner makes itself.
func (ps *provisionerSet) namedZones(class *storagev1.StorageClass, object *manifest.Object) []string {
	translator := csitranslation.New()
	if !translator.IsMigratableIntreePluginByName(class.Provisioner) || len(class.AllowedTopologies) > 0 {
		return nil
	}
	translated, err := translator.TranslateInTreeStorageClassToCSI(klog.Logger{}, class.Provisioner, class)
	if err != nil {
		return nil
	}
	var zones []string
	for _, term := range translated.AllowedTopologies {
		for _, expression := range term.MatchLabelExpressions {
			zones = append(zones, expression.Values...)
		}
	}
	if len(zones) == 0 || !ps.Facts.Holds(fact.Fact{
		Object:  object,
		Field:   "parameters",
		Storage: true,
		Says:    func() string { return "a new volume is made in " + fact.List(zones) },
	}) {
		return nil
	}
	return zones
}

// allowedTopologies returns the terms that are in force.
func (ps *provisionerSet) allowedTopologies(
	p *provisioner,
	class *storagev1.StorageClass,
	object *manifest.Object,
) []corev1.TopologySelectorTerm {
	if len(class.AllowedTopologies) == 0 {
		return nil
	}
	allowed := ps.View.NodesWhere(
		func(n *cluster.Node) bool { return provision.Matches(class.AllowedTopologies, n.Labels) },
	)
	if !ps.Facts.Holds(fact.Fact{
		Object: object, Field: "allowedTopologies", Storage: true,
		Says: func() string { return "a new volume " + reachedFrom(ps.View, allowed) },
	}) {
		return nil
	}
	p.allowed = allowed
	return class.AllowedTopologies
}

// topologyKeys returns the labels whose values bound a new volume's reach.
func (ps *provisionerSet) topologyKeys(driver string, class *storagev1.StorageClass) []string {
	if slices.Contains(nodeLocalProvisioners, driver) {
		return []string{corev1.LabelHostname}
	}
	// A driver that records owners writes no affinity; the webhook holds pods to durability volumes.
	attributes := &corev1.CSIPersistentVolumeSource{
		Driver:           driver,
		VolumeHandle:     "new",
		VolumeAttributes: class.Parameters,
	}
	pv := &corev1.PersistentVolume{
		Spec: corev1.PersistentVolumeSpec{PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: attributes}},
	}
	if record, ok := ps.Drivers.Inspect(pv); ok {
		if record.Mode == locality.Durability {
			return []string{corev1.LabelHostname}
		}
		return nil
	}
	for n := range ps.View.NodesWithDriver(driver).All() {
		if entry, _ := ps.View.Nodes[n].Driver(driver); len(entry.TopologyKeys) > 0 {
			return entry.TopologyKeys
		}
	}
	return nil
}

// findPlaces groups the nodes that run the driver by their values for its keys.
func (ps *provisionerSet) findPlaces(p *provisioner, model Volume, keys []string) {
	left := ps.View.AllNodes().Clone().Keep(model.Usable)
	for _, key := range keys {
		left.Keep(ps.View.Topology(key).Labelled)
	}
	for n := left.First(); n != cluster.NoNode; n = left.First() {
		place := model
		place.Topology, place.Reach = provision.Topology{}, ps.View.AllNodes().Clone()
		for _, key := range keys {
			topology := ps.View.Topology(key)
			place.Topology[key] = topology.Values[topology.Of[n]]
			place.Reach.Keep(ps.View.NodesIn(topology, topology.Of[n]))
		}
		left.Drop(place.Reach)
		p.places = append(p.places, ps.volumes.add(&place))
	}
}

// findChosen lists where the provisioner may put a volume that no pod has
// picked a node for. An allowed zone needs no nodes.
func (ps *provisionerSet) findChosen(p *provisioner, model Volume, terms []corev1.TopologySelectorTerm) {
	for _, place := range p.places {
		if usable := place.Reach.Clone().
			Keep(p.allowed); usable.Meets(ps.View.Registered()) ||
			len(terms) > 0 && !usable.Empty() {
			p.chosen = append(p.chosen, place)
		}
	}
	topologies, _ := provision.Flatten(terms) // Too many to list are too many to leave a zone without nodes.
	for _, topology := range topologies {
		reach := ps.View.NodesWhere(func(n *cluster.Node) bool { return topology.Matches(n.Labels) })
		if !slices.ContainsFunc(p.chosen, func(place *Volume) bool { return place.Reach.Meets(reach) }) {
			place := model
			place.Topology, place.Reach = topology, reach
			p.chosen = append(p.chosen, ps.volumes.add(&place))
		}
	}
}

// volumeFor returns what the provisioner makes once a node is selected. It
// retries a node that it has no topology for without end.
func (p *provisioner) volumeFor(n cluster.NodeID) *Volume {
	for _, place := range p.places {
		if !place.Reach.Exists() || place.Reach.Has(n) && allows(place.Usable, n) {
			return place
		}
	}
	return p.failed
}
