package edit

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/report"
)

// task is all the changes to one object of a document.
type task struct {
	Change
	path []string
}

func addTask(tasks []*task, path []string, change Change) []*task {
	for _, t := range tasks {
		if slices.Equal(t.path, path) {
			t.Patch, t.Add = slices.Concat(t.Patch, change.Patch), slices.Concat(t.Add, change.Add)
			return tasks
		}
	}
	return append(tasks, &task{change, path})
}

// draft is a document while it is edited.
type draft struct {
	document *document
	text     string
	newline  string
	root     *node
	style    style
	aliases  map[*yaml.Node][]*node
	// object is the one being edited, for errors.
	object manifest.Ref
	// splices are planned on text and not made yet.
	splices []splice
	// record holds every operation so far, for the final check.
	record []report.PatchOperation
}

// edit works in rounds. Each takes the next operation of every object and then
// parses the text again, so that a long List costs few parses.
func (doc *document) edit(tasks []*task) (string, error) {
	if len(tasks) == 0 {
		return doc.text, nil
	}
	d := &draft{document: doc, newline: newlineOf(doc.text), object: tasks[0].Object}
	if err := d.load(withFinalNewline(doc.text, d.newline)); err != nil {
		return "", err
	}
	for round := 0; slices.ContainsFunc(tasks, func(t *task) bool { return round < len(t.Patch) }); round++ {
		for _, t := range tasks {
			if d.object = t.Object; round < len(t.Patch) {
				if err := d.plan(t.path, t.Patch[round]); err != nil {
					return "", err
				}
			}
		}
		if err := d.commit(); err != nil {
			return "", err
		}
	}
	if err := d.addItems(tasks); err != nil {
		return "", err
	}
	if err := d.verify(); err != nil {
		return "", err
	}
	if top := tasks[0]; len(top.path) == 0 && len(top.Add) > 0 {
		return d.withDocuments(top.Add)
	}
	if withFinalNewline(doc.text, d.newline) != doc.text {
		return strings.TrimSuffix(d.text, d.newline), nil
	}
	return d.text, nil
}

func (d *draft) load(text string) error {
	d.text, d.splices = text, nil
	parsed, isJSON, err := parse(text)
	if err != nil {
		return d.refuseAt(0, fmt.Errorf("%w: the result would not parse", ErrLayout))
	}
	s := scanner{text: text, at: body(text), lostAt: -1}
	if d.root = s.scan(parsed); s.lostAt >= 0 {
		return d.refuseAt(s.lostAt, fmt.Errorf("%w: it uses a rare form of YAML; edit it by hand", ErrLayout))
	}
	if d.style == (style{}) {
		d.style = styleOf(text, d.root, isJSON)
	}
	d.aliases = map[*yaml.Node][]*node{}
	d.root.walk(func(n *node) {
		if n.Kind == yaml.AliasNode {
			d.aliases[n.Alias] = append(d.aliases[n.Alias], n)
		}
	})
	return nil
}

func (d *draft) commit() error {
	if len(d.splices) == 0 {
		return nil
	}
	text, ok := applySplices(d.text, d.newline, d.splices)
	if !ok {
		return d.refuse(d.root, fmt.Errorf("%w: two edits overlap", ErrLayout))
	}
	return d.load(text)
}

// addItems appends the new objects of a List's items to that List.
func (d *draft) addItems(tasks []*task) error {
	var lists [][]string
	added := map[string][]json.RawMessage{}
	for _, t := range tasks {
		if len(t.path) == 0 || len(t.Add) == 0 {
			continue
		}
		list := t.path[:len(t.path)-1]
		if added[pointer(list)] == nil {
			lists = append(lists, list)
		}
		added[pointer(list)] = append(added[pointer(list)], t.Add...)
	}
	for _, list := range lists {
		items := d.root
		for _, token := range list {
			at, err := d.lookup(items, token, false, false)
			if err != nil {
				return d.refuse(items, err)
			}
			if at == len(items.entries) {
				return d.refuse(items, fmt.Errorf("%w: the List has no items", ErrPatch))
			}
			items = items.entries[at].value
		}
		end := &slot{parent: items, at: len(items.entries)}
		if err := d.insert(end, append(slices.Clip(list), "-"), added[pointer(list)]...); err != nil {
			return err
		}
		if err := d.commit(); err != nil {
			return err
		}
	}
	return nil
}

func (d *draft) withDocuments(objects []json.RawMessage) (string, error) {
	var added strings.Builder
	for _, object := range objects {
		parsed, err := manifest.ParseJSON(object)
		if err != nil || parsed.Kind != yaml.MappingNode {
			return "", d.refuse(d.root, fmt.Errorf("%w: %s is not an object", ErrPatch, strconv.Quote(string(object))))
		}
		if !d.document.inStream {
			added.WriteString("---\n")
		}
		if d.style.isJSON {
			added.WriteString(d.style.flow(parsed, "") + "\n")
		} else {
			added.WriteString(d.style.blockItems(itemsOf(parsed), "") + "\n")
		}
	}
	return d.text + strings.ReplaceAll(added.String(), "\n", d.newline), nil
}

// verify compares the text with what the recorded patch makes of the plain data.
func (d *draft) verify() error {
	before, err := plainData(withFinalNewline(d.document.text, d.newline))
	if err != nil {
		return d.refuse(d.root, fmt.Errorf("%w: %w", ErrLayout, err))
	}
	want, err := manifest.PatchJSON(before, d.record)
	if err != nil {
		return d.refuse(d.root, fmt.Errorf("%w: %w", ErrPatch, err))
	}
	if got, err := plainData(d.text); err != nil || !sameData(got, want) {
		return d.refuse(
			d.root,
			fmt.Errorf(
				"%w: the result would mean something else, as it does where a key is written twice; edit it by hand",
				ErrLayout,
			),
		)
	}
	return nil
}

// plainData reads a document as Kubernetes does.
func plainData(text string) ([]byte, error) {
	if content := []byte(text[body(text):]); json.Valid(content) {
		return content, nil
	}
	return kubeyaml.YAMLToJSON([]byte(text))
}

func (d *draft) refuse(n *node, cause error) error { return d.refuseAt(n.start, cause) }

func (d *draft) refuseAt(offset int, cause error) error {
	return fmt.Errorf("%d: cannot edit %s: %w", d.lineOf(offset), d.object, cause)
}

// lineOf gives the line of the file as it was read, counting the lines that
// the draft still shares with it from the top or, failing that, from the bottom.
func (d *draft) lineOf(offset int) int {
	original := withFinalNewline(d.document.text, d.newline)
	if !strings.HasPrefix(original, d.text[:offset]) && strings.HasSuffix(original, d.text[offset:]) {
		return d.document.line + strings.Count(original[:len(original)-len(d.text[offset:])], "\n")
	}
	return d.document.line + strings.Count(d.text[:offset], "\n")
}

func sameData(a, b []byte) bool {
	var first, second any
	return json.Unmarshal(a, &first) == nil && json.Unmarshal(b, &second) == nil && reflect.DeepEqual(first, second)
}
