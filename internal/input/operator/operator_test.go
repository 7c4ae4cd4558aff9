package operator

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/kinds/profile"
)

func read(t *testing.T, text string, role manifest.Role) []*manifest.Object {
	t.Helper()
	set, err := manifest.Read("app.yaml", strings.NewReader(text), manifest.Options{Role: role})
	if err != nil {
		t.Fatal(err)
	}
	return set.Objects
}

func readFile(t *testing.T, name string, role manifest.Role) []*manifest.Object {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return read(t, string(text), role)
}

func expand(t *testing.T, manifests, cluster []*manifest.Object) []*manifest.Object {
	t.Helper()
	objects, warnings, err := NewCluster(profile.BuiltIn(), cluster).Expand(manifests)
	if err != nil || len(warnings) > 0 {
		t.Fatal(warnings, err)
	}
	return objects
}

// outline says in one line what bears on the placement of an object's pods.
func outline(o *manifest.Object) string {
	words := []string{o.Kind, o.Name}
	add := func(applies bool, format string, args ...any) {
		if applies {
			words = append(words, fmt.Sprintf(format, args...))
		}
	}
	if budget, ok := o.Value.(*policyv1.PodDisruptionBudget); ok {
		add(budget.Spec.Selector == nil, "retired")
		add(budget.Spec.MinAvailable != nil, "min=%s", budget.Spec.MinAvailable)
		add(budget.Spec.MaxUnavailable != nil, "max=%s", budget.Spec.MaxUnavailable)
	}
	w := kinds.Of(o.Value)
	if w == nil {
		return strings.Join(words, " ")
	}
	add(true, "x%d", w.Replicas)
	add(w.Ordered, "ordered")
	add(w.Update.Order == kinds.OnDelete, "ondelete")
	pod := &corev1.Pod{Spec: *w.Spec}
	kinds.DefaultPod(&pod.Spec)
	requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		add(true, "%s=%s", name, new(requests[name]))
	}
	for _, claim := range w.Claims {
		add(true, "claim=%s:%s", claim.Name, claim.Spec.Resources.Requests.Storage())
		words[len(words)-1] += *cmp.Or(claim.Spec.StorageClassName, new(""))
	}
	add(len(w.Spec.NodeSelector) > 0, "on=%s", labels.Set(w.Spec.NodeSelector))
	add(len(w.Spec.Tolerations) > 0, "tolerations=%d", len(w.Spec.Tolerations))
	for _, spread := range w.Spec.TopologySpreadConstraints {
		add(true, "spread=%s:%d", spread.WhenUnsatisfiable, len(spread.LabelSelector.MatchLabels))
	}
	affinity := cmp.Or(w.Spec.Affinity, &corev1.Affinity{})
	if node := affinity.NodeAffinity; node != nil {
		for _, term := range node.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
			add(true, "node=%s", term.MatchExpressions[0].Operator)
		}
	}
	if anti := affinity.PodAntiAffinity; anti != nil {
		for _, term := range anti.RequiredDuringSchedulingIgnoredDuringExecution {
			add(true, "apart=%s", term.TopologyKey[strings.Index(term.TopologyKey, "/")+1:])
		}
		add(len(anti.PreferredDuringSchedulingIgnoredDuringExecution) > 0, "prefers")
	}
	annotations := o.Value.(metav1.Object).GetAnnotations()
	for _, key := range []string{"needs", "group"} {
		add(annotations[annotationPrefix+key] != "", "%s=%s", key, annotations[annotationPrefix+key])
	}
	return strings.Join(words, " ")
}

func wantOutlines(t *testing.T, objects []*manifest.Object, want string) {
	t.Helper()
	var got []string
	for _, o := range objects {
		if o.Kind != "Pod" && o.Kind != claimKind {
			got = append(got, outline(o))
		}
	}
	if diff := gocmp.Diff(strings.Split(strings.TrimSpace(want), "\n"), got); diff != "" {
		t.Error(diff)
	}
}

// The expected values are model-labelled, from the source of each operator at the version that its profile names.
const allMade = `
StatefulSet prometheus-sharded x2 cpu=625m memory=1074Mi claim=prometheus-sharded-db:5Gifast spread=DoNotSchedule:6
StatefulSet prometheus-sharded-shard-1 x2 cpu=625m memory=1074Mi claim=prometheus-sharded-db:5Gifast spread=DoNotSchedule:6
StatefulSet alertmanager-pager x3 cpu=210m memory=250Mi on=pool=obs
Cluster pg x4 cpu=1 memory=2Gi claim=pgdata:5Gifast claim=pg-wal:1Gi claim=tablespace-0:9Gi on=pool=db apart=zone needs=1
PodDisruptionBudget pg-primary min=3
StrimziPodSet bus-logs x4 memory=4Gi claim=data-0:7Gi claim=data-2:8Gi node=Exists
StrimziPodSet bus-voters x3 claim=data:1Gifast needs=majority group=bus-controllers
PodDisruptionBudget bus-kafka min=5
Deployment bus-entity-operator x1 cpu=50m
StatefulSet logs-es-master x3 cpu=100m memory=2Gi claim=elasticsearch-data:1Gi spread=DoNotSchedule:2 node=In prefers needs=majority group=logs-es-masters
StatefulSet logs-es-hot x2 cpu=100m memory=8Gi claim=elasticsearch-data:50Gi node=Exists prefers
PodDisruptionBudget logs-es-default min=4
StatefulSet jobs-server x5 cpu=1 memory=2Gi claim=persistence:10Gifast on=pool=queue spread=DoNotSchedule:1 needs=majority
StatefulSet bare-server x1 cpu=20m memory=64Mi
StatefulSet shop x2 ordered cpu=350m memory=200Mi claim=pgdata:10Gi needs=1
PodDisruptionBudget postgres-shop-pdb min=1
Deployment rook-ceph-mon-a x1 memory=1Gi tolerations=2 apart=hostname needs=majority group=rook-ceph-mon
Deployment rook-ceph-mon-b x1 memory=1Gi tolerations=2 apart=hostname needs=majority group=rook-ceph-mon
Deployment rook-ceph-mon-c x1 memory=1Gi tolerations=2 apart=hostname needs=majority group=rook-ceph-mon
PodDisruptionBudget rook-ceph-mon-pdb max=1
StatefulSet docs-rs0 x4 ordered cpu=350m claim=mongod-data:3Gi apart=hostname needs=majority group=docs-rs0
PodDisruptionBudget docs-mongod-rs0 max=1
StatefulSet docs-rs0-arbiter x1 ordered needs=majority group=docs-rs0
PodDisruptionBudget docs-arbiter-rs0 max=1
StatefulSet docs-cfg x3 ordered cpu=50m apart=zone needs=majority group=docs-cfg
PodDisruptionBudget docs-cfg-cfg min=2
StatefulSet docs-mongos x2 ordered spread=DoNotSchedule:5 apart=hostname
PodDisruptionBudget docs-mongos- max=1
StatefulSet vmstorage-metrics x3 cpu=250m memory=4Gi claim=vmstorage-db:20Gi
PodDisruptionBudget vmstorage-metrics max=1
StatefulSet vmselect-metrics x2 ordered
Deployment vminsert-metrics x2 cpu=150m memory=200Mi spread=DoNotSchedule:4
StatefulSet model x2 cpu=2
StatefulSet model-0 x3 example.com/gpu=1
StatefulSet model-1 x3 example.com/gpu=1`

func TestBuiltInProfiles(t *testing.T) {
	wantOutlines(t, expand(t, readFile(t, "testdata/resources.yaml", manifest.Manifests), nil), allMade)
}

func TestATrimmedResourceKeepsWhatItsProfileReadsAndNoSecret(t *testing.T) {
	trimmed := readFile(t, "testdata/resources.yaml", manifest.Cluster)
	wantOutlines(t, expand(t, trimmed, nil), allMade)
	for _, o := range trimmed {
		if text, _ := json.Marshal(o.Value); strings.Contains(string(text), "SECRET") {
			t.Errorf("a secret is kept: %s", text)
		}
	}
}

const postgres = "{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: pg}, spec: {storage: {size: 1Gi}, %s}}\n---\n"

func TestErrorsNameTheResourcesLine(t *testing.T) {
	const head = "apiVersion: postgresql.cnpg.io/v1\nkind: Cluster\nmetadata: {name: pg}\nspec:\n  storage: {size: 1Gi}\n"
	for tail, want := range map[string]string{
		"  instances: three": "app.yaml:6: Cluster pg: spec.instances: ",
		"  instances: -1":    "app.yaml:6: Cluster pg: ",
		"  instances: 1\n  affinity:\n    tolerations: [{operator: Sometimes, key: k}]": "app.yaml:8: Cluster pg: ",
	} {
		_, _, err := NewCluster(profile.BuiltIn(), nil).Expand(read(t, head+tail, manifest.Manifests))
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", tail, err, want)
		}
	}
}

// runningPostgres has the pods with these numbers, of which the first is the primary.
func runningPostgres(numbers ...int) string {
	const owner = "ownerReferences: [{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, name: pg, uid: u, controller: true}]"
	const budget = "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s, %s}, spec: {minAvailable: %d, " +
		"selector: {matchLabels: {cnpg.io/cluster: pg, cnpg.io/instanceRole: %s}}}}\n---\n"
	text, role := fmt.Sprintf(budget, "pg-primary", owner, 1, "primary"), "primary"
	if len(numbers) > 2 {
		text += fmt.Sprintf(budget, "pg", owner, len(numbers)-2, "replica")
	}
	for _, number := range numbers {
		text += fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: pg-%d, %s,
  labels: {cnpg.io/cluster: pg, cnpg.io/podRole: instance, cnpg.io/instanceRole: %s}},
  spec: {containers: [{name: postgres, image: pg}, {name: backup, image: b, resources: {requests: {cpu: 100m}}}],
    volumes: [{name: pgdata, persistentVolumeClaim: {claimName: pg-%[1]d}}]}}
---
`, number, owner, role)
		role = "replica"
	}
	return text
}

func TestARunningClusterIsReadFromItsPods(t *testing.T) {
	objects := func(text string) []*manifest.Object {
		return NewCluster(profile.BuiltIn(), read(t, text, manifest.Cluster)).Objects()
	}
	three := objects(runningPostgres(1, 4, 10) + fmt.Sprintf(postgres, "instances: 3"))
	wantOutlines(t, three, "Cluster pg x3 cpu=100m claim=pgdata:0 needs=1\nPodDisruptionBudget pg-primary min=2")
	pods := named(three, "pg").Made.Pods
	if last := pods[2]; last.Name != "pg-10" || last.Claims["pgdata"] != "pg-10" || len(pods[0].Labels) != 1 {
		t.Errorf("the pods are %v", pods)
	}
	wantOutlines(
		t,
		objects(runningPostgres(1)),
		"PodDisruptionBudget pg-primary min=1\nCluster pg x1 cpu=100m claim=pgdata:0",
	)
}

func TestAChangeIsLaidOverWhatRuns(t *testing.T) {
	cluster := read(t, runningPostgres(1, 2, 3)+fmt.Sprintf(postgres, "instances: 3"), manifest.Cluster)
	for spec, want := range map[string]string{
		"instances: 4, resources: {requests: {cpu: 1}}": `
Cluster pg x4 cpu=1100m claim=pgdata:0 needs=1
PodDisruptionBudget pg-primary min=3
PodDisruptionBudget pg retired min=1`,
		"instances: 3, enablePDB: false": `
Cluster pg x3 cpu=100m claim=pgdata:0 needs=1
PodDisruptionBudget pg-primary retired min=2
PodDisruptionBudget pg retired min=1`,
	} {
		wantOutlines(t, expand(t, read(t, fmt.Sprintf(postgres, spec), manifest.Manifests), cluster), want)
	}
}

func TestAPoolJoinsTheClustersKafka(t *testing.T) {
	const pool = `{apiVersion: kafka.strimzi.io/v1, kind: KafkaNodePool, metadata: {name: logs, labels: {strimzi.io/cluster: bus}},
  spec: {replicas: 6, roles: [broker], storage: {type: ephemeral}}}`
	wantOutlines(
		t,
		expand(t, read(t, pool, manifest.Manifests), readFile(t, "testdata/resources.yaml", manifest.Cluster)),
		`
StrimziPodSet bus-logs x6 node=Exists
StrimziPodSet bus-voters x3 claim=data:1Gifast needs=majority group=bus-controllers
PodDisruptionBudget bus-kafka min=7
Deployment bus-entity-operator x1 cpu=50m`,
	)
	if alone := expand(t, read(t, pool, manifest.Manifests), nil); len(alone) != 1 || !alone[0].MakesPods {
		t.Errorf("a pool without its Kafka is not left as unmodelled: %v", alone)
	}
}

func TestAMonitorUnderANewNameIsNotDoubled(t *testing.T) {
	const ceph = "{apiVersion: ceph.rook.io/v1, kind: CephCluster, metadata: {name: store}, spec: {mon: {count: 2}}}"
	var cluster string
	for _, letter := range "bd" {
		cluster += fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: rook-ceph-mon-%c,
  ownerReferences: [{apiVersion: ceph.rook.io/v1, kind: CephCluster, name: store, uid: u}]},
  spec: {template: {metadata: {labels: {app: rook-ceph-mon}}, spec: {nodeSelector: {node: %[1]c}, containers: [{name: mon}]}}}}
---
`, letter)
	}
	wantOutlines(t, expand(t, read(t, ceph, manifest.Manifests), read(t, cluster, manifest.Cluster)), `
Deployment rook-ceph-mon-d x1 on=node=d needs=majority group=rook-ceph-mon
Deployment rook-ceph-mon-b x1 on=node=b needs=majority group=rook-ceph-mon`)
}
