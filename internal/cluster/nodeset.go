package cluster

import (
	"iter"
	"math/bits"

	"github.com/bits-and-blooms/bitset"
)

// NodeID is a node's index in Cluster.Nodes.
type NodeID int32

// NoNode stands where a pod has no node.
const NoNode NodeID = -1

// NodeSet is a set of one cluster's nodes. Copies share their contents, and
// the sets that a Cluster hands out must not be changed: Clone them first.
type NodeSet struct{ bits *bitset.BitSet }

// Exists is false for the zero NodeSet, which callers use for "no restriction".
func (s NodeSet) Exists() bool { return s.bits != nil }

// Has reports whether n is in the set.
func (s NodeSet) Has(n NodeID) bool { return s.bits.Test(uint(n)) }

// Add puts n in the set.
func (s NodeSet) Add(n NodeID) { s.bits.Set(uint(n)) }

// Remove takes n out of the set.
func (s NodeSet) Remove(n NodeID) { s.bits.Clear(uint(n)) }

// Clone returns a copy that may be changed.
func (s NodeSet) Clone() NodeSet { return NodeSet{s.bits.Clone()} }

// CopyTo is Clone into a set of the same cluster, which may be zero.
func (s NodeSet) CopyTo(into *NodeSet) NodeSet {
	if into.Exists() {
		copy(into.bits.Words(), s.bits.Words())
	} else {
		*into = s.Clone()
	}
	return *into
}

// Keep removes the nodes that are not in other, if other exists, and returns s.
func (s NodeSet) Keep(other NodeSet) NodeSet {
	if other.Exists() {
		s.bits.InPlaceIntersection(other.bits)
	}
	return s
}

// Drop removes the nodes of other, if other exists, and returns s.
func (s NodeSet) Drop(other NodeSet) NodeSet {
	if other.Exists() {
		s.bits.InPlaceDifference(other.bits)
	}
	return s
}

// Without is Drop for a set that must not be changed. It copies s only if it has to.
func (s NodeSet) Without(other NodeSet) NodeSet {
	if other.Exists() && s.Meets(other) {
		return s.Clone().Drop(other)
	}
	return s
}

// Among is Keep for a set that must not be changed. It copies s only if it has to.
func (s NodeSet) Among(other NodeSet) NodeSet {
	if other.Exists() && !s.Within(other) {
		return s.Clone().Keep(other)
	}
	return s
}

// Join adds the nodes of other, if other exists, and returns s.
func (s NodeSet) Join(other NodeSet) NodeSet {
	if other.Exists() {
		s.bits.InPlaceUnion(other.bits)
	}
	return s
}

// Clear empties the set and returns it.
func (s NodeSet) Clear() NodeSet {
	s.bits.ClearAll()
	return s
}

// Len counts the nodes.
func (s NodeSet) Len() int { return int(s.bits.Count()) }

// LenAmong counts the nodes that are in other too.
func (s NodeSet) LenAmong(other NodeSet) int { return int(s.bits.IntersectionCardinality(other.bits)) }

// Empty reports whether the set has no node.
func (s NodeSet) Empty() bool { return s.First() == NoNode }

// Meets reports whether the sets share a node.
func (s NodeSet) Meets(other NodeSet) bool {
	theirs := other.bits.Words()
	for i, word := range s.bits.Words() {
		if word&theirs[i] != 0 {
			return true
		}
	}
	return false
}

// Within reports whether every node of s is in other.
func (s NodeSet) Within(other NodeSet) bool {
	theirs := other.bits.Words()
	for i, word := range s.bits.Words() {
		if word&^theirs[i] != 0 {
			return false
		}
	}
	return true
}

// First returns the lowest node, or NoNode.
func (s NodeSet) First() NodeID {
	if n, ok := s.bits.NextSet(0); ok {
		return NodeID(n)
	}
	return NoNode
}

// FirstIn returns the lowest node that is in other too, or NoNode.
func (s NodeSet) FirstIn(other NodeSet) NodeID {
	theirs := other.bits.Words()
	for i, word := range s.bits.Words() {
		if both := word & theirs[i]; both != 0 {
			return NodeID(i*64 + bits.TrailingZeros64(both))
		}
	}
	return NoNode
}

// All yields the nodes in order. The node just yielded may be removed.
func (s NodeSet) All() iter.Seq[NodeID] {
	return func(yield func(NodeID) bool) {
		for i, word := range s.bits.Words() {
			for ; word != 0; word &= word - 1 {
				if !yield(NodeID(i*64 + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

// AppendTo adds the nodes to a list, in order.
func (s NodeSet) AppendTo(list []NodeID) []NodeID {
	for i, word := range s.bits.Words() {
		for ; word != 0; word &= word - 1 {
			list = append(list, NodeID(i*64+bits.TrailingZeros64(word)))
		}
	}
	return list
}

// Digest is equal for equal sets. It is 0 for the zero NodeSet.
func (s NodeSet) Digest() Digest {
	if !s.Exists() {
		return 0
	}
	digest := Digest(1)
	// The terms of a sum need not wait for each other.
	for i, word := range s.bits.Words() {
		if word != 0 {
			digest += Digest(i).With(word)
		}
	}
	return digest
}

// NoNodes returns a new empty set.
func (c *Cluster) NoNodes() NodeSet { return NodeSet{bitset.New(uint(len(c.Nodes)))} }

// NodesOf returns a new set of these nodes.
func (c *Cluster) NodesOf(nodes ...NodeID) NodeSet {
	set := c.NoNodes()
	for _, n := range nodes {
		set.Add(n)
	}
	return set
}

// NodesWhere returns a new set of the nodes that pass a test, spares included.
func (c *Cluster) NodesWhere(test func(*Node) bool) NodeSet {
	set := c.NoNodes()
	for _, node := range c.Nodes {
		if node.Object != nil && test(node) {
			set.Add(node.ID)
		}
	}
	return set
}

// Names lists the names of a set's nodes.
func (c *Cluster) Names(set NodeSet) []string {
	var names []string
	for n := range set.All() {
		names = append(names, c.Nodes[n].Name)
	}
	return names
}
