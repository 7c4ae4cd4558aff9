package shape

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth/berth/internal/input/manifest"
)

// field is a place in a shape file. Reading a field that is wrong records the
// error and gives a zero value, so that the readers need not check each step.
type field struct {
	file  *fileErrors
	path  string
	value any
}

// fileErrors keeps the first error of a file.
type fileErrors struct {
	object *manifest.Object
	first  error
}

func (f field) fail(format string, args ...any) {
	if f.file.first != nil {
		return
	}
	where := "shape " + strconv.Quote(f.file.object.Name)
	if at := f.file.object.Locate(f.path); at.File != "" {
		where = fmt.Sprintf("%s:%d", at.File, at.Line)
	}
	f.file.first = fmt.Errorf("%s: %s: %s", where, f.path, fmt.Sprintf(format, args...))
}

// check records the first of a Kubernetes validator's complaints.
func (f field) check(value string, complaints []string) {
	if len(complaints) > 0 {
		f.fail("%q is not valid: %s", value, complaints[0])
	}
}

func (f field) present() bool { return f.value != nil }

func (f field) required() field {
	if !f.present() {
		f.fail("is required")
	}
	return f
}

func (f field) get(key string) field {
	entries, _ := f.value.(map[string]any)
	return field{f.file, manifest.ChildField(f.path, key), entries[key]}
}

func (f field) keys(limit int) []string {
	entries, ok := f.value.(map[string]any)
	if !ok && f.present() {
		f.fail("must be a map")
	}
	if len(entries) > limit {
		f.fail("has %d entries; the limit is %d", len(entries), limit)
		return nil
	}
	return slices.Sorted(maps.Keys(entries))
}

// only refuses any key but the known ones.
func (f field) only(known ...string) {
	for _, key := range f.keys(maxEntries) {
		if slices.Contains(known, key) {
			continue
		}
		if meant := likelyMeant(key, known); meant != "" {
			f.get(key).fail("unknown field; did you mean %s?", meant)
		}
		f.get(key).fail("unknown field; the fields here are %s", strings.Join(known, ", "))
	}
}

// likelyMeant finds the word that differs only in case, or in up to two
// neighbouring letters.
func likelyMeant(typed string, words []string) string {
	for _, word := range words {
		a, b := strings.ToLower(typed), strings.ToLower(word)
		for a != "" && b != "" && a[0] == b[0] {
			a, b = a[1:], b[1:]
		}
		for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
			a, b = a[:len(a)-1], b[:len(b)-1]
		}
		if max(len(a), len(b)) <= min(2, len(word)/2) {
			return word
		}
	}
	return ""
}

func (f field) items(limit int) []field {
	values, ok := f.value.([]any)
	if !ok && f.present() {
		f.fail("must be a list")
	}
	if len(values) > limit {
		f.fail("has %d items; the limit is %d", len(values), limit)
		return nil
	}
	items := make([]field, len(values))
	for i, value := range values {
		items[i] = field{f.file, fmt.Sprintf("%s[%d]", f.path, i), value}
	}
	return items
}

func (f field) text() string {
	switch value := f.value.(type) {
	case nil:
	case string:
		return value
	case bool, int64, float64:
		f.fail("must be a string; put it in quotes")
	default:
		f.fail("must be a string")
	}
	return ""
}

func (f field) flag() bool {
	value, ok := f.value.(bool)
	if !ok && f.present() {
		f.fail("must be true or false")
	}
	return value
}

func (f field) number(least, most int) int {
	var value float64
	switch v := f.value.(type) {
	case nil:
		return 0
	case int64:
		value = float64(v)
	case float64:
		value = v
	default:
		f.fail("must be a number")
		return 0
	}
	if value < float64(least) || value > float64(most) || value != float64(int(value)) {
		f.fail("must be a whole number from %d to %d", least, most)
		return 0
	}
	return int(value)
}

// An exponent is refused because comparing 1e2000000000 with anything takes minutes.
var plainQuantity = regexp.MustCompile(`^[0-9.]{1,24}[A-Za-z]{0,2}$`)

func (f field) quantity() resource.Quantity {
	text, _ := f.value.(string)
	switch v := f.value.(type) {
	case int64:
		text = strconv.FormatInt(v, 10)
	case float64:
		text = strconv.FormatFloat(v, 'f', -1, 64)
	}
	if plainQuantity.MatchString(text) {
		if q, err := resource.ParseQuantity(text); err == nil {
			return q
		}
	}
	f.fail("must be a quantity of zero or more, such as 4, 500m or 16Gi")
	return resource.Quantity{}
}

// oneOf reads a word of a fixed set; a field that is absent gives the first.
func oneOf[T ~string](f field, allowed ...T) T {
	if !f.present() {
		return allowed[0]
	}
	value := T(f.text())
	if !slices.Contains(allowed, value) {
		f.fail("%q is not one of %v", value, allowed)
	}
	return value
}
