package trim

import (
	jsonv1 "encoding/json"
	"reflect"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Decoder trims the objects of a dump while they are decoded, on one goroutine. It passes over what Object would
// drop, and lets objects share the values that they repeat. Object and the defaults therefore replace such a
// value, and never change it.
type Decoder struct {
	// Options are for json.Unmarshal, whose result must then go to Trim.
	Options    json.Options
	conditions []podCondition
	lastPod    *corev1.Pod
}

// NewDecoder adds to the unmarshalers that decode a whole object.
func NewDecoder(whole *json.Unmarshalers) *Decoder {
	with := func(all ...*json.Unmarshalers) json.Options {
		return json.JoinOptions(jsontext.AllowInvalidUTF8(true), json.WithUnmarshalers(json.JoinUnmarshalers(all...)))
	}
	plain := with(whole)
	sharing := json.JoinUnmarshalers(
		whole, json.UnmarshalFunc(decodeTime),
		interned[map[string]string](plain), interned[corev1.ResourceList](plain), interned[*corev1.Affinity](plain),
		interned[[]corev1.Toleration](plain), interned[[]corev1.TopologySpreadConstraint](plain),
		interned[[]metav1.OwnerReference](plain), interned[[]corev1.ContainerPort](plain),
		interned[*corev1.Probe](plain), interned[*corev1.Lifecycle](plain),
		interned[*corev1.SecurityContext](plain), interned[*corev1.PodSecurityContext](plain),
	)
	// Nothing of a template is passed over, since evidence is derived from what is dropped of it.
	forTemplates := with(sharing)
	d := &Decoder{}
	d.Options = with(
		sharing,
		json.UnmarshalFunc(func(text []byte, into *corev1.PodTemplateSpec) error {
			return json.Unmarshal(text, into, forTemplates)
		}),
		json.UnmarshalFromFunc(d.decodePodConditions),
		json.UnmarshalFromFunc(decodeContainerStatuses),
		json.UnmarshalFromFunc(decodeManagers),
		skipped[[]corev1.ContainerImage](),
		skipped[[]corev1.EnvVar](), skipped[[]corev1.EnvFromSource](), skipped[[]corev1.VolumeMount](),
		skipped[[]corev1.VolumeProjection](), skipped[[]corev1.PodIP](), skipped[[]corev1.HostIP](),
	)
	return d
}

func skipped[T any]() *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(dec *jsontext.Decoder, _ *T) error { return dec.SkipValue() })
}

// interned decodes each distinct text once. Its memory is short, as the pods
// of one workload come together.
func interned[T any](plain json.Options) *json.Unmarshalers {
	const mostEntries = 2048
	seen := map[string]T{}
	return json.UnmarshalFunc(func(text []byte, into *T) error {
		value, ok := seen[string(text)]
		if !ok {
			var fresh T
			if err := json.Unmarshal(text, &fresh, plain); err != nil {
				return err
			}
			if len(seen) == mostEntries {
				clear(seen)
			}
			seen[string(text)], value = fresh, fresh
		}
		*into = value
		return nil
	})
}

// decodeTime avoids the round trip through encoding/json that metav1.Time makes.
func decodeTime(text []byte, into *metav1.Time) error {
	var t time.Time
	if t.UnmarshalJSON(text) != nil {
		return into.UnmarshalJSON(text)
	}
	into.Time = t.Local()
	return nil
}

// decodeManagers keeps only which managers deploy an object, have resized a pod, or hold parts of a workload.
func decodeManagers(dec *jsontext.Decoder, into *[]metav1.ManagedFieldsEntry) error {
	var managers []struct {
		Manager     string                            `json:"manager"`
		Operation   metav1.ManagedFieldsOperationType `json:"operation"`
		Subresource string                            `json:"subresource"`
		Fields      ownedFields                       `json:"fieldsV1"`
	}
	err := json.UnmarshalDecode(dec, &managers)
	for _, m := range managers {
		entry := metav1.ManagedFieldsEntry{Manager: m.Manager, Operation: m.Operation, Subresource: m.Subresource}
		if m.Fields.replicas() || m.Fields.merged() {
			text, _ := jsonv1.Marshal(m.Fields) // It was just read from JSON.
			entry.FieldsV1 = metav1.NewFieldsV1(string(text))
		}
		if entry.FieldsV1 != nil || m.Subresource == resizeSubresource || deploys(entry) {
			*into = append(*into, entry)
		}
	}
	return err
}

func decodeContainerStatuses(dec *jsontext.Decoder, into *[]corev1.ContainerStatus) error {
	var statuses []struct {
		Name      string                       `json:"name"`
		Allocated corev1.ResourceList          `json:"allocatedResources"`
		Resources *corev1.ResourceRequirements `json:"resources"`
	}
	err := json.UnmarshalDecode(dec, &statuses)
	for _, s := range statuses {
		if s.Allocated != nil || s.Resources != nil {
			*into = append(*into, corev1.ContainerStatus{Name: s.Name, AllocatedResources: s.Allocated, Resources: s.Resources})
		}
	}
	return err
}

type podCondition struct {
	Type    corev1.PodConditionType `json:"type"`
	Status  corev1.ConditionStatus  `json:"status"`
	Reason  string                  `json:"reason"`
	Message string                  `json:"message"`
}

func (d *Decoder) decodePodConditions(dec *jsontext.Decoder, into *[]corev1.PodCondition) error {
	err := json.UnmarshalDecode(dec, &d.conditions)
	for _, c := range d.conditions {
		condition := corev1.PodCondition{Type: c.Type, Status: c.Status, Reason: c.Reason, Message: c.Message}
		if bearsOnPlacement(condition) {
			*into = append(*into, condition)
		}
	}
	return err
}

// Trim is Object, and lets a pod share its larger parts with the pod before it, which is usually its sibling.
func (d *Decoder) Trim(value runtime.Object) {
	Object(value)
	pod, ok := value.(*corev1.Pod)
	if !ok {
		return
	}
	if last := d.lastPod; last != nil && last.GenerateName == pod.GenerateName {
		reuse(&pod.Spec.Containers, &last.Spec.Containers)
		reuse(&pod.Spec.InitContainers, &last.Spec.InitContainers)
		reuse(&pod.Spec.Volumes, &last.Spec.Volumes)
		reuse(&pod.Status.Conditions, &last.Status.Conditions)
	}
	d.lastPod = pod
}

func reuse[T any](own, other *[]T) {
	if len(*own) > 0 && reflect.DeepEqual(own, other) {
		*own = *other
	}
}
