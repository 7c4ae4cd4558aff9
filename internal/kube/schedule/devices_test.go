package schedule_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/kube/schedule"
)

func TestDevices(t *testing.T) {
	t.Parallel()
	unreserved := strings.Replace(allocated("theirs", "a1", ""), "{resource: pods, name: holder, uid: holder}", "", 1)
	specify(t, schedule.Devices, []situation{
		{
			name:    "a node needs as many devices of the class as are asked for",
			objects: []string{gpuClass, gpus("a1", "", ""), gpus("a2", ""), wants("count: 2")},
			pod:     claims("mine"), want: "a1", says: "has too few devices of class gpu: 1 free, 2 asked",
		},
		{
			name:    "a device that another claim has is not free",
			objects: []string{gpuClass, gpus("a1", ""), gpus("a2", ""), wants(""), allocated("theirs", "a1", "")},
			running: []pod{holder}, pod: claims("mine"), want: "a2",
		},
		{
			name:    "nor is one of a claim that no pod has reserved",
			objects: []string{gpuClass, gpus("a1", ""), gpus("a2", ""), wants(""), unreserved},
			pod:     claims("mine"), want: "a2", onlyRead: true,
		},
		{
			name: "unless that claim is being deleted",
			objects: []string{
				gpuClass, gpus("a1", ""), gpus("a2", ""), wants(""),
				strings.Replace(unreserved, "name: theirs", "name: theirs, deletionTimestamp: '2026-01-01T00:00:00Z'", 1),
			},
			pod: claims("mine"), want: "a1 a2", onlyRead: true,
		},
		{
			name:    "a pod that shares a claim goes where its devices are",
			objects: []string{gpuClass, gpus("a1", ""), gpus("a2", ""), allocated("theirs", "a1", "")},
			running: []pod{holder}, pod: claims("theirs"), want: "a1", says: "can be reached only from a1",
		},
		{
			name: "admin access needs no free device",
			objects: []string{
				gpuClass, gpus("a1", ""), wants("adminAccess: true"), allocated("theirs", "a1", ""),
				object("v1", "Namespace", "default, labels: {resource.kubernetes.io/admin-access: 'true'}"),
			},
			running: []pod{holder}, pod: claims("mine"), want: "a1",
		},
		{
			name: "admin access needs a namespace that allows it",
			objects: []string{
				gpuClass, gpus("a1", ""), object("v1", "Namespace", "default"),
				object("resource.k8s.io/v1", "ResourceClaimTemplate", "mine",
					"spec: {spec: {devices: {requests: ["+request("gpu", "adminAccess: true")+"]}}}"),
			},
			pod:  pod{spec: "resourceClaims: [{name: gpu, resourceClaimTemplateName: mine}]"},
			says: "asks for admin access", onlyRead: true,
		},
		{
			name: "All takes every device of a node, and needs at least one",
			objects: []string{
				gpuClass,
				gpus("a1", "", ""),
				gpus("a2", "", ""),
				wants("allocationMode: All"),
				allocated("theirs", "a1", ""),
			},
			running: []pod{holder},
			pod:     claims("mine"),
			want:    "a2",
		},
		{
			name:    "a selector narrows the class",
			objects: []string{gpuClass, gpus("a1", model("small")), gpus("b1", model("large")), wants(onlyLarge)},
			pod:     claims("mine"), want: "b1",
		},
		{
			name: "the allocator backtracks over two requests",
			objects: []string{
				gpuClass, gpus("a1", model("large"), model("small")), gpus("a2", model("large")),
				resourceClaim("mine", "requests: ["+request("any", "")+", "+request("large", onlyLarge)+"]"),
			},
			pod: claims("mine"), want: "a1",
		},
		{
			name: "matchAttribute needs devices that agree",
			objects: []string{
				gpuClass,
				gpus("a1", model("large"), model("small")),
				gpus("a2", model("small"), model("small")),
				resourceClaim(
					"mine",
					"requests: ["+request("pair", "count: 2")+"], constraints: [{matchAttribute: gpu.example.com/model}]",
				),
			},
			pod: claims("mine"), want: "a2",
		},
		{
			name: "any option of firstAvailable will do",
			objects: []string{
				gpuClass, gpus("a1", model("large")), gpus("a2", model("small")), gpus("b1", model("small"), model("small")),
				resourceClaim("mine", "requests: [{name: gpu, firstAvailable: [{name: one, deviceClassName: gpu, "+onlyLarge+"}, "+
					"{name: two, deviceClassName: gpu, count: 2}]}]"),
			},
			pod: claims("mine"), want: "a1 b1",
		},
		{
			name: "a device on the network reaches the nodes that its slice selects",
			objects: []string{
				gpuClass,
				slice("rack", "rack", 1, 1, "nodeSelector: {nodeSelectorTerms: ["+inZone("a")+"]}, devices: [{name: d0}]"),
				wants(""),
			},
			pod:  claims("mine"),
			want: "a1 a2",
		},
		{
			name: "only the newest generation of a pool counts",
			objects: []string{
				gpuClass, wants("count: 2"), gpus("a1", "", ""), gpus("a2", "", ""),
				slice("a1-newer", "a1", 2, 1, "nodeName: a1, devices: [{name: d0}]"),
			},
			pod: claims("mine"), want: "a2",
		},
		{
			name:    "a pool that lacks a slice still gives devices",
			objects: []string{gpuClass, wants(""), slice("a1", "a1", 1, 2, "nodeName: a1, devices: [{name: d0}]")},
			pod:     claims("mine"), want: "a1",
		},
		{
			name:    "from 1.35 it gives none",
			objects: []string{gpuClass, wants(""), slice("a1", "a1", 1, 2, "nodeName: a1, devices: [{name: d0}]")},
			minor:   35, pod: claims("mine"), want: "", onlyRead: true,
		},
		{
			name: "a class must exist",
			objects: []string{
				gpus("a1", ""),
				wants(""),
			},
			pod:  claims("mine"),
			want: "",
			says: "names DeviceClass gpu, which does not exist",
		},
		{
			name: "and so must the claim",
			objects: []string{
				gpuClass,
				gpus("a1", ""),
			},
			pod:      claims("mine"),
			want:     "",
			says:     "ResourceClaim mine does not exist",
			onlyRead: true, // The scheduler never queues such a pod, so there is no verdict to wait for.
		},
		{
			name: "from 1.36 a tainted device is refused",
			objects: []string{
				gpuClass,
				gpus("a1", broken),
				gpus("a2", ""),
				wants(""),
			},
			minor: 36,
			pod:   claims("mine"),
			want:  "a2",
		},
		{
			name: "unless the request tolerates it",
			objects: []string{
				gpuClass,
				gpus("a1", broken),
				wants("tolerations: [{key: broken}]"),
			},
			minor: 36,
			pod:   claims("mine"),
			want:  "a1",
		},
		{
			name:    "from 1.37 a rule can taint a pool",
			objects: []string{gpuClass, gpus("a1", ""), gpus("a2", ""), wants(""), taintRule(resources)},
			as134:   []string{gpuClass, gpus("a1", ""), gpus("a2", ""), wants(""), taintRule("resource.k8s.io/v1alpha3")},
			minor:   37, pod: claims("mine"), want: "a2",
		},
		{
			name: "from 1.36 claims share a device by its capacity",
			objects: []string{
				gpuClass, gpus("a1", divisible), gpus("a2", divisible), wants("capacity: {requests: {memory: 6Gi}}"),
				allocated("theirs", "a1", "shareID: 3c1f6a52-0d4e-4b7a-9c58-2f1e8d6b7a90, consumedCapacity: {memory: 3Gi}"),
			},
			running: []pod{holder}, minor: 36, pod: claims("mine"), want: "a2",
		},
		{
			name: "from 1.36 a part in use takes from the whole",
			objects: slices.Concat(
				partitioned("a1"),
				partitioned("a2"),
				[]string{gpuClass, wants(onlyLarge), allocated("theirs", "a1", "")},
			),
			running: []pod{holder},
			minor:   36,
			pod:     claims("mine"),
			want:    "a2",
			as134: []string{
				partitionedInOne("a1"),
				partitionedInOne("a2"),
				gpuClass,
				wants(onlyLarge),
				allocated("theirs", "a1", ""),
			},
		},
		{
			name: "from 1.36 a class stands behind an extended resource where a node lists none",
			nodes: []node{
				{name: "b1", has: "example.com/gpu: 2"},
			},
			objects: []string{gpuClass, gpus("a1", "", ""), gpus("a2", "")},
			minor:   36,
			pod:     pod{container: asks("example.com/gpu: 2")},
			want:    "a1 b1",
		},
		{
			name:    "every class has such a name of its own",
			objects: []string{gpuClass, gpus("a2", "")}, minor: 36,
			pod: pod{container: asks("deviceclass.resource.kubernetes.io/gpu: 1")}, want: "a2",
			onlyRead: true, // The gate of 1.34 does not have these names yet.
		},
		{
			name:    "before that the resource is not there",
			objects: []string{gpuClass, gpus("a1", "")}, pod: pod{container: asks("example.com/gpu: 1")},
			want: "", alsoBy: schedule.NodeResources,
		},
	})
}
