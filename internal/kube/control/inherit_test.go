package control_test

import (
	"strings"
	"testing"
)

func TestWhatAReplacementAsksFor(t *testing.T) {
	large, small := runs("v1", "3"), runs("v1", "1")
	// The nodes have room for a replacement of 2 CPUs, but not of 3.
	running := func(template, pod string, more ...string) []string {
		return append(more, deployment(template), replicaSet(1, 1, template), pod, neighbour("2", "a"), neighbour("2", "b"))
	}
	smallPod := replica(1, 0, small, "a")
	defaulted := withMetadata(smallPod,
		"annotations: {kubernetes.io/limit-ranger: 'LimitRanger plugin set: cpu, memory request for container main'}")
	resized := withMetadata(smallPod, "generation: 2, managedFields: [{operation: Update, subresource: resize}]")
	changed := withMetadata(smallPod, "generation: 2")
	const fits, tooLarge = "v1", "v1(pending)"
	situations := []situation{
		{name: "what a webhook set", cluster: running(large, smallPod), ends: fits},
		{name: "not what a resize set", cluster: running(large, resized), ends: tooLarge},
		{name: "a dump may hide a resize", cluster: running(large, changed), ends: tooLarge, unmodelled: "resized in place"},
		{name: "a live read does not", about: complete, cluster: running(large, changed), ends: fits},
		{name: "today's default", cluster: running(v1, defaulted, defaultRequest("3")), ends: tooLarge},
		{name: "the old default where no LimitRange was read", cluster: running(v1, defaulted, quota("cpu: 9")), ends: fits},
		{
			name: "none where the LimitRange is gone", about: complete,
			cluster: running(v1, defaulted, quota("cpu: 9")), ends: "+1 rejected",
		},
		{name: "a webhook's amount before a default", cluster: running(v1, smallPod, defaultRequest("3")), ends: fits},
		{
			name: "an old snapshot cannot tell those apart", about: oldSnapshot,
			cluster: running(v1, smallPod, defaultRequest("3")), ends: fits, unmodelled: "LimitRange",
		},
	}
	for i := range situations {
		situations[i].then = "restart"
	}
	check(t, "Deployment/web", situations)
}

func TestSidecars(t *testing.T) {
	withProxy := "containers: [{name: main, image: v1}, {name: proxy, image: proxy, resources: {requests: {cpu: 2}}}]"
	huge, large := runs("v2", "9"), runs("v3", "3")
	check(t, "Deployment/web", []situation{
		{
			name:    "an injected one goes to the next release",
			cluster: all(deployment(v1), replicaSet(1, 1, v1), replica(1, 0, withProxy, "a")),
			apply:   all(deployment(large)), ends: "v1 v3(pending)",
		},
		{
			name:    "also past a release that got no pod",
			cluster: all(deployment(huge), replicaSet(1, 1, v1), replica(1, 0, withProxy, "a"), replicaSet(2, 0, huge)),
			apply:   all(deployment(large)), ends: "v1 v3(pending)",
		},
		{
			name:    "one of the old template does not",
			cluster: all(deployment(huge), replicas(1, withProxy, "a"), replicaSet(2, 0, huge)),
			apply:   all(deployment(large)), ends: "v3",
		},
		{
			name:    "without the old template nothing tells which it is",
			judged:  "StatefulSet/web",
			cluster: all(withStatus(statefulSet(large), "updateRevision: web-v3"), members(withProxy, "a")),
			ends:    "0=v3", unmodelled: "container proxy",
		},
	})
}

func TestARuntimeClassIsReadAfresh(t *testing.T) {
	sandboxed := runs("v1", "", "runtimeClassName: sandbox")
	running := func(class string) []string {
		return all(
			object("node.k8s.io/v1", "RuntimeClass", "name: sandbox", "handler: sandbox", "scheduling: {"+only(class)+"}"),
			deployment(sandboxed), replicaSet(1, 1, sandboxed), replica(1, 0, sandboxed+", "+only("a"), "a"),
		)
	}
	check(t, "Deployment/web", []situation{
		{name: "its selector holds for a replacement", cluster: running("a"), then: "drain=a", ends: "v1(pending)"},
		{name: "as it is now", cluster: running("b"), then: "drain=a", ends: "v1"},
		{
			name:    "a release without the class is free of it",
			cluster: running("a"),
			apply:   all(deployment(v2)),
			then:    "drain=a",
			ends:    "v2",
		},
	})
}

func TestReportedFailures(t *testing.T) {
	failing := func(message string, more ...string) []string {
		condition := `conditions: [{type: ReplicaFailure, status: 'True', reason: FailedCreate, message: '` + message + `'}]`
		return append(
			more,
			deployment(v1, "replicas: 2"),
			withStatus(replicaSet(1, 2, v1), condition),
			replica(1, 0, v1, "a"),
		)
	}
	const byWebhook = `admission webhook "policy.example.com" denied the request`
	const noAccount = `serviceaccount "web" not found`
	check(t, "Deployment/web", []situation{
		{name: "a webhook's refusal is believed", cluster: failing(byWebhook), ends: "v1 +1 rejected"},
		{name: "so is one that names nobody", cluster: failing("no"), ends: "v1 +1 rejected"},
		{name: "it holds for replacements", cluster: failing(byWebhook), then: "lose=a", ends: "+2 rejected"},
		{
			name: "a new template may pass", cluster: failing(byWebhook),
			apply: all(deployment(v2, "replicas: 2")), ends: "v2 v2", unmodelled: "policy.example.com",
		},
		{
			name: "the manifests may supply what is missing", cluster: failing(noAccount),
			apply: all(object("v1", "ServiceAccount", "name: web")), ends: "v1 v1", unmodelled: "taken to mend",
		},
		{
			name: "another account does not", cluster: failing(noAccount),
			apply: all(object("v1", "ServiceAccount", "name: other")), ends: "v1 +1 rejected",
		},
		{
			name: "a new template that names the missing one", cluster: failing(noAccount),
			apply: all(deployment(v2+", serviceAccountName: web", "replicas: 2")), ends: "v1 +2 rejected",
		},
		{
			name: "a quota is worked out afresh", cluster: failing("exceeded quota: team", quota("pods: 1")),
			apply: all(quota("pods: 2")), ends: "v1 v1",
		},
		{
			name: "so is a LimitRange's default limit", cluster: failing("must be less than or equal to cpu limit of 1"),
			apply: all(defaultRequest("1")), ends: "v1 v1", unmodelled: "finds no such reason",
		},
		{
			name:       "one that was not read is named",
			cluster:    failing("exceeded quota: team"),
			ends:       "v1 v1",
			unmodelled: "quota: team",
		},
		{
			name: "a StatefulSet does not say why it lacks a pod", judged: "StatefulSet/web",
			cluster: all(withStatus(statefulSet(v1, "replicas: 2"), "observedGeneration: 1, replicas: 1"), members(v1, "a")),
			ends:    "0=v1 1=v1", unmodelled: "has not made all its pods",
		},
	})
}

func TestWhatElseAdmissionAdded(t *testing.T) {
	injected := func(template, pod string, more ...string) []string {
		return append(more, deployment(template), replicaSet(1, 1, template), replica(1, 0, pod, "a"))
	}
	within := func(nodes string) string {
		return "nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: " +
			"[{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [" + nodes + "]}]}]}}"
	}
	onA, either := ", affinity: {"+within("a")+"}", ", affinity: {"+within("a, b")+"}"
	namespace := func(node string) string {
		return object(
			"v1",
			"Namespace",
			"name: default, annotations: {openshift.io/node-selector: kubernetes.io/hostname="+node+"}",
		)
	}
	const migrate = "{name: migrate, image: v1, resources: {requests: {cpu: 3}}}"
	const proxy = "{name: proxy, image: v1, restartPolicy: Always, resources: {requests: {cpu: 1}}}"
	starting := func(containers string) []string {
		return injected(v1+", initContainers: ["+migrate+"]", v1+", initContainers: ["+containers+"]", neighbour("1", "b"))
	}
	const gpu = "containers: [{name: main, image: v1, resources: {limits: {example.com/gpu: 1}}}]"
	const tolerates = ", tolerations: [{key: example.com/gpu, operator: Exists, effect: NoSchedule}]"
	const stuck = "v1(pending)"
	situations := []situation{
		{name: "a sidecar that starts before an init container", cluster: starting(proxy + ", " + migrate), ends: stuck},
		{name: "or after it", cluster: starting(migrate + ", " + proxy), ends: "v1"},
		{name: "affinity, in a new release", cluster: injected(v1, v1+onA), apply: all(deployment(v2)), ends: "v2(pending)"},
		{name: "in the place of the template's", cluster: injected(v1+either, v1+onA), ends: stuck},
		{
			name: "beside its other rules", ends: stuck,
			cluster: injected(v1+", "+apart, v1+", "+strings.Replace(apart, "{", "{"+within("a")+", ", 1)),
		},
		{name: "not what a release takes out", cluster: injected(v1+onA, v1+onA), apply: all(deployment(v2)), ends: "v2"},
		{
			name: "a RuntimeClass", ends: stuck,
			cluster: injected(v1, v1+", runtimeClassName: sandbox, "+only("a"),
				object("node.k8s.io/v1", "RuntimeClass", "name: sandbox", "handler: sandbox", "scheduling: {"+only("a")+"}")),
		},
		{
			name: "a PriorityClass may have been the default", ends: "v1", unmodelled: "PriorityClass high",
			cluster: injected(v1, v1+", priorityClassName: high, priority: 9",
				object("scheduling.k8s.io/v1", "PriorityClass", "name: high", "value: 9")),
		},
		{name: "a namespace's selector", cluster: injected(v1, v1+", "+only("a"), namespace("a")), ends: stuck},
		{
			name: "but a pod that waits keeps the one that it got", ends: stuck,
			cluster: all(deployment(v1), replicaSet(1, 1, v1), replica(1, 0, v1+", "+only("c"), ""), namespace("b")),
		},
		{
			name: "a toleration may have been patched in", ends: "v1", unmodelled: "further tolerations",
			cluster: all(deployment(v1), replicaSet(1, 1, v1), withMetadata(replica(1, 0, v1+tolerates, "a"), "generation: 2")),
		},
		{name: "a namespace's selector as it is now", cluster: injected(v1, v1+", "+only("a"), namespace("b")), ends: "v1"},
		{
			name:  "no toleration for a resource that a release drops",
			apply: all(deployment(runs("v2", "1"))),
			ends:  "v2(pending)",
			cluster: injected(
				gpu,
				gpu+tolerates,
				neighbour("9", "b"),
				node("c", "taints: [{key: example.com/gpu, effect: NoSchedule}]"),
			),
		},
	}
	for i := range situations {
		situations[i].then = "drain=a"
	}
	check(t, "Deployment/web", situations)
}

func TestInjectedLabels(t *testing.T) {
	meshed := func(pod string) string { return strings.Replace(pod, "labels: {", "labels: {mesh: member, ", 1) }
	frozen := strings.Replace(budget("maxUnavailable: 0"), "app: web", "mesh: member", 1)
	first, second := runs("v1", "", only("a")), runs("v2", "", only("a"))
	set, own := replicaSet(1, 1, first), replica(1, 0, first, "a")
	const evicted, blocked = "v2(pending)", "v2 +1 blocked"
	situations := []situation{
		{name: "go to the next release", cluster: all(deployment(first), set, meshed(own)), ends: blocked},
		{
			name:    "those of the old template do not",
			cluster: all(meshed(deployment(first)), meshed(set), meshed(own)),
			ends:    evicted,
		},
		{
			name: "nor those of only some pods", ends: evicted,
			cluster: all(deployment(first, "replicas: 2"), replicaSet(1, 2, first), meshed(own), replica(1, 1, first, "a")),
		},
	}
	for i := range situations {
		situations[i].apply, situations[i].then = all(frozen, deployment(second, "replicas: 1")), "drain=a"
	}
	check(t, "Deployment/web", situations)
}

func TestWhatOnlyOnePodHas(t *testing.T) {
	beside := func(podSpec, place string, more ...string) []string {
		return append(more, deployment(v1, "replicas: 2"), replicaSet(1, 2, v1), replica(1, 1, v1, "a"),
			replica(1, 0, podSpec, place))
	}
	const nowhere = ", affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: " +
		"[{matchExpressions: [{key: pool, operator: Exists}]}]}}}"
	dead := node("c", "taints: [{key: node.kubernetes.io/unreachable, effect: NoExecute}]")
	const tolerates = ", tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute"
	check(t, "Deployment/web", []situation{
		{name: "one that waits keeps its node affinity", cluster: beside(v1+nowhere, ""), ends: "v1 v1(pending)"},
		{
			name: "and its gates", cluster: beside(v1+", schedulingGates: [{name: queue}]", ""),
			ends: "v1 v1", unmodelled: "schedulingGates",
		},
		{
			name: "a taint is about to evict it", cluster: beside(v1+tolerates+", tolerationSeconds: 300}]", "c:Running", dead),
			ends: "v1 v1(unready)", unmodelled: "taint node.kubernetes.io/unreachable",
		},
		{name: "unless it stays for good", cluster: beside(v1+tolerates+"}]", "c:Running", dead), ends: "v1 v1(unready)"},
	})
}
