package mirror

import (
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/input/trim"
)

// entry is what an informer holds in place of an object, so that the informer,
// the store and the engine share one trimmed copy.
type entry struct {
	metav1.Object
	resourceVersion string
	// parsed is nil for an object that berth cannot read.
	parsed *manifest.Object
}

// GetResourceVersion is kept apart, so that equal objects compare as equal.
func (e *entry) GetResourceVersion() string { return e.resourceVersion }

// toEntry has the signature of an informer's transform, which may be given its own result.
func (f *Follower) toEntry(item any) (any, error) {
	object, ok := item.(client.Object)
	if !ok {
		return item, nil
	}
	e := &entry{Object: object, resourceVersion: object.GetResourceVersion()}
	trim.Object(object)
	object.SetResourceVersion("")
	parsed, err := manifest.FromObject(object, manifest.Options{Role: manifest.Cluster})
	object.SetResourceVersion(e.resourceVersion)
	if err != nil {
		f.log.Warn(
			"leaving out an object that cannot be read",
			"namespace",
			object.GetNamespace(),
			"name",
			object.GetName(),
			"error",
			err,
		)
	} else if value, ok := parsed.Value.(metav1.Object); ok {
		e.Object, e.parsed = value, parsed
		// What trimming has made equal, such as a node's heartbeat, is no change.
		if known := f.store.Get(parsed.Ref); known != nil && reflect.DeepEqual(known.Value, parsed.Value) {
			e.Object, e.parsed = known.Value.(metav1.Object), known
		}
	}
	return e, nil
}

// storeWriter hands an informer's events to the store.
type storeWriter struct{ store *Store }

func (w storeWriter) OnAdd(item any, _ bool) { w.OnUpdate(nil, item) }

func (w storeWriter) OnDelete(item any) {
	if tombstone, ok := item.(toolscache.DeletedFinalStateUnknown); ok {
		item = tombstone.Obj
	}
	w.OnUpdate(item, nil)
}

func (w storeWriter) OnUpdate(oldItem, item any) {
	old, now := parsedOf(oldItem), parsedOf(item)
	switch now {
	case old:
	case nil:
		w.store.Set(old.Ref, nil)
	default:
		w.store.Set(now.Ref, now)
	}
}

func parsedOf(item any) *manifest.Object {
	if e, ok := item.(*entry); ok {
		return e.parsed
	}
	return nil
}
