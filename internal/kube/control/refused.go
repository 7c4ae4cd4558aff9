package control

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/input/trim"
	"github.com/berth/berth/internal/kube/admit"
)

// failure is a controller's report that the API server refuses its pods.
type failure struct {
	object *manifest.Object
	// by names the policy, and is empty where the report does not.
	by string
}

// refuser is a reason for a refusal, as trim.CreationFailure words it.
type refuser struct {
	words string
	// modelled is true where package admit works the refusal out, under the manifests' policies too.
	modelled bool
	// mendedBy lists the kinds that manifests could change to end it.
	mendedBy []string
}

var refusers = []refuser{
	{words: "quota: ", modelled: true},
	{words: "usage per ", modelled: true},
	{words: "limit to request ratio", modelled: true},
	{words: "less than or equal to ", modelled: true},
	{words: "node label selector conflicts", mendedBy: []string{"Namespace"}},
	{words: "RuntimeClass ", modelled: true},
	{words: "PriorityClass ", modelled: true},
	{words: "violates PodSecurity", modelled: true},
	{words: "security context constraint", mendedBy: []string{"SecurityContextConstraints", "RoleBinding"}},
	{words: "webhook ", mendedBy: []string{"ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"}},
	{
		words:    "ValidatingAdmissionPolicy ",
		mendedBy: []string{"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"},
	},
}

func (f *failure) refuser() refuser {
	if i := slices.IndexFunc(refusers, func(r refuser) bool { return strings.Contains(f.by, r.words) }); i >= 0 {
		return refusers[i]
	}
	return refuser{}
}

func (f *failure) String() string {
	return "ReplicaFailure of " + f.object.Kind + " " + f.object.Name + ": " + cmp.Or(f.by, "admission refuses its pods")
}

// believeFailure takes a controller's word that a revision's pods are refused, by something that berth cannot see.
// The workload's own object, which may be nil, speaks for a revision that has no ReplicaSet at hand.
func (c *Catalog) believeFailure(w *Workload, revision *Revision, own *manifest.Object) {
	object := cmp.Or(revision.record, own)
	if object == nil {
		return
	}
	by, failed := trim.CreationFailure(object.Value)
	if !failed {
		return
	}
	w.failure = &failure{object, by}
	reason := w.failure.refuser()
	mended := slices.ContainsFunc(reason.mendedBy, func(kind string) bool { return len(c.View.AppliedOfKind(kind)) > 0 })
	if account, lacks := trim.MissingAccount(by); lacks {
		mended = admit.SuppliesAccount(c.View, w.Namespace, account)
	}
	switch {
	case reason.modelled:
	case mended:
		w.noteUnknown(always, w.failure.String()+"; the manifests are taken to mend that")
	default:
		revision.failure = w.failure
	}
}

// reportedRefusal returns why the cluster refuses the pods of a revision, or "".
func (r *Revision) reportedRefusal(facts *fact.Set) string {
	f := r.failure
	if f == nil || !facts.Holds(fact.Fact{
		Object: f.object, Field: "status.conditions",
		Says: fact.Saying("reports that its pods are refused: " + cmp.Or(f.by, "see its condition ReplicaFailure")),
	}) {
		return ""
	}
	return f.String()
}
