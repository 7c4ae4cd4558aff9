package repair

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/locality"
)

// Site is a cluster on which fixes are tried.
type Site struct {
	loaded  *loadedCluster
	drivers locality.Drivers
	ledger  engine.Ledger
	rebuild func([]*manifest.Object) inventory.Cluster
}

// NewSite takes a cluster and its model, which nothing else may use during a
// search. rebuild makes a shape anew for other manifests, since its assumptions
// follow them; it is nil for a real cluster.
func NewSite(
	c inventory.Cluster,
	model *engine.Model,
	drivers locality.Drivers,
	rebuild func([]*manifest.Object) inventory.Cluster,
) *Site {
	return &Site{loaded: &loadedCluster{Cluster: c, model: model}, drivers: drivers, rebuild: rebuild}
}

// Model returns the cluster's model.
func (s *Site) Model() *engine.Model { return s.loaded.model }

// Ledger is for the request whose report is to get fixes.
func (s *Site) Ledger() *engine.Ledger { return &s.ledger }

// Name returns the cluster's name.
func (s *Site) Name() string { return s.loaded.Name }

func (s *Site) isShape() bool { return s.rebuild != nil }

func (s *Site) clusterFor(manifests []*manifest.Object) *loadedCluster {
	c := s.rebuild(manifests)
	return &loadedCluster{Cluster: c, model: engine.Load(c, s.drivers...)}
}

// loadedCluster is a cluster, as objects and as a model.
type loadedCluster struct {
	inventory.Cluster
	model *engine.Model

	byRef  map[manifest.Ref]*manifest.Object
	byKind map[string][]*manifest.Object
}

func (g *loadedCluster) index() {
	if g.byRef != nil {
		return
	}
	g.byRef, g.byKind = make(map[manifest.Ref]*manifest.Object, len(g.Objects)), map[string][]*manifest.Object{}
	for _, o := range g.Objects {
		g.byRef[o.Ref], g.byKind[o.Kind] = o, append(g.byKind[o.Kind], o)
	}
}

func (g *loadedCluster) object(ref manifest.Ref) *manifest.Object {
	g.index()
	return g.byRef[ref]
}

func (g *loadedCluster) ofKind(kind string) []*manifest.Object {
	g.index()
	return g.byKind[kind]
}

// changed lays objects over the model until undo is called, which costs far less than a new model.
func (g *loadedCluster) changed(objects []*manifest.Object) (undo func()) {
	for _, o := range objects {
		g.model.Put(o)
	}
	return func() { g.restore(objects) }
}

// restore makes the model hold these objects as the cluster has them, or not at all.
func (g *loadedCluster) restore(objects []*manifest.Object) {
	for _, o := range slices.Backward(objects) {
		if old := g.object(o.Ref); old != nil {
			g.model.Put(old)
		} else {
			g.model.Delete(o.Ref)
		}
	}
}

// newObject wraps a value that is made for one trial, from parts that are valid and defaulted.
func newObject(kind string, value interface {
	runtime.Object
	GetNamespace() string
	GetName() string
},
) *manifest.Object {
	return &manifest.Object{
		Ref:   manifest.Ref{Kind: kind, Namespace: value.GetNamespace(), Name: value.GetName()},
		Value: value,
	}
}
