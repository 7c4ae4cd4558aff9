// Package adapt fits manifests to one cluster with the packages topology and
// spread, and writes the changes into the manifests' own text.
package adapt

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/edit"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/input/source"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/topology"
)

// Options holds the user's choices.
type Options struct {
	// MaxReplicas is the cap; 0 stands for each Deployment's own replicas.
	MaxReplicas int
	// ControlPlane takes every Deployment for a component of the control plane.
	ControlPlane bool
	// Namespace is that of objects which name none.
	Namespace string
	// Annotate also writes the changes and warnings on the objects, for a caller that hides stderr.
	Annotate bool
}

// Result is the adapted manifests, and what to tell the user.
type Result struct {
	Output []byte
	// Changes has a line for each change, and Warnings one for each thing that was left and needs a look.
	Changes, Warnings []string
}

// Files adapts files to the cluster that build gives for their objects.
func Files(input []source.Text, build func([]*manifest.Object) inventory.Cluster, options Options) (*Result, error) {
	p := &planner{options: options, edits: map[manifest.Ref]*edit.Change{}}
	var files []source.Text
	var sets []*manifest.Set
	for _, file := range input {
		p.passOn(file.Warnings)
		if file.Data == nil {
			continue
		}
		switch set, err := p.read(&file); {
		case file.InFolder && errors.Is(err, manifest.ErrNotManifest):
			p.result.Warnings = append(p.result.Warnings, file.Name+": passed over: "+manifest.Errors(err)[0].Cause)
		case err != nil:
			return nil, err
		default:
			files, sets = append(files, file), append(sets, set)
		}
	}
	all, err := manifest.Join(manifest.Manifests, sets...)
	if err != nil {
		return nil, err
	}
	p.passOn(all.Warnings)
	target := build(all.Objects)
	var away []string
	target.Objects, away = backInService(target.Objects)
	if err := p.plan(target, all.Objects); err != nil {
		return nil, err
	}
	if options.Annotate {
		err := errors.Join(
			p.annotate(changesAnnotation, p.result.Changes),
			p.annotate(warningsAnnotation, p.result.Warnings),
		)
		if err != nil {
			return nil, err
		}
	}
	// This is no annotation, so that the output is the same during a drain.
	if len(away) > 0 {
		p.result.Warnings = append(p.result.Warnings, "nodes that are cordoned or not ready still count: "+fact.List(away))
	}

	texts := make([][]byte, len(files))
	for i, file := range files {
		if texts[i], err = edit.Apply(file.Name, file.Data, p.editsFor(sets[i])...); err != nil {
			return nil, err
		}
	}
	if p.result.Output, err = edit.Join(texts...); err != nil {
		return nil, err
	}
	return &p.result, nil
}

type planner struct {
	options   Options
	catalog   *control.Catalog
	view      *cluster.View
	topology  topology.Cluster
	manifests []*manifest.Object
	edits     map[manifest.Ref]*edit.Change
	result    Result
}

// read gives a file that the API server would refuse a second chance, without
// minDomains on its soft spreads.
func (p *planner) read(file *source.Text) (*manifest.Set, error) {
	readAs := func(role manifest.Role) (*manifest.Set, error) {
		return manifest.ReadPart(
			file.Name,
			bytes.NewReader(file.Data),
			manifest.Options{Namespace: p.options.Namespace, Role: role},
		)
	}
	set, refusal := readAs(manifest.Manifests)
	if refusal == nil {
		return set, nil
	}
	unchecked, err := readAs(manifest.Cluster)
	if err != nil {
		return nil, refusal
	}
	changes := p.dropSoftMinDomains(unchecked.Objects)
	if file.Data, err = edit.Apply(file.Name, file.Data, changes...); err != nil {
		return nil, refusal
	}
	if set, err = readAs(manifest.Manifests); err != nil {
		return nil, refusal // its lines are those of the user's file
	}
	return set, nil
}

func (p *planner) plan(target inventory.Cluster, manifests []*manifest.Object) (err error) {
	for _, kind := range []string{"Node", "Infrastructure", "HorizontalPodAutoscaler", "PodDisruptionBudget"} {
		if slices.Contains(target.Unread, kind) {
			return fmt.Errorf("cannot adapt to %s: its objects of kind %s could not be read", target.Name, kind)
		}
	}
	p.catalog = control.NewCatalog(cluster.New(target), nil, manifests)
	p.view, p.manifests = p.catalog.View, manifests
	var infrastructure runtime.Object
	if o := p.view.Find(manifest.Ref{Kind: "Infrastructure", Name: "cluster"}); o != nil {
		infrastructure = o.Value
	}
	if p.topology, err = topology.NewCluster(infrastructure, p.view.NodesFor(&corev1.PodSpec{})); err != nil {
		return fmt.Errorf("cannot adapt to %s: %w", target.Name, err)
	}
	for _, o := range manifests {
		if err := p.fit(o); err != nil {
			at := o.Locate("metadata.name")
			return fmt.Errorf("%s:%d: %s: %w", at.File, at.Line, o, err)
		}
	}
	return nil
}

func (p *planner) fit(o *manifest.Object) error {
	if _, ok := cluster.WorkloadOf(o); !ok {
		return nil
	}
	if why, err := whyNotEditable(o); why != "" || err != nil {
		p.warn(o, "left as it is: %s", why)
		return err
	}
	// The patch starts from the replicas that an apply leaves, so that a change to 1 is written too.
	applied, known := *o, p.catalog.Workload(o.Ref)
	if o.OmitsReplicas() {
		applied.Value = o.Value.DeepCopyObject()
		*kinds.Of(applied.Value).Scale = int32(known.Latest().Definition().Replicas)
	}
	fitted := applied
	fitted.Value = applied.Value.DeepCopyObject()
	w, _ := cluster.WorkloadOf(&fitted)
	if _, most, ok := known.Scale(); ok {
		w.Replicas = int(most)
	}
	if deployment, ok := fitted.Value.(*appsv1.Deployment); ok {
		if err := p.fitDeployment(w, deployment); err != nil {
			return err
		}
	} else {
		p.fitSpread(w)
		p.warnOfLimit(w)
	}
	return p.record(&applied, fitted.Value)
}

// whyNotEditable finds the objects that are not written as what berth reads them as.
func whyNotEditable(o *manifest.Object) (string, error) {
	data, err := o.Written()
	if err != nil {
		return "", err
	}
	var written struct {
		Kind     string
		Metadata struct{ GenerateName, Name string }
	}
	if err := json.Unmarshal(data, &written); err != nil {
		return "", err
	}
	_, readAsDeployment := o.Value.(*appsv1.Deployment)
	switch {
	case readAsDeployment && written.Kind != "Deployment" && written.Kind != "":
		return "adapt does not edit a " + written.Kind, nil
	case written.Metadata.Name == "":
		return "it has no name of its own", nil
	}
	return "", nil
}

// record notes the patch that turns an object into its fitted value.
func (p *planner) record(o *manifest.Object, fitted runtime.Object) error {
	patch, err := difference(o.Value, fitted)
	if len(patch) > 0 {
		p.editOf(o.Ref).Patch = patch
	}
	return err
}

func (p *planner) editOf(ref manifest.Ref) *edit.Change {
	if p.edits[ref] == nil {
		p.edits[ref] = &edit.Change{Object: ref}
	}
	return p.edits[ref]
}

// editsFor patches an object in every file that has it, and adds a new object only once.
func (p *planner) editsFor(set *manifest.Set) []edit.Change {
	var changes []edit.Change
	for _, o := range set.Objects {
		change := p.edits[o.Ref]
		if change != nil && !slices.ContainsFunc(changes, func(c edit.Change) bool { return c.Object == o.Ref }) {
			changes = append(changes, *change)
			change.Add = nil
		}
	}
	return changes
}

func counted(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
