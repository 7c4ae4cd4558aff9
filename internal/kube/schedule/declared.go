package schedule

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/component-helpers/nodedeclaredfeatures"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
)

// DeclaredFeatures keeps a pod that uses a new feature of the kubelet off the nodes that do not declare it.
var DeclaredFeatures = &Rule{Plugin: "NodeDeclaredFeatures", Stage: Nodes, Compile: compileDeclaredFeatures}

func compileDeclaredFeatures(s *State, t *Template) *Filter {
	view := s.View
	if !view.Has(cluster.DeclaredFeatures) || view.IsShape() {
		return nil
	}
	framework := nodedeclaredfeatures.DefaultFramework
	// Both fail only for a missing version, or a set from another framework.
	set, _ := framework.InferForPodScheduling(
		&nodedeclaredfeatures.PodInfo{Spec: t.Spec},
		version.MustParseMajorMinor(view.Version()),
	)
	if set.IsEmpty() {
		return nil
	}
	needed, _ := framework.Unmap(set)
	names := strings.Join(needed, ", ")
	lacking := view.CachedNodes(cluster.Digest(0).Text("undeclared").Text(names), func() cluster.NodeSet {
		// A node that is yet to come is taken to run the cluster's own version.
		return view.NodesWhere(func(n *cluster.Node) bool {
			return !n.Spare && slices.ContainsFunc(needed, func(name string) bool { return !slices.Contains(n.Features, name) })
		})
	})
	if lacking.Empty() || !s.Facts.Holds(fact.Fact{
		Object: example(s.View, lacking, t.selected).Object, Field: "status.declaredFeatures", Common: "features " + names,
		Says: func() string {
			return "the pod needs " + names + ", which is not declared by " + fact.List(view.Names(lacking))
		},
	}) {
		return nil
	}
	return except(lacking, plainly("does not declare the feature "+names, "upgrade its kubelet"))
}
