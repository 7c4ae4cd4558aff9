package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/berth/berth/internal/input/trim"
	"github.com/berth/berth/internal/input/validate"
	"github.com/berth/berth/internal/kinds"
)

// draft is an object on its way from text to an Object.
type draft struct {
	// root is nil for an object that is decoded without a tree, from the JSON in text.
	root   *node
	text   []byte
	meta   metav1.TypeMeta
	source Source
	origin written
	// name is the object's, once it is known.
	name string
	// olderVersion is set for an object that is written in another version than it is read as.
	olderVersion        string
	unknown, unmodelled []string
	// translated is true for another kind that is read as a Deployment.
	translated bool
	borrows    *workloadRef
	tracks     *Tracks
}

func (dr *draft) say(field, message string) Warning {
	name := cmp.Or(dr.name, dr.root.stringAt("metadata", "name"))
	w := Warning{Message: strings.TrimSpace(shorten(dr.meta.Kind)+" "+shorten(name)) + ": " + message}
	if e, ok := dr.source.(*excerpt); ok && e.root != nil { // with no search for the line's text
		found, _ := e.root.follow(field)
		w.File, w.Line = e.archive.file, found.line
	} else if dr.source != nil {
		at := dr.source.Locate(field)
		w.File, w.Line = at.File, at.Line
	}
	return w
}

func (d *decoder) warn(dr *draft, field, format string, args ...any) {
	d.Warnings = append(d.Warnings, dr.say(field, fmt.Sprintf(format, args...)))
}

func (d *decoder) fail(dr *draft, field, format string, args ...any) {
	w := dr.say(field, fmt.Sprintf(format, args...))
	d.errors = append(d.errors, &Error{File: w.File, Line: w.Line, Cause: w.Message})
}

// complain fails for manifests, and warns for a cluster, whose objects exist whatever berth thinks of them.
func (d *decoder) complain(dr *draft, field, format string, args ...any) {
	if d.opts.Role == Manifests {
		d.fail(dr, field, format, args...)
	} else {
		d.warn(dr, field, format, args...)
	}
}

func (d *decoder) build(dr *draft) {
	name := dr.root.stringAt("metadata", "name")
	if d.opts.Role == Manifests && !d.keepAll && isTestHook(dr.root.stringAt("metadata", "annotations", helmHook)) {
		namespace := cmp.Or(dr.root.stringAt("metadata", "namespace"), d.namespace())
		d.TestHooks = append(d.TestHooks, Ref{Kind: dr.meta.Kind, Namespace: namespace, Name: name})
		return
	}
	stamped := dr.root.get("metadata", "annotations", trim.AutoscalerStamp) != nil
	if isInert(dr.meta) && (dr.meta.Kind != "ConfigMap" || !trim.IsAutoscalerStatus(name, stamped)) {
		if d.opts.Role == Manifests || d.keepAll {
			d.buildUntyped(dr, dr.root.with(func(key string) bool { return slices.Contains(inertFields, key) }))
		}
	} else if kind := kinds.ForType(dr.meta); kind.BuiltIn() {
		d.buildTyped(dr, kind)
	} else if !d.translate(dr) && d.checkType(dr) {
		d.buildUntyped(dr, dr.root)
	}
}

const helmHook = "helm.sh/hook"

// isTestHook reports whether only `helm test` creates the object.
func isTestHook(hooks string) bool {
	for hook := range strings.SplitSeq(hooks, ",") {
		if !slices.Contains([]string{"test", "test-success", "test-failure"}, strings.TrimSpace(hook)) {
			return false
		}
	}
	return true
}

func (d *decoder) buildTyped(dr *draft, kind *kinds.Kind) {
	value, version := kind.Empty(), dr.meta.APIVersion
	if !d.decodeChecked(dr, dr.root, "", value) {
		return
	}
	if slices.Contains(kind.Older, version) {
		dr.olderVersion = version
		if stillServed := version == "autoscaling/v1" || kinds.IsForDevices(kind.Kind); !stillServed {
			d.warn(dr, "apiVersion", "%s was removed from Kubernetes; it is read as %s", version, kind.GroupVersion())
		}
	}
	d.finish(dr, kind, value)
}

var (
	quantities   = json.UnmarshalFunc(decodeQuantity)
	wholeObjects = json.JoinOptions(jsontext.AllowInvalidUTF8(true), json.WithUnmarshalers(quantities))
)

// decodeChecked decodes the node at a field into a pointer, and reports what does not fit its type.
func (d *decoder) decodeChecked(dr *draft, n *node, field string, into any) bool {
	errorsBefore, text, options := len(d.errors), dr.text, wholeObjects
	if n != nil {
		text = n.json()
	}
	if d.trimmer != nil {
		options = d.trimmer.Options
	}
	err := json.Unmarshal(text, into, options)
	if n == nil {
		return err == nil
	}
	// Older versions and other kinds have fields that the type lacks.
	kind := kinds.ForType(dr.meta)
	exact := kind.BuiltIn() && kind.IsCurrent(dr.meta.APIVersion)
	for _, p := range checkFields(n, field, into) {
		switch {
		case p.grade == mistyped && err != nil:
			d.fail(dr, p.field, "%s", p.message)
		case p.grade == misplaced:
			d.complain(dr, p.field, "%s", p.message)
		case d.opts.Role == Manifests && p.grade != mistyped && (exact || p.inPodSpec):
			d.warn(dr, p.field, "%s", p.message)
			if p.grade == unheardOf && p.inPodSpec {
				dr.unknown = append(dr.unknown, p.field)
			}
		}
	}
	if err != nil && len(d.errors) == errorsBefore {
		d.fail(dr, field, "%s", shorten(err.Error()))
	}
	return len(d.errors) == errorsBefore
}

// generatedSuffix stands for the five random characters that follow a generateName.
const generatedSuffix = "xxxxx"

// finish takes ownership of a decoded value.
func (d *decoder) finish(dr *draft, kind *kinds.Kind, value kinds.Object) {
	value.GetObjectKind().SetGroupVersionKind(kind.GroupVersionKind)
	ref := d.identify(value, kind.Kind, kind.ClusterWide)
	if dr.name = ref.Name; dr.translated {
		ref.Kind = dr.meta.Kind
	}
	if ref.Name == "" {
		d.fail(dr, "metadata.name", "metadata.name is missing")
		return
	}
	if d.opts.Role == Manifests && strings.Contains(ref.Name+ref.Namespace, "{{") {
		d.fail(dr, "metadata.name", unrendered)
		return
	}
	kinds.Default(value, dr.olderVersion)
	problems := checkLimits(value)
	if d.opts.Role == Manifests && len(problems) == 0 && dr.borrows == nil {
		judge := validate.Object
		if dr.translated {
			judge = validate.Placement
		}
		v := judge(value)
		for _, w := range v.Warnings {
			d.warn(dr, w.Field, "%s", w.Message)
		}
		for _, field := range v.Newer {
			d.warn(dr, field, "%s has a value that only newer Kubernetes versions take", field)
		}
		problems, dr.unknown = v.Problems, append(dr.unknown, v.Newer...)
	}
	for _, p := range problems {
		d.fail(dr, p.Field, "%s", p.Message)
	}
	if len(problems) > 0 {
		return
	}
	if d.trimmer != nil {
		d.trimmer.Trim(value)
	} else if d.opts.Role == Cluster {
		trim.Object(value)
	}
	d.add(dr, &Object{Ref: ref, Value: value})
}

func (d *decoder) buildUntyped(dr *draft, body *node) {
	value := &unstructured.Unstructured{}
	if err := utiljson.Unmarshal(body.json(), &value.Object); err != nil {
		d.fail(dr, "", "%s", shorten(err.Error()))
		return
	}
	value.SetAPIVersion(dr.meta.APIVersion)
	value.SetKind(dr.meta.Kind)
	o := &Object{Ref: d.identify(value, dr.meta.Kind, isClusterWide(dr.meta)), Value: value}
	if d.opts.Role == Cluster {
		trim.Object(value)
	} else {
		o.MakesPods = makesPods(dr.meta, body)
	}
	d.add(dr, o)
}

func (d *decoder) add(dr *draft, o *Object) {
	o.Source, o.origin, o.Unknown, o.Unmodelled = dr.source, dr.origin, dr.unknown, dr.unmodelled
	o.Editable = d.opts.Editable && dr.meta.Kind != serviceVersionKind
	o.role, o.borrows, o.Tracks = d.opts.Role, dr.borrows, dr.tracks
	d.Objects = append(d.Objects, o)
}

func (d *decoder) namespace() string { return cmp.Or(d.opts.Namespace, metav1.NamespaceDefault) }

// identify settles the name and namespace of a value.
func (d *decoder) identify(value metav1.Object, kind string, clusterWide bool) Ref {
	if kind == "LimitRange" && value.GetName()+value.GetGenerateName() == "" {
		value.SetGenerateName("limits-") // The API server names one that has no name.
	}
	if value.GetName() == "" && value.GetGenerateName() != "" {
		value.SetName(value.GetGenerateName() + generatedSuffix)
	}
	if clusterWide {
		value.SetNamespace("")
	} else if value.GetNamespace() == "" {
		value.SetNamespace(d.namespace())
	}
	return Ref{Kind: kind, Namespace: value.GetNamespace(), Name: value.GetName()}
}
