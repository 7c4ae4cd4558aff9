package trim_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/berth/berth/internal/input/trim"
	"github.com/berth/berth/internal/testing/fixture"
)

func object(apiVersion, kind, body string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: x}, %s}", apiVersion, kind, body)
}

func TestTrim(t *testing.T) {
	const secretive = "template: {spec: {containers: [{name: c, image: i, command: [PLANTED]}]}}"
	for _, tc := range []struct {
		name       string
		typed      runtime.Object
		text, kept string
	}{
		{"a pod", &corev1.Pod{}, `{apiVersion: v1, kind: Pod, metadata: {name: x, annotations: {example.com/token: PLANTED}, ownerReferences: [{name: app1}]},
			spec: {nodeName: node-1, volumes: [{name: token, projected: {sources: [{configMap: {name: PLANTED}}]}}], containers: [{name: c, image: 'example.com/app1:1',
				args: [PLANTED], env: [{name: KEY, value: PLANTED}], readinessProbe: {httpGet: {path: /PLANTED, port: 80}}, volumeMounts: [{mountPath: /PLANTED, name: token}]}]},
			status: {phase: Running, conditions: [{type: Initialized, status: "True"}, {type: Ready, status: "True"}, {type: PodScheduled, status: "True"}]}}`, "{metadata: {ownerReferences: [{name: app1}]}, spec: {nodeName: node-1, volumes: null, containers: [{image: 'example.com/app1:1'}]}, status: {phase: Running, conditions: [{type: Ready}]}}"},
		{"a pod being resized", &corev1.Pod{}, object("v1", "Pod", "spec: {containers: [{name: c}]}, status: {containerStatuses: [{name: c, imageID: PLANTED, allocatedResources: {cpu: 2}}]}"), `status: {containerStatuses: [{allocatedResources: {cpu: "2"}}]}`},
		{"a pod's volumes", &corev1.Pod{}, object("v1", "Pod", "spec: {volumes: [{name: a, secret: {secretName: PLANTED}}, {name: b, persistentVolumeClaim: {claimName: c}}, {name: d, configMap: {}}]}"), "spec: {volumes: [{name: a}, {persistentVolumeClaim: {claimName: c}}]}"},
		{"a Secret", &corev1.Secret{}, object("v1", "Secret", "stringData: {a: PLANTED}"), "metadata: {name: x}"},
		{"a ConfigMap", &corev1.ConfigMap{}, object("v1", "ConfigMap", "data: {status: PLANTED}"), "data: null"},
		{"the autoscaler's status", &corev1.ConfigMap{}, "{apiVersion: v1, kind: ConfigMap, metadata: {name: cluster-autoscaler-status}, data: {status: up, b: PLANTED}}", "data: {status: up}"},
		{"a volume", &corev1.PersistentVolume{}, "{apiVersion: v1, kind: PersistentVolume, metadata: {name: x, annotations: {example.com/node: a, kubectl.kubernetes.io/last-applied-configuration: PLANTED}}, spec: {csi: {volumeAttributes: {host: a, password: PLANTED}}}}", "{metadata: {annotations: {example.com/node: a}}, spec: {csi: {volumeAttributes: {host: a}}}}"},
		{"a class", &storagev1.StorageClass{}, object("storage.k8s.io/v1", "StorageClass", "parameters: {type: ssd, apiKey: PLANTED, private_key: PLANTED}"), "parameters: {type: ssd}"},
		{"an inline volume's attachment", &storagev1.VolumeAttachment{}, object("storage.k8s.io/v1", "VolumeAttachment", "spec: {nodeName: a, source: {inlineVolumeSpec: {mountOptions: [PLANTED]}}}"), "spec: {nodeName: a}"},
		{"a StatefulSet", &appsv1.StatefulSet{}, object("apps/v1", "StatefulSet", "status: {updateRevision: r2}, spec: {"+secretive+"}"), "status: {updateRevision: r2}"},
		{"a refused ReplicaSet", &appsv1.ReplicaSet{}, object("apps/v1", "ReplicaSet", `status: {conditions: [{type: Other, message: PLANTED}, {type: ReplicaFailure, status: "True", reason: FailedCreate, message: "PLANTED: exceeded quota: pods, used"}]}`), `status: {conditions: [{reason: FailedCreate, message: "exceeded quota: pods"}]}`},
		{"a finished Job", &batchv1.Job{}, object("batch/v1", "Job", `status: {conditions: [{type: Failed, status: "True", message: PLANTED}]}`), `status: {conditions: [{type: Failed, status: "True"}]}`},
		{"a CronJob", &batchv1.CronJob{}, object("batch/v1", "CronJob", "spec: {jobTemplate: {metadata: {annotations: {a: PLANTED}, labels: {b: c}}, spec: {"+secretive+"}}}"), "spec: {jobTemplate: {metadata: {labels: {b: c}}}}"},
		{"a CronJob's last apply", &batchv1.CronJob{}, `{apiVersion: batch/v1, kind: CronJob, metadata: {name: x, annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"apiVersion":"batch/v1","spec":{"jobTemplate":{"metadata":{"annotations":{"a":"PLANTED"}},"spec":{"template":{"spec":{"containers":[{"args":["PLANTED"]}]}}}}}}'}}}`, "metadata: {name: x}"},
		{"a revision with no owner", &appsv1.ControllerRevision{}, object("apps/v1", "ControllerRevision", "data: {key: PLANTED, spec: {"+secretive+"}}"), "data: {spec: {template: {spec: {containers: [{image: i}]}}}}"},
		{"a node class", &unstructured.Unstructured{}, object("karpenter.k8s.aws/v1", "EC2NodeClass", "spec: {userData: PLANTED, amiSelectorTerms: [{alias: a, id: PLANTED}]}"), "spec: {amiSelectorTerms: [{alias: a}]}"},
		{"a custom resource", &unstructured.Unstructured{}, object("example.com/v1", "Database", "spec: {replicas: 3, key: PLANTED}"), "spec: {replicas: 3}"},
		{"a Rollout", &unstructured.Unstructured{}, object("argoproj.io/v1alpha1", "Rollout", "spec: {strategy: {canary: {maxSurge: 2, steps: [{analysis: PLANTED}]}}, "+secretive+"}"), "spec: {strategy: {canary: {maxSurge: 2}}, template: {spec: {containers: [{name: c}]}}}"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			for _, value := range []runtime.Object{tc.typed, &unstructured.Unstructured{}} {
				if err := yaml.Unmarshal([]byte(tc.text), value); err != nil {
					t.Fatal(err)
				}
				trim.Object(value)
				fixture.WantFields(t, value, tc.kept)
				if text, _ := json.Marshal(value); strings.Contains(string(text), "PLANTED") {
					t.Errorf("%T keeps too much: %s", value, text)
				}
				again := value.DeepCopyObject()
				trim.Object(again)
				if diff := cmp.Diff(value, again); diff != "" {
					t.Error(diff)
				}
			}
		})
	}
}
