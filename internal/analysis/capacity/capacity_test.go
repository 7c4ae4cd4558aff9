package capacity_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/report"
)

var threeZones = []string{node("a", "z1", "cpu: 4", ""), node("b", "z2", "cpu: 4", ""), node("c", "z3", "cpu: 4", "")}

func with(base []string, more ...string) []string { return slices.Concat(base, more) }

// disks gives each node a driver of zonal volumes, and a default class.
func disks(mode string, nodes ...string) []string {
	documents := []string{
		`{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: disk, volumeBindingMode: ` + mode + `,
  metadata: {name: disk, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}}`,
	}
	for _, name := range nodes {
		documents = append(documents, fmt.Sprintf(`{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: %s},
  spec: {drivers: [{name: disk, nodeID: id, topologyKeys: [%s]}]}}`, name, zone))
	}
	return documents
}

const (
	claimSpec = "{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
	lateDisks = "WaitForFirstConsumer"
)

func database(replicas int, requests string) string {
	spec := fmt.Sprintf(
		"replicas: %d, serviceName: s, volumeClaimTemplates: [{metadata: {name: data}, spec: %s}]",
		replicas,
		claimSpec,
	)
	return workload("StatefulSet", "db", spec, requests, "")
}

// running gives a ReplicaSet's pod, with a sidecar that its template does not have.
func running(name, nodeName string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, status: {phase: Running}, metadata: {name: %s, labels: {app: web},
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: u, controller: true}]}, spec: {nodeName: %s, containers: [
  {name: c, image: i, resources: {requests: {cpu: 1}}}, {name: proxy, image: p, resources: {requests: {cpu: 1}}}]}}`, name, nodeName)
}

var injected = with(threeZones, workload("ReplicaSet", "web", "replicas: 3", "cpu: 1", ""),
	running("web-1", "a"), running("web-2", "b"), running("web-3", "c"))

// serving runs a StatefulSet with a pod on each of three nodes. The pods ask for 3 CPUs, whatever its template says.
func serving(requests, ready string) []string {
	documents := with(threeZones, workload("StatefulSet", "db", "replicas: 3", requests, ""))
	for i, name := range []string{"a", "b", "c"} {
		documents = append(
			documents,
			fmt.Sprintf(`{apiVersion: v1, kind: Pod, spec: %s, metadata: {name: db-%d, labels: {app: db},
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: u, controller: true}]},
  status: {phase: Running, conditions: [{type: Ready, status: "%s"}]}}`, podSpec("cpu: 3", "nodeName: "+name), i, ready),
		)
	}
	return documents
}

func newImage(requests string) []string {
	return []string{strings.Replace(workload("StatefulSet", "db", "replicas: 3", requests, ""), "image: i", "image: j", 1)}
}

func quotaOf(hard, used string) string {
	return fmt.Sprintf(
		"{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {%s}}, status: {used: {%s}}}",
		hard,
		used,
	)
}

// row is six nodes of one pool and zone, the last of which has some more labels.
func row(labels string) (nodes []string) {
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		nodes = append(nodes, node(name, "z1", "cpu: 4", "pool: one"))
	}
	return append(nodes, node("f", "z1", "cpu: 4", "pool: one, "+labels))
}

func TestNeeds(t *testing.T) {
	const autoscaler = `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: db},
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: db}, maxReplicas: 9}}`
	web := deployment("web", 4, "cpu: 2", "")
	budget := "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: b}, spec: {maxUnavailable: 0, selector: {}}}"
	twoPools := []string{node("a", "z1", "cpu: 4", "pool: one"), node("b", "z1", "cpu: 4", "pool: two")}
	for name, c := range map[string]struct {
		cluster, manifests []string
		scenario           report.Scenario
		want               string
	}{
		"a drain":                 {threeZones, []string{web}, report.Drain, "drain 3 3 by cpu"},
		"one that nothing leaves": {threeZones, []string{web, budget}, report.Drain, "drain 2 2 by cpu"},
		"a restart takes no room": {threeZones, []string{web}, report.Restart, "restart 2 2 by cpu"},
		"two losses":              {threeZones, []string{web}, "node-loss+node-loss", "node-loss+node-loss 4 4 by cpu"},
		"a DaemonSet of the manifests": {
			threeZones, []string{web, workload("DaemonSet", "agent", "minReadySeconds: 0", "cpu: 1", "")}, report.Deploy, "deploy 4 4 by cpu",
		},
		"a hook that has ended": {threeZones, []string{web, "{apiVersion: v1, kind: Pod, spec: " + podSpec("cpu: 4", "restartPolicy: Never") +
			", metadata: {name: migrate, annotations: {helm.sh/hook: pre-install}}}"}, report.Deploy, "deploy 2 2 by cpu"},
		"a pod larger than a node": {threeZones, []string{deployment("web", 1, "cpu: 5", "")}, report.Deploy, "deploy none none by cpu"},
		"a label that no node has": {
			threeZones, []string{deployment("web", 1, "", "nodeSelector: {disk: ssd}")},
			report.Deploy, "deploy none none by node selector or affinity",
		},
		"a zonal volume": {
			with(threeZones, disks(lateDisks, "a", "b", "c")...), []string{web, database(1, "cpu: 2")}, report.ZoneLoss,
			"zone-loss none none by the place of volumes; but for [StatefulSet/default/db][] 4 5 by cpu",
		},
		"sidecars count":         {injected, nil, report.Deploy, "deploy 2 2 by cpu"},
		"another pool takes two": {twoPools, []string{deployment("web", 6, "cpu: 2", "")}, report.Deploy, "deploy 2 2 by cpu | deploy 2 2 by cpu"},
		"another pool's trouble": {
			twoPools, []string{deployment("web", 6, "cpu: 2", "nodeSelector: {pool: two}")}, report.Deploy, "deploy 0 0 by  | deploy 3 3 by cpu",
		},
		"an update keeps the count that its autoscaler chose": {
			with(serving("cpu: 3", "True"), autoscaler), newImage("cpu: 3"), report.Deploy, "deploy 3 3 by cpu",
		},
		"and the requests that admission raised": {serving("cpu: 1", "True"), newImage("cpu: 1"), report.Deploy, "deploy 3 3 by cpu"},
		"and its share of a quota": {
			with(serving("cpu: 3", "True"), quotaOf("pods: 3", "pods: 3")), newImage("cpu: 3"), report.Deploy, "deploy 3 3 by cpu",
		},
		"nodes that are only tried take no quota": {
			with(threeZones, quotaOf("requests.cpu: 12", "")),
			[]string{deployment("web", 3, "cpu: 3", ""), workload("DaemonSet", "agent", "minReadySeconds: 0", "cpu: 1", "")},
			report.Deploy, "deploy 3 3 by cpu",
		},
		"a pod that is held to the last node": {
			row(""), []string{deployment("web", 1, "", "nodeSelector: {"+host+": f}")}, report.Deploy, "deploy 6 6 by the number of nodes",
		},
		"a label that one node in six has": {
			row("disk: ssd"), []string{deployment("web", 2, "cpu: 3", "nodeSelector: {disk: ssd}")}, report.Deploy, "deploy 12 12 by cpu",
		},
		"many that are alike": {threeZones, []string{deployment("web", 600, "cpu: 1500m", "")}, report.ZoneLoss, "zone-loss 450 450 by cpu"},
	} {
		t.Run(name, func(t *testing.T) {
			pools, _ := study(t, c.cluster, c.manifests, engine.Request{Scenarios: selections(c.scenario)}).Needs()
			var got []string
			for _, p := range pools {
				got = append(got, describe(p.Needs[0]))
			}
			if diff := cmp.Diff(c.want, strings.Join(got, " | ")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// Nothing but their devices tells the three apart.
func TestPodsWithDevicesAreNotCountedAsOthersOfTheirSize(t *testing.T) {
	resource := func(kind, name, spec string) string {
		return fmt.Sprintf("{apiVersion: resource.k8s.io/v1, kind: %s, metadata: {name: %s}, spec: {%s}}", kind, name, spec)
	}
	cluster := []string{
		node("a", "z1", "cpu: 8", ""), resource("DeviceClass", "gpu", ""),
		resource("ResourceSlice", "a", "driver: gpu.example.com, nodeName: a, devices: [{name: d0}, {name: d1}], "+
			"pool: {name: a, generation: 1, resourceSliceCount: 1}"),
	}
	claiming := func(name string, replicas, devices int) []string {
		request := fmt.Sprintf("{name: gpu, exactly: {deviceClassName: gpu, count: %d}}", devices)
		return []string{
			resource("ResourceClaimTemplate", name, "spec: {devices: {requests: ["+request+"]}}"),
			deployment(name, replicas, "cpu: 1", "resourceClaims: [{name: gpu, resourceClaimTemplateName: "+name+"}]"),
		}
	}
	manifests := slices.Concat(claiming("serve", 2, 1), claiming("train", 1, 2))
	manifests = append(manifests, deployment("api", 1, "cpu: 1", ""))
	pools, _ := study(t, cluster, manifests, engine.Request{Scenarios: selections(report.Deploy)}).Needs()
	if got := describe(pools[0].Needs[0]); !strings.HasPrefix(got, "deploy 2 3") {
		t.Error(got)
	}
}

func TestHeadroom(t *testing.T) {
	uneven := []string{node("a", "z1", "cpu: 2", ""), node("b", "z2", "cpu: 8", "")}
	shared := []string{
		"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: c}, spec: " + claimSpec + "}",
		deployment("web", 1, "cpu: 1", "volumes: [{name: v, persistentVolumeClaim: {claimName: c}}]"),
	}
	oneZone := []string{node("a", "z1", "cpu: 4", ""), node("b", "z1", "cpu: 4", "")}
	quota := "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {persistentvolumeclaims: 3}}}"
	for name, c := range map[string]struct {
		cluster, manifests []string
		want               string
	}{
		"running pods stay, and further ones get their sidecar": {injected, nil, "3 3 by cpu"},
		"the smallest zone holds a spread back":                 {uneven, []string{deployment("web", 2, "cpu: 1", spread("web", zone))}, "3 3 by cpu"},
		"pods that keep together":                               {uneven, []string{deployment("web", 1, "cpu: 1", beside("web", host))}, "7 1 by cpu"},
		"a disk that they share":                                {with(oneZone, disks(lateDisks, "a", "b")...), shared, "3 0 by a volume that attaches to one node"},
		"volumes that do not wait for their pod":                {with(uneven, disks("Immediate", "a", "b")...), []string{database(1, "cpu: 2")}, "4 0 by cpu"},
		"a quota on claims":                                     {with(uneven, disks(lateDisks, "a", "b")...), []string{database(1, "cpu: 1"), quota}, "2 2 by quota"},
		"an unready pod holds back the next":                    {serving("cpu: 3", "False"), nil, "0 0 by a pod that is not ready"},
		"no requests":                                           {uneven, []string{deployment("web", 1, "", "")}, "219 219 by pods"},
	} {
		t.Run(name, func(t *testing.T) {
			all, _ := study(t, c.cluster, c.manifests, engine.Request{}).Headroom()
			if got := fmt.Sprintf(
				"%d %d by %s",
				all[0].Possible,
				all[0].Certain,
				all[0].LimitedBy,
			); got != c.want ||
				!all[0].Exact {
				t.Errorf("got %+v, want %s", all, c.want)
			}
		})
	}
}

func TestFullness(t *testing.T) {
	pools, _ := study(t, injected, nil, engine.Request{Scenarios: selections(report.Deploy)}).Needs()
	want := []report.Fullness{
		{Nodes: 3, Now: 50, AfterLoss: 75, Lost: "z1"},
		{Zone: "z1", Nodes: 1, Now: 50, AfterLoss: 75, Lost: "z2"},
		{Zone: "z2", Nodes: 1, Now: 50, AfterLoss: 75, Lost: "z1"},
		{Zone: "z3", Nodes: 1, Now: 50, AfterLoss: 75, Lost: "z1"},
	}
	if diff := cmp.Diff(want, pools[0].Fullness); diff != "" {
		t.Error(diff)
	}
}
