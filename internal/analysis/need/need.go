// Package need works out how many pods a workload must have running, with
// which others it counts as one, and on which it depends.
package need

import (
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/report"
)

// Basis is how a need is known.
type Basis uint8

// The bases.
const (
	// Default is one pod of two or more, and none of one.
	Default Basis = iota
	// Recognised is the majority of a well-known quorum system.
	Recognised
	Stated
)

// Level says which needs are judged.
type Level uint8

// The levels.
const (
	All Level = iota
	// FirmOnly leaves out the default need, which never gives more than a note.
	FirmOnly
	None
)

// Quorum is some workloads that count as one, and how many of their pods must run.
type Quorum struct {
	// Members has one workload, or those of a group in order of name.
	Members []*control.Workload
	// Group is empty for a workload by itself.
	Group          string
	Replicas, Pods int
	// Majority is true where Pods follows from that rule.
	Majority bool
	Basis    Basis
	// Source is what states the need, or the image by which System was recognised.
	Source Value
	System string
	// Via is the statement by which the judged workload depends on this quorum. It is nil for the workload's own.
	Via *Value
}

// Firm reports whether the need is more than a default.
func (q *Quorum) Firm() bool { return q.Basis != Default || q.Via != nil }

// Name says who the quorum is, as in "StatefulSet db".
func (q *Quorum) Name() string {
	if len(q.Members) > 1 {
		return "the group " + q.Group
	}
	return q.Members[0].Kind + " " + q.Members[0].Name
}

// Service is all that must run for one workload to be available.
type Service struct {
	Workload *control.Workload
	Own      *Quorum
	// Dependencies includes those of its dependencies.
	Dependencies []*Quorum
	// Mistakes names the values that mean nothing.
	Mistakes []string
}

// In lists the quorums that a phase could break.
func (s *Service) In(phase *scenario.Phase) []*Quorum {
	var quorums []*Quorum
	acceptsGap := phase.Means == scenario.Updating && !s.Own.Firm() &&
		s.Workload.Latest().Definition().Update.Order == kinds.Recreate
	if s.Own.Pods > 0 && !acceptsGap {
		quorums = append(quorums, s.Own)
	}
	if phase.Displaces() {
		quorums = append(quorums, s.Dependencies...)
	}
	return quorums
}

// Report describes the need, or returns nil if it is only the default.
func (s *Service) Report() *report.Need {
	if !s.Own.Firm() && len(s.Dependencies) == 0 {
		return nil
	}
	group, dependencies := s.Others()
	return &report.Need{Pods: s.Own.Pods, Of: s.Own.Replicas, Group: names(group), DependsOn: names(dependencies)}
}

// Others lists the workloads that Report names: those that count as one, and those that are depended on.
func (s *Service) Others() (group, dependencies []*control.Workload) {
	if len(s.Own.Members) > 1 {
		group = s.Own.Members
	}
	for _, q := range s.Dependencies {
		dependencies = append(dependencies, q.Members...)
	}
	return group, dependencies
}

func names(workloads []*control.Workload) (list []string) {
	for _, w := range workloads {
		list = append(list, w.String())
	}
	return list
}
