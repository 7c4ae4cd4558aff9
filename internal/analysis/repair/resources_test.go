package repair_test

import (
	"slices"
	"strings"
	"testing"
)

func TestAFixKnowsTheLimitsThatAQuotaKeeps(t *testing.T) {
	quota := func(metadata, hard string) string {
		return "\n---\n{apiVersion: v1, kind: ResourceQuota, metadata: {name: team, " + metadata + "}, " +
			"spec: {hard: {" + hard + "}}}\n"
	}
	const patched = "annotations: {kubectl.kubernetes.io/last-applied-configuration: '{}'}"
	manifests := needing("Deployment", "a", "", "replicas: 3", "") + quota("", "services: 9")
	nodes := strings.ReplaceAll(zonalNodes("a", "b"), "pods: 9", "pods: 9, cpu: 4")
	for name, c := range map[string]struct{ hard, want string }{
		"it raises one from where it is": {"pods: 2", "the namespace may take more than 2"},
		"it supplies what one demands":   {"limits.cpu: 2", "the amount is a guess: put in what the container needs"},
	} {
		var got []string
		for _, result := range run(t, onCluster(t, nodes+quota(patched, c.hard)), manifests).Results {
			for _, f := range result.Findings {
				for _, fix := range f.Fixes {
					got = append(got, strings.Split(fix.GivesUp, ";")...)
				}
			}
		}
		if !slices.Contains(got, c.want) {
			t.Errorf("%s: the fixes give up %q, want %q", name, got, c.want)
		}
	}
}
