package schedule

import "github.com/berth/berth/internal/cluster"

// Status says what a scenario has done to the nodes. Its sets may be zero, and are never changed.
type Status struct {
	// Cordoned nodes are unschedulable, and carry the taint that says so.
	Cordoned cluster.NodeSet
	// Dead nodes stay registered, with the unreachable taints and no pods.
	Dead cluster.NodeSet
	// Absent nodes have not joined yet, or were deleted.
	Absent cluster.NodeSet
}

// Out reports whether a node is cordoned or dead.
func (s *State) Out(n cluster.NodeID) bool { return has(s.status.Cordoned, n) || has(s.status.Dead, n) }

func (s *Status) digest() cluster.Digest {
	return s.Cordoned.Digest().And(s.Dead.Digest()).And(s.Absent.Digest())
}

// has reads the zero set as empty.
func has(set cluster.NodeSet, n cluster.NodeID) bool { return set.Exists() && set.Has(n) }

// allows reads the zero set as all nodes.
func allows(set cluster.NodeSet, n cluster.NodeID) bool { return !set.Exists() || set.Has(n) }

// Status returns the state of the nodes.
func (s *State) Status() Status { return *s.status }

// SetStatus changes the state of the nodes.
func (s *State) SetStatus(status Status) {
	push(&s.trail, setStatus, &s.trail.statuses, s.status)
	s.status = &status
	s.refresh()
}

// refresh derives all that depends on the status.
func (s *State) refresh() {
	for _, t := range s.templates.all {
		t.admitNodes(s.status)
		for _, constraint := range t.spreads {
			constraint.findDomains(t, s.status)
		}
		for _, constraint := range t.softSpreads {
			constraint.findDomains(t, s.status)
		}
	}
	s.counts.recount(s.status, s.Pods)
}
