package locality_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/locality"
)

func TestDecide(t *testing.T) {
	type volumes = []locality.Volume
	type preferences = []locality.Preference
	type outcome struct {
		Required  []string
		Preferred preferences
		Denial    string
		Warnings  []string
	}
	onA := outcome{Required: []string{"a"}}
	for _, tt := range []struct {
		name     string
		nodeName string
		volumes  volumes
		want     outcome
	}{
		{name: "no volumes"},
		{name: "other storage", volumes: volumes{durable("x", "a", ofAnotherDriver), durable("y", "a", notCSI)}},
		{name: "first owner", volumes: volumes{durable("x", "a")}, want: onA},
		{name: "the annotation wins", volumes: volumes{durable("x", "b", movedTo("a"))}, want: onA},
		{name: "an empty annotation is no owner", volumes: volumes{durable("x", "a", movedTo(""))}, want: onA},
		{name: "case is ignored", volumes: volumes{durable("x", "A"), durable("y", "a")}, want: onA},
		{name: "sets are intersected", volumes: volumes{durable("x", "c, a,b"), durable("y", "b,d,a")}, want: outcome{Required: []string{"a", "b"}}},
		{name: "a missing claim hides nothing", volumes: volumes{{Claim: "gone"}, available("w", ""), durable("x", "a")}, want: onA},
		{name: "topology is left to the scheduler", volumes: volumes{durable("x", "", pinnedBy(labelIn("zone", "1")))}},
		{name: "an owner counts despite topology", volumes: volumes{durable("x", "a", pinnedBy(labelIn("zone", "1")))}, want: onA},
		{
			name: "owners differ", volumes: volumes{durable("y", "b"), durable("x", "a")},
			want: outcome{Denial: "durability volumes have no common storage node: claim x is on a; claim y is on b"},
		},
		{
			name: "no owner wins over a conflict", volumes: volumes{durable("x", "a"), durable("y", "b"), durable("z", "")},
			want: outcome{Denial: "durability volume has no resolved storage node: claim z (volume pv-z) records no node"},
		},
		{
			name: "an empty term is no topology", volumes: volumes{durable("x", "", pinnedBy(corev1.NodeSelectorTerm{}))},
			want: outcome{Denial: "durability volume has no resolved storage node: claim x (volume pv-x) records no node"},
		},
		{
			name: "an unreadable annotation does not bring back the first owner", volumes: volumes{durable("x", "a", movedTo("not a node"))},
			want: outcome{Denial: "durability volume has no resolved storage node: claim x (volume pv-x) records no node"},
		},
		{name: "nodeName is the owner", nodeName: "a", volumes: volumes{durable("x", "a")}, want: onA},
		{
			name: "nodeName is elsewhere", nodeName: "b", volumes: volumes{durable("x", "a"), durable("y", "a,b")},
			want: outcome{Denial: "nodeName is not the storage node of a durability volume: nodeName is b; claim x is on a"},
		},
		{
			name: "nodeName empties an availability volume", nodeName: "b", volumes: volumes{available("x", "a")},
			want: outcome{Preferred: preferences{{"a", 100}}, Warnings: []string{"claim x is on a, so it will be empty on nodeName b"}},
		},
		{
			name:    "preferences are weighted, and a claim mounted twice counts once",
			volumes: volumes{available("w", "a"), available("w", "a"), available("x", "b"), available("y", "b"), available("z", "b")},
			want:    outcome{Preferred: preferences{{"a", 33}, {"b", 100}}},
		},
		{
			name: "preferences are kept beside a requirement", volumes: volumes{durable("x", "a,b"), available("y", "b")},
			want: outcome{Required: []string{"a", "b"}, Preferred: preferences{{"b", 100}}},
		},
		{name: "no mode is availability", volumes: volumes{volume("x", "", "a")}, want: outcome{Preferred: preferences{{"a", 100}}}},
		{
			name: "an unknown mode is remarked on", volumes: volumes{volume("x", "Durability", "a")},
			want: outcome{Preferred: preferences{{"a", 100}}, Warnings: []string{`claim x has the unknown mode "Durability", and counts as availability`}},
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			d := locality.DefaultDrivers().Decide(&corev1.PodSpec{NodeName: tt.nodeName}, tt.volumes)
			got := outcome{Required: d.Required, Preferred: d.Preferred, Warnings: d.Warnings}
			if d.Denial != nil {
				got.Denial = d.Denial.Error()
			}
			if diff := cmp.Diff(tt.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestInspectNamesTheFieldThatItRead(t *testing.T) {
	for want, v := range map[locality.Source]locality.Volume{
		{Annotation: currentOwner}: durable("x", "a", movedTo("b")),
		{Attribute: firstOwner}:    durable("x", "a"),
		{}:                         durable("x", " "),
	} {
		if got, ok := locality.DefaultDrivers().Inspect(v.PV); !ok || got.Source != want {
			t.Errorf("got %+v, %t; want %+v", got.Source, ok, want)
		}
	}
}

func TestDriverWithoutAModeKeepsItsData(t *testing.T) {
	drivers := locality.Drivers{{Name: driverName, Owners: []locality.Source{{Attribute: firstOwner}}}}
	if got, _ := drivers.Inspect(available("x", "a").PV); got.Mode != locality.Durability {
		t.Errorf("mode is %q", got.Mode)
	}
}
