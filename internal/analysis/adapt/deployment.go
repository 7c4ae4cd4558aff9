package adapt

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/berth/berth/internal/analysis/prove"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/topology"
)

// fitting is one Deployment while it is fitted. Workload points into deployment.
type fitting struct {
	*planner
	cluster.Workload
	deployment *appsv1.Deployment
	// fewest and most are the replicas, or the range that an autoscaler has.
	fewest, most int
	autoscaled   bool
	// nodes counts the nodes that its pods may use now.
	nodes int
	// obstacle says why the pods should not be forced apart, if there is a reason.
	obstacle string
}

func (p *planner) fitDeployment(w cluster.Workload, deployment *appsv1.Deployment) error {
	f := &fitting{planner: p, Workload: w, deployment: deployment, fewest: w.Replicas, most: w.Replicas}
	if least, most, ok := p.catalog.Workload(w.Ref).Scale(); ok {
		f.fewest, f.most, f.autoscaled = int(least), int(most), true
	}
	if err := f.fitSelector(); err != nil {
		return err
	}
	p.fitSpread(w)
	if f.most == 0 {
		return nil
	}
	f.nodes, f.obstacle = f.eligibleNodes(), f.findObstacle()
	room, err := f.roomApart()
	if err != nil {
		return err
	}
	if !f.autoscaled {
		f.fitReplicas(room)
	}
	atMost := f.Workload
	atMost.Replicas = f.most
	p.warnOfLimit(atMost)
	if f.nodes == 0 {
		return nil
	}
	if err := f.fitScheduling(room); err != nil {
		return err
	}
	return f.fitBudget()
}

func (f *fitting) eligibleNodes() int { return len(cluster.Eligible(f.Spec, f.view.NodesFor(f.Spec))) }

func (f *fitting) fitSelector() error {
	before, nodesBefore := f.Spec.DeepCopy(), f.eligibleNodes()
	_, controlPlane := before.NodeSelector["node-role.kubernetes.io/control-plane"]
	_, master := before.NodeSelector["node-role.kubernetes.io/master"]
	// A selector that the user wrote opts in too, where it is stuck without its tolerations.
	wanted := f.options.ControlPlane || (controlPlane || master) && nodesBefore == 0
	if err := topology.SetNodeSelector(f.deployment, f.topology, topology.Options{ControlPlane: wanted}); err != nil {
		return err
	}
	switch {
	case equality.Semantic.DeepEqual(before, f.Spec):
	case f.topology.Mode == topology.External:
		f.say(f.Object, "removed the control-plane selector: the control plane is outside the cluster")
	case f.eligibleNodes() == 0:
		*f.Spec = *before
		if nodesBefore > 0 {
			f.warn(f.Object, "not moved to the control plane: none of its nodes suits the pod")
		}
	case maps.Equal(before.NodeSelector, f.Spec.NodeSelector):
		f.say(f.Object, "added tolerations for the control-plane nodes that it selects")
	default:
		f.say(f.Object, "selected the control-plane nodes, and tolerated their taints")
	}
	return nil
}

// findObstacle looks for what would make one pod to a node need more than a count of nodes.
func (f *fitting) findObstacle() string {
	if claim := f.singleNodeClaim(); claim != "" {
		return "its pods share the claim " + claim + ", which may be for one node only"
	}
	if a := f.Spec.Affinity; a != nil && a.PodAffinity != nil &&
		len(a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0 {
		return "it has required pod affinity"
	}
	for _, other := range f.view.Neighbours(f.Workload) {
		if other.Under(f.deployment.Spec.Selector) {
			return "its selector also matches the pods of " + other.String()
		}
		if f.repels(f.Workload, other) || f.repels(other, f.Workload) {
			return "anti-affinity keeps it from the pods of " + other.String()
		}
	}
	return ""
}

// singleNodeClaim names a claim that is not known to serve several nodes at once.
func (f *fitting) singleNodeClaim() string {
	for _, volume := range f.Spec.Volumes {
		if claim, _ := f.view.ClaimOf(f.Workload, volume); volume.PersistentVolumeClaim != nil && !isShareable(claim) {
			return volume.PersistentVolumeClaim.ClaimName
		}
	}
	return ""
}

func isShareable(claim *corev1.PersistentVolumeClaim) bool {
	return claim != nil &&
		(slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteMany) ||
			slices.Contains(claim.Spec.AccessModes, corev1.ReadOnlyMany))
}

func (f *fitting) repels(w, other cluster.Workload) bool {
	return len(f.view.TermsOver(w, other, cluster.Repels)) > 0
}

// roomApart counts the pods that fit on today's nodes with one to a node.
func (f *fitting) roomApart() (int, error) {
	trial := f.deployment.DeepCopy()
	trial.Spec.Replicas = new(int32(2))
	if err := topology.SetScheduling(trial, topology.Options{}); err != nil {
		return 0, err
	}
	w := f.Workload
	w.Spec = &trial.Spec.Template.Spec
	return min(f.nodes, tightest(prove.Ceilings(f.view, w, f.view.NodesFor(w.Spec))).Pods), nil
}

func tightest(limits []prove.Ceiling) prove.Ceiling {
	if len(limits) == 0 {
		return prove.Ceiling{Pods: math.MaxInt}
	}
	return limits[0]
}

func (f *fitting) fitReplicas(roomApart int) {
	replicas, why := f.Replicas, ""
	lower := func(to int, because string) {
		if to > 0 && to < replicas {
			replicas, why = to, because
		}
	}
	if f.options.ControlPlane {
		limit := cmp.Or(f.options.MaxReplicas, f.Replicas)
		replicas = int(f.topology.Replicas(int32(limit)))
		why = fmt.Sprintf("the topology is %s, and the cap %d", cmp.Or(f.topology.Mode, "not known"), limit)
		lower(roomApart, "there is room for "+counted(roomApart, "pod")+" with one to a node")
		if f.obstacle != "" {
			lower(f.Replicas, f.obstacle)
		}
	}
	lower(f.options.MaxReplicas, fmt.Sprintf("the cap is %d", f.options.MaxReplicas))
	limit := tightest(prove.Ceilings(f.view, f.Workload, f.view.GrownFor(f.Spec, replicas)))
	lower(limit.Pods, fmt.Sprintf("%s, so there is room for %d", limit.Rule, limit.Pods))

	if replicas != f.Replicas {
		f.say(f.Object, "changed replicas from %d to %d: %s", f.Replicas, replicas, why)
		f.deployment.Spec.Replicas = new(int32(replicas))
	}
	f.fewest, f.most = replicas, replicas
}
