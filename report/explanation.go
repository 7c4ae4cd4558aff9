package report

// Explanation says, node by node, why a pod is Pending now.
type Explanation struct {
	Cluster  string `json:"cluster"`
	Workload string `json:"workload"`
	Pod      string `json:"pod"`
	// Message is the answer in one sentence.
	Message string `json:"message"`
	// Groups holds the nodes by all the reasons that refuse them, the fewest reasons first.
	Groups []NodeGroup `json:"groups"`
	// NearestMiss is the node that lacks the least, with its own numbers.
	NearestMiss *NodeGroup `json:"nearestMiss,omitempty"`
	// Remedies says what would free the pod.
	Remedies []string `json:"remedies"`
}

// NodeGroup is a set of nodes that refuse a pod for the same reasons.
type NodeGroup struct {
	Nodes   []string `json:"nodes"`
	Reasons []string `json:"reasons"`
}
