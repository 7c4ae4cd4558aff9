package control_test

import "testing"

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
