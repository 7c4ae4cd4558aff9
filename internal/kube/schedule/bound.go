package schedule

import "github.com/berth/berth/internal/cluster"

// Guarantee is the bound of a filter: a promise from which a proof can argue without
// playing any history. Each type says what the pods of a state can do to the verdict.
type Guarantee interface{ bound() }

// Exclusion promises that pods only close nodes: a pod that one of the
// counters counts closes its domain, and one that clashes closes its node.
type Exclusion struct {
	Counters []*Counter
	// Clashes may be nil.
	Clashes func(other *Template) bool
}

// Attraction promises that, once each of the counters counts a pod, further pods only open nodes.
type Attraction struct{ Counters []*Counter }

// Skew promises that a node is closed only by these constraints.
type Skew struct{ Spreads []*Spread }

// Amounts promises that a node is closed only by having less of a Dimension free than Usage.Demand gives.
type Amounts struct{}

// Stock promises that a node is closed only once other pods have taken enough of something that it has.
// No preemption gives it back.
type Stock struct {
	// Left is how much they must take of a node while none is placed, and 0 if it is closed already.
	Left func(n cluster.NodeID) int64
	// Takes is the most that one pod of a template takes.
	Takes func(other *Template) int64
}

// Confinement promises that a node is closed only by the pod's claims: by
// where their Outcomes reach, or by another user of one that is Contended.
type Confinement struct{}

func (Exclusion) bound()   {}
func (Attraction) bound()  {}
func (Skew) bound()        {}
func (Amounts) bound()     {}
func (Confinement) bound() {}
func (Stock) bound()       {}
