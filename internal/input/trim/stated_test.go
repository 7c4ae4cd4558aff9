package trim_test

import (
	"slices"
	"testing"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/input/trim"
)

func TestWhatTheLastApplyStated(t *testing.T) {
	const (
		isDefault = "storageclass.kubernetes.io/is-default-class"
		applied   = "kubectl.kubernetes.io/last-applied-configuration"
		keys      = "evidence.berth.dev/applied-keys"
		paths     = "evidence.berth.dev/stated"
	)
	type set = map[string]string
	for name, tc := range map[string]struct {
		annotations, labels set
		entry, parameter    bool
	}{
		"nothing tells":  {annotations: set{}},
		"only the field": {annotations: set{applied: `{"parameters":{"type":"ssd"}}`}, parameter: true},
		"both": {
			annotations: set{applied: `{"metadata":{"annotations":{"` + isDefault + `":"true"}},"parameters":{"type":"ssd"}}`},
			entry:       true, parameter: true,
		},
		"Helm states every entry":       {annotations: set{}, labels: set{"app.kubernetes.io/managed-by": "Helm"}, entry: true},
		"an older snapshot's two lists": {annotations: set{keys: isDefault, paths: "parameters.a parameters.type"}, entry: true, parameter: true},
		"its mark for all":              {annotations: set{keys: "*"}, entry: true},
		"its mark for none":             {annotations: set{keys: "-", paths: "parameters.type"}, parameter: true},
	} {
		tc.annotations[isDefault] = "true"
		class := &storagev1.StorageClass{
			ObjectMeta: metav1.ObjectMeta{Annotations: tc.annotations, Labels: tc.labels}, Parameters: set{"type": "ssd"},
		}
		// A snapshot is trimmed again when it is opened.
		for range 2 {
			trim.Object(class)
			entry, parameter := !slices.Contains(trim.ForeignEntries(class), isDefault), trim.WasStated(class, "parameters.type")
			if entry != tc.entry || parameter != tc.parameter {
				t.Errorf("%s: the annotation was stated: %t, and the parameter: %t", name, entry, parameter)
			}
		}
	}
}
