package manifest

import (
	"regexp"
	"strconv"
	"strings"
)

var fieldStep = regexp.MustCompile(`\[([^\]]*)\]|([^.\[]+)`)

// Steps cuts the path a.b[0][c.d/e] into a, b, 0 and c.d/e.
func Steps(field string) (steps []string) {
	for _, match := range fieldStep.FindAllStringSubmatch(field, -1) {
		steps = append(steps, match[1]+match[2])
	}
	return steps
}

// ChildField is the inverse of Steps, for one key.
func ChildField(parent, key string) string {
	for _, c := range []byte(key) {
		if (c|0x20 < 'a' || c|0x20 > 'z') && (c < '0' || c > '9') && c != '-' && c != '_' {
			return parent + "[" + key + "]"
		}
	}
	if parent == "" {
		return key
	}
	return parent + "." + key
}

func indexField(parent string, i int) string { return parent + "[" + strconv.Itoa(i) + "]" }

// cutField is strings.CutPrefix that matches whole steps.
func cutField(field, prefix string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(field, prefix)
	return rest, ok && (rest == "" || prefix == "" || rest[0] == '.' || rest[0] == '[')
}
