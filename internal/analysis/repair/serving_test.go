package repair_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/report"
)

func zonalNodes(zones ...string) string {
	var nodes []string
	for i, zone := range zones {
		nodes = append(nodes, fmt.Sprintf(`{apiVersion: v1, kind: Node, status: {allocatable: {pods: 9}},
 metadata: {name: n%d, labels: {kubernetes.io/hostname: n%[1]d, topology.kubernetes.io/zone: %s}}}`, i, zone))
	}
	return strings.Join(nodes, "\n---\n")
}

func needing(kind, name, annotations, spec, pod string) string {
	return fmt.Sprintf(`---
{apiVersion: apps/v1, kind: %s, metadata: {name: %s, annotations: {%s}}, spec: {%s, selector: {matchLabels: {app: %[2]s}},
 template: {metadata: {labels: {app: %[2]s}}, spec: {containers: [{name: c, image: i}], %[5]s}}}}
`, kind, name, annotations, spec, pod)
}

func budgetOver(name, limit string) string {
	return fmt.Sprintf(`---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a}, spec: {%s, selector: {matchLabels: {app: %s}}}}
`, limit, name)
}

const majority = "berth.dev/needs: majority"

func TestFixesKeepAWorkloadServing(t *testing.T) {
	const member = "berth.dev/group: g, " + majority
	three := needing("StatefulSet", "a", majority, "replicas: 3", "")
	for _, c := range []struct {
		scenario        report.Scenario
		manifests, want string
	}{
		{report.Drain, three, "add a PodDisruptionBudget with maxUnavailable: 1"},
		{report.Drain, three + budgetOver("a", "minAvailable: 1"), "raise minAvailable to 2 in PodDisruptionBudget a"},
		{report.Drain, three + budgetOver("a", "maxUnavailable: 50%"), "lower maxUnavailable to 1 in PodDisruptionBudget a"},
		{report.Drain, three + budgetOver("b", "maxUnavailable: 1"), "set the selector to app=a in PodDisruptionBudget a"},
		{
			report.Drain,
			needing("StatefulSet", "a", member, "replicas: 2", "") + needing("StatefulSet", "b", member, "replicas: 1", ""),
			"add a PodDisruptionBudget with maxUnavailable: 1",
		},
		{
			report.Drain,
			needing("Deployment", "a", "berth.dev/depends-on: Deployment/b", "replicas: 1", "") +
				needing("Deployment", "b", "", "replicas: 1", ""),
			"raise replicas to 2 in Deployment b, and add a PodDisruptionBudget with maxUnavailable: 1",
		},
		{report.ZoneLoss, three, "add a required spread over zones"},
		{
			report.Rollout,
			needing("Deployment", "a", majority, "replicas: 5, strategy: {rollingUpdate: {maxUnavailable: 80%}}", ""),
			"lower maxUnavailable to 2",
		},
	} {
		var got []string
		for _, result := range run(t, onCluster(t, zonalNodes("a", "b", "c")), c.manifests).Results {
			for _, f := range result.Findings {
				if result.Scenario == c.scenario && f.Effect == report.Unavailable && len(f.Fixes) > 0 {
					got = append(got, f.Fixes[0].Summary)
				}
			}
		}
		if len(got) == 0 || got[0] != c.want {
			t.Errorf("%s: got %q, want %q, for\n%s", c.scenario, got, c.want, c.manifests)
		}
	}
}

func TestNoFixGivesUpAQuorum(t *testing.T) {
	const apart = `affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
 {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: a}}}]}}`
	for _, c := range []struct{ nodes, spec, pod, more, harmful string }{
		{zonalNodes("a"), "replicas: 3, podManagementPolicy: Parallel", "", budgetOver("a", "minAvailable: 2"), "maxUnavailable"},
		{zonalNodes("a", "b"), "replicas: 3", apart, "", "lower replicas"},
	} {
		for annotations, want := range map[string]bool{"": true, majority: false} {
			r := run(t, onCluster(t, c.nodes), needing("StatefulSet", "a", annotations, c.spec, c.pod)+c.more)
			offers := func(f report.Fix) bool { return strings.Contains(f.Summary, c.harmful) }
			if got := slices.ContainsFunc(allFixes(r), offers); got != want {
				t.Errorf("with {%s}, %q is offered: %v, want %v, among %+v", annotations, c.harmful, got, want, allFixes(r))
			}
		}
	}
}
