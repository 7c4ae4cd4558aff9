package control

import (
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/input/trim"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/kube/admit"
)

// perPodLabels differ from one pod of a template to the next.
var perPodLabels = []string{appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel, batchv1.JobCompletionIndexAnnotation}

// passingLabels come from a pod's revision or from its node.
var passingLabels = []string{daemonGenerationLabel, corev1.LabelTopologyZone, corev1.LabelTopologyRegion}

func containerNamed(containers []corev1.Container, name string) *corev1.Container {
	if i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == name }); i >= 0 {
		return &containers[i]
	}
	return nil
}

// donor is pods that show what admission adds to a template.
type donor struct {
	pods     []*cluster.Pod
	template *corev1.PodSpec
	// labels are that template's.
	labels map[string]string
	// recorded is true where they are known to have been made from it, and guessed where it only stands in for theirs.
	recorded, guessed bool
	// own is true if they are of the revision that inherits.
	own bool
}

// inherit adds to a revision what admission added to running pods: its own, or else
// those of the newest revision that has some and whose template is known.
func (c *Catalog) inherit(w *Workload, r *Revision) {
	if d := c.donorFor(w, r); len(d.pods) > 0 {
		c.inheritFrom(w, r, d)
		return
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

func (c *Catalog) donorFor(w *Workload, r *Revision) donor {
	if pods := w.podsOf(r); len(pods) > 0 {
		return donor{pods: pods, template: r.template.origin.Written, recorded: r.record != nil, own: true}
	}
	for _, other := range slices.Backward(w.Revisions) {
		switch pods := w.podsOf(other); {
		case len(pods) == 0:
		case other.template != nil:
			made := other.template
			return donor{pods: pods, template: made.origin.Written, labels: made.Labels, recorded: other.record != nil}
		case other.Number == 0:
			// Where the cluster's files leave the controller out, the new template is the best guess.
			return donor{pods: pods, template: r.template.origin.Written, guessed: true}
		}
	}
	return c.lastRun(w)
}

// inheritFrom takes sidecars, requests, tolerations, selectors, classes, rules and labels.
func (c *Catalog) inheritFrom(w *Workload, r *Revision, d donor) {
	// The newest pod that is as it was made shows what admission does today.
	r.sample = preferring(d.pods, func(pod *cluster.Pod) bool { return !wasResized(pod) && !wasChanged(pod) })
	old := d.template
	running, spec := c.webhookSpec(w, r.sample, old), *r.Spec
	c.forgetRuntimeClass(running)
	c.forgetNamespace(running, w.Namespace, old)
	if wasChanged(r.sample) && !wasResized(r.sample) && toleratesMore(running, old) {
		w.noteUnknown(ofNewPods, "whether pod "+r.sample.Name+" got its further tolerations after it was made: "+
			"new pods are taken to get them too")
	}
	spec.InitContainers = inheritContainers(spec.InitContainers, running.InitContainers, old.InitContainers)
	spec.InitContainers = inStartingOrder(spec.InitContainers, running.InitContainers, len(r.Spec.InitContainers))
	spec.Containers = inheritContainers(spec.Containers, running.Containers, old.Containers)
	for _, toleration := range running.Tolerations {
		// The plugin ExtendedResourceToleration gives one for each such resource.
		name := corev1.ResourceName(toleration.Key)
		if !hasToleration(old.Tolerations, toleration) && (!asksFor(running, name) || asksFor(&spec, name)) {
			spec.Tolerations = append(slices.Clip(spec.Tolerations), toleration)
		}
	}
	spec.NodeSelector = inheritEntries(spec.NodeSelector, running.NodeSelector, old.NodeSelector)
	if !d.guessed {
		d.giveRules(&spec, running, w)
		c.inheritClasses(w, &spec, running, old)
	}
	if spec.PriorityClassName == old.PriorityClassName {
		spec.Priority, spec.PreemptionPolicy = running.Priority, running.PreemptionPolicy
	}
	if equality.Semantic.DeepEqual(r.Spec.RuntimeClassName, old.RuntimeClassName) {
		spec.Overhead = running.Overhead
	}
	r.Spec = &spec
	// Other controllers label the pods of each revision in ways of their own.
	if d.own || !d.guessed && kinds.Named(w.Kind).BuiltIn() {
		r.inheritLabels(d)
	}
}

func hasToleration(list []corev1.Toleration, t corev1.Toleration) bool {
	return slices.ContainsFunc(list, func(other corev1.Toleration) bool { return other.MatchToleration(&t) })
}

// toleratesMore overlooks the tolerations for a node's conditions, which Kubernetes adds by itself.
func toleratesMore(spec, other *corev1.PodSpec) bool {
	return slices.ContainsFunc(spec.Tolerations, func(t corev1.Toleration) bool {
		return !strings.HasPrefix(t.Key, "node.kubernetes.io/") && !hasToleration(other.Tolerations, t)
	})
}

func asksFor(spec *corev1.PodSpec, name corev1.ResourceName) bool {
	limits := func(c corev1.Container) bool { _, ok := c.Resources.Limits[name]; return ok }
	return slices.ContainsFunc(spec.Containers, limits) || slices.ContainsFunc(spec.InitContainers, limits)
}

// inheritClasses takes the scheduler and the RuntimeClass that admission gave to pods whose template names none.
func (c *Catalog) inheritClasses(w *Workload, spec, running, old *corev1.PodSpec) {
	if old.SchedulerName == corev1.DefaultSchedulerName && spec.SchedulerName == old.SchedulerName {
		spec.SchedulerName = running.SchedulerName
	}
	if old.RuntimeClassName == nil && spec.RuntimeClassName == nil {
		spec.RuntimeClassName = running.RuntimeClassName
	}
	name := running.PriorityClassName
	if name == "" || old.PriorityClassName != "" || spec.PriorityClassName != "" {
		return
	}
	object := c.View.Existing(manifest.Ref{Kind: "PriorityClass", Name: name})
	if object != nil && !object.Value.(*schedulingv1.PriorityClass).GlobalDefault {
		w.noteUnknown(ofNewPods, "whether a webhook gave its pods PriorityClass "+name+
			", or that was the default then: new ones are taken to get today's default")
	}
}

// inStartingOrder moves the injected init containers, which follow the template's own, to where they run in a pod.
// A sidecar holds its room beside every init container after it.
func inStartingOrder(merged, running []corev1.Container, own int) []corev1.Container {
	ordered := slices.Clone(merged[:own])
	for _, injected := range merged[own:] {
		later := running[slices.IndexFunc(running, func(c corev1.Container) bool { return c.Name == injected.Name }):]
		at := slices.IndexFunc(ordered, func(c corev1.Container) bool { return containerNamed(later, c.Name) != nil })
		if at < 0 {
			at = len(ordered)
		}
		ordered = slices.Insert(ordered, at, injected)
	}
	return ordered
}

// forgetNamespace takes out the selector that a pod has of its namespace, and not of its template.
// A replacement gets that as it is then.
func (c *Catalog) forgetNamespace(spec *corev1.PodSpec, namespace string, template *corev1.PodSpec) {
	for _, key := range admit.SelectedByNamespace(c.View, namespace) {
		if _, written := template.NodeSelector[key]; !written {
			spec.NodeSelector = maps.Clone(spec.NodeSelector)
			delete(spec.NodeSelector, key)
		}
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
		return hasToleration(class.Scheduling.Tolerations, own)
	})
}

// inheritLabels takes the labels that all the donor's pods have. From
// those of another revision it takes only what neither template states.
func (r *Revision) inheritLabels(d donor) {
	for key, value := range r.sample.Labels {
		_, before := d.labels[key]
		_, now := r.Labels[key]
		carries := d.own || !before && !now && !slices.Contains(passingLabels, key)
		if carries && r.Labels[key] != value && !slices.Contains(perPodLabels, key) &&
			!slices.ContainsFunc(d.pods, func(pod *cluster.Pod) bool { return pod.Labels[key] != value }) {
			r.Labels[key] = value
		}
	}
}

func inheritContainers(own, running, old []corev1.Container) []corev1.Container {
	merged := slices.Clone(own)
	for _, container := range running {
		before, now := containerNamed(old, container.Name), containerNamed(merged, container.Name)
		switch {
		case before == nil && now == nil:
			merged = append(merged, container)
		case before != nil && now != nil:
			next, held, was := &now.Resources, &container.Resources, &before.Resources
			sameLimit := func(name corev1.ResourceName) bool { return sameEntry(next.Limits, was.Limits, name) }
			next.Requests = inheritAmounts(next.Requests, held.Requests, was.Requests, sameLimit)
			next.Limits = inheritAmounts(next.Limits, held.Limits, was.Limits, func(corev1.ResourceName) bool { return true })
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
	// Other annotations that are left out are taken to stay, but this one decides an upgrade.
	if old.Annotations[doNotDisrupt] == "true" && next.Annotations[doNotDisrupt] != "true" {
		return false
	}
	a, b := comparedPart(old), comparedPart(next)
	if !c.View.LacksEvidence {
		// An apply leaves the annotations that others have added.
		for key, value := range b.Annotations {
			if old.Annotations[key] != value {
				return false
			}
		}
		live, digest := old.origin.Object, next.origin.Object.HiddenDigest()
		if digest != live.HiddenDigest() && !trim.IsReapplied(digest, live.Value) {
			return false
		}
	}
	if trim.LastApplied(old.origin.Object.Value) != "" {
		// berth's merge puts the manifest's own items first, where kubectl's leaves them in place.
		sortItems(&a.Spec)
		sortItems(&b.Spec)
	}
	return equality.Semantic.DeepEqual(a.Spec, b.Spec)
}

func sortItems(spec *corev1.PodSpec) {
	slices.SortFunc(spec.Containers, func(a, b corev1.Container) int { return strings.Compare(a.Name, b.Name) })
	hidden := func(v corev1.Volume) bool { return v.VolumeSource == corev1.VolumeSource{} }
	spec.Volumes = slices.DeleteFunc(spec.Volumes, hidden)
	slices.SortFunc(spec.Volumes, func(a, b corev1.Volume) int { return strings.Compare(a.Name, b.Name) })
}

// comparedPart returns the part of a template that every snapshot keeps, without the API server's defaults.
func comparedPart(defined definition) *corev1.Pod {
	pod := &corev1.Pod{Spec: *defined.origin.Written.DeepCopy()}
	if defined.Template != nil {
		pod.Annotations = defined.Annotations
	}
	for i := range pod.Spec.Volumes {
		// A volume with no source gets a plain emptyDir, and an old snapshot has no gitRepo.
		v := &pod.Spec.Volumes[i]
		if v.GitRepo != nil || v.EmptyDir != nil && *v.EmptyDir == (corev1.EmptyDirVolumeSource{}) {
			v.VolumeSource = corev1.VolumeSource{}
		}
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
