package need_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/internal/analysis/need"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/control"
)

// set is a StatefulSet whose pods have the label app=name.
type set struct {
	name                           string
	replicas                       int
	annotations, labels, container string
}

func (s set) String() string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: %s, annotations: {%s}},
 spec: {replicas: %d, selector: {matchLabels: {app: %[1]s}},
 template: {metadata: {labels: {app: %[1]s, %[4]s}}, spec: {containers: [{name: c, %[5]s}]}}}}`,
		s.name, s.annotations, s.replicas, s.labels, cmp.Or(s.container, "image: app"))
}

// indexOf returns the index, and the workload a.
func indexOf(t *testing.T, statements []need.Statement, sets []set, more ...string) (*need.Index, *control.Workload) {
	t.Helper()
	for _, s := range sets {
		more = append(more, s.String())
	}
	read, err := manifest.Read("app.yaml", strings.NewReader(strings.Join(more, "\n---\n")), manifest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	catalog := control.NewCatalog(cluster.New(inventory.Cluster{}), nil, read.Objects)
	return need.NewIndex(catalog, statements), catalog.Workload(manifest.ParseRef("StatefulSet/default/a"))
}

func TestWhatIsNeeded(t *testing.T) {
	const needs, group, dependsOn = "berth.dev/needs: ", "berth.dev/group: g, ", "berth.dev/depends-on: "
	const mongo, release = "image: mongo", "app.kubernetes.io/instance: "
	for _, c := range []struct {
		name       string
		sets       []set
		statements []need.Statement
		// want lists the quorums, and mistake is part of the one mistake.
		want, mistake string
	}{
		{name: "one replica", sets: []set{{"a", 1, "", "", ""}}, want: "0/1"},
		{name: "two replicas", sets: []set{{"a", 2, "", "", ""}}, want: "1/2"},
		{name: "half is no majority", sets: []set{{"a", 4, needs + "majority", "", ""}}, want: "3/4 firm"},
		{name: "a share rounds up", sets: []set{{"a", 5, needs + "50%", "", ""}}, want: "3/5 firm"},
		{name: "recognised", sets: []set{{"a", 3, "", "", "image: etcd"}}, want: "2/3 firm"},
		{name: "one server is no quorum", sets: []set{{"a", 1, "", "", "image: etcd"}}, want: "0/1"},
		{name: "stated before recognised", sets: []set{{"a", 3, needs + "'0'", "", "image: etcd"}}, want: "0/3 firm"},
		{
			name: "an arbiter votes with its release",
			sets: []set{{"a", 2, "", release + "x", mongo}, {"b", 1, "", release + "x", mongo}, {"c", 3, "", release + "z", mongo}},
			want: "2/3 firm",
		},
		{
			name: "one member speaks for its group",
			sets: []set{{"a", 1, group, "", ""}, {"b", 2, group + needs + "majority", "", ""}, {"c", 5, "", "", ""}},
			want: "2/3 firm",
		},
		{
			name: "members that disagree",
			sets: []set{{"a", 2, group + needs + "'1'", "", ""}, {"b", 2, group + needs + "majority", "", ""}},
			want: "3/4 firm", mistake: "a says 1, b says majority",
		},
		{
			name: "dependencies of dependencies, in a ring",
			sets: []set{
				{"a", 2, dependsOn + "sts/b", "", ""}, {"b", 1, dependsOn + "StatefulSet/default/c", "", ""},
				{"c", 3, dependsOn + "StatefulSet/a", "", "image: etcd"},
			},
			want: "1/2, 1/1 firm, 2/3 firm",
		},
		{
			name: "the configuration wins", sets: []set{{"a", 3, needs + "'1'", "", ""}},
			statements: []need.Statement{{Workload: "*/*/a", Needs: need.Value{Text: "majority"}}}, want: "2/3 firm",
		},
		{name: "a word", sets: []set{{"a", 3, needs + "most", "", ""}}, want: "1/3", mistake: `"most"`},
		{name: "over all", sets: []set{{"a", 3, needs + "120%", "", ""}}, want: "1/3", mistake: `"120%"`},
		{name: "below none", sets: []set{{"a", 3, needs + "'-1'", "", ""}}, want: "1/3", mistake: `"-1"`},
		{name: "a key", sets: []set{{"a", 3, "berth.dev/need: '2'", "", ""}}, want: "1/3", mistake: "berth.dev/need:"},
		{name: "no kind", sets: []set{{"a", 3, dependsOn + "b", "", ""}}, want: "1/3", mistake: "not Kind/name"},
		{
			name: "another kind", sets: []set{{"a", 3, dependsOn + "Deployment/b", "", ""}, {"b", 1, "", "", ""}},
			want: "1/3", mistake: "there is StatefulSet/b",
		},
	} {
		index, a := indexOf(t, c.statements, c.sets)
		service := index.Of(a)
		var got []string
		for _, q := range append([]*need.Quorum{service.Own}, service.Dependencies...) {
			got = append(got, fmt.Sprintf("%d/%d%s", q.Pods, q.Replicas, map[bool]string{true: " firm"}[q.Firm()]))
		}
		mistakes := strings.Join(service.Mistakes, "\n")
		if strings.Join(got, ", ") != c.want || !strings.Contains(mistakes, c.mistake) || c.mistake == "" && mistakes != "" {
			t.Errorf("%s: got %v and %q, want %s and %q", c.name, got, mistakes, c.want, c.mistake)
		}
	}
}

func TestWhichSettingsNameAService(t *testing.T) {
	const service = "{apiVersion: v1, kind: Service, metadata: {name: redis}, spec: {selector: {app: b}}}"
	for setting, want := range map[string]bool{
		"env: [{name: CACHE, value: 'redis:6379'}]":                         true,
		"env: [{name: CACHE_HOST, value: redis}]":                           true,
		"env: [{name: X, value: 'tcp://me:pw@redis/0'}]":                    true,
		"env: [{name: X, value: b-0.redis.default.svc.cluster.local}]":      true,
		"args: ['--peers=x:1,redis.default:6379']":                          true,
		"args: [--host, redis]":                                             true,
		"env: [{name: CACHE_TYPE, value: redis}]":                           false,
		"env: [{name: URL, value: 'redis://cache.example.com:6379'}]":       false,
		"env: [{name: URL, value: 'https://redis.example.com'}]":            false,
		"env: [{name: URL, value: 'redis.elsewhere.svc.cluster.local:80'}]": false,
	} {
		sets := []set{{"a", 1, "", "", "image: app, " + setting}, {"b", 1, "", "", ""}}
		if index, a := indexOf(t, nil, sets, service); (len(index.Undeclared(a)) == 1) != want {
			t.Errorf("%s: got %v", setting, index.Undeclared(a))
		}
		sets[0].annotations = "berth.dev/depends-on: StatefulSet/b"
		if index, a := indexOf(t, nil, sets, service); len(index.Undeclared(a)) > 0 {
			t.Errorf("%s: a stated dependency is suggested", setting)
		}
	}
}

func TestWhoMayCountOthers(t *testing.T) {
	byConfig := []need.Statement{{Workload: "*/*/a", DependsOn: need.Value{Text: "StatefulSet/b"}}}
	for _, c := range []struct {
		name       string
		set        set
		statements []need.Statement
		want       bool
	}{
		{"a need of its own", set{"a", 3, "berth.dev/needs: majority", "", ""}, nil, false},
		{"a group", set{"a", 1, "berth.dev/group: g", "", ""}, nil, true},
		{"a dependency", set{"a", 1, "berth.dev/depends-on: StatefulSet/b", "", ""}, nil, true},
		{"one in the configuration", set{"a", 1, "", "", ""}, byConfig, true},
		{"a recognised system", set{"a", 1, "", "", "image: etcd"}, nil, true},
	} {
		index, w := indexOf(t, c.statements, []set{c.set})
		if got := index.MayCountOthers(control.Sketch{Object: w.Latest().Object}); got != c.want {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}
