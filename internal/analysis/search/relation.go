package search

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/kube/schedule"
)

type relationKind uint8

const (
	// byRule: the footprint of one's rules takes in the other's pods.
	byRule relationKind = iota
	// sharesClaim: both use a claim that pods can keep from each other, or that has no volume yet.
	sharesClaim
	// sharesStock: both need volumes from the same stock of free ones.
	sharesStock
	sharesBudget
)

// relation is a way in which the place of another workload's pods bears on a workload.
type relation struct {
	other *control.Workload
	kind  relationKind
}

// Related lists the workloads whose pods bear on those of w other than by taking room.
func (e *Explorer) Related(w *control.Workload) []*control.Workload {
	var related workloadSet
	for _, r := range e.relationsOf(w) {
		related.add(r.other)
	}
	return related.list
}

// footprintsOf has one footprint for each different pod that a workload may have.
func (e *Explorer) footprintsOf(w *control.Workload) []*schedule.Footprint {
	return e.footprints.Get(w, func() []*schedule.Footprint {
		var footprints []*schedule.Footprint
		for _, pod := range e.Catalog.Variants(w) {
			footprints = append(footprints, schedule.FootprintOf(e.view, pod))
		}
		return footprints
	})
}

func (e *Explorer) relationsOf(w *control.Workload) []relation {
	return e.relations.Get(w, func() []relation {
		finder := &relationFinder{Explorer: e, w: w, seen: map[relation]bool{}}
		for _, footprint := range e.footprintsOf(w) {
			finder.addPods(footprint.PodsRead(e.view), byRule)
			finder.addDeploying(byRule, func(other *schedule.Footprint) bool { return footprint.Reads(e.view, other) })
		}
		finder.byStorage()
		for _, selector := range e.Catalog.BudgetSelectors(w) {
			finder.addPods(e.view.PodsMatching(w.Namespace, selector), sharesBudget)
			finder.addDeploying(sharesBudget, func(other *schedule.Footprint) bool {
				return other.Pod.Namespace == w.Namespace && selector.Matches(other.Pod.Labels)
			})
		}
		return finder.found
	})
}

type relationFinder struct {
	*Explorer
	w     *control.Workload
	found []relation
	seen  map[relation]bool
}

func (f *relationFinder) add(other *control.Workload, kind relationKind) {
	if r := (relation{other, kind}); other != nil && other.Ref != f.w.Ref && !f.seen[r] {
		f.found, f.seen[r] = append(f.found, r), true
	}
}

func (f *relationFinder) addPods(pods []*cluster.Pod, kind relationKind) {
	for i, pod := range pods {
		if !pod.Mirror() && (i == 0 || pod.Controller != pods[i-1].Controller) {
			f.add(f.Catalog.Of(pod), kind)
		}
	}
}

// addDeploying adds the workloads under way of which some pod passes a test.
func (f *relationFinder) addDeploying(kind relationKind, test func(*schedule.Footprint) bool) {
	for i, footprints := range f.deployingFootprints() {
		if slices.ContainsFunc(footprints, test) {
			f.add(f.deploying[i], kind)
		}
	}
}

func (f *relationFinder) byStorage() {
	own := f.Catalog.Storage(f.w)
	for _, claim := range own.Contended {
		f.addPods(f.view.PodsUsing(f.w.Namespace, claim), sharesClaim)
	}
	if len(own.Contended) == 0 && len(own.Stocks) == 0 {
		return
	}
	others := f.deploying
	if len(own.Stocks) > 0 {
		others = slices.Concat(others, f.withEphemerals())
	}
	for _, other := range others {
		theirs := f.Catalog.Storage(other)
		if other.Namespace == f.w.Namespace && overlap(own.Contended, theirs.Contended) {
			f.add(other, sharesClaim)
		}
		if overlap(own.Stocks, theirs.Stocks) {
			f.add(other, sharesStock)
		}
	}
}

// findEphemerals lists the running workloads whose replacements need new volumes.
func (e *Explorer) findEphemerals() []*control.Workload {
	var found workloadSet
	ephemeral := func(volume corev1.Volume) bool { return volume.Ephemeral != nil }
	for _, pods := range e.sorts() {
		for i := 0; i < len(pods) && len(pods[0].Claims) > 0; i++ {
			if slices.ContainsFunc(pods[i].Spec.Volumes, ephemeral) {
				found.add(e.Catalog.Of(pods[i]))
			}
		}
	}
	return found.sorted()
}

// overlap takes two sorted lists.
func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(name string) bool { _, found := slices.BinarySearch(b, name); return found })
}
