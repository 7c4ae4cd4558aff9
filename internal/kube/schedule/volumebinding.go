package schedule

import (
	"slices"

	"github.com/berth/berth/attach"
	"github.com/berth/berth/internal/cluster"
)

// VolumeBinding keeps the nodes that reach a pod's volumes, and on which its unbound claims can get some.
var VolumeBinding = &Rule{
	Plugin: "VolumeBinding", Stage: Claims, Kubelet: true, Footprint: volumeFootprint,
	Words: "the place of volumes", Local: true,
	Compile: func(s *State, _ *Template) *Filter {
		b := volumeBinder{s.View, s.Storage.csi}
		return &Filter{
			ByClaims: true, Keep: b.keep, Refusals: b.refusals, Layout: b.layout, Bound: Confinement{},
		}
	},
}

func volumeFootprint(_ *cluster.View, pod *AdmittedPod) (footprint Footprint) {
	for i := range pod.Spec.Volumes {
		volume := &pod.Spec.Volumes[i]
		if volume.PersistentVolumeClaim != nil {
			footprint.Claims = append(footprint.Claims, volume.PersistentVolumeClaim.ClaimName)
		}
		_, claimed := cluster.ClaimName("", volume)
		if _, inline := attach.OfInlineVolume(volume, pod.Namespace, anyCSINode); claimed || inline {
			footprint.Volumes++
		}
	}
	return footprint
}

// volumeBinder judges nodes by a pod's claims. All that changes is in the claims themselves.
type volumeBinder struct {
	view *cluster.View
	csi  csiDrivers
}

func (b volumeBinder) layout(plan Plan) (layout Layout) {
	for _, c := range plan.Claims {
		for _, v := range c.Outcomes() {
			layout.Sets = append(layout.Sets, v.Reach, v.Kept, v.Usable)
		}
		if c.Volume == nil {
			layout.Sets = append(layout.Sets, c.Provisionable, c.selected, c.misled)
		}
		if c.Holder != cluster.NoNode {
			layout.Sets = append(layout.Sets, b.view.NodesOf(c.Holder))
		}
	}
	layout.Sticky = slices.ContainsFunc(plan.Claims, func(c *Claim) bool { return c.Shared && c.Contended() })
	return layout
}

// keep applies what the scheduler knows of a pod's claims, but for attach limits.
func (b volumeBinder) keep(p *Pod, nodes cluster.NodeSet) {
	matching := false
	for _, c := range p.Claims {
		switch {
		case !c.Exists, c.Deleted, c.Volume == nil && (c.Immediate || p.Template.SkipsScheduler()):
			nodes.Clear()
			return
		case p.Template.SkipsScheduler():
		case c.Volume != nil:
			nodes.Keep(c.Volume.Reach).Keep(c.Volume.Kept)
			if driver := c.Volume.slot.volume.Driver; c.Volume.Usable.Exists() && b.csi.schedulerChecks(driver) {
				nodes.Keep(c.Volume.Usable)
			}
		case len(c.candidates) > 0:
			matching = true
		case c.provisioner == nil:
			nodes.Clear()
			return
		default:
			nodes.Keep(c.askedOn(p.Claims)).Keep(c.selected)
		}
	}
	if matching {
		unbound := unboundClaims(p)
		for n := range nodes.All() {
			if !matchVolumes(unbound, n, nil, func([]*Volume) bool { return true }) {
				nodes.Remove(n)
			}
		}
	}
}

func (b volumeBinder) refusals(p *Pod, n cluster.NodeID) []Refusal {
	var refusals []Refusal
	refuse := func(c *Claim, rule, remedy string) {
		refusals = append(refusals, plainly("claim "+c.Name+" "+rule, remedy))
	}
	for _, c := range p.Claims {
		alone := &Pod{Plan: Plan{Template: p.Template, Claims: []*Claim{c}}}
		passes := b.view.NodesOf(n)
		b.keep(alone, passes)
		switch {
		case c.Volume == nil && c.Source.Claim == nil:
			refuse(c, "does not exist", "create claim "+c.Name)
		case c.Deleted:
			refuse(c, "is being deleted", "create claim "+c.Name+" anew")
		case !passes.Empty():
		case c.Volume != nil && !c.Volume.Made():
			refuse(c, "waits for a volume that no driver makes", "run the driver of class "+c.Class+" on the selected node")
		case c.Volume != nil:
			refuse(
				c,
				"has a volume that "+reachedFrom(b.view, b.view.AllNodes().Clone().Keep(c.Volume.Reach).Keep(c.Volume.Kept)),
				"have a node with room where volume "+c.Volume.Name+" is, or move its data",
			)
		case c.Immediate:
			refuse(c, "is not bound", "give claim "+c.Name+" a volume, or a StorageClass that makes one")
		case c.provisioner == nil:
			refuse(c, "finds no free volume there", "add a volume of class "+c.Class+" that it reaches")
		case !allows(c.copiedOn, n):
			refuse(
				c,
				"copies a volume that "+reachedFrom(b.view, c.copiedOn),
				"let the pod run where the source of claim "+c.Name+" is",
			)
		case !allows(c.provisioner.allowed, n):
			refuse(c, "may not have a volume there by allowedTopologies", "widen allowedTopologies of class "+c.Class)
		default:
			refuse(c, "finds too little storage capacity there", "add capacity of class "+c.Class+", or ask for less")
		}
	}
	together := b.view.NodesOf(n)
	if b.keep(p, together); len(refusals) == 0 && together.Empty() {
		refusals = append(refusals, plainly("has too few free volumes for all the claims", "add volumes that it reaches"))
	}
	return refusals
}
