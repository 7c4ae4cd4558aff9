package need

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds/quorum"
	"github.com/berth/berth/internal/kube/control"
)

// Index finds the needs of a catalog's workloads, each at first use. It may be used from many goroutines.
type Index struct {
	catalog    *control.Catalog
	statements []Statement

	services  cluster.Memo[*control.Workload, *Service]
	workloads cluster.Memo[string, []*control.Workload]
	groups    cluster.Memo[string, map[group][]*control.Workload]
}

// NewIndex returns an index in which later statements win over earlier ones.
func NewIndex(catalog *control.Catalog, statements []Statement) *Index {
	return &Index{catalog: catalog, statements: statements}
}

// group is the key of the workloads of a namespace that count as one: a stated name, or a recognised cluster.
type group struct{ stated, recognised string }

func (x *Index) groupOf(w *control.Workload) group {
	if name := x.statedFor(w).group.Text; name != "" {
		return group{stated: name}
	}
	if system := w.Latest().Object.Quorum(); system != nil {
		return group{recognised: system.Cluster(w.Latest().Revision.Labels)}
	}
	return group{}
}

func (x *Index) membersOf(w *control.Workload) []*control.Workload {
	key := x.groupOf(w)
	if key == (group{}) {
		return []*control.Workload{w}
	}
	members := x.groups.Get(w.Namespace, func() map[group][]*control.Workload {
		groups := map[group][]*control.Workload{}
		for _, other := range x.WorkloadsIn(w.Namespace) {
			if key := x.groupOf(other); key != (group{}) && !other.Manager.Finishes() {
				groups[key] = append(groups[key], other)
			}
		}
		return groups
	})[key]
	if !slices.Contains(members, w) {
		return []*control.Workload{w}
	}
	return members
}

// WorkloadsIn lists a namespace's workloads in order of name. The caller must not change the list.
func (x *Index) WorkloadsIn(namespace string) []*control.Workload {
	return x.workloads.Get(namespace, func() []*control.Workload {
		return x.catalog.WorkloadsIn(namespace, func(control.Sketch) bool { return true })
	})
}

// MayCountOthers is false only for a workload that is in no group and depends on none.
func (x *Index) MayCountOthers(s control.Sketch) bool {
	said := x.statedOn(s.Object, s.Object.Ref)
	return said.group.given() || said.dependsOn.given() || s.Object.Quorum() != nil
}

// Of returns what must run for a workload to be available.
func (x *Index) Of(w *control.Workload) *Service {
	return x.services.Get(w, func() *Service {
		s := &Service{Workload: w}
		s.Own, s.Mistakes = x.quorumOf(w)
		seen := slices.Clone(s.Own.Members)
		for i := 0; i < len(seen); i++ {
			statement := x.statedFor(seen[i]).dependsOn
			others, mistakes := x.dependenciesOf(seen[i], statement)
			if slices.Contains(s.Own.Members, seen[i]) {
				s.Mistakes = append(s.Mistakes, mistakes...)
			}
			for _, other := range others {
				if !slices.Contains(seen, other) {
					q, _ := x.quorumOf(other)
					q.Pods, q.Via = max(q.Pods, 1), &statement
					s.Dependencies, seen = append(s.Dependencies, q), append(seen, q.Members...)
				}
			}
		}
		return s
	})
}

// quorumOf takes the greatest need that a member states, else a majority if one is recognised, else the default.
func (x *Index) quorumOf(w *control.Workload) (q *Quorum, mistakes []string) {
	own := x.statedFor(w)
	q, mistakes = &Quorum{Members: x.membersOf(w), Group: own.group.Text}, own.mistakes
	if own.group.given() && q.Group == "" {
		mistakes = append(mistakes, GroupAnnotation+": the name is empty")
	}
	for _, member := range q.Members {
		q.Replicas += int(member.Latest().Replicas)
	}
	var statements []string
	var amounts []Amount
	for _, member := range q.Members {
		needs := x.statedFor(member).needs
		if !needs.given() {
			continue
		}
		amount, err := ParseAmount(needs.Text)
		if err != nil {
			mistakes = append(mistakes, fmt.Sprintf("%s of %s: %v", NeedsAnnotation, member.Name, err))
			continue
		}
		if !slices.Contains(amounts, amount) {
			amounts, statements = append(amounts, amount), append(statements, member.Name+" says "+needs.Text)
		}
		if pods := amount.Of(q.Replicas); q.Basis != Stated || pods > q.Pods || pods == q.Pods && member == w {
			q.Pods, q.Majority, q.Basis, q.Source = pods, amount == Majority, Stated, needs
		}
	}
	if len(amounts) > 1 {
		mistakes = append(mistakes, fmt.Sprintf("%s differs within %s (%s): the greatest, %s, is taken",
			NeedsAnnotation, q.Name(), fact.List(statements), fact.Count(q.Pods, "pod")))
	}
	// One server by itself is no quorum, whatever it runs.
	if q.Basis == Default && q.Replicas > 1 {
		q.Pods = 1
		q.recognise(w)
	}
	q.Group = cmp.Or(q.Group, "of "+w.Name)
	return q, mistakes
}

func (q *Quorum) recognise(w *control.Workload) {
	for _, member := range append([]*control.Workload{w}, q.Members...) {
		latest := member.Latest()
		if system := latest.Object.Quorum(); system != nil {
			image := max(quorum.Suspect(latest.Revision.Written), 0)
			field := fmt.Sprintf("%scontainers[%d].image", latest.Revision.Path, image)
			q.Pods, q.Majority, q.Basis, q.System = Majority.Of(q.Replicas), true, Recognised, system.Name
			q.Source = Value{Object: latest.Revision.Object, Field: field}
			return
		}
	}
}

func (x *Index) dependenciesOf(w *control.Workload, statement Value) (found []*control.Workload, mistakes []string) {
	if !statement.given() {
		return nil, nil
	}
	for text := range strings.SplitSeq(strings.TrimSuffix(statement.Text, ","), ",") {
		ref, err := ParseWorkload(text, w.Namespace)
		if err == nil {
			var others []*control.Workload
			others, err = x.resolve(ref)
			found = append(found, others...)
		}
		if err != nil {
			mistakes = append(mistakes, fmt.Sprintf("%s of %s: %v", DependsOnAnnotation, w.Name, err))
		}
	}
	return found, mistakes
}

func (x *Index) resolve(ref manifest.Ref) ([]*control.Workload, error) {
	switch other := x.catalog.Workload(ref); {
	case other == nil:
		// A custom resource stands for all that its operator makes.
		if made := slices.DeleteFunc(slices.Clone(x.WorkloadsIn(ref.Namespace)), func(w *control.Workload) bool {
			resource := w.Latest().Object.Resource()
			return resource == nil || resource.Ref != ref || w.Manager.Finishes()
		}); len(made) > 0 {
			return made, nil
		}
		return nil, fmt.Errorf("there is no %s in the manifests or the cluster%s", ref, x.nearMiss(ref))
	case other.Manager.Finishes():
		return nil, fmt.Errorf("%s runs to an end, and so is not a service to depend on", ref)
	default:
		return []*control.Workload{other}, nil
	}
}

// nearMiss names a workload of another kind, or one whose name only goes on or stops short.
func (x *Index) nearMiss(ref manifest.Ref) string {
	for _, other := range x.WorkloadsIn(ref.Namespace) {
		if strings.HasPrefix(other.Name, ref.Name) || strings.HasPrefix(ref.Name, other.Name) && other.Kind == ref.Kind {
			return fmt.Sprintf("; there is %s/%s", other.Kind, other.Name)
		}
	}
	return ""
}
