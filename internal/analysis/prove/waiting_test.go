package prove_test

import (
	"strings"
	"testing"

	"github.com/berth/berth/report"
)

func TestADaemonPodWaitsForANodeThatWasTaintedSince(t *testing.T) {
	t.Parallel()
	set := strings.Replace(workload{kind: "DaemonSet", name: "agent", cpu: 1}.String(), "replicas: 0,", "", 1)
	tainted := strings.Replace(node("b1", 4), "status:", "spec: {taints: [{key: mine, effect: NoSchedule}]}, status:", 1)
	const waiting = `{apiVersion: v1, kind: Pod, status: {phase: Pending}, metadata: {name: agent-b1, labels: {app: agent},
  ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: agent, uid: agent, controller: true}]},
  spec: {containers: [{name: main, image: main, resources: {requests: {cpu: 1}}}],
    affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms:
      [{matchFields: [{key: metadata.name, operator: In, values: [b1]}]}]}}}}}`
	question{cluster: []string{node("a1", 4), tainted, set, waiting}, scenario: report.Deploy}.
		expect(t, "agent", "pending always")
}
