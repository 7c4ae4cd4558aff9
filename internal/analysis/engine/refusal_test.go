package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/input/manifest"
)

func TestRefusedObjects(t *testing.T) {
	const node = "{apiVersion: v1, kind: Node, metadata: {name: a}, status: {allocatable: {cpu: 8, memory: 8Gi, pods: 110}}}"
	app := func(name, image, spec, pod string) string {
		return fmt.Sprintf(
			"{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {selector: {matchLabels: {app: %[1]s}}, "+
				"template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: c, image: %s}], %[4]s}}, %[3]s}}",
			name,
			image,
			spec,
			pod,
		)
	}
	limit := func(name string, hard, used int) string {
		return fmt.Sprintf(
			"{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {%s: %d}}, status: {used: {%[1]s: %[3]d}}}",
			name,
			hard,
			used,
		)
	}
	class := func(value int) string {
		return fmt.Sprintf(
			"{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: %d}",
			value,
		)
	}
	claim := func(name string, size int) string {
		const text = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s}, " +
			"spec: {storageClassName: s, accessModes: [ReadWriteMany], resources: {requests: {storage: %d}}}}"
		return fmt.Sprintf(text, name, size)
	}
	const elastic = "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: s}, " +
		"provisioner: p, allowVolumeExpansion: true}"
	const driven = "{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: a}, spec: {drivers: [{name: p, nodeID: a}]}}"
	small, full := list(claim("c", 1), claim("d", 1), claim("e", 1)), limit("requests.storage", 13, 0)
	stored := append(list(elastic, full), small...)
	const c, d, e = "PersistentVolumeClaim/default/c deploy", "PersistentVolumeClaim/default/d deploy", "PersistentVolumeClaim/default/e deploy"
	const set = "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: 2, selector: {matchLabels: {a: b}}, " +
		"template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}, volumeClaimTemplates: " +
		"[{metadata: {name: v}, spec: {storageClassName: s, accessModes: [ReadWriteMany], resources: {requests: {storage: 3}}}}]}}"
	const hook = "{apiVersion: batch/v1, kind: Job, metadata: {name: h, annotations: {helm.sh/hook: post-install}}, " +
		"spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}"
	const sets = "count/replicasets.apps"
	a, b, next := app("a", "v1", "", ""), app("b", "v1", "", ""), app("a", "v2", "", "")
	for _, tc := range []struct {
		name                 string
		cluster, from, apply []string
		// want holds the results that are not plainly fine.
		want map[string]string
	}{
		{name: "the quota's own count is believed", cluster: []string{limit("count/deployments.apps", 2, 2)}, apply: []string{a},
			want: map[string]string{"a deploy": "rejected always"}},
		{name: "two compete for one", cluster: []string{limit("count/deployments.apps", 1, 0)}, apply: []string{a, b},
			want: map[string]string{"a deploy": "rejected sometimes", "b deploy": "rejected sometimes"}},
		{name: "an update is no new Deployment", cluster: []string{limit("count/deployments.apps", 1, 0)},
			from: []string{a}, apply: []string{next}},
		{name: "an update needs a ReplicaSet", cluster: []string{limit(sets, 1, 0)}, from: []string{a}, apply: []string{next},
			want: map[string]string{"a deploy": "rejected always"}},
		{name: "the old ReplicaSet stays", cluster: []string{limit(sets, 2, 0)}, from: []string{a}, apply: []string{next},
			want: map[string]string{"a rollout": "rejected always"}},
		{name: "unless no history is kept", cluster: []string{limit(sets, 2, 0)},
			from: []string{a}, apply: []string{app("a", "v2", "revisionHistoryLimit: 0", "")}},
		{name: "a ConfigMap may not fit", cluster: []string{limit("configmaps", 1, 1)},
			apply: []string{a, "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}"},
			want:  map[string]string{"a deploy": "unmodelled"}},
		{name: "two claims grow to the quota", cluster: stored, apply: list(claim("c", 6), claim("d", 6))},
		{name: "and past it, beside one that always fits", cluster: stored, apply: list(claim("c", 7), claim("d", 7), claim("e", 2)),
			want: map[string]string{c: "rejected sometimes", d: "rejected sometimes"}},
		{name: "those of a previous release", cluster: list(elastic, full), from: small, apply: list(claim("c", 7), claim("e", 6)),
			want: map[string]string{c: "rejected sometimes", e: "rejected sometimes"}},
		{name: "the cluster's have grown already", cluster: list(elastic, full, claim("c", 6), claim("d", 6)),
			from: list(claim("c", 5), claim("d", 5)), apply: list(claim("c", 6), claim("d", 6))},
		{name: "so has a single one", cluster: list(elastic, full, claim("c", 13)), from: small[:1], apply: list(claim("c", 13))},
		{name: "one workload needs both", cluster: stored,
			apply: list(claim("c", 7), claim("d", 7), app("a", "v1", "", mounts("c", "d"))),
			want:  map[string]string{"a deploy": "rejected always"}},
		{name: "one grows beside a StatefulSet's new ones", cluster: stored, apply: list(claim("c", 6), set),
			want: map[string]string{c: "rejected sometimes", "StatefulSet/default/db deploy": "rejected sometimes"}},
		{name: "a status counts the previous claims", cluster: list(elastic, limit("requests.storage", 13, 11)),
			from: list(claim("c", 10)), apply: list(claim("c", 12))},
		{name: "and those of others", cluster: list(elastic, limit("requests.storage", 13, 12)),
			from: list(claim("c", 10)), apply: list(claim("c", 12)), want: map[string]string{c: "rejected always"}},
		{name: "and one that does not grow", cluster: list(elastic, limit("requests.storage", 13, 10)),
			from: list(claim("c", 5), claim("d", 5)), apply: list(claim("c", 9), claim("d", 5)),
			want: map[string]string{c: "rejected always"}},
		{name: "a status too small to count them", cluster: list(elastic, limit("requests.storage", 13, 2)),
			from: list(claim("c", 10)), apply: list(claim("c", 12)), want: map[string]string{c: "rejected always"}},
		{name: "it counts a StatefulSet's", cluster: list(elastic, driven, limit("requests.storage", 8, 7)),
			from: list(set, small[0]), apply: list(set, claim("c", 2)),
			want: map[string]string{"StatefulSet/default/db deploy": "unmodelled", "StatefulSet/default/db rollout": "unmodelled"}},
		{name: "the previous pods", cluster: list(limit("pods", 2, 1)), from: list(a), apply: list(next),
			want: map[string]string{"a deploy": "unmodelled", "a rollout": "unmodelled"}},
		{name: "beside others", cluster: list(limit("pods", 2, 2)), from: list(a), apply: list(next),
			want: map[string]string{"a deploy": "rejected always"}},
		{name: "the previous ReplicaSet", cluster: list(limit(sets, 3, 1)), from: list(a), apply: list(next),
			want: map[string]string{"a deploy": "unmodelled", "a rollout": "unmodelled"}},
		{name: "but not the manifests before their hook", cluster: list(limit("pods", 2, 1)),
			apply: list(app("a", "v1", "strategy: {type: Recreate}", ""), hook),
			want:  map[string]string{"Job/default/h deploy": "rejected always"}},
		{name: "a class that a workload uses", cluster: []string{class(1)},
			apply: []string{class(2), app("a", "v1", "", "priorityClassName: high"), b},
			want:  map[string]string{"a deploy": "rejected always"}},
		{name: "a class that none uses", cluster: []string{class(1)}, apply: []string{class(2), a},
			want: map[string]string{"PriorityClass/high deploy": "rejected always"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := check(t, load(parse(t, manifest.Cluster, append(list(node), tc.cluster...)...)), engine.Request{
				From: parse(t, manifest.Manifests, tc.from...), Apply: parse(t, manifest.Manifests, tc.apply...),
				Scenarios: []engine.Selection{selection("deploy"), selection("rollout")},
			})
			got := map[string]string{}
			for _, result := range r.Results {
				key := strings.TrimPrefix(result.Workload, "Deployment/default/") + " " + string(result.Scenario)
				if len(result.Findings) > 0 {
					got[key] = effects(result)
				} else if len(result.Unmodelled) > 0 {
					got[key] = "unmodelled"
				}
			}
			if diff := cmp.Diff(tc.want, got, cmpopts.EquateEmpty()); diff != "" {
				t.Error(diff)
			}
		})
	}
}
