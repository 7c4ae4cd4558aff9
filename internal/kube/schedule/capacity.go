package schedule

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
)

// publishedCapacity is the room that some nodes have for new volumes.
type publishedCapacity struct {
	nodes cluster.NodeSet
	bytes int64
}

// nodesWithCapacity returns the nodes on which a class can make a volume of
// a request's size, or the zero set if its driver publishes no capacity. The scheduler
// judges each claim by itself and reserves nothing.
func (ps *provisionerSet) nodesWithCapacity(class *storagev1.StorageClass, r *Request) cluster.NodeSet {
	driver, object := ps.csi.named(class.Provisioner)
	if driver == nil || driver.Spec.StorageCapacity == nil || !*driver.Spec.StorageCapacity ||
		ps.View.CouldNotRead("CSIStorageCapacity") {
		return cluster.NodeSet{}
	}
	nodes, published := ps.View.NoNodes(), 0
	if !ps.Facts.Holds(fact.Fact{
		Object: object, Field: "spec.storageCapacity",
		Says: func() string {
			if published == 0 {
				return fmt.Sprintf("only published capacity counts, and there is none for class %s", class.Name)
			}
			return "only published capacity counts"
		},
	}) {
		return cluster.NodeSet{}
	}
	for _, namespace := range ps.View.NamespacesWith("CSIStorageCapacity") {
		for capacity, object := range cluster.Each[*storagev1.CSIStorageCapacity](ps.View, "CSIStorageCapacity", namespace) {
			limit, field := capacity.Capacity, "capacity"
			if capacity.MaximumVolumeSize != nil {
				limit, field = capacity.MaximumVolumeSize, "maximumVolumeSize"
			}
			if capacity.StorageClassName != class.Name || limit == nil {
				continue
			}
			published++
			if cluster.ValueOf(corev1.ResourceStorage, *limit) >= r.Size || !ps.Facts.Holds(fact.Fact{
				Object: object, Field: field, Common: field + " of class " + class.Name,
				Says: func() string { return "allows a volume of " + limit.String() + " at most" },
			}) {
				served := ps.View.NodesLabelled(cluster.NewSelector(capacity.NodeTopology))
				if nodes.Join(served); ps.Scored && ps.View.Has(cluster.StorageScore) && capacity.Capacity != nil {
					bytes := cluster.ValueOf(corev1.ResourceStorage, *capacity.Capacity)
					r.capacities = append(r.capacities, publishedCapacity{served, bytes})
				}
			}
		}
	}
	// The capacity of a node that has not joined is not published yet.
	return nodes.Join(ps.View.AllNodes().Clone().Drop(ps.View.Registered()))
}
