package prove

import (
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/schedule"
)

// settled reports whether a constraint has its minDomains, and no node that joins brings it another domain.
func settled(c *schedule.Spread) bool {
	grows := c.Joining.Exists() && c.Topology.DomainsIn(c.Within.Clone().Join(c.Joining)) > c.Domains
	return c.Domains >= c.MinDomains && !grows
}

// With more domains than this, any single one is taken to be all that a constraint leaves open.
const mostDomainsCombined = 6

// openUnder yields new sets of nodes, of which a constraint leaves at least one open whole. To close a domain,
// the other pods must put it maxSkew ahead of the emptiest, and they may be too few to close all but one.
func (q *query) openUnder(c *schedule.Spread) iter.Seq[cluster.NodeSet] {
	var domains []cluster.Domain
	for domain := range cluster.Domain(len(c.Topology.Values)) {
		if c.Topology.Meets(c.Within, domain) {
			domains = append(domains, domain)
		}
	}
	return func(yield func(cluster.NodeSet) bool) {
		if len(domains) > mostDomainsCombined || len(c.Standing) > 0 {
			for _, domain := range domains {
				if !yield(q.View.NodesIn(c.Topology, domain)) {
					break
				}
			}
			return
		}
		staying, moving := q.countedBy(c)
		for _, open := range leastOpen(domains, staying, moving, int(c.MaxSkew)) {
			nodes := q.View.NoNodes()
			for _, domain := range open {
				c.Topology.AddTo(nodes, domain)
			}
			if !yield(nodes) {
				return
			}
		}
	}
}

// countedBy divides the rivals that a constraint counts into those that stay in their domains, and the others.
func (q *query) countedBy(c *schedule.Spread) (staying map[cluster.Domain]int, moving int) {
	for _, rival := range q.rivals {
		if counts(c.Counter, rival) {
			moving += rival.Peak
		}
	}
	staying = map[cluster.Domain]int{}
	for _, r := range q.residents {
		plans := r.PodSet().Plans
		if len(plans) == 0 || slices.ContainsFunc(plans, func(plan schedule.Plan) bool { return !c.Counts(plan.Template) }) {
			continue
		}
		for _, pod := range r.Running {
			if r.stays(pod) && c.Within.Has(pod.Node()) && c.Selector.Matches(pod.Labels) {
				staying[c.Topology.Of[pod.Node()]]++
				moving--
			}
		}
	}
	return staying, max(moving, 0)
}

// leastOpen lists the smallest sets of domains that some pods can leave as the only ones within a skew of the emptiest.
func leastOpen(domains []cluster.Domain, staying map[cluster.Domain]int, moving, skew int) (sets [][]cluster.Domain) {
	var found []uint
	for set := uint(1); set < 1<<len(domains); set++ {
		var open, closed []cluster.Domain
		emptiest, needed := math.MaxInt, 0
		for i, domain := range domains {
			if set&(1<<i) == 0 {
				closed = append(closed, domain)
			} else {
				open, emptiest = append(open, domain), min(emptiest, staying[domain])
			}
		}
		for _, domain := range closed {
			needed += max(emptiest+skew-staying[domain], 0)
		}
		if needed <= moving && !slices.ContainsFunc(found, func(smaller uint) bool { return smaller&^set == 0 }) {
			found, sets = append(found, set), append(sets, open)
		}
	}
	return sets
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
