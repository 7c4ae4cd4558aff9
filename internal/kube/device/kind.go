package device

import (
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/cluster"
)

// deviceKinds says which devices, and which nodes, no claim of the view can tell apart.
type deviceKinds struct {
	// ofDevice is by index. The allocator takes the first device that suits, so
	// two are alike only if no other kind stands between them.
	ofDevice []cluster.Digest
	ofNode   []cluster.Digest
}

func (inv *Inventory) kindsOf() *deviceKinds {
	return inv.kinds.Get(struct{}{}, func() *deviceKinds {
		k := &deviceKinds{
			ofDevice: make([]cluster.Digest, len(inv.devices)),
			ofNode:   make([]cluster.Digest, len(inv.view.Nodes)),
		}
		asked := inv.asked()
		for _, at := range inv.homes {
			var last cluster.Digest
			runs := 0
			for _, d := range inOrderOfAllocation(at.devices) {
				if looks := inv.looks(d, asked); looks != last {
					last, runs = looks, runs+1
				}
				k.ofDevice[d.index] = last.Int(runs)
			}
		}
		for _, node := range inv.view.Nodes {
			k.ofNode[node.ID] = inv.nodeKind(node, k)
		}
		return k
	})
}

func inOrderOfAllocation(devices []*Device) []*Device {
	return slices.SortedStableFunc(slices.Values(devices), func(a, b *Device) int {
		return slices.Compare(
			[]string{a.slice.Spec.Driver, a.slice.Spec.Pool.Name},
			[]string{b.slice.Spec.Driver, b.slice.Spec.Pool.Name},
		)
	})
}

func (inv *Inventory) nodeKind(node *cluster.Node, k *deviceKinds) (kind cluster.Digest) {
	at := inv.homeOf(node)
	for _, d := range at.devices {
		kind += k.ofDevice[d.index]
	}
	for _, slice := range at.slices {
		if len(slice.Spec.SharedCounters) > 0 {
			kind += digestOf(slice.Spec.SharedCounters)
		}
	}
	described := describe(node)
	for _, d := range inv.homes[""].devices {
		name, all, selector := d.NodeName, d.AllNodes, d.NodeSelector
		if spec := &d.slice.Spec; !ptr.Deref(spec.PerDeviceNodeSelection, false) {
			name, all, selector = nil, spec.AllNodes, spec.NodeSelector
		}
		// A selector that cannot be read reaches no node, and the allocator reports it.
		reaches, _ := structured.NodeMatches(inv.features, described, ptr.Deref(name, ""), ptr.Deref(all, false), selector)
		if reaches {
			kind += k.ofDevice[d.index]
		}
	}
	return kind
}

// describe gives a node in the form that the allocator reads.
func describe(node *cluster.Node) *corev1.Node {
	described := &corev1.Node{}
	described.Name, described.Labels = homeName(node), node.Labels
	return described
}

// asked is all that the view's classes and claims ask about devices.
type asked struct {
	expressions, attributes []string
	capacity                bool
}

func (inv *Inventory) asked() asked {
	expressions, attributes, capacity := map[string]bool{}, map[string]bool{}, false
	add := func(selectors []resourceapi.DeviceSelector) {
		for _, selector := range selectors {
			if selector.CEL != nil {
				expressions[selector.CEL.Expression] = true
			}
		}
	}
	addClaim := func(claim *resourceapi.DeviceClaim) {
		for i := range claim.Requests {
			for _, option := range optionsOf(&claim.Requests[i]) {
				add(option.Selectors)
				capacity = capacity || option.Capacity != nil
			}
		}
		for _, constraint := range claim.Constraints {
			attributes[string(ptr.Deref(constraint.MatchAttribute, ptr.Deref(constraint.DistinctAttribute, "")))] = true
		}
	}
	view := inv.view
	for class := range cluster.Each[*resourceapi.DeviceClass](view, "DeviceClass", "") {
		add(class.Spec.Selectors)
	}
	for _, namespace := range view.NamespacesWith(claimKind) {
		for claim := range cluster.Each[*resourceapi.ResourceClaim](view, claimKind, namespace) {
			addClaim(&claim.Spec.Devices)
		}
	}
	for _, namespace := range view.NamespacesWith(templateKind) {
		for template := range cluster.Each[*resourceapi.ResourceClaimTemplate](view, templateKind, namespace) {
			addClaim(&template.Spec.Spec.Devices)
		}
	}
	return asked{slices.Sorted(maps.Keys(expressions)), slices.Sorted(maps.Keys(attributes)), capacity}
}

// looks is equal for devices that give the same answer to all that is asked.
func (inv *Inventory) looks(d *Device, asked asked) cluster.Digest {
	looks := cluster.Digest(0).Text(d.slice.Spec.Driver)
	for _, expression := range asked.expressions {
		set := inv.matching(expression)
		looks = looks.Flag(set.has(d)).Flag(set.failing.Test(uint(d.index)))
	}
	for name, value := range d.Attributes {
		if slices.Contains(asked.attributes, string(name)) ||
			slices.Contains(asked.attributes, d.slice.Spec.Driver+"/"+string(name)) {
			looks += digestOf(value).Text(string(name))
		}
	}
	if asked.capacity || !d.plain() {
		looks = looks.And(digestOf(d.Capacity))
	}
	if !d.plain() {
		looks = looks.Text(d.Name).Flag(d.whole).Flag(ptr.Deref(d.AllowMultipleAllocations, false)).
			And(digestOf(d.Taints)).And(digestOf(d.ConsumesCounters)).Int(len(d.BindingConditions))
	}
	if !d.local() {
		looks = looks.Int(d.index)
	}
	return looks
}

// digestOf is equal for equal values of the API, all of which can be written as JSON.
func digestOf[T any](value T) cluster.Digest {
	text, _ := json.Marshal(value)
	return cluster.Digest(0).Text(string(text))
}

// NodeKind is equal for nodes that offer claims the same, while none of their devices is taken.
func (inv *Inventory) NodeKind(n cluster.NodeID) cluster.Digest { return inv.kindsOf().ofNode[n] }
