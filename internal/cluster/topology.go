package cluster

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Domain is the index of a value in a Topology.
type Domain int32

// NoDomain stands for a node without the label.
const NoDomain Domain = -1

// Topology divides the nodes by the values of one label.
type Topology struct {
	Key string
	// Values are in order.
	Values []string
	// Of gives each node's domain.
	Of      []Domain
	Members [][]NodeID
	// Labelled holds the nodes that have the label.
	Labelled NodeSet
	// Largest is the most nodes that one domain has.
	Largest int

	// sets is kept for domains of more than a few nodes.
	sets []NodeSet
}

// PerNode reports whether no two nodes share a domain.
func (t *Topology) PerNode() bool { return t.Largest <= 1 }

// AddTo puts a domain's nodes in a set.
func (t *Topology) AddTo(set NodeSet, domain Domain) {
	if t.sets[domain].Exists() {
		set.Join(t.sets[domain])
		return
	}
	for _, n := range t.Members[domain] {
		set.Add(n)
	}
}

// DropFrom takes a domain's nodes out of a set.
func (t *Topology) DropFrom(set NodeSet, domain Domain) {
	if t.sets[domain].Exists() {
		set.Drop(t.sets[domain])
		return
	}
	for _, n := range t.Members[domain] {
		set.Remove(n)
	}
}

// Meets reports whether a domain has a node in the set.
func (t *Topology) Meets(set NodeSet, domain Domain) bool {
	if t.sets[domain].Exists() {
		return set.Meets(t.sets[domain])
	}
	return slices.ContainsFunc(t.Members[domain], set.Has)
}

// DomainsIn counts the domains that have a node in the set.
func (t *Topology) DomainsIn(set NodeSet) int {
	if t.PerNode() {
		return set.LenAmong(t.Labelled)
	}
	count := 0
	for domain := range t.Values {
		if t.Meets(set, Domain(domain)) {
			count++
		}
	}
	return count
}

// Find returns the domain of a value, or NoDomain.
func (t *Topology) Find(value string) Domain {
	if i, ok := slices.BinarySearch(t.Values, value); ok {
		return Domain(i)
	}
	return NoDomain
}

// Topology returns the division of the nodes by a label.
func (c *Cluster) Topology(key string) *Topology {
	return c.ofNodes.topologies.Get(key, func() *Topology {
		t := &Topology{Key: key, Of: make([]Domain, len(c.Nodes))}
		t.Labelled = c.NodesWhere(func(n *Node) bool { _, ok := n.Labels[key]; return ok })
		for n := range t.Labelled.All() {
			t.Values = append(t.Values, c.Nodes[n].Labels[key])
		}
		slices.Sort(t.Values)
		t.Values = slices.Clip(slices.Compact(t.Values))
		t.Members, t.sets = make([][]NodeID, len(t.Values)), make([]NodeSet, len(t.Values))
		for _, node := range c.Nodes {
			t.Of[node.ID] = NoDomain
			if t.Labelled.Has(node.ID) {
				domain := t.Find(node.Labels[key])
				t.Of[node.ID] = domain
				t.Members[domain] = append(t.Members[domain], node.ID)
			}
		}
		for domain, members := range t.Members {
			t.Largest = max(t.Largest, len(members))
			if len(members) > 8 {
				t.sets[domain] = c.NodesOf(members...)
			}
		}
		return t
	})
}

// NodesIn returns a new set of one domain's nodes.
func (c *Cluster) NodesIn(topology *Topology, domain Domain) NodeSet {
	set := c.NoNodes()
	topology.AddTo(set, domain)
	return set
}

// NamesByDomain lists in order the nodes of each domain, and last those with none. The lists must not be changed.
func (c *Cluster) NamesByDomain(topology *Topology) [][]string {
	return c.ofNodes.names.Get(topology.Key, func() [][]string {
		var lists [][]string
		for domain := range Domain(len(topology.Values)) {
			lists = append(lists, c.Names(c.NodesIn(topology, domain)))
		}
		lists = append(lists, c.Names(c.Registered().Without(topology.Labelled)))
		for _, names := range lists {
			slices.Sort(names)
		}
		return lists
	})
}

// Taint is one taint with the nodes that have it.
type Taint struct {
	corev1.Taint
	Nodes NodeSet
}

// NodesTainted returns the nodes with a taint that passes a test. They must not be changed.
func (c *Cluster) NodesTainted(test func(*Taint) bool) NodeSet {
	taints, key := c.Taints(), Digest(0).Text("tainted")
	passing := make([]int, 0, 8)
	for i := range taints {
		if test(&taints[i]) {
			passing, key = append(passing, i), key.Int(i)
		}
	}
	return c.CachedNodes(key, func() NodeSet {
		nodes := c.NoNodes()
		for _, i := range passing {
			nodes.Join(taints[i].Nodes)
		}
		return nodes
	})
}

// Taints lists the distinct taints of the cluster.
func (c *Cluster) Taints() []Taint {
	return c.ofNodes.taints.Get(struct{}{}, func() []Taint {
		nodes := map[corev1.Taint]NodeSet{}
		var taints []Taint
		for n := range c.AllNodes().All() {
			for _, taint := range c.Nodes[n].Taints {
				taint.TimeAdded = nil
				if !nodes[taint].Exists() {
					nodes[taint] = c.NoNodes()
					taints = append(taints, Taint{taint, nodes[taint]})
				}
				nodes[taint].Add(n)
			}
		}
		slices.SortFunc(taints, func(a, b Taint) int {
			return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Value, b.Value), cmp.Compare(a.Effect, b.Effect))
		})
		return taints
	})
}
