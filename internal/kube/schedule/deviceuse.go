package schedule

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/device"
)

// deviceUse knows who has which devices. What the state's pods hold is part of their PodState, and so is rolled back.
type deviceUse struct {
	*device.Inventory
	state *State
	// standing, standingRemote and standingShared hold the allocations that stay: by node, and by claim.
	standing       map[cluster.NodeID][]*device.Allocation
	standingRemote []*device.Allocation
	standingShared map[manifest.Ref]*device.Allocation
	// standingUsers counts the pods that stay with each shared claim.
	standingUsers map[manifest.Ref]int
	// anyRemote and anyShared are true once a pod of the state has had such an allocation.
	anyRemote, anyShared bool
	alikeSets            []cluster.NodeSet
}

// heldDevices is what a pod on a node holds. It is never changed.
type heldDevices struct {
	node        cluster.NodeID
	allocations []*device.Allocation
	digest      cluster.Digest
}

func newDeviceUse(s *State) *deviceUse {
	use := &deviceUse{
		Inventory: device.Of(s.View), state: s,
		standing: map[cluster.NodeID][]*device.Allocation{}, standingShared: map[manifest.Ref]*device.Allocation{},
		standingUsers: map[manifest.Ref]int{},
	}
	for _, h := range use.Holdings() {
		if !use.stays(h) {
			continue
		}
		if h.Remote {
			use.standingRemote = append(use.standingRemote, h.Allocation)
		} else {
			use.standing[h.Node] = append(use.standing[h.Node], h.Allocation)
		}
		if isShared(h.Allocation) {
			use.standingShared[h.Claim] = h.Allocation
			for _, pod := range h.Users {
				if !s.Lifted[pod] {
					use.standingUsers[h.Claim]++
				}
			}
		}
	}
	return use
}

func isShared(a *device.Allocation) bool { return a.Claim != manifest.Ref{} }

func (use *deviceUse) stays(h *device.Holding) bool {
	return h.Kept || slices.ContainsFunc(h.Users, func(pod *cluster.Pod) bool { return !use.state.Lifted[pod] })
}

// heldAsClaimed reports whether no lifted pod holds more of some devices than its claims would take today.
func (use *deviceUse) heldAsClaimed(demands []device.Demand) bool {
	for pod := range use.state.Lifted {
		holdings := use.HeldBy(pod)
		if len(holdings) == 0 {
			continue
		}
		claims, _ := device.ClaimsOf(use.state.View, pod.Namespace, &pod.Spec, pod.Requests, nil)
		claimed := use.Demands(claims)
		for i, demand := range demands {
			var held int64
			for _, h := range holdings {
				held += h.Among(demand.Set)
			}
			if held > takenOf(demands[i:i+1], claimed) {
				return false
			}
		}
	}
	return true
}

// alike divides the nodes by the devices that they have and that stay taken.
func (use *deviceUse) alike() []cluster.NodeSet {
	if use.alikeSets != nil {
		return use.alikeSets
	}
	view, byKind := use.state.View, map[cluster.Digest]cluster.NodeSet{}
	for n := range view.AllNodes().All() {
		kind := use.NodeKind(n)
		for _, a := range use.standing[n] {
			kind += a.Digest.Text(a.Claim.Name)
		}
		if !byKind[kind].Exists() {
			byKind[kind] = view.NoNodes()
			use.alikeSets = append(use.alikeSets, byKind[kind])
		}
		byKind[kind].Add(n)
	}
	for _, h := range use.Holdings() {
		if h.Remote || isShared(h.Allocation) {
			use.alikeSets = append(use.alikeSets, h.Nodes)
		}
	}
	return use.alikeSets
}

// allocationOf returns the devices that a shared claim has now, or nil.
func (use *deviceUse) allocationOf(c *device.Claim) *device.Allocation {
	if a := use.standingShared[c.Ref]; a != nil || !c.Shared || !use.anyShared {
		return a
	}
	for _, p := range use.state.Pods {
		for _, a := range p.devices.all() {
			if a.Claim == c.Ref {
				return a
			}
		}
	}
	return nil
}

// fullyReserved reports whether a shared claim has as many pods as it may.
func (use *deviceUse) fullyReserved(c *device.Claim) bool {
	users := use.standingUsers[c.Ref]
	if users+len(use.state.Pods) < device.MostUsers {
		return false
	}
	for _, p := range use.state.Pods {
		if slices.ContainsFunc(p.devices.all(), func(a *device.Allocation) bool { return a.Claim == c.Ref }) {
			users++
		}
	}
	return users >= device.MostUsers
}

// remoteAllocations lists those that bear on more than one node.
func (use *deviceUse) remoteAllocations() []*device.Allocation {
	if !use.anyRemote {
		return use.standingRemote
	}
	return appendHeld(use.standingRemote, use.state.Pods, true)
}

// takenOn lists the allocations that bear on a node.
func (use *deviceUse) takenOn(n cluster.NodeID, remote []*device.Allocation) []*device.Allocation {
	taken := appendHeld(use.standing[n], use.state.PodsOn(n), false)
	if len(remote) == 0 {
		return taken
	}
	return slices.Concat(taken, remote)
}

// appendHeld adds to a copy of a list the remote or the local allocations of some pods, a shared one once.
func appendHeld(list []*device.Allocation, pods []*Pod, remote bool) []*device.Allocation {
	list = slices.Clip(list)
	for _, p := range pods {
		for _, a := range p.devices.all() {
			if a.Remote == remote && (!isShared(a) || !slices.Contains(list, a)) {
				list = append(list, a)
			}
		}
	}
	return list
}

func (h *heldDevices) all() []*device.Allocation {
	if h == nil {
		return nil
	}
	return h.allocations
}

func (use *deviceUse) newHeld(n cluster.NodeID, allocations []*device.Allocation) *heldDevices {
	held := &heldDevices{node: n, allocations: allocations}
	for _, a := range allocations {
		use.anyRemote, use.anyShared = use.anyRemote || a.Remote, use.anyShared || isShared(a)
		held.digest += a.Digest.Text(a.Claim.Name)
		if a.Node == cluster.NoNode {
			held.digest += a.Nodes.Digest()
		}
	}
	return held
}

// heldIn returns the devices that a pod has in its next state: it has them from its bind until it is gone.
func (use *deviceUse) heldIn(p *Pod, next PodState) *heldDevices {
	switch {
	case !next.Placed():
		return nil
	case next.devices != nil && next.devices.node == next.Node:
		return next.devices
	case p.Placed() && p.Node == next.Node:
		return p.devices
	case len(p.Template.deviceClaims) == 0:
		return nil
	}
	outlook := use.outlookOf(p.Template)
	allocations := outlook.allocated
	if open := outlook.openOn(next.Node); len(open) > 0 && outlook.fits(open, next.Node) {
		allocations = append(allocations, use.Allocate(next.Node, open, use.takenOn(next.Node, outlook.remote))...)
	}
	return use.newHeld(next.Node, allocations)
}

// Holding returns the state of a lifted pod with the devices that it has in the cluster.
func (s *State) Holding(source *cluster.Pod, t *Template, state PodState) PodState {
	relaxed := s.Facts != nil && len(t.deviceClaims) == 0
	if s.devices == nil || relaxed || !state.Placed() {
		return state
	}
	var allocations []*device.Allocation
	for _, h := range s.devices.HeldBy(source) {
		allocations = append(allocations, h.Allocation)
	}
	if len(allocations) > 0 {
		state.devices = s.devices.newHeld(state.Node, allocations)
	}
	return state
}

type deviceUsers []*cluster.Pod

// podsWithDevices lists the cluster's pods that hold or claim devices. The list must not be changed.
func podsWithDevices(view *cluster.View) []*cluster.Pod {
	return cluster.Derived(view, func() (users deviceUsers) {
		pods := slices.Clone(view.Unscheduled())
		for _, node := range view.Nodes {
			pods = append(pods, node.Pods...)
		}
		return slices.DeleteFunc(pods, func(pod *cluster.Pod) bool {
			backed := func(a cluster.Amount) bool { return device.ClassBehind(view, a.Name) != nil }
			return len(pod.Spec.ResourceClaims) == 0 && !slices.ContainsFunc(pod.Requests, backed)
		})
	})
}
