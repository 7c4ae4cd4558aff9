package cluster

import (
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
)

// NamespaceQuestion is something that a later layer works out for each namespace that has pods.
type NamespaceQuestion[T any] struct {
	// Identity is equal for equal questions, and so tells the type of their answers.
	Identity Digest
	// Answer reports whether its value may be kept. Such a one depends only on the namespace's objects, on
	// the required terms that select its pods, and on the objects that have no namespace: of those, neither on
	// the room on nodes nor on their attachments. Of the manifests, it reads no workload outside Afresh.
	Answer func(namespace string) (value T, keep bool)
	// Afresh lists namespaces whose answers are particular to the one who asks.
	Afresh []string
}

// AllNamespaces may stand in Afresh. It is also that of an object which has none.
const AllNamespaces = ""

// In returns a new list of the answers, in order of namespace. It works out only those that may have
// changed, so that a webhook need not read all pods for each request.
func (q NamespaceQuestion[T]) In(v *View) []T {
	afresh := slices.Clone(q.Afresh)
	for key := range v.applied {
		if !slices.Contains(kinds.Workloads(), kinds.Named(key.kind)) {
			afresh = append(afresh, key.namespace)
		}
	}
	newAnswers := func() forgetter { return &namespaceAnswers[T]{stale: setOf(maps.Keys(v.pods.byNamespace))} }
	var answers forgetter
	if slices.Contains(afresh, AllNamespaces) {
		answers = newAnswers()
	} else {
		answers = v.ofNodes.byNamespace.Get(q.Identity, newAnswers)
	}
	return answers.(*namespaceAnswers[T]).refresh(v.Cluster, q.Answer, afresh)
}

type forgetter interface{ forget(namespace string) }

type namespaceAnswers[T any] struct {
	mu sync.Mutex
	// namespaces is in order, and values goes by it.
	namespaces []string
	values     []T
	stale      map[string]bool
}

func (a *namespaceAnswers[T]) forget(namespace string) { a.stale[namespace] = true }

func (a *namespaceAnswers[T]) refresh(c *Cluster, answer func(string) (T, bool), afresh []string) []T {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, namespace := range afresh {
		a.stale[namespace] = true
	}
	for namespace := range a.stale {
		i, listed := slices.BinarySearch(a.namespaces, namespace)
		if listed {
			a.namespaces, a.values = slices.Delete(a.namespaces, i, i+1), slices.Delete(a.values, i, i+1)
		}
		if len(c.PodsIn(namespace)) == 0 {
			delete(a.stale, namespace)
			continue
		}
		value, keep := answer(namespace)
		a.namespaces, a.values = slices.Insert(a.namespaces, i, namespace), slices.Insert(a.values, i, value)
		if keep && !slices.Contains(afresh, namespace) {
			delete(a.stale, namespace)
		}
	}
	return slices.Clone(a.values)
}

func setOf[T comparable](values iter.Seq[T]) map[T]bool {
	set := map[T]bool{}
	for value := range values {
		set[value] = true
	}
	return set
}

func (c *Cluster) forgetNamespaceOf(changed manifest.Ref) {
	switch {
	case changed.Namespace != "":
		for _, answers := range c.ofNodes.byNamespace.values {
			answers.forget(changed.Namespace)
		}
	// A node that changes in more than its status clears the whole cache.
	case changed.Kind != "Node" && changed.Kind != "VolumeAttachment":
		clear(c.ofNodes.byNamespace.values)
	}
}

// forgetImposedOn is for a pod that comes or goes.
func (c *Cluster) forgetImposedOn(pod *Pod) {
	imposes := func(held *HeldTerm) bool { return held.Pull == Repels && !held.StaysIn(pod.Namespace) }
	if slices.ContainsFunc(pod.terms, imposes) {
		clear(c.ofNodes.byNamespace.values)
	}
}
