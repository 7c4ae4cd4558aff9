package webhook

import (
	"context"
	"encoding/json"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/input/trim"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/report"
)

// blame reports whether a request brings an error or makes it worse, and so may be denied for it.
type blame func(remark) bool

func blameAll(remark) bool { return true }

func blameNone(remark) bool { return false }

// blameFor checks the object that an update replaces, if the update could be denied at all.
func (s *server) blameFor(
	ctx context.Context,
	req *admissionv1.AdmissionRequest,
	o *manifest.Object,
	r *report.Report,
) blame {
	if len(req.OldObject.Raw) == 0 {
		return blameAll
	}
	if !s.enforces(o.Namespace) || !slices.ContainsFunc(remarksOf(r, o.Ref), remark.isCertainError) {
		return blameNone
	}
	raw, err := restartedAlike(req.OldObject.Raw, req.Object.Raw)
	if err != nil {
		return blameNone
	}
	old, err := decodeObject(raw, req.Namespace)
	if err != nil || s.isRollback(old, o) {
		return blameNone
	}
	before, err := s.askEngine(ctx, old)
	if err != nil || len(before.Incomplete) > 0 {
		return blameNone
	}
	// An operator's resource has no template to restart, so its old error may show only in a rollout.
	hidesRollout := kinds.Of(o.Value) == nil
	return func(rm remark) bool {
		return !slices.ContainsFunc(before.Results, func(old report.Result) bool { return excuses(old, rm, hidesRollout) })
	}
}

// excuses reports whether a result from before the update is, or may be, as bad as the error.
func excuses(old report.Result, rm remark, hidesRollout bool) bool {
	if old.Workload != rm.workload {
		return false
	}
	same := old.Scenario == rm.scenario
	if same && !old.Exhaustive {
		return true
	}
	return slices.ContainsFunc(old.Findings, func(f report.Finding) bool {
		switch {
		case f.Severity != report.Error:
			return false
		case old.Scenario == report.Deploy && !same:
			// What did not deploy was played no further, so this is a repair in part.
			return true
		case same, hidesRollout && old.Scenario == report.Rollout && rm.scenario == report.Deploy:
			bothBlocked := f.Effect == report.Blocked && rm.effect == report.Blocked
			bothStuck := f.Effect != report.Blocked && rm.effect != report.Blocked
			nowAdmitted := f.Effect == report.Rejected && rm.effect == report.Pending
			return bothBlocked || nowAdmitted || bothStuck && f.Pods >= rm.pods
		}
		return false
	})
}

// restartedAlike returns the old object, with a rollout started if the update starts one.
// Otherwise a new image would be blamed for a rollout that could never have finished.
func restartedAlike(oldRaw, newRaw []byte) ([]byte, error) {
	var old, updated unstructured.Unstructured
	if err := old.UnmarshalJSON(oldRaw); err != nil {
		return nil, err
	}
	if err := updated.UnmarshalJSON(newRaw); err != nil {
		return nil, err
	}
	before, found, _ := unstructured.NestedMap(old.Object, "spec", "template")
	after, _, _ := unstructured.NestedMap(updated.Object, "spec", "template")
	if !found || equality.Semantic.DeepEqual(before, after) {
		return oldRaw, nil
	}
	err := unstructured.SetNestedField(old.Object, "now",
		"spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt")
	if err != nil {
		return nil, err
	}
	return json.Marshal(old.Object)
}

// isRollback reports whether an update goes back to the pods of a revision that the cluster has on record.
// Helm's rollback restores the number of replicas as well, so that is not looked at.
func (s *server) isRollback(old, updated *manifest.Object) bool {
	before, after := trimmedPods(old), trimmedPods(updated)
	if before == nil || after == nil || equality.Semantic.DeepEqual(before, after) {
		return false
	}
	return slices.ContainsFunc(s.store.List("ReplicaSet", "ControllerRevision"), func(o *manifest.Object) bool {
		meta, ok := o.Value.(metav1.Object)
		if !ok || o.Namespace != updated.Namespace {
			return false
		}
		owner := metav1.GetControllerOfNoCopy(meta)
		return owner != nil && owner.Kind == updated.Kind && owner.Name == updated.Name &&
			equality.Semantic.DeepEqual(trimmedPods(o), after)
	})
}

// trimmedPods is the pod of a workload or a revision as the cache would hold it, or nil.
func trimmedPods(o *manifest.Object) *corev1.PodSpec {
	value := o.Value.DeepCopyObject()
	trim.Object(value)
	if revision, ok := value.(*appsv1.ControllerRevision); ok {
		if template := trim.RecordedTemplate(revision); template != nil {
			return &template.Spec
		}
	} else if workload := kinds.Of(value); workload != nil {
		return workload.Spec
	}
	return nil
}
