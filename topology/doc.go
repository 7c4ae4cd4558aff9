// Package topology fits a Deployment to the cluster that it runs on: one node,
// two, two and an arbiter, three or more, or a control plane that is elsewhere.
//
// [NewCluster] reads the [Mode] from OpenShift's Infrastructure object where
// there is one, and otherwise detects it from the nodes. [Fit] then sets the
// replicas, the node selector, the anti-affinity and the rollout, and [Budget]
// gives the PodDisruptionBudget to go with them.
//
// The three steps of Fit are also functions of their own ([SetReplicas],
// [SetNodeSelector], [SetScheduling]) and hooks ([Hooks]) that fit library-go's
// DeploymentHookFunc or a controller-runtime reconciler. The package imports
// neither, and never talks to a cluster.
package topology
