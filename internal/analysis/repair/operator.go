package repair

import (
	"encoding/json"
	"slices"

	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds/profile"
)

// onResource turns an edit of an operator's object into the edit of the custom resource that would bring it about.
// The step has no patch if there is none.
func (s *situation) onResource(o *manifest.Object, d *draft, words wording) step {
	var wanted map[string]any
	if json.Unmarshal(d.text, &wanted) != nil {
		return step{object: o}
	}
	edits, ok := o.Made.Content.Edits(wanted)
	if !ok {
		return step{object: o}
	}
	next := s.resourceStep(o, edits, words)
	next.immutable = d.touchesImmutable(o.Kind)
	return next
}

func (s *situation) resourceStep(o *manifest.Object, edits []profile.Edit, words wording) step {
	isElsewhere := func(e profile.Edit) bool { return e.Resource != edits[0].Resource }
	if len(edits) == 0 || slices.ContainsFunc(edits, isElsewhere) {
		return step{object: o}
	}
	resource := o.Made.Resources[edits[0].Resource]
	d := newDraft(resource)
	for _, e := range edits {
		switch field := path(manifest.Steps(e.Field)); {
		case e.Append:
			d.push(field, asJSON(e.Content))
		case e.Content == nil:
			d.remove(field)
		default:
			d.set(field, asJSON(e.Content))
		}
	}
	whose := nameOf(resource.Ref)
	if resource.InCluster() && s.start.manifests != nil {
		whose = "the cluster's " + whose
	}
	return step{
		summary: words.summary, givesUp: words.givesUp, subject: resource.String() + d.subject(),
		object: resource, made: o.Made, whose: whose, named: resource.Ref != s.workload,
		owner: ownerOf(resource), inCluster: resource.InCluster(), document: d.document, patch: d.patch,
	}
}

// followProfile offers the changes that the profile of a workload's operator suggests.
func (s *situation) followProfile(w *workload) {
	if w.Resource() == nil {
		return
	}
	for _, suggested := range w.Made.Remedies {
		s.offers = append(s.offers, remedy{costLeeway, 1, func(int) step {
			return s.resourceStep(w.Object, []profile.Edit{suggested.Edit}, wording{suggested.Summary, suggested.GivesUp})
		}})
	}
}

// remade has the operator make its objects anew from a changed resource. It returns nil if that is not valid.
func (t trial) remade(made *manifest.Made, changed *manifest.Object) *trial {
	objects, err := made.Again(changed)
	if err != nil {
		return nil
	}
	t.manifests = slices.DeleteFunc(slices.Clone(t.manifests), func(o *manifest.Object) bool {
		return o.Resource() != nil && o.Resource().Ref == made.By.Ref
	})
	if t.manifests = append(t.manifests, objects...); t.site.isShape() {
		t.loaded = nil
	}
	return &t
}
