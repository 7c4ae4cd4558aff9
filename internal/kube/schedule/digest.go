package schedule

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
)

// Digest is equal for pods that differ at most in their node and their name.
func (p *Pod) Digest() cluster.Digest {
	digest := p.Tag.Int(p.Template.Index<<8 | int(p.Phase)<<1).Flag(p.Marked).With(uint64(p.Started))
	if p.UnmadeClaims > 0 {
		digest = digest.Int(int(p.UnmadeClaims))
	}
	if p.devices != nil {
		digest = digest.And(p.devices.digest)
	}
	for _, c := range p.Claims {
		digest = digest.And(c.digest()).Flag(c.Attached != cluster.NoNode && c.Attached == p.Node)
	}
	return digest
}

// digest leaves out the name of a claim that only one pod can use.
func (c *Claim) digest() cluster.Digest {
	digest := c.Request.digest
	if c.Volume != nil {
		digest = c.Volume.digest
	}
	if c.Shared {
		digest = digest.Text(c.Name)
	}
	return digest.Flag(c.Exists)
}

// Digest covers what no pod's digest does: the status, the claims that no placed pod uses, the volumes that are taken.
func (s *State) Digest() cluster.Digest {
	digest := s.status.digest()
	for _, c := range s.Storage.claims {
		if c.users == 0 {
			digest += c.digest().And(c.Tag)
		}
	}
	for _, v := range s.Storage.volumes.all {
		if v.taken != 0 {
			digest += v.stock()
		}
	}
	return digest
}

// Alike reports whether two pods differ at most in their node and their name.
func (p *Pod) Alike(other *Pod) bool {
	return p.Template == other.Template && p.Tag == other.Tag && p.Phase == other.Phase && p.Digest() == other.Digest()
}

// Alike reports whether two plans have the same template, and claims that act alike.
func (p Plan) Alike(other Plan) bool {
	return p.Template == other.Template &&
		slices.EqualFunc(p.Claims, other.Claims, func(a, b *Claim) bool { return a.digest() == b.digest() })
}
