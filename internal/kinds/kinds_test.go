package kinds

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// A row's paths must lead to what it reads, or causes and fixes would name other lines.
func TestEveryRowNamesTheFieldsThatItReads(t *testing.T) {
	for _, kind := range Workloads() {
		if !kind.BuiltIn() {
			continue
		}
		value := kind.Empty()
		if controller, ok := value.(*corev1.ReplicationController); ok {
			controller.Spec.Template = &corev1.PodTemplateSpec{}
		}
		workload, _ := Read(value)
		workload.Spec.NodeName = "marked"
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(value)
		if err != nil {
			t.Fatal(err)
		}
		path := strings.Split(workload.SpecField()+".nodeName", ".")
		if got, _, _ := unstructured.NestedString(content, path...); got != "marked" {
			t.Errorf("%s: the pod's spec is not at %s", kind.Kind, workload.SpecField())
		}
		if workload.ReplicasField == "" {
			continue
		}
		if err := unstructured.SetNestedField(content, int64(7), strings.Split(workload.ReplicasField, ".")...); err != nil {
			t.Fatal(err)
		}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(content, value); err != nil {
			t.Fatal(err)
		}
		if got := Of(value).Replicas; got != 7 {
			t.Errorf("%s: with 7 at %s there are %d replicas", kind.Kind, workload.ReplicasField, got)
		}
	}
}

func TestSteps(t *testing.T) {
	quarter, none := new(intstr.FromString("25%")), new(intstr.FromInt32(0))
	for name, c := range map[string]struct {
		controller         Controller
		update             Update
		surge, unavailable int
	}{
		"a Deployment rounds its surge up and the rest down": {Deployment, Update{Rolling, quarter, quarter, 0}, 2, 1},
		"a DaemonSet rounds both up":                         {DaemonSet, Update{Rolling, quarter, quarter, 0}, 2, 2},
		"two zeros let one pod go":                           {Deployment, Update{Rolling, none, none, 0}, 0, 1},
		"Recreate stops all":                                 {Deployment, Update{Order: Recreate}, 0, 5},
	} {
		w := Workload{Controller: c.controller, Update: c.update}
		if surge, unavailable := w.Steps(5); surge != c.surge || unavailable != c.unavailable {
			t.Errorf("%s: got %d and %d", name, surge, unavailable)
		}
	}
}

func TestAJobWantsWhatIsLeftToDo(t *testing.T) {
	three, five := new(int32(3)), new(int32(5))
	complete := []batchv1.JobCondition{{Type: batchv1.JobComplete, Status: corev1.ConditionTrue}}
	for name, c := range map[string]struct {
		spec   batchv1.JobSpec
		status batchv1.JobStatus
		want   int
	}{
		"fewer completions than parallelism": {batchv1.JobSpec{Parallelism: five, Completions: three}, batchv1.JobStatus{}, 3},
		"nearly done":                        {batchv1.JobSpec{Parallelism: three, Completions: five}, batchv1.JobStatus{Succeeded: 4}, 1},
		"a queue that has run dry":           {batchv1.JobSpec{Parallelism: five}, batchv1.JobStatus{Succeeded: 1, Active: 2}, 2},
		"suspended":                          {batchv1.JobSpec{Suspend: new(true)}, batchv1.JobStatus{}, 0},
		"complete":                           {batchv1.JobSpec{}, batchv1.JobStatus{Conditions: complete}, 0},
	} {
		if got := Of(&batchv1.Job{Spec: c.spec, Status: c.status}).Wanted; got != c.want {
			t.Errorf("%s: wants %d pods, not %d", name, got, c.want)
		}
	}
	if Of(&appsv1.ControllerRevision{}) != nil || Of(&corev1.ReplicationController{}) != nil {
		t.Error("an object with no pod template is read as a workload")
	}
}
