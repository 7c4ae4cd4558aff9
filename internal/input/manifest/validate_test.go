package manifest_test

import (
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/testing/fixture"
	"github.com/berth/berth/test/controlplane"
)

func spread(fields string) string {
	return pod("topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, " + fields + "}]")
}

func nodeTerm(term string) string {
	return pod(
		"affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + term + "]}}}",
	)
}

func antiTerm(fields string) string {
	return pod("affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{" + fields + "}]}}")
}

func claim(spec string) string { return object("v1", "PersistentVolumeClaim", "spec: {"+spec+"}") }
func budget(spec string) string {
	return object("policy/v1", "PodDisruptionBudget", "spec: {"+spec+"}")
}

func class(fields string) string {
	return object("storage.k8s.io/v1", "StorageClass", "provisioner: example.com/disk, "+fields)
}

const (
	hard    = "whenUnsatisfiable: DoNotSchedule, "
	oneGi   = "resources: {requests: {storage: 1Gi}}"
	zoneA   = "{matchLabelExpressions: [{key: zone, values: [a]}]}"
	jobPods = "template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}"
)

// validity gives the words of the refusal, or none for an object that is accepted.
var validity = []struct{ name, text, refusal string }{
	{"minDomains, hard", spread(hard + "minDomains: 3"), ""},
	{
		"minDomains, soft",
		spread("whenUnsatisfiable: ScheduleAnyway, minDomains: 3"),
		"minDomains needs whenUnsatisfiable: DoNotSchedule",
	},
	{"minDomains of 0", spread(hard + "minDomains: 0"), "minDomains: 0 must be at least 1"},
	{"no whenUnsatisfiable", spread(""), "whenUnsatisfiable is required"},
	{"no maxSkew", pod("topologySpreadConstraints: [{" + hard + "topologyKey: zone}]"), "maxSkew"},
	{"one key twice", spread(hard + "}, {" + hard + "maxSkew: 2, topologyKey: zone"), "[1].topologyKey"},
	{"one key hard and soft", spread(hard + "}, {whenUnsatisfiable: ScheduleAnyway, maxSkew: 2, topologyKey: zone"), ""},
	{"policy in lower case", spread(hard + "nodeTaintsPolicy: honor"), `did you mean "Honor"`},
	{"matchLabelKeys alone", spread(hard + "matchLabelKeys: [rev]"), "needs a labelSelector"},
	{
		"matchLabelKeys repeats the selector",
		spread(hard + "matchLabelKeys: [app], labelSelector: {matchLabels: {app: x}}"),
		"in labelSelector too",
	},
	{
		"matchLabelKeys beside the selector",
		spread(hard + "matchLabelKeys: [rev], labelSelector: {matchLabels: {app: x}}"),
		"",
	},

	{"no node terms", nodeTerm(""), "nodeSelectorTerms is required"},
	{"an empty node term", nodeTerm("{}"), ""},
	{"In with no values", nodeTerm("{matchExpressions: [{key: a, operator: In}]}"), "values is required"},
	{"Exists with values", nodeTerm("{matchExpressions: [{key: a, operator: Exists, values: [b]}]}"), "must be empty"},
	{"Gt with two values", nodeTerm(`{matchExpressions: [{key: a, operator: Gt, values: ["1", "2"]}]}`), "one value"},
	{"Gt with a word", nodeTerm("{matchExpressions: [{key: a, operator: Gt, values: [many]}]}"), ""},
	{
		"a value that no label can have",
		nodeTerm("{matchExpressions: [{key: a, operator: In, values: [b c]}]}"),
		"values[0]",
	},
	{"the node's name", nodeTerm("{matchFields: [{key: metadata.name, operator: In, values: [a]}]}"), ""},
	{"two node names", nodeTerm("{matchFields: [{key: metadata.name, operator: In, values: [a, b]}]}"), "one value"},
	{
		"no weight",
		pod("affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{preference: {}}]}}"),
		"from 1 to 100",
	},
	{"a selector with a space", pod("nodeSelector: {pool: a b}"), "nodeSelector.pool"},

	{"no topologyKey", antiTerm("labelSelector: {}"), "topologyKey is required"},
	{"no labelSelector", antiTerm("topologyKey: zone"), ""},
	{"a bad namespace", antiTerm("topologyKey: zone, namespaces: [A]"), "namespaces[0]"},
	{
		"an unknown operator",
		antiTerm("topologyKey: zone, labelSelector: {matchExpressions: [{key: a, operator: Equals, values: [b]}]}"),
		"operator",
	},
	{
		"match and mismatch",
		antiTerm("topologyKey: zone, labelSelector: {}, matchLabelKeys: [a], mismatchLabelKeys: [a]"),
		"mismatchLabelKeys too",
	},
	{
		"mismatch beside the selector",
		antiTerm(
			"topologyKey: zone, labelSelector: {matchExpressions: [{key: app, operator: Exists}]}, mismatchLabelKeys: [app]",
		),
		"",
	},

	{"tolerate all", pod("tolerations: [{operator: Exists}]"), ""},
	{"no key", pod("tolerations: [{effect: NoSchedule}]"), "must be Exists"},
	{"Exists with a value", pod("tolerations: [{key: a, operator: Exists, value: b}]"), "must be empty"},
	{"seconds without NoExecute", pod("tolerations: [{key: a, tolerationSeconds: 5}]"), "NoExecute"},
	{"a misspelt effect", pod("tolerations: [{key: a, effect: NoShedule}]"), `did you mean "NoSchedule"`},

	{"a request above its limit", container("resources: {requests: {cpu: 2}, limits: {cpu: 1}}"), "above its limit of 1"},
	{"a negative request", container("resources: {requests: {cpu: -1}}"), "negative"},
	{"a misspelt resource", container("resources: {requests: {memroy: 1Gi}}"), `did you mean "memory"`},
	{"a GPU by its limit", container("resources: {limits: {example.com/gpu: 1}}"), ""},
	{"a GPU with no limit", container("resources: {requests: {example.com/gpu: 1}}"), "equal limit"},
	{"half a GPU", container("resources: {limits: {example.com/gpu: 0.5}}"), "whole number"},
	{"a pod's own request", pod("resources: {requests: {cpu: 1}}"), ""},
	{"a pod's own GPU", pod("resources: {limits: {example.com/gpu: 1}}"), "whole pod"},
	{
		"a host port twice",
		container("ports: [{containerPort: 1, hostPort: 80}, {containerPort: 2, hostPort: 80}]"),
		"used twice",
	},
	{
		"a host port for two protocols",
		container("ports: [{containerPort: 53, hostPort: 53}, {containerPort: 53, hostPort: 53, protocol: UDP}]"),
		"",
	},
	{
		"another port on the host's network",
		object(
			"v1",
			"Pod",
			"spec: {hostNetwork: true, containers: [{name: c, image: i, ports: [{containerPort: 1, hostPort: 2}]}]}",
		),
		"must equal containerPort",
	},
	{"no containers", object("v1", "Pod", "spec: {}"), "containers is required"},

	{
		"a selector that misses its template",
		edited("matchLabels: {app: web}", "matchLabels: {app: api}"),
		"in.yaml:7: Deployment web: spec.selector",
	},
	{"no selector", object("apps/v1", "Deployment", "spec: {"+template+"}"), "spec.selector is required"},
	{"a controller's own selector", object("v1", "ReplicationController", "spec: {"+template+"}"), ""},
	{"a controller with no template", object("v1", "ReplicationController", "spec: {}"), "spec.template is required"},
	{"negative replicas", workload("Deployment", "replicas: -1"), "at least 0"},
	{
		"no room to roll",
		workload("Deployment", "strategy: {rollingUpdate: {maxSurge: 0%, maxUnavailable: 0}}"),
		"may not be 0",
	},
	{"a large surge", workload("Deployment", "strategy: {rollingUpdate: {maxSurge: 200%}}"), ""},
	{"a count in quotes", workload("Deployment", `strategy: {rollingUpdate: {maxSurge: "1"}}`), "without quotes"},
	{
		"Recreate with steps",
		workload("Deployment", "strategy: {type: Recreate, rollingUpdate: {maxSurge: 1}}"),
		"Recreate",
	},
	{
		"a daemon's surge alone",
		workload("DaemonSet", "updateStrategy: {rollingUpdate: {maxSurge: 1}}"),
		"needs maxUnavailable: 0",
	},
	{"a daemon's surge", workload("DaemonSet", "updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}"), ""},
	{
		"a daemon with OnDelete and steps",
		workload("DaemonSet", "updateStrategy: {type: OnDelete, rollingUpdate: {maxSurge: 1}}"),
		"",
	},
	{
		"OnDelete with a partition",
		workload("StatefulSet", "updateStrategy: {type: OnDelete, rollingUpdate: {partition: 1}}"),
		"OnDelete",
	},
	{"an unknown pod policy", workload("StatefulSet", "podManagementPolicy: Serial"), "one of OrderedReady, Parallel"},
	{
		"a claim template with no modes",
		workload("StatefulSet", "volumeClaimTemplates: [{metadata: {name: d}, spec: {"+oneGi+"}}]"),
		"accessModes is required",
	},
	{"a job", object("batch/v1", "Job", "spec: {"+jobPods+"}"), ""},
	{"a job that always restarts", object("batch/v1", "Job", "spec: {"+template+"}"), "OnFailure or Never"},

	{"both bounds", budget("minAvailable: 1, maxUnavailable: 1"), "beside minAvailable"},
	{"no bound", budget("selector: {}"), ""},
	{"more than all", budget("minAvailable: 101%"), "at most 100%"},
	{
		"an autoscaler upside down",
		object(
			"autoscaling/v2",
			"HorizontalPodAutoscaler",
			"spec: {minReplicas: 3, maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: x}}",
		),
		"at least 3",
	},

	{"a claim", claim("accessModes: [ReadWriteOncePod], " + oneGi), ""},
	{"ReadWriteOncePod and more", claim("accessModes: [ReadWriteOncePod, ReadWriteOnce], " + oneGi), "another mode"},
	{"a claim of no size", claim("accessModes: [ReadWriteOnce]"), "storage is required"},
	{
		"a local volume on no node",
		object("v1", "PersistentVolume", "spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, local: {path: /d}}"),
		"which node",
	},
	{"one topology", class("allowedTopologies: [" + zoneA + "]"), ""},
	{"a topology twice", class("allowedTopologies: [" + zoneA + ", " + zoneA + "]"), "allowedTopologies[1]"},
	{"an unknown binding mode", class("volumeBindingMode: Late"), "volumeBindingMode"},
	{
		"a default above the maximum",
		object("v1", "LimitRange", "spec: {limits: [{type: Container, default: {cpu: 2}, max: {cpu: 1}}]}"),
		"above the max",
	},
	{"a priority that is reserved", object("scheduling.k8s.io/v1", "PriorityClass", "value: 2000000000"), "at most"},
	{"a taint with no effect", object("v1", "Node", "spec: {taints: [{key: a}]}"), "effect is required"},
}

func TestValidation(t *testing.T) {
	for _, tc := range validity {
		t.Run(tc.name, func(t *testing.T) {
			if _, err := read(tc.text, manifest.Manifests); tc.refusal != "" {
				wantText(t, err, tc.refusal)
			} else if err != nil {
				t.Error(err)
			}
			mustRead(t, tc.text, manifest.Cluster)
		})
	}
}

func TestAdmittedPodKeepsItsMergedSelector(t *testing.T) {
	merged := spread(
		hard + "matchLabelKeys: [app], labelSelector: {matchExpressions: [{key: app, operator: In, values: [x]}]}",
	)
	readOne(t, strings.Replace(merged, "name: x", "name: x, uid: u", 1))
}

func TestAPIServerAgrees(t *testing.T) {
	cp := controlplane.Start(t)
	if cp.Minor < 34 {
		t.Skip("the rules are those of Kubernetes 1.34")
	}
	client := dynamic.NewForConfigOrDie(cp.Config)
	create := func(t *testing.T, text string) (*unstructured.Unstructured, error) {
		u := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(text), u); err != nil {
			t.Fatal(err)
		}
		resource, _ := meta.UnsafeGuessKindToResource(u.GroupVersionKind())
		namespace := mustRead(t, text, manifest.Cluster).Objects[0].Namespace
		return client.Resource(resource).
			Namespace(namespace).
			Create(t.Context(), u, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	}
	for _, tc := range validity {
		t.Run("validity of "+tc.name, func(t *testing.T) {
			if _, err := create(t, tc.text); tc.refusal == "" && err != nil || tc.refusal != "" && !apierrors.IsInvalid(err) {
				t.Errorf("berth says %q, and the API server: %v", tc.refusal, err)
			}
		})
	}
	for _, tc := range defaulting {
		t.Run("defaults of "+tc.name, func(t *testing.T) {
			stored, err := create(t, tc.text)
			if err != nil {
				t.Fatal(err)
			}
			fixture.WantFields(t, stored, tc.want)
		})
	}
}
