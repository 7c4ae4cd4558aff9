package schedule

import (
	"fmt"
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/kube/device"
)

// Devices keeps the nodes on which a pod's resource claims have, or can get, their devices.
// The scheduler does not preempt for a device.
var Devices = &Rule{
	Plugin: "DynamicResources", Stage: Claims, Kubelet: true, Compile: compileDevices,
	Footprint: func(view *cluster.View, pod *AdmittedPod) Footprint {
		claims, _ := pod.claimedDevices(view, nil)
		return Footprint{Devices: len(claims) > 0}
	},
	Unmodelled: func(view *cluster.View, pod *AdmittedPod) []string {
		_, unknown := pod.claimedDevices(view, nil)
		return unknown
	},
}

func (p *AdmittedPod) claimedDevices(view *cluster.View, facts *fact.Set) ([]*device.Claim, []string) {
	return device.ClaimsOf(view, p.Namespace, p.Spec, p.Requests, facts)
}

func compileDevices(s *State, t *Template) *Filter {
	if t.deviceClaims, _ = t.claimedDevices(s.View, s.Facts); len(t.deviceClaims) == 0 {
		return nil
	}
	if s.devices == nil {
		s.devices = newDeviceUse(s)
	}
	use := s.devices
	t.devices, t.deviceDemands = use, use.Demands(t.deviceClaims)
	counted := use.Counted(t.deviceClaims)
	filter := &Filter{
		Keep: func(p *Pod, nodes cluster.NodeSet) {
			outlook := use.outlookOf(p.Template)
			for n := range nodes.All() {
				if !outlook.passes(n) {
					nodes.Remove(n)
				}
			}
		},
		Passes:   func(p *Pod, n cluster.NodeID) bool { return use.outlookOf(p.Template).passes(n) },
		Refusals: func(p *Pod, n cluster.NodeID) []Refusal { return use.outlookOf(p.Template).refusals(n) },
		Layout: func(Plan) Layout {
			return Layout{Sets: append(t.listingSets(s.View), use.alike()...), PerNode: true, Sticky: !counted}
		},
	}
	if counted && use.heldAsClaimed(t.deviceDemands) {
		filter.Bound = Stock{
			Left:  func(n cluster.NodeID) int64 { return use.left(t, n) },
			Takes: func(other *Template) int64 { return takenOf(t.deviceDemands, other.deviceDemands) },
		}
	}
	return filter
}

// listingSets holds, for each extended resource that a class backs, the nodes that list it themselves.
func (t *Template) listingSets(view *cluster.View) (sets []cluster.NodeSet) {
	for _, c := range t.deviceClaims {
		if c.Resource != "" {
			sets = append(sets, view.NodesWhere(func(node *cluster.Node) bool { return !needsClaim(c, node) }))
		}
	}
	return sets
}

func needsClaim(c *device.Claim, node *cluster.Node) bool {
	return c.Resource == "" || node.Allocatable.Of(c.Resource) == 0
}

// takenOf is the most that some demands take of the devices that others can use.
func takenOf(wanted, taking []device.Demand) (count int64) {
	for _, demand := range taking {
		if slices.ContainsFunc(wanted, func(other device.Demand) bool { return other.Set.Meets(demand.Set) }) {
			count += demand.Count
		}
	}
	return count
}

// left is how many devices other pods must take of a node before it can refuse the template's.
func (use *deviceUse) left(t *Template, n cluster.NodeID) int64 {
	least, node := int64(cluster.Unlimited), use.state.View.Nodes[n]
	if !use.outlookOf(t).passes(n) {
		return 0
	}
	if !slices.ContainsFunc(t.deviceClaims, func(c *device.Claim) bool { return needsClaim(c, node) }) {
		return least
	}
	// A claim with a device on the network may hold some of the node's too.
	standing := slices.Concat(use.standing[n], use.standingRemote)
	for i, demand := range t.deviceDemands {
		least = min(least, use.Free(demand.Set, n, standing)-takenOf(t.deviceDemands[i:i+1], t.deviceDemands)+1)
	}
	return max(least, 0)
}

// deviceOutlook is a template's claims at one moment.
type deviceOutlook struct {
	*deviceUse
	template *Template
	// allocated holds the devices of the shared claims that have some, and open the other claims.
	allocated, remote []*device.Allocation
	open              []*device.Claim
	// full is nil, or a shared claim that takes no more pods.
	full *device.Claim
}

func (use *deviceUse) outlookOf(t *Template) *deviceOutlook {
	outlook := &deviceOutlook{deviceUse: use, template: t, remote: use.remoteAllocations()}
	for _, c := range t.deviceClaims {
		if a := use.allocationOf(c); a != nil && c.Problem == "" {
			outlook.allocated = append(outlook.allocated, a)
			if use.fullyReserved(c) {
				outlook.full = c
			}
		} else {
			outlook.open = append(outlook.open, c)
		}
	}
	return outlook
}

func (o *deviceOutlook) openOn(n cluster.NodeID) []*device.Claim {
	listed := func(c *device.Claim) bool { return !needsClaim(c, o.state.View.Nodes[n]) }
	if !slices.ContainsFunc(o.open, listed) {
		return o.open
	}
	return slices.DeleteFunc(slices.Clone(o.open), listed)
}

func (o *deviceOutlook) passes(n cluster.NodeID) bool {
	elsewhere := func(a *device.Allocation) bool { return !allows(a.Nodes, n) }
	return o.full == nil && !slices.ContainsFunc(o.allocated, elsewhere) && o.fits(o.openOn(n), n)
}

func (o *deviceOutlook) fits(claims []*device.Claim, n cluster.NodeID) bool {
	if len(claims) == 0 {
		return true
	}
	// Only the scheduler allocates.
	if o.template.SkipsScheduler() || slices.ContainsFunc(claims, func(c *device.Claim) bool { return c.Problem != "" }) {
		return false
	}
	fits, err := o.Fits(n, claims, o.takenOn(n, o.remote))
	if err != nil {
		o.state.Guess("a node on which devices cannot be allocated is taken to refuse the pod: " + err.Error())
	}
	return fits
}

func (o *deviceOutlook) refusals(n cluster.NodeID) (refusals []Refusal) {
	if o.full != nil {
		refusals = append(refusals, plainly(
			fmt.Sprintf("ResourceClaim %s has its limit of %d pods", o.full.Name, device.MostUsers),
			"give each pod a claim from a template",
		))
	}
	for _, a := range o.allocated {
		if !allows(a.Nodes, n) {
			refusals = append(refusals, plainly(
				"cannot use the devices of ResourceClaim "+a.Claim.Name+", which "+reachedFrom(o.state.View, a.Nodes),
				"stop the pods that use ResourceClaim "+a.Claim.Name+", or give each pod a claim from a template",
			))
		}
	}
	open := o.openOn(n)
	for i, c := range open {
		switch name := c.Kind + " " + c.Name; {
		case c.Problem != "":
			refusals = append(refusals, plainly(name+" "+c.Problem, "create what "+name+" needs"))
		case o.template.SkipsScheduler():
			refusals = append(refusals, plainly(name+" has no devices", "let the scheduler pick the node"))
		case !o.fits(open[i:i+1], n):
			refusals = append(refusals, o.shortOfDevices(c, n))
		}
	}
	if len(refusals) == 0 && !o.fits(open, n) {
		return []Refusal{plainly("has too few free devices for all the claims", "free devices on it, or claim fewer")}
	}
	return refusals
}

func (o *deviceOutlook) shortOfDevices(c *device.Claim, n cluster.NodeID) Refusal {
	if demands := o.Demands([]*device.Claim{c}); len(demands) == 1 && !demands[0].All {
		free, wanted := o.Free(demands[0].Set, n, o.takenOn(n, o.remote)), demands[0].Count
		if free < wanted {
			return Refusal{
				Has: free, Wants: wanted, Gap: 0.9 * float64(wanted-free) / float64(wanted),
				Rule:    "has too few devices of class " + demands[0].Class,
				Numbers: fmt.Sprintf("%d free, %d asked", free, wanted),
				Remedy:  fmt.Sprintf("free or add %s on it", fact.Count(int(wanted-free), "such device")),
			}
		}
	}
	return plainly("has no free devices that suit "+c.Kind+" "+c.Name, "free such devices on it, or ask for others")
}
