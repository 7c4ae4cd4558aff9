package live

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/berth/berth/internal/cluster/autoscale"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/input/trim"
)

const (
	// pageSize is kubectl's.
	pageSize = "500"
	// attempts bounds how often a list starts again because the server has compacted its history.
	attempts = 3
)

func (r *reading) list(ctx context.Context, k Kind) (pages []*manifest.Set, err error) {
	for range attempts {
		if pages, err = r.listOnce(ctx, k); !apierrors.IsResourceExpired(err) {
			break
		}
	}
	return pages, err
}

func (r *reading) listOnce(ctx context.Context, k Kind) ([]*manifest.Set, error) {
	var pages []*manifest.Set
	for token := ""; ; {
		list, err := r.page(ctx, k, token)
		if err != nil {
			return nil, err
		}
		items, err := meta.ExtractList(list)
		if err != nil {
			return nil, err
		}
		page, err := r.adopt(items)
		if err != nil {
			return nil, err
		}
		pages = append(pages, page)
		if token, err = meta.NewAccessor().Continue(list); err != nil || token == "" {
			return pages, err
		}
	}
}

func (r *reading) page(ctx context.Context, k Kind, token string) (runtime.Object, error) {
	request := r.client.Get().AbsPath(k.groupPath(), k.Resource).Param("limit", pageSize)
	if token != "" {
		request.Param("continue", token)
	}
	if list, err := scheme.Scheme.New(k.GroupVersion().WithKind(k.Kind + "List")); err == nil {
		return list, request.Do(ctx).Into(list)
	}
	result := request.SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	body, _ := result.Raw()
	list := &unstructured.UnstructuredList{}
	return list, list.UnmarshalJSON(body)
}

// adopt trims a page as it arrives, so that a large cluster is never held whole.
func (r *reading) adopt(items []runtime.Object) (*manifest.Set, error) {
	for _, item := range items {
		trim.Object(item)
		if object, ok := item.(metav1.Object); ok {
			object.SetResourceVersion("")
		}
	}
	if total := r.arrived.Add(int64(len(items))); r.progress != nil {
		r.progress(int(total))
	}
	return manifest.FromObjects(items, manifest.Options{Role: manifest.Cluster})
}

// groups gives the versions of each API group, in the order of the server's preference.
func (r *reading) groups(ctx context.Context) (map[string][]string, error) {
	var list metav1.APIGroupList
	if err := r.getJSON(ctx, "/apis", &list); err != nil {
		return nil, err
	}
	versions := map[string][]string{}
	for _, group := range list.Groups {
		for _, v := range group.Versions {
			versions[group.Name] = append(versions[group.Name], v.Version)
		}
	}
	return versions, nil
}

// listCustom asks first whether the kind exists, because RBAC forbids a kind
// that does not exist just as one that does.
func (r *reading) listCustom(ctx context.Context, k Kind, versions []string) ([]*manifest.Set, error) {
	for _, k.Version = range versions {
		var served metav1.APIResourceList
		if err := r.getJSON(ctx, k.groupPath(), &served); err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
		if slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == k.Resource }) {
			return r.list(ctx, k)
		}
	}
	return nil, nil
}

func (r *reading) autoscalerStatus(ctx context.Context) ([]*manifest.Set, error) {
	status, err := r.client.Get().
		AbsPath("/api/v1/namespaces", autoscale.StatusNamespace, "configmaps", autoscale.StatusName).
		Do(ctx).
		Get()
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	page, err := r.adopt([]runtime.Object{status})
	if err != nil {
		return nil, err
	}
	return []*manifest.Set{page}, nil
}
