package device

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
)

// Allocation is the devices of one claim. It is never changed.
type Allocation struct {
	// Claim is zero for one that a single pod has.
	Claim manifest.Ref
	// Node is that of its local devices, or NoNode.
	Node cluster.NodeID
	// Nodes can use it. It is zero for all.
	Nodes cluster.NodeSet
	// Remote is true if it has a device that is not tied to one node.
	Remote bool
	// Digest is equal for allocations that differ only in the names of like devices.
	Digest cluster.Digest

	// taken and results go together. Admin access takes nothing.
	taken   []*Device
	results []resourceapi.DeviceRequestAllocationResult
	exact   cluster.Digest
	// options names the requests, each with the option that met it.
	options []string
}

// Among counts its devices in a set.
func (a *Allocation) Among(set Set) (count int64) {
	for _, d := range a.taken {
		if set.has(d) {
			count++
		}
	}
	return count
}

// newAllocation reads the allocator's result for a node, or with NoNode the status of a claim.
func (inv *Inventory) newAllocation(
	claim manifest.Ref,
	result *resourceapi.AllocationResult,
	n cluster.NodeID,
) *Allocation {
	a := &Allocation{Claim: claim, Node: cluster.NoNode}
	for _, one := range result.Devices.Results {
		a.options = append(a.options, one.Request)
		d := inv.byID[structured.MakeDeviceID(one.Driver, one.Pool, one.Device)]
		if d == nil {
			continue
		}
		if a.Remote = a.Remote || !d.local(); d.local() {
			if a.Node = n; n == cluster.NoNode {
				a.Node = inv.view.NodeNamed(*d.slice.Spec.NodeName)
			}
		}
		if !ptr.Deref(one.AdminAccess, false) {
			share := digestOf(one.ConsumedCapacity)
			a.taken, a.results = append(a.taken, d), append(a.results, one)
			a.Digest, a.exact = a.Digest+inv.kindsOf().ofDevice[d.index].And(share), a.exact+share.Int(d.index)
		}
	}
	switch {
	case a.Node != cluster.NoNode:
		a.Nodes = inv.view.NodesOf(a.Node)
	case result.NodeSelector != nil:
		a.Nodes = inv.view.NodesInAnyTerm(result.NodeSelector.NodeSelectorTerms, nil)
	}
	return a
}

type outcome struct {
	allocations []*Allocation
	fits        bool
	err         error
}

// Fits reports whether Allocate would succeed. It answers once for all nodes that are alike.
func (inv *Inventory) Fits(n cluster.NodeID, claims []*Claim, taken []*Allocation) (bool, error) {
	key := inv.NodeKind(n)
	for _, c := range claims {
		key = key.And(c.digest)
	}
	for _, a := range taken {
		key += a.Digest.Flag(a.Node == n)
	}
	found := inv.verdicts.Get(key, func() outcome { return inv.remembered(n, claims, taken) })
	return found.fits, found.err
}

// Allocate gives each of the claims its devices on a node, or returns nil.
func (inv *Inventory) Allocate(n cluster.NodeID, claims []*Claim, taken []*Allocation) []*Allocation {
	return inv.remembered(n, claims, taken).allocations
}

func (inv *Inventory) remembered(n cluster.NodeID, claims []*Claim, taken []*Allocation) outcome {
	key := cluster.Digest(0).Int(int(n))
	for _, c := range claims {
		key = key.And(c.digest)
	}
	for _, a := range taken {
		key += a.exact.Flag(a.Node == n)
	}
	return inv.allocations.Get(key, func() outcome { return inv.allocate(n, claims, taken) })
}

// The allocator backtracks, and can take very long to refuse. The scheduler gives it ten seconds for a node.
const allocatorTime = 2 * time.Second

var errTooSlow = errors.New("the allocator takes too long")

func (inv *Inventory) allocate(n cluster.NodeID, claims []*Claim, taken []*Allocation) outcome {
	if inv.tooFew(n, claims, taken) {
		return outcome{}
	}
	node := inv.view.Nodes[n]
	ctx, cancel := context.WithTimeout(klog.NewContext(context.Background(), klog.Logger{}), allocatorTime)
	defer cancel()
	allocator, err := structured.NewAllocator(
		ctx,
		inv.features,
		stateOf(n, taken),
		classes{inv.view},
		inv.slicesFor(node, claims),
		expressions(),
	)
	if err != nil {
		return outcome{err: err}
	}
	asked := make([]*resourceapi.ResourceClaim, len(claims))
	for i, c := range claims {
		asked[i] = &resourceapi.ResourceClaim{Spec: resourceapi.ResourceClaimSpec{Devices: c.devices}}
		asked[i].Name = strconv.Itoa(i)
	}
	results, err := allocator.Allocate(ctx, describe(node), asked)
	switch {
	case err != nil && ctx.Err() != nil:
		return outcome{err: errTooSlow}
	case errors.Is(err, structured.ErrFailedAllocationOnNode) || err == nil && len(results) != len(claims):
		return outcome{}
	case err != nil:
		return outcome{err: err}
	}
	found := outcome{fits: true}
	for i, c := range claims {
		var shared manifest.Ref
		if c.Shared {
			shared = c.Ref
		}
		found.allocations = append(found.allocations, inv.newAllocation(shared, &results[i], n))
	}
	return found
}

// slicesFor gives the allocator a node's slices. In 1.34 only a request for all devices needs its pools whole.
func (inv *Inventory) slicesFor(node *cluster.Node, claims []*Claim) []*resourceapi.ResourceSlice {
	own, others := inv.homeOf(node), inv.homes[""]
	if inv.view.Has(cluster.WholePools) || slices.ContainsFunc(inv.Demands(claims), func(d Demand) bool { return d.All }) {
		return slices.Concat(own.slices, others.slices)
	}
	return slices.Concat(own.asWhole, others.asWhole)
}

// tooFew spares the allocator a refusal that it would reach only by trying every choice.
func (inv *Inventory) tooFew(n cluster.NodeID, claims []*Claim, taken []*Allocation) bool {
	var exact []Demand
	for _, c := range claims {
		for _, request := range c.devices.Requests {
			if r := request.Exactly; r != nil && !ptr.Deref(r.AdminAccess, false) {
				exact = append(exact, Demand{Set: inv.selected(r.DeviceClassName, r.Selectors), Count: r.Count})
			}
		}
	}
	home := slices.Concat(inv.homeOf(inv.view.Nodes[n]).devices, inv.homes[""].devices)
	return slices.ContainsFunc(exact, func(demand Demand) bool {
		if slices.ContainsFunc(home, func(d *Device) bool { return demand.Set.has(d) && !d.plain() }) {
			return false
		}
		var wanted int64
		for _, other := range exact {
			if demand.Set.bits.IsSuperSet(other.Set.bits) {
				wanted += other.Count
			}
		}
		return wanted > inv.Free(demand.Set, n, taken)
	})
}

func stateOf(n cluster.NodeID, taken []*Allocation) structured.AllocatedState {
	state := structured.AllocatedState{
		AllocatedDevices:         sets.New[structured.DeviceID](),
		AllocatedSharedDeviceIDs: sets.New[structured.SharedDeviceID](),
		AggregatedCapacity:       structured.NewConsumedCapacityCollection(),
	}
	for _, a := range taken {
		for i, result := range a.results {
			switch id := structured.MakeDeviceID(result.Driver, result.Pool, result.Device); {
			case a.taken[i].local() && a.Node != n:
				// A new node's devices have the names of those that it copies.
			case result.ShareID == nil:
				state.AllocatedDevices.Insert(id)
			default:
				state.AllocatedSharedDeviceIDs.Insert(structured.MakeSharedDeviceID(id, result.ShareID))
				state.AggregatedCapacity.Insert(structured.NewDeviceConsumedCapacity(id, result.ConsumedCapacity))
			}
		}
	}
	return state
}
