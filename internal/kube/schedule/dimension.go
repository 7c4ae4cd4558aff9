package schedule

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
)

// Dimension is something that a node has a limited amount of: a resource, or
// the attach slots of a driver.
type Dimension struct {
	// Index is its place in Usage.Dimensions.
	Index    int
	Resource corev1.ResourceName
	Driver   string
	// Free is by node, before the state changes anything.
	Free []int64
	// backed is true for an extended resource that a DeviceClass stands behind.
	backed bool
}

type need struct {
	*Dimension
	amount int64
}

// Dimensions lists all that the state's pods take of a node.
func (u *Usage) Dimensions() []*Dimension { return u.dimensions }

func (u *Usage) addDimension(d *Dimension) *Dimension {
	d.Index = len(u.dimensions)
	u.dimensions = append(u.dimensions, d)
	return d
}

// Demand is the most that a pod of any of the plans takes, by dimension.
func (u *Usage) Demand(plans ...Plan) []int64 {
	most := make([]int64, len(u.dimensions))
	for _, plan := range plans {
		for _, need := range plan.Template.needs {
			most[need.Index] = max(most[need.Index], need.amount)
		}
		for _, d := range u.dimensions {
			var slots int64
			for _, c := range plan.Claims {
				if c.mayTake(d) {
					slots++
				}
			}
			most[d.Index] = max(most[d.Index], slots)
		}
	}
	return most
}

func (c *Claim) mayTake(d *Dimension) bool {
	return c.slot().Dimension == d ||
		c.Volume == nil && slices.ContainsFunc(c.candidates, func(v *Volume) bool { return v.slot.Dimension == d })
}

func needsDigest(needs []need) cluster.Digest {
	var digest cluster.Digest
	for _, n := range needs {
		digest += cluster.Digest(0).Text(string(n.Resource)).Text(n.Driver).Flag(n.backed).With(uint64(n.amount))
	}
	return digest
}

// roomFor returns the nodes that can meet the needs before the state changes anything.
func (u *Usage) roomFor(needs []need) cluster.NodeSet {
	key := needsDigest(needs)
	if u.Floor != nil {
		key = key.Int(int(*u.Floor))
	}
	return u.View.CachedRoom(key, func() cluster.NodeSet {
		nodes := u.View.AllNodes().Clone()
		for _, need := range needs {
			for n, free := range need.Free {
				if free < need.amount {
					nodes.Remove(cluster.NodeID(n))
				}
			}
		}
		return nodes
	})
}

// RoomAtFirst returns the nodes that have these amounts free, by dimension, before the state
// changes anything. They must not be changed.
func (u *Usage) RoomAtFirst(amounts []int64) cluster.NodeSet {
	var needs []need
	for _, d := range u.dimensions {
		if amounts[d.Index] > 0 {
			needs = append(needs, need{d, amounts[d.Index]})
		}
	}
	return u.roomFor(needs)
}

// room is the nodes that can meet some needs. Templates of one size share it.
type room struct {
	needs []need
	nodes cluster.NodeSet
	read  bookmark
}

func (u *Usage) sharedRoom(needs []need, untouched cluster.NodeSet) *room {
	key := needsDigest(needs)
	if u.rooms == nil {
		u.rooms = map[cluster.Digest]*room{}
	}
	if u.rooms[key] == nil {
		u.rooms[key] = &room{needs, untouched.Clone(), unread}
	}
	return u.rooms[key]
}

// caughtUp returns the nodes that have the room now. They must not be changed.
func (u *Usage) caughtUp(r *room) cluster.NodeSet {
	for at := range u.changedSince(&r.read) {
		if at.meets(r.needs) {
			r.nodes.Add(at.node.ID)
		} else {
			r.nodes.Remove(at.node.ID)
		}
	}
	return r.nodes
}

func (at *nodeInfo) meets(needs []need) bool {
	for _, need := range needs {
		if at.free(need.Dimension) < need.amount {
			return false
		}
	}
	return true
}

// free is what a node has left of a dimension now.
func (u *Usage) free(n cluster.NodeID, d *Dimension) int64 {
	if at := u.touched(n); at != nil {
		return at.free(d)
	}
	return d.Free[n]
}

// Capacity is what a node has of a dimension for the state's pods.
func (u *Usage) Capacity(n cluster.NodeID, d *Dimension) int64 {
	if at := u.touched(n); at != nil {
		return d.Free[n] + at.lifted[d.Index]
	}
	return d.Free[n]
}

// RoomAt is what a node has of a dimension once the state's pods below a priority are preempted.
func (u *Usage) RoomAt(n cluster.NodeID, d *Dimension, priority int32) int64 {
	at := u.touched(n)
	if at == nil {
		return d.Free[n]
	}
	room := at.free(d)
	for i := range at.levels {
		if at.levels[i].priority < priority {
			room += at.levels[i].used[d.Index]
		}
	}
	return room
}

// HasRoomByPreemption reports whether a node has the resources for a template's pod without the pods that it outranks.
func (u *Usage) HasRoomByPreemption(t *Template, n cluster.NodeID) bool {
	for _, need := range t.needs {
		if u.RoomAt(n, need.Dimension, t.Priority) < need.amount {
			return false
		}
	}
	return true
}

// Left appends, by dimension, what a node has left now.
func (u *Usage) Left(n cluster.NodeID, amounts []int64) []int64 {
	at := u.touched(n)
	for _, d := range u.dimensions {
		if at != nil {
			amounts = append(amounts, at.free(d))
		} else {
			amounts = append(amounts, d.Free[n])
		}
	}
	return amounts
}
