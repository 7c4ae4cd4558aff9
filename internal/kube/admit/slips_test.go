package admit_test

import (
	"os"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/berth/berth/internal/input/manifest"
)

// slip is a manifest that needs several fields to go wrong together, so that mutants seldom come upon it.
type slip struct {
	// In names the frame that Text goes into. Refused is a part of the error, and empty for a valid manifest.
	In, Text, Refused string
}

func eachSlip(t *testing.T, visit func(slip, *unstructured.Unstructured)) {
	var file struct {
		Frames map[string]string
		Slips  []slip
	}
	text, err := os.ReadFile("testdata/slips.yaml")
	if err == nil {
		err = yaml.UnmarshalStrict(text, &file)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range file.Slips {
		object := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(strings.Replace(file.Frames[s.In], "TEXT", s.Text, 1)), object); err != nil {
			t.Fatalf("%s: %v", s.Text, err)
		}
		visit(s, object)
	}
}

func TestSlips(t *testing.T) {
	eachSlip(t, func(s slip, object *unstructured.Unstructured) {
		refusal := ""
		if _, err := readObject(t, object, manifest.Manifests); err != nil {
			refusal = err.Error()
		}
		wantPart(t, "error for "+s.Text, refusal, s.Refused)
	})
}

func (s *server) testSlips(t *testing.T) {
	eachSlip(t, func(want slip, object *unstructured.Unstructured) {
		_, err := s.resourceOf(object).Create(t.Context(), object, metav1.CreateOptions{DryRun: dryRun})
		if (err != nil) != (want.Refused != "") {
			t.Errorf("%s\nthe server says: %v", want.Text, err)
		}
	})
}
