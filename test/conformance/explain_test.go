package conformance

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/cluster/live"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/report"
	"github.com/berth/berth/test/controlplane"
)

// stuck is a cluster of testdata/pending.yaml, in which the pod "stuck" is Pending for one rule.
type stuck struct {
	name string
	// spec and labels are the pod's, in YAML's flow style. It gets a container if it has none.
	spec, labels string
	// node edits both nodes.
	node func(*corev1.Node)
	// refusal is what the real scheduler must say, and cause a field that berth must name.
	refusal *regexp.Regexp
	cause   string
}

func mounts(claims ...string) string {
	var volumes []string
	for _, claim := range claims {
		volumes = append(volumes, "{name: "+claim+", persistentVolumeClaim: {claimName: "+claim+"}}")
	}
	return "volumes: [" + strings.Join(volumes, ", ") + "]"
}

func podRule(kind, app string) string {
	return "affinity: {" + kind + ": {requiredDuringSchedulingIgnoredDuringExecution: " +
		"[{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: " + app + "}}}]}}"
}

const spreadOfPeers = "maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {tier: all}}"

var stuckPods = []stuck{
	{
		name:    "cordon",
		node:    func(n *corev1.Node) { n.Spec.Unschedulable = true },
		refusal: cordoned,
		cause:   "unschedulable",
	},
	{name: "taint", node: func(n *corev1.Node) {
		n.Spec.Taints = []corev1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}}
	}, refusal: tainted, cause: "tolerations|taints"},
	{name: "node selector", spec: "nodeSelector: {pool: fast}", refusal: unselected, cause: "nodeSelector"},
	{
		name:    "node affinity",
		refusal: unselected,
		cause:   "nodeAffinity",
		spec: "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " +
			"{nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: Exists}]}]}}}",
	},
	{
		name:    "host port",
		spec:    "containers: [{name: c, image: c, ports: [{containerPort: 80, hostPort: 80}]}]",
		refusal: portTaken,
		cause:   "ports",
	},
	{
		name:    "cpu",
		spec:    "containers: [{name: c, image: c, resources: {requests: {cpu: 1500m}}}]",
		refusal: tooBig,
		cause:   "resources",
	},
	{
		name:    "init container",
		spec:    "initContainers: [{name: i, image: i, resources: {requests: {memory: 5Gi}}}]",
		refusal: tooBig,
		cause:   "initContainers",
	},
	{name: "overhead", spec: "runtimeClassName: heavy", refusal: tooBig, cause: "overhead|runtimeClassName"},
	{
		name:    "extended resource",
		spec:    "containers: [{name: c, image: c, resources: {limits: {example.com/gpu: 1}}}]",
		refusal: regexp.MustCompile(`example.com/gpu`),
		cause:   "resources",
	},
	{
		name:    "pod count",
		node:    func(n *corev1.Node) { n.Status.Allocatable[corev1.ResourcePods] = resourceCount(1) },
		refusal: regexp.MustCompile(`Too many pods`),
		cause:   "pods",
	},
	{name: "pod affinity", spec: podRule("podAffinity", "absent"), refusal: notAttracted, cause: "podAffinity"},
	{name: "pod anti-affinity", spec: podRule("podAntiAffinity", "peer"), refusal: repelled, cause: "podAntiAffinity"},
	{
		name:    "anti-affinity of others",
		labels:  "app: shunned",
		refusal: regexp.MustCompile(`existing pods anti-affinity`),
		cause:   "podAntiAffinity",
	},
	{
		name: "spread minDomains",
		spec: "topologySpreadConstraints: [{topologyKey: topology.kubernetes.io/zone, minDomains: 3, " +
			spreadOfPeers + "}]",
		refusal: skewed,
		cause:   "minDomains",
	},
	{
		name:    "spread key missing",
		spec:    "topologySpreadConstraints: [{topologyKey: rack, " + spreadOfPeers + "}]",
		refusal: skewed,
		cause:   "topologySpreadConstraints",
	},
	{name: "volume node affinity", spec: mounts("far"), refusal: outOfReach, cause: "nodeAffinity"},
	{
		name:    "volume zone label",
		spec:    mounts("labelled"),
		refusal: regexp.MustCompile(`no available volume zone`),
		cause:   "labels",
	},
	{name: "no static volume", spec: mounts("static"), refusal: noVolume, cause: "storageClassName|provisioner|resources"},
	{
		name:    "Immediate claim",
		spec:    mounts("immediate"),
		refusal: regexp.MustCompile(`unbound immediate`),
		cause:   "storageClassName|provisioner",
	},
	{name: "missing claim", spec: mounts("absent"), refusal: regexp.MustCompile(`"absent" not found`), cause: "volumes"},
	{name: "allowedTopologies", spec: mounts("pinned"), refusal: noVolume, cause: "allowedTopologies"},
	{
		name:    "storage capacity",
		spec:    mounts("sized"),
		refusal: regexp.MustCompile(`enough free storage`),
		cause:   "(?i)capacity|storage",
	},
	{
		name:    "ReadWriteOncePod",
		spec:    mounts("exclusive"),
		refusal: regexp.MustCompile(`ReadWriteOncePod`),
		cause:   "accessModes",
	},
	{name: "attach limit", spec: mounts("first", "second"), refusal: noSlot, cause: "allocatable"},
}

func (s stuck) objects(t *testing.T) []runtime.Object {
	objects := controlplane.ReadFile(t, "testdata/pending.yaml")
	for _, object := range objects {
		if s.node != nil {
			in(s.node)(object)
		}
	}
	spec := s.spec
	if !strings.HasPrefix(spec, "containers") {
		spec = "containers: [{name: c, image: c}], " + spec
	}
	return append(
		objects,
		controlplane.Decode(
			t,
			[]byte("apiVersion: v1\nkind: Pod\nmetadata: {name: stuck, labels: {tier: all, "+s.labels+"}}\nspec: {"+spec+"}"),
		)...)
}

// TestExplain reads a really Pending pod from the API server, as berth explain does.
func TestExplain(t *testing.T) {
	var jobs []job
	for _, situation := range stuckPods {
		jobs = append(jobs, job{situation.name, situation.check})
	}
	runInLanes(t, jobs)
}

func (s stuck) check(t *testing.T, cp *controlplane.ControlPlane) {
	cp.Wipe(t)
	cp.Create(t, s.objects(t)...)
	cp.StartScheduler(t, controlplane.SchedulerOptions{})
	var verdict *corev1.PodCondition
	controlplane.Eventually(t, "the scheduler's verdict", func() bool {
		pod, err := cp.Client.CoreV1().Pods(metav1.NamespaceDefault).Get(t.Context(), "stuck", metav1.GetOptions{})
		must(t, err)
		verdict = controlplane.Condition(pod, corev1.PodScheduled)
		return verdict != nil
	})
	if verdict.Reason != corev1.PodReasonUnschedulable || !s.refusal.MatchString(verdict.Message) {
		t.Fatalf("the real scheduler says %q, which is not %q", verdict.Message, s.refusal)
	}

	cluster, err := live.Read(t.Context(), cp.Config, "test", nil)
	must(t, err)
	answer, err := engine.Load(cluster).
		Explain(t.Context(), manifest.Ref{Kind: "Pod", Namespace: metav1.NamespaceDefault, Name: "stuck"}, nil)
	must(t, err)
	if len(answer.Explanations) != 1 || len(answer.Results) != 1 || len(answer.Results[0].Findings) != 1 {
		t.Fatalf("want one explanation and one finding, got %+v", answer)
	}
	explanation, finding := answer.Explanations[0], answer.Results[0].Findings[0]
	t.Logf("kube-scheduler: %s\nberth: %+v\ncauses: %+v", verdict.Message, explanation, finding.Causes)
	var refusing []string
	for _, group := range explanation.Groups {
		if len(group.Reasons) > 0 {
			refusing = append(refusing, group.Nodes...)
		}
	}
	if slices.Sort(refusing); !slices.Equal(refusing, []string{"a1", "b1"}) {
		t.Errorf("berth gives reasons for %v, want each node once", refusing)
	}
	if finding.Effect != report.Pending ||
		!slices.ContainsFunc(
			finding.Causes,
			func(c report.Cause) bool { return regexp.MustCompile(s.cause).MatchString(c.Field) },
		) {
		t.Errorf("want a pending finding with a cause in %s", s.cause)
	}
	if len(explanation.Remedies) == 0 {
		t.Error("berth does not say what would free the pod")
	}
}
