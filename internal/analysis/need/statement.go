package need

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/kube/control"
)

// The annotations of a workload.
const (
	NeedsAnnotation     = "berth.dev/needs"
	GroupAnnotation     = "berth.dev/group"
	DependsOnAnnotation = "berth.dev/depends-on"
)

// Statement says from outside, as a configuration does, what the annotations would. It wins over them.
type Statement struct {
	// Workload is Kind/namespace/name, where * stands for any part of a segment.
	Workload string
	// These are empty where it does not speak of them.
	Needs, Group, DependsOn Value
}

// Value is something stated, with the place where it stands: an object's field, or else a position.
type Value struct {
	Text   string
	Object *manifest.Object
	Field  string
	At     manifest.Position
}

// Amount is a number of pods, which may depend on how many there are.
type Amount struct {
	majority, percent bool
	number            int
}

// Majority is more than half.
var Majority = Amount{majority: true}

// ParseAmount reads majority, a number or a percentage.
func ParseAmount(text string) (Amount, error) {
	word := strings.ToLower(strings.TrimSpace(text))
	if word == "majority" {
		return Majority, nil
	}
	digits, percent := strings.CutSuffix(word, "%")
	number, err := strconv.ParseUint(digits, 10, 31)
	if err != nil || percent && number > 100 {
		return Amount{}, fmt.Errorf("%q is not majority, a number of pods or a share up to 100%%", text)
	}
	return Amount{percent: percent, number: int(number)}, nil
}

// Of resolves the amount for this many replicas. A share rounds up.
func (a Amount) Of(replicas int) int {
	switch {
	case a.majority:
		return replicas/2 + 1
	case a.percent:
		return (replicas*a.number + 99) / 100
	}
	return a.number
}

// ParseWorkload reads Kind/name or Kind/namespace/name. A kind that berth knows may be written as kubectl takes it.
func ParseWorkload(text, namespace string) (manifest.Ref, error) {
	parts := strings.Split(strings.TrimSpace(text), "/")
	if len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") {
		return manifest.Ref{}, fmt.Errorf("%q is not Kind/name or Kind/namespace/name", strings.TrimSpace(text))
	}
	ref := manifest.Ref{Kind: parts[0], Namespace: namespace, Name: parts[len(parts)-1]}
	if len(parts) == 3 {
		ref.Namespace = parts[1]
	}
	for _, kind := range kinds.Workloads() {
		if slices.Contains([]string{strings.ToLower(kind.Kind), kind.Resource, kind.Short}, strings.ToLower(ref.Kind)) {
			ref.Kind = kind.Kind
		}
	}
	return ref, nil
}

// stated is all that is said of one workload. A value that is not stated has neither an object nor a text.
type stated struct {
	needs, group, dependsOn Value
	mistakes                []string
}

func (v Value) given() bool { return v.Object != nil || v.Text != "" }

// statedFor reads the pod template's annotations, then the workload's, then the configuration. The last word counts.
func (x *Index) statedFor(w *control.Workload) stated { return x.statedOn(w.Latest().Object, w.Ref) }

func (x *Index) statedOn(object *manifest.Object, workload manifest.Ref) stated {
	var s stated
	if pods, ok := kinds.Read(object.Value); ok && pods.Template != nil {
		s.read(object, pods.TemplateField, pods.Annotations)
	}
	if meta, ok := object.Value.(metav1.Object); ok {
		s.read(object, "", meta.GetAnnotations())
	}
	for i := range x.statements {
		statement := &x.statements[i]
		if matched, _ := path.Match(statement.Workload, workload.String()); !matched {
			continue
		}
		for into, value := range map[*Value]Value{
			&s.needs: statement.Needs, &s.group: statement.Group, &s.dependsOn: statement.DependsOn,
		} {
			if value.given() {
				*into = value
			}
		}
	}
	return s
}

func (s *stated) read(object *manifest.Object, parent string, annotations map[string]string) {
	var strays []string
	for key := range maps.Keys(annotations) {
		name, ours := strings.CutPrefix(strings.ToLower(key), "berth.dev/")
		if !ours {
			continue
		}
		field := fact.Entry(strings.TrimPrefix(parent+".metadata.annotations", "."), key)
		value := Value{Text: strings.TrimSpace(annotations[key]), Object: object, Field: field}
		switch {
		case key == NeedsAnnotation:
			s.needs = value
		case key == GroupAnnotation:
			s.group = value
		case key == DependsOnAnnotation:
			s.dependsOn = value
		case strings.HasPrefix(name, "need") || strings.HasPrefix(name, "group") || strings.HasPrefix(name, "depend"):
			strays = append(strays, fmt.Sprintf(
				"the annotation %s: berth reads %s, %s and %s", key, NeedsAnnotation, GroupAnnotation, DependsOnAnnotation,
			))
		}
	}
	slices.Sort(strays)
	s.mistakes = append(s.mistakes, strays...)
}
