package schedule

import (
	"fmt"

	storagev1 "k8s.io/api/storage/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
)

// csiDrivers tells what the cluster's CSI drivers do, and where they run.
type csiDrivers struct{ *Setup }

func (d csiDrivers) named(name string) (*storagev1.CSIDriver, *manifest.Object) {
	return cluster.Get[*storagev1.CSIDriver](d.View, "CSIDriver", "", name)
}

// attaches reports whether a driver's volumes are attached to a node before they are mounted.
func (d csiDrivers) attaches(name string) bool {
	driver, _ := d.named(name)
	return driver == nil || driver.Spec.AttachRequired == nil || *driver.Spec.AttachRequired
}

// driversKnown reports whether the cluster's description tells which node runs which driver.
func driversKnown(view *cluster.View) bool {
	return !view.CachedNodes(cluster.Digest(0).Text("with CSINode"), func() cluster.NodeSet {
		return view.NodesWhere(func(n *cluster.Node) bool { return n.CSINode != nil && !n.Spare })
	}).Empty()
}

// nodesRunning returns the nodes on which a CSI driver works, or the zero set
// for all. The field of user names the driver, and is the cause if no node has it.
func (d csiDrivers) nodesRunning(name string, user *manifest.Object, field string) cluster.NodeSet {
	view := d.View
	running := view.NodesWithDriver(name)
	_, installed := d.named(name)
	switch {
	case !running.Empty():
		return d.nodesListing(name, running)
	case installed != nil && view.Applied(installed):
		return cluster.NodeSet{}
	case !driversKnown(view) && (installed != nil || user.Kind != "StorageClass" || view.CouldNotRead("CSINode")):
		d.Guess(fmt.Sprintf("which nodes run the CSI driver %s, and its limits: the cluster has no CSINodes", name))
		return cluster.NodeSet{}
	case d.Facts.Holds(fact.Fact{
		Object: user, Field: field, Common: "driver " + name, Says: fact.Saying("no node runs the CSI driver " + name),
	}):
		return running
	}
	return cluster.NodeSet{}
}

func (d csiDrivers) nodesListing(name string, running cluster.NodeSet) cluster.NodeSet {
	view := d.View
	// A node that may be added later is taken to get the cluster's drivers.
	if view.Registered().Within(running) {
		return cluster.NodeSet{}
	}
	lacking := view.Registered().Clone().Drop(running)
	node := view.Nodes[lacking.First()]
	object := node.CSIObject
	if object == nil {
		object = &manifest.Object{Ref: manifest.Ref{Kind: "CSINode", Name: node.Name}}
	}
	if !d.Facts.Holds(fact.Fact{
		Object: object, Field: "spec.drivers", Common: "driver " + name,
		Says: func() string {
			return fmt.Sprintf("%s does not run on %s, and the scheduler does not check", name, fact.List(view.Names(lacking)))
		},
	}) {
		return cluster.NodeSet{}
	}
	return view.AllNodes().Clone().Drop(lacking)
}

// schedulerChecks reports whether a driver has asked the scheduler to avoid nodes that lack it.
func (d csiDrivers) schedulerChecks(name string) bool {
	driver, _ := d.named(name)
	return d.View.Has(cluster.MissingDriverFilter) && driver != nil &&
		driver.Spec.PreventPodSchedulingIfMissing != nil && *driver.Spec.PreventPodSchedulingIfMissing
}

// missingInlineDrivers names each inline CSI volume whose driver some node that the pod may use lacks.
func missingInlineDrivers(view *cluster.View, pod *AdmittedPod) (found []string) {
	for i := range pod.Spec.Volumes {
		csi := pod.Spec.Volumes[i].CSI
		if csi == nil || view.IsShape() || !driversKnown(view) {
			continue
		}
		_, driver := cluster.Get[*storagev1.CSIDriver](view, "CSIDriver", "", csi.Driver)
		if driver != nil && view.Applied(driver) {
			continue
		}
		eligible := EligibleFor(view, *pod).Among(view.Registered())
		if lacking := eligible.Without(view.NodesWithDriver(csi.Driver)); !lacking.Empty() {
			found = append(
				found,
				fmt.Sprintf("volumes[%d].csi: the driver %s is taken to run on %s", i, csi.Driver, fact.List(view.Names(lacking))),
			)
		}
	}
	return found
}
