package prove

import (
	"maps"
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/schedule"
)

// settled reports whether a constraint has its minDomains, and no node that joins brings it another domain.
func settled(c *schedule.Spread) bool {
	grows := c.Joining.Exists() && c.Topology.DomainsIn(c.Within.Clone().Join(c.Joining)) > c.Domains
	return c.Domains >= c.MinDomains && !grows
}

// staysEven reports whether a constraint never refuses a returning pod: volumes
// hold each pod to its domain, the domains are within maxSkew of each other when
// all are there, and the pods that are missing together are of one domain.
func (q *query) staysEven(c *schedule.Spread) bool {
	own := q.returning
	if len(own.Plans) == 0 || !settled(c) || q.Abandons && c.HonorsTaints || !q.countsOnlyReturning(c) {
		return false
	}
	pods, seen := map[cluster.Domain]int32{}, map[*schedule.Claim]bool{}
	for _, plan := range own.Plans {
		i := slices.IndexFunc(plan.Claims, holdsItsPod)
		if i < 0 || !c.Counts(plan.Template) {
			return false
		}
		home := plan.Claims[i]
		if reach := home.Volume.Reach; !plan.Template.Allowed().Among(reach).Within(c.Within) ||
			c.Topology.DomainsIn(reach) != 1 {
			return false
		}
		if !seen[home] {
			seen[home] = true
			pods[c.Topology.Of[home.Volume.Reach.FirstIn(c.Topology.Labelled)]]++
		}
	}
	if status := q.Status(); c.Topology.DomainsIn(q.View.NoNodes().Join(status.Dead).Join(status.Cordoned)) > 1 {
		return false
	}
	sizes := slices.Collect(maps.Values(pods))
	if len(pods) < c.Domains {
		sizes = append(sizes, 0)
	}
	return len(seen) == own.Peak && slices.Max(sizes)-slices.Min(sizes) <= c.MaxSkew
}

func holdsItsPod(c *schedule.Claim) bool {
	return !c.Shared && !c.Ephemeral && c.Volume != nil && c.Volume.Reach.Exists()
}

// countsOnlyReturning reports whether a constraint counts all the running pods of the returning set, and no others.
func (q *query) countsOnlyReturning(c *schedule.Spread) bool {
	stranger := func(rival schedule.PodSet) bool {
		return counts(c.Counter, rival) && rival.Plans[0].Template != q.returning.Plans[0].Template
	}
	return len(c.Standing) == 0 && !slices.ContainsFunc(q.rivals, stranger) && allWithin(q.State, c)
}

// allWithin reports whether the lifted pods that a constraint selects are all on nodes that it counts.
func allWithin(s *schedule.State, c *schedule.Spread) bool {
	for pod := range s.Lifted {
		if pod.Node() != cluster.NoNode && c.Selector.Matches(pod.Labels) && !c.Within.Has(pod.Node()) {
			return false
		}
	}
	return true
}
