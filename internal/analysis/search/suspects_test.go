package search

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/control"
)

func objectsOf(t *testing.T, role manifest.Role, documents ...string) []*manifest.Object {
	t.Helper()
	text := "---\n" + strings.Join(documents, "\n---\n")
	set, err := manifest.Read("test.yaml", strings.NewReader(text), manifest.Options{Role: role})
	if err != nil {
		t.Fatal(err)
	}
	return set.Objects
}

func zonalNode(n, zone int) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Node, status: {allocatable: {cpu: 8, pods: 20}}, "+
		"metadata: {name: n%03d, labels: {kubernetes.io/hostname: n%03[1]d, zone: z%d}}}", n, zone)
}

func podSpec(cpu int, extra string) string {
	return fmt.Sprintf("%s containers: [{name: c, image: i, resources: {requests: {cpu: %d}}}]", extra, cpu)
}

// replica is the pod namespace/app-node.
func replica(namespace, app string, node, cpu int, extra string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, spec: {nodeName: n%03d, %s}, "+
		"metadata: {name: %s-%[1]d, namespace: %[4]s, labels: {app: %[3]s}, "+
		"ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: %[3]s, uid: u, controller: true}]}}",
		node, podSpec(cpu, extra), app, namespace)
}

func repelling(app, scope string) string {
	return "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{" + scope +
		"topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: " + app + "}}}]}},"
}

// suspectsOf describes, in order, the movers that may preempt when any one node is lost.
func suspectsOf(c *cluster.Cluster, applied []*manifest.Object) []string {
	m := &movement{Explorer: New(control.NewCatalog(c, nil, applied), nil, Options{}), lost: 1}
	m.findOpenNodes()
	var found []string
	for _, one := range m.anyPreemptors() {
		r := one.rules
		line := fmt.Sprintf("priority %d, asks %v, on %d nodes, reach %d, closing %v, understood %v, reads lower %v",
			one.Priority, one.Each, one.On.Len(), r.reach.Len(), r.closing, r.understood, r.readsLower)
		for _, topology := range r.topologies {
			line += fmt.Sprint(", by ", topology.Values)
		}
		found = append(found, line)
	}
	slices.Sort(found)
	return found
}

func TestKeptSuspectsAreThoseOfAClusterLoadedAfresh(t *testing.T) {
	t.Parallel()
	const (
		high   = "priorityClassName: high,"
		inZone = high + "nodeSelector: {zone: z1},"
		claim  = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: db}, " +
			"spec: {volumeName: v}}"
		toShop   = "namespaces: [shop], "
		byLabels = "namespaceSelector: {matchLabels: {tier: front}}, "
	)
	class := func(value int) string {
		return fmt.Sprintf("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: %d}",
			value)
	}
	volume := func(zone string) string {
		return "{apiVersion: v1, kind: PersistentVolume, metadata: {name: v}, spec: {csi: {driver: d, volumeHandle: v}, " +
			"nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [" +
			zone + "]}]}]}}}}"
	}
	deployment := func(namespace, app, extra string) string {
		return fmt.Sprintf("{apiVersion: apps/v1, kind: Deployment, metadata: {name: new, namespace: %s}, spec: {selector: "+
			"{matchLabels: {app: %s}}, template: {metadata: {labels: {app: %[2]s}}, spec: {%s}}}}",
			namespace, app, podSpec(1, extra))
	}
	documents := []string{
		class(10), volume("z0"), replica("shop", "web", 0, 1, high+repelling("web", "")),
		replica("db", "pg", 1, 2, high+"volumes: [{name: v, persistentVolumeClaim: {claimName: data}}],"),
		replica("batch", "job", 2, 1, ""), replica("batch", "job", 3, 1, ""),
	}
	for n := range mostNodesReadClosely + 2 {
		documents = append(documents, zonalNode(n, n%2))
	}
	objects := map[manifest.Ref]*manifest.Object{}
	for _, object := range objectsOf(t, manifest.Cluster, documents...) {
		objects[object.Ref] = object
	}
	load := func() *cluster.Cluster {
		return cluster.New(inventory.Cluster{Objects: slices.Collect(maps.Values(objects))})
	}
	kept := load()
	before := suspectsOf(kept, nil)
	for _, step := range []struct {
		name string
		// A step has one of these. Gone is a pod's namespace/name, and applied holds for one request.
		put, gone, applied string
	}{
		{name: "a sibling comes", put: replica("shop", "web", 4, 1, high+repelling("web", ""))},
		{name: "a namespace gets its first pod", put: replica("mail", "smtp", 5, 3, inZone)},
		{name: "a claim is bound", put: claim},
		{name: "its volume moves", put: volume("z0, z1")},
		{name: "a priority changes", put: class(20)},
		{name: "a node changes its zone", put: zonalNode(7, 0)},
		{name: "a lower pod repels another namespace", put: replica("batch", "shy", 6, 1, repelling("web", toShop))},
		{name: "it goes", gone: "batch/shy-6"},
		{name: "a pod reads namespaces by label", put: replica("mail", "imap", 9, 4, inZone+repelling("job", byLabels))},
		{name: "one is labelled", put: "{apiVersion: v1, kind: Namespace, metadata: {name: batch, labels: {tier: front}}}"},
		{name: "a pod that it reads there goes", gone: "batch/job-2"},
		{name: "a request brings a pod that another reads", applied: deployment("shop", "web", "")},
		{name: "the next request does not"},
		{name: "a request repels pods of another namespace", applied: deployment("x", "x", repelling("web", toShop))},
		{name: "the next request does not"},
		{name: "a request changes a priority", applied: class(30)},
		{name: "the next request does not"},
		{name: "the last lower pod goes", gone: "batch/job-3"},
	} {
		var applied []*manifest.Object
		switch namespace, name, _ := strings.Cut(step.gone, "/"); {
		case step.put != "":
			object := objectsOf(t, manifest.Cluster, step.put)[0]
			objects[object.Ref] = object
			kept.Put(object)
		case step.gone != "":
			ref := manifest.Ref{Kind: "Pod", Namespace: namespace, Name: name}
			delete(objects, ref)
			kept.Delete(ref)
		case step.applied != "":
			applied = objectsOf(t, manifest.Manifests, step.applied)
		}
		want := suspectsOf(load(), applied)
		if diff := cmp.Diff(want, suspectsOf(kept, applied)); diff != "" {
			t.Fatalf("%s (-afresh +kept):\n%s", step.name, diff)
		}
		if slices.Equal(want, before) {
			t.Errorf("%s: that changes no suspect, and so tests nothing: %q", step.name, want)
		}
		before = want
	}
}
