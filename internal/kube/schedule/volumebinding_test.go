package schedule_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/berth/berth/internal/kube/schedule"
)

const once = "ReadWriteOnce"

var static = storageClass("static", "kubernetes.io/no-provisioner", "WaitForFirstConsumer")

func TestVolumeBinding(t *testing.T) {
	t.Parallel()
	specify(t, schedule.VolumeBinding, []situation{
		{
			name:    "a volume holds its pod to where it reaches",
			objects: bound("data", once, reaches("b")), pod: pod{spec: mounts("data")}, want: "b1", says: "only from b1",
		},
		{
			name:    "two volumes in two zones leave no node",
			objects: slices.Concat(bound("one", once, reaches("a")), bound("two", once, reaches("b"))),
			pod:     pod{spec: mounts("one", "two")}, want: "",
		},
		{
			name: "a claim must exist",
			pod:  pod{spec: mounts("data")}, want: "", says: "claim data does not exist",
		},
		{
			name:    "an Immediate claim must be bound first",
			objects: []string{storageClass("now", driver, "Immediate"), claim("data", once, "storageClassName: now")},
			pod:     pod{spec: mounts("data")}, want: "", says: "is not bound",
		},
		{
			name: "a claim that waits for its pod takes a free volume",
			objects: []string{
				static,
				volume("free", once, "storageClassName: static", reaches("a")),
				claim("data", once, "storageClassName: static"),
			},
			pod:  pod{spec: mounts("data")},
			want: "a1 a2",
			says: "finds no free volume there",
		},
		{
			name: "two claims cannot take the same one",
			objects: []string{
				static, volume("free", once, "storageClassName: static"),
				claim("one", once, "storageClassName: static"), claim("two", once, "storageClassName: static"),
			},
			pod: pod{spec: mounts("one", "two")}, want: "", says: "too few free volumes for all the claims",
		},
		{
			name: "a new volume is made only in allowedTopologies",
			objects: []string{
				csiNode("a1", 9),
				csiNode("a2", 9),
				csiNode("b1", 9),
				claim("data", once, "storageClassName: zonal"),
				storageClass(
					"zonal",
					driver,
					"WaitForFirstConsumer",
					"allowedTopologies: [{matchLabelExpressions: [{key: "+zone+", values: [b]}]}]",
				),
			},
			pod: pod{spec: mounts("data")}, want: "b1", says: "allowedTopologies",
		},
	})
}

// TestCopies lists the nodes whose choice can be the end of a pod's story: its source's, and those that part its volumes.
func TestCopies(t *testing.T) {
	t.Parallel()
	const late, from = "WaitForFirstConsumer", "dataSource: {kind: PersistentVolumeClaim, name: source}"
	onA1 := "nodeAffinity: " +
		"{required: {nodeSelectorTerms: [{matchExpressions: [{key: " + host + ", operator: In, values: [a1]}]}]}}"
	source := slices.Concat(bound("source", once, onA1), []string{
		storageClass("local", driver, late), claim("copy", once, "storageClassName: local, "+from),
		storageClass("zonal", "zonal.example.com", late), storageClass("anywhere", "nfs.example.com", late),
	})
	for _, name := range []string{"a1", "a2", "b1"} {
		source = append(source, object("storage.k8s.io/v1", "CSINode", name, fmt.Sprintf("spec: {drivers: ["+
			"{name: %s, nodeID: %s, topologyKeys: [%s]}, {name: zonal.example.com, nodeID: %[2]s, topologyKeys: [%[4]s]},"+
			"{name: nfs.example.com, nodeID: %[2]s}]}", driver, name, host, zone)))
	}
	beside := func(class string, more ...string) []string {
		return slices.Concat(source, more, []string{claim("new", once, "storageClassName: "+class)})
	}
	both := pod{spec: mounts("copy", "new")}
	berth := object("apps/v1", "Deployment", "berth, labels: {app.kubernetes.io/name: berth}", "spec: {replicas: 0}")
	eachWay(t, []situation{
		{name: "alone, it ends at its source", objects: source, pod: pod{spec: mounts("copy")}, want: "a1"},
		{name: "beside a node-local claim", objects: beside("local"), pod: both, want: "a1 a2 b1"},
		{name: "beside a zonal claim", objects: beside("zonal"), pod: both, want: "a1 b1"},
		{name: "beside one that reaches every node", objects: beside("anywhere"), pod: both, want: "a1"},
		{name: "where the webhook may hold it", objects: beside("local", berth), pod: both, want: "a1"},
	}, func(t *testing.T, s situation, state *schedule.State, p *schedule.Pod) {
		feasible := state.Feasible(p)
		if got := names(state, feasible); got != s.want {
			t.Errorf("the nodes are %q, want %q", got, s.want)
		}
		for n := range feasible.All() {
			binding := p.BindingsOn(n)[0]
			at := slices.IndexFunc(binding.Claims, func(c *schedule.Claim) bool { return c.Name == "copy" })
			if got := names(state, binding.Volumes[at].Reach); got != "a1" {
				t.Errorf("for %s the copy is made on %q", state.View.Nodes[n].Name, got)
			}
		}
	})
}
