package schedule

import (
	"cmp"
	"slices"

	"github.com/berth/berth/internal/cluster"
)

// unboundClaims lists a pod's claims that wait for it, the smallest first, as the scheduler matches them.
func unboundClaims(p *Pod) []*Claim {
	var unbound []*Claim
	for _, c := range p.Claims {
		if c.Volume == nil {
			unbound = appendOnce(unbound, c)
		}
	}
	slices.SortStableFunc(unbound, func(a, b *Claim) int { return cmp.Compare(a.Size, b.Size) })
	return unbound
}

// matchVolumes gives each claim the smallest free volume that the node
// reaches, else a new one. It offers each way of breaking ties to found, until that returns true.
func matchVolumes(claims []*Claim, n cluster.NodeID, chosen []*Volume, found func([]*Volume) bool) bool {
	if len(chosen) == len(claims) {
		return found(chosen)
	}
	c := claims[len(chosen)]
	best := c.best(func(v *Volume) bool { return allows(v.Reach, n) && !slices.Contains(chosen, v) })
	if len(best) == 0 && c.provisioner != nil && allows(c.askedOn(claims), n) && allows(c.selected, n) {
		best = []*Volume{c.volumeFor(n)}
	}
	return slices.ContainsFunc(
		best,
		func(v *Volume) bool { return matchVolumes(claims, n, append(slices.Clip(chosen), v), found) },
	)
}

// best lists the free candidates that tie for first place, one of each sort.
func (r *Request) best(usable func(*Volume) bool) []*Volume {
	var best []*Volume
	for _, v := range r.candidates {
		if v.taken != 0 || !usable(v) {
			continue
		}
		if len(best) > 0 && r.compare(best[0], v) != 0 {
			break
		}
		if !slices.ContainsFunc(best, v.interchangeable) {
			best = append(best, v)
		}
	}
	return best
}

func (v *Volume) interchangeable(other *Volume) bool {
	return v.stock() == other.stock()
}

// stock is equal for free volumes that would suit the same claims in the same way.
func (v *Volume) stock() cluster.Digest {
	digest := v.digest.With(uint64(v.size)).Text(cluster.VolumeClass(v.source))
	for _, mode := range v.source.Spec.AccessModes {
		digest = digest.Text(string(mode))
	}
	for key, value := range v.source.Labels {
		digest += cluster.Digest(0).Text(key).Text(value)
	}
	return digest
}

// Binding gives volumes to claims.
type Binding struct {
	Claims  []*Claim
	Volumes []*Volume
}

// Fails reports whether one of the volumes is never made.
func (b Binding) Fails() bool {
	return slices.ContainsFunc(b.Volumes, func(v *Volume) bool { return !v.Made() })
}

// BindingsOn lists the ways in which a pod's unbound claims are bound when it goes to a feasible node.
func (p *Pod) BindingsOn(n cluster.NodeID) []Binding {
	unbound := unboundClaims(p)
	if len(unbound) == 0 {
		return []Binding{{}}
	}
	var bindings []Binding
	matchVolumes(unbound, n, nil, func(volumes []*Volume) bool {
		bindings = append(bindings, Binding{unbound, volumes})
		return false
	})
	return bindings
}

// ImmediateBindings lists the volumes that a claim may be given now, with no
// pod to go by. Rivalled is false if no other claim's binding can change that list.
func (c *Claim) ImmediateBindings() (volumes []*Volume, rivalled bool) {
	if !c.Exists || c.Volume != nil || !c.Immediate {
		return nil, false
	}
	if best := c.best(func(*Volume) bool { return true }); len(best) > 0 {
		return best, true
	}
	if c.provisioner == nil {
		return nil, false
	}
	return c.provisioner.chosen, false
}

// Bind applies a binding.
func (s *State) Bind(binding Binding) {
	for i, c := range binding.Claims {
		volume := binding.Volumes[i]
		if volume.Name != "" {
			s.SetCell(&volume.taken, 1)
		}
		s.SetClaim(c, ClaimState{Exists: true, Volume: volume, Attached: cluster.NoNode})
	}
}

// Made reports whether the volume exists or can be made.
func (v *Volume) Made() bool { return v.Name != "" || !v.Usable.Exists() || !v.Usable.Empty() }
