package report

// Ignored says why a finding or a piece of advice does not count towards the
// exit status. It stays in the report, so that nothing is lost silently.
type Ignored struct {
	By     IgnoredBy `json:"by"`
	Reason string    `json:"reason,omitempty"`
}

// IgnoredBy is the place where the user set a finding aside.
type IgnoredBy string

// The places.
const (
	// ByAnnotation is the workload's berth.dev/ignore annotation.
	ByAnnotation IgnoredBy = "annotation"
	// ByConfig is an entry under ignore in .berth.yaml.
	ByConfig IgnoredBy = "config"
	// ByBaseline is an earlier report that has the same finding.
	ByBaseline IgnoredBy = "baseline"
)
