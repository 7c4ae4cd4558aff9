package manifest

import (
	"cmp"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth/berth/internal/kinds"
)

// Tracks are the labels that an Argo Rollout adds to its template's. The pods
// of an update have Canary until they are promoted, and all others have Stable.
type Tracks struct{ Stable, Canary map[string]string }

// trackKeys names, for each strategy, the metadata of the stable pods and of the new.
var trackKeys = map[string][2]string{
	"canary":    {"stableMetadata", "canaryMetadata"},
	"blueGreen": {"activeMetadata", "previewMetadata"},
}

// tracksOf returns nil for a strategy that adds no labels.
func tracksOf(name string, strategy *node) *Tracks {
	read := func(key string) map[string]string {
		found := map[string]string{}
		if written := strategy.get(key, "labels"); written != nil {
			for _, m := range written.members {
				found[m.key] = m.value.text
			}
		}
		return found
	}
	tracks := Tracks{read(trackKeys[name][0]), read(trackKeys[name][1])}
	if len(tracks.Stable)+len(tracks.Canary) == 0 {
		return nil
	}
	return &tracks
}

// AsStable returns the labels of a template's pods at rest. There may be no tracks.
func (t *Tracks) AsStable(template map[string]string) map[string]string {
	if t == nil {
		return template
	}
	return labels.Merge(template, t.Stable)
}

// AsCanary turns the labels of pods at rest into those that new pods have during an update.
func (t *Tracks) AsCanary(stable map[string]string) map[string]string {
	canary := maps.Clone(stable)
	if t != nil {
		maps.DeleteFunc(canary, func(key, _ string) bool { _, added := t.Stable[key]; return added })
		maps.Copy(canary, t.Canary)
	}
	return canary
}

// workloadRef names the workload whose pod template a Rollout uses.
type workloadRef struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

func (w *workloadRef) missing() string {
	return "spec.workloadRef: " + w.Kind + " " + w.Name + " is not in the input, so the pod template is not known"
}

// lendTemplates completes the Rollouts that have a workloadRef.
func lendTemplates(objects []*Object, index map[identity]int) {
	for i, o := range objects {
		if o.borrows == nil {
			continue
		}
		if at, ok := index[identity{Ref: Ref{Kind: o.borrows.Kind, Namespace: o.Namespace, Name: o.borrows.Name}}]; ok {
			objects[i] = o.withTemplateOf(objects[at])
		}
	}
}

func (o *Object) withTemplateOf(lender *Object) *Object {
	workload, _ := kinds.Read(lender.Value)
	template := workload.Template
	if template == nil || len(template.Spec.Containers) == 0 {
		return o
	}
	deployment := o.Value.(*appsv1.Deployment).DeepCopy()
	deployment.Spec.Template = *template.DeepCopy()
	deployment.Spec.Template.Labels = o.Tracks.AsStable(deployment.Spec.Template.Labels)
	selector := &metav1.LabelSelector{MatchLabels: template.Labels}
	if from, ok := lender.Value.(*appsv1.Deployment); ok {
		selector = from.Spec.Selector
	}
	deployment.Spec.Selector = cmp.Or(deployment.Spec.Selector, selector)

	whole := *o
	whole.Value, whole.Unknown = deployment, lender.Unknown
	isMissing := func(remark string) bool { return remark == o.borrows.missing() }
	whole.Unmodelled = slices.DeleteFunc(slices.Clone(o.Unmodelled), isMissing)
	if o.Source != nil {
		whole.Source = borrowedSource{o.Source, lender}
	}
	return &whole
}

type borrowedSource struct {
	Source
	lender *Object
}

func (s borrowedSource) Locate(field string) Position {
	if _, ok := cutField(field, "spec.template"); ok {
		return s.lender.Locate(field)
	}
	return s.Source.Locate(field)
}
