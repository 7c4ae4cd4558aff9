package manifest

import (
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/berth/berth/internal/kinds"
)

// identity tells a custom resource from a built-in kind of the same name.
type identity struct {
	Ref
	group string
}

func identityOf(o *Object) (id identity, typed bool) {
	if u, ok := o.Value.(*unstructured.Unstructured); ok {
		return identity{o.Ref, kinds.GroupOf(u.GetAPIVersion())}, false
	}
	return identity{Ref: o.Ref}, true
}

// Join makes one set of several, and settles what spans files: an object that
// is defined twice, generated names, and a Rollout's workloadRef.
//
// Two different definitions of a kind that bears on placement are an error in
// manifests. Otherwise the last wins, with a warning; a cluster's dumps may
// overlap, so equal copies pass there without one.
func Join(role Role, sets ...*Set) (*Set, error) {
	var all outcome
	count := 0
	for _, set := range sets {
		count += len(set.Objects)
	}
	all.Objects = make([]*Object, 0, count)
	index := make(map[identity]int, count)
	generated := map[identity]int{}
	for _, set := range sets {
		all.Warnings = append(all.Warnings, set.Warnings...)
		all.TestHooks = append(all.TestHooks, set.TestHooks...)
		all.Minor = max(all.Minor, set.Minor)
		for _, o := range set.Objects {
			id, typed := identityOf(o)
			at, taken := index[id]
			switch {
			case taken && isGenerated(o):
				o = numbered(o, id, index, generated)
				id.Ref = o.Ref
			case taken && o.Name != "":
				all.redefine(at, o, role, typed)
				continue
			}
			index[id] = len(all.Objects)
			all.Objects = append(all.Objects, o)
			all.Minor = max(all.Minor, kubeletMinor(o))
		}
	}
	if len(all.errors) > 0 {
		return nil, joinErrors(all.errors)
	}
	lendTemplates(all.Objects, index)
	return &all.Set, nil
}

func (all *outcome) redefine(at int, o *Object, role Role, typed bool) {
	first := all.Objects[at]
	same := equality.Semantic.DeepEqual(first.Value, o.Value)
	if same && role == Cluster {
		return
	}
	here, there := o.Locate("metadata.name"), first.Locate("metadata.name")
	message := o.String() + " is defined twice"
	if there.File != "" {
		message += fmt.Sprintf(", first at %s:%d", there.File, there.Line)
	}
	switch {
	case !same && typed && role == Manifests:
		message += ", and the two differ; rename or remove one"
		all.errors = append(all.errors, &Error{File: here.File, Line: here.Line, Cause: message})
		return
	case !same:
		all.Objects[at], message = o, message+"; the last is used"
	}
	all.Warnings = append(all.Warnings, Warning{File: here.File, Line: here.Line, Message: message})
}

func isGenerated(o *Object) bool {
	prefix, ok := strings.CutSuffix(o.Name, generatedSuffix)
	return ok && prefix != "" && prefix == o.Value.(metav1.Object).GetGenerateName()
}

// numbered names a further object of one generateName by its place among them.
func numbered(o *Object, id identity, taken, copies map[identity]int) *Object {
	for first, found := id, true; found; {
		copies[first]++
		number := strconv.Itoa(copies[first] + 1)
		id.Name = o.Name[:len(o.Name)-min(len(number), len(generatedSuffix))] + number
		_, found = taken[id]
	}
	renamed := *o
	renamed.Name, renamed.Value = id.Name, o.Value.DeepCopyObject()
	renamed.Value.(metav1.Object).SetName(id.Name)
	return &renamed
}

func kubeletMinor(o *Object) int {
	if node, ok := o.Value.(*corev1.Node); ok {
		if v, err := version.ParseGeneric(node.Status.NodeInfo.KubeletVersion); err == nil && v.Major() == 1 {
			return int(v.Minor())
		}
	}
	return 0
}
