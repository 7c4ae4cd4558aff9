package operator

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/kinds/profile"
)

const annotationPrefix = "berth.dev/"

func (f *family) refOf(product profile.Product) manifest.Ref {
	return manifest.Ref{Kind: product.Kind, Namespace: f.resource.Namespace, Name: product.Name}
}

func (f *family) makesBarePods(kind string) bool {
	return f.profile.PodOwner != nil && f.profile.PodOwner.Kind == kind
}

// annotationsFor gives a workload the needs that the profile states, and then berth's annotations of the resources.
func (f *family) annotationsFor(product profile.Product) map[string]any {
	annotations := map[string]any{}
	if !isWorkload(product) {
		return annotations
	}
	for key, value := range map[string]*profile.Value{"needs": product.Needs, "group": product.Group} {
		if value.Exists() {
			annotations[annotationPrefix+key] = fmt.Sprint(value.Content())
		}
	}
	own := f.resources()[product.Spec.Origin.Resource]
	for _, resource := range []*manifest.Object{f.resource, own} {
		if resource == nil {
			continue
		}
		for key, value := range resource.Value.(metav1.Object).GetAnnotations() {
			if strings.HasPrefix(key, annotationPrefix) {
				annotations[key] = value
			}
		}
	}
	return annotations
}

// build reads an object's content, whose spec is given apart.
func (f *family) build(
	result *profile.Result, product profile.Product, content map[string]any, spec *profile.Value, role manifest.Role,
) (*manifest.Object, []manifest.Warning, error) {
	metadata := content["metadata"].(map[string]any)
	annotations := f.annotationsFor(product)
	if written, ok := metadata["annotations"].(map[string]any); ok {
		maps.Copy(written, annotations)
	} else {
		metadata["annotations"] = annotations
	}
	made := &manifest.Made{
		By: f.resource, Resources: f.resources(), Remedies: result.Remedies,
		Content: profile.Following(product.Spec.Origin, content).With("spec", spec),
		Again: func(changed *manifest.Object) ([]*manifest.Object, error) {
			objects, _, err := f.with(changed).apply()
			return objects, err
		},
	}
	builtIn := product.Kind
	if f.makesBarePods(product.Kind) {
		builtIn = setKind
	}
	o, warnings, err := manifest.Make(made, builtIn, product.Kind, role)
	if err == nil && isWorkload(product) {
		o.Unmodelled = slices.Concat(result.Unmodelled, f.unmodelled)
	}
	return o, warnings, err
}

// guess makes an object from the profile alone.
func (f *family) guess(result *profile.Result, product profile.Product) (*manifest.Object, []manifest.Warning, error) {
	spec := product.Spec
	if labels := spec.At("template", "metadata", "labels"); isWorkload(product) && !spec.At("selector").Exists() {
		spec = spec.With("selector", profile.Following(spec.Origin, map[string]any{"matchLabels": labels.Content()}))
	}
	content := map[string]any{"metadata": map[string]any{"name": product.Name, "namespace": f.resource.Namespace}}
	o, warnings, err := f.build(result, product, content, spec, manifest.Manifests)
	if err == nil && f.cluster.existing().uneven[o.Ref] {
		o.Unmodelled = append(o.Unmodelled, "the change to the resource: its running pods differ, and are taken as they are")
	}
	return o, warnings, err
}

// immutable lists the fields of a workload's spec that an operator leaves as they are, or changes by making it anew.
var immutable = []string{"selector", "volumeClaimTemplates", "podManagementPolicy", "ordinals"}

// update lays a change of the profile's result over the operator's real object.
func (f *family) update(
	result *profile.Result, actual *manifest.Object, before *profile.Value, product profile.Product,
) (*manifest.Object, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(actual.Value)
	if err != nil {
		return nil, err
	}
	observed, after := profile.Following(product.Spec.Origin, content).At("spec"), product.Spec
	spec := profile.Overlay(observed, before, after)
	if isWorkload(product) {
		for _, key := range immutable {
			spec = spec.With(key, profile.Overlay(observed.At(key), after.At(key), after.At(key)))
		}
	}
	// An operator that deletes pods itself has its StatefulSet say OnDelete.
	if observed.At("updateStrategy", "type").Text() == string(appsv1.OnDeleteStatefulSetStrategyType) {
		if order := after.At("updateStrategy"); order.At("type").Exists() {
			spec = spec.With("updateStrategy", order)
		}
	}
	o, _, err := f.build(result, product, content, spec, manifest.Cluster)
	if err == nil && actual.Made != nil {
		o.Made.Pods, o.Made.Running = actual.Made.Pods, actual
	}
	return o, err
}

// counterparts finds the real object of each product, or nil. An operator that replaces
// a member under a new name still has one with the resource as its owner and the same labels.
func (f *family) counterparts(result *profile.Result) []*manifest.Object {
	e := f.cluster.existing()
	actual := make([]*manifest.Object, len(result.Products))
	for i, product := range result.Products {
		if o := e.byRef[f.refOf(product)]; o != nil && !isRetired(o) {
			actual[i] = o
		}
	}
	for i, product := range result.Products {
		labels, _ := product.Spec.At("template", "metadata", "labels").Content().(map[string]any)
		for _, o := range e.owned[f.resource.Ref] {
			if actual[i] == nil && o.Kind == product.Kind && !slices.Contains(actual, o) && hasLabels(o, labels) {
				actual[i] = o
			}
		}
	}
	return actual
}

func hasLabels(o *manifest.Object, labels map[string]any) bool {
	workload, _ := kinds.Read(o.Value)
	for key, value := range labels {
		if workload.Labels[key] != value {
			return false
		}
	}
	return len(labels) > 0
}

// leftOver retires the real objects that the operator would delete, or that a hand-over makes needless.
func (f *family) leftOver(before *profile.Result, made []*manifest.Object) []*manifest.Object {
	e := f.cluster.existing()
	var candidates []*manifest.Object
	if before != nil {
		candidates = f.counterparts(before)
	}
	for _, o := range e.owned[f.resource.Ref] {
		// A profile that leaves daemons out leaves their budgets out too.
		if o = e.byRef[o.Ref]; o.Kind == budgetKind && (isRetired(o) || before == nil && f.profile.HandOver != nil) {
			candidates = append(candidates, o)
		}
	}
	var retired []*manifest.Object
	for _, o := range candidates {
		isMade := func(other *manifest.Object) bool { return other.Ref == o.Ref }
		if o != nil && o.Kind != claimKind && !slices.ContainsFunc(slices.Concat(made, retired), isMade) {
			gone := retire(o)
			gone.Made = &manifest.Made{By: f.resource, Content: profile.Following(profile.Origin{}, nil)}
			if o.Made != nil {
				gone.Made.Pods, gone.Made.Running = o.Made.Pods, o
			}
			retired = append(retired, gone)
		}
	}
	return retired
}

// retire stands in for deleting an object, which manifests cannot do:
// a budget selects nothing, and a workload has no pods.
func retire(o *manifest.Object) *manifest.Object {
	gone := *o
	gone.Value = o.Value.DeepCopyObject()
	if budget, ok := gone.Value.(*policyv1.PodDisruptionBudget); ok {
		budget.Spec.Selector = nil
	} else if workload, _ := kinds.Read(gone.Value); workload.Scale != nil {
		*workload.Scale = 0
	}
	return &gone
}

func isRetired(o *manifest.Object) bool {
	budget, ok := o.Value.(*policyv1.PodDisruptionBudget)
	return ok && budget.Spec.Selector == nil
}
