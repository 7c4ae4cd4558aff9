// Package snapshot writes a cluster's placement state as one file, and reads
// the files that --cluster names: snapshots, kubectl's dumps and shape files.
//
// A snapshot is a JSON list with a header, so that the loader of manifests
// streams it like any other:
//
//	{"apiVersion":"berth.dev/v1","kind":"Snapshot","metadata":{"name":"prod"},
//	"kubernetesVersion":"1.34","evidence":true,"items":[
//	{"apiVersion":"v1","kind":"Node",...},
//	...
//	]}
package snapshot

import (
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/internal/input/manifest"
)

const (
	apiVersion     = "berth.dev/v1"
	headerKind     = "Snapshot"
	translatedKind = "TranslatedWorkload"
)

type named struct {
	Name string `json:"name"`
}

type header struct {
	metav1.TypeMeta   `json:",inline"`
	Metadata          named    `json:"metadata"`
	KubernetesVersion string   `json:"kubernetesVersion,omitempty"`
	Unread            []string `json:"unread,omitempty"`
	// Partial is true for a snapshot of dumps, which may leave out any kind.
	Partial bool `json:"partial,omitempty"`
	// Evidence is true where the objects have the facts that trim.Object derives.
	Evidence bool `json:"evidence,omitempty"`
	// APIVersions is what the API server serves, for charts to be told.
	APIVersions []string `json:"apiVersions,omitempty"`

	// Minor is read from KubernetesVersion.
	Minor int `json:"-"`
}

// translated holds a workload of another kind, such as a Rollout, as the
// Deployment that it was read as.
type translated struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        named              `json:"metadata"`
	WorkloadKind    string             `json:"workloadKind"`
	Unmodelled      []string           `json:"unmodelled,omitempty"`
	Deployment      *appsv1.Deployment `json:"deployment"`
}

func isOwn(o *manifest.Object, kind string) bool {
	value, ok := o.Value.(*unstructured.Unstructured)
	return ok && o.Kind == kind && strings.HasPrefix(value.GetAPIVersion(), "berth.dev/")
}

// decodeOwn reads a header or a translated workload.
func decodeOwn[T header | translated](o *manifest.Object) (*T, error) {
	value := o.Value.(*unstructured.Unstructured)
	if version := value.GetAPIVersion(); version != apiVersion {
		return nil, errorAt(
			o,
			"apiVersion",
			"this berth reads snapshots of version %s, not %q; a newer file needs a newer berth",
			apiVersion,
			version,
		)
	}
	var into T
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(value.Object, &into); err != nil {
		return nil, errorAt(o, "kind", "the %s is damaged: %v", o.Kind, err)
	}
	return &into, nil
}

func errorAt(o *manifest.Object, field, format string, args ...any) error {
	at := o.Locate(field)
	return &manifest.Error{File: at.File, Line: at.Line, Cause: fmt.Sprintf(format, args...)}
}
