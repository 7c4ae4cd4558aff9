// Package provision decides where a new volume goes.
//
// [Validate], [Canonical], [Matches] and [Flatten] work on the
// allowedTopologies of a StorageClass. [Zones] is the whole zone decision of a
// provisioner, with the round-robin that spreads a StatefulSet's claims.
// [NewRequirement] builds the requisite and preferred topologies of a CSI
// CreateVolume call, [Requirement.Pick] answers them on the driver's side, and
// [NodeAffinity] turns the answer into a PersistentVolume's node affinity.
//
// The subpackage csitopology converts to and from CSI's own types, so that this
// package does not bring gRPC with it.
//
// No function changes its arguments or talks to a cluster, and equal arguments
// give equal results.
package provision
