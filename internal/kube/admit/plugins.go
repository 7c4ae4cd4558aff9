package admit

import (
	"cmp"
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
	// added is a pod that has what the plugin adds, though its template has not.
	added
	// missing is a pod that lacks what the plugin would have added.
	missing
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
	shows := func(question string, test func(onPod, onTemplate bool) bool) bool {
		return view.Observed.Get(p.name+question, func() bool {
			for pod, template := range witnesses(view, everywhere) {
				if has := p.wouldAdd(view, pod); has != nil && test(has(&pod.Spec), template == nil || has(template.Spec)) {
					return true
				}
			}
			return false
		})
	}
	switch {
	case shows(" added", func(onPod, onTemplate bool) bool { return onPod && !onTemplate }):
		return added
	case shows(" missing", func(onPod, _ bool) bool { return !onPod }):
		return missing
	}
	return noSign
}

const everywhere = ""

// witnesses yields the newest pod of each controller, with the template that it was made from, or nil
// if that is not known.
func witnesses(view *cluster.View, namespace string) iter.Seq2[*cluster.Pod, *kinds.Workload] {
	return func(yield func(*cluster.Pod, *kinds.Workload) bool) {
		for _, controller := range view.Controllers() {
			if namespace != everywhere && controller.Namespace != namespace {
				continue
			}
			pod := slices.MaxFunc(view.PodsOf(controller), func(a, b *cluster.Pod) int {
				return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
			})
			if !pod.Mirror() && !yield(pod, templateOf(view, pod)) {
				return
			}
		}
	}
}

func templateOf(view *cluster.View, pod *cluster.Pod) *kinds.Workload {
	ref, hash := pod.Controller, pod.Labels[appsv1.ControllerRevisionHashLabelKey]
	owner := view.Existing(ref)
	if name, ok := strings.CutSuffix(
		ref.Name,
		"-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey],
	); ok &&
		owner == nil {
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
