package admit_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/admit"
	"github.com/berth/berth/internal/kube/schedule"
)

const plainPod = "containers: [{name: c, image: i}]"

func namespace(fields string) string {
	return "---\n{apiVersion: v1, kind: Namespace, metadata: {name: default, " + fields + "}}\n"
}

func enforcing(level string) string {
	return namespace("labels: {pod-security.kubernetes.io/enforce: " + level + "}")
}

func limitRange(name, item string) string {
	return "---\n{apiVersion: v1, kind: LimitRange, metadata: {name: " + name + "}, spec: {limits: [{type: Container, " +
		item + "}]}}\n"
}

func quota(hard, used string) string {
	return "---\n{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {" + hard + "}}, " +
		"status: {used: {" + used + "}}}\n"
}

// running is another workload of the namespace, with a pod that admission made of its template.
func running(template, pod string) string {
	return "---\n" + statefulSet("other", template) + "---\n{apiVersion: v1, kind: Pod, metadata: {name: other-0, " +
		"ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: other, uid: u, controller: true}]}, spec: {" + pod + "}}\n"
}

func wantPart(t *testing.T, what, got, part string) {
	t.Helper()
	if (got == "") != (part == "") || !strings.Contains(got, part) {
		t.Errorf("the %s is %q, want %q", what, got, part)
	}
}

func TestPods(t *testing.T) {
	const (
		selecting   = "annotations: {scheduler.alpha.kubernetes.io/node-selector: pool=team}"
		whitelisted = `annotations: {scheduler.alpha.kubernetes.io/tolerationsWhitelist: '[{"key": "a"}]'}`
		otherPool   = plainPod + ", nodeSelector: {pool: other}"
		defaults    = "---\n{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, defaultRequest: {cpu: 1}}]}}\n"
		twoOfThem   = "containers: [{name: a, image: i, resources: {requests: {cpu: 1}}}, {name: b, image: i}], resources: {limits: {cpu: 4}}"
		unmasked    = "hostUsers: false, containers: [{name: c, image: i, securityContext: {procMount: Unmasked}}]"
		probing     = "containers: [{name: c, image: i, readinessProbe: {tcpSocket: {port: 1, host: db}}}]"
		twoOnPort   = "containers: [{name: a, image: i, ports: [{containerPort: 80}]}, {name: b, image: i, ports: [{containerPort: 80}]}]"
		backing     = "{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}, spec: {extendedResourceName: example.com/gpu}}\n"
		oneGPU      = "containers: [{name: c, image: i, resources: {limits: {example.com/gpu: 1}}}]"
		zoneBudget  = "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: b}, spec: {selector: {matchLabels: {app: %s, topology.kubernetes.io/zone: z}}}}"
	)
	for _, tc := range []struct {
		name, cluster, spec        string
		minor                      int
		refusal, cause, unmodelled string
	}{
		{name: "restricted asks for a securityContext", cluster: enforcing("restricted"), spec: plainPod,
			refusal: "level restricted", cause: "containers[0].securityContext.allowPrivilegeEscalation"},
		{name: "a level that cannot be read is the strictest", cluster: enforcing("basline"), spec: plainPod,
			refusal: "level restricted"},
		{name: "baseline forbids the host's network", cluster: enforcing("baseline"), spec: plainPod + ", hostNetwork: true",
			refusal: "host namespaces", cause: "spec.hostNetwork"},
		{name: "a probe of another host, from 1.34", cluster: enforcing("baseline"), spec: probing, refusal: "probe"},
		{name: "a probe of another host, before", cluster: enforcing("baseline"), spec: probing, minor: 33},
		{name: "an unmasked /proc in a user namespace, from 1.35", cluster: enforcing("baseline"), spec: unmasked, minor: 35},
		{name: "an unmasked /proc in a user namespace, before", cluster: enforcing("baseline"), spec: unmasked, refusal: "procMount"},
		{name: "a webhook hardens the namespace's pods", spec: plainPod, unmodelled: "admission mends that",
			cluster: enforcing("restricted") + running(plainPod, "containers: [{name: c, image: i, securityContext: {"+hardened+"}}]")},

		{name: "a namespace's selector, with no pod to tell", cluster: namespace(selecting), spec: otherPool, refusal: "conflicts"},
		{name: "a namespace's selector that its pods got", spec: otherPool, refusal: "conflicts",
			cluster: namespace(selecting) + running(plainPod, plainPod+", nodeSelector: {pool: team}")},
		{name: "a namespace's selector that its pods lack", cluster: namespace(selecting) + running(plainPod, plainPod),
			spec: otherPool, unmodelled: "taken to be off"},
		{name: "a whitelist, with no pod to tell", cluster: namespace(whitelisted), spec: plainPod, unmodelled: "no running pod shows"},
		{name: "a namespace that is being deleted", spec: plainPod, refusal: "being deleted", cause: "status.phase",
			cluster: "{apiVersion: v1, kind: Namespace, metadata: {name: default}, status: {phase: Terminating}}"},

		{name: "the pod's request is summed before a LimitRange's defaults", cluster: defaults, spec: twoOfThem,
			refusal: "above the pod's request of 1", cause: "defaultRequest.cpu"},
		{name: "and after them from 1.37", cluster: defaults, spec: twoOfThem, minor: 37},

		{name: "an image that ends in a line break", spec: `containers: [{name: c, image: "i\n"}]`,
			refusal: "white space", cause: "containers[0].image"},
		{name: "one port twice on the host's network", spec: twoOnPort + ", hostNetwork: true",
			refusal: "host port 80 twice", cause: "hostNetwork"},
		{name: "one port twice on the pod's own", spec: twoOnPort},
		{name: "an init container has the port first", spec: "hostNetwork: true, init" + strings.Replace(twoOnPort, "c", "C", 1) +
			", containers: [{name: c, image: i, ports: [{containerPort: 80}]}]"},
		{name: "a default request of a device, with no limit", cluster: limitRange("l", "defaultRequest: {example.com/gpu: 1}"),
			spec: plainPod, refusal: "needs an equal limit", cause: "defaultRequest"},
		{name: "two LimitRanges that disagree", spec: plainPod, unmodelled: "LimitRanges a and b",
			cluster: limitRange("a", "default: {cpu: 1}") + limitRange("b", "default: {cpu: 2}")},
		{name: "two that disagree on what the pod states", spec: "containers: [{name: c, image: i, resources: {limits: {cpu: 1}}}]",
			cluster: limitRange("a", "default: {cpu: 1}") + limitRange("b", "default: {cpu: 2}")},
		{name: "two for different resources", spec: plainPod,
			cluster: limitRange("a", "default: {cpu: 1}") + limitRange("b", "default: {memory: 1Gi}")},
		{name: "a quota on the devices behind an extended resource", minor: 36, unmodelled: "the limit on gpu.deviceclass",
			cluster: backing + quota("gpu.deviceclass.resource.k8s.io/devices: 1", ""),
			spec:    "containers: [{name: c, image: i, resources: {limits: {example.com/gpu: 1}}}]"},
		{name: "a quota on the class's own name for them", minor: 36, unmodelled: "the limit on requests.deviceclass",
			cluster: backing + quota("requests.deviceclass.resource.kubernetes.io/gpu: 1", ""), spec: oneGPU},
		{name: "a pod that asks by that name", minor: 36, unmodelled: "the limit on gpu.deviceclass",
			cluster: backing + quota("gpu.deviceclass.resource.k8s.io/devices: 1", ""),
			spec:    strings.Replace(oneGPU, "example.com", "deviceclass.resource.kubernetes.io", 1)},
		{name: "a quota on the name by which the pod asks", minor: 36,
			cluster: backing + quota("requests.example.com/gpu: 1", ""), spec: oneGPU},
		{name: "a quota on another class", minor: 36, spec: oneGPU,
			cluster: backing + quota("nic.deviceclass.resource.k8s.io/devices: 1", "")},
		{name: "a quota on devices, and a template that is not at hand", unmodelled: "the limit on gpu.deviceclass",
			cluster: quota("gpu.deviceclass.resource.k8s.io/devices: 1", ""),
			spec:    plainPod + ", resourceClaims: [{name: g, resourceClaimTemplateName: g}]"},

		{name: "a budget for one zone's pods, from 1.35", cluster: fmt.Sprintf(zoneBudget, "a"), spec: plainPod, minor: 35,
			unmodelled: "PodDisruptionBudget b"},
		{name: "such a budget of another workload", cluster: fmt.Sprintf(zoneBudget, "z"), spec: plainPod, minor: 35},
	} {
		t.Run(tc.name, func(t *testing.T) {
			view := viewOf(t, tc.cluster, "")
			view.Minor = tc.minor
			template := templateOf(readAll(t, statefulSet("web", tc.spec), "", manifest.Manifests)[0])
			pod := admit.Run(view, template)
			wantPart(t, "refusal", pod.Refusal, tc.refusal)
			wantPart(t, "note", strings.Join(pod.Unmodelled, "; "), tc.unmodelled)

			facts := fact.Recorder()
			wantPart(t, "refusal with every fact", admit.RunRelaxed(view, template, facts, view.NoNodes).Refusal, tc.refusal)
			wantPart(t, "refusal with no fact", admit.RunRelaxed(view, template, fact.Only(nil), view.NoNodes).Refusal, "")
			var fields []string
			for _, f := range facts.Seen() {
				fields = append(fields, f.Field)
			}
			if !strings.Contains(strings.Join(fields, " "), tc.cause) {
				t.Errorf("the facts are %v, want %s among them", fields, tc.cause)
			}
		})
	}
}

func TestWhetherExtendedResourcesAreTolerated(t *testing.T) {
	const (
		asking     = "containers: [{name: c, image: i, resources: {limits: {example.com/gpu: 1}}}]"
		tolerating = asking + ", tolerations: [{key: example.com/gpu, operator: Exists, effect: NoSchedule}]"
		node       = "{apiVersion: v1, kind: Node, metadata: {name: g}, spec: {taints: [{key: example.com/gpu, effect: NoSchedule}]}}\n"
	)
	ofJob := func(name, spec string) string {
		owner := "{apiVersion: batch/v1, kind: Job, name: " + name + ", uid: u, controller: true}"
		return "---\n{apiVersion: v1, kind: Pod, metadata: {name: " + name + ", ownerReferences: [" + owner + "]}, " +
			"spec: {" + spec + "}}\n"
	}
	for _, tc := range []struct {
		name, cluster, unmodelled string
		tolerates                 bool
	}{
		{name: "a pod gained it", cluster: running(asking, tolerating), tolerates: true},
		{name: "its template has it", cluster: running(tolerating, tolerating)},
		{name: "its template is not known", cluster: ofJob("j", tolerating), tolerates: true, unmodelled: "it is taken to"},
		{name: "and another pod lacks it", cluster: ofJob("j", tolerating) + ofJob("k", asking)},
	} {
		t.Run(tc.name, func(t *testing.T) {
			view := viewOf(t, node+tc.cluster, "")
			pod := admit.Run(view, templateOf(readAll(t, statefulSet("web", asking), "", manifest.Manifests)[0]))
			wantPart(t, "note", strings.Join(pod.Unmodelled, "; "), tc.unmodelled)
			if got := schedule.Tolerates(pod.Spec, &view.Taints()[0].Taint); got != tc.tolerates {
				t.Errorf("that it tolerates the taint is %t", got)
			}
		})
	}
}

func TestPodLimitIsSummedFrom137(t *testing.T) {
	spec := "resources: {requests: {cpu: 1}}, containers: [{name: c, image: i, resources: {requests: {cpu: 1}, limits: {cpu: 2}}}]"
	for minor, want := range map[int]string{36: "0", 37: "2"} {
		view := viewOf(t, "", "")
		view.Minor = minor
		pod := admit.Run(view, templateOf(readAll(t, statefulSet("web", spec), "", manifest.Manifests)[0]))
		if got := pod.Spec.Resources.Limits.Cpu().String(); got != want {
			t.Errorf("1.%d gives the pod a limit of %s, want %s", minor, got, want)
		}
	}
}

func TestUpdates(t *testing.T) {
	job := func(meta, spec, container string) string {
		return fmt.Sprintf("{apiVersion: batch/v1, kind: Job, metadata: {name: j, %s}, spec: {template: {spec: "+
			"{restartPolicy: Never, containers: [{name: c, image: i, %s}]}}, %s}}", meta, container, spec)
	}
	claim := func(class, size string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: c}, spec: {storageClassName: %s, "+
			"accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}}}", class, size)
	}
	devices := func(exactly string) string {
		return "{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: t}, " +
			"spec: {spec: {devices: {requests: [{name: r, exactly: {deviceClassName: gpu, " + exactly + "}}]}}}}"
	}
	driver := func(spec string) string {
		return "{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: d}, spec: {" + spec + "}}"
	}
	const (
		classes = "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fixed}, provisioner: p}\n---\n" +
			"{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: elastic}, provisioner: p, allowVolumeExpansion: true}"
		larger = "resources: {requests: {cpu: 2}}"
	)
	for _, tc := range []struct {
		name, old, next string
		minor           int
		refusal         string
	}{
		{name: "a Job's arguments", old: job("", "", "args: [a]"), next: job("", "", "args: [b]"), refusal: "spec.template"},
		{name: "a default that is spelt out", old: job("", "", "terminationMessagePolicy: File"), next: job("", "", "")},
		{name: "a hook of Argo CD", old: job("", "", ""), next: job("annotations: {argocd.argoproj.io/hook: PreSync}", "", larger)},
		{name: "a Job that Flux replaces", old: job("", "", ""), next: job("labels: {kustomize.toolkit.fluxcd.io/force: enabled}", "", larger)},
		{name: "a suspended Job's requests", old: job("", "suspend: true", ""), next: job("", "", larger), refusal: "requests.cpu"},
		{name: "a suspended Job's requests, from 1.36", old: job("", "suspend: true", ""), next: job("", "", larger), minor: 36},
		{name: "more devices in a template", old: devices("count: 1"), next: devices("count: 2"), refusal: "exactly.count"},
		{name: "a template without its defaults", old: devices("count: 1, allocationMode: ExactCount"), next: devices("")},
		{name: "a toleration that 1.34 drops", old: devices(""), next: devices("tolerations: [{key: a}]")},
		{name: "and 1.36 keeps", old: devices(""), next: devices("tolerations: [{key: a}]"), minor: 36, refusal: "tolerations"},
		{name: "a driver stops attaching", old: driver(""), next: driver("attachRequired: false"), refusal: "attachRequired"},
		{name: "a claim's size in other units", old: claim("fixed", "1Gi"), next: claim("fixed", `"1073741824"`)},
		{name: "a claim grows", old: claim("elastic", "1Gi"), next: claim("elastic", "2Gi")},
		{name: "a claim grows with no expansion", old: claim("fixed", "1Gi"), next: claim("fixed", "2Gi"), refusal: "cannot grow"},
		{name: "a claim shrinks", old: claim("elastic", "2Gi"), next: claim("elastic", "1Gi"), refusal: "cannot shrink"},
		{name: "a claim's class", old: claim("fixed", "1Gi"), next: claim("elastic", "1Gi"), refusal: "storageClassName"},
	} {
		for source, role := range map[string]manifest.Role{"a release": manifest.Manifests, "the cluster": manifest.Cluster} {
			t.Run(tc.name+" against "+source, func(t *testing.T) {
				view, reason := viewOf(t, classes, ""), ""
				view.Minor = tc.minor
				old, next := readAll(t, tc.old, "", role)[0], readAll(t, tc.next, "", manifest.Manifests)[0]
				if refusal := admit.UpdateRefusal(view, old, next); refusal != nil {
					reason = refusal.Reason
				}
				wantPart(t, "refusal", reason, tc.refusal)
			})
		}
	}
}

func TestAJobThatAWebhookChanged(t *testing.T) {
	job := func(meta, image, env string) string {
		return fmt.Sprintf(`{"apiVersion": "batch/v1", "kind": "Job", "metadata": {%s "name": "j"}, "spec": {"template":
			{"spec": {"restartPolicy": "Never", "containers": [{"name": "c", "image": %q, "env": [%s]}]}}}}`, meta, image, env)
	}
	const own, other, injected = `{"name": "A", "value": "1"}`, `{"name": "A", "value": "2"}`, `, {"name": "PROXY"}`
	applied := fmt.Sprintf(`"annotations": {%q: %q},`, corev1.LastAppliedConfigAnnotation, job("", "i", own))
	const managed = `"managedFields": [{"operation": "Apply", "fieldsV1": {"f:spec": {"f:template": {"f:spec":
		{"f:containers": {"k:{\"name\":\"c\"}": {".": {}, "f:name": {}, "f:image": {},
		"f:env": {"k:{\"name\":\"A\"}": {".": {}, "f:name": {}, "f:value": {}}}}}}}}}}],`
	for _, tc := range []struct{ name, live, next, refusal string }{
		{"applied again", job(applied, "mirror/i", own+injected), job("", "i", own), ""},
		{"applied with a change", job(applied, "i", own+injected), job("", "i", other), "spec.template"},
		{"by Helm or on the server", job(managed, "i", own+injected), job("", "i", own), ""},
		{"so, with a change", job(managed, "i", own+injected), job("", "i", other), "spec.template"},
		{"so, with another image", job(managed, "i", own+injected), job("", "j", own), "image"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			live, next := readAll(t, tc.live, "", manifest.Cluster)[0], readAll(t, tc.next, "", manifest.Manifests)[0]
			reason := ""
			if refusal := admit.UpdateRefusal(viewOf(t, "", ""), live, next); refusal != nil {
				reason = refusal.Reason
			}
			wantPart(t, "refusal", reason, tc.refusal)
		})
	}
}

func TestClaimScopes(t *testing.T) {
	for _, tc := range []struct {
		scope, class, changingFrom string
		charged                    bool
	}{
		{"VolumeAttributesClass, operator: In, values: [gold]", "gold", "", true},
		{"VolumeAttributesClass, operator: In, values: [gold]", "silver", "", false},
		{"VolumeAttributesClass, operator: In, values: [gold]", "silver", "gold", true},
		{"VolumeAttributesClass, operator: NotIn, values: [gold]", "", "", true},
		{"VolumeAttributesClass, operator: Exists", "", "", false},
		{"PriorityClass, operator: DoesNotExist", "", "", false},
	} {
		view := viewOf(
			t,
			"{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {persistentvolumeclaims: 1}, "+
				"scopeSelector: {matchExpressions: [{scopeName: "+tc.scope+"}]}}}",
			"",
		)
		quota, _ := cluster.Get[*corev1.ResourceQuota](view, "ResourceQuota", "default", "q")
		claim := &corev1.PersistentVolumeClaim{}
		claim.Spec.VolumeAttributesClassName, claim.Status.CurrentVolumeAttributesClassName = &tc.class, &tc.changingFrom
		charge := admit.ClaimCharge(quota, &schedule.Request{Source: schedule.ClaimSource{Claim: claim}})
		if got := charge["persistentvolumeclaims"] == 1; got != tc.charged {
			t.Errorf("%+v: charged is %t", tc, got)
		}
	}
}
