package schedule

import (
	"slices"

	"github.com/berth/berth/attach"
	"github.com/berth/berth/internal/cluster"
)

// Usage is what the state's pods take of the nodes, and what that leaves.
type Usage struct {
	*Setup
	slots      attachSlots
	dimensions []*Dimension
	// infos is nil until the sealed state is first asked about a node, which many proofs never do.
	infos   *nodeInfos
	changes changeLog
	rooms   map[cluster.Digest]*room
}

// nodeInfo is a node that the state has touched. Every other node is as the cluster has it.
type nodeInfo struct {
	node *cluster.Node
	// lifted is, by dimension, what the lifted pods gave back; used is what the state's pods take.
	lifted, used []int64
	// requested and weight are the change in what the scores read.
	requested, weight cluster.Weight
	pods              []*Pod
	// slots counts the state's pods by the volume that they use.
	slots []slotUse
	// levels divides used by priority.
	levels []priorityLevel
}

type priorityLevel struct {
	priority, pods int32
	used           []int64
}

func (at *nodeInfo) level(priority int32) *priorityLevel {
	for i := range at.levels {
		if at.levels[i].priority == priority {
			return &at.levels[i]
		}
	}
	at.levels = append(at.levels, priorityLevel{priority: priority, used: make([]int64, len(at.used))})
	return &at.levels[len(at.levels)-1]
}

func (at *nodeInfo) holdsBelow(priority int32) bool {
	return slices.ContainsFunc(at.levels, func(l priorityLevel) bool { return l.priority < priority && l.pods > 0 })
}

type slotUse struct {
	volume attach.Volume
	pods   int32
}

// nodeInfos holds the nodes that the state has touched, by node in one of two ways, and in a list.
type nodeInfos struct {
	many []*nodeInfo
	few  map[cluster.NodeID]*nodeInfo
	list []*nodeInfo
}

// touched returns nil for a node that is as the cluster has it.
func (u *Usage) touched(n cluster.NodeID) *nodeInfo {
	if u.infos == nil {
		u.giveBackLifted()
	}
	if u.infos.many != nil {
		return u.infos.many[n]
	}
	return u.infos.few[n]
}

func (u *Usage) allTouched() []*nodeInfo {
	if u.infos == nil {
		u.giveBackLifted()
	}
	return u.infos.list
}

func (u *Usage) info(n cluster.NodeID) *nodeInfo {
	if known := u.touched(n); known != nil {
		return known
	}
	return u.addInfos(n)
}

// addInfos makes the infos of some nodes in one block, and returns the last.
func (u *Usage) addInfos(nodes ...cluster.NodeID) (made *nodeInfo) {
	width, infos := len(u.dimensions), u.infos
	block, cells := make([]nodeInfo, len(nodes)), make([]int64, 2*width*len(nodes))
	infos.list = slices.Grow(infos.list, len(nodes))
	for i, n := range nodes {
		made = &block[i]
		made.node, made.lifted, made.used, cells = u.View.Nodes[n], cells[:width], cells[width:2*width], cells[2*width:]
		if infos.list = append(infos.list, made); infos.many != nil {
			infos.many[n] = made
		} else {
			infos.few[n] = made
		}
	}
	return made
}

// PodsOn lists the state's pods on a node, in no order.
func (s *State) PodsOn(n cluster.NodeID) []*Pod {
	if at := s.Usage.touched(n); at != nil {
		return at.pods
	}
	return nil
}

func (at *nodeInfo) free(d *Dimension) int64 {
	return d.Free[at.node.ID] + at.lifted[d.Index] - at.used[d.Index]
}

// hold adds what a pod takes to its node, or takes it off.
func (u *Usage) hold(p *Pod, sign int32) {
	at := u.info(p.Node)
	u.changes.add(at, len(u.infos.list))
	if sign > 0 {
		at.pods = append(at.pods, p)
	} else {
		i := slices.Index(at.pods, p)
		at.pods = slices.Delete(at.pods, i, i+1)
	}
	level := at.level(p.Template.Priority)
	level.pods += sign
	for _, need := range p.Template.needs {
		at.used[need.Index] += int64(sign) * need.amount
		level.used[need.Index] += int64(sign) * need.amount
	}
	at.weigh(p.Template.Requests, p.Template.Weight, int64(sign))
	for _, claim := range p.Claims {
		if slot := claim.slot(); slot.Dimension != nil {
			u.slots.use(at, slot, sign)
		}
	}
}

func (at *nodeInfo) weigh(requests cluster.Resources, weight cluster.Weight, sign int64) {
	requested := requestedWeight(requests)
	at.requested.CPU += sign * requested.CPU
	at.requested.Memory += sign * requested.Memory
	at.weight.CPU += sign * weight.CPU
	at.weight.Memory += sign * weight.Memory
}

// A map's entry takes about as much memory as this many nodes do in a slice.
const nodesPerEntry = 16

// giveBackLifted frees what the lifted pods hold.
func (u *Usage) giveBackLifted() {
	if u.infos = new(nodeInfos); len(u.View.Nodes) <= nodesPerEntry*(len(u.Lifted)+4) {
		u.infos.many = make([]*nodeInfo, len(u.View.Nodes))
	} else {
		u.infos.few = make(map[cluster.NodeID]*nodeInfo, len(u.Lifted))
	}
	nodes := make([]cluster.NodeID, 0, len(u.Lifted))
	for pod := range u.Lifted {
		if pod.Node() != cluster.NoNode {
			nodes = append(nodes, pod.Node())
		}
	}
	slices.Sort(nodes)
	u.addInfos(slices.Compact(nodes)...)
	for _, at := range u.infos.list {
		u.slots.giveBack(at)
	}
	for pod := range u.Lifted {
		if pod.Node() == cluster.NoNode {
			continue
		}
		at := u.touched(pod.Node())
		at.weigh(pod.Requests, pod.Weight, -1)
		for _, d := range u.dimensions {
			if d.Resource != "" {
				at.lifted[d.Index] += pod.Requests.Of(d.Resource)
			}
		}
	}
}
