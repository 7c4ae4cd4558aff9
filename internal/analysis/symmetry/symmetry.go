// Package symmetry finds the nodes that no rule can tell apart, so that a search
// tries one of them and recognises a state that differs only in names.
//
// It knows no rule by name. Nodes are alike only as far as the layout of every
// filter says so, and one filter without a layout tells them all apart.
package symmetry

import (
	"cmp"
	"slices"

	"github.com/berth/berth/internal/analysis/prove"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/kube/schedule"
)

// Outlook is all that may happen in a state, as far as it tells nodes apart.
type Outlook struct {
	control.Outlook
	// Loads are alternatives, of which one may come.
	Loads []*prove.Load
	// Out holds sets of nodes that the classes do not keep apart, of which one may be taken away.
	Out []cluster.NodeSet
	// LosesAny is true if any node may die, with the pods on it that never move.
	LosesAny bool
	// Distinct makes every node unlike every other.
	Distinct bool
}

// Symmetry is the nodes of one state, in classes.
type Symmetry struct {
	state   prove.Room
	outlook Outlook
	classes []*class
	// quirks sets single nodes apart within their class.
	quirks map[cluster.NodeID]cluster.Digest
	quirky cluster.NodeSet
	seen   []cluster.Digest
	sites  map[cluster.NodeID]*site
	kinds  map[cluster.NodeID]cluster.Digest

	// want is the largest pod, and total all of them.
	want, total []int64
	peak        int
	// uniform is true if every pod takes the same, so that a node's room is a number of pods.
	uniform bool
	// perNode is true if a rule counts pods node by node.
	perNode bool
	sticky  bool

	// Robust holds nodes of which some keep room whatever the loads do.
	Robust cluster.NodeSet
	// Spacious holds the classes in which each node can hold all the state's pods and any load.
	Spacious cluster.NodeSet

	// The last survey.
	survey int
	busy   []*site
	merge  bool
	// found is the site at which it found each pod, by index.
	found []*site
}

// class is nodes that differ only in their room and their quirks.
type class struct {
	nodes  cluster.NodeSet
	digest cluster.Digest
	// loose: each node can hold all the state's pods.
	loose bool
	// ample: there is always a node with room that holds none of them.
	ample bool
	// deepest lists, for an ample class, the nodes that can hold the most pods.
	deepest []cluster.NodeID
}

// Classify finds the nodes that are alike.
func Classify(s *schedule.State, outlook Outlook) *Symmetry {
	l := &Symmetry{
		state: prove.Room{State: s}, outlook: outlook, sticky: outlook.Sticky,
		classes: []*class{{nodes: s.View.AllNodes().Clone()}},
		quirks:  map[cluster.NodeID]cluster.Digest{}, quirky: s.View.NoNodes(),
		sites: map[cluster.NodeID]*site{}, kinds: map[cluster.NodeID]cluster.Digest{},
	}
	for _, set := range outlook.Apart {
		l.split(set)
	}
	l.split(s.View.Registered())
	splitter := &splitter{Symmetry: l, sets: map[cluster.NodeSet]bool{}, counters: map[*schedule.Counter]bool{}}
	usable := s.View.NoNodes()
	for _, podSet := range outlook.PodSets {
		l.sticky = l.sticky || podSet.PerNode > 0
		for _, plan := range podSet.Plans {
			usable.Join(plan.Template.Eligible())
			layout, known := plan.Layout()
			l.outlook.Distinct = l.outlook.Distinct || !known
			splitter.splitBy(layout)
		}
	}
	l.measure(usable)
	return l
}

// Above this many nodes, the work for each node is worth saving.
const manyNodes = 128

// A set this small is noted node by node, since classes cost time in every step.
const quirkySetSize = 2

func (l *Symmetry) split(set cluster.NodeSet) {
	if !set.Exists() {
		return
	}
	digest := set.Digest()
	if slices.Contains(l.seen, digest) {
		return
	}
	l.seen = append(l.seen, digest)
	if set.Len() <= quirkySetSize && len(l.state.View.Nodes) > manyNodes {
		for n := range set.All() {
			l.mark(n, digest)
		}
		return
	}
	for _, c := range l.classes {
		if c.nodes.Meets(set) && !c.nodes.Within(set) {
			l.classes = append(l.classes, &class{nodes: c.nodes.Clone().Drop(set)})
			c.nodes.Keep(set)
		}
	}
}

func (l *Symmetry) mark(n cluster.NodeID, quirk cluster.Digest) {
	l.quirks[n] += quirk
	l.quirky.Add(n)
}

// splitter splits the classes by each set, counter and topology once.
type splitter struct {
	*Symmetry
	sets       map[cluster.NodeSet]bool
	counters   map[*schedule.Counter]bool
	topologies []*cluster.Topology
}

func (l *splitter) splitBy(layout schedule.Layout) {
	l.perNode, l.sticky = l.perNode || layout.PerNode, l.sticky || layout.Sticky
	for _, set := range layout.Sets {
		if !l.sets[set] {
			l.sets[set] = true
			l.split(set)
		}
	}
	for _, c := range layout.Counters {
		if !l.counters[c] {
			l.counters[c] = true
			l.splitByCounter(c)
		}
	}
}

func (l *splitter) splitByCounter(c *schedule.Counter) {
	if c.Topology.PerNode() {
		l.perNode = true
		for _, pod := range c.Standing {
			l.mark(pod.Node(), cluster.Digest(0).Int(len(l.counters)).Flag(pod.Terminating()))
		}
	}
	if l.outlook.LosesAny && !c.Topology.PerNode() {
		l.splitByStanding(c)
	}
	if slices.Contains(l.topologies, c.Topology) {
		return
	}
	l.topologies = append(l.topologies, c.Topology)
	if l.split(c.Topology.Labelled); !c.Topology.PerNode() {
		for domain := range cluster.Domain(len(c.Topology.Values)) {
			l.split(l.state.View.NodesIn(c.Topology, domain))
		}
	}
}

// splitByStanding sets nodes apart by how much their loss takes from the count of their domain.
func (l *splitter) splitByStanding(c *schedule.Counter) {
	var atLeast []cluster.NodeSet
	for _, pod := range c.Standing {
		// Any other pod that a rule reads takes part wherever its node may be lost.
		if !pod.Stays() {
			continue
		}
		i := slices.IndexFunc(atLeast, func(nodes cluster.NodeSet) bool { return !nodes.Has(pod.Node()) })
		if i < 0 {
			i, atLeast = len(atLeast), append(atLeast, l.state.View.NoNodes())
		}
		atLeast[i].Add(pod.Node())
	}
	for _, nodes := range atLeast {
		l.split(nodes)
	}
}

// measure finds out, class by class, whether room can make a difference.
func (l *Symmetry) measure(usable cluster.NodeSet) {
	s := l.state
	var plans []schedule.Plan
	for _, podSet := range l.outlook.PodSets {
		plans = append(plans, podSet.Plans...)
		l.peak += podSet.Peak
	}
	l.want, l.total = s.Usage.Demand(plans...), s.Total(l.outlook.PodSets)
	l.uniform = !l.sticky &&
		!slices.ContainsFunc(plans, func(plan schedule.Plan) bool { return !slices.Equal(s.Usage.Demand(plan), l.want) })
	l.Robust, l.Spacious = s.View.NoNodes(), s.View.NoNodes()
	for i, c := range l.classes {
		c.digest = cluster.Digest(0).Int(i)
		if s.Scored || l.outlook.Distinct || !c.nodes.Meets(usable) {
			continue
		}
		c.loose = l.allHoldEverything(c.nodes)
		plain := c.nodes.Clone().Drop(l.quirky).Keep(s.View.Registered())
		c.ample = !l.sticky && l.isAmple(plain)
		if l.Robust.Join(l.robustIn(c, plain)); l.isSpacious(c) {
			l.Spacious.Join(c.nodes)
		}
	}
}

// isAmple reports whether one more node than there are pods is always free, whatever is lost.
func (l *Symmetry) isAmple(nodes cluster.NodeSet) bool {
	tooFewLeft := func(out cluster.NodeSet) bool {
		return nodes.Meets(out) && !nodes.Within(out) && !l.state.Keeps(nodes.Without(out), l.want, nil, nil, l.peak+1)
	}
	return l.state.Keeps(nodes, l.want, nil, nil, l.peak+2) && !slices.ContainsFunc(l.outlook.Out, tooFewLeft)
}

func (l *Symmetry) allHoldEverything(nodes cluster.NodeSet) bool {
	if nodes.Len() > manyNodes {
		nodes = nodes.Without(l.state.Usage.RoomAtFirst(l.total))
	}
	for n := range nodes.All() {
		for _, d := range l.state.Usage.Dimensions() {
			if l.total[d.Index] > 0 && l.state.Usage.Capacity(n, d) < l.total[d.Index] {
				return false
			}
		}
	}
	return true
}

// isSpacious does not look at a large class, in which Robust does as well.
func (l *Symmetry) isSpacious(c *class) bool {
	crowds := func(load *prove.Load) bool {
		return !c.nodes.Within(l.state.Spacious(c.nodes, l.total, nil, load.Onto(c.nodes)))
	}
	return c.loose && c.nodes.Len() <= manyNodes && !slices.ContainsFunc(l.outlook.Loads, crowds)
}

func (l *Symmetry) robustIn(c *class, plain cluster.NodeSet) cluster.NodeSet {
	s, robust := l.state, c.nodes
	for _, load := range l.outlook.Loads {
		// The nodes that a load spares are those that are out, so their room is no use.
		if c.ample && s.Keeps(plain.Without(load.Spared), l.want, nil, load, l.peak+2) {
			continue
		}
		if c.ample && c.nodes.Len() > manyNodes {
			return cluster.NodeSet{}
		}
		robust = s.Spacious(robust, l.total, nil, load.Onto(robust))
	}
	// One node of an ample class is tried for all, so all must be robust for it to count.
	if c.ample && !c.nodes.Within(robust) {
		return cluster.NodeSet{}
	}
	return robust
}

// depth is how many of the largest pod a node holds, up to all that there are.
func (l *Symmetry) depth(n cluster.NodeID) int {
	depth := int64(l.peak)
	for _, d := range l.state.Usage.Dimensions() {
		if l.want[d.Index] > 0 {
			depth = min(depth, max(l.state.Usage.Capacity(n, d), 0)/l.want[d.Index])
		}
	}
	return int(depth)
}

// deepestIn lists enough of a class's roomiest nodes for every pod. In an ample
// class a full node never leaves a pod stuck, so whatever can happen on a
// node can happen on a roomier one.
func (l *Symmetry) deepestIn(c *class) []cluster.NodeID {
	if c.deepest == nil {
		type measured struct {
			node  cluster.NodeID
			depth int
		}
		var nodes []measured
		full := 0
		for n := range c.nodes.Clone().Drop(l.quirky).All() {
			nodes = append(nodes, measured{n, l.depth(n)})
			if nodes[len(nodes)-1].depth == l.peak {
				if full++; full > l.peak+1 {
					break
				}
			}
		}
		slices.SortStableFunc(nodes, func(a, b measured) int { return cmp.Compare(b.depth, a.depth) })
		for _, m := range nodes[:min(len(nodes), 2*l.peak+2)] {
			c.deepest = append(c.deepest, m.node)
		}
	}
	return c.deepest
}

func (l *Symmetry) classOf(n cluster.NodeID) *class {
	return l.classes[slices.IndexFunc(l.classes, func(c *class) bool { return c.nodes.Has(n) })]
}

// Kind is equal for nodes that are alike while they hold none of the state's pods.
func (l *Symmetry) Kind(n cluster.NodeID) cluster.Digest {
	if known, ok := l.kinds[n]; ok {
		return known
	}
	s, c := l.state, l.classOf(n)
	kind := c.digest.And(l.quirks[n])
	switch {
	case l.outlook.Distinct:
		kind = kind.Int(int(n))
	case c.loose:
	case !s.Scored && (c.ample || l.uniform):
		kind = kind.Int(l.depth(n))
	default:
		for _, d := range s.Usage.Dimensions() {
			kind = kind.With(uint64(min(s.Usage.Capacity(n, d), l.total[d.Index])))
		}
	}
	if s.Scored {
		kind = kind.And(s.Scorer.LoadDigest(n))
	}
	l.kinds[n] = kind
	return kind
}
