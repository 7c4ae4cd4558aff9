package manifest

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth/berth/internal/input/spelling"
)

// fieldProblem is a field that does not fit the API's type.
type fieldProblem struct {
	grade     grade
	field     string
	message   string
	inPodSpec bool
}

type grade int

const (
	// mistyped is a value of the wrong type.
	mistyped grade = iota
	// misplaced is a placement field that is misspelt or in the wrong place, and so would be lost.
	misplaced
	// harmless is such a slip in another field, or in an empty one.
	harmless
	// unheardOf may be from a newer Kubernetes.
	unheardOf
)

// fieldChecker walks a tree beside the Go type that it should fit.
type fieldChecker struct {
	rootType  reflect.Type
	rootField string
	problems  []fieldProblem
}

// place is where a value is: at a field, which is a key of its parent or an item of it.
type place struct {
	field, parent, key string
	inPodSpec, inRule  bool
}

func checkFields(n *node, field string, into any) []fieldProblem {
	c := &fieldChecker{rootType: reflect.TypeOf(into), rootField: field}
	c.check(n, c.rootType, place{field: field})
	return c.problems
}

// mostFieldProblems bounds the work on an object that is all wrong.
const mostFieldProblems = 200

func (c *fieldChecker) report(grade grade, at place, format string, args ...any) {
	if len(c.problems) <= mostFieldProblems {
		message := shorten(at.field) + " " + fmt.Sprintf(format, args...)
		c.problems = append(c.problems, fieldProblem{grade, at.field, message, at.inPodSpec})
	}
}

func (c *fieldChecker) check(n *node, t reflect.Type, at place) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if n.kind == nullNode || t == fieldsType {
		return
	}
	if want := misfit(n, t); want != "" {
		c.report(mistyped, at, "must be %s, and this is %s%s", want, n.describe(), c.hint(n, t, at))
		return
	}
	inPodSpec := at.inPodSpec || t == podSpecType
	for i, item := range n.items {
		c.check(item, t.Elem(), place{indexField(at.field, i), at.field, "", inPodSpec, at.inRule})
	}
	for _, m := range n.members {
		below := place{ChildField(at.field, m.key), at.field, m.key, inPodSpec, at.inRule}
		if t.Kind() == reflect.Map {
			c.check(m.value, t.Elem(), below)
		} else if fields := fieldsOf(t); fields.types[m.key] != nil {
			below.inRule = at.inRule || slices.Contains(placementRules, m.key)
			c.check(m.value, fields.types[m.key], below)
		} else if len(c.problems) < mostFieldProblems {
			c.unknown(m.value, fields.names, below)
		} else {
			c.report(misplaced, below, "is one of more than %d unknown fields", mostFieldProblems)
		}
	}
}

// misfit says what a value should be, or returns "" if it fits.
func misfit(n *node, t reflect.Type) string {
	isInteger := func(bits int) bool {
		_, err := strconv.ParseInt(n.text, 10, bits)
		return n.kind == numberNode && err == nil
	}
	var fits bool
	var want string
	switch kind := t.Kind(); {
	case t == quantityType:
		fits, want = n.kind < listNode &&
			decodeQuantity(n.json(), new(resource.Quantity)) == nil, "a quantity such as 500m, 2 or 1Gi"
	case t == intOrStringType:
		fits, want = n.kind == stringNode || isInteger(32), "a whole number or text"
	case t == timeType:
		_, err := time.Parse(time.RFC3339, n.text)
		fits, want = err == nil, "a time such as 2025-01-31T12:00:00Z"
	case kind == reflect.Struct, kind == reflect.Map:
		fits, want = n.kind == mapNode, "a map"
	case kind == reflect.String, kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		fits, want = n.kind == stringNode, "text"
	case kind == reflect.Slice:
		fits, want = n.kind == listNode, "a list"
	case kind == reflect.Bool:
		fits, want = n.kind == boolNode, "true or false"
	case kind == reflect.Int32:
		fits, want = isInteger(32), "a whole number up to 2147483647"
	case kind == reflect.Int64:
		fits, want = isInteger(64), "a whole number"
	default:
		fits, want = n.kind < listNode, "a single value"
	}
	if fits {
		return ""
	}
	return want
}

// hint guesses how a value came to have the wrong type.
func (c *fieldChecker) hint(n *node, t reflect.Type, at place) string {
	isLeaf := t.Kind() == reflect.String || t == quantityType
	switch {
	case isLeaf && n.kind >= listNode && c.home(at.key, at) != "":
		return "; check the indentation: it belongs at " + c.home(at.key, at)
	case t.Kind() == reflect.String && n.kind < stringNode:
		return "; put it in quotes"
	case t.Kind() == reflect.Slice && n.kind == mapNode:
		return "; start each entry with a dash"
	case t.Kind() == reflect.Int32 && n.kind == stringNode && n.text != "" && strings.Trim(n.text, "0123456789") == "":
		return "; remove the quotes"
	}
	return ""
}

// home says where a placement field belongs.
func (c *fieldChecker) home(key string, at place) string {
	if !slices.Contains(placementFields, key) {
		return ""
	}
	return homeOf(key, c.rootType, c.rootField, at.parent)
}

func (c *fieldChecker) unknown(value *node, siblings []string, at place) {
	slip := misplaced
	if value.isEmpty() {
		slip = harmless
	}
	_, inStatus := cutField(at.field, "status")
	if meant := spelling.Closest(at.key, siblings); meant != "" {
		if !at.inRule && !slices.Contains(placementFields, meant) {
			slip = harmless
		}
		c.report(slip, at, "is not a field; did you mean %q?", meant)
	} else if home := c.home(spelling.Closest(at.key, placementFields), at); home != "" && !inStatus {
		c.report(slip, at, "is not a field here; check the indentation: it belongs at %s", home)
	} else if meant := confusedWith[at.key]; slices.Contains(siblings, meant) {
		c.report(slip, at, "is not a field; did you mean %q?", meant)
	} else {
		c.report(unheardOf, at, "is not a field that berth knows, and is ignored")
	}
}

// confusedWith lists the slips that are not slips of the fingers.
var confusedWith = map[string]string{
	"strategy": "updateStrategy", "updateStrategy": "strategy", "antiAffinity": "podAntiAffinity",
	"replicaCount": "replicas", "storageClass": "storageClassName", "priorityClass": "priorityClassName",
	"runtimeClass": "runtimeClassName", "tolerances": "tolerations", "taints": "tolerations",
	"cpu": "requests", "memory": "requests",
	"requiredDuringSchedulingRequiredDuringExecution": "requiredDuringSchedulingIgnoredDuringExecution",
}
