package locality

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Volume is one of a pod's claims, with the volume that it is bound to.
type Volume struct {
	// Claim is the name of the PersistentVolumeClaim.
	Claim string
	// PV is nil where the claim is missing or not bound.
	PV *corev1.PersistentVolume
}

// Decision is what a pod's volumes ask of its placement. The zero value asks nothing.
type Decision struct {
	// Required holds the nodes that own every durability volume, sorted. It is
	// empty where no such volume has an owner, and where the pod is denied.
	Required []string
	// Preferred holds the owners of availability volumes, in order of name.
	Preferred []Preference
	// Denial is set where the pod cannot run without losing data.
	Denial *Denial
	// Warnings are remarks for whoever creates the pod.
	Warnings []string
}

// Preference is a node that holds some of a pod's availability volumes.
type Preference struct {
	Node string
	// Weight is in proportion to their number: 100 for the node with the most,
	// and at least 1.
	Weight int32
}

// Decide says where a pod may run, given the volumes of its claims.
//
// The owners of durability volumes are intersected. A durability volume with
// no owner is left to the scheduler if it has node affinity of its own, and
// denies the pod if not. Volumes of other drivers, and those with no PV, are
// passed over.
func (ds Drivers) Decide(pod *corev1.PodSpec, volumes []Volume) Decision {
	var d Decision
	var owned, ownerless []Claim
	held := map[string]int{}
	for _, v := range byClaim(volumes) {
		r, ok := ds.Inspect(v.PV)
		if !ok {
			continue
		}
		if r.unknownMode != "" {
			d.warnf("claim %s has the unknown mode %q, and counts as %s", v.Claim, r.unknownMode, r.Mode)
		}
		claim := Claim{Name: v.Claim, Volume: v.PV.Name, Owners: r.Owners}
		switch {
		case r.Mode == Availability:
			for _, node := range r.Owners {
				held[node]++
			}
			if pod.NodeName != "" && len(r.Owners) > 0 && !slices.Contains(r.Owners, pod.NodeName) {
				d.warnf("%s, so it will be empty on nodeName %s", claim.describe(), pod.NodeName)
			}
		case len(r.Owners) > 0:
			owned = append(owned, claim)
		case !hasNodeAffinity(v.PV):
			ownerless = append(ownerless, claim)
		}
	}
	d.Preferred = weigh(held)

	common := commonOwners(owned)
	switch {
	case len(ownerless) > 0:
		d.Denial = &Denial{Reason: NoOwner, Claims: ownerless}
	case len(owned) == 0:
	case len(common) == 0:
		d.Denial = &Denial{Reason: NoCommonOwner, Claims: owned}
	case pod.NodeName != "" && !slices.Contains(common, pod.NodeName):
		elsewhere := slices.DeleteFunc(owned, func(c Claim) bool { return slices.Contains(c.Owners, pod.NodeName) })
		d.Denial = &Denial{Reason: WrongNodeName, Claims: elsewhere, nodeName: pod.NodeName}
	default:
		d.Required = common
	}
	return d
}

func (d *Decision) warnf(format string, args ...any) {
	d.Warnings = append(d.Warnings, fmt.Sprintf(format, args...))
}

// byClaim sorts the bound volumes, and counts a claim that is mounted twice once.
func byClaim(volumes []Volume) []Volume {
	bound := slices.DeleteFunc(slices.Clone(volumes), func(v Volume) bool { return v.PV == nil })
	compare := func(a, b Volume) int {
		if a.Claim != b.Claim {
			return strings.Compare(a.Claim, b.Claim)
		}
		return strings.Compare(a.PV.Name, b.PV.Name)
	}
	slices.SortFunc(bound, compare)
	return slices.CompactFunc(bound, func(a, b Volume) bool { return compare(a, b) == 0 })
}

func hasNodeAffinity(pv *corev1.PersistentVolume) bool {
	affinity := pv.Spec.NodeAffinity
	return affinity != nil && affinity.Required != nil &&
		slices.ContainsFunc(affinity.Required.NodeSelectorTerms, func(t corev1.NodeSelectorTerm) bool { return !isEmpty(t) })
}

func commonOwners(claims []Claim) []string {
	if len(claims) == 0 {
		return nil
	}
	common := slices.Clone(claims[0].Owners)
	for _, c := range claims[1:] {
		common = slices.DeleteFunc(common, func(node string) bool { return !slices.Contains(c.Owners, node) })
	}
	return common
}

// maxWeight is the most that the API allows for a preferred term.
const maxWeight = 100

func weigh(held map[string]int) []Preference {
	most := 0
	for _, n := range held {
		most = max(most, n)
	}
	var preferred []Preference
	for _, node := range slices.Sorted(maps.Keys(held)) {
		preferred = append(preferred, Preference{Node: node, Weight: int32(max(1, maxWeight*held[node]/most))})
	}
	return preferred
}
