package schedule

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/scheduler"
)

// Unmodelled lists what bears on the scheduling of a pod, and no rule models.
func Unmodelled(view *cluster.View, pod *AdmittedPod) []string {
	found := missingInlineDrivers(view, pod)
	note := func(applies bool, what string) {
		if applies {
			found = appendOnce(found, what)
		}
	}
	profile, known := view.Scheduler.Profile(pod.Spec.SchedulerName)
	note(!known, "schedulerName "+pod.Spec.SchedulerName+": the verdict is the default scheduler's")
	note(len(pod.Spec.SchedulingGates) > 0, "schedulingGates: the gates are taken to be lifted")
	note(pod.Spec.SchedulingGroup != nil, "schedulingGroup: the pods are scheduled one by one")
	note(!pod.SkipsScheduler() && hasUnreadablePreference(pod.Spec),
		"a preferred node affinity that the scheduler cannot read: it binds the pod only where just one node fits")
	if os := pod.Spec.OS; os != nil {
		note(mayMeetOtherOS(view, pod, os.Name), "os: the scheduler may pick a node that does not run "+string(os.Name)+
			", whose kubelet refuses the pod")
	}
	for _, rule := range Rules {
		if rule.Unmodelled != nil {
			found = append(found, rule.Unmodelled(view, pod)...)
		}
	}
	if profile.Object == nil || pod.SkipsScheduler() {
		return found
	}
	found = append(found, profile.Unmodelled...)
	for _, extender := range profile.Extenders {
		note(concerns(extender, pod), "the scheduler extender at "+extender.URLPrefix+": it is taken to refuse no node")
	}
	for _, amount := range pod.Requests {
		note(
			profile.Ignores(amount.Name),
			"profile "+profile.Name+" ignores "+string(amount.Name)+": it is taken to be there",
		)
	}
	for _, plugin := range pluginsNeeded(view, pod) {
		note(!profile.Runs(plugin), "profile "+profile.Name+" does not filter by "+plugin+
			", so it may pick a node on which the pod cannot start: the verdict is that of a profile which does")
		note(profile.Skips(plugin) != "", "profile "+profile.Name+" runs "+plugin+" without its "+profile.Skips(plugin)+
			", so claims may get nothing: the verdict is that of a profile which runs it whole")
	}
	return found
}

// hasUnreadablePreference finds values that the API server takes in a preferred term, and at which scoring fails.
func hasUnreadablePreference(spec *corev1.PodSpec) bool {
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil {
		return false
	}
	preferred := spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution
	_, err := nodeaffinity.NewPreferredSchedulingTerms(preferred)
	return err != nil
}

func mayMeetOtherOS(view *cluster.View, pod *AdmittedPod, name corev1.OSName) bool {
	same := view.NodesWithLabel(corev1.LabelOSStable, string(name), pod.Assumed)
	return EligibleFor(view, *pod).Meets(view.Topology(corev1.LabelOSStable).Labelled.Without(same))
}

func concerns(extender configv1.Extender, pod *AdmittedPod) bool {
	asked := func(resource configv1.ExtenderManagedResource) bool {
		return pod.Requests.Of(corev1.ResourceName(resource.Name)) > 0
	}
	return len(extender.ManagedResources) == 0 || slices.ContainsFunc(extender.ManagedResources, asked)
}

// pluginsNeeded lists those whose rules concern a pod, and hold on the node whatever the scheduler does.
func pluginsNeeded(view *cluster.View, pod *AdmittedPod) []string {
	plugins, footprint := []string{NodeResources.Plugin}, FootprintOf(view, pod)
	for _, rule := range footprint.Rules {
		if !rule.Elective {
			plugins = append(plugins, rule.Plugin)
		}
	}
	if footprint.Volumes > 0 {
		plugins = append(plugins, "VolumeZone")
	}
	if pod.Daemon || !view.AllNodes().Within(view.NodesSelectedBy(pod.Spec, pod.Assumed)) {
		plugins = append(plugins, NodeAffinity.Plugin)
	}
	if slices.ContainsFunc(view.Taints(), func(taint cluster.Taint) bool { return pod.evictedBy(&taint.Taint) }) {
		plugins = append(plugins, TaintToleration.Plugin)
	}
	return plugins
}

func (p *AdmittedPod) profileIn(view *cluster.View) *scheduler.Profile {
	profile, _ := view.Scheduler.Profile(p.Spec.SchedulerName)
	return profile
}
