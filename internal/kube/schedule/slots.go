package schedule

import (
	"fmt"
	"slices"

	storagev1 "k8s.io/api/storage/v1"

	"github.com/berth/berth/attach"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
)

// AttachLimits keeps the nodes that can attach a pod's volumes beside those that they have.
var AttachLimits = &Rule{
	Plugin: "NodeVolumeLimits", Stage: Room, Footprint: volumeFootprint, Compile: compileSlots,
	Words: "the attach limit of volumes", Local: true,
}

func compileSlots(s *State, _ *Template) *Filter {
	slots := &s.Usage.slots
	return &Filter{
		ByClaims: true, Keep: slots.keep, Refusals: slots.refusals, Bound: Amounts{},
		Layout: func(plan Plan) Layout {
			// A volume takes one slot, however many of the node's pods use it.
			return Layout{Sticky: slices.ContainsFunc(plan.Claims, func(c *Claim) bool {
				return c.Shared && c.slot().Dimension != nil
			})}
		},
	}
}

// attachSlots counts volumes against the limits of their drivers. Each driver with a limit is a dimension of usage.
type attachSlots struct {
	*Setup
	usage *Usage
}

func (s *attachSlots) refusals(p *Pod, n cluster.NodeID) (refusals []Refusal) {
	for _, d := range s.usage.dimensions {
		wanted, free := s.wanted(p, n, d), s.usage.free(n, d)
		if wanted == 0 || wanted <= free {
			continue
		}
		remedy := "move " + fact.Count(int(wanted-free), "volume") + " off it"
		if limit, _ := attach.Limit(s.View.Nodes[n].CSINode, d.Driver); int64(limit) < wanted {
			remedy = fmt.Sprintf("use fewer volumes, or add a node that attaches %d", wanted)
		}
		refusals = append(refusals, Refusal{
			Has: max(free, 0), Wants: wanted, Gap: 0.9,
			Rule:    "has too few attach slots for " + d.Driver,
			Numbers: fmt.Sprintf("%d free, %d asked", max(free, 0), wanted),
			Remedy:  remedy,
		})
	}
	return refusals
}

// slot is the attach slot that a volume takes. Its dimension is nil if it takes none.
type slot struct {
	*Dimension
	volume attach.Volume
}

// of returns the zero slot for a driver without limits.
func (s *attachSlots) of(volume attach.Volume) slot {
	driver := volume.Driver
	i := slices.IndexFunc(s.usage.dimensions, func(d *Dimension) bool { return d.Resource == "" && d.Driver == driver })
	if i >= 0 {
		return slot{s.usage.dimensions[i], volume}
	}
	limited := s.View.CachedNodes(cluster.Digest(0).Text("limited").Text(driver), func() cluster.NodeSet {
		return s.View.NodesWhere(func(n *cluster.Node) bool { _, ok := attach.Limit(n.CSINode, driver); return ok })
	})
	if limited.Empty() {
		return slot{}
	}
	node := s.View.Nodes[limited.First()]
	_, index := node.Driver(driver)
	if !s.Facts.Holds(fact.Fact{
		Object: node.CSIObject,
		Field:  fmt.Sprintf("spec.drivers[%d].allocatable.count", index),
		Common: "attach limit " + driver,
		Says: func() string {
			most := 0
			for n := range limited.All() {
				limit, _ := attach.Limit(s.View.Nodes[n].CSINode, driver)
				most = max(most, limit)
			}
			return fmt.Sprintf("a node attaches at most %s of %s", fact.Count(most, "volume"), driver)
		},
	}) {
		return slot{}
	}
	return slot{s.usage.addDimension(&Dimension{Driver: driver, Free: s.View.FreeSlots(driver)}), volume}
}

// anyCSINode stands for every node that has a limit, on all of which a volume counts alike.
var anyCSINode = &storagev1.CSINode{}

// slot returns the one that a claim takes. A claim that is not bound yet takes one of its class's driver.
func (c *Claim) slot() slot {
	if c.Volume != nil && c.Volume.Name != "" {
		return c.Volume.slot
	}
	return c.newSlot
}

// standingUse reports whether a volume is counted on a node without the
// state's pods, and whether a pod is the reason.
func (s *attachSlots) standingUse(node *cluster.Node, volume attach.Volume) (counted, byPod bool) {
	pods, counted := s.View.VolumesOn(node)[volume]
	if len(pods) == 0 {
		return counted, false
	}
	byPod = slices.ContainsFunc(pods, func(pod *cluster.Pod) bool { return !s.Lifted[pod] })
	return byPod, byPod
}

func (s *attachSlots) giveBack(at *nodeInfo) {
	for _, d := range s.usage.dimensions {
		if d.Resource != "" {
			continue
		}
		for volume := range s.View.VolumesOn(at.node) {
			if counted, _ := s.standingUse(at.node, volume); volume.Driver == d.Driver && !counted {
				at.lifted[d.Index]++
			}
		}
	}
}

func (s *attachSlots) use(at *nodeInfo, taken slot, sign int32) {
	i := slices.IndexFunc(at.slots, func(use slotUse) bool { return use.volume == taken.volume })
	if i < 0 {
		i, at.slots = len(at.slots), append(at.slots, slotUse{volume: taken.volume})
	}
	at.slots[i].pods += sign
	emptied := at.slots[i].pods == 0
	if first := sign > 0 && at.slots[i].pods == 1; first || emptied {
		if counted, _ := s.standingUse(at.node, taken.volume); !counted {
			at.used[taken.Index] += int64(sign)
		}
	}
	if emptied {
		at.slots = slices.Delete(at.slots, i, i+1)
	}
}

// wanted counts a pod's volumes of one driver that no pod on the node
// uses. Like the scheduler, it counts again one that is only still attached.
func (s *attachSlots) wanted(p *Pod, n cluster.NodeID, d *Dimension) int64 {
	var wanted int64
	at := s.usage.touched(n)
	for i, claim := range p.Claims {
		taken := claim.slot()
		if taken.Dimension != d ||
			slices.ContainsFunc(p.Claims[:i], func(earlier *Claim) bool { return earlier.slot().volume == taken.volume }) {
			continue
		}
		if at != nil && slices.ContainsFunc(at.slots, func(use slotUse) bool { return use.volume == taken.volume }) {
			continue
		}
		if _, byPod := s.standingUse(s.View.Nodes[n], taken.volume); !byPod {
			wanted++
		}
	}
	return wanted
}

// keep refuses a node where used + wanted > limit for a driver of which any is wanted.
func (s *attachSlots) keep(p *Pod, nodes cluster.NodeSet) {
	for _, d := range s.usage.dimensions {
		var most int64
		for _, claim := range p.Claims {
			if claim.slot().Dimension == d {
				most++
			}
		}
		if most == 0 {
			continue
		}
		nearlyFull := nodes.Clone().Drop(s.usage.roomFor([]need{{d, most}}))
		for _, at := range s.usage.allTouched() {
			if at.free(d) < most {
				nearlyFull.Add(at.node.ID)
			}
		}
		for n := range nearlyFull.Keep(nodes).All() {
			if wanted := s.wanted(p, n, d); wanted > 0 && wanted > s.usage.free(n, d) {
				nodes.Remove(n)
			}
		}
	}
}
