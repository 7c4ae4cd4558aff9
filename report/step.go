package report

// Action is the kind of a step.
type Action string

// What the control plane does.
const (
	// Create: a controller makes Pod, of Revision. For a DaemonSet, Node is the pod's node.
	Create Action = "create"
	// Bind: the scheduler gives Pod the Node.
	Bind Action = "bind"
	// Provision: Claim is bound, to the existing Volume or to a new one in Topology.
	Provision Action = "provision"
	// Attach: the volume of Claim, which only one node can hold, is attached to Node for Pod.
	Attach Action = "attach"
	// Ready: Pod runs.
	Ready Action = "ready"
	// Delete: Pod starts to terminate, at the word of its controller or, in a restart, the user.
	Delete Action = "delete"
	// Evict: a drain evicts Pod, which starts to terminate.
	Evict Action = "evict"
	// Preempt: Pod on Node starts to terminate, to make room for the pod For.
	Preempt Action = "preempt"
	// Gone: the terminating Pod disappears.
	Gone Action = "gone"
)

// What the scenario does.
const (
	// Update: Workload gets a new pod template, whose pods are of Revision.
	Update Action = "update"
	// Cordon: the drain of Node begins.
	Cordon Action = "cordon"
	// Uncordon: Node is back from its upgrade.
	Uncordon Action = "uncordon"
	// Lose: Node, or every node of Zone, dies, and its pods vanish.
	Lose Action = "lose"
	// Join: an autoscaler or an upgrade adds Node.
	Join Action = "join"
	// Remove: Node is deleted, having been replaced.
	Remove Action = "remove"
)

// Step is one event of a history. Pods that exist in the cluster and pods of
// a StatefulSet have their real names; others are numbered by their workload.
type Step struct {
	Action Action `json:"action"`
	// Workload owns Pod, as Kind/namespace/name.
	Workload string `json:"workload,omitempty"`
	Pod      string `json:"pod,omitempty"`
	// Revision counts the updates that the workload had before the pod's template.
	Revision int    `json:"revision,omitempty"`
	Node     string `json:"node,omitempty"`
	Zone     string `json:"zone,omitempty"`
	// Claim is namespace/name.
	Claim    string            `json:"claim,omitempty"`
	Volume   string            `json:"volume,omitempty"`
	Topology map[string]string `json:"topology,omitempty"`
	For      string            `json:"for,omitempty"`
}

// PodState is how a pod stands at the end of a history.
type PodState string

// The states of a pod.
const (
	PodRunning PodState = "running"
	// PodPending has no node, or has one and cannot start there.
	PodPending PodState = "pending"
	// PodBlocked runs on a node that waits for it to leave.
	PodBlocked PodState = "blocked"
	// PodLost vanished with its node.
	PodLost PodState = "lost"
)

// Placement is one pod at the end of a history.
type Placement struct {
	Pod string `json:"pod"`
	// Node is empty for a pod that has none.
	Node  string   `json:"node,omitempty"`
	Zone  string   `json:"zone,omitempty"`
	State PodState `json:"state"`
	// Old is true for a pod that an update has yet to replace.
	Old bool `json:"old,omitempty"`
}
