package capacity

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/pool"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/kube/schedule"
)

// usersOf lists the workloads that a pool is sized for: all but those which
// can only use other pools. One that can use none is every pool's trouble.
func (s *Study) usersOf(p pool.Pool) []*control.Workload {
	// A cordon or a passing taint says nothing of the nodes that the pool could have.
	var spares []cluster.Spare
	for _, n := range p.Nodes {
		if n.Spec.Unschedulable || len(n.Spec.Taints) > 0 {
			spares = append(spares, cluster.Spare{Name: n.Name + "-like", Like: pool.Another(n, nil, n.Name+"-like")})
		}
	}
	view, own := s.catalog.View.WithSpares(spares).Applying(nil), s.nodesOf(p)
	return slices.DeleteFunc(slices.Clone(s.workloads), func(w *control.Workload) bool {
		revision := w.Latest().Revision
		now := s.catalog.Eligible(revision)
		if now.Empty() || now.Meets(own) {
			return false
		}
		return schedule.EligibleFor(view, *s.catalog.AdmittedPod(revision)).Within(view.Registered())
	})
}

// withNeighbours adds to some workloads all that may take their room or stand in their way.
func withNeighbours(catalog *control.Catalog, refs map[manifest.Ref]bool) []*control.Workload {
	footprints := map[*control.Workload]*schedule.Footprint{}
	var in, out []*control.Workload
	all, _ := placeable(catalog)
	for _, w := range all {
		footprints[w] = schedule.FootprintOf(catalog.View, catalog.AdmittedPod(w.Latest().Revision))
		if refs[w.Ref] {
			in = append(in, w)
		} else {
			out = append(out, w)
		}
	}
	for i := 0; i < len(in); i++ {
		w, own := in[i], footprints[in[i]]
		nodes := catalog.Eligible(w.Latest().Revision)
		out = slices.DeleteFunc(out, func(other *control.Workload) bool {
			theirs := footprints[other]
			sharesClaim := other.Namespace == w.Namespace &&
				slices.ContainsFunc(own.Claims, func(name string) bool { return slices.Contains(theirs.Claims, name) })
			bears := sharesClaim || nodes.Meets(catalog.Eligible(other.Latest().Revision)) ||
				own.Reads(catalog.View, theirs)
			if bears {
				in = append(in, other)
			}
			return bears
		})
	}
	return in
}

// Kubernetes supports no more nodes than this.
const mostNodes = 5000

// sizes are the numbers of nodes up to which a pool is tried.
type sizes struct {
	// roomy leaves empty nodes in each zone, however the pods are packed and whichever zone is lost.
	roomy, largest int
	// ample is true if largest has, in each zone, a node that suits each pod and two more. No more could help.
	ample bool
}

func (s *Study) sizesOf(p pool.Pool, users []*control.Workload) sizes {
	const (
		// Every order must succeed even if all pods crowd into one zone, and waste half of its room.
		timesThePacking = 2
		fewest          = 64
	)
	byZone, node := s.zonesOf(p), s.catalog.View.Nodes[s.nodesOf(p).First()]
	// After so many turns every node that the pool has is dealt, and a volume or a selector may need just that one.
	zones, turns := len(byZone), len(byZone[0])
	pods, widest, packed := 0, 0, 0.0
	for _, w := range users {
		share := 0.0
		for _, amount := range s.catalog.AdmittedPod(w.Latest().Revision).Requests {
			if has := node.Allocatable.Of(amount.Name); has > 0 {
				share = max(share, min(float64(amount.Value)/float64(has), 1))
			}
		}
		pods, widest, packed = pods+w.Peak(true), max(widest, w.Peak(true)), packed+float64(share*float64(w.Most()))
	}
	enough := zones * max(pods+2, turns)
	if slices.ContainsFunc(byZone, func(nodes []*cluster.Node) bool { return s.tellApart(users, nodes) }) {
		enough = zones * turns * (pods + 2)
	}
	least := max(fewest, 2*len(p.Nodes), zones*turns)
	perZone := timesThePacking*int(packed+1) + widest + 2
	largest := min(max(least, (zones+1)*perZone), enough, mostNodes)
	return sizes{min(max(least, perZone+zones*(widest+2)), largest), largest, largest == enough}
}

// tellApart reports whether some of the nodes suit a workload and others do not, so that not every copy helps it.
func (s *Study) tellApart(users []*control.Workload, nodes []*cluster.Node) bool {
	first := nodes[0]
	return slices.ContainsFunc(users, func(w *control.Workload) bool {
		revision := w.Latest().Revision
		eligible, requests := s.catalog.Eligible(revision), s.catalog.AdmittedPod(revision).Requests
		suits := func(node *cluster.Node) bool {
			tooLarge := func(amount cluster.Amount) bool { return amount.Value > node.RoomWhenEmpty(amount.Name) }
			return eligible.Has(node.ID) && !slices.ContainsFunc(requests, tooLarge)
		}
		return slices.ContainsFunc(nodes, func(node *cluster.Node) bool { return suits(node) != suits(first) })
	})
}
