package report

// StrandedPod is a running pod whose replacement would be denied or stay Pending.
type StrandedPod struct {
	Cluster  string `json:"cluster"`
	Workload string `json:"workload"`
	// Pod is namespace/name.
	Pod string `json:"pod"`
	// Node is where the pod runs now.
	Node   string  `json:"node"`
	Effect Effect  `json:"effect"`
	Claims []Claim `json:"claims"`
	// Remedy says what to do before the pod is deleted.
	Remedy string `json:"remedy"`
}

// Claim is a pod's claim, and the place of its data.
type Claim struct {
	Name   string `json:"name"`
	Volume string `json:"volume,omitempty"`
	// Nodes lists the nodes that own or can reach the volume.
	Nodes []string `json:"nodes"`
	// Anywhere is true when the volume ties the pod to no node. Nodes is then empty.
	Anywhere bool `json:"anywhere,omitempty"`
}
