package repair_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/report"
)

func TestWhatKeepsKarpenterFromARunningPod(t *testing.T) {
	const (
		marked = ", annotations: {karpenter.sh/do-not-disrupt: 'true'}"
		node   = `{apiVersion: v1, kind: Node, metadata: {name: %s,
 labels: {kubernetes.io/hostname: %[1]s, karpenter.sh/nodepool: p}%s},
 status: {allocatable: {cpu: 2, memory: 4Gi, pods: 9}, conditions: [{type: Ready, status: "True"}]}}
---
`
		set = `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: 2,
 selector: {matchLabels: {app: db}},
 template: {metadata: {labels: {app: db}%s}, spec: {containers: [{name: c, image: i}]}}, %s}}
`
		pod = `---
{apiVersion: v1, kind: Pod, metadata: {name: db-%d, labels: {app: db}%s,
 ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: u, controller: true}]},
 spec: {nodeName: %s, containers: [{name: c, image: i}]},
 status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}
`
		annotation = "/metadata/annotations/karpenter.sh~1do-not-disrupt"
	)
	for _, tc := range []struct {
		name, onNode, onPods, strategy string
		manifest                       bool
		want                           string
	}{
		{name: "its template", onPods: marked, want: "StatefulSet/default/db remove /spec/template" + annotation},
		{
			name: "its manifest", onPods: marked, manifest: true,
			want: "StatefulSet/default/db remove /spec/template/metadata/annotations",
		},
		{name: "the pod would keep it", onPods: marked, strategy: "updateStrategy: {type: OnDelete}"},
		{name: "so would one below a partition", onPods: marked, strategy: "updateStrategy: {rollingUpdate: {partition: 1}}"},
		{name: "its node", onNode: marked, want: "Node/a remove " + annotation},
	} {
		own, manifests := fmt.Sprintf(set, tc.onPods, tc.strategy), ""
		if tc.manifest {
			manifests = own
		}
		nodes := fmt.Sprintf(node, "a", tc.onNode) + fmt.Sprintf(node, "b", "") + fmt.Sprintf(node, "c", "")
		pods := fmt.Sprintf(pod+pod, 0, tc.onPods, "a", 1, tc.onPods, "b")
		job := onCluster(t, nodes+own+pods)
		job.Request.Scenarios = []engine.Selection{{Scenario: report.Upgrade}}
		r := run(t, job, manifests)
		var got []string
		for _, fix := range allFixes(r) {
			for _, operation := range fix.Patch {
				got = append(got, fix.Object, operation.Op, operation.Path)
			}
		}
		if len(r.Results[0].Findings) != 1 || strings.Join(got, " ") != tc.want {
			t.Errorf("%s: the fixes are %q, want %q, for %+v", tc.name, got, tc.want, r.Results)
		}
	}
}
