package engine

import (
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
)

// Catalog gives the workloads and nodes that a request is about, to be read. It is good until the model changes.
func (m *Model) Catalog(request Request) *control.Catalog {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return request.catalog(m.cluster)
}

func (request Request) catalog(c *cluster.Cluster) *control.Catalog {
	catalog := control.NewCatalog(c, request.From, request.Apply)
	if request.whole != nil {
		catalog.Running = request.whole.From
	}
	return catalog
}
