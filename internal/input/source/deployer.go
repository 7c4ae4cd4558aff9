package source

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/input/spelling"
)

// tool says how one kind of object deploys others.
type tool struct {
	render func(*deployer, context.Context) error
	// needs lists the objects that rendering looks up.
	needs func(*deployer) []manifest.Ref
	// isEntry is true for a kind that deploys folders of a repository.
	isEntry bool
}

var (
	fluxKustomizationKind = schema.GroupKind{Group: "kustomize.toolkit.fluxcd.io", Kind: "Kustomization"}
	fluxInstanceKind      = schema.GroupKind{Group: "fluxcd.controlplane.io", Kind: "FluxInstance"}
	helmReleaseKind       = schema.GroupKind{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"}
	applicationKind       = schema.GroupKind{Group: "argoproj.io", Kind: "Application"}
	applicationSetKind    = schema.GroupKind{Group: "argoproj.io", Kind: "ApplicationSet"}
)

// toolOf returns the zero tool for an object that deploys no others.
func toolOf(o *manifest.Object) tool {
	if _, custom := o.Value.(*unstructured.Unstructured); !custom {
		return tool{}
	}
	kind := o.Value.GetObjectKind().GroupVersionKind().GroupKind()
	switch kind {
	case fluxKustomizationKind:
		return tool{(*deployer).renderKustomization, (*deployer).kustomizationNeeds, true}
	case fluxInstanceKind:
		return tool{render: (*deployer).renderFluxInstance, isEntry: true}
	case helmReleaseKind:
		return tool{render: (*deployer).renderHelmRelease, needs: (*deployer).helmReleaseNeeds}
	case applicationKind:
		return tool{render: (*deployer).renderApplication, isEntry: true}
	case applicationSetKind:
		return tool{render: (*deployer).renderApplicationSet, isEntry: true}
	case schema.GroupKind{Group: "fluxcd.controlplane.io", Kind: "ResourceSet"},
		schema.GroupKind{Group: "helm.cattle.io", Kind: "HelmChart"},
		schema.GroupKind{Group: "helm.fluxcd.io", Kind: "HelmRelease"},
		schema.GroupKind{Group: "fleet.cattle.io", Kind: "GitRepo"},
		schema.GroupKind{Group: "kappctrl.k14s.io", Kind: "App"}:
		return refusing("berth does not render this kind; pipe what it deploys to `berth check -`")
	}
	for _, meant := range []schema.GroupKind{fluxKustomizationKind, helmReleaseKind, applicationKind, applicationSetKind} {
		if kind.Group == meant.Group && spelling.Resembles(kind.Kind, meant.Kind) {
			return refusing("its kind must be written " + meant.Kind)
		}
	}
	return tool{}
}

func refusing(cause string) tool {
	return tool{render: func(*deployer, context.Context) error { return errors.New(cause) }}
}

// deployer is an object that deploys others, on its way to being rendered. Only one goroutine uses it.
type deployer struct {
	*manifest.Object
	tool   tool
	unit   *unit
	repo   *repository
	parent *deployer
	// host is the cluster that holds it, and cluster the one that it deploys to.
	host, cluster string
	seen          bool
	// home is its folder, where it deploys the entry point itself.
	home string

	parts    []*part
	err      error
	reach    reach
	absences []absence
	// inputs holds what it took from other objects.
	inputs string
	// asksForClusters is true once it has read which clusters Argo CD knows.
	asksForClusters bool
}

type deployerKey struct {
	cluster string
	manifest.Ref
}

func (u *unit) deployersIn(parts []*part, parent *deployer) (found []*deployer) {
	for _, p := range parts {
		for _, o := range p.Objects {
			if t := toolOf(o); t.render != nil {
				found = append(found, &deployer{
					Object: o, tool: t, unit: u, repo: u.repo, parent: parent, host: p.cluster, cluster: p.cluster,
				})
			}
		}
	}
	return found
}

func (d *deployer) key() deployerKey { return deployerKey{d.host, d.Ref} }

func (d *deployer) title() string { return strings.Replace(d.String(), "/", " ", 1) }

func (d *deployer) unstructured() *unstructured.Unstructured {
	return d.Value.(*unstructured.Unstructured)
}

func (d *deployer) run(ctx context.Context) {
	if d.err = d.tool.render(d, ctx); d.err != nil {
		// A placeholder may be what a chart's schema or a path could not take.
		d.err = d.repo.withOpenVariables(d.err, d.unstructured().Object)
	}
}

// decode reads the spec into a struct.
func (d *deployer) decode(spec any) error { return decodeJSON(d.unstructured().Object["spec"], spec) }

func decodeJSON(value, into any) error {
	text := jsonOf(value)
	err := json.Unmarshal(text, into)
	mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err
	}
	// The error has the names of Go's fields, those of embedded structs too.
	var written []string
	for name := range strings.SplitSeq(mistyped.Field, ".") {
		if key := regexp.MustCompile(`(?i)"(` + regexp.QuoteMeta(name) + `)":`).FindSubmatch(text); key != nil {
			written = append(written, string(key[1]))
		}
	}
	return fmt.Errorf("its field %s cannot be a %s", cmp.Or(strings.Join(written, "."), "spec"), mistyped.Value)
}

func (d *deployer) warn(field, message string) { d.parts = append(d.parts, d.warning(field, message)) }

func (d *deployer) warning(field, message string) *part {
	at := d.Locate(field)
	warning := manifest.Warning{File: at.File, Line: at.Line, Message: d.title() + ": " + message}
	return &part{Set: &manifest.Set{Warnings: []manifest.Warning{warning}}}
}

// claim keeps a folder that could not be rendered from being checked without its settings.
func (d *deployer) claim(t *tree, folder string) {
	if t.layout == nil {
		d.reach.folders = append(d.reach.folders, folder)
	}
	for path, file := range t.copies {
		if isUnder(path, folder) {
			d.reach.read(file)
		}
	}
}

// destination is what the configuration says of the cluster that the deployer deploys to.
func (d *deployer) destination() Destination {
	return d.repo.destination(nameOn(d.unit.name, d.cluster))
}

// rivals reports whether another of the same name differs, and is not just this one before it was rendered.
func (d *deployer) rivals(earlier *deployer) bool {
	specOf := func(d *deployer) string { return string(jsonOf(d.unstructured().Object["spec"])) }
	asWritten := earlier.parent == nil && d.parent != nil &&
		earlier.Locate("metadata.name").File == d.Locate("metadata.name").File
	return specOf(d) != specOf(earlier) && !asWritten
}

func (d *deployer) isReady() bool { return len(d.missed()) == 0 }

// missed lists what it refers to, and neither the unit has so far nor it has rendered itself.
func (d *deployer) missed() (keys []deployerKey) {
	if d.tool.needs == nil {
		return nil
	}
	for _, ref := range d.tool.needs(d) {
		isWanted := func(o *manifest.Object) bool { return o.Ref == ref }
		holds := func(p *part) bool { return slices.ContainsFunc(p.Objects, isWanted) }
		if d.lookUp(ref) == nil && !slices.ContainsFunc(d.parts, holds) {
			keys = append(keys, deployerKey{d.host, ref})
		}
	}
	return keys
}

func (d *deployer) dependencies() (keys []deployerKey) {
	listed, _ := valueAt(d.unstructured().Object, "spec", "dependsOn").([]any)
	for _, other := range listed {
		namespace := cmp.Or(textAt(other, "namespace"), d.Namespace)
		keys = append(
			keys,
			deployerKey{d.host, manifest.Ref{Kind: d.Kind, Namespace: namespace, Name: textAt(other, "name")}},
		)
	}
	return keys
}

func (d *deployer) lookUp(ref manifest.Ref) *knownObject {
	return cmp.Or(d.unit.supplied.objects[deployerKey{"", ref}], d.unit.known.objects[deployerKey{d.host, ref}])
}

// knowledge holds the objects that Flux's objects refer to.
type knowledge struct {
	objects map[deployerKey]*knownObject
	// clusters holds those of them that declare a cluster to Argo CD.
	clusters map[deployerKey]*knownObject
}

func (k *knowledge) clone() knowledge {
	cloned := knowledge{map[deployerKey]*knownObject{}, map[deployerKey]*knownObject{}}
	maps.Copy(cloned.objects, k.objects)
	maps.Copy(cloned.clusters, k.clusters)
	return cloned
}

func (k *knowledge) put(key deployerKey, known *knownObject) {
	if k.objects == nil {
		*k = k.clone()
	}
	k.objects[key] = known
	if known.Kind == "Secret" && known.Value.(metav1.Object).GetLabels()["argocd.argoproj.io/secret-type"] == "cluster" {
		k.clusters[key] = known
	}
}

type knownObject struct {
	*manifest.Object
	// data is that of a ConfigMap or a Secret.
	data func() map[string]string
}

func (k *knowledge) add(cluster string, parts ...*part) {
	for _, p := range parts {
		for _, o := range p.Objects {
			group := o.Value.GetObjectKind().GroupVersionKind().Group
			if o.Kind != "ConfigMap" && o.Kind != "Secret" && !strings.HasSuffix(group, ".fluxcd.io") {
				continue
			}
			known := &knownObject{o, sync.OnceValue(func() map[string]string { return dataOf(o.Kind, writtenOf(o)) })}
			k.put(deployerKey{cluster, o.Ref}, known)
			for _, artifact := range artifactsOf(o) {
				k.put(deployerKey{cluster, artifact}, known)
			}
		}
	}
}

// dataIn is dataOf for an object that is one of some documents, or none of them.
func dataIn(all []*document, o manifest.Ref) (data map[string]string) {
	for _, d := range all {
		if ref := d.ref(); ref.Kind == o.Kind && ref.Name == o.Name && cmp.Or(ref.Namespace, o.Namespace) == o.Namespace {
			data = dataOf(o.Kind, d.mapping())
		}
	}
	return data
}

// dataOf gives the data of a ConfigMap or a Secret.
func dataOf(kind string, body map[string]any) map[string]string {
	data := map[string]string{}
	for _, field := range []string{"data", "stringData"} {
		entries, _ := body[field].(map[string]any)
		for key, value := range entries {
			text, isText := value.(string)
			if !isText {
				text = string(jsonOf(value))
			}
			if plain, err := base64.StdEncoding.DecodeString(text); err == nil && kind == "Secret" && field == "data" {
				text = string(plain)
			}
			data[key] = text
		}
	}
	return data
}

// isEncrypted knows a value of SOPS, and a whole file of it.
func isEncrypted(value string) bool { return strings.Contains(value, "ENC[AES256_GCM,") }
