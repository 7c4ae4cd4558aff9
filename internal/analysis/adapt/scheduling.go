package adapt

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berth/berth/internal/analysis/prove"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/spread"
	"github.com/berth/berth/topology"
)

// fitScheduling sets the anti-affinity and the rollout for the replicas that were settled on.
func (f *fitting) fitScheduling(roomApart int) error {
	before := f.deployment.DeepCopy()
	byTable := f.options.ControlPlane && !f.autoscaled
	canPart := f.most >= 2 && f.most <= roomApart && f.obstacle == ""
	switch {
	case f.most == 1 && (byTable || f.Replicas > 1 && !f.autoscaled), canPart && (byTable || !f.isApart()):
		if err := f.setScheduling(byTable); err != nil {
			return err
		}
	case f.most >= 2 && f.options.ControlPlane && !f.isApart():
		if err := f.spreadOverNodes(); err != nil {
			return err
		}
	}
	f.unblockRollout()

	terms := len(prove.RequiredAntiAffinity(f.Spec)) - len(prove.RequiredAntiAffinity(&before.Spec.Template.Spec))
	if terms > 0 {
		f.say(f.Object, "added required anti-affinity: one pod to a node, on %s", counted(f.nodes, "node"))
	} else if terms < 0 {
		f.say(f.Object, "removed the required anti-affinity: there is one replica")
	}
	old, now := maxUnavailable(before), maxUnavailable(f.deployment)
	if now != nil && !equality.Semantic.DeepEqual(old, now) {
		f.say(f.Object, "changed maxUnavailable from %s to %s: an old pod may have to leave before a new one fits", old, now)
	}
	return nil
}

// spreadOverNodes parts the pods of a component that anti-affinity could leave
// Pending, since its autoscaler may ask for more of them than there are nodes.
func (f *fitting) spreadOverNodes() error {
	switch {
	case slices.ContainsFunc(f.Spec.TopologySpreadConstraints, isHard):
		return nil
	case f.obstacle != "" || f.nodes == 1:
		f.warn(f.Object, "got no anti-affinity, so its pods may share a node: %s", cmp.Or(f.obstacle, "only one suits them"))
		return nil
	}
	f.say(f.Object, "added a hard spread over nodes: its autoscaler may ask for more pods than anti-affinity allows")
	_, err := spread.Apply(
		f.Spec,
		spread.Options{Selector: f.deployment.Spec.Selector, TopologyKey: corev1.LabelHostname, HonorTaints: true},
	)
	return err
}

// setScheduling lets an ordinary Deployment keep a maxUnavailable that will do,
// since replicas - 1 would take nearly all of a service down in each rollout.
func (f *fitting) setScheduling(byTable bool) error {
	own, replicas := maxUnavailable(f.deployment), f.deployment.Spec.Replicas
	f.deployment.Spec.Replicas = new(int32(f.most))
	err := topology.SetScheduling(f.deployment, topology.Options{OneAtATime: !byTable})
	f.deployment.Spec.Replicas = replicas
	if !byTable && podsOf(own, f.most) >= 1 {
		f.deployment.Spec.Strategy.RollingUpdate.MaxUnavailable = own
	}
	return err
}

// unblockRollout lets an old pod go first where a surge pod may have no place.
func (f *fitting) unblockRollout() {
	limits := prove.Ceilings(f.view, f.Workload, f.view.GrownFor(f.Spec, f.most+1))
	room := tightest(slices.DeleteFunc(limits, func(l prove.Ceiling) bool { return l.PerRevision })).Pods
	if f.most == 1 && f.nodes > 1 && f.singleNodeClaim() != "" {
		room = 1 // on another node the new pod would wait for the old one's volume
	}
	unavailable := maxUnavailable(f.deployment)
	if unavailable != nil && room <= f.most && podsOf(unavailable, room) == 0 {
		f.deployment.Spec.Strategy.RollingUpdate.MaxUnavailable = new(intstr.FromInt32(1))
	}
}

// isApart reports whether a rule already keeps the pods on different nodes.
func (f *fitting) isApart() bool {
	return slices.ContainsFunc(
		prove.Ceilings(f.view, f.Workload, f.view.NodesFor(f.Spec)),
		func(l prove.Ceiling) bool { return l.Apart },
	)
}

// maxUnavailable is nil under Recreate.
func maxUnavailable(deployment *appsv1.Deployment) *intstr.IntOrString {
	if strategy := deployment.Spec.Strategy; strategy.Type != appsv1.RecreateDeploymentStrategyType &&
		strategy.RollingUpdate != nil {
		return strategy.RollingUpdate.MaxUnavailable
	}
	return nil
}

// podsOf rounds down, as the Deployment controller does for maxUnavailable.
func podsOf(amount *intstr.IntOrString, replicas int) int {
	return kinds.Scaled(amount, replicas, false)
}
