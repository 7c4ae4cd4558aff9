package profile

import (
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Set is the profiles in force. Of two for one kind the first counts.
type Set []*Profile

//go:embed builtin/*.yaml
var builtInFiles embed.FS

// BuiltIn returns the profiles that ship with berth.
var BuiltIn = sync.OnceValue(func() Set {
	var set Set
	names, _ := fs.Glob(builtInFiles, "builtin/*.yaml") // the pattern is well formed
	for _, name := range names {
		text, _ := builtInFiles.ReadFile(name)
		var nodes []yaml.Node
		err := yaml.Unmarshal(text, &nodes)
		for i := 0; i < len(nodes) && err == nil; i++ {
			p := &Profile{}
			err = nodes[i].Decode(p)
			p.prepare(name, &nodes[i])
			set = append(set, p)
		}
		if err != nil {
			panic(fmt.Sprintf("%s: %v", name, err))
		}
	}
	return set
})

// WithBuiltIn adds the built-in profiles for the kinds that the set does not describe.
func (s Set) WithBuiltIn() Set {
	all := slices.Clip(s)
	for _, p := range BuiltIn() {
		if s.Of(p.GroupKind()) == nil {
			all = append(all, p)
		}
	}
	return all
}

func (s Set) find(is func(*Profile) bool) *Profile {
	if i := slices.IndexFunc(s, is); i >= 0 {
		return s[i]
	}
	return nil
}

// Of returns the profile of a kind, or nil.
func (s Set) Of(kind schema.GroupKind) *Profile {
	return s.find(func(p *Profile) bool { return p.GroupKind() == kind })
}

// Joining returns the profile that joins resources of a kind, and the join, or nil.
func (s Set) Joining(kind schema.GroupKind) (*Profile, Join) {
	for _, p := range s {
		for _, join := range p.Joins {
			if p.Group == kind.Group && join.Kind == kind.Kind {
				return p, join
			}
		}
	}
	return nil, Join{}
}

// Reading returns the profile that reads resources of a kind, as its own or by a join, or nil.
func (s Set) Reading(kind schema.GroupKind) *Profile {
	if p := s.Of(kind); p != nil {
		return p
	}
	p, _ := s.Joining(kind)
	return p
}

// OwningPods returns the profile whose operator gives its pods an owner of this kind, or nil.
func (s Set) OwningPods(kind schema.GroupKind) *Profile {
	return s.find(func(p *Profile) bool {
		return p.PodOwner != nil && *p.PodOwner == PodOwner{Kind: kind.Kind, Group: kind.Group}
	})
}

// MakesNoPods reports whether a profile says so of a kind.
func (s Set) MakesNoPods(kind schema.GroupKind) bool {
	lists := func(p *Profile) bool { return p.Group == kind.Group && slices.Contains(p.WithoutPods, kind.Kind) }
	return s.find(lists) != nil
}

// Resource is a kind that profiles read, as the API names it.
type Resource struct {
	schema.GroupKind
	Plural string
}

// Resources lists the kinds to read from a live cluster.
func (s Set) Resources() []Resource {
	var resources []Resource
	for _, p := range s {
		resources = append(resources, Resource{p.GroupKind(), p.Resource})
		for _, join := range p.Joins {
			resources = append(resources, Resource{schema.GroupKind{Group: p.Group, Kind: join.Kind}, join.Resource})
		}
	}
	return slices.DeleteFunc(resources, func(r Resource) bool { return r.Plural == "" })
}
