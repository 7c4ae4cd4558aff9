// Package device answers which devices a pod's claims get on a node, with the
// allocator that kube-scheduler uses for dynamic resource allocation.
package device

import (
	"cmp"
	"slices"

	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
)

// Inventory is the devices of a view. It may be used from many goroutines.
type Inventory struct {
	view     *cluster.View
	features structured.Features
	// homes holds what each node publishes, by its name. The empty name has what is not tied to one node.
	homes   map[string]*home
	devices []*Device
	byID    map[structured.DeviceID]*Device
	// early names a field of some slice or rule that this version of Kubernetes ignores unless a gate is switched on.
	early string

	matches     cluster.Memo[string, Set]
	kinds       cluster.Memo[struct{}, *deviceKinds]
	holdings    cluster.Memo[struct{}, *holdings]
	allocations cluster.Memo[cluster.Digest, outcome]
	verdicts    cluster.Memo[cluster.Digest, outcome]
}

type home struct {
	// slices are as published. In asWhole each counts the slices that its pool really has.
	slices, asWhole []*resourceapi.ResourceSlice
	devices         []*Device
}

// Device is one entry of a ResourceSlice.
type Device struct {
	*resourceapi.Device
	index  int
	slice  *resourceapi.ResourceSlice
	object *manifest.Object
	// whole is false while its pool lacks slices, or names a device twice.
	whole bool
}

// Of returns the inventory of a view.
func Of(view *cluster.View) *Inventory {
	return cluster.Derived(view, func() *Inventory {
		inv := &Inventory{
			view: view, homes: map[string]*home{"": {}}, byID: map[structured.DeviceID]*Device{},
			features: structured.Features{
				AdminAccess: true, PrioritizedList: true,
				ConsumableCapacity: view.Has(cluster.SharedDevices), PartitionableDevices: view.Has(cluster.SharedDevices),
				DeviceTaints: view.Has(cluster.DeviceTaints),
				// This selects the allocator that takes pools in order of name. The oldest takes them at random.
				DeviceBindingAndStatus: true,
			},
		}
		inv.readSlices()
		return inv
	})
}

type poolID struct{ driver, name string }

type pool struct {
	generation, slices int64
	names              []string
}

func (inv *Inventory) readSlices() {
	each := cluster.Each[*resourceapi.ResourceSlice](inv.view, "ResourceSlice", "")
	pools := map[poolID]*pool{}
	for slice := range each {
		id, generation := poolID{slice.Spec.Driver, slice.Spec.Pool.Name}, slice.Spec.Pool.Generation
		if pools[id] == nil || pools[id].generation < generation {
			pools[id] = &pool{generation: generation}
		}
		if p := pools[id]; p.generation == generation {
			p.slices++
			for i := range slice.Spec.Devices {
				p.names = append(p.names, slice.Spec.Devices[i].Name)
			}
			slices.Sort(p.names)
		}
	}
	for slice, object := range each {
		if p := pools[poolID{slice.Spec.Driver, slice.Spec.Pool.Name}]; p.generation == slice.Spec.Pool.Generation {
			inv.addSlice(inv.tainted(slice), object, p)
		}
	}
}

func (inv *Inventory) addSlice(slice *resourceapi.ResourceSlice, object *manifest.Object, p *pool) {
	whole := len(slices.Compact(slices.Clone(p.names))) == len(p.names) && p.slices == slice.Spec.Pool.ResourceSliceCount
	node := ptr.Deref(slice.Spec.NodeName, "")
	if inv.homes[node] == nil {
		inv.homes[node] = &home{}
	}
	at := inv.homes[node]
	recounted := *slice
	recounted.Spec.Pool.ResourceSliceCount = p.slices
	at.slices, at.asWhole = append(at.slices, slice), append(at.asWhole, &recounted)
	for i := range slice.Spec.Devices {
		d := &Device{Device: &slice.Spec.Devices[i], index: len(inv.devices), slice: slice, object: object, whole: whole}
		inv.devices, at.devices = append(inv.devices, d), append(at.devices, d)
		inv.byID[structured.MakeDeviceID(slice.Spec.Driver, slice.Spec.Pool.Name, d.Name)] = d
		if field := inv.earlyField(d); field != "" {
			inv.early = field + " in ResourceSlice " + slice.Name
		}
	}
}

func (inv *Inventory) earlyField(d *Device) string {
	switch {
	case len(d.Taints) > 0 && !inv.features.DeviceTaints:
		return "taints"
	case len(d.ConsumesCounters) > 0 && !inv.features.PartitionableDevices:
		return "consumesCounters"
	case d.slice.Spec.PerDeviceNodeSelection != nil && !inv.features.PartitionableDevices:
		return "perDeviceNodeSelection"
	case ptr.Deref(d.AllowMultipleAllocations, false) && !inv.features.ConsumableCapacity:
		return "allowMultipleAllocations"
	case len(d.BindingConditions) > 0 && !inv.view.Has(cluster.DeviceBinding):
		return "bindingConditions"
	case len(d.NodeAllocatableResources) > 0:
		return "nodeAllocatableResources"
	case len(d.slice.Spec.SkipNodeOperations) > 0:
		return "skipNodeOperations"
	case slices.ContainsFunc(d.ConsumesCounters, hasCompatibilityGroups):
		return "compatibilityGroups"
	}
	return ""
}

func hasCompatibilityGroups(c resourceapi.DeviceCounterConsumption) bool {
	return len(c.CompatibilityGroups) > 0
}

// tainted returns a slice with the taints that DeviceTaintRules put on its devices.
func (inv *Inventory) tainted(slice *resourceapi.ResourceSlice) *resourceapi.ResourceSlice {
	selects := func(wanted *string, name string) bool { return wanted == nil || *wanted == name }
	for rule, object := range cluster.Each[*resourceapi.DeviceTaintRule](inv.view, "DeviceTaintRule", "") {
		selector := rule.Spec.DeviceSelector
		if selector == nil || !selects(selector.Driver, slice.Spec.Driver) || !selects(selector.Pool, slice.Spec.Pool.Name) {
			continue
		}
		if !inv.view.Has(cluster.DeviceTaintRules) {
			inv.early = "taint in " + object.Kind + " " + rule.Name
			continue
		}
		slice = slice.DeepCopy()
		for i := range slice.Spec.Devices {
			if d := &slice.Spec.Devices[i]; selects(selector.Device, d.Name) {
				d.Taints = append(d.Taints, rule.Spec.Taint)
			}
		}
	}
	return slice
}

// local reports whether only one node can use the device.
func (d *Device) local() bool { return ptr.Deref(d.slice.Spec.NodeName, "") != "" }

// plain reports whether any claim that selects the device can have it while it is free, at no cost to other devices.
func (d *Device) plain() bool {
	return d.local() && d.whole && len(d.Taints) == 0 && len(d.ConsumesCounters) == 0 &&
		len(d.BindingConditions) == 0 && !ptr.Deref(d.AllowMultipleAllocations, false)
}

// homeName is the name under which a node's devices are published. A new node gets those of the node that it copies.
func homeName(node *cluster.Node) string {
	name := node.Name
	if node.Like != nil {
		name = node.Like.Name
	}
	return cmp.Or(node.Annotations[inventory.CopyOfAnnotation], name)
}

var nowhere = &home{}

func (inv *Inventory) homeOf(node *cluster.Node) *home {
	if name := homeName(node); name != "" && inv.homes[name] != nil {
		return inv.homes[name]
	}
	return nowhere
}

// classes gives the allocator a view's DeviceClasses.
type classes struct{ view *cluster.View }

func (c classes) List() (list []*resourceapi.DeviceClass, _ error) {
	for class := range cluster.Each[*resourceapi.DeviceClass](c.view, "DeviceClass", "") {
		list = append(list, class)
	}
	return list, nil
}

func (c classes) Get(name string) (*resourceapi.DeviceClass, error) {
	if class, _ := classNamed(c.view, name); class != nil {
		return class, nil
	}
	return nil, missingClassError(name)
}

type missingClassError string

func (e missingClassError) Error() string { return "DeviceClass " + string(e) + " does not exist" }

func classNamed(view *cluster.View, name string) (*resourceapi.DeviceClass, *manifest.Object) {
	return cluster.Get[*resourceapi.DeviceClass](view, "DeviceClass", "", name)
}
