package edit

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/report"
)

var (
	unescapeToken = strings.NewReplacer("~1", "/", "~0", "~")
	escapeToken   = strings.NewReplacer("~", "~0", "/", "~1")
)

func pointer(tokens []string) string {
	var path strings.Builder
	for _, token := range tokens {
		path.WriteString("/" + escapeToken.Replace(token))
	}
	return path.String()
}

// slot is an entry of a collection, with the way back to the root.
type slot struct {
	parent *node
	at     int
	outer  *slot
}

func (s *slot) value() *node { return s.parent.entries[s.at].value }

// plan works out one operation on the object at prefix. It adds the splices to
// the draft, and to its record the same operation in the strict terms of RFC 6902.
func (d *draft) plan(prefix []string, operation report.PatchOperation) error {
	tokens, err := tokensOf(operation)
	if err != nil {
		return d.refuse(d.root, err)
	}
	tokens = slices.Concat(prefix, tokens)
	removes := operation.Op == "remove"

	var holder *slot
	current := d.root
	for depth, token := range tokens {
		if current.isNull() {
			if removes {
				return nil
			}
			return d.replace(holder, tokens[:depth], nest(tokens[depth:], operation.Value))
		}
		last := depth == len(tokens)-1
		at, err := d.lookup(current, token, last && operation.Op == "add", last && !removes)
		if err != nil {
			return d.refuse(current, fmt.Errorf("%s: %w", pointer(tokens[len(prefix):depth+1]), err))
		}
		here := &slot{current, at, holder}
		isNew := at == len(current.entries) || last && operation.Op == "add" && current.Kind == yaml.SequenceNode
		switch {
		case isNew && removes:
			return nil
		case isNew:
			return d.insert(here, tokens[:depth+1], nest(tokens[depth+1:], operation.Value))
		case last && removes:
			return d.remove(here, tokens)
		case last:
			return d.replace(here, tokens, operation.Value)
		}
		holder, current = here, here.value()
	}
	return nil
}

func tokensOf(operation report.PatchOperation) ([]string, error) {
	switch {
	case operation.Op != "add" && operation.Op != "replace" && operation.Op != "remove":
		return nil, fmt.Errorf("%w: the operation %q is not add, replace or remove", ErrPatch, operation.Op)
	case !strings.HasPrefix(operation.Path, "/"):
		return nil, fmt.Errorf("%w: the path %q does not name a field", ErrPatch, operation.Path)
	case operation.Op != "remove" && !json.Valid(operation.Value):
		return nil, fmt.Errorf("%w: the value for %s is not JSON", ErrPatch, operation.Path)
	}
	tokens := strings.Split(operation.Path[1:], "/")
	for i := range tokens {
		tokens[i] = unescapeToken.Replace(tokens[i])
	}
	return tokens, nil
}

// nest wraps a value in the parents that are not written.
func nest(tokens []string, value json.RawMessage) json.RawMessage {
	for _, token := range slices.Backward(tokens) {
		if token == "-" || token == "0" {
			value = fmt.Appendf(nil, "[%s]", value)
		} else {
			value = fmt.Appendf(nil, "{%s:%s}", style{isJSON: true}.scalar(stringNode(token), 0), value)
		}
	}
	return value
}

// lookup finds a token among a collection's entries, and gives their number if it is not there.
func (d *draft) lookup(collection *node, token string, mayAppend, mayOverride bool) (int, error) {
	count := len(collection.entries)
	switch {
	case collection.Kind == yaml.AliasNode:
		return 0, fmt.Errorf("it is %w, *%s; write the value out here, or edit it by hand", ErrShared, collection.Value)
	case len(d.aliases[collection.Node]) > 0:
		return 0, d.sharedError(collection)
	case collection.Kind == yaml.ScalarNode:
		return 0, fmt.Errorf("%w: its parent is neither a map nor a list", ErrPatch)
	case collection.Kind == yaml.SequenceNode:
		if token == "-" && mayAppend {
			return count, nil
		}
		at, err := strconv.Atoi(token)
		if err != nil || at < 0 || at > count || at == count && !mayAppend {
			return 0, fmt.Errorf("%w: the list has %d items", ErrPatch, count)
		}
		return at, nil
	}
	for at, e := range slices.Backward(collection.entries) {
		if resolved(e.key.Node).Value == token {
			return at, nil
		}
	}
	if !mayOverride && member(collection.Node, token).Kind != 0 {
		return 0, fmt.Errorf("it is %w, merged in by <<; write the value out here, or edit it by hand", ErrShared)
	}
	return count, nil
}

func (d *draft) sharedError(anchored *node) error {
	return fmt.Errorf("it is %w, &%s, with line %d; write the value out there, or edit it by hand",
		ErrShared, anchored.Anchor, d.lineOf(d.aliases[anchored.Node][0].start))
}

// checkDiscard refuses to drop an anchor that an alias elsewhere needs.
func (d *draft) checkDiscard(old *node) (err error) {
	old.walk(func(n *node) {
		if err == nil && slices.ContainsFunc(d.aliases[n.Node], func(alias *node) bool { return alias.start >= old.end }) {
			err = d.refuse(n, d.sharedError(n))
		}
	})
	return err
}

func (d *draft) insert(s *slot, path []string, values ...json.RawMessage) error {
	grown := &yaml.Node{Kind: s.parent.Kind}
	for _, value := range values {
		parsed, err := manifest.ParseJSON(value)
		if err != nil {
			return d.refuse(s.parent, fmt.Errorf("%w: %w", ErrPatch, err))
		}
		if s.parent.Kind == yaml.MappingNode {
			grown.Content = append(grown.Content, stringNode(path[len(path)-1]))
		}
		grown.Content = append(grown.Content, parsed)
		d.record = append(d.record, report.PatchOperation{Op: "add", Path: pointer(path), Value: value})
	}
	switch {
	case len(s.parent.entries) == 0:
		d.write(s.outer, grown)
	case s.parent.isFlow():
		d.splices = append(d.splices, d.insertFlow(s.parent, s.at, itemsOf(grown))...)
	default:
		d.splices = append(d.splices, d.insertBlock(s.parent, s.at, itemsOf(grown))...)
	}
	return nil
}

func (d *draft) replace(s *slot, path []string, value json.RawMessage) error {
	if err := d.checkDiscard(s.value()); err != nil {
		return err
	}
	parsed, err := manifest.ParseJSON(value)
	if err != nil {
		return d.refuse(s.value(), fmt.Errorf("%w: %w", ErrPatch, err))
	}
	d.record = append(d.record, report.PatchOperation{Op: "replace", Path: pointer(path), Value: value})
	d.write(s, parsed)
	return nil
}

func (d *draft) remove(s *slot, path []string) error {
	if err := d.checkDiscard(s.value()); err != nil {
		return err
	}
	d.record = append(d.record, report.PatchOperation{Op: "remove", Path: pointer(path)})
	switch {
	case len(s.parent.entries) == 1 && s.outer == nil:
		return d.refuse(s.parent, fmt.Errorf("%w: it would leave nothing of the document", ErrPatch))
	case len(s.parent.entries) == 1:
		d.write(s.outer, &yaml.Node{Kind: s.parent.Kind})
	case s.parent.isFlow():
		d.splices = append(d.splices, d.removeFlow(s.parent, s.at)...)
	default:
		d.splices = append(d.splices, d.removeBlock(s.parent, s.at)...)
	}
	return nil
}

func (d *draft) write(s *slot, value *yaml.Node) {
	if s.parent.isFlow() {
		d.splices = append(d.splices, d.replaceFlow(s.parent, s.at, value)...)
	} else {
		d.splices = append(d.splices, d.replaceBlock(s.parent, s.at, value)...)
	}
}
