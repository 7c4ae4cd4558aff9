package schedule

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/datasource"
	"github.com/berth/berth/internal/input/manifest"
)

// compileDataSource holds the copy of a node-local volume to that volume's node.
func (s *Storage) compileDataSource(r *Request) {
	spec := &r.Source.Claim.Spec
	field := "spec.dataSource"
	if spec.DataSource == nil {
		if field = "spec.dataSourceRef"; spec.DataSourceRef == nil {
			return
		}
	}
	subject := "dataSource or dataSourceRef in " + r.Source.Object.String()
	nodes := s.nodesCopying(r)
	if !nodes.Exists() {
		s.Guess(subject + ": the copy can be made wherever its class allows")
		return
	}
	if !r.Source.holds(s.Facts, field, func() string { return "copies a volume that " + reachedFrom(s.View, nodes) }) {
		return
	}
	switch {
	case r.Immediate:
	case mayMutatePods(s.View) || nodes.Empty() || !r.provisioner.volumeFor(nodes.First()).Reach.Exists():
		s.Guess(subject + ": the pod is taken to be held to its source's node, as /mutate-pod does;" +
			" otherwise a new claim beside the copy may get its volume on another node")
	case nodes.Meets(r.Provisionable):
		r.misled = r.Provisionable.Clone().Drop(nodes)
	}
	elsewhere := func(place *Volume) bool { return place.Reach.Exists() && !place.Reach.Meets(nodes) }
	confined := *r.provisioner
	confined.chosen = slices.DeleteFunc(slices.Clone(confined.chosen), elsewhere)
	r.provisioner, r.copiedOn = &confined, nodes
	r.Provisionable = nodes.Clone().Keep(r.Provisionable)
}

// mayMutatePods reports whether the cluster has berth's chart. Its objects do not tell which hooks are on.
func mayMutatePods(view *cluster.View) bool {
	for _, namespace := range view.NamespacesWith("Deployment") {
		for deployment := range cluster.Each[*appsv1.Deployment](view, "Deployment", namespace) {
			if deployment.Labels["app.kubernetes.io/name"] == "berth" {
				return true
			}
		}
	}
	return false
}

// partedOn returns the nodes on which another new claim of a pod would get a volume out of the copy's reach.
// The scheduler does not read dataSource, so it may pick any node. Where that parts no volumes, it only fails to
// bind the pod, and its next try ends at the source: the same as if it had picked that node at once.
func (c *Claim) partedOn(claims []*Claim) cluster.NodeSet {
	nodes := c.misled.Clone().Clear()
	for _, other := range claims {
		if other.Volume != nil || other.copiedOn.Exists() {
			continue
		}
		for _, v := range other.Outcomes() {
			if v.taken == 0 && v.Reach.Exists() && !v.Reach.Meets(c.copiedOn) {
				nodes.Join(v.Reach)
			}
		}
	}
	return nodes.Keep(c.misled)
}

// askedOn returns the nodes whose choice has a volume made for one of a pod's claims; it is zero for all.
func (c *Claim) askedOn(claims []*Claim) cluster.NodeSet {
	if !c.misled.Exists() {
		return c.Provisionable
	}
	return c.partedOn(claims).Join(c.Provisionable)
}

// volumeFor returns what the provisioner makes once a node is selected.
func (r *Request) volumeFor(n cluster.NodeID) *Volume {
	if !allows(r.copiedOn, n) {
		n = r.copiedOn.First()
	}
	return r.provisioner.volumeFor(n)
}

// nodesCopying is zero where the source is unknown, or is not tied to a node.
func (s *Storage) nodesCopying(r *Request) cluster.NodeSet {
	source, ok := datasource.Of(r.Source.Object.Namespace, &r.Source.Claim.Spec)
	if !ok || r.provisioner == nil {
		return cluster.NodeSet{}
	}
	pv, _ := datasource.Volume(source, func(ref manifest.Ref) (runtime.Object, error) { // This getter never fails.
		value, _ := cluster.Get[runtime.Object](s.View, ref.Kind, ref.Namespace, ref.Name)
		return value, nil
	})
	if pv == nil {
		return cluster.NodeSet{}
	}
	madeOn := datasource.MadeOn(pv, r.provisioner.driver, s.Drivers)
	if madeOn == nil {
		return cluster.NodeSet{}
	}
	return s.View.NodesWhere(func(n *cluster.Node) bool {
		return madeOn(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: n.Labels}})
	})
}
