package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/testing/fixture"
	"github.com/berth/berth/report"
)

func decodedInto[T runtime.Object](t *testing.T, value T, text string) T {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestIdentity(t *testing.T) {
	job := "---\n{apiVersion: batch/v1, kind: Job, metadata: {generateName: run-}, spec: {" + jobPods + "}}\n"
	hook := func(name, hooks string) string {
		return "---\n" + edited("  name: web", "  name: "+name+"\n  annotations: {helm.sh/hook: '"+hooks+"'}")
	}
	text := job + job + hook(
		"a",
		"test",
	) + hook(
		"b",
		"test, post-install",
	) + "---\n" + object(
		"serving.knative.dev/v1",
		"Service",
		"spec: {"+template+"}",
	) +
		"---\n" + object(
		"v1",
		"Service",
		"",
	) + "---\n" + object(
		"v1",
		"Node",
		"status: {nodeInfo: {kubeletVersion: v1.31.4-eks-1}}",
	)
	set, err := manifest.Read("in.yaml", strings.NewReader(text), manifest.Options{Namespace: "shop"})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, o := range set.Objects {
		got = append(got, fmt.Sprintf("%s %T %v", o.Ref, o.Value, o.MakesPods))
	}
	if diff := cmp.Diff([]string{
		"Job/shop/run-xxxxx *v1.Job false", "Job/shop/run-xxxx2 *v1.Job false", "Deployment/shop/b *v1.Deployment false",
		"Service/shop/x *unstructured.Unstructured true", "Service/shop/x *v1.Service false", "Node/x *v1.Node false",
	}, got); diff != "" {
		t.Error(diff)
	}
	wantText(t, fmt.Sprint(set.TestHooks, set.Minor), "[Deployment/shop/a] 31")
}

func TestMakesPods(t *testing.T) {
	for text, want := range map[string]bool{
		object("postgresql.cnpg.io/v1", "Cluster", "spec: {instances: 3}"):                                 true,
		object("example.com/v1", "Search", "spec: {pools: [{resources: {limits: {cpu: 1}}}]}"):             true,
		object("monitoring.coreos.com/v1", "ServiceMonitor", "spec: {selector: {matchLabels: {app: x}}}"):  false,
		object("karpenter.sh/v1", "NodePool", "spec: {replicas: 2, template: {spec: {requirements: []}}}"): false,
	} {
		if got := readOne(t, text).MakesPods; got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

func rollout(spec string) string {
	return object("argoproj.io/v1alpha1", "Rollout", "spec: {selector: {matchLabels: {app: x}}, "+template+",\n"+spec+"}")
}

func deploymentConfig(spec string) string {
	return object("apps.openshift.io/v1", "DeploymentConfig", "spec: {selector: {app: x}, "+template+",\n"+spec+"}")
}

// Each of translations has its strategy on line 2.
var translations = []struct{ name, text, ref, want, unmodelled string }{
	{
		"a canary",
		rollout("strategy: {canary: {maxSurge: 2}}"),
		"Rollout/default/x",
		"spec: {strategy: {rollingUpdate: {maxSurge: 2, maxUnavailable: 25%}}}",
		"[]",
	},
	{
		"canary steps",
		rollout("strategy: {canary: {steps: [{setWeight: 5}]}}"),
		"Rollout/default/x",
		"spec: {replicas: 1}",
		"canary.steps",
	},
	{
		"blue-green",
		rollout("strategy: {blueGreen: {activeService: a}}"),
		"Rollout/default/x",
		"spec: {strategy: {rollingUpdate: {maxSurge: 100%, maxUnavailable: 0}}}",
		"blueGreen",
	},
	{
		"a rolling DeploymentConfig",
		deploymentConfig("replicas: 2, strategy: {rollingParams: {maxSurge: 0}}"),
		"DeploymentConfig/default/x",
		"spec: {replicas: 2, selector: {matchLabels: {app: x}}, strategy: {rollingUpdate: {maxSurge: 0}}}",
		"[]",
	},
	{
		"a DeploymentConfig with a hook",
		deploymentConfig("strategy: {type: Recreate, recreateParams: {mid: {}}}"),
		"DeploymentConfig/default/x",
		"spec: {strategy: {type: Recreate}}",
		"recreateParams.mid",
	},
	{
		"an operator",
		object(
			"operators.coreos.com/v1alpha1",
			"ClusterServiceVersion",
			"spec: {install: {spec: {deployments: [{name: manager, spec: {selector: {matchLabels: {app: x}}, "+template+",\nstrategy: {type: Recreate}}}]}}}",
		),
		"ClusterServiceVersion/default/manager",
		"spec: {strategy: {type: Recreate}}",
		"[]",
	},
}

func TestTranslation(t *testing.T) {
	for _, tc := range translations {
		t.Run(tc.name, func(t *testing.T) {
			o := readOne(t, tc.text)
			wantText(t, o.Ref, tc.ref)
			fixture.WantFields(t, o.Value.(*appsv1.Deployment), tc.want)
			wantText(t, o.Unmodelled, tc.unmodelled)
			if at := o.Locate(
				"spec.strategy.rollingUpdate.maxSurge",
			); at.Line != 2 ||
				at.Absent != !strings.Contains(tc.text, "maxSurge") {
				t.Errorf("the strategy is at %+v", at)
			}
		})
	}
}

func TestWorkloadRef(t *testing.T) {
	borrower := object(
		"argoproj.io/v1alpha1",
		"Rollout",
		"spec: {replicas: 5, workloadRef: {kind: Deployment, name: web}}",
	)
	wantText(t, readOne(t, borrower).Unmodelled, "Deployment web is not in the input")

	o := mustRead(t, web+"---\n"+borrower, manifest.Manifests).Objects[1]
	patched, err := o.Patched([]report.PatchOperation{{Op: "replace", Path: "/spec/replicas", Value: []byte("2")}})
	if err != nil {
		t.Fatal(err)
	}
	fixture.WantFields(
		t,
		patched.Value,
		"spec: {replicas: 2, selector: {matchLabels: {app: web}}, template: {spec: {tolerations: [{key: dedicated}]}}}",
	)
	if line := patched.Locate(
		"spec.template.spec.tolerations",
	).Line; line != 15 ||
		len(o.Unmodelled)+len(patched.Unmodelled) > 0 {
		t.Errorf("line %d, unmodelled %v", line, patched.Unmodelled)
	}
}

func TestFromObject(t *testing.T) {
	typed := decodedInto(t, &appsv1.Deployment{}, web)
	typed.TypeMeta = metav1.TypeMeta{}
	for _, value := range []runtime.Object{typed, decodedInto(t, &unstructured.Unstructured{}, web)} {
		before := value.DeepCopyObject()
		o, err := manifest.FromObject(value, manifest.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(readOne(t, web).Value, o.Value) + cmp.Diff(before, value); diff != "" {
			t.Errorf("%T: %s", value, diff)
		}
	}

	old := &autoscalingv1.HorizontalPodAutoscaler{
		ObjectMeta: metav1.ObjectMeta{Name: "x"},
		Spec:       autoscalingv1.HorizontalPodAutoscalerSpec{MaxReplicas: 4},
	}
	set, err := manifest.FromObjects(
		[]runtime.Object{old, &appsv1.DeploymentList{Items: []appsv1.Deployment{*typed}}},
		manifest.Options{Role: manifest.Cluster},
	)
	if err != nil || len(set.Objects) != 2 {
		t.Fatal(set, err)
	}
	fixture.WantFields(t, set.Objects[0].Value, "{apiVersion: autoscaling/v2, spec: {maxReplicas: 4}}")

	typed.Spec.Selector = nil
	_, err = manifest.FromObject(typed, manifest.Options{})
	wantText(t, err, "Deployment web: spec.selector is required")
	_, err = manifest.FromObject((*corev1.Pod)(nil), manifest.Options{})
	wantText(t, err, "expected a pointer")
}

func TestPatched(t *testing.T) {
	o := readOne(t, web)
	patch := func(op, path, value string) (*manifest.Object, error) {
		return o.Patched([]report.PatchOperation{{Op: op, Path: path, Value: []byte(value)}})
	}
	// Had the defaults been applied first, rollingUpdate would be left beside Recreate.
	patched, err := patch("add", "/spec/strategy", `{"type":"Recreate"}`)
	if err != nil {
		t.Fatal(err)
	}
	fixture.WantFields(t, patched.Value, "spec: {strategy: {type: Recreate, rollingUpdate: null}}")
	fixture.WantFields(t, o.Value, "spec: {strategy: {type: RollingUpdate}}")
	wantText(t, patched.WrittenAt("spec.strategy"), "Recreate")
	if line := patched.Locate("spec.replicas").Line; line != 6 {
		t.Errorf("replicas is on line %d", line)
	}
	_, err = patch("add", "/spec/strategy/type", `"Recreate"`)
	wantText(t, err, "does not apply")
	_, err = patch("replace", "/spec/replicas", "-1")
	wantText(t, err, "in.yaml:6", "at least 0")
}

// The decoder of a cluster passes over fields by itself, and must lose no more than trim.Object.
func TestClusterFileEqualsLiveObject(t *testing.T) {
	text := fmt.Sprintf(runningPod, 1, 1)
	live, err := manifest.FromObject(decodedInto(t, &corev1.Pod{}, text), manifest.Options{Role: manifest.Cluster})
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(live.Value, mustRead(t, text, manifest.Cluster).Objects[0].Value); diff != "" {
		t.Error(diff)
	}
}
