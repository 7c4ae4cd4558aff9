// Package live reads a running cluster. It only ever sends GET.
package live

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
)

// readers is how many requests are in flight at once.
const readers = 6

// Read lists all that bears on placement in a cluster, trimmed, and gives it
// the name. A kind that is forbidden or not served is named in Unread. Pools is left to
// autoscale.Pools, which needs the manifests. progress may be nil; it is told
// how many objects have arrived, from several goroutines.
func Read(
	ctx context.Context,
	config *rest.Config,
	name string,
	progress func(objects int),
) (inventory.Cluster, error) {
	s, err := connect(config)
	if err != nil {
		return inventory.Cluster{}, err
	}
	minor, err := s.minor(ctx)
	if err != nil {
		return inventory.Cluster{}, err
	}
	r := &reading{server: s, progress: progress}
	if err := r.readAll(ctx); err != nil {
		return inventory.Cluster{}, err
	}
	set, err := manifest.Join(manifest.Cluster, r.pages...)
	if err != nil {
		return inventory.Cluster{}, err
	}
	inventory.Sort(set.Objects)
	slices.Sort(r.unread)
	return inventory.Cluster{
		Name: name, Minor: minor, APIVersions: r.served, Objects: set.Objects, Unread: r.unread, Complete: true,
	}, nil
}

// reading collects the pages of all kinds.
type reading struct {
	*server
	progress func(objects int)
	arrived  atomic.Int64
	served   []string

	mu     sync.Mutex
	pages  []*manifest.Set
	unread []string
}

func (r *reading) readAll(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readers)
	read := func(kind, what string, get func() ([]*manifest.Set, error)) {
		group.Go(func() error {
			pages, err := get()
			r.mu.Lock()
			defer r.mu.Unlock()
			r.pages = append(r.pages, pages...)
			switch {
			case apierrors.IsNotFound(err) && kinds.IsForDevices(kind):
			// An older server may not serve a kind in this version; every server has nodes.
			case apierrors.IsForbidden(err), apierrors.IsNotFound(err) && kind != "Node":
				if !Optional(kind) {
					r.unread = append(r.unread, kind)
				}
			case err != nil:
				return r.explain(what, err)
			}
			return nil
		})
	}
	for _, k := range Kinds() {
		read(k.Kind, "its "+k.Resource, func() ([]*manifest.Set, error) { return r.list(ctx, k) })
	}
	groups := sync.OnceValues(func() (map[string][]string, error) { return r.groups(ctx) })
	for _, k := range CustomKinds() {
		read(k.Kind, "its "+k.Resource, func() ([]*manifest.Set, error) {
			versions, err := groups()
			if err != nil {
				return nil, err
			}
			return r.listCustom(ctx, k, versions[k.Group])
		})
	}
	read("ConfigMap", "the autoscaler's status", func() ([]*manifest.Set, error) { return r.autoscalerStatus(ctx) })
	group.Go(func() (err error) {
		r.served, err = r.apiVersions(ctx)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	if !slices.ContainsFunc(
		Kinds(),
		func(k Kind) bool { return !Optional(k.Kind) && !slices.Contains(r.unread, k.Kind) },
	) {
		return fmt.Errorf("the cluster at %s lets this user list nothing that berth needs (403 Forbidden); "+
			"bind the ClusterRole berth-reader, from deploy/clusterrole.yaml", r.host)
	}
	return nil
}
