package control

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/input/trim"
)

// perPodLabels differ from one pod of a template to the next.
var perPodLabels = []string{appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel, batchv1.JobCompletionIndexAnnotation}

func containerNamed(containers []corev1.Container, name string) *corev1.Container {
	if i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == name }); i >= 0 {
		return &containers[i]
	}
	return nil
}

// inherit adds to a revision what admission added to running pods: its own, or else
// those of the newest revision that has some and whose template is known.
func (c *Catalog) inherit(w *Workload, r *Revision) {
	if pods := w.podsOf(r); len(pods) > 0 {
		c.inheritFrom(w, r, pods, r.template.origin.Written, true)
		return
	}
	for _, donor := range slices.Backward(w.Revisions) {
		switch pods := w.podsOf(donor); {
		case len(pods) == 0:
		case donor.template != nil:
			c.inheritFrom(w, r, pods, donor.template.origin.Written, false)
			return
		case donor.Number == 0:
			// Where the cluster's files leave the controller out, the new template is the best guess.
			c.inheritFrom(w, r, pods, r.template.origin.Written, false)
			return
		}
	}
	for _, pod := range w.Running {
		for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			if containerIn(r.Spec, container.Name) == nil {
				w.noteUnknown(ofNewPods, "whether admission adds the container "+container.Name+
					" of the older pods, whose template is not on record: new pods are taken to lack it")
			}
		}
	}
}

// inheritFrom takes sidecars, requests, tolerations and selectors from pods that were
// made from the template old. From its own pods a revision takes rules and labels too.
func (c *Catalog) inheritFrom(w *Workload, r *Revision, pods []*cluster.Pod, old *corev1.PodSpec, own bool) {
	// The newest pod that is as it was made shows what admission does today.
	r.sample = preferring(pods, func(pod *cluster.Pod) bool { return !wasResized(pod) && !c.mayBeResized(pod) })
	running, spec := c.webhookSpec(w, r.sample, old), *r.Spec
	c.forgetRuntimeClass(running)
	spec.InitContainers = inheritContainers(spec.InitContainers, running.InitContainers, old.InitContainers)
	spec.Containers = inheritContainers(spec.Containers, running.Containers, old.Containers)
	for _, toleration := range running.Tolerations {
		if same := func(other corev1.Toleration) bool { return other.MatchToleration(&toleration) }; !slices.ContainsFunc(
			old.Tolerations,
			same,
		) {
			spec.Tolerations = append(slices.Clip(spec.Tolerations), toleration)
		}
	}
	spec.NodeSelector = inheritEntries(spec.NodeSelector, running.NodeSelector, old.NodeSelector)
	if len(old.TopologySpreadConstraints) == 0 && len(spec.TopologySpreadConstraints) == 0 && own {
		spec.TopologySpreadConstraints = running.TopologySpreadConstraints
	}
	if old.Affinity == nil && spec.Affinity == nil && own {
		spec.Affinity = sharedAffinity(pods, r.daemon)
	}
	if spec.PriorityClassName == old.PriorityClassName {
		spec.Priority, spec.PreemptionPolicy = running.Priority, running.PreemptionPolicy
	}
	if equality.Semantic.DeepEqual(spec.RuntimeClassName, old.RuntimeClassName) {
		spec.Overhead = running.Overhead
	}
	r.Spec = &spec
	if own {
		r.inheritLabels(pods)
	}
}

// forgetRuntimeClass takes out the selector and tolerations that a pod has of its class.
// A replacement gets those of the class that it names, as that is now.
func (c *Catalog) forgetRuntimeClass(spec *corev1.PodSpec) {
	object := c.View.Existing(manifest.Ref{Kind: "RuntimeClass", Name: ptr.Deref(spec.RuntimeClassName, "")})
	if object == nil {
		return
	}
	class, ok := object.Value.(*nodev1.RuntimeClass)
	if !ok || class.Scheduling == nil {
		return
	}
	spec.NodeSelector = maps.Clone(spec.NodeSelector)
	for key := range class.Scheduling.NodeSelector {
		delete(spec.NodeSelector, key)
	}
	spec.Tolerations = slices.DeleteFunc(slices.Clone(spec.Tolerations), func(own corev1.Toleration) bool {
		return slices.ContainsFunc(
			class.Scheduling.Tolerations,
			func(t corev1.Toleration) bool { return t.MatchToleration(&own) },
		)
	})
}

// inheritLabels takes the labels that all the pods have.
func (r *Revision) inheritLabels(pods []*cluster.Pod) {
	for key, value := range r.sample.Labels {
		if r.Labels[key] != value && !slices.Contains(perPodLabels, key) &&
			!slices.ContainsFunc(pods, func(pod *cluster.Pod) bool { return pod.Labels[key] != value }) {
			r.Labels[key] = value
		}
	}
}

// sharedAffinity returns the affinity that all the pods were given. Node
// affinity that names nodes is each pod's own, and follows from its volumes.
func sharedAffinity(pods []*cluster.Pod, daemon bool) *corev1.Affinity {
	affinity := pods[0].Spec.Affinity
	if affinity == nil ||
		slices.ContainsFunc(
			pods[1:],
			func(pod *cluster.Pod) bool { return !equality.Semantic.DeepEqual(pod.Spec.Affinity, affinity) },
		) {
		return nil
	}
	// Only the first pods of a claim are tied.
	affinity = cluster.WithoutTies(affinity)
	if daemon || len(pods[0].Claims) > 0 {
		return withoutNodeAffinity(affinity)
	}
	return affinity
}

func inheritContainers(own, running, old []corev1.Container) []corev1.Container {
	merged := slices.Clone(own)
	for _, container := range running {
		before, now := containerNamed(old, container.Name), containerNamed(merged, container.Name)
		switch {
		case before == nil && now == nil:
			merged = append(merged, container)
		case before != nil && now != nil:
			now.Resources.Requests = inheritAmounts(
				now.Resources.Requests,
				container.Resources.Requests,
				before.Resources.Requests,
				func(name corev1.ResourceName) bool {
					return sameEntry(now.Resources.Limits, before.Resources.Limits, name)
				},
			)
			now.Resources.Limits = inheritAmounts(now.Resources.Limits, container.Resources.Limits, before.Resources.Limits,
				func(corev1.ResourceName) bool { return true })
		}
	}
	return merged
}

func sameEntry(a, b corev1.ResourceList, name corev1.ResourceName) bool {
	first, inA := a[name]
	second, inB := b[name]
	return inA == inB && first.Cmp(second) == 0
}

// inheritAmounts takes the running pod's value for every resource that the user has not changed.
func inheritAmounts(
	own, running, old corev1.ResourceList,
	unchanged func(corev1.ResourceName) bool,
) corev1.ResourceList {
	merged, copied := own, false
	for name, quantity := range running {
		if sameEntry(own, old, name) && !sameEntry(own, running, name) && unchanged(name) {
			if !copied {
				merged, copied = corev1.ResourceList{}, true
				maps.Copy(merged, own)
			}
			merged[name] = quantity
		}
	}
	return merged
}

func inheritEntries(own, running, old map[string]string) map[string]string {
	if maps.Equal(running, old) {
		return own
	}
	merged := maps.Clone(running)
	maps.DeleteFunc(merged, func(key, _ string) bool { _, written := old[key]; return written })
	if merged == nil {
		return own
	}
	maps.Copy(merged, own)
	return merged
}

// sameTemplate reports whether applying next over old starts no rollout. A cluster's objects
// are trimmed, so against one what is left is compared, and the digest of the rest.
func (c *Catalog) sameTemplate(old, next definition, trimmed bool) bool {
	if old.Controller != next.Controller || !maps.Equal(old.Labels, next.Labels) {
		return false
	}
	if !trimmed {
		return maps.Equal(old.Annotations, next.Annotations) &&
			equality.Semantic.DeepEqual(old.origin.Written, next.origin.Written)
	}
	a, b := comparedPart(old), comparedPart(next)
	if !c.View.LacksEvidence {
		// An apply leaves the annotations that others have added.
		for key, value := range b.Annotations {
			if old.Annotations[key] != value {
				return false
			}
		}
		if old.origin.Object.HiddenDigest() != next.origin.Object.HiddenDigest() {
			return false
		}
	}
	return equality.Semantic.DeepEqual(a.Spec, b.Spec)
}

// comparedPart returns the part of a template that every snapshot keeps, without the API server's defaults.
func comparedPart(defined definition) *corev1.Pod {
	pod := &corev1.Pod{Spec: *defined.origin.Written.DeepCopy()}
	if defined.Template != nil {
		pod.Annotations = defined.Annotations
	}
	trim.Object(pod)
	editContainers(&pod.Spec, func(c *corev1.Container) {
		*c = corev1.Container{
			Name:          c.Name,
			Image:         c.Image,
			Ports:         c.Ports,
			Resources:     c.Resources,
			RestartPolicy: c.RestartPolicy,
		}
	})
	for _, volume := range pod.Spec.Volumes {
		if path := volume.HostPath; path != nil && path.Type != nil && *path.Type == corev1.HostPathUnset {
			path.Type = nil
		}
	}
	if pod.Spec.SchedulerName == corev1.DefaultSchedulerName {
		pod.Spec.SchedulerName = ""
	}
	pod.Spec.RestartPolicy, pod.Spec.SecurityContext = "", nil
	return pod
}
