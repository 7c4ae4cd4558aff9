package adapt_test

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/analysis/adapt"
	"github.com/berth/berth/internal/check"
	"github.com/berth/berth/internal/input/manifest"
)

func TestOmittedReplicas(t *testing.T) {
	omitted := func(kind string, podLines ...string) string {
		return strings.Replace(workload(kind, 1, podLines...), "  replicas: 1 # as measured\n", "", 1)
	}
	deployment, set := omitted("Deployment"), omitted("StatefulSet", apart)
	for _, tc := range []struct {
		name, input, live string
		most              int
		// The summary has x1 where the replicas stay omitted.
		want, warns string
		written     bool
	}{
		{name: "a new one", input: deployment, want: "x1"},
		{name: "the live count", input: deployment, live: web(3), want: "x1 apart unavailable=1 budget=1"},
		{name: "too many to part", input: deployment, live: web(5), want: "x1 budget=1"},
		{
			name: "too many for its own rule", input: omitted("Deployment", apart), live: web(5),
			want: "x3 apart unavailable=1 budget=1", written: true,
		},
		{name: "a cap of one", input: deployment, live: web(3), most: 1, want: "x1 unavailable=1", written: true},
		{name: "a live StatefulSet", input: set, live: workload("StatefulSet", 5), want: "x1 apart", warns: "3 of its 5"},
		{
			name: "an autoscaled one", input: set, live: strings.Replace(autoscaler(7), "Deployment", "StatefulSet", 1),
			want: "x1 apart", warns: "3 of its 7",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			live, err := manifest.Read("live.yaml", strings.NewReader(tc.live), manifest.Options{Role: manifest.Cluster})
			if err != nil {
				t.Fatal(err)
			}
			c := threeNodes(t, "").Build(nil)
			c.Objects = append(c.Objects, live.Objects...)
			result := adapted(t, tc.input, check.Cluster(c), adapt.Options{MaxReplicas: tc.most})
			output := string(result.Output)
			if summary(read(t, output)) != tc.want || strings.Contains(output, "replicas:") != tc.written {
				t.Errorf("got %q, want %q, in:\n%s", summary(read(t, output)), tc.want, output)
			}
			if warnings := strings.Join(result.Warnings, "\n"); !strings.Contains(warnings, tc.warns) {
				t.Errorf("the warnings are %q, want %q", warnings, tc.warns)
			}
		})
	}
}
