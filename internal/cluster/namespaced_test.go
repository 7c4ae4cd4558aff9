package cluster_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
)

// asker counts the pods of each namespace, and notes for which it was asked to.
type asker struct {
	*testing.T
	cluster *cluster.Cluster
	// These hold for one question. Unkept is a namespace whose answer may not be kept.
	applied []*manifest.Object
	afresh  []string
	unkept  string
}

func (a *asker) put(document string) { a.cluster.Put(read(a.T, document)[0]) }

func (a *asker) remove(kind, namespace, name string) {
	a.cluster.Delete(manifest.Ref{Kind: kind, Namespace: namespace, Name: name})
}

// ask returns the namespaces that were worked out.
func (a *asker) ask() string {
	a.Helper()
	answerFor := func(namespace string) string { return fmt.Sprint(namespace, len(a.cluster.PodsIn(namespace))) }
	var asked, want []string
	got := cluster.NamespaceQuestion[string]{Afresh: a.afresh, Answer: func(namespace string) (string, bool) {
		asked = append(asked, namespace)
		return answerFor(namespace), namespace != a.unkept
	}}.In(a.cluster.Applying(a.applied))
	for _, namespace := range []string{"a", "b", "c", "d"} {
		if len(a.cluster.PodsIn(namespace)) > 0 {
			want = append(want, answerFor(namespace))
		}
	}
	if !slices.Equal(got, want) {
		a.Errorf("the answers are %v, want %v", got, want)
	}
	a.applied, a.afresh, a.unkept = nil, nil, ""
	slices.Sort(asked)
	return strings.Join(asked, " ")
}

func TestANamespaceIsWorkedOutAgainOnlyIfItsAnswerMayHaveChanged(t *testing.T) {
	t.Parallel()
	podIn := func(namespace, name, spec string) string {
		return pod("name: "+name+", namespace: "+namespace, spec+"nodeName: n1, containers: [{name: main}]", "")
	}
	term := func(kind, scope string) string {
		return "affinity: {" + kind + ": {requiredDuringSchedulingIgnoredDuringExecution: " +
			"[{" + scope + "topologyKey: rack, labelSelector: {matchLabels: {app: web}}}]}}, "
	}
	const (
		all       = "a b c"
		ownKind   = "{apiVersion: v1, kind: LimitRange, metadata: {name: limits, namespace: b}}"
		wideKind  = "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 9}"
		elsewhere = "namespaces: [b], "
		attached  = "{apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: v}, " +
			"spec: {attacher: d, nodeName: n1, source: {persistentVolumeName: v}}}"
	)
	puts := func(document string) func(*asker) { return func(a *asker) { a.put(document) } }
	removes := func(kind, namespace, name string) func(*asker) {
		return func(a *asker) { a.remove(kind, namespace, name) }
	}
	applies := func(document string) func(*asker) { return func(a *asker) { a.applied = read(a.T, document) } }
	for _, c := range []struct {
		name   string
		change func(*asker)
		// now is what the first question after the change works out, and next what a plain one after that does.
		now, next string
	}{
		{"nothing changes", func(*asker) {}, "", ""},
		{"a pod comes", puts(podIn("a", "new", "")), "a", ""},
		{"a pod goes", removes("Pod", "a", "plain"), "a", ""},
		{"a namespace gets its first pod", puts(podIn("d", "new", "")), "d", ""},
		{"a namespace loses its last pod", removes("Pod", "c", "plain"), "", ""},
		{"an object of a namespace changes", puts(ownKind), "b", ""},
		{"an object of a namespace goes", removes("LimitRange", "b", "limits"), "b", ""},
		{"a cluster-wide object changes", puts(wideKind), all, ""},
		{"a cluster-wide object goes", removes("PriorityClass", "", "high"), all, ""},
		{"a node gets a label", puts(node("n1", "rack: r")), all, ""},
		{"a node joins", puts(node("n2", "")), all, ""},
		{"a node goes", removes("Node", "", "n1"), all, ""},
		{"only the room on a node changes", puts(strings.Replace(node("n1", ""), "cpu: 4", "cpu: 8", 1)), "", ""},
		{"a volume is attached", puts(attached), "", ""},
		{"a pod comes that repels another namespace", puts(podIn("c", "new", term("podAntiAffinity", elsewhere))), all, ""},
		{"or namespaces by label", puts(podIn("c", "new", term("podAntiAffinity", "namespaceSelector: {}, "))), all, ""},
		{"such a pod goes", removes("Pod", "a", "shy"), all, ""},
		{"such a pod gives way to a plain one", puts(podIn("a", "shy", "")), all, ""},
		{"a pod comes that repels its own namespace", puts(podIn("c", "new", term("podAntiAffinity", ""))), "c", ""},
		{"a pod comes that is drawn to another", puts(podIn("c", "new", term("podAffinity", elsewhere))), "c", ""},
		{"a view lays an object over a namespace", applies(ownKind), "b", "b"},
		{"a view lays a workload over it", applies(podIn("b", "new", "")), "", ""},
		{"a view lays an object over the whole cluster", applies(wideKind), all, ""},
		{"one namespace is asked for afresh", func(a *asker) { a.afresh = []string{"c"} }, "c", "c"},
		{"all are", func(a *asker) { a.afresh = []string{cluster.AllNamespaces} }, all, ""},
		{"an answer may not be kept", func(a *asker) { a.put(ownKind); a.unkept = "b" }, "b", "b"},
	} {
		t.Run(c.name, func(t *testing.T) {
			a := &asker{T: t, cluster: cluster.New(inventory.Cluster{Objects: read(t,
				node("n1", ""), ownKind, wideKind, podIn("a", "shy", term("podAntiAffinity", elsewhere)),
				podIn("a", "plain", ""), podIn("b", "plain", ""), podIn("c", "plain", ""),
			)})}
			first := a.ask()
			c.change(a)
			got := []string{first, a.ask(), a.ask(), a.ask()}
			if want := []string{all, c.now, c.next, ""}; !slices.Equal(got, want) {
				t.Errorf("four questions work out %q, want %q", got, want)
			}
		})
	}
}
