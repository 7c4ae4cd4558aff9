package manifest_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/testing/fixture"
)

// defaulting is also played on the API server.
var defaulting = []struct{ name, text, want string }{
	{
		"a Deployment",
		workload("Deployment", ""),
		"spec: {replicas: 1, strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 25%}}, template: {spec: {schedulerName: default-scheduler}}}",
	},
	{
		"a StatefulSet",
		workload("StatefulSet", ""),
		"spec: {replicas: 1, podManagementPolicy: OrderedReady, updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 0}}}",
	},
	{
		"a DaemonSet",
		workload("DaemonSet", ""),
		"spec: {updateStrategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}}",
	},
	{"a Job", object("batch/v1", "Job", "spec: {"+jobPods+"}"), "spec: {parallelism: 1, completions: 1}"},
	{
		"a work queue",
		object("batch/v1", "Job", "spec: {parallelism: 4, "+jobPods+"}"),
		"spec: {parallelism: 4, completions: null}",
	},
	{
		"a pod's limits",
		container("resources: {limits: {cpu: 1, memory: 1Gi}, requests: {cpu: 100m}}"),
		"spec: {containers: [{resources: {requests: {cpu: 100m, memory: 1Gi}}}]}",
	},
	{
		"a template's limits",
		edited("requests:", "limits:"),
		"spec: {template: {spec: {containers: [{resources: {requests: null}}]}}}",
	},
	{
		"the host's network",
		object("v1", "Pod", "spec: {hostNetwork: true, containers: [{name: c, image: i, ports: [{containerPort: 80}]}]}"),
		"spec: {containers: [{ports: [{hostPort: 80, protocol: TCP}]}]}",
	},
	{
		"pod-level limits",
		object(
			"v1",
			"Pod",
			"spec: {resources: {limits: {cpu: 4, memory: 1Gi}}, containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]}",
		),
		`spec: {resources: {requests: {cpu: "1", memory: 1Gi}}}`,
	},
	{
		"a LimitRange",
		object("v1", "LimitRange", "spec: {limits: [{type: Container, max: {cpu: 2}, min: {memory: 1Mi}}]}"),
		`spec: {limits: [{default: {cpu: "2", memory: null}, defaultRequest: {cpu: "2", memory: 1Mi}}]}`,
	},
	{"a StorageClass", class(""), "volumeBindingMode: Immediate"},
	{
		"a CSIDriver",
		object("storage.k8s.io/v1", "CSIDriver", "spec: {}"),
		"spec: {attachRequired: true, storageCapacity: false}",
	},
	{"a claim", claim("accessModes: [ReadWriteOnce], " + oneGi), "spec: {volumeMode: Filesystem}"},
	{"a Node", object("v1", "Node", "status: {capacity: {cpu: 4}}"), `status: {allocatable: {cpu: "4"}}`},
	{"a Namespace", object("v1", "Namespace", ""), "metadata: {labels: {kubernetes.io/metadata.name: x}}"},
	{
		"an autoscaler",
		object(
			"autoscaling/v1",
			"HorizontalPodAutoscaler",
			"spec: {maxReplicas: 5, targetCPUUtilizationPercentage: 50, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: x}}",
		),
		"spec: {minReplicas: 1, maxReplicas: 5}",
	},
}

func TestDefaults(t *testing.T) {
	for _, tc := range defaulting {
		t.Run(tc.name, func(t *testing.T) {
			for _, role := range []manifest.Role{manifest.Manifests, manifest.Cluster} {
				set := mustRead(t, tc.text, role)
				fixture.WantFields(t, set.Objects[0].Value, tc.want)
				if len(set.Warnings) > 0 {
					t.Error(set.Warnings)
				}
			}
		})
	}
}

func TestRemovedVersions(t *testing.T) {
	for _, tc := range []struct{ apiVersion, kind, spec, want string }{
		{"extensions/v1beta1", "Deployment", template + ", rollbackTo: {}", "{apiVersion: apps/v1, spec: {selector: {matchLabels: {app: x}}, strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 1}}}}"},
		{"apps/v1beta1", "Deployment", template, "spec: {strategy: {rollingUpdate: {maxSurge: 25%}}}"},
		{"apps/v1beta1", "StatefulSet", template, "spec: {updateStrategy: {type: OnDelete}}"},
		{"extensions/v1beta1", "DaemonSet", template, "spec: {updateStrategy: {type: OnDelete}}"},
		{"policy/v1beta1", "PodDisruptionBudget", "selector: {}", "spec: {selector: null}"},
		{"batch/v1beta1", "CronJob", "schedule: '@daily', jobTemplate: {spec: {" + jobPods + "}}", "{apiVersion: batch/v1, spec: {jobTemplate: {spec: {parallelism: 1}}}}"},
		{"autoscaling/v2beta1", "HorizontalPodAutoscaler", "maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: x}, metrics: [{type: Resource, resource: {name: cpu, targetAverageUtilization: 5}}]", "apiVersion: autoscaling/v2"},
	} {
		t.Run(tc.apiVersion+" "+tc.kind, func(t *testing.T) {
			set := mustRead(t, object(tc.apiVersion, tc.kind, "spec: {"+tc.spec+"}"), manifest.Manifests)
			fixture.WantFields(t, set.Objects[0].Value, tc.want)
			if wantText(t, set.Warnings, "in.yaml:1", tc.apiVersion+" was removed"); len(set.Warnings) != 1 {
				t.Error(set.Warnings)
			}
		})
	}
}

func TestDefaultPodLeavesTheTemplate(t *testing.T) {
	deployment := readOne(t, edited("requests:", "limits:")).Value.(*appsv1.Deployment)
	spec := deployment.Spec.Template.Spec
	kinds.DefaultPod(&spec)
	if got := spec.Containers[0].Resources.Requests.Cpu().String(); got != "500m" {
		t.Errorf("the pod asks for %s", got)
	}
	if got := deployment.Spec.Template.Spec.Containers[0].Resources.Requests; got != nil {
		t.Errorf("the template asks for %v", got)
	}
}
