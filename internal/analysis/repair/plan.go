package repair

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/report"
)

// step is one edit of an object, or one addition to the cluster.
type step struct {
	summary, givesUp string
	// gist, if set, is the summary as it holds for many workloads.
	gist string
	// subject names what the step changes. A plan changes nothing twice.
	subject string
	cost    cost

	// object is nil for an addition.
	object *manifest.Object
	// made is set where object is a custom resource, whose operator then makes its objects anew.
	made *manifest.Made
	// whose words the object. named is false where it goes without saying, as the finding's own workload does.
	whose string
	named bool
	// owner names what owns the object. The change is then to be asked of the owner, and has no patch.
	owner string
	// document names what patch applies to. It is object's name, unless another kind embeds it.
	document  manifest.Ref
	patch     []report.PatchOperation
	fields    []path
	immutable bool
	// inCluster is true where object is not among the user's manifests.
	inCluster bool

	adds []*manifest.Object
	// creates is a new object of the manifests, which is written as text beside object.
	creates *manifest.Object
	text    json.RawMessage
}

// changesCluster reports whether the step edits what no manifest can change.
func (s step) changesCluster() bool {
	return s.inCluster && slices.Contains([]string{"Node", "PersistentVolume", "PersistentVolumeClaim"}, s.object.Kind)
}

func (s step) onlyChangesPace() bool {
	return len(s.fields) > 0 && !slices.ContainsFunc(s.fields, func(field path) bool {
		return !field.under("spec", "strategy") && !field.under("spec", "updateStrategy")
	})
}

// givesUpRule is false for Karpenter's annotation, which is a last resort and yet places no pod.
func (s step) givesUpRule() bool {
	return s.cost >= costLastResort && (len(s.fields) != 1 || s.fields[0].last() != doNotDisrupt)
}

// plan is steps in the order in which they are taken.
type plan []step

func (p plan) cost() (sum cost) {
	for _, s := range p {
		sum += s.cost
	}
	return sum
}

func (p plan) changes(subject string) bool {
	return slices.ContainsFunc(p, func(s step) bool { return s.subject == subject })
}

// reaches reports whether some step is this invasive.
func (p plan) reaches(level cost) bool {
	return slices.ContainsFunc(p, func(s step) bool { return s.cost >= level })
}

func (p plan) onlyPatches() bool {
	return !slices.ContainsFunc(p, func(s step) bool { return s.object == nil })
}

func (p plan) onlyManifests() bool {
	return !p.meetsOwner() && !slices.ContainsFunc(p, func(s step) bool { return s.object == nil || s.inCluster })
}

func (p plan) meetsOwner() bool {
	return slices.ContainsFunc(p, func(s step) bool { return s.owner != "" })
}

// summary words the steps. One that edits several objects names each.
func (p plan) summary() string {
	several := slices.ContainsFunc(p, func(s step) bool { return s.whose != p[0].whose && s.object != nil })
	parts := make([]string, len(p))
	for i, s := range p {
		switch parts[i] = s.summary; {
		case s.owner != "":
			parts[i] = fmt.Sprintf("have %s, which owns %s, %s", s.owner, s.whose, s.summary)
		case s.object != nil && s.creates == nil && (s.named || several):
			parts[i] += " in " + s.whose
		}
	}
	return joinSteps(parts)
}

// gist is the summary without the names of objects, and so the same for like workloads.
func (p plan) gist() string {
	parts := make([]string, len(p))
	for i, s := range p {
		if parts[i] = cmp.Or(s.gist, s.summary); s.named {
			parts[i] += " in the " + s.object.Kind
		}
	}
	return joinSteps(parts)
}

func joinSteps(parts []string) string {
	if last := len(parts) - 1; last > 0 {
		parts[last] = "and " + parts[last]
	}
	return strings.Join(parts, ", ")
}

// signature is equal for plans that make the same change.
func (p plan) signature() string {
	var text strings.Builder
	for _, s := range p {
		fmt.Fprintln(&text, s.subject, s.summary)
		for _, operation := range s.patch {
			fmt.Fprintln(&text, operation.Op, operation.Path, string(operation.Value))
		}
	}
	return text.String()
}

// Edit is a patch to one object of the manifests.
type Edit struct {
	Object *manifest.Object
	// Document names what Patch applies to: Object, or the ClusterServiceVersion that embeds it.
	Document manifest.Ref
	Patch    []report.PatchOperation
	// Creates is nil, or Document is new: this is its text, which goes beside Object.
	Creates json.RawMessage
}

// edits joins the patches of each object.
func (p plan) edits() []Edit {
	var edits []Edit
	for _, s := range p {
		i := slices.IndexFunc(edits, func(e Edit) bool { return e.Document == s.document })
		if i < 0 {
			i, edits = len(edits), append(edits, Edit{Object: s.object, Document: s.document, Creates: s.text})
		}
		edits[i].Patch = append(edits[i].Patch, s.patch...)
	}
	return edits
}

// checked is a trial that has passed.
type checked struct {
	*trial
	// uncovered lists the workload's warnings that a graver finding hid.
	uncovered []string
	// sampled lists the scenarios whose search was not exhaustive.
	sampled []string
	// remains is the message of the note that the finding has become, if it has.
	remains string
	// after is the change to the cluster on top of which the trial was checked.
	after string
	// among counts the other workloads whose fixes were in place when it was checked.
	among int
}

// fix words a plan. It has a patch only if the patch is the whole repair, and is to the
// manifests or, where the cluster's own workloads are checked, to live objects.
func (c checked) fix(live bool) report.Fix {
	fix := report.Fix{After: c.after}
	var losses []string
	for _, s := range c.plan {
		fix.Immutable = fix.Immutable || s.immutable
		if s.givesUp != "" && !slices.Contains(losses, s.givesUp) {
			losses = append(losses, s.givesUp)
		}
	}
	if c.remains != "" {
		losses = append(losses, "a note remains ("+c.remains+")")
	}
	if len(c.uncovered) > 0 {
		losses = append(losses, "then expect a warning for "+strings.Join(c.uncovered, ", "))
	}
	if c.among > 0 {
		losses = append(losses, "it was checked only together with the fixes of "+fact.Count(c.among, "other workload"))
	}
	if len(c.sampled) > 0 {
		losses = append(losses, "its check of "+strings.Join(c.sampled, ", ")+" was not exhaustive")
	}
	fix.Summary, fix.GivesUp = c.plan.summary(), strings.Join(losses, "; ")
	if c.plan.onlyManifests() || live && c.plan.onlyPatches() && !c.plan.meetsOwner() {
		for _, e := range c.plan.edits() {
			switch {
			case e.Creates != nil:
				fix.Creates = append(fix.Creates, e.Creates)
			case fix.Object == "":
				fix.Object, fix.Patch = e.Document.String(), e.Patch
			default:
				fix.Also = append(fix.Also, report.Edit{Object: e.Document.String(), Patch: e.Patch})
			}
		}
	}
	return fix
}
