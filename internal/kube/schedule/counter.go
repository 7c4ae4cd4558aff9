package schedule

import (
	"math"
	"slices"

	"github.com/berth/berth/internal/cluster"
)

// Counter keeps, for each domain of a topology, how many pods of some kind it holds.
type Counter struct {
	Topology *cluster.Topology
	// Standing are the selected pods that never move.
	Standing []*cluster.Pod
	// Within, if it exists, holds the only nodes that count.
	Within cluster.NodeSet
	// living leaves out pods that are terminating.
	living bool
	// lowest is the least priority among the templates that it counts.
	lowest int32
	// words describes the rule for an explanation.
	words func() string

	// tallies has an entry for every domain that has had a pod. Few do, so
	// that a counter costs nothing for each node of the cluster.
	tallies []tally
	index   map[cluster.Domain]int32
	// occupied counts the domains that have a pod.
	occupied int
}

type tally struct {
	domain cluster.Domain
	pods   int32
}

// Up to this many tallies, a scan is quicker than a map.
const scannedTallies = 12

func (c *Counter) reset() {
	c.tallies, c.occupied = c.tallies[:0], 0
	clear(c.index)
}

func (c *Counter) find(domain cluster.Domain) *tally {
	if c.index != nil {
		if i, ok := c.index[domain]; ok {
			return &c.tallies[i]
		}
		return nil
	}
	for i := range c.tallies {
		if c.tallies[i].domain == domain {
			return &c.tallies[i]
		}
	}
	return nil
}

func (c *Counter) add(n cluster.NodeID, terminating bool, delta int32) {
	domain := c.Topology.Of[n]
	if domain == cluster.NoDomain || terminating && c.living || !allows(c.Within, n) {
		return
	}
	entry := c.find(domain)
	if entry == nil {
		entry = c.open(domain)
	}
	if entry.pods == 0 {
		c.occupied++
	}
	if entry.pods += delta; entry.pods == 0 {
		c.occupied--
	}
}

func (c *Counter) open(domain cluster.Domain) *tally {
	c.tallies = append(c.tallies, tally{domain: domain})
	if c.index == nil && len(c.tallies) > scannedTallies {
		c.index = map[cluster.Domain]int32{}
	}
	for i := len(c.index); c.index != nil && i < len(c.tallies); i++ {
		c.index[c.tallies[i].domain] = int32(i)
	}
	return &c.tallies[len(c.tallies)-1]
}

// Counts reports whether it counts the pods of a template.
func (c *Counter) Counts(t *Template) bool { return slices.Contains(t.countedBy, c) }

// Occupied reports whether it counts any pod now.
func (c *Counter) Occupied() bool { return c.occupied > 0 }

// at returns the pods in a node's domain.
func (c *Counter) at(n cluster.NodeID) int32 {
	if entry := c.find(c.Topology.Of[n]); entry != nil {
		return entry.pods
	}
	return 0
}

// DropAbove takes out of nodes every domain that has more than limit pods.
func (c *Counter) DropAbove(nodes cluster.NodeSet, limit int32) {
	for _, entry := range c.tallies {
		if entry.pods > limit {
			c.Topology.DropFrom(nodes, entry.domain)
		}
	}
}

// counterSet makes and keeps the counters that a state's rules and scores read.
type counterSet struct {
	*Setup
	templates  *templateSet
	all        []*Counter
	byIdentity map[cluster.Digest]*Counter
}

// add makes a counter count the pods of some templates.
func (cs *counterSet) add(c *Counter, counted []*Template) *Counter {
	c.lowest = math.MaxInt32
	for _, t := range counted {
		t.countedBy, c.lowest = append(t.countedBy, c), min(c.lowest, t.Priority)
	}
	cs.all = append(cs.all, c)
	return c
}

// shared returns the counter of this identity, building it at first use.
func (cs *counterSet) shared(identity cluster.Digest, build func() *Counter) *Counter {
	if cs.byIdentity == nil {
		cs.byIdentity = map[cluster.Digest]*Counter{}
	}
	if cs.byIdentity[identity] == nil {
		cs.byIdentity[identity] = build()
	}
	return cs.byIdentity[identity]
}

// recount starts every counter afresh.
func (cs *counterSet) recount(status *Status, pods []*Pod) {
	for _, c := range cs.all {
		c.reset()
		for _, pod := range c.Standing {
			if n := pod.Node(); !has(status.Dead, n) && !has(status.Absent, n) {
				c.add(n, pod.Terminating(), 1)
			}
		}
	}
	for _, p := range pods {
		if p.Placed() {
			for _, c := range p.Template.countedBy {
				c.add(p.Node, p.Phase == Terminating, 1)
			}
		}
	}
}
