package admit

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/trim"
)

// comparison finds where two values of an API type differ, as the API server sees them once it has added its defaults.
type comparison struct {
	// live is nil, or the cluster's object.
	// What the new value leaves out of that is kept, unless the last apply stated it.
	live runtime.Object
	// unseen names fields to pass over.
	unseen []string
}

// serverDefaults are the values that the API server fills in and package manifest does not, by the name of their field.
var serverDefaults = map[string][]string{
	"dnsPolicy": {"ClusterFirst"}, "terminationGracePeriodSeconds": {"30"}, "enableServiceLinks": {"true"},
	"terminationMessagePath": {"/dev/termination-log"}, "terminationMessagePolicy": {"File"},
	"imagePullPolicy": {"IfNotPresent", "Always"}, "defaultMode": {"420"}, "apiVersion": {"v1"},
	"timeoutSeconds": {"1"}, "periodSeconds": {"10"}, "successThreshold": {"1"}, "failureThreshold": {"3"},
	"scheme": {"HTTP"}, "path": {"/"}, "expirationSeconds": {"3600"}, "status": {"True"}, "type": {""}, "service": {""},
	"allocationMode": {"ExactCount"}, "count": {"1"}, "operator": {"Equal"},
}

// firstChange returns the path of the first difference below a field, or "".
func (c comparison) firstChange(field string, before, after any) string {
	return c.compare(field, reflect.ValueOf(before), reflect.ValueOf(after))
}

func (c comparison) compare(path string, before, after reflect.Value) string {
	name := path[strings.LastIndex(path, ".")+1:]
	if after.IsZero() && c.keeps(path) || slices.Contains(c.unseen, name) {
		return ""
	}
	if before.IsZero() != after.IsZero() {
		stated := before
		if before.IsZero() {
			stated = after
		}
		if slices.Contains(serverDefaults[name], fmt.Sprint(reflect.Indirect(stated))) {
			return ""
		}
	}
	switch kind := before.Kind(); {
	case equality.Semantic.DeepEqual(before.Interface(), after.Interface()):
		return ""
	case kind == reflect.Pointer && before.Type().Elem().Kind() == reflect.Struct:
		return c.compare(path, orZero(before), orZero(after))
	case kind == reflect.Struct && !before.Type().Implements(reflect.TypeFor[json.Marshaler]()):
		return c.compareFields(path, before, after)
	case kind == reflect.Slice:
		return c.compareLists(path, before, after)
	case kind == reflect.Map:
		return c.compareMaps(path, before, after)
	}
	return path
}

func (c comparison) keeps(path string) bool { return c.live != nil && !trim.WasStated(c.live, path) }

func orZero(pointer reflect.Value) reflect.Value {
	if pointer.IsNil() {
		return reflect.Zero(pointer.Type().Elem())
	}
	return pointer.Elem()
}

func (c comparison) compareFields(path string, before, after reflect.Value) string {
	for f := range before.Type().Fields() {
		at := path
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
			at += "." + name
		}
		if change := c.compare(at, before.FieldByIndex(f.Index), after.FieldByIndex(f.Index)); change != "" {
			return change
		}
	}
	return ""
}

// compareLists pairs items by name where an apply merges them, so that what a webhook has added does not count.
func (c comparison) compareLists(path string, before, after reflect.Value) string {
	item := before.Type().Elem()
	byName := c.live != nil && item.Kind() == reflect.Struct && reflect.Zero(item).FieldByName("Name").IsValid()
	if !byName && before.Len() != after.Len() {
		return path
	}
	for i := range after.Len() {
		at, j := fmt.Sprintf("%s[%d]", path, i), i
		if byName && after.Index(i).FieldByName("Name").String() != "" {
			for j = 0; j < before.Len() && !before.Index(j).FieldByName("Name").Equal(after.Index(i).FieldByName("Name")); {
				j++
			}
		}
		if j >= before.Len() {
			return at
		}
		if change := c.compare(at, before.Index(j), after.Index(i)); change != "" {
			return change
		}
	}
	return ""
}

func (c comparison) compareMaps(path string, before, after reflect.Value) string {
	keys := after.MapKeys()
	for _, key := range before.MapKeys() {
		if !c.keeps(path + "." + key.String()) {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
	for _, key := range keys {
		was, is := before.MapIndex(key), after.MapIndex(key)
		if !was.IsValid() || !is.IsValid() || !equality.Semantic.DeepEqual(was.Interface(), is.Interface()) {
			return fact.Entry(path, key.String())
		}
	}
	return ""
}
