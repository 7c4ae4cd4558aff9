package control_test

import (
	"strings"
	"testing"
)

func lastApplied(object, spec string) string {
	return withMetadata(object,
		`annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"apiVersion":"apps/v1","spec":{`+spec+`}}'}`)
}

func managers(object string, operations ...string) string {
	for i, operation := range operations {
		operations[i] = "{operation: " + operation + ", fieldsV1: {'f:spec': {'f:replicas': {}}}}"
	}
	return withMetadata(object, "managedFields: ["+strings.Join(operations, ", ")+"]")
}

func TestApplyIsAMerge(t *testing.T) {
	two, twoPods := deployment(v1, "replicas: 2"), replicas(1, v1, "a", "b")
	nowhere := runs("v1", "", only("c"))
	const container = `"containers":[{"name":"main","image":"v1"}]`
	check(t, "Deployment/web", []situation{
		{name: "omitted replicas stay", cluster: all(two, twoPods), apply: all(deployment(v1)), ends: "v1 v1"},
		{
			name: "unless the last apply stated them", cluster: all(lastApplied(two, `"replicas":2`), twoPods),
			apply: all(deployment(v1)), ends: "v1",
		},
		{name: "or the previous release", from: all(two), apply: all(deployment(v1)), ends: "v1"},
		{
			name:    "or a server-side apply",
			cluster: all(managers(two, "Apply"), twoPods),
			apply:   all(deployment(v1)),
			ends:    "v1",
		},
		{
			name: "that holds them alone", cluster: all(managers(two, "Apply", "Update"), twoPods),
			apply: all(deployment(v1)), ends: "v1 v1",
		},
		{
			name: "an old snapshot does not tell", about: oldSnapshot, cluster: all(two, twoPods),
			apply: all(deployment(v1)), ends: "v1 v1", unmodelled: "stated the replicas",
		},
		{
			name:    "a selector that was patched in stays",
			cluster: all(lastApplied(deployment(nowhere), `"template":{"spec":{`+container+`}}`), replicas(1, nowhere, "")),
			apply:   all(deployment(v2)), ends: "v1(pending) v2(pending)",
		},
		{
			name: "one that the last apply stated goes",
			cluster: all(replicas(1, nowhere, ""), lastApplied(deployment(nowhere),
				`"template":{"spec":{"nodeSelector":{"kubernetes.io/hostname":"c"},`+container+`}}`)),
			apply: all(deployment(v2)), ends: "v2",
		},
		{
			name:    "a pause that the last apply stated is lifted",
			cluster: all(lastApplied(deployment(v1, "paused: true"), `"paused":true`), replicas(1, v1, "a")),
			apply:   all(deployment(v2)), ends: "v2",
		},
	})
}

func TestWhatStartsARollout(t *testing.T) {
	with := func(fields string) string {
		return "containers: [{name: main, image: v1, " + fields + "}], " + only("a") + ", " + apart
	}
	running := func(podSpec string) []string { return all(deployment(podSpec), replicas(1, podSpec, "a")) }
	const same, rolled = "v1", "v1 v1(pending)"
	level := func(value string) string { return with("env: [{name: LEVEL, value: " + value + "}]") }
	check(t, "Deployment/web", []situation{
		{
			name:    "the same template does not",
			cluster: running(level("info")),
			apply:   all(deployment(level("info"))),
			ends:    same,
		},
		{
			name:    "another environment does",
			cluster: running(level("info")),
			apply:   all(deployment(level("debug"))),
			ends:    rolled,
		},
		{
			name:    "so do arguments",
			cluster: running(with("args: [a]")),
			apply:   all(deployment(with("args: [b]"))),
			ends:    rolled,
		},
		{
			name: "the API server's defaults do not",
			cluster: running(
				with("readinessProbe: {httpGet: {port: 80, path: /, scheme: HTTP}, periodSeconds: 10, timeoutSeconds: 1}") +
					", securityContext: {}, terminationGracePeriodSeconds: 30, dnsPolicy: ClusterFirst",
			),
			apply: all(deployment(with("readinessProbe: {httpGet: {port: 80}}"))),
			ends:  same,
		},
		{
			name:    "a renamed ConfigMap does",
			cluster: running(with("args: [a]") + ", volumes: [{name: config, configMap: {name: web-1}}]"),
			apply:   all(deployment(with("args: [a]") + ", volumes: [{name: config, configMap: {name: web-2}}]")), ends: rolled,
		},
		{
			name: "nor does a volume that an old snapshot has dropped", about: oldSnapshot, cluster: running(with("")),
			apply: all(deployment(with("") + ", volumes: [{name: code, gitRepo: {repository: r}}]")), ends: same,
		},
		{
			name: "an old snapshot does not tell", about: oldSnapshot, cluster: running(level("info")),
			apply: all(deployment(level("debug"))), ends: same, unmodelled: "environment",
		},
	})
}

func TestPreviousReleaseHasItsOwnPolicies(t *testing.T) {
	check(t, "Deployment/web", []situation{
		{
			name: "its pods exceed the new quota", from: all(quota("cpu: 6"), deployment(runs("v1", "3"))),
			apply: all(quota("cpu: 2"), deployment(runs("v2", "1"))), ends: "v1 +1 rejected",
		},
		{
			name: "a quota that is new does not hold it back", from: all(deployment(v1, "replicas: 2")),
			apply: all(quota("pods: 1"), deployment(v1, "replicas: 2")), ends: "v1 v1",
		},
		{
			name: "its own quota does not outlast it", from: all(quota("pods: 1"), deployment(v1)),
			apply: all(quota("pods: 2"), deployment(v2)), ends: "v2",
		},
		{
			name: "its pods keep the old default", from: all(defaultRequest("1"), deployment(v1)),
			apply: all(defaultRequest("9"), deployment(v1)), ends: "v1",
		},
		{
			name: "and their replacements get the new one", from: all(defaultRequest("1"), deployment(v1)),
			apply: all(defaultRequest("9"), deployment(v1)), then: "restart", ends: "v1(pending)",
		},
	})
}

func TestEveryHiddenFieldStartsARollout(t *testing.T) {
	with := func(container string, pod ...string) string {
		return strings.Join(
			append(pod, "containers: ["+flow("name: main, image: 'web:1'", container)+"]", only("a"), apart),
			", ",
		)
	}
	volume := func(source string) string { return with("", "volumes: [{name: files, "+source+"}]") }
	const same, rolled = "web:1", "web:1 web:1(pending)"
	update := func(name, from, to, ends string) situation {
		return situation{
			name:    name,
			cluster: all(deployment(from), replicas(1, from, "a")),
			apply:   all(deployment(to)),
			ends:    ends,
		}
	}
	const token = "projected: {sources: [{serviceAccountToken: {path: t"
	check(t, "Deployment/web", []situation{
		update("a hook", with(""), with("lifecycle: {preStop: {sleep: {seconds: 5}}}"), rolled),
		update("a pull policy", with("imagePullPolicy: IfNotPresent"), with("imagePullPolicy: Always"), rolled),
		update("a subdomain", with(""), with("", "subdomain: web"), rolled),
		update(
			"a file's mode",
			volume("secret: {secretName: s}"),
			volume("secret: {secretName: s, defaultMode: 256}"),
			rolled,
		),
		update("no default of a container", with("imagePullPolicy: IfNotPresent, terminationMessagePolicy: File, "+
			"terminationMessagePath: /dev/termination-log, lifecycle: {preStop: {httpGet: {port: 80, path: /, scheme: HTTP}}}"),
			with("lifecycle: {preStop: {httpGet: {port: 80}}}"), same),
		update("nor the source of a volume that names none", volume("emptyDir: {}"), volume("emptyDir: null"), same),
		update("but an emptyDir for a Secret", volume("secret: {secretName: s}"), volume("emptyDir: {}"), rolled),
		update(
			"nor of a volume",
			volume(token+", expirationSeconds: 3600}}], defaultMode: 420}"),
			volume(token+"}}]}"),
			same,
		),
	})
}

func TestWhatOthersHaveAddedStays(t *testing.T) {
	tight := ", " + only("a") + ", " + apart
	with := func(env string) string { return "containers: [{name: main, image: v1, env: [" + env + "]}]" + tight }
	const level, debug = "{name: LEVEL, value: info}", "{name: DEBUG, value: 'on'}"
	const sent = `"template":{"spec":{"containers":[{"name":"main","image":"v1","env":[{"name":"LEVEL","value":"info"}]}]}}`
	byHand := func(live string) []string { return all(lastApplied(deployment(live), sent), replicas(1, live, "a")) }

	nowhere := runs("v1", "", only("c"))
	holds := func(manager, operation, fields string) string {
		return "{manager: " + manager + ", operation: " + operation + ", fieldsV1: {'f:spec': {" + fields + "}}}"
	}
	const (
		containers = `'f:template': {'f:spec': {'f:containers': {'k:{"name":"main"}': {'f:name': {}, 'f:image': {}}}}}`
		selects    = `'f:template': {'f:spec': {'f:nodeSelector': {}}}`
	)
	managed := func(live string, entries ...string) string {
		return withMetadata(live, "managedFields: ["+strings.Join(entries, ", ")+"]")
	}
	patched := func(manager, operation string) []string {
		entries := all(holds(manager, operation, containers), holds("kubectl-patch", "Update", selects))
		return all(managed(deployment(nowhere), entries...), replicas(1, nowhere, ""))
	}
	const stays = "v1(pending) v2(pending)"
	next := all(deployment(v2))
	check(t, "Deployment/web", []situation{
		{
			name:    "a variable starts no rollout",
			cluster: byHand(with(level + ", " + debug)),
			apply:   all(deployment(with(level))),
			ends:    "v1",
		},
		{
			name: "nor does a container", apply: all(deployment(with(level))), ends: "v0",
			cluster: byHand(strings.Replace(with(level), "[", "[{name: shell, image: v0, args: [x]}, ", 1)),
		},
		{
			name: "a changed value is put back", cluster: byHand(with("{name: LEVEL, value: all}")),
			apply: all(deployment(with(level))), ends: "v1 v1(pending)",
		},
		{name: "a selector, under a server-side apply", cluster: patched("kubectl", "Apply"), apply: next, ends: stays},
		{name: "under Helm", cluster: patched("helm", "Update"), apply: next, ends: stays},
		{name: "after kubectl create", cluster: patched("kubectl-create", "Update"), apply: next, ends: stays},
		{name: "Flux undoes it", cluster: patched("kustomize-controller", "Apply"), apply: next, ends: "v2"},
		{
			name:  "a server-side apply lifts its own pause",
			apply: next,
			ends:  "v2",
			cluster: all(
				managed(deployment(v1, "paused: true"), holds("kubectl", "Apply", "'f:paused': {}")),
				replicas(1, v1, "a"),
			),
		},
	})
}

func TestAPolicyIsMergedToo(t *testing.T) {
	const label = "pod-security.kubernetes.io/enforce"
	plain := object("v1", "Namespace", "name: default")
	strict := withMetadata(plain, "labels: {"+label+": restricted}")
	sent := func(object, text string) string {
		return withMetadata(object, "annotations: {kubectl.kubernetes.io/last-applied-configuration: '"+text+"'}")
	}
	opened, raised := all(plain, deployment(v1)), all(quota("services: 9"), deployment(v1))
	const refused = "+1 rejected"
	check(t, "Deployment/web", []situation{
		{name: "a namespace keeps a label", cluster: all(strict), apply: opened, ends: refused},
		{
			name: "unless the last apply stated it", apply: opened, ends: "v1",
			cluster: all(sent(strict, `{"metadata":{"labels":{"`+label+`":"restricted"}}}`)),
		},
		{name: "or the previous release", cluster: all(strict), from: all(strict), apply: opened, ends: "v1"},
		{
			name: "or a tool deploys it", apply: opened, ends: "v1",
			cluster: all(withMetadata(strict, "managedFields: [{manager: helm, operation: Update}]")),
		},
		{name: "a quota keeps a limit", cluster: all(sent(quota("pods: 0"), "{}")), apply: raised, ends: refused},
		{
			name: "but not one that was stated", apply: raised, ends: "v1",
			cluster: all(sent(quota("pods: 0"), `{"spec":{"hard":{"pods":"0"}}}`)),
		},
	})
}

func TestAJobIsAppliedAgain(t *testing.T) {
	job := func(spec ...string) string {
		return object("batch/v1", "Job", "name: web", "spec: "+flow(append(spec, template(v1+", restartPolicy: Never"))...))
	}
	ended := func(job, how string) []string {
		return all(withStatus(job, "conditions: [{type: "+how+", status: 'True'}]"))
	}
	brief := job("ttlSecondsAfterFinished: 60")
	check(t, "Job/web", []situation{
		{name: "one that is done does not run", cluster: ended(job(), "Complete"), apply: all(job()), ends: "no pod"},
		{name: "nor one that is being stopped", cluster: ended(job(), "FailureTarget"), ends: "no pod"},
		{name: "one that is soon collected does", cluster: ended(brief, "Complete"), apply: all(brief), ends: "v1"},
		{
			name: "so does a hook", cluster: ended(job(), "Complete"), ends: "v1",
			apply: all(withMetadata(job(), "annotations: {argocd.argoproj.io/hook: Sync}")),
		},
		{name: "a suspension stays", cluster: all(job("suspend: true")), apply: all(job()), ends: "no pod"},
		{
			name: "unless the last apply stated it", cluster: all(lastApplied(job("suspend: true"), `"suspend":true`)),
			apply: all(job()), ends: "v1",
		},
		{
			name: "an index that has failed for good does not run", ends: "v1",
			cluster: all(withStatus(job("completionMode: Indexed, completions: 5, parallelism: 5, backoffLimitPerIndex: 0"),
				"succeeded: 1, failedIndexes: '0,2-3'")),
		},
		{name: "omitted parallelism stays", cluster: all(job("parallelism: 2")), apply: all(job()), ends: "v1 v1"},
	})
}

func TestAWorkloadAtZero(t *testing.T) {
	none := deployment(v1, "replicas: 0")
	itself := withStatus(autoscaler(0, 5), "conditions: [{type: ScaledToZero, status: 'True'}]")
	keda := object("keda.sh/v1alpha1", "ScaledObject", "name: web", "spec: {scaleTargetRef: {name: web}}")
	going := withMetadata(deployment(v1), "deletionTimestamp: '2026-01-01T00:00:00Z'")
	check(t, "Deployment/web", []situation{
		{
			name:    "stays there if it was scaled by hand",
			cluster: all(none, autoscaler(0, 5)),
			apply:   all(deployment(v2)),
			ends:    "no pod",
		},
		{name: "wakes if its autoscaler did that", cluster: all(none, itself), ends: "v1"},
		{name: "also after an update", cluster: all(none, itself), apply: all(deployment(v2), autoscaler(0, 5)), ends: "v2"},
		{
			name: "an old snapshot does not tell which", about: oldSnapshot, cluster: all(none, autoscaler(0, 5)),
			ends: "no pod", unmodelled: "took it to zero",
		},
		{name: "KEDA wakes any", apply: all(none, keda), ends: "v1"},
		{
			name:    "one that is being deleted gets no pod",
			cluster: all(going, replicas(1, v1, "a:Terminating")),
			ends:    "no pod",
		},
		{
			name: "its update is in doubt", cluster: all(going, replicas(1, v1, "a")), apply: all(deployment(v2)),
			ends: "v2", unmodelled: "deletion",
		},
	})
}

func TestBudgetsAndAutoscalersAreMergedToo(t *testing.T) {
	const always = "unhealthyPodEvictionPolicy: AlwaysAllow"
	sick := func(live string) []string {
		return all(live, deployment(v1, "replicas: 2"), replicas(1, v1, "a:Running", "b"))
	}
	lenient, strict := budget("minAvailable: 2", always), all(budget("minAvailable: 2"))
	const evicted, blocked = "v1 v1", "v1 v1(unready) +1 blocked"

	scaled := func(live string) []string { return all(live, deployment(v1), replicas(1, v1, "a")) }
	noMinimum := all(strings.Replace(autoscaler(1, 5), "minReplicas: 1, ", "", 1))
	keda := object("keda.sh/v1alpha1", "ScaledObject", "name: web", "spec: {scaleTargetRef: {name: web}}")
	check(t, "Deployment/web", []situation{
		{name: "a budget keeps its policy", cluster: sick(lenient), apply: strict, then: "drain=a", ends: evicted},
		{
			name: "unless the last apply stated it", apply: strict, then: "drain=a", ends: blocked,
			cluster: sick(lastApplied(lenient, `"unhealthyPodEvictionPolicy":"AlwaysAllow"`)),
		},
		{
			name: "or Helm manages it", apply: strict, then: "drain=a", ends: blocked,
			cluster: sick(withMetadata(lenient, "labels: {app.kubernetes.io/managed-by: Helm}")),
		},
		{
			name: "it never gets both limits", apply: strict, then: "drain=a", ends: blocked,
			cluster: sick(lastApplied(budget("maxUnavailable: 1"), "")),
		},
		{name: "an autoscaler keeps its minimum", cluster: scaled(autoscaler(2, 5)), apply: noMinimum, ends: "v1 v1"},
		{name: "unless the manifest states one", cluster: scaled(autoscaler(2, 5)), apply: all(autoscaler(1, 5)), ends: "v1"},
		{
			name: "or the last apply did", cluster: scaled(lastApplied(autoscaler(2, 5), `"minReplicas":2`)),
			apply: noMinimum, ends: "v1",
		},
		{
			name: "KEDA's stays paused", apply: all(keda), ends: "v1 v1 v1",
			cluster: scaled(withMetadata(keda, "annotations: {autoscaling.keda.sh/paused-replicas: '3'}")),
		},
	})
}

func TestAClassStaysTheDefault(t *testing.T) {
	const key = "storageclass.kubernetes.io/is-default-class"
	class := object("storage.k8s.io/v1", "StorageClass", "name: disks", "provisioner: example.com/disks")
	marked := func(more string) []string {
		return all(withMetadata(class, "annotations: {"+key+": 'true', "+more+"}"))
	}
	sent := func(annotations string) []string {
		return marked(
			`kubectl.kubernetes.io/last-applied-configuration: '{"metadata":{"annotations":{` + annotations + `}}}'`,
		)
	}
	claims := "volumeClaimTemplates: [{metadata: {name: data}, " +
		"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]"
	next := all(class, statefulSet(v1, claims))
	const guess = "example.com/disks"
	check(t, "StatefulSet/web", []situation{
		{name: "if it was marked by hand", cluster: sent(""), apply: next, ends: "0=v1", unmodelled: guess},
		{name: "or nothing tells", cluster: marked(""), apply: next, ends: "0=v1", unmodelled: guess},
		{name: "not if the last apply marked it", cluster: sent(`"` + key + `":"true"`), apply: next, ends: "0=v1(pending)"},
		{
			name: "nor beside a newer default", apply: next, ends: "0=v1", unmodelled: "example.com/newer",
			cluster: append(marked(""), withMetadata(strings.ReplaceAll(marked("")[0], "disks", "newer"),
				"creationTimestamp: '2026-01-01T00:00:00Z'")),
		},
	})
}
