package control_test

import (
	"strings"
	"testing"
)

func TestCronJobBesideItsRun(t *testing.T) {
	large := runs("v1", "3", only("a"), "restartPolicy: Never")
	running := func(policy string) []string {
		return all(
			object("batch/v1", "CronJob", "name: web",
				"spec: {schedule: '* * * * *', concurrencyPolicy: "+policy+", jobTemplate: {spec: {"+template(large)+"}}}"),
			object("batch/v1", "Job", "name: run, "+ownedBy("CronJob", "web"), "spec: {"+template(large)+"}"),
			pod("name: run-1, labels: {app: web}, "+ownedBy("Job", "run"), large, "a"),
		)
	}
	check(t, "CronJob/web", []situation{
		{name: "Allow needs room for both", cluster: running("Allow"), ends: "v1(pending)"},
		{name: "Forbid waits for the run to end", cluster: running("Forbid"), ends: "v1"},
		{name: "Replace ends it", cluster: running("Replace"), ends: "v1"},
		{name: "the run itself is left alone", cluster: running("Forbid"), judged: "Job/run", ends: "v1"},
		{
			name: "the next run gets the sidecar of the last", ends: "v1(pending)",
			cluster: all(running("Forbid")[0], withStatus(running("Forbid")[1], "succeeded: 1"), neighbour("1", "a"), pod(
				"name: run-1, labels: {app: web}, "+ownedBy("Job", "run"),
				large+", initContainers: [{name: proxy, restartPolicy: Always, resources: {requests: {cpu: 1}}}]", "a:Succeeded",
			)),
		},
	})
}

func TestACronJobIsMerged(t *testing.T) {
	cronJob := func(podSpec string) string {
		return object("batch/v1", "CronJob", "name: web",
			"spec: {schedule: '* * * * *', jobTemplate: {spec: {"+template(podSpec+", restartPolicy: Never")+"}}}")
	}
	live := func(sent string) []string {
		return all(
			withMetadata(cronJob(v1+", "+only("c")), `annotations: {kubectl.kubernetes.io/last-applied-configuration: `+
				`'{"apiVersion":"batch/v1","spec":{"jobTemplate":{"spec":{"template":{"spec":{`+sent+`}}}}}}'}`),
		)
	}
	const main = `"containers":[{"name":"main","image":"v1"}]`
	next := all(cronJob(v2))
	check(t, "CronJob/web", []situation{
		{name: "a selector that was patched in stays", cluster: live(main), apply: next, ends: "v2(pending)"},
		{
			name: "the defaults of a run do not", cluster: live(main), ends: "v2(pending) v2(pending)",
			apply: all(strings.Replace(next[0], "{template:", "{parallelism: 2, template:", 1)),
		},
		{
			name:    "a stated one goes",
			cluster: live(main + `,"nodeSelector":{"kubernetes.io/hostname":"c"}`),
			apply:   next,
			ends:    "v2",
		},
	})
}
