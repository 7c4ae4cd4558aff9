package source

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
)

// Group is objects that are deployed to one cluster together.
type Group struct {
	// Name is the path of its entry point or folder. It is empty where the input is not a repository of several units.
	Name string
	// Cluster is that of its Destination.
	Cluster string
	Objects []*manifest.Object
	// Shared holds the objects, as Kind/namespace/name, that every group has because nothing says whose they are.
	Shared map[string]bool

	// key tells it from the other groups.
	key      string
	units    map[string]string
	homes    map[string]string
	warnings []manifest.Warning
}

// UnitOf names the unit that deploys an object, given as Kind/namespace/name.
func (g *Group) UnitOf(object string) string { return cmp.Or(g.units[object], g.Name) }

// HomeOf is like UnitOf, but does not depend on which other units there are.
func (g *Group) HomeOf(object string) string { return cmp.Or(g.homes[object], g.key) }

// bundle is a group in the making.
type bundle struct {
	name    string
	members []member
	isEntry bool
	// claims holds what two alternatives would both have: objects, and the files that workloads are built from.
	claims map[string]*manifest.Object
}

type member struct {
	*part
	unit *unit
}

func (m member) compare(other member) int {
	return inReadingOrder(m.unit.repo, other.unit.repo, m.file, other.file)
}

func (b *bundle) add(members ...member) {
	if b.claims == nil {
		b.claims = map[string]*manifest.Object{}
	}
	for _, m := range members {
		b.members = append(b.members, m)
		for _, o := range m.Objects {
			if _, custom := o.Value.(*unstructured.Unstructured); custom && !makesPods(o) || o.Kind == "Namespace" ||
				isGenerated(o) {
				continue
			}
			b.claims[o.String()] = o
			if traced, ok := o.Source.(tracedSource); ok && makesPods(o) && m.unit.kind == kustomizeSeed && !m.unit.isEntry {
				b.claims[traced.base()] = o
			}
		}
	}
	delete(b.claims, "")
}

func makesPods(o *manifest.Object) bool {
	return kinds.Of(o.Value) != nil || o.MakesPods && toolOf(o).render == nil
}

func isGenerated(o *manifest.Object) bool {
	named, ok := o.Value.(interface{ GetGenerateName() string })
	return ok && named.GetGenerateName() != "" && strings.HasPrefix(o.Name, named.GetGenerateName())
}

// excludes reports whether two bundles cannot both be on one cluster.
func (b *bundle) excludes(other *bundle) bool {
	if len(other.claims) < len(b.claims) {
		b, other = other, b
	}
	for claim, o := range b.claims {
		if same := other.claims[claim]; same != nil && (makesPods(o) || !equality.Semantic.DeepEqual(o.Value, same.Value)) {
			return true
		}
	}
	return false
}

func (l *loader) groups(units []*unit) ([]*Group, error) {
	var apart []*bundle
	var named bundle
	byCluster := map[string][]*unit{}
	for _, u := range units {
		switch destination := l.destination(u.name); {
		case destination.Skip != "":
		case u.isEntry:
			apart = append(apart, entryBundles(u)...)
		case u.isNamedFile() && destination.Cluster == "":
			named.add(u.asMembers()...)
		default:
			byCluster[destination.Cluster] = append(byCluster[destination.Cluster], u)
		}
	}
	rest := &bundle{}
	clusters := map[*bundle]string{}
	for _, cluster := range slices.Sorted(maps.Keys(byCluster)) {
		together, alternatives := partition(byCluster[cluster])
		if cluster == "" {
			rest = together
		} else {
			alternatives = append(alternatives, together)
		}
		for _, b := range alternatives {
			apart, clusters[b] = append(apart, b), cluster
		}
	}
	if rest.add(named.members...); rest.name == "" && len(rest.members) > 0 {
		rest.name = rest.members[0].unit.name
	}
	slices.SortStableFunc(rest.members, member.compare)
	apart = slices.DeleteFunc(apart, func(b *bundle) bool { return len(b.members) == 0 })
	slices.SortStableFunc(apart, func(a, b *bundle) int { return strings.Compare(a.name, b.name) })

	several := len(apart) > 0 || slices.ContainsFunc(units, func(u *unit) bool { return u.kind != plainSeed && !u.named })
	var groups []*Group
	for _, b := range append(apart, rest) {
		g, err := b.group(several, b != rest)
		if err != nil {
			return nil, err
		}
		if g.Cluster = clusters[b]; b.isEntry {
			destination := l.destination(b.name)
			if g.Cluster = destination.Cluster; destination.Skip != "" {
				g.Objects = nil
				g.warnings = append(g.warnings, manifest.Warning{File: b.name, Message: skipped + destination.Skip})
			}
		}
		groups = append(groups, g)
	}
	last := groups[len(apart)]
	for i, b := range apart {
		groups[i].share(last, rest, b.isEntry)
	}
	if len(apart) > 0 && len(last.Objects) == 0 {
		groups = groups[:len(apart)]
	}
	return groups, nil
}

const skipped = "skipped, as the configuration asks: "

func (u *unit) asMembers() (members []member) {
	for _, p := range u.parts {
		members = append(members, member{p, u})
	}
	return members
}

// nameOn names what an entry point deploys to another cluster than its own.
func nameOn(entry, cluster string) string {
	if cluster == "" {
		return entry
	}
	return entry + "#" + cluster
}

// entryBundles has a bundle for each cluster that an entry point deploys to. A
// part that repeats another's workload, and differs, is meant for yet another.
func entryBundles(u *unit) (bundles []*bundle) {
	byCluster := map[string]*bundle{}
	for _, m := range u.asMembers() {
		b := byCluster[m.cluster]
		if b == nil {
			b = &bundle{name: nameOn(u.name, m.cluster), isEntry: true}
			bundles, byCluster[m.cluster] = append(bundles, b), b
		}
		if slices.ContainsFunc(m.Objects, func(o *manifest.Object) bool {
			first := b.claims[o.String()]
			return first != nil && makesPods(o) && !equality.Semantic.DeepEqual(first.Value, o.Value)
		}) {
			b = &bundle{name: nameOn(b.name, m.name), isEntry: true}
			bundles = append(bundles, b)
		}
		b.add(m)
	}
	return bundles
}

// partition finds the alternatives among units. Where two exclude each other,
// the folders in which their paths part are alternatives, with all that is in them.
func partition(units []*unit) (together *bundle, apart []*bundle) {
	together = &bundle{name: units[0].name}
	if len(units) == 1 {
		together.add(units[0].asMembers()...)
		return together, nil
	}
	top := units[0].path
	for slices.ContainsFunc(units, func(u *unit) bool { return !isUnder(u.path, top) }) && top != filepath.Dir(top) {
		top = filepath.Dir(top)
	}
	together.name = units[0].repo.shown(top)
	var folders []string
	var children []*bundle
	below := map[string][]*unit{}
	for _, u := range units {
		relative, err := filepath.Rel(top, u.path)
		folder, _, _ := strings.Cut(relative, string(filepath.Separator))
		if err != nil || folder == "." {
			child, _ := partition([]*unit{u})
			children = append(children, child)
		} else if below[folder] = append(below[folder], u); len(below[folder]) == 1 {
			folders = append(folders, folder)
		}
	}
	for _, folder := range folders {
		child, alternatives := partition(below[folder])
		if own := below[folder]; len(own) > 1 || own[0].kind == plainSeed {
			child.name = own[0].repo.shown(filepath.Join(top, folder))
		}
		children, apart = append(children, child), append(apart, alternatives...)
	}
	for _, child := range children {
		if slices.ContainsFunc(children, func(other *bundle) bool { return other != child && child.excludes(other) }) {
			apart = append(apart, child)
		} else {
			together.add(child.members...)
		}
	}
	return together, apart
}

func (b *bundle) group(several, isAlternative bool) (*Group, error) {
	g := &Group{key: b.name, units: map[string]string{}, homes: map[string]string{}, Shared: map[string]bool{}}
	if several {
		g.Name = filepath.ToSlash(b.name)
	}
	var sets []*manifest.Set
	// Tools that are given the same namespace or class twice let the last win.
	owner := map[manifest.Ref]member{}
	for _, m := range b.members {
		for _, o := range m.Objects {
			if _, managed := o.Source.(managedSource); !managed || owner[o.Ref].part == nil {
				owner[o.Ref] = m
			}
		}
	}
	for _, m := range b.members {
		set := &manifest.Set{}
		for _, o := range m.Objects {
			last := owner[o.Ref]
			overridden := last.part != m.part && !isGenerated(o) &&
				(b.isEntry || last.unit != m.unit && !makesPods(o) && several)
			if overridden || toolOf(o).render != nil {
				continue
			}
			if describesNode(o) && several && !m.unit.named {
				at := o.Locate("kind")
				message := "passed over " + o.String() + ", which describes a cluster; such a file goes to --cluster"
				set.Warnings = append(set.Warnings, manifest.Warning{File: at.File, Line: at.Line, Message: message})
				continue
			}
			if set.Objects = append(set.Objects, o); !b.isEntry {
				g.homes[o.String()] = m.unit.name
			}
			if ownUnit := !b.isEntry && (m.unit.kind != plainSeed || !isAlternative); several && ownUnit {
				g.units[o.String()] = filepath.ToSlash(m.unit.name)
			}
		}
		sets = append(sets, set)
	}
	joined, err := manifest.Join(manifest.Manifests, sets...)
	if err != nil {
		return nil, err
	}
	g.Objects, g.warnings = joined.Objects, joined.Warnings
	return g, nil
}

func describesNode(o *manifest.Object) bool { return o.Kind == "Node" || o.Kind == "CSINode" }

// share gives a group the budgets, quotas and classes that lie beside the
// alternatives in plain files. An entry point gets only those that the user named.
func (g *Group) share(from *Group, rest *bundle, isEntry bool) {
	has := map[manifest.Ref]bool{}
	for _, o := range g.Objects {
		has[o.Ref] = true
	}
	for _, m := range rest.members {
		if m.unit.kind != plainSeed || m.unit.unlisted || isEntry && !m.unit.named {
			continue
		}
		for _, o := range m.Objects {
			if !has[o.Ref] && !makesPods(o) && !describesNode(o) && toolOf(o).render == nil {
				has[o.Ref], g.Shared[o.String()], from.Shared[o.String()] = true, true, true
				g.Objects = append(g.Objects, o)
			}
		}
	}
}
