package admit

import (
	"iter"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
)

// sign is what running pods show of an admission plugin that is off by default. No API tells which are on.
type sign uint8

const (
	noSign sign = iota
	// untold is a pod that has what the plugin adds, and whose controller's template is not known.
	untold
	// missing is a pod that lacks what the plugin would have added.
	missing
	// added is a pod that has what the plugin adds, though its template has not.
	added
)

// plugin is an optional admission plugin.
type plugin struct {
	name string
	// wouldAdd returns nil for a pod that the plugin leaves alone, or else tests a spec for what it adds to that pod.
	wouldAdd func(*cluster.View, *cluster.Pod) (has func(*corev1.PodSpec) bool)
}

// signIn looks at the whole cluster, since a plugin is on for all namespaces or none.
// One pod that was changed outweighs those that were not, which may be older than the setting.
func (p plugin) signIn(view *cluster.View) sign {
	type signs = cluster.Memo[string, sign]
	return cluster.Derived(view, func() *signs { return &signs{} }).Get(p.name, func() sign {
		question := cluster.NamespaceQuestion[sign]{
			Identity: cluster.Digest(0).Text(p.name),
			Answer:   func(namespace string) (sign, bool) { return p.signInNamespace(view, namespace), true },
		}
		return slices.Max(append(question.In(view), noSign))
	})
}

func (p plugin) signInNamespace(view *cluster.View, namespace string) sign {
	found := noSign
	for pod := range witnesses(view, namespace) {
		has := p.wouldAdd(view, pod)
		if has == nil {
			continue
		}
		if !has(&pod.Spec) {
			found = missing
		} else if template := templateOf(view, pod); template != nil && !has(template.Spec) {
			return added
		} else if template == nil && pod.Controller.Kind != "Pod" {
			found = max(found, untold)
		}
	}
	return found
}

// witnesses yields the newest pod of each controller in a namespace.
func witnesses(view *cluster.View, namespace string) iter.Seq[*cluster.Pod] {
	return func(yield func(*cluster.Pod) bool) {
		for _, controller := range view.ControllersIn(namespace) {
			if pod := cluster.Newest(view.PodsOf(controller)); !pod.Mirror() && !yield(pod) {
				return
			}
		}
	}
}

// templateOf returns what a pod was made from, or nil if that is not known.
func templateOf(view *cluster.View, pod *cluster.Pod) *kinds.Workload {
	ref, hash := pod.Controller, pod.Labels[appsv1.ControllerRevisionHashLabelKey]
	owner := view.Existing(ref)
	name, ofDeployment := strings.CutSuffix(ref.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
	if ofDeployment && owner == nil {
		owner = view.Existing(manifest.Ref{Kind: "Deployment", Namespace: ref.Namespace, Name: name})
	}
	if owner == nil {
		return nil
	}
	// The owner's template may have changed since.
	workload := kinds.Of(owner.Value)
	changed := workload != nil && workload.Updated < workload.Observed
	if set := manifest.As[appsv1.StatefulSet](owner); set != nil {
		changed = set.Status.UpdateRevision != "" && set.Status.UpdateRevision != hash
	}
	if changed {
		return nil
	}
	return workload
}
