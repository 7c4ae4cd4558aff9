package kinds

import (
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// Workload is what every kind of object that makes pods has in common.
type Workload struct {
	Controller Controller
	// Labels, Annotations and Spec are those of its pods.
	Labels, Annotations map[string]string
	Spec                *corev1.PodSpec
	// Template holds them, at the path TemplateField. A bare pod has neither.
	Template      *corev1.PodTemplateSpec
	TemplateField string
	Selector      *metav1.LabelSelector

	// Replicas is how many pods it runs at once, as ReplicasField says; 1 where no field does.
	Replicas      int
	ReplicasField string
	// Wanted is Replicas, or fewer for a Job that is suspended or has done some of its work.
	Wanted int
	// Scale is that field, in a kind that can be scaled and has its defaults.
	Scale *int32
	// Observed is how many pods its status counts, where it was read from a cluster, and Updated
	// how many of them have the template of ObservedGeneration.
	Observed, Updated  int
	ObservedGeneration int64
	// HistoryLimit is how many old revisions it keeps, where it says so.
	HistoryLimit *int32

	// Job is the spec of one run, in a kind whose pods finish. RunMeta is the metadata that it gives to each run.
	Job     *batchv1.JobSpec
	RunMeta *metav1.ObjectMeta

	// Claims are the templates of the claims that each pod keeps.
	Claims       []corev1.PersistentVolumeClaim
	FirstOrdinal int
	// Ordered is true where a pod starts only once the one before it is ready.
	Ordered bool
	Update  Update
}

// replicated reads the fields that most kinds have under spec.
func replicated(template *corev1.PodTemplateSpec, selector *metav1.LabelSelector, replicas *int32) Workload {
	count := int(ptr.Deref(replicas, 1))
	w := Workload{Selector: selector, Replicas: count, Wanted: count, ReplicasField: "spec.replicas", Scale: replicas}
	if template != nil {
		w.Template, w.TemplateField = template, "spec.template"
		w.Labels, w.Annotations, w.Spec = template.Labels, template.Annotations, &template.Spec
	}
	return w
}

// Field returns the path from the object to a field of its pod template, such as "metadata.labels".
func (w *Workload) Field(below string) string {
	return strings.TrimPrefix(w.TemplateField+"."+below, ".")
}

// SpecField is the path from the object to the spec of its pods.
func (w *Workload) SpecField() string {
	if w.TemplateField == "" {
		return "spec"
	}
	return w.TemplateField + ".spec"
}

// Order is how the pods of a new template take the place of the old.
type Order uint8

// The orders of an update.
const (
	// OnDelete stops no pod; one that is deleted comes back new.
	OnDelete Order = iota
	// Rolling replaces a few pods at a time.
	Rolling
	// Recreate stops all old pods first.
	Recreate
)

// Update is a workload's strategy for updates.
type Update struct {
	Order                    Order
	MaxSurge, MaxUnavailable *intstr.IntOrString
	// Partition is the first ordinal that is updated.
	Partition int
}

// Steps resolves a strategy for this many pods: how many more may exist, and how many may be unavailable.
func (w *Workload) Steps(pods int) (surge, unavailable int) {
	if w.Update.Order == Recreate {
		return 0, pods
	}
	surge = Scaled(w.Update.MaxSurge, pods, true)
	// A DaemonSet rounds its unavailable pods up, and a Deployment down.
	if unavailable = Scaled(w.Update.MaxUnavailable, pods, w.Controller.PerNode()); !w.Controller.PerNode() {
		unavailable = min(unavailable, pods)
	}
	if surge == 0 && unavailable == 0 {
		unavailable = 1
	}
	return surge, unavailable
}

// Scaled resolves a number or a percentage of so many pods. Nil is 0.
func Scaled(value *intstr.IntOrString, total int, roundUp bool) int {
	if value == nil {
		return 0
	}
	// Manifests are validated, and the API server has validated the rest.
	count, _ := intstr.GetScaledValueFromIntOrPercent(value, total, roundUp)
	return count
}
