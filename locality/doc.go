// Package locality keeps pods with their data.
//
// Some CSI drivers keep a volume on one node and record that node in the
// PersistentVolume's metadata, which the scheduler does not read. A pod that
// lands elsewhere gets an empty volume, and the old data is deleted.
//
// [Drivers.Decide] turns a pod and its volumes into a [Decision], and
// [Decision.Apply] writes that decision as node affinity. Neither talks to a
// cluster. The decision does not depend on the order of the volumes, and
// applying it twice changes nothing.
package locality
