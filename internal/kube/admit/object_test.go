package admit_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/admit"
)

// applied gives an object the annotation of kubectl apply.
func applied(t *testing.T, object string) string {
	t.Helper()
	text, err := yaml.YAMLToJSON([]byte(object))
	if err != nil {
		t.Fatal(err)
	}
	annotated := fmt.Sprintf("metadata: {annotations: {%s: %q}, ", corev1.LastAppliedConfigAnnotation, text)
	return strings.Replace(object, "metadata: {", annotated, 1)
}

func TestObjects(t *testing.T) {
	priority := func(name string, isDefault bool) string {
		const class = "---\n{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: %s}, globalDefault: %t}\n"
		return fmt.Sprintf(class, name, isDefault)
	}
	class := func(fields string) string {
		return "---\n{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: s}, provisioner: p, " + fields + "}\n"
	}
	claim := func(size string) string {
		return "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: c}, spec: {storageClassName: s, " +
			"accessModes: [ReadWriteOnce], resources: {requests: {storage: " + size + "}}}}\n"
	}
	job := func(spec, pod string) string {
		return "{apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {template: {spec: {restartPolicy: Never, " +
			plainPod + ", " + pod + "}}, " + spec + "}}"
	}
	other := func(kind, fields string) string {
		return "{apiVersion: v1, kind: " + kind + ", metadata: {name: o}, " + fields + "}"
	}
	set, elastic := statefulSet("db", plainPod), class("allowVolumeExpansion: true")+claim("2Gi")
	named := strings.Replace(set, "spec: {", "spec: {serviceName: db, ", 1)
	withSpec := func(fields string) string { return strings.Replace(set, "spec: {", "spec: {"+fields+", ", 1) }
	// The API server gives each template a dnsPolicy.
	claiming := func(meta, pod string) string {
		const claims = "volumeClaimTemplates: [{metadata: {name: d, %s}, " +
			"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}], "
		return strings.Replace(statefulSet("db", plainPod+pod), "spec: {", "spec: {"+fmt.Sprintf(claims, meta), 1)
	}
	const served, noted, onDelete = ", dnsPolicy: ClusterFirst", "annotations: {a: b}", "updateStrategy: {type: OnDelete}"
	frozen := func(kind, fields string) string { return other(kind, "immutable: true, "+fields) }
	const bounded = "---\n{apiVersion: v1, kind: LimitRange, metadata: {name: l}, " +
		"spec: {limits: [{type: PersistentVolumeClaim, max: {storage: 5Gi}}]}}"
	for _, tc := range []struct {
		name, cluster, from, next, refusal string
		contested                          bool
	}{
		{name: "a second default priority", cluster: priority("a", true), next: priority("b", true), refusal: "a is the default"},
		{name: "two new ones", next: priority("b", true) + priority("a", true), refusal: "a is the default", contested: true},
		{name: "the default, again", cluster: priority("a", true), next: priority("a", true)},
		{name: "the default moves", cluster: priority("a", true), next: priority("b", true) + priority("a", false)},

		{name: "a claim grows to its quota", cluster: elastic + quota("requests.storage: 5Gi", ""), next: claim("5Gi")},
		{name: "and past it", cluster: elastic + quota("requests.storage: 5Gi", ""), next: claim("6Gi"), refusal: "quota q"},
		{name: "past that of its class", cluster: elastic + quota("s.storageclass.storage.k8s.io/requests.storage: 5Gi", ""),
			next: claim("6Gi"), refusal: "quota q"},
		{name: "under a full quota on their number", cluster: elastic + quota("persistentvolumeclaims: 1", ""), next: claim("6Gi")},
		{name: "past a LimitRange", cluster: elastic + bounded, next: claim("6Gi"), refusal: "LimitRange l"},

		{name: "a serviceName that was applied is left out", cluster: applied(t, named), next: set, refusal: "serviceName"},
		{name: "one that was not", cluster: named, next: set},
		{name: "a parameter that was applied is left out", cluster: applied(t, class("parameters: {a: b, c: d}")),
			next: class("parameters: {a: b}"), refusal: "parameters.c"},
		{name: "a Job's selector of nodes is left out", cluster: applied(t, job("", "nodeSelector: {a: b}")), next: job("", ""),
			refusal: "nodeSelector"},
		{name: "a Job's completions are left out", from: job("parallelism: 2, completions: 3", ""), next: job("parallelism: 2", ""),
			refusal: "completions"},
		{name: "a Job gets a parallelism", from: job("", ""), next: job("parallelism: 2", "")},

		{name: "a claim template's annotation changes", cluster: claiming(noted, ""), next: claiming("annotations: {a: c}", ""),
			refusal: "volumeClaimTemplates[0].metadata.annotations"},
		{name: "or goes", cluster: claiming(noted, ""), next: claiming("", ""), refusal: "annotations"},
		{name: "or comes", cluster: claiming("", served), next: claiming(noted, ""), refusal: "annotations"},
		{name: "or stays", cluster: claiming(noted, served), next: claiming(noted, "")},
		{name: "an older snapshot does not tell", cluster: claiming("", ""), next: claiming(noted, "")},
		{name: "its label changes", cluster: claiming("labels: {a: b}", ""), next: claiming("labels: {a: c}", ""), refusal: "labels"},
		{name: "it gets a namespace", cluster: claiming("", ""), next: claiming("namespace: default", ""), refusal: "namespace"},

		{name: "OnDelete after the default strategy", from: set, next: withSpec(onDelete), refusal: "set that to null"},
		{name: "and in the cluster", cluster: set, from: set, next: withSpec(onDelete), refusal: "set that to null"},
		{name: "the cluster's has turned already", cluster: withSpec(onDelete), from: set, next: withSpec(onDelete)},
		{name: "with null", from: set, next: withSpec("updateStrategy: {type: OnDelete, rollingUpdate: null}")},
		{name: "after a stated one", from: withSpec("updateStrategy: {rollingUpdate: {partition: 1}}"), next: withSpec(onDelete)},
		{name: "after one with no default", from: withSpec("updateStrategy: {type: RollingUpdate}"), next: withSpec(onDelete)},

		{name: "a ConfigMap changes", from: other("ConfigMap", "data: {a: b}"), next: frozen("ConfigMap", "data: {a: c}")},
		{name: "an immutable one", from: frozen("ConfigMap", "data: {a: b}"), next: frozen("ConfigMap", "data: {a: c}"),
			refusal: "its data cannot be changed"},
		{name: "stays as it is", from: frozen("ConfigMap", "data: {a: b, c: d}"), next: frozen("ConfigMap", "data: {c: d, a: b}")},
		{name: "turns mutable", from: frozen("ConfigMap", "data: {a: b}"), next: other("ConfigMap", "data: {a: b}"), refusal: "taken back"},
		{name: "an immutable Secret changes", from: frozen("Secret", "data: {a: Yg==}"), next: frozen("Secret", "stringData: {a: c}"),
			refusal: "its data cannot be changed"},
		{name: "is only written another way", from: frozen("Secret", "data: {a: Yg==}"), next: frozen("Secret", "stringData: {a: b}")},
		{name: "leaves out some stringData", from: frozen("Secret", "stringData: {a: b, c: d}"), next: frozen("Secret", "stringData: {a: b}")},
		{name: "is encrypted anew", from: frozen("Secret", "stringData: {a: 'ENC[1]'}"), next: frozen("Secret", "stringData: {a: 'ENC[2]'}")},
		{name: "a Secret's type changes", from: other("Secret", "data: {}"), next: other("Secret", "type: example.com/key"), refusal: "type"},
		{name: "or is spelt out", from: other("Secret", "data: {}"), next: other("Secret", "type: Opaque")},

		{name: "a Service turns headless", from: other("Service", "spec: {ports: [{port: 1}]}"),
			next: other("Service", "spec: {clusterIP: None}"), refusal: "clusterIP"},
		{name: "the cluster's Service does not tell", cluster: other("Service", "spec: {clusterIP: None}"),
			next: other("Service", "spec: {clusterIP: None}")},
	} {
		t.Run(tc.name, func(t *testing.T) {
			view, got := viewOf(t, tc.cluster, tc.next), &admit.Refusal{}
			before := view.Existing
			if tc.from != "" {
				before = func(manifest.Ref) *manifest.Object { return readAll(t, tc.from, "", manifest.Manifests)[0] }
			}
			held := func(q *manifest.Object) admit.Charge { return admit.Used(view, q.Value.(*corev1.ResourceQuota)) }
			if refusal := admit.ObjectRefusal(
				view,
				readAll(t, tc.next, "", manifest.Manifests)[0],
				before,
				held,
			); refusal != nil {
				got = refusal
			}
			for _, cause := range got.Causes {
				if text := cause.Object.Locate(cause.Field).Text; strings.Contains(text, "stringData") {
					t.Errorf("a cause shows the data: %s", text)
				}
			}
			if wantPart(t, "refusal", got.Reason, tc.refusal); got.Contested != tc.contested {
				t.Errorf("contested is %t", got.Contested)
			}
		})
	}
}

func TestAQuotaTellsOfPodsThatADumpLeavesOut(t *testing.T) {
	for name, tc := range map[string]struct {
		beside string
		want   int64
	}{
		"the quota alone":                       {"", 2000},
		"with the pods, which are counted anew": {running(plainPod, plainPod), 0},
		"with a workload, which makes them":     {"---\n" + statefulSet("db", plainPod), 0},
	} {
		view := viewOf(t, quota("requests.cpu: 3", "requests.cpu: 2")+tc.beside, "")
		q, _ := cluster.Get[*corev1.ResourceQuota](view, "ResourceQuota", "default", "q")
		if got := admit.Reported(view, q)["requests.cpu"]; got != tc.want {
			t.Errorf("%s: %d is used, want %d", name, got, tc.want)
		}
	}
}

func TestAnExpansionThatWasTakenBackCounts(t *testing.T) {
	view := viewOf(
		t,
		quota("requests.storage: 9", "")+"---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: c}, "+
			"spec: {resources: {requests: {storage: 1}}}, status: {allocatedResources: {storage: 5}}}",
		"",
	)
	q, _ := cluster.Get[*corev1.ResourceQuota](view, "ResourceQuota", "default", "q")
	if got := admit.Used(view, q)["requests.storage"]; got != 5 {
		t.Errorf("%d is used, want 5", got)
	}
}

func TestServiceCharges(t *testing.T) {
	const balancers, ports = corev1.ResourceServicesLoadBalancers, corev1.ResourceServicesNodePorts
	for spec, want := range map[string]admit.Charge{
		"type: ClusterIP":    {},
		"type: NodePort":     {ports: 2},
		"type: LoadBalancer": {balancers: 1, ports: 2},
		"type: LoadBalancer, allocateLoadBalancerNodePorts: false": {balancers: 1},
	} {
		text := "{apiVersion: v1, kind: Service, metadata: {name: s}, spec: {ports: [{name: a, port: 1}, {name: b, port: 2}], "
		service := manifest.As[corev1.Service](readAll(t, text+spec+"}}", "", manifest.Manifests)[0])
		if got := admit.ServiceCharge(service); !maps.Equal(got, want) {
			t.Errorf("%s takes %v, want %v", spec, got, want)
		}
	}
}
