package source

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/berth/berth/internal/input/manifest"
)

// Setting is the key in a chart's values that sets a field.
type Setting struct {
	Key string
	// Position is zero where no file of the user's has the key.
	manifest.Position
}

// SettingOf finds the key behind a field of an object that a chart rendered. It
// changes the likeliest keys one by one, at most tries of them, and renders
// again, until the field changes.
func SettingOf(ctx context.Context, o *manifest.Object, field string, tries int) (Setting, bool) {
	traced, _ := o.Source.(tracedSource)
	if traced.rendering == nil {
		return Setting{}, false
	}
	r, isChart := traced.tracer.(*release)
	steps := manifest.Steps(field)
	if !isChart || len(steps) == 0 {
		return Setting{}, false
	}
	was, written := lookUp(writtenOf(traced.rendered), steps...)
	if !written {
		return Setting{}, false
	}
	_, isMap := was.(map[string]any)
	_, isList := was.([]any)
	var best *candidate
	candidates := r.candidates(o, steps, was)
	for _, c := range candidates[:min(len(candidates), tries)] {
		changed, ok := differing(c.value)
		if !ok {
			continue
		}
		now, err := r.objectWith(ctx, o, assignmentsFor(c.key, c.value, changed))
		is := valueAt(now, steps...)
		if err != nil || bytes.Equal(jsonOf(is), jsonOf(was)) || now == nil && makesPods(o) {
			continue
		}
		// Of the keys that bear on a whole rule, the one that switches it on is wanted.
		if best = cmp.Or(best, &c); is == nil || !isMap && !isList {
			best = &c
			break
		}
	}
	if best == nil {
		return Setting{}, false
	}
	key := slices.Concat(best.key, best.inside)
	setting := Setting{Key: keyName(best.key) + pathInside(best.inside)}
	for _, l := range r.layers {
		if l.has(key) {
			setting.Position = l.locate(key)
		}
	}
	return setting, true
}

func pathInside(steps []string) (path string) {
	for _, step := range steps {
		if strings.Trim(step, "0123456789") == "" {
			path += "[" + step + "]"
		} else {
			path += "." + keyName([]string{step})
		}
	}
	return path
}

// objectWith renders again with changed values, and gives one object as it is then written, or nil.
func (r *release) objectWith(ctx context.Context, o *manifest.Object, changes []assignment) (map[string]any, error) {
	output, err := r.template(ctx, changes)
	if err != nil {
		return nil, err
	}
	for _, s := range sectionsOf(output.Text) {
		if text := s.text(); strings.Contains(text, o.Kind) && strings.Contains(text, o.Name) {
			for _, d := range documents("", []byte(text)) {
				if ref := d.ref(); ref.Kind == o.Kind && ref.Name == o.Name {
					return d.mapping(), nil
				}
			}
		}
	}
	return nil, nil
}

// candidate is a key that may set a field.
type candidate struct {
	key   []string
	value any
	// inside leads on to the field, where the key holds a list that the chart prints whole.
	inside []string
	score  int
}

// candidates ranks the keys by how much they look like a field: the same value,
// the same words, and being the user's own. A key needs one of the first two.
func (r *release) candidates(o *manifest.Object, steps []string, value any) (all []candidate) {
	user, wanted := r.userValues(), jsonOf(value)
	fieldWords, nameWords := wordsOf(steps...), wordsOf(o.Name, o.Kind)
	last := wordsOf(lastName(steps))
	if holder, isMap := value.(map[string]any); isMap {
		fieldWords = append(fieldWords, wordsOf(slices.Collect(maps.Keys(holder))...)...)
	}
	var visit func(key []string, held any)
	visit = func(key []string, held any) {
		c := candidate{key: key, value: held}
		same := sameScalar(held, value) || bytes.Equal(jsonOf(held), wanted)
		if list, isList := held.([]any); isList {
			for from := range steps {
				if inner, found := lookUp(list, steps[from:]...); found && bytes.Equal(jsonOf(inner), wanted) {
					same, c.inside = true, steps[from:]
				}
			}
		}
		own := wordsOf(key[len(key)-1])
		alike := 3*shared(own, last) + shared(wordsOf(key...), fieldWords)
		holder, isMap := held.(map[string]any)
		if same || alike > 0 && len(holder) == 0 {
			c.score = alike + shared(wordsOf(key...), nameWords) - len(own) + shared(own, fieldWords)
			if same && value != nil {
				c.score += 8
			}
			if _, found := lookUp(user, key...); found {
				c.score += 2
			}
			all = append(all, c)
		}
		for _, name := range slices.Sorted(maps.Keys(holder)) {
			if isMap {
				visit(append(slices.Clip(key), name), holder[name])
			}
		}
	}
	values := merged(r.defaults(), user)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		visit([]string{name}, values[name])
	}
	slices.SortStableFunc(all, func(a, b candidate) int { return cmp.Or(b.score-a.score, len(a.key)-len(b.key)) })
	return all
}

// lastName is the last step that is no index.
func lastName(steps []string) string {
	for _, step := range slices.Backward(steps) {
		if strings.Trim(step, "0123456789") != "" {
			return step
		}
	}
	return ""
}

// sameScalar lets a template have quoted a number, or unquoted one.
func sameScalar(a, b any) bool {
	return a != nil && strings.Trim(string(jsonOf(a)), `"`) == strings.Trim(string(jsonOf(b)), `"`)
}

var word = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)

// wordsOf cuts names into the stems that tell one setting from another.
func wordsOf(names ...string) (words []string) {
	for _, w := range word.FindAllString(strings.Join(names, " "), -1) {
		w = strings.TrimSuffix(strings.ToLower(w), "s")
		if !slices.Contains([]string{"spec", "template", "pod", "during", "ignored", "execution", "name"}, w) {
			words = append(words, w)
		}
	}
	slices.Sort(words)
	return slices.Compact(words)
}

func shared(a, b []string) (count int) {
	for _, w := range a {
		if slices.Contains(b, w) {
			count++
		}
	}
	return count
}

// opposites are the words that a chart's schema or logic would take in place of another.
var opposites = map[string]string{
	"hard": "soft", "soft": "hard", "required": "preferred", "preferred": "required",
	"DoNotSchedule": "ScheduleAnyway", "ScheduleAnyway": "DoNotSchedule", "Recreate": "RollingUpdate",
	"RollingUpdate": "Recreate", "ReadWriteOnce": "ReadWriteMany", "OrderedReady": "Parallel", "Parallel": "OrderedReady",
}

// differing is another value of the same sort. There is none for an empty one, which sets nothing.
func differing(value any) (any, bool) {
	switch value := value.(type) {
	case bool:
		return !value, true
	case float64:
		return value + 1, true
	case string:
		if strings.Contains(value, "\n") {
			return "", true
		}
		return cmp.Or(opposites[value], "1"+value), value != ""
	case []any:
		return []any{}, len(value) > 0
	case map[string]any:
		return map[string]any{}, len(value) > 0
	}
	return nil, false
}

// assignment gives a key a value. Nil removes the key, as in Helm.
type assignment struct {
	key   []string
	value any
}

// assignmentsFor turns one value into another, given that Helm merges maps.
func assignmentsFor(key []string, from, to any) (all []assignment) {
	before, wasMap := from.(map[string]any)
	after, isMap := to.(map[string]any)
	if !wasMap || !isMap || len(before) == 0 {
		if bytes.Equal(jsonOf(from), jsonOf(to)) {
			return nil
		}
		return []assignment{{key, to}}
	}
	for _, name := range slices.Sorted(maps.Keys(merged(before, after))) {
		all = append(all, assignmentsFor(append(slices.Clip(key), name), before[name], after[name])...)
	}
	return all
}
