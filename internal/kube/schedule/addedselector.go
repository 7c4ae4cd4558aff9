package schedule

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
)

// AddedSelector keeps a DaemonSet's pods to the nodes that their namespace or their RuntimeClass selects.
// Their controller reads only the template, and so makes pods for the other nodes too.
var AddedSelector = &Rule{Plugin: "NodeAffinity", Stage: Nodes, Compile: compileAddedSelector}

func compileAddedSelector(s *State, t *Template) *Filter {
	if len(t.AddedSelector) == 0 {
		return nil
	}
	words := cluster.SelectorOf(t.AddedSelector).String()
	return only(
		s.View.NodesSelectedBy(&corev1.PodSpec{NodeSelector: t.AddedSelector}, t.Assumed),
		plainly("does not match the selector "+words+" that admission adds", "select "+words+" in the DaemonSet too"),
	)
}
