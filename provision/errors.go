package provision

import "errors"

// Every error of this package wraps one of these; match them with [errors.Is].
var (
	// ErrConflict means that two inputs were given that exclude each other.
	ErrConflict = errors.New("conflicting settings")
	// ErrInvalid means that an input is malformed, such as an empty item in a list of zones.
	ErrInvalid = errors.New("invalid setting")
	// ErrUnknownKey means that allowedTopologies uses a key that is not the driver's.
	ErrUnknownKey = errors.New("unknown topology key")
	// ErrNoTopology means that the inputs leave no zone or topology at all.
	ErrNoTopology = errors.New("no topology to provision in")
	// ErrNodeTopology means that the selected node lacks a topology label, or the driver has no keys there.
	ErrNodeTopology = errors.New("the topology of the selected node is not known")
	// ErrNodeNotAllowed means that the selected node lies outside the places where the volume may go.
	ErrNodeNotAllowed = errors.New("the selected node is outside the allowed topologies")
	// ErrNotEnough means that there are fewer zones or topologies than replicas.
	ErrNotEnough = errors.New("not enough topologies")
	// ErrTooMany means that allowedTopologies expands to more than [MaxTopologies].
	ErrTooMany = errors.New("too many topologies")
)
