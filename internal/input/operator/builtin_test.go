package operator

import (
	"encoding/json"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/berth/berth/internal/input/manifest"
)

// fieldOf gives a field of an object as JSON, or what is not modelled of it.
func fieldOf(t *testing.T, o *manifest.Object, field string) string {
	t.Helper()
	if field == "unmodelled" {
		return strings.Join(o.Unmodelled, "; ")
	}
	var value any
	if text, err := json.Marshal(o.Value); err != nil || json.Unmarshal(text, &value) != nil {
		t.Fatal(err)
	}
	for _, step := range manifest.Steps(strings.Replace(field, "pod.", "spec.template.", 1)) {
		switch holder := value.(type) {
		case map[string]any:
			value = holder[step]
		case []any: // by name
			value = nil
			for _, item := range holder {
				if fields := item.(map[string]any); fields["name"] == step || fields["topologyKey"] == step {
					value = item
				}
			}
		}
	}
	text, _ := json.Marshal(value)
	return string(text)
}

// The expected values are model-labelled, from the source of each operator at the version that its profile names.
func TestWhatOperatorsMake(t *testing.T) {
	resource := func(apiVersion, kind, metadata, spec string) string {
		return "---\n{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {" + metadata + "}, spec: {" + spec + "}}\n"
	}
	pg := func(annotations, spec string) string {
		metadata := "name: x, annotations: {" + annotations + "}"
		return resource("postgresql.cnpg.io/v1", "Cluster", metadata, "instances: 3, storage: {size: 1Gi}, "+spec)
	}
	kafka := func(spec, pool string) string {
		const metadata = "name: p, labels: {strimzi.io/cluster: x, tier: pool, app.kubernetes.io/version: v}"
		return resource("kafka.strimzi.io/v1", "Kafka", "name: x, labels: {tier: kafka}", "kafka: {}, "+spec) +
			resource("kafka.strimzi.io/v1", "KafkaNodePool", metadata, "replicas: 3, roles: [broker], "+pool)
	}
	search := func(spec string) string {
		return resource("elasticsearch.k8s.elastic.co/v1", "Elasticsearch", "name: x", spec)
	}
	const zone = "pod.spec.topologySpreadConstraints[topology.kubernetes.io/zone]"
	spread := func(more string) string {
		return search("nodeSets: [{name: a, count: 3, zoneAwareness: {}, podTemplate: {spec: {topologySpreadConstraints: " +
			"[{topologyKey: topology.kubernetes.io/zone, maxSkew: 2, whenUnsatisfiable: DoNotSchedule, " + more + "}]}}}]")
	}
	type fields = map[string]string
	for _, s := range []struct {
		name, resources, made string
		want                  fields
	}{
		{"CloudNativePG's common labels", pg("", ""), "x", fields{
			"pod.metadata.labels[app.kubernetes.io/instance]": "x", "pod.metadata.labels[app.kubernetes.io/name]": "postgresql",
		}},
		{"a hibernated cluster", pg("cnpg.io/hibernation: 'on'", ""), "x", fields{"spec.replicas": "0"}},
		{"a patch of the pods", pg("cnpg.io/podPatch: '[]'", ""), "x", fields{"unmodelled": "podPatch"}},
		{
			"scratch data on a claim",
			pg("", "ephemeralVolumeSource: {volumeClaimTemplate: {spec: {storageClassName: fast, "+
				"accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}"),
			"x",
			fields{"pod.spec.volumes.scratch-data.ephemeral.volumeClaimTemplate.spec.storageClassName": "fast"},
		},
		{"a pool's pods have its labels", kafka("", ""), "x-p", fields{
			"pod.metadata.labels.tier": "pool", "pod.metadata.labels[app.kubernetes.io/version]": "null",
			"pod.metadata.labels[strimzi.io/component-type]":  "kafka",
			"pod.metadata.labels[strimzi.io/controller-name]": "x-p",
			"pod.metadata.labels[app.kubernetes.io/part-of]":  "strimzi-x",
		}},
		{
			"its template's labels win, and its volumes count",
			kafka("", "template: {pod: {metadata: {labels: {app.kubernetes.io/name: bus}}, "+
				"volumes: [{name: v, persistentVolumeClaim: {claimName: shared}}]}}"),
			"x-p",
			fields{
				"pod.metadata.labels[app.kubernetes.io/name]":        "bus",
				"pod.spec.volumes.v.persistentVolumeClaim.claimName": "shared",
			},
		},
		{
			"Cruise Control's strategy",
			kafka("cruiseControl: {template: {deployment: {deploymentStrategy: Recreate}}}", ""), "x-cruise-control",
			fields{"spec.strategy.type": "Recreate", "pod.metadata.labels.tier": "kafka"},
		},
		{
			"the exporter's budget",
			kafka("kafkaExporter: {template: {podDisruptionBudget: {maxUnavailable: 0}}}", ""), "x-kafka-exporter",
			fields{"spec.maxUnavailable": "0", "spec.selector.matchLabels[strimzi.io/name]": "x-kafka-exporter"},
		},
		{
			"roles as Elasticsearch 7 has them",
			search("nodeSets: [{name: a, count: 1, config: {node.data: false}}, " +
				"{name: b, count: 3, config: {node: {master: false}}}]"),
			"x-es-default",
			fields{"spec.minAvailable": "4"},
		},
		{
			"a frozen tier holds no data of its own",
			search("nodeSets: [{name: a, count: 3, config: {node.roles: [master]}}, " +
				"{name: b, count: 1, config: {node.roles: [data_frozen]}}, {name: c, count: 1, config: {node.roles: []}}]"),
			"x-es-default",
			fields{"spec.minAvailable": "4"},
		},
		{
			"the labels of the tiers", search("nodeSets: [{name: a, count: 1, config: {node.roles: [data_hot]}}]"), "x-es-a",
			fields{"pod.metadata.labels[elasticsearch.k8s.elastic.co/node-data_hot]": "'true'"},
		},
		{
			"an init container asks for what Elasticsearch does",
			search("secureSettings: [{secretName: s}], monitoring: {logs: {elasticsearchRefs: [{name: m}]}}, " +
				"nodeSets: [{name: a, count: 1, podTemplate: {spec: {initContainers: [{name: sysctl}]}}}]"),
			"x-es-a",
			fields{
				"pod.spec.initContainers.sysctl.resources.limits.memory":                        "2Gi",
				"pod.spec.initContainers.elastic-internal-init-keystore.resources.requests.cpu": "500m",
				"unmodelled": "spec.monitoring",
			},
		},
		{
			"a spread of one's own keeps its selector", spread("labelSelector: {matchLabels: {a: b}}"), "x-es-a",
			fields{zone + ".labelSelector": "{matchLabels: {a: b}}"},
		},
		{
			"and is given one if it has none", spread(""), "x-es-a",
			fields{zone + ".labelSelector.matchLabels[elasticsearch.k8s.elastic.co/cluster-name]": "x", zone + ".maxSkew": "2"},
		},
		{
			"Zalando's team, huge pages and volumes",
			resource("acid.zalan.do/v1", "postgresql", "name: x", "teamId: red, numberOfInstances: 2, volume: {size: 1Gi}, "+
				"enableLogicalBackup: true, resources: {requests: {hugepages-2Mi: 4Mi}, limits: {hugepages-2Mi: 4Mi}}, "+
				"additionalVolumes: [{name: v, mountPath: /v, volumeSource: {persistentVolumeClaim: {claimName: shared}}}]"),
			"x",
			fields{
				"pod.metadata.labels.team": "red", "pod.spec.volumes.v.persistentVolumeClaim.claimName": "shared",
				"pod.spec.containers.postgres.resources.requests": "{cpu: 100m, memory: 100Mi, hugepages-2Mi: 4Mi}",
				"unmodelled": "logical backup",
			},
		},
		{
			"Zalando reads a volume's keys in any case, and passes over unknown ones",
			resource("acid.zalan.do/v1", "postgresql", "name: x", "numberOfInstances: 2, volume: {size: 1Gi}, "+
				"additionalVolumes: [{name: v, volumeSource: {PersistentVolumeClaim: {claimName: shared, readyOnly: false}}}, "+
				"{name: e, volumeSource: {emptyDir: {}}}, {name: s, volumeSource: {Secret: {secretName: s}}}]"),
			"x",
			fields{"pod.spec.volumes.v.persistentVolumeClaim.claimName": "shared", "pod.spec.volumes.e.emptyDir": "{}"},
		},
		{
			"a source that is not taken is named",
			resource("acid.zalan.do/v1", "postgresql", "name: x", "numberOfInstances: 2, volume: {size: 1Gi}, "+
				"additionalVolumes: [{name: v, volumeSource: {awsElasticBlockStore: {volumeID: a}}}]"),
			"x",
			fields{"unmodelled": "rare source"},
		},
		{
			"a MongoDB sidecar's volumes",
			resource("psmdb.percona.com/v1", "PerconaServerMongoDB", "name: x",
				"replsets: [{name: rs, size: 3, sidecarVolumes: [{name: v, persistentVolumeClaim: {claimName: shared}}]}]"),
			"x-rs",
			fields{"pod.spec.volumes.v.persistentVolumeClaim.claimName": "shared"},
		},
		{
			"VictoriaMetrics on the host's network",
			resource("operator.victoriametrics.com/v1beta1", "VMCluster", "name: x", "vminsert: {hostNetwork: true, port: '99'}"),
			"vminsert-x",
			fields{"pod.spec.containers.vminsert.ports.http.containerPort": "99"},
		},
		{
			"an empty port is the usual one",
			resource("operator.victoriametrics.com/v1beta1", "VMCluster", "name: x", "vminsert: {hostNetwork: true, port: ''}"),
			"vminsert-x",
			fields{"pod.spec.containers.vminsert.ports.http.containerPort": "8480"},
		},
		{
			"monitors on the host's network, with their logs",
			resource("ceph.rook.io/v1", "CephCluster", "name: x", "network: {provider: host}, mon: {allowMultiplePerNode: true}, "+
				"logCollector: {enabled: true}, resources: {logcollector: {requests: {cpu: 100m}}}"),
			"rook-ceph-mon-a",
			fields{
				"pod.spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution" +
					"[kubernetes.io/hostname].labelSelector.matchLabels.app": "rook-ceph-mon",
				"pod.spec.containers.log-collector.resources.requests.cpu": "100m",
			},
		},
	} {
		t.Run(s.name, func(t *testing.T) {
			var made *manifest.Object
			for _, o := range expand(t, read(t, s.resources, manifest.Manifests), nil) {
				if o.Name == s.made {
					made = o
				}
			}
			if made == nil {
				t.Fatal("it is not made")
			}
			for field, want := range s.want {
				plain, _ := yaml.YAMLToJSON([]byte(want))
				if got := fieldOf(t, made, field); got != string(plain) && (field != "unmodelled" || !strings.Contains(got, want)) {
					t.Errorf("%s is %s, want %s", field, got, want)
				}
			}
		})
	}
}

func TestOtherKindsOfKnownOperatorsMakePods(t *testing.T) {
	for kind, want := range map[string]bool{
		"kibana.k8s.elastic.co/v1, kind: Kibana":                true,
		"monitoring.coreos.com/v1alpha1, kind: PrometheusAgent": true,
		"operator.victoriametrics.com/v1beta1, kind: VMAgent":   true,
		"ceph.rook.io/v1, kind: CephFilesystem":                 true,
		"ceph.rook.io/v1, kind: CephObjectRealm":                false,
		"agents.example.com/v1, kind: Agent":                    false,
	} {
		text := "{apiVersion: " + kind + ", metadata: {name: x}, spec: {}}"
		if got := expand(t, read(t, text, manifest.Manifests), nil)[0].MakesPods; got != want {
			t.Errorf("%s: makes pods is %v", kind, got)
		}
	}
}
