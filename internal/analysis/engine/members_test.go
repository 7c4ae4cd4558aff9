package engine_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	inlineDriver  = "ebs.csi.aws.com"
	scratchSpec   = claimSpec + ", storageClassName: local"
	scratchVolume = "{name: scratch, ephemeral: {volumeClaimTemplate: {spec: {" + scratchSpec + "}}}}"

	toleratesCordon = "tolerations: [{key: node.kubernetes.io/unschedulable, operator: Exists}]"
	terminating     = "deletionTimestamp: '2026-01-01T00:00:00Z'"
)

var localClass = object("storage.k8s.io/v1", "StorageClass", "name: local",
	"provisioner: kubernetes.io/no-provisioner", "volumeBindingMode: WaitForFirstConsumer")

// localVolume makes a volume of that class on a node. With no claim it is free.
func localVolume(name, node, claim string) string {
	if claim != "" {
		claim = "claimRef: {namespace: default, name: " + claim + "}"
	}
	return object("v1", "PersistentVolume", "name: "+name, "spec: "+flow(
		"accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, storageClassName: local, local: {path: /data}", claim,
		"nodeAffinity: {required: "+onNodes(node)+"}"))
}

func onNodes(names ...string) string {
	return fmt.Sprintf("{nodeSelectorTerms: [{matchExpressions: [{key: %s, operator: In, values: [%s]}]}]}",
		hostKey, strings.Join(names, ", "))
}

func quotaOf(hard string) string {
	return object("v1", "ResourceQuota", "name: quota", "spec: {hard: {"+hard+"}}")
}

// sharedBudget covers the pods of every member.
func sharedBudget(limit string) string {
	return strings.Replace(budget("all", limit), "app: all", "tier: all", 1)
}

// member is a workload of any kind, whose pods carry the labels app=name and tier=all. A Database is a custom owner.
type member struct {
	kind, name    string
	replicas, cpu int
	// pod, container, control and annotations are extras, the last two of the workload itself.
	pod                             []string
	container, control, annotations string
	// namespace is empty for the default one.
	namespace string
}

func (m member) labels() string { return "app: " + m.name + ", tier: all" }

func (m member) named(name string) string {
	return "name: " + name + ", namespace: " + cmp.Or(m.namespace, "default")
}

// onlyOn holds the pods to some nodes.
func (m member) onlyOn(nodes ...string) member {
	rule := "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " + onNodes(nodes...) + "}"
	m.pod = slices.Clone(m.pod)
	if i := slices.IndexFunc(m.pod, func(extra string) bool { return strings.HasPrefix(extra, "affinity") }); i >= 0 {
		m.pod[i] = strings.Replace(m.pod[i], "affinity: {", rule+", ", 1)
	} else {
		m.pod = append(m.pod, rule+"}")
	}
	return m
}

func (m member) spec(extras ...string) string {
	main := flow("name: main, image: v1", fmt.Sprintf("resources: {requests: {cpu: %d}}", m.cpu), m.container)
	return flow(slices.Concat(m.pod, extras, list("containers: ["+main+"]"))...)
}

func (m member) String() string {
	template := func(extras ...string) string {
		return "template: {metadata: {labels: {" + m.labels() + "}}, spec: " + m.spec(extras...) + "}"
	}
	name := m.named(m.name) + ", annotations: {" + m.annotations + "}"
	selector := strings.Trim(m.control+", selector: {matchLabels: {app: "+m.name+"}}", ", ")
	job := flow(fmt.Sprintf("parallelism: %d, completions: %[1]d", m.replicas), template("restartPolicy: Never"))
	switch m.kind {
	case "Pod":
		return object("v1", "Pod", name+", labels: {"+m.labels()+"}", "spec: "+m.spec())
	case "Job":
		return object("batch/v1", "Job", name, "spec: "+job)
	case "CronJob":
		return object("batch/v1", "CronJob", name, "spec: {schedule: '@daily', jobTemplate: {spec: "+job+"}}")
	case "DaemonSet":
		return object("apps/v1", m.kind, name, "spec: "+flow(selector, template()))
	}
	return object("apps/v1", m.kind, name, "spec: "+flow(fmt.Sprint("replicas: ", m.replicas), selector, template()))
}

// podOn makes a pod, with the volume of its scratch claim. With no node it is Pending.
func (m member) podOn(ordinal int, node, metadata string) []string {
	name, labels, owner := fmt.Sprint(m.name, "-", ordinal), m.labels(), "kind: "+m.kind+", name: "+m.name
	if m.kind == "Deployment" {
		labels, owner = labels+", pod-template-hash: abc", "kind: ReplicaSet, name: "+m.name+"-abc"
	}
	if owner = "ownerReferences: [{apiVersion: apps/v1, " + owner + ", uid: x, controller: true}]"; m.kind == "Pod" {
		name, owner = m.name, ""
	}
	bound, rules := "", strings.Join(m.pod, " ")
	if node != "" && !strings.Contains(rules, "nodeName") {
		bound = "nodeName: " + node
	}
	metadata = flow(m.named(name), "labels: {"+labels+"}", owner, metadata)
	var claims []string
	if strings.Contains(m.control, claimTemplate) {
		bound, claims = strings.Trim(bound+", "+mounts("data-"+name), ", "), zonalClaim("data-"+name, cmp.Or(node, "a")[:1])
	}
	objects := append(list(object("v1", "Pod", metadata[1:len(metadata)-1], "spec: "+m.spec(bound))), claims...)
	if claim := name + "-scratch"; node != "" && strings.Contains(rules, scratchVolume) {
		objects = append(objects, localVolume(claim, node, claim),
			object("v1", "PersistentVolumeClaim", "name: "+claim, "spec: "+flow(scratchSpec, "volumeName: "+claim)))
	}
	return objects
}

// running makes the workload with a pod on each of these nodes.
func (m member) running(nodes ...string) (objects []string) {
	if m.replicas = max(m.replicas, len(nodes)); m.kind != "Pod" && m.kind != "Database" {
		objects = list(m.String())
	}
	for ordinal, node := range nodes {
		objects = append(objects, m.podOn(ordinal, node, "")...)
	}
	return objects
}
