package capacity

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	podresource "k8s.io/component-helpers/resource"

	"github.com/berth/berth/internal/analysis/whatif"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/autoscale"
	"github.com/berth/berth/internal/cluster/pool"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/kube/admit"
	"github.com/berth/berth/internal/kube/control"
)

// afresh is the cluster before any workload has a node, with one pool as large as it is ever tried.
// DaemonSet pods are there first, as they are on a node that has just joined.
type afresh struct {
	catalog *control.Catalog
	// dealt lists the pool's nodes in the order in which it gets them.
	dealt []cluster.NodeID
}

// absent returns the nodes that a pool of this size does not have.
func (a *afresh) absent(size int) cluster.NodeSet {
	nodes := a.catalog.View.NoNodes()
	for _, n := range a.dealt[size:] {
		nodes.Add(n)
	}
	return nodes
}

func (s *Study) afresh(p pool.Pool, most int) *afresh {
	view := s.catalog.View
	copies := s.deal(p, most)
	own := len(copies)
	for n := range view.Registered().Clone().Drop(s.nodesOf(p)).All() {
		copies = append(copies, whatif.NodeCopy{Like: view.Nodes[n], Name: view.Nodes[n].Name, AsItIs: true})
	}
	c, manifests := s.source, slices.Clone(s.request.Apply)
	c.Pools, c.Objects = nil, whatif.EmptyNodes(s.catalog, copies)
	tried := map[string][]*corev1.Pod{}
	for _, o := range c.Objects {
		if pod, ok := o.Value.(*corev1.Pod); ok {
			// To preempt a DaemonSet's pod would only leave that one pending.
			pod.Spec.Priority = new(int32(math.MaxInt32))
			if view.NodeNamed(pod.Spec.NodeName) == cluster.NoNode {
				tried[pod.Namespace] = append(tried[pod.Namespace], pod)
			}
		}
	}
	superseded := s.supersede(manifests)
	for _, o := range s.source.Objects {
		switch value := o.Value.(type) {
		case *corev1.Node, *storagev1.CSINode, *storagev1.VolumeAttachment:
		case *resourcev1.ResourceClaim:
			free := &resourcev1.ResourceClaim{ObjectMeta: value.ObjectMeta, Spec: value.Spec}
			c.Objects = append(c.Objects, &manifest.Object{Ref: o.Ref, Value: free, Source: o.Source})
		case *corev1.Pod:
			pod := view.Pod(o.Namespace, o.Name)
			if pod != nil && !pod.Stays() && !pod.Terminating() && !superseded[o.Ref] {
				c.Objects = append(c.Objects, whatif.Unbound(o))
			}
		default:
			if !superseded[o.Ref] {
				c.Objects = append(c.Objects, o)
			}
		}
	}
	c.Objects, manifests = withoutAutoscalers(c.Objects, superseded), withoutAutoscalers(manifests, superseded)
	renewQuotas(view, c.Objects, superseded, tried)
	renewQuotas(view, manifests, superseded, tried)
	a := &afresh{catalog: control.NewCatalog(cluster.New(c), nil, manifests)}
	for _, node := range copies[:own] {
		a.dealt = append(a.dealt, a.catalog.View.NodeNamed(node.Name))
	}
	return a
}

// supersede lists the objects of the workloads to which the manifests give another template. It
// writes into the manifests what each would keep as an update.
func (s *Study) supersede(manifests []*manifest.Object) map[manifest.Ref]bool {
	gone := map[manifest.Ref]bool{}
	for i, o := range manifests {
		if kinds.Of(o.Value) == nil {
			continue
		}
		w := s.catalog.Workload(o.Ref)
		if w == nil || len(w.Running) == 0 || !w.Manager.Scales() || !w.Replaces() {
			continue
		}
		updated, err := asUpdated(o, w.Latest())
		if err != nil {
			continue
		}
		manifests[i], gone[w.Ref] = updated, true
		for _, record := range s.catalog.View.RecordsOf(w.Ref) {
			gone[record.Ref] = true
		}
		for _, pod := range w.Running {
			gone[pod.Object.Ref] = true
		}
	}
	return gone
}

// asUpdated gives a workload the replicas of a release, and what admission adds to its pods.
func asUpdated(o *manifest.Object, release *control.Release) (*manifest.Object, error) {
	updated, err := whatif.Rescaled(o, int(release.Replicas))
	if err != nil {
		return nil, err
	}
	updated.Value = updated.Value.DeepCopyObject()
	template := kinds.Of(updated.Value).Template
	template.Spec, template.Labels = *release.Revision.Spec.DeepCopy(), maps.Clone(release.Revision.Labels)
	return updated, nil
}

// withoutAutoscalers drops those of some workloads, which would start at their minimum.
func withoutAutoscalers(objects []*manifest.Object, workloads map[manifest.Ref]bool) []*manifest.Object {
	return slices.DeleteFunc(objects, func(o *manifest.Object) bool {
		bounds, ok := autoscale.BoundsOf(o)
		return ok && workloads[bounds.Target]
	})
}

// renewQuotas keeps the quotas from counting what is superseded, or the pods of nodes that are only tried,
// which are by namespace.
func renewQuotas(
	view *cluster.View, objects []*manifest.Object, superseded map[manifest.Ref]bool, tried map[string][]*corev1.Pod,
) {
	renewed := map[string]bool{}
	for ref := range superseded {
		renewed[ref.Namespace] = true
	}
	for i, o := range objects {
		quota := manifest.As[corev1.ResourceQuota](o).DeepCopy()
		if quota == nil {
			continue
		}
		if renewed[o.Namespace] {
			quota.Status.Used = nil
		}
		extra := admit.Charge{}
		for _, pod := range tried[o.Namespace] {
			requests := cluster.ResourcesOf(podresource.PodRequests(pod, podresource.PodResourcesOptions{}))
			extra.Add(admit.ChargeWithClaims(view, quota, &pod.Spec, requests), 1)
		}
		for name, amount := range extra {
			hard, limited := quota.Spec.Hard[name]
			if !limited {
				continue
			}
			more := resource.NewQuantity(amount, resource.DecimalSI)
			if strings.HasSuffix("."+string(name), ".cpu") {
				more.SetMilli(amount)
			}
			hard.Add(*more)
			quota.Spec.Hard[name] = hard
		}
		changed := *o
		changed.Value, objects[i] = quota, &changed
	}
}

func (s *Study) nodesOf(p pool.Pool) cluster.NodeSet {
	nodes := s.catalog.View.NoNodes()
	for _, n := range p.Nodes {
		nodes.Add(s.catalog.View.NodeNamed(n.Name))
	}
	return nodes
}

// zonesOf lists a pool's nodes by zone, the zones that have the most first.
func (s *Study) zonesOf(p pool.Pool) [][]*cluster.Node {
	var zones [][]*cluster.Node
	index := map[string]int{}
	for n := range s.nodesOf(p).All() {
		node := s.catalog.View.Nodes[n]
		zone := node.Labels[s.request.ZoneLabel]
		if _, known := index[zone]; !known {
			index[zone], zones = len(zones), append(zones, nil)
		}
		zones[index[zone]] = append(zones[index[zone]], node)
	}
	slices.SortStableFunc(zones, func(a, b []*cluster.Node) int { return cmp.Compare(len(b), len(a)) })
	return zones
}

// deal gives a pool its nodes zone by zone in turn: first those that it has, and then more like them.
func (s *Study) deal(p pool.Pool, count int) []whatif.NodeCopy {
	zones := s.zonesOf(p)
	copies := make([]whatif.NodeCopy, count)
	for i := range copies {
		zone, turn := zones[i%len(zones)], i/len(zones)
		like := zone[turn%len(zone)]
		if copies[i] = (whatif.NodeCopy{Like: like, Name: like.Name}); turn >= len(zone) {
			copies[i].Name = fmt.Sprintf("%s-copy-%d", like.Name, turn/len(zone))
		}
	}
	return copies
}
