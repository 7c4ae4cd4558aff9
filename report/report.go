// Package report holds berth's answers as data. Its JSON form is the report
// that `berth check -o json` prints; fields are only ever added.
package report

// The identity of the format.
const (
	APIVersion = "berth.dev/v1"
	Kind       = "Report"
)

// Report is everything that one run found.
type Report struct {
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Clusters   []Cluster `json:"clusters"`
	// Results has one entry for each cluster, workload and scenario that was tried.
	Results []Result `json:"results"`
	Advice  []Advice `json:"advice"`
	// Incomplete says what was not checked at all, and why: a time-out, or a
	// kind that could not be read.
	Incomplete []string `json:"incomplete,omitempty"`
	// Since is filled by --since.
	Since *Since `json:"since,omitempty"`
	// Roots gathers the errors and warnings of a cluster's own workloads by what they come from, the worst first.
	Roots []Root `json:"roots,omitempty"`
	// Explanations is filled by `berth explain`.
	Explanations []Explanation `json:"explanations,omitempty"`
	// Stranded is filled by `berth audit`.
	Stranded []StrandedPod `json:"stranded,omitempty"`
	// WhatIf is filled by --what-if.
	WhatIf *Comparison `json:"whatIf,omitempty"`
	// Capacity is filled by `berth capacity`.
	Capacity *Capacity `json:"capacity,omitempty"`
}

// Since says what a check of a change passed over.
type Since struct {
	// Ref is the git commit, as the user named it.
	Ref string `json:"ref"`
	// Unchanged names the parts of the input that are as they were, and were not checked.
	Unchanged []string `json:"unchanged"`
}

// New returns an empty report whose lists are printed as [], not null.
func New() *Report {
	return &Report{APIVersion: APIVersion, Kind: Kind, Clusters: []Cluster{}, Results: []Result{}, Advice: []Advice{}}
}

// Cluster describes one cluster that was checked against.
type Cluster struct {
	Name  string `json:"name"`
	Nodes int    `json:"nodes"`
	// Assumptions lists what a shape could not know and took to suit the manifests.
	Assumptions []string `json:"assumptions"`
	// Unsettled names the cluster's own workloads to which the manifests were seen to do no harm,
	// by a search that was not exhaustive.
	Unsettled []string `json:"unsettled,omitempty"`
	// Zones maps the nodes, in order of name.
	Zones []Zone `json:"zones,omitempty"`
	// Usage has an entry for each node of a cluster that runs pods.
	Usage []Usage `json:"usage,omitempty"`
	// Incomplete is true when part of the check on this cluster is in Report.Incomplete.
	Incomplete bool `json:"incomplete,omitempty"`
}

// Zone is a unit of zone-loss. Its name is empty for nodes without the zone label.
type Zone struct {
	Name  string   `json:"name"`
	Nodes []string `json:"nodes"`
}

// Result is the verdict for one workload in one scenario on one cluster.
type Result struct {
	// Unit is the path of the overlay, chart or entry point that deploys the
	// workload. It is empty where the input is not a repository of several.
	Unit    string `json:"unit,omitempty"`
	Cluster string `json:"cluster"`
	// Workload is Kind/namespace/name.
	Workload string `json:"workload"`
	// MadeBy is the custom resource of which an operator makes the workload.
	MadeBy   string   `json:"madeBy,omitempty"`
	Scenario Scenario `json:"scenario"`
	// Exhaustive is true when the verdict holds over every choice of the scheduler.
	Exhaustive bool `json:"exhaustive"`
	// Orders counts the histories tried by a search that was not exhaustive.
	Orders int `json:"orders,omitempty"`
	// Open says, for each effect that such a search has not settled, which side of it is open.
	Open []string `json:"open,omitempty"`
	// Unmodelled lists what bears on placement and was not taken into account.
	Unmodelled []string `json:"unmodelled"`
	// Need is set where the workload states a need, or is a well-known quorum system.
	Need *Need `json:"need,omitempty"`
	// Findings is empty where all is well.
	Findings []Finding `json:"findings"`
}

// Advice is a remark on a rule that works today but is fragile.
type Advice struct {
	// Rule is a stable name, such as control-plane-selector.
	Rule string `json:"rule"`
	// Unit is as in Result.
	Unit string `json:"unit,omitempty"`
	// Cluster is empty where the advice holds on any cluster.
	Cluster string `json:"cluster,omitempty"`
	// Workload is Kind/namespace/name, or Kind/name of another object such as a StorageClass.
	Workload string   `json:"workload"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	Causes   []Cause  `json:"causes"`
	// Ignored is set where the user has set the advice aside.
	Ignored *Ignored `json:"ignored,omitempty"`
}
