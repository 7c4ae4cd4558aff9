// Package conformance holds the tests in which a real Kubernetes control plane
// judges berth. docs/conformance.md describes them.
package conformance
