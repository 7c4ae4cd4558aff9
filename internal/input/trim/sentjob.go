package trim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"reflect"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/internal/kinds"
)

// A Job's template cannot be changed, and a webhook may have added to it when the Job was created.
// Whether an apply changes it is therefore judged by what was sent then, where the Job tells.
const (
	// sentTemplate stands for the whole template of the last apply.
	sentTemplate evidence = "evidence.berth.dev/sent-template"
	// ownedDigest is hiddenDigest for the fields that a client has set. Admission's own have no manager.
	ownedDigest evidence = "evidence.berth.dev/owned-template"
)

// WasSent reports whether a template is the one that a trimmed Job was last applied with.
func WasSent(template *corev1.PodTemplateSpec, live runtime.Object) bool {
	return sentTemplate.of(live) == digestOfTemplate(template)
}

// WasSentHidden is WasSent for the parts of a template that a HiddenDigest stands for.
func WasSentHidden(digest string, live runtime.Object) bool {
	return cmp.Or(digest, nothingHidden) == ownedDigest.of(live)
}

const nothingHidden = "none"

func digestOfTemplate(template *corev1.PodTemplateSpec) string {
	text, _ := json.Marshal(template) // It is a type of the API.
	hash := fnv.New32a()
	_, _ = hash.Write(text)
	return fmt.Sprintf("%08x", hash.Sum32())
}

func noteSentJob(job *batchv1.Job) {
	if metav1.GetControllerOfNoCopy(job) != nil {
		return // nobody applies it
	}
	var sent batchv1.Job
	if json.Unmarshal([]byte(job.Annotations[corev1.LastAppliedConfigAnnotation]), &sent) == nil {
		kinds.Default(&sent, "")
		sentTemplate.note(job, digestOfTemplate(&sent.Spec.Template))
	}
	for _, manager := range job.ManagedFields {
		var fields ownedFields
		if manager.FieldsV1 == nil || json.Unmarshal(manager.FieldsV1.GetRawBytes(), &fields) != nil {
			continue
		}
		var whole any
		var set map[string]any
		var owned corev1.PodTemplateSpec
		if recode(fields.Spec.Template, &set) && recode(&job.Spec.Template, &whole) && set != nil &&
			recode(ownedPart(whole, set), &owned) {
			ownedDigest.note(job, cmp.Or(digestOfHidden(&owned), nothingHidden))
		}
	}
}

func recode(from, into any) bool {
	text, err := json.Marshal(from)
	return err == nil && json.Unmarshal(text, into) == nil
}

// ownedPart keeps what a set of managed fields names: f:NAME is a field, and k:KEYS the item of a list with those keys.
func ownedPart(value any, set map[string]any) any {
	switch value := value.(type) {
	case map[string]any:
		part := map[string]any{}
		for name, inner := range value {
			// An empty set stands for a whole value, or for a struct that was sent empty, as these two often are.
			isStruct := name == "securityContext" || name == "resources"
			if below, owned := set["f:"+name].(map[string]any); len(below) > 0 || owned && isStruct {
				part[name] = ownedPart(inner, below)
			} else if owned {
				part[name] = inner
			}
		}
		return part
	case []any:
		var part []any
		for _, item := range value {
			if below := setOfItem(item, set); below != nil {
				part = append(part, ownedPart(item, below))
			}
		}
		return part
	}
	return value
}

func setOfItem(item any, set map[string]any) map[string]any {
	fields, _ := item.(map[string]any)
	for name, below := range set {
		var keys map[string]any
		if text, isKey := strings.CutPrefix(name, "k:"); !isKey || json.Unmarshal([]byte(text), &keys) != nil {
			continue
		}
		matches := true
		for key, value := range keys {
			matches = matches && reflect.DeepEqual(fields[key], value)
		}
		if below, _ := below.(map[string]any); matches {
			return below
		}
	}
	return nil
}
